"""Heads' logits to boxes."""

import math
from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from yolo_ped.network.layers import Head


@lru_cache(maxsize=48)
def _priors(head: Head, rows: int, columns: int) -> np.ndarray:
    """For each anchor and cell, in pixels: the least x and y of a centre, how far it can move, and half the anchor."""
    priors = np.empty((len(head.anchors_px), rows, columns, 5), np.float32)
    priors[..., 1], priors[..., 0] = (np.mgrid[:rows, :columns] + (1 - head.scale_x_y) / 2) * head.stride
    priors[..., 2] = head.scale_x_y * head.stride
    priors[..., 3:] = np.array(head.anchors_px)[:, None, None] / 2
    return priors.reshape(len(priors), -1, 5)


def _softmax_logits(classes: np.ndarray) -> np.ndarray:
    """The logits whose sigmoids are the softmax of these."""
    log = classes - np.logaddexp.reduce(classes, axis=1, keepdims=True)
    return log - np.log(np.maximum(-np.expm1(log), 1e-12))


def decode(outputs: Iterable[tuple[Head, np.ndarray]], min_score: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Every box and class that scores over `min_score`: xyxy in network pixels, score and class.

    A score is objectness times the class's probability, so cells are first thresholded on the objectness logit.
    """
    floor = math.log(min_score / (1 - min_score)) if 0 < min_score < 1 else math.copysign(math.inf, min_score - 0.5)
    picks, places = [], []
    for head, logits in outputs:
        cells = logits.reshape(len(head.anchors_px), 5 + head.classes, -1)
        objectness = cells[:, 4]
        peak = objectness.max()
        if not math.isfinite(peak):
            raise FloatingPointError("the network's output is not finite")
        if peak > floor:
            anchor, cell = divmod((objectness > floor).ravel().nonzero()[0], cells.shape[2])
            picks.append(cells[anchor, :, cell])
            places.append(_priors(head, *logits.shape[-2:])[anchor, cell])
            if head.softmax:
                picks[-1][:, 5:] = _softmax_logits(picks[-1][:, 5:])
    if not picks:
        return np.empty((0, 4), np.float32), np.empty(0, np.float32), np.empty(0, np.int64)
    picked, priors = np.concatenate(picks), np.concatenate(places)
    chances = 0.5 + 0.5 * np.tanh(0.5 * picked)
    centre = priors[:, :2] + chances[:, :2] * priors[:, 2:3]
    half = np.exp(np.minimum(picked[:, 2:4], 10)) * priors[:, 3:]
    scores = chances[:, 4:5] * chances[:, 5:]
    box, class_id = (scores > min_score).nonzero()
    return np.concatenate([centre - half, centre + half], axis=1)[box], scores[box, class_id], class_id
