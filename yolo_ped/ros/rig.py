"""Runs the installed nodes on this host alone, in a DDS domain that nothing else uses."""

import json
import os
import random
import signal
import socket
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ament_index_python.packages import get_package_prefix

from yolo_ped.ros.transport import USERS_OWN

DOMAINS = range(20, 102)  # higher ones have ports in Linux's ephemeral range
EXIT_S = 20.0


def _is_unused(domain: int) -> bool:
    """Whether the RTPS discovery ports of the domain's first participants are free."""
    try:
        for participant in range(8):
            with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
                probe.bind(("127.0.0.1", 7410 + 250 * domain + 2 * participant))
    except OSError:
        return False
    return True


def isolate() -> None:
    """Set this process's environment, and so its children's. A demo's BRAKE must never reach a real vehicle."""
    others = [domain for domain in DOMAINS if str(domain) != os.environ.get("ROS_DOMAIN_ID")]
    domain = next(filter(_is_unused, random.SystemRandom().sample(others, len(others))))
    for name in (*USERS_OWN, "ROS_STATIC_PEERS", "ROS_LOCALHOST_ONLY", "CYCLONEDDS_URI"):
        os.environ.pop(name, None)
    os.environ.update(ROS_DOMAIN_ID=str(domain), ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST")
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"


def executable(name: str) -> str:
    return str(Path(get_package_prefix("yolo_ped"), "lib", "yolo_ped", name))


def ros_arguments(parameters: Mapping[str, Any]) -> list[str]:
    """None leaves a parameter out."""
    rules = (
        f"{name}:={json.dumps(value, default=str, ensure_ascii=False)}"
        for name, value in parameters.items()
        if value is not None
    )
    return ["--ros-args", *(word for rule in rules for word in ("-p", rule))]


@contextmanager
def running(command: list[str], **popen: Any) -> Iterator[subprocess.Popen]:
    process = subprocess.Popen(command, **popen)
    try:
        yield process
    finally:
        process.send_signal(signal.SIGINT)
        try:
            process.wait(EXIT_S)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()
