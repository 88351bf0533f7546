"""Lower the ranks of a model's kernels where its boxes depend on them least, then tune it to imitate the original."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from tqdm import trange

from yolo_ped.errors import InputError
from yolo_ped.network.factoring import cheapest, factor, joined, rank_choices, share
from yolo_ped.network.graph import Graph, Rank
from yolo_ped.network.model import Model
from yolo_ped.network.module import to_rgb
from yolo_ped.network.weights import BATCH_NORM_EPSILON, Weights, norm_gain
from yolo_ped.offline.labels import LabelSet
from yolo_ped.training.crops import Cropper
from yolo_ped.training.cutting import Stakes, choose_ranks, measure
from yolo_ped.training.feeding import Batches, pick_device
from yolo_ped.training.imitation import Tuner, both_ways, frozen
from yolo_ped.training.photos import PhotoStore
from yolo_ped.training.progress import Progress, load_checkpoint, save_checkpoint

LEAST_PHOTOS, CROPS_A_PHOTO = 5000, 2
CROP_PX, CONTEXT = 384, 8.0  # with smaller crops, large people are forgotten
MEASURED_BATCHES = 100
SAVE_S = 60


@dataclass(frozen=True)
class Effort:
    """`yolo-ped compress --help` explains each."""

    steps: int = 1000
    batch: int = 4
    mirror: bool = False
    device: str = "auto"
    workers: int = 0
    memory_gb: float = 4.0


def _batches(labels: LabelSet, effort: Effort, device: torch.device, first: int = 0) -> Iterator[Tensor]:
    count = max(LEAST_PHOTOS, effort.steps * effort.batch // CROPS_A_PHOTO)
    peopled = next(photo for photo in labels.photos if not photo.crowd.all())
    photos = peopled, *(labels.photos[n] for n in np.random.default_rng(0).permutation(len(labels.photos))[:count])
    cropper = Cropper(PhotoStore(photos, effort.memory_gb * 1e9), [], [], CROP_PX, CONTEXT)
    return (to_rgb(bgr) for bgr, _ in Batches(cropper, effort.batch, (0, 0)).feed(device, effort.workers, first))


def _renormed(graph: Graph, weights: Weights, batches: Iterator[Tensor], device: torch.device) -> Weights:
    """The same function, with batch norm holding the layers' new statistics, so that training can go on from it."""
    network, weights = frozen(graph, weights, device), dict(weights)
    blocks = {index: network.block(index) for index, conv in graph.convs.items() if conv.batch_norm}
    samples = [
        [torch.var_mean(block.convolve(found[block.conv.inputs[0]]), (0, 2, 3)) for block in blocks.values()]
        for found in map(network.layers, batches)
    ]
    for index, own in zip(blocks, zip(*samples, strict=True), strict=True):
        variance, mean = (torch.stack(part).mean(0).numpy(force=True) for part in zip(*own, strict=True))
        gain = norm_gain(weights, index)
        weights[f"{index}.bias"] = weights[f"{index}.bias"] + gain * (mean - weights[f"{index}.mean"])
        weights[f"{index}.scale"] = gain * np.sqrt(variance + BATCH_NORM_EPSILON)
        weights[f"{index}.mean"], weights[f"{index}.variance"] = mean, variance
    return weights


def _least_share(graph: Graph) -> float:
    least = {}
    for index, conv in graph.convs.items():
        ranks = [Rank(filters, columns) for filters, own in rank_choices(conv).items() for columns in own[:2]]
        least[index] = cheapest(graph, index, ranks)
    return share(graph, least)


def _cut(model: Model, stakes: dict[int, Stakes], keep: float) -> tuple[Weights, dict[int, Rank]]:
    graph, weights = model.graph, dict(model.weights)
    ranks = choose_ranks(graph, {index: own.harms(graph.convs[index]) for index, own in stakes.items()}, keep)
    for index, rank in ranks.items():  # each output keeps its mean
        kernel = stakes[index].cut(rank)
        shift = np.tensordot(kernel - weights[f"{index}.weight"], stakes[index].mean, 3).astype(np.float32)
        weights |= {f"{index}.weight": kernel, f"{index}.mean": weights[f"{index}.mean"] + shift}
    return factor(graph, weights, ranks)[1], ranks


def compress(
    model: Model, labels: LabelSet, keep: float, effort: Effort, checkpoint: Path
) -> tuple[Weights, dict[int, Rank]]:
    """New weights for the same cfg, and their ranks. The labels only say where to cut crops."""
    graph, count = model.graph, min(MEASURED_BATCHES, effort.steps)
    if keep < (least := _least_share(graph)):
        raise InputError(f"--keep {keep:g}: this network needs at least {math.ceil(100 * least) / 100:g}")
    torch.manual_seed(0)
    device, bf16 = pick_device(effort.device)
    progress = Progress({"model": model.digest, "--keep": keep, "--steps": effort.steps, "--mirror": effort.mirror})
    weights: Weights = {}
    saved: dict[str, Tensor] = {}
    if checkpoint.exists():
        progress, saved = load_checkpoint(checkpoint, progress.recipe)
        batches = _batches(labels, effort, device, count + progress.step)
        ranks = {index: Rank(*rank) for index, *rank in saved["ranks"].tolist()}
    else:
        batches = _batches(labels, effort, device)
        weights, ranks = _cut(model, measure(model, batches, count, device), keep)
    network, original = frozen(graph.factored(ranks), weights, device), frozen(graph, model.weights, device)
    tuner = Tuner(network, partial(both_ways, original) if effort.mirror else original, effort.steps, bf16)
    state = tuner.state() | {"ranks": torch.tensor([(index, *rank) for index, rank in ranks.items()])}
    for name, tensor in saved.items():
        state[name].copy_(tensor)
    saved_s = time.monotonic()
    for step in trange(progress.step, effort.steps, desc="tuning", disable=None):
        tuner.step(next(batches), step)
        if time.monotonic() - saved_s >= SAVE_S:
            save_checkpoint(checkpoint, replace(progress, step=step + 1), state)
            saved_s = time.monotonic()
    return _renormed(graph, joined(network.weights(), ranks), islice(batches, count), device), ranks
