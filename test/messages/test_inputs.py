import math
from dataclasses import astuple, replace

import numpy as np
import pytest

from yolo_ped.bags.wire import deserialize, serialize, to_rosbags, typestore
from yolo_ped.messages.inputs import read_message
from yolo_ped.messages.message import CAMERA_INFO, ODOMETRY, TWIST_WITH_COVARIANCE, BadMessage, Message, header
from yolo_ped.messages.native import copy_to_native, to_native
from yolo_ped.messages.sensors import compressed_image_message, reading_message, transforms_message
from yolo_ped.readings import Beam, Calibration, Frame, Motion, Points, Transform

STAMP, ARRIVAL = 1_700_000_000_123_456_789, 42
FRAME = Frame(STAMP, ARRIVAL, "camera", np.arange(60, dtype=np.uint8).reshape(4, 5, 3))
LENS = Calibration(640, 480, (500, 0, 320, 0, 510, 240, 0, 0, 1), (0,) * 12, "equidistant", (0.1, 0.2, 0.3, 0.4))
MOUNT = Transform("base_link", "camera", (1, 0, 1.5), (0.5, -0.5, 0.5, -0.5))
READINGS = [
    FRAME,
    LENS,
    MOUNT,
    Beam(STAMP, ARRIVAL, "sonar", -math.inf, 0.25, 4, 0.5),
    Points(STAMP, ARRIVAL, "lidar", np.array([(1, 2, 3), (4, 5, 6)], np.float32)),
    Points(STAMP, ARRIVAL, "lidar", np.empty((0, 3), np.float32)),
    Motion(STAMP, ARRIVAL, -2, 0.125),
]


def read(message):
    return read_message(message.type, deserialize(message.type, bytes(serialize(message))), ARRIVAL)


@pytest.mark.parametrize("reading", READINGS, ids=lambda reading: type(reading).__name__)
def test_a_reading_survives_a_bag(reading):
    (again,) = read(reading_message(reading))
    np.testing.assert_equal(astuple(again), astuple(reading))


@pytest.mark.parametrize("reading", READINGS, ids=lambda reading: type(reading).__name__)
def test_a_reading_survives_ros_own_classes(reading):
    message = reading_message(reading)
    serialization = pytest.importorskip("rclpy.serialization")
    pytest.importorskip(message.type.split("/")[0])
    for native in (to_native(message), copy_to_native(message.type, to_rosbags(message))):
        for copy in (native, deserialize(message.type, serialization.serialize_message(native))):
            np.testing.assert_equal(astuple(*read_message(message.type, copy, ARRIVAL)), astuple(reading))


def test_a_lossless_frame_is_exact():
    np.testing.assert_array_equal(read(compressed_image_message(FRAME, lossless=True))[0].bgr, FRAME.bgr)


@pytest.mark.parametrize("type_name", [ODOMETRY, TWIST_WITH_COVARIANCE])
def test_motion_from_the_other_types(type_name):
    twist = {"twist": {"linear": {"x": 3.0}, "angular": {"z": -0.5}}}
    assert read(Message(type_name, {"header": header(STAMP), "twist": twist})) == [Motion(STAMP, ARRIVAL, 3, -0.5)]


def test_a_nan_speed_is_refused():
    with pytest.raises(BadMessage, match="not finite"):
        read(reading_message(Motion(STAMP, ARRIVAL, math.nan, 0)))


def test_a_ros1_camera_info():
    fields = {name.upper() if len(name) == 1 else name: value for name, value in reading_message(LENS).fields.items()}
    assert read_message(CAMERA_INFO, to_rosbags(Message(CAMERA_INFO, fields), "ros1"), ARRIVAL) == [LENS]


def test_a_region_of_interest_moves_the_centre():
    roi = {"x_offset": 100, "y_offset": 40, "width": 320, "height": 200}
    (lens,) = read(Message(CAMERA_INFO, {**reading_message(LENS).fields, "roi": roi}))
    assert lens == replace(LENS, width=320, height=200, k=(500, 0, 220, 0, 510, 200, 0, 0, 1))


def test_a_bad_transform_does_not_spoil_the_others():
    bad = [replace(MOUNT, quaternion_xyzw=(0, 0, 0, 0)), replace(MOUNT, xyz_m=(math.nan, 0, 0))]
    assert read(transforms_message([*bad, replace(MOUNT, parent="/base_link")])) == [MOUNT]


@pytest.mark.parametrize(
    ("type_name", "digest"),
    [
        ("vision_msgs/msg/Detection2DArray", "214274120007f4a683866481336b70310268cfa107aebe9d594a6acf75bda968"),
        ("vision_msgs/msg/Detection3DArray", "793f5eab9595ac1c0da07873cc859db42eae51f0ee76056db8562515d830e018"),
        ("tf2_msgs/msg/TFMessage", "e369d0f05a23ae52508854b66f6aa0437f3449d652e8cbf22d5abe85d020f087"),
    ],
)
def test_the_field_lists_hash_as_the_real_packages_do(type_name, digest):
    assert typestore().hash_rihs01(type_name) == f"RIHS01_{digest}"
