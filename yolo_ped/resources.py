"""Where the files that ship with the package are."""

from pathlib import Path

MODELS = Path(__file__).parent.parent / "models"
CONFIG = Path(__file__).parent.parent / "config"
