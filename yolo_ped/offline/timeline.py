"""A replay's course over time, in a fixed amount of memory."""

import numpy as np

from yolo_ped.overlay import from_bumper_m
from yolo_ped.results import Alert, FrameResult, Health

BINS = 2000
LEVEL, HEALTH, NEARNESS_RANGE, NEARNESS_PERSON, SPEED, COMPUTE, FIRST_HEAD = range(7)


class Timeline:
    """Each bin keeps the worst that it saw, so one frame of BRAKE still shows in an hour's drive.

    Distances are kept negated, which makes the worst of every column its maximum.
    """

    def __init__(self, heads: int, bin_ns: int) -> None:
        self._bin_ns = bin_ns
        self._bins = np.full((BINS, FIRST_HEAD + heads), np.nan, np.float32)
        self._used = 0
        self._last_row: np.ndarray = self._bins[0].copy()

    @property
    def bins(self) -> np.ndarray:
        return self._bins[: self._used]

    @property
    def bin_s(self) -> float:
        return self._bin_ns / 1e9

    def add(self, time_ns: int, alert: Alert, result: FrameResult, compute_ms: float) -> None:
        """`result` is that of the latest frame."""
        while time_ns >= BINS * self._bin_ns:
            halved = np.fmax(self._bins[::2], self._bins[1::2])
            self._bins = np.vstack([halved, np.full_like(halved, np.nan)])
            self._bin_ns, self._used = 2 * self._bin_ns, (self._used + 1) // 2
        row = np.full(self._bins.shape[1], np.nan)
        row[[LEVEL, HEALTH]] = alert.level, alert.health
        if alert.health != Health.FAULT:
            distances = [from_bumper_m(s.position_m, result) for s in result.sightings if s.position_m]
            row[NEARNESS_PERSON] = -min(distances, default=np.nan)
            row[NEARNESS_RANGE] = np.nan if result.range_m in (None, np.inf) else -(result.range_m or 0)
            row[[SPEED, COMPUTE]] = np.nan if result.speed_mps is None else abs(result.speed_mps), compute_ms
            row[[FIRST_HEAD + head for head in result.plan.heads]] = 1
        index = time_ns // self._bin_ns
        self._bins[self._used : index] = self._last_row  # it held until now
        self._bins[index] = np.fmax(self._bins[index], row)
        self._used, self._last_row = max(self._used, index + 1), row
