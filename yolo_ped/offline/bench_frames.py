"""The speed of a whole frame, from decoded image to alert, with the work done and the people found."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from yolo_ped.network.decode import Candidate
from yolo_ped.network.model import load_model
from yolo_ped.offline.bench_baseline import Eager
from yolo_ped.offline.matching import BagLabels, Score
from yolo_ped.offline.replay import bag_readings, replay_readings
from yolo_ped.opening import open_pipeline
from yolo_ped.perception.detector import NetworkDetector, shape_of
from yolo_ped.perception.plan import Plan
from yolo_ped.readings import Beam, Reading
from yolo_ped.runtimes.engine import Engine
from yolo_ped.settings import Settings
from yolo_ped.simulation.demo import demo_readings

DRAWN_SIZE = (1280, 720)
TURN_FRAMES = 20  # between two passes of the paper's set-up


class TimedDetector(NetworkDetector):
    """Keeps the last frame's time in the runtime, and in all."""

    network_s = total_s = 0.0

    def _infer(self, engines: list[Engine]) -> list[list[np.ndarray]]:
        start = time.perf_counter()
        outputs = super()._infer(engines)
        self.network_s += time.perf_counter() - start
        return outputs

    def run(self, bgr: np.ndarray, plan: Plan, min_score: float) -> list[Candidate]:
        self.network_s, start = 0.0, time.perf_counter()
        found = super().run(bgr, plan, min_score)
        self.total_s = time.perf_counter() - start
        return found


@dataclass
class Frames:
    """One run over some bags."""

    runtime: str
    size: tuple[int, int] = (0, 0)  # of the whole frame, as the network takes it
    ms: list[tuple[float, float, float]] = field(default_factory=list)  # in all, in the detector, in the runtime
    paper_ms: list[float] = field(default_factory=list)
    bflops: list[float] = field(default_factory=list)
    switch_costs: list[float] = field(default_factory=list)
    scores: list[Score] = field(default_factory=list)
    peak_mb: float = 0.0

    def row(self, baseline: "Frames") -> dict:
        whole, detector, network = np.array(self.ms).T
        people = sum(score.overall.people for score in self.scores)
        delays = [
            (math.inf if (ours := own.histories[key].first_found_frame) is None else ours) - theirs.first_found_frame
            for own, other in zip(self.scores, baseline.scores, strict=True)
            for key, theirs in other.histories.items()
            if theirs.first_found_frame is not None
        ]
        return {
            "mean ms": float(whole.mean()),
            "p99 ms": float(np.percentile(whole, 99)),
            "BFLOPs": float(np.mean(self.bflops)),
            "recall %": 100 * sum(score.overall.found for score in self.scores) / people if people else None,
            "most frames late": ("never" if max(delays) == math.inf else max(delays)) if delays else None,
            "boxes %": float(100 * (detector - network).sum() / whole.sum()),
            "tracks %": float(100 * (whole - detector).sum() / whole.sum()),
            "after switch %": float(100 * np.median(self.switch_costs)) if self.switch_costs else None,
            "peak MB": round(self.peak_mb),
        }


def _readings(bag_path: Path | None, settings: Settings, stuck_m: float | None) -> Iterator[Reading]:
    for one in bag_readings(bag_path, settings) if bag_path else demo_readings(DRAWN_SIZE, 30.0):
        if stuck_m is not None and isinstance(one, Beam):
            one = replace(one, range_m=stuck_m, min_range_m=0.0, max_range_m=200.0)
        yield one


def _switch_costs(shapes: list[tuple], ms: list[float]) -> list[float]:
    """For each frame whose graphs are not the last frame's: its time, over that of the same graphs run again."""
    switched = [now != before for before, now in zip([None, *shapes], shapes, strict=False)]
    steady: dict[tuple, list[float]] = {}
    for key, one, switch in zip(shapes, ms, switched, strict=True):
        if not switch:
            steady.setdefault(key, []).append(one)
    usual = {key: float(np.median(times)) for key, times in steady.items()}
    return [one / usual[key] for key, one, switch in zip(shapes, ms, switched, strict=True) if switch and key in usual]


def time_frames(
    settings: Settings,
    bags: list[Path | None],
    paper: Eager | None = None,
    stuck_m: float | None = None,
    factored: bool = True,
) -> Frames:
    """None stands for the drawn street. A bag's labels are read from BAG.labels.json, if that exists."""
    model = load_model(settings.detector.model)
    if not factored:
        model = replace(model, facts=replace(model.facts, ranks={}))
    detector = TimedDetector(model, settings.detector)
    frames, graph = Frames(detector.description), model.graph
    for bag in bags:
        beside = bag and bag.with_name(f"{bag.name}.labels.json")
        labels = BagLabels(beside) if beside and beside.is_file() else None
        score, shapes, times = Score(), [], []
        for step in replay_readings(_readings(bag, settings, stuck_m), open_pipeline(settings, detector)):
            shapes.append(tuple(shape_of(run, graph.stride) for run in step.result.plan.runs))
            times.append(step.compute_ms)
            if paper and len(frames.ms) % TURN_FRAMES == 0:
                frames.paper_ms.append(paper.ms())
            frames.ms.append((step.compute_ms, 1e3 * detector.total_s, 1e3 * detector.network_s))
            if labels and (truth := labels.truth(step.frame)):
                score.add(truth, step.result.sightings)
        frames.size = shapes[0][0][1:]
        frames.bflops += [sum(model.bflops(*shape) for shape in passes) for passes in shapes]
        frames.switch_costs += _switch_costs(shapes, times)
        frames.scores.append(score)
    status = dict(
        line.split(":") for line in Path("/proc/self/status").read_text().splitlines() if line.startswith("Vm")
    )
    frames.peak_mb = int(status["VmHWM"].split()[0]) * 1024 / 1e6  # unlike ru_maxrss, it does not count the parent's
    return frames
