import shutil
import sqlite3
from contextlib import closing
from dataclasses import astuple

import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from rosbags.typesys import Stores, get_typestore
from small_bags import START_NS, drive, entries, make_bag, make_foreign_bag

from yolo_ped.bags.inputs import find_inputs, read_inputs
from yolo_ped.bags.reader import open_bag
from yolo_ped.bags.wire import deserialize, serialize
from yolo_ped.errors import InputError
from yolo_ped.messages.message import RANGE, Message


def read(path):
    with open_bag(path) as bag:
        readings = [one for arrival in read_inputs(bag, find_inputs(bag)) for one in arrival.readings]
        return readings, bag.problems


def assert_holds(path, expected, problem=None):
    readings, problems = read(path)
    np.testing.assert_equal(list(map(astuple, readings)), list(map(astuple, expected)))
    assert [problem in one for one in problems] == [True] * bool(problem), problems


@pytest.mark.parametrize(
    ("storage", "compression"),
    [(s, c) for s in ("SQLITE3", "MCAP") for c in ("NONE", "FILE", "MESSAGE")] + [("MCAP", "STORAGE")],
)
def test_a_folder_named_bag_its_lone_file_and_the_folder_without_metadata(tmp_path, storage, compression):
    folder = make_foreign_bag(tmp_path / "x.bag", entries(drive()), storage, compression)
    assert_holds(folder, drive())
    assert_holds(folder / "metadata.yaml", drive())
    assert_holds(next(folder.glob("x.bag.*")), drive())
    (folder / "metadata.yaml").write_text("")
    assert_holds(folder, drive(), "metadata.yaml cannot be read")
    (folder / "metadata.yaml").unlink()
    assert_holds(folder, drive())


def test_ros1(tmp_path):
    assert_holds(make_foreign_bag(tmp_path / "old.bag", entries(drive()), "ROS1"), drive())


def test_a_name_that_means_something_in_a_uri(tmp_path):
    folder = make_foreign_bag(tmp_path / "bag", entries(drive()), "SQLITE3")
    assert_holds(folder.rename(tmp_path / "run #2? 100% Zoë"), drive())


@pytest.fixture
def split(tmp_path):
    for part in range(12):
        make_bag(tmp_path / f"run_{part}.mcap", entries(drive(2, first=2 * part)))
    return tmp_path


def test_split_files_are_read_in_time_order(split):
    assert_holds(split, drive(24))


def test_a_missing_split_is_named(split):
    listed = {"relative_file_paths": [f"old_name/run_{part}.mcap" for part in range(13)]}
    (split / "metadata.yaml").write_text(yaml.dump({"rosbag2_bagfile_information": listed}))
    assert_holds(split, drive(24), "run_12.mcap is listed in metadata.yaml but missing")


def test_a_last_split_left_empty_is_named(split):
    (split / "run_12.mcap").touch()
    assert_holds(split, drive(24), "run_12.mcap: the file is empty")


def test_separate_recordings_are_not_mixed(split):
    make_bag(split / "other.mcap", entries(drive()))
    with pytest.raises(InputError, match="several recordings"):
        read(split)


def test_range_with_and_without_variance():
    jazzy = bytes(serialize(Message(RANGE, {"range": 2.5, "variance": 9.0})))
    humble = get_typestore(Stores.ROS2_HUMBLE).serialize_cdr(deserialize(RANGE, jazzy), RANGE)
    assert len(humble) < len(jazzy)
    assert deserialize(RANGE, jazzy).range == deserialize(RANGE, bytes(humble)).range == 2.5


@pytest.fixture(scope="module", params=["NONE", "STORAGE"])
def long_mcap(request, tmp_path_factory):
    """Three chunks."""
    folder = tmp_path_factory.mktemp("long") / "bag"
    return make_foreign_bag(folder, entries(drive(24, size=(180, 200))), "MCAP", request.param) / "bag.mcap"


@given(fraction=st.floats(0.15, 0.99))
def test_an_mcap_cut_anywhere_is_read_up_to_the_cut(long_mcap, fraction):
    whole, cut = long_mcap.read_bytes(), long_mcap.with_name("cut.mcap")
    cut.write_bytes(whole[: int(fraction * len(whole))])
    count = len(read(cut)[0])
    assert count // 2 >= 24 * fraction - 2.5  # the cut frame, and the zstd block that it lies in
    assert_holds(cut, list(drive(24, size=(180, 200)))[:count], "cut off after")


