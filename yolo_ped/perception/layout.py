"""Where the passes of `guarded` go, for one camera and one model.

Large people need few pixels, so a scaled-down overview finds them. Small people stand in a strip at the horizon, which
is searched at full resolution, a tile a frame. Small windows look at tracks, at the beam, and round the rest.
They share one input with the tile, so a frame takes two runs of the network.
"""

import math
from collections.abc import Iterable
from dataclasses import replace

from yolo_ped.network.facts import Facts
from yolo_ped.perception.detections import Box
from yolo_ped.perception.mosaic import pack
from yolo_ped.perception.plan import Mosaic, Pass, Run, View, make_pass

SWEEP_FRAMES = 3
SHORTEST_M, TALLEST_M = 1.0, 2.0
SLOPE_RAD = math.radians(4)  # of the road against the mount, pitch under braking included
OVERVIEW_PX = 80_000  # the overview is half size, or down to about a third to keep to this
ZOOMS = 1.0, 1.05, 1.1, 1.15  # on that size
TRUST = 1.2  # the overview answers for people this many times the least height that the model finds
WIDEST = 0.6  # a walking person's width, as a share of their height
ROOM_PX, ROOM_SHARE = 12, 0.15  # around a box in its window, in network pixels and as a share of its height
OUTSKIRTS_WIDTH_PX = 128
MOSAIC_STEP_PX, MOSAIC_STEPS = 64, (0, 1, 2, 3, 4, 6)  # the room for windows: each width is a graph to build and keep
RUN_COST_PX = 20_000  # the time of a run that does not depend on its size, in input pixels


def heads_for(facts: Facts, shortest_px: float, tallest_px: float) -> tuple[int, ...]:
    """The heads whose bands meet these heights, in network pixels, or else the nearest one."""
    gaps = [max(low - tallest_px, shortest_px - high, 0) for low, high in facts.bands_px]
    least = min(gaps)
    return tuple(head for head, gap in enumerate(gaps) if gap == least)


def cost_px(runs: Iterable[Run], stride: int) -> int:
    return sum(math.prod(run.input_px(stride)) + RUN_COST_PX for run in runs)


def _area(box: Box) -> float:
    return (box[2] - box[0]) * (box[3] - box[1])


def _starts(first: int, last: int, size: int, overlap: float, count: int = 0) -> list[int]:
    """Where to begin evenly spaced spans of `size` that cover first to last with at least this overlap."""
    if last - first <= size:
        return [first]
    count = count or math.ceil((last - first - overlap) / (size - overlap))
    return [first + round(n * (last - first - size) / (count - 1)) for n in range(count)]


