"""How a part declares a setting. settings.py turns the declarations into ROS parameters, checks and docs."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Option:
    doc: str
    limits: tuple[float, float] | None = None
    choices: tuple[str, ...] | None = None
    live: bool = False  # may change while the node is active


def option(
    default: Any,
    doc: str,
    *,
    limits: tuple[float, float] | None = None,
    choices: tuple[str, ...] | None = None,
    live: bool = False,
) -> Any:
    """A field of a frozen settings dataclass: a bool, int, float, str, or a tuple of one of them."""
    return field(default=default, metadata={"option": Option(doc, limits, choices, live)})
