import math

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from yolo_ped.perception.lens import Lens

K = np.array([[500.0, 0, 330], [0, 510, 235], [0, 0, 1]])
MODELS = {
    "plumb_bob": (-0.28, 0.09, 0.002, -0.001, -0.01),
    "rational_polynomial": (0.6, -0.1, 0.001, 0.002, 0.01, 0.9, 0.02, 0.01),
    "equidistant": (-0.02, 0.01, -0.004, 0.001),
}
LENSES = {model: Lens(500, 510, 330, 235, model, d) for model, d in MODELS.items()}


@pytest.mark.parametrize("model", MODELS)
@given(x=st.floats(-0.8, 0.8), y=st.floats(-0.6, 0.6))
def test_agrees_with_opencv_both_ways(model, x, y):
    project = cv2.fisheye.projectPoints if model == "equidistant" else cv2.projectPoints
    pixel = project(np.array([[[x, y, 1.0]]]), np.zeros(3), np.zeros(3), K, np.array(MODELS[model]))[0].ravel()
    assert LENSES[model].pixel(x, y, 1.0) == pytest.approx(pixel, abs=0.01)
    a, b, c = LENSES[model].ray(*pixel)
    assert (a / c, b / c) == pytest.approx((x, y), abs=1e-4)


def test_a_fisheye_sees_behind_its_own_plane():
    lens = Lens(150, 150, 320, 240, "equidistant", (0, 0, 0, 0))
    x, _, z = lens.ray(320 + 150 * math.radians(100), 240)
    assert math.degrees(math.atan2(x, z)) == pytest.approx(100, abs=0.01)


def test_a_polynomial_that_folds_back_does_not_bring_a_ray_into_the_image():
    assert Lens(500, 500, 320, 240, "plumb_bob", (-0.4, 0, 0, 0, 0)).pixel(1.5, 0, 1) is None


@given(st.sampled_from(list(MODELS)), st.lists(st.floats(-50, 50), max_size=8), st.floats(-4000, 4000))
def test_any_coefficients_give_a_finite_ray(model, d, u):
    assert np.isfinite(Lens(500, 500, 320, 240, model, tuple(d)).ray(u, 10)).all()
