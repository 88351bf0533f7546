import json
import os
import subprocess
import sys
from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest
from toy_models import conv, head, random_model, with_ranges, with_ranks

from yolo_ped.errors import InputError
from yolo_ped.files import read_text
from yolo_ped.network.graph import Rank
from yolo_ped.network.model import find_cfg
from yolo_ped.network.to_onnx import to_onnx
from yolo_ped.network.weights import folded
from yolo_ped.perception.detections import Detections
from yolo_ped.perception.detector import DetectorSettings, open_detector
from yolo_ped.perception.plan import whole_frame
from yolo_ped.runtimes.choice import TARGETS, choose, open_runtime, usable
from yolo_ped.runtimes.engine import Shape, run_together

IMAGE = cv2.resize(np.random.default_rng(0).integers(0, 256, (8, 12, 3), np.uint8), (96, 64))
TOLERANCE = {"fp32": 0.01, "fp16": 0.05, "bf16": 0.15, "int8": 0.3}  # of the output's spread
EVERY_SECTION = (
    "[net]\n[maxpool]\nsize=2\nstride=2\n"
    + conv(16, 3, 2, "mish")
    + conv(16, 3, 1, "relu", "groups=4")
    + "[shortcut]\nfrom=-2\nactivation=leaky\n[dropout]\n[route]\nlayers=-1,-3\ngroups=2\ngroup_id=1\n"
    + "[maxpool]\nsize=3\nstride=2\n[maxpool]\nsize=2\nstride=1\n[maxpool]\nsize=5\nstride=1\n[reorg]\nstride=2\n"
    + conv(16, 1, 1, "hard_swish")
    + head("30,60")
    + "[route]\nlayers=-3\n[upsample]\n[route]\nlayers=-1,6\n"
    + head("10,20")
)
EVERY_TARGET = [(*target, precision) for target, precisions in TARGETS.items() for precision in precisions]
RANKS = {4: Rank(0, 48), 8: Rank(0, 128), 12: Rank(80, 64), 13: Rank(112), 21: Rank(64), 28: Rank(0, 32)}


@cache
def model_of(name):
    if name == "factored":
        return with_ranges(with_ranks(model_of("default"), RANKS), [IMAGE])
    return with_ranges(random_model(EVERY_SECTION if name == "every section" else read_text(find_cfg(name))), [IMAGE])


def outputs(model, target, heads, folder):
    if not usable(*target[:2]):
        pytest.skip(f"no {target[0]} on {target[1]}")
    folder.mkdir()
    engine = open_runtime(model, *target, 1).compile(Shape(heads, 96, 64), folder)
    engine.image[:] = 0
    engine.run()
    engine.image[:] = IMAGE
    return [logits.copy() for logits in engine.run()]


@pytest.mark.parametrize("target", EVERY_TARGET, ids="-".join)
@pytest.mark.parametrize("name", ["every section", "default", "factored"])
def test_each_runtime_agrees_with_torch_and_each_kept_head_with_the_full_network(name, target, tmp_path):
    model = model_of(name)
    *subsets, every = model.graph.head_sets
    full = outputs(model, target, every, tmp_path / "full")
    plain = replace(model, facts=replace(model.facts, ranks={}))
    for ours, reference in zip(full, outputs(plain, ("torch", "cpu", "fp32"), every, tmp_path / "torch"), strict=True):
        assert np.sqrt(np.mean((ours - reference) ** 2)) < TOLERANCE[target[2]] * reference.std(axis=(2, 3)).mean()
    for heads in subsets:
        for number, logits in zip(heads, outputs(model, target, heads, tmp_path / str(heads)), strict=True):
            np.testing.assert_allclose(logits, full[number], atol=1e-4 if target[1] == "cpu" else 0.02)


def test_engines_that_run_together_give_what_each_gives_alone_and_keep_to_a_limit_on_threads(tmp_path, monkeypatch):
    if not usable("openvino", "cpu"):
        pytest.skip("no openvino")
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1})
    for threads, overlaps in (0, True), (1, False), (2, True):
        runtime, engines = open_runtime(model_of("every section"), "openvino", "cpu", "fp32", threads), []
        for head_number in 0, 1:
            (folder := tmp_path / f"{threads}-{head_number}").mkdir()
            engines.append(runtime.compile(Shape((head_number,), 640, 640), folder))
        assert all(bool(engine.start) == overlaps for engine in engines)
        for shade in range(0, 250, 50):
            engines[0].image[:], engines[1].image[:] = shade, 255 - shade
            together = [logits.copy() for (logits,) in run_together(engines)]
            assert all((logits == engine.run()[0]).all() for logits, engine in zip(together, engines, strict=True))


@pytest.mark.parametrize("runtime", ["openvino", "onnxruntime", "torch"])
@pytest.mark.parametrize("name", ["yolo-fastest-1.1-xl", "mobilenetv2-yolov3-nano"])
def test_darknet_models_give_opencvs_boxes(data, name, runtime):
    folder = data / "darknet"
    expected = json.loads((folder / "expected.json").read_text())[name]
    detector = open_detector(DetectorSettings(str(folder / f"{name}.cfg"), runtime, "fp32", "cpu"))
    heads = detector.candidates(cv2.imread(str(folder / "input.png")), whole_frame(detector.facts, 640, 192), 0.25)
    for number, boxes in enumerate(heads):
        found = Detections.of([box for box in boxes if box[5] == 0])
        wanted = [box for box in expected if box["head"] == number]
        order = np.argsort(-found.score)
        np.testing.assert_allclose(found.score[order], [box["score"] for box in wanted], atol=2e-4)
        np.testing.assert_allclose(found.xyxy[order], [box["xyxy"] for box in wanted], atol=0.02)


