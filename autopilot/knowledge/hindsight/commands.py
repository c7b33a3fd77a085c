"""The inputs of the thrust fits, at the times of the samples and rows."""

import numpy as np

from autopilot.knowledge.hindsight.rows import Rows
from autopilot.telemetry.logs.log import MAX_FILLED_GAP_S, Motors
from autopilot.telemetry.logs.series import Series, window_means
from autopilot.telemetry.samples import COMMAND_SPAN_S, MAX_INTERVAL_S
from kernels.records import Floats

VOLTAGE_S = 10.0  # either side, over which it is averaged
SAG_S = 5.0  # the quicker changes than this show how it sags under load
MIN_VOLTAGE_V = 2.0
MIN_COVERED_SHARE = 0.9


def throttle_commands(rows: Rows) -> Floats:
    """A sample holds the mean since the one before, which belongs half-way between them."""
    late_s = 0.5 * np.diff(rows.sample_times_s, prepend=-np.inf).clip(max=COMMAND_SPAN_S)
    return np.interp(rows.sample_times_s, rows.sample_times_s - late_s, rows.sample_throttle)[:, None]


def motor_commands(rows: Rows, motors: Motors, throttle: Floats) -> Floats | None:
    """From 0 to 1 along the firmware's thrust curve. None if they do not cover the flights."""
    logged, (start, end) = motors.commands, motors.curve_range or (0.0, 1.0)
    if not _covers(logged, rows):
        return None
    times_s = rows.sample_times_s
    if logged.interval_s < 0.75 * rows.sample_interval_s:
        # As the accelerometer's samples are, these are means.
        half_s = 0.5 * min(rows.sample_interval_s, COMMAND_SPAN_S)
        logged = Series(logged.times_s, window_means(*logged, -half_s, half_s))
        return (logged.linear(times_s) - start) / (end - start)
    signals = logged.cubic(times_s) if logged.interval_s < MAX_FILLED_GAP_S else logged.linear(times_s)
    # What the throttle did between two rows of outputs, the motors did too.
    seen = Series(logged.times_s, np.interp(logged.times_s, times_s, throttle[:, 0]))
    between = seen.cubic(times_s) if logged.interval_s < MAX_FILLED_GAP_S else seen.linear(times_s)
    signals += (throttle[:, 0] - between)[:, None] * signals.mean(axis=1).std() / max(between.std(), 1e-9)
    return (signals - start) / (end - start)


def resting_voltage_v(rows: Rows, logged: Series) -> Floats | None:
    """For each row, as it would be under the flight's mean load. The sag is part of the thrust curve."""
    logged = logged.where(logged.values > MIN_VOLTAGE_V)
    if not _covers(logged, rows):
        return None
    values = np.column_stack([logged.linear(rows.times_s), rows.throttle])
    # The load as the battery's own reports saw it.
    values[:, 1] = np.interp(
        rows.times_s, logged.times_s, np.interp(logged.times_s, rows.times_s, rows.throttle)
    )
    quick = (values - window_means(rows.times_s, values, -SAG_S, SAG_S))[rows.usable]
    sag_v = min(float(quick[:, 0] @ quick[:, 1]) / max(float(quick[:, 1] @ quick[:, 1]), 1e-12), 0.0)
    resting_v = values[:, 0] - sag_v * (values[:, 1] - rows.stretch_means(values[:, 1])[rows.stretches])
    sums = window_means(
        rows.times_s, np.column_stack([resting_v * rows.usable, rows.usable]), -VOLTAGE_S, VOLTAGE_S
    )
    return np.where(sums[:, 1] > 0.0, sums[:, 0] / sums[:, 1].clip(1e-9), resting_v)


def _covers(series: Series, rows: Rows) -> bool:
    after = np.searchsorted(series.times_s, rows.times_s[rows.usable])
    gaps_s = np.diff(series.times_s, prepend=-np.inf, append=np.inf)[after]
    return bool(np.mean(gaps_s < 2.0 * MAX_INTERVAL_S) > MIN_COVERED_SHARE)
