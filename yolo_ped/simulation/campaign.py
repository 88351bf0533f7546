"""Many seeded runs of each scenario, at rising speeds, until it fails."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from yolo_ped.safety.vehicle import VehicleSettings
from yolo_ped.simulation.drive import Outcome, Setup, drive
from yolo_ped.simulation.scenarios import Scenario

TOLERATED = 0.01  # of runs
Mapper = Callable[[Callable[[int], Outcome], Iterable[int]], Iterable[Outcome]]


@dataclass(frozen=True)
class Cell:
    """One scenario at one speed. A failure is a contact where braking is wanted, and a BRAKE where it is not."""

    speed_kmh: float
    runs: int
    failures: int
    mean_contact_kmh: float | None

    @property
    def passed(self) -> bool:
        return self.failures <= TOLERATED * self.runs


@dataclass(frozen=True)
class Row:
    scenario: Scenario
    cells: tuple[Cell, ...]

    @property
    def band_kmh(self) -> tuple[float, float] | None:
        """The lowest unbroken range of speeds that passed."""
        passed = [cell.speed_kmh for cell in self.cells if cell.passed]
        return (passed[0], passed[-1]) if passed else None


def usual_speeds_kmh(vehicle: VehicleSettings) -> list[float]:
    """Road speeds, or a pavement's for something as narrow as a robot."""
    return [float(kmh) for kmh in (range(10, 81, 5) if vehicle.width_m > 1.2 else range(2, 21, 2))]


def sweep(
    scenario: Scenario, speeds_kmh: Sequence[float], seeds: range, setup: Setup, mapper: Mapper = map
) -> Iterator[Cell]:
    """It goes on past failures at the lowest speeds, where a person who crosses stays out of view."""
    any_passed = False
    for speed_kmh in sorted(set(speeds_kmh)):
        outcomes = list(mapper(partial(drive, setup, scenario, speed_kmh), seeds))
        contacts_kmh = [3.6 * outcome.contact_mps for outcome in outcomes if outcome.contact_mps is not None]
        failures = len(contacts_kmh) if scenario.wants_brake else sum(outcome.braked for outcome in outcomes)
        cell = Cell(speed_kmh, len(outcomes), failures, sum(contacts_kmh) / len(contacts_kmh) if contacts_kmh else None)
        yield cell
        if any_passed and not cell.passed:
            return
        any_passed |= cell.passed
