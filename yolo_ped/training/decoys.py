"""What a model mistakes for an object. Most background is easy, so these teach far more for their pixels."""

from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from yolo_ped.errors import InputError
from yolo_ped.perception.detector import NetworkDetector
from yolo_ped.perception.plan import Mosaic, Plan, whole_frame
from yolo_ped.training.photos import PhotoStore

SEARCH_WIDTH_PX, SIZE_STEP_PX = 896, 128  # photos are padded to few sizes, as each size is a graph to build
MIN_SCORE, MAX_SCORE = 0.05, 0.7  # the surest false boxes are often people whom the labels miss


class Decoy(NamedTuple):
    photo: int  # in the store
    xyxy: np.ndarray
    height_px: float  # at which it fooled the model
    score: float


def find_decoys(detector: NetworkDetector, store: PhotoStore) -> list[Decoy]:
    """Only from photos with no box at all: in the others, a false box is often a person left unlabelled."""
    passes = {
        index: whole_frame(detector.facts, photo.width, photo.height, SEARCH_WIDTH_PX)
        for index, photo in enumerate(store.photos)
        if not len(photo.xyxy)
    }
    if not passes:
        raise InputError("--decoys: every photo has a box, and decoys are taken only from photos with none")
    decoys = []
    by_size = sorted(passes.items(), key=lambda item: item[1].input_px(SIZE_STEP_PX))
    for index, whole in tqdm(by_size, "decoys", unit="photo", leave=False, disable=None):
        width, height = whole.input_px(SIZE_STEP_PX)
        found = detector.run(store.pixels(index), Plan((Mosaic(width, height, whole.places),)), MIN_SCORE)
        decoys += [
            Decoy(index, np.array(xyxy), (xyxy[3] - xyxy[1]) * whole.scale, score)
            for *xyxy, score, _ in found
            if score < MAX_SCORE
        ]
    return decoys
