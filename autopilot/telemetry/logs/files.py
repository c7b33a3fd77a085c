"""Finds log files, and reads each by what is in it."""

import re
from collections.abc import Iterable
from itertools import islice
from pathlib import Path

from autopilot.errors import BadInput
from autopilot.telemetry.logs import dataflash, ulog
from autopilot.telemetry.logs.arducopter import MESSAGES, read_arducopter
from autopilot.telemetry.logs.ground_station import read_ground_station
from autopilot.telemetry.logs.log import Log
from autopilot.telemetry.readings import ATTITUDE, CLIPPING, IMU, POSITION
from autopilot.telemetry.tlog import MAX_LEADING_JUNK_BYTES, check_size

SUFFIXES = (".ulg", ".bin", ".log", ".tlog")
MAX_LOGS = 5000  # at once: what each has taught takes over 1 MB
# On-board logs have no checksums. A value beyond these is damage.
LIMITS: dict[int, float | tuple[float, ...]] = {
    IMU: 500.0,
    ATTITUDE: 100.0,
    POSITION: (1e6, 1e6, 2e4, 150.0, 150.0, 150.0, 2.0),
    CLIPPING: 1e9,
}
MAX_VOLTAGE_V = 1000.0


def find_logs(paths: Iterable[Path]) -> list[Path]:
    """Each folder gives the logs below it, in the order of their names, in which 9 comes before 10."""
    found = list[Path]()
    for path in paths:
        # On a memory card, macOS leaves a hidden file of the same ending beside each.
        logs = (file for file in path.rglob("[!.]*") if file.suffix.lower() in SUFFIXES and file.is_file())
        try:
            below = list(islice(logs, MAX_LOGS + 1))
        except OSError as error:
            raise BadInput(f"{error.filename}: {error.strerror}") from error
        found += sorted(below, key=lambda file: re.sub(r"\d+", lambda n: n[0].zfill(20), str(file))) or [path]
        if len(found) > MAX_LOGS:
            raise BadInput(f"more than the limit of {MAX_LOGS:,} logs at once")
    return found


def open_log(path: Path) -> Log:
    """Its errors do not name the file."""
    log = _read(path)
    log.streams = {kind: series.within(LIMITS.get(kind, 2.0)) for kind, series in log.streams.items()}
    log.voltage_v, log.vibration_mps2 = (
        log.voltage_v.within(MAX_VOLTAGE_V),
        log.vibration_mps2.within(LIMITS[IMU]),
    )
    return log


def _read(path: Path) -> Log:
    if path.is_dir():
        raise BadInput(f"a folder with no {', '.join(SUFFIXES[:-1])} or {SUFFIXES[-1]} file in it")
    try:
        check_size(path)
        with path.open("rb") as file:
            head = file.read(MAX_LEADING_JUNK_BYTES)
        if head.startswith(ulog.MAGIC):
            return ulog.read_ulog(path)
        # A telemetry log may carry a download of one.
        if path.suffix.lower() != ".tlog" or head.startswith(dataflash.BINARY_MAGIC):
            if re.search(dataflash.BINARY_MAGIC + b"..[A-Z]{3}", head, re.DOTALL):
                return read_arducopter(dataflash.read_binary(path, MESSAGES))
            if re.search(b"^" + dataflash.TEXT_MAGIC, head, re.MULTILINE):
                return read_arducopter(dataflash.read_text(path, MESSAGES))
        return read_ground_station(path)
    except OSError as error:
        raise BadInput(error.strerror) from error
