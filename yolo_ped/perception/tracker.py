"""Which box is which person, and when a track begins and ends."""

import math
from bisect import bisect

import numpy as np
from scipy.optimize import linear_sum_assignment

from yolo_ped.perception.camera import Camera, wrap
from yolo_ped.perception.detections import Box
from yolo_ped.perception.ego import SeenRest
from yolo_ped.perception.figure import Figure, is_hidden
from yolo_ped.perception.plan import Plan
from yolo_ped.perception.ranging import Person, Ranger
from yolo_ped.perception.track import WIDTH_SIGMA, Track, transition
from yolo_ped.readings import Motion

CONFIRMED_HITS = 3
# Three fair boxes make a track credible. Faint ones need a longer run, and faint ones now and then never do.
CREDIBLE, FADE_PER_S = 1.5, 1.5
TENTATIVE_LIFE_S, CONFIRMED_LIFE_S = 0.25, 0.8  # of being searched for in vain
UNSEEN_LIFE_S = 2.0  # out of view, which may be just below the camera
GLIMPSED_S = 0.45  # after its last firm box. For longer, a track in a group wanders from one faint thing to the next
MOST_EVIDENCE = CREDIBLE + FADE_PER_S * UNSEEN_LIFE_S
LAPSED_COST = UNPROVEN_COST = 3.0
PULLED_AWAY_SIGMA = 0.55  # in heights a second: the vehicle gathers speed before the picture shows it
GATE = 14.0  # chi-square over bearing, size and row


class Tracker:
    """`advance` to a frame's time before planning it, then `update` with its boxes."""

    def __init__(self) -> None:
        self._tracks: list[Track] = []
        self._expected: dict[Track, Box] = {}
        self._ranger = Ranger()
        self._motion: Motion | None = None
        self._last_id = 0

    def forget(self) -> None:
        """Drop what was measured through another lens or mount."""
        self._tracks, self._expected, self._ranger = [], {}, Ranger()

    def advance(self, step_s: float, motion: Motion | None, camera: Camera) -> list[Box]:
        """The boxes in which the tracks are expected."""
        before, self._motion = self._motion, motion
        speed_mps, yaw_rate_rps = None, 0.0
        if motion:
            speed_mps = (motion.speed_mps + (before or motion).speed_mps) / 2
            yaw_rate_rps = (motion.yaw_rate_rps + (before or motion).yaw_rate_rps) / 2
        self._ranger.age(step_s, (speed_mps or 0.0) * step_s)
        self._expected = {}
        self._tracks = [track for track in self._tracks if track.unseen_s + step_s <= UNSEEN_LIFE_S]
        if self._tracks:
            step = transition(step_s, speed_mps, yaw_rate_rps, camera)
            for track in self._tracks:
                if motion and not before:
                    track.change_frame(motion.speed_mps)
                elif before and not motion:
                    track.change_frame(-before.speed_mps, PULLED_AWAY_SIGMA * isinstance(before, SeenRest))
                track.move(step, camera)
                if box := track.box(camera):
                    self._expected[track] = box
        return list(self._expected.values())

    def sought(self) -> dict[Track, Box]:
        """The tracks that a glimpse may carry on."""
        return {track: box for track, box in self._expected.items() if track.since_firm_s < GLIMPSED_S}

    def update(
        self, boxes: list[Box], scores: list[float], glimpses: list[Box], plan: Plan, period_s: float, camera: Camera
    ) -> tuple[list[Person], list[Track]]:
        """Everyone tracked, seen on this frame or not; and the track of each box."""
        figures = [Figure.of(box, boxes, camera) for box in boxes]
        matches = _match(self._tracks, figures, period_s, camera)
        owners = []
        for index, figure in enumerate(figures):
            if track := matches.get(index):
                track.see(figure, camera, self._motion)
            else:
                self._last_id += 1
                track = Track(self._last_id, figure, camera, self._motion)
                self._tracks.append(track)
            track.evidence, track.since_firm_s = min(track.evidence + scores[index], MOST_EVIDENCE), 0.0
            owners.append(track)
        seen = set(owners)
        if glimpses:  # one starts no track and adds no evidence, so what is always faint never brakes
            lost = [track for track in self.sought() if track not in seen]
            figures = [Figure.of(box, boxes, camera) for box in glimpses]
            for index, track in _match(lost, figures, period_s, camera).items():
                track.see(figures[index], camera, self._motion)
                seen.add(track)
        if len(seen) < len(self._tracks):
            self._miss(seen, boxes, plan, period_s)
        return self._ranger.locate(self._tracks, camera), owners

    def _miss(self, seen: set[Track], boxes: list[Box], plan: Plan, period_s: float) -> None:
        for track, box in self._expected.items():
            if track not in seen and plan.covers(box) and not is_hidden(box, boxes):
                track.missed_s += period_s
        kept = []
        for track in self._tracks:
            if track not in seen:
                track.evidence = max(track.evidence - FADE_PER_S * period_s, 0.0)
            confirmed = track.hits >= CONFIRMED_HITS
            if track.missed_s <= (CONFIRMED_LIFE_S if confirmed else TENTATIVE_LIFE_S) and (
                track.unseen_s + period_s <= (UNSEEN_LIFE_S if confirmed else CONFIRMED_LIFE_S) or track in seen
            ):
                kept.append(track)
            elif track.hits >= 3 * CONFIRMED_HITS:
                self._ranger.remember(track)
        self._tracks = kept


