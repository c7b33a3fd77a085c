"""The way that the vehicle would go if we fell silent now, until the firmware's own loop has stopped it.

We could stop it sooner ourselves, so room for this way is room for both.
"""

import math
from typing import TypeAlias

from autopilot.flight.guard.envelope import Envelope
from autopilot.knowledge.model import Model, drag_per_s
from kernels.geometry import Vector, add, add_scaled, dot, limited, norm, scale, subtract, vector
from kernels.jit import kernel

Motion: TypeAlias = tuple[Vector, Vector, Vector]  # position, velocity and acceleration
# Where it is, and where it is after the stale command, after any drift, and at rest. The watchdog may
# have it held sooner, before the wind has carried it anywhere.
Way: TypeAlias = tuple[Vector, Vector, Vector, Vector, Vector]
HERE, STALE, DRIFTED, STOPPED, HELD = range(5)

MIN_BRAKING_MPS2 = 0.5
DRAG_TRUST = 0.7  # of the learned drag, where it helps
LENGTH_ERROR = 0.06  # of the way so far


@kernel
def level(vector_: Vector) -> Vector:
    return vector_[0], vector_[1], 0.0


@kernel
def stopping_way(
    envelope: Envelope, model: Model, position_m: Vector, velocity_mps: Vector, acceleration_mps2: Vector
) -> Way:
    stale_s, vertical_s = envelope.stale_s, envelope.vertical_stale_s
    sink_mps = velocity_mps[2] + acceleration_mps2[2] * vertical_s
    stale_down_m = position_m[2] + 0.5 * (velocity_mps[2] + sink_mps) * vertical_s
    settling_s = envelope.vertical_ramp_s + 0.5 * abs(sink_mps) / envelope.vertical_braking_mps2
    down_m = stale_down_m + sink_mps * settling_s

    velocity = add_scaled(level(velocity_mps), level(acceleration_mps2), stale_s)
    stale = add_scaled(position_m, add(level(velocity_mps), velocity), 0.5 * stale_s)
    held = add_scaled(stale, velocity, _braking_s(envelope, model, velocity))
    drifted, velocity = _drift(envelope, model, stale, velocity)
    stopped = add_scaled(drifted, velocity, _braking_s(envelope, model, velocity))
    stopped = add(stopped, vector(envelope.give_m))
    return (
        position_m,
        (stale[0], stale[1], stale_down_m),
        (drifted[0], drifted[1], down_m),
        (stopped[0], stopped[1], down_m),
        (held[0], held[1], down_m),
    )


@kernel
def spread_m(envelope: Envelope, way: Way, point: int) -> float:
    """How far to the side of that point, or beyond it, gusts and a wrong model may take the vehicle."""
    drift_m, hold_m = envelope.drift_gust_m, envelope.hold_gust_m
    gust_m = (0.0, 0.0, drift_m, math.hypot(drift_m, hold_m), hold_m)[point]
    return math.hypot(gust_m, LENGTH_ERROR * norm(subtract(way[point], way[HERE])))


@kernel
def _drift(envelope: Envelope, model: Model, position_m: Vector, velocity: Vector) -> tuple[Vector, Vector]:
    """Level, at the mercy of the wind."""
    if envelope.drift_s == 0.0:
        return position_m, velocity
    wind_mps = level(vector(model.mean_wind_mps))
    wind_rate_per_s = drag_per_s(model, norm(wind_mps))
    rate_per_s = DRAG_TRUST * wind_rate_per_s + 1e-3
    final_mps = scale(wind_mps, wind_rate_per_s / rate_per_s)  # so the wind's push is not doubted too
    lost = -math.expm1(-rate_per_s * envelope.drift_s)
    excess_mps = subtract(velocity, final_mps)
    moved_m = add_scaled(scale(final_mps, envelope.drift_s), excess_mps, lost / rate_per_s)
    return add(position_m, moved_m), add_scaled(velocity, excess_mps, -lost)


@kernel
def _braking_s(envelope: Envelope, model: Model, velocity_mps: Vector) -> float:
    """The braking distance over the speed. A wind from behind takes its share of the tilt."""
    air_mps = add_scaled(scale(vector(model.mean_wind_mps), -1.0), velocity_mps, 0.4)
    drag_mps2 = limited(scale(air_mps, drag_per_s(model, norm(air_mps))), envelope.firmware_lean_mps2)
    speed_mps = norm(velocity_mps) + 1e-9
    helping_mps2 = dot(drag_mps2, velocity_mps) / speed_mps
    across_m2ps4 = dot(drag_mps2, drag_mps2) - helping_mps2**2
    most_mps2 = math.sqrt(max(envelope.firmware_lean_mps2**2 - across_m2ps4, 0.0)) + min(helping_mps2, 0.0)
    return envelope.ramp_s + 0.5 * speed_mps / max(min(envelope.braking_mps2, most_mps2), MIN_BRAKING_MPS2)
