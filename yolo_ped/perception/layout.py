"""Where the passes of `guarded` go, for one camera and one model.

Large people need few pixels, so a scaled-down overview finds them. Small people stand in a strip at the horizon, which
is searched at full resolution, a tile a frame. Small windows look at tracks and at the beam.
They share one input with the tile, so a frame takes two runs of the network.
"""

import math
from collections.abc import Iterable
from dataclasses import replace

from yolo_ped.network.facts import Facts
from yolo_ped.perception.detections import Box, area, clipped
from yolo_ped.perception.mosaic import pack
from yolo_ped.perception.plan import TRUST, Mosaic, Pass, Run, View, make_pass

SWEEP_FRAMES, ROUND_FRAMES = 3, 30  # to search the strip, and to search the whole image at full resolution
SHORTEST_M, TALLEST_M = 1.0, 2.0
SLOPE_RAD = math.radians(4)  # of the road against the mount, pitch under braking included
HALF_SIZE_PX = 125_000  # the overview is half size if that is no more than this
OVERVIEW_PX = 80_000  # else it goes down to about a third, to keep to this
WIDEST = 0.6  # a walking person's width, as a share of their height
ROOM_PX, ROOM_SHARE = 16, 0.15  # the least room around a box, in network pixels and as a share of its height
CELL_PX, NUDGE_PX = 8, 2  # in network pixels: the finest head's cell, and half of it to and fro
LANE_M = 3.0  # the width that is searched at the beam's distance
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


def _on_grid(wanted: float, low: float, high: float, cell: float) -> int:
    """The nearest multiple of `cell` in this span, or with none there `wanted`, rounded up."""
    near = (round(way(wanted / cell) * cell) for way in (round, math.ceil, math.floor))
    return next((at for at in near if low <= at <= high), math.ceil(wanted))


def _span(source_px: float, scale: float, stride: int) -> int:
    """The source pixels that fill the smallest input side with room for these."""
    return int(math.ceil(source_px * scale / stride) * stride / scale + 1e-6)


def _overview_scales(view: View, full: float, stride: int) -> list[float]:
    """An exact half is the quickest to resize to. Any other scale is rounded to fill the input across or down."""
    sides = view.width, view.height
    if math.prod(sides) * (full / 2) ** 2 <= HALF_SIZE_PX:
        return [full / 2]
    share = max(math.sqrt(OVERVIEW_PX / math.prod(sides)) / full, 1 / 3)
    return [_span(side * share - stride / 2 / full, full, stride) * full / side for side in sides]


def cheapest_layout(facts: Facts, view: View, whole: Pass) -> "Layout":
    """A larger overview leaves the tiles shorter people, who need a lower strip."""
    scales = sorted(_overview_scales(view, whole.scale, facts.stride), reverse=True)
    return min((Layout(facts, view, whole, scale) for scale in scales), key=lambda layout: layout.cost_px)


