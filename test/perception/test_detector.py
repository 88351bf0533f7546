import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from yolo_ped.network.decode import decode
from yolo_ped.network.layers import Head
from yolo_ped.perception.detections import Detections, iou
from yolo_ped.perception.detector import PADDING_GREY, combine, draw_into
from yolo_ped.perception.merging import suppress
from yolo_ped.perception.plan import Pass

WHOLE = Pass((0, 0, 640, 480), 0.5, (0,), (0, 999))
TILE = Pass((200, 200, 400, 300), 1.0, (0,), (0, 999))
HEAD = Head((0,), 6, 8, ((10.0, 20.0),), 1, 2.0, False)


def boxes(*rows):
    table = np.array(rows, np.float32).reshape(-1, 6)
    return Detections(table[:, :4], table[:, 4], table[:, 5].astype(int))


def merged(in_whole, in_tile):
    return combine([(WHOLE, [boxes(*in_whole)]), (TILE, [boxes(*in_tile)])], 640, 480).xyxy.round().tolist()


def test_a_person_cut_by_a_strips_edge_is_one_box():
    person = [300, 220, 360, 400]
    assert merged([[*person, 0.6, 0]], [[300, 220, 360, 301, 0.9, 0]]) == [person]
    person = [390, 220, 420, 280]
    assert merged([[*person, 0.6, 0]], [[390, 220, 400, 280, 0.9, 0]]) == [person]


def test_legs_that_end_short_of_the_edge_are_no_second_person():
    person, child = [290, 100, 350, 290], [300, 240, 320, 280]
    assert merged([[*person, 0.6, 0]], [[300, 208, 340, 280, 0.7, 0]]) == [person]
    assert merged([[*person, 0.6, 0]], [[*child, 0.7, 0]]) == [child, person]


def test_half_a_person_that_nobody_else_saw_is_kept_but_not_one_without_feet():
    assert merged([], [[390, 220, 400, 280, 0.9, 0]]) == [[390, 220, 400, 280]]
    assert merged([], [[300, 260, 320, 300, 0.9, 0]]) == []


def test_the_images_own_edge_cuts_nobody():
    assert merged([[-5, 300, 60, 490, 0.9, 0], [650, 0, 700, 90, 0.9, 0]], []) == [[0, 300, 60, 480]]


def test_one_class_does_not_suppress_another():
    assert len(merged([[0, 0, 50, 90, 0.9, 0], [0, 0, 50, 90, 0.8, 1], [1, 1, 50, 90, 0.7, 1]], [])) == 2


@given(st.integers(0, 9999), st.integers(2, 60))
def test_suppression_keeps_the_best_and_leaves_every_box_near_a_kept_one(seed, count):
    rng = np.random.default_rng(seed)
    corners = rng.uniform(0, 200, (count, 2))
    sizes, scores = rng.uniform(20, 80, (count, 2)), rng.uniform(0.01, 1, count)
    given_boxes = boxes(*np.column_stack([corners, corners + sizes, scores, np.zeros(count)]))
    kept = suppress(given_boxes)
    assert kept.score[0] == given_boxes.score.max() and (np.diff(kept.score) <= 0).all()
    assert (iou(given_boxes.xyxy, kept.xyxy).max(axis=1) > 0.25).all()


def test_a_cell_decodes_by_darknets_formula():
    logits = np.full((1, 6, 4, 5), -20, np.float32)
    logits[0, :, 2, 3] = [0, np.log(3), np.log(2), 0, np.log(4), 0]
    xyxy, score, class_id = decode(logits, HEAD, 0.3)
    assert xyxy.tolist() == [pytest.approx([18, 14, 38, 34], abs=1e-4)]
    assert (score.tolist(), class_id.tolist()) == ([pytest.approx(0.4)], [0])
    assert not len(decode(logits, HEAD, 0.5)[1])


def test_a_nan_output_is_a_failure_and_not_an_empty_street():
    with pytest.raises(FloatingPointError):
        decode(np.full((1, 6, 4, 5), np.nan, np.float32), HEAD, 0.3)


@pytest.mark.parametrize(("width", "height"), [(50, 30), (641, 479), (3840, 2160)])
def test_an_image_lands_in_the_canvas_at_its_scale(width, height):
    bgr, canvas = np.zeros((height, width, 3), np.uint8), np.ones((64, 128, 3), np.uint8)
    bgr[:, width // 2 :] = 255
    draw_into(canvas, bgr, 100, 60)
    assert (canvas[:60, :48] == 0).all() and (canvas[:60, 52:100] == 255).all()
    assert (canvas[60:] == PADDING_GREY).all() and (canvas[:, 100:] == PADDING_GREY).all()
