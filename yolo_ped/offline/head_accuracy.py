"""A model's accuracy for each head set, by distance."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from tqdm import tqdm

from yolo_ped.errors import InputError
from yolo_ped.offline.accuracy import MIN_SCORE, Accuracy, by_size, class_in, measure
from yolo_ped.offline.labels import LabelSet, Photo, read_photo
from yolo_ped.offline.matching import BAND_EDGES_M, BANDS
from yolo_ped.perception.detections import Detections
from yolo_ped.perception.detector import NetworkDetector
from yolo_ped.perception.layout import cheapest_layout, heads_for
from yolo_ped.perception.merging import merge
from yolo_ped.perception.plan import Plan, View, whole_frame
from yolo_ped.perception.policy import heights_at

BANDS_M = dict(zip(BANDS, pairwise((0.0, *BAND_EDGES_M, math.inf)), strict=False))
SWEEP = "guarded sweep"


def row_name(heads: tuple[int, ...]) -> str:
    return "+".join(map(str, heads))


@dataclass(frozen=True)
class HeadAccuracy:
    photos: list[Photo]
    rows: dict[str, Accuracy]  # each head set, all heads last; then `guarded`'s passes, if every photo has a camera
    all_heads: Accuracy
    picks: dict[str, str]  # for each distance band, the head set that `guarded` picks for it

    def recall_by_distance(self, accuracy: Accuracy) -> dict[str, float | None]:
        known = [self.photos[photo].annotations[box].get("distance_m") for photo, box in accuracy.people]
        distance_m = np.array(known, float)
        return {
            name: accuracy.recall((near <= distance_m) & (distance_m < far)) for name, (near, far) in BANDS_M.items()
        }

    def table(self) -> list[dict]:
        return [
            {"heads": name, "AP50": one.ap50, "AP50:95": one.ap50_95, "miss rate": one.log_average_miss_rate}
            | {"recall": one.recall()}
            | self.recall_by_distance(one)
            for name, one in self.rows.items()
        ]


def _view(photo: Photo) -> View | None:
    k, height_m = photo.record.get("camera_k"), photo.record.get("camera_height_m")
    return View(photo.width, photo.height, k[4], (k[5], k[5]), height_m) if k and height_m else None


def head_accuracy(detector: NetworkDetector, labels: LabelSet, name: str, min_height_px: float) -> HeadAccuracy:
    """The network runs once a photo with all heads, since a kept head's output does not depend on the others."""
    facts = detector.facts
    if name not in facts.names:
        raise InputError(f"--class {name}: the model's classes are {', '.join(facts.names)}")
    wanted, class_id = facts.names.index(name), class_in(labels, name)
    labels.require_images()
    photos, head_sets = by_size(labels.photos, facts.stride), detector.model.graph.head_sets
    views = list(filter(None, map(_view, photos)))
    found: dict[str, list] = {row_name(heads): [] for heads in head_sets} | (
        {SWEEP: []} if len(views) == len(photos) else {}
    )
    for number, photo in enumerate(tqdm(photos, unit="photo", disable=None)):
        bgr, whole = read_photo(photo), whole_frame(facts, photo.width, photo.height)
        candidates = detector.candidates(bgr, whole, MIN_SCORE)
        for heads in head_sets:
            boxes = [box for n in heads for box in candidates[n] if box[5] == wanted]
            found[row_name(heads)].append(Detections.of(merge([(whole, boxes)], photo.width, photo.height)))
        if SWEEP in found:
            layout = cheapest_layout(facts, views[number], whole)
            swept = detector.run(bgr, Plan((layout.overview, *layout.packed(layout.tiles))), MIN_SCORE)
            found[SWEEP].append(Detections.of(swept).only(wanted))
    rows = {row: measure(photos, boxes, class_id, min_height_px) for row, boxes in found.items()}
    picks = {}
    if views:
        focal_px = views[0].focal_px * whole_frame(facts, views[0].width, views[0].height).scale
        for band, (near, far) in BANDS_M.items():
            picks[band] = row_name(heads_for(facts, heights_at(far, focal_px)[0], heights_at(near, focal_px)[1]))
    return HeadAccuracy(photos, rows, rows[row_name(head_sets[-1])], picks)
