import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from yolo_ped.network.decode import decode
from yolo_ped.network.layers import Head
from yolo_ped.perception.detections import Detections, iou
from yolo_ped.perception.detector import PADDING_GREY, draw_into, locate
from yolo_ped.perception.merging import merge, seen_better, suppress
from yolo_ped.perception.mosaic import pack
from yolo_ped.perception.plan import Pass

WHOLE, TILE = (0, 0, 640, 480), (200, 200, 400, 300)
HEAD = Head((0,), 6, 8, ((10.0, 20.0),), 1, 2.0, False)


def boxes(*rows):
    table = np.array(rows, np.float32).reshape(-1, 6)
    return Detections(table[:, :4], table[:, 4], table[:, 5].astype(int))


def merged(in_whole, in_tile):
    regions = np.array([WHOLE] * len(in_whole) + [TILE] * len(in_tile))
    return merge(boxes(*in_whole, *in_tile), 640, 480, regions).xyxy.round().tolist()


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


@pytest.mark.parametrize(
    ("box", "tile", "better"),
    [
        ((300, 220, 320, 280), TILE, True),
        ((300, 210, 330, 290), TILE, False),
        ((300, 238, 320, 298), TILE, False),
        ((100, 220, 120, 280), TILE, False),
        ((-3, 425, 20, 485), (0, 300, 200, 480), True),
    ],
    ids=["small", "tall enough", "the tile may cut its feet", "elsewhere", "on the image's own edge"],
)
def test_the_overview_leaves_a_small_person_to_a_finer_pass_that_holds_them(box, tile, better):
    overview, fine = Pass(WHOLE, 0.4, (0, 1), (60, np.inf)), Pass(tile, 1.0, (1,), (60, 200))
    xyxy = np.array([box], np.float32)
    assert seen_better(xyxy, overview, (overview, fine)).tolist() == [better]
    assert not seen_better(xyxy, fine, (overview, fine)).any()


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
    xyxy, score, class_id = decode([(HEAD, logits)], 0.3)
    assert xyxy.tolist() == [pytest.approx([18, 14, 38, 34], abs=1e-4)]
    assert (score.tolist(), class_id.tolist()) == ([pytest.approx(0.4)], [0])
    assert not len(decode([(HEAD, logits)], 0.5)[1])


def test_a_nan_output_is_a_failure_and_not_an_empty_street():
    with pytest.raises(FloatingPointError):
        decode([(HEAD, np.full((1, 6, 4, 5), np.nan, np.float32))], 0.3)


@pytest.mark.parametrize(("width", "height"), [(50, 30), (200, 120), (641, 385), (3840, 2304)])
def test_an_image_lands_in_the_canvas_at_its_scale(width, height):
    bgr, canvas = np.zeros((height, width, 3), np.uint8), np.ones((64, 128, 3), np.uint8)
    bgr[:, width // 2 :] = 255
    draw_into(canvas, bgr, Pass((0, 0, width, height), 100 / width, (0,), (0, 999)))
    assert (canvas[:60, :48] == 0).all() and (canvas[:60, 52:100] == 255).all()
    assert (canvas[60:] == PADDING_GREY).all() and (canvas[:, 100:] == PADDING_GREY).all()


@given(st.integers(1, 4000), st.integers(1, 9), st.floats(0.01, 1))
def test_a_sliver_of_an_image_is_drawn(width, height, scale):
    one = Pass((0, 0, width, height), scale, (0,), (0, 999))
    canvas = np.ones((*one.input_px(32)[::-1], 3), np.uint8)
    draw_into(canvas, np.zeros((height, width, 3), np.uint8), one)
    assert not canvas[0, 0].any()


@given(st.integers(0, 9999), st.integers(1, 14), st.sampled_from([1.0, 0.667, 0.5, 0.3]))
def test_a_mark_in_any_pass_of_a_mosaic_is_traced_to_its_place_in_the_image(seed, count, scale):
    rng, bgr, marks = np.random.default_rng(seed), np.zeros((1500, 2000, 3), np.uint8), {}
    for number in range(count):
        corner, size = np.array(divmod(number, 4)) * (500, 370), (rng.uniform(24, 110, 2) / scale).astype(int)
        x, y = corner + rng.integers(0, size - 30) if size.min() > 30 else corner
        bgr[y : y + 24, x : x + 24] = 255, number, 0
        marks[Pass((*corner.tolist(), *(corner + size).tolist()), scale, (0,), (0, 999))] = [x, y, x + 24, y + 24]
    mosaics = pack(list(marks), (128, 192, 320), 128)
    assert sorted(one.region for mosaic in mosaics for one, _, _ in mosaic.places) == sorted(m.region for m in marks)
    for mosaic in mosaics:
        canvas = np.empty((mosaic.height, mosaic.width, 3), np.uint8)
        draw_into(canvas, bgr, mosaic)
        for one, _, _ in mosaic.places:
            rows, columns = np.nonzero((canvas == (255, list(marks).index(one), 0)).all(axis=2))
            found, regions = locate(boxes([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1, 1, 0]), mosaic)
            assert found.xyxy[0].tolist() == pytest.approx(marks[one], abs=1.6 / scale)
            assert tuple(regions[0]) == one.region
