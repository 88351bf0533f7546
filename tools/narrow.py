"""The steps of the shipped models' recipe that `yolo-ped train` lacks. models/README.md has the recipe.

narrow.py cfg OUT.cfg              write Tiny-YOLOv3-3l with fewer filters, which trains three times as fast
narrow.py train ARGUMENT...        `yolo-ped train`, with two shortcuts for its full-resolution layers
narrow.py widen NARROW OUT.cfg     the full Tiny-YOLOv3-3l that computes the same as NARROW
narrow.py shrink FULL OUT.cfg      the filters of FULL that fit OUT.cfg, which `cfg` wrote
narrow.py prune NARROW OUT.cfg [FAST]   NARROW's weights in the network of `fast`, but for FAST's first two layers
"""

import re
import sys
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from yolo_ped.cli.main import main
from yolo_ped.files import read_text
from yolo_ped.network.cfg import parse_cfg
from yolo_ped.network.facts import assumed_facts
from yolo_ped.network.graph import Graph
from yolo_ped.network.layers import IMAGE, Conv
from yolo_ped.network.model import find_cfg, load_model, save_model
from yolo_ped.network.module import ACTIVATE, Network, _apply
from yolo_ped.network.weights import BATCH_NORM_EPSILON
from yolo_ped.training.optimiser import Optimiser

FILTERS = 16, 32, 64, 96, 160, 256, 256, 128, 192, 18, 64, 128, 18, 64, 96, 18
POOLED_FIRST = 0, 2, 4
FREEZE_AT = 0.25  # of the run; the first layer has settled by then


def cfg(out: str) -> None:
    filters = iter(FILTERS)
    Path(out).write_text(re.sub(r"filters=\d+", lambda _: f"filters={next(filters)}", read_text(find_cfg("default"))))


def _layers(network: Network, rgb: Tensor) -> dict[int, Tensor]:
    """A pool commutes with a batch norm of positive scale, which then has a quarter of the pixels to work on."""
    found = {IMAGE: rgb}
    for index, layer in network.graph.layers.items():
        if index in POOLED_FIRST and isinstance(layer, Conv) and layer.step == 1:
            block = network.block(index)
            block.scale.data.clamp_(min=0.02)
            x = functional.max_pool2d(functional.conv2d(found[index - 1], block.weight, padding=1), 2)
            parts = block.mean, block.variance, block.scale, block.bias
            x = functional.batch_norm(x, *parts, block.scale.requires_grad, 0.1, BATCH_NORM_EPSILON)
            found[index + 1] = ACTIVATE[layer.activation](x)
        elif index not in found:
            inputs = [found[source] for source in layer.inputs]
            found[index] = network.block(index)(inputs[0]) if isinstance(layer, Conv) else _apply(layer, inputs)
    return found


def train(*arguments: str) -> None:
    layers, step = Network.layers, Optimiser.step

    def freezing(optimiser: Optimiser, number: int, progress: float) -> None:
        step(optimiser, number, progress)
        for parameter in optimiser._parameters[:3]:
            parameter.requires_grad_(progress < FREEZE_AT)

    Network.layers = lambda network, rgb, *rest: (
        _layers(network, rgb) if network.training else layers(network, rgb, *rest)
    )
    Optimiser.step = freezing
    sys.exit(main(["train", *arguments]))


def _places(narrow: Graph, wide: Graph, index: int) -> np.ndarray:
    """Where each channel of a narrow layer lies in the wide one."""
    if index == IMAGE:
        return np.arange(3)
    layer = narrow.layers[index]
    if isinstance(layer, Conv):
        return np.arange(layer.channels)
    starts = np.cumsum([0, *(wide.layers[source].channels for source in layer.inputs)])
    return np.concatenate([_places(narrow, wide, n) + start for n, start in zip(layer.inputs, starts, strict=False)])


def widen(source: str, out: str) -> None:
    """New filters are random, and no old filter reads them yet."""
    torch.manual_seed(0)
    narrow, text = load_model(source), read_text(find_cfg("default"))
    graph = parse_cfg(text)
    weights = Network(graph).weights()
    for name, old in narrow.weights.items():
        new = weights[name]
        if old.ndim == 4:
            new *= old.std() / new.std() * (old[0].size / new[0].size) ** 0.5
            new[: len(old)] = 0
            new[: len(old), _places(narrow.graph, graph, graph.layers[int(name.split(".")[0])].inputs[0])] = old
        else:
            new[:] = np.median(old)
            new[: len(old)] = old
    save_model(Path(out), text, weights, assumed_facts(graph, narrow.facts.names))


def shrink(source: str, out: str) -> None:
    """The inverse of `widen`."""
    wide, text = load_model(source), read_text(Path(out))
    graph, weights = parse_cfg(text), {}
    for name, array in wide.weights.items():
        conv = graph.layers[int(name.split(".")[0])]
        kept = array[: conv.channels]
        weights[name] = kept[:, _places(graph, wide.graph, conv.inputs[0])] if array.ndim == 4 else kept
    save_model(Path(out), text, weights, assumed_facts(graph, wide.facts.names))


def prune(source: str, out: str, stem: str | None = None) -> None:
    """`fast` has no first pool, so the later layers' numbers are one less."""
    narrow, text = load_model(source), read_text(find_cfg("fast"))
    parts = (name.split(".") for name in narrow.weights)
    weights = {f"{max(int(index) - 1, 0)}.{part}": narrow.weights[f"{index}.{part}"] for index, part in parts}
    if stem:
        weights |= {name: array for name, array in load_model(stem).weights.items() if name.startswith(("0.", "1."))}
    save_model(Path(out), text, weights, assumed_facts(parse_cfg(text), narrow.facts.names))


if __name__ == "__main__":
    steps = {step.__name__: step for step in (cfg, train, widen, shrink, prune)}
    steps[sys.argv[1]](*sys.argv[2:]) if sys.argv[2:] and sys.argv[1] in steps else sys.exit(__doc__)
