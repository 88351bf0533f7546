"""The vehicle's own motion."""

import math

from yolo_ped.perception.camera import clamp
from yolo_ped.perception.clock import fresh
from yolo_ped.readings import Motion

STOPPED_MPS, FASTEST_MPS = 0.1, 100.0
FASTEST_TURN_RPS = 20.0
STEERING_SMOOTHING_S = 0.15  # a gyro's noise would swing the far end of the corridor by a lane
TIGHTEST_CURVATURE = 1.0


class SeenRest(Motion):
    """No motion, by the camera's word alone."""


class Ego:
    def __init__(self) -> None:
        self._latest: Motion | None = None
        self._yaw_rate_rps = 0.0
        self._rest: SeenRest | None = None

    def add(self, motion: Motion) -> bool:
        """False if it makes no sense, and so was left out."""
        if not (abs(motion.speed_mps) < FASTEST_MPS and abs(motion.yaw_rate_rps) < FASTEST_TURN_RPS):
            return False
        step_s = abs(motion.arrival_ns - self._latest.arrival_ns) / 1e9 if self._latest else math.inf
        self._yaw_rate_rps += (motion.yaw_rate_rps - self._yaw_rate_rps) * min(step_s / STEERING_SMOOTHING_S, 1.0)
        self._latest = motion
        return True

    def see(self, standing: bool, arrival_ns: int) -> None:
        """What the camera says, which counts only while nothing is measured."""
        self._rest = SeenRest(arrival_ns, arrival_ns, 0.0, 0.0) if standing else None

    def is_measured(self, now_ns: int) -> bool:
        return self._latest is not None and fresh(self._latest.arrival_ns, now_ns)

    def motion(self, now_ns: int) -> Motion | None:
        if self.is_measured(now_ns):
            return self._latest
        return self._rest if self._rest and fresh(self._rest.arrival_ns, now_ns) else None

    def curvature(self, now_ns: int) -> float:
        """Of the base's path, in 1/m, positive with the centre on the left. Straight when unknown or barely moving."""
        motion = self.motion(now_ns)
        if not motion or abs(motion.speed_mps) < 0.2:
            return 0.0
        return clamp(self._yaw_rate_rps / motion.speed_mps, -TIGHTEST_CURVATURE, TIGHTEST_CURVATURE)

    def problem(self, now_ns: int) -> str | None:
        if self._latest and not self.is_measured(now_ns):
            return "ego motion has stopped coming: check the twist or odometry publisher"
        return None
