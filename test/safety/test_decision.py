"""How a BRAKE is held and let go."""

import numpy as np
import pytest
from road import BUMPER_M, Road, Walker, levels

from yolo_ped.results import Health, Level


def braking(**parameters):
    road = Road(Walker(30), speed_mps=9, **parameters)
    road.until(Level.BRAKE)
    return road


def held_s(road):
    return [result.alert.level for result in road.drive(6)].count(Level.BRAKE) / road.rate_hz


@pytest.mark.parametrize("twist", [True, False])
def test_a_lost_track_holds_for_a_second_past_the_time_of_a_stop(twist):
    road = Road(Walker(40), speed_mps=9)
    road.twist = twist
    road.until(Level.BRAKE)
    road.walkers = []
    assert 0.35 + 1 + 1 <= held_s(road) <= 0.35 + 1 + 1 + 1.1  # the track coasts for up to 0.8 s first


def test_it_holds_for_as_long_as_the_vehicle_is_slowing():
    road = braking()
    road.walkers = []
    while road.speed_mps > 0.2:
        road.speed_mps -= 0.1  # 2 m/s^2, as on ice
        assert road.step().alert.level is Level.BRAKE
    road.speed_mps = 0
    assert road.drive(0.5)[-1].alert.level is Level.CLEAR


def test_slowing_down_does_not_make_someone_in_the_path_clear():
    road = braking()
    while road.speed_mps > 0.5:
        road.speed_mps -= 0.45
        assert road.step().alert.level is Level.BRAKE


def test_a_live_track_that_leaves_the_path_releases_it():
    road = braking()
    road.speed_mps, road.walkers[0].vy_mps = 6, 2.5
    assert 0.75 <= held_s(road) <= 1.2


def test_each_person_must_be_clear():
    road = Road(Walker(30, 0.6), Walker(30, -0.6), speed_mps=9)
    road.until(Level.BRAKE)
    road.step()
    del road.walkers[1]
    road.speed_mps, road.walkers[0].vy_mps = 6, 2.5
    assert held_s(road) > 2


def test_a_stopped_vehicle_stays_held_while_someone_is_within_the_standoff():
    road = Road(Walker(BUMPER_M + 0.7))
    assert levels(road.drive(8)[5:]) == {Level.BRAKE}
    road.walkers[0].vx_mps = 1.4
    assert road.drive(1.5)[-1].alert.level is Level.CLEAR


def test_someone_too_close_to_be_seen_holds_it_while_the_range_sensor_has_them():
    road = Road(Walker(BUMPER_M + 0.7))
    road.range_m = 0.6
    road.until(Level.BRAKE)
    road.walkers = []
    assert levels(road.drive(6)) == {Level.BRAKE}
    road.range_m = 30.0
    assert road.step().alert.level is Level.CLEAR


def test_a_fault_keeps_it_until_a_reset():
    road = braking()
    road.speed_mps = 0
    alerts = road.wait(10)
    assert {alert.level for alert in alerts} == {Level.BRAKE}
    assert alerts[-1].health is Health.FAULT
    road.pipeline.release()
    assert road.pipeline.tick(road.now_ns).level is Level.WARN


def test_a_frozen_picture_cannot_clear_it():
    road = braking()
    frame = road.frame(bgr=np.full((480, 832, 3), 90, np.uint8))
    for _ in range(100):
        road.advance()
        result = road.pipeline.process(type(frame)(road.now_ns, road.now_ns, "camera", frame.bgr))
        assert result.alert.level is Level.BRAKE


def test_a_reset_does_not_outlast_the_threat():
    road = braking()
    road.pipeline.release()
    assert [result.alert.level for result in road.drive(0.1)] == [Level.CLEAR, Level.BRAKE]


def test_a_faint_person_is_braked_for_a_little_later():
    frames = []
    for score in (0.6, 0.3):
        road = Road(Walker(13), speed_mps=9, rate_hz=10)
        road.detector.score = score
        frames.append([result.alert.level for result in road.drive(0.6)].index(Level.BRAKE))
    assert frames == [3, 5]


def test_faint_boxes_now_and_then_never_brake():
    road, ghost = Road(speed_mps=5, rate_hz=10), Walker(16)
    road.detector.score = 0.35
    for frame in range(22):
        road.walkers = [ghost] * (frame % 3 == 0)
        assert road.step().alert.level is Level.CLEAR


@pytest.mark.parametrize(("score", "frames"), [(0.9, [7, 7]), (0.35, [7, 8])])
def test_a_missed_frame_confirms_a_threat_only_if_the_boxes_before_it_were_strong(score, frames):
    first_brakes = []
    for missed in (None, 7):
        road, seen = Road(speed_mps=9, rate_hz=10), []
        road.detector.score, walker = score, Walker(26.3)
        for frame in range(10):
            road.walkers = [walker] * (frame != missed)
            seen.append(road.step().alert.level)
        first_brakes.append(seen.index(Level.BRAKE))
    assert first_brakes == frames
