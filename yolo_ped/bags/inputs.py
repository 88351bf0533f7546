"""Find the pipeline's inputs among a bag's topics, by type, and read them."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice

from yolo_ped.bags.reader import Bag
from yolo_ped.bags.topic import Topic
from yolo_ped.errors import InputError
from yolo_ped.messages.images import is_depth
from yolo_ped.messages.inputs import INPUT_TYPES, read_message
from yolo_ped.messages.message import BadMessage
from yolo_ped.readings import Reading

NONE = "none"  # as a topic's name: leave that input out


@dataclass(frozen=True)
class Arrival:
    """One message of an input topic: what it held, or why it could not be read."""

    kind: str
    time_ns: int
    readings: list[Reading]
    error: str | None = None


def topic_flag(kind: str) -> str:
    return f"--{kind.replace('_', '-')}-topic"


def find_inputs(bag: Bag, names: Mapping[str, str] | None = None, prefer: Collection[str] = ()) -> dict[str, Topic]:
    """A topic for each kind of INPUT_TYPES that the bag has.

    `names` gives the user's choices, by kind. `prefer` puts types first, by short names such as `PointCloud2`.
    """
    inputs: dict[str, Topic] = {}
    for kind, types in INPUT_TYPES.items():
        name = (names or {}).get(kind)
        ranked = sorted(types, key=lambda one: one.rpartition("/")[2] not in prefer)
        fitting = [topic for topic, count in sorted(bag.counts.items()) if count and topic.type in types]
        if name == NONE:
            found = []
        elif name:
            found = [topic for topic in fitting if topic.name.lstrip("/") == name.lstrip("/")][:1]
            if not found:
                raise _error(bag, f"{topic_flag(kind)} {name} has no messages of type {' or '.join(types)}")
        elif kind == "image":
            found = _cameras(bag, sorted(fitting, key=lambda topic: ranked.index(topic.type)))
        elif kind == "camera_info":
            found = _camera_infos(bag, fitting, inputs["image"])
        elif kind == "tf":
            found = [topic for topic in fitting if topic.name.endswith("tf_static")]
        else:
            measured = [topic for topic in fitting if "cmd" not in topic.name]  # cmd_vel is a wish, not a speed
            found = next(filter(None, ([t for t in measured if t.type == one] for one in ranked)), [])
        if len(found) > 1:
            choices = " and ".join(topic.name for topic in found)
            raise _error(bag, f"{choices} could each be the {kind} topic; choose with {topic_flag(kind)}")
        if found:
            inputs[kind] = found[0]
        elif kind == "image":
            raise _error(bag, f"no camera topic: {topic_flag(kind)} needs messages of type {' or '.join(types)}")
    return inputs


def read_inputs(bag: Bag, inputs: Mapping[str, Topic]) -> Iterator[Arrival]:
    kinds = {topic: kind for kind, topic in inputs.items()}
    for record in bag.records(kinds):
        kind = kinds[record.topic]
        try:
            arrival = Arrival(kind, record.time_ns, read_message(record.topic.type, record.decode(), record.time_ns))
        except BadMessage as error:
            arrival = Arrival(kind, record.time_ns, [], str(error))
        yield arrival


def _error(bag: Bag, cause: str) -> InputError:
    return InputError(f"{bag.path}: {'; '.join([cause, *bag.problems])}. Topics: {bag.list_topics()}")


def _cameras(bag: Bag, images: list[Topic]) -> list[Topic]:
    """One topic for each camera: the first of its raw and compressed twins, and neither depth nor our own overlay."""
    cameras = {topic.name.removesuffix("/compressed"): topic for topic in reversed(images)}
    if len(cameras) < 2:
        return list(cameras.values())
    return [
        t for name, t in sorted(cameras.items()) if not (name.endswith("/overlay") or _holds_depth(bag, t))
    ] or images


def _holds_depth(bag: Bag, topic: Topic) -> bool:
    try:
        return any(is_depth(record.decode()) for record in islice(bag.records([topic]), 1))
    except BadMessage:
        return False


def _camera_infos(bag: Bag, infos: list[Topic], image: Topic) -> list[Topic]:
    """The one beside the image, as image_transport places it; else those that are beside no other camera."""
    if beside := [info for info in infos if _namespace(info) == _namespace(image)]:
        return [info for info in beside if info.name.endswith("/camera_info")] or beside
    taken = {_namespace(topic) for topic in bag.counts if topic.type in INPUT_TYPES["image"]}
    return [info for info in infos if _namespace(info) not in taken]


def _namespace(topic: Topic) -> str:
    return topic.name.removesuffix("/compressed").rpartition("/")[0]
