"""The acceleration nearest to a wanted one that uses up the room no faster than it may.

The room at each plane may shrink by a fixed share a second, so it never runs out: a control barrier
function. Only the part of the command that goes towards a plane is cut, so the vehicle slides along it.
"""

import math
from typing import Annotated

from autopilot.flight.guard.envelope import Envelope
from autopilot.flight.guard.room import MAX_PLANES, Cause, Room, point_on
from autopilot.flight.guard.stopping import Motion, Way, stopping_way
from autopilot.knowledge.model import Model
from autopilot.mission.paths import STEP_S
from kernels.geometry import Vector, add, add_scaled, dot, limited, norm, subtract, vector
from kernels.jit import kernel
from kernels.records import Floats, Record

SHRINK_PER_S = 3.0
# Room that is missing is won back: gently from a hover, and with all that it takes at speed.
REGAIN_PER_S, HOVER_REGAIN_MPS, REGAIN_PER_SPEED = 2.0, 1.0, 3.0
NUDGE_MPS2 = 0.05
SWEEPS = 12
NOTICED_MPS2 = 0.01


class Barrier(Record):
    """For each plane: gradient . change of acceleration <= bound."""

    gradient: Annotated[Floats, (MAX_PLANES, 3)]
    bound: Annotated[Floats, MAX_PLANES]
    force: Annotated[Floats, MAX_PLANES]


@kernel
def left_m(room: Room, plane: int, way: Way) -> float:
    point_m = point_on(way, int(room.leg[plane]), room.share[plane])
    return room.limit_m[plane] - dot(vector(room.normal[plane]), point_m)


@kernel
def safe_acceleration(
    barrier: Barrier,
    room: Room,
    envelope: Envelope,
    model: Model,
    motion: Motion,
    wanted_mps2: Vector,
) -> tuple[Vector, int]:
    """For the next step from this position, velocity and acceleration, with the `Cause` of any change."""
    position_m, velocity_mps, acceleration_mps2 = motion
    now = stopping_way(envelope, model, position_m, velocity_mps, acceleration_mps2)
    # Linear about the present acceleration, which the answer is near.
    after = _way_after(envelope, model, motion, (0.0, 0.0, 0.0))
    nudged = (
        _way_after(envelope, model, motion, (NUDGE_MPS2, 0.0, 0.0)),
        _way_after(envelope, model, motion, (0.0, NUDGE_MPS2, 0.0)),
        _way_after(envelope, model, motion, (0.0, 0.0, NUDGE_MPS2)),
    )
    retreat_mps = _retreat_mps(room, now, norm(velocity_mps))
    for i in range(room.count):
        before_m, after_m = left_m(room, i, now), left_m(room, i, after)
        for axis in range(3):
            barrier.gradient[i, axis] = (after_m - left_m(room, i, nudged[axis])) / NUDGE_MPS2
        allowed_mps = SHRINK_PER_S * before_m
        if before_m < 0.0:
            allowed_mps = max(min(dot(retreat_mps, vector(room.normal[i])), 0.0), REGAIN_PER_S * before_m)
        barrier.bound[i], barrier.force[i] = after_m - before_m + allowed_mps * STEP_S, 0.0

    change_mps2 = _project(barrier, room.count, subtract(wanted_mps2, acceleration_mps2))
    cause, strongest_mps2 = Cause.NONE.value, NOTICED_MPS2
    for i in range(room.count):
        size_mps2 = barrier.force[i] * norm(vector(barrier.gradient[i]))
        if size_mps2 > strongest_mps2:
            cause, strongest_mps2 = int(room.cause[i]), size_mps2
    return add(acceleration_mps2, change_mps2), cause


@kernel
def _way_after(envelope: Envelope, model: Model, motion: Motion, nudge: Vector) -> Way:
    acceleration_mps2 = add(motion[2], nudge)
    velocity_mps = add_scaled(motion[1], acceleration_mps2, STEP_S)
    position_m = add_scaled(motion[0], velocity_mps, STEP_S)
    return stopping_way(envelope, model, position_m, velocity_mps, acceleration_mps2)


@kernel
def _retreat_mps(room: Room, way: Way, speed_mps: float) -> Vector:
    """One for all planes, so that in too narrow a gap they agree on its middle."""
    retreat_mps = (0.0, 0.0, 0.0)
    for i in range(room.count):
        missing_m = min(left_m(room, i, way), 0.0)
        retreat_mps = add_scaled(retreat_mps, vector(room.normal[i]), REGAIN_PER_S * missing_m)
    return limited(retreat_mps, HOVER_REGAIN_MPS + REGAIN_PER_SPEED * speed_mps)


@kernel
def _project(barrier: Barrier, count: int, change_mps2: Vector) -> Vector:
    """Hildreth's method: each plane in turn pushes as hard as it has to, and never pulls."""
    for _ in range(SWEEPS):
        moved_mps2 = 0.0
        for i in range(count):
            gradient = vector(barrier.gradient[i])
            size = dot(gradient, gradient) + 1e-6
            push = max((dot(gradient, change_mps2) - barrier.bound[i]) / size, -barrier.force[i])
            barrier.force[i] += push
            change_mps2 = add_scaled(change_mps2, gradient, -push)
            moved_mps2 += abs(push) * math.sqrt(size)
        if moved_mps2 < 1e-4:
            break
    return change_mps2
