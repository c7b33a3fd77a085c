"""Starts one of our modules as a process that a Ctrl-C does not reach."""

import os
import resource
import socket
import subprocess
import sys
from contextlib import suppress
from multiprocessing.connection import Connection as Channel

LEAST_PRIORITY = 10  # well below a flight controller's, if it shares the board


def start(module: str, *ends: Channel | socket.socket) -> subprocess.Popen[bytes]:
    """The ends become the process's alone, and their descriptors its arguments."""
    descriptors = [end.fileno() for end in ends]
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", module, *map(str, descriptors)],
        pass_fds=descriptors,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path)), "OPENBLAS_NUM_THREADS": "1"},
        start_new_session=True,
    )
    for end in ends:
        end.close()
    return process


def hurry(*processes: subprocess.Popen[bytes]) -> None:
    """Real-time priority where that is permitted, each above the one before, for their main threads only."""
    for priority, process in enumerate(processes, LEAST_PRIORITY):
        with suppress(OSError):
            os.sched_setscheduler(
                process.pid, os.SCHED_FIFO | os.SCHED_RESET_ON_FORK, os.sched_param(priority)
            )


def limit_files(process: subprocess.Popen[bytes], max_bytes: int) -> None:
    """A write that would make a file larger fails, as on a full disk."""
    with suppress(OSError):  # it has ended, or has a lower limit already
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (max_bytes, max_bytes))
