"""Aligns readings that arrive at their own rates into one sample for each accelerometer reading."""

import math

from autopilot.telemetry.readings import ATTITUDE, CLIPPING, IMU, POSITION, READING_WIDTH, STATUS, THROTTLE
from autopilot.telemetry.state import GRAVITY_MPS2, State
from autopilot.telemetry.tracks import (
    Track,
    append,
    blend,
    blend_quaternion,
    blend_vector,
    locate,
    newest,
    newest_s,
)
from kernels.geometry import (
    Quaternion,
    Vector,
    add,
    add_scaled,
    clamp,
    conjugate,
    from_rotation_vector,
    multiply,
    norm,
    normalized,
    quaternion,
    scale,
    store,
    subtract,
    to_euler,
    to_rotation_vector,
    to_world,
    turn,
    vector,
    wrap_angle,
    z_axis,
)
from kernels.jit import kernel
from kernels.records import Floats, Floats3, Floats4, Record

MAX_VALUE = 1e7  # no real position, force or rate comes near; squares of it stay finite
MAX_GAP_S = 0.15  # between a sample and the nearest reading of each kind, on a fast link
MAX_INTERVAL_S = 2.5  # between samples, on the slowest link
MAX_EXTRAPOLATION_S = 0.1
COMMAND_SPAN_S = 0.05  # commands are averaged over the time since the last sample, up to this
COMMAND_POINTS = 4
CLIPPING_S = 1.2  # after a report of it, so as to reach the next one

# A step that the velocity or the gyro does not explain is the estimator changing its mind.
RESET_STEP_M = 0.4
RESET_STEP_RAD = math.radians(6.0)
UNSEEN_ACCELERATION_MPS2 = 20.0  # what may have happened between two readings
UNSEEN_RATE_RPS = 2.0


class Sample(Record):
    time_s: float
    interval_s: float
    force_mps2: Floats3  # specific force in body axes: about -9.8 in z at rest
    rate_rps: Floats3
    attitude: Floats4
    velocity_mps: Floats3
    height_m: float
    throttle: float  # what the mixer got, averaged over the interval
    commanded_axis: Floats3  # where the attitude loop was told to point the body's z axis, likewise
    has_command: bool
    is_own: bool  # the throttle is one that we sent
    complete: bool  # everything else above rests on a reading from about this time
    fresh: bool  # and the estimator vouches for the velocity
    clipped: bool
    airborne: bool


class Senses(Record):
    imu: Track
    attitude: Track
    position: Track  # from the take-off point
    throttle: Track
    tilt_command: Track
    origin_m: Floats3  # the take-off point in the estimator's frame, which resets move
    yaw_shift_rad: float  # the sum of the estimator's yaw resets
    resets: int
    reset_s: float
    clipped_until_s: float
    airborne: bool
    disarmed: bool
    has_origin: bool
    has_flown: bool
    has_position: bool
    sample: Sample


@kernel
def sense(senses: Senses, reading: Floats) -> tuple[bool, bool]:
    """Take in one reading. Returns whether it joined a track, and whether `senses.sample` is new."""
    kind, time_s = int(reading[0]), reading[1]
    if kind > CLIPPING or not math.isfinite(time_s):  # the motors' readings have their own reader
        return False, False
    for i in range(2, READING_WIDTH):
        if not abs(reading[i]) < MAX_VALUE:
            return False, False
    if kind == STATUS:
        senses.airborne, senses.disarmed, senses.has_position = reading[2] > 0, reading[3] > 0, reading[4] > 0
        return False, False
    if kind == CLIPPING:
        senses.clipped_until_s = time_s + CLIPPING_S
        return False, False
    track = track_of(senses, kind)
    if time_s <= newest_s(track):
        return False, False  # a duplicate, or overtaken on the way
    if kind == IMU:
        # The previous reading is the one that the other streams now surround.
        ready = track.count > 0 and senses.attitude.count > 0
        if ready:
            _assemble(senses)
        append(track, reading)
        return True, ready
    if kind == POSITION:
        _append_position(senses, reading)
    elif kind == THROTTLE:
        _append_throttle(track, reading)
    elif abs(norm(vector(reading[3:])) ** 2 + reading[2] ** 2 - 1.0) < 0.1:
        if kind == ATTITUDE:
            _note_yaw_reset(senses, reading)
        append(track, reading)
    return time_s == newest_s(track), False


