"""One box for each person, from the many that heads and passes give."""

import cv2
import numpy as np

from yolo_ped.perception.detections import Detections, areas, iou, overlaps

NMS_IOU = 0.5
VOTE_IOU = 0.6
MAX_BOXES = 300
EDGE_PX = 2.0


def cut_by(region: tuple[int, int, int, int], xyxy: np.ndarray, width: int, height: int) -> np.ndarray:
    """For each box and side (left, top, right, bottom): whether it reaches an edge of the region inside the image."""
    left, top, right, bottom = region
    inner = np.array([left > 0, top > 0, right < width, bottom < height])
    return ((xyxy - np.array(region, np.float32)) * (1, 1, -1, -1) < EDGE_PX) & inner


def suppress(boxes: Detections) -> Detections:
    """NMS within each class. A kept box is the weighted mean of those that agree with it, which steadies its edges."""
    if len(boxes) < 2:
        return boxes
    apart = boxes.xyxy.astype(np.float64)
    apart[:, ::2] += boxes.class_id[:, None] * (apart.max() + 1)
    xywh = np.concatenate([apart[:, :2], apart[:, 2:] - apart[:, :2]], axis=1)
    kept = np.ravel(cv2.dnn.NMSBoxes(xywh.tolist(), boxes.score.tolist(), 0.0, NMS_IOU))[:MAX_BOXES]
    votes = (iou(apart[kept], apart) > VOTE_IOU) * boxes.score**2
    xyxy = votes @ boxes.xyxy / votes.sum(axis=1, keepdims=True)
    return Detections(xyxy.astype(np.float32), boxes.score[kept], boxes.class_id[kept])


def merge(boxes: Detections, cut: np.ndarray) -> Detections:
    """`cut` is from `cut_by`.

    A box without its head or feet would give a wrong distance, and another pass covers that person, so it goes.
    A box cut at a side stays only if no whole box holds it.
    """
    if not cut.any():
        return suppress(boxes)
    at_side, at_end = cut[:, 0] | cut[:, 2], cut[:, 1] | cut[:, 3]
    whole, halves = suppress(boxes[~(at_side | at_end)]), boxes[at_side & ~at_end]
    if not len(halves):
        return whole
    held = (overlaps(halves.xyxy, whole.xyxy) > areas(halves.xyxy)[:, None] / 2) & (
        halves.class_id[:, None] == whole.class_id
    )
    both = Detections.join([whole, suppress(halves[~held.any(axis=1)])])
    return both[np.argsort(-both.score)]
