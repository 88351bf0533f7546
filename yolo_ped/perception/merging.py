"""One box for each person, from the many that heads and passes give."""

import cv2
import numpy as np

from yolo_ped.perception.detections import Detections, areas, iou, overlaps

NMS_IOU = 0.55
VOTE_IOU = 0.6
MAX_BOXES = 300
EDGE_PX = 2.0
NEAR_EDGE = (
    0.25  # of a box's height: a box of someone's legs or trunk can end this far short of the edge that cuts them
)
FAR = -np.inf, -np.inf, np.inf, np.inf


def room_in(region: tuple[int, int, int, int], xyxy: np.ndarray, width: int, height: int) -> np.ndarray:
    """For each box and side (left, top, right, bottom): its distance from that edge, unless it is the image's own."""
    edges = [edge if edge != own else far for edge, own, far in zip(region, (0, 0, width, height), FAR, strict=True)]
    return (xyxy - edges) * (1, 1, -1, -1)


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


def _parts(boxes: Detections, room: np.ndarray) -> np.ndarray:
    """Which boxes lie near their region's edge, and within a credible box of twice their area."""
    xyxy, score, area = boxes.xyxy, boxes.score, areas(boxes.xyxy)
    near = room.min(axis=1) < NEAR_EDGE * (xyxy[:, 3] - xyxy[:, 1])
    if near.any():
        own = area[near, None]
        holds = (overlaps(xyxy[near], xyxy) > 0.8 * own) & (area > 2 * own) & (score > score[near, None] / 2)
        near[near] = (holds & (boxes.class_id[near, None] == boxes.class_id) & (room.min(axis=1) >= EDGE_PX)).any(
            axis=1
        )
    return near


def merge(boxes: Detections, room: np.ndarray) -> Detections:
    """`room` is from `room_in`.

    A box without its head or feet would give a wrong distance, and another pass covers that person, so it goes.
    A box cut at a side stays only if no whole box holds it.
    """
    cut = room < EDGE_PX
    at_side, at_end = cut[:, 0] | cut[:, 2], cut[:, 1] | cut[:, 3] | _parts(boxes, room)
    whole, halves = suppress(boxes[~(at_side | at_end)]), boxes[at_side & ~at_end]
    if not len(halves):
        return whole
    held = (overlaps(halves.xyxy, whole.xyxy) > areas(halves.xyxy)[:, None] / 2) & (
        halves.class_id[:, None] == whole.class_id
    )
    both = Detections.join([whole, suppress(halves[~held.any(axis=1)])])
    return both[np.argsort(-both.score)]
