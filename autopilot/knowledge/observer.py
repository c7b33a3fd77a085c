"""Keeps the modelled motion on the readings, and so finds what the model misses, such as a gust.

A Kalman filter finds that residual from two sources: the accelerometer is prompt but shaken, and the
firmware's velocity is late but sums every sample that the firmware took.

The throttle's terms go through the same filter. Its surprises are news that no earlier command can
have answered, so a fit of the one on the other is not misled by feedback, however quick.
"""

import math
from typing import Annotated

from autopilot.knowledge.model import Model, airflow, force_mps2, throttle_terms
from autopilot.knowledge.motion import MAX_SPAN_S, Motion, acceleration_mps2, advance, modelled_force_mps2
from autopilot.telemetry.readings import ATTITUDE, IMU
from autopilot.telemetry.samples import Senses, commands_at, track_of
from autopilot.telemetry.state import GRAVITY_MPS2
from autopilot.telemetry.tracks import newest, newest_s
from kernels.geometry import (
    Vector,
    across,
    add,
    add_scaled,
    clamp,
    dot,
    limited,
    norm,
    quaternion,
    scale,
    store,
    subtract,
    to_world,
    turn,
    unit,
    vector,
    z_axis,
)
from kernels.jit import kernel
from kernels.records import Floats, Floats3, Record

MAX_LATE_S = 0.06  # of a reading, behind the others
# A hit is over before an answer to it could act.
MAX_SURPRISE_MPS2, MAX_SURPRISE_MPS, MAX_SURPRISE_RPS = 6.0, 0.25, 0.5
NOISE_MEMORY = 100  # readings
FIRST_VIBRATION_M2PS4, MIN_VIBRATION_M2PS4 = 0.3, 1e-3
ALIASING = 4.0  # aliased vibration is not white, so a reading says less than its variance suggests
VELOCITY_NOISE_MPS = 0.002
MIN_JITTER_M2PS3, MAX_JITTER_M2PS3, JITTER_GAIN = 1e-3, 1.0, 0.03
GUST_M2PS5, OFFSET_DRIFT_M2PS5 = 3.0, 0.01  # how fast the residual and the accelerometer's offset wander
# What a surprise in the turn rate does to that rate, to its derivative, and to the trim.
RATE_GAIN, BEND_GAIN_PER_S, TRIM_GAIN_PER_S = 0.65, 10.0, 8.0
MAX_TRIM_RAD, MAX_LIMPING_TRIM_RAD = (
    0.15,
    0.7,
)  # a weak motor can need more than the firmware's integrator has
JOLT_FADE = 0.8  # for each reading
CREEP_MEMORY_S, MAX_CREEP_STEP_M = 0.6, 0.03
QUIET_STEP_M, MIN_QUIETNESS = 5e-4, 0.06

VELOCITY, RESIDUAL, OFFSET = range(3)
Matrix = Annotated[Floats, (3, 3)]


class Lesson(Record):
    """What the last reading said of thrust: its surprise, and the part of each term that was news."""

    surprise: float
    terms: Floats3
    variance: float  # 0 if it said nothing
    is_force: bool  # or a velocity


class Observer(Record):
    motion: Motion
    forecast: Motion  # free for the controller
    covariance: Matrix  # shared by north, east and down
    vibration_m2ps4: float
    jitter_m2ps3: float  # how fast the firmware's velocity wanders from the true one
    step_m: float  # the mean surprise in its position
    terms: Floats3  # of the throttle
    absorbed: Matrix  # for each state, how much of each term it holds
    lesson: Lesson
    jolt_rps: float  # the greatest recent surprise in the turn rate
    is_limping: bool


