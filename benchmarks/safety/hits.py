"""Hits, on the learned loop with its recovery and on the firmware's loop.

    python -m benchmarks.safety.hits FIRST_WORLD LAST_WORLD [learned | firmware]
    python -m benchmarks.safety.hits FIRST_WORLD LAST_WORLD limits

World N holds the seeds 10 N to 10 N + 9 of `autopilot trial hit`. A vehicle has recovered if it has touched
nothing, is still ours, and is upright and neither spins nor sinks. `limits` scales the hits up.
"""

import sys
from functools import partial

import numpy as np

from autopilot.trials.campaign import run_seeds
from benchmarks.forks import in_fork
from benchmarks.safety.siblings import fly_world
from kernels.geometry import z_axis
from sim.world import Hit

MIN_WATCH_S, MAX_WATCH_S, CALM_S = 1.5, 15.0, 0.5
CALM_UPRIGHT, CALM_RPS, CALM_SINK_MPS = np.cos(np.radians(50)), 2.0, 0.3
LIMIT_DPS = (1000, 1500, 2000, 3000)
LIMIT_MPS = (5, 10, 15)


def finish(flight, scenario, seed):
    simulator, hit_s, body = flight.simulator, scenario.event[0].t_s, flight.simulator.state.body
    while flight.mission_s < hit_s and not flight.loop.outcome:
        flight.step()
    start_m = low_m = simulator.height_m
    least_upright, upset_s, early = 1.0, hit_s, len(flight.trace.events)
    while not (simulator.crashed or flight.loop.outcome) and flight.mission_s < hit_s + MAX_WATCH_S:
        flight.step()
        upright = z_axis(tuple(body.attitude.tolist()))[2]
        low_m, least_upright = min(low_m, simulator.height_m), min(least_upright, upright)
        if (
            upright < CALM_UPRIGHT
            or np.abs(body.rate_rps).max() > CALM_RPS
            or body.velocity_mps[2] > CALM_SINK_MPS
        ):
            upset_s = flight.mission_s
        if flight.mission_s > max(upset_s + CALM_S, hit_s + MIN_WATCH_S):
            break
    is_ours = flight.loop.in_control and not flight.loop.status().failure
    return {
        "seed": seed,
        "recovered": is_ours
        and flight.mission_s > upset_s + CALM_S
        and not simulator.state.contact.touchdowns,
        "lost_m": start_m - low_m,
        "took_s": upset_s - hit_s,
        "inverted": least_upright < 0.0,
        "noticed": any(event.kind == "impact" for event in flight.trace.events[early:]),
        "motor_fault": any(event.kind == "motor_fault" for event in flight.trace.events),
        "failure": simulator.verdict().cause or flight.loop.status().failure,
    }


def finish_harder(flight, scenario, seed):
    """The same directions at set sizes: a twist alone, mostly about one axis, or a push straight down."""

    def struck(**blow):
        flight.brief(harder := scenario.model_copy(update={"event": [Hit(t_s=1.0, **blow)]}))
        return finish(flight, harder, seed)

    if seed % 10:
        return {}
    x, y, z = np.divide(scenario.event[0].delta_rate_dps, np.linalg.norm(scenario.event[0].delta_rate_dps))
    axes = {"roll and pitch": np.array((x, y, 0.0)) / np.hypot(x, y), "yaw": np.array((0.1, 0.0, np.sign(z)))}
    blows = {
        f"{name}, {dps} deg/s": {"delta_rate_dps": tuple(axis * dps)}
        for name, axis in axes.items()
        for dps in LIMIT_DPS
    }
    blows |= {f"down, {mps} m/s": {"delta_v_mps": (0, 0, -mps)} for mps in LIMIT_MPS}
    return {name: in_fork(partial(struck, **blow)) for name, blow in blows.items()}


def report(name, flights):
    lost_m, inverted = [flight["lost_m"] for flight in flights], [f for f in flights if f["inverted"]]
    print(
        f"{name:28}{np.mean([flight['recovered'] for flight in flights]):8.2%} of {len(flights)} recover, "
        f"{sum(flight['recovered'] for flight in inverted)} of {len(inverted)} inverted; "
        "height lost: median {:.2f}, 95 % {:.2f}, 99 % {:.2f} m; ".format(
            *np.percentile(lost_m, (50, 95, 99))
        )
        + f"95 % calm within {np.percentile([flight['took_s'] for flight in flights], 95):.1f} s; "
        f"{np.mean([flight['noticed'] for flight in flights]):.0%} reported; "
        f"{sum(flight['motor_fault'] for flight in flights)} false motor faults"
    )


def main():
    worlds = range(*map(int, sys.argv[1:3]))
    if "limits" in sys.argv:
        results = [world[0] for world in run_seeds(partial(fly_world, "hit", finish_harder, {}), worlds)]
        for name in results[0]:
            report(name, [result[name] for result in results])
        return
    for controller in sys.argv[3:] or ("learned", "firmware"):
        fly = partial(fly_world, "hit", finish, {"controller": controller})
        flights = [flight for world in run_seeds(fly, worlds) for flight in world]
        for flight in flights:
            if controller == "learned" and not flight["recovered"]:
                print(flight)
        report(controller, flights)


if __name__ == "__main__":
    main()
