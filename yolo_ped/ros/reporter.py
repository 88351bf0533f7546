"""The log and /diagnostics: changes at once, and the whole state each second."""

import time
from collections.abc import Callable

from rclpy.node import Node

from yolo_ped.results import Alert, Health, Level
from yolo_ped.ros.outputs import Outputs
from yolo_ped.ros.process import steady_timer

REPEAT_S = 30.0  # a problem that comes and goes is logged no more often


class Reporter:
    """`remarks` gives advice that does not set the health, and `values` the figures."""

    def __init__(
        self,
        node: Node,
        outputs: Outputs,
        remarks: Callable[[], list[str]],
        values: Callable[[], dict[str, object]] = dict,
    ) -> None:
        self._node, self._log, self._outputs = node, node.get_logger(), outputs
        self._get_remarks, self._get_values = remarks, values
        self._alert: Alert | None = None
        self._remarks: list[str] = []
        self._logged_s: dict[str, float] = {}
        self._timer = steady_timer(node, 1.0, self._each_second)

    def close(self) -> None:
        self._node.destroy_timer(self._timer)

    def see(self, alert: Alert) -> None:
        old, self._alert = self._alert, alert
        if not old or (old.health, old.problems) != (alert.health, alert.problems):
            self._log_health(alert)
            self._publish(alert)
        if old and old.level != alert.level:
            if alert.level == Level.BRAKE:
                self._log.warning(f"BRAKE: {alert.reason}")
            else:
                self._log.info(f"{alert.level.name}: {alert.reason}")

    def _log_health(self, alert: Alert) -> None:
        text = "; ".join((f"health is {alert.health.name}", *alert.problems))
        if not self._is_news(text):
            return
        if alert.health == Health.OK:
            self._log.info(text)
        else:
            self._log.warning(text)

    def _is_news(self, text: str) -> bool:
        now_s = time.monotonic()
        self._logged_s = {old: at_s for old, at_s in self._logged_s.items() if now_s - at_s < REPEAT_S}
        return self._logged_s.setdefault(text, now_s) == now_s

    def _each_second(self) -> None:
        old, self._remarks = self._remarks, self._get_remarks()
        for remark in self._remarks:
            # Figures after the colon may change every second.
            subject = remark.partition(":")[0]
            if not any(one.startswith(subject) for one in old) and self._is_news(subject):
                self._log.warning(remark)
        if self._alert:
            self._publish(self._alert)

    def _publish(self, alert: Alert) -> None:
        values = {"health": alert.health.name, "level": alert.level.name, **self._get_values()}
        self._outputs.diagnostics(alert, self._remarks, values)
