"""torch: eager on the CPU, and replayed CUDA graphs on a GPU."""

from pathlib import Path

import numpy as np
import torch

from yolo_ped.errors import InputError
from yolo_ped.network.model import Model
from yolo_ped.network.module import Network, to_rgb
from yolo_ped.runtimes.engine import Engine, Shape


class TorchRuntime:
    def __init__(self, model: Model, device: str, precision: str, threads: int) -> None:
        if device == "cuda" and not torch.cuda.is_available():
            raise InputError("device cuda: torch sees no GPU; run `yolo-ped doctor`")
        if threads:
            torch.set_num_threads(threads)
        self._device, self._dtype = device, torch.float16 if precision == "fp16" else torch.float32
        self._network = Network.for_inference(model.factored.graph, model.factored.weights)
        self._network.to(device, self._dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]
        name = f"cuda ({torch.cuda.get_device_name()})" if device == "cuda" else "cpu"
        self.description = f"torch {torch.__version__}, {name}, {precision}"

    def compile(self, shape: Shape, folder: Path) -> Engine:
        graph = self._network.graph.keep(shape.heads)
        image = torch.zeros((1, shape.height, shape.width, 3), dtype=torch.uint8, pin_memory=self._device == "cuda")
        source = image.to(self._device)

        def forward() -> list[torch.Tensor]:
            return [logits.float().contiguous() for logits in self._network(to_rgb(source, self._dtype), graph)]

        if self._device == "cpu":
            return Engine(image.numpy()[0], lambda: [logits.numpy() for logits in forward()])

        # cuDNN must have chosen its kernels before the capture, and on a side stream.
        stream, recording = torch.cuda.Stream(), torch.cuda.CUDAGraph()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            results = [torch.empty(logits.shape, pin_memory=True) for logits in forward()]
        with torch.cuda.graph(recording, stream=stream):
            outputs = forward()

        def run() -> list[np.ndarray]:
            source.copy_(image, non_blocking=True)
            recording.replay()
            for result, output in zip(results, outputs, strict=True):
                result.copy_(output, non_blocking=True)
            torch.cuda.current_stream(self._device).synchronize()  # `self` also keeps the recorded weights alive
            return [result.numpy() for result in results]

        return Engine(image.numpy()[0], run)
