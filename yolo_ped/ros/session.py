"""The detector while it is active. The executor's thread owns all state; only inference runs on the worker."""

import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from typing import Any

from rclpy.node import Node

from yolo_ped.messages.inputs import read_message
from yolo_ped.messages.message import CAMERA_INFO, RANGE, BadMessage
from yolo_ped.messages.sensors import reading_message
from yolo_ped.opening import open_pipeline
from yolo_ped.perception.detector import NetworkDetector
from yolo_ped.pipeline import Job
from yolo_ped.readings import Frame, Reading
from yolo_ped.results import Alert, FrameResult
from yolo_ped.ros.inputs import TOPICS, Input, Source
from yolo_ped.ros.outputs import Outputs
from yolo_ped.ros.process import HEARTBEAT_S, ArrivalClock, steady_timer
from yolo_ped.ros.recorder import Recorder
from yolo_ped.ros.reporter import Reporter
from yolo_ped.ros.statistics import Statistics
from yolo_ped.settings import Settings

GRAPH_POLL_S = 0.25
FRAMES_TO_SETTLE = 20  # the protected speed depends on the frame rate


@dataclass(frozen=True)
class Received:
    source: Source
    message: Any
    arrival_ns: int
    steady_s: float


class Session:
    """`submit` runs a function on the worker, and has `collect` called on the executor's thread when it ends."""

    def __init__(
        self,
        node: Node,
        settings: Settings,
        detector: NetworkDetector,
        outputs: Outputs,
        submit: Callable[[Callable[[], Any]], Future],
        recorder: Recorder | None,
    ) -> None:
        self._node, self._outputs, self._submit, self._recorder = node, outputs, submit, recorder
        self.pipeline = open_pipeline(settings, detector)
        self._runtime = detector.description
        self._clock, self._statistics = ArrivalClock(node), Statistics(time.monotonic())
        self._newest: Received | None = None
        self._running: tuple[Received, Job, Future] | None = None
        self._result: FrameResult | None = None
        self._alert_topic = node.resolve_topic_name("~/alert")
        if recorder and (calibration := self.pipeline.calibration):
            topic = node.resolve_topic_name(TOPICS["camera_info"])
            recorder.add(self._clock.now_ns(), topic, CAMERA_INFO, reading_message(calibration), lasting="file")
        if ahead := self.pipeline.job_ahead():
            submit(partial(self.pipeline.warm, ahead))  # a failure shows again, and is reported, on the first frame
        # The executor serves them in this order, so a frame is planned with the readings that came with it.
        self._inputs = {kind: Input(node, kind, settings.inputs, self._receive) for kind in reversed(TOPICS)}
        self._reporter = Reporter(node, outputs, self._remarks, self._values)
        self._timers = [steady_timer(node, HEARTBEAT_S, self.beat), steady_timer(node, GRAPH_POLL_S, self._refresh)]

    def close(self) -> None:
        for timer in self._timers:
            self._node.destroy_timer(timer)
        for one in self._inputs.values():
            one.close()
        self._reporter.close()

    def beat(self) -> None:
        alert = self.pipeline.tick(self._clock.now_ns())
        self._announce(alert)
        if self._result and (alert.level, alert.health) != (self._result.alert.level, self._result.alert.health):
            self._outputs.markers(self._result, alert)

    def collect(self) -> None:
        if not (self._running and self._running[2].done()):
            return
        (received, job, future), self._running = self._running, None
        if error := future.exception():
            self.pipeline.fail(job, " ".join(str(error).split()) or type(error).__name__)
            self._start_newest()
            return
        self._result = result = self.pipeline.take(job, future.result(), self._clock.now_ns())
        self._announce(result.alert)
        self._statistics.finished(time.monotonic(), received.steady_s, result.plan.heads)
        self._outputs.people(job.frame, result)
        self._start_newest()
        self._outputs.markers(result, result.alert)
        self._outputs.overlay(job.frame, result)
        if self._statistics.processed == FRAMES_TO_SETTLE:
            self._node.get_logger().info(self.pipeline.summary())

    def _refresh(self) -> None:
        for one in self._inputs.values():
            one.refresh()

    def _receive(self, source: Source, message: Any) -> None:
        received = Received(source, message, self._clock.now_ns(), time.monotonic())
        if source.kind == "image":
            self._statistics.arrived(received.steady_s, displaced=self._newest is not None)
            self._newest = received
            self._start_newest()
        else:
            for reading in self._read(received):
                self.pipeline.feed(reading)

    def _start_newest(self) -> None:
        """Only a frame that will be run is decoded."""
        if self._running or not self._newest:
            return
        received, self._newest = self._newest, None
        for frame in self._read(received):
            assert isinstance(frame, Frame)
            job = self.pipeline.plan(frame)
            self._running = received, job, self._submit(partial(self.pipeline.run, job))

    def _read(self, received: Received) -> list[Reading]:
        source = received.source
        try:
            readings = read_message(source.type, received.message, received.arrival_ns)
        except BadMessage as error:
            readings = []
            if self.pipeline.drop(source.kind, str(error)):
                self._node.get_logger().warning(f"{source.topic}: dropping messages: {error}")
        if self._recorder:
            # Humble's Range differs on the wire from the one that the bag declares.
            message = reading_message(readings[0]) if readings and source.type == RANGE else received.message
            lasting = {"camera_info": "latest", "tf": tuple(readings)}.get(source.kind)
            self._recorder.add(received.arrival_ns, source.topic, source.type, message, lasting)
        return readings

    def _announce(self, alert: Alert) -> None:
        message = self._outputs.alert(alert)
        self._reporter.see(alert)
        if self._recorder:
            now_ns = self._clock.now_ns()
            self._recorder.add(now_ns, self._alert_topic, message.type, message)
            self._recorder.see(alert, now_ns)

    def _remarks(self) -> list[str]:
        silences = [self._inputs[kind].silence() for kind in ("image", "range")]
        recording = self._recorder.problem if self._recorder else None
        return [remark for remark in (self._clock.problem, *silences, recording, *self.pipeline.notices()) if remark]

    def _values(self) -> dict[str, object]:
        return {
            "runtime": self._runtime,
            "policy": self.pipeline.settings.policy.policy,
            "protection": self.pipeline.summary(),
            **self._statistics.values(time.monotonic()),
            **{f"{kind}_input": one.description for kind, one in self._inputs.items()},
            **{f"dropped {kind}: {cause}": count for (kind, cause), count in self.pipeline.drops.items()},
        }
