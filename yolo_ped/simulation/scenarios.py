"""Euro NCAP's 2023 pedestrian tests, and the cases in which braking would be wrong.

The vehicle drives along x with its centre line on y = 0. The near side is its right.
"""

import math
from dataclasses import dataclass

ADULT_M, CHILD_M = 1.8, 1.154
IMPACT_S = 6.0  # when the bumper would reach the person, with no braking
BODY_RADIUS_M = 0.25
HALT_M = 0.5  # in which a walker comes to rest


@dataclass(frozen=True)
class Scenario:
    name: str
    title: str
    wants_brake: bool
    goal_kmh: float | None  # for the car profile under the standard conditions
    impact: float  # where the person is when the bumper arrives: 0 at the near side, 1 at the far side
    beyond_m: float = 0.0  # and this much farther left
    walk_kmh: float = 5.0
    start_m: float | None = None  # y of someone who crosses; anyone else walks along the road
    run_up_m: float = 1.0
    height_m: float = ADULT_M
    stops_short_m: float | None = None
    parked_cars: bool = False


SCENARIOS = (
    Scenario("CPNA-25", "adult crosses from the near side", True, 50, 0.25, start_m=-4),
    Scenario("CPNA-75", "adult crosses from the near side", True, 50, 0.75, start_m=-4),
    Scenario("CPFA-50", "adult runs from the far side", True, 50, 0.5, walk_kmh=8, start_m=6, run_up_m=1.5),
    Scenario("CPLA-25", "adult walks away in the lane", True, 60, 0.25),
    Scenario("CPLA-50", "adult walks away in the lane", True, 60, 0.5),
    Scenario(
        "CPNCO-50", "child from behind parked cars", True, 30, 0.5, start_m=-4, height_m=CHILD_M, parked_cars=True
    ),
    Scenario("child-50", "child crosses from the near side", True, 40, 0.5, start_m=-4, height_m=CHILD_M),
    Scenario("stands-1m", "stands 1 m from the side", False, 35, 0, -1.0, walk_kmh=0),
    Scenario("walks-1m", "walks along, 1 m from the side", False, 35, 0, -1.0),
    Scenario("stands-0.5m", "stands 0.5 m from the side", False, 25, 0, -0.5, walk_kmh=0),
    Scenario("walks-0.5m", "walks along, 0.5 m from the side", False, 25, 0, -0.5),
    Scenario("crossed", "has crossed, 1 m clear on arrival", False, 20, 1, 1.0, start_m=-4),
    Scenario("stops-short", "crosses, but stops 1 m short", False, None, 0.5, start_m=-4, stops_short_m=1.0),
)


@dataclass(frozen=True)
class Block:
    """Something box-shaped that stands on the ground."""

    x_m: tuple[float, float]
    y_m: tuple[float, float]
    height_m: float

    def hides(self, eye: tuple[float, float, float], point: tuple[float, float, float]) -> bool:
        enters, leaves = 0.0, 1.0
        for (low, high), start, end in zip((self.x_m, self.y_m, (0.0, self.height_m)), eye, point, strict=True):
            step = (end - start) or 1e-12
            a, b = (low - start) / step, (high - start) / step
            enters, leaves = max(enters, min(a, b)), min(leaves, max(a, b))
            if enters > leaves:
                return False
        return True


class Stage:
    """A scenario laid out for one vehicle at one speed. The base starts at x = 0."""

    def __init__(self, scenario: Scenario, speed_mps: float, width_m: float, bumper_m: float) -> None:
        self.scenario = scenario
        self.walk_mps = scenario.walk_kmh / 3.6
        self._x_m = bumper_m + speed_mps * IMPACT_S + BODY_RADIUS_M
        self._y_m = (scenario.impact - 0.5) * width_m + scenario.beyond_m
        self._last_m = math.inf
        if scenario.start_m is None:
            self.heading_rad = 0.0
        else:
            self.heading_rad = math.copysign(math.pi / 2, -scenario.start_m)
            self._sets_off_s = IMPACT_S - (abs(self._y_m - scenario.start_m) + scenario.run_up_m) / self.walk_mps
            if scenario.stops_short_m is not None:
                self._last_m = abs(scenario.start_m) - width_m / 2 - scenario.stops_short_m
        kerb_m, end_m = -width_m / 2 - 1.01, self._x_m - 1.0
        spans_m = ((end_m - 4.316, end_m), (end_m - 9.734, end_m - 5.316)) if scenario.parked_cars else ()
        self.cars = tuple(Block(span_m, (kerb_m - 1.8, kerb_m), 1.5) for span_m in spans_m)

    def person(self, time_s: float) -> tuple[float, float, float]:
        """x, y and the distance walked."""
        scenario = self.scenario
        if scenario.start_m is None:
            return self._x_m + self.walk_mps * (time_s - IMPACT_S), self._y_m, self.walk_mps * time_s
        pace_m, run_up_m = self.walk_mps * max(time_s - self._sets_off_s, 0.0), scenario.run_up_m
        walked_m = pace_m**2 / (4 * run_up_m) if pace_m < 2 * run_up_m else pace_m - run_up_m
        if walked_m > self._last_m - HALT_M:
            walked_m = self._last_m - max(self._last_m + HALT_M - walked_m, 0.0) ** 2 / (4 * HALT_M)
        return self._x_m, scenario.start_m + math.copysign(walked_m, self.heading_rad), walked_m
