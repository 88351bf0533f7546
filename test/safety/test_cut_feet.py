"""People first seen so near that the image cuts their feet, when only their width tells the distance."""

import math

import numpy as np
import pytest
from road import BUMPER_M, Road, Walker, levels

from yolo_ped.results import Level

CAMERA_M = BUMPER_M - 2.6


class LetterboxRoad(Road):
    """A high camera with a short picture, and one person whose box has this aspect, swings by a share, and jitters."""

    def __init__(self, walker, speed_mps, rate_hz, aspect, swing, rng):
        camera = {"image_width": 1242, "image_height": 375, "fov_deg": 81.0, "height_m": 1.65, "behind_bumper_m": 2.6}
        super().__init__(walker, speed_mps=speed_mps, rate_hz=rate_hz, **{f"camera__{k}": v for k, v in camera.items()})
        self.aspect, self._swing, self._rng, self._phase = aspect, swing, rng, rng.uniform(0, math.tau)

    def frame(self, **changes):
        frame = super().frame(**changes)
        for box in self.detector.xyxy:
            stride = 1 + self._swing * math.sin(self._phase + 2 * math.tau * self.now_ns / 1e9)
            box[::2] = box[::2].mean() + (box[::2] - box[::2].mean()) * self.aspect / 0.32 * stride
            box[:] = np.clip(box + self._rng.normal(0, 2.5, 4), 0, self.size * 2)
        return frame


def test_a_rider_who_keeps_pace_beside_the_lane_is_seldom_taken_for_a_crosser():
    braked = 0
    for rng in map(np.random.default_rng, range(60)):
        speed_mps = rng.uniform(3, 5)
        rider = Walker(CAMERA_M + rng.uniform(5, 7), -rng.uniform(2.0, 2.6), vx_mps=speed_mps)
        road = LetterboxRoad(rider, speed_mps, 10, rng.uniform(0.35, 0.5), 0.03, rng)
        braked += Level.BRAKE in levels(road.drive(1.2))
    assert braked <= 6


@pytest.mark.parametrize("rate_hz", [10, 30])
def test_a_crosser_is_braked_for_in_time_whatever_their_stride(rate_hz):
    gaps_m = []
    for rng in map(np.random.default_rng, range(60)):
        speed_mps, gap_m = rng.uniform(2, 3), rng.uniform(2.8, 3.6)
        crosser = Walker(BUMPER_M + gap_m, -0.3 - 1.4 * gap_m / speed_mps, vy_mps=1.4)
        road = LetterboxRoad(crosser, speed_mps, rate_hz, rng.uniform(0.3, 0.42), 0.2, rng)
        road.until(Level.BRAKE, 3)
        gaps_m.append(crosser.x_m - road.x_m - BUMPER_M - speed_mps * 0.2 - speed_mps**2 / 16)
    assert min(gaps_m) > 0


def test_a_lost_track_that_coasts_up_to_the_camera_does_not_take_over_someone_farther():
    runner = Walker(CAMERA_M + 9, 0, vx_mps=-4)
    road = LetterboxRoad(runner, 0, 10, 0.36, 0, np.random.default_rng(0))
    road.drive(1.3)
    road.walkers = []
    road.drive(0.7)
    road.walkers = [Walker(CAMERA_M + 5, 0)]
    (seen,) = road.drive(0.1)[-1].sightings
    assert seen.position_m[0] == pytest.approx(CAMERA_M + 5, abs=1)


def test_a_stride_is_no_approach_in_someone_who_was_seen_whole():
    road = LetterboxRoad(Walker(CAMERA_M + 7.1, 0.5, vx_mps=-0.8), 0, 10, 0.33, 0, np.random.default_rng(0))
    road.twist = False
    road.drive(0.5)
    road.aspect = 0.5
    (seen,) = road.drive(0.4)[-1].sightings
    assert seen.xyxy[3] > 370
    assert seen.position_m[0] == pytest.approx(road.walkers[0].x_m, abs=0.6)


def test_with_a_twist_a_stride_is_no_approach_in_someone_who_was_only_just_seen_whole():
    road = LetterboxRoad(Walker(CAMERA_M + 6.8, 0.3, vx_mps=-0.8), 0, 10, 0.33, 0, np.random.default_rng(0))
    assert road.drive(0.2)[0].sightings[0].xyxy[3] < 369
    road.aspect = 0.58
    results = road.drive(0.5)
    assert results[-1].sightings[0].xyxy[3] > 370
    assert results[-1].sightings[0].position_m[0] == pytest.approx(road.walkers[0].x_m, abs=0.6)


def test_a_standing_vehicle_is_seldom_held_for_the_strides_of_someone_who_crosses_well_ahead():
    held = 0
    for rng in map(np.random.default_rng, range(40)):
        crosser = Walker(BUMPER_M + rng.uniform(2.5, 3), -2.0, vy_mps=1.4)
        held += Level.BRAKE in levels(LetterboxRoad(crosser, 0, 10, rng.uniform(0.35, 0.45), 0.25, rng).drive(2))
    assert held <= 1


@pytest.mark.parametrize("rate_hz", [10, 30])
def test_a_standing_vehicle_is_held_for_someone_who_walks_up_to_it(rate_hz):
    """Now and then their box ends a little short of the border, and looks like that of someone whole and far."""
    gaps_m = []
    for rng in map(np.random.default_rng, range(40)):
        walker = Walker(BUMPER_M + rng.uniform(2, 3), vx_mps=-1.2)
        LetterboxRoad(walker, 0, rate_hz, rng.uniform(0.33, 0.42), 0.1, rng).until(Level.BRAKE, 4)
        gaps_m.append(walker.x_m - BUMPER_M)
    assert min(gaps_m) > 0
