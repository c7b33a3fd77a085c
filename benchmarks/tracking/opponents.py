"""PID, L1 and INDI, behind the same link, sensors and attitude setpoints as the learned loop.

All three get the learned thrust curve and lags, and our limits on tilt and throttle, and the same lead: the
reference is read ahead by the link delay, the lags are inverted, and the errors are carried forward.
They differ in how they find the acceleration that thrust and gravity do not explain:

    PID    integrates the position error.
    INDI   filters the accelerometer less the modelled thrust (Smeur, de Croon and Chu, 2018).
    L1     filters what a velocity predictor's piecewise-constant law finds (Wu and others, 2022).
"""

import json
import math
from pathlib import Path
from typing import NamedTuple

import numpy as np

from autopilot import AttitudeCommand
from autopilot.flight.foresight import Need, need_at
from autopilot.flight.learned_loop import (
    MAX_THROTTLE,
    MIN_PUSH_MPS2,
    MIN_THROTTLE,
    leading_attitude,
    reachable_axis,
)
from autopilot.flight.reference import target_at
from autopilot.knowledge.model import Model, throttle_for, thrust_mps2
from autopilot.knowledge.motion import Motion
from autopilot.telemetry.samples import present_state
from autopilot.telemetry.state import GRAVITY_MPS2
from autopilot.telemetry.tracks import newest, newest_s
from benchmarks.tracking.cases import MOVING, Run
from kernels.geometry import clamp, scale, store, to_world, turn, vector, z_axis
from kernels.jit import kernel
from kernels.records import Floats3, Record

PID, L1, INDI = range(3)
KINDS = {"PID": PID, "L1": L1, "INDI": INDI}
STILL_AIR = (0.0, 0.0, 0.0)
GAINS_FILE = Path(__file__).with_name("gains.json")
SETTINGS = ("bold", "safe")  # the best gains for a breeze may diverge in strong gusts


class Gains(NamedTuple):
    """Of the level plane, or of the vertical."""

    frequency_rps: float
    damping: float
    integral: float  # its corner, as a share of the frequency
    filter_s: float  # of the unexplained acceleration
    ahead_s: float  # errors are carried forward by this
    lead: float  # how much of the learned lag is made up for


class Past(Record):
    time_s: float
    fix_s: float  # of the newest position and velocity
    thrust_mps2: Floats3
    predicted_mps: Floats3  # the velocity, by thrust and gravity alone since that fix
    found_mps2: Floats3
    unexplained_mps2: Floats3
    integral_mps2: Floats3
    is_saturated: bool  # in tilt, which stops the integrator
    # For `need_at`, which then knows of no drag.
    bare_model: Model
    motion: Motion


class Opponent:
    """A controller for one flight."""

    def __init__(self, name, level, vertical):
        self._own = KINDS[name], np.array([level, level, vertical], float), Past.array(1)

    def __call__(self, situation):
        memories, reference = situation._learner.memories, situation._reference
        return AttitudeCommand(
            *_command(*self._own, memories, reference.courses, reference.points, situation.effect_s)
        )


def tuned_gains(name, airframe, setting):
    gains = json.loads(GAINS_FILE.read_text())[setting][airframe][name]
    return Gains(**gains["level"]), Gains(**gains["vertical"])


def load_opponent(name, airframe, setting):
    return Opponent(name, *tuned_gains(name, airframe, setting))


def compile_opponents():
    """Before any fork, so that it is done once."""
    Run(MOVING[0].scenario("small", 1.0), 0).fly_path(load_opponent("L1", "small", "safe"))


@kernel
def _command(kind, gains, pasts, memories, courses, points, effect_s):
    past, model, senses = pasts[0], memories[0].model, memories[0].senses
    state, starting = present_state(senses), past.time_s == 0.0
    dt_s = 0.0 if starting else state.time_s - past.time_s
    fix, fix_s = senses.position.values[newest(senses.position)], newest_s(senses.position)
    age_s = state.time_s - fix_s
    lagged_throttle = memories[0].observer.motion.throttle
    thrust = scale(z_axis(state.attitude), -thrust_mps2(model, lagged_throttle, STILL_AIR))
    attitude = turn(state.attitude, scale(state.rate_rps, newest_s(senses.imu) - state.time_s))
    measured = to_world(attitude, vector(senses.imu.values[newest(senses.imu)]))
    now = target_at(courses, points, state.time_s)

    push = np.empty(3)
    for i in range(3):
        frequency_rps, damping, corner, filter_s, ahead_s, lead = gains[i]
        gravity = GRAVITY_MPS2 * (i == 2)
        past.predicted_mps[i] += (0.5 * (thrust[i] + past.thrust_mps2[i]) + gravity) * dt_s
        past.thrust_mps2[i] = thrust[i]
        if starting or kind != L1:
            past.found_mps2[i] = measured[i] - thrust[i]
        if starting:  # in trim, so that no one is judged on a hand-over
            past.unexplained_mps2[i] = past.found_mps2[i]
            past.integral_mps2[i] = past.found_mps2[i] * (kind == PID)
        if fix_s > past.fix_s:
            present_mps = fix[3 + i] + (thrust[i] + gravity) * age_s
            if kind == L1 and not starting:
                past.found_mps2[i] = (present_mps - past.predicted_mps[i]) / (fix_s - past.fix_s)
            past.predicted_mps[i] = present_mps
        past.unexplained_mps2[i] -= (past.found_mps2[i] - past.unexplained_mps2[i]) * math.expm1(
            -dt_s / filter_s
        )

        velocity_mps = past.predicted_mps[i] + past.unexplained_mps2[i] * age_s
        error_m = fix[i] + 0.5 * (fix[3 + i] + velocity_mps) * age_s - now.position_m[i]
        error_mps = velocity_mps - now.velocity_mps[i]
        error_mps2 = thrust[i] + gravity + past.unexplained_mps2[i] - now.acceleration_mps2[i]
        if i == 2 or not past.is_saturated:
            past.integral_mps2[i] += corner * frequency_rps**3 * error_m * dt_s
        error_m += (error_mps + 0.5 * error_mps2 * ahead_s) * ahead_s
        error_mps += error_mps2 * ahead_s
        ahead_s = lead * model.motor_lag_s * (i == 2)
        push[i] = gravity - target_at(courses, points, effect_s + ahead_s).acceleration_mps2[i]
        push[i] += frequency_rps * (frequency_rps * error_m + 2.0 * damping * error_mps)
        push[i] += past.integral_mps2[i] + past.unexplained_mps2[i] * (kind != PID)
    past.time_s, past.fix_s = state.time_s, fix_s

    down = max(push[2], MIN_PUSH_MPS2)
    coming = z_axis(turn(state.attitude, scale(state.rate_rps, effect_s + model.motor_lag_s - state.time_s)))
    throttle = clamp(throttle_for(model, down / max(coming[2], 0.5), STILL_AIR), MIN_THROTTLE, MAX_THROTTLE)
    store(past.motion.residual_mps2, vector(past.unexplained_mps2))
    need, lead = need_at(past.bare_model, past.motion, courses, points, effect_s), gains[0, 5]
    need = Need(need.push_mps2, 0.0, scale(need.rate_per_s, lead), need.bend_per_s2, need.twist_per_s3)
    goal = reachable_axis(model, vector(push), STILL_AIR)
    past.is_saturated = math.hypot(goal[0], goal[1]) * down < 0.99 * goal[2] * math.hypot(push[0], push[1])
    return leading_attitude(memories[0].model, need, goal, STILL_AIR, now.yaw_rad), throttle
