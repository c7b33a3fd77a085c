"""The last few seconds of motor commands and body rates, and their means over any stretch of that time.

A torque is given as the thrust, in m/s2, that would cause it at one arm's length; about yaw, as the thrust
whose drag would. A motor's thrust then enters all four axes with factors that the layout alone decides.
"""

import math
from typing import Annotated, TypeAlias

from autopilot.firmware.motors import MAX_MOTORS
from autopilot.knowledge.averages import gain_of
from kernels.geometry import Vector
from kernels.jit import kernel
from kernels.records import Floats, Floats2, Floats3, Floats4, Record

ROLL, PITCH, YAW, HEAVE = range(4)
AXES = 4

# The columns of a row. The first five have one for each axis.
COMMANDED = 0
SPIN_UP = 4  # how far the rotors lag their commands: yaw feels their inertia, and all axes a wrong lag
BEND = 8  # what a wrong thrust curve would add
COUPLING = 12  # the product of the other two rates; for heave, the speed along the body's z axis
RATE = 16  # for heave, the specific force along the thrust
FORCE_X, FORCE_Y = 20, 21
SPREAD = 22  # of the motors' thrusts about their usual shares
TWISTING = 23  # how hard it turns in yaw, in rad/s2, whichever way
THRUST = 24  # of each motor
COLUMNS = THRUST + MAX_MOTORS

DEPTH = 400  # rows: 4 s at 100 Hz
MAX_GAP_S = 0.065  # between rows
USUAL_EXPO = 0.75  # the share of the thrust curve that is quadratic
NOISE_MEMORY, EXCESS_MEMORY = 200, 1000  # rows
SMOOTHING_S = 0.08  # of the yaw rate, before its change is taken
MAX_JITTER_RATIO = 12.0  # of one row's squared jitter to the usual: a hit is not noise

# Of a flat frame: the gyroscopic coupling of roll and pitch, and the rotors' damping of them.
USUAL_COUPLING, USUAL_DAMPING_PER_S = 0.8, 1.0

PerMotor: TypeAlias = Annotated[Floats, MAX_MOTORS]


class History(Record):
    motors: int
    factors: Annotated[Floats, (MAX_MOTORS, AXES)]  # of each motor's thrust
    commands: PerMotor  # as rotor speeds
    speeds: PerMotor
    usual_excess: PerMotor  # of thrust over the mean, which the trim accounts for
    yaw_rps: Floats2  # smoothed once and twice
    count: int  # rows since the last break
    times_s: Annotated[Floats, DEPTH]
    rows: Annotated[Floats, (DEPTH, COLUMNS)]  # thrusts are 1 at full command
    mps2_per_thrust: float  # 0 until it has flown
    jitters: int
    gyro_variance: Floats3


class Stretch(Record):
    """Sums over a stretch of time, weighted so as to see best a torque that is there from its onset."""

    sums: Annotated[Floats, COLUMNS]
    thrusts_mps2: PerMotor  # means since the onset
    response: Floats4  # angular acceleration, or specific force
    response_variance: Floats4  # from the gyro's noise
    weight: float  # 1 since the onset, and some more before it
    bandwidth_hz: float  # what white noise is multiplied by


@kernel
def last_row_s(history: History) -> float:
    return history.times_s[(history.count - 1) % DEPTH] if history.count else -math.inf


@kernel
def add_row(
    history: History,
    time_s: float,
    outputs: Floats,
    lag_s: float,
    rate: Vector,
    force: Vector,
    sink_mps: float,
) -> None:
    """`outputs` are from 0 to 1, by motor."""
    passed_s = time_s - last_row_s(history)
    if not passed_s < MAX_GAP_S:
        history.count = 0
    slot, gain = history.count % DEPTH, 1.0 - math.exp(-passed_s / lag_s)
    row, mean_speed = history.rows[slot], 0.0
    row[:] = 0.0
    for i in range(history.motors):
        output = min(max(outputs[i], 0.0), 1.0)
        command = math.sqrt(output * (1.0 - USUAL_EXPO + USUAL_EXPO * output))
        mean_command = 0.5 * (command + history.commands[i]) if history.count else command
        history.speeds[i] += (mean_command - history.speeds[i]) * gain
        history.commands[i] = command
        mean_speed += history.speeds[i] / history.motors
    for i in range(history.motors):
        speed = history.speeds[i]
        row[THRUST + i] = speed * speed
        unusual = speed * speed - mean_speed * mean_speed - history.usual_excess[i]
        history.usual_excess[i] += unusual * gain_of(history.jitters + 1, EXCESS_MEMORY)
        row[SPREAD] += unusual * unusual
        for axis in range(AXES):
            factor = history.factors[i, axis]
            row[COMMANDED + axis] += factor * speed * speed
            row[SPIN_UP + axis] += factor * speed * (history.commands[i] - speed)
            row[BEND + axis] += factor * (speed - mean_speed) ** 2
    row[SPREAD] = math.sqrt(row[SPREAD])
    for axis in range(3):
        row[RATE + axis], row[COUPLING + axis] = rate[axis], rate[(axis + 1) % 3] * rate[(axis + 2) % 3]
    row[RATE + HEAVE], row[COUPLING + HEAVE], row[FORCE_X], row[FORCE_Y] = (
        -force[2],
        sink_mps,
        force[0],
        force[1],
    )
    yaw_rps, gain = history.yaw_rps, 1.0 - math.exp(-passed_s / SMOOTHING_S)
    yaw_rps[0] += (rate[YAW] - yaw_rps[0]) * gain
    yaw_rps[1] += (yaw_rps[0] - yaw_rps[1]) * gain
    row[TWISTING] = abs(yaw_rps[0] - yaw_rps[1]) / SMOOTHING_S + abs(row[COUPLING + YAW])
    history.times_s[slot] = time_s
    history.count += 1
    if history.count > 2:
        _note_jitter(history)


