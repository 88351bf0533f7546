"""A replay's figures: as tables for the terminal and the report, and as data for --json."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

from yolo_ped.offline.matching import BANDS, Band, Score
from yolo_ped.offline.summary import BagSummary, Episode, Run, totals
from yolo_ped.results import Level

UNKNOWN = "-"


@dataclass(frozen=True)
class Table:
    """The first row is the heading, and the first column names each row."""

    title: str
    rows: list[list[str]]

    def __str__(self) -> str:
        widths = [max(map(len, column)) for column in zip(*self.rows, strict=True)]
        lines = ([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])] for row in self.rows)
        return "\n".join([self.title, *("  " + "  ".join(line) for line in lines)])


def number(value: float | None, digits: int = 1) -> str:
    return UNKNOWN if value is None else f"{value:.{digits}f}"


def percent(fraction: float | None) -> str:
    return UNKNOWN if fraction is None else f"{fraction:.1%}"


_TOTALS = {
    "frames": ("frames", 0),
    "duration_s": ("seconds", 1),
    "distance_km": ("km", 3),
    "warnings": ("warnings", 0),
    "brakes": ("brakes", 0),
    "brakes_per_hour": ("brakes/h", 1),
    "brakes_per_km": ("brakes/km", 2),
    "degraded_s": ("DEGRADED s", 1),
    "fault_s": ("FAULT s", 1),
}


def fleet_table(bags: list[BagSummary]) -> Table:
    runs = [(bag.name, bag.runs[:1]) for bag in bags]
    if len(bags) > 1:
        runs.append(("total", [run for _, one in runs for run in one]))
    rows = [
        [name, *(_totals_row(some) if some else ["failed"] + [UNKNOWN] * (len(_TOTALS) - 1))] for name, some in runs
    ]
    return Table("Summary", [["bag", *(heading for heading, _ in _TOTALS.values())], *rows])


def bag_tables(bag: BagSummary) -> list[Table]:
    """The policies side by side."""
    runs = bag.runs
    behaviour: dict[str, Callable[[Run], str]] = {
        "warnings": lambda run: str(run.count(Level.WARN)),
        "brakes": lambda run: str(run.count(Level.BRAKE)),
        "first BRAKE at, s": lambda run: number(brake.start_s) if (brake := _first_brake(run)) else UNKNOWN,
        "at a gap of, m": lambda run: number(brake.alert.gap_m) if (brake := _first_brake(run)) else UNKNOWN,
        "mean frame, ms": lambda run: number(run.mean_ms),
        "p99 frame, ms": lambda run: number(run.percentile_ms(99)),
    }
    rows = [[name, *map(cell, runs)] for name, cell in behaviour.items()]
    for heads in sorted({heads for run in runs for heads in run.head_sets}):
        shares = (percent(run.head_sets[heads] / run.frames) for run in runs)
        rows.append([f"frames on heads {'+'.join(map(str, heads))}", *shares])
    tables = [Table("Alerts, latency and head usage", [["policy", *(run.policy for run in runs)], *rows])]
    if scores := {run.policy: run.against_labels for run in runs if run.against_labels}:
        tables.append(_score_table("Against the labels", scores, labelled=True))
    if scores := {run.policy: run.against_all for run in runs if run.against_all}:
        tables.append(_score_table("Against the boxes of policy all", scores, labelled=False))
    return tables


def describe(episode: Episode) -> str:
    return f"{episode.start_s:.2f} s: {episode.alert.level.name} for {episode.duration_s:.1f} s: {episode.alert.reason}"


def as_data(bags: list[BagSummary]) -> dict[str, Any]:
    keys = ("name", "error", "topics", "detector", "losses", "notices")
    return {
        "total": totals([run for bag in bags for run in bag.runs[:1]]),
        "bags": [{**{key: getattr(bag, key) for key in keys}, "runs": list(map(_run_data, bag.runs))} for bag in bags],
    }


def _totals_row(runs: list[Run]) -> list[str]:
    figures = totals(runs)
    return [number(figures[key], digits) for key, (_, digits) in _TOTALS.items()]


def _first_brake(run: Run) -> Episode | None:
    return next((episode for episode in run.episodes if episode.alert.level == Level.BRAKE), None)


def _bands(score: Score) -> dict[str, Band]:
    return {**{name: score.bands[name] for name in BANDS if score.bands[name].people}, "overall": score.overall}


def _score_table(title: str, scores: dict[str, Score], *, labelled: bool) -> Table:
    columns = []
    for policy, score in scores.items():
        bands, people = _bands(score), score.histories.values()
        delays = [one.first_found_frame - one.first_frame for one in people if one.first_found_frame is not None]
        column = {"policy": policy}
        column |= {f"recall, {name}": f"{percent(b.recall)} ({b.found}/{b.people})" for name, b in bands.items()}
        column["people never found"] = f"{len(people) - len(delays)} of {len(people)}"
        column["longest wait for a first box, frames"] = number(max(delays, default=None), 0)
        if labelled:
            column |= {f"median distance error, {name}": percent(b.median_error) for name, b in bands.items()}
            column["false boxes a frame"] = number(score.false_boxes / score.frames, 2)
            column["identity switches"] = str(score.identity_switches)
        columns.append(column)
    return Table(title, [[name, *(column[name] for column in columns)] for name in columns[0]])


def _run_data(run: Run) -> dict[str, Any]:
    return {
        "policy": run.policy,
        **totals([run]),
        "mean_ms": run.mean_ms,
        "p99_ms": run.percentile_ms(99),
        "head_sets": {"+".join(map(str, heads)): count for heads, count in sorted(run.head_sets.items())},
        "problems": [text for _, text in run.problems.values()],
        "alerts": [
            {
                "level": episode.alert.level.name,
                "reason": episode.alert.reason,
                "gap_m": episode.alert.gap_m,
                **{key: getattr(episode, key) for key in ("start_s", "duration_s", "stamp_ns", "speed_mps")},
            }
            for episode in run.episodes
        ],
        "against_labels": run.against_labels and _score_data(run.against_labels),
        "against_all": run.against_all and _score_data(run.against_all),
    }


def _score_data(score: Score) -> dict[str, Any]:
    return {
        "frames": score.frames,
        "false_boxes": score.false_boxes,
        "identity_switches": score.identity_switches,
        "bands": {
            name: {key: getattr(band, key) for key in ("people", "found", "recall", "median_error")}
            for name, band in _bands(score).items()
        },
        "people": {str(track_id): asdict(history) for track_id, history in score.histories.items()},
    }
