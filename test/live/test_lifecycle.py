import pytest
from rcl_interfaces.srv import DescribeParameters
from std_srvs.srv import Trigger
from world import Drivers, is_well

from yolo_ped.results import Health


def test_it_goes_round_its_lifecycle_and_the_watchdog_notices(world, dot):
    node = world.start("detector", autostart=False, **dot)
    world.start("watchdog")
    watched, _ = world.tap("alert", "/yolo_ped_watchdog"), Drivers(world)
    assert world.state() == "unconfigured"
    for _ in range(2):
        assert world.transition("configure")
        for _ in range(2):
            assert world.transition("activate")
            watched.next(is_well)
            assert world.call("/yolo_ped/reset", Trigger).success
            assert world.transition("deactivate")
            watched.next(lambda alert: "no heartbeat" in alert.reason and alert.health == Health.FAULT)
            world.until(lambda: not world.node.count_subscribers("/camera/image_raw"))
        assert not world.call("/yolo_ped/reset", Trigger).success
        assert world.transition("cleanup")
        world.until(lambda: not world.node.count_publishers("/yolo_ped/brake"))
    assert not world.transition("activate")
    assert not world.transition("", number=3)  # activate, as a lifecycle manager asks for it
    assert world.transition("shutdown")
    assert world.state() == "finalized"
    assert "Traceback" not in node.log()


def test_a_failed_configure_can_be_put_right(world, dot):
    node = world.start("detector", autostart=False, model="nowhere.cfg")
    assert not world.transition("configure")
    assert "nowhere.cfg: no such model" in node.log()
    assert world.set("model", str(dot["model"])).successful
    assert world.set("vehicle.delay_s", 0.25).successful
    assert world.set("profile", "robot").successful
    assert world.transition("configure")
    assert (world.get("vehicle.width_m"), world.get("vehicle.delay_s")) == (0.6, 0.25)


def test_parameters_are_described_checked_and_live(world, dot):
    world.start("detector", **dot, **{"vehicle.width_m": 2})
    drivers, detections, reports = Drivers(world), world.tap("detections"), world.diagnostics()
    drivers.picture = drivers.person
    detections.next(lambda message: message.detections)
    assert repr(world.get("vehicle.width_m")) == "2.0"
    (described,) = world.call("/yolo_ped/describe_parameters", DescribeParameters, names=["min_score"]).descriptors
    assert "score" in described.description
    assert described.floating_point_range[0].to_value == 1.0

    refusals = [
        ("min_score", 1.5, "range"),
        ("min_score", 2, "outside 0 to 1"),
        ("min_score", None, "cannot be deleted"),
        ("policy", "fast", "not one of guarded, all, paper"),
        ("vehicle.width_m", 1.0, "cannot change while running"),
    ]
    for name, value, reason in refusals:
        old, result = world.get(name), world.set(name, value)
        assert not result.successful
        assert reason in result.reason
        assert world.get(name) == old

    assert world.set("policy", "all").successful
    reports.next(lambda report: report["policy"] == "all")
    assert world.set("min_score", 1).successful
    detections.next(lambda message: not message.detections)


@pytest.mark.parametrize(
    ("name", "arguments", "words"),
    [
        ("detector", ["--ros-args", "-p", "vehicle.widht_m:=2.0"], "the nearest is 'vehicle.width_m'"),
        ("detector", ["--ros-args", "-p", "model:=nowhere.cfg"], "nowhere.cfg: no such model"),
        ("watchdog", ["--ros-args", "-p", "params_file:=nowhere.yaml"], "nowhere.yaml: No such file"),
        ("play", ["nowhere.mcap"], "nowhere.mcap: no such bag"),
    ],
)
def test_bad_input_at_the_start_gives_one_line_and_a_failure(world, name, arguments, words):
    process = world.start(name, *arguments)
    assert world.ended(process) == 1
    (line,) = process.log().splitlines()
    assert words in line
