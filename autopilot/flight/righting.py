"""The controller for a vehicle that has been knocked over or down: get upright, then stop the fall.

A spin about the thrust axis makes it a gyroscope, which turns at an angle to the firmware's torque and
circles instead of levelling. So the error is turned the other way first. It is also made smaller, as the
mixer brakes a spin only with what roll and pitch have left.
"""

import math

from autopilot.flight.dynamics import needed_push, throttle_along
from autopilot.flight.learned_loop import (
    MAX_COMMAND_TILT_RAD,
    MAX_THROTTLE,
    MIN_PUSH_MPS2,
    leaning,
    reachable_axis,
)
from autopilot.knowledge.memory import Memories
from autopilot.knowledge.model import Model
from autopilot.telemetry.samples import present_state
from autopilot.telemetry.state import GRAVITY_MPS2
from kernels.geometry import (
    Quaternion,
    Vector,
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
    vector,
    z_axis,
)
from kernels.jit import kernel

MAX_AHEAD_S = 0.2
CLIMB_GAIN_PER_S, BRAKING_GAIN_PER_S, MAX_BRAKING_MPS2 = 8.0, 2.0, 5.0
TILTED_S = 0.11  # for which a tilt is expected to go on costing lift
LEVEL_SINK_MPS, LEVEL_SPIN = 2.0, 0.3  # beyond either, it no longer leans to brake
# Spin is in radians per attitude lag.
PHASE_PER_SPIN, PHASE_SHARE, COAST_SHARE = 0.85, 0.85, 0.2
# Upside down, thrust is wanted only for the torque that comes with it, which is greatest at half throttle.
TURNING_THROTTLE, INVERTED_UPRIGHT, MIN_UPRIGHT, MIN_THROTTLE = 0.5, -0.5, 0.5, 0.05


@kernel
def righting_command(memories: Memories, effect_s: float) -> tuple[Quaternion, float]:
    """Attitude and mixer throttle."""
    model: Model = memories[0].model
    state = present_state(memories[0].senses)
    rate_rps, velocity_mps = state.rate_rps, state.velocity_mps
    ahead_s = clamp(effect_s - state.time_s, 0.0, MAX_AHEAD_S) + model.motor_lag_s
    coming = turn(state.attitude, scale(rate_rps, ahead_s))
    axis, spin = z_axis(coming), rate_rps[2] * model.attitude_lag_s

    air_mps = subtract(velocity_mps, vector(model.wind_mps))
    sink_mps = velocity_mps[2] + (1.0 - axis[2]) * GRAVITY_MPS2 * TILTED_S
    north, east, _ = limited(
        scale((velocity_mps[0], velocity_mps[1], 0.0), -BRAKING_GAIN_PER_S), MAX_BRAKING_MPS2
    )
    push = needed_push(model, (north, east, -CLIMB_GAIN_PER_S * sink_mps), air_mps)
    calm = clamp(1.0 - sink_mps / LEVEL_SINK_MPS, 0.0, 1.0) / (1.0 + (spin / LEVEL_SPIN) ** 2)
    goal = reachable_axis(model, (push[0] * calm, push[1] * calm, push[2]), air_mps)

    coast_s = COAST_SHARE * model.attitude_lag_s / math.hypot(1.0, spin)
    error_rad = add_scaled(_rotation(axis, goal), to_world(coming, (rate_rps[0], rate_rps[1], 0.0)), -coast_s)
    phase = from_rotation_vector(scale(axis, -PHASE_SHARE * math.atan(PHASE_PER_SPIN * spin)))
    error_rad = scale(to_world(phase, error_rad), 1.0 / math.hypot(1.0, spin))
    command = to_world(from_rotation_vector(limited(error_rad, math.pi)), axis)
    command = leaning(command, max(command[2], 1e-3), MAX_COMMAND_TILT_RAD)
    # The heading that needs no turn about the thrust axis.
    yaw_rad = to_euler(multiply(from_rotation_vector(_rotation(axis, command)), coming))[2]

    length_mps2 = max(push[2], MIN_PUSH_MPS2) / max(axis[2], MIN_UPRIGHT)
    holding = throttle_along(model, axis, length_mps2 - min(model.residual_thrust_mps2, 0.0), air_mps)
    share = clamp(1.0 - axis[2] / INVERTED_UPRIGHT, 0.0, 1.0)
    throttle = TURNING_THROTTLE + (clamp(holding, MIN_THROTTLE, MAX_THROTTLE) - TURNING_THROTTLE) * share
    return from_z_axis(command, yaw_rad), throttle


@kernel
def _rotation(start: Vector, end: Vector) -> Vector:
    """The shortest from one unit vector to another."""
    about = cross(start, end)
    return scale(about, math.atan2(norm(about), dot(start, end)) / (norm(about) + 1e-9))
