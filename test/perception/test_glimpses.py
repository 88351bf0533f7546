import numpy as np
import pytest
from dot_model import dotted, save_dot_model
from hypothesis import given
from hypothesis import strategies as st
from road import BUMPER_M, Road, Walker, levels

from yolo_ped.perception.detector import DetectorSettings, open_detector
from yolo_ped.perception.mosaic import pack
from yolo_ped.perception.plan import Pass, Plan
from yolo_ped.results import Level

WHOLE = Pass((0, 0, 256, 160), 1.0, (0,), (0, 999))
RED = {"firm": 255, "faint": 162, "too faint": 152}  # the dot model scores these 1, 0.28 and 0.11


@pytest.fixture(scope="module")
def detector(tmp_path_factory):
    return open_detector(DetectorSettings(str(save_dot_model(tmp_path_factory.mktemp("dot"))), threads=1))


def picture(kind, cell=(3, 2), zoom=1):
    frame, box = dotted(0, cell=cell)
    frame.bgr[frame.bgr == 255] = RED[kind]
    return frame.bgr.repeat(zoom, 0).repeat(zoom, 1), zoom * np.array(box)


@given(st.integers(2, 5), st.integers(1, 3), st.sampled_from([1, 2]), st.booleans(), st.floats(-3, 3))
def test_a_faint_box_is_found_wherever_it_is_sought(detector, column, row, zoom, packed, off_px):
    bgr, box = picture("faint", (column, row), zoom)
    empty, holding = (
        Pass((x * zoom, 0, x2 * zoom, 160 * zoom), 1 / zoom, (0,), (0, 999)) for x, x2 in ((192, 256), (32, 224))
    )
    runs = pack([empty, holding], [256], 160) if packed else [holding, empty]
    assert detector.run(bgr, Plan(tuple(runs)), 0.5) == []
    (found,) = detector.run(bgr, Plan(tuple(runs), (tuple(box + off_px),)), 0.5)
    assert found[:5] == pytest.approx((*box, 0.28), abs=0.01)


@pytest.mark.parametrize(
    ("kind", "off_px", "scores"), [("firm", 0, [1]), ("too faint", 0, []), ("faint", 12, [])], ids=str
)
def test_there_is_no_glimpse_beside_a_firm_box_or_too_faint_or_out_of_place(detector, kind, off_px, scores):
    bgr, box = picture(kind)
    found = detector.run(bgr, Plan((WHOLE,), (tuple(box + off_px),)), 0.5)
    assert [one[4] for one in found] == pytest.approx(scores, abs=0.01)


def test_passes_that_share_an_engine_each_keep_their_own_output(detector):
    bgr, box = picture("faint", (1, 2))
    halves = tuple(Pass((x, 0, x + 128, 160), 1.0, (0,), (0, 999)) for x in (0, 128))
    assert [one[:4] for one in detector.run(bgr, Plan(halves, (tuple(box),)), 0.5)] == [pytest.approx(box, abs=0.01)]


def flicker(road, scores):
    for road.detector.score in scores:
        yield road.step()


def test_someone_who_is_firm_only_now_and_then_is_braked_for_in_time():
    road = Road(Walker(BUMPER_M + 32), speed_mps=10, rate_hz=10)
    road.twist = False
    next(result for result in flicker(road, [0.5, 0.2, 0.2, 0.2] * 8) if result.alert.level is Level.BRAKE)
    assert road.walkers[0].x_m - road.x_m - BUMPER_M > 12


def test_a_glimpse_is_not_reported_and_makes_no_track_credible():
    road = Road(Walker(BUMPER_M + 0.5), rate_hz=30)
    results = list(flicker(road, [0.2] * 5 + [0.9] + [0.29] * 40))
    assert [len(result.sightings) for result in results] == [0] * 5 + [1] + [0] * 40
    assert levels(results) == {Level.CLEAR}


def test_glimpses_alone_do_not_keep_a_track_for_long():
    road = Road(Walker(15), rate_hz=10)
    results = list(flicker(road, [1.0] * 5 + [0.2] * 15 + [1.0]))
    assert (results[0].sightings[0].track_id, results[-1].sightings[0].track_id) == (1, 2)
