"""The controller for a vehicle that has been knocked over or down: get upright, then stop the fall."""

import math

from autopilot.flight.dynamics import needed_push, throttle_along
from autopilot.flight.learned_loop import MAX_THROTTLE, MIN_THROTTLE, reachable_axis
from autopilot.knowledge.memory import Memories, Memory
from autopilot.knowledge.model import hover_throttle
from autopilot.telemetry.samples import present_state
from autopilot.telemetry.state import GRAVITY_MPS2
from kernels.geometry import (
    Quaternion,
    add_scaled,
    clamp,
    conjugate,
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
TUNE = np.array([1.0, 0.5, 0.0, 0.5, 4.0, 0.5, 0.3, 0.3, 1.0, 0.5, 0.0, 0.96, 1.0, 0.5])


@kernel
def righting_command(memories: Memories, effect_s: float, boosts: bool, t: Floats) -> tuple[Quaternion, float]:
    """Attitude and mixer throttle."""
    memory: Memory = memories[0]
    model, state = memory.model, present_state(memory.senses)
    ahead_s = clamp(effect_s - state.time_s, 0.0, 0.2)
    coming = turn(state.attitude, scale(state.rate_rps, (ahead_s + model.motor_lag_s) * t[0]))
    axis = z_axis(coming)
    rate = state.rate_rps
    swing = to_world(coming, (rate[1], -rate[0], 0.0))
    air = subtract(state.velocity_mps, vector(model.wind_mps))
    sink_mps = state.velocity_mps[2] + memory.observer.motion.force_mps2[2] * 0.0 + (1.0 - axis[2]) * GRAVITY_MPS2 * t[6]
    wanted = limited((-state.velocity_mps[0] * 2.0, -state.velocity_mps[1] * 2.0, 0.0), 5.0)
    calm = clamp(1.0 - sink_mps / 2.0, 0.0, 1.0)
    push = needed_push(model, (wanted[0], wanted[1], -t[4] * sink_mps), air)
    goal = reachable_axis(model, (push[0] * calm, push[1] * calm, push[2]), air)
    # Overdrive: a goal beyond level makes the attitude loop turn harder.
    error = add_scaled(subtract(goal, axis), swing, -t[7] * model.attitude_lag_s)
    over = limited((error[0] * t[1], error[1] * t[1], 0.0), t[13] * clamp(axis[2] + 0.7, 0.0, 1.0))
    goal = unit((goal[0] + over[0], goal[1] + over[1], goal[2]))
    if goal[2] < 0.6:
        flat = 0.8 / math.hypot(goal[0], goal[1])
        goal = (goal[0] * flat, goal[1] * flat, 0.6)

    # The heading that needs no turn about the thrust axis, less what brakes a spin.
    tilt = (axis[1], -axis[0], 0.0)
    angle = math.atan2(norm(tilt), axis[2])
    levelled = multiply(from_rotation_vector(scale(tilt, angle / (norm(tilt) + 1e-9))), coming)
    yaw_rad = to_euler(levelled)[2] - clamp(rate[2] * t[2], -1.0, 1.0)

    hover = hover_throttle(model)
    full = clamp(throttle_along(model, axis, max(push[2], 3.5) / max(axis[2], 0.5), air), t[9] * hover, t[11])
    turning = norm(swing)
    righting = swing[2] > 0.0
    low = t[3] if not righting or turning < 2.5 * t[12] else t[5] * t[3] * 2.0 * t[8]
    if boosts:
        share = clamp((axis[2] - t[10]) / 0.3, 0.0, 1.0)
    else:
        share = clamp((axis[2] - t[10]) / 0.3, 0.0, 1.0)
    throttle = low + (max(full, min(low, 0.1 * norm(rate))) - low) * share
    return from_z_axis(goal, yaw_rad), clamp(throttle, MIN_THROTTLE, 1.0)
