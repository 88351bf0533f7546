from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from some_results import FAULT, RESULT, THREAT

from yolo_ped.lettering import font_for, text_mask
from yolo_ped.overlay import LEVEL_COLOURS, PASS_COLOURS, UNTRACKED, draw_overlay
from yolo_ped.results import Level

GREY = np.full((360, 640, 3), 100, np.uint8)
GREY.flags.writeable = False


def test_the_level_the_regions_and_the_boxes():
    rgb = draw_overlay(GREY, RESULT)[..., ::-1]
    assert tuple(rgb[0, 0]) == tuple(rgb[200, 300]) == LEVEL_COLOURS[Level.BRAKE]
    assert (tuple(rgb[190, 100]), tuple(rgb[240, 450])) == (LEVEL_COLOURS[Level.CLEAR], UNTRACKED)
    assert (tuple(rgb[359, 400]), tuple(rgb[120, 600])) == PASS_COLOURS[:2]
    assert (rgb[160:240, 305:335] == 100).all()


def test_in_a_crowd_the_threat_keeps_its_label():
    nearer = replace(THREAT, xyxy=(290, 155, 330, 300), track_id=9)
    crowd = draw_overlay(GREY, replace(RESULT, sightings=(nearer, THREAT)))
    np.testing.assert_array_equal(crowd[134:150], draw_overlay(GREY, replace(RESULT, sightings=(THREAT,)))[134:150])


def test_a_fault_shows_under_the_level():
    assert tuple(draw_overlay(GREY, RESULT)[25, 1]) == (100, 100, 100)
    assert tuple(draw_overlay(GREY, RESULT, FAULT)[25, 1, ::-1]) == LEVEL_COLOURS[Level.BRAKE]


@given(
    st.integers(1, 80),
    st.integers(1, 80),
    st.tuples(*[st.floats(-99, 99)] * 4),
    st.text("a\0\n<\ud800é人ب", max_size=3),
)
def test_anything_can_be_drawn_on_any_picture(width, height, xyxy, label):
    result = replace(RESULT, sightings=(replace(THREAT, xyxy=xyxy, label=label),), alert=FAULT)
    assert draw_overlay(GREY[:height, :width], result).shape == (height, width, 3)


@pytest.mark.parametrize("letters", ["éü", "жщ", "πλ", "人车", "ひと", "사람", "شص", "אד", "वय", "คน"])
def test_letters_of_any_script_are_drawn_and_not_a_placeholder(letters):
    if not font_for(letters):
        pytest.skip(f"no installed font has {letters}")
    masks = [text_mask(letter, 32) for letter in letters]
    assert masks[0].tobytes() != masks[1].tobytes()
    assert all(mask.max() > 200 and mask.shape[1] < 48 for mask in masks)


def test_with_no_system_fonts(monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert font_for("пешеход").endswith("DejaVuSans.ttf")
    np.testing.assert_array_equal(text_mask("行", 30), text_mask(r"\u884c", 30))
