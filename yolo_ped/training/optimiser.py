"""Muon for the hidden convolutions and AdamW for the rest, on one schedule."""

import torch
from torch import Tensor, nn

from yolo_ped.training.student import Student

MUON_RATE, MUON_DECAY, MOMENTUM = 0.012, 0.06, 0.9
ADAM_RATE = 0.004
INHERITED_SHARE = 0.1  # of the rate, for layers that start from trained weights
WARM_UP_STEPS = 100
DECAY_SHARE = 0.7  # the last part of a run, over which the rate falls to zero
MAX_GRADIENT_NORM = 10.0
BLOCK_FILTERS = 256  # orthogonalised together; all 1,024 of a wide layer would take a third of a step on a CPU


def orthogonalised(matrix: Tensor) -> Tensor:
    """With equal singular values and rows of about unit length, by Muon's Newton-Schulz steps (Jordan et al., 2024)."""
    tall = matrix.shape[0] > matrix.shape[1]
    x = matrix.T if tall else matrix
    x = x / (x.norm() + 1e-7)
    for _ in range(4):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x.T * (x.shape[1] / x.shape[0]) ** 0.5 if tall else x


def looked_ahead(slope: Tensor, momentum: Tensor) -> Tensor:
    """Nesterov's direction. It updates `momentum`."""
    return slope.lerp(momentum.lerp_(slope, 1 - MOMENTUM), MOMENTUM)


class Optimiser:
    def __init__(self, student: Student, inherited: list[nn.Parameter], rate: float, bf16: bool) -> None:
        self._dtype = torch.bfloat16 if bf16 else torch.float32
        self._parameters = list(student.parameters())
        graph, slow = student.network.graph, set(inherited)
        logits = {head.inputs[0] for head in graph.heads}
        hidden = [n for n, conv in graph.convs.items() if n and n not in logits and conv.groups == 1]
        kernels = [student.network.block(n).weight for n in hidden]
        self._momenta = {weight: torch.zeros_like(weight) for weight in kernels}
        self._shares = {p: rate * (INHERITED_SHARE if p in slow else 1) for p in self._parameters}
        rest = [p for p in self._parameters if p not in self._momenta]
        groups = [
            {"params": [p for p in rest if self._shares[p] == s], "share": s}
            for s in sorted(set(self._shares.values()))
        ]
        self._adam = torch.optim.AdamW(groups, betas=(0.9, 0.99), weight_decay=0.0)

    @torch.no_grad()
    def step(self, step: int, progress: float) -> None:
        schedule = min(max((step + 1) / WARM_UP_STEPS, progress * 20), 1, (1 - progress) / DECAY_SHARE)
        nn.utils.clip_grad_norm_(self._parameters, MAX_GRADIENT_NORM)
        for group in self._adam.param_groups:
            group["lr"] = ADAM_RATE * schedule * group["share"]
        self._adam.step()
        for weight, momentum in self._momenta.items():
            if weight.grad is None:
                continue
            ahead = looked_ahead(weight.grad, momentum).permute(0, 2, 3, 1)
            update = torch.cat([orthogonalised(part) for part in ahead.flatten(1).to(self._dtype).split(BLOCK_FILTERS)])
            rate = MUON_RATE * schedule * self._shares[weight]
            weight.mul_(1 - rate * MUON_DECAY).add_(update.reshape(ahead.shape).permute(0, 3, 1, 2), alpha=-rate)
        for parameter in self._parameters:
            parameter.grad = None

    def state(self) -> dict[str, Tensor]:
        adam = self._adam.state_dict()["state"]
        flat = {f"adam.{index}.{name}": value for index, values in adam.items() for name, value in values.items()}
        return flat | {f"muon.{index}": momentum for index, momentum in enumerate(self._momenta.values())}

    def restore(self, state: dict[str, Tensor]) -> None:
        for index, momentum in enumerate(self._momenta.values()):
            momentum.copy_(state[f"muon.{index}"])
        adam = self._adam.state_dict()
        for key, value in state.items():
            if key.startswith("adam."):
                _, number, name = key.split(".")
                adam["state"].setdefault(int(number), {})[name] = value
        self._adam.load_state_dict(adam)
