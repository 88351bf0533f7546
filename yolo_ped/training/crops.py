"""Training crops: mosaics of tiles, most of them cut around a person, or a decoy, at a chosen height.

Most tiles are tight, so that a step's arithmetic goes to what is hard. The rest keep the wide view of a real frame.
"""

import math
from bisect import bisect
from typing import NamedTuple

import cv2
import numpy as np

from yolo_ped.perception.detections import areas, overlaps
from yolo_ped.perception.detector import PADDING_GREY
from yolo_ped.training.colour import degrade, retone
from yolo_ped.training.decoys import Decoy
from yolo_ped.training.pasting import log_uniform, occlude, paste, resize
from yolo_ped.training.photos import PhotoStore

# A crop's boxes are rows of xyxy and a class, or one of these in place of the class.
IGNORED, UNUSED = -1, -2
MAX_BOXES = 64
MIN_HEIGHT_PX, MIN_VISIBLE = 14, 0.4  # less than this is neither a person nor background
MAX_ENLARGEMENT = 1.6
MIN_TILE_PX = 36
SCENERY, DECOYS = 0.07, 0.33  # shares of the tiles; with no decoys, scenery takes a part of theirs
WIDE = 0.15  # of the tiles around a person, the share that fill all the room there is
NEAR = 0.45  # room for large people is scarce, so this share of the tiles is zoomed in
PASTED_ALONE, PASTED_BESIDE, OCCLUDED = 0.2, 0.22, 0.2


class Subject(NamedTuple):
    """What a tile is cut from."""

    bgr: np.ndarray
    boxes: np.ndarray
    focus: np.ndarray  # the xyxy that the tile must show
    scale: float
    tight: bool


def _draw(rng: np.random.Generator, running_weights: np.ndarray) -> int:
    return int(np.searchsorted(running_weights, rng.random() * running_weights[-1]))


