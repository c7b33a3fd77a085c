"""Many trials, on all cores."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import sim
from autopilot.drivers.pool import on_all_cores
from autopilot.warmup import compile_kernels

Result = TypeVar("Result")


def run_seeds(fly: Callable[[int], Result], seeds: Sequence[int]) -> Iterator[Result]:
    """In the order of the seeds. `fly` must be picklable."""
    if len(seeds) > 1:  # once, and not in every worker
        sim.compile_kernels()
        compile_kernels()
    return on_all_cores(fly, seeds)
