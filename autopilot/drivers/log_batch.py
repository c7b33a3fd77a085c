"""Learns from many logs, of which some may be refused."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from autopilot.drivers.learned_log import LearnedLog
from autopilot.drivers.logs import read_log
from autopilot.drivers.pool import on_all_cores
from autopilot.errors import BadInput


def read_logs(paths: Sequence[Path], forecast: bool = False) -> Iterator[LearnedLog | BadInput]:
    """On all cores, in this order."""
    return on_all_cores(partial(_read_or_refuse, forecast=forecast), paths)


def _read_or_refuse(path: Path, forecast: bool) -> LearnedLog | BadInput:
    try:
        return read_log(path, forecast=forecast)
    except BadInput as error:
        return error
    except MemoryError:
        return BadInput(f"{path}: too large for this computer's memory")
    except Exception as error:  # noqa: BLE001 - no file may cost the results of the others
        return BadInput(f"{path}: cannot be learned from: {error!r}")
