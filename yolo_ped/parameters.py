"""Nested settings dataclasses as flat, named, checked parameters, and back."""

import difflib
import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields, is_dataclass, replace
from functools import reduce
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

from yolo_ped.errors import InputError
from yolo_ped.options import Option

T = TypeVar("T")

UNPREFIXED = ("pipeline", "detector", "policy")  # so that users type `model` and `policy`
TRUTHS = dict.fromkeys(("true", "yes", "on", "y"), True) | dict.fromkeys(("false", "no", "off", "n"), False)
NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


@dataclass(frozen=True)
class Parameter:
    name: str
    path: tuple[str, ...]  # the attributes that lead to it from the outermost settings
    annotation: Any
    option: Option

    @property
    def is_list(self) -> bool:
        return get_origin(self.annotation) is tuple

    @property
    def item_type(self) -> type:
        return get_args(self.annotation)[0] if self.is_list else self.annotation

    def value_in(self, settings: Any) -> Any:
        return reduce(getattr, self.path, settings)

    def checked(self, value: Any) -> Any:
        """`value`, which may still be text, in the declared type and within the declared limits."""
        if not self.is_list:
            return self._checked_item(value)
        if isinstance(value, str) and "," in value:
            raise InputError(f"{self.name}: write a list in brackets, as [{value}]")
        if not isinstance(value, list | tuple):
            value = () if value in (None, "") else (value,)
        members = get_args(self.annotation)
        if ... not in members and len(value) != len(members):
            raise InputError(f"{self.name}: needs {len(members)} values, not {len(value)}")
        return tuple(map(self._checked_item, value))

    def _checked_item(self, value: Any) -> Any:
        if value is None or isinstance(value, list | tuple):
            raise InputError(f"{self.name}: needs one value")
        text = str(value).strip()
        if self.item_type is bool:
            if text.lower() not in TRUTHS:
                raise InputError(f"{self.name}: {text!r} is neither true nor false")
            return TRUTHS[text.lower()]
        return self._checked_text(text) if self.item_type is str else self._checked_number(text)

    def _checked_text(self, text: str) -> str:
        if not self.option.choices:
            return text
        for choice in self.option.choices:
            if choice.lower() == text.lower():
                return choice
        raise InputError(f"{self.name}: {text!r} is not one of {', '.join(self.option.choices)}")

    def _checked_number(self, text: str) -> float:
        if not NUMBER.fullmatch(text) or not math.isfinite(number := float(text)):
            raise InputError(f"{self.name}: {text!r} is not a number; write it like 1.5, with no unit")
        if self.item_type is int and not number.is_integer():
            raise InputError(f"{self.name}: {text} is not a whole number")
        low, high = self.option.limits or (-math.inf, math.inf)
        if not low <= number <= high:
            raise InputError(f"{self.name}: {text} is outside {low:g} to {high:g}")
        return self.item_type(number)


def declared(cls: type, prefix: str = "", path: tuple[str, ...] = ()) -> Iterator[Parameter]:
    """Every `option` of a settings class and of its parts."""
    annotations = get_type_hints(cls)
    for field in fields(cls):
        name, annotation = field.name, annotations[field.name]
        if isinstance(annotation, type) and is_dataclass(annotation):
            yield from declared(annotation, prefix if name in UNPREFIXED else f"{prefix}{name}.", (*path, name))
        else:
            yield Parameter(prefix + name, (*path, name), annotation, field.metadata["option"])


def find(name: str, parameters: Mapping[str, Parameter]) -> Parameter:
    if name in parameters:
        return parameters[name]
    misplaced = [known for known in parameters if known.rpartition(".")[2] == name.rpartition(".")[2]]
    nearest = difflib.get_close_matches(name, misplaced or list(parameters), n=1, cutoff=0)[0]
    raise InputError(f"no parameter is called {name!r}; the nearest is {nearest!r}")


def with_values(settings: T, values: Mapping[tuple[str, ...], Any]) -> T:
    """A copy with the value at each path replaced. A part is rebuilt once, so its own checks see all its changes."""
    changes = {path[0]: value for path, value in values.items() if len(path) == 1}
    for part in dict.fromkeys(path[0] for path in values if len(path) > 1):
        inner = {path[1:]: value for path, value in values.items() if path[0] == part}
        changes[part] = with_values(getattr(settings, part), inner)
    return replace(settings, **changes)  # type: ignore[type-var]
