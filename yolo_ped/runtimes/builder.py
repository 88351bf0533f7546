"""Engines, each checked against a reference before use, and cached on disk."""

import contextlib
import hashlib
import os
import shutil
import tempfile
import zlib
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

from yolo_ped.errors import InputError
from yolo_ped.network.model import Model
from yolo_ped.runtimes.engine import Engine, Runtime, Shape

MAX_CACHED = 64  # builds of about 10 MB each; the least recently used go
MAX_ERROR = 0.5  # of the outputs' own spread; a wrong engine is at 1 or more
EXPECTED = "expected.npz"


def cache_root() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser() / "yolo_ped" / "engines"


def _probe(engine: Engine) -> list[np.ndarray]:
    """The outputs for a fixed picture of coloured blobs."""
    height, width = engine.image.shape[:2]
    blobs = np.random.RandomState(0).randint(0, 256, (height // 16 + 1, width // 8 + 1, 3), np.uint8)
    engine.image[:] = cv2.resize(blobs, (width, height))
    return [logits.copy() for logits in engine.run()]


def _error(found: list[np.ndarray], expected: list[np.ndarray]) -> float:
    errors = [
        np.sqrt(np.mean((a - b) ** 2) / max(b.var(axis=(2, 3)).mean(), 0.25))
        for a, b in zip(found, expected, strict=True)
    ]
    return float(np.max(errors))


def _checksum(folder: Path) -> int:
    total = 0
    for path in sorted(folder.iterdir()):
        if path.name != EXPECTED:
            total = zlib.crc32(path.read_bytes(), total)
    return total


def _store(build: Path, folder: Path) -> None:
    with contextlib.suppress(OSError):  # a read-only home or a full disk only slows the next start
        shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(build, folder)
        for stale in sorted(folder.parent.iterdir(), key=lambda path: path.stat().st_mtime)[:-MAX_CACHED]:
            shutil.rmtree(stale)


class Builder:
    """`reference` gives a runtime in FP32 on the CPU. It is called only when there is something new to check."""

    def __init__(self, model: Model, runtime: Runtime, reference: Callable[[], Runtime]) -> None:
        self._runtime, self._reference = runtime, reference
        package = Path(__file__).parents[1]
        code = [path.read_bytes() for part in ("network", "runtimes") for path in sorted((package / part).glob("*.py"))]
        self._key = hashlib.sha256(
            repr((model.cfg, model.digest, model.facts.ranges, model.facts.ranks, runtime.description, code)).encode()
        )

    def build(self, shape: Shape, store: bool) -> Engine:
        key = self._key.copy()
        key.update(repr(shape).encode())
        folder = cache_root() / key.hexdigest()[:32]
        with contextlib.suppress(Exception):  # whatever is wrong with a cached build, the cure is a new one
            return self._reopen(shape, folder)
        with tempfile.TemporaryDirectory() as scratch:
            engine = self._build_new(shape, Path(scratch))
            if store:
                _store(Path(scratch), folder)
        return engine

    def _reopen(self, shape: Shape, folder: Path) -> Engine:
        with np.load(folder / EXPECTED) as stored:
            checksum, *expected = stored.values()
        if checksum != _checksum(folder):
            raise ValueError("the build is incomplete")
        with contextlib.suppress(OSError):
            os.utime(folder)
        return self._checked(self._runtime.compile(shape, folder), expected)

    def _build_new(self, shape: Shape, folder: Path) -> Engine:
        with tempfile.TemporaryDirectory() as scratch:
            expected = _probe(self._reference().compile(shape, Path(scratch)))
        engine = self._checked(self._runtime.compile(shape, folder), expected)
        np.savez(folder / EXPECTED, _checksum(folder), *expected)
        return engine

    def _checked(self, engine: Engine, expected: list[np.ndarray]) -> Engine:
        error = _error(_probe(engine), expected)
        if not error <= MAX_ERROR:
            raise InputError(
                f"{self._runtime.description}: refused, as its output is off the FP32 reference by {error:.0%}; "
                "set another precision or runtime"
            )
        return engine
