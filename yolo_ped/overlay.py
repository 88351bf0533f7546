"""The annotated picture: boxes, the regions and heads that ran, and the level."""

import math
from itertools import cycle

import cv2
import numpy as np

from yolo_ped.lettering import text_mask
from yolo_ped.results import Alert, FrameResult, Health, Level, Sighting

Colour = tuple[int, int, int]  # RGB
Box = tuple[float, float, float, float]

LEVEL_COLOURS: dict[Level, Colour] = {
    Level.CLEAR: (60, 200, 100),
    Level.WARN: (255, 190, 0),
    Level.BRAKE: (225, 35, 35),
}
PASS_COLOURS: tuple[Colour, ...] = ((90, 190, 255), (200, 150, 255), (90, 235, 225))
UNTRACKED: Colour = (220, 220, 220)
CALM = (UNTRACKED, LEVEL_COLOURS[Level.CLEAR])
BAR: Colour = (28, 28, 32)


def sighting_colour(sighting: Sighting, alert: Alert) -> Colour:
    """The level's colour for the person who caused it."""
    if sighting.track_id is None:
        return UNTRACKED
    return LEVEL_COLOURS[alert.level if sighting.track_id == alert.track_id else Level.CLEAR]


def from_bumper_m(position_m: tuple[float, float], result: FrameResult) -> float:
    """The distance that is shown for a person: straight from the middle of the bumper, where the corridor starts."""
    return math.dist(position_m, np.add(result.corridor_m[0], result.corridor_m[-1]) / 2)


def draw_overlay(bgr: np.ndarray, result: FrameResult, alert: Alert | None = None) -> np.ndarray:
    """A new picture of the same size. `alert`, if given, is newer than the frame's own."""
    canvas, alert = _Canvas(bgr, bar=True), alert or result.alert
    regions = list(zip(result.plan.passes, cycle(PASS_COLOURS)))
    for one, colour in regions:
        canvas.outline(one.region, colour, 1)
    boxes = []
    for sighting in sorted(result.sightings, key=lambda s: (sighting_colour(s, alert) in CALM, -s.xyxy[3])):
        distance = sighting.position_m and f"{from_bumper_m(sighting.position_m, result):.1f} m"
        boxes.append((sighting.xyxy, sighting_colour(sighting, alert), _caption(sighting, distance)))
    canvas.boxes(boxes)
    for one, colour in regions:
        canvas.label(f"heads {'+'.join(map(str, one.heads))} at {one.scale:.2g}x", one.region[0], one.region[3], colour)
    _draw_status(canvas, result, alert)
    return canvas.bgr


def draw_boxes(bgr: np.ndarray, sightings: list[Sighting]) -> np.ndarray:
    canvas = _Canvas(bgr)
    canvas.boxes([(sighting.xyxy, LEVEL_COLOURS[Level.CLEAR], _caption(sighting)) for sighting in sightings])
    return canvas.bgr


def _caption(sighting: Sighting, distance: str | None = None) -> str:
    number = "" if sighting.track_id is None else f" #{sighting.track_id},"
    return f"{sighting.label}{number} {distance or format(sighting.score, '.2f')}"


def _draw_status(canvas: "_Canvas", result: FrameResult, alert: Alert) -> None:
    bar_px = canvas.bar_px
    canvas.bgr[:bar_px] = BAR[::-1]
    readings = []
    if result.speed_mps is not None:
        readings.append(f"{3.6 * result.speed_mps:.0f} km/h")
    if result.range_m is not None and np.isfinite(result.range_m):
        readings.append(f"range {result.range_m:.1f} m")
    x = canvas.tag(alert.level.name, 0, 0, LEVEL_COLOURS[alert.level], bar_px)
    canvas.tag("  |  ".join(filter(None, [alert.reason, *readings])), x, (bar_px - canvas.line_px) // 2, BAR)
    if alert.health != Health.OK:
        colour = LEVEL_COLOURS[Level.BRAKE if alert.health == Health.FAULT else Level.WARN]
        canvas.tag(": ".join([alert.health.name, *alert.problems[:1]]), 0, bar_px, colour)


class _Canvas:
    def __init__(self, bgr: np.ndarray, *, bar: bool = False) -> None:
        self.bgr = bgr.copy()
        self.line_px = max(16, max(bgr.shape[:2]) // 60)
        self.bar_px = self.line_px * 3 // 2 if bar else 0
        self._labels: list[tuple[int, int, int]] = []

    def outline(self, xyxy: Box, colour: Colour, weight: int) -> None:
        x1, y1, x2, y2 = map(round, xyxy)
        cv2.rectangle(self.bgr, (x1, y1), (x2 - 1, y2 - 1), colour[::-1], weight * max(1, self.line_px // 20))

    def boxes(self, boxes: list[tuple[Box, Colour, str]]) -> None:
        """Captioned boxes, the most important first."""
        for xyxy, colour, _ in reversed(boxes):
            self.outline(xyxy, colour, 2)
        for xyxy, colour, text in boxes:
            self.label(text, round(xyxy[0]), round(xyxy[1]), colour)

    def label(self, text: str, left: int, bottom: int, colour: Colour) -> None:
        """A tag that is left out where it would cover an earlier one, as in a crowd."""
        width = text_mask(text, self.line_px).shape[1]
        x, y = max(0, min(left, self.bgr.shape[1] - width)), max(self.bar_px, bottom - self.line_px)
        if not any(
            x < right and start < x + width and abs(y - row) < self.line_px for start, right, row in self._labels
        ):
            self._labels.append((x, self.tag(text, x, y, colour), y))

    def tag(self, text: str, x: int, y: int, colour: Colour, height_px: int | None = None) -> int:
        """Write on a patch of colour, cut off at the picture's edge. Returns the patch's right end."""
        mask = text_mask(text, height_px or self.line_px)
        patch = self.bgr[y : y + mask.shape[0], x : x + mask.shape[1]]
        ink = mask[: patch.shape[0], : patch.shape[1], None] / 255
        patch[:] = ink * (255 if colour[1] < 128 else 0) + (1 - ink) * colour[::-1]
        return x + mask.shape[1]
