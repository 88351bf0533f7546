"""yolo-ped replay: every frame of each bag through the pipeline."""

import argparse
import json
import shutil
import sys
import tempfile
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from tqdm import tqdm

from yolo_ped.bags.inputs import NONE, topic_flag
from yolo_ped.bags.reader import bag_files
from yolo_ped.bags.writer import check_new
from yolo_ped.cli.arguments import bounded
from yolo_ped.cli.settings_flags import add_settings_arguments, settings_and_files
from yolo_ped.errors import InputError
from yolo_ped.files import check_outputs, replacing
from yolo_ped.messages.inputs import INPUT_TYPES
from yolo_ped.offline.evaluate import Task, evaluate
from yolo_ped.offline.fleet import evaluate_here, evaluate_on_cluster
from yolo_ped.offline.summary import BagSummary
from yolo_ped.offline.tables import as_data, bag_tables, describe, fleet_table
from yolo_ped.offline.video import check_video_name
from yolo_ped.perception.policy import POLICIES
from yolo_ped.settings import PARAMETERS, PROFILES, Settings

BAG = "{bag}"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("bags", metavar="BAG", type=Path, nargs="+", help="a bag's folder, or a .mcap, .db3 or ROS 1 .bag file")
    add("--policy", choices=POLICIES, help="which heads run (default: guarded)")
    add("--profile", choices=PROFILES, help="the vehicle (default: car)")
    add("--labels", metavar="FILE", type=Path, help="COCO labels with stamp_ns: score recall, ranging and tracking")
    add_settings_arguments(parser)
    add = parser.add_argument_group(
        "outputs", f"In --labels, --video and --record, {BAG} is each bag's name."
    ).add_argument
    add("--jsonl", metavar="FILE", type=Path, help="one line for each frame")
    add("--json", metavar="FILE", type=Path, help="the summary")
    add("--report", metavar="FILE.html", type=Path, help="one self-contained page; runs every policy")
    add("--video", metavar="FILE", type=Path, help="the annotated frames")
    add("--record", metavar="BAG", type=Path, help="the node's topics, as an MCAP folder or a .mcap file")
    add = parser.add_argument_group("topics", f"Found by type unless named. `{NONE}` leaves an input out.").add_argument
    for kind, types in INPUT_TYPES.items():
        add(topic_flag(kind), metavar="TOPIC", help=", ".join(name.rpartition("/")[2] for name in types))
    add = parser.add_argument_group("many bags").add_mutually_exclusive_group().add_argument
    add("--jobs", metavar="N", type=bounded(int, 1), default=1, help="bags at a time")
    add("--scheduler", metavar="ADDRESS", help="a Dask scheduler, whose workers see the same files")


def run(args: argparse.Namespace) -> int:
    settings, settings_files = settings_and_files(args, args.policy)
    tasks = [_task(args, bag, settings) for bag in args.bags]
    _check_paths(args, tasks, settings_files)
    with ExitStack() as stack:
        # Opened now, so that a folder that cannot be written is found before the work.
        report, summary = (path and stack.enter_context(replacing(path)) for path in (args.report, args.json))
        if len(tasks) == 1 and not args.scheduler:
            bags = [evaluate(tasks[0], progress=True)]
            _print_problems(bags[0])
        else:
            bags = _evaluate_fleet(args, tasks)
        if report:
            from yolo_ped.offline.report import write_report  # matplotlib is slow to import

            write_report(report, bags)
        if summary:
            summary.write_text(json.dumps(as_data(bags), indent=1) + "\n", encoding="utf-8")
    _print_results(bags)
    return 1 if any(bag.error for bag in bags) else 0


def _task(args: argparse.Namespace, bag: Path, settings: Settings) -> Task:
    place = bag.absolute().parent if bag.name == "metadata.yaml" else bag.absolute()
    name = place.stem if place.is_file() else place.name
    paths, fleet = {}, len(args.bags) > 1
    for flag in ("labels", "video", "record"):
        if path := getattr(args, flag):
            if fleet and BAG not in str(path):
                example = path.with_name(BAG + path.suffix)
                raise InputError(f"--{flag} {path}: each bag needs its own; put {BAG} in the name, as in {example}")
            paths[flag] = Path(str(path).replace(BAG, name))
    topics = {kind: topic for kind in INPUT_TYPES if (topic := getattr(args, f"{kind}_topic"))}
    whole = args.params or args.profile
    given = [name for name in PARAMETERS if whole or getattr(args, name, None) is not None]
    outputs = {"jsonl": args.jsonl, **paths}
    return Task(str(bag), bag, settings, topics, for_report=bool(args.report), in_fleet=fleet, given=given, **outputs)


def _check_paths(args: argparse.Namespace, tasks: list[Task], settings_files: list[Path]) -> None:
    inputs, outputs = [*settings_files], [args.jsonl, args.json, args.report]
    for task in tasks:
        inputs += bag_files(task.bag)
        if task.labels:
            inputs += [task.labels, *task.labels.rglob("*")]  # YOLO's labels are a folder
        outputs += [task.video, task.record]
    check_outputs(outputs, inputs)
    for task in tasks:
        if task.video:
            check_video_name(task.video)
        if task.record:
            check_new(task.record)


def _evaluate_fleet(args: argparse.Namespace, tasks: list[Task]) -> list[BagSummary]:
    """Each task writes its lines to a file of its own, and they are joined in the order of the bags."""
    with ExitStack() as stack:
        if args.jsonl:
            joined = stack.enter_context(stack.enter_context(replacing(args.jsonl)).open("wb"))
            folder = args.jsonl.parent if args.scheduler else None  # a cluster's workers share no /tmp
            parts = stack.enter_context(tempfile.TemporaryDirectory(prefix=".yolo_ped.", dir=folder))
            tasks = [replace(task, jsonl=Path(parts, str(index))) for index, task in enumerate(tasks)]
        results = evaluate_on_cluster(tasks, args.scheduler) if args.scheduler else evaluate_here(tasks, args.jobs)
        bags = []
        for bag, task in zip(
            tqdm(results, total=len(tasks), unit="bag", leave=False, disable=None), tasks, strict=True
        ):
            bags.append(bag)
            _print_problems(bag)
            if task.jsonl and not bag.error:
                with task.jsonl.open("rb") as part:
                    shutil.copyfileobj(part, joined)
        if all(bag.error for bag in bags):
            raise InputError("no bag could be replayed")
        return bags


def _print_problems(bag: BagSummary) -> None:
    for line in [bag.error] if bag.error else [f"{bag.name}: {loss}" for loss in bag.losses]:
        tqdm.write(f"yolo-ped: {line}", file=sys.stderr)


def _print_results(bags: list[BagSummary]) -> None:
    for bag in bags:
        if not bag.error:
            run = bag.runs[0]
            notes = [f"{time_s:.2f} s: {problem}" for time_s, problem in run.problems.values()]
            topics = ", ".join(bag.topics.values())
            lines = [bag.detector, topics, *bag.notices, *notes, *map(describe, run.episodes)]
            print(bag.name, *lines, sep="\n  ")
            print(*bag_tables(bag), "", sep="\n")
    print(fleet_table(bags))
