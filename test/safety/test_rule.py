import math

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from road import BUMPER_M, Road, Walker, levels

from yolo_ped.results import Level
from yolo_ped.safety.vehicle import Corridor, VehicleSettings


@pytest.mark.parametrize("twist", [True, False])
@pytest.mark.parametrize("rate_hz", [10, 30])
@pytest.mark.parametrize("speed_mps", [3, 8, 14])
def test_warns_then_brakes_in_time_and_not_much_sooner(speed_mps, rate_hz, twist):
    road = Road(Walker(BUMPER_M + 4 * speed_mps), speed_mps=speed_mps, rate_hz=rate_hz)
    road.twist = twist
    assert road.until(Level.WARN).alert.level is Level.WARN
    alert = road.until(Level.BRAKE).alert
    gap_m, stop_m = road.place(road.walkers[0])[0] - BUMPER_M, speed_mps * 0.4 + speed_mps**2 / 18
    assert stop_m + 0.5 < gap_m < 2.2 * stop_m + 1.5
    assert (alert.gap_m, alert.ttc_s) == pytest.approx((gap_m, gap_m / speed_mps), rel=0.2)
    assert alert.track_id == 1
    assert 0 < alert.needed_decel_mps2 < 9


@pytest.mark.parametrize(
    "walker",
    [(30, 3), (30, -1.6), (19, 0, 9, 0), (34, 0, 0, 1.4), (34, -9, 0, 1.4)],
    ids=["3 m aside", "at the kerb", "rider ahead", "will have crossed", "will cross behind"],
)
def test_no_brake_for(walker):
    assert Level.BRAKE not in levels(Road(Walker(*walker), speed_mps=10).drive(3.5))


def test_a_rider_who_keeps_pace_is_known_by_the_third_frame_at_ten_hertz():
    assert Level.BRAKE not in levels(Road(Walker(BUMPER_M + 4, vx_mps=6), speed_mps=6, rate_hz=10).drive(3))


def test_brakes_for_a_crosser_who_is_not_yet_in_the_path():
    road = Road(Walker(BUMPER_M + 30, -4.2, vy_mps=1.4), Walker(25, 4), speed_mps=10)
    alert = road.until(Level.BRAKE).alert
    assert road.walkers[0].y_m < -1.5
    assert (alert.track_id, alert.reason.split(",")[0]) == (1, "person crossing into the path")


@pytest.mark.parametrize(("frames", "brakes"), [(1, False), (3, False), (4, True)])
def test_a_brake_takes_three_detections_and_then_two_frames_running(frames, brakes):
    road = Road(Walker(12), speed_mps=10)
    results = [road.step() for _ in range(frames)]
    road.walkers = []
    assert (Level.BRAKE in levels(results + road.drive(1))) == brakes


@pytest.mark.parametrize("turn", [1, -1])
def test_the_corridor_bends_with_the_yaw_rate(turn):
    def passing(x_m, y_m):
        road = Road(Walker(x_m, y_m), speed_mps=7)
        road.yaw_rate_rps = turn * 7 / 25
        return levels(road.drive(2.2))

    assert Level.BRAKE in passing(25.3 * math.sin(0.8), turn * (25 - 25.3 * math.cos(0.8)))
    assert passing(18, 0) == {Level.CLEAR}


def test_reversing_away_from_someone_is_clear():
    assert levels(Road(Walker(4.5), speed_mps=-2).drive(1)) == {Level.CLEAR}


@pytest.mark.parametrize("twist", [True, False])
def test_a_rear_camera_brakes_in_reverse(twist):
    road = Road(Walker(-12), speed_mps=-3, camera__yaw_deg=180, camera__behind_bumper_m=4.6)
    road.twist = twist
    assert road.until(Level.BRAKE).alert.gap_m == pytest.approx(-road.place(road.walkers[0])[0] - 1, rel=0.1)
    assert -road.place(road.walkers[0])[0] - 1 > 2.2


def test_with_no_twist_lost_tracks_do_not_explain_away_an_approach():
    gaps_m = []
    for count in (0, 3):
        person = Walker(BUMPER_M + 40)
        road = Road(person, *(Walker(20, 5 + 2 * n, vx_mps=10) for n in range(count)), speed_mps=10)
        road.twist = False
        road.drive(1.9)
        road.walkers = [person]
        road.until(Level.BRAKE)
        gaps_m.append(road.place(person)[0] - BUMPER_M)
    assert gaps_m[1] == pytest.approx(gaps_m[0], abs=0.6)


