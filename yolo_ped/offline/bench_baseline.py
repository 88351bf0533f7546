"""The paper's set-up, timed in turns with whatever it is compared with, since a machine's speed drifts."""

import multiprocessing
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from multiprocessing.connection import Connection

from yolo_ped.network.model import load_model
from yolo_ped.perception.detector import DetectorSettings
from yolo_ped.runtimes.choice import usable

PAPER_SIZE = 832, 832
SETTLE_S = 0.05  # torch's threads spin for a while after a pass


def _serve(settings: DetectorSettings, pipe: Connection) -> None:
    """A plain torch module in FP32 with all heads, as the paper ran it. Only its forward pass is timed."""
    import torch

    from yolo_ped.network.module import Network

    if settings.threads:
        torch.set_num_threads(settings.threads)
    model = load_model(settings.model)
    device = "cuda" if settings.device != "cpu" and usable("torch", "cuda") else "cpu"
    network = Network(model.graph)
    network.load(model.weights)
    network.eval().requires_grad_(False).to(device)
    while True:
        width, height = pipe.recv()
        rgb, start = torch.rand(1, 3, height, width), time.perf_counter()
        for logits in network(rgb.to(device)):
            logits.cpu()
        elapsed_s = time.perf_counter() - start
        time.sleep(SETTLE_S)
        pipe.send(1e3 * elapsed_s)


@dataclass(frozen=True)
class Eager:
    """It runs in a process of its own, and can be handed to any other."""

    pipe: Connection

    def ms(self, size: tuple[int, int] = PAPER_SIZE) -> float:
        self.pipe.send(size)
        return self.pipe.recv()

    def in_turns(self, size: tuple[int, int], turns: int = 8) -> tuple[float, float]:
        """The mean ms at the paper's size and at this one, which first runs twice uncounted."""
        paper, own = zip(*[(self.ms(), self.ms(size)) for _ in range(2 + turns)][2:], strict=True)
        return sum(paper) / turns, sum(own) / turns


@contextmanager
def open_eager(settings: DetectorSettings) -> Iterator[Eager]:
    ours, theirs = multiprocessing.Pipe()
    process = multiprocessing.get_context("spawn").Process(target=_serve, args=(settings, theirs))
    with theirs:
        process.start()
    try:
        eager = Eager(ours)
        for _ in range(2):  # the first passes are slow
            eager.ms()
        yield eager
    finally:
        process.terminate()
        process.join()
