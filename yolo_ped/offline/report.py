"""The replay report: one HTML page that needs nothing else."""

import base64
import io
from pathlib import Path

import jinja2
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from yolo_ped.offline import timeline as column
from yolo_ped.offline.summary import PICTURES_PER_LEVEL, BagSummary
from yolo_ped.offline.tables import bag_tables, describe, fleet_table
from yolo_ped.overlay import LEVEL_COLOURS
from yolo_ped.results import Level

STATE_COLOURS = np.array([LEVEL_COLOURS[level] for level in Level]) / 255
BLUE, GREY, WHITE = (0.2, 0.45, 0.75), (0.45, 0.45, 0.45), (1.0, 1.0, 1.0)


def write_report(path: Path, bags: list[BagSummary]) -> None:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        base64=lambda data: base64.b64encode(data).decode(), describe=describe, tables=bag_tables, plot=plot_timeline
    )
    page = environment.get_template("report.html").stream(
        bags=bags, summary=fleet_table(bags), pictures_per_level=PICTURES_PER_LEVEL
    )
    page.dump(str(path), encoding="utf-8", errors="replace")


def plot_timeline(bag: BagSummary) -> bytes:
    """A PNG. No text of the user's is drawn in it."""
    timeline = bag.runs[0].timeline
    bins, end_s = timeline.bins, len(timeline.bins) * timeline.bin_s
    times = (np.arange(len(bins)) + 0.5) * timeline.bin_s
    states = {f"level, {run.policy}": run.timeline.bins[:, column.LEVEL] for run in bag.runs}
    states["health"] = bins[:, column.HEALTH]
    heads = bins[:, column.FIRST_HEAD :].T

    figure = Figure(figsize=(12, 6), dpi=200, constrained_layout=True)
    heights = {"height_ratios": [len(states), len(heads) * 0.8, 6, 3, 3]}
    state, head, distance, speed, compute = figure.subplots(5, sharex=True, gridspec_kw=heights)
    _strips(state, {name: STATE_COLOURS[row.astype(int)] for name, row in states.items()}, end_s)
    _strips(head, {f"head {i}": np.where(ran[:, None] == 1, BLUE, WHITE) for i, ran in enumerate(heads)}, end_s)
    distance.plot(times, -bins[:, column.NEARNESS_RANGE], ".", color=GREY, markersize=3, label="range reading")
    distance.plot(times, -bins[:, column.NEARNESS_PERSON], ".", color=BLUE, markersize=3, label="nearest person")
    distance.legend(loc="upper right", ncol=2, markerscale=3)
    speed.plot(times, 3.6 * bins[:, column.SPEED], color=BLUE)
    compute.plot(times, bins[:, column.COMPUTE], color=BLUE, linewidth=1)
    for axes, label in ((distance, "distance, m"), (speed, "km/h"), (compute, "frame, ms")):
        axes.set(ylabel=label, ylim=(0, max(1.0, 1.25 * axes.get_ylim()[1])))
        axes.grid(alpha=0.3)
    compute.set(xlabel="seconds from the first frame", xlim=(0, end_s))
    picture = io.BytesIO()
    figure.savefig(picture, format="png", metadata={"Software": None})
    return picture.getvalue()


def _strips(axes: Axes, strips: dict[str, np.ndarray], end_s: float) -> None:
    """A row of colours for each name. The figure is wider in pixels than a timeline has bins, so none is skipped."""
    extent = (0, end_s, len(strips) - 0.5, -0.5)
    axes.imshow(np.array(list(strips.values())), aspect="auto", interpolation="nearest", extent=extent)
    axes.hlines(np.arange(1, len(strips)) - 0.5, 0, end_s, color=WHITE, linewidth=2)
    axes.set_yticks(range(len(strips)))
    axes.set_yticklabels(list(strips))