@kernel
def present_state(senses: Senses) -> State:
    """The newest attitude, with the position and velocity carried to its time."""
    time_s = newest_s(senses.attitude)
    turning = senses.attitude.values[newest(senses.attitude)]
    attitude = normalized(quaternion(turning)) if senses.attitude.count else (1.0, 0.0, 0.0, 0.0)
    position, velocity = _motion_at(senses, time_s, attitude)
    return State(time_s, position, velocity, attitude, vector(turning[4:]), to_euler(attitude)[2])


@kernel
def oldest_input_s(senses: Senses) -> float:
    """The vehicle time of the stalest thing that the state rests on."""
    return min(newest_s(senses.imu), newest_s(senses.attitude), newest_s(senses.position))


@kernel
def angle_boost(axis: Vector) -> float:
    """The factor that ArduCopter applies to the thrust field, with the body's z axis here."""
    return clamp(10.0 * axis[2], 0.0, 1.0) / clamp(axis[2], 0.1, 1.0)


@kernel
def commands_at(senses: Senses, time_s: float, axis: Vector) -> tuple[float, Vector, bool]:
    """The mixer's throttle, the commanded z axis, and whether that is known."""
    return (_throttle_at(senses.throttle, time_s, axis)[0],) + _tilt_at(senses.tilt_command, time_s)


@kernel
def under_own_commands(senses: Senses) -> bool:
    """Whether the newest throttle is one that we sent, and so was known before it acted."""
    return senses.throttle.values[newest(senses.throttle), 1] > 0.0


@kernel
def _throttle_at(track: Track, time_s: float, axis: Vector) -> tuple[float, float]:
    """With the gap to the nearest reading."""
    before, after, share, gap_s = locate(track, time_s)
    boost = angle_boost(axis) if track.values[before, 2] else 1.0
    return boost * blend(track, before, after, 0.0 if track.values[before, 1] else share, 0), gap_s


@kernel
def _tilt_at(track: Track, time_s: float) -> tuple[Vector, bool]:
    if not track.count:
        return (0.0, 0.0, 1.0), False
    before, after, share, gap_s = locate(track, time_s)
    target = blend_quaternion(track, before, after, 0.0 if track.values[before, 4] else share)
    return z_axis(target), gap_s < COMMAND_SPAN_S


@kernel
def track_of(senses: Senses, kind: int) -> Track:
    if kind == IMU:
        return senses.imu
    if kind == ATTITUDE:
        return senses.attitude
    if kind == POSITION:
        return senses.position
    return senses.throttle if kind == THROTTLE else senses.tilt_command


@kernel
def _append_position(senses: Senses, reading: Floats) -> None:
    track = senses.position
    reported, velocity = vector(reading[2:]), vector(reading[5:])
    if senses.disarmed or (senses.has_position and not senses.airborne and not senses.has_origin):
        # Heights count from each take-off. North and east keep to the first, as the site does.
        senses.has_origin, senses.origin_m[2] = True, reported[2]
        if not senses.has_flown:
            store(senses.origin_m, reported)
    elif track.count and not reading[8] and (senses.has_origin or senses.airborne):
        last, passed_s = track.values[newest(track)], reading[1] - newest_s(track)
        moved = subtract(subtract(reported, vector(senses.origin_m)), vector(last))
        # Either velocity may be an outlier, so it is a step only if neither explains it.
        step, other = add_scaled(moved, vector(last[3:]), -passed_s), add_scaled(moved, velocity, -passed_s)
        step = step if norm(step) < norm(other) else other
        if norm(step) > RESET_STEP_M + 0.25 * UNSEEN_ACCELERATION_MPS2 * passed_s**2 + passed_s:
            store(senses.origin_m, add(vector(senses.origin_m), step))
            _count_reset(senses, reading[1])
    senses.has_flown = senses.has_flown or (senses.has_origin and senses.airborne)
    append(track, reading)
    store(track.values[newest(track)], subtract(reported, vector(senses.origin_m)))


@kernel
def _append_throttle(track: Track, reading: Floats) -> None:
    last, passed_s, filter_s = track.values[newest(track)], reading[1] - newest_s(track), reading[5]
    append(track, reading)
    new = track.values[newest(track)]
    new[4] = reading[2]  # unfiltered
    if filter_s and passed_s < MAX_INTERVAL_S:
        trail = (new[4] - last[4]) * filter_s / passed_s  # by which a filter follows a ramp
        new[0] += (last[0] - last[4] + trail) * math.exp(-passed_s / filter_s) - trail


