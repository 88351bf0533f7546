"""Pick the subcommand, and turn bad input into one line and a non-zero exit."""

import argparse
import importlib
import sys

from yolo_ped.errors import InputError

# Each is a module here with add_arguments(parser) and run(args). Only the chosen one is imported.
COMMANDS = {
    "detect": "find people in images, folders and video",
    "replay": "run bags through the pipeline",
    "eval": "measure accuracy on a labelled set",
    "simulate": "run closed-loop brake scenarios",
    "bench": "measure speed",
    "train": "train or fine-tune a model",
    "compress": "make a model quicker by lowering the ranks of its kernels",
    "calibrate": "measure a model's height bands, score threshold and INT8 ranges",
    "export": "write a model as ONNX or Darknet files",
    "info": "show a model's layers, FLOPs and size for each head set",
    "doctor": "show what is installed and what is missing",
}


def main(argv: list[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    parser = argparse.ArgumentParser(prog="yolo-ped", description="Pedestrian detection and brake alerts.")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if argv[:1] == [name]:
            module = importlib.import_module(f"yolo_ped.cli.{name}")
            module.add_arguments(command)
    args = parser.parse_args(argv)
    try:
        return module.run(args) or 0
    except (InputError, OSError) as error:
        print(f"yolo-ped: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
