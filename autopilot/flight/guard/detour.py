"""The reference that is flown while the guard steers: a short table that is planned again every tick.

Its rows are the control points of the same spline as any reference. Those that shape the present stay
as they are, so the motion has no step in position, velocity or acceleration.
"""

import math
from typing import Any, TypeAlias

from numpy.typing import NDArray

from autopilot.firmware.base import OwnLoop
from autopilot.flight.guard.barrier import Barrier, left_m, safe_acceleration
from autopilot.flight.guard.easing import EASING_S, MAX_TURN_RPS2, ease_towards, ease_turn, within_reach
from autopilot.flight.guard.envelope import Conditions, Envelope, renew
from autopilot.flight.guard.room import Cause, Room, ground_down_m, survey
from autopilot.flight.guard.sight import Sight, view_m
from autopilot.flight.guard.stopping import HELD, STALE, STOPPED, Motion, level, stopping_way
from autopilot.flight.reference import Course, Courses, Target, target_at
from autopilot.knowledge.memory import Memories
from autopilot.knowledge.model import Model
from autopilot.mission.paths import STEP_S
from autopilot.telemetry.samples import present_state
from autopilot.telemetry.state import State
from kernels.geometry import (
    Vector,
    add,
    add_scaled,
    clamp,
    limited,
    norm,
    scale,
    store,
    subtract,
    vector,
    wrap_angle,
)
from kernels.jit import kernel
from kernels.records import Floats, Record

Plans: TypeAlias = NDArray[Any]  # one Plan, in the form that is cheap to pass to a kernel

PAST_ROWS = 10  # back to the oldest state that is flown on
LAST_FIXED = PAST_ROWS + 3
ROWS = LAST_FIXED + 7  # as far as the controller looks ahead
LOOK_AHEAD_S = (0.0, 0.15, 0.3, 0.45)  # from the last fixed row, in the intent

POSITION_GAIN_PER_S, MAX_REJOIN_MPS, REJOIN_MPS2 = 0.75, 3.0, 1.5
TURN_GAIN_PER_S = 2.0
MIN_BLIND_MPS, MAX_BLIND_M = 0.2, 0.5  # slower than this, and to a point this near, it may go unseen


class Plan(Record):
    envelope: Envelope
    sight: Sight
    room: Room
    barrier: Barrier


@kernel
def review_intent(
    plans: Plans,
    memories: Memories,
    shapes: Floats,
    own: OwnLoop,
    conditions: Conditions,
    courses: Courses,
    points: Floats,
    time_s: float,
) -> bool:
    """Renew the envelope, and say whether this reference is about to run out of room."""
    plan: Plan = plans[0]
    model = memories[0].model
    state = present_state(memories[0].senses)
    renew(plan.envelope, model, own, conditions, memories[0].senses.sample.throttle, state.velocity_mps)
    time_s += 2.0 * STEP_S
    target = target_at(courses, points, state.time_s)
    _survey(plan, model, shapes, state, target, _motion_of(target_at(courses, points, time_s)))
    for ahead_s in LOOK_AHEAD_S:
        motion = _motion_of(target_at(courses, points, time_s + ahead_s))
        way = stopping_way(plan.envelope, model, *motion)
        for i in range(plan.room.count):
            if left_m(plan.room, i, way) < 0.0:
                return True
        if norm(level(motion[1])) > MIN_BLIND_MPS and _is_unseen(plan, state.time_s, motion[0], motion[1]):
            return True
    return False


@kernel
def start_from_reference(
    courses: Courses, points: Floats, source: Courses, rows: Floats, time_s: float
) -> None:
    _start_course(courses[0], time_s)
    for row in range(ROWS):
        row_s = _row_s(courses[0], row)
        store(points[row], _control_point(source, rows, row_s) + (target_at(source, rows, row_s).yaw_rad,))


