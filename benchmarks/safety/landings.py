"""Whole flights to a landing on a slope in wind, every second one with a weak motor.

    python -m benchmarks.safety.landings FIRST_SEED LAST_SEED [dead]

With `dead`, the hexas and octos among the odd seeds lose that motor altogether.
"""

import sys
from functools import partial

import numpy as np

from autopilot.trials.campaign import run_seeds
from autopilot.trials.lockstep import run_trial
from autopilot.trials.scenario import load_scenario

MAX_TOUCHDOWN_MPS = 0.7


def land(is_dead, seed):
    scenario = load_scenario("landing", seed)
    if is_dead:
        if scenario.vehicle.frame.startswith("quad") or not scenario.event:
            return None
        scenario = scenario.model_copy(
            update={"event": [scenario.event[0].model_copy(update={"efficiency": 0.0})]}
        )
    result = run_trial(scenario, seed).result
    is_whole = result["outcome"] != "crashed" and result["upright"] and not result["armed"]
    motor = "dead motor" if is_dead else "weak motor" if scenario.event else "healthy"
    return {
        "seed": seed,
        "group": f"{motor}, {scenario.vehicle.frame[:4]}" if scenario.event else motor,
        "is_whole": is_whole,
        "touchdown_mps": result["touchdown_mps"] or np.inf,
        "failure": result["failure"],
    }


def main():
    groups = {}
    for flight in filter(None, run_seeds(partial(land, "dead" in sys.argv), range(*map(int, sys.argv[1:3])))):
        groups.setdefault(flight["group"], []).append(flight)
        if not flight["is_whole"] or flight["touchdown_mps"] >= MAX_TOUCHDOWN_MPS:
            print(flight, flush=True)
    for name, flights in sorted(groups.items()):
        speeds_mps = np.array([flight["touchdown_mps"] for flight in flights if flight["is_whole"]])
        print(
            f"{name:18}{len(flights):5} flights, {len(speeds_mps):5} upright and disarmed, "
            f"{np.sum(speeds_mps < MAX_TOUCHDOWN_MPS):5} of them below {MAX_TOUCHDOWN_MPS} m/s; "
            f"fastest {speeds_mps.max(initial=0.0):.2f} m/s"
        )


if __name__ == "__main__":
    main()
