"""Asks for the parameters that describe the motors, in the background: no flight waits for them."""

from autopilot.firmware import Firmware
from autopilot.firmware.motors import Unread
from autopilot.link.asker import Asker
from autopilot.mavlink import Message

MAX_WAIT_S = 3.0  # for the parameters that safety rests on to be read first
AT_ONCE = 3  # of the six messages that a review may send
ASK_AGAIN_S = 1.0


class FrameQuery:
    def __init__(self, firmware: Firmware) -> None:
        self.knows_layout = self._finished = False
        self._firmware, self._asker = firmware, Asker(firmware)
        self._first_s: float | None = None

    def review(self, now_s: float) -> list[Message]:
        """The requests that are due."""
        firmware = self._firmware
        self._first_s = now_s if self._first_s is None else self._first_s
        if self._finished or (firmware.missing_parameters() and now_s - self._first_s < MAX_WAIT_S):
            return []
        layout = firmware.motor_layout()
        self.knows_layout = not isinstance(layout, Unread)
        names = firmware.layout_refinements + (layout.names if isinstance(layout, Unread) else ())
        awaited = self._asker.awaited(names, now_s)
        self._finished = not awaited
        return self._asker.ask(awaited, now_s, ASK_AGAIN_S, AT_ONCE)
