"""Boxes: one as a tuple, and many as arrays, for scoring them at once."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from yolo_ped.network.decode import Candidate

Box = tuple[float, float, float, float]  # xyxy


def clipped(x0: float, y0: float, x1: float, y1: float, width: float, height: float) -> Box:
    """To an image. A box outside it comes out empty."""
    return x0 if x0 > 0.0 else 0.0, y0 if y0 > 0.0 else 0.0, x1 if x1 < width else width, y1 if y1 < height else height


def area(box: Box | Candidate) -> float:
    return (box[2] - box[0]) * (box[3] - box[1])


def overlap(a: Box | Candidate, b: Box | Candidate) -> float:
    """The area that they share, which is negative for boxes that lie one above the other."""
    return max(min(a[2], b[2]) - max(a[0], b[0]), 0.0) * (min(a[3], b[3]) - max(a[1], b[1]))


class Detections(NamedTuple):
    """Parallel arrays, one row a box, in a tenth of the memory that the tuples take."""

    xyxy: np.ndarray
    score: np.ndarray
    class_id: np.ndarray

    @staticmethod
    def of(boxes: Sequence[Candidate]) -> "Detections":
        table = np.array(boxes, np.float32).reshape(-1, 6)
        return Detections(table[:, :4], table[:, 4], table[:, 5].astype(np.int64))

    def only(self, class_id: int) -> "Detections":
        return Detections(*(column[self.class_id == class_id] for column in self))


def areas(xyxy: np.ndarray) -> np.ndarray:
    return (xyxy[:, 2] - xyxy[:, 0]) * (xyxy[:, 3] - xyxy[:, 1])


def overlaps(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The area that each xyxy box of `a` shares with each of `b`."""
    sides = np.maximum(np.minimum(a[:, None, 2:], b[:, 2:]) - np.maximum(a[:, None, :2], b[:, :2]), 0)
    return sides[..., 0] * sides[..., 1]


def iou(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    shared = overlaps(a, b)
    return shared / np.maximum(areas(a)[:, None] + areas(b) - shared, 1e-9)
