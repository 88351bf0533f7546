"""The steps of the shipped models' recipe that `yolo-ped train` lacks. models/README.md has the recipe.

narrow.py shrink FULL OUT.cfg          a Tiny-YOLOv3-3l with only its first filters, which trains twice as fast
narrow.py widen NARROW OUT.cfg         the full Tiny-YOLOv3-3l that computes the same as NARROW
narrow.py average ONE OTHER OUT.cfg    the mean of a model's weights and those of one fine-tuned from it
narrow.py prune NARROW FAST OUT.cfg    FAST with NARROW's weights, but for its first two layers
"""

import re
import sys
from pathlib import Path

import numpy as np
import torch

from yolo_ped.files import read_text
from yolo_ped.network.cfg import parse_cfg
from yolo_ped.network.facts import assumed_facts
from yolo_ped.network.graph import Graph
from yolo_ped.network.layers import IMAGE, Conv
from yolo_ped.network.model import find_cfg, load_model, save_model
from yolo_ped.network.module import Network

FILTERS = 16, 32, 64, 96, 160, 256, 256, 128, 192, 18, 64, 128, 18, 64, 96, 18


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
    wide, filters = load_model(source), iter(FILTERS)
    text = re.sub(r"filters=\d+", lambda _: f"filters={next(filters)}", wide.cfg)
    graph, weights = parse_cfg(text), {}
    for name, array in wide.weights.items():
        conv = graph.layers[int(name.split(".")[0])]
        kept = array[: conv.channels]
        weights[name] = kept[:, _places(graph, wide.graph, conv.inputs[0])] if array.ndim == 4 else kept
    save_model(Path(out), text, weights, assumed_facts(graph, wide.facts.names))


def average(one: str, other: str, out: str) -> None:
    first, second = load_model(one), load_model(other)
    weights = {name: (array + second.weights[name]) / 2 for name, array in first.weights.items()}
    save_model(Path(out), first.cfg, weights, assumed_facts(first.graph, first.facts.names))


def prune(source: str, stem: str, out: str) -> None:
    """`fast` has no first pool, so its later layers' numbers are one less."""
    narrow, fast = load_model(source), load_model(stem)
    parts = (name.split(".") for name in fast.weights)
    taken = {f"{index}.{part}": narrow.weights[f"{int(index) + 1}.{part}"] for index, part in parts if int(index) > 1}
    save_model(Path(out), fast.cfg, fast.weights | taken, assumed_facts(fast.graph, narrow.facts.names))


if __name__ == "__main__":
    steps = {step.__name__: step for step in (shrink, widen, average, prune)}
    steps[sys.argv[1]](*sys.argv[2:]) if sys.argv[2:] and sys.argv[1] in steps else sys.exit(__doc__)
