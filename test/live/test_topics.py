import math
from dataclasses import replace

import pytest
import yaml
from dot_model import dotted
from nav_msgs.msg import Odometry
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CompressedImage, LaserScan
from world import HEIGHT, WIDTH, Drivers, is_well, native, pixels

from yolo_ped.messages.inputs import read_stamp
from yolo_ped.messages.native import native_class
from yolo_ped.messages.sensors import compressed_image_message
from yolo_ped.resources import CONFIG
from yolo_ped.results import Health
from yolo_ped.ros.transport import has_large_sockets

IMAGE = "/camera/image_raw"


def box_of(detection):
    centre, box = detection.bbox.center.position, detection.bbox
    return [centre.x - box.size_x / 2, centre.y - box.size_y / 2, centre.x + box.size_x / 2, centre.y + box.size_y / 2]


def test_a_rising_range_steps_through_the_papers_heads(world):
    world.start("detector", policy="paper")
    alerts, drivers = world.tap("alert"), Drivers(world)
    seen = []
    for drivers.range_m in (3.0, 5.0, 15.0, 30.0, 45.0):
        old = seen[-1] if seen else None
        seen.append(alerts.next(lambda a, old=old: a.health == Health.OK and a.heads not in (old, (0, 1, 2))).heads)
    assert seen == [(0,), (0, 1), (1,), (1, 2), (2,)]


def test_a_person_shows_on_every_topic_and_is_removed_with_the_next_empty_scene(world, dot):
    world.start("detector", **dot)
    taps = detections, pedestrians, overlay, markers = list(
        map(world.tap, ("detections", "pedestrians", "overlay", "markers"))
    )
    drivers = Drivers(world)
    world.tap("alert").next(is_well)  # images can be discovered before the lens and the mount are
    drivers.picture = drivers.person
    world.until(lambda: all(taps))
    found = detections.next(lambda message: message.detections and message.detections[0].id)
    assert found.header.frame_id == "camera"
    assert box_of(found.detections[0]) == pytest.approx(dotted(0)[1], abs=1)
    placed = pedestrians.next(lambda message: message.detections)
    assert placed.header.frame_id == "base_link"
    assert 9 < placed.detections[0].bbox.center.position.x < 17  # 56 px at a focal length of 300, from 2 m ahead
    assert pixels(overlay.next()).shape == (HEIGHT, WIDTH, 3)
    markers.next(lambda message: any(marker.ns == "people" for marker in message.markers))

    drivers.picture = drivers.empty
    detections.next(lambda message: not message.detections)
    scene = markers.next(lambda message: all(marker.ns != "people" for marker in message.markers)).markers
    assert scene[0].action == scene[0].DELETEALL

    view = yaml.safe_load((CONFIG / "yolo_ped.rviz").read_text())["Visualization Manager"]
    published = dict(world.node.get_publisher_names_and_types_by_node("yolo_ped", "/"))
    shown = {one["Topic"]["Value"]: one["Class"].rpartition("/")[2] for one in view["Displays"] if "Topic" in one}
    assert {topic: published[f"/{topic}"][0].rpartition("/")[2] for topic in shown} == shown
    assert len(shown) == 2
    assert view["Global Options"]["Fixed Frame"] == scene[0].header.frame_id


@pytest.mark.parametrize("reliable", [True, False])
def test_large_images_arrive_from_a_driver_with_default_transport_settings(world, dot, reliable):
    if not (reliable or has_large_sockets()):
        pytest.skip("net.core.rmem_max is small, so a best-effort driver needs config/fastdds.xml")
    world.start("detector", **dot)
    detections, reports = world.tap("detections"), world.diagnostics()
    image = native(dotted(0, 1280, 720)[0])
    world.exchange(IMAGE, image, detections, 5 if reliable else qos_profile_sensor_data)
    assert ("reliable" if reliable else "best effort") in reports.next()["image_input"]
    detections.clear()
    for _ in range(20):
        world.send(IMAGE, image)
        world.linger(0.1)
    world.linger(1.0)
    assert len(detections) >= 15  # a default receiver gets 0 to 2 of the best-effort ones


def test_bad_frames_are_counted_and_logged_once_and_the_next_good_one_is_processed(world, dot):
    node = world.start("detector", **dot)
    detections, reports, topic = world.tap("detections"), world.diagnostics(), f"{IMAGE}/compressed"
    world.exchange(topic, compressed_image_message(Drivers.empty(0)), detections)
    for count in "123":
        world.send(topic, CompressedImage(format="jpeg", data=b"\xff\xd8 not a picture"))
        reports.next(lambda report, count=count: count in (v for k, v in report.items() if "dropped image" in k))
    frame, box = dotted(1)
    world.send(topic, compressed_image_message(frame, lossless=True))
    answer = detections.next(lambda message: read_stamp(message) == frame.stamp_ns)
    assert box_of(answer.detections[0]) == pytest.approx(box, abs=1)
    assert node.log().count("dropping messages") == 1


