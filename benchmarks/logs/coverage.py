"""How often the 95 % intervals contain the truth, over random simulated vehicles.

python -m benchmarks.logs.coverage [FIRST_SEED END_SEED]

Each is flown into a telemetry log, which is all that is learned from. The intervals were tuned on seeds
from 1000 up.
"""

import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

from autopilot import read_log
from autopilot.knowledge.hindsight.findings import WIND_S
from autopilot.telemetry.logs.curves import signal_for
from autopilot.telemetry.state import GRAVITY_MPS2
from autopilot.trials.campaign import run_seeds
from autopilot.trials.scenario import load_scenario
from benchmarks.airframes import true_drag_per_s
from benchmarks.logs.simulated import record, write_test_path
from sim import trim
from sim.clock import TICK_S

MISSIONS = (("figure8-fast", 40), ("test", 60), ("wander", 150), ("test", 60), ("hover", 40))
STEP = 0.01  # of the thrust


def steady_truth(simulator):
    """In a still-air hover, on the battery as it is now."""
    state = simulator.state
    tuning, speeds = state.tuning, trim.hover_speeds(state)
    low, hover, high = (trim.throttle_for(state, speeds * (1.0 + share) ** 0.5) for share in (-STEP, 0, STEP))
    below, signal, above = (signal_for(throttle, tuning.thrust_curve) for throttle in (low, hover, high))
    bent, idle = (
        2.0 * STEP * signal / (above - below) - 1.0,
        tuning.min_signal / (tuning.max_signal - tuning.min_signal),
    )
    return {
        "time_s": simulator.state.tick * TICK_S,
        "hover_throttle": hover,
        "thrust_gain_mps2": 2.0 * STEP * GRAVITY_MPS2 / (high - low),
        "thrust_curve": bent / (bent + signal * (1.0 - bent)),
        "battery_effect": (signal + idle) / signal,
        "motor_effectiveness": np.mean(speeds**2) / speeds**2,
    }


def fly(seed, folder):
    """Returns the log's path, the vehicle, its steady truth each second, and the simulator's own record."""
    path, duration_s = MISSIONS[seed % len(MISSIONS)]
    path = write_test_path(folder / f"{seed}.csv", duration_s) if path == "test" else path
    scenario, steady = load_scenario("random", seed, mission={"path": path, "duration_s": duration_s}), []
    controller, log = ("firmware", "learned")[seed % 2], folder / f"{seed}.tlog"
    flight = record(scenario, seed, log, controller, lambda simulator: steady.append(steady_truth(simulator)))
    return log, scenario.vehicle, steady, flight.simulator.truth()


def judge(path, vehicle, steady, truth):
    """For each quantity, rows of estimate, low, high and truth. Also the kinds of the events."""
    log = read_log(path)
    flight = log.flights[-1]
    steady = [row for row in steady if flight.start_s < row["time_s"] < flight.end_s]
    known = vehicle.model_dump() | {
        name: np.mean([row[name] for row in steady], axis=0) for name in steady[0]
    }
    known["drag_per_s"] = true_drag_per_s(
        truth[(truth.time_s > flight.start_s + 3) & (truth.time_s < flight.end_s - 3)]
    )
    rows = {}
    if wind := log.wind:
        winds_mps = np.column_stack(
            [np.interp(wind.times_s, truth.time_s, axis) for axis in truth.wind_mps.T[:2]]
        )
        known["wind_north_mps"], known["wind_east_mps"] = winds_mps[
            wind.times_s > wind.times_s[-1] - WIND_S
        ].mean(axis=0)
        rows["wind over time"] = np.column_stack([*wind.bounds_mps.reshape(3, -1), winds_mps.ravel()])
    if log.motors:
        rows["motor_effectiveness"] = np.column_stack([log.motors, known["motor_effectiveness"]])
    rows |= {
        name: np.array([[*found, known[name]]])
        for name, found in log.estimates.items()
        if found and name in known
    }
    return rows, [event.kind for event in log.events]


def trial(seed):
    with tempfile.TemporaryDirectory() as folder:
        return judge(*fly(seed, Path(folder)))


def report(results):
    found = defaultdict(list)
    for rows, _ in results:
        for name, values in rows.items():
            found[name].append(values)
    print(f"{'':22} given  covered  median error  median half-width  mean bias")
    for name, parts in found.items():
        value, low, high, truth = np.concatenate(parts).T
        covered = np.mean(
            [np.mean((part[:, 1] <= part[:, 3]) & (part[:, 3] <= part[:, 2])) for part in parts]
        )
        sizes = np.median(np.abs(value - truth)), np.median(high - low) / 2, np.mean(value - truth)
        print(f"{name:22} {len(parts):5} {covered:8.1%} {sizes[0]:13.4f} {sizes[1]:18.4f} {sizes[2]:+10.4f}")
    events = Counter(kind for _, kinds in results for kind in kinds)
    print(f"Events in these {len(results)} healthy flights: {dict(events)}")


if __name__ == "__main__":
    report(list(run_seeds(trial, range(*map(int, sys.argv[1:] or (0, 200))))))
