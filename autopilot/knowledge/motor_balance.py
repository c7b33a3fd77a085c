"""What a healthy vehicle's motors have to give on each axis, as a Kalman filter for each.

commanded = inertia * response + trim * thrust + terms in spin-up, bend, sideways force, coupling and damping

What is commanded beyond that has gone missing. In steady flight this needs no inertia, which a calm flight
hardly shows.
"""

import math
from typing import Annotated

import numpy as np

from autopilot.knowledge.averages import gain_of
from autopilot.knowledge.motor_history import (
    AXES,
    BEND,
    COMMANDED,
    COUPLING,
    FORCE_X,
    FORCE_Y,
    HEAVE,
    PITCH,
    RATE,
    ROLL,
    SPIN_UP,
    SPREAD,
    YAW,
    Stretch,
)
from autopilot.telemetry.state import GRAVITY_MPS2
from kernels.geometry import clamp
from kernels.jit import kernel
from kernels.records import Floats, Floats4, Record

INERTIA, TRIM, LAG, UNEVEN_INERTIA = 0, 1, 2, 6
TERMS = 8
# A row for each axis. Columns: inertia, trim, spin-up, bend, force x, force y, coupling, damping.
PRIOR = np.array(
    [
        [0.05, 0.0, 0.0, 0.0, 0.0, -0.15, 0.0, 0.0],
        [0.05, 0.0, 0.0, 0.0, 0.15, 0.0, 0.0, 0.0],
        [1.1, 0.0, -1.0, 0.0, 0.0, 0.0, 0.0, 0.0],
        [1.0, 0.0, 0.0, 0.0, 0.0, 0.0, -0.3, 0.0],
    ]
)
PRIOR_SIGMA = np.array(
    [
        [0.05, 0.2, 0.6, 0.3, 0.1, 0.3, 0.25, 0.05],
        [0.05, 0.2, 0.6, 0.3, 0.3, 0.1, 0.25, 0.05],
        [1.5, 0.3, 1.0, 0.3, 0.05, 0.05, 0.08, 0.5],
        [0.0, 0.2, 0.6, 0.3, 0.1, 0.1, 0.2, 0.0],
    ]
)
FORGET_S = 1000.0  # after which a term is as unknown as it was at first
TRIM_DRIFT = (0.001, 0.001, 0.0005, 0.02)  # in a second

LESSON_S = 0.2
LESSON_HZ = 1.2 / LESSON_S  # the bandwidth of such a stretch
# Inertia and lag are learned only from a clear response to a clear command. Noise would pull both to nothing.
MIN_DRIVE_SIGMAS, MIN_RESPONSE_SIGMAS = 2.0, 3.0
SCATTER_MEMORY = 40  # lessons
MIN_LASTING, FIRST_LASTING, LASTING_MEMORY = 0.05, 0.3, 100
LASTING_CAUTION = 2.0  # the filter takes up part of what lasts, so its misses understate it
MIN_SIGMA_MPS2 = (0.02, 0.02, 0.015, 0.25)
FIRST_SIGMA_MPS2 = (0.15, 0.15, 0.1, 0.5)
SPREAD_ERROR = (0.07, 0.07, 0.04, 0.2)  # no two motors are alike
THRUST_ERROR = (0.01, 0.01, 0.005, 0.2)  # of the thrust's distance from that of a hover
RESPONSE_ERROR = 0.05

TILT_INERTIA_RANGE = (0.008, 0.3)  # from a racer to a heavy lifter
UNLIKE_AXES = 0.2  # the relative deviation of roll's inertia from pitch's
YAW_PER_TILT_INERTIA, UNLIKE_YAW = 22.0, 0.35
MIN_DOUBT, MAX_DOUBT = (0.08, 0.08, 0.11), 0.6
LOAD_INERTIA = 0.25  # the share that a load may add
OUTLIER_SIGMAS, MAX_STRAYS = 3.0, 3
USUAL_LAG_S, LAG_RANGE_S, LAG_GAIN = 0.04, (0.005, 0.2), 0.05


class Balance(Record):
    lessons: int
    strays: int  # the newest lessons, in a row, whose roll or pitch was far out
    lag_s: float  # of the motors, with that of the gyro's filter
    terms: Annotated[Floats, (AXES, TERMS)]
    covariance: Annotated[Floats, (AXES, TERMS, TERMS)]
    scatter: Floats4  # the variance, over a lesson, that nothing else accounts for
    lasting: Floats4  # the share of it that one lesson has in common with the next; the rest averages out
    last_miss: Floats4  # in deviations
    inertia: Floats4  # with what the other axes say of it
    doubt: Floats4  # the standard deviation of its logarithm
    features: Annotated[Floats, TERMS]
    gains: Annotated[Floats, TERMS]


