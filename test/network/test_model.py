import json
import struct
from dataclasses import replace

import numpy as np
import pytest
from toy_models import TWO_HEADS, random_model

from yolo_ped.errors import InputError
from yolo_ped.network.cfg import with_classes
from yolo_ped.network.model import load_model, save_model
from yolo_ped.network.weights import darknet_bytes

MODEL = random_model(TWO_HEADS)


def write_darknet(folder, model=MODEL):
    (folder / "m.cfg").write_text(model.cfg)
    (folder / "m.weights").write_bytes(darknet_bytes(model.graph, model.weights))
    return str(folder / "m.cfg")


def test_a_saved_model_opens_by_folder_and_by_file(tmp_path):
    facts = replace(MODEL.facts, names=("行人",), ranges=dict.fromkeys(MODEL.graph.layers, (-0.5, 3.0)))
    save_model(tmp_path / "m.cfg", MODEL.cfg, MODEL.weights, facts)
    for name in (tmp_path, tmp_path / "m.cfg", tmp_path / "m.safetensors"):
        model = load_model(str(name))
        assert model.facts == facts
        for key, array in MODEL.weights.items():
            np.testing.assert_allclose(model.weights[key], array, atol=1e-3)


def test_darknet_weights_load_with_either_header(tmp_path):
    cfg = write_darknet(tmp_path)
    new = load_model(cfg).weights
    (tmp_path / "m.weights").write_bytes(struct.pack("<4i", 0, 1, 0, 0) + (tmp_path / "m.weights").read_bytes()[20:])
    for key, array in MODEL.weights.items():
        assert np.array_equal(new[key], array) and np.array_equal(load_model(cfg).weights[key], array)


@pytest.mark.parametrize("size", [0, 3, 1000, 10**6])
def test_weights_that_do_not_fit_give_both_sizes(tmp_path, size):
    cfg = write_darknet(tmp_path)
    whole = (tmp_path / "m.weights").read_bytes()
    (tmp_path / "m.weights").write_bytes(whole.ljust(size)[:size])
    with pytest.raises(InputError, match=rf"m.weights: holds {size:,} bytes, but its cfg needs 100,772"):
        load_model(cfg)


def test_weights_with_a_nan_are_refused(tmp_path):
    broken = replace(MODEL, weights=MODEL.weights | {"1.bias": np.full(16, np.nan)})
    with pytest.raises(InputError, match=r"1\.bias is damaged"):
        load_model(write_darknet(tmp_path, broken))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"digest": "0"}, "measured on other weights"),
        ({"format": 2}, "has format 2"),
        ({"bands_px": [[1, 2]]}, "one entry a head"),
        ({"score_threshold": 30}, "between 0 and 1"),
        ({"ranges": {"0": [0, 1]}}, "for every layer"),
        ({"ranks": {"4": [17, 0]}}, "ranks must"),
        ({"ranks": {"4": [0, -16]}}, "ranks must"),
        ({"ranks": {"4": [16, 16, 16]}}, "not a model's facts"),
        ({"ranks": {"99": [16, 0]}}, "ranks must"),
        ({"ranks": {"4": [float("inf"), 0]}}, "not a model's facts"),
        ({"bands_px": "tall"}, "not a model's facts"),
    ],
)
def test_wrong_facts_are_refused(tmp_path, change, message):
    save_model(tmp_path / "m.cfg", MODEL.cfg, MODEL.weights, MODEL.facts)
    (tmp_path / "m.json").write_text(json.dumps(json.loads((tmp_path / "m.json").read_text()) | change))
    with pytest.raises(InputError, match=f"m.json: .*{message}"):
        load_model(str(tmp_path))


def test_facts_without_ranks_open_as_release_0_1_0_wrote_them(tmp_path):
    save_model(tmp_path / "m.cfg", MODEL.cfg, MODEL.weights, MODEL.facts)
    stored = json.loads((tmp_path / "m.json").read_text())
    del stored["ranks"]
    (tmp_path / "m.json").write_text(json.dumps(stored))
    assert load_model(str(tmp_path)).facts == MODEL.facts


def test_class_names_come_from_the_names_file_that_fits(tmp_path):
    cfg = write_darknet(tmp_path, random_model(with_classes(TWO_HEADS, 2)))
    assert load_model(cfg).facts.names == ("class 0", "class 1")
    (tmp_path / "three.names").write_text("a\nb\nc\n")
    (tmp_path / "obj.names").write_bytes("\ufeffdog \r\n行人\r\n\r\n".encode())
    assert load_model(cfg).facts.names == ("dog", "行人")
    (tmp_path / "other.names").write_text("a\nb\n")
    with pytest.raises(InputError, match=r"copy its own to m\.names"):
        load_model(cfg)
