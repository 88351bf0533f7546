import os
from importlib.util import find_spec
from pathlib import Path
from unittest import mock

import pytest
from dot_model import save_dot_model


def is_built():
    prefixes = os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep)
    return find_spec("rclpy") and any(Path(prefix, "lib/yolo_ped/detector").exists() for prefix in prefixes)


class Unbuilt(pytest.File):
    def collect(self):
        stop = pytest.fail if os.environ.get("CI") == "true" and os.environ.get("ROS_DISTRO") else pytest.skip
        stop("needs ROS 2 and the built package: use `make test`")


def pytest_pycollect_makemodule(module_path, parent):
    """The modules here import rclpy, so they are skipped before they are imported."""
    return None if is_built() else Unbuilt.from_parent(parent, path=module_path)


@pytest.fixture
def isolated(tmp_path):
    """The environment of a DDS domain of this test's own, on this host."""
    from yolo_ped.ros.rig import isolate

    with mock.patch.dict(os.environ, ROS_HOME=str(tmp_path / "ros")):
        isolate()
        yield


@pytest.fixture
def world(isolated, tmp_path):
    from world import open_world

    with open_world(tmp_path) as opened:
        yield opened


@pytest.fixture(scope="session")
def dot(tmp_path_factory):
    """Settings for a network that costs nothing and finds red dots."""
    return {"model": save_dot_model(tmp_path_factory.mktemp("dot")), "threads": 1}
