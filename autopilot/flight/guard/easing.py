"""The next acceleration of a reference that follows a velocity, within the envelope."""

import math

from autopilot.flight.guard.envelope import Envelope
from autopilot.flight.guard.stopping import Motion, level
from autopilot.flight.pace import MAX_TURN_RATE_RPS
from autopilot.knowledge.model import Model, drag_per_s
from autopilot.mission.paths import STEP_S
from autopilot.telemetry.state import GRAVITY_MPS2
from kernels.geometry import (
    Vector,
    across,
    add,
    add_scaled,
    clamp,
    dot,
    limited,
    norm,
    scale,
    subtract,
    unit,
    vector,
)
from kernels.jit import kernel

VELOCITY_GAIN_PER_S, EASING_S = 2.0, 0.13
SLACK_M, WAITING_PER_S2, WAITING_ABOVE_MPS = 0.6, 2.0, 2.0
SAG_WEIGHT = 3.0
MAX_TURN_RPS2, SLACK_RAD, WAITING_PER_S = 2.0, 0.6, 2.0
URGENT_JERK_SHARE, URGENT_VERTICAL_SHARE = 2.5, 1.5  # of the usual limits, to keep the room
MIN_URGE_MPS2 = 1e-3
SPARE_MPS2 = 0.5  # in a wind that is too strong for the envelope, beyond what holds the vehicle still


@kernel
def ease_towards(
    envelope: Envelope, model: Model, motion: Motion, velocity_mps: Vector, lead_mps2: Vector, error_m: Vector
) -> Vector:
    """`error_m` is the vehicle's position, less the reference's."""
    north, east, _ = limited(level(velocity_mps), envelope.max_speed_mps)
    down = clamp(velocity_mps[2], -envelope.max_climb_mps, envelope.max_sink_mps)
    wanted = add_scaled(lead_mps2, subtract((north, east, down), motion[1]), VELOCITY_GAIN_PER_S)
    # It waits for a vehicle that falls behind or sinks, whatever the model says of the thrust that is left.
    heading = limited(scale(level(motion[1]), 1.0 / WAITING_ABOVE_MPS), 1.0)
    most_mps2 = envelope.max_acceleration_mps2
    behind_m = max(-dot(error_m, heading) - SLACK_M, 0.0) + SAG_WEIGHT * max(error_m[2] - SLACK_M, 0.0)
    waiting_mps2 = min(WAITING_PER_S2 * behind_m, 2.0 * most_mps2)
    missed = _missed_drag_mps2(envelope, model)
    possible = add(limited(level(wanted), most_mps2), missed)
    possible = subtract(_within_lean(envelope, model, motion, possible, (0.0, 0.0, 0.0)), missed)
    north, east, _ = limited(add_scaled(possible, heading, -waiting_mps2), most_mps2)
    down = clamp(wanted[2], -envelope.max_vertical_mps2, envelope.max_vertical_mps2)
    eased = add_scaled(motion[2], subtract((north, east, down), motion[2]), STEP_S / EASING_S)
    return within_reach(envelope, model, motion, eased, (0.0, 0.0, 0.0))


@kernel
def ease_turn(envelope: Envelope, turning_rps: float, wanted_rps: float, lead_rad: float) -> float:
    """The next rate of yaw. A multirotor is weak in yaw, and swings ever wider if it is left far behind."""
    most_rps, most_rps2 = envelope.turn_share * MAX_TURN_RATE_RPS, envelope.turn_share * MAX_TURN_RPS2
    wanted_rps = clamp(wanted_rps, -most_rps, most_rps)
    wanted_rps -= WAITING_PER_S * (lead_rad - clamp(lead_rad, -SLACK_RAD, SLACK_RAD))
    return turning_rps + STEP_S * clamp((wanted_rps - turning_rps) / EASING_S, -most_rps2, most_rps2)


@kernel
def within_reach(envelope: Envelope, model: Model, motion: Motion, wanted: Vector, urge: Vector) -> Vector:
    """What tilt and thrust allow in this airflow, as soon as the attitude loop can.

    `urge` is the part of it that keeps the room. That comes first, and may go beyond the usual limits.
    """
    is_urgent = norm(urge) > MIN_URGE_MPS2
    north, east, _ = _within_lean(envelope, model, motion, wanted, urge)
    most_mps2 = envelope.max_vertical_mps2 * (URGENT_VERTICAL_SHARE if is_urgent else 1.0)
    change_mps2 = subtract((north, east, clamp(wanted[2], -most_mps2, most_mps2)), motion[2])
    step_mps2 = envelope.max_jerk_mps3 * STEP_S * (URGENT_JERK_SHARE if is_urgent else 1.0)
    north, east, _ = _favouring(level(change_mps2), step_mps2, level(urge))
    return add(motion[2], (north, east, clamp(change_mps2[2], -step_mps2, step_mps2)))


@kernel
def _within_lean(envelope: Envelope, model: Model, motion: Motion, wanted: Vector, urge: Vector) -> Vector:
    """Its level part, with the drag taking its share of the lean."""
    air_mps, wind_mps = level(subtract(motion[1], vector(model.wind_mps))), norm(vector(model.wind_mps))
    drag_mps2 = scale(air_mps, drag_per_s(model, norm(air_mps)))
    lean_mps2 = envelope.max_lean_mps2 * (1.0 - abs(motion[2][2]) / GRAVITY_MPS2)  # height comes first
    lean_mps2 = max(lean_mps2, wind_mps * drag_per_s(model, wind_mps) + SPARE_MPS2)
    return subtract(_favouring(add(level(wanted), drag_mps2), lean_mps2, level(urge)), drag_mps2)


@kernel
def _missed_drag_mps2(envelope: Envelope, model: Model) -> Vector:
    """The level drag that would cost as much lean as the force that the model misses does, at the limit."""
    north, east, _ = vector(model.residual_force_mps2)
    slope = envelope.max_lean_mps2 / GRAVITY_MPS2
    return scale((north, east, 0.0), -(1.0 + slope * slope))


@kernel
def _favouring(wanted: Vector, length: float, urge: Vector) -> Vector:
    """No longer than this, at the cost of its part across the urge."""
    if norm(urge) <= MIN_URGE_MPS2 or dot(wanted, urge) <= 0.0:
        return limited(wanted, length)
    along = min(dot(wanted, unit(urge)), length)
    return add_scaled(limited(across(wanted, unit(urge)), math.sqrt(length**2 - along**2)), unit(urge), along)
