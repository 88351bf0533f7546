import argparse
from pathlib import Path

from yolo_ped.cli.arguments import bounded, require_torch
from yolo_ped.files import replacing
from yolo_ped.network.facts import facts_json
from yolo_ped.network.model import find_cfg, load_model
from yolo_ped.offline.labels import read_labels


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", help="a folder, or a cfg with its weights beside it; the facts are written there")
    parser.add_argument("labels", type=Path, help="a COCO file or a YOLO folder; not the set that you will score on")
    parser.add_argument("--photos", type=bounded(int, 1), default=1000, help="how many to sample (default: 1000)")
    parser.add_argument("--min-score", type=bounded(float, 0.01, 0.99), help="the score threshold (default: measured)")


def run(args: argparse.Namespace) -> None:
    require_torch()
    from yolo_ped.training.calibration import calibrate

    model, labels = load_model(args.model), read_labels(args.labels)
    labels.require_images()
    target = find_cfg(args.model).with_suffix(".json")
    with replacing(target) as scratch:
        facts = calibrate(model, labels, args.photos, args.min_score)
        scratch.write_text(facts_json(facts, model.digest), encoding="utf-8")
    print(f"{target}: score threshold {facts.score_threshold}, and INT8 ranges for {len(facts.ranges)} layers")
    for head, (low, high) in enumerate(facts.bands_px):
        print(f"head {head}: {low:.0f} to {high:.0f} px")