@kernel
def observe(observer: Observer, model: Model, senses: Senses, kind: int) -> None:
    """Take in the newest reading of the accelerometer, the attitude or the position."""
    motion, track = observer.motion, track_of(senses, kind)
    time_s, values = newest_s(track), track.values[newest(track)]
    observer.lesson.variance = 0.0
    if not (senses.airborne and model.base_throttle > 0.0 and time_s - motion.time_s < MAX_SPAN_S):
        _restart(observer, model, senses, time_s)
        return
    # What the model has just learned is no longer part of the residual.
    force = modelled_force_mps2(motion, model)
    store(motion.residual_mps2, add(vector(motion.residual_mps2), subtract(vector(motion.force_mps2), force)))
    store(motion.force_mps2, force)
    dt_s = time_s - motion.time_s
    if dt_s > 0.0:
        advance(motion, model, senses, time_s)
        _spread(observer, model, dt_s)
    late_s = motion.time_s - time_s
    if late_s > MAX_LATE_S:
        return
    if kind == IMU:
        _take_force(observer, model, senses, vector(values), time_s)
    elif kind == ATTITUDE:
        _take_attitude(observer, model, values, late_s)
    else:
        _take_position(observer, model, values, late_s)
    felt = subtract(vector(motion.residual_mps2), vector(model.offset_mps2))
    model.residual_thrust_mps2 = -dot(felt, vector(motion.axis))
    store(model.residual_force_mps2, across(felt, vector(motion.axis)))


@kernel
def quietness(observer: Observer) -> float:
    """1 for a smooth position. To chase one that jumps about would only shake the vehicle."""
    return clamp(QUIET_STEP_M / observer.step_m, MIN_QUIETNESS, 1.0)


@kernel
def _restart(observer: Observer, model: Model, senses: Senses, time_s: float) -> None:
    motion = observer.motion
    place, turning = senses.position.values[newest(senses.position)], senses.attitude.values
    axis = z_axis(quaternion(turning[newest(senses.attitude)])) if senses.attitude.count else (0.0, 0.0, 1.0)
    motion.time_s = time_s
    motion.throttle = motion.later_throttle = commands_at(senses, time_s, axis)[0]
    store(motion.position_m, vector(place))
    store(motion.velocity_mps, vector(place[3:]))
    store(motion.axis, axis)
    motion.axis_rate_per_s[:] = motion.axis_acceleration_per_s2[:] = motion.trim[:] = motion.creep_mps[:] = (
        0.0
    )
    motion.residual_mps2[:] = observer.terms[:] = observer.absorbed[:] = observer.covariance[:] = 0.0
    store(motion.force_mps2, (0.0, 0.0, -GRAVITY_MPS2))  # so the residual starts as if nothing accelerated
    observer.covariance[RESIDUAL, RESIDUAL], observer.covariance[OFFSET, OFFSET] = 1.0, 0.01
    observer.vibration_m2ps4, observer.jitter_m2ps3 = FIRST_VIBRATION_M2PS4, MIN_JITTER_M2PS3


@kernel
def _spread(observer: Observer, model: Model, dt_s: float) -> None:
    """What time does to the filter."""
    p, absorbed = observer.covariance, observer.absorbed
    terms = throttle_terms(model, observer.motion.throttle, observer.motion.later_throttle)
    for i in range(3):
        absorbed[VELOCITY, i] += (absorbed[RESIDUAL, i] - 0.5 * (observer.terms[i] + terms[i])) * dt_s
        p[VELOCITY, i] += p[RESIDUAL, i] * dt_s
    for i in range(3):
        p[i, VELOCITY] += p[i, RESIDUAL] * dt_s
    store(observer.terms, terms)
    p[VELOCITY, VELOCITY] += observer.jitter_m2ps3 * dt_s
    p[RESIDUAL, RESIDUAL] += GUST_M2PS5 * quietness(observer) * dt_s
    p[OFFSET, OFFSET] += OFFSET_DRIFT_M2PS5 * dt_s


@kernel
def _correct(observer: Observer, model: Model, seen: Vector, surprise: Vector, noise: float) -> None:
    """A Kalman update, for a reading of this mix of the three states."""
    p, motion, lesson = observer.covariance, observer.motion, observer.lesson
    shared = (dot(vector(p[0]), seen), dot(vector(p[1]), seen), dot(vector(p[2]), seen))
    lesson.surprise, lesson.variance = -dot(surprise, vector(motion.axis)), dot(shared, seen) + noise
    news = scale(vector(observer.terms), seen[RESIDUAL])
    for i in range(3):
        news = add_scaled(news, vector(observer.absorbed[i]), -seen[i])
    store(lesson.terms, news)
    lesson.is_force = seen[RESIDUAL] > 0.0
    for i, values in enumerate((motion.velocity_mps, motion.residual_mps2, model.offset_mps2)):
        gain = shared[i] / lesson.variance
        store(values, add_scaled(vector(values), surprise, gain))
        store(observer.absorbed[i], add_scaled(vector(observer.absorbed[i]), news, gain))
        store(p[i], add_scaled(vector(p[i]), shared, -gain))


