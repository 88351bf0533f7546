"""A camera calibration file, as camera_calibration, camera_info_manager and OpenCV save it."""

import math
from pathlib import Path
from typing import Any

import yaml

from yolo_ped.errors import InputError
from yolo_ped.files import read_text
from yolo_ped.readings import Calibration


def read_calibration(path: Path) -> Calibration:
    try:
        # OpenCV's first line is not YAML. BaseLoader passes over its tags, and leaves `1e-05` for float() to read.
        document = yaml.load(read_text(path).removeprefix("%YAML:1.0"), yaml.BaseLoader)
        return _calibration(document)
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(f"{path}: {' '.join(str(error).split())}") from None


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
