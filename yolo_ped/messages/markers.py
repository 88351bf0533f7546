"""What rviz shows: people, the corridor, the stopping distance, the range beam and the alert."""

import math
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from yolo_ped.messages.message import Fields, Message, header, pose, vector
from yolo_ped.messages.outputs import person_box
from yolo_ped.overlay import LEVEL_COLOURS, Colour, from_bumper_m, sighting_colour
from yolo_ped.results import Alert, FrameResult, Health

ARROW, CUBE, LINE_STRIP, TEXT = 0, 1, 4, 9
DELETE_ALL = 3
WHITE, BLUE = (255, 255, 255), (80, 170, 255)
ALERT_ABOVE_BASE_M = 3.0


def markers_message(result: FrameResult, alert: Alert | None = None) -> Message:
    """A whole scene, which replaces the last. `alert`, if given, is newer than the frame's own."""
    alert = alert or result.alert
    # A stamp of zero asks rviz for the newest transform, so a camera whose clock is off still shows.
    stamped = header(0, result.base_frame)
    scene = [_alert(alert)]
    if alert.health != Health.FAULT:  # the frame may be long past
        scene += [*_people(result, alert), *_path(result, alert)]
    markers = [{"action": DELETE_ALL}, *scene]
    return Message("visualization_msgs/msg/MarkerArray", {"markers": [{"header": stamped, **m} for m in markers]})


def _alert(alert: Alert) -> Fields:
    lines = [alert.level.name, alert.reason]
    if alert.health != Health.OK:
        lines += [alert.health.name, *alert.problems[:1]]
    text = "\n".join(filter(None, lines))
    return _label("alert", 0, text, (0.0, 0.0, ALERT_ABOVE_BASE_M), LEVEL_COLOURS[alert.level])


def _people(result: FrameResult, alert: Alert) -> Iterator[Fields]:
    for index, person in enumerate(result.sightings):
        if person.position_m is None:
            continue
        (x, y), colour = person.position_m, sighting_colour(person, alert)
        box = person_box(person.position_m, person.height_m, result.ground_z_m)
        yield {**_marker("people", index, CUBE, colour, 0.7), "pose": box["center"], "scale": box["size"]}
        text, middle = f"{from_bumper_m((x, y), result):.1f} m", box["center"]["position"]["z"]
        if person.velocity_mps is not None:
            vx, vy = person.velocity_mps
            text += f"\n{math.hypot(vx, vy):.1f} m/s"
            one_second = [vector((x, y, middle)), vector((x + vx, y + vy, middle))]
            arrow = _marker("velocity", index, ARROW, colour)
            yield {**arrow, "points": one_second, "scale": vector((0.08, 0.2, 0.0))}
        yield _label("distance", index, text, (x, y, result.ground_z_m + box["size"]["z"] + 0.5), WHITE)


def _path(result: FrameResult, alert: Alert) -> Iterator[Fields]:
    z = result.ground_z_m
    if result.corridor_m:
        outline = [(x, y, z) for x, y in (*result.corridor_m, result.corridor_m[0])]
        yield _line("corridor", outline, LEVEL_COLOURS[alert.level])
    if result.stop_line_m is not None:
        yield _line("stopping_distance", [(x, y, z) for x, y in result.stop_line_m], WHITE)
        x, y = np.mean(result.stop_line_m, axis=0)
        yield _label("stopping_distance", 1, f"stop {result.stopping_distance_m:.1f} m", (x, y, z + 0.3), WHITE)
    if result.beam_m is not None:
        yield _line("range", result.beam_m, BLUE)


def _marker(namespace: str, number: int, shape: int, colour: Colour, alpha: float = 1.0) -> Fields:
    rgba = dict(zip("rgba", (*(channel / 255 for channel in colour), alpha), strict=True))
    return {"ns": namespace, "id": number, "type": shape, "color": rgba, "pose": pose((0.0, 0.0, 0.0))}


def _line(namespace: str, points: Iterable[Sequence[float]], colour: Colour) -> Fields:
    return {**_marker(namespace, 0, LINE_STRIP, colour), "points": list(map(vector, points)), "scale": {"x": 0.08}}


def _label(namespace: str, number: int, text: str, xyz_m: Sequence[float], colour: Colour) -> Fields:
    return {**_marker(namespace, number, TEXT, colour), "text": text, "pose": pose(xyz_m), "scale": {"z": 0.4}}
