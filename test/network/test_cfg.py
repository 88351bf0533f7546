import pytest
from hypothesis import given
from hypothesis import strategies as st
from toy_models import TWO_HEADS

from yolo_ped.errors import InputError
from yolo_ped.files import read_text
from yolo_ped.network.cfg import parse_cfg, with_classes
from yolo_ped.network.model import find_cfg

TINY_CONVS = [10, 11, 13, 13, 15, 14, 16]
TINY_BFLOPS = [4.275, 5.128, 6.855, 5.571, 7.298, 6.944, 7.386]  # the paper counts the pools too, about 0.1%


def counts(graph):
    kept = [graph.keep(heads) for heads in graph.head_sets]
    return [len(part.convs) for part in kept], [part.bflops(416, 416) for part in kept]


def test_yolov3_matches_the_paper(data):
    convs, bflops = counts(parse_cfg(read_text(data / "darknet" / "yolov3.cfg")))
    assert convs == [59, 65, 71, 67, 73, 73, 75]
    assert bflops == pytest.approx([54.436, 58.379, 62.410, 60.062, 64.093, 64.181, 65.864], abs=0.001)


def test_our_tiny_3l_matches_the_paper():
    convs, bflops = counts(parse_cfg(with_classes(read_text(find_cfg("default")), 80)))
    assert convs == TINY_CONVS
    assert bflops == pytest.approx(TINY_BFLOPS, rel=0.002)


def test_our_tiny_3l_has_darknets_layers(data):
    theirs = parse_cfg(with_classes(read_text(data / "darknet" / "yolov3-tiny_3l.cfg"), 1))
    ours = parse_cfg(read_text(find_cfg("default")))
    assert (ours.convs, ours.outputs) == (theirs.convs, theirs.outputs)


def test_a_cfg_as_windows_and_people_save_it(tmp_path):
    messy = "# top\n\n" + TWO_HEADS.replace("=", " = ").replace(",", " ,\t").replace("\n", "  # why\r\n; old\r\n")
    (tmp_path / "a.cfg").write_bytes(b"\xef\xbb\xbf" + messy.encode())
    assert parse_cfg(read_text(tmp_path / "a.cfg")) == parse_cfg(TWO_HEADS)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[upsample]", "[lstm]", r"a.cfg:50: section \[lstm\] is not supported"),
        ("filters=8", "filters=8.5", "a.cfg:3: filters=8.5 is not whole numbers"),
        ("filters=8", "filters=8\nfilters=9", "a.cfg:4: filters is given twice"),
        ("filters=8", "filters=8\ndilation=2", "a.cfg:4: .* only dilation=1"),
        ("filters=8", "filters=99999999", "the limit is"),
        ("layers=-3", "layers=-30", "a.cfg:49: .* earlier layers"),
        ("layers=-1,2", "layers=-1,1", "different sizes"),
        ("classes=1", "classes=2", "needs filters=7 before it, found 6"),
        ("leaky", "selu", "activation selu"),
        ("[net]", "", r"must start with \[net\]"),
    ],
)
def test_a_fault_is_named_with_its_line(old, new, message):
    with pytest.raises(InputError, match=message):
        parse_cfg(TWO_HEADS.replace(old, new, 1), "a.cfg")


@given(st.integers(0, TWO_HEADS.count("\n") - 1), st.sampled_from(["", "0", "-1", "2", "7", "x", "1,2", "nan", "1e99"]))
def test_any_edited_value_loads_or_is_refused_in_one_line(number, value):
    lines = TWO_HEADS.splitlines()
    lines[number] = f"{lines[number].partition('=')[0]}={value}"
    try:
        assert len(parse_cfg("\n".join(lines)).heads) == 2
    except InputError as error:
        assert "\n" not in str(error)
