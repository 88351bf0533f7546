"""The two steps of a Kalman filter, for the six values of track.py. So few are quicker as floats than in numpy."""

from collections.abc import Callable
from itertools import combinations, starmap

Vector = list[float]
Move = Callable[[float, float, float, float, float, float], Vector]  # linear
Noise = list[tuple[int, int, float]]  # row, column and variance, on or above the diagonal
# Its gradient by x, y, the scale and the tilt, since a box shows no velocity. Then its error, and its variance.
Measurement = tuple[float, float, float, float, float, float]

ABOVE_DIAGONAL = tuple(combinations(range(6), 2))


def moved(cov: list[Vector], move: Move, noise: Noise) -> list[Vector]:
    cov = list(starmap(move, zip(*starmap(move, cov), strict=False)))
    for row, column, variance in noise:
        cov[row][column] += variance
    for row, column in ABOVE_DIAGONAL:
        cov[column][row] = cov[row][column]
    return cov


def corrected(state: Vector, cov: list[Vector], measurements: list[Measurement]) -> tuple[Vector, list[Vector]]:
    """One measurement at a time, which needs no inverse. Their errors are all from `state`, and independent."""
    x, y, vx, vy, scale, tilt = state
    for by_x, by_y, by_scale, by_tilt, error, variance in measurements:
        error -= by_x * (x - state[0]) + by_y * (y - state[1])
        error -= by_scale * (scale - state[4]) + by_tilt * (tilt - state[5])
        a, b, c, d, e, f = cross = [by_x * r[0] + by_y * r[1] + by_scale * r[4] + by_tilt * r[5] for r in cov]
        weight = 1.0 / (by_x * a + by_y * b + by_scale * e + by_tilt * f + variance)
        pull = error * weight
        x, y, vx, vy = x + pull * a, y + pull * b, vx + pull * c, vy + pull * d
        scale, tilt = scale + pull * e, tilt + pull * f
        cov = [
            [p - (k := own * weight) * a, q - k * b, r - k * c, s - k * d, t - k * e, u - k * f]
            for own, (p, q, r, s, t, u) in zip(cross, cov, strict=False)
        ]
    return [x, y, vx, vy, scale, tilt], cov
