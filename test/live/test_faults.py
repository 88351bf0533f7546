import signal

import pytest
from expectations import robot_drives_until_its_camera_stops
from rosgraph_msgs.msg import Clock
from world import Drivers, is_well

from yolo_ped.results import Health, Level


def test_each_fault_gives_its_health_and_level_and_passes(world, dot):
    node = world.start("troubled_detector.py", world.folder, **dot)
    world.start("watchdog")
    own, watched = world.tap("alert"), world.tap("alert", "/yolo_ped_watchdog")
    reports, drivers = world.diagnostics(), Drivers(world)

    def expect(health, level, words):
        reports.next(lambda report: report["health"] == health.name and words in report["message"])
        for alerts in (own, watched):
            alerts.next(lambda alert: (alert.health, alert.level) == (health, level))
            assert not any(map(is_well, alerts.following(8)))

    troubles = [
        ({"picture": None}, Health.FAULT, Level.WARN, "camera is silent"),
        ({"picture": lambda _: Drivers.empty(0)}, Health.FAULT, Level.WARN, "frozen"),
        ({"range_m": None}, Health.DEGRADED, Level.CLEAR, "range"),
        ({"range_m": float("nan")}, Health.DEGRADED, Level.CLEAR, "range"),
        ({"speed_mps": None}, Health.DEGRADED, Level.CLEAR, "twist"),
    ]
    for change, *expected in troubles:
        watched.next(is_well)
        normal = {name: getattr(drivers, name) for name in change}
        vars(drivers).update(change)
        expect(*expected)
        vars(drivers).update(normal)
    for trouble, words in (("raise", "the device is lost"), ("hang", "hung")):
        watched.next(is_well)
        (world.folder / trouble).touch()
        expect(Health.FAULT, Level.WARN, words)
        (world.folder / trouble).unlink()
    watched.next(is_well)
    node.kill()
    world.ended(node)
    world.linger(0.5)
    assert "no heartbeat" in watched.next(lambda alert: alert.health == Health.FAULT).reason
    assert {(alert.level, alert.health) for alert in watched.following(8)} == {(Level.WARN, Health.FAULT)}
    assert node.log().count("health is FAULT; inference failed") == 1


def test_a_robot_brakes_on_a_fault_and_its_watchdog_follows_the_detectors_section(world, dot):
    file = world.folder / "robot.yaml"
    file.write_text("yolo_ped:\n  ros__parameters:\n    profile: robot\n")
    node = world.start("detector", params_file=file, **dot)
    world.start("watchdog", params_file=file)
    robot_drives_until_its_camera_stops(world)
    node.kill()
    alerts = world.tap("alert", "/yolo_ped_watchdog")
    assert alerts.next(lambda alert: "no heartbeat" in alert.reason).level == Level.BRAKE


def test_a_paused_clock_pauses_the_timeouts(world, dot):
    world.start("detector", use_sim_time=True, **dot)
    alerts, drivers, clock = world.tap("alert"), Drivers(world), Clock()
    clock.clock.sec = 100
    world.node.create_timer(0.05, lambda: world.send("/clock", clock))
    world.tap("detections").following(10)
    alerts.next(is_well)
    drivers.picture = None
    assert all(map(is_well, alerts.following(25)))
    clock.clock.sec = 101
    alerts.next(lambda alert: alert.health == Health.FAULT)


@pytest.mark.parametrize(("number", "hang"), [(signal.SIGINT, False), (signal.SIGTERM, True)])
def test_a_signal_ends_every_node_with_no_traceback_even_in_a_hung_inference(world, dot, number, hang):
    if hang:
        (world.folder / "hang").touch()
    nodes = [world.start("troubled_detector.py", world.folder, **dot), world.start("watchdog"), world.start("gate")]
    if hang:
        Drivers(world)
        world.until((world.folder / "hanging").exists)
    world.tap("alert").next()
    world.until(lambda: all(node.log() for node in nodes))
    for node in nodes * 2:  # a terminal and ros2 launch each send one
        node.send_signal(number)
    assert [world.ended(node) for node in nodes] == [0, 0, 0]
    assert not any("Traceback" in node.log() for node in nodes)
