"""Which heads run on a frame, where, and at what scale."""

from dataclasses import dataclass

import numpy as np

from yolo_ped.network.facts import Facts
from yolo_ped.options import option
from yolo_ped.perception.plan import Pass, Plan, View

POLICIES = ("guarded", "all", "paper")
PAPER_RANGES_M = ((0.0, 5.5), (4.5, 31.5), (29.0, np.inf))


@dataclass(frozen=True)
class PolicySettings:
    policy: str = option("guarded", "Which heads run. `paper` can be blind to people.", choices=POLICIES, live=True)
    max_width: int = option(
        1280, "Wider images are scaled down to this. Raising it sees farther and costs time.", limits=(64, 8192)
    )


class Policy:
    def __init__(self, settings: PolicySettings, facts: Facts, view: View) -> None:
        self._settings, self._facts, self._view = settings, facts, view

    def _whole(self, heads: tuple[int, ...]) -> Pass:
        scale = min(1.0, self._settings.max_width / self._view.width)
        bands = np.array([self._facts.bands_px[head] for head in heads]) / scale
        top = np.inf if 0 in heads else bands.max()
        return Pass((0, 0, self._view.width, self._view.height), scale, heads, (bands.min(), top))

    @property
    def repertoire(self) -> tuple[Pass, ...]:
        """A pass of every shape that `plan` can ask for, for the detector to warm."""
        return tuple({one for r in (None, 1.0, 5.0, 10.0, 30.0, 40.0) for one in self.plan(r, np.empty((0, 4))).passes})

    def plan(self, range_m: float | None, tracks_xyxy: np.ndarray, *, sweep: bool = False) -> Plan:
        """Plan the next frame.

        `range_m` is None when stale or invalid, and infinite when nothing is in reach. `tracks_xyxy` is where the live
        tracks are expected. `sweep` asks for everything to be searched on this frame.
        """
        heads = tuple(range(len(self._facts.bands_px)))
        if self._settings.policy == "paper" and range_m is not None:
            heads = tuple(h for h in heads if PAPER_RANGES_M[h][0] <= max(range_m, 0) <= PAPER_RANGES_M[h][1])
        return Plan((self._whole(heads),))
