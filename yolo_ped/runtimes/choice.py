"""Which runtime, device and precision to use."""

import ctypes.util
import platform
from importlib.util import find_spec
from pathlib import Path

from yolo_ped.errors import InputError
from yolo_ped.network.model import Model
from yolo_ped.runtimes.engine import Runtime

# Fastest first, each with its precisions, the default first.
TARGETS = {
    ("onnxruntime", "tensorrt"): ("fp16", "int8", "fp32"),
    ("torch", "cuda"): ("fp16", "fp32"),
    ("onnxruntime", "cuda"): ("fp16", "fp32"),
    ("openvino", "cpu"): ("int8", "fp32", "bf16"),
    ("onnxruntime", "cpu"): ("int8", "fp32"),
    ("torch", "cpu"): ("fp32",),
}
GPU_FILES = ("/dev/nvidia0", "/dev/nvidiactl", "/dev/nvhost-gpu", "/dev/nvgpu")


def has_gpu() -> bool:
    return any(Path(name).exists() for name in GPU_FILES)


def usable(runtime: str, device: str) -> bool:
    """Without a GPU, nothing is imported to answer."""
    if find_spec(runtime) is None or (runtime == "openvino" and platform.machine() not in ("x86_64", "AMD64")):
        return False
    if device == "cpu":
        return True
    if not has_gpu():
        return False
    if runtime == "torch":
        import torch

        return torch.cuda.is_available()
    from yolo_ped.runtimes.onnx_runtime import devices

    return device in devices() and (device == "cuda" or bool(ctypes.util.find_library("nvinfer")))


def choose(model: Model, runtime: str, device: str, precision: str) -> tuple[str, str, str]:
    """Fill in each `auto` with the fastest that is installed."""
    asked = f"runtime {runtime}, device {device}, precision {precision}"
    if precision == "int8" and not model.facts.ranges:
        raise InputError(f"{asked}: the model has no INT8 ranges; run `yolo-ped calibrate`")
    for (name, place), precisions in TARGETS.items():
        fitting = [p for p in precisions if precision in ("auto", p) and (p != "int8" or model.facts.ranges)]
        if fitting and runtime in ("auto", name) and device in ("auto", place) and usable(name, place):
            return name, place, fitting[0]
    raise InputError(f"{asked}: nothing installed can run that; `yolo-ped doctor` lists what can")


def open_runtime(model: Model, runtime: str, device: str, precision: str, threads: int) -> Runtime:
    if runtime == "openvino":
        from yolo_ped.runtimes.openvino_runtime import OpenVinoRuntime

        return OpenVinoRuntime(model, precision, threads)
    if runtime == "onnxruntime":
        from yolo_ped.runtimes.onnx_runtime import OnnxRuntime

        return OnnxRuntime(model, device, precision, threads)
    from yolo_ped.runtimes.torch_runtime import TorchRuntime

    return TorchRuntime(model, device, precision, threads)


def survey() -> list[str]:
    """A line for each runtime and device, in the order that `auto` tries them."""
    return [
        f"{runtime} on {device} ({', '.join(precisions)}): {'ready' if usable(runtime, device) else 'not available'}"
        for (runtime, device), precisions in TARGETS.items()
    ]
