import argparse
import multiprocessing
import os
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import nullcontext
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from statistics import fmean
from typing import Any

from yolo_ped.cli.arguments import bounded, check_size
from yolo_ped.cli.output import print_table, write_json
from yolo_ped.cli.settings_flags import add_settings_arguments, settings_and_files
from yolo_ped.errors import InputError
from yolo_ped.files import check_outputs
from yolo_ped.network.model import load_model
from yolo_ped.offline.bench_baseline import PAPER_SIZE, Eager, open_eager
from yolo_ped.offline.bench_frames import time_frames
from yolo_ped.offline.bench_networks import head_rows, model_row
from yolo_ped.offline.labels import read_labels
from yolo_ped.perception.policy import PAPER_RANGES_M
from yolo_ped.runtimes.choice import choose
from yolo_ped.settings import Settings, changed

PARTS = ("frames", "heads", "models")
# Each row's changes to the settings, and the range that it is stuck at. The first three each add one saving.
RUNS: dict[str, tuple[dict[str, Any], float | None]] = {
    "all, FP32": ({"policy": "all", "precision": "fp32"}, None),
    "all": ({"policy": "all"}, None),
    "guarded, heads only": ({"policy": "guarded", "regions": False}, None),
    "guarded": ({"policy": "guarded"}, None),
    "guarded, range stuck at 2 m": ({"policy": "guarded"}, 2.0),
    "guarded, range stuck at 45 m": ({"policy": "guarded"}, 45.0),
    "paper": ({"policy": "paper"}, None),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("bags", nargs="*", type=Path, metavar="BAG", help="timed together (default: a drawn 1280x720 street)")
    add("--only", choices=PARTS, action="append", help="run this part; may be repeated (default: all)")
    add("--sides", type=bounded(int, 32, 4096), nargs="+", default=[416, 608, 832, 1056], help="for `heads`")
    add("--labels", type=Path, help="photos on which `models` measures AP50")
    add("--peer", action="append", default=[], metavar="MODEL", help="another model for `models`; may be repeated")
    add("--json", type=Path, metavar="FILE", help="write every table here")
    add("--plots", type=Path, metavar="FOLDER", help="write heads.png and models.png here")
    add_settings_arguments(parser)


def _alone(function: Callable, *arguments: Any) -> Any:
    """In a new process, so that no runtime's threads or memory count against another's."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def _frames(settings: Settings, bags: list[Path | None], paper: Eager | None) -> list[dict]:
    """With no torch there is no paper's set-up, and speed-ups are over the first row."""
    model, fp32 = load_model(settings.detector.model), changed(settings, RUNS["all, FP32"][0])
    runs = {
        name: _alone(time_frames, changed(settings, changes), bags, paper, stuck_m)
        for name, (changes, stuck_m) in RUNS.items()
        if name != "paper" or len(model.graph.heads) == len(PAPER_RANGES_M)
    }
    if model.facts.ranks:
        runs = {"all, FP32, unfactored": _alone(time_frames, fp32, bags, paper, None, False)} | runs
    rows: list[tuple[str, float | None, dict]] = []  # each with the paper's ms at the time
    if paper:
        if settings.detector.device != "tensorrt":
            runs = {"all, FP32 on torch": _alone(time_frames, changed(fp32, {"runtime": "torch"}), bags, paper)} | runs
        sizes = {"paper's set-up": PAPER_SIZE, "torch eager": runs["all"].size}
        times = paper.in_turns(runs["all"].size)
        for (name, size), ms in zip(sizes.items(), times, strict=True):
            rows.append((f"{name}, {size[0]}x{size[1]}", times[0], {"mean ms": ms}))
    rows += [(name, fmean(own.paper_ms) if paper else None, own.row(runs["all"])) for name, own in runs.items()]
    print(f"Whole frames on {runs['all'].runtime}, {settings.detector.threads} threads")
    first_ms = rows[0][2]["mean ms"]
    return [{"run": name, "speed-up": (paper_ms or first_ms) / row["mean ms"]} | row for name, paper_ms, row in rows]


def run(args: argparse.Namespace) -> None:
    settings, files = settings_and_files(args, None)
    settings = changed(settings, {"threads": settings.detector.threads or len(os.sched_getaffinity(0))})
    detector, model = settings.detector, load_model(settings.detector.model)
    choose(model, detector.runtime, detector.device, detector.precision)
    check_outputs([args.json], [*files, args.labels, *args.bags])
    for side in args.sides:
        check_size((side, side), model.graph.stride)
    if not args.labels and (args.peer or "models" in (args.only or [])):
        raise InputError("comparing models needs --labels")
    parts, tables = args.only or PARTS, {}
    if "frames" in parts:
        with open_eager(detector) if find_spec("torch") else nullcontext() as paper:
            tables["frames"] = _frames(settings, args.bags or [None], paper)
        print_table(tables["frames"])
    if "models" in parts and args.labels:
        labels = read_labels(args.labels)
        tables["models"] = [_alone(model_row, replace(detector, model=n), labels) for n in (detector.model, *args.peer)]
        print("\nModels, each on its fastest runtime, with all heads")
        print_table(tables["models"])
    if "heads" in parts:
        tables["heads"] = list(head_rows(detector, args.sides))
        wide: dict[tuple, dict] = {}
        for row in tables["heads"]:
            key = {"runtime": row["runtime"], "side": row["side"]}
            wide.setdefault(tuple(key.values()), key)[row["heads"]] = row["ms"]
        print("\nThe forward pass in ms, by head set")
        print_table(list(wide.values()))
    if args.json:
        write_json(args.json, {"threads": detector.threads} | tables)
    if args.plots:
        from yolo_ped.offline.bench_plots import plot_heads, plot_models

        for name, plot in (("heads", plot_heads), ("models", plot_models)):
            if name in tables:
                plot(args.plots / f"{name}.png", tables[name])
