"""The device that learns, and the batches of crops on their way to it."""

import os
import sys
from collections.abc import Iterator

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from yolo_ped.errors import InputError
from yolo_ped.training.crops import Cropper


def pick_device(name: str) -> tuple[torch.device, bool]:
    """The device, and whether it computes in bf16 natively."""
    if name == "cpu" or (name == "auto" and not torch.cuda.is_available()):
        return torch.device("cpu"), torch.cpu._is_avx512_bf16_supported()
    if not torch.cuda.is_available():
        raise InputError("--device cuda: torch sees no GPU")
    torch.cuda.set_device(int(os.environ.get("LOCAL_RANK", 0)))
    torch.backends.cudnn.benchmark = True
    return torch.device("cuda"), torch.cuda.get_device_capability() >= (8, 0)


class Batches(Dataset):
    """A batch depends only on the seed, the process and the step, so a resumed run sees what an unbroken one would."""

    def __init__(self, cropper: Cropper, size: int, seed: tuple[int, int]) -> None:
        self._cropper, self._size, self._seed = cropper, size, seed

    def __getitem__(self, step: int) -> tuple[np.ndarray, np.ndarray]:
        rng = np.random.default_rng([*self._seed, step])
        images, boxes = zip(*(self._cropper.crop(rng) for _ in range(self._size)), strict=True)
        return np.stack(images), np.stack(boxes)

    def feed(self, device: torch.device, workers: int, first: int = 0) -> Iterator[list[Tensor]]:
        """The images and boxes of each step from `first` on."""
        cv2.setNumThreads(0)  # its thread pool does not survive a fork
        steps = range(first, sys.maxsize)
        loader = iter(DataLoader(self, None, sampler=steps, num_workers=workers, pin_memory=device.type == "cuda"))
        return ([part.to(device, non_blocking=True) for part in batch] for batch in loader)
