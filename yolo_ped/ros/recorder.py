"""Keeps the last seconds of messages, and saves a bag around each BRAKE and FAULT."""

from collections import deque
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

from yolo_ped.node_settings import RecorderSettings
from yolo_ped.perception.clock import LOOP_NS
from yolo_ped.results import Alert, Health, Level

OVERHEAD_BYTES = 3000  # of a message as Python objects
MOST_WRITES = 2  # waiting for a slow disk; each holds its messages in memory
MOST_LASTING = 100


@dataclass(frozen=True)
class Entry:
    time_ns: int
    topic: str
    type: str
    message: Any
    size: int
    lasting: Hashable


@dataclass(frozen=True)
class Event:
    kind: str
    time_ns: int
    reason: str
    cut_short: bool = False  # its start did not fit in memory


class Recorder:
    """No method but `close` waits for the disk: `save` runs on a thread of its own."""

    def __init__(self, settings: RecorderSettings, save: Callable[[Event, list[Entry]], object]) -> None:
        self.problem: str | None = None
        self._save, self._limit = save, settings.memory_mb * 10**6
        self._before_ns, self._after_ns = round(settings.before_s * 1e9), round(settings.after_s * 1e9)
        self._entries: deque[Entry] = deque()
        self._lasting: dict[Hashable, Entry] = {}
        self._size, self._squeezed_ns, self._now_ns = 0, -1, 0
        self._events: list[Event] = []
        self._braking, self._faulty = False, True  # the FAULT at start-up is no event
        self._writer, self._writes = ThreadPoolExecutor(1, "recorder"), list[Future]()

    def add(self, time_ns: int, topic: str, type_name: str, message: Any, lasting: Hashable = None) -> None:
        """The latest message with each `lasting` key, such as a calibration, is in every bag however old it is."""
        size = OVERHEAD_BYTES + len(getattr(message, "data", ())) + 8 * len(getattr(message, "ranges", ()))
        self._entries.append(Entry(time_ns, topic, type_name, message, size, lasting))
        self._size += size
        self._trim(time_ns)

    def see(self, alert: Alert, now_ns: int) -> None:
        if now_ns < self._now_ns - LOOP_NS:
            self._start_again(now_ns)
        self._now_ns = now_ns
        faulty = alert.health == Health.FAULT
        braking = alert.level == Level.BRAKE and not faulty
        if (faulty and not self._faulty) or (braking and not self._braking):
            kind, reason = ("FAULT", "; ".join(alert.problems)) if faulty else ("BRAKE", alert.reason)
            # Of several within an open event, the last is enough: between them, the two bags cover all.
            self._events[1:] = []
            self._events.append(Event(kind, now_ns, reason))
        self._braking, self._faulty = braking, faulty
        if self._events and now_ns >= self._events[0].time_ns + self._after_ns:
            self._write(self._events.pop(0))

    def flush(self) -> None:
        """Save what there is of the open events."""
        while self._events:
            self._write(self._events.pop(0))
        self._braking, self._faulty = False, True

    def close(self) -> None:
        self.flush()
        self._writer.shutdown()

    def _start_again(self, now_ns: int) -> None:
        """Time has gone back. The newest entries are from after the jump, and belong to what follows."""
        since: deque[Entry] = deque()
        while self._entries and self._entries[-1].time_ns <= now_ns:
            since.appendleft(self._entries.pop())
        self.flush()
        while self._entries:
            self._forget_oldest()
        self._entries, self._squeezed_ns = since, -1

    def _trim(self, now_ns: int) -> None:
        start_ns = (self._events[0].time_ns if self._events else now_ns) - self._before_ns
        while self._entries and self._entries[0].time_ns < start_ns:
            self._forget_oldest()
        while self._size > self._limit:
            self._squeezed_ns = self._forget_oldest().time_ns

    def _forget_oldest(self) -> Entry:
        entry = self._entries.popleft()
        self._size -= entry.size
        if entry.lasting:
            self._lasting.pop(entry.lasting, None)
            self._lasting[entry.lasting] = entry
            if len(self._lasting) > MOST_LASTING:
                del self._lasting[next(iter(self._lasting))]
        return entry

    def _write(self, event: Event) -> None:
        self._writes = [write for write in self._writes if not write.done()]
        if len(self._writes) >= MOST_WRITES:
            self.problem = "an event was not recorded: the disk is too slow"
            return
        event = replace(event, cut_short=self._squeezed_ns >= max(event.time_ns - self._before_ns, 0))
        entries = sorted(self._entries, key=lambda entry: entry.time_ns)
        start_ns = entries[0].time_ns if entries else event.time_ns
        lasting = [replace(entry, time_ns=start_ns) for entry in self._lasting.values()]
        self._writes.append(self._writer.submit(self._save_or_report, event, lasting + entries))

    def _save_or_report(self, event: Event, entries: list[Entry]) -> None:
        try:
            self._save(event, entries)
        except Exception as error:  # nothing that befalls a recording may stop the alerts
            self.problem = f"an event was not recorded: {error}"
        else:
            self.problem = "an event lost its start: raise recorder.memory_mb" if event.cut_short else None