@kernel
def start_from_vehicle(
    courses: Courses, points: Floats, memories: Memories, acceleration_mps2: Vector, time_s: float
) -> None:
    state = present_state(memories[0].senses)
    _start_course(courses[0], time_s)
    for row in range(ROWS):
        since_s = _row_s(courses[0], row) - state.time_s
        position_m = add_scaled(
            state.position_m, add_scaled(state.velocity_mps, acceleration_mps2, 0.5 * since_s), since_s
        )
        store(points[row], position_m + (state.yaw_rad,))


@kernel
def plan_detour(
    plans: Plans,
    memories: Memories,
    shapes: Floats,
    courses: Courses,
    points: Floats,
    intent: Courses,
    intent_points: Floats,
    time_s: float,
    wish: tuple[float, float, float, float],
    has_wish: bool,
) -> int:
    """Follow the wish if there is one, or else the intent, as far as is safe. Returns a `Cause`."""
    plan: Plan = plans[0]
    course: Course = courses[0]
    model, first_cause = memories[0].model, Cause.NONE.value
    _drop_past(course, points, time_s)
    state = present_state(memories[0].senses)
    target = target_at(courses, points, state.time_s)
    _survey(plan, model, shapes, state, target, _motion_at(points, LAST_FIXED))
    lead_rad = wrap_angle(target.yaw_rad - state.yaw_rad)
    for row in range(LAST_FIXED, ROWS - 1):
        motion, row_s = _motion_at(points, row), _row_s(course, row)
        velocity_mps, lead_mps2, turn_rps, is_near = wish[:3], (0.0, 0.0, 0.0), wish[3], False
        if not has_wish:
            velocity_mps, lead_mps2, is_near = _pursuit(intent, intent_points, row_s, motion[0])
            turn_rps = _turn_after(plan.envelope, intent, intent_points, row_s, points[row, 3])
        is_blind = not is_near and _is_unseen(plan, state.time_s, motion[0], velocity_mps)
        if is_blind:
            velocity_mps, lead_mps2 = (0.0, 0.0, velocity_mps[2]), (0.0, 0.0, lead_mps2[2])
        wanted_mps2 = ease_towards(
            plan.envelope, model, motion, velocity_mps, lead_mps2, vector(plan.room.error_m[STALE])
        )
        safe_mps2, cause = safe_acceleration(
            plan.barrier, plan.room, plan.envelope, model, motion, wanted_mps2
        )
        safe_mps2 = within_reach(plan.envelope, model, motion, safe_mps2, subtract(safe_mps2, wanted_mps2))
        store(points[row + 1], add_scaled(motion[0], add_scaled(motion[1], safe_mps2, STEP_S), STEP_S))
        turning_rps = (points[row, 3] - points[row - 1, 3]) / STEP_S
        turning_rps = ease_turn(plan.envelope, turning_rps, turn_rps, lead_rad)
        points[row + 1, 3] = points[row, 3] + turning_rps * STEP_S
        if row == LAST_FIXED:
            first_cause = Cause.UNSEEN.value if is_blind else cause
    return first_cause


@kernel
def vehicles_way(plans: Plans, memories: Memories, courses: Courses, points: Floats) -> tuple[Vector, ...]:
    """From the vehicle's own position and velocity, under the acceleration of its reference."""
    state = present_state(memories[0].senses)
    acceleration_mps2 = target_at(courses, points, state.time_s).acceleration_mps2
    motion = state.position_m, state.velocity_mps, acceleration_mps2
    return stopping_way(plans[0].envelope, memories[0].model, *motion)[:HELD]


@kernel
def ground_below(plans: Plans, time_s: float) -> tuple[float, float, bool]:
    return ground_down_m(plans[0].sight, plans[0].envelope, time_s)


