import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from yolo_ped.bags.wire import to_rosbags
from yolo_ped.messages.message import LASER_SCAN, POINT_CLOUD, BadMessage, Message
from yolo_ped.messages.points import read_cloud, read_scan

POINTS = [(1, 2, 3), (math.nan, 0, 1), (4, 5, 6), (0, 0, 0), (7, math.inf, 9), (-1, 0, 0.5)]


def scan(ranges, **changes):
    fields = {"angle_min": -math.pi / 2, "angle_increment": math.pi / 2, "range_min": 0.1, "range_max": 30.0}
    return to_rosbags(Message(LASER_SCAN, {**fields, "ranges": ranges, **changes}))


def cloud(points, kind="<f4", order="xyz", lead=0, tail=0, row_padding=0, height=1, **changes):
    size, width = int(kind[-1]), len(points) // height
    offsets = {axis: lead + size * order.index(axis) for axis in "xyz"}
    layout = {"names": list("xyz"), "formats": [kind] * 3, "offsets": list(offsets.values())}
    table = np.array(points, np.dtype({**layout, "itemsize": lead + 3 * size + tail}))
    rows = np.pad(table.view(np.uint8).reshape(height, -1), ((0, 0), (0, row_padding)), constant_values=255)
    described = [{"name": axis, "offset": at, "datatype": 7 if size == 4 else 8} for axis, at in offsets.items()]
    fields = {
        "height": height,
        "width": width,
        "fields": [{"name": "intensity", "datatype": 2}, *described],
        "is_bigendian": kind[0] == ">",
        "point_step": table.itemsize,
        "row_step": rows.shape[1],
        "data": rows,
    }
    return to_rosbags(Message(POINT_CLOUD, {**fields, **changes}))


def test_a_scan_turns_from_right_to_left():
    np.testing.assert_allclose(read_scan(scan([1, 2, 3])), [(0, -1, 0), (2, 0, 0), (0, 3, 0)], atol=1e-6)


@pytest.mark.parametrize("nothing", [math.nan, math.inf, -math.inf, 0, 0.05, 30, 31])
def test_a_ray_without_a_return_gives_no_point(nothing):
    np.testing.assert_allclose(read_scan(scan([nothing, 2, nothing])), [(2, 0, 0)], atol=1e-6)


def test_empty_is_no_points():
    assert read_scan(scan([])).shape == read_cloud(to_rosbags(Message(POINT_CLOUD, {}))).shape == (0, 3)


@given(
    kind=st.sampled_from(["<f4", ">f4", "<f8", ">f8"]),
    order=st.permutations("xyz"),
    lead=st.integers(0, 5),
    tail=st.integers(0, 9),
    row_padding=st.integers(0, 7),
    height=st.sampled_from([1, 2, 3]),
)
def test_any_layout_gives_the_valid_points(**layout):
    points = read_cloud(cloud(POINTS, **layout))
    assert points.dtype == np.float32
    assert points.tolist() == [[1, 2, 3], [4, 5, 6], [-1, 0, 0.5]]


@pytest.mark.parametrize(
    ("read", "message", "cause"),
    [
        (read_cloud, cloud(POINTS, width=2**31), "shorter"),
        (read_cloud, cloud(POINTS, fields=[]), "no numeric field 'x'"),
        (read_cloud, cloud(POINTS, point_step=8), "'z' lies outside"),
        (read_scan, scan([1], angle_increment=math.nan), "not finite"),
        (read_scan, scan([1], range_max=0.0), "range_max"),
    ],
)
def test_a_bad_message_names_its_cause(read, message, cause):
    with pytest.raises(BadMessage, match=cause):
        read(message)
