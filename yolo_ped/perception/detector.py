"""Runs a plan: crop, scale, network, decode, merge."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain

import cv2
import numpy as np

from yolo_ped.network.decode import Candidate, decode
from yolo_ped.network.model import Model, load_model
from yolo_ped.options import option
from yolo_ped.perception.glimpses import glimpse, is_taken
from yolo_ped.perception.merging import Found, merge
from yolo_ped.perception.plan import Pass, Plan, Run
from yolo_ped.runtimes.builder import Builder
from yolo_ped.runtimes.choice import choose, has_gpu, open_runtime
from yolo_ped.runtimes.engine import Engine, Shape, run_together

PADDING_GREY = 114
MAX_ENGINES = 16  # more than any policy needs; it bounds memory when images come in many sizes


@dataclass(frozen=True)
class DetectorSettings:
    model: str = option("default", "A shipped name, a folder, or a cfg with its weights beside it.")
    runtime: str = option(
        "auto", "`auto` takes the fastest one installed.", choices=("auto", "openvino", "onnxruntime", "torch")
    )
    precision: str = option(
        "auto",
        "`auto` is FP16 on a GPU, and on a CPU INT8 if the model is calibrated.",
        choices=("auto", "int8", "fp16", "bf16", "fp32"),
    )
    device: str = option(
        "auto", "A device that is named and cannot start is an error.", choices=("auto", "cpu", "cuda", "tensorrt")
    )
    threads: int = option(0, "CPU threads for the network; 0 uses every core.", limits=(0, 256))


def shape_of(run: Run, stride: int) -> Shape:
    return Shape(run.heads, *run.input_px(stride))


def draw_into(canvas: np.ndarray, bgr: np.ndarray, run: Run) -> None:
    """Each pass's region at its scale and its place, and padding on the rest."""
    wide, high = run.places[0][0].size_px  # the first is in the corner
    canvas[high:] = canvas[:high, wide:] = PADDING_GREY
    for one, x, y in run.places:
        (left, top, right, bottom), (wide, high) = one.region, one.size_px
        patch = bgr[top:bottom, left:right]
        while len(patch) > 3 * high and patch.shape[1] > 3 * wide:  # beyond this, bilinear sampling skips most pixels
            patch = cv2.resize(patch, (patch.shape[1] // 2, len(patch) // 2))
        cv2.resize(patch, (wide, high), canvas[y : y + high, x : x + wide])


def locate(boxes: list[Candidate], run: Run) -> Found:
    """From the input's pixels to the source's. In a mosaic, a box belongs to the pass that holds its centre."""
    found = []
    for one, x, y in run.places:
        own, (wide, high), region = boxes, one.size_px, one.region
        if run is not one:
            left, top, right, bottom = 2.0 * x, 2.0 * y, 2.0 * (x + wide), 2.0 * (y + high)
            own = [box for box in boxes if left <= box[0] + box[2] < right and top <= box[1] + box[3] < bottom]
        across, down = (region[2] - region[0]) / wide, (region[3] - region[1]) / high
        u, v = region[0] - x * across, region[1] - y * down
        moved = [(u + a * across, v + b * down, u + c * across, v + d * down, s, n) for a, b, c, d, s, n in own]
        found.append((one, moved))
    return found


class NetworkDetector:
    def __init__(self, model: Model, settings: DetectorSettings) -> None:
        name, device, precision = choose(model, settings.runtime, settings.device, settings.precision)
        runtime = open_runtime(model, name, device, precision, settings.threads)
        reference = cache(partial(open_runtime, model, name, "cpu", "fp32", settings.threads))
        self.model, self.facts, self._heads = model, model.facts, model.graph.heads
        self._builder = Builder(model, runtime, reference)
        self._engines: dict[Shape, Engine] = {}
        idle_gpu = device == "cpu" and has_gpu()
        self.description = runtime.description + idle_gpu * "; the GPU is NOT in use"

    def engine(self, run: Run, store: bool = False) -> Engine:
        shape = shape_of(run, self.facts.stride)
        known = self._engines.pop(shape, None)
        self._engines[shape] = known or self._builder.build(shape, store)
        if len(self._engines) > MAX_ENGINES:
            del self._engines[next(iter(self._engines))]
        return self._engines[shape]

    def warm(self, runs: Iterable[Run]) -> None:
        """Only these builds go in the disk cache, so that a folder of odd photos cannot push a vehicle's out."""
        wanted = {shape_of(run, self.facts.stride): run for run in runs}
        # A camera's mount often comes after its first image, and the graphs built without it are then dead weight.
        self._engines = {shape: engine for shape, engine in self._engines.items() if shape in wanted}
        for run in wanted.values():
            self.engine(run, store=True)

    def _infer(self, engines: list[Engine]) -> list[list[np.ndarray]]:
        return run_together(engines)

    def _outputs(self, bgr: np.ndarray, runs: Sequence[Run]) -> list[list[np.ndarray]]:
        """For each run, each head's logits. All are drawn before any runs, since a run empties the CPU's caches."""
        engines = [self.engine(run) for run in runs]
        if len({id(engine.image) for engine in engines}) < len(runs):  # an engine holds one image and output at a time
            return [[logits.copy() for logits in self._outputs(bgr, [run])[0]] for run in runs]
        for engine, run in zip(engines, runs, strict=True):
            draw_into(engine.image, bgr, run)
        return self._infer(engines)

    def _decoded(self, run: Run, outputs: list[np.ndarray], min_score: float) -> list[list[Candidate]]:
        return [decode(self._heads[head], logits, min_score) for head, logits in zip(run.heads, outputs, strict=True)]

    def candidates(self, bgr: np.ndarray, one: Pass, min_score: float) -> list[list[Candidate]]:
        """For each of the pass's heads, its boxes before NMS, in source pixels."""
        return [locate(boxes, one)[0][1] for boxes in self._decoded(one, self._outputs(bgr, [one])[0], min_score)]

    def run(self, bgr: np.ndarray, plan: Plan, min_score: float) -> list[Candidate]:
        def merged(boxes: list[list[Candidate]]) -> list[Candidate]:
            return merge(list(chain(*map(locate, boxes, plan.runs))), bgr.shape[1], bgr.shape[0]) if any(boxes) else []

        outputs = list(zip(plan.runs, self._outputs(bgr, plan.runs), strict=True))
        firm = merged([list(chain(*self._decoded(run, own, min_score))) for run, own in outputs])
        lost = [box for box in plan.sought if not is_taken(box, firm)]
        if not lost:
            return firm
        faint = merged([glimpse(lost, run, self._heads, own, min_score) for run, own in outputs])
        return firm + [box for box in faint if not is_taken(box, firm)]


def open_detector(settings: DetectorSettings) -> NetworkDetector:
    return NetworkDetector(load_model(settings.model), settings)
