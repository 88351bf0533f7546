from dataclasses import astuple, replace

import pytest
from small_bags import noise
from some_results import BRAKE, CLEAR, EMPTY, FAULT, RESULT

from yolo_ped.bags.wire import deserialize, serialize
from yolo_ped.messages import outputs
from yolo_ped.messages.markers import markers_message
from yolo_ped.messages.native import to_native

FRAME = noise(0, (360, 640))


def from_a_bag(message):
    return deserialize(message.type, bytes(serialize(message)))


def from_ros(message):
    serialization = pytest.importorskip("rclpy.serialization")
    pytest.importorskip(message.type.split("/")[0])
    return deserialize(message.type, serialization.serialize_message(to_native(message)))


@pytest.fixture(params=[from_a_bag, from_ros])
def received(request):
    return request.param


def test_brake(received):
    assert [received(outputs.brake_message(alert)).data for alert in (CLEAR, FAULT, BRAKE)] == [False, False, True]


def test_alert(received):
    (clear,), (brake,) = (received(outputs.alert_message(alert, 1)).status for alert in (CLEAR, BRAKE))
    assert (clear.level, brake.level, brake.message) == (clear.OK, brake.ERROR, "person in the path")
    assert {pair.key: pair.value for pair in brake.values} == {
        "health": "OK",
        "track_id": "7",
        "gap_m": "12.000",
        "ttc_s": "1.250",
        "needed_decel_mps2": "4.500",
        "heads": "1,2",
        "result_age_s": "0.010",
    }
    assert [pair.value for pair in clear.values] == ["OK"] + [""] * 6


def test_detections(received):
    array = received(outputs.detections_message(FRAME, RESULT))
    assert (array.header.stamp.sec * 10**9, array.header.frame_id) == (FRAME.stamp_ns, "camera")
    named = [(one.id, one.results[0].hypothesis.class_id, one.results[0].hypothesis.score) for one in array.detections]
    assert named == [("7", "person", 0.9), ("8", "person", 0.6), ("", "dog", 0.5)]
    box = array.detections[0].bbox
    assert (box.center.position.x, box.center.position.y, box.size_x, box.size_y) == (320, 200, 40, 100)
    assert received(outputs.detections_message(FRAME, EMPTY)).detections == []


def test_pedestrians_stand_on_the_ground(received):
    array = received(outputs.pedestrians_message(RESULT))
    assert (array.header.frame_id, [one.id for one in array.detections]) == ("base", ["7", "8"])
    box = array.detections[0].bbox
    assert (*astuple(box.center.position)[:3], box.size.z) == pytest.approx((15.7, 0, 0.6, 1.8))


def test_overlay(received):
    image = received(outputs.overlay_message(FRAME, RESULT))
    assert (image.encoding, image.width, image.height, len(image.data)) == ("bgr8", 640, 360, FRAME.bgr.size)


def test_markers(received):
    wipe, *markers = received(markers_message(RESULT)).markers
    named = {(marker.ns, marker.id): marker for marker in markers}
    assert (wipe.action, len(named)) == (wipe.DELETEALL, len(markers))
    assert {(m.header.frame_id, m.pose.orientation.w, m.color.a > 0) for m in markers} == {("base", 1, True)}
    shapes = [named[name, 0].type for name in ("people", "velocity", "corridor", "alert")]
    assert shapes == [wipe.CUBE, wipe.ARROW, wipe.LINE_STRIP, wipe.TEXT_VIEW_FACING]
    assert named["people", 0].color.r > 0.8 > 0.3 > named["people", 1].color.r
    assert (named["distance", 0].text, named["alert", 0].text) == ("12.0 m\n1.5 m/s", "BRAKE\nperson in the path")
    assert [point.y for point in named["velocity", 0].points] == [0, 1.5]
    assert [point.x for point in named["range", 0].points + named["stopping_distance", 0].points] == [
        3.7,
        16.2,
        12.7,
        12.7,
    ]
    assert named["corridor", 0].points[0] == named["corridor", 0].points[-1]


@pytest.mark.parametrize("result", [EMPTY, replace(RESULT, alert=FAULT)])
def test_an_empty_scene_or_a_fault_removes_the_people(received, result):
    wipe, alert = received(markers_message(result)).markers
    assert (wipe.action, alert.ns) == (wipe.DELETEALL, "alert")
