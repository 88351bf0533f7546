"""What has been measured of a model."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Facts:
    names: tuple[str, ...]
    bands_px: tuple[tuple[float, float], ...]  # for each head, the heights of the people it finds, in network pixels
    score_threshold: float
    stride: int = 32  # an input's sides are multiples of this
