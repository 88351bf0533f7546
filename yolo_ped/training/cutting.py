"""What lowering each kernel's rank would do to the boxes, and where it does least."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad
from tqdm import trange

from yolo_ped.network.factoring import rank_choices, refolded, share, split_weights, unfolded
from yolo_ped.network.graph import Graph, Rank, splits
from yolo_ped.network.layers import Conv
from yolo_ped.network.model import Model
from yolo_ped.training.imitation import frozen, gradients, probe

CELLS = 1000  # of each layer, sampled from each batch
DAMPING = 1e-3  # so that no direction counts for nothing


def _root(matrix: np.ndarray) -> np.ndarray:
    """Times its transpose, it gives the matrix. Not Cholesky's, which fails where rounding leaves a power below 0."""
    power, axes = np.linalg.eigh(matrix)
    return axes * np.sqrt(abs(power) + DAMPING * abs(power).mean() + 1e-30)


@dataclass(frozen=True)
class Stakes:
    """Of one kernel. A direction matters by how much the layer varies along it, times its effect on the heads."""

    up: np.ndarray  # from the directions of its outputs, the one that matters most first, back to its outputs
    filters: np.ndarray  # the kernel that gives those directions
    harm: np.ndarray  # of dropping each
    column_root: np.ndarray  # of the covariance of one column of what it reads
    mean: np.ndarray  # of what it reads

    @staticmethod
    def of(
        kernel: np.ndarray, effect: np.ndarray, square: np.ndarray, column: np.ndarray, mean: np.ndarray
    ) -> "Stakes":
        root, output, middle = _root(effect), np.tensordot(kernel, mean, 3), mean[..., mean.shape[-1] // 2].ravel()
        harm, axes = (part[..., ::-1] for part in np.linalg.eigh(root.T @ (square - np.outer(output, output)) @ root))
        filters = np.tensordot(axes.T @ root.T, kernel, 1)
        return Stakes(np.linalg.solve(root.T, axes), filters, harm, _root(column - np.outer(middle, middle)), mean)

    def _columns(self, filters: int) -> np.ndarray:
        return unfolded(self.filters[: filters or None], across=True)

    def harms(self, conv: Conv) -> dict[Rank, float]:
        harms = {}
        for filters, choices in rank_choices(conv).items():
            harms[Rank(filters)] = dropped = self.harm[filters:].sum() if filters else 0.0
            if any(choices):
                power = np.linalg.svd(self._columns(filters) @ self.column_root, compute_uv=False) ** 2
                harms |= {Rank(filters, columns): dropped + power[columns:].sum() for columns in choices[1:]}
        return harms

    def cut(self, rank: Rank) -> np.ndarray:
        """The kernel of this rank that does least harm."""
        kept = self.filters[: rank.filters or None]
        if rank.columns:
            rows = self._columns(rank.filters)
            basis = np.linalg.svd(rows @ self.column_root, full_matrices=False)[0][:, : rank.columns]
            kept = refolded(basis @ (basis.T @ rows), *kept.shape[:2])
        return np.tensordot(self.up[:, : len(kept)], kept, 1).astype(np.float32)


def _moments(conv: Conv, kernel: Tensor, read: Tensor, slopes: Tensor) -> list[Tensor]:
    """The sums behind `Stakes.of`. A cell is drawn as often as the heads depend on it."""
    slopes = slopes.permute(0, 2, 3, 1)
    weight, (rows, columns), (above, beside) = slopes.square().sum(3) + 1e-30, conv.window, conv.padding
    windows = pad(read, (beside, beside, above, above)).unfold(2, rows, conv.step).unfold(3, columns, conv.step)
    photo, y, x = torch.unravel_index(torch.multinomial(weight.flatten(), CELLS, replacement=True), weight.shape)
    patches, each = windows[photo, :, y, x], weight.sum() / CELLS
    squared = slopes.flatten(0, 2), patches.flatten(1) @ kernel.flatten(1).T, patches[..., beside].flatten(1)
    effect, square, column = (part.T @ part for part in squared)
    return [effect, each * square, each * column, each * patches.sum(0)]


def measure(model: Model, batches: Iterator[Tensor], count: int, device: torch.device) -> dict[int, Stakes]:
    graph, weights = model.graph, dict(model.weights)
    convs = {index: conv for index, conv in graph.convs.items() if rank_choices(conv)}
    steps = splits({index: Rank(conv.channels) for index, conv in convs.items()})
    for step in steps:  # its inner layer is then the output before batch norm
        weights |= split_weights(weights, step, np.eye(step.rank))
    network = frozen(graph.split(steps), weights, device)
    sums: dict[int, list[np.ndarray | float]] = defaultdict(lambda: [0.0] * 4)
    for _, rgb in zip(trange(count, desc="measuring", disable=None), batches, strict=False):
        found = network.layers(rgb.requires_grad_())
        total = torch.stack([probe(head, found[n]) for head, n in zip(graph.heads, graph.outputs, strict=True)]).sum()
        for step, slopes in zip(steps, gradients(total, [found[step.inner] for step in steps]), strict=True):
            conv = convs[step.layer]
            parts = _moments(conv, network.block(step.inner).weight, found[conv.inputs[0]].detach(), slopes)
            sums[step.layer] = [
                old + new.double().numpy(force=True) for old, new in zip(sums[step.layer], parts, strict=True)
            ]
    stakes = {}
    for index, own in sums.items():
        effect, *moments = map(np.asarray, own)
        means = (moment / (effect.trace() + 1e-20) for moment in moments)
        stakes[index] = Stakes.of(model.weights[f"{index}.weight"], effect / count, *means)
    return stakes


def choose_ranks(graph: Graph, harms: dict[int, dict[Rank, float]], keep: float) -> dict[int, Rank]:
    """Cut wherever the harm is least for the arithmetic saved, until the share `keep` of it is left."""
    shares = {index: {rank: share(graph, {index: rank}) for rank in own} for index, own in harms.items()}
    ranks = dict.fromkeys(harms, Rank())

    def price(cut: tuple[int, Rank]) -> float:
        index, rank = cut
        saved = shares[index][ranks[index]] - shares[index][rank]
        return (harms[index][rank] - harms[index][ranks[index]]) / saved if saved > 0 else math.inf

    while share(graph, ranks) > keep:
        ranks.update([min(((index, rank) for index, own in harms.items() for rank in own), key=price)])
    return {index: rank for index, rank in ranks.items() if any(rank)}
