"""A camera calibration file, as camera_calibration, camera_info_manager and OpenCV save it."""

import math
import re
from pathlib import Path
from typing import Any

import yaml

from yolo_ped.errors import InputError
from yolo_ped.files import read_text
from yolo_ped.readings import Calibration


class _Loader(yaml.BaseLoader):
    """Passes over OpenCV's tags, and leaves numbers for float(): YAML 1.1 takes `1e-05` for text."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        mapping = super().construct_mapping(node, deep)
        if len(mapping) < len(node.value):
            raise ValueError("a key is given twice; keep one calibration in a file")
        return mapping


def read_calibration(path: Path) -> Calibration:
    # OpenCV's first line is not YAML. Nor are the blanks that an editor or a web page leaves, which mean spaces here.
    text = re.sub(r"[^\S\n]", " ", read_text(path).removeprefix("%YAML:1.0").expandtabs(2))
    try:
        return _calibration(yaml.load(text, _Loader))
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(f"{path}, line {line}: not valid YAML: {error.problem}") from None
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(f"{path}: {str(error).splitlines()[0]}") from None


def _calibration(document: Any) -> Calibration:
    if not isinstance(document, dict):
        raise ValueError("not a camera calibration: it has no image_width, image_height and camera_matrix")
    (width,), (height,) = (_numbers(document, key, (1,)) for key in ("image_width", "image_height"))
    k = _numbers(document, "camera_matrix", (9,))
    p = _numbers(document, "projection_matrix", (0, 12))
    d = _numbers(document, "distortion_coefficients", (0, 4, 5, 8, 12, 14))
    if min(width, height) < 1:
        raise ValueError("image_width and image_height must be positive")
    model = document.get("distortion_model") or ("rational_polynomial" if len(d) > 5 else "plumb_bob")
    return Calibration(int(width), int(height), k, p, str(model), d)


def _numbers(document: dict[str, Any], key: str, counts: tuple[int, ...]) -> tuple[float, ...]:
    entry = document.get(key, [])
    values = entry.get("data", []) if isinstance(entry, dict) else entry
    values = values if isinstance(values, list) else [values]
    if len(values) not in counts:
        wanted = " or ".join(map(str, filter(None, counts)))
        raise ValueError(f"{key} has {len(values)} values, not {wanted}" if key in document else f"{key} is missing")
    try:
        numbers = tuple(map(float, values))
    except (TypeError, ValueError):
        numbers = (math.nan,)
    if not all(map(math.isfinite, numbers)):
        raise ValueError(f"{key} must hold plain numbers such as 0.5")
    return numbers


def named_calibration(name: str) -> Calibration | None:
    """What the setting `inputs.calibration_file` names, if anything."""
    return read_calibration(Path(name).expanduser()) if name else None
