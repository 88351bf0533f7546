"""Small bags of every format, made for a test."""

import numpy as np
from rosbags import rosbag1, rosbag2

from yolo_ped.bags.wire import serialize, to_rosbags, typestore
from yolo_ped.bags.writer import write_bag
from yolo_ped.messages.sensors import reading_message
from yolo_ped.readings import Beam, Calibration, Frame, Motion, Points, Transform

START_NS, STEP_NS = 1_700_000_000 * 10**9, 10**8
TOPICS = {
    Frame: "/camera/image_raw",
    Calibration: "/camera/camera_info",
    Beam: "/proximity/range",
    Points: "/lidar/points",
    Motion: "/vehicle/twist",
    Transform: "/tf_static",
}


def noise(index, size=(48, 64), brightest=256):
    time_ns = START_NS + index * STEP_NS
    return Frame(time_ns, time_ns, "camera", np.random.default_rng(index).integers(0, brightest, (*size, 3), np.uint8))


def drive(frames=5, first=0, size=(48, 64)):
    """A range reading and a frame of noise, at 10 Hz."""
    for index in range(first, first + frames):
        frame = noise(index, size)
        yield Beam(frame.stamp_ns, frame.arrival_ns - 1000, "sonar", 10.0 + index, 0.5, 80.0, 0.25)
        yield frame


def entries(readings):
    """(topic, time, message) for each. A reading with no time of its own arrives with the next that has one."""
    waiting = []
    for reading in readings:
        waiting.append(reading)
        if time_ns := getattr(reading, "arrival_ns", None):
            yield from ((TOPICS[type(one)], time_ns, reading_message(one, time_ns)) for one in waiting)
            waiting.clear()


def make_bag(path, entries):
    with write_bag(path) as bag:
        for entry in entries:
            bag.write(*entry)
    return path


def make_foreign_bag(path, entries, storage, compression="NONE"):
    """As another recorder would: `storage` is ROS1, SQLITE3 or MCAP."""
    if storage == "ROS1":
        writer, store = rosbag1.Writer(path), typestore("ros1")
    else:
        writer, store = rosbag2.Writer(path, version=9, storage_plugin=rosbag2.StoragePlugin[storage]), typestore()
        writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
    connections = {}
    with writer:
        for topic, time_ns, message in entries:
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, message.type, typestore=store)
            ros1 = storage == "ROS1"
            data = store.serialize_ros1(to_rosbags(message, "ros1"), message.type) if ros1 else serialize(message)
            writer.write(connections[topic], time_ns, data)
    return path
