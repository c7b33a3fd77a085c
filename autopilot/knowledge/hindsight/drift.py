"""A Kalman filter and smoother for a first-order Markov drift, which starts afresh in each stretch.

    value = loading drift + white noise

Variances are over that of the white noise. They do not depend on the values, so all columns share them.
"""

import math
from typing import NamedTuple

import numpy as np

from autopilot.telemetry.logs.series import Flags, Indices
from kernels.jit import kernel
from kernels.records import Floats


class DriftFilter(NamedTuple):
    """By row."""

    is_known: Flags  # the values of the other rows are not read
    loading: Floats
    kept: Floats  # the share of the drift that lasts from the row before
    foreseen: Floats  # the drift's variance before the row is seen
    total: Floats  # the variance of the row's surprise, or 1 if it is not known


@kernel
def drift_filter(
    times_s: Floats, stretches: Indices, is_known: Flags, loading: Floats, memory_s: float, ratio: float
) -> DriftFilter:
    """`ratio` is the drift's own variance."""
    rows, variance = len(times_s), ratio
    kept, foreseen, total = np.zeros(rows), np.empty(rows), np.ones(rows)
    for row in range(rows):
        if row and stretches[row] == stretches[row - 1]:
            kept[row] = math.exp((times_s[row - 1] - times_s[row]) / memory_s)
        foreseen[row] = ratio + kept[row] ** 2 * (variance - ratio)
        if is_known[row]:
            total[row] += foreseen[row] * loading[row] ** 2
        variance = foreseen[row] / total[row]
    return DriftFilter(is_known, loading, kept, foreseen, total)


@kernel
def whiten(kalman: DriftFilter, columns: Floats) -> float:
    """Replace each column by its surprises, of unit variance. Returns the log of their variances' product."""
    is_known, loading, kept, foreseen, total = kalman
    states, log_product = np.zeros(columns.shape[1:]), 0.0
    for row in range(len(columns)):
        gain, size = foreseen[row] * loading[row] / total[row], 1.0 / math.sqrt(total[row])
        for channel in range(columns.shape[1]):
            for i in range(columns.shape[2]):
                state = kept[row] * states[channel, i]
                surprise = columns[row, channel, i] - loading[row] * state if is_known[row] else 0.0
                states[channel, i], columns[row, channel, i] = state + gain * surprise, size * surprise
        log_product += math.log(total[row])
    return log_product


def smooth(kalman: DriftFilter, values: Floats) -> Floats:
    """Replace values (n, c) by their drift, as Rauch, Tung and Striebel do. Returns its variance."""
    whiten(kalman, values[..., None])
    return _drift_from_surprises(kalman, values)


@kernel
def _drift_from_surprises(kalman: DriftFilter, values: Floats) -> Floats:
    _, loading, kept, foreseen, total = kalman
    variances = foreseen / total
    for row in range(len(values)):
        gain = foreseen[row] * loading[row] / math.sqrt(total[row])
        for channel in range(values.shape[1]):
            lasting = kept[row] * values[row - 1, channel] if row else 0.0
            values[row, channel] = lasting + gain * values[row, channel]
    for row in range(len(values) - 2, -1, -1):
        gain = kept[row + 1] * variances[row] / foreseen[row + 1]
        for channel in range(values.shape[1]):
            values[row, channel] += gain * (values[row + 1, channel] - kept[row + 1] * values[row, channel])
        variances[row] += gain * gain * (variances[row + 1] - foreseen[row + 1])
    return variances
