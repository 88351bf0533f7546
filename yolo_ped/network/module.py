"""A Graph as a torch module."""

from collections.abc import Callable
from functools import partial
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from yolo_ped.network.graph import Graph
from yolo_ped.network.layers import IMAGE, LEAKY_SLOPE, Conv, Layer, MaxPool, Reorg, Route, Shortcut, Upsample
from yolo_ped.network.weights import BATCH_NORM_EPSILON, Weights, folded

ACTIVATE: dict[str, Callable[[Tensor], Tensor]] = {
    "linear": lambda x: x,
    "leaky": partial(functional.leaky_relu, negative_slope=LEAKY_SLOPE, inplace=True),
    "relu": torch.relu_,
    "hard_swish": functional.hardswish,
    "mish": functional.mish,
}


class Block(nn.Module):
    """A convolution and its batch norm. The parts have the names that they have in `Weights`."""

    mean: Tensor
    variance: Tensor

    def __init__(self, conv: Conv, normed: bool) -> None:
        super().__init__()
        self.conv, self.normed = conv, normed
        self.weight = nn.Parameter(nn.init.kaiming_uniform_(torch.empty(conv.weight_shape), nonlinearity="linear"))
        self.bias = nn.Parameter(torch.zeros(conv.channels))
        if normed:
            self.scale = nn.Parameter(torch.ones(conv.channels))
            self.register_buffer("mean", torch.zeros(conv.channels))
            self.register_buffer("variance", torch.ones(conv.channels))

    def convolve(self, x: Tensor) -> Tensor:
        conv, bias = self.conv, None if self.normed else self.bias
        return functional.conv2d(x, self.weight, bias, conv.step, conv.padding, 1, conv.groups)

    def forward(self, x: Tensor) -> Tensor:
        x = self.convolve(x)
        if self.normed:
            parts = self.mean, self.variance, self.scale, self.bias
            x = functional.batch_norm(x, *parts, self.training, 0.1, BATCH_NORM_EPSILON)
        return ACTIVATE[self.conv.activation](x)


def _apply(layer: Layer, inputs: list[Tensor]) -> Tensor:
    x = inputs[0]
    match layer:
        case MaxPool(padding=(before, after)):
            if after > before:
                x, before = functional.pad(x, (before, after, before, after), mode="replicate"), 0
            return functional.max_pool2d(x, layer.size, layer.step, before)
        case Route():
            parts = [one.chunk(layer.groups, 1)[layer.group_id] for one in inputs] if layer.groups > 1 else inputs
            return torch.cat(parts, 1) if len(parts) > 1 else parts[0]
        case Shortcut():
            return ACTIVATE[layer.activation](x + inputs[1])
        case Upsample():
            with torch.autocast(x.device.type, enabled=False):  # which would widen a mere copy to FP32
                return functional.interpolate(x, scale_factor=layer.step)
        case Reorg(step=step):
            batch, _, height, width = x.shape
            x = x.reshape(batch, -1, height, step, width, step).permute(0, 3, 5, 1, 2, 4)
            return x.reshape(batch, -1, height // step, width // step)
    return x


class Network(nn.Module):
    """RGB in 0..1 to each head's logits."""

    def __init__(self, graph: Graph, fold: bool = False) -> None:
        super().__init__()
        self.graph = graph
        self.blocks = nn.ModuleDict({str(n): Block(c, c.batch_norm and not fold) for n, c in graph.convs.items()})

    @classmethod
    def for_inference(cls, graph: Graph, weights: Weights) -> "Network":
        network = cls(graph, fold=True)
        pairs = {index: zip(("weight", "bias"), folded(weights, index), strict=True) for index in graph.convs}
        network.load({f"{index}.{part}": array for index, pair in pairs.items() for part, array in pair})
        return network.eval().requires_grad_(False)

    def block(self, index: int) -> Block:
        return cast(Block, self.blocks[str(index)])

    def load(self, weights: Weights) -> None:
        """Take the given arrays, and leave the rest as they are."""
        self.blocks.load_state_dict({name: torch.tensor(array) for name, array in weights.items()}, strict=False)

    def weights(self) -> Weights:
        return {
            name: tensor.float().cpu().contiguous().numpy().copy() for name, tensor in self.blocks.state_dict().items()
        }

    def layers(self, rgb: Tensor, graph: Graph | None = None) -> dict[int, Tensor]:
        """The output of every layer of `graph`: the whole network, or what `Graph.keep` left of it."""
        found = {IMAGE: rgb}
        for index, layer in (graph or self.graph).layers.items():
            inputs = [found[source] for source in layer.inputs]
            found[index] = self.block(index)(inputs[0]) if isinstance(layer, Conv) else _apply(layer, inputs)
        return found

    def forward(self, rgb: Tensor, graph: Graph | None = None) -> list[Tensor]:
        found = self.layers(rgb, graph)
        return [found[index] for index in (graph or self.graph).outputs]


def to_rgb(bgr: Tensor, dtype: torch.dtype = torch.float32) -> Tensor:
    """A batch of OpenCV images as the network's input, channels-last in memory."""
    return bgr.flip(3).permute(0, 3, 1, 2).to(dtype) / 255
