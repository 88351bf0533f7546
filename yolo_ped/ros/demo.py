"""Run the detector and the watchdog over DDS on a drawn scene or a bag. Print the alerts and write a video."""

import argparse
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.node import Node
from sensor_msgs.msg import Image

from yolo_ped.bags.inputs import find_inputs
from yolo_ped.bags.reader import open_bag
from yolo_ped.errors import InputError
from yolo_ped.messages.images import read_image
from yolo_ped.messages.inputs import read_stamp
from yolo_ped.network.model import find_cfg
from yolo_ped.offline.video import VideoWriter, write_video
from yolo_ped.results import Health, Level
from yolo_ped.ros.heartbeat import read_alert
from yolo_ped.ros.main import Stop
from yolo_ped.ros.process import executing, ros_context
from yolo_ped.ros.rig import executable, isolate, ros_arguments, running
from yolo_ped.settings import load_settings

NODES = ("detector", "watchdog")
QUIET = ("--log-level", "error")
LAST_FRAME_S = 0.3  # for its overlay to arrive, and less than a FAULT takes


class Viewer(Node):
    def __init__(self, video: VideoWriter, stop: Stop) -> None:
        super().__init__("yolo_ped_demo")
        self.brakes: list[str] = []
        self.notes: list[str] = []
        self._stop = stop
        self._state: tuple[Level, Health] | None = None
        self._start_ns: int | None = None
        self.create_subscription(DiagnosticArray, "yolo_ped_watchdog/alert", self._show, 100)
        self.create_subscription(Image, "yolo_ped/overlay", lambda m: video.add(read_image(m), read_stamp(m)), 30)
        self.create_subscription(DiagnosticArray, "/diagnostics", self._note, 10)

    def watch(self, until: Callable[[], object], nodes: dict[str, subprocess.Popen]) -> None:
        assert self.executor
        while not (until() or self._stop):
            self.executor.spin_once(0.05)
            for name, process in nodes.items():
                if process.poll() is not None and not self._stop:
                    raise InputError(f"the {name} ended with status {process.returncode}")

    def _note(self, message: DiagnosticArray) -> None:
        values = {pair.key: pair.value for pair in message.status[0].values}
        if "runtime" in values:
            drops = [f"{key} ({count} times)" for key, count in values.items() if key.startswith("dropped")]
            self.notes = [f"Ran on {values['runtime']}", values["protection"], *drops]

    def _show(self, message: DiagnosticArray) -> None:
        alert = read_alert(message)
        if not alert or (self._start_ns is None and alert.health == Health.FAULT):  # still starting
            return
        self._start_ns = self._start_ns or read_stamp(message)
        if (alert.level, alert.health) != self._state:
            time_s = (read_stamp(message) - self._start_ns) / 1e9
            line = f"{time_s:5.2f} s  {alert.level.name:5}  health {alert.health.name}  {alert.reason}"
            print(line, flush=True)
            if alert.level == Level.BRAKE and not (self._state and self._state[0] == Level.BRAKE):
                self.brakes.append(f"{time_s:.2f} s: {alert.reason}")
            self._state = alert.level, alert.health


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="demo", description=__doc__)
    add = parser.add_argument
    add(
        "bag", type=lambda text: Path(text).expanduser(), nargs="?", help="without one, a person crosses a drawn street"
    )
    add("--video", type=Path, default=Path("out/demo.mp4"))
    add("--params", type=Path, help="a settings file")
    add("--model")
    add("--real-time", action="store_true", help="do not slow down for a slow computer; it then skips frames")
    return parser.parse_args()


def _check(args: argparse.Namespace) -> None:
    """One line from here is clearer than one from each process."""
    find_cfg(load_settings(args.params, {"model": args.model}).detector.model)
    if args.bag:
        with open_bag(args.bag) as bag:
            find_inputs(bag)


def main(stop: Stop) -> int:
    args = _arguments()
    _check(args)
    isolate()
    given = ros_arguments({"params_file": args.params, "model": args.model, "use_sim_time": not args.real_time})
    print(f"Starting the detector and the watchdog on {args.bag or 'a drawn street'}", flush=True)
    play = [executable("play"), *([str(args.bag.absolute())] if args.bag else [])]
    with write_video(args.video) as video, ros_context(), ExitStack() as stack:
        viewer = Viewer(video, stop)
        stack.enter_context(executing(viewer))
        nodes = {name: stack.enter_context(running([executable(name), *given, *QUIET])) for name in NODES}
        viewer.watch(lambda: all(viewer.count_publishers(one.topic_name) for one in viewer.subscriptions), nodes)
        pace = [] if args.real_time else ["--clock", "--in-step"]
        player = stack.enter_context(running([*play, *pace, "--ros-args", *QUIET]))
        viewer.watch(lambda: player.poll() is not None, nodes)
        end_s = time.monotonic() + LAST_FRAME_S
        viewer.watch(lambda: time.monotonic() > end_s, nodes)
        if stop:
            raise InputError("interrupted")
        if player.returncode:
            raise InputError(f"play ended with status {player.returncode}")
    print(*viewer.notes, f"Wrote {video.frames} annotated frames to {args.video}", sep="\n")
    print(f"First BRAKE at {viewer.brakes[0]}" if viewer.brakes else "No BRAKE")
    if not (viewer.brakes or args.bag):
        print("demo: the drawn scene should have caused a BRAKE", file=sys.stderr)
        return 1
    return 0
