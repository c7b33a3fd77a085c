"""How soon a weak motor is named, and how seldom a sound one is.

    python -m benchmarks.safety.motors [--faults A:B] [--healthy A:B] [--one-core]

Times run from the fault to the tick that reports it, so they include the link's delay.
"""

import argparse
import math
from typing import NamedTuple

import numpy as np

from autopilot.mission.requests import Settings
from autopilot.status import TICK_S
from autopilot.trials.campaign import run_seeds
from autopilot.trials.lockstep import Lockstep
from autopilot.trials.motor_faults import DEAD, HALF, weak_motor_world
from autopilot.trials.scenario import Scenario
from benchmarks.safety.healthy_flights import DURATION_S, healthy_flight

# Within which a fault has to be flagged, and named.
LIMITS_S = {"dead": (0.15, 0.15), "half": (0.5, 0.5), "20 % (octo 30 %)": (2.0, 5.0)}
PATIENCE_S = 5.5
MAX_HEALTHY_S = DURATION_S + 150.0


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


class Health(NamedTuple):
    seed: int
    flown_s: float
    crashed: bool
    faults: list[str]


def detect(seed):
    scenario = Scenario(**weak_motor_world(seed))
    flight, fault = Lockstep(scenario, seed, Settings(site=scenario.site())), scenario.event[0]
    flight.requests, simulator = scenario.plan(), flight.simulator
    fault_s, reports = math.inf, {}  # when each motor, or None, was first reported
    while flight.loop.outcome is None and not simulator.crashed and not any(reports):
        for event in flight.step():
            if event.kind == "path_start":
                fault_s = simulator.time_s + fault.t_s
            elif event.kind == "motor_fault":
                reports[event.details["motor"]] = simulator.time_s - fault_s
        if simulator.time_s > fault_s + PATIENCE_S:
            break
    flagged_s = min(reports.values(), default=math.inf)
    return Detection(
        seed,
        list(LIMITS_S)[{DEAD: 0, HALF: 1}.get(fault.efficiency, 2)],
        scenario.vehicle.frame,
        flagged_s,
        reports.get(fault.motor, math.inf),
        flagged_s < 0 or bool(reports.keys() - {None, fault.motor}),
    )


def stay_healthy(seed):
    flight, flown_s, faults = healthy_flight(seed), 0.0, []
    simulator = flight.simulator
    for _ in range(round(MAX_HEALTHY_S / TICK_S)):
        faults += [event.text for event in flight.step() if event.kind == "motor_fault"]
        flown_s += TICK_S * (not simulator.state.control.landed)
        if simulator.crashed or (flown_s and not simulator.state.control.armed):
            break
    return Health(seed, flown_s, simulator.crashed, faults)


def print_detections(results):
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


def print_health(results):
    false = [result for result in results if result.faults]
    hours, crashes = sum(one.flown_s for one in results) / 3600, sum(one.crashed for one in results)
    print(f"{len(false)} false faults in {hours:.1f} hours: {len(results)} flights, {crashes} crashed")
    for result in false:
        print(f"    seed {result.seed}: {result.faults}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("--faults", "10000:13000"), ("--healthy", "10000:12000")):
        parser.add_argument(name, default=default, type=lambda text: range(*map(int, text.split(":"))))
    parser.add_argument("--one-core", action="store_true")
    options = parser.parse_args()
    run = map if options.one_core else run_seeds
    if options.faults:
        print_detections(list(run(detect, options.faults)))
    if options.healthy:
        print_health(list(run(stay_healthy, options.healthy)))


if __name__ == "__main__":
    main()
