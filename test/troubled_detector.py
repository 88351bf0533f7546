"""The real node and network, with inference that raises or hangs while a file of that name is in a folder."""

import sys
import time
from pathlib import Path

from yolo_ped.perception.detector import open_detector
from yolo_ped.ros.detector import main
from yolo_ped.ros.main import start


def open_troubled(settings):
    detector, folder = open_detector(settings), Path(sys.argv[1])
    run = detector.run

    def troubled_run(*arguments):
        if (folder / "raise").exists():
            raise RuntimeError("the device is lost")
        while (folder / "hang").exists():
            (folder / "hanging").touch()
            time.sleep(0.02)
        return run(*arguments)

    detector.run = troubled_run
    return detector


if __name__ == "__main__":
    main.__defaults__ = (open_troubled,)
    sys.exit(start("detector"))
