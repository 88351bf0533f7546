import pytest
from geometry_msgs.msg import Twist, TwistStamped
from std_srvs.srv import Trigger
from world import Tap

from yolo_ped.messages.outputs import alert_message
from yolo_ped.results import Alert, Health, Level


@pytest.mark.parametrize("kind", [Twist, TwistStamped])
def test_the_gate_is_closed_on_brake_and_without_a_heartbeat(world, kind):
    world.start("gate", **{"gate.stamped": kind is TwistStamped})
    speeds = Tap(world, "/cmd_vel_out", f"geometry_msgs/{kind.__name__}", lambda m: getattr(m, "twist", m).linear.x)
    command, level = kind(), None
    getattr(command, "twist", command).linear.x = 0.7

    def beat():
        if level is not None:
            world.send("/yolo_ped/alert", alert_message(Alert(level, "a reason", Health.OK), 0))

    def expect_closed():
        world.until(lambda: speeds[-10:] == [0.0] * 10)
        assert not any(speeds.following(10))

    world.node.create_timer(0.05, beat)
    commands = world.node.create_timer(0.05, lambda: world.send("/cmd_vel_in", command))
    expect_closed()
    assert not any(speeds)
    for closing in (Level.BRAKE, None):
        level = Level.WARN
        assert speeds.next(bool) == 0.7
        level = closing
        expect_closed()
    level = Level.CLEAR
    speeds.next(bool)
    commands.cancel()
    level = Level.BRAKE
    expect_closed()


def test_the_watchdog_keeps_a_brake_when_the_detector_dies_until_it_is_reset(world):
    world.start("watchdog")
    alerts = world.tap("alert", "/yolo_ped_watchdog")
    brake = Alert(Level.BRAKE, "a person", Health.OK, track_id=4, gap_m=9.5, heads=(1, 2))
    beats = world.node.create_timer(0.05, lambda: world.send("/yolo_ped/alert", alert_message(brake, 0)))
    assert alerts.next(lambda alert: alert.health == Health.OK) == brake
    beats.cancel()
    world.linger(0.5)
    assert alerts.next(lambda alert: alert.health == Health.FAULT).level == Level.BRAKE
    assert world.call("/yolo_ped_watchdog/reset", Trigger).success
    alerts.next(lambda alert: (alert.level, alert.health) == (Level.WARN, Health.FAULT))
