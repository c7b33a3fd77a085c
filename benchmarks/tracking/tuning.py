"""Tunes each opponent for each airframe, by CMA-ES on seeds that are not reported, from its present gains.

python -m benchmarks.tracking.tuning bold|safe [AIRFRAME ...]
"""

import json
import sys

import cma
import numpy as np

from benchmarks.forks import in_fork
from benchmarks.tracking.cases import AIRFRAMES, FIRST_TUNING_SEED, MOVING, Run, geometric_mean
from benchmarks.tracking.opponents import GAINS_FILE, KINDS, Gains, Opponent, compile_opponents, tuned_gains

TRIES, POPULATION = 240, 12
PATH_S = 20.0
CASES = {"bold": [MOVING[i] for i in (2, 3, 6, 0)], "safe": [MOVING[i] for i in (2, 3, 6, 0, 2, 4)]}
FAILED_M = 10.0


def tune(name, airframe, setting, runs):
    """The gains with the least geometric mean of the errors on these flights."""
    guess = np.array(tuned_gains(name, airframe, setting))

    def gains(steps):
        return guess * np.exp(np.reshape(steps, guess.shape))

    def cost(steps):
        errors_m = [in_fork(lambda run=run: run.error_m(Opponent(name, *gains(steps)))) for run in runs]
        return geometric_mean(np.minimum(errors_m, FAILED_M))

    options = {"seed": 1, "popsize": POPULATION, "maxfevals": TRIES - 1, "verbose": -9, "verb_log": 0}
    search = cma.CMAEvolutionStrategy(np.zeros(guess.size), 0.25, options).optimize(cost)
    # The mean of the search is further from the edge of stability than its luckiest try.
    steps = search.result.xfavorite
    before_m, after_m = cost(0.0 * steps), cost(steps)
    print(f"{name:5} {before_m:.4f} m to {after_m:.4f} m", flush=True)
    steps *= after_m < before_m
    level, vertical = (Gains(*row)._asdict() for row in gains(steps).round(4).tolist())
    return {"level": level, "vertical": vertical}


def main():
    setting, *airframes = sys.argv[1:]
    compile_opponents()
    for airframe in airframes or AIRFRAMES:
        print(airframe, flush=True)
        runs = [
            Run(case.scenario(airframe, PATH_S), seed).to_path()
            for seed, case in enumerate(CASES[setting], FIRST_TUNING_SEED)
        ]
        tuned = {name: tune(name, airframe, setting, runs) for name in KINDS}
        gains = json.loads(GAINS_FILE.read_text())
        gains[setting][airframe] = tuned
        GAINS_FILE.write_text(json.dumps(gains, indent=1) + "\n")


if __name__ == "__main__":
    main()
