"""A head's logits to boxes.

A frame has some dozens, so from here to NMS they are plain tuples. The network leaves the CPU's caches cold, and a
call to numpy then takes as long as a hundred operations on floats.
"""

import math

import numpy as np

from yolo_ped.network.layers import Head

Candidate = tuple[float, float, float, float, float, int]  # xyxy, score and class
LARGEST_LOGIT = np.float32(20)  # its sigmoid is 1, and it makes a box larger than any image
NOT_FINITE = "the network's output is not finite"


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
    if not math.isfinite(cells.item(0, 4, 0)):  # an output that is all -inf would pass for an empty street
        raise FloatingPointError(NOT_FINITE)
    hits = (~(cells[:, 4] <= floor)).ravel().nonzero()[0]  # a NaN is picked too
    if not len(hits):
        return []
    anchors, places = divmod(hits, cells.shape[2])
    picked = cells[anchors, :, places]
    if head.softmax:
        picked[:, 5:] = _softmax_logits(picked[:, 5:])
    if not np.isfinite(picked).all():
        raise FloatingPointError(NOT_FINITE)
    # A sigmoid is odds / (1 + odds).
    xs, ys, wides, highs, beliefs, *classes = np.exp(np.minimum(picked.T, LARGEST_LOGIT)).tolist()
    cell_rows = anchors.tolist(), places.tolist(), xs, ys, wides, highs, beliefs
    columns, stride, reach = logits.shape[-1], head.stride, head.scale_x_y * head.stride
    boxes, start, anchors_px = [], (stride + reach) / 2, head.anchors_px
    for class_id, chances in enumerate(classes):
        for anchor, place, x, y, wide, high, belief, odds in zip(*cell_rows, chances, strict=False):
            if (score := belief * odds / ((1.0 + belief) * (1.0 + odds))) > min_score:
                x = place % columns * stride + (start - reach / (1.0 + x))
                y = place // columns * stride + (start - reach / (1.0 + y))
                anchor_wide, anchor_high = anchors_px[anchor]
                wide, high = 0.5 * wide * anchor_wide, 0.5 * high * anchor_high
                boxes.append((x - wide, y - high, x + wide, y + high, score, class_id))
    return boxes
