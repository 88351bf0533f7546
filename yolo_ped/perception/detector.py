"""Runs a plan: crop, scale, network, decode, merge."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, partial

import cv2
import numpy as np

from yolo_ped.network.decode import decode
from yolo_ped.network.model import Model, load_model
from yolo_ped.options import option
from yolo_ped.perception.detections import Detections
from yolo_ped.perception.merging import merge, room_in
from yolo_ped.perception.plan import Pass, Plan
from yolo_ped.runtimes.builder import Builder
from yolo_ped.runtimes.choice import choose, has_gpu, open_runtime
from yolo_ped.runtimes.engine import Engine, Shape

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


def _scaled_size(one: Pass) -> tuple[int, int]:
    left, top, right, bottom = one.region
    return max(round((right - left) * one.scale), 1), max(round((bottom - top) * one.scale), 1)


def shape_of(one: Pass, stride: int) -> Shape:
    return Shape(one.heads, *(math.ceil(side / stride) * stride for side in _scaled_size(one)))


def draw_into(canvas: np.ndarray, bgr: np.ndarray, width: int, height: int) -> None:
    """Scale `bgr` to that size, at the canvas's top left, and pad the rest."""
    while bgr.shape[1] > 3 * width and bgr.shape[0] > 3 * height:  # beyond this, bilinear sampling skips most pixels
        bgr = cv2.resize(bgr, (bgr.shape[1] // 2, bgr.shape[0] // 2))
    cv2.resize(bgr, (width, height), canvas[:height, :width])
    canvas[height:] = PADDING_GREY
    canvas[:height, width:] = PADDING_GREY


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

    def engine(self, one: Pass, store: bool = False) -> Engine:
        shape = shape_of(one, self.facts.stride)
        known = self._engines.pop(shape, None)
        self._engines[shape] = known or self._builder.build(shape, store)
        if len(self._engines) > MAX_ENGINES:
            del self._engines[next(iter(self._engines))]
        return self._engines[shape]

    def warm(self, passes: Iterable[Pass]) -> None:
        """Only these builds go in the disk cache, so that a folder of odd photos cannot push a vehicle's out."""
        for one in passes:
            self.engine(one, store=True)

    def candidates(self, bgr: np.ndarray, one: Pass, min_score: float) -> list[Detections]:
        """For each of the pass's heads, its boxes before NMS, in source pixels."""
        left, top, right, bottom = one.region
        width, height = _scaled_size(one)
        engine = self.engine(one)
        draw_into(engine.image, bgr[top:bottom, left:right], width, height)
        found = []
        for head, logits in zip(one.heads, engine.run(), strict=True):
            xyxy, score, class_id = decode(logits, self._heads[head], min_score)
            if len(score):
                xyxy *= ((right - left) / width, (bottom - top) / height) * 2
                xyxy += (left, top) * 2
            found.append(Detections(xyxy, score, class_id))
        return found

    def run(self, bgr: np.ndarray, plan: Plan, min_score: float) -> Detections:
        size = bgr.shape[1], bgr.shape[0]
        return combine([(one, self.candidates(bgr, one, min_score)) for one in plan.passes], *size)


def combine(passes: list[tuple[Pass, list[Detections]]], width: int, height: int) -> Detections:
    """The final boxes, from each pass's candidates."""
    parts, rooms = [], []
    for one, heads in passes:
        boxes = Detections.join([head for head in heads if len(head)])
        if len(boxes):
            parts.append(boxes)
            rooms.append(room_in(one.region, boxes.xyxy, width, height))
    if not parts:
        return Detections()
    boxes = Detections.join(parts)
    xyxy = np.minimum(np.maximum(boxes.xyxy, 0), np.array([width, height] * 2, np.float32))
    visible = (xyxy[:, 2:] - xyxy[:, :2]).min(axis=1) >= 1
    return merge(Detections(xyxy, boxes.score, boxes.class_id)[visible], np.concatenate(rooms)[visible])


def open_detector(settings: DetectorSettings) -> NetworkDetector:
    return NetworkDetector(load_model(settings.model), settings)
