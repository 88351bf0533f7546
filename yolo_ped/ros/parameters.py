"""The settings as a node's ROS parameters."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter as RosParameter

from yolo_ped.errors import InputError
from yolo_ped.parameters import Parameter
from yolo_ped.settings import PARAMETERS, Settings, changed, load_settings, values_of

FILE = "params_file"
FILE_DOC = "A settings file, read as `yolo-ped replay --params` reads it. ROS's own overrides take precedence."


class NodeParameters:
    """Any parameter may be set until `lock`; after that, only the live ones."""

    def __init__(self, node: Node, declare: Callable[[str], bool] = lambda name: True) -> None:
        self._node, self._showing = node, False
        self._on_change: Callable[[Settings], None] | None = None
        # rclpy offers no other view of overrides that match no parameter, and it would ignore them in silence.
        self._given = {name: given.value for name, given in node._parameter_overrides.items()}
        file = str(self._given.pop(FILE, None) or "")
        self._file = Path(file).expanduser() if file else None
        self.settings = self._load(self._given)
        self._names = list(filter(declare, PARAMETERS))
        values = values_of(self.settings)
        entries = [(name, values[name], _descriptor(PARAMETERS[name])) for name in self._names]
        entries.append((FILE, file, ParameterDescriptor(description=FILE_DOC, read_only=True)))
        node.declare_parameters("", list(entries), ignore_override=True)
        node.add_on_set_parameters_callback(self._on_set)

    def reload(self) -> Settings:
        """Read the file and the profile again, and make the parameters show what they gave."""
        self.settings = self._load(self._given)
        values = values_of(self.settings)
        stale = [name for name in self._names if self._node.get_parameter(name).value != values[name]]
        self._showing = True
        self._node.set_parameters([RosParameter(name, value=values[name]) for name in stale])
        self._showing = False
        return self.settings

    def lock(self, on_change: Callable[[Settings], None]) -> None:
        self._on_change = on_change

    def unlock(self) -> None:
        self._on_change = None

    def _load(self, given: dict[str, Any]) -> Settings:
        return load_settings(self._file, given, self._node.get_fully_qualified_name())

    def _on_set(self, parameters: list[RosParameter]) -> SetParametersResult:
        values = {one.name: _plain(one) for one in parameters if one.name in PARAMETERS and not self._showing}
        try:
            if values:
                self._take(values)
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    def _take(self, values: dict[str, Any]) -> None:
        for name, value in values.items():
            parameter = PARAMETERS[name]
            if value is None:
                raise InputError(f"{name} cannot be deleted")
            same = parameter.checked(value) == parameter.value_in(self.settings)
            if self._on_change and not (same or parameter.option.live):
                raise InputError(f"{name} cannot change while running: set it at start, or after a cleanup")
        self.settings = changed(self.settings, values) if self._on_change else self._load(self._given | values)
        self._given |= values
        if self._on_change:
            self._on_change(self.settings)


def _plain(parameter: RosParameter) -> Any:
    return parameter.value.tolist() if hasattr(parameter.value, "tolist") else parameter.value


def _descriptor(parameter: Parameter) -> ParameterDescriptor:
    option, kind = parameter.option, parameter.item_type
    # Static typing would refuse 5 where 5.0 is meant, and takes an empty list for one of bytes.
    descriptor = ParameterDescriptor(description=option.doc, dynamic_typing=kind is float or parameter.is_list)
    if option.choices:
        descriptor.additional_constraints = f"One of: {', '.join(option.choices)}"
    if option.limits and not parameter.is_list:
        low, high = map(kind, option.limits)
        if kind is int:
            descriptor.integer_range = [IntegerRange(from_value=low, to_value=high)]
        else:
            descriptor.floating_point_range = [FloatingPointRange(from_value=low, to_value=high)]
    return descriptor
