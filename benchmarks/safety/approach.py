"""What the guard costs: the time to fly up to a wall at full stick, beside an ideal braking law.

    python -m benchmarks.safety.approach FIRST_SEED LAST_SEED

The ideal law flies a point with the true drag, mean wind, thrust and attitude lag. It leans as far as the
learned loop ever may, sees no gusts and has no delay. At each step it takes the greatest acceleration that
keeps the same room for the firmware to stop in. The finish is a metre short of where both can come.
"""

import math
import sys
from random import Random

import numpy as np

from autopilot.flight.guard.stopping import HELD, STALE, STOPPED, spread_m, stopping_way
from autopilot.flight.learned_loop import MAX_TILT_RAD
from autopilot.knowledge.model import Model
from autopilot.telemetry.state import GRAVITY_MPS2
from autopilot.trials.campaign import run_seeds
from autopilot.trials.scenario import load_scenario
from benchmarks.safety.siblings import taken_off

STEP_S, DURATION_S, HEIGHT_M, SHORT_M = 0.02, 30.0, 10.0, 1.0
TRIES = np.linspace(1.0, -1.0, 21)


def ideal_track_m(scenario, simulator, envelope, wall_m):
    vehicle, speed_mps, wind_mps = (
        scenario.vehicle,
        scenario.fence.max_speed_mps,
        simulator.state.air.mean_mps,
    )
    model = Model(
        linear_drag_per_s=vehicle.linear_drag_per_s, quadratic_drag_per_m=vehicle.quadratic_drag_per_m
    )
    model.mean_wind_mps[:] = wind_mps
    lean_mps2 = min(
        math.sqrt(simulator.max_thrust_mps2() ** 2 - GRAVITY_MPS2**2), GRAVITY_MPS2 * math.tan(MAX_TILT_RAD)
    )

    def has_room(north_m, north_mps, north_mps2):
        way = stopping_way(
            envelope, model, (north_m, 0.0, 0.0), (north_mps, 0.0, 0.0), (north_mps2, 0.0, 0.0)
        )
        errors_m = {
            point: math.hypot(envelope.position_error_m, spread_m(envelope, way, point))
            for point in (STALE, STOPPED, HELD)
        }
        return all(
            way[point][0] + envelope.clearance_m + error_m <= wall_m for point, error_m in errors_m.items()
        )

    track_m, north_mps, north_mps2, lag_s = [0.0], 0.0, 0.0, vehicle.attitude_lag_s
    for _ in range(round(DURATION_S / STEP_S)):
        air_mps = np.array((north_mps, 0.0)) - wind_mps[:2]
        drag_mps2 = (vehicle.linear_drag_per_s + vehicle.quadratic_drag_per_m * np.hypot(*air_mps)) * air_mps
        most_mps2 = math.sqrt(max(lean_mps2**2 - drag_mps2[1] ** 2, 0.0))
        for share in TRIES:
            next_mps2 = north_mps2 + (share * most_mps2 - drag_mps2[0] - north_mps2) * STEP_S / lag_s
            next_mps = north_mps + next_mps2 * STEP_S
            if next_mps + next_mps2 * lag_s <= speed_mps and has_room(
                track_m[-1] + next_mps * STEP_S, next_mps, next_mps2
            ):
                break
        north_mps, north_mps2 = next_mps, next_mps2
        track_m.append(track_m[-1] + north_mps * STEP_S)
    return np.array(track_m)


def times_s(seed):
    random = Random(f"approach {seed}")
    wall_m, speed_mps = random.uniform(30.0, 120.0), random.uniform(5.0, 15.0)
    scenario = load_scenario(
        "random",
        seed,
        mission={
            "pilot": "ram",
            "aim": [{"point_m": (1e4, 0, HEIGHT_M)}],
            "height_m": HEIGHT_M,
            "duration_s": DURATION_S,
        },
        fence={
            "polygon": [(-200, -200), (-200, 200), (wall_m, 200), (wall_m, -200)],
            "max_speed_mps": speed_mps,
        },
    )
    flight, ours_m = taken_off(scenario, seed), []
    while flight.mission_s < DURATION_S:
        flight.step()
        ours_m.append(flight.simulator.state.body.position_m[0])
    ideal_m = ideal_track_m(scenario, flight.simulator, flight.loop.decider.guard.plan.envelope, wall_m)
    finish_m = min(np.mean(ours_m[-250:]), ideal_m[-1]) - SHORT_M
    return [STEP_S * np.argmax(np.array(track_m) >= finish_m) for track_m in (ours_m, ideal_m)]


def main():
    seeds = range(*map(int, sys.argv[1:3]))
    ours_s, ideal_s = np.array(list(run_seeds(times_s, seeds))).T
    ratios = ours_s / ideal_s
    print(
        "time over the ideal's: median {:.2f}, 95 % {:.2f}, worst {:.2f}".format(
            *np.percentile(ratios, (50, 95, 100))
        )
    )
    print(
        f"over 1.25: {[(seed, round(float(ratio), 2)) for seed, ratio in zip(seeds, ratios) if ratio > 1.25]}"
    )


if __name__ == "__main__":
    main()
