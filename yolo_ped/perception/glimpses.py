"""Boxes under the score threshold, for people who are tracked.

Someone dim or blurred scores now over the threshold and now under it. The faint boxes still lie on them, and without
those a track has too few to show its closing speed before the brake is due.
"""

from collections.abc import Sequence

import numpy as np

from yolo_ped.network.decode import Candidate, decode
from yolo_ped.network.layers import Head
from yolo_ped.perception.detections import Box, area, overlap
from yolo_ped.perception.plan import Run

LEAST_SHARE = 1 / 3  # of the threshold
FITTING_IOU = 0.5  # with the expected box. With less, a track creeps onto the background
TAKEN_SHARE = 0.3  # of a box. With more of it under a firm one, a faint box there may be anyone's


def _fits(box: Box, other: Candidate) -> bool:
    shared = overlap(box, other)
    return shared > FITTING_IOU * (area(box) + area(other) - shared)


def is_taken(box: Box | Candidate, firm: list[Candidate]) -> bool:
    left, right = box[0], box[2]
    return any(overlap(box, one) > TAKEN_SHARE * area(box) for one in firm if one[0] < right and left < one[2])


def _around(box: Box, head: Head, logits: np.ndarray, min_score: float) -> list[Candidate]:
    """The boxes of the nine cells at its middle."""
    column, row = (max(int((box[n] + box[n + 2]) / 2 / head.stride) - 1, 0) for n in (0, 1))
    x, y, cells = column * head.stride, row * head.stride, logits[..., row : row + 3, column : column + 3]
    return [(x + a, y + b, x + c, y + d, score, n) for a, b, c, d, score, n in decode(head, cells, min_score)]


def glimpse(
    lost: list[Box], run: Run, heads: Sequence[Head], outputs: list[np.ndarray], min_score: float
) -> list[Candidate]:
    """A run's faint boxes that fit the lost ones, in its input's pixels."""
    found = []
    for one, x, y in run.places:
        for left, top, right, bottom in filter(one.covers, lost):
            u, v, scale = x - one.region[0] * one.scale, y - one.region[1] * one.scale, one.scale
            box = u + left * scale, v + top * scale, u + right * scale, v + bottom * scale
            for index, logits in zip(run.heads, outputs, strict=True):
                near = _around(box, heads[index], logits, LEAST_SHARE * min_score)
                found += [other for other in near if other[4] < min_score and _fits(box, other)]
    return found
