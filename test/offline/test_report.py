import base64
import json
from html.parser import HTMLParser
from pathlib import Path

import pytest
from dot_model import dotted, save_dot_model
from small_bags import entries, make_bag

from yolo_ped.cli.main import main
from yolo_ped.messages.images import decode_picture
from yolo_ped.readings import Beam

MARKUP = "<img src=x onerror=\"alert('1')\">{{7*7}}$x^$&amp;"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.text, self.links, self.tags = "", [], set()
        self.feed(Path(path).read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href") or name.startswith("on")]

    def handle_data(self, data):
        self.text += " " + " ".join(data.split()) if data.strip() else ""


@pytest.fixture
def frames(tmp_path, monkeypatch):
    """Someone stands so close to a slow vehicle that it brakes."""
    monkeypatch.chdir(tmp_path)
    save_dot_model(tmp_path, MARKUP)
    Path("params.yaml").write_text(json.dumps({"classes.brake": [MARKUP], "camera.behind_bumper_m": 3.5}))
    return [dotted(index) for index in range(8)]


def report(*arguments, status=0):
    command = ["replay", "--model", "dot.cfg", "--params", "params.yaml", "--report", "report.html", *arguments]
    assert main(command) == status
    return Page("report.html")


def test_the_page_stands_alone_and_markup_stays_text(frames):
    make_bag(Path(MARKUP), [(f"/{MARKUP}", *rest) for _, *rest in entries(frame for frame, _ in frames)])
    page = report(MARKUP, f"missing{MARKUP}", status=1)
    for text in (
        f"{MARKUP} 8 0.7",
        f"image: /{MARKUP}",
        f"missing{MARKUP}: no such bag",
        "BRAKE for",
        "recall, overall",
    ):
        assert text in page.text
    assert not page.tags & {"script", "link", "iframe"}
    timeline, alert = (decode_picture(base64.b64decode(link.split(",")[1]), upright=False) for link in page.links)
    assert (timeline.shape[1], alert.shape) == (2400, (160, 256, 3))


def test_without_labels_it_shows_what_a_policy_missed(frames, tmp_path):
    save_dot_model(tmp_path, MARKUP, blind_heads=2)
    far = [Beam(frame.stamp_ns, frame.arrival_ns - 1, "radar", 45.0, 0.5, 80.0, 0.2) for frame, _ in frames]
    make_bag(Path("bag"), entries(one for beam, (frame, _) in zip(far, frames, strict=True) for one in (beam, frame)))
    text = report("bag").text
    assert "policy guarded all paper" in text
    assert "frames on heads 2 0.0% 0.0% 100.0%" in text
    assert "recall, overall 100.0% (8/8) 0.0% (0/8) people never found 0 of 1 1 of 1" in text


def test_labels_are_scored_for_each_policy(frames, capsys):
    make_bag(Path("bag"), entries(frame for frame, _ in frames[:4]))
    x1, y1, x2, y2 = frames[0][1]
    boxes = [([x1, y1, x2 - x1, y2 - y1], 4), ([200, 70, 8, 20], 20)]
    labels = {
        "images": [{"id": i, "stamp_ns": f.stamp_ns, "width": 256, "height": 160} for i, (f, _) in enumerate(frames)],
        "annotations": [
            {"image_id": i, "category_id": 1, "bbox": b, "distance_m": m} for i in range(8) for b, m in boxes
        ],
        "categories": [{"id": 1, "name": "person"}],
    }
    Path("labels.json").write_text(json.dumps(labels))
    text = report("bag", "--labels", "labels.json").text
    assert "policy guarded all recall, under 15 m 100.0% (4/4) 100.0% (4/4) recall, 15 to 31.5 m 0.0% (0/4)" in text
    assert "4 of 8 labelled frames are not in the bag" in text

    make_bag(Path("another"), entries([dotted(99)[0]]))
    report("another", "--labels", "labels.json", status=1)
    assert "labels.json: no stamp_ns in it is that of a frame of another" in capsys.readouterr().err
