"""Our loop beside PID, L1, INDI and the firmware's own, in our simulator.

python -m benchmarks.tracking.simulator
"""

from functools import partial
from itertools import product

import numpy as np

from autopilot.trials.campaign import run_seeds
from benchmarks.forks import in_fork
from benchmarks.tracking.cases import (
    AIRFRAMES,
    FIRST_TUNING_SEED,
    HOVERING,
    MOVING,
    REPORTED_SEEDS,
    Run,
    geometric_mean,
)
from benchmarks.tracking.opponents import KINDS, SETTINGS, compile_opponents, load_opponent


def best_settings(airframe, case):
    """For each opponent, whichever suits this case, on a seed that is not reported."""
    run = Run(case.scenario(airframe), FIRST_TUNING_SEED + 100).to_path()

    def error_m(name, setting):
        return in_fork(partial(run.error_m, load_opponent(name, airframe, setting)))

    return {name: min(reversed(SETTINGS), key=partial(error_m, name)) for name in KINDS}


def fly(airframe, case, settings, seed):
    """The errors of our loop, of each opponent, and of the firmware."""
    run = Run(case.scenario(airframe), seed).to_path()
    rivals = [None, *(load_opponent(name, airframe, settings[name]) for name in KINDS)]
    errors_m = [in_fork(partial(run.error_m, rival)) for rival in rivals]
    return *errors_m, Run(case.scenario(airframe), seed, "firmware").error_m()


def main():
    compile_opponents()
    headings = "".join(f"{name:>9}" for name in ("ours", *KINDS, "firmware", "ratio", "failed"))
    print(f"{'Median RMS error, mm':30}{headings}")
    medians_mm = {}
    for airframe, case in product(AIRFRAMES, MOVING + HOVERING):
        flights = run_seeds(partial(fly, airframe, case, best_settings(airframe, case)), REPORTED_SEEDS)
        errors_mm = 1000.0 * np.array(list(flights))
        row = medians_mm[airframe, case] = np.median(errors_mm, axis=0)
        cells = "".join(f"{value:9.1f}" for value in row) + f"{row[1:].min() / row[0]:9.2f}"
        print(f"{f'{airframe}, {case}':30}{cells}  {np.isinf(errors_mm).sum(axis=0)}", flush=True)

    for airframes in (*([name] for name in AIRFRAMES), AIRFRAMES):
        rows = np.array([medians_mm[key] for key in product(airframes, MOVING)])
        cells = "".join(f"{geometric_mean(column):9.1f}" for column in rows.T)
        ratio = geometric_mean(rows[:, 1:].min(axis=1) / rows[:, 0])
        print(f"{'Mean: ' + ', '.join(airframes):30}{cells}{ratio:9.2f}")
    print(f"The firmware's error over ours: {geometric_mean(rows[:, -1] / rows[:, 0]):.1f}")


if __name__ == "__main__":
    main()
