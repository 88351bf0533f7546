"""Two ways to see a stage: modelled boxes for many quick runs, and drawn frames for the real detector."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Protocol

import numpy as np

from yolo_ped.network.decode import Candidate
from yolo_ped.network.facts import Facts
from yolo_ped.perception.camera import Camera
from yolo_ped.perception.classes import class_ids
from yolo_ped.perception.detections import Box, clipped
from yolo_ped.perception.plan import Detector, Plan, Run
from yolo_ped.pipeline import PipelineSettings
from yolo_ped.simulation.conditions import DRIFT_S, Conditions, edge_unit_px
from yolo_ped.simulation.scenarios import Stage
from yolo_ped.simulation.street import Street

HALF_WIDTH, HALF_DEPTH = 0.16, 0.06  # of a box, in heights
SLICES = 5
LEAST_VISIBLE = 0.5


class Eyes(Protocol):
    detector: Detector
    description: str

    def begin(self, stage: Stage, rng: np.random.Generator) -> None: ...

    def look(self, camera: Camera, x_m: float, time_s: float) -> np.ndarray:
        """The frame from the camera as it truly points, with the base at `x_m`."""


def true_box(
    camera: Camera, x_m: float, y_m: float, height_m: float, sides: tuple[float, float] = (-1, 1)
) -> Box | None:
    """Of a person at a place in the base frame, not clipped. `sides` is the part of their width that shows."""
    cam_x, cam_y, cam_z = camera.pose.xyz_m
    distance_m = max(math.hypot(x_m - cam_x, y_m - cam_y) - HALF_DEPTH * height_m, 0.05)
    bearing, half = math.atan2(y_m - cam_y, x_m - cam_x), math.atan(HALF_WIDTH * height_m / distance_m)
    top, bottom = (cam_z - height_m) / distance_m, cam_z / distance_m
    head, feet = camera.pixel(bearing, top), camera.pixel(bearing, bottom)
    right, left = (camera.pixel(bearing + side * half, (top + bottom) / 2) for side in sides)
    return (left[0], head[1], right[0], feet[1]) if head and feet and left and right else None


class ModelledEyes:
    """Also the detector: it reports a noisy box only where the plan's heads and regions would have found it."""

    def __init__(self, facts: Facts, settings: PipelineSettings, conditions: Conditions) -> None:
        *coarse, (_, tallest_px) = facts.bands_px
        self.facts = replace(facts, bands_px=(*coarse, (conditions.smallest_px, tallest_px)))
        self._conditions = conditions
        self.detector: Detector = self
        self.description = f"modelled boxes from {conditions.smallest_px:g} px tall: {conditions.noise}"
        self._shape = (settings.camera.image_height, settings.camera.image_width, 3)
        self._smallest_px = conditions.smallest_px * max(settings.camera.image_width / settings.policy.max_width, 1.0)
        self._class_id = min(class_ids(settings.classes, facts.names)[1])

    def begin(self, stage: Stage, rng: np.random.Generator) -> None:
        self._stage, self._rng = stage, rng
        self._fixed, self._drift = (rng.standard_normal((2, 4)) * [[self._conditions.noise.fixed], [1]]).tolist()
        self._missing = 0
        self._pictures = [np.broadcast_to(np.uint8(grey), self._shape) for grey in (120, 121)]  # not frozen

    def look(self, camera: Camera, x_m: float, time_s: float) -> np.ndarray:
        errors, missed = self._errors(), self._missed()
        self._box = None if missed else self._seen(camera, x_m, time_s, errors)
        self._pictures.reverse()
        return self._pictures[0]

    def _errors(self) -> list[float]:
        noise, draws = self._conditions.noise, self._rng.standard_normal(8).tolist()
        kept = math.exp(-1 / (DRIFT_S * self._conditions.rate_hz))
        new = math.sqrt(1 - kept * kept)
        self._drift = [kept * drift + new * draws[i] for i, drift in enumerate(self._drift)]
        return [self._fixed[i] + noise.drifting * self._drift[i] + noise.white * draws[4 + i] for i in range(4)]

    def _missed(self) -> bool:
        noise = self._conditions.noise
        burst = max(round(noise.burst_s * self._conditions.rate_hz), 1)
        draw = self._rng.random()
        if not self._missing and draw * (burst * (1 - noise.miss_rate) + noise.miss_rate) < noise.miss_rate:
            self._missing = burst
        missed, self._missing = self._missing > 0, max(self._missing - 1, 0)
        return missed

    def _seen(self, camera: Camera, x_m: float, time_s: float, errors: list[float]) -> Box | None:
        person_x, person_y, _ = self._stage.person(time_s)
        height_m = self._stage.scenario.height_m
        sides = self._unhidden(camera, x_m, person_x, person_y) if self._stage.cars else (-1, 1)
        box = sides and true_box(camera, person_x - x_m, person_y, height_m, sides)
        if not box or box[3] - box[1] < self._smallest_px:
            return None
        x0, y0, x1, y1 = box
        across, down = min(x1, camera.width) - max(x0, 0), min(y1, camera.height) - max(y0, 0)
        if across < LEAST_VISIBLE * (x1 - x0) or down < LEAST_VISIBLE * (y1 - y0):
            return None
        unit_px = edge_unit_px(down)
        # An edge beyond the border stays on it.
        x0, y0, x1, y1 = (edge + unit_px * error for edge, error in zip(box, errors, strict=True))
        return clipped(x0, y0, max(x1, x0 + 1), y1, camera.width, camera.height)

    def _unhidden(self, camera: Camera, x_m: float, person_x: float, person_y: float) -> tuple[float, float] | None:
        """The part of the person's width, at the shoulders, that no parked car hides."""
        cam_x, cam_y, cam_z = camera.pose.xyz_m
        height_m, eye = self._stage.scenario.height_m, (x_m + cam_x, cam_y, cam_z)
        shown = []
        for i in range(SLICES):
            side = (2 * i + 1) / SLICES - 1
            point = (person_x, person_y + side * HALF_WIDTH * height_m, 0.8 * height_m)
            if not any(car.hides(eye, point) for car in self._stage.cars):
                shown.append(side)
        return (shown[0] - 1 / SLICES, shown[-1] + 1 / SLICES) if len(shown) >= LEAST_VISIBLE * SLICES else None

    def warm(self, runs: Iterable[Run]) -> None:
        """Nothing needs compiling."""

    def run(self, bgr: np.ndarray, plan: Plan, min_score: float) -> list[Candidate]:
        return [(*self._box, 1.0, self._class_id)] if self._box and plan.covers(self._box) else []


class DrawnEyes:
    def __init__(self, detector: Detector) -> None:
        self.detector, self.description = detector, f"drawn frames: {detector.description}"

    def begin(self, stage: Stage, rng: np.random.Generator) -> None:
        self._street = Street(stage, rng)

    def look(self, camera: Camera, x_m: float, time_s: float) -> np.ndarray:
        return self._street.draw(camera, x_m, time_s)
