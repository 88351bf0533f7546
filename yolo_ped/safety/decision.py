"""From threats on single frames to a level that is debounced on the way up and held on the way down."""

from dataclasses import dataclass

from yolo_ped.perception.ego import STOPPED_MPS
from yolo_ped.perception.ranging import Person
from yolo_ped.perception.tracker import CONFIRMED_HITS, CREDIBLE
from yolo_ped.results import Level
from yolo_ped.safety.rule import Rule, Threat
from yolo_ped.safety.vehicle import VehicleSettings

FRAMES_RUNNING = 2
SHORTEST_HOLD_S = 0.5
CLEAR_FOR_S = 0.3
OVERRUN_S = 1.0  # past the time that a stop would have taken
WARN_HOLD_S = 0.3


@dataclass(slots=True)
class _Hold:
    threat: Threat
    began_s: float
    ends_s: float
    speed_mps: float
    clear_since_s: dict[int | None, float | None]  # for each track that asked for the brake


class Decision:
    def __init__(self, vehicle: VehicleSettings) -> None:
        self._vehicle = vehicle
        self.nearest_in_path: Threat | None = None  # on the latest frame, whatever the level
        self.release()

    def release(self) -> None:
        self._streaks: dict[int, tuple[int, int]] = {}  # frames running at WARN or above, and at BRAKE
        self._hold: _Hold | None = None
        self._braking = False
        self._warning: Threat | None = None
        self._warned_s = 0.0

    def see(self, people: list[Person], rule: Rule, now_s: float, speed_mps: float | None, *, trusted: bool) -> None:
        """Take one frame. One that is not `trusted` (black or repeated) can apply the brake but not release it."""
        earlier, self._streaks = self._streaks, {}
        threats = {person.track.id: rule.judge(person) for person in people}
        self.nearest_in_path = min((threat for threat in threats.values() if threat.in_path), key=_gap, default=None)
        braking, warning = [], []
        for person in people:
            track, threat = person.track, threats[person.track.id]
            if track.hits < CONFIRMED_HITS or track.evidence < CREDIBLE or threat.level is Level.CLEAR:
                continue
            warns, brakes = earlier.get(track.id, (0, 0))
            # A short or faint track that has vanished was probably never a person; any other probably still is.
            step = not track.missed_s or (track.hits >= 2 * CONFIRMED_HITS and track.evidence >= 2 * CREDIBLE)
            warns, brakes = self._streaks[track.id] = warns + step, (brakes + step) * (threat.level is Level.BRAKE)
            if brakes >= FRAMES_RUNNING:
                braking.append(threat)
            elif warns >= FRAMES_RUNNING:
                warning.append(threat)
        self._braking = bool(braking)
        if warning:
            self._warning, self._warned_s = min(warning, key=_gap), now_s
        if braking:
            self._apply(braking, now_s, speed_mps)
        if hold := self._hold:
            if not braking:
                hold.threat = threats.get(hold.threat.track_id or 0, hold.threat)
            for person in people:
                track = person.track
                if track.id not in hold.clear_since_s:
                    continue
                since_s = hold.clear_since_s[track.id]
                if not (trusted and threats[track.id].clear):
                    hold.clear_since_s[track.id] = None
                elif track.unseen_s:
                    continue
                elif since_s is None:
                    hold.clear_since_s[track.id] = now_s
                elif now_s - since_s >= CLEAR_FOR_S:
                    del hold.clear_since_s[track.id]

    def _apply(self, threats: list[Threat], now_s: float, speed_mps: float | None) -> None:
        worst = min(threats, key=_gap)
        speed_mps = abs(speed_mps) if speed_mps is not None else max(worst.closing_mps, 0.0)
        hold = self._hold = self._hold or _Hold(worst, now_s, now_s, speed_mps, {})
        hold.threat = worst
        hold.clear_since_s.update((threat.track_id, None) for threat in threats)
        self._extend(hold, now_s, speed_mps)

    def _extend(self, hold: _Hold, now_s: float, speed_mps: float) -> None:
        hold.speed_mps = speed_mps
        hold.ends_s = max(hold.ends_s, now_s + self._vehicle.stopping_time_s(speed_mps) + OVERRUN_S)

    def level(
        self, now_s: float, speed_mps: float | None, *, fault: bool, blocked: bool
    ) -> tuple[Level, Threat | None]:
        """`blocked` is a range return within the standoff, which may be someone who came too close to be seen."""
        hold = self._hold
        if hold and not fault and not self._braking:
            if speed_mps is not None and abs(speed_mps) < hold.speed_mps - 0.5:  # still slowing, perhaps on ice
                self._extend(hold, now_s, abs(speed_mps))
            stopped = speed_mps is not None and abs(speed_mps) < STOPPED_MPS
            over = not hold.clear_since_s or ((stopped or now_s > hold.ends_s) and not blocked)
            if over and now_s - hold.began_s >= SHORTEST_HOLD_S:
                hold = self._hold = None
        if hold:
            return Level.BRAKE, hold.threat
        if self._warning and now_s - self._warned_s <= WARN_HOLD_S:
            return Level.WARN, self._warning
        return Level.CLEAR, None

    @property
    def holding(self) -> bool:
        """The brake is on for what was seen earlier, and not for the latest frame."""
        return self._hold is not None and not self._braking


def _gap(threat: Threat) -> float:
    return threat.gap_m
