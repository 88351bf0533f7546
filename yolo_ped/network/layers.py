"""The kinds of layer. `inputs` are the indices of earlier layers; IMAGE is the network's input."""

from dataclasses import dataclass

IMAGE = -1
ACTIVATIONS = ("linear", "leaky", "relu", "hard_swish", "mish")
LEAKY_SLOPE = 0.1


@dataclass(frozen=True)
class Layer:
    inputs: tuple[int, ...]
    channels: int  # of the output
    stride: int  # input pixels to a cell of the output


@dataclass(frozen=True)
class Conv(Layer):
    in_channels: int
    window: tuple[int, int]  # rows and columns
    step: int
    groups: int
    batch_norm: bool
    activation: str

    @property
    def weight_shape(self) -> tuple[int, int, int, int]:
        return self.channels, self.in_channels // self.groups, *self.window

    @property
    def padding(self) -> tuple[int, int]:
        return self.window[0] // 2, self.window[1] // 2


@dataclass(frozen=True)
class MaxPool(Layer):
    size: int
    step: int

    @property
    def padding(self) -> tuple[int, int]:
        """Cells before and after. Darknet pads by size - 1, the odd cell after; a tiling window never reaches it."""
        before = (self.size - 1) // 2
        return before, max(self.size - self.step - before, 0)


@dataclass(frozen=True)
class Route(Layer):
    """The inputs side by side, or one equal part of each."""

    groups: int = 1
    group_id: int = 0


@dataclass(frozen=True)
class Shortcut(Layer):
    activation: str


@dataclass(frozen=True)
class Upsample(Layer):
    step: int


@dataclass(frozen=True)
class Reorg(Layer):
    """Darknet's passthrough. Not space-to-depth: it reads its input as fewer, larger planes; weights rely on that."""

    step: int


@dataclass(frozen=True)
class Head(Layer):
    """For each anchor: x, y, log width, log height, objectness, then the classes, all as logits."""

    anchors_px: tuple[tuple[float, float], ...]
    classes: int
    scale_x_y: float
    softmax: bool
