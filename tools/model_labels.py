"""model_labels.py DETR.safetensors BACKBONE IN.json OUT.json

Add the people that facebook/detr-resnet-50 is sure of to each photo that is not fully labelled. Such a photo is marked
by an ignored region that covers it, and the region stays. BACKBONE is the backbone.cfg that teacher.py writes.
"""

import json
import math
import sys
from pathlib import Path

import cv2
import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional
from tqdm import tqdm

from yolo_ped.files import read_text
from yolo_ped.network.model import load_model
from yolo_ped.network.module import Network, to_rgb
from yolo_ped.offline.labels import read_labels, read_photo
from yolo_ped.perception.detections import iou

PERSON, CONFIDENT = 1, 0.9
PIXELS = 480_000  # each photo is scaled to about this, by a factor of 2 at most
IMAGENET_MEAN = torch.tensor([0.485, 0.456, 0.406])[:, None, None]


class Detr:
    """The forward pass of Carion et al. (2020). The usual implementations need torchvision."""

    def __init__(self, weights: str, backbone: str, device: torch.device) -> None:
        stored, model = load_file(weights, str(device)), load_model(backbone)
        self.weights = {name.removeprefix("model."): tensor.squeeze().float() for name, tensor in stored.items()}
        self.backbone = Network.for_inference(model.graph, model.weights).to(device, memory_format=torch.channels_last)
        self.last, self.device = model.graph.heads[0].inputs[0] - 1, device

    def linear(self, name: str, x: Tensor) -> Tensor:
        return functional.linear(x, self.weights[f"{name}.weight"], self.weights[f"{name}.bias"])

    def norm(self, name: str, x: Tensor) -> Tensor:
        return functional.layer_norm(x.float(), [256], self.weights[f"{name}.weight"], self.weights[f"{name}.bias"])

    def attend(self, name: str, x: Tensor, *inputs: Tensor) -> Tensor:
        parts = (self.linear(f"{name}.{kind}_proj", one) for kind, one in zip("qkv", inputs, strict=True))
        heads = (part.unflatten(-1, (8, 32)).transpose(1, 2) for part in parts)
        mixed = functional.scaled_dot_product_attention(*heads).transpose(1, 2).flatten(2)
        return self.norm(f"{name}_layer_norm", x + self.linear(f"{name}.out_proj", mixed))

    def feed_forward(self, layer: str, x: Tensor) -> Tensor:
        return self.norm(
            f"{layer}.final_layer_norm", x + self.linear(f"{layer}.fc2", self.linear(f"{layer}.fc1", x).relu())
        )

    def queries(self, rgb: Tensor) -> Tensor:
        features = self.backbone.layers(rgb - IMAGENET_MEAN.to(self.device))[self.last]
        sides = torch.meshgrid(*(torch.arange(1, n + 1) / n for n in features.shape[2:]), indexing="ij")
        angles = torch.stack(sides, -1)[..., None] * 2 * math.pi / 10000 ** (torch.arange(64) / 64)
        place = torch.stack([angles.sin(), angles.cos()], -1).view(-1, 256).to(self.device)
        memory = self.linear("input_projection", features.flatten(2).mT)
        for layer in (f"encoder.layers.{n}" for n in range(6)):
            memory = self.attend(f"{layer}.self_attn", memory, memory + place, memory + place, memory)
            memory = self.feed_forward(layer, memory)
        query = self.weights["query_position_embeddings.weight"].repeat(len(rgb), 1, 1)
        x = torch.zeros_like(query)
        for layer in (f"decoder.layers.{n}" for n in range(6)):
            x = self.attend(f"{layer}.self_attn", x, x + query, x + query, x)
            x = self.feed_forward(layer, self.attend(f"{layer}.encoder_attn", x, x + query, memory + place, memory))
        return self.norm("decoder.layernorm", x)

    def people(self, batch: np.ndarray) -> list[np.ndarray]:
        """For each BGR image, xyxy in fractions of it."""
        with torch.autocast("cuda", torch.bfloat16, self.device.type == "cuda"):
            x = self.queries(to_rgb(torch.from_numpy(batch).to(self.device)))
        sure = self.linear("class_labels_classifier", x).softmax(-1)[..., PERSON] > CONFIDENT
        x = self.linear("bbox_predictor.layers.1", self.linear("bbox_predictor.layers.0", x).relu()).relu()
        centre, size = self.linear("bbox_predictor.layers.2", x).sigmoid().split(2, -1)
        xyxy = torch.cat([centre - size / 2, centre + size / 2], -1).cpu()
        return [boxes[keep].numpy() for boxes, keep in zip(xyxy, sure.cpu(), strict=True)]


def main(weights: str, backbone: str, source: str, target: str) -> None:
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    detr, coco = Detr(weights, backbone, device), json.loads(read_text(Path(source)))
    for photo in tqdm(read_labels(Path(source)).photos, disable=None):
        if (photo.xyxy[photo.crowd] == (0, 0, photo.width, photo.height)).all(axis=1).any():
            scale = min(2, math.sqrt(PIXELS / photo.width / photo.height))
            size = [32 * round(side * scale / 32) for side in (photo.width, photo.height)]
            xyxy = detr.people(cv2.resize(read_photo(photo), size)[None])[0] * ((photo.width, photo.height) * 2)
            new = iou(xyxy, photo.xyxy[~photo.crowd]).max(axis=1, initial=0) < 0.3
            box = {"image_id": photo.record["id"], "category_id": coco["categories"][0]["id"], "model_labelled": True}
            coco["annotations"] += [box | {"bbox": [x, y, x2 - x, y2 - y]} for x, y, x2, y2 in xyxy[new].tolist()]
    Path(target).write_text(json.dumps(coco))


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) == 5 else sys.exit(__doc__)
