"""What the detector's last alert, and the time since it, mean to a watchdog or a gate."""

from dataclasses import replace
from typing import Any

from yolo_ped.results import Alert, Health, Level


def read_alert(message: Any) -> Alert | None:
    """The Alert in a DiagnosticArray, or None if it is not one of ours."""
    try:
        (status,) = message.status
        values = {pair.key: pair.value for pair in status.values}
        health = Health[values["health"]]
        numbers = ("gap_m", "ttc_s", "needed_decel_mps2", "result_age_s")
        figures: dict[str, Any] = {name: float(values[name]) for name in numbers if values.get(name)}
        return Alert(
            Level(status.level[0]),
            status.message,
            health,
            problems=() if health == Health.OK else (f"the detector reports {health.name}",),
            track_id=int(values["track_id"]) if values.get("track_id") else None,
            heads=tuple(int(head) for head in values.get("heads", "").split(",") if head),
            **figures,
        )
    except (KeyError, ValueError):
        return None


class Heartbeat:
    """A heartbeat is lost when both clocks say so: sim time may be paused, or run faster than the beat is sent."""

    def __init__(self, timeout_s: float, on_fault: Level, topic: str) -> None:
        self._timeout_ns, self._on_fault, self._topic = round(timeout_s * 1e9), on_fault, topic
        self._last: Alert | None = None
        self._heard_ns = (0, 0)
        self._holding = False

    def hear(self, alert: Alert, now_ns: int, steady_ns: int) -> None:
        self._last, self._heard_ns = alert, (now_ns, steady_ns)
        # A detector that has restarted knows nothing yet, and must not end the BRAKE that it left.
        self._holding = alert.level == Level.BRAKE or (self._holding and alert.health == Health.FAULT)

    def release(self) -> None:
        self._holding = False

    def lost(self, now_ns: int, steady_ns: int) -> bool:
        waited_ns = min(abs(now_ns - self._heard_ns[0]), steady_ns - self._heard_ns[1])
        return self._last is None or waited_ns >= self._timeout_ns

    def alert(self, now_ns: int, steady_ns: int) -> Alert:
        alert = self._last
        if alert is None or self.lost(now_ns, steady_ns):
            cause = f"no heartbeat on {self._topic}: check that the detector is running and active"
            alert = Alert(self._on_fault, cause, Health.FAULT, (cause,))
        if alert.health == Health.FAULT:
            return replace(alert, level=max(alert.level, Level.BRAKE if self._holding else self._on_fault))
        return alert
