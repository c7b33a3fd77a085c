"""The vehicle's end of the link: its clock, its outgoing frames, their schedule and their signing."""

import hashlib
from collections.abc import Callable
from heapq import heapreplace
from typing import Any, TypeAlias

from pymavlink.dialects.v10 import common as mavlink_1
from pymavlink.dialects.v20 import all as mavlink

from sim.clock import NEVER_US

COMPONENT_ID = mavlink.MAV_COMP_ID_AUTOPILOT1

Message: TypeAlias = Any  # pymavlink has a class for each, and no stubs
Task: TypeAlias = Callable[[], Message | None]


def _without_extensions(message: Message) -> Message:
    """The same message as MAVLink 1 defines it."""
    kind = mavlink_1.mavlink_map[message.get_msgId()]
    values = (getattr(message, name) for name in kind.fieldnames)
    return kind(*(value.encode() if isinstance(value, str) else value for value in values))


class Port:
    def __init__(
        self,
        transmit: Callable[[bytes, int, int], None],
        baud: int | None,
        system_id: int,
        passphrase: str | None,
    ) -> None:
        self.baud, self.system_id = baud, system_id
        self.now_us = 0  # never goes back
        self.booted_us = 0  # messages are stamped with the time since
        self.due_us = NEVER_US  # when `run` next has work
        self.speaks_version_1 = False
        self.signs = passphrase is not None
        self.devices: dict[Task, int] = {}  # that run at their own intervals, whatever the firmware does
        self._transmit = transmit
        self._forwarded: dict[int, Any] = {}  # an encoder for each other component
        self._encoder = mavlink.MAVLink(None, system_id, COMPONENT_ID)
        self._groups: list[tuple[int, int, list[Task]]] = []  # a heap of due time, interval and tasks
        if passphrase is not None:
            self._encoder.signing.secret_key = hashlib.sha256(passphrase.encode()).digest()
            self._encoder.signing.sign_outgoing = True

    def uptime_us(self) -> int:
        return self.now_us - self.booted_us

    def uptime_ms(self) -> int:
        return (self.now_us - self.booted_us) // 1000 & 0xFFFFFFFF

    def restart(self) -> None:
        """The signing timestamp survives, as it does in a flight controller's storage."""
        self.booted_us, self._encoder.seq = self.now_us, 0
        self._encoder.signing.stream_timestamps.clear()

    def is_authentic(self, message: Message) -> bool:
        """Signed with our key, and later than the sender's last."""
        if not message.get_header().incompat_flags & mavlink.MAVLINK_IFLAG_SIGNED:
            return False
        signing = self._encoder.signing
        timestamps = signing.stream_timestamps.copy()  # pymavlink would keep that of a bad signature
        if self._encoder.check_signature(
            message.get_msgbuf(), message.get_srcSystem(), message.get_srcComponent()
        ):
            return True
        signing.stream_timestamps = timestamps
        return False

    def send(self, message: Message) -> None:
        self._emit(self._encoder, _without_extensions(message) if self.speaks_version_1 else message)

    def forward(self, component_id: int, message: Message) -> None:
        """Send for another component of the vehicle, which has its own sequence and the same key."""
        if (encoder := self._forwarded.get(component_id)) is None:
            encoder = self._forwarded[component_id] = mavlink.MAVLink(None, self.system_id, component_id)
            encoder.signing = self._encoder.signing
        self._emit(encoder, message)

    def _emit(self, encoder: Any, message: Message) -> None:
        frame = message.pack(encoder)
        encoder.seq = (encoder.seq + 1) & 0xFF
        self._transmit(frame, len(frame), self.now_us)

    def schedule(self, intervals_us: dict[Task, int]) -> None:
        """Replace the schedule. A task runs at multiples of its interval, and what it returns is sent."""
        groups: dict[int, list[Task]] = {}
        for task, interval_us in (self.devices | intervals_us).items():
            groups.setdefault(interval_us, []).append(task)
        self._groups = sorted(
            ((self.now_us // interval_us + 1) * interval_us, interval_us, tasks)
            for interval_us, tasks in groups.items()
        )
        self.due_us = self._groups[0][0]

    def run(self) -> None:
        groups, now_us = self._groups, self.now_us
        while groups[0][0] <= now_us:
            due_us, interval_us, tasks = groups[0]
            heapreplace(groups, (due_us + interval_us, interval_us, tasks))
            for task in tasks:
                if (message := task()) is not None:
                    self.send(message)
        self.due_us = self._groups[0][0]
