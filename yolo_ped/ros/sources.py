"""What `play` publishes: a bag's inputs, or drawn readings, as ROS messages in the order of their arrival."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from yolo_ped.bags.reader import Bag
from yolo_ped.bags.topic import Topic
from yolo_ped.messages.inputs import INPUT_TYPES
from yolo_ped.messages.message import BadMessage
from yolo_ped.messages.native import copy_to_native, to_native
from yolo_ped.messages.sensors import reading_message
from yolo_ped.readings import Reading

KINDS = {type_name: kind for kind, types in INPUT_TYPES.items() for type_name in types}


@dataclass(frozen=True)
class Cue:
    time_ns: int
    type: str
    message: Any

    @property
    def kind(self) -> str:
        return KINDS[self.type]


def bag_cues(bag: Bag, inputs: Mapping[str, Topic], lost: Callable[[str], None]) -> Iterator[Cue]:
    for record in bag.records(list(inputs.values())):
        try:
            yield Cue(record.time_ns, record.topic.type, copy_to_native(record.topic.type, record.decode()))
        except BadMessage as error:
            lost(f"{record.topic.name}: {error}")


def reading_cues(readings: Iterable[Reading]) -> list[Cue]:
    """A calibration or a transform has no time, and takes that of the reading before it."""
    readings = list(readings)
    time_ns = next(reading.arrival_ns for reading in readings if hasattr(reading, "arrival_ns"))
    cues = []
    for reading in readings:
        time_ns = getattr(reading, "arrival_ns", time_ns)
        message = reading_message(reading, time_ns)
        cues.append(Cue(time_ns, message.type, to_native(message)))
    return cues
