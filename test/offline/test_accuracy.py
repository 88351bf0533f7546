from pathlib import Path

import numpy as np
import pytest

from yolo_ped.offline.accuracy import measure
from yolo_ped.offline.labels import Photo
from yolo_ped.perception.detections import Detections

A, B, SMALL, CROWD, NOBODY = (
    [x, 0, x + 20, height] for x, height in [(0, 60), (30, 60), (60, 30), (90, 60), (150, 60)]
)
PHOTO = Photo(Path(), 200, 100, np.array([A, B, SMALL, CROWD], float), np.zeros(4, int), np.arange(4) == 3, {}, ())


def found(*pairs):
    xyxy = np.array([box for box, _ in pairs], float).reshape(-1, 4)
    return Detections(xyxy, np.array([score for _, score in pairs]), np.zeros(len(pairs), int))


def test_figures_worked_out_by_hand():
    boxes = found((A, 0.9), (CROWD, 0.85), (NOBODY, 0.8), ([150, 70, 160, 85], 0.75), (B, 0.7), (SMALL, 0.6))
    accuracy = measure([PHOTO], [boxes], 0, min_height_px=40)
    assert accuracy.ap50 == pytest.approx(100 * (51 + 50 * 2 / 3) / 101)
    assert (accuracy.recall(), accuracy.recall(false_per_image=1)) == (50, 100)
    assert accuracy.false_boxes.tolist() == [[0.8, 0, *NOBODY]]
    assert [part.tolist() for part in accuracy.curve()] == [[0.9, 0.7], [50, 100], pytest.approx([100, 200 / 3])]
    assert measure([PHOTO], [found((A, 0.9))], 0).log_average_miss_rate == pytest.approx(200 / 3)


def test_no_boxes_score_zero():
    accuracy = measure([PHOTO], [found()], 0)
    assert (accuracy.ap50, accuracy.recall(), len(accuracy.people)) == (0, 0, 3)
