"""Asks for parameters until they come. Neither firmware answers for one that it lacks, so it may give up."""

import math
from collections import Counter
from collections.abc import Container, Iterable

from autopilot.firmware import Firmware
from autopilot.mavlink import Message, command, mavlink

VERSION = "AUTOPILOT_VERSION"  # is asked for as if it were a parameter
MAX_ASKS = 12


class Asker:
    def __init__(self, firmware: Firmware) -> None:
        self._firmware = firmware
        self._asks: Counter[str] = Counter()  # since the last answer
        self._again_s: dict[str, float] = {}

    def awaited(self, names: Iterable[str], now_s: float, insisted: Container[str] = ()) -> list[str]:
        """Those that have not come, and still may. It never gives up on the `insisted`."""
        awaited = []
        for name in names:
            if self._firmware.version is not None if name == VERSION else name in self._firmware.parameters:
                self._asks[name], self._again_s[name] = 0, -math.inf
            elif self._asks[name] < MAX_ASKS or now_s < self._again_s[name] or name in insisted:
                awaited.append(name)
        return awaited

    def ask(
        self, awaited: list[str], now_s: float, patience_s: float, most: int | None = None
    ) -> list[Message]:
        """The requests that are due. Each is due again after `patience_s`."""
        due = [name for name in awaited if now_s >= self._again_s.get(name, now_s)][:most]
        self._asks.update(due)
        self._again_s |= dict.fromkeys(due, now_s + patience_s)
        return [self._request(name) for name in due]

    def _request(self, name: str) -> Message:
        address = self._firmware.address
        if name == VERSION:
            return command(address, mavlink.MAV_CMD_REQUEST_AUTOPILOT_CAPABILITIES, 1)
        return mavlink.MAVLink_param_request_read_message(*address, name.encode(), -1)
