"""The training run."""

import math
import os
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import distributed
from torch.utils.data import DataLoader, Dataset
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


class Batches(Dataset):
    """A batch depends only on the seed, the process and the step, so a resumed run sees what an unbroken one would."""

    def __init__(self, cropper: Cropper, size: int, seed: tuple[int, int]) -> None:
        self._cropper, self._size, self._seed = cropper, size, seed

    def __getitem__(self, step: int) -> tuple[np.ndarray, np.ndarray]:
        rng = np.random.default_rng([*self._seed, step])
        images, boxes = zip(*(self._cropper.crop(rng) for _ in range(self._size)), strict=True)
        return np.stack(images), np.stack(boxes)


def _device(name: str) -> tuple[torch.device, bool]:
    """The device, and whether it computes in bf16 natively."""
    if name == "cpu" or (name == "auto" and not torch.cuda.is_available()):
        return torch.device("cpu"), torch.cpu._is_avx512_bf16_supported()
    if not torch.cuda.is_available():
        raise InputError("--device cuda: torch sees no GPU")
    torch.cuda.set_device(int(os.environ.get("LOCAL_RANK", 0)))
    torch.backends.cudnn.benchmark = True
    return torch.device("cuda"), torch.cuda.get_device_capability() >= (8, 0)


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
        self._device, bf16 = _device(recipe.device)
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

    def _loader(self) -> DataLoader:
        recipe = self._recipe
        pasted = cut_outs(read_sets([recipe.cut_outs], self._labels.names)) if recipe.cut_outs else []
        fooled = open_detector(DetectorSettings(recipe.decoys)) if recipe.decoys else None
        store = PhotoStore(self._labels.photos, recipe.memory_gb * 1e9)
        cropper = Cropper(store, pasted, find_decoys(fooled, store) if fooled else [], recipe.crop, recipe.context)
        cv2.setNumThreads(0)  # its thread pool does not survive a fork
        batches = Batches(cropper, recipe.batch, (recipe.seed, self._rank))
        steps = range(self.progress.step, sys.maxsize)
        return DataLoader(
            batches, None, sampler=steps, num_workers=recipe.workers, pin_memory=self._device.type == "cuda"
        )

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
        batches, saved_s = iter(self._loader()), progress.seconds
        layout = "{percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"
        with tqdm(
            total=1.0, initial=min(self.share_done(), 1), bar_format=layout, disable=bool(self._rank) or None
        ) as bar:
            while (share := self.share_done()) < 1:
                started = clock()
                loss, from_labels = student(*(part.to(self._device, non_blocking=True) for part in next(batches)))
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
        distributed.init_process_group("nccl" if _device(recipe.device)[0].type == "cuda" else "gloo")
    try:
        if run.share_done() < 1 or not (recipe.out / "model.json").exists():
            run.train()
    finally:
        if distributed.is_initialized():
            distributed.destroy_process_group()
    return run.progress
