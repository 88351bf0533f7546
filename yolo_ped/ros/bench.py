"""Feed the installed detector raw frames of a drawn street over DDS, and measure its rate, latency and memory."""

import argparse
import itertools
import json
import re
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from rclpy.node import Node
from tqdm import tqdm

from yolo_ped.cli.arguments import bounded
from yolo_ped.errors import InputError
from yolo_ped.messages.inputs import read_stamp
from yolo_ped.messages.native import native_class
from yolo_ped.ros.main import Stop
from yolo_ped.ros.outputs import DETECTOR_TOPICS, STATUS
from yolo_ped.ros.player import input_publisher
from yolo_ped.ros.process import executing, ros_context
from yolo_ped.ros.rig import executable, isolate, ros_arguments, running
from yolo_ped.ros.sources import Cue, reading_cues
from yolo_ped.simulation.demo import demo_readings

SETTLED_FRAMES = 30  # answered before measuring starts


class Camera(Node):
    """Latency runs from before a frame is published until its ~/detections is back, which is sent after ~/brake."""

    def __init__(self, cues: list[Cue], rate_hz: float) -> None:
        super().__init__("yolo_ped_bench")
        self.latencies_ms: dict[int, float] = {}  # by stamp
        self.reports: list[dict[str, str]] = []
        self.beats = 0
        self._period_s = 1 / rate_hz
        self._inputs = {name: input_publisher(self, name) for name in {cue.type for cue in cues}}
        self._cues = itertools.cycle([cue for cue in cues if cue.kind != "tf"])
        for cue in cues:
            if cue.kind == "tf":
                self._inputs[cue.type].publish(cue.message)
        self.create_subscription(native_class(DETECTOR_TOPICS["~/detections"]), "yolo_ped/detections", self._result, 50)
        self.create_subscription(native_class(DETECTOR_TOPICS["~/brake"]), "yolo_ped/brake", self._beat, 50)
        self.create_subscription(native_class(STATUS), "/diagnostics", self._report, 50)

    def frames(self) -> Iterator[int]:
        """Publishes the scene over and over, and yields each frame's stamp."""
        due_s = time.monotonic()
        for cue in self._cues:
            if cue.kind == "image":
                due_s = max(due_s + self._period_s, time.monotonic() - self._period_s)
                time.sleep(max(due_s - time.monotonic(), 0))
            stamp, now_ns = cue.message.header.stamp, time.time_ns()
            stamp.sec, stamp.nanosec = divmod(now_ns, 10**9)
            self._inputs[cue.type].publish(cue.message)
            if cue.kind == "image":
                yield now_ns

    def _result(self, message: Any) -> None:
        self.latencies_ms[read_stamp(message)] = (time.time_ns() - read_stamp(message)) / 1e6

    def _beat(self, _: Any) -> None:
        self.beats += 1

    def _report(self, message: Any) -> None:
        self.reports.append({pair.key: pair.value for pair in message.status[0].values})


def _memory_mb(process: subprocess.Popen, field: str) -> float:
    status = Path(f"/proc/{process.pid}/status").read_text()
    return round(int(re.findall(rf"{field}:\s+(\d+) kB", status)[0]) * 1024 / 1e6, 1)


def _measure(camera: Camera, command: list[str], count: int, stop: Stop) -> dict[str, Any]:
    start_s, beats = time.monotonic(), camera.beats
    camera.latencies_ms.clear()
    with running(command) as node:

        def next_frame() -> int:
            if stop or node.poll() is not None:
                raise InputError("interrupted" if stop else "the detector ended")
            return next(frames)

        def seconds_until(done: Callable[[], object]) -> float:
            while not done():
                next_frame()
            return round(time.monotonic() - start_s, 2)

        frames = camera.frames()
        figures: dict[str, Any] = {
            "active_s": seconds_until(lambda: camera.beats > beats),
            "first_result_s": seconds_until(lambda: camera.latencies_ms),
        }
        seconds_until(lambda: len(camera.latencies_ms) >= SETTLED_FRAMES)
        if not count:
            return figures
        stamps, memory_mb = [], []
        for index in tqdm(range(count), unit="frame", leave=False, disable=None):
            stamps.append(next_frame())
            if index * 10 // count != (index + 1) * 10 // count:
                memory_mb.append(_memory_mb(node, "VmRSS"))
        time.sleep(0.3)
        latencies_ms = [camera.latencies_ms[stamp] for stamp in stamps if stamp in camera.latencies_ms]
        sent_hz = (count - 1) / (stamps[-1] - stamps[0]) * 1e9
        return figures | {
            "runtime": camera.reports[-1]["runtime"],
            "frames_sent": count,
            "frames_answered": len(latencies_ms),
            "sent_hz": round(sent_hz, 2),
            "answered_hz": round(sent_hz * len(latencies_ms) / count, 2),
            **{f"latency_p{p}_ms": round(float(np.percentile(latencies_ms, p)), 1) for p in (50, 99, 100)},
            "memory_at_each_tenth_mb": memory_mb,
            "memory_peak_mb": _memory_mb(node, "VmHWM"),
            "torch_imported": "libtorch" in Path(f"/proc/{node.pid}/maps").read_text(),
        }


def main(stop: Stop) -> None:
    parser = argparse.ArgumentParser(prog="bench-live", description=__doc__)
    parser.add_argument("--frames", type=bounded(int, 10), default=20_000)
    parser.add_argument("--size", type=bounded(int, 64, 4096), nargs=2, default=(1280, 720), metavar=("W", "H"))
    parser.add_argument("--rate", type=bounded(float, 1, 120), default=30.0, help="frames a second")
    parser.add_argument("--params", type=Path, help="a settings file")
    parser.add_argument("--model")
    args = parser.parse_args()
    isolate()
    cues = reading_cues(demo_readings((args.size[0], args.size[1]), args.rate))
    given = ros_arguments({"params_file": args.params, "model": args.model})
    command = [executable("detector"), *given, "--log-level", "error"]
    with ros_context(), executing(camera := Camera(cues, args.rate)) as executor:
        listener = threading.Thread(target=executor.spin)
        listener.start()
        try:
            _measure(camera, command, 0, stop)  # fills the engine cache
            figures = _measure(camera, command, args.frames, stop)
        finally:
            executor.shutdown()
            listener.join()
    print(json.dumps(figures, indent=1))
