"""Whether the camera and the detector are giving results that can be believed."""

from dataclasses import dataclass

import numpy as np

from yolo_ped.options import option
from yolo_ped.perception.clock import STALE_NS, fresh

BLACK_LEVEL = 16  # video's own black
DARK = bytes(range(2 * BLACK_LEVEL + 1))
SAMPLES_A_SIDE = 16


@dataclass(frozen=True)
class HealthSettings:
    frozen_is_fault: bool = option(
        True, "Identical frames are a FAULT. Turn it off only for a simulator that draws without noise.", live=True
    )


class Pictures:
    """Spots black and repeated frames from a few hundred pixels, and reads the rest only to confirm."""

    def __init__(self) -> None:
        self._last: np.ndarray | None = None
        self._last_sample = b""

    def flaw(self, bgr: np.ndarray, settings: HealthSettings) -> str | None:
        height, width = bgr.shape[:2]
        sample = bgr[:: height // SAMPLES_A_SIDE or 1, :: width // SAMPLES_A_SIDE or 1].tobytes()
        last, last_sample = self._last, self._last_sample
        self._last, self._last_sample = bgr, sample
        # A covered lens is noisy and has hot pixels, so it is dark nearly everywhere and not everywhere.
        if len(sample.translate(None, DARK)) < 0.02 * len(sample) and _black(bgr[::4, ::4]):
            return "black frames: check the lens cover, the exposure and the light"
        if settings.frozen_is_fault and sample == last_sample and last is not None and np.array_equal(bgr, last):
            return "frozen frames: the camera repeats one picture, so restart its driver"
        return None


def _black(pixels: np.ndarray) -> bool:
    return bool(np.count_nonzero(pixels <= max(DARK)) > 0.998 * pixels.size and pixels.mean() <= BLACK_LEVEL + 1)


class Results:
    """When the last good result came, and what has gone wrong since."""

    def __init__(self) -> None:
        self.frame_ns: int | None = None  # the arrival of the latest result's frame
        self._good_ns: int | None = None
        self._flaw: str | None = None
        self._flaw_ns: int | None = None
        self._waiting = False

    def planned(self) -> None:
        self._waiting = True

    def took(self, arrival_ns: int, now_ns: int, flaw: str | None) -> None:
        self.frame_ns, self._waiting = arrival_ns, False
        if now_ns - arrival_ns > STALE_NS:
            flaw = "results come too late: use a faster runtime or a lower max_width"
        self._flaw, self._flaw_ns = flaw, now_ns
        if not flaw:
            self._good_ns = now_ns

    def failed(self, arrival_ns: int, cause: str) -> None:
        self._flaw, self._flaw_ns, self._waiting = f"inference failed: {cause}", arrival_ns, False

    def fault(self, now_ns: int) -> str | None:
        if fresh(self._good_ns, now_ns):
            return None
        if self._flaw and fresh(self._flaw_ns, now_ns):
            return self._flaw
        if self.frame_ns is None:
            return "no result yet: " + ("the detector is warming up" if self._waiting else "check the camera topic")
        cause = "inference is hung or warming up" if self._waiting else "the camera is silent, so check its driver"
        return f"no result for {STALE_NS / 1e9:g} s: {cause}"

    @property
    def doubt(self) -> str | None:
        """What was wrong with the latest frame, before it has lasted long enough to be a FAULT.

        Drivers repeat a frame now and then, which is no news.
        """
        return None if self._flaw is None or self._flaw.startswith("frozen") else self._flaw
