"""The watchdog passes the detector's level on, from a process of its own, and makes a FAULT of its silence."""

from yolo_ped.ros.listener import Listener
from yolo_ped.ros.main import Stop
from yolo_ped.ros.outputs import ALERT_TOPICS, Outputs
from yolo_ped.ros.process import ros_context, spin
from yolo_ped.ros.reporter import Reporter


class Watchdog(Listener):
    def __init__(self) -> None:
        super().__init__("yolo_ped_watchdog", ("vehicle.on_fault",))
        self._outputs = Outputs(self, ALERT_TOPICS)
        self._reporter = Reporter(self, self._outputs, lambda: list(filter(None, [self.clock.problem])))

    def update(self) -> None:
        alert = self.alert
        self._outputs.alert(alert)
        self._reporter.see(alert)


def main(stop: Stop) -> None:
    with ros_context():
        spin(Watchdog(), stop)
