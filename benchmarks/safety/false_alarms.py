"""Hours of hard flying in which nothing is hit and no motor fails, and the alarms that they raise.

    python -m benchmarks.safety.false_alarms FIRST_SEED LAST_SEED

A pilot throws the stick about at 15 m/s inside a fence, through changes of wind and of payload, some
of it off-centre. Half of the vehicles have the sensor noise of PX4's simulator.
"""

import sys
from random import Random

from autopilot.trials.campaign import run_seeds
from autopilot.trials.lockstep import run_trial
from autopilot.trials.scenario import Scenario
from benchmarks.safety.healthy_flights import healthy_world
from benchmarks.safety.ram import ALARMS

FIELD_M, DURATION_S, HEIGHT_M = 90.0, 300.0, 12.0


def fly(seed):
    random, keys, aims, time_s = Random(f"alarms {seed}"), healthy_world(seed, DURATION_S, 8.0), [], 0.0
    while time_s < DURATION_S:
        north, east = (random.uniform(-3.0, 3.0) * FIELD_M for _ in range(2))
        aims.append({"t_s": time_s, "point_m": (north, east, random.uniform(-20.0, 60.0))})
        time_s += random.choice((random.uniform(0.2, 1.0), random.uniform(1.0, 7.0)))
    polygon = [(north * FIELD_M, east * FIELD_M) for north, east in ((-1, -1), (-1, 1), (1, 1), (1, -1))]
    keys |= {
        "ground": {},
        "vehicle": keys["vehicle"] | {"endurance_s": 2000.0},
        "event": [event for event in keys["event"] if event["kind"] != "hit"],
        "fence": {"polygon": polygon, "ceiling_m": 40.0, "max_speed_mps": 15.0},
        "mission": {"pilot": "ram", "aim": aims, "height_m": HEIGHT_M, "duration_s": DURATION_S},
    }
    result = run_trial(Scenario(**keys), seed).result
    events = result["events"]
    alarms = [(event["t_s"], event["text"]) for event in events if event["kind"] in ALARMS]
    return seed, events[-1]["t_s"] - events[0]["t_s"], result["failure"], alarms


def main():
    hours = flights = alarmed = failed = 0
    for seed, flown_s, failure, alarms in run_seeds(fly, range(*map(int, sys.argv[1:3]))):
        hours, flights = hours + flown_s / 3600, flights + 1
        alarmed, failed = alarmed + bool(alarms), failed + bool(failure)
        if alarms or failure:
            print(f"seed {seed}, after {hours:.1f} hours: {failure} {alarms[:3]}", flush=True)
    print(
        f"{hours:.1f} hours in {flights} flights: {alarmed} raised an alarm, {failed} did not end as planned"
    )


if __name__ == "__main__":
    main()
