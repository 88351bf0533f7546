"""Score a replay's boxes, distances and identities against labels, or against another replay."""

import bisect
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from yolo_ped.errors import InputError
from yolo_ped.offline.labels import Photo, read_labels
from yolo_ped.perception.detections import areas, iou, overlaps
from yolo_ped.readings import Frame
from yolo_ped.results import Sighting

MIN_IOU = 0.5
BAND_EDGES_M = (15.0, 31.5)
BANDS = (
    f"under {BAND_EDGES_M[0]:g} m",
    *(f"{near:g} to {far:g} m" for near, far in pairwise(BAND_EDGES_M)),
    f"beyond {BAND_EDGES_M[-1]:g} m",
    "no distance",
)
STAMP_TOLERANCE_NS = 10**6  # a tool that holds numbers as doubles rounds a stamp


@dataclass(frozen=True)
class Person:
    xyxy: tuple[float, ...]
    distance_m: float | None = None  # ahead of the camera
    track_id: Any = None


@dataclass(frozen=True)
class Truth:
    """The people on one frame, and the regions where a box is neither right nor wrong."""

    people: Sequence[Person]
    ignored: Sequence[tuple[float, ...]] = ()


class BagLabels:
    """Labels for any of a bag's frames, found by the image's stamp."""

    def __init__(self, path: Path, classes: Collection[str] = ("person",)) -> None:
        labels = read_labels(path)
        self._path = path
        wanted = {name.casefold() for name in classes}
        self._class_ids = [
            i for i, name in enumerate(labels.names) if name.casefold() in wanted or len(labels.names) == 1
        ]
        if not self._class_ids:
            raise InputError(f"{path}: none of its classes ({', '.join(labels.names)}) is {' or '.join(classes)}")
        self._photos = {self._stamp(photo): photo for photo in labels.photos}
        if len(self._photos) < len(labels.photos):
            raise InputError(f"{path}: two images have the same stamp_ns")
        self._stamps = sorted(self._photos)

    def __len__(self) -> int:
        return len(self._stamps)

    def truth(self, frame: Frame) -> Truth | None:
        """None for a frame that was not labelled."""
        at = bisect.bisect_left(self._stamps, frame.stamp_ns - STAMP_TOLERANCE_NS)
        if at == len(self._stamps) or self._stamps[at] > frame.stamp_ns + STAMP_TOLERANCE_NS:
            return None
        return self._truth(self._photos[self._stamps[at]], frame.bgr.shape[1], frame.bgr.shape[0])

    def _stamp(self, photo: Photo) -> int:
        try:
            return int(photo.record.get("stamp_ns", photo.path.stem))
        except (TypeError, ValueError, OverflowError):
            name = photo.record.get("id", photo.path.name)
            raise InputError(f"{self._path}: image {name} needs its stamp_ns, as a key or as its file's name") from None

    def _truth(self, photo: Photo, width: int, height: int) -> Truth:
        boxes = photo.xyxy * np.tile([width / photo.width, height / photo.height], 2)
        rows = np.isin(photo.class_id, self._class_ids)
        people = []
        for row in np.flatnonzero(rows & ~photo.crowd):
            box = photo.annotations[row]
            track_id = None if box.get("track_id") is None else str(box["track_id"])
            people.append(Person(tuple(boxes[row]), box.get("distance_m"), track_id))
        return Truth(people, [tuple(box) for box in boxes[rows & photo.crowd]])


def match(people: Sequence[Person], sightings: Sequence[Sighting]) -> dict[int, int]:
    """The index of the sighting of each person who was found. No sighting serves two."""
    overlap = iou(_boxes([p.xyxy for p in people]), _boxes([s.xyxy for s in sightings]))
    rows, columns = linear_sum_assignment(np.where(overlap >= MIN_IOU, 1 + overlap, 0), maximize=True)
    return {int(row): int(column) for row, column in zip(rows, columns, strict=True) if overlap[row, column] >= MIN_IOU}


@dataclass
class Band:
    people: int = 0
    found: int = 0
    errors: list[float] = field(default_factory=list)  # of distance, as a fraction of the true one

    @property
    def recall(self) -> float | None:
        return self.found / self.people if self.people else None

    @property
    def median_error(self) -> float | None:
        return float(np.median(self.errors)) if self.errors else None


@dataclass
class History:
    """One person. Frames are counted from the first that was scored."""

    first_frame: int
    first_found_frame: int | None = None
    first_found_distance_m: float | None = None
    last_track_id: int | None = None


@dataclass
class Score:
    frames: int = 0
    false_boxes: int = 0
    identity_switches: int = 0
    bands: dict[str, Band] = field(default_factory=lambda: {name: Band() for name in BANDS})
    histories: dict[Any, History] = field(default_factory=dict)  # by the truth's track_id

    @property
    def overall(self) -> Band:
        bands = self.bands.values()
        return Band(sum(b.people for b in bands), sum(b.found for b in bands), [e for b in bands for e in b.errors])

    def add(self, truth: Truth, sightings: Sequence[Sighting], camera_x_m: float | None = None) -> None:
        """Score one frame. Distances are judged only given `camera_x_m`, the camera's place in the base frame."""
        pairs = match(truth.people, sightings)
        for index, person in enumerate(truth.people):
            sighting = sightings[pairs[index]] if index in pairs else None
            self._count(person, sighting, camera_x_m)
            if person.track_id is not None:
                self._follow(person, sighting)
        spare = _boxes([s.xyxy for index, s in enumerate(sightings) if index not in pairs.values()])
        excused = (overlaps(spare, _boxes(truth.ignored)) >= MIN_IOU * areas(spare)[:, None]).any(axis=1)
        self.false_boxes += int((~excused).sum())
        self.frames += 1

    def _count(self, person: Person, sighting: Sighting | None, camera_x_m: float | None) -> None:
        true_m = person.distance_m if person.distance_m and person.distance_m > 0 else None
        band = self.bands[BANDS[bisect.bisect(BAND_EDGES_M, true_m) if true_m else -1]]
        band.people += 1
        band.found += sighting is not None
        if true_m and sighting and sighting.position_m and camera_x_m is not None:
            band.errors.append(abs(sighting.position_m[0] - camera_x_m - true_m) / true_m)

    def _follow(self, person: Person, sighting: Sighting | None) -> None:
        history = self.histories.setdefault(person.track_id, History(self.frames))
        if sighting and history.first_found_frame is None:
            history.first_found_frame, history.first_found_distance_m = self.frames, person.distance_m
        if sighting and sighting.track_id is not None:
            self.identity_switches += history.last_track_id not in (None, sighting.track_id)
            history.last_track_id = sighting.track_id


def truth_of(sightings: Sequence[Sighting], camera_x_m: float) -> Truth:
    """Another replay's boxes, taken as right."""
    ahead = [s.position_m[0] - camera_x_m if s.position_m else None for s in sightings]
    return Truth([Person(s.xyxy, distance_m, s.track_id) for s, distance_m in zip(sightings, ahead, strict=True)])


def _boxes(boxes: Sequence[Sequence[float]]) -> np.ndarray:
    return np.array(boxes, float).reshape(-1, 4)
