"""How far a run has come: its checkpoint and its plot."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

import safetensors.torch
from torch import Tensor

from yolo_ped.errors import InputError
from yolo_ped.files import replacing


@dataclass
class Progress:
    recipe: dict  # what a resumed run must share with this one
    step: int = 0
    seconds: float = 0.0
    losses: list[tuple[int, float]] = field(default_factory=list)
    ap50: list[tuple[int, float]] = field(default_factory=list)


def save_checkpoint(path: Path, progress: Progress, tensors: dict[str, Tensor]) -> None:
    dense = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    with replacing(path) as scratch:
        safetensors.torch.save_file(dense, scratch, {"progress": json.dumps(asdict(progress))})


def load_checkpoint(path: Path, recipe: dict) -> tuple[Progress, dict[str, Tensor]]:
    try:
        with safetensors.safe_open(path, "pt") as file:
            progress = Progress(**json.loads(file.metadata()["progress"]))
    except (safetensors.SafetensorError, KeyError, TypeError) as error:
        raise InputError(f"{path}: not a training checkpoint: {error}") from None
    if changed := [key for key in recipe if recipe[key] != progress.recipe.get(key)]:
        raise InputError(f"{path}: belongs to a run with another {changed[0]}; choose another --out")
    return progress, safetensors.torch.load_file(path)


def plot(path: Path, progress: Progress) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 3.5), layout="constrained")
    curves = {"loss on the labels": progress.losses, "validation AP50": progress.ap50}
    for axes, (title, points) in zip(figure.subplots(1, 2), curves.items(), strict=True):
        axes.plot([step for step, _ in points], [value for _, value in points], ".-")
        axes.set(title=title, xlabel="step")
        axes.grid(alpha=0.3)
    with replacing(path) as scratch:
        figure.savefig(scratch)
