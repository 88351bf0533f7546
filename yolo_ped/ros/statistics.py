"""Rates, latency and head usage, for /diagnostics."""

from collections import Counter, deque

import numpy as np

WINDOW_S = 5.0


class Statistics:
    """Times are a steady clock's. Rates, latency and head usage cover the last few seconds."""

    def __init__(self, now_s: float) -> None:
        self.received = self.processed = self.skipped = 0
        self._start_s = now_s
        self._arrivals: deque[float] = deque()
        self._results: deque[tuple[float, float, tuple[int, ...]]] = deque()

    def arrived(self, now_s: float, *, displaced: bool) -> None:
        self.received += 1
        self.skipped += displaced
        self._arrivals.append(now_s)

    def finished(self, now_s: float, arrival_s: float, heads: tuple[int, ...]) -> None:
        self.processed += 1
        self._results.append((now_s, now_s - arrival_s, heads))

    def values(self, now_s: float) -> dict[str, object]:
        while self._arrivals and self._arrivals[0] < now_s - WINDOW_S:
            self._arrivals.popleft()
        while self._results and self._results[0][0] < now_s - WINDOW_S:
            self._results.popleft()
        span_s = min(max(now_s - self._start_s, 1.0), WINDOW_S)
        latencies_ms = [1e3 * latency_s for _, latency_s, _ in self._results]
        usage = Counter(head for *_, heads in self._results for head in heads)
        return {
            "camera_hz": len(self._arrivals) / span_s,
            "result_hz": len(self._results) / span_s,
            "latency_mean_ms": float(np.mean(latencies_ms)) if latencies_ms else None,
            "latency_max_ms": max(latencies_ms, default=None),
            "head_usage": ", ".join(f"{head}: {usage[head] / len(self._results):.0%}" for head in sorted(usage)),
            "frames_received": self.received,
            "frames_processed": self.processed,
            "frames_skipped": self.skipped,
        }
