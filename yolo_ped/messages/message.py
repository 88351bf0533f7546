"""A message as plain values, and the pieces that many messages share."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

Fields = dict[str, Any]

IMAGE = "sensor_msgs/msg/Image"
COMPRESSED_IMAGE = "sensor_msgs/msg/CompressedImage"
CAMERA_INFO = "sensor_msgs/msg/CameraInfo"
RANGE = "sensor_msgs/msg/Range"
LASER_SCAN = "sensor_msgs/msg/LaserScan"
POINT_CLOUD = "sensor_msgs/msg/PointCloud2"
TWIST = "geometry_msgs/msg/TwistStamped"
TWIST_WITH_COVARIANCE = "geometry_msgs/msg/TwistWithCovarianceStamped"
ODOMETRY = "nav_msgs/msg/Odometry"
TF = "tf2_msgs/msg/TFMessage"


class BadMessage(Exception):
    """A message that cannot be used. The text is the cause, and is the same for every message with that fault."""


@dataclass(frozen=True)
class Message:
    """Nested messages are dicts, and a field that is left out is zero or empty.

    `native.to_native` makes it an object to publish, and `bags.wire.serialize` makes it bytes.
    """

    type: str
    fields: Fields


def header(stamp_ns: int, frame_id: str = "") -> Fields:
    sec, nanosec = divmod(stamp_ns, 10**9)
    return {"stamp": {"sec": sec, "nanosec": nanosec}, "frame_id": frame_id}


def vector(values: Sequence[float]) -> Fields:
    """A Point, a Vector3 or a Quaternion."""
    return dict(zip("xyzw", values, strict=False))


def pose(xyz_m: Sequence[float]) -> Fields:
    return {"position": vector(xyz_m), "orientation": {"w": 1.0}}
