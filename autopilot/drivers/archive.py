"""The service's recordings: a numbered folder for each run, since a board may not know the date."""

import shutil
from pathlib import Path

from autopilot.errors import BadInput

PREFIX = "run-"


def size_bytes(run: Path) -> int:
    return sum(path.stat().st_size for path in run.glob("*"))


def next_run(folder: Path, most_bytes: int) -> Path:
    """Deletes the oldest runs, until the rest fit."""
    try:
        runs = sorted(folder.glob(PREFIX + "[0-9]" * 8), reverse=True)
        kept_bytes = 0
        for run in runs:
            kept_bytes += (run_bytes := size_bytes(run))
            if kept_bytes > most_bytes or not run_bytes:
                shutil.rmtree(run)
    except OSError as error:
        raise BadInput(f"cannot record in {folder}: {error.strerror}") from error
    return folder / f"{PREFIX}{int(runs[0].name.removeprefix(PREFIX)) + 1 if runs else 1:08}"
