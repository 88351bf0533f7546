"""What the growth of people's boxes says of speeds along the road."""

import math
import statistics

from yolo_ped.perception.ranging import Person
from yolo_ped.perception.track import VX
from yolo_ped.perception.tracker import CREDIBLE

JUST_SEEN_S = 0.25
FASTEST_APPROACH_MPS = 3.0  # a person's own; more is an error of ranging
CROWD = 3


def speed_doubt_mps(person: Person) -> float:
    return math.sqrt(person.track.covs[VX][VX]) * person.height_m


def own_speed_mps(person: Person) -> float:
    """With nothing else to go on: generous once it stands clear of its noise, and next to nothing before."""
    doubt_mps, allowance_mps = speed_doubt_mps(person), 0.15 * abs(person.vx_mps)
    more_mps = min(doubt_mps, allowance_mps) - 2 * max(doubt_mps - max(allowance_mps, 1.0), 0.0)
    return math.copysign(max(abs(person.vx_mps) + more_mps, 0.0), person.vx_mps)


def is_steady(person: Person, boxes: int) -> bool:
    """Whether their latest box is whole, and this many have come with no leap in size."""
    return person.track.since_leap >= boxes and not person.track.figure.height_cut


def is_sure(person: Person) -> bool:
    """Faint and lost tracks say nothing of the vehicle's speed."""
    return person.track.evidence >= CREDIBLE and person.track.unseen_s < JUST_SEEN_S


def common_speed_mps(people: list[Person]) -> float | None:
    """The vx of most of a crowd. It is that of the road, unless they ride along."""
    speeds_mps = [p.vx_mps for p in people if is_sure(p) and speed_doubt_mps(p) < FASTEST_APPROACH_MPS]
    return statistics.median(speeds_mps) if len(speeds_mps) >= CROWD else None
