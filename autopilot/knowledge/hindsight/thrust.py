"""Thrust from a command, which is either the throttle or the motors' own signals."""

import math
from dataclasses import dataclass

import numpy as np

from autopilot.knowledge.hindsight.regression import TUNING_ROUNDS, Problem, Solution, regress
from autopilot.knowledge.hindsight.rows import Rows
from autopilot.knowledge.model import MAX_LIFT_SPEED_MPS
from autopilot.knowledge.thrust import MAX_LAG_S, MAX_LAGGED_INTERVAL_S, PRIOR_LAG_S
from autopilot.telemetry.logs.series import Indices, window_means
from autopilot.telemetry.state import GRAVITY_MPS2
from kernels.jit import kernel
from kernels.records import Floats

# With d the lagged command's relative change, the terms are d + d^2; d^2, whose coefficient is -g for a curve
# through zero; the change of d with the lag, and with a delay before it; the airflow's terms of
# `autopilot.knowledge.model`; the square of a climb through the air; d times the inflow; and the voltage.
SLOPE, BEND, LAG, DELAY, INFLOW, AXIAL_DRAG, LIFT, LIFT_FADE, CLIMB, LOADED_INFLOW, BATTERY = range(11)
PRIORS = np.array(
    [
        (1.35 * GRAVITY_MPS2, 5.0),
        (-GRAVITY_MPS2, 2.0),
        (0.0, 0.8),
        (0.0, 0.15),
        (0.3, 0.5),
        (0.005, 0.03),
        (0.006, 0.005),
        (-0.00018, 0.0002),
        (0.0, 0.05),
        (0.1, 0.3),
        (1.2 * GRAVITY_MPS2, GRAVITY_MPS2),
    ]
)
ROUNDS = 4
# A quicker drift would leave only the quickest changes to fit, which no first-order lag describes well.
MAX_WANDER = 0.5
MIN_LAG_S, MAX_DELAY_SHARE, MIN_SLOPE_MPS2 = 1e-3, 0.5, 3.0
# RMS of the commanded thrust about its mean over twice this. Feedback that merely cancels gusts is less.
MIN_ACTIVITY_MPS2, ACTIVITY_S = 0.3, 1.5
FEEDBACK_SHARE = 0.3  # of the error, that may come back as a command within one row
# Of the slope: what the model's form gets wrong, and for each second between samples, what they miss.
FORM_SHARE, SLOW_SHARE_PER_S = 0.02, 0.4


@dataclass(frozen=True)
class ThrustFit:
    """Pairs are a value and its standard deviation. Arrays are by stretch."""

    solution: Solution
    hover: tuple[Floats, Floats]  # the command, in still air and at the stretch's mean voltage
    exponent: tuple[Floats, Floats]  # there: the relative change of thrust over that of the command
    lag_s: tuple[float, float]  # to 63 % of a step, which includes any delay
    battery: tuple[float, float]  # the relative rise of the command that a relative fall of the voltage takes
    driven_s: float  # in which the command did more than answer gusts
    spread: float  # of the command at those times, as a share of it
    thrust_mps2: Floats  # as modelled, for each row, without the drift


