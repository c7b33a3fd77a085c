"""How fast this flight drains the battery, by the firmware's own gauge."""

from collections import deque

from autopilot.mavlink import Message, mavlink
from autopilot.telemetry.decoder import Decoder

SAG_S = 10.0  # after lift-off, in which a gauge that goes by voltage falls without any charge being used
MEMORY_STEPS = 8  # of the gauge
MIN_SPAN_S = 5.0
MAX_STEP = 0.1  # between two reports: more is the gauge correcting itself, and no drain


class Energy:
    def __init__(self, decoder: Decoder) -> None:
        self.charge: float | None = None  # from 0 to 1, of the emptiest battery
        self._decoder = decoder
        self._charges: dict[int, float] = {}
        self._steps: deque[tuple[float, float]] = deque(maxlen=MEMORY_STEPS + 1)  # time and charge
        self._grounded_s = 0.0
        decoder.handlers[mavlink.MAVLink_battery_status_message] = self._on_battery

    @property
    def drain_per_s(self) -> float | None:
        if not self._steps:
            return None
        (first_s, first), (last_s, last) = self._steps[0], self._steps[-1]
        return (first - last) / (last_s - first_s) if last_s - first_s > MIN_SPAN_S else None

    def _on_battery(self, m: Message) -> None:
        vehicle = self._decoder.vehicle
        assert vehicle is not None
        # PX4's own simulator has no current, and a gauge that falls to half in a minute whatever it does.
        if not 0 <= m.battery_remaining <= 100 or (vehicle.is_simulated and m.current_battery < 0):
            return
        self._charges[m.id], time_s = m.battery_remaining / 100, self._decoder.clock.newest_s
        before, self.charge = self.charge, min(self._charges.values())
        if not vehicle.airborne:
            self._grounded_s = time_s
            self._steps.clear()
        elif before is not None and before - self.charge > MAX_STEP:
            self._steps.clear()
        # Only the moments at which it steps to a new low: whole per cents say little in between.
        elif time_s - self._grounded_s > SAG_S and self.charge < (
            self._steps[-1][1] if self._steps else before or 0.0
        ):
            self._steps.append((time_s, self.charge))
