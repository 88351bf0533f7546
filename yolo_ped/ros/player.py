"""Publishes cues on the detector's input topics, at their own pace."""

import time
from collections.abc import Callable, Iterable
from typing import Any

from rclpy.node import Node
from rclpy.publisher import Publisher
from rclpy.qos import DurabilityPolicy, QoSProfile
from rosgraph_msgs.msg import Clock

from yolo_ped.messages.message import TF
from yolo_ped.messages.native import native_class
from yolo_ped.ros.inputs import TOPICS, image_topic
from yolo_ped.ros.main import Stop
from yolo_ped.ros.outputs import DETECTOR_TOPICS
from yolo_ped.ros.sources import KINDS, Cue

RESULTS_TOPIC = "yolo_ped/detections"
CLOCK_PERIOD_S = 0.02
MATCH_S, SETTLE_S = 3.0, 0.3
FIRST_RESULT_S, RESULT_S = 120.0, 5.0  # a frame that the detector drops has no result


def input_publisher(node: Node, type_name: str) -> Publisher:
    kind = KINDS[type_name]
    topic = image_topic(node, type_name) if kind == "image" else TOPICS[kind]
    qos = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL) if type_name == TF else 5
    return node.create_publisher(native_class(type_name), topic, qos)


class Player(Node):
    """It holds after the first frame until the detector has warmed up and answered, or in step, after every frame."""

    def __init__(self, types: Iterable[str], stop: Stop, *, rate: float, clock: bool, in_step: bool) -> None:
        super().__init__("yolo_ped_play")
        self.frames = self.results = 0
        self._stop, self._rate, self._in_step = stop, rate, in_step
        self._inputs = {type_name: input_publisher(self, type_name) for type_name in types}
        self._clock_publisher = self.create_publisher(Clock, "/clock", 1) if clock else None
        self._time_ns = 0
        self.create_subscription(native_class(DETECTOR_TOPICS["~/detections"]), RESULTS_TOPIC, self._count, 10)

    def prepare(self, opening: list[Cue]) -> None:
        """Wait for a subscriber, then send the lens and the mounts, so that the first frame is planned with them."""
        self._time_ns = opening[0].time_ns
        camera = next(publisher for name, publisher in self._inputs.items() if KINDS[name] == "image")
        self.get_logger().info(f"waiting for a subscriber to {camera.topic_name}")
        self._wait(camera.get_subscription_count)
        self._wait(lambda: all(publisher.get_subscription_count() for publisher in self._inputs.values()), MATCH_S)
        self._wait(lambda: False, SETTLE_S)  # the subscriber's side of a match may come later than ours
        lens = [cue for cue in opening if cue.kind == "camera_info"][:1]
        for cue in lens + [cue for cue in opening if cue.kind == "tf"]:
            self._inputs[cue.type].publish(cue.message)
        self._wait(lambda: False, SETTLE_S)

    def play(self, cues: Iterable[Cue]) -> None:
        origin_s = None  # the steady time at which the bag's time would be zero
        for cue in cues:
            cue_s = cue.time_ns / 1e9 / self._rate
            origin_s = time.monotonic() - cue_s if origin_s is None else origin_s
            while not self._stop and (early_s := origin_s + cue_s - time.monotonic()) > 0:
                self._tell_time(max(cue.time_ns - round(early_s * self._rate * 1e9), self._time_ns))
                self._spin(min(early_s, CLOCK_PERIOD_S))
            if self._stop:
                return
            self._tell_time(cue.time_ns)
            self._inputs[cue.type].publish(cue.message)
            if cue.kind == "image" and self._hold() and self.frames == 1:
                origin_s = time.monotonic() - cue_s

    def finish(self) -> None:
        """Let the last frame be delivered and answered."""
        self._wait(lambda: self.results >= self.frames, 1.0)

    def _hold(self) -> bool:
        self.frames += 1
        if not (self._in_step or self.frames == 1) or not self.count_publishers(self.resolve_topic_name(RESULTS_TOPIC)):
            return False
        before = self.results
        self._wait(lambda: self.results > before, FIRST_RESULT_S if self.frames == 1 else RESULT_S)
        return True

    def _spin(self, most_s: float) -> None:
        assert self.executor
        self.executor.spin_once(most_s)

    def _count(self, _: Any) -> None:
        self.results += 1

    def _tell_time(self, time_ns: int) -> None:
        self._time_ns = time_ns
        if self._clock_publisher:
            message = Clock()
            message.clock.sec, message.clock.nanosec = divmod(time_ns, 10**9)
            self._clock_publisher.publish(message)

    def _wait(self, done: Callable[[], object], most_s: float = float("inf")) -> None:
        end_s = time.monotonic() + most_s
        while not (self._stop or done()) and time.monotonic() < end_s:
            self._tell_time(self._time_ns)
            self._spin(CLOCK_PERIOD_S)
