"""A kernel of low rank runs as a chain of cheap convolutions. A 3x3 one can become 3x1, then 1x3, then 1x1."""

import math
from collections.abc import Iterable, Mapping

import numpy as np

from yolo_ped.errors import InputError
from yolo_ped.network.graph import Graph, Rank, Split, splits
from yolo_ped.network.layers import IMAGE, Conv
from yolo_ped.network.weights import Weights

RANK_STEP = 16  # CPUs compute filters in blocks of this many
MAX_LOST = 1e-3  # of a kernel's norm; storing it in FP16 loses a fifth of that


def _worthwhile(rows: int, reads: int) -> range:
    """The ranks of a matrix that save a fifth of its arithmetic, which pays for the extra layer."""
    return range(RANK_STEP, int(0.8 * reads * rows / (reads + rows)) + 1, RANK_STEP)


def rank_choices(conv: Conv) -> dict[int, list[int]]:
    """For each count of filters, the counts of columns that can go with it. Both rise from 0, which is no split."""
    if conv.groups > 1 or not conv.batch_norm or conv.inputs == (IMAGE,):
        return {}
    count, depth, height, width = conv.weight_shape
    across = width > 1 and conv.step == 1
    return {
        filters: [0, *(_worthwhile((filters or count) * width, depth * height) if across else ())]
        for filters in (0, *_worthwhile(count, math.prod(conv.weight_shape[1:])))
    }


def share(graph: Graph, ranks: Mapping[int, Rank]) -> float:
    """Of the arithmetic, that is left at these ranks."""
    return graph.factored(ranks).bflops(1, 1) / graph.bflops(1, 1)


def cheapest(graph: Graph, index: int, ranks: Iterable[Rank]) -> Rank:
    """Of these ranks for one layer. With none to choose from, it stays whole."""
    return min(ranks, key=lambda rank: (share(graph, {index: rank}), rank), default=Rank())


def unfolded(kernel: np.ndarray, across: bool) -> np.ndarray:
    """The matrix whose rank a split keeps: a row for each filter or, if `across`, for each column of each filter."""
    width = kernel.shape[-1] if across else 1
    return kernel.reshape(len(kernel), -1, width).swapaxes(1, 2).reshape(len(kernel) * width, -1)


def refolded(matrix: np.ndarray, count: int, depth: int) -> np.ndarray:
    """The kernel of this many filters, each reading this many channels, that unfolds to a matrix."""
    width = len(matrix) // count
    return matrix.reshape(count, width, depth, -1).transpose(0, 2, 3, 1)


def _spectrum(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The directions of a matrix's outputs, strongest first, and for each the share of its norm from there on."""
    rows = rows.astype(np.float64)
    power, directions = np.linalg.eigh(rows @ rows.T)
    return directions[:, ::-1], np.sqrt(np.cumsum(abs(power)) / (power.sum() or 1))[::-1]


def _least(lost: np.ndarray, choices: Iterable[int]) -> int:
    """The least of these ranks that holds a whole matrix, or else 0."""
    return next((rank for rank in choices if rank and not (lost[rank:] >= MAX_LOST / 2).any()), 0)


def _fitting(kernel: np.ndarray, choices: dict[int, list[int]]) -> list[Rank]:
    """Few columns imply few filters, and splitting those off as well may cost more than it saves."""
    directions, lost = _spectrum(unfolded(kernel, across=False))
    filters = _least(lost, choices)
    if not any(choices[0]):  # it has no columns to split
        return [Rank(filters)]
    if filters:
        kernel = np.tensordot(directions[:, :filters].T, kernel, 1)  # its columns have the same rank
    _, lost = _spectrum(unfolded(kernel, across=True))
    return [Rank(count, _least(lost, choices[count])) for count in (0, filters)]


def low_ranks(graph: Graph, weights: Weights) -> dict[int, Rank]:
    """For each layer that is worth factoring, the cheapest ranks that hold its whole kernel."""
    ranks = {}
    for index, conv in graph.convs.items():
        if choices := rank_choices(conv):
            ranks[index] = cheapest(graph, index, _fitting(weights[f"{index}.weight"], choices))
    return {index: rank for index, rank in ranks.items() if any(rank)}


def split_weights(weights: Weights, step: Split, basis: np.ndarray) -> Weights:
    """What a split changes, given an orthonormal basis of the unfolded kernel's outputs."""
    kernel, basis = weights[f"{step.layer}.weight"], basis.astype(np.float32)
    first = (basis.T @ unfolded(kernel, step.across)).reshape(step.rank, *kernel.shape[1:3], -1)
    second = np.ascontiguousarray(refolded(basis, len(kernel), step.rank))
    bias = np.zeros(step.rank, np.float32)
    return {f"{step.inner}.weight": first, f"{step.inner}.bias": bias, f"{step.layer}.weight": second}


def joined(weights: Weights, ranks: Mapping[int, Rank]) -> Weights:
    """The weights of a whole graph from those of its factors."""
    weights = dict(weights)
    for step in reversed(splits(ranks)):
        del weights[f"{step.inner}.bias"]
        first, second = weights.pop(f"{step.inner}.weight"), weights[f"{step.layer}.weight"]
        shape = len(second), *first.shape[1:3], -1
        product = unfolded(second, step.across) @ first.reshape(step.rank, -1)
        weights[f"{step.layer}.weight"] = refolded(product, len(second), first.shape[1]).reshape(shape)
    return weights


def factor(graph: Graph, weights: Weights, ranks: Mapping[int, Rank]) -> tuple[Graph, Weights]:
    """The same function in less arithmetic."""
    weights = dict(weights)
    for index, rank in ranks.items():
        for step in splits({index: rank}):
            directions, lost = _spectrum(unfolded(weights[f"{step.layer}.weight"], step.across))
            if lost[step.rank] > MAX_LOST:
                raise InputError(
                    f"layer {index} has a higher rank than the model's JSON says; run `yolo-ped calibrate`"
                )
            # A fixed random turn gives the inner channels like ranges, as INT8 needs, and the same ones on any machine.
            kept = directions[:, : step.rank]
            left, _, right = np.linalg.svd(kept.T @ np.random.RandomState(0).randn(*kept.shape))
            weights |= split_weights(weights, step, kept @ left @ right)
    return graph.factored(ranks), weights