def fit_thrust(rows: Rows, commands: Floats, air_mps: Floats, voltage: Floats) -> ThrustFit:
    """`commands` has a row for each sample, and a column for each motor or only one.

    `voltage` is the relative change from the mean of each stretch.
    """
    bases = rows.stretch_means(rows.mean(commands.mean(axis=1))).clip(0.01)
    thrust_mps2 = -rows.force_mps2[:, 2]
    sink_mps, edgewise_mps = air_mps[:, 2], np.hypot(*air_mps[:, :2].T).clip(max=MAX_LIFT_SPEED_MPS)
    terms = np.empty((len(sink_mps), len(PRIORS)))
    terms[:, INFLOW], terms[:, AXIAL_DRAG] = sink_mps, sink_mps * np.linalg.norm(air_mps, axis=1)
    terms[:, LIFT], terms[:, LIFT_FADE] = edgewise_mps**2, edgewise_mps**2 * edgewise_mps
    terms[:, CLIMB], terms[:, BATTERY] = -(sink_mps.clip(max=0.0) ** 2), voltage

    coefficients, lag_s, delay_s = PRIORS[:, 0].copy(), PRIOR_LAG_S, 0.0
    noise = None
    for round_ in range(1, ROUNDS + 1):
        _lag(rows.sample_times_s, commands, rows.starts, bases[rows.stretches], lag_s, delay_s, terms)
        d, squares = terms[:, SLOPE].copy(), terms[:, BEND].copy()
        terms[:, SLOPE], terms[:, LOADED_INFLOW] = d + squares, d * sink_mps
        change_mps2 = PRIORS[SLOPE, 0] * (d - window_means(rows.times_s, d, -ACTIVITY_S, ACTIVITY_S))
        is_driven = window_means(rows.times_s, change_mps2**2, -ACTIVITY_S, ACTIVITY_S) > MIN_ACTIVITY_MPS2**2
        prior, slope = PRIORS[:, 0].copy(), max(coefficients[SLOPE], MIN_SLOPE_MPS2)
        prior[LAG], prior[DELAY] = slope * (PRIOR_LAG_S - lag_s), -slope * delay_s
        coefficients[LAG] = coefficients[DELAY] = 0.0
        problem = Problem(
            rows.times_s,
            rows.stretches,
            rows.usable,
            terms[:, None],
            thrust_mps2[:, None],
            np.ones_like(d),
            prior,
            PRIORS[:, 1].copy(),
            is_driven,
            INFLOW,
            MAX_WANDER,
        )
        solution = regress(problem, coefficients, noise)
        noise = solution.noise if round_ >= TUNING_ROUNDS else None
        coefficients = solution.coefficients.copy()
        slope = max(coefficients[SLOPE], MIN_SLOPE_MPS2)
        # The two are hard to tell apart, so the limits of one go to the other.
        total_s = float(
            np.clip(lag_s + delay_s + (coefficients[LAG] + coefficients[DELAY]) / slope, MIN_LAG_S, MAX_LAG_S)
        )
        delay_s = float(np.clip(delay_s + coefficients[DELAY] / slope, 0.0, MAX_DELAY_SHARE * total_s))
        lag_s = total_s - delay_s

    modelled_mps2 = terms @ coefficients + solution.levels[rows.stretches, 0]
    # The estimator's velocity shows what the accelerometer makes of gravity, so its bias and noise cancel.
    gravity_mps2 = rows.sink_rate_mps2 - np.einsum("ni,ni->n", rows.force_mps2, rows.axes[:, :, 2])
    lacks_mps2 = gravity_mps2 - (thrust_mps2 - terms @ coefficients)  # at the base command
    bend_mps2, lacking_mps2 = slope + coefficients[BEND], rows.stretch_means(lacks_mps2)
    slopes = np.sqrt((slope**2 + 4.0 * bend_mps2 * lacking_mps2).clip(MIN_SLOPE_MPS2**2))
    d = (2.0 * lacking_mps2 / (slope + slopes)).clip(-0.8, 4.0)
    gradients = -np.column_stack([rows.stretch_means(term) for term in terms.T])
    gradients[:, SLOPE] += d + d * d
    gradients[:, BEND] += d * d
    hover_sigma = np.hypot(solution.sigma(gradients), rows.stretch_errors(lacks_mps2)) / slopes
    gradients[:] = 0.0
    gradients[:, SLOPE], gradients[:, BEND] = 1.0 + 2.0 * d, 2.0 * d
    # The less the commands explain, the more of them may be the firmware's answer to noise.
    doubt = FEEDBACK_SHARE * (1.0 - solution.skill) / max(solution.skill, 1e-3)
    doubt = math.hypot(doubt, FORM_SHARE, SLOW_SHARE_PER_S * rows.sample_interval_s)
    slope_sigma = np.hypot(solution.sigma(gradients), min(doubt, 1.0) * slopes)
    battery, gradient = coefficients[BATTERY] / slope, np.zeros(len(PRIORS))
    gradient[BATTERY], gradient[SLOPE] = 1.0 / slope, -battery / slope
    return ThrustFit(
        solution,
        (bases * (1.0 + d), bases * hover_sigma),
        (slopes * (1.0 + d) / GRAVITY_MPS2, slope_sigma * (1.0 + d) / GRAVITY_MPS2),
        (total_s, float(solution.sigma(np.eye(len(PRIORS))[[LAG, DELAY]].sum(axis=0))) / slope),
        (float(battery), float(solution.sigma(gradient))),
        rows.duration_s(is_driven & rows.usable),
        float(np.sqrt(squares[is_driven & rows.usable].sum() / max(int((is_driven & rows.usable).sum()), 1))),
        modelled_mps2,
    )


@kernel
def _lag(
    times_s: Floats,
    commands: Floats,
    starts: Indices,
    bases: Floats,
    lag_s: float,
    delay_s: float,
    terms: Floats,
) -> None:
    """Fill in each row's means of d, of d^2, and of the change of d with the lag and with the delay.

    Commands run straight from one sample to the next. Where those are far apart, neither can be seen.
    """
    motors, before = commands.shape[1], 0
    last, lagged, change = commands[0].copy(), commands[0].copy(), np.zeros(motors)
    for row, start in enumerate(starts):
        stop = starts[row + 1] if row + 1 < len(starts) else len(times_s)
        total = squares = by_lag = by_delay = 0.0
        for sample in range(start, stop):
            dt_s = times_s[sample] - times_s[sample - 1] if sample else math.inf
            while before + 2 < len(times_s) and times_s[before + 1] < times_s[sample] - delay_s:
                before += 1
            share = max(times_s[sample] - delay_s - times_s[before], 0.0) / (
                times_s[before + 1] - times_s[before]
            )
            kept = math.exp(-dt_s / lag_s)
            for i in range(motors):
                command = commands[before, i] + share * (commands[before + 1, i] - commands[before, i])
                if dt_s > MAX_LAGGED_INTERVAL_S:
                    command = lagged[i] = commands[sample, i]
                    change[i] = 0.0
                else:
                    rate = (command - last[i]) / dt_s
                    behind = lagged[i] - last[i] + rate * lag_s
                    lagged[i] = command - rate * lag_s + kept * behind
                    change[i] = kept * (change[i] + rate + behind * dt_s / lag_s**2) - rate
                last[i], d = command, lagged[i] / bases[row] - 1.0
                total, squares = total + d, squares + d * d
                by_lag, by_delay = by_lag + change[i], by_delay + (lagged[i] - command) / lag_s
        count = motors * (stop - start)
        terms[row, SLOPE], terms[row, BEND] = total / count, squares / count
        terms[row, LAG], terms[row, DELAY] = by_lag / (count * bases[row]), by_delay / (count * bases[row])
