"""A vehicle whose brakes answer late and build up gradually. It keeps its speed unless it is told to brake."""

from collections import deque

from yolo_ped.safety.vehicle import VehicleSettings


class Chassis:
    def __init__(self, vehicle: VehicleSettings, speed_mps: float) -> None:
        self._vehicle = vehicle
        self.time_s = self.x_m = self.decel_mps2 = 0.0
        self.speed_mps = speed_mps
        self._asked = self._applied = False
        self._pending: deque[float] = deque()  # when the brake will switch

    def command(self, brake: bool, at_s: float) -> None:
        if brake != self._asked:
            self._asked = brake
            self._pending.append(at_s + self._vehicle.delay_s)

    def advance(self, to_s: float) -> None:
        while self._pending and self._pending[0] <= to_s:
            self._roll(self._pending.popleft())
            self._applied = not self._applied
        self._roll(to_s)

    def _roll(self, to_s: float) -> None:
        step_s, self.time_s = to_s - self.time_s, to_s
        most = self._vehicle.jerk_mps3 * step_s
        change = min(max(self._applied * self._vehicle.decel_mps2 - self.decel_mps2, -most), most)
        mean_decel = self.decel_mps2 + change / 2
        self.decel_mps2 += change
        if mean_decel > 0:
            step_s = min(step_s, self.speed_mps / mean_decel)
        self.x_m += self.speed_mps * step_s - mean_decel * step_s**2 / 2
        self.speed_mps = max(self.speed_mps - mean_decel * step_s, 0.0)
