"""Plain messages to the classes that a ROS installation generates."""

import array
import importlib
import re
from functools import cache
from typing import Any

import numpy as np

from yolo_ped.messages.message import Message


@cache
def native_class(type_name: str) -> Any:
    """The class for `package/msg/Name` or `package/Name`."""
    package, *_, name = type_name.split("/")
    return getattr(importlib.import_module(f"{package}.msg"), name)


def to_native(message: Message) -> Any:
    return _fill(native_class(message.type)(), message.fields)


def copy_to_native(type_name: str, message: Any) -> Any:
    """Copy a message read from a bag. Fields that this ROS version lacks, such as ROS 1's `seq`, are left out."""
    return _fill(native_class(type_name)(), message)


def _fill(target: Any, fields: Any) -> Any:
    if not isinstance(fields, dict):
        fields = {name.lower(): value for name, value in vars(fields).items() if hasattr(target, name.lower())}
    for name, value in fields.items():
        # The generated code aborts the process on a value of the wrong type, so each takes the type of its default.
        default = getattr(target, name)
        if isinstance(default, bytes):
            setattr(target, name, bytes([value]))
        elif isinstance(default, int | float | str):
            setattr(target, name, type(default)(value))
        elif isinstance(default, array.array):
            default.frombytes(np.ascontiguousarray(value, default.typecode).reshape(-1).view(np.uint8).data)
        elif isinstance(default, np.ndarray):
            default[:] = value
        elif isinstance(default, list):
            item = _item_class(target.__class__, name)
            setattr(target, name, [_fill(item(), one) for one in value])
        else:
            _fill(default, value)
    return target


@cache
def _item_class(owner: Any, name: str) -> Any:
    return native_class(re.findall(r"\w+/\w+", owner.get_fields_and_field_types()[name])[0])
