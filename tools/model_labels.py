"""model_labels.py DETR.safetensors BACKBONE IN.json OUT.json

Add the people whom facebook/detr-resnet-50 finds and the labels miss: as boxes where it is sure, and as ignored regions
where it is in doubt. Its boxes also replace those of the LOOSE sources. All that it changes is marked `model_labelled`.
If IN.json has no annotations, each photo also gets an ignored region that covers it, so none of it is background.
BACKBONE is the backbone.cfg that teacher.py writes. Put OUT.json beside IN.json, as both name the same photos.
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
from yolo_ped.offline.labels import Photo, read_labels, read_photo
from yolo_ped.perception.detections import areas, iou, overlaps

COMPLETE = ("bdd100k", "voc2007", "voc2012")
LOOSE = ("inria", "hazy")
PERSON, DOUBTFUL, SURE = 1, 0.6, 0.95
PIXELS = 640_000  # each photo is scaled to about this, by a factor of 2.5 at most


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
        features = self.backbone.layers(rgb)[self.last]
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

    def people(self, batch: np.ndarray) -> np.ndarray:
        """For each BGR image and query, xyxy in fractions of the image, and the score."""
        with torch.autocast("cuda", torch.bfloat16, self.device.type == "cuda"):
            x = self.queries(to_rgb(torch.from_numpy(batch).to(self.device)))
        score = self.linear("class_labels_classifier", x).softmax(-1)[..., PERSON, None]
        x = self.linear("bbox_predictor.layers.1", self.linear("bbox_predictor.layers.0", x).relu()).relu()
        centre, size = self.linear("bbox_predictor.layers.2", x).sigmoid().split(2, -1)
        return torch.cat([centre - size / 2, centre + size / 2, score], -1).cpu().numpy()


def input_size(photo: Photo) -> tuple[int, ...]:
    scale = min(2.5, math.sqrt(PIXELS / photo.width / photo.height))
    return tuple(160 * max(round(side * scale / 160), 1) for side in (photo.width, photo.height))


def _box(xyxy: np.ndarray, ignored: bool = False) -> dict:
    return {
        "bbox": [*xyxy[:2].tolist(), *(xyxy[2:] - xyxy[:2]).tolist()],
        "iscrowd": int(ignored),
        "model_labelled": True,
    }


def mended(photo: Photo, found: np.ndarray, unlabelled: bool) -> list[dict]:
    """The photo's annotations. A box that is much like another, or inside one, is not a new person."""
    found = found[np.argsort(-found[:, 4])]
    scores, boxes = found[:, 4], found[:, :4].clip(0, 1) * ((photo.width, photo.height) * 2)
    annotations, known = list(photo.annotations), photo.xyxy
    if photo.record.get("source") in LOOSE:
        for row, fit in enumerate(iou(known, boxes) * (scores > SURE)):
            if fit.max() > 0.6:
                annotations[row] |= _box(boxes[fit.argmax()])
    for xyxy, score in zip(boxes[:, None], scores, strict=True):
        if score > DOUBTFUL and (iou(xyxy, known) < 0.3).all() and (overlaps(xyxy, known) < 0.7 * areas(xyxy)).all():
            known = np.concatenate([known, xyxy])
            annotations.append(_box(xyxy[0], score < SURE))
    return annotations + [_box(np.array([0, 0, photo.width, photo.height]), True)] * unlabelled


def main(weights: str, backbone: str, source: str, target: str) -> None:
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    detr, coco, annotations = Detr(weights, backbone, device), json.loads(read_text(Path(source))), []
    for photo in tqdm(read_labels(Path(source)).photos, disable=None):
        boxes = list(photo.annotations)
        if photo.record.get("source") not in COMPLETE:
            found = detr.people(cv2.resize(read_photo(photo), input_size(photo))[None])[0]
            boxes = mended(photo, found, unlabelled=not coco["annotations"])
        annotations += [
            box | {"image_id": photo.record["id"], "category_id": coco["categories"][0]["id"]} for box in boxes
        ]
    Path(target).write_text(json.dumps(coco | {"annotations": annotations}))


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) == 5 else sys.exit(__doc__)
