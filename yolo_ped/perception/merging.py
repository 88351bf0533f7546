"""One box for each person, from the many that heads and passes give."""

from collections.abc import Sequence

import cv2
import numpy as np

from yolo_ped.perception.detections import Detections, areas, iou, overlaps
from yolo_ped.perception.plan import TRUST, Pass

NMS_IOU = 0.55
VOTE_IOU = 0.6
MAX_BOXES = 300
EDGE_PX = 2.0
NEAR_EDGE = 0.25  # of its height: a box of someone's legs or trunk can end this far short of the edge that cuts them
WELL_INSIDE = 0.1  # of its height: room for the finer box to be larger and still not cut
INWARD = np.array([1, 1, -1, -1], np.float32)


def suppress(boxes: Detections) -> Detections:
    """NMS within each class. A kept box is the weighted mean of those that agree with it, which steadies its edges."""
    if len(boxes) < 2:
        return boxes
    apart = boxes.xyxy.astype(np.float64)
    if boxes.class_id.any():
        apart[:, ::2] += boxes.class_id[:, None] * (apart.max() + 1)
    xywh = apart.copy()
    xywh[:, 2:] -= apart[:, :2]
    kept = np.asarray(cv2.dnn.NMSBoxes(xywh.tolist(), boxes.score.tolist(), 0.0, NMS_IOU))[:MAX_BOXES]
    votes = (iou(apart[kept], apart) > VOTE_IOU) * boxes.score**2
    return Detections(votes @ boxes.xyxy / votes.sum(axis=1, keepdims=True), boxes.score[kept], boxes.class_id[kept])


def seen_better(xyxy: np.ndarray, own: Pass, passes: Sequence[Pass]) -> np.ndarray:
    """Which of a pass's boxes are too short for its scale, and lie well inside a finer pass.

    Such a box is vague, and in a group often spans two people, so NMS would keep it beside the finer ones.
    """
    finer = np.array([one.region for one in passes if one.scale > own.scale], np.float32).reshape(-1, 4)
    heights = xyxy[:, 3] - xyxy[:, 1]
    around = np.maximum(xyxy * INWARD - WELL_INSIDE * heights[:, None], own.region * INWARD)
    return (heights < TRUST * own.heights_px[0]) & (around[:, None] >= finer * INWARD).all(axis=2).any(axis=1)


def _parts(boxes: Detections, room: np.ndarray) -> np.ndarray:
    """Which boxes lie near their region's edge, and within a credible box of twice their area."""
    xyxy, score = boxes.xyxy, boxes.score
    near = room < NEAR_EDGE * (xyxy[:, 3] - xyxy[:, 1])
    if len(rows := near.nonzero()[0]):
        area = areas(xyxy)
        own, alike = area[rows, None], boxes.class_id[rows, None] == boxes.class_id
        credible = alike & (room >= EDGE_PX) & (score > score[rows, None] / 2)
        near[rows] = (credible & (area > 2 * own) & (overlaps(xyxy[rows], xyxy) > 0.8 * own)).any(axis=1)
    return near


def merge(boxes: Detections, width: int, height: int, regions: np.ndarray | None = None) -> Detections:
    """`regions` holds the region that each box was found in, unless that is the whole image for all.

    A box that a region cuts at the head or feet would give a wrong distance, and another pass covers that person, so
    it goes. A box cut at a side stays only if no whole box holds it. The image's own edge cuts nobody.
    """
    image = np.array([0, 0, width, height], np.float32)
    xyxy = np.minimum(np.maximum(boxes.xyxy, 0), image[[2, 3, 2, 3]])
    boxes, sides = Detections(xyxy, boxes.score, boxes.class_id), xyxy[:, 2:] - xyxy[:, :2]
    kept = np.minimum(sides[:, 0], sides[:, 1]) >= 1
    if regions is None or (own := regions == image).all():
        return suppress(boxes[kept])
    room = np.where(own, np.inf, (xyxy - regions) * INWARD)
    across, down = np.minimum(room[:, :2], room[:, 2:]).T
    kept &= (down >= EDGE_PX) & ~_parts(boxes, np.minimum(across, down))
    whole, cut = suppress(boxes[kept & (across >= EDGE_PX)]), kept & (across < EDGE_PX)
    if not cut.any():
        return whole
    halves = boxes[cut]
    held = overlaps(halves.xyxy, whole.xyxy) > areas(halves.xyxy)[:, None] / 2
    alone = ~(held & (halves.class_id[:, None] == whole.class_id)).any(axis=1)
    if not alone.any():
        return whole
    both = Detections.join([whole, suppress(halves[alone])])
    return both[np.argsort(-both.score)]
