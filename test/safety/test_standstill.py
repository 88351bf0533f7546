"""A vehicle with no twist, among people. A result's speed is 0 while it is seen to stand, and None otherwise."""

from itertools import islice

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from road import BUMPER_M, Road, Walker, levels

from yolo_ped.bags.inputs import find_inputs, read_inputs
from yolo_ped.bags.reader import open_bag
from yolo_ped.readings import Frame
from yolo_ped.results import Health, Level

SIZE = WIDTH, HEIGHT = 832, 480
SCENERY = cv2.resize(np.random.default_rng(0).integers(40, 200, (40, 70, 3), np.uint8), SIZE)


class Square(Road):
    """Three people keep their places beside the lane. `picture` gives what the camera sees, before its noise."""

    def __init__(self, *walkers, speed_mps=0.0, picture=lambda road: SCENERY, crowd=3, rate_hz=10):
        others = (Walker(14 + 2 * n, 4 + 2 * n, vx_mps=speed_mps) for n in range(crowd))
        super().__init__(*walkers, *others, speed_mps=speed_mps, rate_hz=rate_hz)
        self.twist, self.picture, self.noise = False, picture, 1

    def frame(self, **changes):
        self.noise *= -1
        return super().frame(bgr=cv2.add(self.picture(self), (2 + self.noise,) * 4), **changes)

    def stands(self, seconds):
        return [result.speed_mps == 0 for result in self.drive(seconds)]


def passing(road):
    """The scenery as a wall that is 20 m ahead at the start."""
    zoom = cv2.getRotationMatrix2D((WIDTH / 2, HEIGHT / 2), 0, 20 / (20 - road.x_m % 15))
    return cv2.warpAffine(SCENERY, zoom, SIZE)


@pytest.mark.parametrize("rate_hz", [10, 30])
def test_someone_who_walks_up_brakes_it_only_within_the_standoff(rate_hz):
    road = Square(Walker(10, vx_mps=-1.4), rate_hz=rate_hz)
    assert "standoff" in road.until(Level.BRAKE).alert.reason
    assert road.walkers[0].x_m - BUMPER_M == pytest.approx(1, abs=0.3)


def test_a_change_of_exposure_is_no_motion():
    road = Square(picture=lambda road: cv2.add(SCENERY, (road.now_ns // 10**8 % 40,) * 4))
    assert all(road.stands(2)[10:])


def test_it_takes_a_crowd_to_begin_but_not_to_go_on():
    assert not any(Square(crowd=2).stands(2))
    road = Square()
    road.drive(1)
    road.walkers = []
    assert all(road.stands(3))


def test_it_ends_soon_after_pulling_away():
    road = Square(picture=passing)
    assert road.stands(1)[-1]
    while road.step().speed_mps == 0:
        road.speed_mps += 0.2
    assert road.speed_mps <= 1.0
    assert not any(road.stands(3))


@pytest.mark.parametrize("gap_m", [1.5, 2, 4, 10])
def test_pulling_away_hard_at_someone_brakes_in_time(gap_m):
    road = Square(person := Walker(BUMPER_M + gap_m), picture=passing)
    assert road.stands(2)[-1]
    while road.step().alert.level < Level.BRAKE:
        road.speed_mps += 0.3
    assert road.place(person)[0] - BUMPER_M > road.speed_mps * 0.4 + road.speed_mps**2 / 18 + 0.3


def rails(road):
    y, x = np.ogrid[-HEIGHT // 2 : HEIGHT // 2, -WIDTH // 2 : WIDTH // 2]
    return np.dstack([(120 + 80 * np.sin(12 * np.arctan2(y, x))).astype(np.uint8)] * 3)


@pytest.mark.parametrize(
    "picture",
    [
        passing,
        rails,
        lambda road: np.full_like(SCENERY, 120),
        lambda road: np.vstack([np.full_like(SCENERY[:400], 120), SCENERY[400:]]),
        lambda road: np.vstack([SCENERY[:240], np.full_like(SCENERY[240:], 120)]),
        lambda road: np.hstack([SCENERY[:, :500], passing(road)[:, 500:]]),
    ],
    ids=["a street", "rails", "fog", "a bonnet in fog", "hills beyond smooth tarmac", "beside a lorry"],
)
def test_riders_who_keep_pace_do_not_make_a_moving_vehicle_stand(picture):
    assert not any(Square(speed_mps=5, picture=picture).stands(2))


def test_a_frozen_picture_is_no_standstill():
    road = Square()
    road.noise = 0
    results = road.drive(2)
    assert ({result.speed_mps for result in results}, results[-1].alert.health) == ({None}, Health.FAULT)


def test_a_twist_outranks_the_picture_and_its_loss_is_still_reported():
    road = Square(speed_mps=1.5)
    road.twist = True
    assert {result.speed_mps for result in road.drive(1)} == {1.5}
    road.twist = False
    last = road.drive(2)[-1]
    assert (last.speed_mps, last.alert.health) == (0, Health.DEGRADED)


@settings(max_examples=15)
@given(st.floats(5, 14), st.floats(0, 1.5))
def test_a_fast_approach_brakes_in_time_even_if_the_picture_keeps_still(speed_mps, appears_s):
    road = Square(speed_mps=speed_mps)
    assert Level.BRAKE not in levels(road.drive(appears_s))
    road.walkers.append(person := Walker(road.x_m + BUMPER_M + 3 * speed_mps))
    road.until(Level.BRAKE)
    assert road.place(person)[0] - BUMPER_M > speed_mps * 0.4 + speed_mps**2 / 18


@pytest.mark.parametrize(("name", "stands"), [("campus-crossing", True), ("city-drive", False)])
def test_real_pictures(data, name, stands):
    with open_bag(data / "bags" / name) as bag:
        arrivals = read_inputs(bag, find_inputs(bag))
        frames = (one for arrival in arrivals for one in arrival.readings if isinstance(one, Frame))
        pictures = (cv2.resize(frame.bgr, SIZE) for frame in islice(frames, 100))
        assert any(Square(picture=lambda road: next(pictures)).stands(10)) == stands
