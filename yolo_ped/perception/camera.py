"""The camera on the vehicle: from pixels to directions over the ground, and back."""

import math
from dataclasses import dataclass
from functools import cached_property

from yolo_ped.options import option
from yolo_ped.perception.lens import FISHEYE_MODELS, POLYNOMIAL_MODELS, Lens, matrix_of
from yolo_ped.perception.mounts import Pose
from yolo_ped.perception.plan import View
from yolo_ped.readings import Calibration

ASSUMED_HEIGHT_M = 1.3
LOWEST_MOUNT_M = 0.05


@dataclass(frozen=True)
class CameraSettings:
    frame: str = option("", "The camera's frame in the static transforms. Empty takes it from the images.")
    height_m: float = option(
        0.0, "Height of the lens above the ground, used when no transform gives it. 0 is unknown.", limits=(0, 20)
    )
    behind_bumper_m: float = option(1.8, "From the front bumper back to the lens, with no transform.", limits=(-5, 30))
    left_m: float = option(0.0, "From the centre line left to the lens, with no transform.", limits=(-5, 5))
    roll_deg: float = option(0.0, "Roll, right side down, with no transform.", limits=(-45, 45))
    pitch_deg: float = option(0.0, "Pitch, downward, with no transform.", limits=(-60, 60))
    yaw_deg: float = option(0.0, "Yaw, leftward, with no transform. 180 looks backward.", limits=(-180, 180))
    fov_deg: float = option(90.0, "Horizontal field of view, assumed when there is no calibration.", limits=(5, 170))
    rectified: bool = option(False, "The images are already undistorted, so use P and ignore D.")
    image_width: int = option(0, "Image width, to warm up before the first frame. 0 waits for it.", limits=(0, 16384))
    image_height: int = option(0, "Image height, for the same purpose.", limits=(0, 16384))

    def pose(self, bumper_m: float) -> Pose:
        xyz_m = (bumper_m - self.behind_bumper_m, self.left_m, self.height_m or ASSUMED_HEIGHT_M)
        return Pose.from_angles(xyz_m, self.roll_deg, self.pitch_deg, self.yaw_deg).optical()


class Camera:
    """A direction is a bearing, leftward from the base's x axis, and a dip: drop over distance."""

    def __init__(
        self,
        settings: CameraSettings,
        bumper_m: float,
        size: tuple[int, int],
        calibration: Calibration | None,
        mount: Pose | None,
    ) -> None:
        self.width, self.height = size
        self.problems: list[str] = []
        self.notices: list[str] = []
        self.lens = self._choose_lens(settings, calibration)
        self.pose, self.mount_known = self._choose_pose(settings, bumper_m, mount)
        self.heading_rad = math.atan2(self.pose.rotation[1][2], self.pose.rotation[0][2])

    def _choose_lens(self, settings: CameraSettings, calibration: Calibration | None) -> Lens:
        found = calibration and matrix_of(calibration, rectified=settings.rectified)
        if not calibration or not found:
            self.problems.append(
                f"assumed lens ({settings.fov_deg:g} degrees): publish a calibrated CameraInfo or give its YAML file"
            )
            focal_px = self.width / 2 / math.tan(math.radians(settings.fov_deg) / 2)
            return Lens(focal_px, focal_px, self.width / 2, self.height / 2)
        name, (fx, fy, cx, cy) = found
        width, height = calibration.width or self.width, calibration.height or self.height
        across, down = self.width / width, self.height / height
        sizes = f"the calibration is for {width}x{height} and the images are {self.width}x{self.height}"
        if abs(across / down - 1) > 0.02:
            self.problems.append(f"{sizes}, another shape, assumed to be stretched: calibrate at this size")
        elif (across, down) != (1, 1):
            self.notices.append(f"{sizes}; scaled")
        if name == "P" and not settings.rectified:
            self.notices.append("the calibration's K is empty; using P")
        model, d = calibration.distortion_model, calibration.d
        if name == "P" or settings.rectified:
            model, d = "", ()
        elif any(d) and (model not in FISHEYE_MODELS + POLYNOMIAL_MODELS or not all(abs(k) < 1e6 for k in d)):
            self.problems.append(
                f"distortion ({model!r}) ignored: give finite plumb_bob, rational_polynomial or equidistant values"
            )
            model, d = "", ()
        return Lens(fx * across, fy * down, cx * across, cy * down, model, d)

    def _choose_pose(self, settings: CameraSettings, bumper_m: float, mount: Pose | None) -> tuple[Pose, bool]:
        if mount and mount.xyz_m[2] >= LOWEST_MOUNT_M:
            # No optical axis points at the sky: many drivers stamp images with the body's frame.
            return (mount.optical() if mount.rotation[2][2] > 0.5 else mount), True
        if settings.height_m:
            return settings.pose(bumper_m), True
        self.problems.append(
            f"assumed mount, as the transforms put the camera {mount.xyz_m[2]:.2f} m up: set vehicle.base_height_m"
            if mount
            else "assumed mount: publish the camera's static transform from vehicle.base_frame, or set camera.height_m"
        )
        return settings.pose(bumper_m), False

    @cached_property
    def view(self) -> View:
        focal_px = float(max(round(self.lens.fy), 1))
        if not self.mount_known:
            return View(self.width, self.height, focal_px)
        pixels = (self.pixel(self.heading_rad + math.radians(degrees), 0.0) for degrees in range(-110, 111))
        rows = [pixel[1] for pixel in pixels if pixel and 0 <= pixel[0] <= self.width]
        horizon_px = (float(round(min(rows))), float(round(max(rows)))) if rows else None
        return View(self.width, self.height, focal_px, horizon_px, self.pose.xyz_m[2])

    def direction(self, u: float, v: float) -> tuple[float, float]:
        x, y, z = self.lens.ray(u, v)
        (a, b, c), (d, e, f), (g, h, i) = self.pose.rotation
        ahead, left, up = a * x + b * y + c * z, d * x + e * y + f * z, g * x + h * y + i * z
        level = math.hypot(ahead, left)
        return math.atan2(left, ahead), -up / (level if level > 0.05 else 0.05)

    def pixel(self, bearing_rad: float, dip: float) -> tuple[float, float] | None:
        x, y = math.cos(bearing_rad), math.sin(bearing_rad)
        (a, b, c), (d, e, f), (g, h, i) = self.pose.rotation
        return self.lens.pixel(a * x + d * y - g * dip, b * x + e * y - h * dip, c * x + f * y - i * dip)


def clamp(value: float, low: float, high: float) -> float:
    """In a quarter of the time that min and max take."""
    return low if value < low else high if value > high else value


def wrap(angle_rad: float) -> float:
    return (angle_rad + math.pi) % math.tau - math.pi
