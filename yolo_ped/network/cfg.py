"""Darknet cfg text to a Graph."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from yolo_ped.errors import InputError
from yolo_ped.network.graph import Graph
from yolo_ped.network.layers import ACTIVATIONS, IMAGE, Conv, Head, Layer, MaxPool, Reorg, Route, Shortcut, Upsample

MAX_WEIGHTS = 500_000_000
# Options that change what a layer computes, which we run only at Darknet's default.
FIXED = {"dilation": 1, "antialiasing": 0, "binary": 0, "xnor": 0, "new_coords": 0, "coords": 4, "maxpool_depth": 0}
FIXED |= {"reverse": 0, "scale": 1, "flipped": 0}
UNSUPPORTED = ("stride_x", "stride_y", "share_index", "weights_type", "tree")


class _LineError(Exception):
    def __init__(self, line: int, cause: str) -> None:
        super().__init__(f"{line}: {cause}")


@dataclass(frozen=True)
class _Section:
    name: str
    line: int
    options: dict[str, tuple[str, int]] = field(default_factory=dict)  # value and line

    def require(self, holds: bool, cause: str, key: str = "") -> None:
        if not holds:
            raise _LineError(self.options.get(key, ("", self.line))[1], f"[{self.name}] {cause}")

    def numbers(self, key: str, kind: Callable[[str], Any], default: list | None = None) -> list:
        if key not in self.options:
            self.require(default is not None, f"needs {key}")
            return default or []
        text, line = self.options[key]
        try:
            values = [kind(part) for part in text.rstrip(",").split(",")]
        except ValueError:
            raise _LineError(line, f"{key}={text} is not {'whole ' * (kind is int)}numbers") from None
        self.require(all(map(math.isfinite, values)), f"{key} is not finite", key)
        return values

    def number(self, key: str, default: float | None = None, least: float = 1, kind: type = int) -> Any:
        values = self.numbers(key, kind, None if default is None else [default])
        self.require(len(values) == 1 and values[0] >= least, f"{key} must be one number, at least {least}", key)
        return values[0]

    def activation(self, default: str) -> str:
        name = self.options.get("activation", (default,))[0].lower().replace("hardswish", "hard_swish")
        self.require(name in ACTIVATIONS, f"activation {name} is not one of {', '.join(ACTIVATIONS)}", "activation")
        return name


def _sections(text: str) -> list[_Section]:
    sections: list[_Section] = []
    for number, raw in enumerate(text.splitlines(), 1):
        line = "".join(raw.replace(";", "#").partition("#")[0].split())
        key, equals, value = line.partition("=")
        if line.startswith("[") and line.endswith("]"):
            sections.append(_Section(line[1:-1].lower(), number))
        elif equals and sections:
            if sections[-1].options.setdefault(key.lower(), (value, number))[0] != value:
                raise _LineError(number, f"{key} is given twice, with different values")
        elif line:
            raise _LineError(number, f"expected [section] or key=value, found {raw.strip()[:40]!r}")
    return sections


def _sources(section: _Section, key: str, count: int) -> tuple[int, ...]:
    sources = tuple(n + count if n < 0 else n for n in section.numbers(key, int))
    section.require(all(0 <= n < count for n in sources), f"{key} must name earlier layers", key)
    return sources


def _conv(section: _Section, previous: tuple[int], source: Layer) -> Conv:
    filters, size, step = section.number("filters"), section.number("size", 1), section.number("stride", 1)
    groups = section.number("groups", 1)
    padding = size // 2 if section.number("pad", 0, 0) else section.number("padding", 0, 0)
    section.require(2 * padding + 1 == size, "needs an odd size and pad=1")
    section.require(not (filters % groups or source.channels % groups), "groups must divide the channels", "groups")
    normed, activation = bool(section.number("batch_normalize", 0, 0)), section.activation("logistic")
    return Conv(
        previous, filters, source.stride * step, source.channels, (size, size), step, groups, normed, activation
    )


def _head(section: _Section, previous: tuple[int], source: Layer) -> Head:
    region = section.name == "region"
    sizes = [n * (source.stride if region else 1) for n in section.numbers("anchors", float)]
    section.require(len(sizes) % 2 == 0 and min(sizes) > 0, "anchors must be positive pairs", "anchors")
    pairs = list(zip(sizes[::2], sizes[1::2], strict=True))
    mask = section.numbers("mask", int, list(range(len(pairs))))
    section.require(all(0 <= n < len(pairs) for n in mask), f"mask must pick from the {len(pairs)} anchors", "mask")
    classes = section.number("classes", 20)
    needed = len(mask) * (5 + classes)
    section.require(source.channels == needed, f"needs filters={needed} before it, found {source.channels}")
    softmax = region and bool(section.number("softmax", 0, 0))
    scale = section.number("scale_x_y", 1.0, kind=float)
    return Head(previous, needed, source.stride, tuple(pairs[n] for n in mask), classes, scale, softmax)


def _layer(section: _Section, layers: dict[int, Layer]) -> Layer:
    count = len(layers) - 1
    previous, source = (count - 1,), layers[count - 1]
    for key, value in FIXED.items():
        section.require(section.numbers(key, float, [value]) == [value], f"supports only {key}={value}", key)
    for key in UNSUPPORTED:
        section.require(key not in section.options, f"{key} is not supported", key)
    match section.name:
        case "convolutional" | "conv":
            return _conv(section, previous, source)
        case "yolo" | "region":
            return _head(section, previous, source)
        case "maxpool" | "max":
            step = section.number("stride", 1)
            size = section.number("size", step)
            section.require(section.number("padding", size - 1, 0) == size - 1, "padding must be size - 1", "padding")
            return MaxPool(previous, source.channels, source.stride * step, size, step)
        case "route":
            inputs = _sources(section, "layers", count)
            groups, group_id = section.number("groups", 1), section.number("group_id", 0, 0)
            section.require(len({layers[n].stride for n in inputs}) == 1, "joins layers of different sizes", "layers")
            divides = group_id < groups and not any(layers[n].channels % groups for n in inputs)
            section.require(divides, "groups must divide the channels and exceed group_id", "groups")
            channels = sum(layers[n].channels for n in inputs) // groups
            return Route(inputs, channels, layers[inputs[0]].stride, groups, group_id)
        case "shortcut":
            inputs = previous + _sources(section, "from", count)
            alike = len(inputs) == 2 and len({(layers[n].channels, layers[n].stride) for n in inputs}) == 1
            section.require(alike, "must add one layer of the same shape", "from")
            return Shortcut(inputs, source.channels, source.stride, section.activation("linear"))
        case "upsample":
            step = section.number("stride", 2)
            section.require(source.stride % step == 0, "would be finer than the image", "stride")
            return Upsample(previous, source.channels, source.stride // step, step)
        case "reorg":
            step = section.number("stride", 1)
            section.require(source.channels % step**2 == 0, "stride squared must divide the channels", "stride")
            return Reorg(previous, source.channels * step**2, source.stride * step, step)
        case "dropout":
            return Route(previous, source.channels, source.stride)
    raise _LineError(section.line, f"section [{section.name}] is not supported")


def parse_cfg(text: str, source: str = "cfg") -> Graph:
    """`source` names the text in errors."""
    layers = {IMAGE: Layer((), 3, 1)}
    try:
        sections = _sections(text)
        if not sections or sections[0].name not in ("net", "network"):
            raise InputError(f"{source}: not a Darknet cfg: it must start with [net]")
        sections[0].require(sections[0].number("channels", 3) == 3, "supports only channels=3", "channels")
        for index, section in enumerate(sections[1:]):
            layers[index] = _layer(section, layers)
    except _LineError as error:
        raise InputError(f"{source}:{error}") from None
    del layers[IMAGE]
    heads = {index: layer for index, layer in layers.items() if isinstance(layer, Head)}
    if len({head.classes for head in heads.values()}) != 1:
        raise InputError(f"{source}: needs [yolo] or [region] sections, all with the same classes")
    graph = Graph(layers, tuple(sorted(heads, key=lambda index: -heads[index].stride)))
    if graph.weight_count > MAX_WEIGHTS:
        raise InputError(f"{source}: {graph.weight_count:,} weights; the limit is {MAX_WEIGHTS:,}")
    return graph


def with_classes(text: str, classes: int) -> str:
    """The cfg, rewritten for another number of classes."""
    lines, sections = text.splitlines(), _sections(text)
    graph = parse_cfg(text)
    for index, head in zip(graph.outputs, graph.heads, strict=True):
        conv, yolo = sections[index], sections[index + 1]
        lines[conv.options["filters"][1] - 1] = f"filters={len(head.anchors_px) * (5 + classes)}"
        if "classes" in yolo.options:
            lines[yolo.options["classes"][1] - 1] = ""
        lines[yolo.line - 1] += f"\nclasses={classes}"
    return "\n".join(lines) + "\n"
