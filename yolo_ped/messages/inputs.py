"""The node's input messages to readings. Fields are read by name, so rclpy's and rosbags' classes both serve."""

import math
from typing import Any

from yolo_ped.messages import message as types
from yolo_ped.messages.images import read_compressed_image, read_image
from yolo_ped.messages.message import BadMessage
from yolo_ped.messages.points import read_cloud, read_scan
from yolo_ped.readings import Beam, Calibration, Frame, Motion, Points, Reading, Transform

# The types that each kind of input can have, the most fitting first.
INPUT_TYPES = {
    "image": (types.IMAGE, types.COMPRESSED_IMAGE),
    "camera_info": (types.CAMERA_INFO,),
    "range": (types.RANGE, types.LASER_SCAN, types.POINT_CLOUD),
    "twist": (types.TWIST, types.TWIST_WITH_COVARIANCE, types.ODOMETRY),
    "tf": (types.TF,),
}


def read_message(type_name: str, message: Any, arrival_ns: int) -> list[Reading]:
    """One reading, or one for each transform of a TFMessage. Raises BadMessage."""
    if type_name == types.TF:
        return [one for one in map(_transform, message.transforms) if _is_valid(one)]
    if type_name == types.CAMERA_INFO:
        return [_calibration(message)]
    stamp_ns, frame_id = read_stamp(message), _frame(message.header.frame_id)
    match type_name:
        case types.IMAGE:
            return [Frame(stamp_ns, arrival_ns, message.header.frame_id, read_image(message))]
        case types.COMPRESSED_IMAGE:
            return [Frame(stamp_ns, arrival_ns, message.header.frame_id, read_compressed_image(message))]
        case types.RANGE:
            limits = message.min_range, message.max_range
            return [Beam(stamp_ns, arrival_ns, frame_id, message.range, *limits, message.field_of_view)]
        case types.LASER_SCAN:
            return [Points(stamp_ns, arrival_ns, frame_id, read_scan(message))]
        case types.POINT_CLOUD:
            return [Points(stamp_ns, arrival_ns, frame_id, read_cloud(message))]
        case types.TWIST:
            return [_motion(stamp_ns, arrival_ns, message.twist)]
        case types.TWIST_WITH_COVARIANCE | types.ODOMETRY:
            return [_motion(stamp_ns, arrival_ns, message.twist.twist)]
    raise ValueError(f"{type_name} is not an input type")


def read_stamp(message: Any) -> int:
    return message.header.stamp.sec * 10**9 + message.header.stamp.nanosec


def _frame(name: str) -> str:
    return name.removeprefix("/")  # ROS 1 allows the slash, and tf2 ignores it


def _motion(stamp_ns: int, arrival_ns: int, twist: Any) -> Motion:
    if not (math.isfinite(twist.linear.x) and math.isfinite(twist.angular.z)):
        raise BadMessage("the speed or the yaw rate is not finite")
    return Motion(stamp_ns, arrival_ns, twist.linear.x, twist.angular.z)


def _calibration(message: Any) -> Calibration:
    names = "kpd" if hasattr(message, "k") else "KPD"  # ROS 1 writes them in capitals
    k, p, d = ([float(value) for value in getattr(message, name)] for name in names)
    width, height, roi = message.width, message.height, message.roi
    if roi.width and roi.height:
        # The matrices describe the whole sensor, and the image is this window of it. Binning is only a scale.
        width, height = roi.width, roi.height
        for matrix, cy in ((k, 5), (p, 6)):
            if matrix[0]:
                matrix[2] -= roi.x_offset
                matrix[cy] -= roi.y_offset
    return Calibration(width, height, tuple(k), tuple(p), message.distortion_model, tuple(d))


def _transform(stamped: Any) -> Transform:
    t, q = stamped.transform.translation, stamped.transform.rotation
    parent, child = _frame(stamped.header.frame_id), _frame(stamped.child_frame_id)
    return Transform(parent, child, (t.x, t.y, t.z), (q.x, q.y, q.z, q.w))


def _is_valid(transform: Transform) -> bool:
    """As in tf2, a bad transform does not spoil its neighbours. A mount that needed it is reported as assumed."""
    return math.isfinite(sum(transform.xyz_m)) and 0 < math.hypot(*transform.quaternion_xyzw) < math.inf
