"""From tracks in units of height to people in metres.

Feet that are lower in the image than an adult's of that size belong to a child, or to an adult on ground that falls
away. One box cannot tell which. The slope is shared and the height is not, so this weighs, for all tracks together and
over a grid of slopes, whether each is an adult, a child, or someone who does not stand on the vehicle's ground at all.
"""

import math
from dataclasses import dataclass

import numpy as np

from yolo_ped.perception.camera import Camera, clamp
from yolo_ped.perception.track import FIRST_SCALE, FIRST_SCALE_SIGMA, SCALE, TILT, Track, X, Y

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

# A kind's scale on level ground, its gain with the shared tilt, and its variance. Then the first two for its own tilt.
Guess = tuple[float, float, float, float, float]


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
        parabolas: list[float] = []
        guesses = [_guesses(track, camera, parabolas) for track in tracks]
        # Kind by kind, so that each product is one call however many tracks there are.
        terms = np.array(parabolas).reshape(len(tracks), len(KINDS), 3).swapaxes(0, 1).reshape(-1, 3)
        fit = np.exp(np.maximum(terms.dot(TILT_POWERS.T), LEAST_LOG_FIT)).reshape(len(KINDS), -1)
        mixed = SHARES.dot(fit).reshape(len(STREETS), len(tracks), -1)
        self._evidence = np.log(mixed)
        belief = np.add.reduce(self._evidence, 1) + LOG_PRIOR + self._memory * math.exp(-self._forgotten)
        belief = np.exp(belief - belief.item(belief.argmax()))
        chances = SHARES.T.dot((belief[:, None] / mixed).reshape(len(STREETS), -1)) * fit
        moments = chances.reshape(-1, len(TILTS)).dot(TILT_POWERS).tolist()
        return [_person(track, guesses[n], moments[n :: len(tracks)], camera) for n, track in enumerate(tracks)]


def _guesses(track: Track, camera: Camera, parabolas: list[float]) -> list[Guess]:
    """One for each kind. The log of how well a shared tilt fits that kind goes to `parabolas`, by powers of it."""
    _, _, _, _, scale, tilt = track.values
    ss, st, tt = track.covs[SCALE][SCALE], track.covs[SCALE][TILT], track.covs[TILT][TILT]
    kerb = KERB_M * scale * track.size if camera.mount_known else 1.0
    guesses = []
    for mean, variance, weight, tilt_var in KINDS:
        total, miss = ss + variance, mean - scale
        pull, kept = miss / total, variance / total
        own_tilt, own_st, own_tt = tilt + st * pull, st * kept, tt - st * st / total
        spread = own_tt + tilt_var + kerb * kerb
        slope, gain = own_tilt / spread, own_st / spread
        parabolas += weight - 0.5 * (pull * miss + own_tilt * slope + math.log(total * spread)), slope, -0.5 / spread
        level_scale = scale + ss * pull - own_st * slope
        guesses.append((level_scale, gain, ss * kept - own_st * gain, own_tilt - own_tt * slope, own_tt / spread))
    return guesses


def _person(track: Track, guesses: list[Guess], moments: list[list[float]], camera: Camera) -> Person:
    """`moments` are those of the shared tilt, for each kind, and are not yet normalised."""
    total = scale = scale_square = tilt = 0.0
    for kind, (level_scale, gain, variance, level_tilt, tilt_gain) in enumerate(guesses):
        weight, first, second = moments[kind]
        own_scale = weight * level_scale + first * gain
        total, scale, tilt = total + weight, scale + own_scale, tilt + weight * level_tilt + first * tilt_gain
        scale_square += own_scale * level_scale + (first * level_scale + second * gain) * gain + weight * variance
    scale, tilt = scale / total, tilt / total
    scale_var = abs(scale_square / total - scale * scale)
    scale = clamp(scale, 1 / 2.2, 1 / 0.6)

    # The rest of the state follows the scale and the tilt by regression.
    x, y, vx, vy, own_scale, own_tilt = track.values
    (xs, ys, us, vs, ss, st), (xt, yt, ut, vt, _, tt) = track.covs[SCALE:]
    more_scale, more_tilt, det = scale - own_scale, tilt - own_tilt, ss * tt - st * st
    by_scale, by_tilt = (tt * more_scale - st * more_tilt) / det, (ss * more_tilt - st * more_scale) / det
    height_m = 1.0 / scale
    x, y = (x + xs * by_scale + xt * by_tilt) * height_m, (y + ys * by_scale + yt * by_tilt) * height_m
    vx, vy = (vx + us * by_scale + ut * by_tilt) * height_m, (vy + vs * by_scale + vt * by_tilt) * height_m
    distance_m, size = math.hypot(x, y) + 1e-3, track.size
    deeper, (mount_x, mount_y, _) = 1.0 + HALF_DEPTH * height_m / distance_m, camera.pose.xyz_m
    doubt = math.sqrt(scale_var * height_m * height_m + (track.covs[X][X] + track.covs[Y][Y]) * size * size)
    return Person(track, mount_x + x * deeper, mount_y + y * deeper, vx, vy, height_m, distance_m * doubt)
