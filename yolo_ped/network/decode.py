"""A head's logits to boxes."""

import math

import numpy as np

from yolo_ped.network.layers import Head


def _sigmoid(x: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(0.5 * x)


def decode(logits: np.ndarray, head: Head, min_score: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Every box and class that scores over `min_score`: xyxy in network pixels, score and class.

    A score is objectness times the class's probability, so cells are first thresholded on the objectness logit.
    """
    cells = logits.reshape(len(head.anchors_px), 5 + head.classes, *logits.shape[-2:])
    objectness = cells[:, 4]
    peak = objectness.max()
    if not math.isfinite(peak):
        raise FloatingPointError("the network's output is not finite")
    floor = math.log(min_score / (1 - min_score)) if 0 < min_score < 1 else math.copysign(math.inf, min_score - 0.5)
    if peak <= floor:
        return np.empty((0, 4), np.float32), np.empty(0, np.float32), np.empty(0, np.int64)
    anchor, row, column = np.unravel_index(np.flatnonzero(objectness > floor), objectness.shape)
    picked = cells[anchor, :, row, column]
    chances = _sigmoid(picked)
    if head.softmax:
        odds = np.exp(picked[:, 5:] - picked[:, 5:].max(axis=1, keepdims=True))
        chances[:, 5:] = odds / odds.sum(axis=1, keepdims=True)
    centre = (chances[:, :2] - 0.5) * head.scale_x_y + 0.5
    centre[:, 0] += column
    centre[:, 1] += row
    centre *= head.stride
    half = np.exp(np.minimum(picked[:, 2:4], 10)) * np.array(head.anchors_px, np.float32)[anchor] / 2
    scores = chances[:, 4:5] * chances[:, 5:]
    box, class_id = np.nonzero(scores > min_score)
    return np.concatenate([centre - half, centre + half], axis=1)[box], scores[box, class_id], class_id
