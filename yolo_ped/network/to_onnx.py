"""A Graph as an ONNX model of one input size, in floats or as INT8 (QDQ). It needs no torch.

The input `bgr` is an OpenCV image, uint8 (1, height, width, 3). The outputs are the heads' logits in FP32.
"""

from itertools import product
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from yolo_ped.network.graph import Graph
from yolo_ped.network.layers import IMAGE, LEAKY_SLOPE, Conv, Layer, MaxPool, Reorg, Route, Shortcut, Upsample
from yolo_ped.network.model import Model
from yolo_ped.network.weights import folded

# Runtimes recognise different INT8 patterns. ONNX Runtime stays in integers only if every node's output is rounded.
# OpenVINO would do all that rounding, where it can fuse a whole layer. TensorRT also needs zero points of 0.
PRECISIONS = ("fp32", "fp16", "int8-onnxruntime", "int8-openvino", "int8-tensorrt")
NARROW = 32  # channels. With more, the parts of a pool cost two threads more than they save

Starts = tuple[int | None, ...]  # the first row and column of a part; None for all of them


def shared_ranges(graph: Graph, ranges: dict[int, tuple[float, float]]) -> dict[int, tuple[float, float]]:
    """One range for all the layers that only move each other's values, so that pools and routes stay in integers.

    Give it the whole graph: every head set then rounds alike.
    """
    family = {index: {index} for index in [IMAGE, *graph.layers]}
    for index, layer in graph.layers.items():
        if not isinstance(layer, Conv | Shortcut):
            joined = family[index].union(*(family[source] for source in layer.inputs))
            family.update(dict.fromkeys(joined, joined))
    # Only the layers that are computed on count: a pool never passes on its input's lowest values.
    read = {source for layer in graph.layers.values() if isinstance(layer, Conv | Shortcut) for source in layer.inputs}
    ranges = ranges | {IMAGE: (0.0, 1.0)}
    bounds = {
        index: [0.0, *(bound for n in members & read for bound in ranges[n])] for index, members in family.items()
    }
    return {index: (min(values), max(*values, 1e-6)) for index, values in bounds.items()}


def _whole(kernel: np.ndarray) -> np.ndarray:
    """Each tap's rounding error is carried to the next. Neighbouring cells are alike, so the two nearly cancel."""
    if kernel.shape[2:] == (1, 1):
        return np.rint(kernel)
    totals = np.rint(kernel.reshape(len(kernel), -1).cumsum(axis=1, dtype=np.float64))
    return np.diff(totals, prepend=0).reshape(kernel.shape)


