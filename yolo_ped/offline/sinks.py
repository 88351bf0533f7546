"""Where a replay's events are written: JSON lines, a video, and a bag of the node's topics."""

import json
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from yolo_ped.bags.writer import write_bag
from yolo_ped.files import replacing
from yolo_ped.messages import outputs
from yolo_ped.messages.markers import markers_message
from yolo_ped.messages.message import Message
from yolo_ped.messages.sensors import compressed_image_message
from yolo_ped.offline.replay import Step, Tick
from yolo_ped.offline.video import write_video
from yolo_ped.overlay import draw_overlay
from yolo_ped.results import Alert, FrameResult, Health, Sighting

Sink = Callable[[Step | Tick], None]
DIAGNOSTICS_NS = 10**9


def box_record(sighting: Sighting) -> dict[str, Any]:
    return {"xyxy": _rounded(sighting.xyxy, 1), "score": round(sighting.score, 4)}


@contextmanager
def jsonl_sink(path: Path, bag_name: str | None) -> Iterator[Sink]:
    """`bag_name`, if given, is added to each line."""

    def write(event: Step | Tick) -> None:
        if isinstance(event, Step):
            print(json.dumps({**({"bag": bag_name} if bag_name else {}), **_frame_record(event)}), file=file)

    with replacing(path) as scratch, scratch.open("w", encoding="utf-8") as file:
        yield write


@contextmanager
def video_sink(path: Path) -> Iterator[Sink]:
    def write(event: Step | Tick) -> None:
        if isinstance(event, Step):
            video.add(draw_overlay(event.frame.bgr, event.result), event.time_ns)

    with write_video(path) as video:
        yield write


@contextmanager
def record_sink(path: Path, settings_yaml: str) -> Iterator[Sink]:
    topics = _NodeTopics()

    def write(event: Step | Tick) -> None:
        for name, message in topics.messages(event):
            bag.write(name, event.time_ns, message)

    with write_bag(path, {"settings.yaml": settings_yaml}) as bag:
        yield write


class _NodeTopics:
    def __init__(self) -> None:
        self._result: FrameResult
        self._reported: tuple[int, Health] | None = None

    def messages(self, event: Step | Tick) -> Iterator[tuple[str, Message]]:
        alert = event.alert
        yield "/yolo_ped/brake", outputs.brake_message(alert)
        yield "/yolo_ped/alert", outputs.alert_message(alert, event.time_ns)
        if isinstance(event, Step):
            frame, self._result = event.frame, event.result
            overlay = replace(frame, bgr=draw_overlay(frame.bgr, event.result))
            yield "/yolo_ped/detections", outputs.detections_message(frame, event.result)
            yield "/yolo_ped/pedestrians", outputs.pedestrians_message(event.result)
            yield "/yolo_ped/overlay/compressed", compressed_image_message(overlay)
        if isinstance(event, Step) or alert.health == Health.FAULT:
            yield "/yolo_ped/markers", markers_message(self._result, alert)
        if self._reported != (now := (event.time_ns // DIAGNOSTICS_NS, alert.health)):
            self._reported = now
            yield "/diagnostics", _health_message(event.time_ns, alert)


def _health_message(time_ns: int, alert: Alert) -> Message:
    text = "; ".join(alert.problems) or alert.health.name
    return outputs.status_message(time_ns, "yolo_ped: health", alert.health, text, {"health": alert.health.name})


def _frame_record(step: Step) -> dict[str, Any]:
    result, alert = step.result, step.alert
    return {
        "stamp_ns": result.stamp_ns,
        "heads": result.plan.heads,
        "level": alert.level.name,
        "health": alert.health.name,
        "reason": alert.reason,
        "problems": alert.problems,
        "track_id": alert.track_id,
        "gap_m": _rounded(alert.gap_m),
        "ttc_s": _rounded(alert.ttc_s),
        "speed_mps": _rounded(result.speed_mps),
        "range_m": _rounded(result.range_m),
        "compute_ms": round(step.compute_ms, 2),
        "detections": [
            {
                **box_record(sighting),
                "label": sighting.label,
                "track_id": sighting.track_id,
                "position_m": _rounded(sighting.position_m),
                "velocity_mps": _rounded(sighting.velocity_mps),
            }
            for sighting in result.sightings
        ],
    }


def _rounded(value: Any, digits: int = 2) -> Any:
    """JSON has no infinity, so that is null too."""
    if isinstance(value, tuple):
        return [_rounded(one, digits) for one in value]
    return round(float(value), digits) if value is not None and math.isfinite(value) else None
