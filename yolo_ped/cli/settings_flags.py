"""The flags of the subcommands that take the node's own settings."""

import argparse
from pathlib import Path

from yolo_ped.cli.arguments import add_detector_arguments
from yolo_ped.network.model import find_cfg
from yolo_ped.perception.detector import DetectorSettings
from yolo_ped.settings import PARAMETERS, Settings, load_settings


def add_settings_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--params", metavar="FILE", type=Path, help="the node's parameter file; flags override it")
    parser.add_argument("--min-score", metavar="X", help="least score of a box (default: the model's own)")
    add_detector_arguments(parser)
    parser.set_defaults(**dict.fromkeys(vars(DetectorSettings())))


def settings_and_files(args: argparse.Namespace, policy: str | None) -> tuple[Settings, list[Path]]:
    """The settings, and the files that they come from or name, which no output may replace."""
    flags = {name: value for name, value in vars(args).items() if name in PARAMETERS}
    settings = load_settings(args.params, {**flags, "policy": policy})
    cfg = find_cfg(settings.detector.model)
    model_files = [cfg.with_suffix(suffix) for suffix in (".cfg", ".weights", ".safetensors", ".json")]
    named = [Path(name).expanduser() for name in (args.params, settings.inputs.calibration_file) if name]
    return settings, [*model_files, *cfg.parent.glob("*.names"), *named]
