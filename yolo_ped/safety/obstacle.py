"""What the range sensor alone may ask for: a warning when blinded, and an optional stop at low speed."""

import math

from yolo_ped.perception.clock import fresh
from yolo_ped.perception.range_sensor import Cloud, Echo
from yolo_ped.results import Level
from yolo_ped.safety.rule import RuleSettings, Threat
from yolo_ped.safety.vehicle import Corridor, VehicleSettings

READINGS_RUNNING = 3
SEEN_FOR_NS = 150_000_000
GONE_FOR_NS = 500_000_000
GRACE_NS = 3_000_000_000  # after a reset, in which to back away


class _Persistence:
    """A condition that must last to count, and be gone for a while to stop counting."""

    def __init__(self) -> None:
        self.threat: Threat | None = None
        self._count = self._first_ns = self._last_ns = 0

    def add(self, threat: Threat | None, now_ns: int) -> None:
        if threat:
            if not self._count or not fresh(self._last_ns, now_ns):
                self._count, self._first_ns = 0, now_ns
            self._count, self._last_ns = self._count + 1, now_ns
            if self.threat or (self._count >= READINGS_RUNNING and now_ns - self._first_ns >= SEEN_FOR_NS):
                self.threat = threat
        else:
            self._count = 0
            if abs(now_ns - self._last_ns) >= GONE_FOR_NS:
                self.threat = None


class Obstacles:
    def __init__(self, vehicle: VehicleSettings) -> None:
        self._vehicle = vehicle
        self._too_close, self._in_the_way = _Persistence(), _Persistence()
        self._latest_ns: int | None = None
        self._released_ns: int | None = None

    def release(self) -> None:
        self._in_the_way, self._released_ns = _Persistence(), self._latest_ns

    def add(self, reading: Echo | Cloud, settings: RuleSettings, corridor: Corridor, speed_mps: float | None) -> None:
        now_ns = self._latest_ns = reading.arrival_ns
        blinded = isinstance(reading, Echo) and not reading.range_m
        self._too_close.add(
            Threat(Level.WARN, "something too close to measure", None, 0, 0) if blinded else None, now_ns
        )
        # With no ego speed, the vehicle is taken to be at the limit.
        speed_mps = settings.obstacle_stop_mps if speed_mps is None else abs(speed_mps)
        excused = self._released_ns is not None and 0 <= now_ns - self._released_ns < GRACE_NS
        threat = None
        if settings.obstacle_stop_mps and speed_mps <= settings.obstacle_stop_mps and not excused:
            gap_m = self.gap_m(reading, corridor)
            reaction_s = settings.latency_s + 2 * SEEN_FOR_NS / 1e9
            needed_m = self._vehicle.stopping_distance_m(speed_mps, reaction_s) + self._vehicle.standoff_m
            # Slowing down shortens the distance needed, which is no reason to let go.
            held = self._in_the_way.threat
            if gap_m < needed_m or (held and gap_m < held.gap_m + 0.1):
                threat = Threat(
                    Level.BRAKE, "obstacle in the way", None, min(gap_m, held.gap_m if held else gap_m), speed_mps
                )
        self._in_the_way.add(threat, now_ns)

    def gap_m(self, reading: Echo | Cloud, corridor: Corridor) -> float:
        """From the leading bumper to the nearest return in its way."""
        vehicle = self._vehicle
        if isinstance(reading, Cloud):
            return reading.nearest(
                corridor.sign, corridor.end_m, vehicle.width_m / 2, vehicle.height_m, corridor.curvature
            )
        c, s = math.cos(reading.heading_rad), math.sin(reading.heading_rad)
        if corridor.sign * c < 0.5 or math.isinf(reading.range_m):
            return math.inf
        x_m, y_m = reading.pose.xyz_m[0] + c * reading.range_m, reading.pose.xyz_m[1] + s * reading.range_m
        gap_m, offset_m, _, _ = corridor.place(x_m, y_m, 0, 0)
        spread_m = reading.range_m * math.sin(min(reading.half_angle_rad, math.pi / 2))
        return max(gap_m, 0.0) if abs(offset_m) < vehicle.width_m / 2 + spread_m else math.inf

    def threat(self, now_ns: int) -> Threat | None:
        """A stop outlives its sensor: silence is not a clear way."""
        return self._in_the_way.threat or (self._too_close.threat if fresh(self._latest_ns, now_ns) else None)
