import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from road import FACTS, SECOND, Boxes, Road, Walker, levels

from yolo_ped.errors import InputError
from yolo_ped.perception.layout import cost_px
from yolo_ped.pipeline import Pipeline
from yolo_ped.readings import Beam, Motion
from yolo_ped.results import Health, Level


def crossing(**parameters):
    return Road(Walker(33.7, -4.2, vy_mps=1.4), speed_mps=10, **parameters)


def story(results):
    return [(r.alert.level, r.alert.health, r.plan, [(s.track_id, s.position_m) for s in r.sightings]) for r in results]


@pytest.mark.parametrize(
    ("stamp", "notice"),
    [(lambda ns: 0, "stamps are zero"), (lambda ns: ns - 900_000_000, "+0.9 s"), (lambda ns: 7, "skew")],
)
def test_bad_stamps_change_nothing_and_are_reported(stamp, notice):
    road = crossing()
    results = [road.step(stamp_ns=stamp(road.now_ns + SECOND // 20)) for _ in range(50)]
    assert story(results) == story(crossing().drive(2.5))
    assert notice in road.pipeline.notices()[0]
    assert Level.BRAKE in levels(results)


def test_stamps_out_of_order_neither_reset_nor_brake():
    road = Road(Walker(34, -2), speed_mps=8, rate_hz=30)
    stamps_s = [second + 0.4 * cycle / 3 for cycle in range(25) for second in (1.00, 1.03, 0.98, 1.07)]
    results = [road.step(stamp_ns=round(stamp_s * SECOND)) for stamp_s in stamps_s]
    assert {seen.track_id for result in results for seen in result.sightings} == {1}
    assert levels(results) == {Level.CLEAR}


def test_one_stamp_from_the_future_does_not_drop_a_brake():
    road = crossing()
    road.until(Level.BRAKE)
    assert levels([road.step(stamp_ns=10**18), *road.drive(0.3)]) == {Level.BRAKE}


def test_good_stamps_outrank_uneven_arrival():
    road, results = crossing(), []
    for index in range(50):
        road.advance()
        results.append(road.pipeline.process(road.frame(arrival_ns=road.now_ns + index % 2 * 30_000_000)))
    assert story(results) == story(crossing().drive(2.5))


@pytest.mark.parametrize("clock", ["sim", "sim with ticks", "steady"])
def test_the_second_pass_of_a_loop_equals_the_first(clock):
    first, second = crossing(policy="guarded"), crossing(policy="guarded")
    results = first.drive(2.5)
    assert results[-1].alert.level is Level.BRAKE
    second.pipeline, second.detector = first.pipeline, first.detector
    if clock == "sim with ticks":
        first.pipeline.tick(first.now_ns)
        assert first.pipeline.tick(second.now_ns).health is Health.FAULT
    shift_ns = first.now_ns - second.now_ns if clock == "steady" else 0
    second.now_ns += shift_ns
    again = [second.step(stamp_ns=second.now_ns + SECOND // 20 - shift_ns) for _ in range(50)]
    assert story(again) == story(results)
    assert len(first.detector.warmed) == 1


def test_a_job_from_before_a_loop_tracks_nobody():
    road = crossing()
    road.wait(0.1)
    job = road.pipeline.plan(road.frame())
    road.pipeline.tick(0)
    result = road.pipeline.take(job, road.pipeline.run(job), 0)
    assert (result.sightings[0].track_id, result.alert.health) == (None, Health.FAULT)


def test_a_person_and_then_an_empty_scene():
    road = Road(Walker(12))
    assert len(road.drive(0.5)[-1].sightings) == 1
    road.walkers = []
    assert road.step().sightings == ()


def test_a_known_image_size_is_warmed_before_the_first_frame():
    road = Road(policy="guarded")
    road.pipeline.warm(road.pipeline.job_ahead())
    assert len(road.detector.warmed) == 1
    planned = {one for result in road.drive(0.5) for one in result.plan.passes}
    assert len(road.detector.warmed) == 1
    assert {one.heads for one in planned} <= {one.heads for one in road.detector.warmed[0]}


def on_a_computer(road, sweep_s, frames=60):
    """Each frame's plan. As in the node, the newest frame runs when the last is done."""
    plans, done_ns = [], 0
    for _ in range(frames):
        road.advance()
        while road.now_ns + SECOND / road.rate_hz <= done_ns:
            road.advance()
        job = road.pipeline.plan(road.frame())
        plans.append(job.plan)
        share = cost_px(job.plan.runs, 32) / cost_px(plans[0].runs, 32)
        done_ns = max(done_ns, road.now_ns) + round(SECOND * sweep_s * share)
        road.pipeline.take(job, [], done_ns)
    return plans


@pytest.mark.parametrize(
    ("rate_hz", "sweep_s", "sweeps"),
    [(30, 0.02, False), (30, 0.2, False), (10, 0.25, False), (30, 0.6, False), (7, 0.02, True), (5, 0.15, True)],
)
def test_a_slow_camera_gets_sweeps_but_a_slow_computer_does_not(rate_hz, sweep_s, sweeps):
    plans = on_a_computer(Road(rate_hz=rate_hz, policy="guarded"), sweep_s)
    far_people = [(u, 235, u + 10, 260) for u in (50, 410, 780)]
    assert {all(map(plan.covers, far_people)) for plan in plans[10:]} == {sweeps}


@pytest.mark.parametrize(
    ("takes_s", "latency_s", "told"), [(0.03, 0.05, False), (0.08, 0.05, True), (0.08, 0.1, False)]
)
def test_a_computer_slower_than_the_set_latency_is_reported(takes_s, latency_s, told):
    road = Road(rate_hz=10, rule__latency_s=latency_s)
    on_a_computer(road, takes_s)
    notices = [notice for notice in road.pipeline.notices() if "latency" in notice]
    assert notices == ["brakes come late: a result takes 0.080 s, so raise rule.latency_s from 0.05"] * told


def test_the_policy_can_change_while_running():
    road = Road()
    road.range_m = 40.0
    assert road.drive(0.3)[-1].alert.heads == (0, 1, 2)
    road.pipeline.retune(Road(policy="paper").settings)
    assert road.step().alert.heads == (2,)


def test_classes_are_reported_and_braked_for_apart():
    def seen(**classes):
        road = Road()
        settings = replace(road.settings, classes=replace(road.settings.classes, **classes))
        pipeline = Pipeline(settings, Boxes(replace(FACTS, names=("car", "Pedestrian", "dog"))))
        boxes = [(100 * i, 200, 100 * i + 30, 280, 1.0, i) for i in range(3)]
        result = pipeline.take(pipeline.plan(road.frame()), boxes, road.now_ns)
        return [(one.label, one.track_id is not None) for one in result.sightings]

    assert seen() == [("Pedestrian", True)]
    assert seen(report=("*",)) == [("car", False), ("Pedestrian", True), ("dog", False)]
    assert seen(report=("car",), brake=("dog",)) == [("car", False), ("dog", True)]
    with pytest.raises(InputError, match="no class 'cat'; it has car, Pedestrian, dog"):
        seen(brake=("cat",))
    with pytest.raises(InputError, match="at least one"):
        seen(brake=())


def test_the_summary_gives_the_speed_at_which_the_room_runs_out():
    road = Road(rate_hz=30)
    road.drive(0.5)
    # 416 px * 1.7 m / 18 px = 39.3 m, less 1.8 + 0.7; with 0.6 s of delay and 7.65 m/s^2 that stops 19.6 m/s.
    assert "70 km/h (seen from 39 m) for an adult" in road.pipeline.summary()
    assert "Below 5 km/h" in road.pipeline.summary()


def test_endless_causes_of_drops_take_bounded_memory():
    pipeline = Road().pipeline
    assert [pipeline.drop("image", "corrupt") for _ in range(2)] == [True, False]
    for index in range(1000):
        pipeline.drop("image", str(index))
    assert (len(pipeline.drops), pipeline.drops.total()) == (101, 1002)


ANY = st.floats(width=32)
EDGE = st.floats(-50, 900, width=32)
STEP = st.tuples(
    st.lists(st.tuples(EDGE, EDGE, EDGE | ANY, EDGE), max_size=4),
    st.integers(-2 * SECOND, 2 * SECOND) | st.integers(0, SECOND // 10),
    st.tuples(ANY | st.floats(-20, 20), ANY | st.floats(-2, 2)),
    st.tuples(ANY, ANY, ANY, ANY),
)


@given(st.lists(STEP, max_size=12), st.integers(1, 6))
def test_no_input_gives_a_nan_or_a_clear_fault(steps, repeats):
    road = Road(rule__obstacle_stop_mps=3)
    for boxes, step_ns, motion, reading in (step for step in steps for _ in range(repeats)):
        road.now_ns += step_ns
        road.pipeline.feed(Motion(0, road.now_ns, *motion))
        road.pipeline.feed(Beam(0, road.now_ns, "", *reading))
        found = [(*box, 1.0, 0) for box in boxes]
        result = road.pipeline.take(road.pipeline.plan(road.frame()), found, road.now_ns)
        numbers = [n for seen in result.sightings for n in (*seen.position_m, *seen.velocity_mps, seen.height_m)]
        numbers += [result.alert.gap_m or 0, result.alert.ttc_s or 0, *np.ravel(result.corridor_m)]
        assert all(map(math.isfinite, numbers))
        assert result.beam_m is None or np.isfinite(result.beam_m).all()
        assert (result.alert.health, result.alert.level) != (Health.FAULT, Level.CLEAR)
