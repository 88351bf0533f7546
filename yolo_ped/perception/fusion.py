"""Refine the camera's distances with the range sensor. The camera decides who is there; a return only moves them."""

import math
from dataclasses import dataclass

import numpy as np

from yolo_ped.perception.camera import Camera, wrap
from yolo_ped.perception.range_sensor import STEEPEST_GRADE, Cloud, Echo
from yolo_ped.perception.ranging import Person
from yolo_ped.perception.track import Track

BODY_RADIUS_M = 0.12  # returns come from the surface
RETURN_SIGMA_M = 0.15
PROOF_S = 0.1  # of returns that move as the person does
FADE_S = 1.0


@dataclass(slots=True)
class _Contact:
    """A run of returns that agree with one track."""

    first_ns: int
    first_m: float
    latest_ns: int
    ratio: float = 1.0  # of the sensor's distance to the camera's
    proven: bool = False


class Fusion:
    def __init__(self) -> None:
        self._contacts: dict[Track, _Contact] = {}

    def refine(
        self, people: list[Person], reading: Echo | Cloud | None, now_ns: int, speed_mps: float, camera: Camera
    ) -> None:
        cam_x, cam_y, _ = camera.pose.xyz_m
        earlier, self._contacts = self._contacts, {}
        rays = _Rays(reading, camera) if people and isinstance(reading, Cloud) else None
        struck = _first_in_beam(reading, people) if isinstance(reading, Echo) else None
        for person in people:
            x, y = person.x_m - cam_x, person.y_m - cam_y
            distance_m = max(math.hypot(x, y), 0.05)
            closing_mps = ((speed_mps - person.vx_mps) * x - person.vy_mps * y) / distance_m
            contact = earlier.get(person.track)
            if reading and not person.track.unseen_s and not (contact and contact.latest_ns == reading.arrival_ns):
                late_m = closing_mps * (now_ns - reading.arrival_ns) / 1e9
                # A wall behind a person would delay the brake, so a farther return must agree more closely.
                sigma_m = min(person.distance_sigma_m, 0.2 * distance_m)
                window_m = (distance_m + late_m - 2.5 * sigma_m - 0.3, distance_m + late_m + 1.5 * sigma_m + 0.2)
                found_m = None
                if rays:
                    found_m = rays.distance(person.track, distance_m, window_m)
                elif struck and struck[0] is person:
                    found_m = distance_m + struck[1]
                if found_m is not None and window_m[0] < found_m < window_m[1]:
                    ratio = (found_m - late_m) / distance_m
                    contact = _extend(contact, reading.arrival_ns, found_m, ratio, closing_mps)
            if not contact:
                continue
            age_s = abs(now_ns - contact.latest_ns) / 1e9
            if age_s < (FADE_S if contact.proven else 2.5 * PROOF_S):
                self._contacts[person.track] = contact
                variance = person.distance_sigma_m**2
                weight = contact.proven * (1 - age_s / FADE_S) * variance / (variance + RETURN_SIGMA_M**2)
                gain = 1 + weight * (contact.ratio - 1)
                person.x_m, person.y_m, person.height_m = cam_x + gain * x, cam_y + gain * y, gain * person.height_m
                person.distance_sigma_m *= math.sqrt(1 - weight)


def _extend(contact: _Contact | None, arrival_ns: int, found_m: float, ratio: float, closing_mps: float) -> _Contact:
    """A stuck sensor agrees with everyone who passes through its reading, but does not close in with them."""
    if not contact:
        return _Contact(arrival_ns, found_m, arrival_ns, ratio)
    span_s = (arrival_ns - contact.first_ns) / 1e9
    if span_s < 0.95 * PROOF_S:
        contact.latest_ns, contact.ratio = arrival_ns, ratio
        return contact
    expected_m = closing_mps * span_s
    follows = abs(contact.first_m - found_m - expected_m) < 0.2 + 0.4 * abs(expected_m)
    return _Contact(arrival_ns, found_m, arrival_ns, ratio, proven=follows)


def _first_in_beam(echo: Echo, people: list[Person]) -> tuple[Person, float] | None:
    """The nearest person in the beam, and how much farther the return would put them."""
    first, first_m, heading_rad = None, math.inf, echo.heading_rad
    for person in people:
        x, y = person.x_m - echo.pose.xyz_m[0], person.y_m - echo.pose.xyz_m[1]
        own_m = max(math.hypot(x, y), 0.05)
        if own_m < first_m and abs(wrap(math.atan2(y, x) - heading_rad)) < echo.half_angle_rad + BODY_RADIUS_M / own_m:
            first, first_m = person, own_m
    return (first, echo.range_m + BODY_RADIUS_M - first_m) if first and echo.range_m else None


class _Rays:
    """A cloud's returns as the camera sees them."""

    def __init__(self, cloud: Cloud, camera: Camera) -> None:
        self._cloud = cloud
        x, y, self._z = cloud.xyz_m - np.array(camera.pose.xyz_m, np.float32)[:, None]
        self._x, self._y, self._bearings = x, y, np.arctan2(y, x)

    def distance(self, track: Track, distance_m: float, window_m: tuple[float, float]) -> float | None:
        """Of the nearest surface inside the person's box and the window."""
        figure = track.figure
        off = abs(self._bearings - figure.bearing_rad)
        rows = np.flatnonzero((off < 0.4 * figure.width_rad) | (off > math.tau - 0.4 * figure.width_rad))
        distances_m, z = np.hypot(self._x[rows], self._y[rows]), self._z[rows]
        keep = (distances_m > window_m[0]) & (distances_m < window_m[1]) & (z < -figure.head * distances_m)
        if not self._cloud.level_scan:
            # Ground in front of the person is below the box, and ground behind them is in its lowest part.
            above_m = self._cloud.clearance_m + STEEPEST_GRADE * abs(distances_m - distance_m)
            keep &= z > -figure.feet * distances_m + above_m
            if not figure.feet_cut:
                keep &= z > -(0.7 * figure.feet + 0.3 * figure.head) * distances_m
        distances_m = distances_m[keep]
        if not len(distances_m):
            return None
        return float(distances_m[distances_m < distances_m.min() + 0.4].mean()) + BODY_RADIUS_M
