"""A network's structure, and discarding: keep the ancestors of some heads."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import combinations
from typing import cast

from yolo_ped.network.layers import IMAGE, Conv, Head, Layer


def inner(index: int) -> int:
    """The index of the first half of a factored layer."""
    return IMAGE - 1 - index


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

    def factored(self, ranks: dict[int, int]) -> "Graph":
        """With each of these convolutions as two: that many bare filters of its size, then its own as 1x1."""
        layers: dict[int, Layer] = {}
        for index, layer in self.layers.items():
            if index in ranks and isinstance(layer, Conv):
                layers[inner(index)] = replace(layer, channels=ranks[index], batch_norm=False, activation="linear")
                layers[index] = replace(layer, inputs=(inner(index),), in_channels=ranks[index], size=1, step=1)
            else:
                layers[index] = layer
        return Graph(layers, self.outputs)

    def bflops(self, width: int, height: int) -> float:
        """Billions of operations in the convolutions, counting a multiply and an add as two."""
        cells = width * height
        return sum(2 * math.prod(c.weight_shape) * cells / c.stride**2 for c in self.convs.values()) / 1e9
