"""The detection loss. Every shape is fixed, so a GPU never waits for the host."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from yolo_ped.network.layers import Head
from yolo_ped.training.crops import IGNORED

BOX_WEIGHT = 2.0
# A box trains every anchor within these factors of its width and height. So each head learns the whole of its own
# band, whatever the others do, and can run without them.
WIDTH_FACTOR, HEIGHT_FACTOR = 2.3, 2.0


@dataclass(frozen=True)
class Cells:
    """A head's predictions, each (batch, anchor x row x column, ...)."""

    xyxy: Tensor
    objectness: Tensor
    classes: Tensor


def diou(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    """IoU, and IoU less the distance between centres as a share of the diagonal around both."""
    shared = (torch.minimum(a[..., 2:], b[..., 2:]) - torch.maximum(a[..., :2], b[..., :2])).clamp(min=0)
    sides_a, sides_b = a[..., 2:] - a[..., :2], b[..., 2:] - b[..., :2]
    both = shared[..., 0] * shared[..., 1]
    iou = both / (sides_a[..., 0] * sides_a[..., 1] + sides_b[..., 0] * sides_b[..., 1] - both + 1e-6)
    around = torch.maximum(a[..., 2:], b[..., 2:]) - torch.minimum(a[..., :2], b[..., :2])
    apart = (a[..., :2] + a[..., 2:] - b[..., :2] - b[..., 2:]) / 2
    return iou, iou - apart.square().sum(-1) / (around.square().sum(-1) + 1e-6)


class HeadLoss:
    def __init__(self, head: Head, side: int, device: torch.device) -> None:
        self.head, self._count = head, side // head.stride
        self._anchors = torch.tensor(head.anchors_px, device=device)
        self._factors = torch.tensor([WIDTH_FACTOR, HEIGHT_FACTOR], device=device).log()
        self._centres = torch.arange(self._count, device=device) + 0.5
        self._grid = torch.stack(torch.meshgrid(self._centres, self._centres, indexing="xy"), -1)
        self._steps = torch.tensor([[0, 0], [1, 0], [0, 1]], device=device)
        self._first_cell = torch.arange(len(self._anchors), device=device)[:, None] * self._count**2

    def cells(self, logits: Tensor) -> Cells:
        raw = logits.float().unflatten(1, (len(self._anchors), -1)).permute(0, 1, 3, 4, 2)
        centre = (self._grid + (raw[..., :2].sigmoid() - 0.5) * self.head.scale_x_y) * self.head.stride
        half = raw[..., 2:4].clamp(max=5).exp() * self._anchors[:, None, None] / 2
        xyxy = torch.cat([centre - half, centre + half], -1)
        return Cells(xyxy.flatten(1, 3), raw[..., 4].flatten(1), raw[..., 5:].flatten(1, 3))

    def misfit(self, boxes: Tensor) -> Tensor:
        """(batch, box, anchor): under 1 where the anchor suits the box."""
        sides = (boxes[..., 2:4] - boxes[..., :2])[:, :, None]
        return ((sides / self._anchors).log().abs() / self._factors).amax(-1)

    def _ignored(self, boxes: Tensor) -> Tensor:
        edges = boxes[..., :4, None] / self.head.stride
        inside = (self._centres > edges[:, :, :2] - 0.5) & (self._centres < edges[:, :, 2:] + 0.5)
        rows = inside[:, :, 1] & (boxes[..., 4:] == IGNORED)
        return (rows.float().mT @ inside[:, :, 0].float() > 0).flatten(1).repeat(1, len(self._anchors))

    def __call__(self, cells: Cells, boxes: Tensor, trains: Tensor) -> tuple[Tensor, Tensor]:
        """The summed loss and the count of positive cells. `trains` is (batch, box, anchor)."""
        centre = (boxes[..., None, :2] + boxes[..., None, 2:4]) / 2 / self.head.stride
        # A box's own cell, and the two nearest if their outputs can reach its centre.
        cell = centre.floor() + self._steps * torch.where(centre % 1 < 0.5, -1, 1)
        reach = (centre - cell - 0.5).abs() <= self.head.scale_x_y / 2
        valid = (reach & (cell >= 0) & (cell < self._count)).all(-1)
        column, row = cell.long().clamp(0, self._count - 1).unbind(-1)
        index = (self._first_cell + (row * self._count + column)[:, :, None]).flatten(1)
        wanted = (trains[..., None] & valid[:, :, None]).flatten(1)
        truth = boxes.repeat_interleave(index.shape[1] // boxes.shape[1], 1)

        iou, closeness = diou(cells.xyxy.take_along_dim(index[..., None], 1), truth[..., :4])
        claim = (iou.detach() + 1e-3) * wanted
        target = torch.zeros_like(cells.objectness).scatter_reduce(1, index, claim, "amax")
        positive = wanted & (claim == target.gather(1, index))  # a contested cell goes to the box that it fits best
        counted = (target > 0) | ~self._ignored(boxes)
        is_class = truth[..., 4:] == torch.arange(self.head.classes, device=boxes.device)
        classes = cross_entropy(cells.classes.take_along_dim(index[..., None], 1), is_class.float(), reduction="none")
        objectness = cross_entropy(cells.objectness, target.clamp(max=1), counted.float(), reduction="sum")
        return objectness + ((BOX_WEIGHT * (1 - closeness) + classes.sum(-1)) * positive).sum(), positive.sum()


def detection_loss(heads: list[HeadLoss], predictions: list[Cells], boxes: Tensor) -> tuple[Tensor, Tensor]:
    """The loss for each positive cell, and their count. A box that suits no anchor trains the nearest."""
    misfits = [head.misfit(boxes) for head in heads]
    limit = torch.cat(misfits, -1).amin(-1, keepdim=True).clamp(min=1)
    parts = [
        head(cells, boxes, (misfit <= limit) & (boxes[..., 4:] >= 0))
        for head, cells, misfit in zip(heads, predictions, misfits, strict=True)
    ]
    total, count = (torch.stack(column).sum() for column in zip(*parts, strict=True))
    count = count.clamp(min=len(boxes))
    return total / count, count
