"""From tracks in units of height to people in metres.

Feet that are lower in the image than an adult's of that size belong to a child, or to an adult on ground that falls
away. One box cannot tell which. The slope is shared and the height is not, so this weighs, for all tracks together and
over a grid of slopes, whether each is an adult, a child, or someone who does not stand on the vehicle's ground at all.
"""

import math
from dataclasses import dataclass

import numpy as np

from yolo_ped.perception.camera import Camera
from yolo_ped.perception.track import FIRST_SCALE, FIRST_SCALE_SIGMA, SCALE, TILT, VX, VY, Track, X, Y

ON_GROUND, ANYWHERE = math.radians(0.4), math.radians(6.0)


def _kind(height_m: float, scale_sigma: float, tilt_sigma: float) -> tuple[float, float, float, float]:
    """A prior on the scale, less the wide one that the filter began with: mean, variance and log weight."""
    variance = 1 / (scale_sigma**-2 - FIRST_SCALE_SIGMA**-2)
    mean = variance * (1 / height_m / scale_sigma**2 - FIRST_SCALE / FIRST_SCALE_SIGMA**2)
    total = variance + FIRST_SCALE_SIGMA**2
    return mean, variance, ((mean - FIRST_SCALE) ** 2 / total + math.log(total)) / 2, tilt_sigma**2


KINDS = (_kind(1.71, 0.038, ON_GROUND), _kind(1.2, 0.11, ON_GROUND), _kind(1.71, 0.05, ANYWHERE))
KERB_M = 0.06
HALF_DEPTH = 0.07  # in heights: a box fits the near side of a body
# The shares of the kinds in an ordinary street, and outside a school, where many small people are not a slope.
SHARES = np.array([[0.88, 0.09, 0.03], [0.17, 0.80, 0.03]])
STREETS = np.array([[0.97], [0.03]])
TILTS = np.radians(np.arange(-10, 10.1, 0.25))
TILT_POWERS = np.stack([TILTS**0, TILTS, TILTS**2], axis=1)
# Level ground, or now and then a slope. One that falls away is believed less readily, as it makes children adults.
LEVEL = np.exp(-0.5 * (np.degrees(TILTS) / 0.5) ** 2) / 0.5
SLOPING = np.exp(-0.5 * (np.degrees(TILTS) / 3) ** 2) / 3 * np.where(TILTS > 0, 0.03, 0.08)
LOG_PRIOR = np.log(STREETS * (LEVEL + SLOPING))
LEAST_LOG_FIT = -70.0
MEMORY_S, MEMORY_M = 60.0, 50.0  # how long, and how far, people who have left still speak for the ground


@dataclass(slots=True)
class Person:
    """A track in the base frame."""

    track: Track
    x_m: float
    y_m: float
    vx_mps: float
    vy_mps: float
    height_m: float
    distance_sigma_m: float


class Ranger:
    def __init__(self) -> None:
        self._memory = np.zeros(len(TILTS))
        self._forgotten = 0.0
        self._tracks: list[Track] = []
        self._evidence = np.empty(0)  # by street, track and tilt

    def age(self, step_s: float, travel_m: float) -> None:
        self._forgotten += step_s / MEMORY_S + abs(travel_m) / MEMORY_M

    def remember(self, track: Track) -> None:
        """Keep what a finished track said about the ground."""
        if track in self._tracks:
            evidence = self._evidence[0, self._tracks.index(track)]
            self._memory = self._memory * math.exp(-self._forgotten) + evidence / 2
            self._memory = np.maximum(self._memory - self._memory.max(), -12)
            self._forgotten = 0.0

    def locate(self, tracks: list[Track], camera: Camera) -> list[Person]:
        self._tracks = tracks.copy()
        if not tracks:
            return []
        guesses = [_guesses(track, camera) for track in tracks]
        # Kind by kind, so that each product is one call however many tracks there are.
        parabolas = np.array([term for kind in zip(*guesses, strict=True) for guess in kind for term in guess[:3]])
        fit = np.exp(np.maximum(parabolas.reshape(-1, 3).dot(TILT_POWERS.T), LEAST_LOG_FIT)).reshape(len(KINDS), -1)
        mixed = SHARES.dot(fit).reshape(len(STREETS), len(tracks), -1)
        self._evidence = np.log(mixed)
        belief = LOG_PRIOR + self._memory * math.exp(-self._forgotten) + self._evidence.sum(axis=1)
        belief = np.exp(belief - belief.max())
        chances = SHARES.T.dot((belief[:, None] / mixed).reshape(len(STREETS), -1)) * fit
        moments = (chances.reshape(-1, len(TILTS)).dot(TILT_POWERS) / belief.sum()).tolist()
        return [_person(track, guesses[n], moments[n :: len(tracks)], camera) for n, track in enumerate(tracks)]


