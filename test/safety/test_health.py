import numpy as np
import pytest
from road import SECOND, Road

from yolo_ped.results import Health, Level


def state(alert):
    return alert.health, alert.level


@pytest.mark.parametrize(("profile", "level"), [("car", Level.WARN), ("shuttle", Level.BRAKE), ("robot", Level.BRAKE)])
def test_five_frames_then_silence(profile, level):
    road = Road(profile=profile)
    assert state(road.wait(0.1)[-1]) == (Health.FAULT, level)
    assert {state(road.step().alert) for _ in range(5)} == {(Health.OK, Level.CLEAR)}
    alerts = road.wait(1)
    assert [state(alert) for alert in alerts] == [(Health.OK, Level.CLEAR)] * 10 + [(Health.FAULT, level)] * 10
    assert "camera is silent" in alerts[-1].reason
    assert alerts[-1].result_age_s == pytest.approx(1)
    assert state(road.step().alert) == (Health.OK, Level.CLEAR)


def test_hung_inference_is_a_fault_and_its_late_result_is_no_cure():
    road = Road()
    road.drive(0.5)
    job = road.pipeline.plan(road.frame())
    assert "hung" in road.wait(2)[-1].reason
    assert road.pipeline.take(job, road.pipeline.run(job), road.now_ns).alert.health is Health.FAULT
    assert road.step().alert.health is Health.OK


def test_failing_inference_is_degraded_at_once_and_then_a_fault():
    road, alerts = Road(), []
    road.drive(0.5)
    for _ in range(20):
        road.pipeline.fail(road.pipeline.plan(road.frame()), "out of memory")
        alerts += road.wait(0.05)
    assert (alerts[0].health, alerts[-1].health) == (Health.DEGRADED, Health.FAULT)
    assert "out of memory" in alerts[-1].reason


def noise(low, high):
    return np.random.default_rng(0).integers(low, high, (480, 832, 3), np.uint8)


def test_frozen_frames_are_a_fault_but_one_repeat_is_not():
    road, picture = Road(), noise(0, 255)
    healths = [road.step(bgr=picture.copy()).alert.health for _ in range(14)]
    assert healths == [Health.OK] * 11 + [Health.FAULT] * 3
    assert "frozen" in road.step(bgr=picture).alert.reason
    assert Road(health__frozen_is_fault=False).drive(1, bgr=picture)[-1].alert.health is Health.OK


def test_a_still_scene_with_one_live_pixel_is_not_frozen():
    road, picture = Road(), noise(0, 255)
    for shade in range(20):
        picture = picture.copy()
        picture[7, 7] = shade
        assert road.step(bgr=picture).alert.health is Health.OK


@pytest.mark.parametrize(("low", "high"), [(0, 1), (0, 12), (16, 17)])
def test_black_frames_are_a_fault(low, high):
    road, picture = Road(), noise(low, high)
    picture[0, 0] = 255  # a hot pixel
    road.drive(0.2)
    results = road.drive(1, bgr=picture)
    assert (results[0].alert.health, results[-1].alert.health) == (Health.DEGRADED, Health.FAULT)
    assert "black" in results[-1].alert.reason


def test_a_night_scene_with_a_lit_patch_is_not_black():
    picture = noise(0, 12)
    picture[300:330, 400:500] = 120
    assert Road().step(bgr=picture).alert.health is Health.OK


@pytest.mark.parametrize(("attribute", "word"), [("range_m", "range"), ("twist", "ego motion")])
def test_another_input_that_stops_is_degraded(attribute, word):
    road = Road()
    road.drive(0.5)
    setattr(road, attribute, None)
    results = road.drive(1)
    assert [state(r.alert) for r in results] == [(Health.OK, Level.CLEAR)] * 10 + [(Health.DEGRADED, Level.CLEAR)] * 10
    assert word in results[-1].alert.problems[0]


def test_the_twist_is_optional_and_the_range_is_not():
    road = Road()
    road.twist = False
    assert road.step().alert.health is Health.OK
    road = Road()
    road.range_m = None
    assert road.step().alert.health is Health.DEGRADED


def test_a_paused_clock_pauses_the_timeouts():
    road = Road()
    road.drive(0.2)
    assert {road.pipeline.tick(road.now_ns).health for _ in range(100)} == {Health.OK}
    assert road.pipeline.tick(road.now_ns + SECOND).health is Health.FAULT
