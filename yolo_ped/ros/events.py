"""The recorder's folder: one bag for each event, within a disk budget."""

import shutil
from collections.abc import Callable
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

import yaml

from yolo_ped.bags.wire import typestore
from yolo_ped.bags.writer import write_bag
from yolo_ped.errors import InputError
from yolo_ped.messages.message import Message
from yolo_ped.node_settings import RecorderSettings
from yolo_ped.ros.recorder import Entry, Event

NAME = "%Y-%m-%d_%H-%M-%S.%fZ"
OURS = ("????-??-??_??-??-??.*Z_*/event.yaml", ".????-??-??_??-??-??.*Z_*.partial/*")  # a power loss leaves the second
FIXED_BYTES = 50_000  # message definitions, indexes and the two YAML files


class EventFolder:
    def __init__(self, settings: RecorderSettings, facts: dict[str, str], serialize: Callable[[Any], bytes]) -> None:
        """`facts` go into each event.yaml. `serialize` makes CDR of a received message."""
        self._folder, self._budget = Path(settings.folder).expanduser(), settings.disk_mb * 10**6
        self._facts, self._serialize = facts, serialize
        try:
            self._folder.mkdir(0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"recorder.folder {self._folder}: {error.strerror}") from None
        typestore()  # building it at the first event would take the interpreter from the alerts

    def save(self, event: Event, entries: list[Entry], settings_yaml: str) -> Path:
        self._make_room(FIXED_BYTES + sum(entry.size for entry in entries))
        path = self._folder / f"{datetime.now(timezone.utc):{NAME}}_{event.kind}"
        about = yaml.safe_dump({**vars(event), **self._facts}, sort_keys=False, allow_unicode=True)
        with write_bag(path, {"settings.yaml": settings_yaml, "event.yaml": about}) as bag:
            for entry in entries:
                if isinstance(entry.message, Message):
                    bag.write(entry.topic, entry.time_ns, entry.message)
                else:
                    bag.write_cdr(entry.topic, entry.type, entry.time_ns, self._serialize(entry.message))
        return path

    def _make_room(self, needed: int) -> None:
        """Delete the oldest events. Whatever else is in the folder is neither counted nor touched."""
        if needed > self._budget:
            raise InputError(f"its {needed / 1e6:.0f} MB exceed recorder.disk_mb")
        events = {found.parent for pattern in OURS for found in self._folder.glob(pattern)}
        sizes = {event: sum(file.stat().st_size for file in event.rglob("*") if file.is_file()) for event in events}
        for event in sorted(events, key=lambda event: event.stat().st_mtime_ns):
            if sum(sizes.values()) + needed <= self._budget:
                break
            shutil.rmtree(event)
            del sizes[event]
