import argparse
from pathlib import Path

from yolo_ped.cli.arguments import add_feeding_arguments, bounded, require_torch


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.argument_default = argparse.SUPPRESS  # Recipe holds the defaults
    add = parser.add_argument
    add("labels", nargs="+", type=Path, help="COCO files, or folders in YOLO's layout")
    add("--out", type=Path, required=True, help="the model's folder; the same command again resumes")
    add("--model", help="the network to train, as a shipped name or a cfg (default: Tiny-YOLOv3-3l)")
    add("--init", metavar="MODEL", help="fine-tune: start from the layers shared with this model")
    add("--freeze", type=bounded(int, 0), metavar="N", help="keep the first N convolutions of --init; it saves time")
    add("--teacher", metavar="MODEL", help="distil: also imitate this model, which has the same heads")
    add("--cut-outs", type=Path, metavar="LABELS", help="a COCO file with masks, to paste into other photos")
    add("--decoys", metavar="MODEL", help="often show this model's false boxes, from the photos that have no labels")
    add("--val", type=Path, metavar="LABELS", help="measure AP50 on these at each save")
    add("--steps", type=bounded(int, 1), help="stop after this many steps")
    add(
        "--minutes", type=bounded(float, 0.01), help="stop after this much training time (default: 60, without --steps)"
    )
    add(
        "--clock",
        choices=("wall", "cpu"),
        help="what --minutes counts; `cpu` is fair on a shared machine (default: wall)",
    )
    add("--batch", type=bounded(int, 2, 4096), help="crops a step, for each process (default: 32)")
    add("--crop", type=bounded(int, 64, 2048), help="a crop's side in pixels (default: 256)")
    add(
        "--context",
        type=bounded(float, 1, 100),
        help="the most background around a person, in about their heights (default: 8)",
    )
    add("--rate", type=bounded(float, 1e-4, 100), help="a factor on the learning rates (default: 1)")
    add("--seed", type=bounded(int, 0, 2**32), help="default: 0")
    add_feeding_arguments(parser)
    add("--save-minutes", type=bounded(float, 0), help="time between checkpoints (default: 10)")


def run(args: argparse.Namespace) -> None:
    require_torch()
    from yolo_ped.training.loop import Recipe, train

    given = {key: value for key, value in vars(args).items() if key != "command"}
    given.setdefault("minutes", None if "steps" in given else 60.0)
    progress = train(Recipe(**given))
    print(
        f"{args.out}: trained for {progress.step} steps in {progress.seconds / 60:.1f} min; next, `yolo-ped calibrate`"
    )
