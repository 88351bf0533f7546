"""What the range sensor says now: one beam (REP 117), or the returns of a scan or a cloud."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from yolo_ped.options import option
from yolo_ped.perception.clock import STALE_NS, fresh
from yolo_ped.perception.mounts import Mounts, Pose
from yolo_ped.readings import Beam, Points

ASSUMED_HEIGHT_M = 0.5
STEEPEST_GRADE = 0.1  # of the ground against the vehicle
GROUND_CELL_M = 0.5
FARTHEST_M = 200.0


@dataclass(frozen=True)
class RangeSettings:
    height_m: float = option(
        0.0,
        "Height of the range sensor above the ground, used when no transform gives it. 0 is unknown.",
        limits=(0, 20),
    )
    behind_bumper_m: float = option(
        0.0, "From the front bumper back to the sensor, with no transform.", limits=(-5, 30)
    )
    left_m: float = option(0.0, "From the centre line left to the sensor, with no transform.", limits=(-5, 5))
    yaw_deg: float = option(0.0, "Yaw, leftward, with no transform.", limits=(-180, 180))
    clearance_m: float = option(
        0.2, "Returns less than this above the ground are ground. Raising it overlooks low obstacles.", limits=(0.02, 2)
    )

    def pose(self, bumper_m: float) -> Pose:
        xyz_m = (bumper_m - self.behind_bumper_m, self.left_m, self.height_m or ASSUMED_HEIGHT_M)
        return Pose.from_angles(xyz_m, yaw_deg=self.yaw_deg)


@dataclass(frozen=True)
class Echo:
    """A valid beam. `range_m` is 0 for something too close to measure, and infinite for nothing in reach."""

    arrival_ns: int
    pose: Pose
    range_m: float
    reach_m: float
    half_angle_rad: float

    @property
    def heading_rad(self) -> float:
        return math.atan2(self.pose.rotation[1][0], self.pose.rotation[0][0])

    def segment_m(self, ground_z_m: float) -> list[tuple[float, float, float]]:
        """From the sensor to its return, or to the end of its reach."""
        length_m = min(self.range_m, FARTHEST_M, self.reach_m)
        (x, y, z), (a, b, c) = self.pose.xyz_m, self.pose.rotation
        z += ground_z_m
        return [(x, y, z), (x + length_m * a[0], y + length_m * b[0], z + length_m * c[0])]


@dataclass(frozen=True)
class Cloud:
    arrival_ns: int
    pose: Pose
    own_xyz_m: np.ndarray
    clearance_m: float

    @cached_property
    def xyz_m(self) -> np.ndarray:
        """(3, n), in the base frame with z from the ground."""
        xyz_m = np.array(self.pose.rotation, np.float32) @ self.own_xyz_m.T
        return xyz_m + np.array(self.pose.xyz_m, np.float32)[:, None]

    @cached_property
    def level_scan(self) -> bool:
        """A plane parallel to the ground has no ground returns, however low it is."""
        return abs(self.pose.rotation[2][2]) > 0.9999 and not self.own_xyz_m[:, 2].any()

    def nearest(self, sign: int, from_m: float, half_width_m: float, top_m: float, curvature: float) -> float:
        """How far past x = `from_m`, ahead (`sign` 1) or behind (-1), the first obstacle in the lane is."""
        x, y, z = self.xyz_m
        rows = np.flatnonzero(abs(y - curvature / 2 * (x * x + y * y - from_m**2)) < half_width_m)
        gaps_m, z = sign * (x[rows] - from_m), z[rows]
        inside = (gaps_m > 0) & (gaps_m < FARTHEST_M)
        gaps_m, z = gaps_m[inside], z[inside]
        if len(z) and not self.level_scan:
            # The ground is the lowest return of each cell, as far as a slope could have put it there.
            cells = (gaps_m / GROUND_CELL_M).astype(np.intp)
            lowest_m = np.full(cells.max() + 1, np.inf, np.float32)
            np.minimum.at(lowest_m, cells, z)
            rise_m = STEEPEST_GRADE * (gaps_m + abs(from_m) / 2)
            above_m = z - np.clip(lowest_m[cells], -rise_m, rise_m)
            gaps_m = gaps_m[(above_m > self.clearance_m) & (above_m < top_m)]
        return float(gaps_m.min()) if len(gaps_m) else math.inf


class RangeSensor:
    def __init__(self, settings: RangeSettings, bumper_m: float, mounts: Mounts) -> None:
        self._settings, self._mounts, self._default_pose = settings, mounts, settings.pose(bumper_m)
        self.latest: Echo | Cloud | None = None
        self.mount_assumed = False
        self._invalid_ns: int | None = None  # set while the newest reading is an invalid one

    def _pose(self, frame_id: str) -> Pose:
        pose = self._mounts.find(frame_id)
        self.mount_assumed = not pose and not self._settings.height_m
        return pose or self._default_pose

    def add_beam(self, beam: Beam) -> str | None:
        """Why the reading was discarded, if it was."""
        range_m, low_m, high_m = beam.range_m, beam.min_range_m, beam.max_range_m
        if math.isinf(range_m):
            range_m = max(range_m, 0.0)
        elif not low_m <= range_m <= high_m or low_m == high_m or range_m <= 0:
            self._invalid_ns = beam.arrival_ns
            return "NaN" if math.isnan(range_m) else "outside min_range to max_range"
        elif range_m == high_m:
            range_m = math.inf
        half_angle_rad = beam.field_of_view_rad / 2 if 0 < beam.field_of_view_rad < math.tau else 0.0
        self.latest = Echo(beam.arrival_ns, self._pose(beam.frame_id), range_m, high_m, half_angle_rad)
        self._invalid_ns = None
        return None

    def add_points(self, points: Points) -> None:
        if points.frame_id.lstrip("/") == self._mounts.base_frame:
            pose, self.mount_assumed = self._mounts.base_pose, False
        else:
            pose = self._pose(points.frame_id)
        self.latest = Cloud(points.arrival_ns, pose, points.xyz_m, self._settings.clearance_m)
        self._invalid_ns = None

    def reading(self, now_ns: int) -> Echo | Cloud | None:
        """None when stale or invalid."""
        usable = self.latest and self._invalid_ns is None and fresh(self.latest.arrival_ns, now_ns)
        return self.latest if usable else None

    def problem(self, now_ns: int) -> str | None:
        if self.latest and fresh(self.latest.arrival_ns, now_ns):
            if self.mount_assumed and isinstance(self.latest, Cloud):
                return "assumed range mount: publish the sensor's static transform, or set range.height_m"
            return None
        if fresh(self._invalid_ns, now_ns):
            return "range readings are invalid: check the sensor, and its min_range and max_range"
        if self.latest:
            return f"no range reading for {STALE_NS / 1e9:g} s: check the range sensor"
        return "no range reading yet: check the range topic and its type"
