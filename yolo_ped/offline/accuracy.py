"""Boxes against labels, by pycocotools."""

import contextlib
import io
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from tqdm import tqdm

from yolo_ped.errors import InputError
from yolo_ped.network.facts import PERSON_NAMES
from yolo_ped.offline.labels import LabelSet, Photo, read_photo
from yolo_ped.perception.detections import Detections
from yolo_ped.perception.detector import NetworkDetector
from yolo_ped.perception.merging import merge
from yolo_ped.perception.plan import whole_frame

MIN_SCORE = 0.005
MIN_BOX_PX = 20  # shorter detections are left out
FALSE_PER_IMAGE = 0.5  # where recall is read


@dataclass(frozen=True)
class Accuracy:
    """One class on one set. Figures are in percent. Matches are at IoU 0.5."""

    ap50: float
    ap50_95: float
    images: int
    people: np.ndarray  # a row for each counted label: photo, box
    found_at: np.ndarray  # for each of them, the score of the box that found it, or 0
    false_boxes: np.ndarray  # best first: score, photo, xyxy

    def threshold(self, false_per_image: float = FALSE_PER_IMAGE) -> float:
        """Above this score there are no more false boxes than that."""
        allowed = int(false_per_image * self.images)
        return float(self.false_boxes[allowed, 0]) if allowed < len(self.false_boxes) else 0.0

    def recall(self, among: np.ndarray | slice = slice(None), false_per_image: float = FALSE_PER_IMAGE) -> float | None:
        found = self.found_at[among] > self.threshold(false_per_image)
        return 100 * float(found.mean()) if len(found) else None

    @property
    def log_average_miss_rate(self) -> float:
        """Over nine rates from 0.01 to 1 false boxes an image (Dollar et al., 2012)."""
        misses = [100 - (self.recall(false_per_image=rate) or 0) for rate in np.logspace(-2, 0, 9)]
        return float(np.exp(np.log(np.maximum(misses, 1e-8)).mean()))

    def curve(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Score, recall and precision at each true box, best first."""
        scores = -np.sort(-self.found_at[self.found_at > 0])
        true = np.arange(1, len(scores) + 1)
        false = np.searchsorted(-self.false_boxes[:, 0], -scores, side="right")
        return scores, 100 * true / len(self.found_at), 100 * true / (true + false)


def _coco(images: int, boxes: list[tuple[int, np.ndarray, dict]]) -> COCO:
    coco = COCO()
    annotations = []
    for number, (image, xyxy, more) in enumerate(boxes, 1):
        left, top, right, bottom = xyxy.tolist()
        bbox = [left, top, right - left, bottom - top]
        annotations.append({"id": number, "image_id": image, "category_id": 1, "bbox": bbox, "area": 1} | more)
    coco.dataset = {"images": [{"id": n} for n in range(images)], "categories": [{"id": 1}], "annotations": annotations}
    coco.createIndex()
    return coco


def measure(photos: Sequence[Photo], found: Sequence[Detections], class_id: int, min_height_px: float = 0) -> Accuracy:
    """`found` holds the boxes of this class alone. Labels shorter than `min_height_px` are ignored."""
    labels = [
        (n, xyxy, {"iscrowd": int(photo.crowd[row] or xyxy[3] - xyxy[1] < min_height_px), "row": row})
        for n, photo in enumerate(photos)
        for row, xyxy in enumerate(photo.xyxy)
        if photo.class_id[row] == class_id
    ]
    boxes = [
        (n, xyxy, {"score": float(score)})
        for n, one in enumerate(found)
        for xyxy, score in zip(one.xyxy, one.score, strict=True)
        if xyxy[3] - xyxy[1] >= MIN_BOX_PX
    ]
    with contextlib.redirect_stdout(io.StringIO()):
        scorer = COCOeval(_coco(len(photos), labels), _coco(len(photos), boxes), "bbox")
        scorer.params.areaRng, scorer.params.areaRngLbl, scorer.params.maxDets = [[0, 2]], ["all"], [100]
        scorer.evaluate()
        scorer.accumulate()
    people, false = [], []
    for image in filter(None, scorer.evalImgs):
        for label, box, ignored in zip(image["gtIds"], image["gtMatches"][0], image["gtIgnore"], strict=True):
            if not ignored:
                people.append(
                    (image["image_id"], labels[label - 1][2]["row"], boxes[int(box) - 1][2]["score"] if box else 0)
                )
        for box, label, score in zip(image["dtIds"], image["dtMatches"][0], image["dtScores"], strict=True):
            if not label:
                false.append((score, image["image_id"], *boxes[box - 1][1]))
    precision = 100 * np.maximum(scorer.eval["precision"], 0)
    table = np.array(people).reshape(-1, 3)
    worst_first = np.array(sorted(false, reverse=True)).reshape(-1, 6)
    return Accuracy(
        float(precision[0].mean()),
        float(precision.mean()),
        len(photos),
        table[:, :2].astype(int),
        table[:, 2],
        worst_first,
    )


def class_in(labels: LabelSet, name: str) -> int:
    """The labels' class for a model's class. `person` and `pedestrian` are one."""
    alike = PERSON_NAMES if name.lower() in PERSON_NAMES else (name.lower(),)
    for index, own in enumerate(labels.names):
        if own.lower() in alike and any((~photo.crowd & (photo.class_id == index)).any() for photo in labels.photos):
            return index
    raise InputError(f"{labels.source}: has no box of class {name!r}; its classes are {', '.join(labels.names)}")


def by_size(photos: Sequence[Photo], stride: int) -> list[Photo]:
    """In an order that builds each input shape once."""
    return sorted(photos, key=lambda photo: (-(-photo.width // stride), -(-photo.height // stride)))


def find_all(
    detector: NetworkDetector, photos: Sequence[Photo], class_id: int | None = None
) -> tuple[list[Photo], list[Detections]]:
    """The photos in a new order, and their boxes from all heads, of one of the model's classes or of all."""
    photos, found = by_size(photos, detector.facts.stride), []
    for photo in tqdm(photos, unit="photo", leave=False, disable=None):
        whole = whole_frame(detector.facts, photo.width, photo.height)
        heads = detector.candidates(read_photo(photo), whole, MIN_SCORE)
        wanted = [box for head in heads for box in head if class_id in (None, box[5])]
        found.append(Detections.of(merge([(whole, wanted)], photo.width, photo.height)))
    return photos, found


def mean_ap50(detector: NetworkDetector, labels: LabelSet) -> float:
    """Over the labelled classes, which are the detector's own."""
    photos, found = find_all(detector, labels.photos)
    scores = [measure(photos, [one.only(n) for one in found], n) for n in range(len(labels.names))]
    return float(np.mean([score.ap50 for score in scores if len(score.people)]))
