"""The product opens no connection but DDS. strace sees native code too, and refuses each connect that it sees."""

import os
import re
import shutil
import signal
import site
import socket
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from world import Drivers, is_well

pytestmark = pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")


def traced(log):
    calls = ["-e", "trace=connect,sendto,sendmsg,sendmmsg", "-e", "inject=connect:error=ECONNREFUSED"]
    return ["strace", "-f", "-qq", "-s", "0", "-o", str(log), *calls]


def ports_used(log):
    return {int(port) for port in re.findall(r"sin6?_port=htons\((\d+)\)", log.read_text())}


def test_the_trace_shows_a_connection(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = server.getsockname()
        code = f"import socket; socket.socket().connect_ex({address})"
        subprocess.run([*traced(tmp_path / "log"), sys.executable, "-c", code], check=True)
    assert ports_used(tmp_path / "log") == {address[1]}


@pytest.mark.parametrize("runtime", ["openvino", "onnxruntime"])
def test_the_node_speaks_only_dds_and_leaves_nothing_in_the_home_folder(world, dot, runtime, monkeypatch):
    if not find_spec(runtime):
        pytest.skip(f"needs {runtime}")
    home, log = world.folder / "home", world.folder / "trace"
    home.mkdir()
    monkeypatch.setenv("PYTHONUSERBASE", site.getuserbase())
    monkeypatch.setenv("HOME", str(home))
    for name in ("CI", "GITHUB_ACTIONS", "TF_BUILD", "JENKINS_URL", "ORT_DISABLE_TELEMETRY"):
        monkeypatch.delenv(name, raising=False)  # the runtimes keep quiet under CI by themselves
    tracer = world.start("detector", under=traced(log), runtime=runtime, **dot)
    try:
        Drivers(world)
        world.tap("alert").next(is_well)
        world.linger(2.0)
    finally:
        for child in Path(f"/proc/{tracer.pid}/task/{tracer.pid}/children").read_text().split():
            os.kill(int(child), signal.SIGINT)
    assert world.ended(tracer) == 0
    first = 7400 + 250 * int(os.environ["ROS_DOMAIN_ID"])
    assert ports_used(log)
    assert ports_used(log) <= {*range(first, first + 250), *range(7000, 7400)}  # the second are Fast DDS's unique flows
    assert not re.search(r"connect\(\d+, .sa_family=AF_INET", log.read_text())
    assert not list(home.iterdir())
