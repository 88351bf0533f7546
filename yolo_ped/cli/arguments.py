"""Arguments that several subcommands share."""

import argparse
import math
from collections.abc import Callable
from dataclasses import fields
from importlib.util import find_spec
from typing import Any

from yolo_ped.errors import InputError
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


def add_feeding_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--device", choices=("auto", "cpu", "cuda"), help="default: auto")
    add("--workers", type=bounded(int, 0, 256), help="processes that make batches; a GPU needs several (default: 0)")
    add("--memory-gb", type=bounded(float, 0), help="for decoded photos; the rest are decoded on use (default: 4)")


def add_size_argument(parser: argparse.ArgumentParser, default: str) -> None:
    def size(text: str) -> tuple[int, int]:
        width, _, height = text.lower().partition("x")
        side = bounded(int, 1, 8192)
        return side(width), side(height or width)

    parser.add_argument(
        "--size", type=size, default=default, help=f"of the input: SIDE or WIDTHxHEIGHT (default: {default})"
    )


def check_size(size: tuple[int, int], stride: int) -> None:
    if size[0] % stride or size[1] % stride:
        raise InputError(f"--size {size[0]}x{size[1]}: this network's input has sides that are multiples of {stride}")


def require_torch() -> None:
    if find_spec("torch") is None:
        raise InputError("this command needs torch, which is not installed")
