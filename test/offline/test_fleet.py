import os
from dataclasses import replace

from dot_model import save_dot_model
from small_bags import drive, entries, make_bag

from yolo_ped.offline.evaluate import Task
from yolo_ped.offline.fleet import evaluate_here
from yolo_ped.settings import load_settings


class Fatal:
    """Ends the process that receives it, as the kernel does one that has used too much memory."""

    def __reduce__(self):
        return os._exit, (9,)


def test_a_process_that_dies_takes_only_its_own_bag(tmp_path):
    settings = load_settings(None, {"model": str(save_dot_model(tmp_path))})
    task = Task("bag", make_bag(tmp_path / "bag", entries(drive(3))), settings)
    dead, finished = evaluate_here([replace(task, topics=Fatal()), task], jobs=2)
    assert "its process died" in dead.error
    assert (finished.error, finished.runs[0].frames) == (None, 3)
