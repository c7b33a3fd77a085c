"""Turns SERVO_OUTPUT_RAW into readings of the motors' commands, once the parameters say which they are."""

from collections.abc import Callable
from operator import attrgetter

from autopilot.firmware.motors import MAX_MOTORS, Layout, Unread
from autopilot.mavlink import Message
from autopilot.telemetry.readings import MORE_OUTPUTS, OUTPUTS, OUTPUTS_PER_READING, ROTOR


class MotorOutputs:
    """Readings are returned flat, one after another."""

    def __init__(self) -> None:
        self._layout: Layout | None = None
        self._pick: Callable[[Message], tuple[int, ...]] | None = None

    def lay_out(self, found: Layout | Unread) -> list[float]:
        """The readings that tell of this layout, if it is news."""
        layout = found if isinstance(found, Layout) else None
        if layout == self._layout:
            return []
        self._layout = layout
        self._pick = attrgetter(*(f"servo{pin}_raw" for pin in layout.pins)) if layout else None
        rows: list[float] = [ROTOR, 0, 0, 0, 0, 0, 0, 0, 0]
        rotors = layout.rotors if layout else ()
        for index, rotor in enumerate(rotors):
            rows += (ROTOR, 0, len(rotors), index, *rotor, 0, 0)
        return rows

    def read(self, time_s: float, m: Message) -> tuple[float, ...]:
        if not (self._layout and self._pick and m.port == 0):
            return ()
        low, high = self._layout.output_range
        shares = [(output - low) / (high - low) for output in self._pick(m)]
        more = (MORE_OUTPUTS, time_s, shares.pop(), 0, 0, 0, 0, 0, 0) if len(shares) == MAX_MOTORS else ()
        return (*more, OUTPUTS, time_s, *shares, *(0.0,) * (OUTPUTS_PER_READING - len(shares)))
