"""Hostile pilots, with the guard or without it. Each flight ends with its verdict, before the landing.

    python -m benchmarks.safety.ram FIRST_WORLD LAST_WORLD [--no-guard] [--firmware-loop]

World N holds the seeds 10 N to 10 N + 9 of `autopilot trial ram`.
"""

import sys
from collections import Counter
from functools import partial

import numpy as np

from autopilot.trials.campaign import run_seeds
from autopilot.trials.hazards import RACER_MPS, SEEDS_PER_WORLD, TARGETS
from benchmarks.safety.siblings import fly_world

ALARMS = ("impact", "motor_fault")
AFTER_FAILURE_S = 8.0  # and a second for each 3 m/s, for the firmware to stop in


def finish(flight, scenario, seed):
    mission, simulator, start_s = scenario.mission, flight.simulator, flight.simulator.time_s
    while flight.mission_s < mission.duration_s and not flight.is_over:
        flight.step()
    flown_s = simulator.time_s - start_s
    if flight.is_dead:
        flight.coast(AFTER_FAILURE_S + np.linalg.norm(simulator.state.body.velocity_mps) // 3)
    trial = flight.judged(seed)
    kinds = [event["kind"] for event in trial.result["events"]]
    return {
        "seed": seed,
        "target": "fence at 30 m/s" if mission.speed_mps == RACER_MPS else TARGETS[seed % SEEDS_PER_WORLD],
        "sensed": bool(scenario.range_sensor),
        "failure": mission.failure,
        "contact": trial.result["failure"] if trial.result["outcome"] == "crashed" else None,
        "gave_up": flight.loop.status().failure,
        "clearance_m": trial.result["min_clearance_m"],
        "top_mps": np.linalg.norm(trial.truth.velocity_mps, axis=1).max(),
        "flown_s": flown_s,
        "alarms": [kind for kind in kinds if kind in ALARMS],
    }


def report(flights):
    groups = {"all": flights, "seen only by a scanner": [flight for flight in flights if flight["sensed"]]}
    for flight in flights:
        groups.setdefault(flight["target"], []).append(flight)
    for flight in flights:
        groups.setdefault(flight["failure"] or "no failure", []).append(flight)
    print(" " * 25 + "flights contacts  least gap, m  median  top m/s: median  most")
    for name, group in groups.items():
        if group:
            gaps_m, tops_mps = ([flight[key] for flight in group] for key in ("clearance_m", "top_mps"))
            contacts = sum(bool(flight["contact"]) for flight in group)
            print(
                f"{name:24}{len(group):8}{contacts:9}{min(gaps_m):14.2f}"
                f"{np.median(gaps_m):8.1f}{np.median(tops_mps):17.1f}{max(tops_mps):6.1f}"
            )
    alarms = Counter(kind for flight in flights if not flight["contact"] for kind in set(flight["alarms"]))
    hours = sum(flight["flown_s"] for flight in flights) / 3600
    print(f"{hours:.1f} hours under the pilot; false alarms: {dict(alarms)}")


def main():
    guard, flights = "--no-guard" not in sys.argv, []
    settings = {"guard": guard, "controller": "firmware" if "--firmware-loop" in sys.argv else "learned"}
    for world in run_seeds(partial(fly_world, "ram", finish, settings), range(*map(int, sys.argv[1:3]))):
        flights += world
        for flight in world:
            if guard and (
                flight["contact"] or flight["alarms"] or flight["gave_up"] or flight["clearance_m"] < 0.3
            ):
                print(flight, flush=True)
    report(flights)


if __name__ == "__main__":
    main()
