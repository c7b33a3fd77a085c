"""The supervisor's process: it owns the link, gates what the loop sends, and runs the watchdog.

It is small, and imports no Numba, so that it outlives whatever happens to the loop.
"""

import os
import select
import signal
import sys
import time
from contextlib import suppress
from multiprocessing.connection import Connection as Channel

from autopilot.errors import BadInput, FlightFailed
from autopilot.link.codec import Codec
from autopilot.link.connection import TWINS, Connection
from autopilot.link.watchdog import Watchdog
from autopilot.mavlink import Message
from autopilot.telemetry.vehicle import Vehicle

POLL_S = 0.01
MAX_WAIT_S = 0.1


class Supervisor:
    """To `front` it sends an exception that ends the flight, or text that may explain silence."""

    def __init__(self, connection: Connection, front: Channel, from_loop: Channel, to_loop: int) -> None:
        self._connection = connection
        self._front = front
        self._from_loop = from_loop
        self._to_loop = to_loop
        self._codec = Codec()
        self._watchdog: Watchdog | None = None
        self._loop_alive = True
        self._trouble: str | None = None

    def run(self) -> None:
        connection, wire = self._connection, self._connection.wire
        while self._loop_alive or (self._watchdog and self._watchdog.busy):
            connection.wait(POLL_S, [self._from_loop] if self._loop_alive else [])
            messages = connection.receive()
            self._pass_to_loop(messages)
            if self._watchdog is None and wire.heartbeat is not None:
                self._watchdog = Watchdog(Vehicle(wire.heartbeat), must_land=connection.has_cockpit)
            self._pass_from_loop()
            if self._watchdog:
                self._guard(self._watchdog, messages)
            if connection.trouble != self._trouble:
                self._trouble = connection.trouble
                self._tell(self._trouble)

    def _pass_to_loop(self, messages: list[Message]) -> None:
        # A frame at a time, which a pipe takes whole or not at all: a stalled loop loses the newest.
        with suppress(BlockingIOError, BrokenPipeError):
            for message in messages:
                os.write(self._to_loop, message.get_msgbuf())

    def _pass_from_loop(self) -> None:
        try:
            while self._loop_alive and select.select([self._from_loop], [], [], 0)[0]:
                sent_s, in_control, frames = self._from_loop.recv()
                if self._watchdog:
                    self._watchdog.feed(sent_s, in_control)
                # What waited while this process was stalled could bring PX4 back out of its failsafe.
                if time.monotonic() - sent_s < MAX_WAIT_S and not (self._watchdog and self._watchdog.tripped):
                    self._connection.send(self._codec.decode(frames))
        except (EOFError, OSError):
            self._loop_alive = False
            if self._watchdog:
                self._watchdog.starve()

    def _guard(self, watchdog: Watchdog, messages: list[Message]) -> None:
        was_busy = watchdog.busy
        for message in messages:
            watchdog.hear(message)
        self._connection.send(watchdog.review(time.monotonic()))
        if watchdog.tripped and was_busy and not watchdog.busy:
            asked = "asked the firmware to " + (
                "stop and land" if self._connection.has_cockpit else "hold position"
            )
            action = asked if watchdog.asked_to_hold else "found it in other hands"
            self._tell(
                FlightFailed(
                    f"the flight loop {'froze' if self._loop_alive else 'died'}; the watchdog {action}"
                )
            )
        if self._connection.has_twin and self._connection.may_fly and not watchdog.busy:
            self._connection.may_fly = False
            self._tell(FlightFailed(TWINS))

    def _tell(self, news: Exception | str | None) -> None:
        with suppress(OSError):  # the front may be gone, and the flight goes on
            if select.select([], [self._front], [], 0)[1]:
                self._front.send(news)


def main() -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # the loop lands first, and its end is ours
    front_fd, from_loop_fd, to_loop = map(int, sys.argv[1:])
    front = Channel(front_fd)
    os.set_blocking(to_loop, False)
    try:
        with Connection(*front.recv()) as connection:
            Supervisor(connection, front, Channel(from_loop_fd), to_loop).run()
    except BadInput as error:
        front.send(error)
    except EOFError:
        pass  # the front gave up before the loop was ready


if __name__ == "__main__":
    main()