@pytest.mark.parametrize(
    "options",
    [{"use_chunking": False}, {"use_statistics": False}, {"repeat_channels": False}, {"index_types": "CHUNK"}],
    ids=str,
)
def test_an_mcap_from_another_writer_with_less_of_an_index(tmp_path, options):
    mcap = pytest.importorskip("mcap.writer")
    options = {**options, "index_types": mcap.IndexType[options.get("index_types", "ALL")]}
    with (tmp_path / "b.mcap").open("wb") as file:
        writer = mcap.Writer(file, compression=mcap.CompressionType.LZ4, chunk_size=20_000, **options)
        writer.start("ros2")
        for topic, time_ns, message in entries(drive()):
            channel = writer.register_channel(topic, "cdr", writer.register_schema(message.type, "ros2msg", b""))
            writer.add_message(channel, time_ns, bytes(serialize(message)), time_ns)
        writer.finish()
    assert_holds(tmp_path / "b.mcap", drive())


def test_a_damaged_chunk_is_reported(tmp_path):
    file = make_foreign_bag(tmp_path / "b", entries(drive(24, size=(180, 200))), "MCAP", "STORAGE") / "b.mcap"
    before, _, after = file.read_bytes().rpartition(b"\x28\xb5\x2f\xfd")
    file.write_bytes(before + bytes(4) + after)
    assert_holds(file, drive(20, size=(180, 200)), "only 40 of 48 messages")


def test_messages_still_in_sqlites_log_are_read(tmp_path):
    file = make_foreign_bag(tmp_path / "live", entries(drive()), "SQLITE3") / "live.db3"
    with closing(sqlite3.connect(file)) as database:
        last = database.execute("SELECT * FROM messages WHERE id > 6").fetchall()
        database.executescript("DELETE FROM messages WHERE id > 6; PRAGMA journal_mode=WAL")
        database.executemany("INSERT INTO messages VALUES (?, ?, ?, ?)", last)
        database.commit()
        killed = shutil.copytree(file.parent, tmp_path / "killed")
    files = {path: path.read_bytes() for path in killed.iterdir()}
    assert_holds(killed, drive())
    assert files == {path: path.read_bytes() for path in killed.iterdir()}


def with_stranger():
    return [("/stranger", START_NS - 10**6, Message("std_msgs/msg/String", {"data": "hello"})), *entries(drive())]


def test_an_unparsable_type_in_sqlite_is_ignored(tmp_path):
    folder = make_foreign_bag(tmp_path / "b", with_stranger(), "SQLITE3")
    with closing(sqlite3.connect(folder / "b.db3")) as database, database:
        database.execute(
            "UPDATE message_definitions SET encoding='unknown', encoded_message_definition='?!' WHERE id=1"
        )
    assert_holds(folder, drive())


@pytest.mark.parametrize("garbled", [b"ros2msg\x0c\0\0\0?!?!?! {{{{\n", b"unknown\x0c\0\0\0string data\n"])
def test_an_unparsable_type_in_mcap_is_ignored(tmp_path, garbled):
    file = make_bag(tmp_path / "b.mcap", with_stranger())
    whole, schema = file.read_bytes(), b"ros2msg\x0c\0\0\0string data\n"
    assert schema in whole
    file.write_bytes(whole.replace(schema, garbled))
    assert_holds(file, drive())


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "no such bag"),
        (b"", "empty"),
        (b"hello", "not an MCAP, sqlite3 or ROS 1 bag"),
        (b"\x89MCAP0\r\n\x01\xff\xff", "cut off before its first message"),
        (b"SQLite format 3\0" + bytes(200), "not a database"),
        (b"#ROSBAG V2.0\n", ""),
        (b"\x28\xb5\x2f\xfdnonsense", "decompress"),
    ],
)
def test_a_bad_bag_is_one_line_with_its_name(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "bad.mcap").write_bytes(content)
    with pytest.raises(InputError, match=rf"^\S*bad.mcap: .*{cause}.*\Z"):
        read(tmp_path / "bad.mcap")


def test_every_message_of_every_public_bag_is_read(data):
    for path in (data / "public-bags").iterdir():
        with open_bag(path) as bag:
            records = list(bag.records(bag.counts))
            assert (len(records), bag.problems) == (sum(bag.counts.values()), []), path
        if (path / "metadata.yaml").is_file():
            metadata = yaml.safe_load((path / "metadata.yaml").read_text())["rosbag2_bagfile_information"]
            assert len(records) == metadata["message_count"], path
        assert [record.time_ns for record in records] == sorted(record.time_ns for record in records)
