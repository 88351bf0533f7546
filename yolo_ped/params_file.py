"""Reading a ROS 2 parameter file. Values stay text until their parameter's type is known."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path, PurePosixPath

import yaml

from yolo_ped.errors import InputError
from yolo_ped.files import read_text

MARKER = "ros__parameters"
WILDCARDS = ("**", "*")
OUR_NODES = ("yolo_ped", "yolo_ped_watchdog", "yolo_ped_gate")
MAX_BYTES = 1_000_000
MAX_KEYS = 20_000  # aliases can make a small file vast

Value = str | list[str] | None


def read_params(path: Path, node: str | None = None) -> dict[str, tuple[Value, int]]:
    """Each value meant for this package's nodes, with its line, by dotted name.

    A file with no `ros__parameters` is taken whole. `node`, a full name, chooses among several cameras' sections.
    """
    sections: dict[str, dict[str, tuple[Value, int]]] = {}
    leaves = _read_leaves(path)
    marked = any(MARKER in keys for keys, _ in leaves)
    for keys, leaf in leaves:
        line = leaf.start_mark.line + 1
        if marked and MARKER not in keys:
            raise InputError(f"{path}, line {line}: {keys[-1]} is not under {MARKER}; check its indentation")
        split = keys.index(MARKER) if marked else -1
        section = "/".join(keys[:split]) if split > 0 else "**"
        name = ".".join(keys[split + 1 :])
        values = sections.setdefault(section, {})
        if name in values:
            raise InputError(f"{path}, line {line}: {name} is already set on line {values[name][1]}")
        if name:
            values[name] = (_value(leaf), line)
    ours = _our_sections(path, list(sections), node)
    return {name: value for section in ours for name, value in sections[section].items()}


def _read_leaves(path: Path) -> list[tuple[tuple[str, ...], yaml.Node]]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path}: over the limit of {MAX_BYTES // 10**6} MB for a settings file")
        text = read_text(path).replace("\N{NO-BREAK SPACE}", " ")  # as pasted from a web page
        documents = yaml.compose_all(text, yaml.SafeLoader)
        leaves = list(islice((leaf for document in documents for leaf in _leaves(document, ())), MAX_KEYS + 1))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(f"{path}, line {line}: not valid YAML: {error.problem}") from None
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{path}: not valid YAML: {str(error).splitlines()[0]}") from None
    if len(leaves) > MAX_KEYS:
        raise InputError(f"{path}: over the limit of {MAX_KEYS} keys")
    if not text.strip():  # as a power loss leaves it; the defaults are for another vehicle
        raise InputError(f"{path}: the file is empty")
    if any(not keys and _value(node) is not None for keys, node in leaves):
        raise InputError(f"{path}: not a settings file; expected lines of `name: value`")
    return [(keys, node) for keys, node in leaves if keys]


def _leaves(node: yaml.Node, keys: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], yaml.Node]]:
    if not isinstance(node, yaml.MappingNode) or not node.value:
        yield keys, node
        return
    for key, value in node.value:
        yield from _leaves(value, (*keys, str(_value(key))))


def _value(node: yaml.Node) -> Value:
    if isinstance(node, yaml.SequenceNode):
        return [item.value if isinstance(item, yaml.ScalarNode) else "" for item in node.value]
    return node.value if isinstance(node, yaml.ScalarNode) and not node.tag.endswith(":null") else None


def _our_sections(path: Path, sections: list[str], node: str | None) -> list[str]:
    """The sections that apply, the most specific last."""
    names, own = {section: PurePosixPath("/", section) for section in sections}, PurePosixPath(node or "yolo_ped")
    renamed = own.name not in OUR_NODES and any(name.name == own.name for name in names.values())
    ours = [section for section in names if names[section].name in WILDCARDS + ((own.name,) if renamed else OUR_NODES)]
    spaces = {names[section].parent for section in ours if names[section].parent.name not in ("", *WILDCARDS)}
    if node:
        ours = [section for section in ours if names[section].parent not in spaces - {own.parent}]
    elif len(spaces) > 1:
        raise InputError(f"{path}: has settings for several namespaces ({', '.join(ours)}); keep one")
    if sections and not ours:
        raise InputError(f"{path}: has no section for {own} or /**, only for {', '.join(sections)}")

    def specificity(section: str) -> tuple[bool, ...]:
        name = names[section]
        return name.parent in spaces, name.name not in WILDCARDS, name.name == own.name

    return sorted(ours, key=specificity)
