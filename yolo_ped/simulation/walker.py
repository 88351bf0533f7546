"""A walking person, drawn from a jointed figure. Lengths are in the person's heights."""

import math
from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np

Colour = tuple[int, int, int]
Joint = tuple[float, float, float]  # forward, left, up
CANVAS_WIDTH, CANVAS_HEIGHT, SOLE = 0.7, 1.04, 0.02
STRIDE = 0.82  # two steps
THIGH, SHIN = 0.235, 0.24

SKINS = ((140, 165, 215), (110, 140, 190), (70, 95, 140), (52, 68, 100))
HAIRS = ((22, 22, 26), (30, 42, 62), (50, 80, 115), (28, 30, 38))
JACKETS = ((45, 45, 165), (120, 70, 35), (45, 42, 42), (60, 105, 70), (205, 205, 200), (50, 140, 200), (90, 50, 95))
TROUSERS = ((95, 62, 42), (38, 35, 35), (70, 50, 38), (60, 72, 82), (120, 88, 62))
SHOES = ((25, 25, 28), (215, 215, 215), (30, 42, 66))


@dataclass(frozen=True)
class Outfit:
    skin: Colour
    hair: Colour
    jacket: Colour
    trousers: Colour
    shoes: Colour

    @staticmethod
    def pick(rng: np.random.Generator) -> "Outfit":
        return Outfit(*(colours[rng.integers(len(colours))] for colours in (SKINS, HAIRS, JACKETS, TROUSERS, SHOES)))


def draw_walker(
    outfit: Outfit, walked: float, gait: float, facing_rad: float, height_px: int, child: bool
) -> np.ndarray:
    """A premultiplied BGRA picture. `gait` is 0 at rest and 1 in stride; facing 0 is away, and pi / 2 to the left."""
    phase = math.tau * walked / STRIDE
    legs = (_leg_angles(side, phase, gait) for side in (1, -1))
    sag = min(THIGH * (1 - math.cos(thigh)) + SHIN * (1 - math.cos(shin)) for thigh, shin in legs)
    pen = _Pen(height_px, facing_rad, sag)
    far, near = sorted((1, -1), key=lambda side: -side * pen.left_depth)
    _arm(pen, outfit, far, phase, gait, 0.72)
    _leg(pen, outfit, far, phase, gait, 0.75)
    _leg(pen, outfit, near, phase, gait, 1.0)
    _trunk(pen, outfit)
    _head(pen, outfit, 1.25 if child else 1.0)
    _arm(pen, outfit, near, phase, gait, 1.08)
    return pen.finish()


def _leg_angles(side: int, phase: float, gait: float) -> tuple[float, float]:
    """Of the thigh and the shin, forward from straight down."""
    phase += math.pi * (side > 0)
    thigh = gait * (0.31 * math.sin(phase) + 0.1)
    return thigh, thigh - gait * (0.1 + 0.8 * max(math.cos(phase + 0.5), 0.0) ** 2)


def _leg(pen: "_Pen", outfit: Outfit, side: int, phase: float, gait: float, light: float) -> None:
    thigh, shin = _leg_angles(side, phase, gait)
    hip = (0.0, 0.045 * side, 0.51)
    knee = _swing(hip, thigh, THIGH, 0.008 * side)
    ankle = _swing(knee, shin, SHIN, 0.004 * side)
    tip = min(shin, 0.25) * 0.8
    toe = (ankle[0] + 0.085 * math.cos(tip), ankle[1] + 0.012 * side, ankle[2] - 0.022 + 0.085 * math.sin(tip))
    pen.limb([((ankle[0] - 0.008, ankle[1], ankle[2] - 0.012), 0.024), (toe, 0.015)], outfit.shoes, light)
    calf = _swing(knee, shin, 0.08, 0.0)
    pen.limb(
        [(hip, 0.056), (knee, 0.039), (calf, 0.037), (_swing(knee, shin, 0.215, 0.0), 0.026)], outfit.trousers, light
    )


def _arm(pen: "_Pen", outfit: Outfit, side: int, phase: float, gait: float, light: float) -> None:
    upper = gait * (0.36 * math.sin(phase + math.pi * (side < 0)) - 0.06)
    lower = upper + 0.2 + gait * (0.2 + 0.5 * max(upper, 0.0))
    shoulder = (-0.005, 0.098 * side, 0.785)
    elbow = _swing(shoulder, upper, 0.165, 0.026 * side)
    wrist = _swing(elbow, lower, 0.135, 0.004 * side)
    pen.limb(
        [(wrist, 0.017), (_swing(wrist, lower, 0.035, 0.0), 0.02), (_swing(wrist, lower, 0.065, 0), 0.012)],
        outfit.skin,
        light,
    )
    pen.limb([(shoulder, 0.036), (elbow, 0.029), (wrist, 0.022)], outfit.jacket, light)


def _trunk(pen: "_Pen", outfit: Outfit) -> None:
    pen.limb([((0.006, 0, 0.82), 0.029), ((0.014, 0, 0.89), 0.027)], outfit.skin, 0.8)
    pen.solid([(-0.006, 0.46, 0.055, 0.09), (-0.008, 0.51, 0.068, 0.099), (0, 0.57, 0.06, 0.09)], outfit.trousers)
    jacket = [(0, 0.505, 0.072, 0.103), (0.004, 0.61, 0.064, 0.091), (0.004, 0.73, 0.073, 0.102)]
    pen.solid(
        [*jacket, (-0.003, 0.8, 0.059, 0.112), (-0.004, 0.83, 0.042, 0.075), (0, 0.853, 0.032, 0.036)], outfit.jacket
    )
    if pen.forward_depth < -0.2:
        pen.limb([((0.07, 0, 0.51), 0.004), ((0.072, 0, 0.73), 0.005), ((0.04, 0, 0.83), 0.018)], (200, 200, 200), 1.0)


