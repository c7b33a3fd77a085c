"""The controller for a vehicle that has been knocked over or down: get upright, then stop the fall.

A spin about the thrust axis makes it a gyroscope, which turns at an angle to the firmware's torque and
circles instead of levelling. So the error is turned the other way first. It is also made smaller, as the
mixer brakes a spin only with what is left after roll and pitch.
"""

import math

from autopilot.flight.dynamics import needed_push, throttle_along
from autopilot.flight.learned_loop import MAX_COMMAND_TILT_RAD, MAX_THROTTLE, MIN_PUSH_MPS2, leaning, reachable_axis
from autopilot.knowledge.memory import Memories
from autopilot.knowledge.model import Model
from autopilot.telemetry.samples import present_state
from autopilot.telemetry.state import GRAVITY_MPS2, State
from kernels.geometry import (
    Quaternion,
    Vector,
    across,
    add_scaled,
    clamp,
    cross,
    dot,
    from_rotation_vector,
    from_z_axis,
    limited,
    multiply,
    norm,
    scale,
    subtract,
    to_euler,
    to_world,
    turn,
    unit,
    vector,
    z_axis,
)
from kernels.jit import kernel
from kernels.records import Floats

import numpy as np
TUNE = np.array([1.0, 0.5, 0.8, 1.0, 0, 1.5, 1.0, 5.0, 0.15, 0.5, 0.0, 0.3, 0.5, 0.005, 2.0])


@kernel
def righting_command(memories: Memories, effect_s: float, boosts: bool, t: Floats) -> tuple[Quaternion, float]:
    """Attitude and mixer throttle."""
    return right(memories[0].model, present_state(memories[0].senses), effect_s, t)


@kernel
def right(model: Model, state: State, effect_s: float, t: Floats) -> tuple[Quaternion, float]:
    rate, velocity = state.rate_rps, state.velocity_mps
    ahead_s = clamp(effect_s - state.time_s, 0.0, 0.2)
    coming = turn(state.attitude, scale(rate, ahead_s + t[0] * model.motor_lag_s))
    axis, swing = z_axis(coming), to_world(coming, (rate[1], -rate[0], 0.0))
    spin = rate[2] * model.attitude_lag_s

    air = subtract(velocity, vector(model.wind_mps))
    sink_mps = velocity[2] + (1.0 - axis[2]) * GRAVITY_MPS2 * t[8]
    braking = limited((-2.0 * velocity[0], -2.0 * velocity[1], 0.0), 5.0)
    calm = clamp(1.0 - sink_mps / 2.0, 0.0, 1.0) / (1.0 + (spin * t[14]) ** 2)
    push = needed_push(model, (braking[0], braking[1], -t[7] * sink_mps), air)
    goal = reachable_axis(model, (push[0] * calm, push[1] * calm, push[2]), air)

    phase_rad = t[3] * math.atan(t[2] * spin)
    coast = scale(swing, t[1] * model.attitude_lag_s / math.hypot(1.0, t[2] * spin))
    error = across(goal, axis)
    error = subtract(scale(error, math.atan2(norm(error), dot(goal, axis)) / (norm(error) + 1e-9)), coast)
    error = _turned(scale(error, t[6] / math.hypot(1.0, spin / t[5])), axis, -phase_rad)
    angle_rad = min(norm(error), 2.8)
    command = add_scaled(scale(axis, math.cos(angle_rad)), error, math.sin(angle_rad) / (norm(error) + 1e-9))
    command = leaning(command, max(command[2], 1e-3), MAX_COMMAND_TILT_RAD)

    # The heading that needs no turn about the thrust axis.
    tilt = cross(axis, command)
    tilting = scale(tilt, math.atan2(norm(tilt), dot(axis, command)) / (norm(tilt) + 1e-9))
    yaw_rad = to_euler(multiply(from_rotation_vector(tilting), coming))[2]

    holding = throttle_along(model, axis, max(push[2], MIN_PUSH_MPS2) / max(axis[2], 0.5), air)
    holding = clamp(holding, 0.05 + t[13] * abs(rate[2]), MAX_THROTTLE)
    share = clamp((axis[2] - t[10]) / t[11], 0.0, 1.0)
    return from_z_axis(command, yaw_rad), t[9] + (holding - t[9]) * share


@kernel
def _turned(direction: Vector, axis: Vector, angle_rad: float) -> Vector:
    """About an axis at right angles to it."""
    return add_scaled(scale(direction, math.cos(angle_rad)), cross(axis, direction), math.sin(angle_rad))
