"""The benchmark's pictures."""

from pathlib import Path

from matplotlib.figure import Figure

from yolo_ped.files import replacing


def plot_heads(path: Path, rows: list[dict]) -> None:
    runtimes = list(dict.fromkeys(row["runtime"] for row in rows))
    figure = Figure(figsize=(4.2 * len(runtimes), 3.6), layout="constrained")
    for axes, runtime in zip(figure.subplots(1, len(runtimes), squeeze=False)[0], runtimes, strict=True):
        for heads in dict.fromkeys(row["heads"] for row in rows):
            line = [(row["side"], row["ms"]) for row in rows if (row["runtime"], row["heads"]) == (runtime, heads)]
            axes.plot(*zip(*line, strict=True), ".-", label=heads)
        axes.set(xlabel="input side, px", ylabel="ms", ylim=0)
        axes.set_title(runtime, fontsize=9)
        axes.grid(alpha=0.3)
    figure.axes[0].legend(title="heads", fontsize=8)
    with replacing(path) as scratch:
        figure.savefig(scratch)


def plot_models(path: Path, rows: list[dict]) -> None:
    figure = Figure(figsize=(7, 4.2), layout="constrained")
    axes = figure.subplots()
    for row in rows:
        axes.plot(row["ms"], row["AP50"], "o")
        place = row["ms"], row["AP50"]
        axes.annotate(row["model"], place, (5, 3), textcoords="offset points", fontsize=8, parse_math=False)
    axes.set(xlabel="ms for a whole frame with all heads", ylabel="AP50", xlim=(0, 1.3 * max(r["ms"] for r in rows)))
    axes.grid(alpha=0.3)
    with replacing(path) as scratch:
        figure.savefig(scratch)
