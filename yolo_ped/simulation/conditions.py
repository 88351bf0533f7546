"""What the simulated sensors get wrong, and the camera that they stand for."""

import math
from dataclasses import dataclass, replace

from yolo_ped.perception.camera import ASSUMED_HEIGHT_M
from yolo_ped.pipeline import PipelineSettings
from yolo_ped.readings import Calibration

RANGE_MODES = ("beam", "near", "far", "absent")
STANDARD_SIZE = (832, 480)


@dataclass(frozen=True)
class BoxNoise:
    """Each edge of a box errs by the sum of three parts, given in units of `edge_unit_px`."""

    white: float = 1.0
    drifting: float = 1.0  # correlated over DRIFT_S
    fixed: float = 0.0  # for the whole of a run
    miss_rate: float = 0.1
    burst_s: float = 2 / 30

    def __str__(self) -> str:
        return (
            f"edges err by {self.white:.2f} white, {self.drifting:.2f} drifting and {self.fixed:.2f} fixed units of "
            f"0.7 px + 1.5% of height; {self.miss_rate:.1%} missed, {self.burst_s:.2f} s at a time"
        )


DRIFT_S = 0.3


def edge_unit_px(height_px: float) -> float:
    return 0.7 + 0.015 * height_px


@dataclass(frozen=True)
class Conditions:
    rate_hz: float = 30.0
    range_mode: str = "beam"
    ego_speed: bool = True
    noise: BoxNoise = BoxNoise()
    smallest_px: float = 20.0
    mount_error_deg: float = 0.3  # one sigma, of pitch and of yaw
    dive_deg: float = 1.0  # under full braking
    speed_error: float = 0.02


def fit_out(settings: PipelineSettings, calibration: Calibration | None) -> tuple[PipelineSettings, Calibration]:
    """The user's camera, with whatever they left out taken from the standard one."""
    camera = settings.camera
    own_size = (calibration.width, calibration.height) if calibration else (0, 0)
    width, height = next(s for s in ((camera.image_width, camera.image_height), own_size, STANDARD_SIZE) if all(s))
    camera = replace(camera, height_m=camera.height_m or ASSUMED_HEIGHT_M, image_width=width, image_height=height)
    focal_px = width / 2 / math.tan(math.radians(camera.fov_deg) / 2)
    pinhole = Calibration(width, height, (focal_px, 0, width / 2, 0, focal_px, height / 2, 0, 0, 1))
    return replace(settings, camera=camera), calibration or pinhole
