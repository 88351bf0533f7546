import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest


@pytest.mark.skipif(not find_spec("launch_testing"), reason="needs launch_testing, which has no wheel")
@pytest.mark.parametrize("name", ["vehicle", "replay"])
def test_the_launch_test_passes(isolated, name):
    folder = Path(__file__).parents[1]
    command = [sys.executable, "-m", "launch_testing.launch_test", str(folder / "launched" / f"{name}.py")]
    run = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=300, check=False)
    assert run.returncode == 0, run.stdout + run.stderr