@kernel
def _note_yaw_reset(senses: Senses, reading: Floats) -> None:
    track = senses.attitude
    if senses.disarmed or not track.count:
        senses.yaw_shift_rad = 0.0
        return
    last, passed_s = track.values[newest(track)], reading[1] - newest_s(track)
    rates, last_rates = vector(reading[6:]), vector(last[4:])
    expected = turn(quaternion(last), scale(add(last_rates, rates), 0.5 * passed_s))
    step_rad = to_rotation_vector(multiply(quaternion(reading[2:]), conjugate(expected)))[2]
    if abs(step_rad) > RESET_STEP_RAD + (UNSEEN_RATE_RPS + norm(subtract(rates, last_rates))) * passed_s:
        senses.yaw_shift_rad = wrap_angle(senses.yaw_shift_rad + step_rad)
        _count_reset(senses, reading[1])


@kernel
def _count_reset(senses: Senses, time_s: float) -> None:
    # One reset may move position and yaw, which arrive apart.
    if senses.resets == 0 or time_s - senses.reset_s > MAX_GAP_S:
        senses.resets += 1
    senses.reset_s = time_s


@kernel
def _motion_at(senses: Senses, time_s: float, attitude: Quaternion) -> tuple[Vector, Vector]:
    track = senses.position
    before, after, share, _ = locate(track, time_s)
    position = blend_vector(track, before, after, share, 0)
    velocity = blend_vector(track, before, after, share, 3)
    late_s = clamp(time_s - newest_s(track), 0.0, MAX_INTERVAL_S) if track.count else 0.0
    ahead_s = min(late_s, MAX_EXTRAPOLATION_S)  # one reading of the force says no more than that
    force = to_world(attitude, vector(senses.imu.values[newest(senses.imu)]))
    gained = scale(add(force, (0.0, 0.0, GRAVITY_MPS2)), ahead_s)
    return add_scaled(position, add_scaled(velocity, gained, 0.5), late_s), add(velocity, gained)


@kernel
def _assemble(senses: Senses) -> None:
    sample, time_s = senses.sample, newest_s(senses.imu)
    sample.interval_s = time_s - sample.time_s if senses.imu.count > 1 else MAX_INTERVAL_S
    sample.time_s = time_s
    store(sample.force_mps2, vector(senses.imu.values[newest(senses.imu)]))

    before, after, share, attitude_gap_s = locate(senses.attitude, time_s)
    rates = blend_vector(senses.attitude, before, after, share, 4)
    ahead_s = clamp(time_s - newest_s(senses.attitude), 0.0, MAX_EXTRAPOLATION_S)
    attitude = blend_quaternion(senses.attitude, before, after, share)
    attitude = multiply(attitude, from_rotation_vector(scale(rates, ahead_s)))
    store(sample.rate_rps, rates)
    store(sample.attitude, attitude)

    position, velocity = _motion_at(senses, time_s, attitude)
    store(sample.velocity_mps, velocity)
    sample.height_m = -position[2]

    throttle_gap_s = _average_commands(senses, z_axis(attitude))
    gap_s = max(attitude_gap_s, locate(senses.position, time_s)[3], throttle_gap_s)
    sample.complete = sample.interval_s < MAX_INTERVAL_S and gap_s < max(MAX_GAP_S, sample.interval_s)
    sample.fresh = sample.complete and senses.has_position
    sample.is_own = under_own_commands(senses)
    sample.airborne, sample.clipped = senses.airborne, time_s < senses.clipped_until_s


@kernel
def _average_commands(senses: Senses, axis: Vector) -> float:
    """Fill in the sample's throttle and commanded axis. Returns the gap to the nearest throttle reading."""
    sample = senses.sample
    step_s = min(sample.interval_s, COMMAND_SPAN_S) / COMMAND_POINTS
    throttles, axes, gap_s = 0.0, (0.0, 0.0, 0.0), math.inf
    for point in range(COMMAND_POINTS):
        time_s = sample.time_s - (point + 0.5) * step_s
        throttle, gap_s = _throttle_at(senses.throttle, time_s, axis)
        commanded, sample.has_command = _tilt_at(senses.tilt_command, time_s)
        throttles, axes = throttles + throttle, add(axes, commanded)
    sample.throttle = throttles / COMMAND_POINTS
    store(sample.commanded_axis, scale(axes, 1.0 / COMMAND_POINTS))
    return gap_s
