import math

import pytest
from hypothesis import given
from hypothesis import strategies as st
from road import Road, Walker


def errors(road, result):
    """Of each walker's distance from the camera, as a fraction of it."""
    camera = road.camera.pose.xyz_m[:2]
    pairs = zip(road.walkers, result.sightings, strict=True)
    return [math.dist(seen.position_m, camera) / math.dist(road.place(walker), camera) - 1 for walker, seen in pairs]


@given(
    st.floats(0.4, 3), st.floats(-3, 12), st.floats(-4, 4), st.floats(60, 110), st.floats(9, 20), st.floats(-0.3, 0.3)
)
def test_an_adult_is_ranged_from_any_mount(height_m, pitch_deg, roll_deg, fov_deg, ahead_m, across):
    mount = {"height_m": height_m, "pitch_deg": pitch_deg, "roll_deg": roll_deg, "fov_deg": fov_deg}
    road = Road(Walker(1.9 + ahead_m, across * ahead_m), **{f"camera__{key}": value for key, value in mount.items()})
    assert abs(errors(road, road.drive(0.3)[-1])[0]) < (0.05 if 1 <= height_m <= 2 else 0.09)


def test_a_child_is_not_a_far_adult():
    road = Road(Walker(10, -2, height_m=1.1))
    result = road.drive(0.3)[-1]
    assert abs(errors(road, result)[0]) < 0.1
    assert result.sightings[0].height_m < 1.25


def test_a_line_of_children_is_not_a_slope():
    road = Road(*(Walker(28 + i, i - 2, height_m=1.15) for i in range(5)), speed_mps=8)
    assert max(map(abs, errors(road, road.drive(2)[-1]))) < 0.1


@pytest.mark.parametrize("degrees", [-3.5, 3.5])
def test_several_people_reveal_a_slope_and_the_child_on_it(degrees):
    adults = [Walker(x_m, y_m, height_m=1.7) for x_m, y_m in ((9, 3), (14, -4), (20, 1), (26, -3))]
    road = Road(Walker(10, -1, height_m=1.15), *adults).tilt(degrees)
    assert max(map(abs, errors(road, road.drive(0.5)[-1]))) < 0.1


def test_the_slope_is_remembered_after_its_witnesses_leave():
    road = Road(*(Walker(x_m, y_m) for x_m, y_m in ((9, 3), (14, -4), (20, 1), (26, -3)))).tilt(3.5)
    road.drive(1)
    road.walkers = []
    road.drive(3)
    road.walkers = [Walker(9, -1, height_m=1.15)]
    assert abs(errors(road, road.drive(0.3)[-1])[0]) < 0.12


def test_feet_below_the_image_are_no_measurement():
    road = Road(Walker(11, 0.5, vx_mps=-1.4), camera__image_width=832, camera__image_height=260, camera__height_m=1.65)
    result = road.drive(4.5)[-1]
    assert result.sightings[0].xyxy[3] == 260
    assert abs(errors(road, result)[0]) < 0.12


@pytest.mark.parametrize("ahead_m", [1.2, 2.0])
def test_a_robot_ranges_someone_whose_head_it_never_saw(ahead_m):
    road = Road(Walker(0.3 + ahead_m), profile="robot", camera__height_m=0.4)
    result = road.drive(0.5)[-1]
    assert result.sightings[0].xyxy[1] == 0
    assert abs(errors(road, result)[0]) < 0.15