def _match(tracks: list[Track], figures: list[Figure], period_s: float, camera: Camera) -> dict[int, Track]:
    if not figures or not tracks:
        return {}
    # Bearings from the camera's axis, in order, so that each track looks only at the boxes near it.
    order = sorted((wrap(figure.bearing_rad - camera.heading_rad), j) for j, figure in enumerate(figures))
    costs = np.zeros((len(tracks), len(figures)))
    for i, track in enumerate(tracks):
        bearing_rad = wrap(track.bearing_rad - camera.heading_rad)
        edge_sigma = 0.06 * track.size + 2 / camera.lens.fy
        sigma = math.hypot(track.bearing_sigma, edge_sigma)
        reach_rad = sigma * GATE**0.5
        # A vague, lapsed or unproven track does not take a box from an established one.
        handicap = 2 * math.log(sigma / edge_sigma) + LAPSED_COST * (track.unseen_s > 1.5 * period_s)
        handicap += UNPROVEN_COST * (track.hits < CONFIRMED_HITS)
        for seen_rad, j in order[bisect(order, (bearing_rad - reach_rad,)) : bisect(order, (bearing_rad + reach_rad,))]:
            misfit = ((seen_rad - bearing_rad) / sigma) ** 2 + _misfit(track, figures[j], 1 / camera.lens.fy)
            if misfit < GATE:
                costs[i, j] = min(misfit + handicap - GATE, (misfit - GATE) / 100)
    rows, columns = linear_sum_assignment(costs)
    return {j: tracks[i] for i, j in zip(rows.tolist(), columns.tolist(), strict=True) if costs[i, j] < 0}


def _misfit(track: Track, figure: Figure, pixel: float) -> float:
    """Chi-square of the size and of the head's row. Heads are hidden less often than feet."""
    size, misfit = track.size, 0.0
    growth = math.log((figure.feet - figure.head) / size)
    if growth > 0 or not figure.height_cut:
        variance = min(track.size_sigma, 0.3) ** 2 + (0.12 + 2 * pixel / size) ** 2
        misfit = growth * growth / variance / (2 if figure.hidden or track.figure.hidden else 1)
    elif not figure.side_cut:  # else a track that has coasted up to the camera would fit anyone whose feet are cut
        growth = min(max(growth, math.log(figure.width_rad / track.aspect / size)), 0.0)
        misfit = growth * growth / (min(track.size_sigma, 0.3) ** 2 + WIDTH_SIGMA**2) / (2 if figure.hidden else 1)
    if not figure.head_cut:
        misfit += ((figure.head - track.feet + size) / (0.1 * size + 0.008)) ** 2
    return misfit
