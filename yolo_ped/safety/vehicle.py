"""The vehicle's size and brakes, and the ground that it is about to cover."""

import math
from dataclasses import dataclass

from yolo_ped.options import option
from yolo_ped.perception.camera import clamp
from yolo_ped.results import Line


@dataclass(frozen=True)
class VehicleSettings:
    base_frame: str = option(
        "base_link", "The frame of positions and mounts, at the point that does not slip sideways."
    )
    base_height_m: float = option(0.0, "Height of the base frame above the ground.", limits=(-5, 10))
    width_m: float = option(1.82, "Overall width.", limits=(0.05, 10))
    height_m: float = option(1.6, "Overall height. Range returns above it are no obstacle.", limits=(0.05, 10))
    bumper_m: float = option(3.7, "From the base frame forward to the front bumper.", limits=(0, 30))
    rear_m: float = option(1.0, "From the base frame back to the rear bumper.", limits=(0, 30))
    decel_mps2: float = option(9.0, "Full braking deceleration. Overstating it brakes too late.", limits=(0.1, 15))
    jerk_mps3: float = option(30.0, "How fast the deceleration builds up.", limits=(0.1, 1000))
    delay_s: float = option(0.2, "From the brake command to the first deceleration.", limits=(0, 5))
    standoff_m: float = option(1.0, "Anyone this near the bumper holds the brake, even at rest.", limits=(0, 20))
    on_fault: str = option("warn", "The level that a FAULT gives.", choices=("warn", "brake"))

    @property
    def lag_s(self) -> float:
        """The brakes act as if they came on fully after this long."""
        return self.delay_s + self.decel_mps2 / (2 * self.jerk_mps3)

    def stopping_distance_m(self, speed_mps: float, reaction_s: float) -> float:
        return abs(speed_mps) * (reaction_s + self.lag_s) + speed_mps**2 / (2 * self.decel_mps2)

    def stopping_time_s(self, speed_mps: float) -> float:
        return self.lag_s + abs(speed_mps) / self.decel_mps2

    def end_m(self, sign: int) -> float:
        """The x of the bumper that leads, going forward (1) or backward (-1)."""
        return self.bumper_m if sign > 0 else -self.rear_m


class Corridor:
    """The path of the leading bumper's middle, which in a turn runs outside the base's own."""

    def __init__(self, vehicle: VehicleSettings, sign: int, curvature: float) -> None:
        self.sign, self.end_m = sign, vehicle.end_m(sign)
        self.curvature = curvature if abs(curvature) > 1e-4 else 0.0
        if self.curvature:
            self._radius_m = math.copysign(math.hypot(1 / curvature, self.end_m), curvature)
            self._start_rad = math.atan(self.end_m * curvature)

    def place(self, x_m: float, y_m: float, vx_mps: float, vy_mps: float) -> tuple[float, float, float, float]:
        """The gap from the bumper along the path, the offset to its left, and the rates of both over the ground."""
        k = self.curvature
        if not k:
            return self.sign * (x_m - self.end_m), y_m, self.sign * vx_mps, vy_mps
        angle = math.atan2(k * x_m, 1 - k * y_m)
        c, s = math.cos(angle), math.sin(angle)
        offset_m = self._radius_m - math.copysign(math.hypot(x_m, y_m - 1 / k), k)
        gap_m = self.sign * (angle - self._start_rad) * self._radius_m
        return gap_m, offset_m, self.sign * (c * vx_mps + s * vy_mps), c * vy_mps - s * vx_mps

    def across(self, gap_m: float, half_width_m: float) -> Line:
        """Its left edge and its right one, this far from the bumper."""
        if not self.curvature:
            return [(self.end_m + self.sign * gap_m, side_m) for side_m in (half_width_m, -half_width_m)]
        angle = self._start_rad + self.sign * clamp(gap_m / self._radius_m, -2.0, 2.0)
        sin, cos, centre_m = math.sin(angle), math.cos(angle), 1 / self.curvature
        left_m, right_m = self._radius_m - half_width_m, self._radius_m + half_width_m
        return [(left_m * sin, centre_m - left_m * cos), (right_m * sin, centre_m - right_m * cos)]

    def outline(self, length_m: float, half_width_m: float) -> Line:
        gaps_m = [length_m * i / 6 for i in range(7)] if self.curvature else [0.0, length_m]
        left, right = zip(*[self.across(gap_m, half_width_m) for gap_m in gaps_m], strict=True)
        return [*left, *reversed(right)]
