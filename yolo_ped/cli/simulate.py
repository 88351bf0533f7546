"""yolo-ped simulate: closed-loop brake scenarios, with the user's own camera and vehicle."""

import argparse
import json
import multiprocessing
import os
import signal
from contextlib import ExitStack
from dataclasses import asdict, replace
from pathlib import Path

from tqdm import tqdm

from yolo_ped.bags.reader import bag_files
from yolo_ped.cli.arguments import bounded
from yolo_ped.cli.settings_flags import add_settings_arguments, settings_and_files
from yolo_ped.errors import InputError
from yolo_ped.files import check_outputs, replacing
from yolo_ped.messages.calibration import named_calibration
from yolo_ped.network.model import load_model
from yolo_ped.offline.matching import BagLabels
from yolo_ped.offline.replay import replay_bag
from yolo_ped.perception.detector import NetworkDetector
from yolo_ped.perception.policy import POLICIES
from yolo_ped.settings import PROFILES, Settings, values_of
from yolo_ped.simulation.campaign import Mapper, Row, sweep, usual_speeds_kmh
from yolo_ped.simulation.conditions import RANGE_MODES, Conditions, fit_out
from yolo_ped.simulation.drive import Setup
from yolo_ped.simulation.eyes import DrawnEyes, ModelledEyes
from yolo_ped.simulation.noise import measure_noise
from yolo_ped.simulation.report import as_data, tables, write_plot
from yolo_ped.simulation.scenarios import SCENARIOS

PLOT_SUFFIXES = (".png", ".svg", ".pdf")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add, names = parser.add_argument, [scenario.name for scenario in SCENARIOS]
    add("--scenarios", metavar="NAME", nargs="+", choices=names, default=names, help=", ".join(names))
    add("--speeds", metavar="KMH", nargs="+", type=bounded(float, 1, 200), help="default: 10 to 80; a robot, 2 to 20")
    add("--runs", metavar="N", type=bounded(int, 1, 10**6), help="at each speed (default: 200, or 5 with --drawn)")
    add("--seed", metavar="N", type=bounded(int, 0), default=0, help="of the first run")
    add("--jobs", metavar="N", type=bounded(int, 1, 1024), help="processes for modelled boxes (default: one a core)")
    add("--profile", choices=PROFILES, help="the vehicle (default: car)")
    add("--policy", choices=POLICIES, help="which heads run (default: guarded)")
    add("--json", metavar="FILE", type=Path, help="every speed's counts, with the settings and conditions")
    add("--plot", metavar="FILE.png", type=Path, help="the protected speeds")
    group = parser.add_argument_group("conditions")
    add = group.add_argument
    add("--rate", metavar="HZ", type=bounded(float, 3, 240), default=Conditions.rate_hz, help="frames a second (30)")
    add("--range", choices=RANGE_MODES, default="beam", help="a 12 degree beam, one stuck at 3 m or 45 m, or none")
    add("--no-ego-speed", action="store_true", help="leave the twist out")
    add = group.add_mutually_exclusive_group().add_argument
    add("--drawn", action="store_true", help="draw each frame and run the real detector, in place of modelled boxes")
    add(
        "--noise-from",
        metavar=("BAG", "LABELS"),
        nargs=2,
        type=Path,
        help="use the box noise on this bag, and the model's own reach",
    )
    add_settings_arguments(parser)


def run(args: argparse.Namespace) -> None:
    settings, inputs = settings_and_files(args, args.policy)
    if args.noise_from:
        inputs += [*bag_files(args.noise_from[0]), args.noise_from[1]]
    check_outputs([args.json, args.plot], inputs)
    if args.plot and args.plot.suffix.lower() not in PLOT_SUFFIXES:
        raise InputError(f"{args.plot}: a plot's name must end in {', '.join(PLOT_SUFFIXES)}")
    with ExitStack() as stack:
        data, plot = (path and stack.enter_context(replacing(path)) for path in (args.json, args.plot))
        setup = _setup(args, settings)
        seeds = range(args.seed, args.seed + (args.runs or (5 if args.drawn else 200)))
        print(f"{setup.describe()}; {len(seeds)} runs a speed")
        speeds_kmh = args.speeds or usual_speeds_kmh(setup.settings.vehicle)
        mapper = _mapper(stack, 1 if args.drawn else min(args.jobs or _cores(), len(seeds)))
        rows = []
        for scenario in (scenario for scenario in SCENARIOS if scenario.name in args.scenarios):
            cells = sweep(scenario, speeds_kmh, seeds, setup, mapper)
            rows.append(Row(scenario, tuple(tqdm(cells, scenario.name, len(speeds_kmh), leave=False, disable=None))))
        print(*tables(rows), sep="\n")
        if data:
            record = {
                "detector": setup.eyes.description,
                "first_seed": args.seed,
                "conditions": asdict(setup.conditions),
                "settings": values_of(replace(settings, pipeline=setup.settings)),
                "scenarios": as_data(rows),
            }
            data.write_text(json.dumps(record, indent=1) + "\n", encoding="utf-8")
        if plot:
            write_plot(plot, rows)


def _setup(args: argparse.Namespace, settings: Settings) -> Setup:
    conditions = Conditions(args.rate, args.range, not args.no_ego_speed)
    model = load_model(settings.detector.model)
    if args.noise_from:
        bag, labels = args.noise_from[0], BagLabels(args.noise_from[1], settings.pipeline.classes.brake)
        noise = measure_noise(replay_bag(bag, settings, NetworkDetector(model, settings.detector)), labels)
        conditions = replace(conditions, noise=noise, smallest_px=model.facts.bands_px[-1][0])
    fitted, calibration = fit_out(settings.pipeline, named_calibration(settings.inputs.calibration_file))
    if args.drawn:
        undistorted = replace(calibration, distortion_model="", d=())
        return Setup(fitted, undistorted, conditions, DrawnEyes(NetworkDetector(model, settings.detector)))
    return Setup(fitted, calibration, conditions, ModelledEyes(model.facts, fitted, conditions))


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _mapper(stack: ExitStack, jobs: int) -> Mapper:
    if jobs == 1:
        return map
    pool = multiprocessing.get_context("spawn").Pool(jobs, signal.signal, (signal.SIGINT, signal.SIG_IGN))
    return stack.enter_context(pool).map
