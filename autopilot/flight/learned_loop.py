"""The learned controller: attitude and throttle from the model, for the motion that they will meet.

Thrust answers sooner than attitude, so an error along the thrust axis and one across it each get
their own feedback. Both drive their lag harder than the firmware would, as far as `stiffness` allows.
"""

import math

from autopilot.flight.dynamics import throttle_along, tilting_s
from autopilot.flight.foresight import Need, need_at
from autopilot.flight.gains import Gains, optimal_gains
from autopilot.flight.reference import Courses, target_at
from autopilot.knowledge.memory import Memories, Memory
from autopilot.knowledge.model import Model
from autopilot.knowledge.motion import advance
from autopilot.knowledge.observer import quietness
from autopilot.telemetry.state import GRAVITY_MPS2
from kernels.geometry import (
    Quaternion,
    Vector,
    across,
    add,
    add_scaled,
    clamp,
    dot,
    from_z_axis,
    limited,
    norm,
    scale,
    subtract,
    unit,
    vector,
)
from kernels.jit import kernel
from kernels.records import Floats

MAX_TILT_RAD = math.radians(52.0)  # PX4's failure detector trips at 60
MAX_COMMAND_TILT_RAD = math.radians(56.0)
MIN_THROTTLE, MAX_THROTTLE = 0.02, 0.96
MIN_PUSH_MPS2 = 0.35 * GRAVITY_MPS2  # the rate loop needs thrust to turn the vehicle with
MAX_PUSH_MPS2 = 2.2 * GRAVITY_MPS2
MIN_UPRIGHT = 0.6  # cosine of the tilt beyond which more thrust would go mostly sideways
MAX_TRADE_MPS2 = 0.5  # of thrust, from holding the height to following the path

# Each feedback's frequency, as a share of the inverse of its lag and delay.
TURNING_SHARE, PUSHING_SHARE = 1.4, 1.1
MIN_NOISY_SHARE = 0.45

MAX_RETURN_MPS, BRAKING_MPS2 = 3.0, 2.0  # towards a reference that is far away
MAX_CORRECTION_MPS2 = 7.0
MIN_SWING_S = 0.16  # a quick vehicle may not shake any faster than a usual one
# Beyond where it should settle. If the link dies, the firmware flies this for a moment.
MAX_OVERDRIVE_RAD, MAX_THROTTLE_OVERDRIVE = math.radians(15.0), 0.2


@kernel
def learned_command(
    memories: Memories,
    courses: Courses,
    points: Floats,
    effect_s: float,
    stiffness: float,
    dither_mps2: float,
) -> tuple[Quaternion, float, Vector]:
    """Attitude and mixer throttle, to be in force around `effect_s`, and the effort for `Stiffness`."""
    memory: Memory = memories[0]
    model, observer = memory.model, memory.observer
    observer.forecast = observer.motion
    motion, delay_s = observer.forecast, max(effect_s - observer.motion.time_s, 0.0)
    advance(motion, model, memory.senses, effect_s)
    axis, need = vector(motion.axis), need_at(model, motion, courses, points, effect_s)

    stiffness *= max(math.sqrt(quietness(observer)), MIN_NOISY_SHARE)
    lags = model.attitude_lag_s, model.attitude_inertia_s2, model.attitude_third_s3
    turning = optimal_gains(stiffness * TURNING_SHARE / (tilting_s(model) + delay_s), *lags)
    pushing = optimal_gains(
        stiffness * PUSHING_SHARE / (model.motor_lag_s + 2.0 * delay_s), model.motor_lag_s, 0.0, 0.0
    )

    target = target_at(courses, points, effect_s)
    error_m = subtract(vector(motion.position_m), target.position_m)
    error_mps = subtract(add(vector(motion.velocity_mps), vector(motion.creep_mps)), target.velocity_mps)
    sideways = across(_correction(turning, error_m, error_mps), axis)
    lengthways_mps2 = dot(_correction(pushing, error_m, error_mps), axis)
    push = subtract(need.push_mps2, add_scaled(sideways, axis, lengthways_mps2))
    air = subtract(vector(motion.velocity_mps), vector(model.wind_mps))

    goal = reachable_axis(model, push, air)
    swing = subtract(need.rate_per_s, vector(motion.axis_rate_per_s))
    drive = add_scaled(scale(subtract(goal, axis), turning[2]), swing, turning[3])
    drive = add_scaled(drive, subtract(need.bend_per_s2, vector(motion.axis_acceleration_per_s2)), turning[4])
    extra = subtract(limited(drive, MAX_OVERDRIVE_RAD), vector(motion.trim))
    attitude = leading_attitude(
        model, need, goal, extra, target_at(courses, points, effect_s + lags[0]).yaw_rad
    )

    length_mps2 = _length(push, axis) + dither_mps2
    settled = throttle_along(model, axis, length_mps2, air)
    pumping = clamp(1.0 - motion.throttle / max(settled, MIN_THROTTLE), -1.0, 1.0)
    throttle = throttle_along(model, axis, length_mps2 + need.growth_mps3 * model.motor_lag_s, air)
    throttle += settled * clamp(pushing[2] * pumping, -MAX_THROTTLE_OVERDRIVE, MAX_THROTTLE_OVERDRIVE)
    swing_rad = norm(swing) * max(lags[0], MIN_SWING_S)
    effort = norm(subtract(goal, axis)), swing_rad, abs(pumping) * (settled < MAX_THROTTLE)
    return attitude, clamp(throttle, MIN_THROTTLE, MAX_THROTTLE), effort


