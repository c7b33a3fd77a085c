"""Asks for the parameters that describe the motors, in the background: no flight waits for them."""

from collections import Counter

from autopilot.firmware import Firmware
from autopilot.firmware.motors import Unread, motor_layout, optional_parameters
from autopilot.mavlink import Message, mavlink

MAX_WAIT_S = 3.0  # for the parameters that safety rests on to be read first
AT_ONCE = 3  # of the six messages that a review may send
ASK_AGAIN_S = 1.0
MAX_ASKS = 8  # neither firmware answers for a parameter that it lacks


class FrameQuery:
    def __init__(self, firmware: Firmware) -> None:
        self.knows_layout = self._finished = False
        self._firmware = firmware
        self._asks: Counter[str] = Counter()
        self._again_s: dict[str, float] = {}
        self._first_s: float | None = None

    def review(self, now_s: float) -> list[Message]:
        """The requests that are due."""
        firmware = self._firmware
        self._first_s = now_s if self._first_s is None else self._first_s
        if self._finished or (firmware.missing_parameters() and now_s - self._first_s < MAX_WAIT_S):
            return []
        layout = motor_layout(firmware)
        self.knows_layout = not isinstance(layout, Unread)
        names = optional_parameters(firmware) + (layout.names if isinstance(layout, Unread) else ())
        wanted = [name for name in names if name not in firmware.parameters]
        ripe = [name for name in wanted if now_s >= self._again_s.get(name, now_s)]
        due = [name for name in ripe if self._asks[name] < MAX_ASKS][:AT_ONCE]
        self._finished = not due and ripe == wanted
        self._asks.update(due)
        self._again_s |= dict.fromkeys(due, now_s + ASK_AGAIN_S)
        return [
            mavlink.MAVLink_param_request_read_message(*firmware.address, name.encode(), -1) for name in due
        ]
