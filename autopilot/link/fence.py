"""Reads the vehicle's fence: its parameters, and then its shapes by the mission protocol."""

import math

from autopilot.firmware import Firmware
from autopilot.firmware.fence import FenceRules
from autopilot.link.asker import MAX_ASKS, Asker
from autopilot.mavlink import Message, mavlink
from autopilot.mission.vehicle_fence import Shape, read_shapes
from autopilot.telemetry.decoder import Decoder

FENCE = mavlink.MAV_MISSION_TYPE_FENCE
MAX_ITEMS = 300  # half a minute's worth
FRESH_S = 3.0  # a ground station can change the fence at any time, and nothing is sure to tell us


class FenceReader:
    """`rules` and `shapes` are those of the last whole reading."""

    def __init__(self, firmware: Firmware, decoder: Decoder, system_id: int) -> None:
        self.rules = FenceRules()
        self.shapes: list[Shape] = []
        self.shapes_unknown = False  # it may have some, and has no way to send them
        self._firmware, self._asker = firmware, Asker(firmware)
        self._address = (system_id, mavlink.MAV_COMP_ID_ONBOARD_COMPUTER)
        self._read_s = -math.inf
        self._reading = self._listing = False  # the second once the parameters have come
        self._fault: str | None = None
        self._ask_s = -math.inf
        self._asks = 0  # for the next part of the list
        decoder.handlers[mavlink.MAVLink_mission_count_message] = self._on_count
        decoder.handlers[mavlink.MAVLink_mission_item_int_message] = self._on_item
        decoder.handlers[mavlink.MAVLink_mission_ack_message] = self._on_refusal
        self._start()

    def unready(self, now_s: float) -> str | None:
        """Why the fence is not known. Asking this starts a new reading if the last is old."""
        if not self._reading and now_s - self._read_s > FRESH_S:
            self._start()
        if self._fault:
            return f"its fence cannot be read: {self._fault}"
        if not self._reading:
            return None
        progress = f" ({len(self._items)} of {self._count} items)" if self._count else ""
        return f"its fence has not been read{progress}"

    def review(self, now_s: float, patience_s: float) -> list[Message]:
        """The messages that are due. Each question is asked again after `patience_s`."""
        if not self._reading:
            return []
        firmware = self._firmware
        if awaited := self._awaited_parameters(now_s):
            return self._asker.ask(awaited, now_s, patience_s)
        self._listing = True
        if not (firmware.fence_rules().uses_shapes and self._can_send_shapes()):
            self._finish(now_s)
            return []
        if self._asks > MAX_ASKS:  # PX4 ignores questions about a transfer that it has given up
            self._begin_list()
        if self._count is None:
            question = mavlink.MAVLink_mission_request_list_message(*firmware.address, FENCE)
        elif len(self._items) < self._count <= MAX_ITEMS:  # one at a time, as PX4 insists
            question = mavlink.MAVLink_mission_request_int_message(*firmware.address, len(self._items), FENCE)
        else:
            self._finish(now_s)
            # Until it hears this, PX4 serves no ground station, and in the end it warns. A repeat is ignored.
            return [
                mavlink.MAVLink_mission_ack_message(*firmware.address, mavlink.MAV_MISSION_ACCEPTED, FENCE)
            ] * 2
        if now_s < self._ask_s:
            return []
        self._ask_s, self._asks = now_s + patience_s, self._asks + 1
        return [question]

    def _start(self) -> None:
        for name in self._firmware.fence_parameters + self._firmware.later_fence_parameters:
            self._firmware.parameters.pop(name, None)
        self._reading, self._listing, self._ask_s = True, False, -math.inf
        self._begin_list()

    def _begin_list(self) -> None:
        self._count: int | None = None
        self._items: list[Message] = []
        self._asks = 0

    def _awaited_parameters(self, now_s: float) -> list[str]:
        firmware, needed = self._firmware, self._firmware.fence_parameters
        has_fence = self._claims_fence() or any(name in firmware.parameters for name in needed)
        return self._asker.awaited(needed + firmware.later_fence_parameters, now_s, needed * has_fence)

    def _claims_fence(self) -> bool:
        report = self._firmware.version_report
        return report is not None and bool(
            report.capabilities & mavlink.MAV_PROTOCOL_CAPABILITY_MISSION_FENCE
        )

    def _can_send_shapes(self) -> bool:
        """MAVLink 1 cannot say which list is meant."""
        report = self._firmware.version_report
        return report is None or (
            self._claims_fence() and report.get_msgbuf()[0] != mavlink.PROTOCOL_MARKER_V1
        )

    def _finish(self, now_s: float) -> None:
        self._reading, self._read_s, self._fault = False, now_s, None
        self.rules = self._firmware.fence_rules()
        self.shapes_unknown = self.rules.uses_shapes and self._count is None
        if self.shapes_unknown and self.rules.expects_shapes:
            self._fault = "that needs a MAVLink 2 link"
        elif (self._count or 0) > MAX_ITEMS:
            self._fault = f"it has {self._count} items, and the limit is {MAX_ITEMS}"
        else:
            try:
                self.shapes = read_shapes(self._items) if self.rules.uses_shapes else []
            except ValueError as error:
                self._fault = str(error)

    def _is_answer(self, message: Message) -> bool:
        addressed = (message.target_system, message.target_component) == self._address
        return self._reading and self._listing and addressed and message.mission_type == FENCE

    def _on_count(self, message: Message) -> None:
        if self._is_answer(message) and message.count != self._count:
            self._begin_list()
            self._count, self._ask_s = message.count, -math.inf

    def _on_item(self, message: Message) -> None:
        if self._is_answer(message) and message.seq == len(self._items) < (self._count or 0):
            self._items.append(message)
            self._asks, self._ask_s = 0, -math.inf

    def _on_refusal(self, message: Message) -> None:
        """Someone is changing the fence, or our questions came out of order."""
        if self._is_answer(message):
            self._begin_list()