class Cropper:
    def __init__(
        self, store: PhotoStore, cut_outs: list[tuple[np.ndarray, int]], decoys: list[Decoy], side: int, context: float
    ) -> None:
        self._store, self._cut_outs, self.side, self._context = store, cut_outs, side, context
        self._boxes = [np.column_stack([p.xyxy, np.where(p.crowd, IGNORED, p.class_id)]) for p in store.photos]
        self._people: list[tuple[int, np.ndarray]] = []
        weights = []
        for index, photo in enumerate(store.photos):
            counted = photo.xyxy[~photo.crowd]
            for box in counted:
                width, height = np.maximum(box[2:] - box[:2], 1)
                self._people.append((index, box))
                # A crowd would fill most tiles if each of its people had a full share.
                seen = 1 if height * MAX_ENLARGEMENT > 24 else 0.01
                weights.append(seen * (3 if height > 1.7 * width else 1) / len(counted) ** 0.35)
        self._weights = np.cumsum(weights)
        self._decoys = sorted(decoys, key=lambda decoy: decoy.height_px)
        self._decoy_weights = np.cumsum([decoy.score for decoy in self._decoys])

    def _person(self, rng: np.random.Generator, room_px: int) -> Subject:
        index, box = self._people[_draw(rng, self._weights)]
        height, photo = max(box[3] - box[1], 1), self._store.photos[index]
        tallest = min(room_px * (1.2 if room_px > self.side / 2 else 0.85), height * MAX_ENLARGEMENT)
        least = max(22, height * 48 / min(photo.width, photo.height))  # a smaller photo would be all border
        least = max(least, tallest / 1.8) if rng.random() < NEAR else least
        scale = log_uniform(rng, min(least, 0.7 * tallest), tallest) / height
        return Subject(self._store.pixels(index), self._boxes[index], box, scale, rng.random() > WIDE)

    def _decoy(self, rng: np.random.Generator, room_px: float) -> Subject:
        fitting = bisect(self._decoys, room_px, key=lambda decoy: decoy.height_px)  # at another size it fools nobody
        decoy = self._decoys[_draw(rng, self._decoy_weights[: fitting or None])]
        height = min(decoy.height_px * math.exp(rng.normal(0, 0.2)), room_px)
        scale = height / (decoy.xyxy[3] - decoy.xyxy[1])
        return Subject(self._store.pixels(decoy.photo), self._boxes[decoy.photo], decoy.xyxy, scale, True)

    def _obstacle(self, rng: np.random.Generator, sky: np.ndarray) -> np.ndarray:
        """Something to hide a person behind: a decoy with its surroundings, or else what is above them."""
        if not self._decoys:
            return sky.copy()
        decoy = self._decoys[_draw(rng, self._decoy_weights)]
        around = (decoy.xyxy[3] - decoy.xyxy[1]) * np.array([-1, -1, 1, 1])
        left, top, right, bottom = np.maximum(decoy.xyxy + around, 0).astype(int)
        return self._store.pixels(decoy.photo)[top:bottom, left:right]

    def _scenery(self, rng: np.random.Generator) -> Subject:
        index = int(rng.integers(len(self._store.photos)))
        photo = self._store.photos[index]
        point = rng.uniform(0.2, 0.8, 2) * (photo.width, photo.height)
        scale = log_uniform(rng, 0.4, 1.5) * min(1, 1280 / photo.width)
        return Subject(self._store.pixels(index), self._boxes[index], np.tile(point, 2), scale, False)

    def _choose(self, rng: np.random.Generator, room_px: int) -> Subject:
        draw = rng.random()
        if draw < (SCENERY if self._decoys else SCENERY + DECOYS / 3):
            return self._scenery(rng)
        return self._decoy(rng, room_px) if self._decoys and draw < SCENERY + DECOYS else self._person(rng, room_px)

    def _tile(self, rng: np.random.Generator, room: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Part of one photo, of this width and height or smaller, and its boxes."""
        bgr, boxes, focus, scale, tight = self._choose(rng, room[1])
        whole, scales = np.array(bgr.shape[1::-1]), np.array([scale * math.exp(rng.normal(0, 0.09)), scale])
        sides = (focus[2:] - focus[:2]) * scales
        margin = sides[1] * rng.uniform((0.3, 0.1), (1.2, 0.7)) * rng.uniform(1, self._context)
        wanted = sides + 14 + margin if tight else room
        wanted = np.where(room - wanted < MIN_TILE_PX, room, wanted)  # a sliver would stay empty
        size = np.clip(np.minimum(whole * scales, wanted).astype(int), min(MIN_TILE_PX, *room), room)
        window = np.clip(np.rint(size / scales).astype(int), 1, whole)
        slack = (window - focus[2:] + focus[:2]) * rng.uniform((-0.05, 0.1), (1.05, 0.9))
        corner = np.clip(focus[:2] - slack, 0, whole - window).astype(int)
        (left, top), (right, bottom) = corner, corner + window
        tile = resize(bgr[top:bottom, left:right], *size.tolist())
        moved = (boxes[:, :4] - (left, top) * 2) * np.tile(size / window, 2)
        xyxy = np.clip(moved, 0, (*size, *size))
        unclear = (areas(xyxy) < MIN_VISIBLE * areas(moved)) | (xyxy[:, 3] - xyxy[:, 1] < MIN_HEIGHT_PX)
        boxes = np.column_stack([xyxy, np.where(unclear, IGNORED, boxes[:, 4])])
        boxes = self._furnish(tile, boxes[(xyxy[:, 2:] - xyxy[:, :2]).min(axis=1) > 1], rng)
        if rng.random() < 0.5:
            tile, boxes[:, [0, 2]] = cv2.flip(tile, 1), size[0] - boxes[:, [2, 0]]
        return retone(tile, rng), boxes

    def _furnish(self, tile: np.ndarray, boxes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Paste people into the tile, and hide part of one. Its boxes then."""
        if self._cut_outs and rng.random() < (PASTED_BESIDE if (boxes[:, 4] >= 0).any() else PASTED_ALONE):
            for _ in range(rng.integers(1, 4)):
                bgra, class_id = self._cut_outs[rng.integers(len(self._cut_outs))]
                if box := paste(tile, boxes[boxes[:, 4] >= 0, :4], bgra, rng):
                    boxes = np.concatenate([boxes, [(*box, class_id)]])
        people = boxes[boxes[:, 4] >= 0, :4]
        if len(people) and rng.random() < OCCLUDED:
            box = people[rng.integers(len(people))]
            if (overlaps(box[None], people) > 0).sum() == 1:
                occlude(tile, box, self._obstacle(rng, tile[: max(int(people[:, 1].min()), 1)]), rng)
        return boxes

    def crop(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        side = self.side
        canvas = np.full((side, side, 3), PADDING_GREY, np.uint8)
        free, found = [(0, 0, side, side)], [np.empty((0, 5))]
        mirrored = rng.random(2) < 0.5  # or the network learns that large people touch the top left corner
        while free:
            left, top, right, bottom = free.pop()
            if min(right - left, bottom - top) >= min(MIN_TILE_PX, side // 4):
                tile, boxes = self._tile(rng, np.array([right - left, bottom - top]))
                x, y = left + tile.shape[1], top + tile.shape[0]
                column, row = np.where(mirrored, (side - x, side - y), (left, top))
                canvas[row : row + y - top, column : column + x - left] = tile
                found.append(boxes + np.array([column, row, column, row, 0]))
                # Of the two ways to split what is left, take the one that leaves the squarer large piece.
                if right - x > bottom - y:
                    free += [(x, top, right, bottom), (left, y, x, bottom)]
                else:
                    free += [(left, y, right, bottom), (x, top, right, y)]
        boxes = np.concatenate(found)
        if len(boxes) > MAX_BOXES:  # one ignored region stands for all that do not fit
            boxes = boxes[np.argsort(-areas(boxes))]
            rest = boxes[MAX_BOXES - 1 :]
            rest[0] = *rest[:, :2].min(axis=0), *rest[:, 2:4].max(axis=0), IGNORED
        table = np.tile(np.array([0, 0, 1, 1, UNUSED], np.float32), (MAX_BOXES, 1))
        table[: len(boxes)] = boxes[:MAX_BOXES]
        return degrade(canvas, rng), table
