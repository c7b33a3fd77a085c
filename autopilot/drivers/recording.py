"""A flight's recording: a standard `.tlog`, and beside it the rest of the loop's inputs.

The `.inputs` file is lines of JSON. The first is the header. Each later one is either a request, which
belongs to the next tick, or a tick: `[time_s, frames received, frames sent]`, counted off the `.tlog`.
"""

import queue
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import count, islice
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, TypeAdapter, ValidationError

from autopilot.errors import BadInput, about
from autopilot.mavlink import Message
from autopilot.mission.files import Table
from autopilot.mission.requests import REQUEST, Request, Settings
from autopilot.telemetry.tlog import check_size, entry, read_tlog

SUFFIX = ".inputs"
TICKS_PER_WRITE = 10
MAX_UNWRITTEN = 300  # writes: a minute of flight
CLOSE_TIMEOUT_S = 5.0
MAX_LINE_BYTES = 16 << 20  # the longest path takes 6 MB

_Frames = Annotated[int, Field(ge=0, le=1_000_000)]
_TICK = TypeAdapter(tuple[Annotated[float, Field(ge=0.0, le=1e12)], _Frames, _Frames])


class Header(Table):
    format: Literal[1] = 1
    settings: Settings


def reserve(folder: Path, label: str) -> Path:
    """Create an empty `.tlog` with a new name, so that no recording replaces another."""
    stem = f"{time.strftime('%Y-%m-%d-%H%M%S')}-{label}"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for number in count(1):
            path = folder / f"{stem}{f'-{number}' if number > 1 else ''}.tlog"
            if not path.exists():
                path.touch(exist_ok=False)
                break
    except OSError as error:
        raise BadInput(f"cannot record in {folder}: {error.strerror}") from error
    return path


class Recorder:
    """Writes from a thread. If the disk is full or too slow the recording ends there; the loop goes on."""

    def __init__(self, tlog_path: Path, settings: Settings, unix_lead_s: float) -> None:
        self.failure: str | None = None
        self._unix_lead_s = unix_lead_s  # Unix time less the loop's
        self._tlog: list[bytes] = []
        self._lines = [Header(settings=settings).model_dump_json().encode() + b"\n"]
        self._queue: queue.SimpleQueue[tuple[list[bytes], list[bytes]] | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._write, args=(tlog_path,), daemon=True)
        self._thread.start()

    def add_request(self, request_json: bytes) -> None:
        if not self.failure:
            self._lines += (request_json, b"\n")

    def add_tick(self, now_s: float, received: list[Message], sent: list[bytes]) -> None:
        if self.failure:
            return
        unix_s = now_s + self._unix_lead_s
        self._tlog += [entry(unix_s, frame) for frame in (*(m.get_msgbuf() for m in received), *sent)]
        self._lines.append(b"[%a,%d,%d]\n" % (now_s, len(received), len(sent)))
        if len(self._lines) >= TICKS_PER_WRITE:
            self._hand_over()

    def close(self) -> None:
        self._hand_over()
        self._queue.put(None)
        self._thread.join(CLOSE_TIMEOUT_S)

    def _hand_over(self) -> None:
        if self._queue.qsize() > MAX_UNWRITTEN:
            self.failure = "the disk is too slow"
        self._queue.put((self._tlog, self._lines))
        self._tlog, self._lines = [], []

    def _write(self, tlog_path: Path) -> None:
        try:
            with tlog_path.open("wb") as tlog, tlog_path.with_suffix(SUFFIX).open("wb") as inputs:
                for batch in iter(self._queue.get, None):
                    for file, chunks in zip((tlog, inputs), batch):
                        file.writelines(chunks)
                        file.flush()
        except OSError as error:
            self.failure = error.strerror


@dataclass(frozen=True)
class Tick:
    now_s: float
    received: list[Message]
    requests: list[Request]
    sent: list[bytes]


def read_recording(path: Path) -> tuple[Settings, Iterator[Tick]]:
    """From either of its files. A recording that was cut off gives its whole ticks."""
    if not path.name or path.is_dir():
        raise BadInput(f"{path}: a folder, not a recording; give a .tlog in it")
    inputs_path = path.with_suffix(SUFFIX)
    if path.exists() and not inputs_path.exists():
        raise BadInput(f"{path}: there is no {inputs_path.name} beside it; for any other log, use `learn`")
    lines = _whole_lines(inputs_path)
    try:
        header = Header.model_validate_json(next(lines, b""))
    except ValidationError as error:
        raise BadInput(f"{inputs_path}: not a recording in a format that this version knows") from error
    return header.settings, _ticks(lines, inputs_path, path.with_suffix(".tlog"))


def _ticks(lines: Iterator[bytes], inputs_path: Path, tlog_path: Path) -> Iterator[Tick]:
    messages = (message for _, message in read_tlog(tlog_path))
    requests: list[Request] = []
    for number, line in enumerate(lines, 2):
        try:
            if line.startswith(b"{"):
                requests.append(REQUEST.validate_json(line))
                continue
            now_s, received, sent = _TICK.validate_json(line)
        except ValidationError as error:
            raise BadInput(f"{inputs_path}: line {number} is damaged") from error
        with about(tlog_path):
            frames = list(islice(messages, received + sent))
        if len(frames) < received + sent:
            return
        yield Tick(now_s, frames[:received], requests, [bytes(m.get_msgbuf()) for m in frames[received:]])
        requests = []


def _whole_lines(path: Path) -> Iterator[bytes]:
    with about(path):
        try:
            check_size(path)
            with path.open("rb") as file:
                for line in iter(partial(file.readline, MAX_LINE_BYTES), b""):
                    if line.endswith(b"\n"):
                        yield line
                    elif len(line) == MAX_LINE_BYTES and not line.endswith(b"\0"):  # a power cut leaves zeros
                        raise BadInput(f"a line is longer than the limit of {MAX_LINE_BYTES >> 20} MB")
                    else:
                        return
        except OSError as error:
            raise BadInput(error.strerror) from error