@kernel
def _survey(plan: Plan, model: Model, shapes: Floats, state: State, target: Target, motion: Motion) -> None:
    """The room around a coming motion of the reference, given how far the state is from its target."""
    envelope, rest = plan.envelope, (0.0, 0.0, 0.0)
    planned = stopping_way(envelope, model, *_motion_of(target))
    actual = stopping_way(envelope, model, state.position_m, state.velocity_mps, target.acceleration_mps2)
    for point in range(len(planned)):
        store(plan.room.error_m[point], subtract(actual[point], planned[point]))
    store(plan.room.rest_m, stopping_way(envelope, model, rest, rest, rest)[STOPPED])
    way = stopping_way(envelope, model, *motion)
    survey(plan.room, envelope, plan.sight, shapes, way, motion[1], state.time_s)


@kernel
def _is_unseen(plan: Plan, time_s: float, position_m: Vector, velocity_mps: Vector) -> bool:
    if not (plan.room.is_wary and plan.sight.widest and norm(level(velocity_mps)) > 1e-3):
        return False
    return view_m(plan.sight, time_s, position_m, velocity_mps) == 0.0


@kernel
def _pursuit(
    courses: Courses, points: Floats, time_s: float, position_m: Vector
) -> tuple[Vector, Vector, bool]:
    """The velocity and the acceleration that lead onto the intent, and whether it rests close by."""
    before, now = _control_point(courses, points, time_s - STEP_S), _control_point(courses, points, time_s)
    error_m, velocity_mps = subtract(now, position_m), scale(subtract(now, before), 1.0 / STEP_S)
    most_mps = min(math.sqrt(REJOIN_MPS2 * norm(error_m)), MAX_REJOIN_MPS)
    return (
        add(velocity_mps, limited(scale(error_m, POSITION_GAIN_PER_S), most_mps)),
        target_at(courses, points, time_s - STEP_S + EASING_S).acceleration_mps2,  # ahead, as it is eased
        norm(level(error_m)) < MAX_BLIND_M and norm(level(velocity_mps)) < MIN_BLIND_MPS,
    )


@kernel
def _turn_after(envelope: Envelope, courses: Courses, points: Floats, time_s: float, yaw_rad: float) -> float:
    now_rad = target_at(courses, points, time_s).yaw_rad
    turn_rad = target_at(courses, points, time_s + STEP_S).yaw_rad - now_rad
    off_rad = wrap_angle(now_rad - yaw_rad)
    most_rps = math.sqrt(envelope.turn_share * MAX_TURN_RPS2 * abs(off_rad))
    return turn_rad / STEP_S + clamp(TURN_GAIN_PER_S * off_rad, -most_rps, most_rps)


@kernel
def _motion_of(target: Target) -> Motion:
    return target.position_m, target.velocity_mps, target.acceleration_mps2


@kernel
def _motion_at(points: Floats, row: int) -> Motion:
    step_m = subtract(vector(points[row]), vector(points[row - 1]))
    bend_m = subtract(step_m, subtract(vector(points[row - 1]), vector(points[row - 2])))
    return vector(points[row]), scale(step_m, 1.0 / STEP_S), scale(bend_m, STEP_S**-2)


@kernel
def _control_point(courses: Courses, points: Floats, time_s: float) -> Vector:
    target = target_at(courses, points, time_s)
    return add_scaled(target.position_m, target.acceleration_mps2, -(STEP_S**2) / 6.0)


@kernel
def _row_s(course: Course, row: int) -> float:
    return course.start_s + (row - 1) * STEP_S


@kernel
def _start_course(course: Course, time_s: float) -> None:
    course.start_s, course.stop_s = time_s - PAST_ROWS * STEP_S, math.inf


@kernel
def _drop_past(course: Course, points: Floats, time_s: float) -> None:
    while time_s >= _row_s(course, PAST_ROWS + 2):
        course.start_s += STEP_S
        for column in range(4):
            onward = 2.0 * points[ROWS - 1, column] - points[ROWS - 2, column]
            for row in range(ROWS - 1):
                points[row, column] = points[row + 1, column]
            points[ROWS - 1, column] = onward
