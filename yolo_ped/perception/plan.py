"""What to compute on one frame, and who computes it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from yolo_ped.network.facts import Facts
from yolo_ped.perception.detections import Detections

MAX_WIDTH = 1280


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
    """One run of the network."""

    region: tuple[int, int, int, int]  # xyxy, in source pixels
    scale: float  # network pixels to a source pixel
    heads: tuple[int, ...]
    heights_px: tuple[float, float]  # the people that these heads suit at this scale, in source pixels

    def covers(self, xyxy: np.ndarray) -> np.ndarray:
        """Which boxes, already clipped to the image, lie in the region and have a height that suits the pass."""
        height = xyxy[:, 3] - xyxy[:, 1]
        inside = (xyxy[:, :2] >= self.region[:2]).all(axis=1) & (xyxy[:, 2:] <= self.region[2:]).all(axis=1)
        return inside & (height >= self.heights_px[0]) & (height <= self.heights_px[1])


def make_pass(facts: Facts, region: tuple[int, int, int, int], scale: float, heads: tuple[int, ...]) -> Pass:
    """The coarsest head also answers for everyone taller than its band: no other could."""
    lows, highs = zip(*(facts.bands_px[head] for head in heads), strict=True)
    return Pass(region, scale, heads, (min(lows) / scale, np.inf if 0 in heads else max(highs) / scale))


def whole_frame(facts: Facts, width: int, height: int, max_width: int = MAX_WIDTH) -> Pass:
    """Every head on the whole image, at full resolution."""
    return make_pass(facts, (0, 0, width, height), min(1.0, max_width / width), tuple(range(len(facts.bands_px))))


@dataclass(frozen=True)
class Plan:
    passes: tuple[Pass, ...]

    @property
    def heads(self) -> tuple[int, ...]:
        return tuple(sorted({head for one in self.passes for head in one.heads}))

    def covers(self, xyxy: np.ndarray) -> np.ndarray:
        """Which boxes were searched for. A track that was not is not missed."""
        return np.any([one.covers(xyxy) for one in self.passes], axis=0)


class Detector(Protocol):
    @property
    def facts(self) -> Facts: ...

    @property
    def description(self) -> str:
        """The runtime, device and precision really in use."""

    def warm(self, passes: Iterable[Pass]) -> None:
        """Compile and run each pass once, so that none is slow later. Takes seconds."""

    def run(self, bgr: np.ndarray, plan: Plan, min_score: float) -> Detections:
        """The boxes of every class, merged across heads and passes, best first."""
