import os
import subprocess
import sys
from pathlib import Path

from dot_model import save_dot_model

from yolo_ped.cli.main import main


def test_it_runs_the_model_and_names_what_auto_picks(tmp_path, capsys):
    assert main(["doctor", "--model", str(save_dot_model(tmp_path))]) == 0
    assert "`auto` picks" in capsys.readouterr().out


def test_with_no_library_at_all_it_says_what_to_install_and_what_is_broken(tmp_path):
    (tmp_path / "cv2.py").write_text("raise ImportError('built for another numpy')")
    environment = os.environ | {"PYTHONPATH": os.pathsep.join((str(Path(__file__).parents[2]), str(tmp_path)))}
    command = [sys.executable, "-S", "-m", "yolo_ped", "doctor"]
    run = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert (run.returncode, run.stderr) == (1, "")
    assert "yaml is missing: pip install pyyaml" in run.stdout
    assert "cv2 is installed but does not import: ImportError: built for another numpy" in run.stdout
