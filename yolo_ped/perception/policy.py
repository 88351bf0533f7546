"""Which heads run on a frame, where, and at what scale."""

import math
from dataclasses import dataclass

from yolo_ped.errors import InputError
from yolo_ped.network.facts import Facts
from yolo_ped.options import option
from yolo_ped.perception.detections import Box
from yolo_ped.perception.layout import SHORTEST_M, SWEEP_FRAMES, TALLEST_M, Layout, cheapest_layout, cost_px, heads_for
from yolo_ped.perception.plan import MAX_WIDTH, Pass, Plan, Run, View, make_pass, whole_frame

POLICIES = ("guarded", "all", "paper")
PAPER_RANGES_M = ((0.0, 5.5), (4.5, 31.5), (29.0, math.inf))
SENSOR_AHEAD_M = 3.0  # how far ahead of the camera a range sensor may sit
HOLD_FRAMES = 3  # a head runs this long after it was last wanted, or a reading on a border would make it flicker


@dataclass(frozen=True)
class PolicySettings:
    policy: str = option("guarded", "Which heads run. `paper` can be blind to people.", choices=POLICIES, live=True)
    regions: bool = option(True, "Whether `guarded` picks regions and scales too. Turn it off if the camera tilts.")
    max_width: int = option(
        MAX_WIDTH, "Wider images are scaled down to this. Raising it sees farther and costs time.", limits=(64, 8192)
    )


def heights_at(range_m: float, focal_px: float) -> tuple[float, float]:
    """The image heights of a child and of a tall adult at this range reading."""
    return focal_px * SHORTEST_M / (range_m + SENSOR_AHEAD_M), focal_px * TALLEST_M / max(range_m, 0.01)


class Policy:
    """`guarded` promises this, whatever the range sensor says. Within any three frames, every place where a person can
    stand is searched at every distance, by a head and at a scale that suit it. Every track is searched on every frame.
    """

    def __init__(self, settings: PolicySettings, facts: Facts, view: View) -> None:
        self._name, self._facts, self._view = settings.policy, facts, view
        self._whole = whole = whole_frame(facts, view.width, view.height, settings.max_width)
        heads = whole.heads
        if self._name == "paper" and len(heads) != len(PAPER_RANGES_M):
            raise InputError(f"policy paper: its table is for three heads, and this model has {len(heads)}")
        self._runs = {
            (first, last): make_pass(facts, whole.region, whole.scale, heads[first : last + 1])
            for first in heads
            for last in heads[first:]
        }
        self._layout = None
        if self._name == "guarded" and settings.regions and view.horizon_px is not None:
            layout = cheapest_layout(facts, view, whole)
            if layout.cost_px < 0.7 * cost_px([whole], facts.stride):
                self._layout = layout
        self._frame = -1
        self._wanted_until = [-1] * len(heads)

    @property
    def repertoire(self) -> tuple[Run, ...]:
        """A run of every shape that `plan` can ask for, for the detector to warm."""
        if layout := self._layout:
            return self._whole, *layout.repertoire
        return (self._whole,) if self._name == "all" else tuple(self._runs.values())

    def plan(self, range_m: float | None, tracks: list[Box], *, sweep: bool = False) -> Plan:
        """Plan the next frame.

        `range_m` is None when stale or invalid, and infinite when nothing is in reach. `tracks` is where the live
        tracks are expected. `sweep` asks for everything to be searched on this frame.
        """
        self._frame += 1
        if self._name == "guarded":
            if self._layout:
                return Plan(tuple(self._by_region(self._layout, range_m, tracks, sweep or range_m is None)))
            if range_m is not None and not sweep:
                return Plan((self._by_head(range_m, tracks),))
        elif self._name == "paper" and range_m is not None:
            heads = [head for head, (near, far) in enumerate(PAPER_RANGES_M) if near <= max(range_m, 0) <= far]
            return Plan((self._runs[heads[0], heads[-1]],))
        return Plan((self._whole,))

    def _held(self, wanted: list[int]) -> list[int]:
        """These heads, those wanted lately, and on the sweep's frame all."""
        for head in wanted:
            self._wanted_until[head] = self._frame + HOLD_FRAMES
        due = self._frame % SWEEP_FRAMES == 0
        return [head for head, until in enumerate(self._wanted_until) if due or until >= self._frame]

    def _by_head(self, range_m: float, tracks: list[Box]) -> Pass:
        # A 4 m sonar that sees nothing says nothing about 20 m.
        heights = [(0.0, math.inf) if range_m == math.inf else heights_at(range_m, self._view.focal_px)]
        heights += [(0.9 * (bottom - top), 1.1 * (bottom - top)) for _, top, _, bottom in tracks]
        scale = self._whole.scale
        heads = self._held(
            [head for low, high in heights for head in heads_for(self._facts, low * scale, high * scale)]
        )
        return self._runs[heads[0], heads[-1]]

    def _by_region(self, layout: Layout, range_m: float | None, tracks: list[Box], sweep: bool) -> list[Run]:
        tallest = max((bottom - top for _, top, _, bottom in tracks), default=0)
        small = [layout.nudged(box, self._frame) for box in tracks if box[3] - box[1] < layout.trusted_px]
        if range_m is not None and range_m < math.inf:
            adult_px = heights_at(range_m, self._view.focal_px)[1]
            tallest = max(tallest, adult_px)
            if self._whole.heights_px[0] <= adult_px < layout.trusted_px:
                small.append(layout.nudged(layout.ahead(adult_px), self._frame))
        large = (layout.padded(box) for box in tracks if box[3] - box[1] >= layout.trusted_px)
        wanted = tallest >= layout.near_px or not all(map(layout.far_overview.holds, large))
        near = 0 in self._held([0] if wanted else []) or sweep

        turn = layout.turns[self._frame % len(layout.turns)]
        strip = [turn, *(tile for tile in layout.tiles if not turn.holds(tile.region))]
        overview, stride = layout.overview if near else layout.far_overview, self._facts.stride
        options: list[list[Run]] = [[self._whole]]
        for tiles in [strip] if sweep else [[turn], strip]:
            windows = layout.windows([box for box in small if not any(one.holds(box) for one in tiles)])
            if windows is not None:
                options.append([overview, *layout.packed(tiles + windows)])
                if len(options[-1]) == 2:  # one mosaic holds it all, so more tiles cannot be cheaper
                    break
        return min(options, key=lambda runs: cost_px(runs, stride))
