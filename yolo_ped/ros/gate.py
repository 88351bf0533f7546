"""The gate passes velocity commands on, and sends zero while BRAKE holds or the heartbeat is lost."""

from geometry_msgs.msg import Twist, TwistStamped
from rclpy.qos import QoSProfile, ReliabilityPolicy

from yolo_ped.results import Level
from yolo_ped.ros.listener import Listener
from yolo_ped.ros.main import Stop
from yolo_ped.ros.process import ros_context, spin


class Gate(Listener):
    def __init__(self) -> None:
        super().__init__("yolo_ped_gate", ("vehicle.on_fault", "gate.stamped"))
        kind = TwistStamped if self.settings.gate.stamped else Twist
        self._zero, self._closed = kind(), False
        self._frame_id = self.settings.pipeline.vehicle.base_frame
        self._publisher = self.create_publisher(kind, "cmd_vel_out", 1)
        any_publisher = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
        self.create_subscription(kind, "cmd_vel_in", self._command, any_publisher)

    def update(self) -> None:
        """Zero is sent unasked, since a base may go on with its last command."""
        alert, was_closed = self.alert, self._closed
        self._closed = self.lost or alert.level == Level.BRAKE
        if self._closed:
            if isinstance(self._zero, TwistStamped):
                self._zero.header.stamp, self._zero.header.frame_id = self.get_clock().now().to_msg(), self._frame_id
            self._publisher.publish(self._zero)
        if self._closed != was_closed:
            self.get_logger().info(f"closed: {alert.reason}" if self._closed else "open")

    def _command(self, command: Twist | TwistStamped) -> None:
        if isinstance(command, TwistStamped):
            self._frame_id = command.header.frame_id
        self.update()
        if not self._closed:
            self._publisher.publish(command)


def main(stop: Stop) -> None:
    with ros_context():
        spin(Gate(), stop)
