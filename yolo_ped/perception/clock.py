"""Time between frames, from drivers' stamps where they can be believed and from arrival where they cannot."""

STALE_NS = 500_000_000
LOOP_NS = 1_000_000_000  # a smaller step back is jitter


def fresh(arrival_ns: int | None, now_ns: int) -> bool:
    """A reading from the future was left behind by a clock that went back."""
    return arrival_ns is not None and -2 * LOOP_NS < now_ns - arrival_ns <= STALE_NS


class FrameClock:
    def __init__(self) -> None:
        self.period_s = 0.1
        self.skew_s: float | None = 0.0  # arrival less stamp; None for a stamp of zero
        self._steps, self._plausible = 0, True
        self._stamps_ns = (0, 0)  # the two latest
        self._arrival_ns: int | None = None

    def looped(self, stamp_ns: int, arrival_ns: int) -> bool:
        """Whether time has started again. One stamp from the future, and the return from it, is no loop."""
        return self._arrival_ns is not None and (
            arrival_ns < self._arrival_ns - LOOP_NS or 0 < stamp_ns < min(self._stamps_ns) - LOOP_NS
        )

    def step(self, stamp_ns: int, arrival_ns: int) -> float:
        """Seconds since the last frame, never negative."""
        last_stamp_ns, last_arrival_ns = self._stamps_ns[1], self._arrival_ns
        self._stamps_ns, self._arrival_ns = (last_stamp_ns, stamp_ns), arrival_ns
        self.skew_s = (arrival_ns - stamp_ns) / 1e9 if stamp_ns else None
        if last_arrival_ns is None:
            return 0.0
        by_arrival, by_stamp = max(arrival_ns - last_arrival_ns, 0) / 1e9, (stamp_ns - last_stamp_ns) / 1e9
        # Transport delays arrival unevenly, and a bag may be played at another rate, so agreement is only rough.
        plausible = by_arrival / 8 < by_stamp < 2.5 * max(by_arrival, self.period_s)
        step_s = by_stamp if plausible and self._plausible else by_arrival  # a bad stamp spoils two steps
        self._plausible = plausible
        self._steps += 1
        self.period_s += (min(step_s, STALE_NS / 1e9) - self.period_s) / min(self._steps, 8)
        return step_s
