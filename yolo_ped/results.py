"""What comes out of the pipeline. Positions are in the base frame: x forward, y left."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

from yolo_ped.perception.plan import Plan

Line = Sequence[tuple[float, ...]]  # its points


class Level(IntEnum):
    CLEAR = 0
    WARN = 1
    BRAKE = 2


class Health(IntEnum):
    OK = 0
    DEGRADED = 1
    FAULT = 2


@dataclass(frozen=True)
class Alert:
    level: Level
    reason: str
    health: Health
    problems: tuple[str, ...] = ()  # why health is not OK, worst first, each saying what to do
    track_id: int | None = None
    gap_m: float | None = None
    ttc_s: float | None = None
    needed_decel_mps2: float | None = None
    heads: tuple[int, ...] = ()
    result_age_s: float | None = None


@dataclass(frozen=True)
class Sighting:
    """One box seen on this frame. A class that causes no braking is neither tracked nor ranged."""

    xyxy: tuple[float, float, float, float]
    score: float
    label: str
    track_id: int | None = None
    position_m: tuple[float, float] | None = None
    velocity_mps: tuple[float, float] | None = None
    height_m: float | None = None


@dataclass(frozen=True)
class FrameResult:
    stamp_ns: int
    plan: Plan
    sightings: tuple[Sighting, ...]
    alert: Alert
    range_m: float | None  # the reading that the plan used; None if stale or invalid
    speed_mps: float | None
    stopping_distance_m: float | None  # from the bumper
    corridor_m: Line  # xy outline of the ground that the vehicle is about to cover
    base_frame: str = "base_link"
    ground_z_m: float = 0.0
    camera_x_m: float = 0.0
    stop_line_m: Line | None = None  # xy, across the corridor, where the bumper would stop
    beam_m: Line | None = None  # xyz, from the range sensor to its return or the end of its reach
