import math
from dataclasses import replace

import numpy as np
import pytest
from dot_model import dotted, save_dot_model
from small_bags import START_NS, STEP_NS, entries, make_bag

from yolo_ped.bags.inputs import Arrival
from yolo_ped.offline.replay import Player, replay_bag, replay_readings
from yolo_ped.opening import open_pipeline
from yolo_ped.perception.detector import open_detector
from yolo_ped.readings import Calibration, Points, Transform
from yolo_ped.results import Health
from yolo_ped.settings import load_settings

K, P = (300, 0, 128, 0, 300, 65, 0, 0, 1), (300, 0, 128, 0, 0, 300, 65, 0, 0, 0, 1, 0)
LENS = Calibration(256, 160, K, P)


@pytest.fixture
def settings(tmp_path):
    return load_settings(None, {"model": str(save_dot_model(tmp_path)), "policy": "all", "camera.height_m": 1.3})


@pytest.fixture
def result_with(tmp_path_factory, settings):
    def result_with(*readings):
        bag = make_bag(tmp_path_factory.mktemp("replay") / "bag", entries([*readings, dotted(0, cell=(0, 2))[0]]))
        (step,) = replay_bag(bag, settings)
        return step.result

    return result_with


@pytest.mark.parametrize(
    "same", [replace(LENS, k=(0,) * 9), Calibration(512, 320, (600, 0, 256, 0, 600, 130, 0, 0, 1))], ids=["P", "scaled"]
)
def test_camera_info_in_another_form_gives_the_same_place(result_with, same):
    assert result_with(same).sightings[0].position_m == pytest.approx(result_with(LENS).sightings[0].position_m)


def test_an_empty_camera_info_is_reported_and_distances_stay_finite(result_with):
    result = result_with(Calibration(256, 160, (0,) * 9))
    assert any("assumed lens" in problem for problem in result.alert.problems)
    assert np.isfinite(result.sightings[0].position_m).all()


@pytest.mark.parametrize(
    ("model", "d", "distort"),
    [("plumb_bob", (-0.3, 0, 0, 0, 0), lambda r: r * (1 - 0.3 * r * r)), ("equidistant", (0, 0, 0, 0), math.atan)],
)
def test_camera_info_with_distortion_gives_the_true_bearing(result_with, settings, model, d, distort):
    result = result_with(replace(LENS, distortion_model=model, d=d))
    x_m, y_m = result.sightings[0].position_m
    assert 128 - 300 * distort(y_m / (x_m - result.camera_x_m)) == pytest.approx(16, abs=1.5)


def test_a_clouds_ground_returns_are_not_the_range(result_with):
    ground, wall = [(x, 0, -0.5) for x in np.arange(2, 30, 0.2)], [(20, y, 0.5) for y in np.arange(-0.5, 0.5, 0.1)]
    cloud = Points(START_NS, START_NS - 1, "lidar", np.float32([*ground, *wall, (math.nan, 0, 0)]))
    mount = Transform("base_link", "lidar", (3.7, 0, 0.5), (0, 0, 0, 1))
    assert result_with(mount, cloud).range_m == pytest.approx(20, abs=0.1)


def test_readings_replay_as_their_bag_does(tmp_path, settings):
    readings = [LENS, *(dotted(index)[0] for index in range(4))]
    direct = replay_readings(readings, open_pipeline(settings, open_detector(settings.detector)))
    recorded = replay_bag(make_bag(tmp_path / "bag", entries(readings)), settings)
    assert [step.result.sightings for step in direct] == [step.result.sightings for step in recorded]


def test_a_clock_that_jumps_by_years_is_a_fault_and_no_endless_wait(settings):
    player = Player(open_pipeline(settings, open_detector(settings.detector)))
    early, late = replace(dotted(0)[0], arrival_ns=STEP_NS), dotted(1)[0]
    events = [event for frame in (early, late) for event in player.play(Arrival("image", frame.arrival_ns, [frame]))]
    assert len(events) == 1202
    assert [event.alert.health for event in events[-2:]] == [Health.FAULT, Health.DEGRADED]