class Layout:
    def __init__(self, facts: Facts, view: View, whole: Pass, zoom: float) -> None:
        assert view.horizon_px is not None and view.camera_height_m is not None
        self._facts, self._view, self._scale = facts, view, whole.scale
        self._horizon_px, self._camera_height_m = view.horizon_px, view.camera_height_m

        scale = self._overview_scale(zoom)
        least_px = min(low for low, _ in facts.bands_px)
        self.split_px = TRUST * least_px / scale  # shorter people are the fine passes' job
        self.overview = self._overview(scale, whole.heads)
        self.far_overview = self._overview(scale, whole.heads[1:] or whole.heads)
        self.near_px = min(facts.bands_px[0][0] / scale, self.far_overview.heights_px[1])  # head 0 is wanted from here

        self._fine_heads = heads_for(facts, 0, self.split_px * whole.scale)
        margin = view.focal_px * math.tan(SLOPE_RAD)
        above, below = max(1 - view.camera_height_m / TALLEST_M, 0), view.camera_height_m / SHORTEST_M
        top, bottom = (
            view.horizon_px[0] - margin - above * self.split_px,
            view.horizon_px[1] + margin + below * self.split_px,
        )
        top, bottom = min(max(top, 0), view.height), min(max(bottom, 0), view.height)
        overlap = WIDEST * self.split_px + 4
        width = min(self._span((view.width + (SWEEP_FRAMES - 1) * overlap) / SWEEP_FRAMES), view.width)
        height = min(self._span(max(bottom - top + 2, 1.5 * self.split_px)), view.height)
        lefts = _starts(0, view.width, width, overlap, SWEEP_FRAMES)
        self.tiles = [self._fine(left + width / 2, (top + bottom) / 2, width, height) for left in lefts]
        self.outskirts = self._outskirts(least_px / scale)

        tile_px, self._mosaic_height = self.tiles[0].input_px(facts.stride)
        usual_px = tile_px + (self.outskirts[0].input_px(facts.stride)[0] if self.outskirts else MOSAIC_STEP_PX)
        self._mosaic_widths = [tile_px, *(usual_px + MOSAIC_STEP_PX * n for n in MOSAIC_STEPS)]
        self.mosaic_shapes = [Mosaic(w, self._mosaic_height, self.tiles[0].places) for w in self._mosaic_widths]
        self.usual_cost_px = cost_px([self.overview, *self.packed([self.tiles[0], *self.outskirts[:1]])], facts.stride)

    def _overview_scale(self, zoom: float) -> float:
        """An exact half is the quickest to resize to. Any other scale is rounded to fill the padded input one way."""
        sides = self._view.width, self._view.height
        share = zoom * max(math.sqrt(OVERVIEW_PX / math.prod(sides)) / self._scale, 1 / 3)
        if share >= 0.5:
            return self._scale / 2
        half_cell = self._facts.stride / 2 / self._scale
        return min(self._span(side * share - half_cell) * self._scale / side for side in sides)

    def _span(self, source_px: float) -> int:
        """The source pixels that fill the smallest input side with room for these."""
        stride = self._facts.stride
        return int(math.ceil(source_px * self._scale / stride) * stride / self._scale)

    def _overview(self, scale: float, heads: tuple[int, ...]) -> Pass:
        one = make_pass(self._facts, (0, 0, self._view.width, self._view.height), scale, heads)
        return replace(one, heights_px=(self.split_px, one.heights_px[1]))

    def _fine(self, x: float, y: float, width: int, height: int) -> Pass:
        """A full-resolution pass, as nearly centred on x, y as the image allows."""
        left = min(max(round(x - width / 2), 0), self._view.width - width)
        top = min(max(round(y - height / 2), 0), self._view.height - height)
        return make_pass(self._facts, (left, top, left + width, top + height), self._scale, self._fine_heads)

    def _outskirts(self, unseen_px: float) -> list[Pass]:
        """Windows over what the strip leaves, overlapping by the size of a person too small for the overview to see."""
        width = min(self._span(max(OUTSKIRTS_WIDTH_PX / self._scale, 1.5 * unseen_px)), self._view.width)
        _, top, _, bottom = self.tiles[0].region
        spans = [(0, top + round(unseen_px))] * (top > 0)
        spans += [(bottom - round(unseen_px), self._view.height)] * (bottom < self._view.height)
        return [
            self._fine(left + width / 2, row + height / 2, width, height)
            for first, last in spans
            for height in [min(self._span(last - first), bottom - top)]
            for row in _starts(first, last, height, unseen_px)
            for left in _starts(0, self._view.width, width, WIDEST * unseen_px)
        ]

    def packed(self, passes: list[Pass]) -> list[Mosaic]:
        return pack(passes, self._mosaic_widths, self._mosaic_height)

    def ahead(self, height_px: float) -> Box:
        """The box of a person of this height in the middle of the view."""
        feet = sum(self._horizon_px) / 2 + height_px * self._camera_height_m / TALLEST_M
        feet = min(max(feet, height_px), self._view.height)
        return self._view.width / 2 - height_px, feet - height_px, self._view.width / 2 + height_px, feet

    def padded(self, box: Box) -> Box:
        """With room for a tracked person to have moved, and for the network to see some background."""
        left, top, right, bottom = box
        y = (ROOM_PX + ROOM_SHARE * (bottom - top) * self._scale) / self._scale
        x = max(y, (bottom - top - right + left) / 2)
        return max(left - x, 0), max(top - y, 0), min(right + x, self._view.width), min(bottom + y, self._view.height)

    def windows(self, boxes: list[Box]) -> list[Pass] | None:
        """A window for each box, or for several if that is smaller. None if a box is too large for any mosaic."""
        left, top, right, bottom = self.tiles[0].region

        def fits(box: Box) -> bool:
            return box[2] - box[0] <= right - left - 2 and box[3] - box[1] <= bottom - top - 2

        if not all(map(fits, boxes)):
            return None
        groups: list[Box] = []
        for box in sorted(boxes):
            for index, group in enumerate(groups):
                both = group[0], min(group[1], box[1]), max(group[2], box[2]), max(group[3], box[3])
                if _area(both) < _area(group) + _area(box) and fits(both):
                    groups[index] = both
                    break
            else:
                groups.append(box)
        regions = [(int(x), int(y), math.ceil(x2), math.ceil(y2)) for x, y, x2, y2 in groups]
        return [Pass(region, self._scale, self._fine_heads, self.tiles[0].heights_px) for region in regions]


def cheapest_layout(facts: Facts, view: View, whole: Pass) -> Layout:
    """A slightly larger overview leaves less to the strip, which can then be a whole row of cells lower."""
    return min((Layout(facts, view, whole, zoom) for zoom in ZOOMS), key=lambda layout: layout.usual_cost_px)
