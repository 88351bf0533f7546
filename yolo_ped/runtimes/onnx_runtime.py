"""ONNX Runtime: TensorRT or CUDA on NVIDIA GPUs, and any CPU."""

import os
from pathlib import Path

import numpy as np

from yolo_ped.errors import InputError
from yolo_ped.network.model import Model
from yolo_ped.network.to_onnx import to_onnx
from yolo_ped.runtimes.engine import Engine, Shape

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read when the library loads; it changes nothing outside this process
import onnxruntime

PROVIDERS = {"cpu": "CPUExecutionProvider", "cuda": "CUDAExecutionProvider", "tensorrt": "TensorrtExecutionProvider"}


def devices() -> list[str]:
    """What this build was compiled for, whether or not the hardware is there."""
    return [device for device, provider in PROVIDERS.items() if provider in onnxruntime.get_available_providers()]


class OnnxRuntime:
    def __init__(self, model: Model, device: str, precision: str, threads: int) -> None:
        if device not in devices():
            raise InputError(f"device {device}: this onnxruntime was built without it; install onnxruntime-gpu")
        self._model, self._device, self._precision, self._threads = model, device, precision, threads
        self.description = f"ONNX Runtime {onnxruntime.__version__}, {device}, {precision}"

    def _session(self, shape: Shape, folder: Path) -> onnxruntime.InferenceSession:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = self._threads
        options.log_severity_level = 3
        # Each graph has a thread pool. One that went on spinning would starve the next pass.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        options.add_session_config_entry("session.x64quantprecision", "1")  # else INT8 sums overflow without VNNI
        precision = self._precision.replace("int8", "int8-onnxruntime")
        providers: list[tuple[str, dict]] = [(PROVIDERS[self._device], {})]
        if self._device != "cpu":
            options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
            providers = [(PROVIDERS["cuda"], {"arena_extend_strategy": "kSameAsRequested"})]
        if self._device == "tensorrt":
            tensorrt = {
                "trt_fp16_enable": self._precision != "fp32",
                "trt_int8_enable": self._precision == "int8",
                "trt_engine_cache_enable": True,
                "trt_engine_cache_path": str(folder),
            }
            providers.insert(0, (PROVIDERS["tensorrt"], tensorrt))
            precision = "int8-tensorrt" if self._precision == "int8" else "fp32"  # it lowers to FP16 by itself
        session = onnxruntime.InferenceSession(to_onnx(self._model, *shape, precision), options, providers)
        session.disable_fallback()
        if session.get_providers()[0] != PROVIDERS[self._device]:
            raise InputError(f"device {self._device}: ONNX Runtime could not start it; run `yolo-ped doctor`")
        return session

    def compile(self, shape: Shape, folder: Path) -> Engine:
        session = self._session(shape, folder)
        image = np.zeros((1, shape.height, shape.width, 3), np.uint8)
        place = "cpu" if self._device == "cpu" else "cuda"
        source = onnxruntime.OrtValue.ortvalue_from_numpy(image, place)  # on the CPU this is the same memory
        binding = session.io_binding()
        binding.bind_ortvalue_input("bgr", source)
        for output in session.get_outputs():
            bound = onnxruntime.OrtValue.ortvalue_from_shape_and_type(output.shape, np.float32, place)
            binding.bind_ortvalue_output(output.name, bound)

        def run() -> list[np.ndarray]:
            if place != "cpu":
                source.update_inplace(image)
            session.run_with_iobinding(binding)
            return binding.copy_outputs_to_cpu()

        return Engine(image[0], run)