class Gap(Record):
    """A stretch against the balance. What is missing is `surplus` less the inertia times the response."""

    stretch: Stretch
    surplus_mps2: Floats4
    variance: Floats4


@kernel
def start_balance(balance: Balance) -> None:
    balance.lessons, balance.strays, balance.lag_s = 0, 0, USUAL_LAG_S
    for axis in range(AXES):
        balance.scatter[axis] = FIRST_SIGMA_MPS2[axis] ** 2
        balance.lasting[axis], balance.last_miss[axis] = FIRST_LASTING, 0.0
        for i in range(TERMS):
            balance.terms[axis, i] = PRIOR[axis, i]
            for j in range(TERMS):
                balance.covariance[axis, i, j] = PRIOR_SIGMA[axis, i] ** 2 if i == j else 0.0
    _pool_inertias(balance)


@kernel
def age_balance(balance: Balance, passed_s: float) -> None:
    for axis in range(AXES):
        covariance = balance.covariance[axis]
        covariance[INERTIA, INERTIA] += (
            (axis != HEAVE) * (0.2 * balance.inertia[axis]) ** 2 * passed_s / FORGET_S
        )
        covariance[TRIM, TRIM] += TRIM_DRIFT[axis] ** 2 * passed_s
        for i in range(TRIM + 1, TERMS):
            covariance[i, i] += max(PRIOR_SIGMA[axis, i] ** 2 - covariance[i, i], 0.0) * passed_s / FORGET_S


@kernel
def reopen(balance: Balance) -> None:
    """For a change that is not a motor's, such as a load."""
    for axis in range(AXES):
        balance.covariance[axis, TRIM, TRIM] += PRIOR_SIGMA[axis, TRIM] ** 2
        balance.covariance[axis, UNEVEN_INERTIA, UNEVEN_INERTIA] += PRIOR_SIGMA[axis, UNEVEN_INERTIA] ** 2
        if axis != HEAVE:
            balance.covariance[axis, INERTIA, INERTIA] += (LOAD_INERTIA * balance.inertia[axis]) ** 2
    balance.strays = 0
    _pool_inertias(balance)


@kernel
def compare(balance: Balance, gap: Gap) -> None:
    """Fill in the gap from its stretch."""
    stretch = gap.stretch
    for axis in range(AXES):
        gap.surplus_mps2[axis] = _surplus(balance, stretch, axis)
        lasting = clamp(LASTING_CAUTION * balance.lasting[axis], MIN_LASTING, 1.0)
        share = lasting * stretch.weight**2 + (1.0 - lasting) * stretch.bandwidth_hz / LESSON_HZ
        gap.variance[axis] = (
            _project(balance, axis) + _model_variance(stretch, axis) + share * balance.scatter[axis]
        )


@kernel
def missing(gap: Gap, axis: int, inertia: float) -> tuple[float, float]:
    """The torque or thrust that is missing if the inertia is this, and its variance."""
    response = gap.stretch.response[axis]
    noise = gap.stretch.response_variance[axis] + (axis != HEAVE) * (RESPONSE_ERROR * response) ** 2
    return gap.surplus_mps2[axis] - inertia * response, gap.variance[axis] + inertia * inertia * noise


