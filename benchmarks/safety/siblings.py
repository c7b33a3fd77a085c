"""Flies the seeds of one world from a shared take-off. Each is the flight that `autopilot trial` flies alone."""

import os
import pickle
import traceback

from autopilot.mission.requests import Settings
from autopilot.trials.hazards import SEEDS_PER_WORLD
from autopilot.trials.lockstep import Lockstep
from autopilot.trials.scenario import load_scenario


def taken_off(scenario, seed, **settings):
    flight = Lockstep(scenario, seed, Settings(site=scenario.site(), **settings))
    flight.requests, loop = scenario.plan(), flight.loop
    while not (loop.outcome or flight.simulator.crashed or (loop.decider and loop.decider.sequencer.finished_requests)):
        flight.step()
    return flight


def in_fork(function, *arguments):
    """What it returns, with none of what it does to its arguments."""
    reading, writing = os.pipe()
    if (child := os.fork()) == 0:
        try:
            with open(writing, "wb") as pipe:
                pickle.dump(function(*arguments), pipe)
        except Exception:
            traceback.print_exc()
        finally:
            os._exit(0)
    os.close(writing)
    with open(reading, "rb") as pipe:
        result = pickle.load(pipe)
    os.waitpid(child, 0)
    return result


def fly_world(name, finish, settings, world):
    """`finish(flight, scenario, seed)` for each of its seeds."""
    seeds = range(world * SEEDS_PER_WORLD, (world + 1) * SEEDS_PER_WORLD)
    flight = taken_off(load_scenario(name, seeds[0]), seeds[0], **settings)

    def sibling(seed):
        flight.brief(scenario := load_scenario(name, seed))
        return finish(flight, scenario, seed)

    return [in_fork(sibling, seed) for seed in seeds]
