"""People and obstacles put into a tile. Labelled photos hold few groups, and few people who are half hidden."""

import math

import cv2
import numpy as np

from yolo_ped.perception.detections import areas, overlaps

MOST_HIDDEN = 0.62  # of a box, by a pasted one's


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return low * (high / low) ** rng.random()


def resize(pixels: np.ndarray, width: int, height: int) -> np.ndarray:
    """Nearly as smooth as INTER_AREA, and several times as fast."""
    while pixels.shape[1] > 2.2 * width and pixels.shape[0] > 2.2 * height:
        pixels = cv2.resize(pixels, (pixels.shape[1] // 2, pixels.shape[0] // 2))
    return cv2.resize(pixels, (width, height))


def _blend(behind: np.ndarray, front: np.ndarray, alpha: np.ndarray) -> None:
    behind[:] = np.minimum(behind + (front - behind.astype(np.float32)) * alpha[..., None], 255)


def paste(
    tile: np.ndarray, people: np.ndarray, bgra: np.ndarray, rng: np.random.Generator
) -> tuple[int, int, int, int] | None:
    """Put a cut-out just in front of one of these boxes, or anywhere if there are none. Its box, if it had room."""
    aspect = bgra.shape[1] / bgra.shape[0] * rng.uniform(0.85, 1.35)
    if len(people):
        left, top, right, bottom = people[rng.integers(len(people))]
        height = (bottom - top) * math.exp(rng.normal(0.03, 0.12))
        middle = (left + right) / 2 + rng.choice((-1, 1)) * rng.uniform(0.25, 0.9) * (
            right - left + height * aspect
        ) / 2
        x, y = middle - height * aspect / 2, bottom + height * (rng.uniform(0, 0.12) - 1)
    else:
        height = log_uniform(rng, max(20, tile.shape[0] / 5), tile.shape[0])
        x, y = rng.random(2) * (tile.shape[1] - height * aspect, tile.shape[0] - height)
    box = left, top, right, bottom = int(x), int(y), int(x + height * aspect) + 1, int(y + height) + 1
    if min(left, top) < 0 or right > tile.shape[1] or bottom > tile.shape[0] or height < 18:
        return None
    if (overlaps(np.array([box]), people) > MOST_HIDDEN * areas(people)).any():
        return None
    figure, behind = resize(bgra, right - left, bottom - top).astype(np.float32), tile[top:bottom, left:right]
    light = np.clip(behind.mean() / 130, 0.3, 1.1) * rng.uniform(0.6, 1.3)
    _blend(behind, figure[..., :3] * light, figure[..., 3] / 255)
    return box


def occlude(tile: np.ndarray, xyxy: np.ndarray, scenery: np.ndarray, rng: np.random.Generator) -> None:
    """Hide a person's legs or side behind scenery, solid or full of gaps. The box stays whole, as ranging needs it."""
    left, top, right, bottom = xyxy
    width, height = right - left, bottom - top
    gappy = rng.random() < 0.5
    hidden = rng.uniform(0.3, 0.6) if gappy else rng.uniform(0.15, 0.45)
    left, top, right, bottom = [
        (
            left - 2 * width * rng.random(),
            bottom - hidden * height,
            right + 2 * width * rng.random(),
            bottom + height / 8,
        ),
        (left - width, top + height * rng.uniform(-0.2, 0.4), left + hidden * width, bottom + height / 8),
        (right - hidden * width, top + height * rng.uniform(-0.2, 0.4), right + width, bottom + height / 8),
    ][rng.choice(3, p=(0.6, 0.2, 0.2))]
    patch = tile[max(int(top), 0) : int(bottom), max(int(left), 0) : int(right)]
    if patch.size:
        size = patch.shape[1::-1]
        blobs = cv2.resize(rng.random(rng.integers(3, 14, 2), np.float32), size)
        _blend(patch, resize(scenery, *size), np.clip(12 * (blobs - (0.42 if gappy else 0.1)), 0, 1))
