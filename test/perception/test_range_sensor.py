"""Range, scans and clouds: REP 117, ground returns, and what a return may do to a person's distance."""

import math

import numpy as np
import pytest
from road import BUMPER_M, Road, Walker, beam, levels

from yolo_ped.readings import Points, Transform
from yolo_ped.results import Health, Level

LIDAR = (1.0, 0.0, 1.8)


def with_beam(*reading, **parameters):
    road = Road(**parameters)
    road.range_m = lambda road: beam(road.now_ns, *reading)
    return road


def with_points(road, *parts, at=LIDAR):
    """Each part is an (n, 3) array in the base frame."""
    road.pipeline.feed(Transform("base_link", "lidar", at, (0, 0, 0, 1)))
    xyz_m = (np.vstack([np.empty((0, 3)), *parts]) - at).astype(np.float32)
    road.range_m = lambda road: Points(road.now_ns, road.now_ns, "lidar", xyz_m)
    return road


def grid(x_m, y_m, z_m):
    return np.stack(np.meshgrid(x_m, y_m, z_m), axis=-1).reshape(-1, 3).astype(float)


def ground(grade=0.0):
    xyz_m = grid(np.arange(4, 40, 0.1), np.arange(-3, 3, 0.1), [0])
    xyz_m[:, 2] = grade * (xyz_m[:, 0] - 2)
    return xyz_m


def wall(x_m, half_width_m=3.0):
    return grid([x_m], np.arange(-half_width_m, half_width_m, 0.05), np.arange(0.1, 1.7, 0.1))


@pytest.mark.parametrize("reading", [(math.inf,), (60.0,), (math.inf, 0.3, 0.3)])
def test_nothing_in_reach_is_healthy(reading):
    road = with_beam(*reading)
    result = road.drive(1)[-1]
    assert (result.range_m, result.alert.level, result.alert.health) == (math.inf, Level.CLEAR, Health.OK)
    assert not road.pipeline.drops


def test_an_empty_sonar_says_nothing_about_twenty_metres():
    assert with_beam(math.inf, 0.2, 60.0, policy="paper").drive(0.5)[-1].alert.heads == (2,)
    assert with_beam(math.inf, 0.2, 4.0, policy="paper").drive(0.5)[-1].alert.heads == (0, 1, 2)


@pytest.mark.parametrize("reading", [(-math.inf,), (-math.inf, 0.3, 0.3)])
def test_too_close_to_measure_warns_once_it_lasts(reading):
    results = with_beam(*reading).drive(1)
    assert results[0].alert.level is Level.CLEAR
    assert (results[-1].alert.level, results[-1].alert.health) == (Level.WARN, Health.OK)
    assert "too close" in results[-1].alert.reason


@pytest.mark.parametrize("reading", [(math.nan,), (0.1,), (61.0,), (-3.0,), (0.3, 0.3, 0.3), (0.0, 0.0, 4.0)])
def test_invalid_readings_are_discarded_and_counted(reading):
    road = Road()
    road.drive(0.5)
    road.range_m = lambda road: beam(road.now_ns, *reading)
    results = road.drive(1)
    assert {result.range_m for result in results} == {None}
    assert list(road.pipeline.drops.values()) == [20]
    assert results[0].alert.health is Health.OK
    assert results[-1].alert.health is Health.DEGRADED
    assert "invalid" in results[-1].alert.problems[0]


def test_one_spike_does_not_brake_even_with_the_obstacle_stop_on():
    road = Road(speed_mps=2, rule__obstacle_stop_mps=3)
    results = road.drive(0.5)
    road.range_m = 0.3
    results.append(road.step())
    road.range_m = math.inf
    assert levels(results + road.drive(0.5)) == {Level.CLEAR}


@pytest.mark.parametrize("grade", [-0.06, 0.0, 0.06])
def test_the_ground_is_no_obstacle_and_a_wall_on_it_is(grade):
    assert with_points(Road(), ground(grade)).step().range_m == math.inf
    raised = wall(20) + np.array((0, 0, grade * 18))
    assert with_points(Road(), ground(grade), raised).step().range_m == pytest.approx(19, abs=0.1)


def test_a_bridge_the_verge_and_the_vehicle_itself_are_no_obstacles():
    bridge, verge = grid([15], [-1, 0, 1], [4.5]), grid(np.arange(5, 20), [2.0], [0.5, 1])
    bonnet = grid([2.5, 3.5], [0], [0.9])
    assert with_points(Road(), ground(), bridge, verge, bonnet).step().range_m == math.inf


def test_an_empty_cloud_is_nothing_in_reach():
    result = with_points(Road(Walker(12))).drive(0.3)[-1]
    assert (result.range_m, result.alert.health) == (math.inf, Health.OK)


def test_a_low_level_scan_has_no_ground():
    scan = grid([9.7], [-0.2, 0, 0.2], [0.125])
    assert with_points(Road(), scan, at=(BUMPER_M, 0, 0.125)).step().range_m == pytest.approx(6)


def test_a_cloud_with_no_mount_is_degraded():
    road = Road()
    road.range_m = lambda road: Points(road.now_ns, road.now_ns, "lidar", np.empty((0, 3), np.float32))
    assert "range mount" in road.step().alert.problems[0]


def distance_m(road):
    return road.drive(0.6)[-1].sightings[0].position_m[0]


def tall():
    """The camera alone puts this person over a metre too near."""
    return Road(Walker(22, height_m=1.95))


def test_returns_on_a_person_refine_their_distance():
    assert distance_m(tall()) < 21
    road = tall()
    road.range_m = 22 - 0.12 - BUMPER_M
    assert distance_m(road) == pytest.approx(22, abs=0.15)
    road = with_points(tall(), ground(), wall(21.88, 0.2), wall(23))
    assert distance_m(road) == pytest.approx(22, abs=0.15)
    road = with_points(tall(), grid([21.88], [-0.1, 0.1], [0.5]), at=(BUMPER_M, 0, 0.5))
    assert distance_m(road) == pytest.approx(22, abs=0.15)


@pytest.mark.parametrize("x_m", [12.0, 27.0])
def test_a_car_in_front_or_a_wall_behind_is_not_the_person(x_m):
    road = tall()
    road.range_m = x_m - BUMPER_M
    assert distance_m(road) == distance_m(with_points(tall(), ground(), wall(x_m))) == distance_m(tall())


def test_a_beam_says_nothing_of_someone_outside_it():
    road = Road(Walker(22, 4, height_m=1.95))
    road.range_m = 18.5
    assert distance_m(road) == distance_m(Road(Walker(22, 4, height_m=1.95)))


def test_a_stuck_reading_does_not_catch_someone_who_passes_through_it():
    tracks = []
    for range_m in (math.inf, 15.0):
        road = Road(Walker(32), speed_mps=10)
        road.range_m = range_m
        tracks.append([result.sightings[0].position_m for result in road.drive(2)])
    assert tracks[0] == tracks[1]
