"""Training crops: mosaics of tiles, most of them cut around a person at a chosen height."""

import math

import cv2
import numpy as np

from yolo_ped.perception.detections import areas, overlaps
from yolo_ped.perception.detector import PADDING_GREY
from yolo_ped.training.colour import degrade, retone
from yolo_ped.training.photos import PhotoStore

# A crop's boxes are rows of xyxy and a class, or one of these in place of the class.
IGNORED, UNUSED = -1, -2
MAX_BOXES = 64
MIN_HEIGHT_PX, MIN_VISIBLE = 14, 0.4  # less than this is neither a person nor background
MAX_ENLARGEMENT = 1.6
MIN_TILE_PX = 40
AROUND_A_PERSON = 0.72
NEAR = 0.3  # tiles hold many more small people than large ones, so this share of them is zoomed in


def _log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return low * (high / low) ** rng.random()


def _resize(pixels: np.ndarray, width: int, height: int) -> np.ndarray:
    """Nearly as smooth as INTER_AREA, and several times as fast."""
    while pixels.shape[1] > 2.2 * width and pixels.shape[0] > 2.2 * height:
        pixels = cv2.resize(pixels, (pixels.shape[1] // 2, pixels.shape[0] // 2))
    return cv2.resize(pixels, (width, height))


def _occlude(tile: np.ndarray, xyxy: np.ndarray, rng: np.random.Generator) -> None:
    """Hide a person's legs or side behind a piece of the scene. The box stays whole, as ranging needs it."""
    left, top, right, bottom = xyxy
    width, height = right - left, bottom - top
    hidden = rng.uniform(0.15, 0.45)
    left, top, right, bottom = [
        (left - width * rng.random(), bottom - hidden * height, right + width * rng.random(), bottom + height / 8),
        (left - width, top + height * rng.uniform(-0.2, 0.4), left + hidden * width, bottom + height / 8),
        (right - hidden * width, top + height * rng.uniform(-0.2, 0.4), right + width, bottom + height / 8),
    ][rng.integers(3)]
    patch = tile[max(int(top), 0) : int(bottom), max(int(left), 0) : int(right)]
    y, x = rng.integers(np.subtract(tile.shape[:2], patch.shape[:2]) + 1)
    patch[:] = tile[y : y + patch.shape[0], x : x + patch.shape[1]][::-1]


class Cropper:
    def __init__(self, store: PhotoStore, cut_outs: list[tuple[np.ndarray, int]], side: int) -> None:
        self._store, self._cut_outs, self.side = store, cut_outs, side
        self._people: list[tuple[int, np.ndarray]] = []
        weights = []
        for index, photo in enumerate(store.photos):
            counted = photo.xyxy[~photo.crowd]
            for box in counted:
                width, height = np.maximum(box[2:] - box[:2], 1)
                self._people.append((index, box))
                # A crowd would fill most tiles if each of its people had a full share.
                seen = 1 if height * MAX_ENLARGEMENT > 24 else 0.01
                weights.append(seen * (2.5 if height > 1.7 * width else 1) / math.sqrt(len(counted)))
        self._shares = np.cumsum(weights) / np.sum(weights)

    def _choose(self, rng: np.random.Generator, room_px: int) -> tuple[int, float, np.ndarray]:
        """A photo, its scale, and a point in it that the tile must show."""
        if rng.random() < AROUND_A_PERSON:
            index, box = self._people[np.searchsorted(self._shares[:-1], rng.random())]
            height = max(box[3] - box[1], 1)
            tallest = min(1.2 * room_px, height * MAX_ENLARGEMENT)
            photo = self._store.photos[index]
            least = max(22, height * 72 / min(photo.width, photo.height))  # a smaller photo would be all border
            least = max(least, tallest / 2) if rng.random() < NEAR else least
            return index, _log_uniform(rng, min(least, 0.7 * tallest), tallest) / height, (box[:2] + box[2:]) / 2
        index = int(rng.integers(len(self._store.photos)))
        photo = self._store.photos[index]
        scale = _log_uniform(rng, 0.4, 1.5) * min(1, 1280 / photo.width)
        return index, scale, rng.uniform(0.2, 0.8, 2) * (photo.width, photo.height)

    def _tile(self, rng: np.random.Generator, width: int, height: int) -> tuple[np.ndarray, np.ndarray]:
        """Part of one photo, of this size or smaller, and its boxes."""
        index, scale, point = self._choose(rng, height)
        photo = self._store.photos[index]
        whole = np.array([photo.width, photo.height])
        scales = np.array([scale * math.exp(rng.normal(0, 0.09)), scale])
        size = np.clip((whole * scales).astype(int), min(MIN_TILE_PX, width, height), (width, height))
        window = np.clip(np.rint(size / scales).astype(int), 1, whole)
        corner = np.clip(point - window * rng.uniform((0.08, 0.25), (0.92, 0.75)), 0, whole - window).astype(int)
        (left, top), (right, bottom) = corner, corner + window
        tile = _resize(self._store.pixels(index)[top:bottom, left:right], *size.tolist())
        moved = (photo.xyxy - np.tile(corner, 2)) * np.tile(size / window, 2)
        xyxy = np.clip(moved, 0, np.tile(size, 2))
        unclear = (areas(xyxy) < MIN_VISIBLE * areas(moved)) | (xyxy[:, 3] - xyxy[:, 1] < MIN_HEIGHT_PX)
        boxes = np.column_stack([xyxy, np.where(photo.crowd | unclear, IGNORED, photo.class_id)])
        boxes = boxes[(xyxy[:, 2:] - xyxy[:, :2]).min(axis=1) > 1]
        if self._cut_outs and rng.random() < (0.1 if (boxes[:, 4] >= 0).any() else 0.4):
            for _ in range(rng.integers(1, 4)):
                boxes = self._paste(tile, boxes, rng)
        people = boxes[boxes[:, 4] >= 0]
        if len(people) and rng.random() < 0.15:
            box = people[rng.integers(len(people)), :4]
            if (overlaps(box[None], people[:, :4]) > 0).sum() == 1:
                _occlude(tile, box, rng)
        if rng.random() < 0.5:
            tile, boxes[:, [0, 2]] = cv2.flip(tile, 1), size[0] - boxes[:, [2, 0]]
        return retone(tile, rng), boxes

    def _paste(self, tile: np.ndarray, boxes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        bgra, class_id = self._cut_outs[rng.integers(len(self._cut_outs))]
        height = int(_log_uniform(rng, 20, tile.shape[0]))
        width = max(int(height * bgra.shape[1] / bgra.shape[0] * rng.uniform(0.85, 1.25)), 2)
        if width > tile.shape[1] or height > tile.shape[0]:
            return boxes
        top, left = rng.integers((tile.shape[0] - height + 1, tile.shape[1] - width + 1))
        box = np.array([[left, top, left + width, top + height, class_id]])
        people = boxes[boxes[:, 4] >= 0, :4]
        if (overlaps(box[:, :4], people) > 0.4 * areas(people)).any():
            return boxes
        figure, behind = _resize(bgra, width, height).astype(np.float32), tile[top : top + height, left : left + width]
        light = np.clip(behind.mean() / 130, 0.3, 1.1) * rng.uniform(0.6, 1.2)
        behind[:] = np.minimum(behind + (figure[..., :3] * light - behind) * (figure[..., 3:] / 255), 255)
        return np.concatenate([boxes, box])

    def crop(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        side = self.side
        canvas = np.full((side, side, 3), PADDING_GREY, np.uint8)
        xs, ys = ([0, int(side * rng.uniform(0.3, 0.7)), side] if rng.random() < p else [0, side] for p in (0.5, 0.35))
        free = [(xs[i], ys[j], xs[i + 1], ys[j + 1]) for i in range(len(xs) - 1) for j in range(len(ys) - 1)]
        found = [np.empty((0, 5))]
        while free:
            left, top, right, bottom = free.pop()
            if min(right - left, bottom - top) >= min(MIN_TILE_PX, side // 4):
                tile, boxes = self._tile(rng, right - left, bottom - top)
                x, y = left + tile.shape[1], top + tile.shape[0]
                canvas[top:y, left:x] = tile
                found.append(boxes + np.array([left, top, left, top, 0]))
                free += [(x, top, right, bottom), (left, y, x, bottom)]
        boxes = np.concatenate(found)
        if len(boxes) > MAX_BOXES:  # one ignored region stands for all that do not fit
            boxes = boxes[np.argsort(-areas(boxes))]
            rest = boxes[MAX_BOXES - 1 :]
            rest[0] = *rest[:, :2].min(axis=0), *rest[:, 2:4].max(axis=0), IGNORED
        table = np.tile(np.array([0, 0, 1, 1, UNUSED], np.float32), (MAX_BOXES, 1))
        table[: len(boxes)] = boxes[:MAX_BOXES]
        return degrade(canvas, rng), table
