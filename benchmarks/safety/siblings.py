"""Flies the seeds of one world from a shared take-off. `autopilot trial` flies each of them alike."""

from autopilot.mission.requests import Settings
from autopilot.trials.hazards import SEEDS_PER_WORLD
from autopilot.trials.lockstep import Lockstep
from autopilot.trials.scenario import load_scenario
from benchmarks.forks import in_fork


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


def fly_world(name, finish, settings, world, count=SEEDS_PER_WORLD):
    """`finish(flight, scenario, seed)` for each of its seeds."""
    seeds = range(world * SEEDS_PER_WORLD, world * SEEDS_PER_WORLD + count)
    flight = taken_off(load_scenario(name, seeds[0]), seeds[0], **settings)

    def sibling(seed):
        flight.brief(scenario := load_scenario(name, seed))
        return finish(flight, scenario, seed)

    return [in_fork(sibling, seed) for seed in seeds]
