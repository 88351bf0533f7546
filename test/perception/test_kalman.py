import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from yolo_ped.perception.kalman import corrected, moved


def belief(rng):
    root = rng.normal(size=(6, 6))
    return rng.normal(size=6), root @ root.T


@given(st.integers(0, 9999))
def test_a_move_is_the_textbooks_and_leaves_the_covariance_exactly_symmetric(seed):
    rng = np.random.default_rng(seed)
    (_, cov), matrix, noise = belief(rng), rng.normal(size=(6, 6)), np.zeros((6, 6))
    noise[0, 2] = noise[2, 0] = 0.1
    noise[5, 5] = 0.3
    found = np.array(moved(cov.tolist(), lambda *values: (matrix @ values).tolist(), [(0, 2, 0.1), (5, 5, 0.3)]))
    assert found == pytest.approx(matrix @ cov @ matrix.T + noise)
    assert (found == found.T).all()


@given(st.integers(0, 9999), st.integers(1, 3))
def test_measurements_one_at_a_time_give_the_textbooks_correction_by_all_at_once(seed, count):
    rng = np.random.default_rng(seed)
    (state, cov), gradient = belief(rng), rng.normal(size=(count, 6)) * [1, 1, 0, 0, 1, 1]
    errors, variances = rng.normal(size=count), rng.uniform(0.01, 1, count)
    gain = cov @ gradient.T @ np.linalg.inv(gradient @ cov @ gradient.T + np.diag(variances))
    measurements = np.column_stack([gradient[:, [0, 1, 4, 5]], errors, variances]).tolist()
    found_state, found_cov = corrected(state.tolist(), cov.tolist(), measurements)
    assert found_state == pytest.approx(state + gain @ errors)
    assert np.array(found_cov) == pytest.approx(cov - gain @ gradient @ cov, abs=1e-9)
