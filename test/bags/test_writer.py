import pytest
from rosbags.highlevel import AnyReader
from rosbags.interfaces import QosDurability
from small_bags import START_NS, drive, entries, make_bag

from yolo_ped.bags.writer import write_bag
from yolo_ped.errors import InputError
from yolo_ped.readings import Transform

MOUNT = Transform("base_link", "camera", (1, 0, 1), (0, 0, 0, 1))


@pytest.mark.parametrize("name", ["folder", "lone.mcap"])
def test_a_bag_can_be_read_from_its_own_definitions(tmp_path, name):
    with AnyReader([make_bag(tmp_path / name, entries([MOUNT, *drive(2)]))]) as reader:
        messages = [reader.deserialize(data, connection.msgtype) for connection, _, data in reader.messages()]
        (latched,) = reader.topics["/tf_static"].connections[0].ext.offered_qos_profiles
    assert (messages[0].transforms[0].child_frame_id, messages[3].range, messages[4].width) == ("camera", 11, 64)
    assert latched.durability == QosDurability.TRANSIENT_LOCAL
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_files_travel_with_the_bag(tmp_path):
    with write_bag(tmp_path / "bag", {"settings.yaml": "名: 1\n"}) as bag:
        bag.write(*next(entries(drive())))
    assert (tmp_path / "bag" / "settings.yaml").read_text(encoding="utf-8") == "名: 1\n"


def test_an_interrupted_bag_leaves_nothing(tmp_path):
    with pytest.raises(KeyboardInterrupt), write_bag(tmp_path / "bag") as bag:
        bag.write("/range", START_NS, next(entries(drive()))[2])
        raise KeyboardInterrupt
    assert list(tmp_path.iterdir()) == []


def test_a_bag_is_never_overwritten(tmp_path):
    make_bag(tmp_path / "bag", entries(drive()))
    with pytest.raises(InputError, match="already exists"):
        make_bag(tmp_path / "bag", [])
