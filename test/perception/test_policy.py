import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from yolo_ped.errors import InputError
from yolo_ped.network.facts import Facts
from yolo_ped.perception.detector import MAX_ENGINES, shape_of
from yolo_ped.perception.layout import cost_px
from yolo_ped.perception.plan import View
from yolo_ped.perception.policy import Policy, PolicySettings

THREE = Facts(("person",), ((90, 420), (38, 200), (20, 90)), 0.3)
TWO = Facts(("person",), ((60, 300), (24, 120)), 0.3)
ONE = Facts(("person",), ((40, 400),), 0.3)
KITTI = View(1242, 375, 721.5, (172.9, 172.9), 1.65)
HD = View(1280, 720, 640, (360, 360), 1.3)
NO_TRACKS = []

readings = st.one_of(st.none(), st.just(math.inf), st.floats(0, 150))


@st.composite
def views(draw):
    width, height = draw(st.sampled_from([(1242, 375), (1280, 720), (641, 479), (720, 1280), (3840, 2160), (96, 64)]))
    focal_px = width * draw(st.floats(0.35, 1.5))
    if draw(st.integers(0, 3)) == 0:
        return View(width, height, focal_px)
    row = height * draw(st.floats(-0.1, 1.0))
    return View(width, height, focal_px, (row, row + draw(st.floats(0, 30))), draw(st.floats(0.2, 3.0)))


def standing_people(view, least_px, rng, count=3000):
    """Boxes of children and adults at every distance, on ground up to 4 degrees off the mount."""
    height = least_px * (view.height / least_px) ** rng.random(count)
    horizon = rng.uniform(*(view.horizon_px or (0, view.height)), count)
    slope = view.focal_px * np.tan(np.radians(rng.uniform(-4, 4, count)))
    feet = horizon + slope + height * (view.camera_height_m or 1) / rng.uniform(1.0, 2.0, count)
    x, half = rng.uniform(0, view.width, count), height * rng.uniform(0.15, 0.3, count)
    xyxy = np.column_stack([x - half, feet - height, x + half, feet])
    return xyxy[(xyxy[:, :2] >= 0).all(axis=1) & (xyxy[:, 2:] <= (view.width, view.height)).all(axis=1)]


def covered(plan, xyxy):
    height, found = xyxy[:, 3] - xyxy[:, 1], np.zeros(len(xyxy), bool)
    for one in plan.passes:
        inside = (xyxy[:, :2] >= one.region[:2]).all(axis=1) & (xyxy[:, 2:] <= one.region[2:]).all(axis=1)
        found |= inside & (height >= one.heights_px[0]) & (height <= one.heights_px[1])
    return found


@settings(max_examples=200)
@given(views(), st.sampled_from([THREE, TWO, ONE]), st.lists(readings, min_size=8, max_size=8), st.integers(0, 999))
def test_guarded_keeps_its_promise_whatever_the_range_says(view, facts, ranges, seed):
    rng, policy = np.random.default_rng(seed), Policy(PolicySettings(), facts, view)
    least_px = 1.001 * min(low for low, _ in facts.bands_px) * max(1, view.width / 1280)
    people = standing_people(view, least_px, rng)
    warmed = {shape_of(one, facts.stride) for one in policy.repertoire}
    searched = []
    for range_m in ranges:
        tracks = people[rng.permutation(len(people))[: rng.choice([0, 1, 2, 12])]].copy()
        tracks[:, 1::2] -= (rng.random(len(tracks)) * tracks[:, 1])[:, None]  # a track may be anywhere
        plan = policy.plan(range_m, list(map(tuple, tracks.tolist())))
        assert covered(plan, tracks).all() and all(map(plan.covers, tracks))
        assert {shape_of(one, facts.stride) for one in plan.runs} <= warmed
        for run in plan.runs:
            used = np.zeros(run.input_px(facts.stride), np.uint8)
            for one, x, y in run.places:
                used[x : x + one.size_px[0], y : y + one.size_px[1]] += 1
            assert np.count_nonzero(used) == sum(math.prod(one.size_px) for one, _, _ in run.places)
        searched.append(covered(plan, people))
        assert range_m is not None or searched[-1].all()
        assert len(searched) < 3 or np.any(searched[-3:], axis=0).all()


@settings(max_examples=50)
@given(views(), st.sampled_from([THREE, TWO, ONE]), st.integers(0, 999))
def test_small_people_far_from_the_horizon_are_searched_within_thirty_frames(view, facts, seed):
    rng, policy = np.random.default_rng(seed), Policy(PolicySettings(), facts, view)
    least_px = 1.001 * min(low for low, _ in facts.bands_px) * max(1, view.width / 1280)
    people = standing_people(view, least_px, rng)
    room = view.height - people[:, 3] + people[:, 1]
    people[:, 1::2] += (0.999 * rng.random(len(people)) * room - people[:, 1])[:, None]
    plans = [policy.plan(2.0, NO_TRACKS) for _ in range(30 + seed % 30)][-30:]
    assert np.any([covered(plan, people) for plan in plans], axis=0).all()
    assert {shape_of(run, 32) for plan in plans for run in plan.runs} <= {shape_of(x, 32) for x in policy.repertoire}
    assert len({shape_of(run, 32) for run in policy.repertoire}) <= MAX_ENGINES


