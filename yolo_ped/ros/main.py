"""The executables' entry points. Signals are caught before the slow imports, so none ever gives a traceback."""

import importlib
import os
import signal
import sys
import threading
import time
from functools import partial

from yolo_ped.errors import InputError


class Stop:
    """True once SIGINT or SIGTERM has come. An exception raised by the handler could land anywhere in rclpy."""

    def __init__(self) -> None:
        self._asked = False
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: setattr(self, "_asked", True))

    def __bool__(self) -> bool:
        return self._asked

    def sleep(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while not self and (left := end - time.monotonic()) > 0:
            time.sleep(min(left, 0.05))


def start(name: str) -> int:
    """Run `main(stop)` of the module with this name."""
    stop = Stop()
    try:
        code = importlib.import_module(f"yolo_ped.ros.{name}").main(stop) or 0
    except (InputError, OSError) as error:
        print(f"{name}: {error}", file=sys.stderr)
        code = 1
    except Exception:
        sys.excepthook(*sys.exc_info())
        code = 1
    if threading.active_count() > 1:  # Python would wait for an inference, which may be hung
        sys.stdout.flush()
        os._exit(code)
    return code


detector = partial(start, "detector")
watchdog = partial(start, "watchdog")
gate = partial(start, "gate")
play = partial(start, "play")
demo = partial(start, "demo")

if __name__ == "__main__":
    sys.exit(start(sys.argv.pop(1)))
