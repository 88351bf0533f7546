"""The answer to "up to what speed am I protected?", as a table, as data and as a plot."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from yolo_ped.offline.tables import Table
from yolo_ped.simulation.campaign import TOLERATED, Row

GROUPS = ((True, "Contact avoided", "runs with contact"), (False, "No false brake", "runs with a false brake"))


def tables(rows: list[Row]) -> list[Table]:
    heading = ["scenario", "person", "km/h", "next speed", "car's goal"]
    return [
        Table(f"{title} in at least {1 - TOLERATED:.0%} of runs", [heading, *lines])
        for wanted, title, _ in GROUPS
        if (lines := [_line(row) for row in rows if row.scenario.wants_brake == wanted])
    ]


def _line(row: Row) -> list[str]:
    band, last, goal = row.band_kmh, row.cells[-1] if row.band_kmh else row.cells[0], row.scenario.goal_kmh
    return [
        row.scenario.name,
        row.scenario.title,
        "none" if not band else f"{band[0]:g}" if band[0] == band[1] else f"{band[0]:g} to {band[1]:g}",
        "not run" if last.passed else f"{last.failures}/{last.runs} fail at {last.speed_kmh:g}",
        f"{goal:g}" if goal else "-",
    ]


def as_data(rows: list[Row]) -> list[dict[str, Any]]:
    return [
        {
            "name": row.scenario.name,
            "wants_brake": row.scenario.wants_brake,
            "goal_kmh": row.scenario.goal_kmh,
            "passed_kmh": row.band_kmh,
            "speeds": [asdict(cell) for cell in row.cells],
        }
        for row in rows
    ]


def write_plot(path: Path, rows: list[Row]) -> None:
    from matplotlib.figure import Figure  # slow to import

    figure = Figure(figsize=(8, 1.4 + 0.32 * len(rows)), layout="constrained")
    axes = figure.subplots()
    for place, row in enumerate(rows):
        if row.band_kmh:
            colour = "tab:green" if row.scenario.wants_brake else "tab:blue"
            label = "contact avoided" if row.scenario.wants_brake else "no false brake"
            axes.plot(row.band_kmh, [place] * 2, "s-", color=colour, linewidth=9, markersize=8, label=label)
        for cell in row.cells:
            if not cell.passed:
                axes.plot(cell.speed_kmh, place, "x", color="tab:red", label="share of runs that failed")
                share = f"{cell.failures / cell.runs:.0%}"
                axes.annotate(share, (cell.speed_kmh, place), (5, -3), textcoords="offset points", fontsize=7)
        if row.scenario.goal_kmh:
            axes.plot(row.scenario.goal_kmh, place, "k|", markersize=15, label="goal for a car")
    axes.set(yticks=range(len(rows)), yticklabels=[row.scenario.name for row in rows], xlabel="speed (km/h)")
    axes.set(xlim=(0, None), ylim=(len(rows) - 0.5, -0.5))
    axes.grid(axis="x", alpha=0.3)
    handles = dict(zip(*axes.get_legend_handles_labels()[::-1], strict=True))
    axes.legend(
        handles.values(), handles, loc="lower center", bbox_to_anchor=(0.5, 1), ncol=4, frameon=False, fontsize=8
    )
    figure.savefig(path, dpi=100)
