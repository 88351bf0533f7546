"""One run: the real pipeline watches a stage, and its alerts work the brakes."""

import math
from dataclasses import dataclass, replace

import numpy as np

from yolo_ped.perception.camera import Camera
from yolo_ped.perception.ego import STOPPED_MPS
from yolo_ped.perception.layout import SWEEP_FRAMES
from yolo_ped.pipeline import Pipeline, PipelineSettings
from yolo_ped.readings import Beam, Calibration, Frame, Motion
from yolo_ped.results import Level
from yolo_ped.simulation.chassis import Chassis
from yolo_ped.simulation.conditions import Conditions
from yolo_ped.simulation.eyes import Eyes
from yolo_ped.simulation.scenarios import BODY_RADIUS_M, IMPACT_S, Scenario, Stage

BEAM_RAD, BEAM_REACH_M, BEAM_SIGMA_M = math.radians(12), 60.0, 0.05
STUCK_M = {"near": 3.0, "far": 45.0}
DIVE_STEPS = 8
LONGEST_S = 4 * IMPACT_S
START_NS = 1_000_000_000


@dataclass(frozen=True)
class Setup:
    settings: PipelineSettings
    calibration: Calibration
    conditions: Conditions
    eyes: Eyes

    def describe(self) -> str:
        settings, conditions, mount = self.settings, self.conditions, self.settings.camera
        camera = Camera(mount, 0.0, (mount.image_width, mount.image_height), self.calibration, None)
        return (
            f"{self.eyes.description}\n"
            f"{camera.width}x{camera.height} at {conditions.rate_hz:g} Hz, focal length {camera.lens.fy:.0f} px, "
            f"{mount.height_m:g} m up, {mount.behind_bumper_m:g} m behind the bumper; "
            f"brakes {settings.vehicle.decel_mps2:g} m/s^2\n"
            f"policy {settings.policy.policy}; range {conditions.range_mode}; "
            f"{'with' if conditions.ego_speed else 'no'} ego speed"
        )


@dataclass(frozen=True)
class Outcome:
    braked: bool
    contact_mps: float | None  # the vehicle's speed, if it touched the person while moving


def beam_range_m(stage: Stage, sensor_x_m: float, time_s: float) -> float:
    """What a beam along the centre line reads: the nearest of the person and the parked cars within its cone."""
    x_m, y_m, _ = stage.person(time_s)
    slope = math.tan(BEAM_RAD / 2)
    ranges_m = [math.inf]
    if x_m > sensor_x_m and abs(y_m) - BODY_RADIUS_M < slope * (x_m - sensor_x_m):
        ranges_m.append(math.hypot(x_m - sensor_x_m, y_m) - BODY_RADIUS_M / 2)
    for car in stage.cars:
        ahead_m = max(car.x_m[0] - sensor_x_m, -car.y_m[1] / slope)
        if ahead_m <= car.x_m[1] - sensor_x_m:
            ranges_m.append(math.hypot(ahead_m, car.y_m[1]))
    return min(ranges_m) if min(ranges_m) < BEAM_REACH_M else math.inf


def beam(stamp_ns: int, range_m: float) -> Beam:
    return Beam(stamp_ns, stamp_ns, "proximity", range_m, 0.01, BEAM_REACH_M, BEAM_RAD)


def drive(setup: Setup, scenario: Scenario, speed_kmh: float, seed: int) -> Outcome:
    """The same seed gives the same errors under every policy, so that tables can be compared."""
    rng, eyes_rng = (
        np.random.default_rng([seed, round(speed_kmh * 10), part, *scenario.name.encode()]) for part in (0, 1)
    )
    settings, calibration, conditions, eyes = setup.settings, setup.calibration, setup.conditions, setup.eyes
    vehicle, mount = settings.vehicle, settings.camera
    stage = Stage(scenario, speed_kmh / 3.6, vehicle.width_m, vehicle.bumper_m)
    chassis = Chassis(vehicle, speed_kmh / 3.6)
    eyes.begin(stage, eyes_rng)
    pipeline = Pipeline(settings, eyes.detector)
    pipeline.on_calibration(calibration)
    pitch_error, yaw_error = rng.normal(0, conditions.mount_error_deg, 2).tolist()
    speed_gain = rng.normal(1, conditions.speed_error)
    cameras: dict[int, Camera] = {}

    def true_camera() -> Camera:
        dive = round(DIVE_STEPS * chassis.decel_mps2 / vehicle.decel_mps2)
        if dive not in cameras:
            pitch_deg = mount.pitch_deg + pitch_error + conditions.dive_deg * dive / DIVE_STEPS
            true = replace(mount, pitch_deg=pitch_deg, yaw_deg=mount.yaw_deg + yaw_error)
            cameras[dive] = Camera(true, vehicle.bumper_m, (mount.image_width, mount.image_height), calibration, None)
        return cameras[dive]

    # People do not step out in time with the frames, or with the policy's sweep.
    first_s = rng.uniform(0, SWEEP_FRAMES / conditions.rate_hz)
    chassis.advance(first_s)
    braked = False
    for index in range(int(LONGEST_S * conditions.rate_hz)):
        time_s = first_s + index / conditions.rate_hz
        now_ns = START_NS + round(time_s * 1e9)
        if conditions.ego_speed:
            pipeline.on_motion(Motion(now_ns, now_ns, speed_gain * chassis.speed_mps, 0.0))
        if conditions.range_mode == "beam":
            sensor_x_m = chassis.x_m + vehicle.bumper_m - settings.range.behind_bumper_m
            pipeline.on_beam(beam(now_ns, beam_range_m(stage, sensor_x_m, time_s) + rng.normal(0, BEAM_SIGMA_M)))
        elif conditions.range_mode in STUCK_M:
            pipeline.on_beam(beam(now_ns, STUCK_M[conditions.range_mode]))
        result = pipeline.process(Frame(now_ns, now_ns, "camera", eyes.look(true_camera(), chassis.x_m, time_s)))
        brake = result.alert.level is Level.BRAKE
        braked |= brake
        if brake and not scenario.wants_brake:
            break
        chassis.command(brake, time_s + settings.rule.latency_s)
        # Contact is looked for more finely than frames come, or a short vehicle could jump the person.
        parts = math.ceil(chassis.speed_mps / conditions.rate_hz / (2 * BODY_RADIUS_M))
        for part in range(1, parts + 1):
            chassis.advance(time_s + part / parts / conditions.rate_hz)
            x_m, y_m, _ = stage.person(chassis.time_s)
            ahead_m, behind_m = x_m - chassis.x_m - vehicle.bumper_m, chassis.x_m - vehicle.rear_m - x_m
            if math.hypot(max(ahead_m, behind_m, 0), max(abs(y_m) - vehicle.width_m / 2, 0)) < BODY_RADIUS_M:
                return Outcome(braked, chassis.speed_mps)
        outpaced = scenario.start_m is None and chassis.speed_mps <= stage.walk_mps
        if chassis.speed_mps < STOPPED_MPS or outpaced or not parts or behind_m > BODY_RADIUS_M:
            break
    return Outcome(braked, None)
