import json
from dataclasses import replace

import cv2
import pytest
from hypothesis import given
from hypothesis import strategies as st
from small_bags import START_NS, STEP_NS, noise
from some_results import BYSTANDER, DOG, THREAT

from yolo_ped.errors import InputError
from yolo_ped.offline.matching import BagLabels, History, Person, Score, Truth, match, truth_of

NEAR, FAR = Person(THREAT.xyxy, 14.0, "a"), Person(BYSTANDER.xyxy, 40.0, "b")


def test_recall_ranging_and_identity():
    score = Score()
    for sightings in ([THREAT], [], [THREAT, DOG], [replace(THREAT, track_id=9), BYSTANDER]):
        score.add(Truth([NEAR, FAR]), sightings, camera_x_m=1.0)
    assert [band.recall for band in score.bands.values()] == [0.75, None, 0.25, None]
    assert [band.median_error for band in score.bands.values()] == pytest.approx([0.7 / 14, None, 7.3 / 40, None])
    assert (score.overall.recall, score.false_boxes, score.identity_switches) == (0.5, 1, 1)
    assert score.histories["b"] == History(0, 3, 40.0, 8)


def test_a_second_box_is_false_and_one_in_an_ignored_region_is_not():
    score = Score()
    score.add(Truth([NEAR], ignored=[(400, 200, 640, 360)]), [THREAT, THREAT, DOG])
    assert (score.overall.found, score.false_boxes) == (1, 1)


def test_neighbours_are_both_found_where_the_best_overlap_would_lose_one():
    people = [Person((0, 0, 10, 10)), Person((4, 0, 14, 10))]
    assert match(people, [replace(DOG, xyxy=(1, 0, 11, 10)), replace(DOG, xyxy=(-3, 0, 7, 10))]) == {0: 1, 1: 0}


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(1, 30)), max_size=8))
def test_a_run_misses_nothing_of_itself(spans):
    sightings, score = [replace(THREAT, xyxy=(x, 0, x + width, 9)) for x, width in spans], Score()
    score.add(truth_of(sightings, 1.0), sightings)
    assert (score.overall.found, score.false_boxes) == (len(spans), 0)


def coco(tmp_path, image=(), box=(), names=("car", "Person"), encoding="utf-8"):
    labels = {
        "images": [{"id": 1, "stamp_ns": START_NS + STEP_NS, "width": 64, "height": 48, **dict(image)}],
        "categories": [{"id": index, "name": name} for index, name in enumerate(names)],
        "annotations": [
            {"image_id": 1, "category_id": 1, "bbox": [8, 6, 16, 24], "distance_m": 9.5, "track_id": 0, **dict(box)},
            {"image_id": 1, "category_id": 0, "bbox": [30, 6, 16, 24]},
        ],
    }
    (tmp_path / "labels.json").write_text(json.dumps(labels, indent=1), encoding=encoding, newline="\r\n")
    return BagLabels(tmp_path / "labels.json")


@pytest.mark.parametrize(
    "saved",
    [
        {},
        {"encoding": "utf-8-sig"},
        {"image": {"stamp_ns": str(START_NS + STEP_NS)}},
        {"image": {"stamp_ns": float(START_NS + STEP_NS + 200)}},
        {"box": {"distance_m": "9.5", "track_id": "0", "iscrowd": False}},
        {"image": {"width": 128, "height": 96}, "box": {"bbox": [16, 12, 32, 48]}},
    ],
)
def test_labels_as_people_save_them(tmp_path, saved):
    labels = coco(tmp_path, **saved)
    assert [labels.truth(noise(index)) for index in range(3)] == [
        None,
        Truth([Person((8, 6, 24, 30), 9.5, "0")], []),
        None,
    ]


def test_yolo_labels_on_frames_named_by_their_stamps(tmp_path):
    cv2.imwrite(str(tmp_path / f"{START_NS}.png"), noise(0).bgr)
    (tmp_path / f"{START_NS}.txt").write_text("0 0.25 0.375 0.25 0.5\n")
    (tmp_path / "classes.txt").write_text("walker\n")
    assert BagLabels(tmp_path).truth(noise(0)).people == [Person((8, 6, 24, 30))]


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        ({"image": {"stamp_ns": None}}, "image 1 needs its stamp_ns"),
        ({"box": {"distance_m": "9,5"}}, "distance_m '9,5' is no number"),
        ({"names": ("car", "bus")}, "none of its classes"),
    ],
)
def test_bad_labels_name_the_cause(tmp_path, saved, cause):
    with pytest.raises(InputError, match=cause):
        coco(tmp_path, **saved)
