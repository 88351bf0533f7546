"""What a model mistakes for an object. Most background is easy, so these teach far more for their pixels."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import cv2
import numpy as np
from tqdm import tqdm

from yolo_ped.errors import InputError
from yolo_ped.offline.accuracy import by_size
from yolo_ped.offline.labels import Photo, read_photo
from yolo_ped.perception.detector import NetworkDetector
from yolo_ped.perception.plan import Mosaic, Plan, whole_frame

SEARCH_WIDTH_PX, SIZE_STEP_PX = 896, 128  # photos are padded to few sizes, as each size is a graph to build
MIN_SCORE, MAX_SCORE = 0.12, 0.7  # the surest false boxes are often people whom the labels miss
CONTEXT = 0.8  # kept on each side of a box, as a share of its height
KEPT_PX = 110  # a larger box is kept scaled down to this
MAX_DECOYS = 30_000  # about 2 GB


@dataclass(frozen=True)
class Decoy:
    bgr: np.ndarray  # a false box and its surroundings
    xyxy: np.ndarray
    height_px: float  # at which it fooled the model
    score: float


def _false_boxes(detector: NetworkDetector, photos: Sequence[Photo]) -> np.ndarray:
    """Rows of score, photo, the scale that it was searched at, and xyxy."""
    rows = [np.empty((0, 7))]
    for index, photo in enumerate(tqdm(photos, "decoys", unit="photo", leave=False, disable=None)):
        whole = whole_frame(detector.facts, photo.width, photo.height, SEARCH_WIDTH_PX)
        run = Mosaic(*whole.input_px(SIZE_STEP_PX), whole.places)
        found = detector.run(read_photo(photo), Plan((run,)), MIN_SCORE)
        where = np.tile((index, whole.scale), (len(found), 1))
        rows.append(np.column_stack([found.score, where, found.xyxy])[found.score < MAX_SCORE])
    return np.concatenate(rows)


def _cut(bgr: np.ndarray, row: np.ndarray) -> Decoy:
    score, scale, xyxy = row[0], row[2], row[3:]
    sides = xyxy[2:] - xyxy[:2]
    left, top, right, bottom = np.maximum(xyxy + CONTEXT * sides[1] * np.array([-1, -1, 1, 1]), 0).astype(int)
    kept = min(scale, KEPT_PX / sides.max())
    patch = bgr[top : bottom + 1, left : right + 1]
    patch = cv2.resize(
        patch, np.ceil(kept * np.array(patch.shape[1::-1])).astype(int).tolist(), None, 0, 0, cv2.INTER_AREA
    )
    return Decoy(patch, (xyxy - (left, top) * 2) * kept, sides[1] * scale, score)


def find_decoys(detector: NetworkDetector, photos: Sequence[Photo]) -> list[Decoy]:
    """Only from photos with no box at all: in the others, a false box is often a person left unlabelled."""
    empty = by_size([photo for photo in photos if not len(photo.xyxy)], SIZE_STEP_PX)
    if not empty:
        raise InputError("--decoys: every photo has a box, and decoys are taken only from photos with none")
    rows = _false_boxes(detector, empty)
    best = rows[np.sort(np.argsort(-rows[:, 0], kind="stable")[:MAX_DECOYS])]
    decoys = []
    for index, own in groupby(best, lambda row: int(row[1])):
        bgr = read_photo(empty[index])
        decoys += [_cut(bgr, row) for row in own]
    return decoys
