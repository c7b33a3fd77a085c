"""The download half of the MAVLink mission protocol. Only the fence has any items."""

from collections.abc import Callable
from typing import Protocol

from pymavlink.dialects.v20 import all as mavlink

from sim.firmware.equipment import Equipment, FenceItem
from sim.firmware.port import Message, Port

TIMEOUT_US = 5_000_000


class Owner(Protocol):
    equipment: Equipment

    def say(self, text: str, severity: int = ...) -> None: ...


def _asker(message: Message) -> tuple[int, int]:
    return message.get_srcSystem(), message.get_srcComponent()


class FenceServer:
    """ArduCopter's, which answers anyone about any item."""

    def __init__(self, owner: Owner, port: Port) -> None:
        self._owner, self._port = owner, port
        self.handlers: dict[int, Callable[[Message], None]] = {
            mavlink.MAVLINK_MSG_ID_MISSION_REQUEST_LIST: self._on_list,
            mavlink.MAVLINK_MSG_ID_MISSION_REQUEST_INT: self._on_item,
        }

    def supervise(self) -> None:
        """It keeps no state that could time out."""

    def _items(self, message: Message) -> list[FenceItem]:
        is_fence = message.mission_type == mavlink.MAV_MISSION_TYPE_FENCE and not self._port.speaks_version_1
        return self._owner.equipment.fence if is_fence else []

    def _on_list(self, message: Message) -> None:
        count = len(self._items(message))
        self._port.send(mavlink.MAVLink_mission_count_message(*_asker(message), count, message.mission_type))

    def _on_item(self, message: Message) -> None:
        if message.seq >= len(items := self._items(message)):
            self._refuse(message, mavlink.MAV_MISSION_INVALID_SEQUENCE)
            return
        command, size, latitude_e7, longitude_e7 = items[message.seq]
        heading = *_asker(message), message.seq, mavlink.MAV_FRAME_GLOBAL, command, 0, 0
        values = size, 0, 0, 0, latitude_e7, longitude_e7, 0
        self._port.send(mavlink.MAVLink_mission_item_int_message(*heading, *values, message.mission_type))

    def _refuse(self, message: Message, result: int) -> None:
        self._port.send(mavlink.MAVLink_mission_ack_message(*_asker(message), result, message.mission_type))


class OrderlyFenceServer(FenceServer):
    """PX4's, which serves one asker at a time, and only the next item or the last again."""

    def __init__(self, owner: Owner, port: Port) -> None:
        super().__init__(owner, port)
        self.handlers[mavlink.MAVLINK_MSG_ID_MISSION_ACK] = self._on_done
        self._transfer: tuple[int, int, int] | None = None  # the asker, and which list
        self._next = self._count = self._heard_us = 0

    def supervise(self) -> None:
        if self._transfer and self._port.now_us - self._heard_us > TIMEOUT_US:
            self._transfer = None
            self._owner.say("Operation timeout", mavlink.MAV_SEVERITY_CRITICAL)

    def _is_partner(self, message: Message) -> bool:
        return self._transfer == (*_asker(message), message.mission_type)

    def _on_list(self, message: Message) -> None:
        if self._transfer and self._next < self._count and not self._is_partner(message):
            self._owner.say("Mission download request ignored, already active")
            return
        self._transfer, self._heard_us = (*_asker(message), message.mission_type), self._port.now_us
        self._next, self._count = 0, len(self._items(message))
        super()._on_list(message)

    def _on_item(self, message: Message) -> None:
        if not self._is_partner(message):
            return
        if message.seq in (self._next - 1, self._next) and message.seq < self._count:
            self._next, self._heard_us = message.seq + 1, self._port.now_us
            super()._on_item(message)
        else:
            self._transfer = None
            self._refuse(message, mavlink.MAV_MISSION_ERROR)
            self._owner.say("WPM: REJ. CMD: Req. WP was unexpected", mavlink.MAV_SEVERITY_CRITICAL)

    def _on_done(self, message: Message) -> None:
        if self._is_partner(message):
            self._transfer = None
