"""Runs one function on many items, on all cores."""

import signal
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from multiprocessing import active_children, get_context
from os import sched_getaffinity
from typing import TypeVar

MAX_AHEAD = 1000  # items that are handed out before their results are taken

Item = TypeVar("Item")
Result = TypeVar("Result")


def on_all_cores(work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """In the order of the items. `work` must be picklable. The workers inherit the compiled kernels."""
    if len(items) < 2:
        return map(work, items)
    count, others = min(len(items), len(sched_getaffinity(0))), set(active_children())
    pool = ProcessPoolExecutor(count, get_context("fork"), signal.signal, (signal.SIGINT, signal.SIG_IGN))
    # This forks the workers, before a progress bar can start a thread.
    futures = deque(pool.submit(work, item) for item in items[:MAX_AHEAD])
    workers = set(active_children()) - others

    def results() -> Iterator[Result]:
        done = 0
        try:
            while futures:
                futures[0].exception()  # waits, while it still counts as unfinished
                yield futures.popleft().result()
                done += 1
                if (ahead := done + len(futures)) < len(items):
                    futures.append(pool.submit(work, items[ahead]))
        except BrokenProcessPool:
            # If one is killed for its memory they all are, so the rest are done here, one at a time.
            yield from map(work, items[done:])
        finally:
            if futures:  # after a Ctrl-C or an error, nobody wants their results
                for worker in workers:
                    worker.terminate()
            pool.shutdown()

    return results()