@kernel
def _take_force(observer: Observer, model: Model, senses: Senses, force: Vector, time_s: float) -> None:
    motion, turning = observer.motion, senses.attitude.values[newest(senses.attitude)]
    attitude = turn(quaternion(turning), scale(vector(turning[4:]), time_s - newest_s(senses.attitude)))
    throttle = motion.throttle - motion.spin_per_s * min(motion.time_s - time_s, model.motor_lag_s)
    expected = force_mps2(model, throttle, airflow(model, attitude, vector(motion.velocity_mps)))
    felt = subtract(vector(motion.residual_mps2), vector(model.offset_mps2))
    surprise = subtract(to_world(attitude, subtract(force, expected)), felt)
    surprise = limited(surprise, MAX_SURPRISE_MPS2 + 3.0 * math.sqrt(observer.vibration_m2ps4))
    observer.vibration_m2ps4 += (dot(surprise, surprise) / 3.0 - observer.vibration_m2ps4) / NOISE_MEMORY
    noise = ALIASING * observer.vibration_m2ps4 + MIN_VIBRATION_M2PS4
    _correct(observer, model, (0.0, 1.0, -1.0), surprise, noise)


@kernel
def _take_position(observer: Observer, model: Model, values: Floats, late_s: float) -> None:
    motion = observer.motion
    velocity = add_scaled(vector(values[3:]), acceleration_mps2(motion), late_s)
    position = add_scaled(vector(values), add(vector(values[3:]), velocity), 0.5 * late_s)
    step_m = limited(subtract(position, vector(motion.position_m)), MAX_CREEP_STEP_M)
    store(motion.creep_mps, add_scaled(vector(motion.creep_mps), step_m, 1.0 / CREEP_MEMORY_S))
    store(motion.position_m, position)
    observer.step_m += (norm(step_m) - observer.step_m) / NOISE_MEMORY
    surprise = limited(subtract(velocity, vector(motion.velocity_mps)), MAX_SURPRISE_MPS)
    store(motion.velocity_mps, subtract(velocity, surprise))
    _correct(observer, model, (1.0, 0.0, 0.0), surprise, VELOCITY_NOISE_MPS**2)
    size = min(dot(surprise, surprise) / (3.0 * observer.lesson.variance), 4.0)
    jitter_m2ps3 = observer.jitter_m2ps3 * math.exp(JITTER_GAIN * (size - 1.0))
    observer.jitter_m2ps3 = clamp(jitter_m2ps3, MIN_JITTER_M2PS3, MAX_JITTER_M2PS3)


@kernel
def _take_attitude(observer: Observer, model: Model, values: Floats, late_s: float) -> None:
    motion, attitude = observer.motion, quaternion(values)
    bend = vector(motion.axis_acceleration_per_s2)
    rate = add_scaled(to_world(attitude, (values[5], -values[4], 0.0)), bend, late_s)
    surprise = subtract(rate, vector(motion.axis_rate_per_s))
    observer.jolt_rps = max(norm(surprise), JOLT_FADE * observer.jolt_rps)
    surprise = limited(surprise, MAX_SURPRISE_RPS)
    store(motion.axis, unit(add_scaled(z_axis(attitude), rate, late_s)))
    store(motion.axis_rate_per_s, add_scaled(rate, surprise, RATE_GAIN - 1.0))
    store(motion.axis_acceleration_per_s2, add_scaled(bend, surprise, BEND_GAIN_PER_S))
    trim = add_scaled(vector(motion.trim), surprise, TRIM_GAIN_PER_S * model.attitude_inertia_s2)
    most_rad = MAX_LIMPING_TRIM_RAD if observer.is_limping else MAX_TRIM_RAD
    store(motion.trim, limited(across(trim, vector(motion.axis)), most_rad))
    store(motion.force_mps2, modelled_force_mps2(motion, model))
