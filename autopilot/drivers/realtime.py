"""The loop's process: ticks it on the clock, records it, and keeps the front informed."""

import gc
import os
import queue
import signal
import socket
import sys
import threading
import time
from contextlib import suppress
from multiprocessing.connection import Connection as Channel
from pathlib import Path

from autopilot.drivers.cockpit_line import LoopEnd
from autopilot.drivers.keeper import Keeper
from autopilot.drivers.recording import Recorder
from autopilot.drivers.shelf import Shelf
from autopilot.events import Event
from autopilot.link.wire import Wire
from autopilot.loop import Loop
from autopilot.mission.requests import REQUEST, Land, Request, Settings, TakeOff
from autopilot.status import TICK_S, Phase, Status
from autopilot.warmup import compile_kernels

TICKS_PER_STATUS = 5
READ_BYTES = 1 << 16


class Front:
    """The process that started us. Threads do the waiting, so that a stuck front cannot stall the loop."""

    def __init__(self, channel: Channel) -> None:
        self.gone = False
        self._untold: list[Event] = []
        self._requests: queue.SimpleQueue[tuple[Request, bytes]] = queue.SimpleQueue()
        self._channel = channel
        self._news: queue.SimpleQueue[tuple[Status, list[Event]] | None] = queue.SimpleQueue()
        self._teller = threading.Thread(target=self._tell, daemon=True)
        self._teller.start()
        threading.Thread(target=self._listen, daemon=True).start()

    def inform(self, status: Status, events: list[Event]) -> None:
        """A front that does not keep up misses a status, but no event."""
        self._untold += events
        if self._news.empty():
            self._news.put((status, self._untold))
            self._untold = []

    def take_requests(self) -> list[tuple[Request, bytes]]:
        return [self._requests.get() for _ in range(self._requests.qsize())]

    def submit(self, request: Request) -> None:
        self._requests.put((request, REQUEST.dump_json(request)))

    def leave(self, reason: str) -> None:
        """Land, then end this process."""
        self.submit(Land(interrupt=reason, final=True))
        self.gone = True

    def close(self, status: Status, events: list[Event]) -> None:
        self._news.put((status, self._untold + events))
        self._news.put(None)
        self._teller.join(1.0)

    def _listen(self) -> None:
        with suppress(EOFError, OSError):
            while request_json := self._channel.recv_bytes():
                self._requests.put((REQUEST.validate_json(request_json), request_json))
        self.leave("The program that was flying has ended")

    def _tell(self) -> None:
        for news in iter(self._news.get, None):
            with suppress(OSError):
                self._channel.send(news)


def run(
    front: Front,
    cockpit: LoopEnd | None,
    supervisor: Channel,
    telemetry: int,
    settings: Settings,
    tlog: Path,
    shelf: Shelf | None,
) -> None:
    loop, wire = Loop(settings), Wire(settings)
    keeper = shelf and Keeper(shelf, loop, settings.speed != 1.0, front.submit)
    start_s = time.monotonic()
    recorder, recording = Recorder(tlog, settings, time.time()), True
    gc.freeze()  # a full collection over Numba's objects would take several ticks
    tick, leaving = 0, False
    try:
        while not (leaving and loop.idle):
            data = _read(telemetry)
            now_s, leaving, requests = (time.monotonic() - start_s) * settings.speed, front.gone, []
            for request, request_json in (cockpit.requests() if cockpit else []) + front.take_requests():
                if not (leaving and isinstance(request, TakeOff)):
                    requests.append(request)
                    recorder.add_request(request_json)
            received = wire.receive(data)
            sent = wire.send(loop.tick(now_s, received, requests))
            supervisor.send((time.monotonic(), loop.in_control, b"".join(sent)))
            recorder.add_tick(now_s, received, sent)
            if (tick := tick + 1) % TICKS_PER_STATUS == 0:
                status, events = loop.status(), loop.take_events()
                events = keeper.review(events) if keeper else events
                if recording and recorder.failure:
                    recording = False
                    time_s = status.state.time_s if status.state else 0.0
                    events.append(
                        Event(time_s, "recording_stopped", f"Recording stopped: {recorder.failure}")
                    )
                front.inform(status, events)
                if cockpit:
                    cockpit.inform(status, events, *loop.surroundings())
            time.sleep(-(time.monotonic() - start_s) % (TICK_S / settings.speed))
    except (EOFError, OSError):
        pass  # the supervisor is gone, and with it the link; the firmware's failsafe has the vehicle
    finally:
        supervisor.close()
        recorder.close()
    front.close(loop.status(), keeper.close(loop.take_events()) if keeper else loop.take_events())


def _read(telemetry: int) -> bytes:
    try:
        if data := os.read(telemetry, READ_BYTES):
            return data
    except BlockingIOError:
        return b""
    raise EOFError


def main() -> None:
    front_fd, supervisor_fd, telemetry, *cockpit_fd = map(int, sys.argv[1:])
    channel = Channel(front_fd)
    os.set_blocking(telemetry, False)
    compile_kernels()
    try:
        channel.send((Status(Phase.CONNECTING, {}), []))
        settings, tlog, shelf = channel.recv()
    except (EOFError, OSError):
        return
    front = Front(channel)
    signal.signal(signal.SIGTERM, lambda *_: front.leave("Told to terminate"))
    cockpit = LoopEnd(socket.socket(fileno=cockpit_fd[0]), settings.site.space()) if cockpit_fd else None
    run(front, cockpit, Channel(supervisor_fd), telemetry, settings, tlog, shelf)


if __name__ == "__main__":
    main()
