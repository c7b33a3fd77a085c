"""What each part earns: the error without it, over the error with it, on a vehicle's second flight.

python -m benchmarks.tracking.ablation [FIRST_SEED END_SEED]
"""

import sys
from contextlib import nullcontext
from functools import partial
from unittest import mock

import numba
import numpy as np

from autopilot import AttitudeCommand
from autopilot.flight import learned_loop
from autopilot.flight.foresight import Need, need_at
from autopilot.knowledge.learner import Learner
from autopilot.knowledge.recall import NEIGHBOURS, NETWORK
from autopilot.trials.campaign import run_seeds
from autopilot.trials.scenario import Mission
from benchmarks.forks import in_fork
from benchmarks.tracking.cases import AIRFRAMES, REPORTED_SEEDS, Case, Run
from sim.world import Wind

PANEL = AIRFRAMES["medium"]["vehicle"] | {"side_drag_per_m": 0.08}  # which the physical model cannot express
FLIGHTS = {
    "small, fast, calm": Case("figure8-fast", 0).scenario("small"),
    "medium, wander, 6 m/s": Case("wander", 6).scenario("medium"),
    "large, fast, 6 m/s": Case("figure8-fast", 6).scenario("large"),
    "side panel, fast, calm": Case("figure8-fast", 0).scenario("medium", vehicle=PANEL),
    "side panel, fast, 4 m/s": Case("figure8-fast", 4).scenario("medium", vehicle=PANEL),
}
FIRST_FLIGHT = {"mission": Mission(path="figure8-fast", duration_s=90.0), "wind": Wind(speed_mps=0.0)}
ZERO = (0.0, 0.0, 0.0)


def without_recall(run, kinds):
    """They are given scores that never win."""
    run.loop.learner.memory.recall.errors_m2ps4[kinds] = 1e300
    return run.error_m()


def without_residual(situation):
    residual_mps2 = situation._learner.memory.observer.motion.residual_mps2
    kept_mps2, residual_mps2[:] = residual_mps2.copy(), 0.0
    command = situation.learned_command()
    residual_mps2[:] = kept_mps2
    return command


@numba.njit
def present_need(model, motion, courses, points, time_s):
    return Need(need_at(model, motion, courses, points, time_s).push_mps2, 0.0, ZERO, ZERO, ZERO)


lagging_command = numba.njit(learned_loop.learned_command.py_func)


def without_lead(situation):
    """Neither the delay nor the lags are made up for."""
    reference, stiffness = situation._reference, situation.stiffness
    inputs = situation._learner.memories, reference.courses, reference.points
    with (
        nullcontext()
        if lagging_command.signatures
        else mock.patch.object(learned_loop, "need_at", present_need)
    ):
        attitude, throttle, effort = lagging_command(*inputs, situation.state.time_s, stiffness.value, 0.0)
    stiffness.note(situation.effect_s, *effort)
    return AttitudeCommand(attitude, throttle)


def without_model(scenario, seed):
    """Every fit stays at its factory prior. The level of thrust and the wind are still tracked."""
    set_prior = Learner.set_prior

    def pin(learner, fit, values, sigmas):
        set_prior(learner, fit, values, 1e-4 * np.array(sigmas))

    with mock.patch.object(Learner, "set_prior", pin):
        return without_recall(Run(scenario, seed).to_path(), [NEIGHBOURS, NETWORK])


def fly(name, seed):
    scenario = FLIGHTS[name]
    knowledge = Run(scenario.model_copy(update=FIRST_FLIGHT), seed).fly_path().knowledge()
    run = Run(scenario, seed, knowledge=knowledge).to_path()
    ways = {
        "whole": run.error_m,
        "model": partial(without_model, scenario, seed),
        "recall": partial(without_recall, run, [NEIGHBOURS]),
        "network": partial(without_recall, run, [NETWORK]),
        "both": partial(without_recall, run, [NEIGHBOURS, NETWORK]),
        "residual": partial(run.error_m, without_residual),
        "lead": partial(run.error_m, without_lead),
    }
    return {part: in_fork(way) for part, way in ways.items()}


def main():
    seeds = range(*map(int, sys.argv[1:])) if sys.argv[1:] else REPORTED_SEEDS
    Run(Case("hover", 0).scenario("small", 1.0), 0).fly_path(without_lead)  # compiled before any fork
    for name in FLIGHTS:
        flights = list(run_seeds(partial(fly, name), seeds))
        whole_m = np.array([flight.pop("whole") for flight in flights])
        ratios = {part: np.median([flight[part] for flight in flights] / whole_m) for part in flights[0]}
        cells = ", ".join(f"{part} {ratio:.2f}" for part, ratio in ratios.items())
        print(f"{name}: {1000.0 * np.median(whole_m):.1f} mm. Without {cells}", flush=True)


if __name__ == "__main__":
    main()
