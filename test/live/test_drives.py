"""The shipped model, in the installed node, on whole drives."""

import itertools
import json
import subprocess
import sys

import cv2
import pytest
import yaml
from expectations import drawn_scene_brakes_in_time
from world import Tap

from yolo_ped.messages.inputs import read_stamp
from yolo_ped.network.model import load_model
from yolo_ped.offline.replay import replay_bag
from yolo_ped.results import Health, Level
from yolo_ped.ros.outputs import STATUS
from yolo_ped.ros.rig import executable
from yolo_ped.settings import load_settings

IN_STEP = ("--clock", "--in-step", "--rate", "3")
BUMPER_AHEAD_OF_CAMERA_M = 2.62


class Drive:
    """A detector on sim time. Its alerts' stamps are then the bag's."""

    def __init__(self, world, **parameters):
        self.node = world.start("detector", use_sim_time=True, **parameters)
        self.detections, self.pedestrians = world.tap("detections"), world.tap("pedestrians")
        self.alerts = world.tap("alert")
        self.levels = Tap(world, "/yolo_ped/alert", STATUS, lambda m: (read_stamp(m), m.status[0].level[0]))
        self.alerts.next()

    @property
    def first_brake_ns(self):
        return next((stamp_ns for stamp_ns, level in self.levels if level == Level.BRAKE), None)


def true_gap_m(data, bag, time_ns):
    labels = json.loads((data / "bags" / f"{bag}.labels.json").read_text())
    image = min(labels["images"], key=lambda image: abs(image["stamp_ns"] - time_ns))
    people = [one for one in labels["annotations"] if one["image_id"] == image["id"] and not one["iscrowd"]]
    return min(people, key=lambda person: abs(person["lateral_m"]))["distance_m"] - BUMPER_AHEAD_OF_CAMERA_M


def test_a_crossing_brakes_in_time_and_its_recording_replays_to_the_same_decision(world, data):
    events = world.folder / "events"
    drive = Drive(world, **{"recorder.enabled": True, "recorder.folder": events, "rule.margin_m": 0.8})
    assert world.ended(world.start("play", data / "bags/staged-crossing", *IN_STEP)) == 0
    assert 11 <= true_gap_m(data, "staged-crossing", drive.first_brake_ns) <= 22

    assert world.transition("deactivate")
    world.until(lambda: list(events.glob("*_BRAKE")))
    (event,) = events.glob("*_BRAKE")
    assert yaml.safe_load((event / "event.yaml").read_text())["model_sha256"] == load_model("default").digest
    settings = load_settings(event / "settings.yaml")
    assert settings.pipeline.rule.margin_m == 0.8
    steps = list(replay_bag(event, settings))
    assert len(steps) == len(drive.detections) == 40
    replayed = next(step for step in steps if step.result.alert.level == Level.BRAKE)
    live = next(alert for alert in drive.alerts if alert.level == Level.BRAKE)
    assert abs(replayed.frame.arrival_ns - drive.first_brake_ns) < 0.09e9  # the same frame
    assert replayed.result.alert.gap_m == pytest.approx(live.gap_m, abs=0.3)


@pytest.mark.parametrize(("bag", "frames"), [("staged-bystander", 40), ("city-drive", 154)])
def test_no_brake_where_none_is_wanted(world, data, bag, frames):
    drive = Drive(world)
    assert world.ended(world.start("play", data / "bags" / bag, *IN_STEP)) == 0
    world.until(lambda: len(drive.detections) == frames)
    assert drive.first_brake_ns is None
    assert drive.alerts[-1].health == Health.OK


def test_walkers_on_a_humble_bag_are_tracked_and_ranged(world, data):
    drive = Drive(world)
    world.start("play", data / "bags/campus-crossing", *IN_STEP)
    frames = drive.pedestrians.following(40)
    ids = [{person.id for person in frame.detections} for frame in frames]
    assert len(ids[-10] & ids[-1]) >= 2
    assert all(2 < person.bbox.center.position.x < 90 for frame in frames for person in frame.detections)
    assert drive.alerts[-1].health == Health.OK


def test_the_second_pass_of_a_looping_bag_equals_the_first(world, data):
    drive = Drive(world)
    world.start("play", data / "bags/staged-crossing", "--loop", *IN_STEP)
    world.until(lambda: len(drive.detections) >= 80)
    passes = [[[one.id for one in frame.detections] for frame in drive.detections[at : at + 40]] for at in (0, 40)]
    assert passes[0] == passes[1]
    brakes = [b[0] for a, b in itertools.pairwise(drive.levels) if a[1] != b[1] == Level.BRAKE]
    assert brakes[1] == pytest.approx(brakes[0], abs=0.09e9)


def test_the_drawn_scene_brakes_in_time(world):
    world.start("detector", use_sim_time=True)
    world.start("watchdog", use_sim_time=True)
    world.start("play", *IN_STEP)
    drawn_scene_brakes_in_time(world)


def test_the_demo_ends_with_a_brake_and_a_video(isolated, tmp_path):
    demo = subprocess.run([executable("demo")], cwd=tmp_path, capture_output=True, text=True, timeout=300, check=False)
    assert demo.returncode == 0, demo.stderr
    assert "Traceback" not in demo.stderr
    assert demo.stdout.splitlines()[-1].startswith("First BRAKE at")
    assert cv2.VideoCapture(str(tmp_path / "out/demo.mp4")).get(cv2.CAP_PROP_FRAME_COUNT) > 80


def test_the_live_benchmark_measures_a_node_that_has_not_imported_torch(isolated, tmp_path):
    command = [sys.executable, "-m", "yolo_ped.ros.main", "bench", "--frames=20", "--size", "256", "160"]
    figures = json.loads(subprocess.run(command, capture_output=True, timeout=300, check=True).stdout)
    assert 0 < figures["frames_answered"] <= figures["frames_sent"] == 20
    assert 0 < figures["latency_p50_ms"] <= figures["latency_p99_ms"]
    assert not figures["torch_imported"]
