"""OpenVINO, for x86 CPUs."""

import os
import sys
from pathlib import Path

from yolo_ped.network.model import Model
from yolo_ped.runtimes.engine import Engine, Result, Shape

# Importing openvino imports its model converter, which reports the import to Intel. openvino does without it.
if "openvino" not in sys.modules:
    sys.modules["openvino.tools.ovc"] = None  # type: ignore[assignment]
    try:
        import openvino
    finally:
        del sys.modules["openvino.tools.ovc"]
import openvino


class OpenVinoRuntime:
    def __init__(self, model: Model, precision: str, threads: int) -> None:
        self._model, self._precision = model, precision
        self._core = openvino.Core()
        self._config = {
            "PERFORMANCE_HINT": "LATENCY",
            "INFERENCE_PRECISION_HINT": "bf16" if precision == "bf16" else "f32",
            "INFERENCE_NUM_THREADS": threads,
            "ENABLE_CPU_PINNING": False,  # the executor and the camera driver share these cores
            "ENABLE_HYPER_THREADING": True,
        }
        # The limit on threads is for each graph, so two at once would break one that leaves some cores alone.
        self._overlaps = not 0 < threads < len(os.sched_getaffinity(0))
        device = self._core.get_property("CPU", "FULL_DEVICE_NAME").strip()
        self.description = f"OpenVINO {openvino.__version__.split('-')[0]}, CPU ({device}), {precision}"

    def compile(self, shape: Shape, folder: Path) -> Engine:
        blob = folder / "openvino.blob"
        if blob.exists():
            compiled = self._core.import_model(blob.read_bytes(), "CPU", self._config)
        else:
            from yolo_ped.network.to_onnx import to_onnx

            graph = to_onnx(self._model, *shape, "int8-openvino" if self._precision == "int8" else "fp32")
            compiled = self._core.compile_model(self._core.read_model(graph), "CPU", self._config)
            blob.write_bytes(compiled.export_model().getvalue())
        request = compiled.create_infer_request()
        outputs = [tensor.data for tensor in request.output_tensors]

        def run() -> list:
            request.infer(share_outputs=True)
            return outputs

        def wait() -> list:
            request.wait()
            return outputs

        def start() -> Result:
            request.start_async()
            return wait

        return Engine(request.get_input_tensor().data[0], run, start if self._overlaps else None)
