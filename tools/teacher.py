"""teacher.py DETR.safetensors FOLDER

Write teacher.cfg, the network that the shipped models were distilled from, and backbone.cfg with the weights that it
starts from: the ResNet-50 of facebook/detr-resnet-50. models/README.md has the recipe.
"""

import sys
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from yolo_ped.files import read_text
from yolo_ped.network.cfg import parse_cfg
from yolo_ped.network.facts import assumed_facts
from yolo_ped.network.model import find_cfg, save_model
from yolo_ped.network.weights import BATCH_NORM_EPSILON

RESNET_EPSILON = 1e-5
IMAGENET_MEAN, IMAGENET_STD = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)[..., None, None]


class Cfg:
    def __init__(self) -> None:
        self.sections = ["[net]\n"]
        self.sources: dict[int, tuple[str, str]] = {}  # the names of a layer's kernel and batch norm in ResNet

    def add(self, name: str, options: dict) -> int:
        self.sections.append(f"[{name}]\n" + "".join(f"{key}={value}\n" for key, value in options.items()))
        return len(self.sections) - 2

    def conv(self, filters: int, size: int, stride: int = 1, activation: str = "relu", source: tuple = ()) -> int:
        options = {"filters": filters, "size": size, "stride": stride, "pad": 1, "activation": activation}
        index = self.add("convolutional", options | {"batch_normalize": 1})
        if source:
            self.sources[index] = source
        return index

    def head(self, anchors: tuple[tuple[float, float], ...]) -> None:
        self.add("convolutional", {"filters": 6 * len(anchors), "size": 1, "activation": "linear"})
        self.add("yolo", {"anchors": ",".join(map(str, np.ravel(anchors))), "classes": 1, "scale_x_y": 2})


def resnet50(cfg: Cfg) -> list[int]:
    cfg.conv(64, 7, 2, source=("conv1", "bn1"))
    last, stages = cfg.add("maxpool", {"size": 3, "stride": 2}), []
    for stage, blocks in enumerate((3, 4, 6, 3)):
        width = 64 << stage
        for block in range(blocks):
            name, stride, skip = f"layer{stage + 1}.{block}.", 2 if stage and not block else 1, last
            if not block:
                skip = cfg.conv(4 * width, 1, stride, "linear", (name + "downsample.0", name + "downsample.1"))
                cfg.add("route", {"layers": last})
            cfg.conv(width, 1, source=(name + "conv1", name + "bn1"))
            cfg.conv(width, 3, stride, source=(name + "conv2", name + "bn2"))
            cfg.conv(4 * width, 1, 1, "linear", (name + "conv3", name + "bn3"))
            last = cfg.add("shortcut", {"from": skip, "activation": "relu"})
        stages.append(last)
    return stages


def start(detr: str, folder: str) -> None:
    heads = parse_cfg(read_text(find_cfg("default"))).heads
    backbone = Cfg()
    resnet50(backbone)
    backbone.head(heads[0].anchors_px)  # a model must have a head; training starts its own
    stored = {name.split("conv_encoder.model.")[-1]: array for name, array in load_file(detr).items()}
    parts = {"scale": "weight", "bias": "bias", "mean": "running_mean", "variance": "running_var"}
    weights = {}
    for index, (kernel, norm) in backbone.sources.items():
        weights[f"{index}.weight"] = stored[f"{kernel}.weight"]
        weights |= {f"{index}.{ours}": stored[f"{norm}.{theirs}"] for ours, theirs in parts.items()}
        weights[f"{index}.variance"] += RESNET_EPSILON - BATCH_NORM_EPSILON
    weights["0.weight"] = weights["0.weight"] / IMAGENET_STD  # our networks take RGB in 0..1
    weights["0.mean"] = weights["0.mean"] + (weights["0.weight"] * IMAGENET_MEAN).sum(axis=(1, 2, 3))
    text = "\n".join(backbone.sections)
    graph = parse_cfg(text)
    last = graph.heads[0].inputs[0]
    weights |= {
        f"{last}.weight": np.zeros(graph.convs[last].weight_shape),
        f"{last}.bias": np.zeros(graph.heads[0].channels),
    }
    save_model(Path(folder, "backbone.cfg"), text, weights, assumed_facts(graph))

    teacher, coarser = Cfg(), None
    for head, stage, width in zip(heads, resnet50(teacher)[:0:-1], (384, 256, 192), strict=True):
        if coarser:
            teacher.add("route", {"layers": coarser})
            teacher.add("upsample", {"stride": 2})
            teacher.add("route", {"layers": f"-1,{stage}"})
        teacher.conv(width, 1, activation="leaky")
        coarser = teacher.conv(width, 3, activation="leaky")
        teacher.conv(width, 3, activation="leaky")
        teacher.head(head.anchors_px)
    Path(folder, "teacher.cfg").write_text("\n".join(teacher.sections))


if __name__ == "__main__":
    start(*sys.argv[1:]) if len(sys.argv) == 3 else sys.exit(__doc__)
