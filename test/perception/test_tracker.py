import numpy as np
import pytest
from road import BUMPER_M, Road, Walker, levels

from yolo_ped.perception.plan import Pass, Plan
from yolo_ped.results import Level


def ids(results):
    return {tuple(seen.track_id for seen in result.sightings) for result in results}


def test_people_who_pass_each_other_keep_their_identities():
    road = Road(Walker(14, -3, vy_mps=1.4), Walker(15, 3, vy_mps=-1.4), Walker(25, 0))
    results = road.drive(4)
    assert ids(results) == {(1, 2, 3)}
    velocities = [seen.velocity_mps for seen in results[-1].sightings]
    assert np.array(velocities) == pytest.approx(np.array([(0, 1.4), (0, -1.4), (0, 0)]), abs=0.15)


def test_someone_who_stands_has_no_velocity_while_the_vehicle_turns():
    road = Road(Walker(25, 12), speed_mps=6, rate_hz=10)
    road.yaw_rate_rps = 0.3
    results = road.drive(2)
    assert ids(results) == {(1,)}
    assert results[-1].sightings[0].velocity_mps == pytest.approx((0, 0), abs=0.2)


def test_a_track_survives_the_twist_stopping_and_coming_back():
    road = Road(Walker(36, 4), speed_mps=6)
    results = road.drive(1)
    road.twist = False
    results += road.drive(1.5)
    assert results[-1].sightings[0].velocity_mps == pytest.approx((-6, 0), abs=0.4)
    road.twist = True
    results += road.drive(0.1)
    assert results[-1].sightings[0].velocity_mps == pytest.approx((0, 0), abs=0.4)
    assert ids(results) == {(1,)}


@pytest.mark.parametrize(("searched", "track_id"), [(True, 2), (False, 1)])
def test_a_track_is_missed_only_where_it_was_searched_for(searched, track_id):
    road = Road(Walker(15))
    road.drive(0.5)
    walkers, road.walkers = road.walkers, []
    plan = Plan((Pass((0, 0, *road.size), 1.0, (0,), (0 if searched else 200, 999)),))
    for _ in range(24):
        road.advance()
        job = road.pipeline.plan(road.frame())
        road.pipeline.take(type(job)(**vars(job) | {"plan": plan}), road.pipeline.run(job), road.now_ns)
    road.walkers = walkers
    assert road.step().sightings[0].track_id == track_id


@pytest.mark.parametrize("twist", [True, False])
def test_legs_that_come_out_from_behind_a_car_are_not_a_charge(twist):
    road, results = Road(Walker(16, -1.0)), []
    road.twist = twist
    for index in range(60):
        road.advance()
        frame = road.frame()
        box = road.detector.xyxy[0]
        box[3] -= (index < 30) * 0.35 * (box[3] - box[1])
        results.append(road.pipeline.process(frame))
    assert Level.BRAKE not in levels(results)
    assert results[-1].sightings[0].position_m == pytest.approx((16, -1), abs=0.6)


def test_a_crowd_is_all_reported_and_its_nearest_are_tracked():
    road = Road(*(Walker(8 + row * 1.5, column * 0.8) for row in range(12) for column in range(-5, 6)))
    sightings = road.drive(0.2)[-1].sightings
    assert len(sightings) == 132
    assert [seen.track_id is not None for seen in sightings[:99]] == [True] * 99


@pytest.mark.parametrize("rate_hz", [10, 30])
@pytest.mark.parametrize("first_m", [20, 24])
def test_with_no_twist_a_track_that_seemed_to_pull_away_is_still_braked_for_in_time(rate_hz, first_m):
    road = Road(Walker(first_m, vx_mps=18), speed_mps=10, rate_hz=rate_hz)
    road.twist = False
    road.drive(1)
    road.walkers[0].vx_mps = 0
    road.until(Level.BRAKE)
    assert 11 < road.walkers[0].x_m - road.x_m - BUMPER_M < 20


@pytest.mark.parametrize(("seen_s", "lost_s"), [(0.3, 0.3), (0.4, 0.6), (1.0, 0.6)])
def test_a_much_larger_box_after_a_lapse_is_a_new_distance_and_no_approach(seen_s, lost_s):
    road = Road(Walker(15), rate_hz=10)
    road.drive(seen_s)
    road.walkers = []
    road.drive(lost_s)
    road.walkers = [Walker(9.5)]
    for result in road.drive(0.5):
        (seen,) = result.sightings
        assert (seen.position_m[0], seen.velocity_mps[0]) == pytest.approx((9.5, 0), abs=0.3)
