"""Flies the seeds of one world from a shared take-off. `autopilot trial` flies each of them alike."""

import gc
import os
import sys
import traceback
from multiprocessing import Pipe

from autopilot.mission.requests import Settings
from autopilot.trials.hazards import SEEDS_PER_WORLD
from autopilot.trials.lockstep import Lockstep
from autopilot.trials.scenario import load_scenario


def taken_off(scenario, seed, **settings):
    flight = Lockstep(scenario, seed, Settings(site=scenario.site(), **settings))
    flight.requests, loop = scenario.plan(), flight.loop
    while not (
        loop.outcome
        or flight.simulator.crashed
        or (loop.decider and loop.decider.sequencer.finished_requests)
    ):
        flight.step()
    return flight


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


def fly_world(name, finish, settings, world, count=SEEDS_PER_WORLD):
    """`finish(flight, scenario, seed)` for each of its seeds."""
    seeds = range(world * SEEDS_PER_WORLD, world * SEEDS_PER_WORLD + count)
    flight = taken_off(load_scenario(name, seeds[0]), seeds[0], **settings)

    def sibling(seed):
        flight.brief(scenario := load_scenario(name, seed))
        return finish(flight, scenario, seed)

    return [in_fork(sibling, seed) for seed in seeds]
