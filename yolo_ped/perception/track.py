"""One person's Kalman filter.

A box gives position in the person's own heights at once, but metres only with their height, which a child's box does
not betray. So the state is in heights, where motion is linear, with the scale as one more unknown:

    x, y      position from the camera, along the base's axes
    vx, vy    velocity over the ground, or relative to the vehicle when its motion is unknown
    scale     1 / height in metres
    tilt      how much lower the feet appear than level ground would put them, as a dip

Priors on the last two are left wide here. ranging.py applies the real ones, which are neither Gaussian nor per person.
"""

import math

import numpy as np

from yolo_ped.perception.camera import Camera, clamp, wrap
from yolo_ped.perception.detections import Box, clipped
from yolo_ped.perception.ego import STOPPED_MPS, SeenRest
from yolo_ped.perception.figure import Figure
from yolo_ped.perception.kalman import Measurement, Step, Vector, corrected, moved
from yolo_ped.readings import Motion

X, Y, VX, VY, SCALE, TILT = range(6)
FIRST_SCALE, FIRST_SCALE_SIGMA = 0.62, 0.25
# In heights a second. Along the road it must allow for a rider who keeps pace with the vehicle.
ACROSS_SIGMA, ALONG_SIGMA, UNKNOWN_SPEED_SIGMA = 1.0, 2.0, 6.0
# In (heights a second)^2 a second. Stepping off a kerb must show at once; distance is too noisy to follow so closely.
ACROSS_NOISE, ALONG_NOISE, UNKNOWN_MOTION_NOISE = 0.15, 0.06, 1.0
TILT_NOISE = math.radians(0.2) ** 2  # a second
EDGE_SIGMA_PX, EDGE_SIGMA_OF_HEIGHT = 1.1, 0.025
# A detector repeats its errors, so frames closer than this are not separate evidence.
EDGE_MEMORY_S = 0.3
WOBBLE_SIGMA = math.radians(0.4)  # of pitch, on the springs
USUAL_ASPECT = 0.36
WIDTH_SIGMA, WIDTH_MEMORY_S = 0.3, 0.5  # a box widens and narrows with each step
# A new track has no speed to coast on. It must follow its width closely, or a rider who keeps pace is taken to stand,
# is brought nearer along the line of sight, and so seems to cross.
NEW_WIDTH_SIGMA, NEW_WIDTH_MEMORY_S, NEW_S = 0.1, 0.05, 1.0
WHOLE_S = 0.35  # of whole boxes give it a speed, and then a stride must not pass for an approach
NARROWING_PER_S = 0.3  # a box that narrows faster than this shows legs closing, not someone leaving
JUMP_SIGMAS = 3.0
HIDDEN_DOUBT = 2.5
LEAP = 1.2  # a box this many times the expected size may be someone else's, or show legs that were hidden
GREAT_LEAP, LAPSE_S = 1.6, 0.25  # a track unseen for so long is too vague to resist such a box
# Boxes that keep exceeding the expected size by this much show that the closing speed is wrong, and has been a while.
OUTGROWN_SIGMAS, OUTGROWN_S, OUTGROWN_NOISE = 1.5, 0.3, 150.0
RIDING, RIDING_SIGMAS = 1.5, 1.0  # away, in heights a second, and the excess that is then enough
FAR_SIZE = 0.12  # 14 m for an adult. Nearer, a real rider's uneven boxes would bring a false brake


def transition(step_s: float, speed_mps: float | None, yaw_rate_rps: float, camera: Camera) -> Step:
    """What moves every state on by one step, and the noise that the step adds."""
    turn, travel_m = yaw_rate_rps * step_s, (speed_mps or 0.0) * step_s
    c, s = math.cos(turn), math.sin(turn)
    mount_x, mount_y, _ = camera.pose.xyz_m
    ahead_m = travel_m * math.cos(turn / 2) + mount_x * (c - 1) - mount_y * s
    left_m = travel_m * math.sin(turn / 2) + mount_y * (c - 1) + mount_x * s
    powers = UNKNOWN_MOTION_NOISE if speed_mps is None else ALONG_NOISE, ACROSS_NOISE
    along, across = [(power * step_s**3 / 3, power * step_s**2 / 2, power * step_s) for power in powers]
    return Step(step_s, ahead_m, left_m, c, s, along, across, TILT_NOISE * step_s)


