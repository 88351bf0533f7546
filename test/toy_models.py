"""Small networks and generated photos, for tests that must be quick."""

import json
from dataclasses import replace

import cv2
import numpy as np

from yolo_ped.network.cfg import parse_cfg
from yolo_ped.network.facts import assumed_facts
from yolo_ped.network.model import Model
from yolo_ped.network.weights import shapes


def conv(filters, size=3, stride=1, activation="leaky", more="batch_normalize=1"):
    return f"[convolutional]\nfilters={filters}\nsize={size}\nstride={stride}\npad=1\nactivation={activation}\n{more}\n"


def head(anchors):
    return conv(6, 1, 1, "linear", "") + f"[yolo]\nanchors={anchors}\nclasses=1\nscale_x_y=2\n"


TWO_HEADS = (
    "[net]\n"
    + "".join(conv(filters, 3, 2) for filters in (8, 16, 16, 32))
    + conv(32)
    + head("28,70")
    + "[route]\nlayers=-3\n[upsample]\nstride=2\n[route]\nlayers=-1,2\n"
    + conv(16)
    + head("12,30")
)


def random_model(cfg, seed=0):
    """Weights that keep the activations near unit size, whatever the depth."""
    graph, rng = parse_cfg(cfg), np.random.default_rng(seed)
    weights = {}
    for name, shape in shapes(graph).items():
        if name.endswith("weight"):
            weights[name] = rng.standard_normal(shape, np.float32) * np.float32(1.2 / np.sqrt(np.prod(shape[1:])))
        else:
            centre = 1 if name.endswith(("scale", "variance")) else 0
            weights[name] = rng.uniform(centre - 0.2, centre + 0.2, shape).astype(np.float32)
    return Model(cfg, graph, weights, assumed_facts(graph), f"random {seed}")


def with_ranks(model, ranks):
    """With these kernels as products of random factors."""
    weights, rng = dict(model.weights), np.random.default_rng(0)
    for index, (filters, columns) in ranks.items():
        count, depth, rows, width = weights[f"{index}.weight"].shape
        kernel = weights[f"{index}.weight"][: filters or count]
        if columns:
            tall, flat = rng.standard_normal((columns, depth, rows)), rng.standard_normal((len(kernel), columns, width))
            kernel = np.einsum("acr,naw->ncrw", tall, flat, optimize=True) * kernel.std() / columns**0.5
        if filters:
            kernel = np.tensordot(rng.standard_normal((count, filters)) / filters**0.5, kernel, 1)
        weights[f"{index}.weight"] = kernel.astype(np.float32)
    return replace(model, weights=weights, facts=replace(model.facts, ranks=ranks))


def with_ranges(model, images):
    from yolo_ped.training.calibration import activation_ranges

    return replace(model, facts=replace(model.facts, ranges=activation_ranges(model.factored, images)))


def write_posts(folder, count, seed, name="person"):
    """Photos of a bright post on a dark ground, with COCO labels. Returns the label file."""
    rng = np.random.default_rng(seed)
    folder.mkdir(parents=True, exist_ok=True)
    coco = {"images": [], "annotations": [], "categories": [{"id": 7, "name": name}]}
    for n in range(count):
        bgr = rng.integers(20, 70, (128, 160, 3), np.uint8)
        height = int(rng.integers(26, 90))
        width, x, y = int(0.4 * height), int(rng.integers(120)), int(rng.integers(128 - height))
        bgr[y : y + height, x : x + width] = 230
        cv2.imwrite(str(folder / f"{n}.png"), bgr)
        coco["images"].append({"id": n, "file_name": f"{n}.png", "width": 160, "height": 128})
        box = {"id": n + 1, "image_id": n, "category_id": 7, "bbox": [x, y, width, height], "distance_m": 1200 / height}
        coco["annotations"].append(box | {"segmentation": [[x, y, x + width, y, x + width, y + height, x, y + height]]})
    (folder / "labels.json").write_text(json.dumps(coco))
    return folder / "labels.json"
