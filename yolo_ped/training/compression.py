"""Lower the ranks of a model's kernels where its boxes depend on them least, then tune it to imitate the original."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy
from tqdm import trange

from yolo_ped.errors import InputError
from yolo_ped.network.factoring import joined, split, worthwhile_ranks
from yolo_ped.network.graph import Graph, inner
from yolo_ped.network.layers import Head
from yolo_ped.network.model import Model
from yolo_ped.network.module import Network, to_rgb
from yolo_ped.network.weights import BATCH_NORM_EPSILON, Weights, norm_gain
from yolo_ped.offline.labels import LabelSet
from yolo_ped.training.crops import Cropper
from yolo_ped.training.optimiser import MOMENTUM, orthogonalised
from yolo_ped.training.photos import PhotoStore

PHOTOS, MEMORY_BYTES = 5000, 4e9
BATCH, CROP_PX, CONTEXT = 4, 384, 8.0  # with smaller crops, large people are forgotten
MEASURED_BATCHES = 100
FAINT = 0.05  # where the box of a cell with a lower score lies does not matter
DAMPING = 1e-3  # so that no direction counts for nothing
RATE, WARM_UP_STEPS = 6e-4, 10  # a step moves a kernel by this share of its norm

_gradients = partial(torch.autograd.grad, materialize_grads=True)  # a cfg may hold layers that no head reads


@dataclass(frozen=True)
class Directions:
    """Of a layer's outputs, the one that matters most first."""

    down: np.ndarray
    up: np.ndarray
    harm: np.ndarray  # of dropping each
    mean: np.ndarray  # of the outputs, which is kept whole


def _batches(labels: LabelSet) -> Iterator[Tensor]:
    rng = np.random.default_rng(0)
    peopled = next(photo for photo in labels.photos if not photo.crowd.all())
    photos = peopled, *(labels.photos[n] for n in rng.permutation(len(labels.photos))[:PHOTOS])
    cropper = Cropper(PhotoStore(photos, MEMORY_BYTES), [], [], CROP_PX, CONTEXT)
    while True:
        yield to_rgb(torch.from_numpy(np.stack([cropper.crop(rng)[0] for _ in range(BATCH)])))


def _network(graph: Graph, weights: Weights) -> Network:
    network = Network(graph)
    network.load(weights)
    return network.eval().requires_grad_(False).to(memory_format=torch.channels_last)  # type: ignore[call-overload]


def _cells(head: Head, logits: Tensor) -> Tensor:
    return logits.unflatten(1, (len(head.anchors_px), -1))


def _stakes(cells: Tensor) -> Tensor:
    """How much a small change of each logit matters."""
    chances = cells.detach().sigmoid()
    belief, doubt = chances[:, :, 4:5], chances * (1 - chances)
    box = (2 * belief * (belief > FAINT)).expand_as(cells[:, :, :4])
    return torch.cat([box, doubt[:, :, 4:5], belief * doubt[:, :, 5:]], 2)


def _worth(head: Head) -> float:
    """Large people are few in a crop, and are the nearest."""
    return head.stride**0.5


def _probe(head: Head, logits: Tensor) -> Tensor:
    """A random sum, the mean square of whose gradient is the curvature of `_divergence`."""
    cells = _cells(head, logits)
    return (cells * (_worth(head) * _stakes(cells)).sqrt() * torch.randn_like(cells)).sum()


def _divergence(head: Head, logits: Tensor, original: Tensor) -> Tensor:
    """The score's term is not a square, as that would let a new false box go unpunished."""
    ours, theirs = _cells(head, logits), _cells(head, original)
    squares = _stakes(theirs) * (ours - theirs) ** 2 / 2
    score = cross_entropy(ours[:, :, 4], theirs[:, :, 4].sigmoid(), reduction="sum")
    return _worth(head) * (score + squares[:, :, :4].sum() + squares[:, :, 5:].sum())


def _directions(model: Model, batches: Iterator[Tensor], count: int) -> dict[int, Directions]:
    """A direction matters by how much the layer's output varies along it, times how much the heads then change."""
    graph = model.graph
    unmixed = {n: (np.eye(conv.channels),) * 2 for n, conv in graph.convs.items() if worthwhile_ranks(conv)}
    network = _network(*split(graph, model.weights, unmixed))  # its inner layers are the outputs before batch norm
    sums = {index: torch.zeros(2, *eye.shape, dtype=torch.float64) for index, (eye, _) in unmixed.items()}
    firsts = {index: torch.zeros(len(eye), dtype=torch.float64) for index, (eye, _) in unmixed.items()}
    for _, rgb in zip(trange(count, desc="measuring", disable=None), batches, strict=False):
        found = network.layers(rgb.requires_grad_())
        probe = torch.stack([_probe(head, found[n]) for head, n in zip(graph.heads, graph.outputs, strict=True)]).sum()
        outputs = [found[inner(index)] for index in sums]
        for index, *pair in zip(sums, outputs, _gradients(probe, outputs), strict=True):
            values, slopes = (part.detach().permute(0, 2, 3, 1).flatten(0, 2) for part in pair)
            weighted = values.T * slopes.square().sum(1)
            sums[index] += torch.stack([weighted @ values, slopes.T @ slopes])
            firsts[index] += weighted.sum(1)
    directions = {}
    for index, (square, effect) in sums.items():
        weight = effect.trace() + 1e-30
        mean = firsts[index] / weight
        root = torch.linalg.cholesky(effect + DAMPING * weight / len(effect) * torch.eye(len(effect)))
        harm, axes = (part.flip(-1) for part in torch.linalg.eigh(root.T @ (square / weight - mean.outer(mean)) @ root))
        down, up = axes.T @ root.T, torch.linalg.solve(root.T, axes)
        balance = (up.norm(dim=0) / down.norm(dim=1)).sqrt()  # puts the two factors at one scale
        directions[index] = Directions(*(part.numpy() for part in (down * balance[:, None], up / balance, harm, mean)))
    return directions