@kernel
def learn_balance(balance: Balance, stretch: Stretch) -> None:
    balance.lessons += 1
    is_stray = False
    for axis in range(AXES):
        response, noise = stretch.response[axis], stretch.response_variance[axis]
        error, inertia = _surplus(balance, stretch, axis), balance.inertia[axis]
        known = _model_variance(stretch, axis) + inertia * inertia * noise
        is_driven = error * response > 0.0 and error**2 > MIN_DRIVE_SIGMAS**2 * balance.scatter[axis]
        if axis != HEAVE and is_driven and response**2 > MIN_RESPONSE_SIGMAS**2 * noise:
            balance.features[INERTIA], inertia = response, balance.terms[axis, INERTIA]
        else:
            known += (balance.doubt[axis] * inertia * response) ** 2
            known += balance.covariance[axis, LAG, LAG] * balance.features[LAG] ** 2
            balance.features[LAG] = 0.0
        error -= inertia * response
        known += _project(balance, axis)
        variance = max(known + balance.scatter[axis], (error / OUTLIER_SIGMAS) ** 2)
        is_stray = is_stray or (axis <= PITCH and variance > known + balance.scatter[axis])
        for i in range(TERMS):
            balance.terms[axis, i] += balance.gains[i] * error / variance
            for j in range(TERMS):
                balance.covariance[axis, i, j] -= balance.gains[i] * balance.gains[j] / variance
        # It grows while errors exceed what was expected. A lesson counts as far as it rests on the scatter.
        change = (error * error / variance - 1.0) * balance.scatter[axis] ** 2 / variance
        gain = 2.0 * gain_of(balance.lessons + 4, SCATTER_MEMORY)
        balance.scatter[axis] = max(balance.scatter[axis] + gain * change, MIN_SIGMA_MPS2[axis] ** 2)
        miss = error / math.sqrt(variance)
        balance.lasting[axis] += (miss * balance.last_miss[axis] - balance.lasting[axis]) / LASTING_MEMORY
        balance.last_miss[axis] = miss
    balance.strays = balance.strays + 1 if is_stray else 0
    if balance.strays >= MAX_STRAYS:
        reopen(balance)
    _pool_inertias(balance)
    _move_lag(balance)


@kernel
def _move_lag(balance: Balance) -> None:
    """Spin-up is half of the lag times the thrust's rate. What roll and pitch see of it is more lag."""
    seen = LAG_GAIN * 0.5 * (balance.terms[ROLL, LAG] + balance.terms[PITCH, LAG])
    lag_s = clamp(balance.lag_s * (1.0 + 0.5 * seen), LAG_RANGE_S[0], LAG_RANGE_S[1])
    for axis in range(AXES):
        balance.terms[axis, LAG] -= 2.0 * (lag_s / balance.lag_s - 1.0)
    balance.lag_s = lag_s


@kernel
def _surplus(balance: Balance, stretch: Stretch, axis: int) -> float:
    """Leaves the features behind, that of the inertia as 0."""
    sums = stretch.sums
    features = (
        0.0,
        sums[COMMANDED + HEAVE],
        sums[SPIN_UP + axis],
        sums[BEND + axis],
        sums[FORCE_X],
        sums[FORCE_Y],
        sums[COUPLING + axis] * balance.inertia[axis],
        sums[RATE + axis],
    )
    surplus = sums[COMMANDED + axis]
    for i in range(TERMS):
        balance.features[i] = features[i]
        surplus -= balance.terms[axis, i] * features[i]
    return surplus


@kernel
def _project(balance: Balance, axis: int) -> float:
    """The variance that the terms give these features. Leaves the covariance times the features behind."""
    variance = 0.0
    for i in range(TERMS):
        total = 0.0
        for j in range(TERMS):
            total += balance.covariance[axis, i, j] * balance.features[j]
        balance.gains[i] = total
        variance += total * balance.features[i]
    return variance


@kernel
def _model_variance(stretch: Stretch, axis: int) -> float:
    off_hover_mps2 = stretch.sums[COMMANDED + HEAVE] - GRAVITY_MPS2 * stretch.weight
    return (SPREAD_ERROR[axis] * stretch.sums[SPREAD]) ** 2 + (THRUST_ERROR[axis] * off_hover_mps2) ** 2


@kernel
def _pool_inertias(balance: Balance) -> None:
    low, high = TILT_INERTIA_RANGE
    for axis in (ROLL, PITCH):
        other = clamp(balance.terms[PITCH - axis, INERTIA], low, high)
        variance = balance.covariance[PITCH - axis, INERTIA, INERTIA] + (UNLIKE_AXES * other) ** 2
        _combine(balance, axis, other, variance, low, high)
    usual = YAW_PER_TILT_INERTIA * math.sqrt(balance.inertia[ROLL] * balance.inertia[PITCH])
    variance = usual**2 * (UNLIKE_YAW**2 + balance.doubt[ROLL] * balance.doubt[PITCH])
    _combine(balance, YAW, usual, variance, 0.35 * usual, 3.0 * usual)
    balance.inertia[HEAVE] = 1.0


@kernel
def _combine(
    balance: Balance, axis: int, other: float, other_variance: float, low: float, high: float
) -> None:
    own, variance = balance.terms[axis, INERTIA], balance.covariance[axis, INERTIA, INERTIA]
    share = variance / (variance + other_variance)
    balance.inertia[axis] = clamp(own + share * (other - own), low, high)
    doubt = math.sqrt(share * other_variance) / balance.inertia[axis]
    balance.doubt[axis] = clamp(doubt, MIN_DOUBT[axis], MAX_DOUBT)
