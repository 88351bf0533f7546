"""The speed of networks alone: the paper's tables, and one model against another."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from yolo_ped.errors import InputError
from yolo_ped.network.facts import person_class
from yolo_ped.network.model import Model, find_cfg, load_model
from yolo_ped.offline.accuracy import class_in, find_all, measure
from yolo_ped.offline.head_accuracy import row_name
from yolo_ped.offline.labels import LabelSet, read_photo
from yolo_ped.perception.detector import DetectorSettings, NetworkDetector
from yolo_ped.perception.plan import Plan, make_pass, whole_frame
from yolo_ped.runtimes.choice import TARGETS, usable


def median_ms(work: Callable[[], object], seconds: float = 0.3) -> float:
    """After two runs that are not counted; of at least three."""
    times: list[float] = []
    while len(times) < 5 or sum(times[2:]) < seconds:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return 1e3 * float(np.median(times[2:]))


def targets(settings: DetectorSettings) -> list[DetectorSettings]:
    """Each installed runtime and device that the settings allow."""
    return [
        replace(settings, runtime=runtime, device=device)
        for (runtime, device), precisions in TARGETS.items()
        if settings.runtime in ("auto", runtime) and settings.device in ("auto", device)
        if settings.precision in ("auto", *precisions) and usable(runtime, device)
    ]


def head_rows(settings: DetectorSettings, sides: list[int]) -> Iterator[dict]:
    """The paper's Tables 7 and 8: the forward pass for every head set and input size."""
    model = load_model(settings.model)
    for target in targets(settings):
        detector = NetworkDetector(model, target)
        for side in sides:
            for heads in model.graph.head_sets:
                ms = median_ms(detector.engine(make_pass(model.facts, (0, 0, side, side), 1.0, heads)).run)
                bflops = model.bflops(heads, side, side)
                yield {
                    "runtime": detector.description,
                    "side": side,
                    "heads": row_name(heads),
                    "BFLOPs": bflops,
                    "ms": ms,
                }


def _fastest(model: Model, settings: DetectorSettings, bgr: np.ndarray) -> tuple[float, NetworkDetector]:
    """The model's quickest runtime and precision for a whole frame with all heads."""
    plan, best = Plan((whole_frame(model.facts, bgr.shape[1], bgr.shape[0]),)), []
    refusal = InputError("no installed runtime has that precision for it")
    for target in targets(settings):
        for precision in TARGETS[target.runtime, target.device]:
            if settings.precision in ("auto", precision) and (precision != "int8" or model.facts.ranges):
                detector = NetworkDetector(model, replace(target, precision=precision))
                try:
                    ms = median_ms(partial(detector.run, bgr, plan, model.facts.score_threshold), 1.0)
                except InputError as error:  # some networks do not survive INT8, and the start-up check refuses them
                    refusal = error
                else:
                    best.append((ms, detector))
    if not best:
        raise InputError(f"{settings.model}: {refusal}")
    return min(best, key=lambda pair: pair[0])


def model_row(settings: DetectorSettings, labels: LabelSet) -> dict:
    model, bgr = load_model(settings.model), read_photo(labels.photos[0])
    ms, detector = _fastest(model, settings, bgr)
    person = person_class(model.facts.names)
    photos, found = find_all(detector, labels.photos, person)
    cfg = find_cfg(settings.model)
    return {
        "model": cfg.parent.name if cfg.stem == "model" else cfg.stem,
        "MB in FP32": 4 * model.graph.weight_count / 1e6,
        "BFLOPs": model.bflops(range(len(model.graph.heads)), bgr.shape[1], bgr.shape[0]),
        "ms": ms,
        "AP50": measure(photos, found, class_in(labels, model.facts.names[person])).ap50,
        "runtime": detector.description,
    }
