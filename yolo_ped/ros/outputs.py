"""The detector's publishers."""

from collections.abc import Callable

from rclpy.node import Node
from rclpy.publisher import PublisherEventCallbacks

from yolo_ped.messages import outputs
from yolo_ped.messages.markers import markers_message
from yolo_ped.messages.message import IMAGE, Message
from yolo_ped.messages.native import native_class, to_native
from yolo_ped.readings import Frame
from yolo_ped.results import Alert, FrameResult

STATUS = "diagnostic_msgs/msg/DiagnosticArray"
ALERT_TOPICS = {"~/brake": "std_msgs/msg/Bool", "~/alert": STATUS, "/diagnostics": STATUS}
DETECTOR_TOPICS = ALERT_TOPICS | {
    "~/detections": "vision_msgs/msg/Detection2DArray",
    "~/pedestrians": "vision_msgs/msg/Detection3DArray",
    "~/overlay": IMAGE,
    "~/markers": "visualization_msgs/msg/MarkerArray",
}


class Outputs:
    """All are reliable, which serves reliable and best-effort subscribers alike."""

    def __init__(self, node: Node, topics: dict[str, str]) -> None:
        self._node = node
        self._name = node.get_fully_qualified_name().lstrip("/")
        # rclpy would poll two handlers a topic on every wake, for warnings that a subscriber logs itself.
        quiet = PublisherEventCallbacks(use_default_callbacks=False)
        self._publishers = {
            topic: node.create_publisher(native_class(kind), topic, 2 if kind == IMAGE else 10, event_callbacks=quiet)
            for topic, kind in topics.items()
        }

    def close(self) -> None:
        for publisher in self._publishers.values():
            self._node.destroy_publisher(publisher)

    def alert(self, alert: Alert) -> Message:
        self._send("~/brake", outputs.brake_message(alert))
        message = outputs.alert_message(alert, self._now_ns(), self._name)
        self._send("~/alert", message)
        return message

    def people(self, frame: Frame, result: FrameResult) -> None:
        self._send("~/detections", outputs.detections_message(frame, result))
        self._send("~/pedestrians", outputs.pedestrians_message(result))

    def overlay(self, frame: Frame, result: FrameResult) -> None:
        self._send_if_watched("~/overlay", lambda: outputs.overlay_message(frame, result))

    def markers(self, result: FrameResult, alert: Alert) -> None:
        self._send_if_watched("~/markers", lambda: markers_message(result, alert))

    def diagnostics(self, alert: Alert, remarks: list[str], values: dict[str, object]) -> None:
        text = "; ".join([*alert.problems, *remarks]) or "OK"
        status = outputs.status_message(self._now_ns(), f"{self._name}: health", alert.health, text, values)
        self._send("/diagnostics", status)

    def _now_ns(self) -> int:
        return self._node.get_clock().now().nanoseconds

    def _send(self, topic: str, message: Message) -> None:
        self._publishers[topic].publish(to_native(message))

    def _send_if_watched(self, topic: str, make: Callable[[], Message]) -> None:
        if self._publishers[topic].get_subscription_count():
            self._send(topic, make())
