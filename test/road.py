"""A pipeline on a scripted road, with exact boxes in place of a network."""

import math
from dataclasses import dataclass, replace

import numpy as np

from yolo_ped.network.facts import Facts
from yolo_ped.perception.camera import Camera
from yolo_ped.pipeline import Pipeline
from yolo_ped.readings import Beam, Frame, Motion
from yolo_ped.settings import load_settings
from yolo_ped.simulation.conditions import fit_out
from yolo_ped.simulation.eyes import true_box

FACTS = Facts(("person",), ((80, 520), (36, 220), (18, 90)), 0.3)
BUMPER_M = 3.7
SECOND = 10**9


@dataclass
class Walker:
    """Over the ground, in the frame that the base had at the start."""

    x_m: float
    y_m: float = 0.0
    vx_mps: float = 0.0
    vy_mps: float = 0.0
    height_m: float = 1.75


class Boxes:
    """Reports those of its boxes that the plan searches for."""

    description = "exact boxes"

    def __init__(self, facts=FACTS):
        self.facts, self.xyxy, self.warmed, self.score = facts, [], [], 1.0

    def warm(self, runs):
        self.warmed.append(list(runs))

    def run(self, bgr, plan, min_score):
        return [(*map(float, box), self.score, 0) for box in self.xyxy if plan.covers(box)]


def beam(now_ns, range_m, min_range_m=0.2, max_range_m=60.0):
    return Beam(now_ns, now_ns, "proximity", range_m, min_range_m, max_range_m, 0.2)


class Road:
    """Change its attributes between calls of `drive`. Keywords are parameters, with `__` for a dot."""

    def __init__(self, *walkers, speed_mps=0.0, rate_hz=20, calibration=None, **parameters):
        overrides = {"policy": "all"} | {name.replace("__", "."): value for name, value in parameters.items()}
        self.settings, self.calibration = fit_out(load_settings(None, overrides).pipeline, calibration)
        self.walkers, self.speed_mps, self.rate_hz = list(walkers), speed_mps, rate_hz
        self.yaw_rate_rps, self.twist, self.range_m = 0.0, True, math.inf
        self.x_m = self.y_m = self.heading_rad = 0.0
        self.now_ns = 10 * SECOND
        self.detector = Boxes()
        self.pipeline = Pipeline(self.settings, self.detector)
        self.pipeline.feed(self.calibration)
        self.size = (self.settings.camera.image_width, self.settings.camera.image_height)
        self.tilt()
        self._shade = 100

    def tilt(self, degrees=0.0):
        """Pitch the true camera down against the mount that the pipeline was told."""
        mount = replace(self.settings.camera, pitch_deg=self.settings.camera.pitch_deg + degrees)
        self.camera = Camera(mount, self.settings.vehicle.bumper_m, self.size, self.calibration, None)
        return self

    def place(self, walker):
        x, y, c, s = (
            walker.x_m - self.x_m,
            walker.y_m - self.y_m,
            math.cos(self.heading_rad),
            math.sin(self.heading_rad),
        )
        return c * x + s * y, c * y - s * x

    def frame(self, **changes):
        boxes = filter(None, (true_box(self.camera, *self.place(w), w.height_m) for w in self.walkers))
        clipped = (np.clip(box, 0, self.size * 2) for box in boxes)
        self.detector.xyxy = [box for box in clipped if (box[2:] - box[:2] > 3).all()]
        self._shade ^= 1
        bgr = np.broadcast_to(np.uint8(self._shade), (*self.size[::-1], 3))
        return replace(Frame(self.now_ns, self.now_ns, "camera", bgr), **changes)

    def advance(self):
        """Move on by one frame's time, and send everything but the frame."""
        step_s = 1 / self.rate_hz
        self.now_ns += round(SECOND * step_s)
        midway_rad = self.heading_rad + self.yaw_rate_rps * step_s / 2
        self.x_m += self.speed_mps * step_s * math.cos(midway_rad)
        self.y_m += self.speed_mps * step_s * math.sin(midway_rad)
        self.heading_rad += self.yaw_rate_rps * step_s
        for walker in self.walkers:
            walker.x_m += walker.vx_mps * step_s
            walker.y_m += walker.vy_mps * step_s
        if self.twist:
            self.pipeline.feed(Motion(self.now_ns, self.now_ns, self.speed_mps, self.yaw_rate_rps))
        if self.range_m is not None:
            reading = self.range_m(self) if callable(self.range_m) else self.range_m
            self.pipeline.feed(beam(self.now_ns, reading) if isinstance(reading, float) else reading)

    def step(self, **changes):
        self.advance()
        return self.pipeline.process(self.frame(**changes))

    def drive(self, seconds, **changes):
        return [self.step(**changes) for _ in range(round(seconds * self.rate_hz))]

    def until(self, level, seconds=10):
        for _ in range(round(seconds * self.rate_hz)):
            if (result := self.step()).alert.level >= level:
                return result
        raise AssertionError(f"no {level.name} in {seconds} s")

    def wait(self, seconds):
        """The alerts while the camera is silent."""
        alerts = []
        for _ in range(round(seconds * self.rate_hz)):
            self.advance()
            alerts.append(self.pipeline.tick(self.now_ns))
        return alerts


def levels(results):
    return {result.alert.level for result in results}
