"""The one owner of the link: opens it, keeps to one vehicle, and opens it again when it breaks."""

import math
import os
import select
import time
from collections.abc import Sequence
from typing import Any, Self

from autopilot.errors import BadInput
from autopilot.link.gate import refusal
from autopilot.link.transport import Endpoint, Transport
from autopilot.link.wire import Wire
from autopilot.mavlink import Message
from autopilot.mission.requests import Settings
from autopilot.telemetry.vehicle import is_flight_controller

REOPEN_S = 0.5
PEER_SILENCE_S = 1.0  # before the vehicle may turn up at another UDP address
MAX_READS = 200  # at once, so that a flood cannot starve the caller
TWINS = "two vehicles send to this port with the same system id"


class Connection:
    def __init__(self, endpoint: Endpoint, settings: Settings, signing_key: bytes | None) -> None:
        self.wire = Wire(settings)
        self.may_fly = not settings.watch_only
        self.has_cockpit = settings.has_cockpit
        self.has_twin = False  # a second vehicle sends here with the same system id
        self._endpoint = endpoint
        self._transport: Transport | None = None
        self._error: str | None = None
        self._reopen_s = self._peer_heard_s = -math.inf
        if signing_key:
            self.wire.codec.sign_with(signing_key, time.time())
        try:
            self._transport = self._endpoint.open()
        except (ConnectionError, TimeoutError) as error:
            self._drop(error)  # the other end may be starting up
        except (OSError, UnicodeError) as error:
            raise BadInput(f"cannot open {self._endpoint}: {_reason(error)}") from error

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._transport:
            self._transport.port.close()

    @property
    def trouble(self) -> str | None:
        """What may explain silence."""
        if self.wire.heartbeat is None and self.wire.codec.rejected_signatures:
            return "its messages are not signed with this key"
        return self._error

    def wait(self, timeout_s: float, others: Sequence[Any] = ()) -> None:
        """Until the link or one of the others has something to read."""
        select.select([*others, self._transport.port] if self._transport else others, [], [], timeout_s)

    def receive(self) -> list[Message]:
        messages: list[Message] = []
        try:
            if self._transport is None and time.monotonic() >= self._reopen_s:
                self._transport, self._error = self._endpoint.open(), None
            for _ in range(MAX_READS):
                data, sender = self._transport.read() if self._transport else (b"", None)
                if not data:
                    break
                messages += self._from_peer(self.wire.receive(data), sender)
        except OSError as error:
            self._drop(error)
        return messages

    def send(self, messages: list[Message]) -> None:
        """Through the gate."""
        passed = [m for m in messages if refusal(m, self.may_fly, self.has_cockpit) is None]
        self.write(b"".join(self.wire.send(passed)))

    def write(self, data: bytes) -> None:
        try:
            if data and self._transport:
                self._transport.write(data)
        except OSError as error:
            self._drop(error)

    def _from_peer(self, messages: list[Message], sender: object) -> list[Message]:
        """Answer only the address that the vehicle sends from, and hear the vehicle only from there."""
        if sender is None or self.wire.heartbeat is None or self._transport is None:
            return messages
        system_id = self.wire.heartbeat.get_srcSystem()
        own = [m for m in messages if (m.get_srcSystem(), m.get_srcComponent()) == (system_id, 1)]
        if not own:
            return messages
        if sender == self._transport.peer or time.monotonic() - self._peer_heard_s > PEER_SILENCE_S:
            self._transport.peer, self._peer_heard_s = sender, time.monotonic()
            return messages
        self.has_twin = self.has_twin or any(map(is_flight_controller, own))
        return []

    def _drop(self, error: OSError) -> None:
        self.__exit__()
        self._transport, self._error, self._reopen_s = None, _reason(error), time.monotonic() + REOPEN_S


def _reason(error: Exception) -> str:
    number = getattr(error, "errno", None) or 0
    return os.strerror(number) if number > 0 else str(error)
