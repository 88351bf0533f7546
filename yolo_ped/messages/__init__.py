"""ROS messages to and from plain values, by field name, with no ROS import."""
