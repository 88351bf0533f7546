"""Boxes, as they pass between the detector and everything else."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from yolo_ped.network.decode import Candidate

Box = tuple[float, float, float, float]  # xyxy


@dataclass(frozen=True)
class Detections:
    """Parallel arrays, one row a box, in source pixels. With no arguments, no boxes."""

    xyxy: np.ndarray = field(default_factory=lambda: np.empty((0, 4), np.float32))
    score: np.ndarray = field(default_factory=lambda: np.empty(0, np.float32))
    class_id: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))

    def __post_init__(self) -> None:
        if self.xyxy.shape != (len(self.score), 4) or self.class_id.shape != self.score.shape:
            raise ValueError(f"unequal arrays: {self.xyxy.shape}, {self.score.shape}, {self.class_id.shape}")

    def __len__(self) -> int:
        return len(self.score)

    def __getitem__(self, rows: np.ndarray | slice) -> "Detections":
        return Detections(self.xyxy[rows], self.score[rows], self.class_id[rows])

    @staticmethod
    def of(boxes: Sequence[Candidate]) -> "Detections":
        table = np.array(boxes, np.float32).reshape(-1, 6)
        return Detections(table[:, :4], table[:, 4], table[:, 5].astype(np.int64))


def areas(xyxy: np.ndarray) -> np.ndarray:
    return (xyxy[:, 2] - xyxy[:, 0]) * (xyxy[:, 3] - xyxy[:, 1])


def overlaps(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The area that each xyxy box of `a` shares with each of `b`."""
    sides = np.maximum(np.minimum(a[:, None, 2:], b[:, 2:]) - np.maximum(a[:, None, :2], b[:, :2]), 0)
    return sides[..., 0] * sides[..., 1]


def iou(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    shared = overlaps(a, b)
    return shared / np.maximum(areas(a)[:, None] + areas(b) - shared, 1e-9)
