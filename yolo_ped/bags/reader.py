"""A bag, however it was recorded: a folder or a lone file, split, compressed or cut short."""

import heapq
import re
import tempfile
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath

import yaml

from yolo_ped.bags.storage import Storage, open_storage
from yolo_ped.bags.topic import Record, Topic
from yolo_ped.errors import InputError
from yolo_ped.files import read_text

_STORAGE_SUFFIX = re.compile(r"\.(mcap|db3|bag)(\.zstd)?$")
_SPLIT_NUMBER = re.compile(r"(_\d{4}(-\d\d){5})?_\d+$")  # ROS 1 puts the time before the number


class Bag:
    """`problems` names whatever was lost. It can grow while messages are read."""

    def __init__(self, path: Path, storages: dict[Path, Storage], problems: list[str]) -> None:
        self.path, self.problems, self._storages = path, problems, storages
        self.counts: Counter[Topic] = Counter()
        for storage in storages.values():
            self.counts.update(storage.counts)

    def records(self, topics: Collection[Topic]) -> Iterator[Record]:
        """The messages of these topics, in the order of their arrival."""
        streams = [self._stream(file, topics) for file in self._storages]
        return (record for _, record in heapq.merge(*streams, key=lambda pair: pair[0]) if record)

    def list_topics(self) -> str:
        listed = (f"{topic.name} ({topic.type}, {count})" for topic, count in sorted(self.counts.items()))
        return ", ".join(listed) or "none"

    def _stream(self, file: Path, topics: Collection[Topic]) -> Iterator[tuple[int, Record | None]]:
        storage = self._storages[file]
        expected, count = sum(storage.counts[topic] for topic in set(topics)), 0
        if not expected:
            return
        yield storage.start_ns, None  # the merge opens the file only when its time comes
        cause = "its index is wrong"
        try:
            for record in storage.read(topics):
                count += 1
                yield record.time_ns, record
        except Exception as error:  # damaged bytes fail in any way that a parser can
            cause = _cause(error)
        problem = f"{file.name}: only {count} of {expected} messages could be read: {cause}"
        if count < expected and problem not in self.problems:
            self.problems.append(problem)


@contextmanager
def open_bag(path: Path) -> Iterator[Bag]:
    """Raises InputError if nothing can be read. What the files hold is believed, not what metadata.yaml says."""
    if not path.exists():
        raise InputError(f"{path}: no such bag")
    problems: list[str] = []
    folder = _folder(path)
    with tempfile.TemporaryDirectory(prefix="yolo_ped.") as scratch:
        storages = {}
        for file in _storage_files(folder, problems) if folder.is_dir() else [path]:
            try:
                storages[file] = storage = open_storage(file, Path(scratch))
            except Exception as error:
                problems.append(_cause(error) if file == path else f"{file.name}: {_cause(error)}")
            else:
                problems += [f"{file.name}: {storage.damage}"] if storage.damage else []
        if not storages:
            raise InputError(f"{path}: {'; '.join(problems) or 'the folder has no .mcap, .db3 or .bag file'}")
        yield Bag(path, storages, problems)


def bag_files(path: Path) -> list[Path]:
    """The files that make up a bag."""
    folder = _folder(path)
    return [*folder.glob("*.yaml"), *(folder / name for name in _storage_names(folder))] if folder.is_dir() else [path]


def _folder(path: Path) -> Path:
    return path.parent if path.name == "metadata.yaml" else path


def _storage_names(folder: Path) -> list[str]:
    return sorted(file.name for file in folder.glob("[!.]*") if file.is_file() and _STORAGE_SUFFIX.search(file.name))


def _storage_files(folder: Path, problems: list[str]) -> list[Path]:
    # A file that was unpacked beside its archive stands for it.
    files = {name.removesuffix(".zstd"): folder / name for name in reversed(_storage_names(folder))}
    listed = {name.removesuffix(".zstd") for name in _listed_files(folder / "metadata.yaml", problems)}
    problems += [f"{name} is listed in metadata.yaml but missing" for name in sorted(listed - files.keys())]
    if listed & files.keys():
        problems += [f"{name} is not in metadata.yaml and was not read" for name in sorted(files.keys() - listed)]
        return [files[name] for name in sorted(listed & files.keys())]
    if len({_SPLIT_NUMBER.sub("", _STORAGE_SUFFIX.sub("", name)) for name in files}) > 1:
        raise InputError(f"{folder}: holds several recordings ({', '.join(sorted(files))}); name each one")
    return sorted(files.values())


def _listed_files(metadata: Path, problems: list[str]) -> list[str]:
    if not metadata.exists():
        return []
    try:
        information = yaml.load(read_text(metadata), yaml.BaseLoader)["rosbag2_bagfile_information"]
        return [PurePath(name).name for name in information["relative_file_paths"]]
    except (InputError, yaml.YAMLError, KeyError, TypeError):
        problems.append("metadata.yaml cannot be read, so the folder's files were taken as they are")
        return []


def _cause(error: Exception) -> str:
    return " ".join(str(error).split()).rstrip(".") or "the file is damaged"
