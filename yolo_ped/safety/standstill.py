"""With no twist, whether the vehicle stands. Among walkers, the growth of their boxes alone would brake it."""

from collections import deque
from typing import NamedTuple

import cv2
import numpy as np

from yolo_ped.perception.ranging import Person
from yolo_ped.readings import Frame
from yolo_ped.safety.pace import FASTEST_APPROACH_MPS, common_speed_mps, is_steady, is_sure, speed_doubt_mps

WALKING_MPS = 2.0
RUSH_SIGMAS, RUSH_BOXES = 2.0, 8
LEAST_AGE_NS, MOST_AGE_NS = 350_000_000, 700_000_000  # of the picture that a frame is compared with
COLUMNS, CELL_PX = 32, 10  # of the shrunken picture
LEAST_SLOPE, LEAST_ACROSS = 1.0, 0.02  # in a cell's weakest direction: grey levels a pixel, and a share of its power
MOST_SHIFT_PX = 0.5  # on KITTI, three cells in four are under this at rest, and nine in ten over 1.1 when driving
LEAST_TEXTURED, LEAST_STILL = 0.05, 0.5  # shares of a quarter's cells, and of those


class _Picture(NamedTuple):
    arrival_ns: int
    grey: np.ndarray
    free: np.ndarray  # for each cell, whether no person is in it


def _picture(frame: Frame, people: list[Person]) -> _Picture:
    height, width = frame.bgr.shape[:2]
    rows = 2 * min(max(round(COLUMNS * height / width / 2), 1), COLUMNS)
    step = max(width // (2 * COLUMNS * CELL_PX), 1)
    size = COLUMNS * CELL_PX, rows * CELL_PX
    grey = cv2.resize(frame.bgr[::step, ::step, 1], size, interpolation=cv2.INTER_AREA).astype(np.float32)
    free = np.ones((rows, COLUMNS), bool)
    for person in people:
        box = np.maximum(person.track.figure.xyxy, 0) * ((COLUMNS / width, rows / height) * 2)
        left, top, right, bottom = box.astype(int)
        free[top : bottom + 1, left : right + 1] = False
    return _Picture(frame.arrival_ns, grey, free)


def _is_still(then: _Picture, now: _Picture) -> bool:
    """Every quarter must show it. A bonnet, a lorry ahead and far hills each keep still while the vehicle moves."""
    rows = len(now.free)

    def means(values: np.ndarray) -> np.ndarray:
        return cv2.resize(values, (COLUMNS, rows), interpolation=cv2.INTER_AREA)

    def quarters(cells: np.ndarray) -> np.ndarray:
        return cells.reshape(2, rows // 2, 2, -1).mean(axis=(1, 3))

    across, down = (cv2.Sobel(now.grey, -1, dx, 1 - dx, scale=1 / 8) for dx in (1, 0))
    xx, xy, yy = means(across**2), means(across * down), means(down**2)
    # A kerb or a rail looks the same as it slides along itself, so a cell's texture must show in every direction.
    weakest = (xx + yy) / 2 - np.hypot((xx - yy) / 2, xy)
    textured = then.free & now.free & (weakest > LEAST_SLOPE**2) & (weakest > LEAST_ACROSS * (xx + yy))
    change = now.grey - then.grey
    # A cell's mean change is one of exposure.
    still = textured & (means(change**2) - means(change) ** 2 < MOST_SHIFT_PX**2 * (xx + yy))
    shown = quarters(textured)
    return bool((shown >= LEAST_TEXTURED).all() and (quarters(still) >= LEAST_STILL * shown).all())


def _rushes(person: Person) -> bool:
    """Whether they surely close in faster than anyone walks."""
    closing_mps = -person.vx_mps if person.x_m > 0 else person.vx_mps
    surely_mps = closing_mps - RUSH_SIGMAS * speed_doubt_mps(person)
    return is_sure(person) and is_steady(person, RUSH_BOXES) and surely_mps > FASTEST_APPROACH_MPS


class Standstill:
    """It begins when a crowd and the picture both say so, and ends when the picture or one person says otherwise."""

    def __init__(self) -> None:
        self._pictures: deque[_Picture] = deque()
        self._standing = False

    def see(self, frame: Frame, people: list[Person]) -> bool:
        pictures, crowd_mps = self._pictures, common_speed_mps(people)
        if any(map(_rushes, people)):  # the proof starts again, or a doubt on one frame would bring the standstill back
            pictures.clear()
            self._standing = False
        if not self._standing and (crowd_mps is None or abs(crowd_mps) > WALKING_MPS):
            return False
        now = _picture(frame, people)
        while pictures and not (
            0 < now.arrival_ns - pictures[0].arrival_ns <= MOST_AGE_NS and pictures[0].grey.shape == now.grey.shape
        ):
            pictures.popleft()
        old = [picture for picture in pictures if now.arrival_ns - picture.arrival_ns >= LEAST_AGE_NS]
        pictures.append(now)
        self._standing = bool(old) and _is_still(old[-1], now)
        return self._standing