@given(st.floats(4, 14), st.floats(0.4, 1.1), st.integers(2, 4), st.sampled_from([0, 1.4]))
@example(10, 1, 2, 0)
def test_with_no_twist_riders_alongside_do_not_delay_the_brake(speed_mps, pace, riders, crossing_mps):
    gaps_m = []
    for count in (0, riders):
        person = Walker(BUMPER_M + 4 * speed_mps, -4 * crossing_mps, vy_mps=crossing_mps)
        others = (Walker(30 + 2 * n, 4 + 1.5 * n, vx_mps=pace * speed_mps) for n in range(count))
        road = Road(person, *others, speed_mps=speed_mps, rate_hz=10)
        road.twist = False
        road.until(Level.BRAKE)
        gaps_m.append(road.place(person)[0] - BUMPER_M)
    assert gaps_m[1] > gaps_m[0] - 0.15 * speed_mps  # a frame, since the others help to range the person


def test_a_vehicle_at_rest_brakes_only_within_the_standoff():
    road = Road(Walker(10, vx_mps=-1.4))
    assert "standoff" in road.until(Level.WARN).alert.reason
    assert road.walkers[0].x_m - BUMPER_M == pytest.approx(1, abs=0.25)


@pytest.mark.parametrize(
    ("speed_mps", "lost", "level"),
    [(0, True, Level.CLEAR), (0, False, Level.BRAKE), (0.2, True, Level.BRAKE)],
    ids=["lost beside a standing vehicle", "seen all the way", "lost beside a moving one"],
)
def test_a_track_that_only_coasts_into_the_standoff_holds_no_standing_vehicle(speed_mps, lost, level):
    road = Road(Walker(BUMPER_M + 0.8, -2.4, vy_mps=1.2), speed_mps=speed_mps)
    while road.walkers[0].y_m < -1.35:
        road.step()
    if lost:
        road.walkers = []
    assert max(levels(road.drive(1))) is level


@pytest.mark.parametrize(
    ("vx_mps", "lost_m", "level"), [(-6, 4.5, Level.CLEAR), (-6, 2, Level.BRAKE), (-1.5, 1.5, Level.BRAKE)]
)
def test_a_lost_track_nears_a_standing_vehicle_no_faster_than_people_run(vx_mps, lost_m, level):
    road = Road(Walker(BUMPER_M + lost_m - 1.5 * vx_mps, vx_mps=vx_mps))
    road.drive(1.5)
    road.walkers = []
    assert max(levels(road.drive(1))) is level


@pytest.mark.parametrize("speed_mps", [0, 0.2])
def test_clear_names_the_nearest_person_in_the_path_from_their_first_frame(speed_mps):
    road = Road(Walker(BUMPER_M + 9, 0.8), Walker(BUMPER_M + 4), Walker(BUMPER_M + 3, -2.5), speed_mps=speed_mps)
    for result in road.drive(0.5):
        what, gap = result.alert.reason.split(", ")
        assert (result.alert.level, what) == (Level.CLEAR, "watching a person in the path")
        assert float(gap.split()[0]) == pytest.approx(4, abs=0.4)
    del road.walkers[:2]
    assert road.drive(1.5)[-1].alert.reason == "no one seen in the path"


def test_live_options_take_effect():
    road = Road(Walker(40, -1.6), speed_mps=10)
    road.pipeline.retune(Road(rule__side_margin_m=1.2).settings)
    assert Level.BRAKE in levels(road.drive(3))


@given(st.sampled_from([1, -1]), st.floats(-0.2, 0.2), st.floats(0, 9), st.floats(-2, 2))
def test_the_drawn_corridor_is_the_judged_one(sign, curvature, gap_m, offset_m):
    corridor = Corridor(VehicleSettings(), sign, curvature)
    for point, left_m in zip(corridor.across(gap_m, offset_m), (offset_m, -offset_m), strict=True):
        assert corridor.place(*point, 0, 0)[:2] == pytest.approx((gap_m, left_m), abs=1e-6)
    assert np.array(corridor.outline(gap_m, 1.0))[[0, -1]].mean(axis=0) == pytest.approx((corridor.end_m, 0), abs=1e-6)
