"""Subscriptions that follow their publishers' type and QoS, so that a driver is heard with no set-up."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription, SubscriptionEventCallbacks

from yolo_ped.messages import message as types
from yolo_ped.messages.inputs import INPUT_TYPES
from yolo_ped.messages.native import native_class
from yolo_ped.node_settings import InputSettings
from yolo_ped.ros import transport
from yolo_ped.ros.process import SILENCE_S

TOPICS = {
    "image": "camera/image_raw",
    "camera_info": "camera/camera_info",
    "range": "proximity/range",
    "twist": "vehicle/twist",
    "tf": "/tf_static",
}
LARGE = (types.IMAGE, types.COMPRESSED_IMAGE, types.LASER_SCAN, types.POINT_CLOUD)  # many fragments; one lost loses all


@dataclass(frozen=True)
class Source:
    kind: str
    topic: str
    type: str
    reliable: bool = False
    latched: bool = False

    @property
    def qos(self) -> QoSProfile:
        return QoSProfile(
            depth=100 if self.kind == "tf" else 1 if self.type in LARGE else 5,
            reliability=ReliabilityPolicy.RELIABLE if self.reliable else ReliabilityPolicy.BEST_EFFORT,
            durability=DurabilityPolicy.TRANSIENT_LOCAL if self.latched else DurabilityPolicy.VOLATILE,
        )


def image_topic(node: Node, type_name: str) -> str:
    """A remapping of the raw topic carries its `/compressed` along, unless that has its own."""
    raw, compressed = node.resolve_topic_name(TOPICS["image"]), f"{TOPICS['image']}/compressed"
    if type_name == types.IMAGE:
        return raw
    return _remapped(node, compressed) or f"{raw}/compressed"


def _remapped(node: Node, name: str) -> str | None:
    resolved = node.resolve_topic_name(name)
    return resolved if resolved != node.resolve_topic_name(name, only_expand=True) else None


def _candidates(node: Node, kind: str, settings: InputSettings) -> list[Source]:
    """Where this input may come from, the most wanted first."""
    topic, raw = node.resolve_topic_name(TOPICS[kind]), node.resolve_topic_name(TOPICS["image"])
    pairs = [(topic, one) for one in INPUT_TYPES[kind]]
    if kind == "image":
        pairs.insert(1, (image_topic(node, types.COMPRESSED_IMAGE), types.COMPRESSED_IMAGE))
    elif kind == "camera_info" and not _remapped(node, TOPICS[kind]):  # beside the image, as image_transport has it
        pairs.insert(0, (f"{raw.removesuffix('/compressed').rpartition('/')[0]}/camera_info", types.CAMERA_INFO))
    image_type = {"raw": "Image", "compressed": "CompressedImage"}.get(settings.transport, "auto")
    wanted = {"image": image_type, "range": settings.range_type, "twist": settings.twist_type}.get(kind, "auto")
    return [
        Source(kind, name, one, kind == "tf" or (one in LARGE and settings.reliability != "best_effort"), kind == "tf")
        for name, one in dict.fromkeys(pairs)
        if wanted in ("auto", one.rpartition("/")[2])
    ]


class Input:
    """One kind of input. Until a publisher shows, it listens on each of its topics with that topic's likeliest type."""

    def __init__(self, node: Node, kind: str, settings: InputSettings, receive: Callable[[Source, Any], None]) -> None:
        self._node, self._receive, self._follow = node, receive, settings.reliability == "auto"
        self._candidates = _candidates(node, kind, settings)
        self._topics = list(dict.fromkeys(source.topic for source in self._candidates))
        self._subscriptions: dict[Source, Subscription] = {}
        self._heard_s = time.monotonic()
        likeliest = [next(source for source in self._candidates if source.topic == topic) for topic in self._topics]
        self._listen(self._published() or likeliest)

    def refresh(self) -> None:
        if published := self._published():
            self._listen(published)

    def close(self) -> None:
        self._listen([])

    @property
    def description(self) -> str:
        return ", ".join(
            f"{one.topic} ({one.type.rpartition('/')[2]}, {'reliable' if one.reliable else 'best effort'})"
            for one in self._subscriptions
        )

    def silence(self) -> str | None:
        """After some seconds with no message, who publishes what on the topics listened to."""
        if time.monotonic() - self._heard_s < SILENCE_S:
            return None
        found = []
        for topic in self._topics:
            kinds = [info.topic_type for info in self._node.get_publishers_info_by_topic(topic)]
            listed = f" of {', '.join(sorted(set(kinds)))}" if kinds else ""
            found.append(f"{topic} ({len(kinds)} publisher{'s' * (len(kinds) != 1)}{listed})")
        first = self._candidates[0]
        lossy = any(one.type == types.IMAGE and not one.reliable for one in self._subscriptions)
        advice = f"; {transport.ADVICE}" if lossy else ""
        return f"nothing comes on {' or '.join(found)}: check the driver, or remap {TOPICS[first.kind]}{advice}"

    def _published(self) -> list[Source]:
        """The most wanted source that has a publisher, with a QoS that all its publishers offer."""
        if self._candidates[0].kind == "tf":
            return []
        infos = {topic: self._node.get_publishers_info_by_topic(topic) for topic in self._topics}
        for source in self._candidates:
            if offers := [info.qos_profile for info in infos[source.topic] if info.topic_type == source.type]:
                reliable = all(offer.reliability == ReliabilityPolicy.RELIABLE for offer in offers)
                durable = all(offer.durability == DurabilityPolicy.TRANSIENT_LOCAL for offer in offers)
                if source.kind == "camera_info" and reliable and durable:  # it may have been sent only once
                    return [replace(source, reliable=True, latched=True)]
                return [replace(source, reliable=source.reliable and (reliable or not self._follow))]
        return []

    def _listen(self, sources: list[Source]) -> None:
        for source in self._subscriptions.keys() - set(sources):  # first, since a topic can have only one type
            self._node.destroy_subscription(self._subscriptions.pop(source))
        for source in sources:
            if source not in self._subscriptions:
                self._subscriptions[source] = self._subscribe(source)

    def _subscribe(self, source: Source) -> Subscription:
        def receive(message: Any) -> None:
            self._heard_s = time.monotonic()
            self._receive(source, message)

        # A mismatch that is about to be put right is not worth rclpy's warning.
        events = SubscriptionEventCallbacks(use_default_callbacks=not (self._follow and source.type in LARGE))
        kind = native_class(source.type)
        return self._node.create_subscription(kind, source.topic, receive, source.qos, event_callbacks=events)