@pytest.mark.parametrize(("view", "share"), [(KITTI, 0.55), (HD, 0.3)])
def test_guarded_costs_far_less_than_the_whole_frame_and_a_crowd_never_more(view, share):
    policy = Policy(PolicySettings(), THREE, view)
    whole = cost_px(Policy(PolicySettings("all"), THREE, view).plan(None, NO_TRACKS).runs, 32)
    costs = [cost_px(policy.plan(20.0, NO_TRACKS).runs, 32) for _ in range(30)]
    assert np.mean(costs) < share * whole and max(costs) < 1.7 * np.mean(costs)
    crowd = [(x, y, x + 12, y + 30) for x in range(0, 1200, 30) for y in (10, 90, 170, 250, 330)]
    assert cost_px(policy.plan(20.0, crowd).runs, 32) <= whole


@pytest.mark.parametrize(
    ("view", "least_px", "sizes"),
    [(KITTI, 26, [(640, 192), (448, 224)]), (HD, 26, [(416, 256), (480, 224)]), (HD, 24, [(416, 224), (480, 224)])],
)
def test_the_overview_is_larger_only_to_be_half_size_or_to_save_more_on_the_tile(view, least_px, sizes):
    facts = Facts(("person",), ((90, 420), (38, 200), (least_px, 90)), 0.3)
    policy = Policy(PolicySettings(), facts, view)
    plan = [policy.plan(2.0, NO_TRACKS) for _ in range(2)][-1]
    assert [run.input_px(32) for run in plan.runs] == sizes


@pytest.mark.parametrize(("view", "cell_px"), [(KITTI, 8), (View(2560, 1440, 1400, (711, 711), 1.3), 16)])
def test_a_tiles_cells_fall_where_the_whole_frames_do(view, cell_px):
    facts = Facts(("person",), ((90, 420), (38, 200), (29, 90)), 0.3)
    policy = Policy(PolicySettings(), facts, view)
    tiles = [policy.plan(math.inf, NO_TRACKS).passes[1] for _ in range(3)]
    assert [(tile.region[0] % cell_px, tile.region[1] % cell_px) for tile in tiles] == [(0, 0)] * 3


@pytest.mark.parametrize("view", [KITTI, View(1242, 375, 721.5)])
def test_the_coarse_head_follows_the_range_and_lingers(view):
    policy = Policy(PolicySettings(), THREE, view)
    runs = [0 in policy.plan(range_m, NO_TRACKS).heads for range_m in [45, 45, 45, 45, 2, 45, 45, 45, 45, 45, 45]]
    assert runs == [True, False, False, True, True, True, True, True, False, True, False]


def test_tiles_run_only_the_heads_for_people_whom_the_overview_is_vague_about():
    narrow, wide = (Facts(("person",), ((90, 420), (38, 200), (20, high)), 0.3) for high in (40, 90))
    heads = [Policy(PolicySettings(), facts, KITTI).plan(20.0, NO_TRACKS).runs[-1].heads for facts in (narrow, wide)]
    assert heads == [(1, 2), (2,)]


@given(views(), st.integers(0, 999))
def test_leaving_out_the_sky_delays_nobody_who_needs_no_coarse_head(view, seed):
    policy = Policy(PolicySettings(), THREE, view)
    overview = [policy.plan(200.0, NO_TRACKS) for _ in range(2)][-1].passes[0]
    people = standing_people(view, 20, np.random.default_rng(seed))
    people = people[people[:, 3] - people[:, 1] < THREE.bands_px[0][0] / overview.scale]
    assert all(map(overview.holds, people))


def test_the_sky_is_searched_on_every_third_frame_and_while_a_large_track_is_there():
    policy = Policy(PolicySettings(), THREE, HD)
    tracks = [NO_TRACKS] * 4 + [[(600, 10, 650, 160)]]
    assert [policy.plan(45.0, one).passes[0].region[1] > 0 for one in tracks] == [False, True, True, False, False]


def test_a_window_on_someone_who_stands_still_moves_by_half_a_cell_between_frames():
    policy, track = Policy(PolicySettings(), THREE, KITTI), (100, 165, 112, 195)
    plans = [policy.plan(math.inf, [track]) for _ in range(3)]
    first, second = (plan.passes[-1] for plan in plans[1:])  # the tile is elsewhere
    assert first.covers(track) and second.covers(track)
    assert np.subtract(second.region, first.region).tolist() == [4] * 4


def test_paper_follows_its_table():
    policy = Policy(PolicySettings("paper"), THREE, KITTI)
    heads = [policy.plan(range_m, NO_TRACKS).heads for range_m in (0, 3, 5, 15, 30, 40, math.inf, None)]
    assert heads == [(0,), (0,), (0, 1), (1,), (1, 2), (2,), (2,), (0, 1, 2)]
    with pytest.raises(InputError, match="three heads"):
        Policy(PolicySettings("paper"), TWO, KITTI)
