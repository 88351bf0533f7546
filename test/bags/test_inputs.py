import pytest
from small_bags import START_NS, drive, entries, make_bag

from yolo_ped.bags.inputs import find_inputs, read_inputs
from yolo_ped.bags.reader import open_bag
from yolo_ped.bags.writer import write_bag
from yolo_ped.errors import InputError
from yolo_ped.messages import message as types
from yolo_ped.messages.inputs import INPUT_TYPES, read_message
from yolo_ped.messages.message import Message

RAW, JPEG, INFO = Message(types.IMAGE, {}), Message(types.COMPRESSED_IMAGE, {}), Message(types.CAMERA_INFO, {})
DEPTH = Message(types.IMAGE, {"encoding": "16UC1"})
RANGE, SCAN, CLOUD = (Message(name, {}) for name in INPUT_TYPES["range"])
TWIST, _, ODOMETRY = (Message(name, {}) for name in INPUT_TYPES["twist"])
TF = Message(types.TF, {})


@pytest.fixture
def find(tmp_path):
    def find(topics, *choices):
        with open_bag(make_bag(tmp_path / "bag", [(name, 1, message) for name, message in topics.items()])) as bag:
            return {kind: topic.name for kind, topic in find_inputs(bag, *choices).items()}

    return find


def test_everything_that_a_robot_records(find):
    topics = {
        "/cam/color/image_raw": RAW,
        "/cam/color/image_raw/compressed": JPEG,
        "/cam/color/camera_info": INFO,
        "/cam/depth/image_rect_raw": DEPTH,
        "/cam/depth/camera_info": INFO,
        "/yolo_ped/overlay": RAW,
        "/scan": SCAN,
        "/cam/points": CLOUD,
        "/cmd_vel": TWIST,
        "/odom": ODOMETRY,
        "/tf": TF,
        "/tf_static": TF,
    }
    chosen = ["/cam/color/image_raw", "/cam/color/camera_info", "/scan", "/odom", "/tf_static"]
    assert find(topics) == dict(zip(INPUT_TYPES, chosen, strict=True))


def test_another_cameras_calibration_is_not_borrowed(find):
    topics = {"/left/image": RAW, "/left/camera_info": INFO, "/right/image": RAW}
    assert find(topics, {"image": "right/image"}) == {"image": "/right/image"}


def test_a_lone_calibration_serves_a_lone_camera(find):
    assert find({"/image/compressed": JPEG, "/lens/info": INFO})["camera_info"] == "/lens/info"


def test_a_choice_of_type_and_a_choice_of_none(find):
    topics = {"/image": RAW, "/range": RANGE, "/points": CLOUD, "/twist": TWIST}
    assert find(topics, {"twist": "none"}, ["PointCloud2"]) == {"image": "/image", "range": "/points"}


@pytest.mark.parametrize(
    ("topics", "names", "flag"),
    [
        ({"/scan": SCAN}, {}, "--image-topic"),
        ({"/camera/image_raw": RAW, "/rear/compressed": JPEG}, {}, "--image-topic"),
        ({"/image": RAW, "/front": RANGE, "/rear": RANGE}, {}, "--range-topic"),
        ({"/image": RAW, "/odom": ODOMETRY}, {"twist": "/odm"}, "--twist-topic /odm"),
        ({"/image": RAW, "/odom": ODOMETRY}, {"camera_info": "/odom"}, "--camera-info-topic /odom"),
    ],
)
def test_no_clear_choice_lists_the_topics_and_names_the_flag(find, topics, names, flag):
    with pytest.raises(InputError, match=flag) as error:
        find(topics, names)
    assert all(f"{name} ({message.type}, 1)" in str(error.value) for name, message in topics.items())


def test_bad_messages_are_named_and_the_next_are_read(tmp_path):
    with write_bag(tmp_path / "bag") as writer:
        writer.write_cdr("/camera/image_raw", types.IMAGE, START_NS - 2 * 10**6, b"\0\1\0\0nonsense")
        writer.write("/camera/image_raw", START_NS - 10**6, RAW)
        for entry in entries(drive(1)):
            writer.write(*entry)
    with open_bag(tmp_path / "bag") as bag:
        arrivals = [(one.kind, len(one.readings), one.error) for one in read_inputs(bag, find_inputs(bag))]
    assert arrivals == [
        ("image", 0, "bytes that are not a sensor_msgs/msg/Image"),
        ("image", 0, "an empty image, 0x0"),
        ("range", 1, None),
        ("image", 1, None),
    ]


def test_every_input_message_of_the_public_bags_gives_a_reading(data):
    seen = set()
    for path in (data / "public-bags").iterdir():
        with open_bag(path) as bag:
            for record in bag.records([t for t in bag.counts if any(t.type in kind for kind in INPUT_TYPES.values())]):
                assert read_message(record.topic.type, record.decode(), 0)
                seen.add(record.topic.type)
    assert seen == {types.IMAGE, *INPUT_TYPES["range"], types.ODOMETRY, types.TF}
