"""Starts the supervisor and the loop in processes of their own, and speaks to them."""

import socket
import subprocess
import threading
from contextlib import suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection as Channel
from multiprocessing.connection import wait
from pathlib import Path
from typing import Any, Self, cast

from autopilot.drivers.processes import hurry, limit_files, start
from autopilot.drivers.recording import SUFFIX, reserve
from autopilot.drivers.shelf import Shelf
from autopilot.errors import NEVER_FLEW, FlightFailed
from autopilot.events import Event
from autopilot.link.transport import Endpoint
from autopilot.mission.requests import REQUEST, Request, Settings, Steer
from autopilot.status import Outcome, Phase, Status, flight_json

EXIT_TIMEOUT_S = 3.0  # for a loop that has nothing left to do


class LiveFlight:
    """Both processes outlive a Ctrl-C or the death of this one, long enough to land."""

    def __init__(
        self,
        endpoint: Endpoint,
        settings: Settings,
        folder: Path,
        signing_key: bytes | None = None,
        shelf: Shelf | None = None,
        cockpit: socket.socket | None = None,
        real_time: bool = False,
        max_file_bytes: int | None = None,
    ) -> None:
        self.status = Status(Phase.STARTING, {})
        self.events: list[Event] = []
        self.recording = reserve(folder, "watch" if settings.watch_only else "flight")
        self.recording_stopped = False
        self._endpoint, self._real_time, self._max_file_bytes = endpoint, real_time, max_file_bytes
        self._submitted = 0
        self._trouble: str | None = None
        self._error: Exception | None = None
        self._over = self._closing = False
        self._changed = threading.Condition()
        self._loop_channel, loop_end = Pipe()
        self._supervisor_channel, supervisor_end = Pipe()
        commands_in, commands_out = Pipe(duplex=False)
        telemetry_in, telemetry_out = Pipe(duplex=False)
        loop_ends = [loop_end, commands_out, telemetry_in]
        self.loop_process = start("autopilot.drivers.realtime", *loop_ends, *([cockpit] if cockpit else []))
        self.supervisor_process = start(
            "autopilot.drivers.supervisor", supervisor_end, commands_in, telemetry_out
        )
        self._start_with = (endpoint, settings, signing_key), (settings, self.recording, shelf)
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def over(self) -> bool:
        """Whether this connection can do no more."""
        return (
            self._over
            or self._error is not None
            or (self.status.vehicle is None and self.status.outcome is not None)
        )

    @property
    def done(self) -> bool:
        """Whether every request has been carried out or given up."""
        return self.over or self.status.finished_requests >= self._submitted

    @property
    def failure(self) -> str | None:
        if self._error:
            return str(self._error)
        if self.status.failure:
            where = [] if self.status.vehicle else [str(self._endpoint)]
            hints = ": ".join(where + ([self._trouble] if self._trouble else []))
            return self.status.failure + (f" ({hints})" if hints else "")
        return (
            "the flight loop or its supervisor ended unexpectedly"
            if self._over and not self._closing
            else None
        )

    def submit(self, *requests: Request) -> None:
        """Only once the phase is past STARTING."""
        self._submitted += sum(not isinstance(request, Steer) for request in requests)
        with suppress(OSError):
            for request in requests:
                self._loop_channel.send_bytes(REQUEST.dump_json(request))

    def wait(self, timeout_s: float = 0.2) -> None:
        """Until there is news. Raises BadInput if the link could not be opened."""
        with self._changed:
            self._changed.wait(timeout_s)
        if self._error and not isinstance(self._error, FlightFailed):
            raise self._error

    def result(self) -> dict[str, Any]:
        status = self.status
        outcome = status.outcome if status.outcome and not self._error else Outcome.ABORTED
        failure = self.failure or (None if outcome == Outcome.LANDED else NEVER_FLEW)
        summary = flight_json(outcome, failure, status.tracking, status.estimates, self.events)
        return summary | {"recording": str(self.recording) if self.recording.exists() else None}

    def leave(self) -> None:
        """Land, if there is a flight under way, and then end."""
        self._closing |= not self._over
        with suppress(OSError):
            self._loop_channel.send_bytes(b"")
        if self.status.phase == Phase.STARTING:
            self.loop_process.kill()

    def close(self) -> None:
        """Waits for a landing, if there is a flight under way."""
        self.leave()
        while self._listener.is_alive():
            self._listener.join(0.2)
            if self._error:
                self._stop_loop()
        for channel in (self._loop_channel, self._supervisor_channel):
            channel.close()
        self.loop_process.wait()
        self.supervisor_process.wait()
        if self.status.vehicle is None:
            for path in (self.recording, self.recording.with_suffix(SUFFIX)):
                path.unlink(missing_ok=True)

    def _stop_loop(self) -> None:
        try:
            self.loop_process.wait(EXIT_TIMEOUT_S)
        except subprocess.TimeoutExpired:
            self.loop_process.kill()

    def _listen(self) -> None:
        channels = [self._loop_channel, self._supervisor_channel]
        while channels:
            for channel in cast(list[Channel], wait(channels)):
                try:
                    self._take(channel.recv())
                except (EOFError, OSError):
                    channels.remove(channel)
                    if self.status.phase == Phase.STARTING:
                        channels.clear()
                        break
            with self._changed:
                self._over = not channels
                self._changed.notify_all()

    def _take(self, news: tuple[Status, list[Event]] | Exception | str | None) -> None:
        if isinstance(news, Exception):
            self._error = news
        elif not isinstance(news, tuple):
            self._trouble = news
        else:
            if self.status.phase == Phase.STARTING:  # the kernels are ready: now connect
                if self._max_file_bytes:
                    limit_files(self.loop_process, self._max_file_bytes)
                self._supervisor_channel.send(self._start_with[0])
                self._loop_channel.send(self._start_with[1])
                if self._real_time:
                    hurry(self.loop_process, self.supervisor_process)
            self.events += news[1]
            self.recording_stopped |= any(event.kind == "recording_stopped" for event in news[1])
            self.status = news[0]
