"""People first seen so far away that the detector's smallest box is taller than they are."""

import numpy as np
import pytest
from road import BUMPER_M, Road, Walker, levels

from yolo_ped.results import Level

LEAST_PX = 26


class LeastBoxRoad(Road):
    def frame(self, **changes):
        frame = super().frame(**changes)
        for box in self.detector.xyxy:
            middle = np.tile((box[:2] + box[2:]) / 2, 2)
            box[:] = middle + (box - middle) * max(LEAST_PX / (box[3] - box[1]), 1)
        return frame


@pytest.mark.parametrize("rate_hz", [10, 30])
@pytest.mark.parametrize("speed_mps", [8, 11])
def test_a_box_that_did_not_grow_at_first_is_still_braked_for_in_time(speed_mps, rate_hz):
    road = LeastBoxRoad(Walker(60), speed_mps=speed_mps, rate_hz=rate_hz)
    road.until(Level.BRAKE)
    gap_m = road.place(road.walkers[0])[0] - BUMPER_M
    assert 1.3 < gap_m / road.settings.vehicle.stopping_distance_m(speed_mps, road.settings.rule.latency_s) < 2.2


def test_a_rider_who_really_keeps_ahead_is_not_braked_for():
    assert Level.BRAKE not in levels(LeastBoxRoad(Walker(35, vx_mps=7), speed_mps=9).drive(9))


@pytest.mark.parametrize("times", [1.7, 1.9, 2.1])
def test_a_much_larger_box_on_a_far_rider_is_no_rush(times):
    road = Road(Walker(28, -1.5, vx_mps=5), speed_mps=4, rate_hz=10)
    road.drive(2)
    for growth in (1.15, times):
        road.advance()
        frame = road.frame()
        box = road.detector.xyxy[0]
        box[3] += (growth - 1) * (box[3] - box[1])
        (seen,) = road.pipeline.process(frame).sightings
    assert seen.velocity_mps[0] > -1
