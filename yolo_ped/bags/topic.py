"""What a bag holds."""

from typing import Any, NamedTuple

from yolo_ped.bags.wire import deserialize


class Topic(NamedTuple):
    name: str
    type: str
    encoding: str = "cdr"


class Record(NamedTuple):
    topic: Topic
    time_ns: int  # when the recorder received it
    data: bytes

    def decode(self) -> Any:
        """The message, as one of rosbags' classes. Raises BadMessage."""
        return deserialize(self.topic.type, self.data, self.topic.encoding)
