"""How soon a weak motor is named.

    python -m benchmarks.safety.motors FIRST_WORLD LAST_WORLD

World N holds the seeds 10 N to 10 N + 9 of `autopilot trial weak-motor`. Times run from the fault to the
tick that reports it, so they include the link's delay.
"""

import math
import sys
from functools import partial
from typing import NamedTuple

import numpy as np

from autopilot.trials.campaign import run_seeds
from autopilot.trials.motor_faults import DEAD, HALF
from benchmarks.safety.siblings import fly_world

# Within which a fault has to be flagged, and named.
LIMITS_S = {"dead": (0.15, 0.15), "half": (0.5, 0.5), "20 % (octo 30 %)": (2.0, 5.0)}
PATIENCE_S = 5.5


class Detection(NamedTuple):
    seed: int
    size: str
    frame: str
    flagged_s: float
    named_s: float
    wrong: bool  # another motor, or before the fault

    @property
    def in_time(self):
        flag_s, name_s = LIMITS_S[self.size]
        return self.flagged_s <= flag_s and self.named_s <= name_s and not self.wrong


def finish(flight, scenario, seed):
    fault, reports = scenario.event[0], {}  # when each motor, or None, was first reported
    if flight.loop.learner.motor_fault:
        reports[None] = -math.inf
    while not (flight.is_over or any(reports) or flight.mission_s > fault.t_s + PATIENCE_S):
        for event in flight.step():
            if event.kind == "motor_fault":
                reports.setdefault(event.details["motor"], flight.mission_s - fault.t_s)
    return detection(scenario, seed, reports)


def detection(scenario, seed, reports):
    fault, flagged_s = scenario.event[0], min(reports.values(), default=math.inf)
    return Detection(
        seed,
        list(LIMITS_S)[{DEAD: 0, HALF: 1}.get(fault.efficiency, 2)],
        scenario.vehicle.frame,
        flagged_s,
        reports.get(fault.motor, math.inf),
        flagged_s < 0 or bool(reports.keys() - {None, fault.motor}),
    )


def report(results):
    print("| Loss | Flights | In time | Wrong | Named in s: median | 99th percentile | Late seeds |")
    print("|---|---|---|---|---|---|---|")
    for size in LIMITS_S:
        if some := [result for result in results if result.size == size]:
            median_s, worst_s = np.percentile([result.named_s for result in some], (50, 99), method="lower")
            late = [f"{one.seed} ({one.frame}, {one.named_s:.2f} s)" for one in some if not one.in_time]
            print(
                f"| {size} | {len(some)} | {1 - len(late) / len(some):.1%} "
                f"| {sum(one.wrong for one in some)} | {median_s:.2f} | {worst_s:.2f} | {', '.join(late)} |"
            )


def main():
    worlds = run_seeds(partial(fly_world, "weak-motor", finish, {}), range(*map(int, sys.argv[1:3])))
    report([result for world in worlds for result in world])


if __name__ == "__main__":
    main()
