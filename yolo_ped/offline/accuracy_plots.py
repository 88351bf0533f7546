"""Precision-recall curves, and a sheet of the worst mistakes."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from yolo_ped.files import replacing
from yolo_ped.offline.head_accuracy import HeadAccuracy
from yolo_ped.offline.labels import Photo, read_photo

COLUMNS = 8


def plot_curves(path: Path, result: HeadAccuracy) -> None:
    figure = Figure(figsize=(7, 5), layout="constrained")
    axes = figure.subplots()
    for name, accuracy in result.rows.items():
        axes.plot(*accuracy.curve()[1:], label=f"{name}: AP50 {accuracy.ap50:.1f}")
    axes.set(xlabel="recall, %", ylabel="precision, %", xlim=(0, 100), ylim=(0, 101))
    axes.grid(alpha=0.3)
    axes.legend(title="heads")
    with replacing(path) as scratch:
        figure.savefig(scratch)


def _show(axes: Axes, photo: Photo, xyxy: np.ndarray, title: str, colour: str) -> None:
    left, top, right, bottom = xyxy
    reach = 0.75 * max(right - left, bottom - top, 16)
    x, y = max(int((left + right) / 2 - reach), 0), max(int((top + bottom) / 2 - reach), 0)
    axes.imshow(read_photo(photo)[y : y + int(2 * reach), x : x + int(2 * reach), ::-1])
    axes.add_patch(Rectangle((left - x, top - y), right - left, bottom - top, fill=False, color=colour))
    axes.set_title(f"{title}\n{photo.path.name[-24:]}", fontsize=8, parse_math=False)


def plot_mistakes(path: Path, result: HeadAccuracy) -> None:
    """With all heads: the tallest people missed, who are the nearest, and the most confident false boxes."""
    accuracy, photos = result.all_heads, result.photos
    missed = [(photos[n], photos[n].xyxy[box]) for n, box in accuracy.people[accuracy.found_at <= accuracy.threshold()]]
    missed.sort(key=lambda one: one[1][1] - one[1][3])
    figure = Figure(figsize=(2 * COLUMNS, 9), layout="constrained")
    cells = figure.subplots(4, COLUMNS).reshape(2, -1)
    for axes in cells.flat:
        axes.set_axis_off()
    for axes, (photo, xyxy) in zip(cells[0], missed, strict=False):
        _show(axes, photo, xyxy, f"missed, {xyxy[3] - xyxy[1]:.0f} px", "gold")
    for axes, row in zip(cells[1], accuracy.false_boxes, strict=False):
        _show(axes, photos[int(row[1])], row[2:], f"false, score {row[0]:.2f}", "red")
    with replacing(path) as scratch:
        figure.savefig(scratch)
