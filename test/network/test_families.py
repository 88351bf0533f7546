"""The cfgs in models/, against the papers, OpenCV 4's Darknet reader, and themselves."""

import os
import subprocess
import sys
import weakref
from itertools import chain
from pathlib import Path

import cv2
import numpy as np
import pytest
from toy_models import random_model

from yolo_ped import resources
from yolo_ped.cli.main import main
from yolo_ped.files import read_text
from yolo_ped.network.cfg import parse_cfg
from yolo_ped.network.model import find_cfg, save_model
from yolo_ped.perception.detections import Detections
from yolo_ped.perception.detector import DetectorSettings, NetworkDetector, open_detector
from yolo_ped.perception.plan import make_pass, whole_frame

NAMES = sorted(cfg.stem for cfg in resources.MODELS.glob("*.cfg"))
IMAGE = cv2.resize(np.random.default_rng(0).integers(0, 256, (12, 20, 3), np.uint8), (160, 96))
OPENCV4 = Path(sys.prefix, "opencv4")  # `make test` puts it there; OpenCV 5 has no Darknet reader
READER = """
import sys, cv2, numpy
cfg, image, out = sys.argv[1:]
net = cv2.dnn.readNetFromDarknet(cfg, cfg[:-3] + "weights")
net.setInput(cv2.dnn.blobFromImage(cv2.imread(image), 1 / 255, swapRB=True))
numpy.save(out, numpy.concatenate(net.forward(net.getUnconnectedOutLayersNames())))
"""


def test_tinier_yolo_has_the_papers_size():
    graph = parse_cfg(read_text(find_cfg("tinier-yolo")))
    assert graph.bflops(416, 416) == pytest.approx(2.563, rel=0.01)
    assert 4 * graph.weight_count == pytest.approx(8.9e6, rel=0.01)


@pytest.mark.parametrize("name", NAMES)
def test_each_kept_head_equals_the_full_networks(name):
    model = random_model(read_text(find_cfg(name)))
    detector = NetworkDetector(model, DetectorSettings(runtime="torch", device="cpu"))

    def run(heads):
        engine = detector.engine(make_pass(model.facts, (0, 0, 160, 96), 1.0, heads))
        engine.image[:] = IMAGE
        return engine.run()

    full = run(model.graph.head_sets[-1])
    for heads in model.graph.head_sets:
        assert all(np.array_equal(logits, full[head]) for head, logits in zip(heads, run(heads), strict=True))


@pytest.mark.parametrize("name", ["tiny-yolov3-3l", "fast", "yolov4-tiny", "tiny-yolov2", "tinier-yolo"])
def test_opencv_gives_the_same_boxes_from_an_export(name, tmp_path):
    if not OPENCV4.is_dir() and not hasattr(cv2.dnn, "readNetFromDarknet"):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("no OpenCV 4")
    model = random_model(read_text(find_cfg(name)))
    save_model(tmp_path / "in" / "m.cfg", model.cfg, model.weights, model.facts)
    assert main(["export", str(tmp_path / "in"), "--out", str(tmp_path), "--format", "darknet"]) == 0
    cv2.imwrite(str(tmp_path / "image.png"), IMAGE)
    files = [tmp_path / file for file in ("m.cfg", "image.png", "rows.npy")]
    subprocess.run([sys.executable, "-c", READER, *files], env=os.environ | {"PYTHONPATH": str(OPENCV4)}, check=True)
    rows = np.load(files[2])
    theirs = np.hstack([rows[:, :2] - rows[:, 2:4] / 2, rows[:, :2] + rows[:, 2:4] / 2]) * (160, 96, 160, 96)

    detector = open_detector(DetectorSettings(str(tmp_path / "in"), precision="fp32"))
    ours = Detections.of([*chain(*detector.candidates(IMAGE, whole_frame(model.facts, 160, 96), 0.0))])
    xyxy = ours.xyxy[ours.class_id == 0]
    scores = np.column_stack([ours.only(class_id).score for class_id in range(len(model.facts.names))])
    twin = np.abs(theirs[:, None] - xyxy).max(axis=2).argmin(axis=1)
    np.testing.assert_allclose(xyxy[twin], theirs, rtol=1e-3, atol=0.05)
    reported = rows[:, 5:] > 0  # OpenCV zeroes low scores
    assert reported.any()
    np.testing.assert_allclose(scores[twin][reported], rows[:, 5:][reported], atol=1e-3)


def test_warming_keeps_the_graphs_that_are_still_wanted_and_frees_the_rest():
    detector = NetworkDetector(random_model(read_text(find_cfg("fast"))), DetectorSettings(runtime="torch"))
    old, both, new = (whole_frame(detector.facts, width, 64) for width in (64, 96, 128))
    detector.warm([old, both])
    freed, kept = weakref.ref(detector.engine(old)), detector.engine(both)
    detector.warm([both, new])
    assert freed() is None
    assert detector.engine(both) is kept
