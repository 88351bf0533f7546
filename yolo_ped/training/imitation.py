"""How far one network's heads are from another's, and tuning that brings them closer."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from yolo_ped.network.graph import Graph
from yolo_ped.network.layers import IMAGE, Head
from yolo_ped.network.module import Network
from yolo_ped.network.weights import Weights
from yolo_ped.training.optimiser import looked_ahead, orthogonalised

FAINT = 0.05  # where the box of a cell with a lower score lies does not matter
RATE, WARM_UP_STEPS = 4e-4, 10  # a step on one crop would move a kernel by this share of its norm
RATE_POWER = 0.3  # of the crops in a batch

gradients = partial(torch.autograd.grad, materialize_grads=True)  # a cfg may hold layers that no head reads


def frozen(graph: Graph, weights: Weights, device: torch.device) -> Network:
    network = Network(graph).eval().requires_grad_(False)
    network.load(weights)
    return network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]


def _cells(head: Head, logits: Tensor) -> Tensor:
    return logits.float().unflatten(1, (len(head.anchors_px), -1))


def _stakes(cells: Tensor) -> Tensor:
    """How much a small change of each logit matters."""
    chances = cells.detach().sigmoid()
    belief, doubt = chances[:, :, 4:5], chances * (1 - chances)
    box = (2 * belief * (belief > FAINT)).expand_as(cells[:, :, :4])
    return torch.cat([box, doubt[:, :, 4:5], belief * doubt[:, :, 5:]], 2)


def _worth(head: Head) -> float:
    """Large people are few in a crop, and are the nearest."""
    return head.stride**0.5


def probe(head: Head, logits: Tensor) -> Tensor:
    """A random sum, the mean square of whose gradient is the curvature of `divergence`."""
    cells = _cells(head, logits)
    return (cells * (_worth(head) * _stakes(cells)).sqrt() * torch.randn_like(cells)).sum()


def divergence(head: Head, logits: Tensor, original: Tensor) -> Tensor:
    """The score's term is not a square, as that would let a new false box go unpunished."""
    ours, theirs = _cells(head, logits), _cells(head, original)
    squares = _stakes(theirs) * (ours - theirs) ** 2 / 2
    score = cross_entropy(ours[:, :, 4], theirs[:, :, 4].sigmoid(), reduction="sum")
    return _worth(head) * (score + squares[:, :, :4].sum() + squares[:, :, 5:].sum())


def _blended(head: Head, logits: Tensor, mirrored: Tensor) -> Tensor:
    ours, theirs = _cells(head, logits), _cells(head, mirrored).flip(-1)
    theirs[:, :, 0] *= -1
    one, other = (cells[:, :, 4:5].sigmoid() + 1e-12 for cells in (ours, theirs))
    blend = (one * ours + other * theirs) / (one + other)
    blend[:, :, 4:5] = ((one + other) / 2).logit(1e-7)
    return blend.flatten(1, 2)


def both_ways(network: Network, rgb: Tensor) -> list[Tensor]:
    """The mean of what it finds in the images and in their mirror images, which errs less than either."""
    return list(map(_blended, network.graph.heads, network(rgb), network(rgb.flip(3))))


class Tuner:
    """By Muon. The layers before the first split one have nothing to make up for, and their gradients cost most."""

    def __init__(self, network: Network, original: Callable[[Tensor], list[Tensor]], steps: int, bf16: bool) -> None:
        self.network, self._original, self._steps, self._bf16 = network, original, steps, bf16
        indices = list(network.graph.convs)
        tuned = indices[[n < IMAGE for n in indices].index(True) :]
        self._kernels = [network.block(n).weight.requires_grad_() for n in tuned]
        self._momenta = {f"muon.{n}": torch.zeros_like(network.block(n).weight) for n in tuned}

    def state(self) -> dict[str, Tensor]:
        """Its own tensors, so that copying into them restores it."""
        return self.network.state_dict() | self._momenta

    def step(self, rgb: Tensor, step: int) -> None:
        with torch.autocast(rgb.device.type, torch.bfloat16, self._bf16):
            ours, theirs = self.network(rgb), self._original(rgb)
        loss = torch.stack(list(map(divergence, self.network.graph.heads, ours, theirs)))
        rate = RATE * len(rgb) ** RATE_POWER * min((step + 1) / WARM_UP_STEPS, 1 - step / self._steps)
        slopes = gradients(loss.sum(), self._kernels)
        for kernel, momentum, slope in zip(self._kernels, self._momenta.values(), slopes, strict=True):
            update = orthogonalised(looked_ahead(slope, momentum).flatten(1))
            kernel.data -= update.view(kernel.shape) * (rate * kernel.data.norm() / (update.norm() + 1e-12))
