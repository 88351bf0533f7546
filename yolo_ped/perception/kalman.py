"""The two steps of a Kalman filter, for the six values of track.py. So few are quickest written out as floats.

Here the values are x, y, u, v (the velocity), s (the scale) and t (the tilt), and two letters name a covariance.
"""

from typing import NamedTuple

Vector = list[float]
Belief = tuple[Vector, list[Vector]]  # the values and their covariance
Noise = tuple[float, float, float]  # the variance of a place, its covariance with its speed, and that speed's variance
# Its gradient by x, y, the scale and the tilt, since a box shows no velocity. Then its error, and its variance.
Measurement = tuple[float, float, float, float, float, float]


class Step(NamedTuple):
    """The camera shifts along its old axes, and then they turn."""

    seconds: float
    ahead_m: float
    left_m: float
    turn_cos: float
    turn_sin: float
    along: Noise
    across: Noise
    tilt_noise: float


def moved(values: Vector, cov: list[Vector], step: Step) -> Belief:
    x, y, u, v, s, t = values
    (xx, xy, xu, xv, xs, xt), (_, yy, yu, yv, ys, yt), (_, _, uu, uv, us, ut) = cov[:3]
    (_, _, _, vv, vs, vt), (_, _, _, _, ss, st), (_, _, _, _, _, tt) = cov[3:]
    dt, ahead, left, cos, sin, along, across, tilt_noise = step

    x, dx_s, dx_u = x + dt * u - ahead * s, dt * us - ahead * ss, dt * uu - ahead * us
    xx += dt * (2.0 * xu + dx_u) - ahead * (2.0 * xs + dx_s)
    xy, xu, xs = xy + dt * yu - ahead * ys, xu + dx_u, xs + dx_s
    xv, xt = xv + dt * uv - ahead * vs, xt + dt * ut - ahead * st

    y, dy_s, dy_v = y + dt * v - left * s, dt * vs - left * ss, dt * vv - left * vs
    yy += dt * (2.0 * yv + dy_v) - left * (2.0 * ys + dy_s)
    xy, yv, ys = xy + dt * xv - left * xs, yv + dy_v, ys + dy_s
    yu, yt = yu + dt * uv - left * us, yt + dt * vt - left * st

    if sin:
        x, y = cos * x + sin * y, cos * y - sin * x
        u, v = cos * u + sin * v, cos * v - sin * u
        xs, ys = cos * xs + sin * ys, cos * ys - sin * xs
        xt, yt = cos * xt + sin * yt, cos * yt - sin * xt
        us, vs = cos * us + sin * vs, cos * vs - sin * us
        ut, vt = cos * ut + sin * vt, cos * vt - sin * ut
        # A 2x2 block keeps its trace and its skew, and the rest of it turns by twice the angle.
        both, square = sin * cos, sin * sin
        rise, slip = both * (xy + xy) + square * (yy - xx), both * (yy - xx) - square * (xy + xy)
        xx, xy, yy = xx + rise, xy + slip, yy - rise
        rise, slip = both * (uv + uv) + square * (vv - uu), both * (vv - uu) - square * (uv + uv)
        uu, uv, vv = uu + rise, uv + slip, vv - rise
        rise, slip = both * (xv + yu) + square * (yv - xu), both * (yv - xu) - square * (xv + yu)
        xu, xv, yu, yv = xu + rise, xv + slip, yu + slip, yv - rise

    xx, xu, uu = xx + along[0], xu + along[1], uu + along[2]
    yy, yv, vv = yy + across[0], yv + across[1], vv + across[2]
    return [x, y, u, v, s, t], [
        [xx, xy, xu, xv, xs, xt],
        [xy, yy, yu, yv, ys, yt],
        [xu, yu, uu, uv, us, ut],
        [xv, yv, uv, vv, vs, vt],
        [xs, ys, us, vs, ss, st],
        [xt, yt, ut, vt, st, tt + tilt_noise],
    ]


def corrected(values: Vector, cov: list[Vector], measurements: list[Measurement]) -> Belief:
    """One measurement at a time, which needs no inverse. Their errors are all from `values`, and independent."""
    x, y, u, v, s, t = x0, y0, _, _, s0, t0 = values
    (xx, xy, xu, xv, xs, xt), (_, yy, yu, yv, ys, yt), (_, _, uu, uv, us, ut) = cov[:3]
    (_, _, _, vv, vs, vt), (_, _, _, _, ss, st), (_, _, _, _, _, tt) = cov[3:]
    for by_x, by_y, by_s, by_t, error, variance in measurements:
        # The covariance of the measurement, m, with each value.
        mx, my, mu = by_x * xx + by_y * xy, by_x * xy + by_y * yy, by_x * xu + by_y * yu
        mv, ms, mt = by_x * xv + by_y * yv, by_x * xs + by_y * ys, by_x * xt + by_y * yt
        if by_s or by_t:
            mx, my, mu = mx + by_s * xs + by_t * xt, my + by_s * ys + by_t * yt, mu + by_s * us + by_t * ut
            mv, ms, mt = mv + by_s * vs + by_t * vt, ms + by_s * ss + by_t * st, mt + by_s * st + by_t * tt
        weight = 1.0 / (by_x * mx + by_y * my + by_s * ms + by_t * mt + variance)
        error -= by_x * (x - x0) + by_y * (y - y0) + by_s * (s - s0) + by_t * (t - t0)
        gain = weight * mx
        x, xx, xy = x + gain * error, xx - gain * mx, xy - gain * my
        xu, xv, xs, xt = xu - gain * mu, xv - gain * mv, xs - gain * ms, xt - gain * mt
        gain = weight * my
        y, yy, yu = y + gain * error, yy - gain * my, yu - gain * mu
        yv, ys, yt = yv - gain * mv, ys - gain * ms, yt - gain * mt
        gain = weight * mu
        u, uu, uv, us, ut = u + gain * error, uu - gain * mu, uv - gain * mv, us - gain * ms, ut - gain * mt
        gain = weight * mv
        v, vv, vs, vt = v + gain * error, vv - gain * mv, vs - gain * ms, vt - gain * mt
        gain = weight * ms
        s, ss, st = s + gain * error, ss - gain * ms, st - gain * mt
        gain = weight * mt
        t, tt = t + gain * error, tt - gain * mt
    return [x, y, u, v, s, t], [
        [xx, xy, xu, xv, xs, xt],
        [xy, yy, yu, yv, ys, yt],
        [xu, yu, uu, uv, us, ut],
        [xv, yv, uv, vv, vs, vt],
        [xs, ys, us, vs, ss, st],
        [xt, yt, ut, vt, st, tt],
    ]
