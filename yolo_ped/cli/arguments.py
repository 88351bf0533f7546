"""Arguments that several subcommands share."""

import argparse
import math
from collections.abc import Callable
from dataclasses import fields
from typing import Any

from yolo_ped.perception.detector import DetectorSettings


def bounded(kind: type, low: float, high: float = math.inf) -> Callable[[str], Any]:
    def number(text: str) -> Any:
        value = kind(text)
        if not (low <= value <= high and math.isfinite(value)):
            raise argparse.ArgumentTypeError(f"{text} is outside {low} to {high}")
        return value

    return number


def add_detector_arguments(parser: argparse.ArgumentParser) -> None:
    for field in fields(DetectorSettings):
        option = field.metadata["option"]
        kind = bounded(int, *option.limits) if option.limits else str
        parser.add_argument(
            f"--{field.name}", type=kind, default=field.default, choices=option.choices, help=option.doc
        )


def detector_settings(args: argparse.Namespace) -> DetectorSettings:
    return DetectorSettings(**{field.name: getattr(args, field.name) for field in fields(DetectorSettings)})
