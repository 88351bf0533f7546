import json
import os
import shutil
import signal
import subprocess
import sys
import time
import tracemalloc
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from dot_model import dotted, save_dot_model
from small_bags import START_NS, STEP_NS, TOPICS, drive, entries, make_bag

from yolo_ped.bags.reader import open_bag
from yolo_ped.cli.main import main
from yolo_ped.messages.message import COMPRESSED_IMAGE, IMAGE, Message
from yolo_ped.offline.pictures import read_pictures
from yolo_ped.perception.detector import NetworkDetector
from yolo_ped.readings import Frame


@pytest.fixture(autouse=True)
def _scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_dot_model(tmp_path)
    make_bag(tmp_path / "bag", entries(dotted(index)[0] for index in range(8)))


def replay(*arguments, status=0):
    """The lines of --jsonl, without their timings."""
    Path("out.jsonl").unlink(missing_ok=True)
    assert main(["replay", "--model", "dot.cfg", "--jsonl", "out.jsonl", *arguments]) == status
    lines = list(map(json.loads, Path("out.jsonl").read_text().splitlines())) if Path("out.jsonl").exists() else []
    assert all(line.pop("compute_ms") > 0 for line in lines)
    return lines


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_a_line_for_each_frame():
    lines = replay("bag")
    assert [line["stamp_ns"] for line in lines] == [START_NS + index * STEP_NS for index in range(8)]
    assert (lines[-1]["heads"], lines[-1]["level"], lines[-1]["health"]) == ([0], "CLEAR", "DEGRADED")
    (first,), (last,) = lines[0]["detections"], lines[-1]["detections"]
    assert (last["xyxy"], last["track_id"]) == (dotted(0)[1], first["track_id"])
    assert min(last["position_m"]) > 0  # ahead, and to the left


