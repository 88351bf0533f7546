import json

import cv2
import numpy as np
import pytest
from dot_model import dotted, save_dot_model

from yolo_ped.cli.main import main
from yolo_ped.offline.pictures import read_pictures
from yolo_ped.offline.video import write_video


@pytest.fixture
def detect(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = save_dot_model(tmp_path)

    def detect(*arguments, status=0):
        assert main(["detect", "--model", str(model), "--jsonl", "out.jsonl", *arguments]) == status
        file = tmp_path / "out.jsonl"
        return list(map(json.loads, file.read_text().splitlines())) if file.exists() else None

    return detect


def save_photo(path, **size):
    frame, box = dotted(0, **size)
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(cv2.imencode(".png", frame.bgr)[1].tobytes())
    return box


def test_a_photo_gives_its_name_and_boxes(detect, tmp_path):
    box = save_photo(tmp_path / "photos" / "Zoë 1.PNG")
    (line,) = detect("photos/Zoë 1.PNG")
    assert line == {"source": "Zoë 1.PNG", "detections": [{"xyxy": box, "score": pytest.approx(1, abs=0.01)}]}
    assert detect("photos", "--min-score", "1") == [{"source": "Zoë 1.PNG", "detections": []}]


def test_photos_of_one_name_stay_apart(detect, tmp_path):
    save_photo(tmp_path / "a" / "1.png")
    save_photo(tmp_path / "a" / "b" / "1.png", width=300)
    (tmp_path / "a" / "._1.png").write_text("left by macOS")
    assert [line["source"] for line in detect("a", "--out", "drawn")] == ["a/1.png", "a/b/1.png"]
    assert sorted(cv2.imread(str(file)).shape[1] for file in (tmp_path / "drawn").iterdir()) == [256, 300]


def test_a_video_gives_a_line_for_each_frame(detect, tmp_path):
    frames = [dotted(index, cell=(index + 1, 2)) for index in range(4)]
    with write_video(tmp_path / "walk.avi") as video:
        for frame, _ in frames:
            video.add(frame.bgr, frame.arrival_ns)
    lines = detect("walk.avi", "--out", "drawn")
    assert [(line["source"], line["frame"]) for line in lines] == [("walk.avi", index) for index in range(4)]
    np.testing.assert_allclose([line["detections"][0]["xyxy"] for line in lines], [box for _, box in frames], atol=1)
    assert [time_ns // 10**6 for _, time_ns in read_pictures(tmp_path / "drawn" / "walk.avi.mp4")] == [0, 100, 200, 300]


@pytest.mark.parametrize("name", ["bad.jpg", "bad.mp4"])
def test_a_bad_file_is_named_and_the_others_finish(detect, tmp_path, capsys, name):
    (tmp_path / name).write_text("nonsense")
    save_photo(tmp_path / "good.png")
    assert detect(name, status=1) is None
    assert [line["source"] for line in detect(name, "good.png", status=1)] == ["good.png"]
    assert [line.startswith(f"yolo-ped: {name}: ") for line in capsys.readouterr().err.splitlines()] == [True, True]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["nowhere"], "no such file"),
        (["me.jpg", "--out", "."], "already an input"),
        (["me.jpg", "--jsonl", "dot.weights"], "already an input"),
        (["me.jpg", "--min-score", "2"], "min_score"),
    ],
)
def test_bad_arguments(detect, tmp_path, capsys, arguments, cause):
    save_photo(tmp_path / "me.jpg")
    assert detect(*arguments, status=1) is None
    assert cause in capsys.readouterr().err
