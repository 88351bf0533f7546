"""What to compute on one frame, and who computes it."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from yolo_ped.network.decode import Candidate
from yolo_ped.network.facts import Facts
from yolo_ped.perception.detections import Box

MAX_WIDTH = 1280
TRUST = 1.2  # a box is vague up to this many times the least height that its pass finds


@dataclass(frozen=True)
class View:
    """What a policy needs to know of the camera. It changes only with the image size, the lens or the mount."""

    width: int
    height: int
    focal_px: float  # vertical
    horizon_px: tuple[float, float] | None = (
        None  # its highest and lowest row in the image; None if the mount is assumed
    )
    camera_height_m: float | None = None


@dataclass(frozen=True)
class Pass:
    """A search of one region, at one scale, with some heads."""

    region: tuple[int, int, int, int]  # xyxy, in source pixels
    scale: float  # network pixels to a source pixel
    heads: tuple[int, ...]
    heights_px: tuple[float, float]  # the people that these heads suit at this scale, in source pixels

    @property
    def places(self) -> tuple[tuple["Pass", int, int], ...]:
        return ((self, 0, 0),)

    @cached_property
    def size_px(self) -> tuple[int, int]:
        """The region's width and height once scaled."""
        left, top, right, bottom = self.region
        return round((right - left) * self.scale) or 1, round((bottom - top) * self.scale) or 1

    def input_px(self, stride: int) -> tuple[int, int]:
        """That size, padded to the network's stride."""
        width, height = self.size_px
        return width + -width % stride, height + -height % stride

    def holds(self, box: Box) -> bool:
        left, top, right, bottom = self.region
        return left <= box[0] and top <= box[1] and box[2] <= right and box[3] <= bottom

    def covers(self, box: Box) -> bool:
        """Whether a box, already clipped to the image, lies in the region and has a height that suits the pass."""
        return self.heights_px[0] <= box[3] - box[1] <= self.heights_px[1] and self.holds(box)


@dataclass(frozen=True)
class Mosaic:
    """Passes with the same heads, side by side in one input."""

    width: int
    height: int
    places: tuple[tuple[Pass, int, int], ...]  # each with its top left corner in the input

    @property
    def heads(self) -> tuple[int, ...]:
        return self.places[0][0].heads

    def input_px(self, stride: int) -> tuple[int, int]:
        return self.width, self.height


Run = Pass | Mosaic  # of the network


def make_pass(facts: Facts, region: tuple[int, int, int, int], scale: float, heads: tuple[int, ...]) -> Pass:
    """The coarsest head also answers for everyone taller than its band: no other could."""
    lows, highs = zip(*(facts.bands_px[head] for head in heads), strict=True)
    return Pass(region, scale, heads, (min(lows) / scale, np.inf if 0 in heads else max(highs) / scale))


def whole_frame(facts: Facts, width: int, height: int, max_width: int = MAX_WIDTH) -> Pass:
    """Every head on the whole image, at full resolution."""
    return make_pass(facts, (0, 0, width, height), min(1.0, max_width / width), tuple(range(len(facts.bands_px))))


@dataclass(frozen=True)
class Plan:
    runs: tuple[Run, ...]
    sought: tuple[Box, ...] = ()  # where people are expected, so that a faint box there is worth having

    @cached_property
    def passes(self) -> tuple[Pass, ...]:
        return tuple(one for run in self.runs for one, _, _ in run.places)

    @property
    def heads(self) -> tuple[int, ...]:
        return tuple(sorted({head for run in self.runs for head in run.heads}))

    def covers(self, box: Box) -> bool:
        """Whether this box was searched for. A track that was not is not missed."""
        return any(one.covers(box) for one in self.passes)


class Detector(Protocol):
    @property
    def facts(self) -> Facts: ...

    @property
    def description(self) -> str:
        """The runtime, device and precision really in use."""

    def warm(self, runs: Iterable[Run]) -> None:
        """Compile and run each once, so that none is slow later, and free all others. Takes seconds."""

    def run(self, bgr: np.ndarray, plan: Plan, min_score: float) -> list[Candidate]:
        """The boxes of every class, merged across heads and passes, best first.

        A box under `min_score` is a glimpse: it stands in where the plan seeks someone who has no other.
        """
