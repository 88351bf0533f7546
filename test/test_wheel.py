import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PIP = [sys.executable, "-m", "pip", "--quiet"]


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    pytest.importorskip("setuptools", minversion="70.1")
    source, out = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("wheel")
    for name in ("yolo_ped", "config", "models"):
        shutil.copytree(ROOT / name, source / name)
    for name in ("setup.py", "setup.cfg", "pyproject.toml", "package.xml"):
        shutil.copy(ROOT / name, source)
    build = f"from setuptools import build_meta; build_meta.build_wheel({str(out)!r})"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True, capture_output=True)
    return next(out.glob("*.whl"))


def test_a_plain_install_asks_for_none_of_a_jetsons_own_builds(wheel):
    with zipfile.ZipFile(wheel) as archive:
        lines = archive.read(next(name for name in archive.namelist() if name.endswith("METADATA"))).decode()
    plain = [line for line in lines.splitlines() if line.startswith("Requires-Dist") and "extra ==" not in line]
    assert plain
    assert not [line for line in plain if any(word in line for word in ("opencv", "torch", "onnxruntime", "ros-"))]


def test_installed_from_a_wheel_it_brakes_for_a_crossing(wheel, data, tmp_path):
    target = tmp_path / "site"
    subprocess.run([*PIP, "install", "--no-deps", "--no-index", "--target", target, wheel], check=True)
    assert [script.name for script in (target / "bin").iterdir()] == ["yolo-ped"]
    there = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(target)}, "text": True}
    code = "from yolo_ped.resources import MODELS; print(MODELS)"
    assert Path(subprocess.check_output([sys.executable, "-c", code], **there).strip()).is_relative_to(target)
    outputs = ["--jsonl", "frames.jsonl", "--report", "report.html"]
    subprocess.check_output([target / "bin/yolo-ped", "replay", data / "bags/staged-crossing", *outputs], **there)
    assert '"level": "BRAKE"' in (tmp_path / "frames.jsonl").read_text()
