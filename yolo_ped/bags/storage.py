"""One file of a bag, of any format, behind one interface."""

import shutil
import sqlite3
import tempfile
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from backports import zstd
from rosbags import rosbag1, rosbag2

from yolo_ped.bags import mcap_scan
from yolo_ped.bags.topic import Record, Topic
from yolo_ped.bags.wire import ZSTD_MAGIC


@dataclass(frozen=True)
class Storage:
    """Holds no file open between reads, since a long recording can have thousands."""

    counts: Counter[Topic]
    start_ns: int
    read: Callable[[Collection[Topic]], Iterator[Record]]
    damage: str | None = None


def open_storage(path: Path, scratch: Path) -> Storage:
    """The format is found by content. What has to be unpacked goes under `scratch`."""
    with path.open("rb") as file:
        start = file.read(16)
    if start.startswith(ZSTD_MAGIC):
        unpacked = Path(tempfile.mkdtemp(dir=scratch), path.stem)
        with zstd.open(path) as source, unpacked.open("wb") as target:
            shutil.copyfileobj(source, target)
        return open_storage(unpacked, scratch)
    if start.startswith(b"SQLite format 3"):
        return _sqlite(path, scratch)
    if start.startswith(b"#ROSBAG"):
        return _indexed(rosbag1.Reader, path)
    if start.startswith(mcap_scan.MAGIC):
        # rosbags refuses a file that has lost its index, or that has one topic with a schema it does not know.
        with suppress(Exception):
            return _indexed(_IndexedMcap, path)
        return _scanned_mcap(path)
    raise ValueError("not an MCAP, sqlite3 or ROS 1 bag" if start else "the file is empty")


class _IndexedMcap(rosbag2.storage_mcap.McapReader):
    def __enter__(self) -> "_IndexedMcap":
        self.open()
        self.start_time = self.metadata.start_time
        indexed = sum(sum(chunk.channel_count.values()) for chunk in self.chunks)
        if not 0 < indexed == sum(connection.msgcount for connection in self.connections):
            self.close()
            raise ValueError("an incomplete index")  # rosbags would skip the other messages in silence
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _indexed(reader_class: Any, path: Path) -> Storage:
    def topic(connection: Any) -> Topic:
        return Topic(connection.topic, connection.msgtype, getattr(connection.ext, "serialization_format", "ros1"))

    def read(wanted: Collection[Topic]) -> Iterator[Record]:
        with reader_class(path) as reader:
            for connection, time_ns, data in reader.messages([c for c in reader.connections if topic(c) in wanted]):
                yield Record(topic(connection), time_ns, data)

    counts: Counter[Topic] = Counter()
    with reader_class(path) as reader:
        for connection in reader.connections:
            counts[topic(connection)] += connection.msgcount
        return Storage(counts, reader.start_time, read)


def _scanned_mcap(path: Path) -> Storage:
    def read(wanted: Collection[Topic]) -> Iterator[Record]:
        with suppress(mcap_scan.CutOff):
            yield from (record for record in mcap_scan.scan(path) if record.topic in wanted)

    counts: Counter[Topic] = Counter()
    start_ns, end_ns, damage = 2**63, 0, None
    try:
        for record in mcap_scan.scan(path):
            counts[record.topic] += 1
            start_ns, end_ns = min(start_ns, record.time_ns), max(end_ns, record.time_ns)
    except mcap_scan.CutOff:
        if not counts:
            raise ValueError("cut off before its first message") from None
        damage = f"cut off after {(end_ns - start_ns) / 1e9:.1f} s and {counts.total()} messages; read up to the cut"
    return Storage(counts, start_ns, read, damage)


def _sqlite(path: Path, scratch: Path) -> Storage:
    """Plain SQL: rosbags refuses a whole file for one type that the recorder had no definition of."""
    log = path.with_name(f"{path.name}-wal")
    if log.is_file() and log.stat().st_size:
        # A killed recorder leaves its last messages in this log. Taking them in writes, so it is done on a copy.
        folder = Path(tempfile.mkdtemp(dir=scratch))
        shutil.copyfile(log, folder / log.name)
        uri = Path(shutil.copyfile(path, folder / path.name)).as_uri()
    else:
        uri = f"{path.resolve().as_uri()}?immutable=1"

    def query(sql: str) -> Iterator[Any]:
        with closing(sqlite3.connect(uri, uri=True, check_same_thread=False)) as database:
            yield from database.execute(sql)

    def read(wanted: Collection[Topic]) -> Iterator[Record]:
        keys = ",".join(str(int(key)) for key, topic in topics.items() if topic in wanted)
        rows = query(
            f"SELECT topic_id, timestamp, data FROM messages WHERE topic_id IN ({keys}) ORDER BY timestamp, id"
        )
        return (Record(topics[key], time_ns, data) for key, time_ns, data in rows)

    topics = {key: Topic(*row) for key, *row in query("SELECT id, name, type, serialization_format FROM topics")}
    totals = list(query("SELECT topic_id, count(*), min(timestamp) FROM messages GROUP BY topic_id"))
    counts = Counter(dict.fromkeys(topics.values(), 0))
    for key, count, _ in totals:
        counts[topics[key]] += count
    return Storage(counts, min((start_ns for *_, start_ns in totals), default=0), read)