def _head(pen: "_Pen", outfit: Outfit, size: float) -> None:
    def at(forward: float, left: float, up: float) -> Joint:
        return 0.016 + size * forward, size * left, 1.0 + size * (up - 0.062)

    def hair() -> None:
        pen.limb([(at(-0.018, 0, -0.014), 0.034 * size), (at(-0.006, 0, 0.012), 0.05 * size)], outfit.hair, 1.0)

    def face() -> None:
        pen.limb([(at(0.016, 0, -0.008), 0.039 * size), (at(0.026, 0, -0.046), 0.026 * size)], outfit.skin, 1.05)
        pen.limb([(at(0.05, 0, -0.008), 0.005), (at(0.058, 0, -0.026), 0.007)], outfit.skin, 0.95)

    away = pen.forward_depth > 0.4
    for part in (face, hair) if away else (hair, face):
        part()
    pen.limb([(at(-0.01, 0, 0.032), 0.029 * size), (at(0.026, 0, 0.037), 0.021 * size)], outfit.hair, 1.0)
    for side in (1, -1):
        if side * pen.left_depth < 0.5:
            pen.limb(
                [(at(-0.006, 0.043 * side, -0.008), 0.008), (at(-0.004, 0.042 * side, -0.02), 0.006)], outfit.skin, 0.8
            )
            if not away:
                pen.limb(
                    [(at(0.044, 0.012 * side, -0.005), 0.004), (at(0.036, 0.025 * side, -0.005), 0.004)], outfit.hair, 1
                )
                pen.limb([(at(0.049, 0, -0.044), 0.003), (at(0.04, 0.013 * side, -0.044), 0.002)], (70, 70, 140), 1)


def _swing(joint: Joint, angle_rad: float, length: float, outward: float) -> Joint:
    return joint[0] + length * math.sin(angle_rad), joint[1] + outward, joint[2] - length * math.cos(angle_rad)


class _Pen:
    """Draws rounded shapes lit from the upper left, as nested coats from dark to light."""

    COATS = ((1.0, 0.55), (0.84, 0.76), (0.62, 0.94), (0.34, 1.1))  # width, brightness

    def __init__(self, height_px: int, facing_rad: float, sag: float) -> None:
        self._scale, self._sag = height_px, sag
        self._sin, self._cos = math.sin(facing_rad), math.cos(facing_rad)
        self.forward_depth, self.left_depth = self._cos, -self._sin
        self._canvas = np.zeros((round(CANVAS_HEIGHT * height_px), round(CANVAS_WIDTH * height_px), 4), np.uint8)

    def _place(self, joint: Joint, shift: float = 0.0) -> np.ndarray:
        across = CANVAS_WIDTH / 2 - joint[0] * self._sin - joint[1] * self._cos - shift
        return np.array([across, CANVAS_HEIGHT - SOLE - joint[2] + self._sag]) * self._scale

    def _fill(self, outline: list[np.ndarray] | np.ndarray, colour: Colour, light: float) -> None:
        paint = (*(min(channel * light, 255) for channel in colour), 255)
        cv2.fillPoly(self._canvas, [np.rint(np.array(outline) * 16).astype(np.int32)], paint, cv2.LINE_8, 4)

    def limb(self, joints: list[tuple[Joint, float]], colour: Colour, light: float) -> None:
        for width, brightness in self.COATS:
            rings = [self._place(j, 0.4 * r * (1 - width)) + CIRCLE * (r * width * self._scale) for j, r in joints]
            for pair in pairwise(rings):
                self._fill(cv2.convexHull(np.vstack(pair).astype(np.float32))[:, 0], colour, light * brightness)

    def solid(self, slices: list[tuple[float, float, float, float]], colour: Colour) -> None:
        """Each slice is an ellipse: forward, up, half its depth and half its width."""
        halves = [((forward, 0.0, up), math.hypot(d * self._sin, w * self._cos)) for forward, up, d, w in slices]
        for width, brightness in self.COATS:
            left = [self._place(joint, half * (0.4 * (1 - width) + width)) for joint, half in halves]
            right = [self._place(joint, half * (0.4 * (1 - width) - width)) for joint, half in halves]
            self._fill(left + right[::-1], colour, brightness)

    def finish(self) -> np.ndarray:
        """Blend the coats and crease the cloth."""
        height, width = self._canvas.shape[:2]
        soft = cv2.GaussianBlur(self._canvas, (0, 0), max(self._scale / 350, 0.3))
        creases = cv2.resize(CREASES, (width, height), interpolation=cv2.INTER_CUBIC)
        return cv2.multiply(soft, cv2.merge([creases, creases, creases, np.ones_like(creases)]), dtype=cv2.CV_8U)


CIRCLE = np.array([(math.cos(math.tau * i / 14), math.sin(math.tau * i / 14)) for i in range(14)])
CREASES = np.random.default_rng(0).normal(1.0, 0.08, (64, 26)).astype(np.float32)
