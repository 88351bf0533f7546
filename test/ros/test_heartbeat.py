from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from yolo_ped.results import Alert, Health, Level
from yolo_ped.ros.heartbeat import Heartbeat, read_alert

MS = 10**6
CLEAR, BRAKE = Alert(Level.CLEAR, "", Health.OK), Alert(Level.BRAKE, "a person", Health.OK)
STARTING = Alert(Level.WARN, "no result yet", Health.FAULT)


def heard(*alerts, on_fault=Level.WARN):
    heartbeat = Heartbeat(0.2, on_fault, "/alert")
    for alert in alerts:
        heartbeat.hear(alert, 0, 0)
    return heartbeat


@pytest.mark.parametrize(
    ("clock_ms", "steady_ms", "health"),
    [
        (199, 199, Health.OK),
        (200, 200, Health.FAULT),
        (0, 9000, Health.OK),  # a paused bag
        (500, 50, Health.OK),  # a bag at ten times its rate
        (-9000, 200, Health.FAULT),  # a bag that looped after the detector died
    ],
)
def test_the_heartbeat_is_lost_after_200_ms_on_both_clocks(clock_ms, steady_ms, health):
    assert heard(CLEAR).alert(clock_ms * MS, steady_ms * MS).health == health


@pytest.mark.parametrize("on_fault", [Level.WARN, Level.BRAKE])
def test_before_the_first_heartbeat_is_a_fault(on_fault):
    alert = heard(on_fault=on_fault).alert(0, 0)
    assert (alert.level, alert.health) == (on_fault, Health.FAULT)


def test_a_brake_outlasts_a_restart_until_the_detector_can_see():
    assert heard(BRAKE).alert(300 * MS, 300 * MS).level == Level.BRAKE
    assert heard(BRAKE, STARTING).alert(0, 0).level == Level.BRAKE
    assert heard(BRAKE, STARTING, CLEAR).alert(0, 0) == CLEAR


@given(
    st.lists(st.builds(Alert, st.sampled_from(Level), st.just(""), st.sampled_from(Health)), min_size=1),
    st.integers(0, 400 * MS),
)
def test_the_level_is_never_lowered_and_a_fault_is_never_clear(alerts, now_ns):
    alert = heard(*alerts).alert(now_ns, now_ns)
    assert alert.level >= alerts[-1].level
    assert alert.level != Level.CLEAR or alert.health != Health.FAULT


@pytest.mark.parametrize(("level", "values"), [(b"\3", {"health": "OK"}), (b"\0", {}), (b"\0", {"health": "fine"})])
def test_a_status_that_is_not_an_alert_is_no_heartbeat(level, values):
    pairs = [SimpleNamespace(key=key, value=value) for key, value in values.items()]
    assert read_alert(SimpleNamespace(status=[SimpleNamespace(level=level, message="", values=pairs)])) is None
