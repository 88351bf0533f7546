"""A built-in drive that needs no data: a person crosses ahead of a car."""

from collections.abc import Iterator

import numpy as np
from scipy.spatial.transform import Rotation

from yolo_ped.perception.camera import Camera, CameraSettings
from yolo_ped.perception.mounts import Pose
from yolo_ped.pipeline import PipelineSettings
from yolo_ped.readings import Frame, Motion, Reading, Transform
from yolo_ped.simulation.chassis import Chassis
from yolo_ped.simulation.conditions import STANDARD_SIZE, fit_out
from yolo_ped.simulation.drive import START_NS, beam, beam_range_m
from yolo_ped.simulation.scenarios import SCENARIOS, Stage
from yolo_ped.simulation.street import Street

SPEED_MPS = 30 / 3.6
BEGINS_S, BRAKES_S, ENDS_S = 1.5, 4.95, 6.1
FOV_DEG = 70.0
SEED = 3


def demo_readings(size: tuple[int, int] = STANDARD_SIZE, rate_hz: float = 20.0) -> Iterator[Reading]:
    """In arrival order. As in a recording, the car follows a script: it stops for the person whatever is decided."""
    camera_settings = CameraSettings(fov_deg=FOV_DEG, image_width=size[0], image_height=size[1])
    settings, calibration = fit_out(PipelineSettings(camera=camera_settings), None)
    vehicle = settings.vehicle
    camera = Camera(settings.camera, vehicle.bumper_m, size, calibration, None)
    stage = Stage(SCENARIOS[1], SPEED_MPS, vehicle.width_m, vehicle.bumper_m)
    street, chassis = Street(stage, np.random.default_rng(SEED)), Chassis(vehicle, SPEED_MPS)
    chassis.command(True, BRAKES_S)
    yield _transform(vehicle.base_frame, "camera_optical", camera.pose)
    yield _transform(vehicle.base_frame, "proximity", settings.range.pose(vehicle.bumper_m))
    for index in range(int((ENDS_S - BEGINS_S) * rate_hz)):
        time_s, now_ns = BEGINS_S + index / rate_hz, START_NS + round(index * 1e9 / rate_hz)
        chassis.advance(time_s)
        yield Motion(now_ns, now_ns, chassis.speed_mps, 0.0)
        yield beam(now_ns, beam_range_m(stage, chassis.x_m + vehicle.bumper_m, time_s))
        yield calibration
        yield Frame(now_ns, now_ns, "camera_optical", street.draw(camera, chassis.x_m, time_s))


def _transform(parent: str, child: str, pose: Pose) -> Transform:
    return Transform(parent, child, pose.xyz_m, tuple(Rotation.from_matrix(pose.rotation).as_quat().tolist()))
