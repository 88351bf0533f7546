"""The training photos and cut-outs, decoded within a memory budget."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from pycocotools import mask as coco_mask

from yolo_ped.errors import InputError
from yolo_ped.offline.labels import LabelSet, Photo, read_labels, read_photo

CUT_OUT_HEIGHT_PX = 320
MAX_CUT_OUTS = 4000  # about 0.5 GB


def read_sets(paths: list[Path], names: tuple[str, ...] | None = None) -> LabelSet:
    """Several label sets as one, with classes matched by name. With `names`, no other class is allowed."""
    sets = [read_labels(path) for path in paths]
    names = names or tuple(dict.fromkeys(name for labels in sets for name in labels.names))
    photos: list[Photo] = []
    for labels in sets:
        labels.require_images()
        if unknown := [name for name in labels.names if name not in names]:
            raise InputError(f"{labels.source}: class {unknown[0]!r} is not among the training classes {list(names)}")
        index = np.array([names.index(name) for name in labels.names], np.int64)
        photos += [replace(photo, class_id=index[photo.class_id]) for photo in labels.photos]
    if not any((~photo.crowd).any() for photo in photos):
        raise InputError(f"{paths[0]}: holds no boxes")
    return LabelSet(paths[0], names, tuple(photos))


class PhotoStore:
    """Every photo is decoded at the start, so a bad one is named then. Those past the budget are decoded on use."""

    def __init__(self, photos: tuple[Photo, ...], budget_bytes: float) -> None:
        self.photos = photos
        order = np.argsort([photo.crowd.all() for photo in photos], kind="stable")  # those with boxes are used most
        fits = np.empty(len(photos), bool)
        fits[order] = np.cumsum([3 * photos[n].width * photos[n].height for n in order]) <= budget_bytes

        def check(photo: Photo, keep: bool) -> np.ndarray | None:
            bgr = read_photo(photo)
            return bgr if keep else None

        with ThreadPoolExecutor() as pool:
            self._kept = list(pool.map(check, photos, fits))

    def pixels(self, index: int) -> np.ndarray:
        kept = self._kept[index]
        return read_photo(self.photos[index]) if kept is None else kept


def cut_outs(labels: LabelSet) -> list[tuple[np.ndarray, int]]:
    """Each masked object as a tight BGRA image, with its class."""
    found = []
    for photo in labels.photos:
        bgr = read_photo(photo)
        for box, class_id in zip(photo.annotations, photo.class_id, strict=True):
            outline = box.get("segmentation")
            if not outline:
                raise InputError(f"{labels.source}: annotation {box.get('id', '')} has no segmentation to cut along")
            if isinstance(outline, list):
                outline = coco_mask.merge(coco_mask.frPyObjects(outline, photo.height, photo.width))
            elif isinstance(outline["counts"], list):
                outline = coco_mask.frPyObjects(outline, photo.height, photo.width)
            alpha = cv2.erode(np.ascontiguousarray(coco_mask.decode(outline)) * 255, np.ones((2, 2), np.uint8))
            x, y, width, height = cv2.boundingRect(alpha)
            if min(width, height) > 4:
                scale = min(1.0, CUT_OUT_HEIGHT_PX / max(width, height))
                size = max(round(width * scale), 1), max(round(height * scale), 1)
                bgra = np.dstack([bgr, alpha])[y : y + height, x : x + width]
                found.append((cv2.resize(bgra, size, interpolation=cv2.INTER_AREA), int(class_id)))
        if len(found) > MAX_CUT_OUTS:
            raise InputError(f"{labels.source}: more than the limit of {MAX_CUT_OUTS} cut-outs")
    return found
