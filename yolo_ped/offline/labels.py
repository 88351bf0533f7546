"""Labelled images, from COCO JSON or from YOLO text files."""

import json
import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from yolo_ped.errors import InputError
from yolo_ped.files import read_text
from yolo_ped.network.model import read_names

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".webp", ".tif", ".tiff")


@dataclass(frozen=True)
class Photo:
    """One image and its boxes, as parallel arrays."""

    path: Path
    width: int
    height: int
    xyxy: np.ndarray
    class_id: np.ndarray
    crowd: np.ndarray  # regions to ignore
    record: dict[str, Any]  # the image's COCO record, with keys such as stamp_ns
    annotations: tuple[dict[str, Any], ...]  # each box's, with keys such as distance_m and track_id


@dataclass(frozen=True)
class LabelSet:
    source: Path
    names: tuple[str, ...]
    photos: tuple[Photo, ...]

    def require_images(self) -> None:
        missing = [photo.path for photo in self.photos if not photo.path.is_file()]
        if missing:
            raise InputError(f"{self.source}: {len(missing)} of its images are missing, the first being {missing[0]}")


def read_image(path: Path) -> np.ndarray:
    bgr = cv2.imread(str(path))
    if bgr is None:
        raise InputError(f"{path}: not a readable image")
    return bgr


def read_photo(photo: Photo) -> np.ndarray:
    bgr = read_image(photo.path)
    if bgr.shape[:2] != (photo.height, photo.width):
        raise InputError(f"{photo.path}: is {bgr.shape[1]}x{bgr.shape[0]}; its labels say {photo.width}x{photo.height}")
    return bgr


def _photo(path: Path, record: dict[str, Any], boxes: list[dict[str, Any]], class_of: Callable[[Any], int]) -> Photo:
    xyxy = np.array([box["bbox"] for box in boxes], np.float32).reshape(-1, 4)
    xyxy[:, 2:] += xyxy[:, :2]
    class_id = np.array([class_of(box["category_id"]) for box in boxes], np.int64)
    crowd = np.array([int(box.get("iscrowd") or 0) for box in boxes], bool)
    return Photo(path, int(record["width"]), int(record["height"]), xyxy, class_id, crowd, record, tuple(boxes))


def _box_fault(bbox: Any, record: dict[str, Any]) -> str | None:
    if not (isinstance(bbox, list) and len(bbox) == 4 and all(isinstance(n, int | float) for n in bbox)):
        return "is not four numbers"
    x, y, width, height = bbox
    if not all(map(math.isfinite, bbox)) or width < 0 or height < 0:
        return "has no valid size"
    if x > int(record["width"]) or y > int(record["height"]) or x + width < 0 or y + height < 0:
        return "lies outside its image"
    return None


def _read_coco(path: Path) -> LabelSet:
    try:
        coco = json.loads(read_text(path))
        classes = {category["id"]: index for index, category in enumerate(coco["categories"])}
        images = {record["id"]: record for record in coco["images"]}
        if len(images) != len(coco["images"]):
            raise InputError(f"{path}: two images have the same id")
        boxes: dict[Any, list] = {key: [] for key in images}
        for box in coco["annotations"]:
            where = f"{path}: annotation {box.get('id', '')}"
            for key, known in (("image_id", images), ("category_id", classes)):
                if box[key] not in known:
                    raise InputError(f"{where} has the unknown {key} {box[key]!r}")
            if fault := _box_fault(box["bbox"], images[box["image_id"]]):
                raise InputError(f"{where}: bbox {box['bbox']} {fault}")
            try:
                box["distance_m"] = float(box.get("distance_m") or 0) or None
            except (TypeError, ValueError):
                raise InputError(f"{where}: distance_m {box['distance_m']!r} is no number") from None
            boxes[box["image_id"]].append(box)
        photos = tuple(
            _photo(
                path.parent / record.get("file_name", "").replace("\\", "/"), record, boxes[key], classes.__getitem__
            )
            for key, record in images.items()
        )
        return LabelSet(path, tuple(str(category["name"]) for category in coco["categories"]), photos)
    except KeyError as error:
        raise InputError(f"{path}: not COCO labels: the key {error} is missing") from None
    except (ValueError, TypeError, AttributeError) as error:
        raise InputError(f"{path}: not COCO labels: {error}") from None


def _yolo_boxes(path: Path, width: int, height: int, classes: int) -> list[dict[str, Any]]:
    boxes = []
    for number, line in enumerate(read_text(path).splitlines(), 1):
        if not (fields := line.split()):
            continue
        try:
            class_id, x, y, w, h = map(float, fields)
        except ValueError:
            raise InputError(f"{path}:{number}: expected `class x y width height`, found {line[:60]!r}") from None
        if class_id not in range(classes):
            raise InputError(f"{path}:{number}: class {fields[0]} is not one of the {classes} that are named")
        if not all(0 <= value <= 1.01 for value in (x, y, w, h)):
            raise InputError(f"{path}:{number}: the box must be in fractions of the image, 0 to 1")
        bbox = [(x - w / 2) * width, (y - h / 2) * height, w * width, h * height]
        boxes.append({"bbox": bbox, "category_id": class_id})
    return boxes


def _read_yolo(folder: Path) -> LabelSet:
    """Each image's text file is beside it, or at the same place under `labels` as it is under `images`."""
    lists = [*folder.glob("*.names"), *folder.glob("classes.txt")]
    if len(lists) != 1:
        raise InputError(f"{folder}: needs one classes.txt or .names file, with a class a line; found {len(lists)}")
    names, files = read_names(lists[0]), sorted(folder.rglob("*"))
    unclaimed = {path for path in files if path.suffix == ".txt" and "labels" in path.relative_to(folder).parts}
    photos = []
    for path in files:
        if path.suffix.lower() in IMAGE_SUFFIXES and not path.name.startswith("."):
            height, width = read_image(path).shape[:2]
            twin = folder.joinpath(*("labels" if part == "images" else part for part in path.relative_to(folder).parts))
            text = next(filter(Path.is_file, (twin.with_suffix(".txt"), path.with_suffix(".txt"))), None)
            unclaimed -= {text}
            boxes = _yolo_boxes(text, width, height, len(names)) if text else []
            photos.append(_photo(path, {"width": width, "height": height}, boxes, int))
    unclaimed |= {path for path in folder.glob("*.txt") if read_text(path).lstrip()[:1].isdigit()}
    unclaimed -= {photo.path.with_suffix(".txt") for photo in photos}
    if orphans := sorted(path for path in unclaimed if path.name != "classes.txt"):
        raise InputError(f"{orphans[0]}: its image is missing")
    return LabelSet(folder, names, tuple(photos))


def read_labels(path: Path) -> LabelSet:
    """A COCO file, whose images are relative to it, or a folder in YOLO's layout."""
    return _read_yolo(path) if path.is_dir() else _read_coco(path)
