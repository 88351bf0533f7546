"""Results to the messages that the node publishes."""

from collections.abc import Mapping
from dataclasses import replace

from yolo_ped.messages.message import Fields, Message, header, pose, vector
from yolo_ped.messages.sensors import image_message
from yolo_ped.overlay import draw_overlay
from yolo_ped.readings import Frame
from yolo_ped.results import Alert, FrameResult, Level, Sighting

PERSON_WIDTH_M = 0.5  # not measured: a nominal footprint for 3D boxes
PERSON_HEIGHT_M = 1.7  # where a track has no estimate


def brake_message(alert: Alert) -> Message:
    return Message("std_msgs/msg/Bool", {"data": alert.level == Level.BRAKE})


def status_message(stamp_ns: int, name: str, level: int, text: str, values: Mapping[str, object]) -> Message:
    """A DiagnosticArray of one status. Level and Health both count as its OK, WARN and ERROR do."""
    pairs = [{"key": key, "value": _text(value)} for key, value in values.items()]
    status = {"level": int(level), "name": name, "message": text, "hardware_id": "yolo_ped", "values": pairs}
    return Message("diagnostic_msgs/msg/DiagnosticArray", {"header": header(stamp_ns), "status": [status]})


def alert_message(alert: Alert, stamp_ns: int, name: str = "yolo_ped") -> Message:
    """Every key is always there; one with no value is empty."""
    values = {
        "health": alert.health.name,
        "track_id": alert.track_id,
        "gap_m": alert.gap_m,
        "ttc_s": alert.ttc_s,
        "needed_decel_mps2": alert.needed_decel_mps2,
        "heads": ",".join(map(str, alert.heads)),
        "result_age_s": alert.result_age_s,
    }
    return status_message(stamp_ns, name, alert.level, alert.reason, values)


def detections_message(frame: Frame, result: FrameResult) -> Message:
    stamped = header(frame.stamp_ns, frame.frame_id)
    detections = []
    for sighting in result.sightings:
        x1, y1, x2, y2 = sighting.xyxy
        centre = {"position": {"x": (x1 + x2) / 2, "y": (y1 + y2) / 2}}
        box = {"center": centre, "size_x": x2 - x1, "size_y": y2 - y1}
        detections.append(_detection(stamped, sighting, box, pose((0.0, 0.0, 0.0))))
    return Message("vision_msgs/msg/Detection2DArray", {"header": stamped, "detections": detections})


def pedestrians_message(result: FrameResult) -> Message:
    stamped = header(result.stamp_ns, result.base_frame)
    detections = []
    for sighting in result.sightings:
        if sighting.position_m is not None:
            box = person_box(sighting.position_m, sighting.height_m, result.ground_z_m)
            detections.append(_detection(stamped, sighting, box, box["center"]))
    return Message("vision_msgs/msg/Detection3DArray", {"header": stamped, "detections": detections})


def overlay_message(frame: Frame, result: FrameResult) -> Message:
    return image_message(replace(frame, bgr=draw_overlay(frame.bgr, result)))


def person_box(position_m: tuple[float, float], height_m: float | None, ground_z_m: float) -> Fields:
    """The BoundingBox3D of someone standing on the ground."""
    height_m = height_m or PERSON_HEIGHT_M
    centre = pose((*position_m, ground_z_m + height_m / 2))
    return {"center": centre, "size": vector((PERSON_WIDTH_M, PERSON_WIDTH_M, height_m))}


def _detection(stamped: Fields, sighting: Sighting, box: Fields, place: Fields) -> Fields:
    hypothesis = {"hypothesis": {"class_id": sighting.label, "score": sighting.score}, "pose": {"pose": place}}
    return {"header": stamped, "results": [hypothesis], "bbox": box, "id": _text(sighting.track_id)}


def _text(value: object) -> str:
    if value is None:
        return ""
    return f"{value:.3f}" if isinstance(value, float) else str(value)