class Track:
    def __init__(self, track_id: int, figure: Figure, camera: Camera, motion: Motion | None) -> None:
        self.id = track_id
        self.hits = 1
        self.evidence = 0.0  # its boxes' scores, fading while it has none
        self.missed_s = 0.0  # searched for in vain
        self.unseen_s = 0.0
        self.since_firm_s = 0.0  # its last box that was more than a glimpse
        self.since_leap = math.inf  # boxes
        self.aspect = USUAL_ASPECT
        self._wholes = 0  # boxes that gave the aspect
        self.figure = figure
        self._start(figure, camera, motion)
        self._learn_aspect(figure, 0.0, camera, motion)

    def _learn_aspect(self, figure: Figure, step_s: float, camera: Camera, motion: Motion | None) -> None:
        # With no ego speed, an aspect that is too slim turns a wide walker into a closing speed.
        if not (figure.height_cut or figure.side_cut or (motion and any(figure.may_be_cut(camera)))):
            self._wholes += 1
            seen = figure.width_rad / (figure.feet - figure.head)
            self.aspect += (seen - self.aspect) * max(min(step_s, 0.5), 1 / self._wholes)

    def _start(self, figure: Figure, camera: Camera, motion: Motion | None) -> None:
        size, cut = figure.feet - figure.head, figure.height_cut
        if cut:
            size = max(size, figure.width_rad / self.aspect)
        bearing, reach = self.bearing_of(figure, size), 1 / size
        c, s = math.cos(bearing), math.sin(bearing)
        edge = _edge_sigma(size, figure, camera)
        along, across = (
            (NEW_WIDTH_SIGMA if cut else 1.41 * edge / size) * reach,
            edge * reach * (1 + abs(figure.side_cut)),
        )
        # A standstill that was only seen may be wrong, and then this track must be quick to show it.
        speed_sigma = UNKNOWN_SPEED_SIGMA if motion is None or isinstance(motion, SeenRest) else ALONG_SIGMA
        tilt_sigma = 0.15 if camera.mount_known else 2.0
        spread = np.diag([0, 0, speed_sigma, ACROSS_SIGMA, FIRST_SCALE_SIGMA, tilt_sigma])
        spread[:2, :2] = (c * along, -s * across), (s * along, c * across)
        self.values: Vector = [c * reach, s * reach, 0.0, 0.0, FIRST_SCALE, 0.0]
        self.covs: list[Vector] = (spread @ spread.T).tolist()
        self._jumped_s = self._since_start_s = self._whole_s = self._outgrown = 0.0
        self._widest_rad = figure.width_rad
        self._by_width = cut  # so far, the distance rests on an assumed aspect
        self._expect(camera)
        if not (figure.head_cut and figure.feet_cut):
            self._correct([self._ground_row(figure, camera, edge**2)], camera)

    def _expect(self, camera: Camera) -> None:
        """What the camera should see of the state."""
        x, y, _, _, scale, tilt = self.values
        self.bearing_rad = math.atan2(y, x)
        self.size = size = 1.0 / (math.hypot(x, y) + 1e-3)
        self.feet = camera.pose.xyz_m[2] * scale * size + tilt
        xx, xy, yy = self.covs[X][X], self.covs[X][Y], self.covs[Y][Y]
        along = (x * x * xx + 2.0 * x * y * xy + y * y * yy) * size * size
        self.bearing_sigma = math.sqrt(abs(xx + yy - along)) * size
        self.size_sigma = math.sqrt(abs(along)) * size  # as a fraction of the size

    def move(self, step: Step, camera: Camera) -> None:
        self.values, self.covs = moved(self.values, self.covs, step)
        self.unseen_s += step.seconds
        self.since_firm_s += step.seconds
        self._since_start_s += step.seconds
        self._expect(camera)

    def bearing_of(self, figure: Figure, size: float) -> float:
        """The middle of someone who may be partly outside the image."""
        return figure.bearing_rad + figure.side_cut * max(self.aspect * size - figure.width_rad, 0) / 2

    def box(self, camera: Camera) -> Box | None:
        """Where the person should be now, clipped to the image. None when out of view."""
        head, feet = camera.pixel(self.bearing_rad, self.feet - self.size), camera.pixel(self.bearing_rad, self.feet)
        if not (head and feet):
            return self.figure.xyxy if self.size > 1 and not self.missed_s else None  # too near to project
        seen, (head_u, top), (feet_u, bottom) = self.figure, head, feet
        half = self.aspect * self.size * (seen.xyxy[2] - seen.xyxy[0]) / seen.width_rad * 0.5
        u = (head_u + feet_u) * 0.5
        if top > bottom:
            top, bottom = bottom, top
        x0, y0, x1, y1 = box = clipped(u - half, top, u + half, bottom, camera.width, camera.height)
        return box if x1 > x0 and y1 > y0 else None

    def see(self, figure: Figure, camera: Camera, motion: Motion | None) -> None:
        step_s, figure = max(self.unseen_s, 1e-3), figure.after(self.figure, camera)
        self.hits, self.missed_s, self.unseen_s, self.figure = self.hits + 1, 0.0, 0.0, figure
        seen_size, cut = figure.feet - figure.head, figure.height_cut
        if self._by_width and not cut:  # a first true height corrects the distance, and is no motion
            self._by_width = False
            self.values[:2] = [value * self.size / seen_size for value in self.values[:2]]
            self._expect(camera)
        size = self.size
        self._whole_s += 0.0 if cut else step_s
        self.since_leap = 0 if seen_size > LEAP * size else self.since_leap + 1
        self._widest_rad = max(figure.width_rad, self._widest_rad * (1 - NARROWING_PER_S * step_s))
        c, s = math.cos(self.bearing_rad), math.sin(self.bearing_rad)
        shrink_x, shrink_y = -c * size * size, -s * size * size
        edge = _edge_sigma(size, figure, camera)
        edge_var = edge**2 * max(1.0, min(EDGE_MEMORY_S / step_s, self.hits / 3))
        bearing_var = edge_var * (4 if figure.side_cut else 0.7)
        bearing_error = wrap(self.bearing_of(figure, size) - self.bearing_rad)
        rows = [(-s * size, c * size, 0.0, 0.0, bearing_error, bearing_var)]
        doubt = 1.0
        if not cut or seen_size > size:
            # Legs that come out from behind a car double a box. That is no motion: resist it, then start again.
            sigmas = (seen_size - size) / math.hypot(self.size_sigma * size, 1.41 * edge)
            jump = abs(sigmas) / JUMP_SIGMAS
            self._jumped_s = self._jumped_s + min(step_s, 0.1) if jump > 1.5 else 0.0
            leapt = motion and seen_size > GREAT_LEAP * size  # no wrong speed explains so much
            if self._jumped_s > 0.15 or (leapt and step_s > LAPSE_S):
                self._start(figure, camera, motion)
                return
            if not leapt and self._catches_up(sigmas, min(step_s, 0.1), motion):
                jump = 0.0
            doubt = max(jump, 1.0) ** 4 * (4 if figure.side_cut else 1)
            rows.append((shrink_x, shrink_y, 0.0, 0.0, seen_size - size, 2 * edge_var * doubt))
        elif not figure.side_cut:
            # Given a true height and the vehicle's motion, a far wider box is a stride, however new the track.
            stride = motion and not self._by_width and self._widest_rad > LEAP * self.aspect * size
            standing = motion and abs(motion.speed_mps) < STOPPED_MPS  # then nobody has a pace to keep
            new = self._since_start_s < NEW_S and self._whole_s < WHOLE_S and not stride and not standing
            sigma, memory_s = (NEW_WIDTH_SIGMA, NEW_WIDTH_MEMORY_S) if new else (WIDTH_SIGMA, WIDTH_MEMORY_S)
            width_var = (sigma * size) ** 2 * max(1.0, memory_s / step_s)
            by_width = max((self._widest_rad if new else figure.width_rad) / self.aspect, seen_size)
            rows.append((shrink_x, shrink_y, 0.0, 0.0, by_width - size, width_var))
        if not (figure.head_cut and figure.feet_cut):
            ground_var = edge_var * doubt + WOBBLE_SIGMA**2 * max(0.0, 0.3 / step_s - 1)
            rows.append(self._ground_row(figure, camera, ground_var))
        self._learn_aspect(figure, step_s, camera, motion)
        self._correct(rows, camera)

    def _catches_up(self, sigmas: float, step_s: float, motion: Motion | None) -> bool:
        """Loosen the distance and its rate if boxes keep outgrowing the track, as when it began on a false box.

        Nothing else would undo that before the brake is due, with no ego speed or in a far track that seems to
        ride away. A very far person seems to, since a detector's boxes have a least size and do not grow at first.
        """
        self._outgrown += (clamp(sigmas, -JUMP_SIGMAS, JUMP_SIGMAS) - self._outgrown) * step_s / OUTGROWN_S
        if self._outgrown < (RIDING_SIGMAS if motion else OUTGROWN_SIGMAS):
            return False
        c, s = math.cos(self.bearing_rad), math.sin(self.bearing_rad)
        riding = self.size < FAR_SIZE and c * self.values[VX] + s * self.values[VY] > RIDING
        if motion and not riding:
            return False
        along = np.array([c * OUTGROWN_S, s * OUTGROWN_S, c, s, 0, 0])
        self.covs = (self.covs + OUTGROWN_NOISE * step_s * np.outer(along, along)).tolist()
        return True

    def _ground_row(self, figure: Figure, camera: Camera, variance: float) -> Measurement:
        """The dip of the waist, whose error is independent of the size's; or of the one edge that is not cut."""
        up = 0.0 if figure.head_cut else 1.0 if figure.feet_cut else 0.5
        height_m, size = camera.pose.xyz_m[2], self.size
        lever = -(height_m * self.values[SCALE] - up) * size**3
        error = figure.feet + up * (figure.head - figure.feet) - (self.feet - up * size)
        x, y = self.values[:2]
        return lever * x, lever * y, height_m * size, 1.0, error, variance + WOBBLE_SIGMA**2

    def _correct(self, measurements: list[Measurement], camera: Camera) -> None:
        self.values, self.covs = corrected(self.values, self.covs, measurements)
        self.values[SCALE] = clamp(self.values[SCALE], 0.2, 2.0)
        self._expect(camera)

    def change_frame(self, speed_mps: float, sigma: float = 0.0) -> None:
        """Add a speed, and its doubt, to the velocity, when the vehicle's own becomes known or unknown."""
        change = np.eye(len(self.values))
        change[VX, SCALE] = speed_mps
        self.values, self.covs = (change @ self.values).tolist(), (change @ self.covs @ change.T).tolist()
        self.covs[VX][VX] += sigma**2


def _edge_sigma(size: float, figure: Figure, camera: Camera) -> float:
    return (EDGE_SIGMA_PX / camera.lens.fy + EDGE_SIGMA_OF_HEIGHT * size) * (HIDDEN_DOUBT if figure.hidden else 1)
