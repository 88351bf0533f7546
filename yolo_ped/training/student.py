"""The network being trained, with its loss: from the labels, and from a teacher if there is one."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from yolo_ped.errors import InputError
from yolo_ped.network.graph import Graph
from yolo_ped.network.model import Model
from yolo_ped.network.module import Network, to_rgb
from yolo_ped.training.loss import BOX_WEIGHT, Cells, HeadLoss, detection_loss, diou

TEACHER_WEIGHT, FEATURE_WEIGHT = 2.0, 3.0


def _features(graph: Graph) -> list[int]:
    """For each head, the layer that its last convolution reads."""
    return [graph.layers[head.inputs[0]].inputs[0] for head in graph.heads]


def _standard(features: Tensor) -> Tensor:
    return functional.batch_norm(features, None, None, training=True, eps=1e-3)


def _imitation(ours: Cells, theirs: Cells) -> Tensor:
    belief = theirs.objectness.sigmoid()
    classes = functional.binary_cross_entropy_with_logits(ours.classes, theirs.classes.sigmoid(), reduction="none")
    where = BOX_WEIGHT * (1 - diou(ours.xyxy, theirs.xyxy)[1]) + classes.sum(-1)
    return (
        functional.binary_cross_entropy_with_logits(ours.objectness, belief, reduction="sum") + (belief * where).sum()
    )


class Student(nn.Module):
    """A teacher is imitated on every cell, ignored regions too, so photos with no labels still teach."""

    def __init__(self, graph: Graph, teacher: Model | None, side: int, device: torch.device, bf16: bool) -> None:
        super().__init__()
        self.network, self._bf16 = Network(graph), bf16
        self._losses = [HeadLoss(head, side, device) for head in graph.heads]
        for head in graph.heads:  # start by predicting the anchors, and next to no objects
            block = self.network.block(head.inputs[0])
            block.weight.data.mul_(0.05)
            block.bias.data.view(len(head.anchors_px), -1)[:, 4] = -6.0
            block.bias.data.view(len(head.anchors_px), -1)[:, 5:] = 6.0 if head.classes == 1 else -2.0
        self.adapters = nn.ModuleList()
        self._teachers: list[Network] = []  # in a list, so that it is neither trained nor saved
        if teacher:
            self._add_teacher(teacher, device)
        self.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def _add_teacher(self, teacher: Model, device: torch.device) -> None:
        graph = self.network.graph
        ours, theirs = (
            [(h.stride, h.anchors_px, h.classes, h.scale_x_y) for h in g.heads] for g in (graph, teacher.graph)
        )
        if ours != theirs:
            raise InputError("--teacher: its heads must have the same strides, anchors and classes as the student's")
        for own, other in zip(_features(graph), _features(teacher.graph), strict=True):
            self.adapters.append(
                nn.Conv2d(graph.layers[own].channels, teacher.graph.layers[other].channels, 1, bias=False)
            )
        network = Network.for_inference(teacher.graph, teacher.weights)
        self._teachers.append(network.to(device, memory_format=torch.channels_last))  # type: ignore[call-overload]

    def inherit(self, model: Model) -> list[nn.Parameter]:
        """Take the weights of every convolution that `model` has in the same place and shape."""
        shared = [n for n, conv in self.network.graph.convs.items() if model.graph.layers.get(n) == conv]
        if not shared:
            raise InputError("--init: that model shares no layer with the one being trained")
        self.network.load({name: array for name, array in model.weights.items() if int(name.split(".")[0]) in shared})
        return [parameter for index in shared for parameter in self.network.block(index).parameters()]

    def freeze(self, count: int, inherited: list[nn.Parameter]) -> None:
        """Keep the first convolutions as they are, which spares the backward pass its largest tensors."""
        blocks = [self.network.block(index) for index in self.network.graph.convs]
        if count >= len(blocks) or not {block.weight for block in blocks[:count]} <= set(inherited):
            raise InputError(f"--freeze {count}: --init must give those convolutions, and some must be left to train")
        for block in blocks[:count]:
            block.eval().requires_grad_(False)

    def _run(self, network: Network, rgb: Tensor) -> tuple[list[Cells], list[Tensor]]:
        with torch.autocast(rgb.device.type, torch.bfloat16, self._bf16):
            found = network.layers(rgb)
        cells = [loss.cells(found[index]) for loss, index in zip(self._losses, network.graph.outputs, strict=True)]
        return cells, [found[index] for index in _features(network.graph)]

    def forward(self, bgr: Tensor, boxes: Tensor) -> tuple[Tensor, Tensor]:
        """The loss to minimise, and the part of it that comes from the labels."""
        rgb = to_rgb(bgr, torch.bfloat16 if self._bf16 else torch.float32)
        cells, features = self._run(self.network, rgb)
        from_labels, positives = detection_loss(self._losses, cells, boxes)
        total = from_labels
        for teacher in self._teachers:
            their_cells, their_features = self._run(teacher, rgb)
            total = total + TEACHER_WEIGHT * sum(map(_imitation, cells, their_cells)) / positives
            with torch.autocast(rgb.device.type, torch.bfloat16, self._bf16):
                for adapter, ours, theirs in zip(self.adapters, features, their_features, strict=True):
                    gap = functional.mse_loss(_standard(adapter(ours)), _standard(theirs))
                    total = total + FEATURE_WEIGHT * gap / len(features)
        return total, from_labels.detach()
