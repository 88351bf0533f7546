import numpy as np
import pytest
from dot_model import dotted, save_dot_model
from hypothesis import given
from hypothesis import strategies as st

from yolo_ped.network.decode import decode
from yolo_ped.network.layers import Head
from yolo_ped.perception.detections import Detections, iou
from yolo_ped.perception.detector import PADDING_GREY, DetectorSettings, draw_into, locate, open_detector
from yolo_ped.perception.merging import VOTE_IOU, merge, suppress
from yolo_ped.perception.mosaic import pack
from yolo_ped.perception.plan import Pass, Plan

WHOLE, TILE = (0, 0, 640, 480), (200, 200, 400, 300)
HEAD = Head((0,), 6, 8, ((10.0, 20.0),), 1, 2.0, False)


def merged(in_whole, in_tile):
    passes = [Pass(region, 1.0, (0,), (0, 999)) for region in (WHOLE, TILE)]
    found = [(one, list(map(tuple, boxes))) for one, boxes in zip(passes, (in_whole, in_tile), strict=True)]
    return Detections.of(merge(found, 640, 480)).xyxy.round().tolist()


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
    assert len(merge([(overview, [(*box, 0.9, 0)]), (fine, [])], 640, 480)) == (not better)
    assert len(merge([(overview, [(*box, 0.9, 0)])], 640, 480)) == 1


def test_the_images_own_edge_cuts_nobody():
    assert merged([[-5, 300, 60, 490, 0.9, 0], [650, 0, 700, 90, 0.9, 0]], []) == [[0, 300, 60, 480]]


def test_one_class_does_not_suppress_another():
    assert len(merged([[0, 0, 50, 90, 0.9, 0], [0, 0, 50, 90, 0.8, 1], [1, 1, 50, 90, 0.7, 1]], [])) == 2


@given(st.integers(0, 9999), st.integers(2, 60))
def test_suppression_keeps_the_best_and_leaves_every_box_near_a_kept_one(seed, count):
    rng = np.random.default_rng(seed)
    corners = rng.uniform(0, 200, (count, 2))
    sizes, scores = rng.uniform(20, 80, (count, 2)), rng.uniform(0.01, 1, count)
    rows = [(*row, 0) for row in np.column_stack([corners, corners + sizes, scores]).tolist()]
    given_boxes, kept = Detections.of(rows), Detections.of(suppress(rows))
    assert kept.score[0] == given_boxes.score.max() and (np.diff(kept.score) <= 0).all()
    assert (iou(given_boxes.xyxy, kept.xyxy).max(axis=1) > 0.25).all()
    votes = (iou(given_boxes.xyxy[[scores.argmax()]], given_boxes.xyxy)[0] > VOTE_IOU) * scores**2
    assert kept.xyxy[0] == pytest.approx(np.average(given_boxes.xyxy, axis=0, weights=votes), abs=1e-3)


@pytest.mark.parametrize("widths", [(128, 128), (128, 96)], ids=["one engine", "two engines"])
@pytest.mark.parametrize("cell", [(1, 2), (5, 2)])
def test_each_run_of_a_plan_sees_its_own_region(tmp_path, widths, cell):
    detector = open_detector(DetectorSettings(model=str(save_dot_model(tmp_path))))
    frame, box = dotted(0, cell=cell)
    runs = tuple(Pass((x, 0, x + wide, 160), 1.0, (0,), (0, 999)) for x, wide in zip((0, 128), widths, strict=True))
    assert [found[:4] for found in detector.run(frame.bgr, Plan(runs), 0.5)] == [pytest.approx(box, abs=0.01)]


def test_a_cell_decodes_by_darknets_formula():
    logits = np.full((1, 6, 4, 5), -20, np.float32)
    logits[0, :, 2, 3] = [0, np.log(3), np.log(2), 0, np.log(4), 0]
    assert decode(HEAD, logits, 0.3) == [pytest.approx((18, 14, 38, 34, 0.4, 0), abs=1e-4)]
    assert not decode(HEAD, logits, 0.5)


@pytest.mark.parametrize("logit", [-1e30, 1e30])
def test_a_huge_logit_gives_no_box_that_is_not_finite(logit):
    logits = np.full((1, 6, 1, 1), logit, np.float32)
    logits[0, 4:] = 1e30
    assert np.isfinite(decode(HEAD, logits, 0.3)).all()
    assert len(merged(decode(HEAD, logits, 0.3), [])) == (logit > 0)


@pytest.mark.parametrize(
    ("where", "value"),
    [
        (np.s_[:], np.nan),
        (np.s_[:], -np.inf),
        (np.s_[0, 4, 0, 0], -np.inf),
        (np.s_[0, 4, 3, 1], np.nan),
        (np.s_[0, 4, 3, 1], np.inf),
        (np.s_[0, 1, 2, 3], np.nan),
    ],
)
def test_an_output_that_is_not_finite_is_a_failure_and_not_an_empty_street(where, value):
    logits = np.full((1, 6, 4, 5), -20, np.float32)
    logits[0, :, 2, 3], logits[where] = 2, value
    with pytest.raises(FloatingPointError):
        decode(HEAD, logits, 0.3)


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
            found = locate([(columns.min(), rows.min(), columns.max() + 1, rows.max() + 1, 1, 0)], mosaic)
            assert [(own, box[:4]) for own, boxes in found for box in boxes] == [
                (one, pytest.approx(marks[one], abs=1.6 / scale))
            ]


@given(st.integers(0, 9999), st.sampled_from([1.0, 0.667, 0.5, 0.3, 0.11]))
def test_nothing_of_the_last_frame_stays_in_the_canvas(seed, scale):
    sizes = (np.random.default_rng(seed).uniform(9, 110, (4, 2)) / scale).astype(int).tolist()
    passes = [Pass((0, 0, *size), scale, (0,), (0, 999)) for size in sizes]
    for run in [*passes, *pack(passes, (128, 192, 320), 128)]:
        canvas = np.ones((*run.input_px(32)[::-1], 3), np.uint8)
        draw_into(canvas, np.zeros((1000, 1000, 3), np.uint8), run)
        assert (canvas != 1).all()
