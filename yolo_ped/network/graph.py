"""A network's structure, and discarding: keep the ancestors of some heads."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import combinations
from typing import NamedTuple, cast

from yolo_ped.network.layers import IMAGE, Conv, Head, Layer


class Rank(NamedTuple):
    """How a kernel is factored. 0 leaves that split out."""

    filters: int = 0  # of its own window, which 1x1 filters then mix
    columns: int = 0  # filters one cell wide, which filters one cell high then mix along the row


class Split(NamedTuple):
    """A convolution as two: a few bare filters, in an inner layer, and then its own, which mix those."""

    layer: int
    inner: int  # below IMAGE, so that no cfg has it
    rank: int
    across: bool  # the second part spans the window's width

    def parts(self, conv: Conv) -> tuple[Conv, Conv]:
        rows, width = conv.window
        first, second = ((rows, 1), (1, width)) if self.across else (conv.window, (1, 1))
        return (
            replace(conv, channels=self.rank, window=first, batch_norm=False, activation="linear"),
            replace(conv, inputs=(self.inner,), in_channels=self.rank, window=second, step=1),
        )


def splits(ranks: Mapping[int, Rank]) -> list[Split]:
    """Columns are split from whichever layer holds the window by then."""
    steps = []
    for index, (filters, columns) in ranks.items():
        inner = IMAGE - 1 - 2 * index
        if filters:
            steps.append(Split(index, inner, filters, across=False))
        if columns:
            steps.append(Split(inner if filters else index, inner - 1, columns, across=True))
    return steps


@dataclass(frozen=True)
class Graph:
    layers: dict[int, Layer]  # by position in the cfg, which discarding does not change
    outputs: tuple[int, ...]  # the heads' layers, coarsest first

    @property
    def heads(self) -> tuple[Head, ...]:
        return tuple(cast(Head, self.layers[index]) for index in self.outputs)

    @property
    def convs(self) -> dict[int, Conv]:
        return {index: layer for index, layer in self.layers.items() if isinstance(layer, Conv)}

    @property
    def stride(self) -> int:
        """An input's sides are multiples of this."""
        return math.lcm(*(layer.stride for layer in self.layers.values()))

    @property
    def head_sets(self) -> list[tuple[int, ...]]:
        """Every choice of heads, smallest first."""
        every = range(len(self.outputs))
        return [heads for count in every for heads in combinations(every, count + 1)]

    @property
    def weight_count(self) -> int:
        """The numbers in a Darknet weights file."""
        return sum(math.prod(c.weight_shape) + c.channels * (4 if c.batch_norm else 1) for c in self.convs.values())

    def keep(self, heads: Iterable[int]) -> "Graph":
        outputs = tuple(self.outputs[head] for head in heads)
        needed = set(outputs)
        for index in reversed(self.layers):
            if index in needed:
                needed.update(self.layers[index].inputs)
        return Graph({index: layer for index, layer in self.layers.items() if index in needed}, outputs)

    def split(self, steps: Iterable[Split]) -> "Graph":
        layers = list(self.layers.items())
        for step in steps:
            at = [index for index, _ in layers].index(step.layer)
            layers[at : at + 1] = zip((step.inner, step.layer), step.parts(cast(Conv, layers[at][1])), strict=True)
        return Graph(dict(layers), self.outputs)

    def factored(self, ranks: Mapping[int, Rank]) -> "Graph":
        return self.split(splits({index: rank for index, rank in ranks.items() if index in self.layers}))

    def bflops(self, width: int, height: int) -> float:
        """Billions of operations in the convolutions, counting a multiply and an add as two."""
        cells = width * height
        return sum(2 * math.prod(c.weight_shape) * cells / c.stride**2 for c in self.convs.values()) / 1e9