class _Builder:
    def __init__(self, model: Model, width: int, height: int, precision: str) -> None:
        self.model, self.width, self.height, self.precision = model, width, height, precision
        self.real = np.float16 if precision == "fp16" else np.float32
        self.ranges = shared_ranges(model.graph, model.facts.ranges) if precision.startswith("int8") else {}
        first = model.graph.layers[0]
        self.reads_bgr = isinstance(first, Conv) and first.groups == 1  # then its kernel is flipped, not the image
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []
        self.names = {IMAGE: self.image()}  # of each layer's output
        self.parts: dict[tuple[int, Starts], str] = {}

    def op(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        names = []
        for value in inputs:
            if not isinstance(value, str):
                self.constants.append(numpy_helper.from_array(np.asarray(value), f"constant{len(self.constants)}"))
                value = self.constants[-1].name
            names.append(value)
        name = f"{kind}{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, names, [name], name, **attributes))
        return name

    def step(self, low: float, high: float) -> tuple[np.float32, np.integer]:
        """The scale and zero point for a range."""
        if self.precision == "int8-tensorrt":
            return np.float32(max(-low, high) / 127), np.int8(0)
        return np.float32((high - low) / 255), np.uint8(round(-low / (high - low) * 255))

    def rounded(self, x: str, bounds: tuple[float, float] | None) -> str:
        if bounds is None:
            return x
        return self.op("DequantizeLinear", self.op("QuantizeLinear", x, *self.step(*bounds)), *self.step(*bounds))

    def image(self) -> str:
        """OpenVINO reduces these nodes to nothing. Given a bare DequantizeLinear, it runs the first layer in floats."""
        real = self.op("Cast", "bgr", to=helper.np_dtype_to_tensor_dtype(np.dtype(self.real)))
        planes = self.op("Mul", self.op("Transpose", real, perm=[0, 3, 1, 2]), self.real(1 / 255))
        return self.rounded(
            planes if self.reads_bgr else self.op("Gather", planes, [2, 1, 0], axis=1), self.ranges.get(IMAGE)
        )

    def conv(self, index: int, conv: Conv, x: str, **window: list[int]) -> str:
        kernel, bias = folded(self.model.weights, index)
        if conv.inputs == (IMAGE,) and self.reads_bgr:
            kernel = kernel[:, ::-1]
        operands: tuple[Any, Any] = kernel.astype(self.real, copy=False), bias.astype(self.real)
        if self.ranges:
            input_step = self.step(*self.ranges[conv.inputs[0]])[0]
            # x86 without VNNI sums pairs of products in 16 bits, which 8-bit weights would overflow on bright
            # pixels, and on an inner layer, whose zero is stored as about 128.
            most = 63 if conv.inputs[0] <= IMAGE else 127
            # The second term keeps the bias of a dead channel within 32 bits.
            steps = np.maximum(np.abs(kernel).max(axis=(1, 2, 3)) / most, (np.abs(bias) + 1e-6) / input_step / 2.0**24)
            whole = _whole(kernel / steps[:, None, None, None]).clip(-most, most).astype(np.int8)
            kernel_in = self.op("DequantizeLinear", whole, steps, np.zeros(len(steps), np.int8), axis=0)
            if self.precision != "int8-tensorrt":
                steps = steps * input_step
                operands = kernel_in, self.op("DequantizeLinear", np.rint(bias / steps).astype(np.int32), steps, axis=0)
            else:
                operands = kernel_in, bias
        window = {"kernel_shape": [*conv.window], "strides": [conv.step] * 2, "pads": [*conv.padding] * 2} | window
        x = self.op("Conv", x, *operands, group=conv.groups, **window)
        if self.precision == "int8-onnxruntime" and conv.activation == "leaky":
            low, high = self.ranges[index]
            x = self.rounded(x, (min(max(low, self.model.facts.ranges[index][0]), 0) / LEAKY_SLOPE, high))
        return self.activate(x, conv.activation)

    def part(self, index: int, starts: Starts) -> str:
        """Every second row and column of a convolution, in integers. Padding picks them, or the factor before."""
        if (index, starts) not in self.parts:
            conv = self.model.graph.convs[index]
            row, column = (start if side == 1 else None for start, side in zip(starts, conv.window, strict=True))
            x = self.names[source := conv.inputs[0]]
            if (row, column) != (None, None):
                x = self.op("DequantizeLinear", self.part(source, (row, column)), *self.step(*self.ranges[source]))
            axes = [
                (1, pad, pad) if start is None or not pad else (2, 1 - start, start)
                for start, pad in zip(starts, conv.padding, strict=True)
            ]
            strides, before, after = map(list, zip(*axes, strict=True))
            x = self.conv(index, conv, x, strides=strides, pads=before + after)
            self.parts[index, starts] = self.op("QuantizeLinear", x, *self.step(*self.ranges[index]))
        return self.parts[index, starts]

    def pooled(self, index: int) -> str:
        """A convolution and its pool, as the greatest of four parts, taken in integers."""
        parts = [self.part(index, starts) for starts in product((0, 1), repeat=2)]
        return self.op("DequantizeLinear", self.op("Max", *parts), *self.step(*self.ranges[index]))

    def activate(self, x: str, activation: str) -> str:
        match activation:
            case "leaky":
                return self.op("LeakyRelu", x, alpha=LEAKY_SLOPE)
            case "relu":
                return self.op("Relu", x)
            case "hard_swish":
                return self.op("HardSwish", x)
            case "mish":
                return self.op("Mul", x, self.op("Tanh", self.op("Softplus", x)))
        return x

    def layer(self, index: int, layer: Layer, inputs: list[str]) -> str:
        x = inputs[0]
        height, width = self.height // layer.stride, self.width // layer.stride
        match layer:
            case Conv():
                return self.conv(index, layer, x)
            case MaxPool(padding=(before, after)):
                pads = [before, before, after, after]
                return self.op("MaxPool", x, kernel_shape=[layer.size] * 2, strides=[layer.step] * 2, pads=pads)
            case Route():
                if layer.groups > 1:
                    sizes = [self.model.graph.layers[n].channels // layer.groups for n in layer.inputs]
                    inputs = [
                        self.op("Slice", one, [size * layer.group_id], [size * (layer.group_id + 1)], [1])
                        for one, size in zip(inputs, sizes, strict=True)
                    ]
                return self.op("Concat", *inputs, axis=1) if len(inputs) > 1 else inputs[0]
            case Shortcut():
                return self.activate(self.op("Add", *inputs), layer.activation)
            case Upsample(step=step):
                scales = np.array([1, 1, step, step], np.float32)
                return self.op(
                    "Resize", x, "", scales, coordinate_transformation_mode="asymmetric", nearest_mode="floor"
                )
            case Reorg(step=step):
                planes = self.op("Reshape", x, [-1, height * step, step, width * step, step])
                return self.op("Reshape", self.op("Transpose", planes, perm=[2, 4, 0, 1, 3]), [1, -1, height, width])
        return x


def _is_narrow_pool(graph: Graph, pool: Layer) -> bool:
    """Whether it halves a 3x3 convolution, perhaps factored, that nothing else reads. OpenVINO pools those slowly."""
    if not (isinstance(pool, MaxPool) and pool.size == pool.step == 2 and pool.channels <= NARROW):
        return False
    source = pool.inputs[0]
    if source not in graph.convs or sum(source in layer.inputs for layer in graph.layers.values()) > 1:
        return False
    factors = [graph.convs[source]]
    while (source := factors[-1].inputs[0]) < IMAGE:
        factors.append(graph.convs[source])
    window = [max(sides) for sides in zip(*(conv.window for conv in factors), strict=True)]
    return window == [3, 3] and factors[-1].step == 1


def to_onnx(model: Model, heads: tuple[int, ...], width: int, height: int, precision: str = "fp32") -> bytes:
    graph, builder = model.factored.graph.keep(heads), _Builder(model.factored, width, height, precision)
    logits = {source for head in graph.heads for source in head.inputs}
    names = builder.names
    for index, layer in graph.layers.items():
        if precision == "int8-openvino" and _is_narrow_pool(builder.model.graph, layer):
            names[index] = builder.pooled(layer.inputs[0])  # the runtime drops the whole one, which nothing now reads
            continue
        inputs = [names[source] for source in layer.inputs]
        name = builder.layer(index, layer, inputs)
        rounds = isinstance(layer, Conv | Shortcut) or (precision == "int8-onnxruntime" and name not in inputs)
        names[index] = builder.rounded(name, builder.ranges.get(index)) if rounds and index not in logits else name
    outputs = []
    for number, index, head in zip(heads, graph.outputs, graph.heads, strict=True):
        builder.nodes.append(helper.make_node("Cast", [names[index]], [f"head{number}"], to=TensorProto.FLOAT))
        shape = [1, head.channels, height // head.stride, width // head.stride]
        outputs.append(helper.make_tensor_value_info(f"head{number}", TensorProto.FLOAT, shape))
    image = helper.make_tensor_value_info("bgr", TensorProto.UINT8, [1, height, width, 3])
    body = helper.make_graph(builder.nodes, "yolo_ped", [image], outputs, builder.constants)
    return helper.make_model(body, opset_imports=[helper.make_opsetid("", 17)], ir_version=8).SerializeToString()