class Layout:
    def __init__(self, facts: Facts, view: View, whole: Pass, overview_scale: float) -> None:
        assert view.horizon_px is not None and view.camera_height_m is not None
        self._facts, self._view, self._scale = facts, view, whole.scale
        self._horizon_px, self._camera_height_m = view.horizon_px, view.camera_height_m

        self.overview = make_pass(facts, whole.region, overview_scale, whole.heads)
        far = make_pass(facts, whole.region, overview_scale, whole.heads[1:] or whole.heads)
        self.near_px = min(facts.bands_px[0][0] / overview_scale, far.heights_px[1])  # head 0 is wanted from here
        self.far_overview = self._below_the_sky(far)

        unseen_px = self.overview.heights_px[0]  # shorter people are the tiles' job
        self.trusted_px = TRUST * unseen_px  # a shorter track is given a window
        fine_px = self.trusted_px * whole.scale  # the finest head that reaches this is enough, with those below it
        self._fine_heads = whole.heads[heads_for(facts, fine_px, fine_px)[-1] :]
        self.tiles = self._tiles(unseen_px)
        self.turns = self._turns()
        self.cost_px = cost_px([self.overview, self.tiles[0]], facts.stride)

        tile_px, self._height = self.tiles[0].input_px(facts.stride)
        self._widths = sorted({*WINDOWS_ALONE_PX, *(tile_px + room for room in ROOMS_PX)})
        mosaics = [Mosaic(width, self._height, self.tiles[0].places) for width in self._widths]
        self.repertoire: list[Run] = [self.overview, self.far_overview, *dict.fromkeys(self.turns), *mosaics]

    def _rows(self, height_px: float, slope_rad: float = SLOPE_RAD) -> tuple[int, int]:
        """The rows of the image in which people up to this tall can stand."""
        margin = self._view.focal_px * math.tan(slope_rad)
        top = self._horizon_px[0] - margin - max(1 - self._camera_height_m / TALLEST_M, 0) * height_px
        bottom = self._horizon_px[1] + margin + self._camera_height_m / SHORTEST_M * height_px
        return min(max(math.floor(top), 0), self._view.height), min(max(math.ceil(bottom), 0), self._view.height)

    def _below_the_sky(self, far: Pass) -> Pass:
        """The sky is above everyone who needs no head 0, and on level ground above everyone whom `far` suits."""
        width, height = self._view.width, self._view.height
        sky = min(self._rows(self.near_px)[0], self._rows(min(far.heights_px[1], 2 * height), 0.0)[0])
        rows = min(_span(max(height - sky, 1), far.scale, self._facts.stride), height)
        return replace(far, region=(0, height - rows, width, height))

    def _tiles(self, tallest_px: float) -> list[Pass]:
        """The strip, in parts that overlap by a person's width.

        Where there is room, their cells fall where the whole frame's do, so that they find the same faint people.
        """
        view, (top, bottom) = self._view, self._rows(tallest_px)
        overlap, cell = WIDEST * tallest_px + 4, CELL_PX / self._scale
        wide = (view.width + (SWEEP_FRAMES - 1) * overlap) / SWEEP_FRAMES
        width = min(_span(wide, self._scale, self._facts.stride), view.width)
        height = min(_span(max(bottom - top, 1.5 * self.trusted_px), self._scale, self._facts.stride), view.height)
        even = (view.width - width) / (SWEEP_FRAMES - 1)
        step = _on_grid(even, even, width - overlap, cell)
        top = _on_grid((top + bottom - height) // 2, bottom - height, top, cell)
        return [self._fine(left, top, width, height) for left in sorted({n * step for n in range(SWEEP_FRAMES)})]

    def _fine(self, left: int, top: int, width: int, height: int) -> Pass:
        """A full-resolution pass, moved up or down into the image and cut at its right edge."""
        top, right = min(max(top, 0), self._view.height - height), min(left + width, self._view.width)
        return make_pass(self._facts, (left, top, right, top + height), self._scale, self._fine_heads)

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
        alone = [one for one in passes if one.size_px[1] > self._height]
        return [*alone, *pack([one for one in passes if one not in alone], self._widths, self._height)]

    def ahead(self, height_px: float) -> Box:
        """The lane in the middle of the view, where a tall adult has this height."""
        feet = sum(self._horizon_px) / 2 + height_px * self._camera_height_m / TALLEST_M
        feet = min(max(feet, height_px), self._view.height)
        middle, half = self._view.width / 2, height_px * LANE_M / TALLEST_M / 2
        return middle - half, feet - height_px, middle + half, feet

    def padded(self, box: Box) -> Box:
        """With room for a tracked person to have moved, and for the network to see some background."""
        left, top, right, bottom = box
        y = max(ROOM_PX / self._scale, ROOM_SHARE * (bottom - top))
        x = max(y, (bottom - top - right + left) / 2)
        return clipped(left - x, top - y, right + x, bottom + y, self._view.width, self._view.height)

    def nudged(self, box: Box, frame: int) -> Box:
        """Padded, and moved to and fro. A faint person is found or missed by where the network's cells fall on them."""
        by = (-NUDGE_PX if frame % 2 else NUDGE_PX) / self._scale
        return self.padded((box[0] + by, box[1] + by, box[2] + by, box[3] + by))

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
                if area(both) < area(group) + area(box) and fits(both):
                    groups[index] = both
                    break
            else:
                groups.append(box)
        regions = [(int(x), int(y), math.ceil(x2), math.ceil(y2)) for x, y, x2, y2 in groups]
        return [Pass(region, self._scale, self._fine_heads, self.tiles[0].heights_px) for region in regions]
