"""The training run."""

import math
import os
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import distributed
from tqdm import tqdm

from yolo_ped.errors import InputError
from yolo_ped.files import read_text
from yolo_ped.network.cfg import parse_cfg, with_classes
from yolo_ped.network.facts import assumed_facts
from yolo_ped.network.model import find_cfg, load_model, require_no_model, save_model
from yolo_ped.offline.accuracy import mean_ap50
from yolo_ped.perception.detector import DetectorSettings, open_detector
from yolo_ped.training.crops import Cropper
from yolo_ped.training.decoys import find_decoys
from yolo_ped.training.feeding import Batches, pick_device
from yolo_ped.training.optimiser import Optimiser
from yolo_ped.training.photos import PhotoStore, cut_outs, read_sets
from yolo_ped.training.progress import Progress, load_checkpoint, plot, save_checkpoint
from yolo_ped.training.student import Student

LOG_STEPS = 20


@dataclass(frozen=True)
class Recipe:
    """`yolo-ped train --help` explains each."""

    labels: list[Path]
    out: Path
    model: str = "default"
    init: str | None = None
    teacher: str | None = None
    freeze: int = 0
    cut_outs: Path | None = None
    decoys: str | None = None
    val: Path | None = None
    steps: int | None = None
    minutes: float | None = None
    clock: str = "wall"
    batch: int = 32
    crop: int = 256
    context: float = 8.0
    rate: float = 1.0
    seed: int = 0
    device: str = "auto"
    workers: int = 0
    memory_gb: float = 4.0
    save_minutes: float = 10.0


class Run:
    def __init__(self, recipe: Recipe) -> None:
        self._recipe, self._rank = recipe, int(os.environ.get("RANK", 0))
        self._cfg_path, self._checkpoint = recipe.out / "model.cfg", recipe.out / "training.checkpoint"
        if not self._checkpoint.exists():
            require_no_model(recipe.out)
        self._labels = read_sets(recipe.labels)
        self._val = read_sets([recipe.val], self._labels.names) if recipe.val else None
        source = find_cfg(recipe.model)
        self._cfg = read_text(source)
        if parse_cfg(self._cfg, str(source)).heads[0].classes != len(self._labels.names):
            self._cfg = with_classes(self._cfg, len(self._labels.names))
        graph = parse_cfg(self._cfg)
        if recipe.crop % graph.stride:
            raise InputError(f"--crop {recipe.crop}: must be a multiple of {graph.stride}")

        torch.manual_seed(recipe.seed)
        self._device, bf16 = pick_device(recipe.device)
        teacher = load_model(recipe.teacher) if recipe.teacher else None
        self._student = Student(graph, teacher, recipe.crop, self._device, bf16)
        inherited = self._student.inherit(load_model(recipe.init)) if recipe.init else []
        self._student.freeze(recipe.freeze, inherited)
        self._optimiser = Optimiser(self._student, inherited, recipe.rate, bf16)
        identity = {key: getattr(recipe, key) for key in ("init", "teacher", "seed")}
        self.progress = Progress(identity | {"model": self._cfg, "class list": list(self._labels.names)})
        if self._checkpoint.exists():
            self.progress, tensors = load_checkpoint(self._checkpoint, self.progress.recipe)
            self._student.load_state_dict({name: tensors[name] for name in self._student.state_dict()})
            self._optimiser.restore(tensors)

    def _batches(self) -> Iterator[list[torch.Tensor]]:
        recipe = self._recipe
        pasted = cut_outs(read_sets([recipe.cut_outs], self._labels.names)) if recipe.cut_outs else []
        fooled = open_detector(DetectorSettings(recipe.decoys)) if recipe.decoys else None
        store = PhotoStore(self._labels.photos, recipe.memory_gb * 1e9)
        cropper = Cropper(store, pasted, find_decoys(fooled, store) if fooled else [], recipe.crop, recipe.context)
        batches = Batches(cropper, recipe.batch, (recipe.seed, self._rank))
        return batches.feed(self._device, recipe.workers, self.progress.step)

    def share_done(self) -> float:
        """Of whichever budget runs out first. Under torchrun, the first process's clock decides."""
        steps, minutes = self._recipe.steps or math.inf, self._recipe.minutes or math.inf
        share = max(self.progress.step / steps, self.progress.seconds / 60 / minutes)
        if distributed.is_initialized():
            agreed = torch.tensor(share, device=self._device)
            distributed.broadcast(agreed, 0)
            return agreed.item()
        return share

    def save(self) -> None:
        if self._rank:
            return
        network, progress = self._student.network, self.progress
        tensors = self._student.state_dict() | self._optimiser.state()
        save_checkpoint(self._checkpoint, progress, tensors)
        save_model(self._cfg_path, self._cfg, network.weights(), assumed_facts(network.graph, self._labels.names))
        if self._val:
            detector = open_detector(DetectorSettings(str(self._cfg_path), "torch", device=self._device.type))
            progress.ap50.append((progress.step, mean_ap50(detector, self._val)))
            tqdm.write(f"step {progress.step}: validation AP50 {progress.ap50[-1][1]:.1f}")
            save_checkpoint(self._checkpoint, progress, tensors)
        plot(self._recipe.out / "progress.png", progress)

    def train(self) -> None:
        progress, recent = self.progress, []
        clock = time.process_time if self._recipe.clock == "cpu" else time.monotonic
        student: torch.nn.Module = self._student
        if distributed.is_initialized():
            student = torch.nn.parallel.DistributedDataParallel(student)
        batches, saved_s = self._batches(), progress.seconds
        layout = "{percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"
        with tqdm(
            total=1.0, initial=min(self.share_done(), 1), bar_format=layout, disable=bool(self._rank) or None
        ) as bar:
            while (share := self.share_done()) < 1:
                started = clock()
                loss, from_labels = student(*next(batches))
                loss.backward()
                self._optimiser.step(progress.step, share)
                progress.step += 1
                recent.append(from_labels)
                if progress.step % LOG_STEPS == 0:
                    progress.losses.append((progress.step, torch.stack(recent).mean().item()))
                    recent.clear()
                    if not math.isfinite(progress.losses[-1][1]):
                        raise InputError(f"training diverged by step {progress.step}; run again with a lower --rate")
                    bar.set_postfix_str(f"step {progress.step}, loss {progress.losses[-1][1]:.3f}", refresh=False)
                progress.seconds += clock() - started
                bar.update(share - bar.n)
                if progress.seconds - saved_s > self._recipe.save_minutes * 60:
                    saved_s = progress.seconds
                    self.save()
        self.save()


def train(recipe: Recipe) -> Progress:
    """Train into `recipe.out`, going on from the checkpoint there if it has one."""
    run = Run(recipe)
    if "RANK" in os.environ:
        distributed.init_process_group("nccl" if pick_device(recipe.device)[0].type == "cuda" else "gloo")
    try:
        if run.share_done() < 1 or not (recipe.out / "model.json").exists():
            run.train()
    finally:
        if distributed.is_initialized():
            distributed.destroy_process_group()
    return run.progress