@kernel
def measure(history: History, stretch: Stretch, start_s: float, onset_s: float, end_s: float) -> bool:
    """Fit the rates with a level until the onset and a ramp after it. False if the rows do not cover that."""
    times_s, oldest, last = history.times_s, max(history.count - DEPTH, 0), history.count - 1
    while last > oldest and times_s[last % DEPTH] > end_s + 0.004:
        last -= 1
    first = last
    while first > oldest and times_s[first % DEPTH] > start_s + 0.004:
        first -= 1
    if first >= last or first == oldest or times_s[last % DEPTH] <= onset_s:
        return False
    total_s = squares_s2 = 0.0
    for k in range(first, last + 1):
        since_s = max(times_s[k % DEPTH] - onset_s, 0.0)
        total_s, squares_s2 = total_s + since_s, squares_s2 + since_s * since_s
    mean_s = total_s / (last + 1 - first)
    squares_s2 -= total_s * mean_s

    sums, thrusts, response, scale = (
        stretch.sums,
        stretch.thrusts_mps2,
        stretch.response,
        history.mps2_per_thrust,
    )
    sums[:] = thrusts[:] = response[:] = 0.0
    later = weight_after = stretch.weight = stretch.bandwidth_hz = 0.0
    for k in range(last, first - 1, -1):
        row, time_s = history.rows[k % DEPTH], times_s[k % DEPTH]
        slope = (max(time_s - onset_s, 0.0) - mean_s) / squares_s2
        for axis in range(3):
            response[axis] += slope * row[RATE + axis]
        # What acts between two rows shows in all the later rates.
        later += slope
        passed_s = time_s - times_s[(k - 1) % DEPTH] if k > first else 0.0
        weight, weight_after = 0.5 * (later * passed_s + weight_after), later * passed_s
        stretch.weight += weight
        stretch.bandwidth_hz += later * later * passed_s
        for column in range(THRUST):
            sums[column] += weight * row[column]
        for i in range(history.motors):
            sums[THRUST + i] += weight * row[THRUST + i]
            thrusts[i] += scale * row[THRUST + i] * (weight if time_s > onset_s else 0.0)
    for column in range(COUPLING):
        sums[column] *= scale
    sums[SPREAD] *= scale
    response[ROLL] += USUAL_COUPLING * sums[COUPLING + ROLL] + USUAL_DAMPING_PER_S * sums[RATE + ROLL]
    response[PITCH] += USUAL_DAMPING_PER_S * sums[RATE + PITCH] - USUAL_COUPLING * sums[COUPLING + PITCH]
    response[HEAVE] = sums[RATE + HEAVE]
    for axis in range(3):
        stretch.response_variance[axis] = history.gyro_variance[axis] / squares_s2
    return True


@kernel
def _note_jitter(history: History) -> None:
    rows, count = history.rows, history.count
    history.jitters += 1
    gain = gain_of(history.jitters, NOISE_MEMORY)
    for axis in range(3):
        column, variance = RATE + axis, history.gyro_variance[axis]
        bend = rows[(count - 1) % DEPTH, column] - 2.0 * rows[(count - 2) % DEPTH, column]
        jitter = (bend + rows[(count - 3) % DEPTH, column]) ** 2 / 6.0
        if history.jitters > NOISE_MEMORY:
            jitter = min(jitter, MAX_JITTER_RATIO * variance + 1e-6)
        history.gyro_variance[axis] += (jitter - variance) * gain
