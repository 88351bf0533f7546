"""One alert from the people, the range sensor and the health of every input."""

import math

from yolo_ped.perception.camera import Camera
from yolo_ped.perception.ego import STOPPED_MPS, Ego
from yolo_ped.perception.plan import Plan
from yolo_ped.perception.range_sensor import Cloud, Echo, RangeSensor
from yolo_ped.perception.ranging import Person
from yolo_ped.results import Alert, FrameResult, Health, Level, Sighting
from yolo_ped.safety.decision import Decision
from yolo_ped.safety.health import Results
from yolo_ped.safety.obstacle import Obstacles
from yolo_ped.safety.rule import Rule, RuleSettings, Threat
from yolo_ped.safety.vehicle import Corridor, VehicleSettings

UNKNOWN_SPEED_CORRIDOR_M = 10.0


class Supervisor:
    def __init__(self, vehicle: VehicleSettings, ego: Ego, range_sensor: RangeSensor) -> None:
        self._vehicle, self._ego, self._range = vehicle, ego, range_sensor
        self.results = Results()
        self._decision, self._obstacles = Decision(vehicle), Obstacles(vehicle)
        self._facing = 1
        self._heads: tuple[int, ...] = ()
        self._camera_problems: list[str] = []
        self._latency_s = self._camera_x_m = 0.0

    def release(self) -> None:
        self._decision.release()
        self._obstacles.release()

    def _course(self, now_ns: int) -> tuple[float | None, Corridor]:
        """The speed and the corridor. At rest, or with no speed, the corridor lies where the camera looks."""
        motion = self._ego.motion(now_ns)
        speed_mps = motion.speed_mps if motion else None
        sign = self._facing if abs(speed_mps or 0.0) < STOPPED_MPS else 1 if (speed_mps or 0.0) > 0 else -1
        return speed_mps, Corridor(self._vehicle, sign, self._ego.curvature(now_ns))

    def range_ahead_m(self, reading: Echo | Cloud | None) -> float | None:
        """A beam's own reading, or how far from the sensor the first obstacle is in the lane that the camera faces."""
        if not isinstance(reading, Cloud):
            return reading.range_m if reading else None
        vehicle, end_m = self._vehicle, self._vehicle.end_m(self._facing)
        gap_m = reading.nearest(self._facing, end_m, vehicle.width_m / 2, vehicle.height_m, 0.0)
        return max(gap_m + self._facing * (end_m - reading.pose.xyz_m[0]), 0.0)

    def sense(self, settings: RuleSettings) -> None:
        """Take the range sensor's newest reading."""
        if reading := self._range.latest:
            speed_mps, corridor = self._course(reading.arrival_ns)
            self._obstacles.add(reading, settings, corridor, speed_mps)

    def see(
        self,
        people: list[Person],
        plan: Plan,
        camera: Camera,
        period_s: float,
        settings: RuleSettings,
        now_ns: int,
        *,
        trusted: bool,
    ) -> None:
        self._facing = 1 if math.cos(camera.heading_rad) >= 0 else -1
        self._camera_x_m = camera.pose.xyz_m[0]
        self._heads, self._camera_problems, self._latency_s = plan.heads, camera.problems, settings.latency_s
        speed_mps, corridor = self._course(now_ns)
        rule = Rule(settings, self._vehicle, corridor, speed_mps, period_s, people)
        self._decision.see(people, rule, now_ns / 1e9, speed_mps, trusted=trusted)

    def result(
        self,
        stamp_ns: int,
        plan: Plan,
        sightings: tuple[Sighting, ...],
        range_m: float | None,
        settings: RuleSettings,
        now_ns: int,
    ) -> FrameResult:
        """The alert, with the geometry that explains it."""
        speed_mps, corridor = self._course(now_ns)
        vehicle, length_m = self._vehicle, UNKNOWN_SPEED_CORRIDOR_M
        half_m = vehicle.width_m / 2 + settings.side_margin_m
        stopping_m = stop_line_m = beam_m = None
        if speed_mps is not None:
            stopping_m = vehicle.stopping_distance_m(speed_mps, settings.latency_s)
            stop_line_m = corridor.across(stopping_m, half_m)
            length_m = stopping_m + abs(speed_mps) * settings.warn_ahead_s + vehicle.standoff_m
        if isinstance(echo := self._range.reading(now_ns), Echo):
            beam_m = echo.segment_m(-vehicle.base_height_m)
        return FrameResult(
            stamp_ns,
            plan,
            sightings,
            self.alert(now_ns),
            range_m,
            speed_mps,
            stopping_m,
            corridor.outline(length_m, half_m),
            vehicle.base_frame.lstrip("/"),
            -vehicle.base_height_m,
            self._camera_x_m,
            stop_line_m,
            beam_m,
        )

    def alert(self, now_ns: int) -> Alert:
        fault = self.results.fault(now_ns)
        found = (fault or self.results.doubt, self._range.problem(now_ns), self._ego.problem(now_ns))
        problems = (*filter(None, found), *self._camera_problems)
        health = Health.FAULT if fault else Health.DEGRADED if problems else Health.OK
        speed_mps, corridor = self._course(now_ns)
        reading = self._range.reading(now_ns) if self._decision.holding else None
        blocked = reading is not None and self._obstacles.gap_m(reading, corridor) < self._vehicle.standoff_m
        level, threat = self._decision.level(now_ns / 1e9, speed_mps, fault=bool(fault), blocked=blocked)
        decision = self._decision
        reason = _describe(threat, held=decision.holding) if threat else _describe_clear(decision.nearest_in_path)
        obstacle = self._obstacles.threat(now_ns)
        if obstacle and obstacle.level > level:
            level, threat, reason = obstacle.level, obstacle, _describe(obstacle, held=False)
        if fault and level < Level.BRAKE:
            level, threat, reason = Level[self._vehicle.on_fault.upper()], None, fault
        frame_ns = self.results.frame_ns
        age_s = None if frame_ns is None else max(now_ns - frame_ns, 0) / 1e9
        if not threat:
            return Alert(level, reason, health, problems, heads=self._heads, result_age_s=age_s)
        ttc_s = decel_mps2 = None
        if threat.closing_mps > STOPPED_MPS:
            room_m = threat.gap_m - threat.closing_mps * (self._latency_s + self._vehicle.lag_s)
            ttc_s, decel_mps2 = threat.gap_m / threat.closing_mps, threat.closing_mps**2 / (2 * max(room_m, 0.1))
        return Alert(
            level, reason, health, problems, threat.track_id, threat.gap_m, ttc_s, decel_mps2, self._heads, age_s
        )


def _describe_clear(nearest: Threat | None) -> str:
    if not nearest:
        return "no one seen in the path"
    return f"watching a person in the path, {nearest.gap_m:.1f} m from the bumper"


def _describe(threat: Threat, *, held: bool) -> str:
    if held:
        return f"holding the brake for track {threat.track_id}"
    return f"{threat.what}, {threat.gap_m:.1f} m from the bumper" if threat.gap_m else threat.what
