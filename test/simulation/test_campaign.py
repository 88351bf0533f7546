"""A seeded sample of the closed-loop tables."""

import pytest
from road import FACTS

from yolo_ped.network.model import load_model
from yolo_ped.offline.replay import replay_readings
from yolo_ped.perception.detector import DetectorSettings, open_detector
from yolo_ped.pipeline import Pipeline, PipelineSettings
from yolo_ped.results import Health, Level
from yolo_ped.settings import load_settings
from yolo_ped.simulation.campaign import Row, sweep
from yolo_ped.simulation.conditions import BoxNoise, Conditions, fit_out
from yolo_ped.simulation.demo import demo_readings
from yolo_ped.simulation.drive import Setup
from yolo_ped.simulation.eyes import DrawnEyes, ModelledEyes
from yolo_ped.simulation.scenarios import SCENARIOS

NAMED = {scenario.name: scenario for scenario in SCENARIOS}


@pytest.fixture(scope="module")
def facts():
    return load_model("default").facts


@pytest.fixture(scope="module")
def detector():
    return open_detector(DetectorSettings())


def cells(name, speeds_kmh, runs, facts=FACTS, parameters=None, **conditions):
    settings, calibration = fit_out(load_settings(None, parameters or {}).pipeline, None)
    conditions = Conditions(**conditions)
    setup = Setup(settings, calibration, conditions, ModelledEyes(facts, settings, conditions))
    return tuple(sweep(NAMED[name], speeds_kmh, range(runs), setup))


def failures(*arguments, **keywords):
    return [cell.failures for cell in cells(*arguments, **keywords)]


@pytest.mark.parametrize("name", [scenario.name for scenario in SCENARIOS if scenario.goal_kmh])
def test_each_goal_is_met(name, facts):
    assert failures(name, [10, NAMED[name].goal_kmh], 6, facts) == [0, 0]


def test_a_camera_and_a_beam_are_enough(facts):
    assert failures("CPNA-25", [10, 30], 6, facts, ego_speed=False) == [0, 0]


@pytest.mark.parametrize("mode", ["near", "far", "absent"])
def test_guarded_does_not_depend_on_the_range(mode, facts):
    assert failures("CPNCO-50", [30], 8, facts, range_mode=mode) == [0]


def test_the_papers_policy_is_blinded_by_a_stuck_range():
    assert failures("CPNA-25", [50], 4, parameters={"policy": "paper"}, range_mode="near") == [4]


@pytest.mark.parametrize(("profile", "height_m", "speed_kmh"), [("robot", 0.4, 8), ("shuttle", 2.0, 20)])
def test_the_other_profiles_stop_too(profile, height_m, speed_kmh):
    parameters = {"profile": profile, "camera.height_m": height_m}
    assert failures("child-50", [speed_kmh], 5, parameters=parameters) == [0]
    assert failures("stands-1m", [speed_kmh], 5, parameters=parameters) == [0]


@pytest.mark.parametrize("name", ["CPNA-25", "CPNA-75", "CPFA-50", "CPLA-25", "CPNCO-50"])
def test_a_blind_vehicle_hits_at_full_speed(name):
    (cell,) = cells(name, [40], 1, noise=BoxNoise(miss_rate=1.0))
    assert (cell.failures, cell.mean_contact_kmh) == (1, pytest.approx(40))


def test_a_sweep_passes_over_slow_failures_and_ends_at_the_first_fast_one():
    row = Row(NAMED["CPNA-25"], cells("CPNA-25", [2, 20, 30, 120, 130], 2, parameters={"camera.fov_deg": 50.0}))
    assert ([cell.speed_kmh for cell in row.cells], row.band_kmh) == ([2, 20, 30, 120], (20, 30))


@pytest.mark.parametrize("name", ["CPFA-50", "stands-1m"])
def test_the_real_detector_on_drawn_frames(name, detector):
    setup = Setup(*fit_out(PipelineSettings(), None), Conditions(), DrawnEyes(detector))
    assert [cell.failures for cell in sweep(NAMED[name], [40], range(1), setup)] == [0]


def test_the_demo_ends_with_a_brake(detector):
    alerts = [step.alert for step in replay_readings(demo_readings(), Pipeline(PipelineSettings(), detector))]
    assert (alerts[0].level, alerts[-1].level) == (Level.CLEAR, Level.BRAKE)
    assert next(alert for alert in alerts if alert.level is Level.BRAKE).gap_m > 7.5
    assert {alert.health for alert in alerts} == {Health.OK}
