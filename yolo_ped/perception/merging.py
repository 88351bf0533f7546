"""One box for each person, from the many that heads and passes give."""

from bisect import bisect
from collections.abc import Sequence
from math import inf
from operator import itemgetter

from yolo_ped.network.decode import Candidate
from yolo_ped.perception.detections import clipped, overlap
from yolo_ped.perception.plan import TRUST, Pass

NMS_IOU, VOTE_IOU = 0.55, 0.6  # rising from a half, as `suppress` relies on
MAX_BOXES = 300
EDGE_PX = 2.0
NEAR_EDGE = 0.25  # of its height: a box of someone's legs or trunk can end this far short of the edge that cuts them
WELL_INSIDE = 0.1  # of its height: room for the finer box to be larger and still not cut

Found = Sequence[tuple[Pass, list[Candidate]]]  # each pass's boxes, in source pixels


def suppress(boxes: list[Candidate]) -> list[Candidate]:
    """NMS within each class, best first. A kept box is the weighted mean of those that agree, which steadies it."""
    middles = [box[0] + box[2] for box in boxes]  # doubled
    across = sorted(range(len(boxes)), key=middles.__getitem__)
    middles.sort()
    kept, beaten = [], [False] * len(boxes)
    for best in sorted(range(len(boxes)), key=[box[4] for box in boxes].__getitem__, reverse=True):
        if beaten[best]:
            continue
        left, top, right, bottom, best_score, best_class = boxes[best]
        area = (right - left) * (bottom - top)
        total = lefts = tops = rights = bottoms = 0.0
        # Only a box whose middle it holds can overlap it by half.
        for index in across[bisect(middles, left + left) : bisect(middles, right + right)]:
            x0, y0, x1, y1, score, class_id = boxes[index]
            wide = (x1 if x1 < right else right) - (x0 if x0 > left else left)  # min and max take four times as long
            shared = wide * ((y1 if y1 < bottom else bottom) - (y0 if y0 > top else top))
            union = area + (x1 - x0) * (y1 - y0) - shared
            if shared > NMS_IOU * union and class_id == best_class:
                beaten[index] = True
                if shared > VOTE_IOU * union:
                    vote = score * score
                    total, lefts, tops = total + vote, lefts + vote * x0, tops + vote * y0
                    rights, bottoms = rights + vote * x1, bottoms + vote * y1
        kept.append((lefts / total, tops / total, rights / total, bottoms / total, best_score, best_class))
        if len(kept) == MAX_BOXES:
            break
    return kept


def _seen_better(box: Candidate, finer: list[Pass], width: int, height: int) -> bool:
    """A box too short for its pass's scale is vague, and in a group often spans two people, so NMS would keep it."""
    x0, y0, x1, y1, _, _ = box
    room = WELL_INSIDE * (y1 - y0)
    around = clipped(x0 - room, y0 - room, x1 + room, y1 + room, width, height)
    return any(one.holds(around) for one in finer)


def _sorted_by_edges(found: Found, width: int, height: int) -> tuple[list[Candidate], ...]:
    """The boxes that are clear of their region's edges, those near one, and those that one cuts at a side."""
    clear: list[Candidate] = []
    near: list[Candidate] = []
    cut: list[Candidate] = []
    for one, boxes in found:
        finer = [other for other, _ in found if other.scale > one.scale]
        vague_px = TRUST * one.heights_px[0] if finer else 0.0
        region = one.region
        left, top = float(region[0] or -inf), float(region[1] or -inf)  # the image's own edge cuts nobody
        right, bottom = float(region[2] if region[2] < width else inf), float(region[3] if region[3] < height else inf)
        for box in boxes:
            x0, y0, x1, y1, score, class_id = box
            if x0 < 0.0 or y0 < 0.0 or x1 > width or y1 > height:
                x0, y0, x1, y1 = clipped(x0, y0, x1, y1, width, height)
                box = x0, y0, x1, y1, score, class_id
            high = y1 - y0
            if high < 1.0 or x1 - x0 < 1.0 or (high < vague_px and _seen_better(box, finer, width, height)):
                continue
            room = NEAR_EDGE * high
            if left < x0 - room and top < y0 - room and x1 + room < right and y1 + room < bottom:
                clear.append(box)
            elif top + EDGE_PX <= y0 and y1 + EDGE_PX <= bottom:
                (near if left + EDGE_PX <= x0 and x1 + EDGE_PX <= right else cut).append(box)
    return clear, near, cut


def _held(box: Candidate, others: list[Candidate], share: float, times_area: float, times_score: float) -> bool:
    """Whether one of its class, over so many times its area and its score, holds over this share of the box."""
    x0, y0, x1, y1, score, class_id = box
    area = (x1 - x0) * (y1 - y0)
    for other in others:
        left, top, right, bottom, own_score, own_class = other
        if (
            left < x1
            and x0 < right
            and (right - left) * (bottom - top) > times_area * area
            and own_score > times_score * score
            and own_class == class_id
            and overlap(box, other) > share * area
        ):
            return True
    return False


def merge(found: Found, width: int, height: int) -> list[Candidate]:
    """A box that a region cuts at the head or feet would give a wrong distance, and another pass covers that person.

    So it goes, as does one near an edge that is part of a larger one. One cut at a side stays if no whole box holds it.
    """
    clear, near, cut = _sorted_by_edges(found, width, height)
    uncut = clear + near
    near, cut = ([box for box in own if not _held(box, uncut, 0.8, 2.0, 0.5)] for own in (near, cut))
    boxes = suppress(clear + near)
    if halves := [box for box in cut if not _held(box, boxes, 0.5, 0.0, 0.0)]:
        boxes = sorted(boxes + suppress(halves), key=itemgetter(4), reverse=True)
    return boxes
