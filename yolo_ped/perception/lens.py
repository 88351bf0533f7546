"""Pixels to rays and back, in the optical frame: x right, y down, z forward."""

import math
from bisect import bisect_right

import numpy as np

from yolo_ped.readings import Calibration

FISHEYE_MODELS = ("equidistant", "fisheye")
POLYNOMIAL_MODELS = ("plumb_bob", "rational_polynomial", "")


def matrix_of(calibration: Calibration, *, rectified: bool) -> tuple[str, tuple[float, float, float, float]] | None:
    """Which of K and P describes the image, and its fx, fy, cx, cy. None if neither makes sense."""
    candidates = [("K", calibration.k, 3), ("P", calibration.p, 4)]
    for name, values, columns in reversed(candidates) if rectified else candidates:
        if len(values) == 3 * columns:
            fx, fy, cx, cy = (float(values[i]) for i in (0, columns + 1, 2, columns + 2))
            if 1 < fx < 1e6 and 1 < fy < 1e6 and 0 < abs(cx) < 1e6 and 0 < abs(cy) < 1e6:
                return name, (fx, fy, cx, cy)
    return None


class Lens:
    """OpenCV's lens models in plain floats, which for a few points is many times as fast as calling OpenCV.

    A fitted polynomial turns back on itself outside the calibrated field. Rays past that turn have no pixel, and pixels
    past it take the last ray, so no result is ever NaN.
    """

    def __init__(self, fx: float, fy: float, cx: float, cy: float, model: str = "", d: tuple[float, ...] = ()) -> None:
        self.fx, self.fy, self.cx, self.cy = fx, fy, cx, cy
        self._fisheye = model in FISHEYE_MODELS
        self._pinhole = not self._fisheye and not any(d)
        self._tangential = (0.0, 0.0)
        if self._pinhole:
            return
        k = (*d, *[0.0] * 8)
        angles = np.linspace(0, 2.0 if self._fisheye else 1.45, 2048)
        with np.errstate(all="ignore"):
            if self._fisheye:
                radii = angles * np.polyval([k[3], k[2], k[1], k[0], 1], angles**2)
            else:
                r = np.tan(angles)
                radii = r * np.polyval([k[4], k[1], k[0], 1], r**2) / np.polyval([k[7], k[6], k[5], 1], r**2)
                self._tangential = (k[2], k[3])
            rising = np.append((np.diff(radii) > 0) & (radii[1:] < 100), False)
        end = int(rising.argmin()) + 1
        self._angles: list[float] = angles[:end].tolist() if end > 1 else [0, 1]
        self._radii: list[float] = radii[:end].tolist() if end > 1 else [0, 1]

    def ray(self, u: float, v: float) -> tuple[float, float, float]:
        """The direction of a pixel, of any length."""
        seen_x, seen_y = (u - self.cx) / self.fx, (v - self.cy) / self.fy
        if self._pinhole:
            return seen_x, seen_y, 1.0
        shift_x = shift_y = 0.0
        for _ in range(1 if self._fisheye else 4):
            x, y = seen_x - shift_x, seen_y - shift_y
            radius = math.hypot(x, y) or 1e-12
            angle = _look_up(radius, self._radii, self._angles)
            across, z = math.sin(angle) / radius, math.cos(angle)
            x, y = x * across, y * across
            shift_x, shift_y = self._decentring(x, y, z)
        return x, y, z

    def pixel(self, x: float, y: float, z: float) -> tuple[float, float] | None:
        """Where a direction lands, inside the image or not. None if the lens cannot see it."""
        if self._pinhole:
            return (self.cx + self.fx * x / z, self.cy + self.fy * y / z) if z > 1e-3 else None
        across = math.hypot(x, y) or 1e-12
        angle = math.atan2(across, z)
        if angle > self._angles[-1] + 1e-9:
            return None
        gain = _look_up(angle, self._angles, self._radii) / across
        shift_x, shift_y = self._decentring(x, y, z)
        return self.cx + self.fx * (x * gain + shift_x), self.cy + self.fy * (y * gain + shift_y)

    def _decentring(self, x: float, y: float, z: float) -> tuple[float, float]:
        if self._fisheye:
            return 0.0, 0.0
        (p1, p2), x, y = self._tangential, x / z, y / z
        r2 = x * x + y * y
        return 2 * p1 * x * y + p2 * (r2 + 2 * x * x), p1 * (r2 + 2 * y * y) + 2 * p2 * x * y


def _look_up(x: float, xs: list[float], ys: list[float]) -> float:
    i = bisect_right(xs, x)
    if i >= len(xs):
        return ys[-1]
    return ys[i - 1] + (ys[i] - ys[i - 1]) * (x - xs[i - 1]) / (xs[i] - xs[i - 1])
