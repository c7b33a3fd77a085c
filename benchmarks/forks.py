"""Lets many tries start from one take-off, without flying it again."""

import gc
import os
import sys
import traceback
from multiprocessing import Pipe


def in_fork(function, *arguments):
    """What it returns, with none of what it does to its arguments."""
    reading, writing = Pipe(duplex=False)
    if (child := os.fork()) == 0:
        gc.disable()  # a collection would copy every page
        try:
            writing.send(function(*arguments))
        finally:
            if sys.exception():
                traceback.print_exc()
            os._exit(0)
    writing.close()
    result = reading.recv()
    os.waitpid(child, 0)
    return result
