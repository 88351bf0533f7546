"""A kernel of low rank runs as two cheap convolutions: a few filters of its size, then 1x1 filters that mix them."""

import math

import numpy as np

from yolo_ped.errors import InputError
from yolo_ped.network.graph import Graph, inner
from yolo_ped.network.layers import IMAGE, Conv
from yolo_ped.network.weights import Weights

RANK_STEP = 16  # CPUs compute filters in blocks of this many
MAX_LOST = 1e-3  # of a kernel's norm; storing it in FP16 loses a fifth of that


def worthwhile_ranks(conv: Conv) -> range:
    """Those that save a fifth of the layer's arithmetic, which pays for the extra layer."""
    if conv.groups > 1 or not conv.batch_norm or conv.inputs == (IMAGE,):
        return range(0)
    reads = math.prod(conv.weight_shape[1:])
    return range(RANK_STEP, int(0.8 * reads * conv.channels / (reads + conv.channels)) + 1, RANK_STEP)


def _spectrum(kernel: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The directions of a kernel's outputs, strongest first, and for each the share of its norm from there on."""
    rows = kernel.reshape(len(kernel), -1).astype(np.float64)
    power, directions = np.linalg.eigh(rows @ rows.T)
    return directions[:, ::-1], np.sqrt(np.cumsum(abs(power)) / (power.sum() or 1))[::-1]


def low_ranks(graph: Graph, weights: Weights) -> dict[int, int]:
    """For each layer that is worth factoring, the least rank that holds its whole kernel."""
    ranks = {}
    for index, conv in graph.convs.items():
        if choices := worthwhile_ranks(conv):
            _, lost = _spectrum(weights[f"{index}.weight"])
            if fitting := [rank for rank in choices if lost[rank] < MAX_LOST / 2]:
                ranks[index] = fitting[0]
    return ranks


def split(graph: Graph, weights: Weights, maps: dict[int, tuple[np.ndarray, np.ndarray]]) -> tuple[Graph, Weights]:
    """Each layer in `maps` as two. Its outputs go through the first matrix, and back through the second."""
    weights = dict(weights)
    for index, (down, up) in maps.items():
        weights[f"{inner(index)}.weight"] = np.tensordot(down.astype(np.float32), weights[f"{index}.weight"], 1)
        weights[f"{inner(index)}.bias"] = np.zeros(len(down), np.float32)
        weights[f"{index}.weight"] = up.astype(np.float32)[:, :, None, None]
    return graph.factored({index: len(down) for index, (down, _) in maps.items()}), weights


def joined(graph: Graph, weights: Weights) -> Weights:
    """The weights of `graph` from those of its split."""
    weights = dict(weights)
    for index in graph.convs:
        if f"{inner(index)}.bias" in weights:
            del weights[f"{inner(index)}.bias"]
            first = weights.pop(f"{inner(index)}.weight")
            weights[f"{index}.weight"] = np.tensordot(weights[f"{index}.weight"][:, :, 0, 0], first, 1)
    return weights


def factor(graph: Graph, weights: Weights, ranks: dict[int, int]) -> tuple[Graph, Weights]:
    """The same function in less arithmetic."""
    maps = {}
    for index, rank in ranks.items():
        directions, lost = _spectrum(weights[f"{index}.weight"])
        if lost[rank] > MAX_LOST:
            raise InputError(f"layer {index} has a higher rank than the model's JSON says; run `yolo-ped calibrate`")
        # A fixed random turn gives the inner channels like ranges, as INT8 needs, and the same ones on any machine.
        kept = directions[:, :rank]
        left, _, right = np.linalg.svd(kept.T @ np.random.RandomState(0).randn(len(kept), rank))
        basis = kept @ left @ right
        maps[index] = basis.T, basis
    return split(graph, weights, maps)
