import argparse
from dataclasses import fields
from pathlib import Path

from yolo_ped.cli.arguments import add_feeding_arguments, bounded, require_torch
from yolo_ped.network.facts import assumed_facts
from yolo_ped.network.model import load_model, require_no_model, save_model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", help="a shipped name, a folder, or a cfg with its weights beside it")
    add("labels", nargs="+", type=Path, help="COCO files or YOLO folders; not the set that you will score on")
    add("--out", type=Path, required=True, help="the new model's folder; the same command again resumes")
    add("--keep", type=bounded(float, 0.01, 0.99), default=0.5, help="the share of the FLOPs to keep (default: 0.5)")
    parser.argument_default = argparse.SUPPRESS  # Effort holds the other defaults
    add("--steps", type=bounded(int, 1), help="of tuning (default: 1000)")
    add("--batch", type=bounded(int, 1, 4096), help="crops a step (default: 4)")
    add("--mirror", action="store_true", help="imitate the mean over each crop and its mirror image; for long runs")
    add_feeding_arguments(parser)


def run(args: argparse.Namespace) -> None:
    require_torch()
    from yolo_ped.training.compression import Effort, compress
    from yolo_ped.training.photos import read_sets

    model = load_model(args.model)
    require_no_model(args.out)
    labels = read_sets(args.labels)
    args.out.mkdir(parents=True, exist_ok=True)
    effort = Effort(**{field.name: getattr(args, field.name) for field in fields(Effort) if field.name in args})
    checkpoint = args.out / "compressing.checkpoint"
    weights, ranks = compress(model, labels, args.keep, effort, checkpoint)
    save_model(args.out / "model.cfg", model.cfg, weights, assumed_facts(model.graph, model.facts.names))
    checkpoint.unlink(missing_ok=True)
    print(f"{args.out}: {len(ranks)} layers have lower ranks; next, `yolo-ped calibrate`")
