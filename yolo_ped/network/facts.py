"""What has been measured of a model, and the JSON file that holds it."""

import json
import math
from dataclasses import asdict, dataclass, field
from pathlib import Path

from yolo_ped.errors import InputError
from yolo_ped.files import read_text
from yolo_ped.network.factoring import rank_choices
from yolo_ped.network.graph import Graph, Rank

FORMAT = 1
PERSON_NAMES = ("person", "pedestrian")
PERSON_INDEX = {1: 0, 20: 14, 80: 0}  # by class count: ours, PASCAL VOC and COCO


@dataclass(frozen=True)
class Facts:
    names: tuple[str, ...]
    bands_px: tuple[tuple[float, float], ...]  # for each head, the heights of the people it finds, in network pixels
    score_threshold: float
    stride: int = 32  # an input's sides are multiples of this
    ranges: dict[int, tuple[float, float]] = field(default_factory=dict)  # of each layer's output, for INT8
    ranks: dict[int, Rank] = field(default_factory=dict)  # of the kernels that run as factors


def person_class(names: tuple[str, ...]) -> int:
    """The class that accuracy and bands are measured on: the person, else the first."""
    return next((index for index, name in enumerate(names) if name.lower() in PERSON_NAMES), 0)


def assumed_facts(graph: Graph, names: tuple[str, ...] | None = None) -> Facts:
    """For a model that has not been calibrated: each head is trusted near its anchors' heights."""
    classes = graph.heads[0].classes
    names = names or tuple("person" if n == PERSON_INDEX.get(classes) else f"class {n}" for n in range(classes))
    heights = [[height for _, height in head.anchors_px] for head in graph.heads]
    return Facts(names, tuple((max(min(h) / 1.3, 20.0), max(max(h) * 1.3, 40.0)) for h in heights), 0.3, graph.stride)


def facts_json(facts: Facts, digest: str) -> str:
    stored = {"format": FORMAT, "digest": digest} | asdict(facts)
    del stored["stride"]
    lines = (f"  {json.dumps(key)}: {json.dumps(value, ensure_ascii=False)}" for key, value in stored.items())
    return "{\n" + ",\n".join(lines) + "\n}\n"


def read_facts(path: Path, graph: Graph, digest: str) -> Facts:
    try:
        stored = json.loads(read_text(path))
        if stored["format"] != FORMAT:
            raise InputError(f"{path}: has format {stored['format']!r}, and this yolo_ped reads format {FORMAT}")
        if stored["digest"] != digest:
            raise InputError(f"{path}: was measured on other weights; remove it and run `yolo-ped calibrate`")
        facts = Facts(
            tuple(map(str, stored["names"])),
            tuple((float(low), float(high)) for low, high in stored["bands_px"]),
            float(stored["score_threshold"]),
            graph.stride,
            {int(index): (float(low), float(high)) for index, (low, high) in stored["ranges"].items()},
            {int(index): Rank(*map(int, rank)) for index, rank in stored.get("ranks", {}).items()},
        )
    except KeyError as error:
        raise InputError(f"{path}: lacks the key {error}") from None
    except (ValueError, TypeError, AttributeError, OverflowError) as error:
        raise InputError(f"{path}: not a model's facts: {error}") from None
    ranks_fit = all(
        index in graph.convs and rank.columns in rank_choices(graph.convs[index]).get(rank.filters, ())
        for index, rank in facts.ranks.items()
    )
    ranges_fit = (
        ranks_fit
        and facts.ranges.keys() == graph.factored(facts.ranks).layers.keys()
        and all(-math.inf < low <= high < math.inf for low, high in facts.ranges.values())
    )
    checks = {
        "names must have one entry a class": len(facts.names) == graph.heads[0].classes,
        "bands_px must have one entry a head": len(facts.bands_px) == len(graph.heads),
        "each band must rise from above 0": all(0 < low < high < math.inf for low, high in facts.bands_px),
        "score_threshold must be between 0 and 1": 0 < facts.score_threshold < 1,
        "ranks must be those that `yolo-ped calibrate` measured": ranks_fit,
        "ranges must be empty, or have a low and a high for every layer": not facts.ranges or ranges_fit,
    }
    for cause, holds in checks.items():
        if not holds:
            raise InputError(f"{path}: {cause}")
    return facts
