"""Weighs the explanations of a missing torque: nothing, a load, or one weak motor. Costs are chi-squares.

A weak motor and a load hung beneath it take the same roll, pitch and thrust. Only the motor takes yaw too.
"""

import math

from autopilot.knowledge.motor_balance import Balance, Gap, missing
from autopilot.knowledge.motor_history import HEAVE, PITCH, ROLL, TWISTING, YAW, History
from kernels.geometry import clamp
from kernels.jit import kernel

STEPS = (-2.4, -1.6, -0.8, 0.0, 0.8, 1.6, 2.4)  # the inertias that are tried, in standard deviations
EFFECT_ERROR = (0.12, 0.12, 0.2, 0.3)  # of a motor's lost thrust: how far its effect on each axis may be off
BEYOND_MOTORS, BEYOND_SIGMAS = 1.8, 3.0
MAX_HEAVE_COST = 4.0  # airflow and the battery change the thrust too, in ways that this model lacks
# The share that a load adds to the inertia in yaw: for each m/s2 of its moment, and at most.
LOAD_INERTIA_S2PM, MAX_LOAD_INERTIA = 0.1, 0.15
MAX_LOSS = 1.1  # a little more than all, as the thrust curve is a guess


@kernel
def calm_cost(balance: Balance, gap: Gap) -> float:
    """Of no roll or pitch being missing."""
    least = math.inf
    for step in STEPS:
        cost = step * step
        for axis in (ROLL, PITCH):
            value, variance = missing(gap, axis, _inertia(balance, axis, step))
            cost += value * value / variance
        least = min(least, cost)
    return least


@kernel
def load_cost(balance: Balance, gap: Gap) -> float:
    """Of a load, which may have any weight and be anywhere."""
    return _yaw_cost(balance, gap, 0.0, 0.0, 0.0)


@kernel
def wide_load_cost(balance: Balance, gap: Gap) -> float:
    """Of one that is far out. Its inertia takes yaw whenever the vehicle turns, and that may not cancel."""
    moment_mps2 = math.hypot(
        missing(gap, ROLL, balance.inertia[ROLL])[0], missing(gap, PITCH, balance.inertia[PITCH])[0]
    )
    added = min(LOAD_INERTIA_S2PM * moment_mps2, MAX_LOAD_INERTIA) * balance.inertia[YAW]
    return _yaw_cost(balance, gap, 0.0, added * gap.stretch.sums[TWISTING], 0.0)


@kernel
def is_beyond_a_motor(balance: Balance, gap: Gap) -> bool:
    """Whether more torque is missing than any one motor gives, however light the vehicle."""
    most_mps2 = BEYOND_MOTORS * gap.stretch.thrusts_mps2.max()
    for axis in (ROLL, PITCH, YAW):
        low, variance = missing(gap, axis, _inertia(balance, axis, STEPS[0]))
        high = missing(gap, axis, _inertia(balance, axis, STEPS[-1]))[0]
        if low * high > 0.0 and min(abs(low), abs(high)) > most_mps2 + BEYOND_SIGMAS * math.sqrt(variance):
            return True
    return False


@kernel
def best_motor(history: History, balance: Balance, gap: Gap) -> tuple[int, float, float, float]:
    """The likeliest motor, from 0; its cost and its step; and the cost of the next likeliest."""
    best, cost, step, next_cost = 0, math.inf, 0.0, math.inf
    for motor in range(history.motors):
        its_cost, its_step = motor_cost(history, balance, gap, motor)
        if its_cost < cost:
            best, cost, step, next_cost = motor, its_cost, its_step, cost
        else:
            next_cost = min(next_cost, its_cost)
    return best, cost, step, next_cost


@kernel
def motor_cost(history: History, balance: Balance, gap: Gap, motor: int) -> tuple[float, float]:
    """Of this motor alone being weak, with the inertias' step that suits it best."""
    least, best_step, factors = math.inf, 0.0, history.factors[motor]
    for step in STEPS:
        lost_mps2 = joint_loss_of(history, balance, gap, motor, step) * gap.stretch.thrusts_mps2[motor]
        lost_mps2 = clamp(lost_mps2, 0.0, MAX_LOSS * gap.stretch.thrusts_mps2[motor])
        cost = step * step
        for axis in (ROLL, PITCH, HEAVE):
            value, variance = missing(gap, axis, _inertia(balance, axis, step))
            miss = (value - factors[axis] * lost_mps2) ** 2 / (
                variance + (EFFECT_ERROR[axis] * lost_mps2) ** 2
            )
            cost += miss / (1.0 + miss / MAX_HEAVE_COST) if axis == HEAVE else miss
        if cost < least:
            cost += _yaw_cost(balance, gap, factors[YAW] * lost_mps2, EFFECT_ERROR[YAW] * lost_mps2, step)
        if cost < least:
            least, best_step = cost, step
    return least, best_step


@kernel
def loss_of(history: History, balance: Balance, gap: Gap, motor: int, step: float) -> tuple[float, float]:
    """The share of its thrust that this motor has lost, going by roll and pitch, and its deviation."""
    along = size = variance = 0.0
    for axis in (ROLL, PITCH):
        factor = history.factors[motor, axis]
        value, noise = missing(gap, axis, _inertia(balance, axis, step))
        along, size, variance = (
            along + factor * value,
            size + factor * factor,
            variance + factor * factor * noise,
        )
    size *= gap.stretch.thrusts_mps2[motor]
    return along / size, math.sqrt(variance) / size


@kernel
def yaw_loss_of(history: History, balance: Balance, gap: Gap, motor: int) -> tuple[float, float]:
    """Likewise, going by yaw."""
    value, variance = missing(gap, YAW, balance.inertia[YAW])
    variance += (balance.doubt[YAW] * balance.inertia[YAW] * gap.stretch.response[YAW]) ** 2
    thrust_mps2 = gap.stretch.thrusts_mps2[motor]
    return value * history.factors[motor, YAW] / thrust_mps2, math.sqrt(variance) / thrust_mps2


@kernel
def joint_loss_of(history: History, balance: Balance, gap: Gap, motor: int, step: float) -> float:
    """Going by both, each as far as it is to be trusted."""
    loss, sigma = loss_of(history, balance, gap, motor, step)
    yaw_loss, yaw_sigma = yaw_loss_of(history, balance, gap, motor)
    yaw_variance = yaw_sigma**2 + (EFFECT_ERROR[YAW] * yaw_loss) ** 2
    return loss + (yaw_loss - loss) * sigma**2 / (sigma**2 + yaw_variance)


@kernel
def _yaw_cost(balance: Balance, gap: Gap, expected_mps2: float, error_mps2: float, tilt_step: float) -> float:
    # As far as yaw's inertia is only known from that of roll and pitch, it moves with theirs.
    shared = min(balance.doubt[PITCH] / balance.doubt[YAW], 1.0) ** 2 * tilt_step
    least = math.inf
    for step in STEPS:
        value, variance = missing(gap, YAW, _inertia(balance, YAW, step))
        variance += error_mps2**2
        least = min(least, (step - 0.5 * shared) ** 2 + (value - expected_mps2) ** 2 / variance)
    return least


@kernel
def _inertia(balance: Balance, axis: int, step: float) -> float:
    return balance.inertia[axis] * math.exp(step * balance.doubt[axis])
