"""CameraInfo and mounts as they really come, judged by the distances that the pipeline gives."""

import math
from dataclasses import replace

import pytest
from road import Road, Walker

from yolo_ped.pipeline import Pipeline
from yolo_ped.readings import Calibration, Transform
from yolo_ped.results import Health

K = (600.0, 0, 400, 0, 600, 250, 0, 0, 1)
P = (600.0, 0, 400, 0, 0, 600, 250, 0, 0, 0, 1, 0)
TRUE = Calibration(800, 500, K, P)
UPRIGHT, OPTICAL = (0, 0, 0, 1), (-0.5, 0.5, -0.5, 0.5)


def told(*readings, truth=TRUE, walker=(12, -3), camera=None, **vehicle):
    """The road, and its last result, when the pipeline is told only these things about the camera."""
    road = Road(Walker(*walker), calibration=truth)
    mount, body = replace(road.settings.camera, **camera or {}), replace(road.settings.vehicle, **vehicle)
    road.pipeline = Pipeline(replace(road.settings, camera=mount, vehicle=body), road.detector)
    for reading in readings:
        road.pipeline.feed(reading)
    return road, road.drive(0.5)[-1]


def placed_well(result, where=(12, -3)):
    return result.alert.health is Health.OK and math.dist(result.sightings[0].position_m, where) < 0.3


def test_zero_k_falls_back_on_p_and_says_so():
    road, result = told(replace(TRUE, k=(0.0,) * 9))
    assert placed_well(result)
    assert "using P" in road.pipeline.notices()[0]


@pytest.mark.parametrize("bad", [0.0, math.nan, math.inf, -1.0])
def test_no_calibration_falls_back_on_the_field_of_view(bad):
    road, result = told(Calibration(800, 500, (bad,) * 9, (bad,) * 12), camera={"fov_deg": 67.4})
    assert result.alert.health is Health.DEGRADED
    assert "assumed lens" in result.alert.problems[0]
    assert result.sightings[0].position_m == pytest.approx((12, -3), abs=0.3)
    assert road.pipeline.drops.total() == 1


def test_an_uncalibrated_driver_does_not_displace_a_calibration_file():
    assert placed_well(told(TRUE, Calibration(800, 500, (0.0,) * 9, (0.0,) * 12))[1])


def test_a_calibration_for_another_resolution_is_scaled():
    road, result = told(Calibration(1600, 1000, (1200.0, 0, 800, 0, 1200, 500, 0, 0, 1)))
    assert placed_well(result)
    assert "1600x1000" in road.pipeline.notices()[0]


def test_a_calibration_for_another_shape_is_a_guess():
    assert "another shape" in told(replace(TRUE, height=600))[1].alert.problems[0]


@pytest.mark.parametrize(("model", "d"), [("plumb_bob", (-0.3, 0.08, 0, 0, 0)), ("equidistant", (0.01, 0, 0, 0))])
def test_distortion_is_undone(model, d):
    lens, edge = replace(TRUE, distortion_model=model, d=d), (12, -6)
    assert placed_well(told(lens, truth=lens, walker=edge)[1], edge)
    assert not placed_well(told(TRUE, truth=lens, walker=edge)[1], edge)


def test_rectified_images_use_p_alone():
    raw = Calibration(800, 500, (700.0, 0, 380, 0, 700, 230, 0, 0, 1), P, "plumb_bob", (-0.3, 0.08, 0, 0, 0))
    assert placed_well(told(raw, camera={"rectified": True})[1])


@pytest.mark.parametrize(("model", "d"), [("double_sphere", (0.2, 0.6)), ("plumb_bob", (math.nan,) * 5)])
def test_distortion_that_cannot_be_used_is_reported(model, d):
    result = told(replace(TRUE, distortion_model=model, d=d))[1]
    assert "distortion" in result.alert.problems[0]
    assert result.sightings[0].position_m == pytest.approx((12, -3), abs=0.3)


@pytest.mark.parametrize(
    "links",
    [
        [("base_link", "camera", (1.9, 0, 1.3), OPTICAL)],
        [("base_link", "camera", (1.9, 0, 1.3), UPRIGHT)],
        [("/body", "/camera", (0, 0, 0), OPTICAL), ("/base_link", "/body", (1.9, 0, 1.3), UPRIGHT)],
        [("roof", "base_link", (-1, 0, -1.5), UPRIGHT), ("roof", "camera", (0.9, 0, -0.2), OPTICAL)],
    ],
    ids=["optical", "body frame", "chain with slashes", "base is a child"],
)
def test_transforms_give_the_mount_and_outrank_parameters(links):
    wrong = {"height_m": 3.0, "behind_bumper_m": 0.0}
    assert placed_well(told(TRUE, *(Transform(*link) for link in links), camera=wrong)[1])


def test_the_base_need_not_be_on_the_ground():
    link, unknown = Transform("base_link", "camera", (1.9, 0, -0.2), OPTICAL), {"height_m": 0.0}
    assert placed_well(told(TRUE, link, camera=unknown, base_height_m=1.5)[1])
    assert "base_height_m" in told(TRUE, link, camera=unknown)[1].alert.problems[0]


@pytest.mark.parametrize(
    "links",
    [
        [],
        [("a", "camera", (0, 0, 1), OPTICAL), ("camera", "a", (0, 0, 1), UPRIGHT)],
        [("base_link", "camera", (1.9, 0, 1.3), (0, 0, 0, 0))],
        [("base_link", "camera", (math.nan, 0, 1.3), OPTICAL)],
    ],
    ids=["none", "cycle", "zero quaternion", "NaN"],
)
def test_with_no_mount_people_are_ranged_by_height(links):
    result = told(TRUE, *(Transform(*link) for link in links), camera={"height_m": 0.0, "pitch_deg": 6.0})[1]
    assert "assumed mount" in result.alert.problems[0]
    assert result.sightings[0].position_m == pytest.approx((12, -3), rel=0.1)


def test_a_new_image_size_is_warmed_once_and_still_ranged():
    road, _ = told(TRUE)
    road.size = (400, 250)
    result = road.tilt().drive(0.5)[-1]
    assert placed_well(result)
    assert len(road.detector.warmed) == 2
