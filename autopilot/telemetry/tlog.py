"""The ground stations' log format: each MAVLink frame follows a big-endian count of microseconds."""

import mmap
import struct
from collections.abc import Container, Iterator
from pathlib import Path

from autopilot.errors import BadInput
from autopilot.mavlink import Message, mavlink
from autopilot.telemetry.frames import next_message

MAX_LOG_BYTES = 4 << 30
MAX_LEADING_JUNK_BYTES = 1 << 16

_STAMP = struct.Struct(">Q")


def entry(unix_s: float, frame: bytes) -> bytes:
    return _STAMP.pack(int(unix_s * 1e6)) + frame


def check_size(path: Path) -> int:
    """Of any log."""
    size = path.stat().st_size
    if not path.is_file():
        raise BadInput("a folder, a pipe or a device, not a file")
    if not 0 < size <= MAX_LOG_BYTES:
        raise BadInput(f"larger than {MAX_LOG_BYTES >> 30} GB" if size else "empty file")
    return size


def read_tlog(path: Path, ids: Container[int] | None = None) -> Iterator[tuple[float, Message]]:
    """Each whole message with its time in seconds. Corrupt bytes and a cut-off end are skipped.

    So are those after the first whose id is not among `ids`. Its errors do not name the file.
    """
    try:
        size = check_size(path)
        with path.open("rb") as file:
            data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    except OSError as error:
        raise BadInput(error.strerror) from error
    with data:
        protocol, gap, skipped = mavlink.MAVLink(None), _STAMP.size, mavlink.MAVLink_unknown(0, b"")

        def decode(frame: bytes) -> Message:
            return protocol.decode(bytearray(frame))

        def decode_wanted(frame: bytes) -> Message:
            is_v1 = frame[0] == mavlink.PROTOCOL_MARKER_V1
            number = frame[5] if is_v1 else frame[7] | frame[8] << 8
            return protocol.decode(bytearray(frame)) if ids is None or number in ids else skipped

        message, end = next_message(data, gap, min(size, MAX_LEADING_JUNK_BYTES), decode, gap)
        if message is None:
            raise BadInput("not a MAVLink telemetry log, a ULog or a DataFlash log")
        while message is not None:
            yield _STAMP.unpack_from(data, end - len(message.get_msgbuf()) - gap)[0] * 1e-6, message
            message, end = next_message(data, end + gap, size, decode_wanted, gap)
