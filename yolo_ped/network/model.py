"""A model on disk: NAME.cfg, NAME.safetensors or NAME.weights, and optionally NAME.json and NAME.names."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from yolo_ped import resources
from yolo_ped.errors import InputError
from yolo_ped.files import read_text, replacing
from yolo_ped.network.cfg import parse_cfg
from yolo_ped.network.factoring import factor
from yolo_ped.network.facts import Facts, assumed_facts, facts_json, read_facts
from yolo_ped.network.graph import Graph
from yolo_ped.network.weights import Weights, read_weights, safetensors_bytes

DEFAULT = "tiny-yolov3-3l"


@dataclass(frozen=True)
class Model:
    cfg: str
    graph: Graph
    weights: Weights
    facts: Facts
    digest: str  # SHA-256 of the weights file

    @cached_property
    def factored(self) -> "Model":
        """As the runtimes compute it. Factoring takes a second, which a start from cached engines is spared."""
        graph, weights = factor(self.graph, self.weights, self.facts.ranks)
        return replace(self, graph=graph, weights=weights, facts=replace(self.facts, ranks={}))

    def bflops(self, heads: Iterable[int], width: int, height: int) -> float:
        """Of what is really computed."""
        return self.graph.factored(self.facts.ranks).keep(heads).bflops(width, height)


def weights_beside(cfg: Path) -> Path | None:
    return next(filter(Path.is_file, (cfg.with_suffix(".safetensors"), cfg.with_suffix(".weights"))), None)


def find_cfg(name: str) -> Path:
    """The cfg of a shipped name, of a folder, or of any one of a model's files."""
    shipped = {cfg.stem: cfg for cfg in sorted(resources.MODELS.glob("*.cfg"))}
    if cfg := shipped.get(DEFAULT if name == "default" else name):
        return cfg
    path = Path(name).expanduser()
    if path.is_dir():
        found = sorted(path.glob("*.cfg"))
        if len(found) != 1:
            raise InputError(f"{path}: holds {len(found)} cfg files; name the one to use")
        return found[0]
    if not path.is_file():
        raise InputError(f"{name}: no such model file or folder; shipped names are default, {', '.join(shipped)}")
    return path.with_suffix(".cfg") if path.suffix in (".weights", ".safetensors") else path


def read_names(path: Path) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, read_text(path).splitlines())))


def _names_beside(cfg: Path, classes: int) -> tuple[str, ...] | None:
    own = cfg.with_suffix(".names")
    if own.is_file():
        names = read_names(own)
        if len(names) != classes:
            raise InputError(f"{own}: holds {len(names)} names, but its cfg has {classes} classes")
        return names
    # Darknet users keep one coco.names for many cfgs.
    fitting = {names for names in map(read_names, cfg.parent.glob("*.names")) if len(names) == classes}
    if len(fitting) > 1:
        raise InputError(f"{cfg}: several .names files beside it have {classes} names; copy its own to {own.name}")
    return next(iter(fitting), None)


def load_model(name: str) -> Model:
    cfg = find_cfg(name)
    text = read_text(cfg)
    graph = parse_cfg(text, str(cfg))
    stored = weights_beside(cfg)
    if stored is None:
        raise InputError(f"{cfg}: has no {cfg.stem}.safetensors or {cfg.stem}.weights beside it")
    weights = read_weights(stored, graph)
    digest = hashlib.sha256(stored.read_bytes()).hexdigest()
    if cfg.with_suffix(".json").is_file():
        facts = read_facts(cfg.with_suffix(".json"), graph, digest)
    else:
        facts = assumed_facts(graph, _names_beside(cfg, graph.heads[0].classes))
    return Model(text, graph, weights, facts, digest)


def require_no_model(folder: Path) -> None:
    if any(folder.glob("model.*")):
        raise InputError(f"{folder}: already holds a model; choose another --out")


def save_model(cfg: Path, text: str, weights: Weights, facts: Facts) -> None:
    stored = safetensors_bytes(weights)
    measured = facts_json(facts, hashlib.sha256(stored).hexdigest())
    for suffix, content in ((".cfg", text.encode()), (".safetensors", stored), (".json", measured.encode())):
        with replacing(cfg.with_suffix(suffix)) as scratch:
            scratch.write_bytes(content)
