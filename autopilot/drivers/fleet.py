"""How each vehicle's thrust and motors change from flight to flight."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from autopilot.drivers.learned_log import Flight, LearnedLog
from autopilot.knowledge.estimate import Estimate

MIN_CHANGE = {"Hover throttle": 0.005, "Vibration": 1.0, "Motor": 0.03}  # to be worth telling
SAME_VOLTAGE_SHARE = 0.02


@dataclass(frozen=True)
class History:
    vehicle: str
    is_certain: bool  # that it is one vehicle
    flights: list[tuple[LearnedLog, Flight]]

    @property
    def title(self) -> str:
        return self.vehicle + ("" if self.is_certain else " (no hardware id, so taken to be one vehicle)")

    @property
    def changes(self) -> list[str]:
        """From the first flight that shows a quantity to the last."""
        return list(self._changes())

    def as_json(self) -> dict[str, Any]:
        flights = [{"log": str(log.path), **flight.as_json(log.start_s)} for log, flight in self.flights]
        return {"vehicle": self.vehicle, "flights": flights, "changes": self.changes}

    def series(self) -> dict[str, list[tuple[int, Estimate]]]:
        """By quantity, with the flights' numbers from 1."""
        found = defaultdict(list)
        for number, (_, flight) in enumerate(self.flights, 1):
            motors = {f"Motor {motor}": share for motor, share in enumerate(flight.motors or (), 1)}
            shown = {"Hover throttle": flight.hover_throttle, "Vibration": flight.vibration_mps2} | motors
            for name, estimate in shown.items():
                if estimate:
                    found[name].append((number, estimate))
        return found

    def _changes(self) -> Iterator[str]:
        for name, known in self.series().items():
            (early, first), (late, last) = known[0], known[-1]
            margin = math.hypot(first.high - first.low, last.high - last.low) / 2.0
            least = MIN_CHANGE[name.rstrip(" 0123456789")]
            if abs(last.value - first.value) > max(margin, least):
                way = "rose" if last.value > first.value else "fell"
                text = f"{name} {way} from {first.value:.3g} in flight {early}"
                text += f" to {last.value:.3g} in flight {late}"
                before_v, after_v = (self.flights[number - 1][1].voltage_v for number in (early, late))
                if (
                    name == "Hover throttle"
                    and before_v
                    and after_v
                    and abs(after_v / before_v - 1.0) > SAME_VOLTAGE_SHARE
                ):
                    text += f", as the battery went from {before_v:.1f} V to {after_v:.1f} V"
                yield text


def vehicle_of(log: LearnedLog, name: str | None) -> tuple[str, str, int | None]:
    """Equal for the logs of one vehicle."""
    return name or log.vehicle.identity, log.firmware, None if name else log.motor_count


def compare_flights(logs: Sequence[LearnedLog], name: str | None = None) -> list[History]:
    """For each vehicle with several flights, in the order of the logs. A name makes them all one."""
    vehicles = defaultdict(list)
    for log in logs:
        vehicles[vehicle_of(log, name)].append(log)
    histories = [
        History(
            vehicle,
            bool(name or len(own) == 1 or own[0].vehicle.has_hardware_id),
            [(log, flight) for log in own for flight in log.flights],
        )
        for (vehicle, *_), own in vehicles.items()
    ]
    return [history for history in histories if len(history.flights) > 1]
