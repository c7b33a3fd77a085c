"""What the reference will need: the push, how its axis turns, and how the residual will change."""

from typing import NamedTuple

from autopilot.flight.dynamics import needed_push, throttle_along
from autopilot.flight.reference import Courses, target_at
from autopilot.knowledge.memory import Memories, Memory
from autopilot.knowledge.model import Model
from autopilot.knowledge.motion import Motion
from autopilot.knowledge.recall import NEIGHBOURS, NETWORK, Learners, foretell
from kernels.geometry import (
    Vector,
    add,
    add_scaled,
    from_z_axis,
    limited,
    norm,
    scale,
    store,
    subtract,
    to_body,
    to_world,
    unit,
    vector,
)
from kernels.jit import kernel
from kernels.records import Floats

CURVE_STEP_S = 0.06
TREND_S = 0.3  # over which the residual's change is foretold
MAX_RESIDUAL_RATE_MPS3 = 8.0


class Need(NamedTuple):
    push_mps2: Vector  # as `needed_push` gives it
    growth_mps3: float  # of its length
    # The first three derivatives of its direction.
    rate_per_s: Vector
    bend_per_s2: Vector
    twist_per_s3: Vector


@kernel
def need_at(model: Model, motion: Motion, courses: Courses, points: Floats, time_s: float) -> Need:
    step_s = CURVE_STEP_S
    earlier = _push_at(model, motion, courses, points, time_s - step_s)
    push = _push_at(model, motion, courses, points, time_s)
    later = _push_at(model, motion, courses, points, time_s + step_s)
    a, b, c = unit(earlier), unit(push), unit(later)
    d = unit(_push_at(model, motion, courses, points, time_s + 2.0 * step_s))
    return Need(
        push,
        (norm(later) - norm(earlier)) * 0.5 / step_s,
        scale(subtract(c, a), 0.5 / step_s),
        scale(add_scaled(add(a, c), b, -2.0), step_s**-2),
        scale(add_scaled(subtract(d, a), subtract(c, b), -3.0), step_s**-3),
    )


@kernel
def anticipate(
    memories: Memories, learners: Learners, courses: Courses, points: Floats, time_s: float
) -> float:
    """Set the model's `residual_rate_mps3` from recall. Returns how familiar the state ahead is."""
    memory: Memory = memories[0]
    before = _foretold(memory, learners, courses, points, time_s - 0.3 * TREND_S)
    after = _foretold(memory, learners, courses, points, time_s + 0.7 * TREND_S)
    rates_mps3 = memory.recall.rates_mps3
    for i, kind in enumerate((NEIGHBOURS, NETWORK)):
        store(
            rates_mps3[kind],
            limited(scale(subtract(after[i], before[i]), 1.0 / TREND_S), MAX_RESIDUAL_RATE_MPS3),
        )
    store(memory.model.residual_rate_mps3, vector(rates_mps3[memory.recall.in_use]))
    return memory.recall.familiarity


@kernel
def _push_at(model: Model, motion: Motion, courses: Courses, points: Floats, time_s: float) -> Vector:
    target = target_at(courses, points, time_s)
    residual = add_scaled(
        vector(motion.residual_mps2), vector(model.residual_rate_mps3), time_s - motion.time_s
    )
    air = subtract(target.velocity_mps, vector(model.wind_mps))
    return needed_push(model, subtract(target.acceleration_mps2, residual), air)


@kernel
def _foretold(
    memory: Memory, learners: Learners, courses: Courses, points: Floats, time_s: float
) -> tuple[Vector, Vector]:
    """The residual on the reference, in world axes, by the neighbours and by the network."""
    model, target = memory.model, target_at(courses, points, time_s)
    push = _push_at(model, memory.observer.motion, courses, points, time_s)
    air = subtract(target.velocity_mps, vector(model.wind_mps))
    axis = unit((push[0], push[1], max(push[2], 1.0)))
    attitude = from_z_axis(axis, target.yaw_rad)
    throttle = throttle_along(model, axis, norm(push), air)
    recalled, inferred = foretell(memory.recall, learners, model, to_body(attitude, air), throttle)
    return to_world(attitude, recalled), to_world(attitude, inferred)
