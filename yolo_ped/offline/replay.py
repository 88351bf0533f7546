"""Drive the pipeline from a recording. Its clock is the only one, so results never depend on the computer's load."""

import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from yolo_ped.bags.inputs import Arrival, find_inputs, read_inputs
from yolo_ped.bags.reader import Bag, open_bag
from yolo_ped.bags.topic import Topic
from yolo_ped.opening import open_pipeline
from yolo_ped.perception.detector import open_detector
from yolo_ped.perception.plan import Detector
from yolo_ped.pipeline import Pipeline
from yolo_ped.readings import Frame, Reading
from yolo_ped.results import Alert, FrameResult
from yolo_ped.settings import Settings

TICK_NS = 50_000_000  # the node's heartbeat
LONGEST_SILENCE_NS = 60 * 10**9  # a recorder's clock can jump by years when it is first set


@dataclass(frozen=True)
class Step:
    frame: Frame
    result: FrameResult
    compute_ms: float  # from decoded image to result

    @property
    def time_ns(self) -> int:
        return self.frame.arrival_ns

    @property
    def alert(self) -> Alert:
        return self.result.alert


@dataclass(frozen=True)
class Tick:
    """The heartbeat between frames, which is how a silent camera shows."""

    time_ns: int
    alert: Alert


class Player:
    def __init__(self, pipeline: Pipeline) -> None:
        self.pipeline = pipeline
        self._next_tick_ns: int | None = None

    def play(self, arrival: Arrival) -> Iterator[Step | Tick]:
        yield from self._ticks(arrival.time_ns)
        if arrival.error:
            self.pipeline.drop(arrival.kind, arrival.error)
        for reading in arrival.readings:
            if isinstance(reading, Frame):
                yield self._step(reading)
            else:
                self.pipeline.feed(reading)

    def _ticks(self, until_ns: int) -> Iterator[Tick]:
        if self._next_tick_ns is None:
            return
        due = range(self._next_tick_ns, until_ns, TICK_NS)
        self._next_tick_ns += len(due) * TICK_NS
        for time_ns in due[: LONGEST_SILENCE_NS // TICK_NS]:
            yield Tick(time_ns, self.pipeline.tick(time_ns))

    def _step(self, frame: Frame) -> Step:
        self._next_tick_ns = frame.arrival_ns + TICK_NS
        start = time.perf_counter()
        job = self.pipeline.plan(frame)
        planned = time.perf_counter()
        self.pipeline.warm(job)
        warmed = time.perf_counter()
        result = self.pipeline.take(job, self.pipeline.run(job), frame.arrival_ns)
        return Step(frame, result, 1e3 * (time.perf_counter() - warmed + planned - start))


def choose_inputs(bag: Bag, settings: Settings, topics: Mapping[str, str] | None = None) -> dict[str, Topic]:
    """As the node would, with the types that its settings ask for."""
    image_type = "CompressedImage" if settings.inputs.transport == "compressed" else "Image"
    return find_inputs(bag, topics, (image_type, settings.inputs.range_type, settings.inputs.twist_type))


def bag_readings(path: Path, settings: Settings) -> Iterator[Reading]:
    with open_bag(path) as bag:
        for arrival in read_inputs(bag, choose_inputs(bag, settings)):
            yield from arrival.readings


def replay_bag(
    path: Path, settings: Settings, detector: Detector | None = None, topics: Mapping[str, str] | None = None
) -> Iterator[Step]:
    """`topics` names the topic for any kind of input: `{"range": "/lidar/points", "twist": "none"}`."""
    with open_bag(path) as bag:
        arrivals = read_inputs(bag, choose_inputs(bag, settings, topics))
        yield from _steps(arrivals, open_pipeline(settings, detector or open_detector(settings.detector)))


def replay_readings(readings: Iterable[Reading], pipeline: Pipeline) -> Iterator[Step]:
    return _steps((Arrival("", getattr(one, "arrival_ns", 0), [one]) for one in readings), pipeline)


def _steps(arrivals: Iterable[Arrival], pipeline: Pipeline) -> Iterator[Step]:
    player = Player(pipeline)
    return (event for arrival in arrivals for event in player.play(arrival) if isinstance(event, Step))