def _share(graph: Graph, ranks: dict[int, int]) -> float:
    return graph.factored(ranks).bflops(1, 1) / graph.bflops(1, 1)


def choose_ranks(graph: Graph, harms: dict[int, np.ndarray], keep: float) -> dict[int, int]:
    """Cut wherever the harm is least for the arithmetic saved, until the share `keep` of it is left."""
    ranks: dict[int, int] = {}

    def price(cut: tuple[int, int]) -> float:
        index, rank = cut
        return harms[index][rank : ranks.get(index)].sum() / (_share(graph, ranks) - _share(graph, ranks | dict([cut])))

    while _share(graph, ranks) > keep:
        cuts = [(n, rank) for n in harms for rank in worthwhile_ranks(graph.convs[n]) if rank < ranks.get(n, math.inf)]
        ranks.update([min(cuts, key=price)])
    return dict(sorted(ranks.items()))


def _tune(network: Network, original: Network, batches: Iterator[Tensor], steps: int) -> None:
    """By Muon. The layers before the first split one have nothing to make up for, and their gradients cost most."""
    indices = list(network.graph.convs)
    kernels = [network.block(n).weight.requires_grad_() for n in indices[[n < 0 for n in indices].index(True) :]]
    momenta = [torch.zeros_like(kernel) for kernel in kernels]
    for step, rgb in zip(trange(steps, desc="tuning", disable=None), batches, strict=False):
        loss = torch.stack(list(map(_divergence, network.graph.heads, network(rgb), original(rgb))))
        rate = RATE * min((step + 1) / WARM_UP_STEPS, 1 - step / steps)
        for kernel, momentum, slope in zip(kernels, momenta, _gradients(loss.sum(), kernels), strict=True):
            update = orthogonalised(slope.lerp(momentum.lerp_(slope, 1 - MOMENTUM), MOMENTUM).flatten(1))
            kernel.data -= update.view(kernel.shape) * (rate * kernel.data.norm() / (update.norm() + 1e-12))


def _renormed(graph: Graph, weights: Weights, batches: Iterator[Tensor]) -> Weights:
    """The same function, with batch norm holding the layers' new statistics, so that training can go on from it."""
    network, weights = _network(graph, weights), dict(weights)
    blocks = {index: network.block(index) for index, conv in graph.convs.items() if conv.batch_norm}
    samples = [
        [torch.var_mean(block.convolve(found[block.conv.inputs[0]]), (0, 2, 3)) for block in blocks.values()]
        for found in map(network.layers, batches)
    ]
    for index, own in zip(blocks, zip(*samples, strict=True), strict=True):
        variance, mean = (torch.stack(part).mean(0).numpy() for part in zip(*own, strict=True))
        gain = norm_gain(weights, index)
        weights[f"{index}.bias"] = weights[f"{index}.bias"] + gain * (mean - weights[f"{index}.mean"])
        weights[f"{index}.scale"] = gain * np.sqrt(variance + BATCH_NORM_EPSILON)
        weights[f"{index}.mean"], weights[f"{index}.variance"] = mean, variance
    return weights


def compress(model: Model, labels: LabelSet, keep: float, steps: int) -> tuple[Weights, dict[int, int]]:
    """New weights for the same cfg, and their ranks. The labels only say where to cut crops."""
    graph = model.graph
    least = _share(graph, {n: choices[0] for n, conv in graph.convs.items() if (choices := worthwhile_ranks(conv))})
    if keep < least:
        raise InputError(f"--keep {keep:g}: this network needs at least {math.ceil(100 * least) / 100:g}")
    torch.manual_seed(0)
    batches, count = _batches(labels), min(MEASURED_BATCHES, steps)
    directions = _directions(model, batches, count)
    ranks = choose_ranks(graph, {index: own.harm for index, own in directions.items()}, keep)
    maps = {index: (directions[index].down[:rank], directions[index].up[:, :rank]) for index, rank in ranks.items()}
    weights = dict(model.weights)
    for index, (down, up) in maps.items():
        mean = directions[index].mean
        weights[f"{index}.mean"] = (weights[f"{index}.mean"] - mean + up @ down @ mean).astype(np.float32)
    network = _network(*split(graph, weights, maps))
    _tune(network, _network(graph, model.weights), batches, steps)
    return _renormed(graph, joined(graph, network.weights()), islice(batches, count)), ranks
