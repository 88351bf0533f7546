"""A head's logits to boxes.

A frame has some dozens, so from here to NMS they are plain tuples. The network leaves the CPU's caches cold, and a
call to numpy then takes as long as a hundred operations on floats.
"""

import math
from math import exp, tanh

import numpy as np

from yolo_ped.network.layers import Head

Candidate = tuple[float, float, float, float, float, int]  # xyxy, score and class
LARGEST_LOG = 10.0  # of a box's side over its anchor's


def _softmax_logits(classes: np.ndarray) -> np.ndarray:
    """The logits whose sigmoids are the softmax of these."""
    log = classes - np.logaddexp.reduce(classes, axis=1, keepdims=True)
    return log - np.log(np.maximum(-np.expm1(log), 1e-12))


def decode(head: Head, logits: np.ndarray, min_score: float) -> list[Candidate]:
    """Every box and class that scores over `min_score`, in network pixels.

    A score is objectness times the class's probability, so cells are first thresholded on the objectness logit.
    """
    floor = math.log(min_score / (1 - min_score)) if 0 < min_score < 1 else math.copysign(math.inf, min_score - 0.5)
    cells = logits.reshape(len(head.anchors_px), 5 + head.classes, -1)
    anchors, places = divmod((~(cells[:, 4] <= floor)).ravel().nonzero()[0], cells.shape[2])  # a NaN is picked too
    picked = cells[anchors, :, places]
    if head.softmax:
        picked[:, 5:] = _softmax_logits(picked[:, 5:])
    rows = picked.tolist()
    if not math.isfinite(sum(map(sum, rows)) + cells.item(0, 4, 0)):
        raise FloatingPointError("the network's output is not finite")
    boxes, columns, stride, reach = [], logits.shape[-1], head.stride, head.scale_x_y / 2
    for anchor, place, (x, y, wide, high, belief, *classes) in zip(
        anchors.tolist(), places.tolist(), rows, strict=True
    ):
        # A sigmoid is (1 + tanh(logit / 2)) / 2, which cannot overflow.
        x = (place % columns + 0.5 + reach * tanh(x * 0.5)) * stride
        y = (place // columns + 0.5 + reach * tanh(y * 0.5)) * stride
        anchor_wide, anchor_high = head.anchors_px[anchor]
        wide = 0.5 * anchor_wide * exp(wide if wide < LARGEST_LOG else LARGEST_LOG)
        high = 0.5 * anchor_high * exp(high if high < LARGEST_LOG else LARGEST_LOG)
        belief = 0.25 + 0.25 * tanh(belief * 0.5)
        for class_id, logit in enumerate(classes):
            if (score := belief + belief * tanh(logit * 0.5)) > min_score:
                boxes.append((x - wide, y - high, x + wide, y + high, score, class_id))
    return boxes
