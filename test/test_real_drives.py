"""The shipped models on recorded drives, replayed with default settings."""

import pytest

from yolo_ped.offline.matching import BagLabels, Score
from yolo_ped.offline.replay import replay_bag
from yolo_ped.perception.detector import open_detector
from yolo_ped.results import Level
from yolo_ped.settings import load_settings

BUMPER_AHEAD_OF_CAMERA_M = 2.62


@pytest.fixture(scope="module", params=["default", "fast"])
def replay(request, data):
    """Gives each frame's result and labels. Keywords name topics."""
    settings = load_settings(None, {"model": request.param})
    detector = open_detector(settings.detector)

    def replay(name, **topics):
        labels = BagLabels(data / "bags" / f"{name}.labels.json")
        steps = replay_bag(data / "bags" / name, settings, detector, topics)
        return [(step.result, labels.truth(step.frame)) for step in steps]

    return replay


@pytest.mark.parametrize(("topics", "earliest_m"), [({}, 22), ({"twist": "none"}, 25)], ids=["with twist", "without"])
def test_a_crosser_is_braked_for_in_time(replay, topics, earliest_m):
    """With no ego speed, the rule allows for a closing speed 15% higher than it measures."""
    truth = next(truth for result, truth in replay("staged-crossing", **topics) if result.alert.level is Level.BRAKE)
    assert 11 <= truth.people[0].distance_m - BUMPER_AHEAD_OF_CAMERA_M <= earliest_m


@pytest.mark.parametrize("name", ["staged-bystander", "city-drive", "campus-crossing"])
def test_no_brake_where_none_is_wanted(replay, name):
    assert max(result.alert.level for result, _ in replay(name)) < Level.BRAKE


def test_the_camera_alone_ranges_walkers_on_a_slope_and_brakes_for_none(replay):
    score = Score()
    for result, truth in replay("campus-crossing", range="none"):
        score.add(truth, result.sightings, result.camera_x_m)
        assert result.alert.level < Level.BRAKE
    assert score.overall.recall > 0.85
    assert score.overall.median_error <= 0.08
