"""The simulated world, against figures worked out by hand."""

import numpy as np
import pytest
from road import FACTS

from yolo_ped.errors import InputError
from yolo_ped.perception.camera import Camera
from yolo_ped.perception.plan import Pass, Plan
from yolo_ped.pipeline import PipelineSettings
from yolo_ped.safety.vehicle import VehicleSettings
from yolo_ped.simulation.chassis import Chassis
from yolo_ped.simulation.conditions import BoxNoise, Conditions, edge_unit_px, fit_out
from yolo_ped.simulation.eyes import ModelledEyes, true_box
from yolo_ped.simulation.noise import fit_noise
from yolo_ped.simulation.scenarios import IMPACT_S, SCENARIOS, Stage
from yolo_ped.simulation.street import Street

NAMED = {scenario.name: scenario for scenario in SCENARIOS}
SETTINGS, CALIBRATION = fit_out(PipelineSettings(), None)
CAMERA = Camera(SETTINGS.camera, 3.7, (832, 480), CALIBRATION, None)
EVERYWHERE = Plan((Pass((0, 0, 832, 480), 1.0, (0, 1, 2), (0, 999)),))
EXACT = BoxNoise(0, 0, 0, 0)


def stage(name):
    return Stage(NAMED[name], 10.0, 1.82, 3.7)


def eyes_on(name, noise):
    eyes = ModelledEyes(FACTS, SETTINGS, Conditions(noise=noise))
    eyes.begin(stage(name), np.random.default_rng(0))
    return eyes


def seen(eyes, time_s, plan=EVERYWHERE):
    return np.reshape(eyes.run(eyes.look(CAMERA, 10 * time_s, time_s), plan, 0.0), (-1, 6))[:, :4]


@pytest.mark.parametrize(
    ("name", "start_m", "impact_m", "walk_mps"),
    [
        ("CPNA-25", -4, -0.455, 1.389),
        ("CPFA-50", 6, 0, -2.222),
        ("crossed", -4, 1.91, 1.389),
        ("stops-short", -4, -1.91, 0),
        ("walks-0.5m", -1.41, -1.41, 0),
    ],
)
def test_people_are_where_the_protocol_puts_them(name, start_m, impact_m, walk_mps):
    person = stage(name).person
    assert (person(0)[1], *person(IMPACT_S)[:2]) == pytest.approx((start_m, 63.95, impact_m))
    assert (person(IMPACT_S)[1] - person(IMPACT_S - 0.1)[1]) / 0.1 == pytest.approx(walk_mps, abs=1e-3)


def test_the_brakes_come_late_and_gradually():
    chassis = Chassis(VehicleSettings(), 10.0)
    chassis.command(True, 0.05)
    for step in range(1, 90):
        chassis.advance(step / 30)
    # 0.25 s unbraked; a 0.3 s ramp that covers 2.865 m and leaves 8.65 m/s; then 9 m/s^2.
    assert (chassis.speed_mps, chassis.x_m) == pytest.approx((0, 2.5 + 2.865 + 8.65**2 / 18), abs=0.02)


def test_parked_cars_hide_the_child_until_late():
    hidden, in_the_open = eyes_on("CPNCO-50", EXACT), eyes_on("child-50", EXACT)
    assert [len(seen(eyes, time_s)) for time_s in (4.3, 4.8) for eyes in (hidden, in_the_open)] == [0, 1, 1, 1]


def test_modelled_boxes_honour_the_plan():
    eyes = eyes_on("CPLA-50", EXACT)
    assert len(seen(eyes, 4)) == 1
    assert len(seen(eyes, 0)) == 0  # under 20 px
    assert len(seen(eyes, 4, Plan((Pass((0, 0, 832, 480), 1.0, (0,), (80, 999)),)))) == 0
    assert len(seen(eyes, 4, Plan((Pass((0, 0, 400, 480), 1.0, (0, 1, 2), (0, 999)),)))) == 0


def test_the_noise_that_is_modelled_is_the_noise_that_is_measured():
    noise = BoxNoise(white=0.8, drifting=1.2, fixed=1.5, miss_rate=0.2, burst_s=0.1)
    eyes, truth = eyes_on("CPLA-50", noise), seen(eyes_on("CPLA-50", EXACT), 5)[0]
    histories = []
    for seed in range(30):
        eyes.begin(stage("CPLA-50"), np.random.default_rng(seed))
        errors = [(seen(eyes, 5) - truth) / edge_unit_px(truth[3] - truth[1]) for _ in range(600)]
        histories.append([(index / 30, error[0] if len(error) else None) for index, error in enumerate(errors)])
    assert vars(fit_noise(histories)) == pytest.approx(vars(noise), rel=0.15)
    with pytest.raises(InputError, match="too few people"):
        fit_noise([histories[0][:5]])


def test_the_person_is_drawn_where_the_camera_model_puts_them():
    def picture(time_s):
        return Street(stage("CPNA-75"), np.random.default_rng(1)).draw(CAMERA, 54.0, time_s).astype(int)

    x_m, y_m, _ = stage("CPNA-75").person(5.6)
    x0, y0, x1, y1 = true_box(CAMERA, x_m - 54, y_m, 1.8)
    rows, columns = np.nonzero(abs(picture(5.6) - picture(30)).max(axis=2) > 40)
    assert (rows.min(), rows.max(), columns.mean()) == pytest.approx((y0, y1, (x0 + x1) / 2), abs=4)
