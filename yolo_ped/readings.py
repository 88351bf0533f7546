"""What goes into the pipeline.

`stamp_ns` is the driver's clock and may be wrong. `arrival_ns` is the clock that `Pipeline.tick` is given: steady or
sim time in the node, the recording's time in a replay.
"""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Frame:
    stamp_ns: int
    arrival_ns: int
    frame_id: str
    bgr: np.ndarray  # (height, width, 3) uint8


@dataclass(frozen=True)
class Calibration:
    """The fields of a CameraInfo as they came, whether or not they make sense."""

    width: int
    height: int
    k: tuple[float, ...]  # 3x3, by rows
    p: tuple[float, ...] = ()  # 3x4, by rows
    distortion_model: str = ""
    d: tuple[float, ...] = ()


@dataclass(frozen=True)
class Beam:
    """A Range as it came: `range_m` may be NaN, infinite or out of bounds (REP 117)."""

    stamp_ns: int
    arrival_ns: int
    frame_id: str
    range_m: float
    min_range_m: float
    max_range_m: float
    field_of_view_rad: float


@dataclass(frozen=True)
class Points:
    """The valid returns of a scan or a cloud, ground included."""

    stamp_ns: int
    arrival_ns: int
    frame_id: str
    xyz_m: np.ndarray  # (n, 3) float32, finite, in the sensor's frame


@dataclass(frozen=True)
class Motion:
    stamp_ns: int
    arrival_ns: int
    speed_mps: float  # negative in reverse
    yaw_rate_rps: float


@dataclass(frozen=True)
class Transform:
    """The pose of `child` in `parent`."""

    parent: str
    child: str
    xyz_m: tuple[float, float, float]
    quaternion_xyzw: tuple[float, float, float, float]


Reading = Frame | Calibration | Beam | Points | Motion | Transform
