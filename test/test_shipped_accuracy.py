"""The shipped models on labelled road frames, on the default runtime."""

from yolo_ped.offline.accuracy import mean_ap50
from yolo_ped.offline.labels import read_labels
from yolo_ped.perception.detector import DetectorSettings, open_detector


def test_the_default_is_ahead_of_detr_and_fast_is_close_behind(data):
    labels = read_labels(data / "kitti-val" / "labels.json")
    default, fast = (mean_ap50(open_detector(DetectorSettings(name)), labels) for name in ("default", "fast"))
    assert default >= 75
    assert fast >= 72
