from dataclasses import replace

import numpy as np
import pytest
from toy_models import TWO_HEADS, random_model

from yolo_ped.errors import InputError
from yolo_ped.runtimes import builder
from yolo_ped.runtimes.builder import Builder, cache_root
from yolo_ped.runtimes.choice import open_runtime
from yolo_ped.runtimes.engine import Shape

MODEL, OTHER = random_model(TWO_HEADS), random_model(TWO_HEADS, seed=1)
SHAPE = Shape((0, 1), 96, 64)


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def build(model=MODEL, shape=SHAPE, store=True, compiled=None, description=None):
    """Returns whether it was built anew, and its output for a grey image."""
    runtime, asked = open_runtime(compiled or model, "openvino", "cpu", "fp32", 1), []
    runtime.description = description or runtime.description
    reference = open_runtime(model, "onnxruntime", "cpu", "fp32", 1)
    engine = Builder(model, runtime, lambda: asked.append(1) or reference).build(shape, store)
    engine.image[:] = 100
    return bool(asked), engine.run()[0].tolist()


def test_a_build_is_reused_only_for_the_same_model_shape_version_and_device():
    new, output = build()
    assert new and build() == (False, output)
    assert build(OTHER)[0] and build(shape=SHAPE._replace(heads=(0,)))[0] and build(description="a newer one")[0]


@pytest.mark.parametrize("name", ["openvino.blob", "expected.npz"])
@pytest.mark.parametrize("missing", [False, True])
def test_a_half_written_build_is_replaced(name, missing):
    _, output = build()
    [path] = cache_root().glob(f"*/{name}")
    path.unlink() if missing else path.write_bytes(path.read_bytes()[:200])
    assert build() == (True, output)
    assert build() == (False, output)


def test_a_cache_that_cannot_be_written_only_costs_time(tmp_path):
    (tmp_path / "cache").write_text("a file, so not even root can make folders in it")
    assert build() == build() == (True, build()[1])


@pytest.mark.parametrize("wrong", [OTHER, replace(MODEL, weights=MODEL.weights | {"5.bias": np.full(6, np.nan)})])
def test_an_engine_that_computes_something_else_is_refused_and_not_kept(wrong):
    with pytest.raises(InputError, match="off the FP32 reference"):
        build(compiled=wrong)
    assert not cache_root().exists()


def test_the_cache_is_bounded_and_passing_shapes_stay_out(monkeypatch):
    monkeypatch.setattr(builder, "MAX_CACHED", 2)
    build(store=False)
    assert not cache_root().exists()
    for width in (32, 64, 96):
        build(shape=SHAPE._replace(width=width))
    assert len(list(cache_root().iterdir())) == 2
    assert not build()[0]
