"""train, compress, calibrate, eval, export, info and bench, as a user would chain them."""

import json

import numpy as np
import pytest
from toy_models import TWO_HEADS, write_posts

from yolo_ped.cli.main import main
from yolo_ped.network.model import load_model
from yolo_ped.training.calibration import bands_from, threshold_from


def run(*words):
    return main([str(word) for word in words])


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    folder = tmp_path_factory.mktemp("work")
    (folder / "toy.cfg").write_text(TWO_HEADS)
    labels = write_posts(folder / "train", 16, seed=0)
    write_posts(folder / "val", 24, seed=1, name="Pedestrian")
    budget = "--steps", 200, "--batch", 8, "--crop", 96
    assert run("train", labels, "--model", folder / "toy.cfg", "--out", folder / "model", *budget) == 0
    assert run("calibrate", folder / "model", labels) == 0
    return folder


def test_calibration_finds_a_taller_band_for_the_coarser_head(work):
    (coarse_low, coarse_high), (fine_low, fine_high) = load_model(str(work / "model")).facts.bands_px
    assert fine_low < 30 < fine_high < coarse_high and fine_low < coarse_low <= fine_high and coarse_high > 70


def test_bands_follow_recall_and_leave_no_gap():
    recall = np.array([[0, 0, 0, 0.5, 1, 1, 0.2], [0.2, 0.9, 1, 0.5, 0, 0, 0]]).T
    together = np.array([0.2, 0.9, 1, 1, 1, 1, 0.2])
    assert bands_from(np.arange(10, 80, 10), recall, together) == ((32, 65), (15.7, 48))


def test_a_slightly_lower_recall_moves_a_bands_edge_slightly():
    recalls = [np.array([0.2, at_20_px, 1, 1]) for at_20_px in (0.61, 0.59)]
    lows = [bands_from(np.arange(10, 50, 10), recall[:, None], recall)[0][0] for recall in recalls]
    assert lows == pytest.approx([19.8, 20.2])


def test_eval_scores_each_head_set_in_int8_and_draws_its_plots(work, tmp_path):
    outputs = "--json", tmp_path / "out.json", "--plots", tmp_path
    assert run("eval", work / "val" / "labels.json", "--model", work / "model", "--device", "cpu", *outputs) == 0
    result = json.loads((tmp_path / "out.json").read_text())
    coarse, fine, both = result["rows"]
    assert result["runtime"].endswith("int8") and both["AP50"] > 85
    assert coarse["under 15 m"] > fine["under 15 m"] and fine["beyond 31.5 m"] > coarse["beyond 31.5 m"]
    assert {path.name for path in tmp_path.glob("*.png")} == {"precision-recall.png", "mistakes.png"}


@pytest.mark.parametrize("flags", [[], ["--mirror"]], ids=["plain", "mirror"])
def test_a_compressed_model_does_less_work_and_finds_the_same_posts(work, tmp_path, capsys, flags):
    labels, small = work / "train" / "labels.json", tmp_path / "small"
    assert run("compress", work / "model", labels, "--out", small, "--keep", 0.95, "--steps", 5, *flags) == 0
    assert run("calibrate", small, labels, "--min-score", 0.123) == 0
    model = load_model(str(small))
    assert model.facts.score_threshold == 0.123
    assert model.bflops((0, 1), 96, 96) < 0.95 * model.graph.bflops(96, 96)
    assert run("eval", work / "val" / "labels.json", "--model", small, "--json", tmp_path / "out.json") == 0
    assert json.loads((tmp_path / "out.json").read_text())["rows"][-1]["AP50"] > 85
    assert run("info", small) == 0
    assert "BFLOPs as factored" in capsys.readouterr().out
    assert run("compress", work / "model", labels, "--out", small) == 1
    assert "already holds a model" in capsys.readouterr().err
    assert load_model(str(small)).digest == model.digest


def test_export_writes_a_working_file_for_each_head_set(work, tmp_path):
    from yolo_ped.runtimes.onnx_runtime import onnxruntime

    assert run("export", work / "model", "--out", tmp_path, "--size", "96x64", "--precision", "int8-onnxruntime") == 0
    shapes = {
        path.name.split("-")[1]: [
            logits.shape[2:]
            for logits in onnxruntime.InferenceSession(path).run(None, {"bgr": np.zeros((1, 64, 96, 3), np.uint8)})
        ]
        for path in tmp_path.glob("*.onnx")
    }
    assert shapes == {"heads0": [(4, 6)], "heads1": [(8, 12)], "heads01": [(4, 6), (8, 12)]}
    assert load_model(str(tmp_path)).facts.names == ("person",)
    assert run("export", work / "model", "--out", tmp_path) == 1  # it would replace the weights


def test_info_needs_no_weights_and_names_a_missing_model(capsys):
    assert run("info", "yolov3", "--layers") == 0
    assert "65.864" in capsys.readouterr().out
    assert run("info", "nowhere.cfg") == 1
    assert capsys.readouterr().err.startswith("yolo-ped: nowhere.cfg: no such model")


def test_bench_reports_work_and_recall_for_every_run(work, data, tmp_path):
    words = "--model", work / "model", "--runtime", "openvino", "--sides", 64, "--labels", work / "val" / "labels.json"
    bag = data / "bags" / "staged-crossing"
    assert run("bench", bag, *words, "--json", tmp_path / "out.json", "--plots", tmp_path) == 0
    tables = json.loads((tmp_path / "out.json").read_text())
    rows = {row["run"]: row for row in tables["frames"]}
    assert rows["paper's set-up, 832x832"]["speed-up"] == 1
    assert rows["all"]["BFLOPs"] == pytest.approx(load_model(str(work / "model")).graph.bflops(1248, 384))
    assert rows["guarded, heads only"]["BFLOPs"] <= rows["all"]["BFLOPs"] and rows["all"]["recall %"] is not None
    assert [row["heads"] for row in tables["heads"]] == ["0", "1", "0+1"]
    assert tables["models"][0]["AP50"] > 85
    assert (tmp_path / "heads.png").exists() and (tmp_path / "models.png").exists()


def test_the_threshold_favours_recall_and_takes_the_high_end_of_a_flat_top():
    """F2 is 73.3, 80.0, 80.2 and 70.5 here. F1 would pick the first."""
    recall, precision = np.array([70, 80, 86, 90]), np.array([90, 80, 63.2, 37.8])
    assert threshold_from(np.array([0.45, 0.35, 0.25, 0.15]), recall, precision) == 0.35
