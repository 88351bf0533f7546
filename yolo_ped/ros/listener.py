"""What the watchdog and the gate share: a node that listens for the detector's heartbeat."""

import time

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.node import Node
from std_srvs.srv import Trigger

from yolo_ped.results import Alert, Level
from yolo_ped.ros.heartbeat import Heartbeat, read_alert
from yolo_ped.ros.parameters import NodeParameters
from yolo_ped.ros.process import HEARTBEAT_S, ArrivalClock, steady_timer

ALERT_TOPIC = "yolo_ped/alert"


class Listener(Node):
    """Calls `update` on each heartbeat, at the moment that it is overdue, and at 20 Hz."""

    def __init__(self, name: str, parameters: tuple[str, ...]) -> None:
        super().__init__(name)
        own = NodeParameters(self, ("profile", "watchdog.timeout_s", *parameters).__contains__)
        own.lock(lambda settings: None)
        self.settings, self.clock = own.settings, ArrivalClock(self)
        timeout_s, on_fault = self.settings.watchdog.timeout_s, Level[self.settings.pipeline.vehicle.on_fault.upper()]
        self._heartbeat = Heartbeat(timeout_s, on_fault, self.resolve_topic_name(ALERT_TOPIC))
        self._overdue = steady_timer(self, timeout_s, self.update)
        steady_timer(self, HEARTBEAT_S, self.update)
        self.create_subscription(DiagnosticArray, ALERT_TOPIC, self._hear, 10)
        self.create_service(Trigger, "~/reset", self._reset)

    def update(self) -> None:
        raise NotImplementedError

    @property
    def alert(self) -> Alert:
        return self._heartbeat.alert(*self._times_ns())

    @property
    def lost(self) -> bool:
        return self._heartbeat.lost(*self._times_ns())

    def _times_ns(self) -> tuple[int, int]:
        return self.clock.now_ns(), time.monotonic_ns()

    def _hear(self, message: DiagnosticArray) -> None:
        if alert := read_alert(message):
            self._heartbeat.hear(alert, *self._times_ns())
            self._overdue.reset()
            self.update()

    def _reset(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self._heartbeat.release()
        response.success, response.message = True, "released the BRAKE kept through a FAULT"
        return response
