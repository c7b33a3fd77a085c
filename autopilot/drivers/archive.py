"""The service's recordings: a numbered folder for each run, since a board may not know the date."""

import shutil
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from autopilot.errors import BadInput

PREFIX = "run-"
SPARE_BYTES = 50 * 10**6  # left on the disk, for saved knowledge and the board's other programs
LEAST_ROOM_BYTES = 100 * 10**6  # assumed on a fuller disk too, or the service would keep starting again
# Shares of the room. A flight that begins just before its run is due to end still fits.
KEPT_SHARE, DUE_SHARE, FILE_SHARE = 0.5, 0.25, 0.45


class Run(NamedTuple):
    folder: Path
    room_bytes: int  # for all runs together

    @property
    def is_due(self) -> bool:
        """Whether it is large enough to be ended."""
        return _size_bytes(self.folder) > DUE_SHARE * self.room_bytes

    @property
    def max_file_bytes(self) -> int:
        return round(FILE_SHARE * self.room_bytes)


def next_run(folder: Path, most_bytes: int) -> Run:
    """Makes room by deleting the oldest runs, but never the latest that holds anything."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        runs = sorted(folder.glob(PREFIX + "[0-9]" * 8), reverse=True)
        sizes_bytes = list(map(_size_bytes, runs))
        usable_bytes = sum(sizes_bytes) + shutil.disk_usage(folder).free - SPARE_BYTES
        room_bytes, newer_bytes = min(most_bytes, max(usable_bytes, LEAST_ROOM_BYTES)), 0
        for run, run_bytes in zip(runs, sizes_bytes):
            if not run_bytes or (newer_bytes and newer_bytes + run_bytes > KEPT_SHARE * room_bytes):
                shutil.rmtree(run)
            newer_bytes += run_bytes
    except OSError as error:
        raise BadInput(f"cannot record in {folder}: {error.strerror or error}") from error
    number = int(runs[0].name.removeprefix(PREFIX)) + 1 if runs else 1
    return Run(folder / f"{PREFIX}{number:08}", room_bytes)


def _size_bytes(run: Path) -> int:
    with suppress(OSError):  # a failing card, or someone who tidies up, must not end a flight
        return sum(path.stat().st_size for path in run.glob("*"))
    return 0
