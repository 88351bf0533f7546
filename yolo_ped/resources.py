"""Where the files that ship with the package are."""

from pathlib import Path

_ABOVE = Path(__file__).resolve().parents[1:]

# A checkout keeps them beside the code. colcon and pip both put them in share/ of a prefix above it.
_PLACES = (_ABOVE[0], *(prefix / "share" / "yolo_ped" for prefix in _ABOVE))
SHARE = next((place for place in _PLACES if (place / "config" / "car.yaml").is_file()), _ABOVE[0])
MODELS = SHARE / "models"
CONFIG = SHARE / "config"