def test_five_frames_give_five_results_and_then_a_fault(world, dot):
    world.start("detector", **dot)
    detections, alerts = world.tap("detections"), world.tap("alert")
    world.exchange(IMAGE, Drivers.empty(0), detections)
    detections.clear()
    frames = [Drivers.empty(index) for index in range(1, 6)]
    for frame in frames:
        world.send(IMAGE, frame)
        detections.next()
    alerts.next(lambda alert: alert.health == Health.FAULT)
    assert all(alert.health == Health.FAULT for alert in alerts.following(10))
    assert list(map(read_stamp, detections)) == [frame.stamp_ns for frame in frames]


def test_a_slow_detector_takes_the_newest_frame_and_counts_the_rest(world, dot):
    world.start("troubled_detector.py", world.folder, **dot)
    detections, reports = world.tap("detections"), world.diagnostics()
    world.exchange(IMAGE, Drivers.empty(0), detections)
    before = reports.next()
    detections.clear()
    (world.folder / "hang").touch()
    frames = [Drivers.empty(index) for index in range(1, 5)]
    for count, frame in enumerate(frames, int(before["frames_received"]) + 1):
        world.send(IMAGE, frame)
        reports.next(lambda report, count=count: report["frames_received"] == str(count))
    (world.folder / "hang").unlink()
    after = reports.next(lambda report: int(report["frames_processed"]) == int(before["frames_processed"]) + 2)
    world.until(lambda: len(detections) == 2)
    assert list(map(read_stamp, detections)) == [frames[0].stamp_ns, frames[-1].stamp_ns]
    assert int(after["frames_skipped"]) - int(before["frames_skipped"]) == 2


def test_a_wrong_topic_and_a_missing_clock_are_named_and_never_clear(world, dot):
    node = world.start("detector", ros=["-r", "camera/image_raw:=/camera/imgae"], use_sim_time=True, **dot)
    alerts, _ = world.tap("alert"), Drivers(world)
    world.until(lambda: "/camera/imgae (0 publishers)" in node.log() and "--clock" in node.log() and alerts)
    assert all(alert.level and alert.health == Health.FAULT for alert in alerts)


def test_a_scan_and_odometry_are_recognised_and_zero_stamps_are_reported(world, dot):
    world.start("detector", **dot, **{"range.height_m": 0.5})
    alerts, reports, drivers = world.tap("alert"), world.diagnostics(), Drivers(world)
    drivers.range_m = drivers.speed_mps = drivers.picture = None
    scan = LaserScan(angle_min=-0.1, angle_increment=0.1, range_min=0.1, range_max=30.0, ranges=[9.0, math.nan, 9.0])
    count = iter(range(10**6))

    def tick():
        world.send("/proximity/range", scan, qos_profile_sensor_data)
        world.send("/vehicle/twist", Odometry())
        world.send(IMAGE, replace(Drivers.empty(next(count)), stamp_ns=0))

    world.node.create_timer(0.1, tick)
    alerts.next(is_well)
    report = reports.next(lambda report: "stamps are zero" in report["message"])
    assert "LaserScan" in report["range_input"]
    assert "Odometry" in report["twist_input"]


def test_two_cameras_run_side_by_side(world, dot):
    """One by namespace, and one by name and remapping. Its camera_info is found beside the image."""
    world.start("detector", ros=["-r", "__ns:=/front"], **dot)
    rules = ("__node:=rear_eye", "camera/image_raw:=/rear/camera/image_raw", "proximity/range:=/rear/proximity/range")
    world.start("detector", ros=[word for rule in rules for word in ("-r", rule)], **dot)
    front, _ = Drivers(world, "/front"), Drivers(world, "/rear")
    front.picture = front.person
    world.tap("alert", "/rear_eye").next(is_well)
    assert not world.tap("detections", "/rear_eye").next().detections
    assert world.tap("detections", "/front/yolo_ped").next().detections
    reports = world.diagnostics()
    world.until(lambda: {report["name"] for report in reports} == {"front/yolo_ped: health", "rear_eye: health"})


@pytest.mark.parametrize(
    ("name", "digest"),
    [
        ("vision_msgs/msg/Detection2DArray", "214274120007f4a683866481336b70310268cfa107aebe9d594a6acf75bda968"),
        ("vision_msgs/msg/Detection3DArray", "793f5eab9595ac1c0da07873cc859db42eae51f0ee76056db8562515d830e018"),
        ("tf2_msgs/msg/TFMessage", "e369d0f05a23ae52508854b66f6aa0437f3449d652e8cbf22d5abe85d020f087"),
    ],
)
def test_the_built_messages_have_the_real_packages_type_hashes(world, name, digest):
    world.publisher("/typed", native_class(name))
    (info,) = world.node.get_publishers_info_by_topic("/typed")
    if not hasattr(info, "topic_type_hash"):
        pytest.skip("Humble has no type hashes")
    assert str(info.topic_type_hash) == f"RIHS01_{digest}"
