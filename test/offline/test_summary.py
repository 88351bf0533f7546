from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from small_bags import noise
from some_results import BRAKE, CLEAR, FAULT, RESULT

from yolo_ped.offline.replay import Step
from yolo_ped.offline.summary import PICTURES_PER_LEVEL, Tally, totals
from yolo_ped.offline.timeline import BINS, LEVEL, Timeline
from yolo_ped.results import Level

WARN = replace(BRAKE, level=Level.WARN)


def run_of(alerts, speed_mps=10.0):
    """A frame a second, the nth of which takes n ms."""
    tally = Tally("guarded", 3, pictures=True)
    for index, alert in enumerate(alerts):
        tally.add(Step(noise(10 * index), replace(RESULT, alert=alert, speed_mps=speed_mps), index + 1))
    return tally.run


def test_an_alert_is_counted_when_the_level_rises():
    run = run_of([CLEAR, WARN, BRAKE, BRAKE, WARN, BRAKE, CLEAR, FAULT, FAULT])
    episodes = [(one.alert, one.start_s, one.duration_s) for one in run.episodes]
    assert episodes == [(WARN, 1, 1), (BRAKE, 2, 2), (BRAKE, 5, 1), (FAULT, 7, 1)]
    assert list(run.problems.values()) == [(7, "the camera is silent")]


def test_rates_per_km_leave_out_a_bag_with_no_speed():
    alerts = [BRAKE] + [CLEAR] * 100
    total = totals([run_of(alerts, -10.0), run_of(alerts, None)])
    assert (total["brakes"], total["brakes_per_hour"], total["brakes_per_km"]) == pytest.approx((2, 36, 1))
    assert totals([run_of(alerts, 0.0)])["brakes_per_km"] is None


def test_latency():
    run = run_of([CLEAR] * 200)
    assert (run.mean_ms, run.percentile_ms(99)) == (100.5, 198)


def test_many_warnings_do_not_cost_a_brake_its_picture():
    run = run_of([WARN, CLEAR] * (PICTURES_PER_LEVEL + 1) + [BRAKE])
    assert [bool(one.jpeg) for one in run.episodes[-3:]] == [True, False, True]


@given(st.integers(0, 10**13), st.integers(1, 10**13))
def test_one_brake_shows_at_its_time_however_long_the_drive(before_ns, after_ns):
    timeline = Timeline(3, 50_000_000)
    for time_ns, alert in ((0, CLEAR), (before_ns, BRAKE), (before_ns + 1, CLEAR), (before_ns + after_ns + 1, CLEAR)):
        timeline.add(time_ns, alert, RESULT, 1.0)
    assert len(timeline.bins) <= BINS
    assert not np.isnan(timeline.bins[:, LEVEL]).any()
    red_s = np.flatnonzero(timeline.bins[:, LEVEL] == Level.BRAKE) * timeline.bin_s
    assert list(red_s) == [pytest.approx(before_ns / 1e9, abs=timeline.bin_s)]
