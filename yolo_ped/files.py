"""Reading users' text and writing results, the same way everywhere."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from yolo_ped.errors import InputError


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from None


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path | None]) -> None:
    """Refuse, before any work, an output that would replace an input or another output."""
    taken = {path.resolve() for path in inputs if path}
    for path in filter(None, outputs):
        if path.is_dir():
            raise InputError(f"{path}: is a folder that already exists; choose another name")
        if path.resolve() in taken:
            raise InputError(f"{path}: already an input or an output of this command; choose another name")
        taken.add(path.resolve())


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch file with the same suffix, which takes the name `path` only if the block ends well."""
    if path.exists() and not path.is_file():  # such as /dev/null or a pipe, which must not be replaced
        yield path
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.stem}.{os.getpid()}.partial{path.suffix}")
    try:
        scratch.touch()
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)
