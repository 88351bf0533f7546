"""Whether one person, on one frame, calls for a warning or for the brake."""

import math
from dataclasses import dataclass

from yolo_ped.options import option
from yolo_ped.perception.ego import STOPPED_MPS
from yolo_ped.perception.ranging import Person
from yolo_ped.perception.track import VX, VY, Y
from yolo_ped.results import Level
from yolo_ped.safety.pace import (
    FASTEST_APPROACH_MPS,
    JUST_SEEN_S,
    common_speed_mps,
    is_steady,
    own_speed_mps,
    speed_doubt_mps,
)
from yolo_ped.safety.vehicle import Corridor, VehicleSettings

TRUSTED_GAP = 0.85
DOUBTED_SIGMAS, DOUBTED_GAP = 1.5, 0.3  # the error is lopsided: a far adult may be a child a third nearer
UNSEEN_DRIFT_MPS = 0.6
NEW_TRACK_S = 0.4
BODY_DEPTH_M = 0.3
TRUSTED_DECEL = 0.85
INWARD_MPS = 0.7
CREEP_MPS = 0.5
PROOF_SIGMAS = 1.7
STEADY_BOXES = 3  # after which a person's own approach outweighs a crowd's speed


@dataclass(frozen=True)
class RuleSettings:
    latency_s: float = option(
        0.05, "From exposure to the alert, on your computer. Raising it brakes earlier.", limits=(0, 2), live=True
    )
    margin_m: float = option(0.7, "Gap to leave after a stop. Raising it brakes earlier.", limits=(0, 20), live=True)
    side_margin_m: float = option(
        0.3, "Added to each side of the vehicle. Raising it brakes for more bystanders.", limits=(0, 5), live=True
    )
    warn_ahead_s: float = option(1.0, "How much sooner than BRAKE a WARN comes.", limits=(0, 10), live=True)
    obstacle_stop_mps: float = option(
        0.0,
        "Up to this speed, brake for anything that the range sensor keeps seeing in the way. 0 is off.",
        limits=(0, 10),
        live=True,
    )


@dataclass(slots=True)
class Threat:
    level: Level
    what: str
    track_id: int | None
    gap_m: float
    closing_mps: float
    clear: bool = False  # safe enough to let go of the brake, which asks more than not applying it
    in_path: bool = False


