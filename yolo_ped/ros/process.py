"""What every node's process needs: a context, a loop, and a clock."""

import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import cast

import rclpy
from rclpy.clock import Clock, ClockType, ROSClock
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from rclpy.timer import Timer

from yolo_ped.errors import InputError
from yolo_ped.ros.main import Stop

HEARTBEAT_S = 0.05
SILENCE_S = 3.0  # on a topic, before it is worth a warning


@contextmanager
def ros_context() -> Iterator[None]:
    try:
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:  # rcl ends each cause with the place in its own source
        raise InputError(re.sub(r", at \S+:\d+", "", " ".join(str(error).split()))) from None
    try:
        yield
    finally:
        rclpy.try_shutdown()


@contextmanager
def executing(node: Node) -> Iterator[SingleThreadedExecutor]:
    """An executor for the node. Both are destroyed when the block ends."""
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    try:
        yield executor
    finally:
        node.destroy_node()
        executor.shutdown()


def spin(node: Node, stop: Stop) -> None:
    steady_timer(node, 0.25, lambda: None)  # Python sees a signal only when the wait ends
    with executing(node) as executor:
        while not stop:
            executor.spin_once()


def steady_timer(node: Node, period_s: float, callback: Callable[[], object]) -> Timer:
    """A timer that goes on when sim time is paused or missing."""
    return node.create_timer(period_s, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))


class ArrivalClock:
    """Sim time once /clock has come. Otherwise a steady clock that starts at the system time, so skew shows."""

    def __init__(self, node: Node) -> None:
        self._clock, self._start_s = cast(ROSClock, node.get_clock()), time.monotonic()
        self._offset_ns = time.time_ns() - time.monotonic_ns()

    def now_ns(self) -> int:
        sim_ns = self._clock.now().nanoseconds if self._clock.ros_time_is_active else 0
        return sim_ns or time.monotonic_ns() + self._offset_ns

    @property
    def problem(self) -> str | None:
        overdue = time.monotonic() - self._start_s > SILENCE_S
        if overdue and self._clock.ros_time_is_active and not self._clock.now().nanoseconds:
            return "use_sim_time is on but nothing has come on /clock: play the bag with --clock, or turn it off"
        return None