@kernel
def blind_command(
    memories: Memories, courses: Courses, points: Floats, effect_s: float
) -> tuple[Quaternion, float]:
    """With no feedback, for when the state is stale: the vehicle is taken to be on the reference."""
    memory: Memory = memories[0]
    model, target = memory.model, target_at(courses, points, effect_s)
    need = need_at(model, memory.observer.motion, courses, points, effect_s)
    air = subtract(target.velocity_mps, vector(model.wind_mps))
    goal = reachable_axis(model, need.push_mps2, air)
    throttle = throttle_along(model, goal, _length(need.push_mps2, goal), air)
    attitude = leading_attitude(model, need, goal, (0.0, 0.0, 0.0), target.yaw_rad)
    return attitude, clamp(throttle, MIN_THROTTLE, MAX_THROTTLE)


@kernel
def _correction(gains: Gains, error_m: Vector, error_mps: Vector) -> Vector:
    """The acceleration to settle on. From far away it returns no faster than it can brake."""
    most_mps = min(math.sqrt(BRAKING_MPS2 * norm(error_m)), MAX_RETURN_MPS)
    closing = add(error_mps, limited(scale(error_m, gains[0] / gains[1]), most_mps))
    return limited(scale(closing, -gains[1] / (1.0 + gains[2])), MAX_CORRECTION_MPS2)


@kernel
def leading_attitude(model: Model, need: Need, goal: Vector, extra: Vector, yaw_rad: float) -> Quaternion:
    """The attitude loop's lag, inverted: the command that it turns into the goal."""
    lead = add_scaled(
        scale(need.rate_per_s, model.attitude_lag_s), need.bend_per_s2, model.attitude_inertia_s2
    )
    lead = add_scaled(lead, need.twist_per_s3, model.attitude_third_s3)
    axis = add(goal, across(add(lead, extra), goal))
    return from_z_axis(leaning(axis, max(axis[2], 0.1), MAX_COMMAND_TILT_RAD), yaw_rad)


@kernel
def _length(push: Vector, axis: Vector) -> float:
    """Of the push along the present axis, which may be far from the one wanted."""
    holding_mps2 = clamp(push[2], MIN_PUSH_MPS2, MAX_PUSH_MPS2) * axis[2] / max(axis[2], MIN_UPRIGHT) ** 2
    return max(
        holding_mps2 + clamp(dot(push, axis) - holding_mps2, -MAX_TRADE_MPS2, MAX_TRADE_MPS2), MIN_PUSH_MPS2
    )


@kernel
def leaning(push: Vector, down: float, tilt_rad: float) -> Vector:
    """The direction of a push's level part and this downward one, within a tilt."""
    north, east, _ = limited((push[0], push[1], 0.0), down * math.tan(tilt_rad))
    return unit((north, east, down))


@kernel
def reachable_axis(model: Model, push: Vector, air_mps: Vector) -> Vector:
    """The push's direction, leaning less where tilt or throttle would run out: height comes first."""
    down = clamp(push[2], MIN_PUSH_MPS2, MAX_PUSH_MPS2)
    axis = leaning(push, down, MAX_TILT_RAD)
    for _ in range(24):
        length_mps2 = min(down / axis[2], GRAVITY_MPS2 / axis[2] - model.residual_thrust_mps2)
        if throttle_along(model, axis, length_mps2, air_mps) <= MAX_THROTTLE:
            break
        axis = unit((0.965 * axis[0], 0.965 * axis[1], axis[2]))
    return axis
