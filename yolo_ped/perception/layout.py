"""Where the passes of `guarded` go, for one camera and one model.

Large people need few pixels, so a scaled-down overview finds them. Small people stand in a strip at the horizon, which
is searched at full resolution, a tile a frame. Small windows look at tracks and at the beam.
They share one input with the tile, so a frame takes two runs of the network.
"""

import math
from collections.abc import Iterable
from dataclasses import replace

from yolo_ped.network.facts import Facts
from yolo_ped.perception.detections import Box
from yolo_ped.perception.mosaic import pack
from yolo_ped.perception.plan import TRUST, Mosaic, Pass, Run, View, make_pass

SWEEP_FRAMES, ROUND_FRAMES = 3, 30  # to search the strip, and to search the whole image at full resolution
SHORTEST_M, TALLEST_M = 1.0, 2.0
SLOPE_RAD = math.radians(4)  # of the road against the mount, pitch under braking included
OVERVIEW_PX = 80_000  # the overview is half size, or down to about a third to keep to this
WIDEST = 0.6  # a walking person's width, as a share of their height
ROOM_PX, ROOM_SHARE = 12, 0.15  # around a box in its window, in network pixels and as a share of its height
# The room for windows beside a tile, and with none. Each is a graph to build and keep.
ROOMS_PX, WINDOWS_ALONE_PX = (0, 64, 96, 128, 192, 256, 320), (128, 256)
RUN_COST_PX = 10_000  # the time of a run that does not depend on its size, in input pixels


def heads_for(facts: Facts, shortest_px: float, tallest_px: float) -> tuple[int, ...]:
    """The heads whose bands meet these heights, in network pixels, or else the nearest one."""
    gaps = [max(low - tallest_px, shortest_px - high, 0) for low, high in facts.bands_px]
    least = min(gaps)
    return tuple(head for head, gap in enumerate(gaps) if gap == least)


def cost_px(runs: Iterable[Run], stride: int) -> int:
    return sum(math.prod(run.input_px(stride)) + RUN_COST_PX for run in runs)


def _area(box: Box) -> float:
    return (box[2] - box[0]) * (box[3] - box[1])


def _starts(length: int, size: int) -> list[int]:
    """Where a sweep's evenly spaced tiles begin."""
    return sorted({round(n * (length - size) / (SWEEP_FRAMES - 1)) for n in range(SWEEP_FRAMES)})


class Layout:
    def __init__(self, facts: Facts, view: View, whole: Pass) -> None:
        assert view.horizon_px is not None and view.camera_height_m is not None
        self._facts, self._view, self._scale = facts, view, whole.scale
        self._horizon_px, self._camera_height_m = view.horizon_px, view.camera_height_m

        scale = self._overview_scale()
        unseen_px = min(low for low, _ in facts.bands_px) / scale  # shorter people are the tiles' job
        self.trusted_px = TRUST * unseen_px  # a shorter track is given a window
        self.overview = make_pass(facts, whole.region, scale, whole.heads)
        far = make_pass(facts, whole.region, scale, whole.heads[1:] or whole.heads)
        self.near_px = min(facts.bands_px[0][0] / scale, far.heights_px[1])  # head 0 is wanted from here

        margin = view.focal_px * math.tan(SLOPE_RAD)
        above, below = max(1 - view.camera_height_m / TALLEST_M, 0), view.camera_height_m / SHORTEST_M
        # The sky is above everyone who needs no head 0, and on level ground above everyone whom the other heads suit.
        sky = view.horizon_px[0] - max(margin + above * self.near_px, above * min(far.heights_px[1], 2 * view.height))
        rows = min(self._span(max(view.height - sky, 1), scale), view.height)
        self.far_overview = replace(far, region=(0, view.height - rows, view.width, view.height))

        fine_px = self.trusted_px * whole.scale  # the finest head that reaches this is enough, with those below it
        self._fine_heads = whole.heads[heads_for(facts, fine_px, fine_px)[-1] :]
        top, bottom = view.horizon_px[0] - margin - above * unseen_px, view.horizon_px[1] + margin + below * unseen_px
        top, bottom = min(max(top, 0), view.height), min(max(bottom, 0), view.height)
        overlap = WIDEST * unseen_px + 4
        width = min(self._span((view.width + (SWEEP_FRAMES - 1) * overlap) / SWEEP_FRAMES, whole.scale), view.width)
        height = min(self._span(max(bottom - top + 2, 1.5 * self.trusted_px), whole.scale), view.height)
        lefts = _starts(view.width, width)
        self.tiles = [self._fine(left, round((top + bottom - height) / 2), width, height) for left in lefts]
        self.turns = self._turns()

        tile_px, self._height = self.tiles[0].input_px(facts.stride)
        self._widths = sorted({*WINDOWS_ALONE_PX, *(tile_px + room for room in ROOMS_PX)})
        mosaics = [Mosaic(width, self._height, self.tiles[0].places) for width in self._widths]
        self.repertoire: list[Run] = [self.overview, self.far_overview, *dict.fromkeys(self.turns), *mosaics]

    def _overview_scale(self) -> float:
        """An exact half is the quickest to resize to. Any other scale is rounded to fill the padded input one way."""
        sides = self._view.width, self._view.height
        share = max(math.sqrt(OVERVIEW_PX / math.prod(sides)) / self._scale, 1 / 3)
        if share >= 0.5:
            return self._scale / 2
        half_cell = self._facts.stride / 2 / self._scale
        return min(self._span(side * share - half_cell, self._scale) * self._scale / side for side in sides)

    def _span(self, source_px: float, scale: float) -> int:
        """The source pixels that fill the smallest input side with room for these."""
        stride = self._facts.stride
        return int(math.ceil(source_px * scale / stride) * stride / scale)

    def _fine(self, left: int, top: int, width: int, height: int) -> Pass:
        """A full-resolution pass, moved up or down into the image."""
        top = min(max(top, 0), self._view.height - height)
        return make_pass(self._facts, (left, top, left + width, top + height), self._scale, self._fine_heads)

    def _turns(self) -> list[Pass]:
        """A round of tiles. Now and then one is stretched to the image's top or bottom, or to both if they are near."""
        (_, top, width, bottom), rows, count = self.tiles[0].region, self._view.height, len(self.tiles)
        spans = [(0, rows)] if rows <= 2 * (bottom - top) else [(0, bottom), (top, rows)]
        turns = self.tiles * (ROUND_FRAMES // count)
        for n, (first, last) in enumerate(span for span in spans for _ in self.tiles):
            at = n * len(turns) // (len(spans) * count) // count * count + n % count  # a turn of tile n, evenly spaced
            turns[at] = self._fine(turns[at].region[0], first, width, last - first)
        return turns

    def packed(self, passes: list[Pass]) -> list[Run]:
        """A stretched tile runs alone."""
        alone = [one for one in passes if one.input_px()[1] > self._height]
        return [*alone, *pack([one for one in passes if one not in alone], self._widths, self._height)]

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
