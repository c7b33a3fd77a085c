"""The line between the loop and the cockpit's server: whole packets, and neither end ever waits."""

import pickle
import socket
import time
from collections import deque
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from pydantic import ValidationError

from autopilot.events import Event
from autopilot.mission.plane import Array
from autopilot.mission.requests import REQUEST, Request
from autopilot.mission.space import Space
from autopilot.status import Status

MAX_PACKET_BYTES = 1 << 20
MAX_REQUEST_BYTES = 1024
MAX_REQUESTS = 16  # in one tick
RECENT_EVENTS = 8


class Bulletin(NamedTuple):
    """Each stands alone, so that a server which has just started, or missed some, knows all it needs."""

    sent_s: float  # by the monotonic clock, which all processes share
    status: Status
    events: tuple[Event, ...]
    space: bytes  # pickled once, so that a change is cheap to notice
    seen_m: Array  # boxes around what the range sensors remember


def open_line() -> tuple[socket.socket, socket.socket]:
    """The loop's end and the server's."""
    ends = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    for end in ends:
        end.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, MAX_PACKET_BYTES)
    return ends


class LoopEnd:
    def __init__(self, end: socket.socket, space: Space) -> None:
        end.setblocking(False)
        self._end = end
        self._events: deque[Event] = deque(maxlen=RECENT_EVENTS)
        self._space, self._pickled = space, pickle.dumps(space)

    def requests(self) -> list[tuple[Request, bytes]]:
        """Each with its JSON, for the recording."""
        requests: list[tuple[Request, bytes]] = []
        with suppress(OSError, ValidationError):
            while len(requests) < MAX_REQUESTS and (packet := self._end.recv(MAX_REQUEST_BYTES)):
                requests.append((REQUEST.validate_json(packet), packet))
        return requests

    def inform(self, status: Status, events: list[Event], space: Space | None, seen_m: Array) -> None:
        self._events += events
        if space and space is not self._space:
            self._space, self._pickled = space, pickle.dumps(replace(space))  # without what it has cached
        bulletin = Bulletin(time.monotonic(), status, tuple(self._events), self._pickled, seen_m)
        with suppress(OSError):  # the server is slow or gone
            self._end.send(pickle.dumps(bulletin))


class ServerEnd:
    def __init__(self, end: socket.socket) -> None:
        end.setblocking(False)
        self.end = end
        self._buffer = bytearray(MAX_PACKET_BYTES)

    def newest(self) -> Bulletin | None:
        """Raises EOFError once the loop has ended."""
        size = 0
        try:
            while size := self.end.recv_into(self._buffer):
                pass
        except BlockingIOError:
            return pickle.loads(memoryview(self._buffer)[:size]) if size else None
        except ConnectionError:
            pass
        raise EOFError

    def submit(self, request: Request) -> None:
        with suppress(OSError):  # the loop has stalled, and the watchdog has the vehicle
            self.end.send(REQUEST.dump_json(request))
