import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from yolo_ped.perception.kalman import Step, corrected, moved


def belief(rng):
    root = rng.normal(size=(6, 6))
    return rng.normal(size=6), root @ root.T


@given(st.integers(0, 9999), st.sampled_from([0.0, 1e-9, 0.02, -0.7, 3.0]))
def test_a_move_is_the_textbooks_and_leaves_the_covariance_exactly_symmetric(seed, turn):
    rng = np.random.default_rng(seed)
    (state, cov), (seconds, ahead, left), noise = belief(rng), rng.normal(size=3), np.diag(rng.uniform(0, 1, 6))
    shift, turning, cos, sin = np.eye(6), np.eye(6), np.cos(turn), np.sin(turn)
    shift[0, 2] = shift[1, 3] = seconds
    shift[:2, 4] = -ahead, -left
    turning[:2, :2] = turning[2:4, 2:4] = (cos, sin), (-sin, cos)
    noise[0, 2], noise[1, 3] = noise[2, 0], noise[3, 1] = 0.1, 0.2
    noise[4, 4], matrix = 0, turning @ shift
    along, across = ((noise[n, n], noise[n, n + 2], noise[n + 2, n + 2]) for n in (0, 1))
    step = Step(seconds, ahead, left, cos, sin, along, across, noise[5, 5])
    found_state, found = map(np.array, moved(state.tolist(), cov.tolist(), step))
    assert found_state == pytest.approx(matrix @ state)
    assert found == pytest.approx(matrix @ cov @ matrix.T + noise)
    assert (found == found.T).all()


@given(st.integers(0, 9999), st.integers(1, 3))
def test_measurements_one_at_a_time_give_the_textbooks_correction_by_all_at_once(seed, count):
    rng = np.random.default_rng(seed)
    (state, cov), gradient = belief(rng), rng.normal(size=(count, 6)) * [1, 1, 0, 0, 1, 1]
    gradient[:, 4:] *= rng.integers(2, size=(count, 2))
    errors, variances = rng.normal(size=count), rng.uniform(0.01, 1, count)
    gain = cov @ gradient.T @ np.linalg.inv(gradient @ cov @ gradient.T + np.diag(variances))
    measurements = np.column_stack([gradient[:, [0, 1, 4, 5]], errors, variances]).tolist()
    found_state, found_cov = corrected(state.tolist(), cov.tolist(), measurements)
    assert found_state == pytest.approx(state + gain @ errors)
    assert np.array(found_cov) == pytest.approx(cov - gain @ gradient @ cov, abs=1e-9)
