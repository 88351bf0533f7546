"""Every setting in one place: the source of the ROS parameters, of `--params`, and of their docs."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from yolo_ped.errors import InputError
from yolo_ped.node_settings import GateSettings, InputSettings, RecorderSettings, WatchdogSettings
from yolo_ped.options import option
from yolo_ped.parameters import declared, find, with_values
from yolo_ped.params_file import read_params
from yolo_ped.perception.detector import DetectorSettings
from yolo_ped.pipeline import PipelineSettings
from yolo_ped.resources import CONFIG

PROFILES = ("car", "shuttle", "robot")
ROS_OWN = ("use_sim_time", "start_type_description_service", "qos_overrides")  # in any node's parameter file


@dataclass(frozen=True)
class Settings:
    profile: str = option("car", "The vehicle whose values lie under your own.", choices=PROFILES)
    autostart: bool = option(True, "Configure and activate at start. Turn it off for a lifecycle manager.")
    detector: DetectorSettings = field(default_factory=DetectorSettings)
    pipeline: PipelineSettings = field(default_factory=PipelineSettings)
    inputs: InputSettings = field(default_factory=InputSettings)
    recorder: RecorderSettings = field(default_factory=RecorderSettings)
    watchdog: WatchdogSettings = field(default_factory=WatchdogSettings)
    gate: GateSettings = field(default_factory=GateSettings)


PARAMETERS = {parameter.name: parameter for parameter in declared(Settings)}
SECTIONS = {name.rpartition(".")[0] for name in PARAMETERS}


def load_settings(
    params: Path | None = None, overrides: Mapping[str, Any] | None = None, node: str | None = None
) -> Settings:
    """The defaults, under the profile, under the parameter file, under the overrides that are not None."""
    values = _file_values(params, node) if params else {}
    for name, value in (overrides or {}).items():
        if value is not None and not is_ros_own(name):
            values[name] = find(name, PARAMETERS).checked(value)
    profile = _file_values(CONFIG / f"{values.get('profile', Settings.profile)}.yaml", None)
    return changed(Settings(), profile | values)


def changed(settings: Settings, values: Mapping[str, Any]) -> Settings:
    """A copy with these parameters changed."""
    named = {find(name, PARAMETERS): value for name, value in values.items()}
    return with_values(settings, {parameter.path: parameter.checked(value) for parameter, value in named.items()})


def values_of(settings: Settings) -> dict[str, Any]:
    """Every parameter's value by name, with lists for tuples, as ROS and YAML want them."""
    values = {name: parameter.checked(parameter.value_in(settings)) for name, parameter in PARAMETERS.items()}
    return {name: list(value) if isinstance(value, tuple) else value for name, value in values.items()}


def dump_settings(settings: Settings) -> str:
    """A ROS parameter file that gives these settings back."""
    return yaml.safe_dump({"/**": {"ros__parameters": values_of(settings)}}, sort_keys=False)


def is_ros_own(name: str) -> bool:
    return name.partition(".")[0] in ROS_OWN


def _file_values(path: Path, node: str | None) -> dict[str, Any]:
    values = {}
    for name, (value, line) in read_params(path, node).items():
        if is_ros_own(name) or (value is None and name in SECTIONS):
            continue
        try:
            values[name] = find(name, PARAMETERS).checked(value)
        except InputError as error:
            raise InputError(f"{path}, line {line}: {error}") from None
    return values
