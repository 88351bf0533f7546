"""Write an MCAP bag that rosbag2 and Foxglove open."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from rosbags.interfaces import Connection, Qos, QosDurability, QosHistory, QosLiveliness, QosReliability, QosTime
from rosbags.rosbag2 import StoragePlugin, Writer

from yolo_ped.bags.wire import serialize, typestore
from yolo_ped.errors import InputError
from yolo_ped.messages.message import TF, Message

_UNSET = QosTime(0, 0)
_LATCHED = Qos(
    history=QosHistory.KEEP_LAST,
    depth=1,
    reliability=QosReliability.RELIABLE,
    durability=QosDurability.TRANSIENT_LOCAL,
    deadline=_UNSET,
    lifespan=_UNSET,
    liveliness=QosLiveliness.AUTOMATIC,
    liveliness_lease_duration=_UNSET,
    avoid_ros_namespace_conventions=False,
)


class BagWriter:
    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._connections: dict[tuple[str, str], Connection] = {}

    def write(self, topic: str, time_ns: int, message: Message) -> None:
        self.write_cdr(topic, message.type, time_ns, serialize(message))

    def write_cdr(self, topic: str, type_name: str, time_ns: int, data: bytes | memoryview) -> None:
        if (topic, type_name) not in self._connections:
            self._connections[topic, type_name] = self._writer.add_connection(
                topic, type_name, typestore=typestore(), offered_qos_profiles=[_LATCHED] if type_name == TF else []
            )
        self._writer.write(self._connections[topic, type_name], time_ns, data)


def check_new(path: Path) -> None:
    if path.exists():
        raise InputError(f"{path}: already exists, and a bag is never overwritten; choose another name")


@contextmanager
def write_bag(path: Path, files: Mapping[str, str] | None = None) -> Iterator[BagWriter]:
    """A bag folder, or a lone file if `path` ends in .mcap. It takes its name only when the block ends well.

    `files` are texts to keep with the bag, by file name: in its folder, and in its metadata's custom data.
    """
    check_new(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{path.name}.", suffix=".partial", dir=path.parent) as scratch:
        folder = Path(scratch, path.name)
        with Writer(folder, version=8, storage_plugin=StoragePlugin.MCAP) as writer:
            for name, text in (files or {}).items():
                writer.set_custom_data(name, text)
                (folder / name).write_text(text, encoding="utf-8")
            yield BagWriter(writer)
        (folder / f"{path.name}.mcap" if path.suffix == ".mcap" else folder).rename(path)