def test_boxes_are_in_source_pixels_as_the_size_changes():
    sizes = [(1280, 720), (641, 479), (480, 848), (3840, 2160), (1280, 720)]
    frames = [dotted(index, *size, cell=(size[0] // 100, 13)) for index, size in enumerate(sizes)]
    make_bag(Path("sizes"), entries(frame for frame, _ in frames))
    lines = replay("sizes", "--policy", "all", "--video", "sizes.mp4")
    np.testing.assert_allclose([line["detections"][0]["xyxy"] for line in lines], [box for _, box in frames], atol=1)
    assert [bgr.shape for bgr, _ in read_pictures(Path("sizes.mp4"))] == [(720, 1280, 3)] * 5


def test_bad_frames_are_counted_and_each_cause_is_told_once(capsys):
    size = {"width": 4, "height": 4, "step": 12}
    bad = [Message(IMAGE, {**size, "encoding": encoding}) for encoding in ("bgr8", "bgr8", "16UC1", "hsv8")]
    make_bag(Path("bad"), [*((TOPICS[Frame], START_NS - 1, one) for one in bad), *entries([dotted(0)[0]])])
    (line,) = replay("bad")
    assert len(line["detections"]) == 1
    short, depth, unknown = capsys.readouterr().err.splitlines()
    assert "dropped 2 of the image messages: image data is shorter" in short
    assert "dropped 1" in depth and "depth" in depth and "hsv8" in unknown


def test_no_usable_frame_is_an_error(capsys):
    make_bag(Path("bad"), [("/camera", 1, Message(COMPRESSED_IMAGE, {"data": np.zeros(9, np.uint8)}))])
    before = files()
    replay("bad", "--video", "v.mp4", "--record", "r", "--report", "r.html", status=1)
    assert "bad: no frame of /camera could be used: dropped 1" in capsys.readouterr().err
    assert files() == before


def test_a_cut_bag_replays_up_to_the_cut_and_says_so(capsys):
    whole = Path("bag/bag.mcap").read_bytes()
    Path("cut.mcap").write_bytes(whole[: len(whole) * 7 // 10])
    assert replay("cut.mcap") == replay("bag")[:5]
    assert "cut off after 0.4 s and 5 messages" in capsys.readouterr().err


def test_a_slow_computer_gets_the_same_results(monkeypatch):
    make_bag(Path("short"), entries(dotted(index)[0] for index in range(3)))
    fast, run = replay("short"), NetworkDetector.run
    monkeypatch.setattr(NetworkDetector, "run", lambda *arguments: time.sleep(0.6) or run(*arguments))
    assert replay("short") == fast


def test_flags_override_the_parameter_file():
    Path("mine.yaml").write_text("/**:\n  ros__parameters:\n    min_score: 1.0\n    precision: fp32\n")
    assert not any(line["detections"] for line in replay("bag", "--params", "mine.yaml"))
    assert all(line["detections"] for line in replay("bag", "--params", "mine.yaml", "--min-score", "0.5"))


def test_an_event_is_replayed_with_its_own_settings():
    Path("bag/event.yaml").touch()
    Path("bag/settings.yaml").write_text("min_score: 1.0\nmodel: /on/the/vehicle\ndevice: tensorrt\n")
    assert not any(line["detections"] for line in replay("bag"))
    for override in (["--min-score", "0.5"], ["--profile", "car"]):
        assert all(line["detections"] for line in replay("bag", *override))


def test_a_calibration_file_sets_the_distances():
    def distance_m(focal_px):
        matrix = f"[{focal_px}, 0, 128, 0, {focal_px}, 65, 0, 0, 1]"
        Path("lens.yaml").write_text(f"image_width: 256\nimage_height: 160\ncamera_matrix: {matrix}")
        Path("mine.yaml").write_text("inputs.calibration_file: lens.yaml\ncamera.behind_bumper_m: 3.7")
        return replay("bag", "--params", "mine.yaml")[-1]["detections"][0]["position_m"][0]

    assert (distance_m(300), distance_m(600)) == pytest.approx((1.7 * 300 / 56, 1.7 * 600 / 56), rel=0.1)


def test_the_record_has_the_nodes_topics_and_shows_a_silent_camera():
    readings = [one for one in drive(30) if not isinstance(one, Frame) or one.stamp_ns < START_NS + 5 * STEP_NS]
    make_bag(Path("silent"), entries(readings))
    assert len(replay("silent", "--min-score", "1", "--record", "recorded", "--json", "summary.json")) == 5
    with open_bag(Path("recorded")) as bag:
        messages = [(record.topic.name, record.decode()) for record in bag.records(bag.counts)]
    counts = Counter(name for name, _ in messages)
    assert [counts[f"/yolo_ped/{name}"] for name in ("detections", "pedestrians", "overlay/compressed")] == [5] * 3
    assert counts["/yolo_ped/brake"] == counts["/yolo_ped/alert"] == 58
    assert counts["/yolo_ped/markers"] >= 5 and counts["/diagnostics"] >= 3
    last = dict(messages)["/yolo_ped/alert"].status[0]
    assert (last.level, last.values[0].value) == (1, "FAULT")
    assert json.loads(Path("summary.json").read_text())["total"]["fault_s"] == pytest.approx(1.9, abs=0.1)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--jsonl", "bag/bag.mcap"], "already an input"),
        (["--report", "bag/../bag/metadata.yaml"], "already an input"),
        (["--json", "dot.weights"], "already an input"),
        (["--labels", "notes.json", "--json", "notes.json"], "already an input"),
        (["--params", "notes.json", "--report", "notes.json"], "already an input"),
        (["--json", "same", "--report", "same"], "already an input or an output"),
        (["--record", "bag"], "bag: "),
        (["--record", "notes.json"], "never overwritten"),
        (["--video", "film.txt"], "must end in .mp4"),
        (["--labels", "notes.json"], "notes.json: not COCO labels"),
        (["--params", "nowhere.yaml"], "nowhere.yaml"),
        (["--model", "nowhere"], "no such model"),
        (["bag", "--video", "film.mp4"], "put {bag} in the name"),
    ],
)
def test_bad_arguments_give_one_line_and_change_nothing(capsys, arguments, cause):
    Path("notes.json").write_text("{}")
    before = files()
    replay("bag", *arguments, status=1)
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert files() == before


def test_an_interrupted_run_leaves_earlier_outputs_as_they_were():
    make_bag(Path("long"), entries(drive(3000, size=(32, 32))))
    Path("old.jsonl").write_text("earlier")
    before = files()
    outputs = "--jsonl old.jsonl --video v.mp4 --record r --report r.html"
    command = [sys.executable, "-m", "yolo_ped", "replay", "long", "--model", "dot.cfg", *outputs.split()]
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    with subprocess.Popen(command, stderr=subprocess.PIPE, env=environment) as process:
        while process.poll() is None and not any(file.stat().st_size for file in Path().glob(".old*")):
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
        assert (process.stderr.read(), process.wait()) == (b"", 130)
    assert files() == before


def test_ten_times_the_bag_takes_the_same_memory():
    def peak_bytes(frames):
        make_bag(Path(f"bag{frames}"), entries(dotted(index)[0] for index in range(frames)))
        tracemalloc.start()
        assert main(["replay", f"bag{frames}", "--model", "dot.cfg", "--jsonl", "out.jsonl", "--video", "v.mp4"]) == 0
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    _, short, long = map(peak_bytes, (2, 30, 300))
    assert long < short + 300_000


def fleet(*arguments):
    """What three bags, one of them broken, come to."""
    if not Path("broken.mcap").exists():
        Path("broken.mcap").write_text("nonsense")
        make_bag(Path("other.mcap"), entries(dotted(index, cell=(5, 2))[0] for index in range(4)))
    shutil.rmtree("films", ignore_errors=True)
    lines = replay(
        "bag", "broken.mcap", "other.mcap", "--json", "s.json", "--video", "films/{bag}.mp4", *arguments, status=1
    )
    summary = json.loads(Path("s.json").read_text())
    errors = [bag["error"] and bag["error"].rpartition("/")[2] for bag in summary["bags"]]
    return lines, summary["total"], errors, sorted(file.name for file in Path("films").iterdir())


def test_a_broken_bag_is_reported_and_the_others_finish(capsys):
    lines, total, errors, films = fleet()
    assert [line.pop("bag") for line in lines] == ["bag"] * 8 + ["other.mcap"] * 4
    assert lines == replay("bag") + replay("other.mcap")
    assert (total["frames"], films) == (12, ["bag.mp4", "other.mp4"])
    assert errors == [None, "broken.mcap: not an MCAP, sqlite3 or ROS 1 bag", None]
    assert capsys.readouterr().err == f"yolo-ped: {errors[1]}\n"


def test_jobs_give_the_results_of_one_process():
    assert fleet("--jobs", "2") == fleet()


def test_a_dask_cluster_gives_the_results_of_one_process(monkeypatch, tmp_path):
    distributed = pytest.importorskip("distributed")
    monkeypatch.chdir(tmp_path.parent)  # the workers' own working directory
    local = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster:
        monkeypatch.chdir(tmp_path)
        assert fleet("--scheduler", cluster.scheduler_address) == fleet()


def test_the_public_bags_replay_or_list_their_topics(data, capsys):
    for path in sorted((data / "public-bags").iterdir()):
        assert len(replay(str(path), status=int(path.name != "images.bag"))) == 3 * (path.name == "images.bag")
        if path.name != "images.bag":
            (line,) = capsys.readouterr().err.splitlines()
            assert str(path) in line and "--image-topic" in line and "Topics: /" in line
    fisheye = ["--image-topic", "/camera/fisheye2/image_raw"]
    assert len(replay(str(data / "public-bags" / "ros1-realsense-t265.bag"), *fisheye)) == 3
