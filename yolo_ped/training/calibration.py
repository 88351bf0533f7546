"""Measure a model's facts on labelled photos: ranks, INT8 ranges, the score threshold, and each head's band."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise

import cv2
import numpy as np
import torch
from tqdm import tqdm

from yolo_ped.errors import InputError
from yolo_ped.network.factoring import low_ranks
from yolo_ped.network.facts import Facts, person_class
from yolo_ped.network.model import Model
from yolo_ped.network.module import Network, to_rgb
from yolo_ped.offline.accuracy import class_in, find_all, measure
from yolo_ped.offline.labels import LabelSet, Photo, read_photo
from yolo_ped.perception.detections import Detections, iou
from yolo_ped.perception.detector import PADDING_GREY, DetectorSettings, NetworkDetector
from yolo_ped.perception.plan import MAX_WIDTH, whole_frame

RANGE_PHOTOS = 64
HEIGHTS_PX = np.round(10 * 2 ** (np.arange(25) / 4))  # 10 to 640
RECALL_WEIGHT = 2  # the threshold follows F2: a missed person costs more than a false box, which tracking removes
NEARLY_BEST = 0.99  # F2 has a flat top, and at its low end faint double boxes split tracks
STANDS_ALONE = 0.9  # inside its band, a head finds this share of the people that all heads find
USEFUL = 0.6  # and all heads find this share of what they find at their best height


def activation_ranges(model: Model, images: Iterable[np.ndarray]) -> dict[int, tuple[float, float]]:
    """Each layer's extremes, averaged over the images: one odd photo then costs no precision."""
    network, stride, extremes = Network.for_inference(model.graph, model.weights), model.graph.stride, []
    for bgr in images:
        scale = min(1.0, MAX_WIDTH / bgr.shape[1])
        size = [max(round(side * scale / stride), 1) * stride for side in bgr.shape[1::-1]]
        outputs = network.layers(to_rgb(torch.from_numpy(cv2.resize(bgr, size)[None])))
        extremes.append([(outputs[index].min().item(), outputs[index].max().item()) for index in model.graph.layers])
    means = np.mean(extremes, axis=0).round(4).tolist()
    return {index: (low, high) for index, (low, high) in zip(model.graph.layers, means, strict=True)}


def threshold_from(scores: np.ndarray, recall: np.ndarray, precision: np.ndarray) -> float:
    """The scores fall, and each has the recall and precision of keeping it."""
    merit = precision * recall / (RECALL_WEIGHT**2 * precision + recall)
    return round(float(np.clip(scores[np.argmax(merit >= NEARLY_BEST * merit.max())], 0.05, 0.5)), 2)


def _threshold(detector: NetworkDetector, photos: Sequence[Photo], class_id: int) -> float:
    photos, found = find_all(detector, photos, person_class(detector.facts.names))
    scores, recall, precision = measure(photos, found, class_id).curve()
    if not len(scores):
        raise InputError("the model finds none of the labelled objects, so there is nothing to calibrate")
    return threshold_from(scores, recall, precision)


def _hits(
    detector: NetworkDetector, bgr: np.ndarray, xyxy: np.ndarray, height_px: float, threshold: float
) -> list[bool]:
    """Which heads find this person, when shown at this height."""
    side = 160 * int(np.ceil(1.2 * height_px / 160))
    scale = height_px / (xyxy[3] - xyxy[1])
    centre = (xyxy[:2] + xyxy[2:]) / 2 * scale
    while scale < 0.5:
        bgr, scale, xyxy = cv2.resize(bgr, None, fx=0.5, fy=0.5), 2 * scale, xyxy / 2
    shift = side / 2 - centre + (centre % 16 - 8)  # not always on the same spot of a cell
    window = cv2.warpAffine(
        bgr, np.column_stack([np.eye(2) * scale, shift]), (side, side), borderValue=[PADDING_GREY] * 3
    )
    truth, person = (xyxy * scale + np.tile(shift, 2))[None], person_class(detector.facts.names)
    heads = map(Detections.of, detector.candidates(window, whole_frame(detector.facts, side, side), threshold))
    return [bool((iou(truth, head.only(person).xyxy) > 0.5).any()) for head in heads]


def _edge(heights_px: np.ndarray, slack: np.ndarray, start: int, way: int) -> float:
    """The height at which `slack` runs out, going this way from `start`. It falls between two that were measured."""
    at = start
    while slack[at] >= 0 and 0 <= at + way < len(slack):
        at += way
    if slack[at] >= 0 or at == start:
        return float(heights_px[at])
    return round(float(np.interp(0, slack[[at, at - way]], heights_px[[at, at - way]])), 1)


def bands_from(heights_px: np.ndarray, recall: np.ndarray, together: np.ndarray) -> tuple[tuple[float, float], ...]:
    """`recall` is (height, head); `together` is that of all heads. The bands leave no gap between them."""
    bands = []
    for own in recall.T:
        slacks = together - USEFUL * together.max(), own - STANDS_ALONE * together
        best = int(np.argmax(own * (1 + (np.minimum(*slacks) >= 0))))
        low = max(_edge(heights_px, slack, best, -1) for slack in slacks)
        high = min(_edge(heights_px, slack, best, 1) for slack in slacks)
        bands.append([low, high if high > low else 1.19 * low])
    for coarse, fine in pairwise(bands):
        coarse[0], fine[1] = min(coarse[0], fine[1]), max(coarse[0], fine[1])
    return tuple((low, high) for low, high in bands)


def _bands(detector: NetworkDetector, photos: Sequence[Photo], class_id: int, threshold: float) -> tuple:
    """From the tallest person in each photo, shown at every height. Upright people count if there are enough."""
    people = []
    for photo in photos:
        boxes = photo.xyxy[~photo.crowd & (photo.class_id == class_id)]
        if len(boxes) and (box := boxes[np.argmax(boxes[:, 3] - boxes[:, 1])])[3] > box[1]:
            people.append((photo, box))
    clear = [(photo, box) for photo, box in people if box[3] - box[1] > max(100, 2 * (box[2] - box[0]))]
    chosen = (clear if len(clear) >= 20 else people)[:120]
    hits = []
    for photo, box in tqdm(chosen, "bands", disable=None):
        bgr = read_photo(photo)
        hits.append([_hits(detector, bgr, box, height, threshold) for height in HEIGHTS_PX])
    return bands_from(HEIGHTS_PX, np.mean(hits, axis=0), np.any(hits, axis=2).mean(axis=0))


def calibrate(model: Model, labels: LabelSet, count: int, min_score: float | None = None) -> Facts:
    """On a fixed sample of `count` photos. The score threshold is measured unless `min_score` gives it."""
    class_id = class_in(labels, model.facts.names[person_class(model.facts.names)])
    photos = [labels.photos[n] for n in np.random.default_rng(0).permutation(len(labels.photos))[:count]]
    peopled = sorted(photos, key=lambda photo: photo.crowd.all())  # they drive the activations hardest
    model = replace(model, facts=replace(model.facts, ranks=low_ranks(model.graph, model.weights)))
    ranges = activation_ranges(model.factored, map(read_photo, peopled[:RANGE_PHOTOS]))
    detector = NetworkDetector(model, DetectorSettings(precision="fp32"))
    threshold = min_score or _threshold(detector, photos, class_id)
    return replace(
        model.facts, ranges=ranges, score_threshold=threshold, bands_px=_bands(detector, photos, class_id, threshold)
    )
