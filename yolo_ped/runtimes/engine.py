"""What every runtime provides."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np


class Shape(NamedTuple):
    """One static graph: layers that these heads do not need are not in it."""

    heads: tuple[int, ...]
    width: int
    height: int


@dataclass(frozen=True)
class Engine:
    image: np.ndarray  # (height, width, 3) BGR: the runtime's own input memory, to be drawn into
    run: Callable[[], list[np.ndarray]]  # each head's logits, valid until this engine runs again


class Runtime(Protocol):
    description: str  # name, version, device and precision: builds are valid only under the same one

    def compile(self, shape: Shape, folder: Path) -> Engine:
        """Build an engine, leaving in `folder` whatever makes that quick next time, and using what is there."""
