import math

import numpy as np
import pytest
from road import Road, levels

from yolo_ped.readings import Points
from yolo_ped.results import Level


def towards_a_wall(speed_mps=1.0, limit_mps=1.5):
    road = Road(speed_mps=speed_mps, profile="robot", rule__obstacle_stop_mps=limit_mps, range__height_m=0.2)
    road.range_m = lambda road: 4 - road.x_m
    return road


@pytest.mark.parametrize("scan", [False, True])
def test_it_stops_short_and_holds_until_the_way_is_clear(scan):
    road = towards_a_wall()
    if scan:
        road.range_m = lambda road: Points(road.now_ns, road.now_ns, "", np.array([[4 - road.x_m, 0.1, 0]], np.float32))
    alert = road.until(Level.BRAKE).alert
    assert "obstacle" in alert.reason
    assert 0.45 + 0.5 < alert.gap_m < 1.5
    road.speed_mps = 0.0
    assert levels(road.drive(3)) == {Level.BRAKE}
    road.range_m = None
    assert levels(road.drive(2)) == {Level.BRAKE}
    road.range_m = math.inf
    assert road.drive(0.7)[-1].alert.level is Level.CLEAR


@pytest.mark.parametrize(("speed_mps", "limit_mps"), [(1.0, 0.0), (1.2, 1.0)], ids=["off by default", "too fast"])
def test_it_is_for_low_speed_and_only_on_request(speed_mps, limit_mps):
    assert levels(towards_a_wall(speed_mps, limit_mps).drive(3)) == {Level.CLEAR}


def test_a_reset_leaves_time_to_back_away():
    road = towards_a_wall()
    road.x_m, road.speed_mps = 3.7, 0.0
    road.until(Level.BRAKE)
    road.pipeline.release()
    results = road.drive(1)
    road.speed_mps = -0.2
    assert levels(results + road.drive(4)) == {Level.CLEAR}