def _guesses(track: Track, camera: Camera) -> list[tuple[float, ...]]:
    """For each kind: the log of how well a shared tilt fits, by powers of it, and the scale and tilt that follow."""
    scale, tilt, cov = track.values[SCALE], track.values[TILT], track.covs
    ss, st, tt = cov[SCALE][SCALE], cov[SCALE][TILT], cov[TILT][TILT]
    kerb_var = (KERB_M * scale * track.size) ** 2 if camera.mount_known else 1.0
    guesses: list[tuple[float, ...]] = []
    for mean, variance, weight, tilt_var in KINDS:
        total = ss + variance
        pull, kept = (mean - scale) / total, variance / total
        own_scale, own_tilt = scale + ss * pull, tilt + st * pull
        own_st, own_tt = st * kept, tt - st * st / total
        spread = own_tt + tilt_var + kerb_var
        peak = weight - 0.5 * (pull * pull * total + math.log(total * spread))
        scale_var = ss * kept - own_st * own_st / spread
        parabola = peak - 0.5 * own_tilt * own_tilt / spread, own_tilt / spread, -0.5 / spread
        guesses.append((*parabola, own_tilt, own_scale, own_st / spread, own_tt / spread, scale_var))
    return guesses


def _person(track: Track, guesses: list[tuple[float, ...]], moments: list[list[float]], camera: Camera) -> Person:
    scale = scale_square = tilt = 0.0
    for (_, _, _, own_tilt, own_scale, scale_gain, tilt_gain, scale_var), (weight, first, second) in zip(
        guesses, moments, strict=True
    ):
        level_scale = own_scale - scale_gain * own_tilt
        scale += weight * level_scale + first * scale_gain
        scale_square += (
            weight * (level_scale**2 + scale_var) + 2 * first * level_scale * scale_gain + second * scale_gain**2
        )
        tilt += weight * own_tilt * (1 - tilt_gain) + first * tilt_gain
    scale_var = max(scale_square - scale * scale, 0.0)
    scale = min(max(scale, 1 / 2.2), 1 / 0.6)

    # The rest of the state follows the scale and the tilt by regression.
    cov = track.covs
    ss, st, tt = cov[SCALE][SCALE], cov[SCALE][TILT], cov[TILT][TILT]
    more_scale, more_tilt, det = scale - track.values[SCALE], tilt - track.values[TILT], ss * tt - st * st
    by_scale, by_tilt = (tt * more_scale - st * more_tilt) / det, (ss * more_tilt - st * more_scale) / det
    x, y, vx, vy = [
        (track.values[i] + cov[i][SCALE] * by_scale + cov[i][TILT] * by_tilt) / scale for i in (X, Y, VX, VY)
    ]
    distance_m = math.hypot(x, y) + 1e-3
    deeper = 1 + HALF_DEPTH / scale / distance_m
    x, y = x * deeper, y * deeper
    sigma_m = distance_m * math.sqrt(scale_var / scale**2 + (cov[X][X] + cov[Y][Y]) * track.size**2)
    return Person(track, camera.pose.xyz_m[0] + x, camera.pose.xyz_m[1] + y, vx, vy, 1 / scale, sigma_m)
