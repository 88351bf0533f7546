"""Readings back to the messages that a driver would send, for recording and for playing a drawn scene."""

from collections.abc import Iterable

import cv2
import numpy as np

from yolo_ped.messages import message as types
from yolo_ped.messages.message import Message, header, vector
from yolo_ped.messages.points import FLOAT32
from yolo_ped.readings import Beam, Calibration, Frame, Motion, Points, Reading, Transform


def reading_message(reading: Reading, stamp_ns: int = 0) -> Message:
    """`stamp_ns` is for a Calibration or a Transform, which have none of their own."""
    if isinstance(reading, Transform):
        return transforms_message([reading], stamp_ns)
    if isinstance(reading, Calibration):
        return _camera_info(reading, stamp_ns)
    if isinstance(reading, Frame):
        return image_message(reading)
    if isinstance(reading, Beam):
        return _range(reading)
    if isinstance(reading, Points):
        return _cloud(reading)
    return _twist(reading)


def image_message(frame: Frame) -> Message:
    height, width = frame.bgr.shape[:2]
    layout = {"height": height, "width": width, "encoding": "bgr8", "step": 3 * width}
    return Message(types.IMAGE, {"header": header(frame.stamp_ns, frame.frame_id), **layout, "data": frame.bgr})


def compressed_image_message(frame: Frame, *, lossless: bool = False) -> Message:
    name = "png" if lossless else "jpeg"
    _, data = cv2.imencode(f".{name}", frame.bgr)
    stamped = header(frame.stamp_ns, frame.frame_id)
    return Message(types.COMPRESSED_IMAGE, {"header": stamped, "format": name, "data": data})


def transforms_message(transforms: Iterable[Transform], stamp_ns: int = 0) -> Message:
    """/tf_static keeps only a publisher's last message, so all of its transforms must travel together."""
    stamped = [
        {
            "header": header(stamp_ns, one.parent),
            "child_frame_id": one.child,
            "transform": {"translation": vector(one.xyz_m), "rotation": vector(one.quaternion_xyzw)},
        }
        for one in transforms
    ]
    return Message(types.TF, {"transforms": stamped})


def _camera_info(calibration: Calibration, stamp_ns: int) -> Message:
    fields = {
        "header": header(stamp_ns),
        "width": calibration.width,
        "height": calibration.height,
        "distortion_model": calibration.distortion_model,
        "d": calibration.d,
        "k": calibration.k,
        "r": np.eye(3).ravel(),
        "p": calibration.p or np.zeros(12),
    }
    return Message(types.CAMERA_INFO, fields)


def _range(beam: Beam) -> Message:
    fields = {
        "header": header(beam.stamp_ns, beam.frame_id),
        "field_of_view": beam.field_of_view_rad,
        "min_range": beam.min_range_m,
        "max_range": beam.max_range_m,
        "range": beam.range_m,
    }
    return Message(types.RANGE, fields)


def _cloud(points: Points) -> Message:
    fields = {
        "header": header(points.stamp_ns, points.frame_id),
        "height": 1,
        "width": len(points.xyz_m),
        "fields": [{"name": axis, "offset": 4 * i, "datatype": FLOAT32, "count": 1} for i, axis in enumerate("xyz")],
        "point_step": 12,
        "row_step": 12 * len(points.xyz_m),
        "data": np.ascontiguousarray(points.xyz_m, "<f4").reshape(-1).view(np.uint8),
        "is_dense": True,
    }
    return Message(types.POINT_CLOUD, fields)


def _twist(motion: Motion) -> Message:
    twist = {"linear": {"x": motion.speed_mps}, "angular": {"z": motion.yaw_rate_rps}}
    return Message(types.TWIST, {"header": header(motion.stamp_ns), "twist": twist})
