"""What one replay came to. It is small however long the bag, and travels back from a worker."""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np

from yolo_ped.offline.matching import Score
from yolo_ped.offline.replay import LONGEST_SILENCE_NS, TICK_NS, Step, Tick
from yolo_ped.offline.timeline import Timeline
from yolo_ped.overlay import draw_overlay
from yolo_ped.results import Alert, Health, Level

PICTURES_PER_LEVEL = 100
PICTURE_WIDTH = 832


@dataclass
class Episode:
    """From a rise to WARN or BRAKE until the level next rises, or falls below it."""

    start_s: float
    stamp_ns: int
    alert: Alert
    speed_mps: float | None
    jpeg: bytes | None
    duration_s: float = 0.0


@dataclass
class Run:
    """One policy on one bag. Times count from the first frame."""

    policy: str
    timeline: Timeline
    frames: int = 0
    duration_ns: int = 0
    distance_m: float = 0.0
    odometer_s: float = 0.0  # the time for which the speed was known
    episodes: list[Episode] = field(default_factory=list)
    health_s: dict[Health, float] = field(default_factory=lambda: dict.fromkeys(Health, 0.0))
    problems: dict[str, tuple[float, str]] = field(default_factory=dict)  # of each kind, the first: its time and text
    head_sets: Counter[tuple[int, ...]] = field(default_factory=Counter)
    compute_ms: Counter[float] = field(default_factory=Counter)  # frames for each time, to three figures
    against_labels: Score | None = None
    against_all: Score | None = None

    def count(self, level: Level) -> int:
        return sum(episode.alert.level == level for episode in self.episodes)

    @property
    def duration_s(self) -> float:
        return self.duration_ns / 1e9

    @property
    def distance_km(self) -> float | None:
        """None unless the speed was known nearly throughout, since part of the distance would inflate a rate."""
        return self.distance_m / 1e3 if self.odometer_s and self.odometer_s >= 0.9 * self.duration_s else None

    @property
    def mean_ms(self) -> float:
        return sum(ms * count for ms, count in self.compute_ms.items()) / self.frames

    def percentile_ms(self, percent: float) -> float:
        times, counts = zip(*sorted(self.compute_ms.items()), strict=True)
        return times[np.searchsorted(np.cumsum(counts), percent / 100 * self.frames)]


@dataclass
class BagSummary:
    """`runs` starts with the chosen policy. It is empty if there is an `error`."""

    name: str
    error: str | None = None
    runs: list[Run] = field(default_factory=list)
    topics: dict[str, str] = field(default_factory=dict)
    detector: str = ""
    losses: list[str] = field(default_factory=list)  # whatever in the bag or the labels went unused
    notices: list[str] = field(default_factory=list)


class Tally:
    """Builds a Run from a player's events."""

    def __init__(self, policy: str, heads: int, *, pictures: bool) -> None:
        self.run = Run(policy, Timeline(heads, TICK_NS))
        self._pictures_left = dict.fromkeys(Level, PICTURES_PER_LEVEL if pictures else 0)
        self._last: Step | Tick | None = None
        self._step: Step
        self._open: Episode | None = None

    def add(self, event: Step | Tick) -> None:
        run, alert = self.run, event.alert
        if self._last:
            self._pass_time(event.time_ns - self._last.time_ns, self._last.alert)
        if isinstance(event, Step):
            self._step = event
            run.frames += 1
            run.head_sets[event.result.plan.heads] += 1
            run.compute_ms[float(f"{event.compute_ms:.3g}")] += 1
        if alert.level > (self._last.alert.level if self._last else Level.CLEAR):
            self._open = self._episode(alert)
            run.episodes.append(self._open)
        elif self._open and alert.level < self._open.alert.level:
            self._open = None
        for problem in alert.problems:
            run.problems.setdefault(re.sub(r"[\d.-]+", "", problem), (run.duration_s, problem))
        run.timeline.add(run.duration_ns, alert, self._step.result, self._step.compute_ms)
        self._last = event

    def _pass_time(self, elapsed_ns: int, alert: Alert) -> None:
        if not 0 < elapsed_ns <= LONGEST_SILENCE_NS:
            return
        run, speed_mps, elapsed_s = self.run, self._step.result.speed_mps, elapsed_ns / 1e9
        run.duration_ns += elapsed_ns
        run.health_s[alert.health] += elapsed_s
        if self._open:
            self._open.duration_s += elapsed_s
        if speed_mps is not None and alert.health != Health.FAULT:
            run.odometer_s += elapsed_s
            run.distance_m += abs(speed_mps) * elapsed_s

    def _episode(self, alert: Alert) -> Episode:
        frame, result, jpeg = self._step.frame, self._step.result, None
        if self._pictures_left[alert.level]:
            self._pictures_left[alert.level] -= 1
            picture = draw_overlay(frame.bgr, result, alert)
            scale = min(1.0, PICTURE_WIDTH / max(picture.shape[:2]))
            size = [max(1, round(side * scale)) for side in picture.shape[1::-1]]
            picture = cv2.resize(picture, size, interpolation=cv2.INTER_AREA)
            jpeg = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 75])[1].tobytes()
        return Episode(self.run.duration_s, frame.stamp_ns, alert, result.speed_mps, jpeg)


def totals(runs: list[Run]) -> dict[str, Any]:
    """Brakes per km count only the runs whose distance is known."""
    hours = sum(run.duration_s for run in runs) / 3600
    brakes = sum(run.count(Level.BRAKE) for run in runs)
    driven = [run for run in runs if run.distance_km is not None]
    km = sum(run.distance_m for run in driven) / 1e3
    return {
        "frames": sum(run.frames for run in runs),
        "duration_s": hours * 3600,
        "distance_km": km if driven else None,
        "warnings": sum(run.count(Level.WARN) for run in runs),
        "brakes": brakes,
        "brakes_per_hour": brakes / hours if hours else None,
        "brakes_per_km": sum(run.count(Level.BRAKE) for run in driven) / km if km >= 0.001 else None,
        "fault_s": sum(run.health_s[Health.FAULT] for run in runs),
        "degraded_s": sum(run.health_s[Health.DEGRADED] for run in runs),
    }
