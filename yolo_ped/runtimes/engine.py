"""What every runtime provides."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np


class Shape(NamedTuple):
    """One static graph: layers that these heads do not need are not in it."""

    heads: tuple[int, ...]
    width: int
    height: int


Result = Callable[[], list[np.ndarray]]  # gives each head's logits, valid until that engine runs again


@dataclass(frozen=True)
class Engine:
    image: np.ndarray  # (height, width, 3) BGR: the runtime's own input memory, to be drawn into
    run: Result
    start: Callable[[], Result] | None = None  # the same in the background, if the runtime gains by that


def run_together(engines: Sequence[Engine]) -> list[list[np.ndarray]]:
    """A core that waits for the others at the end of a layer can work on another engine meanwhile."""
    results = [engine.start() if len(engines) > 1 and engine.start else engine.run for engine in engines]
    return [result() for result in results]


class Runtime(Protocol):
    description: str  # name, version, device and precision: builds are valid only under the same one

    def compile(self, shape: Shape, folder: Path) -> Engine:
        """Build an engine, leaving in `folder` whatever makes that quick next time, and using what is there."""
