"""Tables on the terminal, and JSON files."""

import json
from pathlib import Path

from yolo_ped.files import replacing


def _cell(value: object, digits: int) -> str:
    return "-" if value is None else f"{value:.{digits}f}" if isinstance(value, float) else str(value)


def print_table(rows: list[dict], digits: int = 1) -> None:
    """As Markdown, so that it can be pasted. A column with nothing in it is left out."""
    keys = [
        key for key in dict.fromkeys(key for row in rows for key in row) if any(r.get(key) is not None for r in rows)
    ]
    lines = [keys, *([_cell(row.get(key), digits) for key in keys] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    for line in lines:
        print("| " + " | ".join(map(str.ljust, line, widths)) + " |")


def write_json(path: Path, content: object) -> None:
    with replacing(path) as scratch:
        scratch.write_text(json.dumps(content, indent=1) + "\n")