class Rule:
    """The rule at one moment. With no ego speed, people's velocities are relative and carry the closing speed."""

    def __init__(
        self,
        settings: RuleSettings,
        vehicle: VehicleSettings,
        corridor: Corridor,
        speed_mps: float | None,
        period_s: float,
        people: list[Person],
    ) -> None:
        self._still_mps = 0.0 if speed_mps is not None else common_speed_mps(people)  # the vx of someone who stands
        self._settings, self._vehicle, self._corridor, self._speed_mps = settings, vehicle, corridor, speed_mps
        self._period_s = period_s
        self.half_width_m = vehicle.width_m / 2 + settings.side_margin_m

    def needed_m(self, closing_mps: float, more_s: float = 0.0) -> float:
        delay_s = self._settings.latency_s + 2 * self._period_s + self._vehicle.lag_s + more_s
        braking_m = closing_mps**2 / (2 * TRUSTED_DECEL * self._vehicle.decel_mps2)
        return closing_mps * delay_s + braking_m + self._settings.margin_m

    def _velocity(self, person: Person) -> tuple[float, float]:
        """Speed along the line of sight comes from a box's growth, and is the noisiest figure of all."""
        cov = person.track.covs
        if self._still_mps is None:
            vx_mps = own_speed_mps(person)
        else:
            # Most people stand or cross, so only the proven part counts.
            sign = self._corridor.sign
            away_mps = sign * (person.vx_mps - self._still_mps)
            noise = (PROOF_SIGMAS * speed_doubt_mps(person)) ** 2
            proven_mps = max(away_mps - noise / away_mps, -FASTEST_APPROACH_MPS) if away_mps**2 > noise else 0.0
            vx_mps = self._still_mps + sign * proven_mps
            if self._speed_mps is None and is_steady(person, STEADY_BOXES):  # the crowd may be riders who keep pace
                vx_mps = sign * min(sign * vx_mps, sign * own_speed_mps(person))
        if self._shows_riding(person):
            return vx_mps, person.vy_mps
        # A false approach is along the line of sight, so it brought a false crossing with it.
        return vx_mps, person.vy_mps + (vx_mps - person.vx_mps) * cov[VX][VY] / cov[VX][VX]

    def _may_be_riding(self, person: Person) -> bool:
        """A rider's speed takes a moment to show, and longer to prove. The reserve in the gap pays for the wait."""
        return person.track.hits * self._period_s < NEW_TRACK_S or self._shows_riding(person)

    def _shows_riding(self, person: Person) -> bool:
        if self._still_mps is None or person.track.hits * self._period_s >= 2 * NEW_TRACK_S:
            return False
        return self._corridor.sign * (person.vx_mps - self._still_mps) > speed_doubt_mps(person)

    def judge(self, person: Person) -> Threat:
        vehicle, track, margin_m = self._vehicle, person.track, self._settings.side_margin_m
        # A track that is not seen drifts, so it is not given the margin for long.
        half_m = self.half_width_m - min(track.unseen_s * UNSEEN_DRIFT_MPS, margin_m)
        gap_m, offset_m, away_mps, left_mps = self._corridor.place(person.x_m, person.y_m, *self._velocity(person))
        stopped = self._speed_mps is not None and abs(self._speed_mps) < STOPPED_MPS
        if stopped:  # a box that changes hands in a group can leave a lost track rushing
            gap_m += track.unseen_s * max(-self._corridor.sign * person.vx_mps - FASTEST_APPROACH_MPS, 0.0)
        closing_mps = abs(self._speed_mps or 0.0) - away_mps
        # Nobody stands inside the vehicle: someone seen there is at its bumper.
        at_bumper = abs(offset_m) < vehicle.width_m / 2 and track.unseen_s < JUST_SEEN_S
        passed = gap_m < (-abs(self._corridor.end_m) if at_bumper else -BODY_DEPTH_M)
        gap_m = max(gap_m, 0.0)
        threat = Threat(Level.CLEAR, "person", track.id, gap_m, closing_mps, clear=True)
        if passed:
            return threat
        surely_m = half_m - min(math.sqrt(track.covs[Y][Y]) * person.height_m, margin_m / 3)
        threat.in_path = inside = abs(offset_m) < surely_m
        # In a group, a spare track soon loses its box and coasts on. At rest it can wait to be seen in the path.
        coasted_in = stopped and abs(offset_m - left_mps * track.missed_s) > surely_m
        if inside and gap_m < vehicle.standoff_m and not coasted_in:
            threat.level, threat.what, threat.clear = Level.BRAKE, "person within the standoff", False
            return threat
        if stopped or closing_mps <= 0:
            return threat
        inward_mps = -left_mps if offset_m > 0 else left_mps
        threat.clear = closing_mps < CREEP_MPS or not (inside or inward_mps > INWARD_MPS / 2)
        share, sigmas = (1, 1) if inside and self._may_be_riding(person) else (TRUSTED_GAP, DOUBTED_SIGMAS)
        trusted_m = share * gap_m - min(sigmas * person.distance_sigma_m, DOUBTED_GAP * gap_m)
        if trusted_m >= self.needed_m(closing_mps, self._settings.warn_ahead_s):
            return threat
        if not inside and inward_mps <= INWARD_MPS:
            return threat
        ttc_s = gap_m / closing_mps
        variance = track.covs[Y][Y] + ttc_s * (2 * track.covs[Y][VY] + ttc_s * track.covs[VY][VY])
        # Capped, or doubt alone would excuse someone who is dead ahead.
        spread_m = math.sqrt(2) * min(math.sqrt(max(variance, 1e-6)) * person.height_m, half_m)
        arrival_m = offset_m + left_mps * ttc_s
        if math.erf((half_m - arrival_m) / spread_m) + math.erf((half_m + arrival_m) / spread_m) > 1:
            threat.level = Level.BRAKE if trusted_m < self.needed_m(closing_mps) else Level.WARN
            threat.clear = False
            threat.what = "person in the path" if inside else "person crossing into the path"
        return threat