@pytest.mark.parametrize(("precision", "more"), [("fp32", 0), ("int8-openvino", 8)])
def test_discarded_layers_are_not_in_the_graph(precision, more):
    """OpenVINO also gets the first two convolutions in four parts each."""
    import onnx

    model = model_of("default")
    graphs = [onnx.load_from_string(to_onnx(model, heads, 96, 64, precision)) for heads in model.graph.head_sets]
    counts = [sum(node.op_type == "Conv" for node in one.graph.node) - more for one in graphs]
    assert counts == [10, 11, 13, 13, 15, 14, 16]


@pytest.mark.parametrize("rank", [Rank(), Rank(16), Rank(0, 16), Rank(16, 16)], ids=str)
@pytest.mark.parametrize("step", [1, 2])
def test_a_pool_in_four_parts_gives_the_same_integers_as_a_whole_one(rank, step, monkeypatch, tmp_path):
    import onnx

    pool, target = "[maxpool]\nsize=2\nstride=2\n", ("openvino", "cpu", "int8")
    model = random_model("[net]\n" + conv(16) + pool + conv(32, 3, step) + pool + head("10,20"))
    model = with_ranges(with_ranks(model, {2: rank} if any(rank) else {}), [IMAGE])
    nodes = onnx.load_from_string(to_onnx(model, (0,), 96, 64, "int8-openvino")).graph.node
    assert sum(node.op_type == "MaxPool" for node in nodes) == (step == 2)
    parted = outputs(model, target, (0,), tmp_path / "parted")
    monkeypatch.setattr("yolo_ped.network.to_onnx.NARROW", 0)
    np.testing.assert_allclose(parted, outputs(model, target, (0,), tmp_path / "whole"), atol=1e-5)


def test_the_tensorrt_graph_is_valid_and_has_only_signed_zero_points_of_zero():
    import onnx

    proto = onnx.load_from_string(to_onnx(model_of("default"), (0, 1, 2), 96, 64, "int8-tensorrt"))
    onnx.checker.check_model(proto, full_check=True)
    constants = {one.name: onnx.numpy_helper.to_array(one) for one in proto.graph.initializer}
    points = [constants[node.input[2]] for node in proto.graph.node if node.op_type.endswith("uantizeLinear")]
    assert points and all(point.dtype == np.int8 and not point.any() for point in points)


def test_auto_takes_int8_only_for_a_calibrated_model():
    assert choose(model_of("every section"), "auto", "cpu", "auto")[2] == "int8"
    assert choose(random_model(EVERY_SECTION), "auto", "cpu", "auto")[2] == "fp32"
    with pytest.raises(InputError, match="calibrate"):
        choose(random_model(EVERY_SECTION), "auto", "cpu", "int8")


@pytest.mark.parametrize("device", ["cuda", "tensorrt"])
def test_a_missing_gpu_is_an_error_and_never_the_cpu(device):
    if usable("onnxruntime", device) or (device == "cuda" and usable("torch", device)):
        pytest.skip(f"this machine has {device}")
    with pytest.raises(InputError, match=f"device {device}"):
        choose(model_of("every section"), "auto", device, "auto")


def test_int8_survives_bright_pixels_on_an_x86_without_vnni(tmp_path):
    if not usable("openvino", "cpu"):
        pytest.skip("no openvino")
    code = """
import sys, pathlib, numpy as np
from toy_models import conv, head, random_model, with_ranges
from yolo_ped.runtimes.choice import open_runtime
from yolo_ped.runtimes.engine import Shape
white, model = np.full((64, 96, 3), 255, np.uint8), random_model("[net]\\n" + conv(16, 3, 2, "relu") + head("10,20"))
model.weights["0.weight"][:] = 0.1
model.weights["1.weight"][:, 1:] = 0
for precision in ("fp32", "int8"):
    (folder := pathlib.Path(sys.argv[1], precision)).mkdir()
    runtime = open_runtime(with_ranges(model, [white]), "openvino", "cpu", precision, 1)
    engine = runtime.compile(Shape((0,), 96, 64), folder)
    engine.image[:] = white
    print(engine.run()[0][0, 0, 9, 9] - model.weights["1.bias"][0])
"""
    env = os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2", "PYTHONPATH": os.pathsep.join(sys.path)}
    exact, rounded = map(float, subprocess.check_output([sys.executable, "-c", code, tmp_path], env=env).split())
    assert rounded == pytest.approx(exact, rel=0.05)


def test_int8_kernels_keep_their_answer_to_a_flat_patch():
    """Rounded one by one, the 144 taps of a filter would stray from their sum by several steps."""
    import onnx

    model = model_of("default")
    graph = onnx.load_from_string(to_onnx(model, (0,), 96, 64, "int8-onnxruntime")).graph
    constants = {one.name: onnx.numpy_helper.to_array(one) for one in graph.initializer}
    operands = ([constants.get(name) for name in node.input[:2]] for node in graph.node)
    whole, steps = next(pair for pair in operands if np.shape(pair[0]) == (32, 16, 3, 3))
    strays = whole.sum(axis=(1, 2, 3)) - folded(model.weights, 2)[0].sum(axis=(1, 2, 3)) / steps
    assert abs(strays).max() < 0.51
