"""Up to what speed a camera and a set of brakes can protect anyone, by geometry alone."""

import math

from yolo_ped.perception.camera import Camera, clamp, wrap
from yolo_ped.perception.layout import SWEEP_FRAMES
from yolo_ped.perception.tracker import CONFIRMED_HITS
from yolo_ped.safety.decision import FRAMES_RUNNING
from yolo_ped.safety.rule import TRUSTED_DECEL, RuleSettings
from yolo_ped.safety.vehicle import VehicleSettings

ADULT_M, CHILD_M = 1.7, 1.15
WALKING_MPS = 5 / 3.6


def describe(camera: Camera, smallest_px: float, period_s: float, vehicle: VehicleSettings, rule: RuleSettings) -> str:
    sign = 1 if math.cos(camera.heading_rad) >= 0 else -1
    delay_s = rule.latency_s + vehicle.lag_s + (SWEEP_FRAMES + CONFIRMED_HITS + FRAMES_RUNNING - 2) * period_s
    decel_mps2 = TRUSTED_DECEL * vehicle.decel_mps2

    def limit(height_m: float) -> str:
        seen_m = camera.lens.fy * height_m / smallest_px
        gap_m = max(seen_m - sign * (vehicle.end_m(sign) - camera.pose.xyz_m[0]) - rule.margin_m, 0.0)
        speed_mps = decel_mps2 * (math.sqrt(delay_s**2 + 2 * gap_m / decel_mps2) - delay_s)
        return f"{speed_mps * 3.6:.0f} km/h (seen from {seen_m:.0f} m)"

    sides = (abs(wrap(camera.direction(u, camera.height / 2)[0] - camera.heading_rad)) for u in (0, camera.width))
    slowest_mps = WALKING_MPS / math.tan(clamp(min(sides), 0.01, math.pi / 2))
    doubt = ", by an assumed lens or mount" if camera.problems else ""
    return (
        f"Protects at most {limit(ADULT_M)} for an adult in the path and {limit(CHILD_M)} for a child, "
        f"at {1 / max(period_s, 1e-3):.0f} frames a second{doubt}. "
        f"Below {slowest_mps * 3.6:.0f} km/h a walker can cross into the path unseen. "
        "`yolo-ped simulate` gives the limits for people who cross."
    )
