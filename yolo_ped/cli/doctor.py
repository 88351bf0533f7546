"""yolo-ped doctor: what is installed, what `auto` will pick, and what is missing.

Nothing that may be missing is imported at the top, so that it runs where nothing else does.
"""

import argparse
import os
import platform
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

from yolo_ped.errors import InputError
from yolo_ped.ros import transport

# By module: what pip calls it and, if it is optional, what it is for.
NEEDED = {
    "numpy": "numpy",
    "cv2": "opencv-python-headless",
    "scipy": "scipy",
    "yaml": "pyyaml",
    "PIL": "pillow",
    "safetensors": "safetensors",
    "onnx": "onnx",
    "tqdm": "tqdm",
    "rosbags": "rosbags",
}
OPTIONAL = {
    "openvino": ("openvino", "the fastest runtime on x86"),
    "onnxruntime": ("onnxruntime", "Arm CPUs and, as onnxruntime-gpu, a Jetson"),
    "torch": ("torch", "training and the reference runtime"),
    "matplotlib": ("matplotlib", "plots"),
    "jinja2": ("jinja2", "replay --report"),
    "pycocotools": ("pycocotools", "eval"),
    "distributed": ("'dask[distributed]'", "replay --scheduler"),
}
ROS_PACKAGES = (
    "vision_msgs",
    "tf2_msgs",
    "visualization_msgs",
    "diagnostic_msgs",
    "nav_msgs",
    "std_srvs",
    "launch_ros",
)
JETSON_RELEASE = Path("/etc/nv_tegra_release")

OK, NOTE, PROBLEM = "ok", "note", "PROBLEM"


@dataclass(frozen=True)
class Finding:
    mark: str
    text: str


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", default="default", help="the model to try")


def run(args: argparse.Namespace) -> int:
    """Fails only if the detector cannot run."""
    needed = [_needed(module, package) for module, package in NEEDED.items()]
    sections = {
        "System": list(_system()),
        "Libraries": needed + [_optional(module, *about) for module, about in OPTIONAL.items()],
        "Detector": list(_detector(args.model)) if all(one.mark == OK for one in needed) else [],
        "ROS 2, which only the nodes need": list(_ros()),
    }
    for title, findings in sections.items():
        if findings:
            print(title, *(f"  {one.mark:8}{one.text}" for one in findings), sep="\n")
    return int(any(one.mark == PROBLEM for findings in sections.values() for one in findings))


def _system() -> Iterator[Finding]:
    yield Finding(OK, f"Python {platform.python_version()} at {sys.executable}")
    yield Finding(OK, f"{platform.system()} on {platform.machine()}, {os.cpu_count()} cores")
    if JETSON_RELEASE.exists():
        yield Finding(OK, f"Jetson: {JETSON_RELEASE.read_text().splitlines()[0].lstrip('# ')}")


def _needed(module: str, package: str) -> Finding:
    """It is imported in a child, since a build for another numpy can crash."""
    if find_spec(module) is None:
        return Finding(PROBLEM, f"{module} is missing: pip install {package}")
    code = f"import {module}; print(getattr({module}, '__version__', ''))"
    child = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)
    if child.returncode:
        cause = child.stderr.strip().rpartition("\n")[2] or "it crashed"
        return Finding(PROBLEM, f"{module} is installed but does not import: {cause}")
    return Finding(OK, f"{module} {child.stdout.strip() or _installed_version(module)}")


def _optional(module: str, package: str, purpose: str) -> Finding:
    """It is not imported, since a bare import of a runtime is reported to its maker."""
    if find_spec(module) is None:
        return Finding(NOTE, f"{module} is missing; it is for {purpose}: pip install {package}")
    return Finding(OK, f"{module} {_installed_version(module)}")


def _installed_version(module: str) -> str:
    builds = [one for name in (module, f"{module}-gpu") for one in metadata.distributions(name=name)]
    return " and ".join(one.version + " (GPU)" * one.name.endswith("gpu") for one in builds)


def _detector(model: str) -> Iterator[Finding]:
    import numpy as np

    from yolo_ped.perception.detector import DetectorSettings, open_detector
    from yolo_ped.perception.plan import Pass, Plan
    from yolo_ped.runtimes.choice import survey

    for line in survey():
        yield Finding(OK if line.endswith("ready") else NOTE, line)
    try:
        detector = open_detector(DetectorSettings(model=model))
        heads = tuple(range(len(detector.facts.bands_px)))
        detector.run(np.zeros((128, 128, 3), np.uint8), Plan((Pass((0, 0, 128, 128), 1.0, heads, (0, 128)),)), 0.5)
    except (InputError, ImportError, OSError, RuntimeError) as error:
        yield Finding(PROBLEM, str(error))
    else:
        yield Finding(OK, f"`auto` picks {detector.description}; model {model} ran on it")


def _ros() -> Iterator[Finding]:
    distro = os.environ.get("ROS_DISTRO")
    if not distro or find_spec("rclpy") is None:
        yield Finding(NOTE, "none is sourced: source /opt/ros/DISTRO/setup.bash, or try `make demo` in a checkout")
        return
    yield Finding(OK, f"{distro}, with {os.environ.get('RMW_IMPLEMENTATION', 'the default middleware')}")
    for package in ROS_PACKAGES:
        if find_spec(package) is None:
            yield Finding(NOTE, f"{package} is missing: apt install ros-{distro}-{package.replace('_', '-')}")
    if transport.profile_for(os.environ) == transport.RECEIVER_PROFILE:
        yield Finding(OK, "socket buffers are large enough for best-effort raw images")
    else:
        yield Finding(NOTE, transport.ADVICE)
