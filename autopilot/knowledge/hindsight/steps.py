"""Lasting changes in a series of rows."""

import numpy as np

from autopilot.knowledge.hindsight.rows import Rows
from autopilot.telemetry.logs.series import Flags, runs, window_means
from kernels.records import Floats

BEFORE_S, AFTER_S = 6.0, 3.0
MIN_COVER, MIN_FILLED = 0.5, 0.7  # the share of each window that is usable, and that has rows at all
LASTING_SHARE = 0.6  # of a change, that is still there in the span after
MIN_SIGMAS = 5.0
SIGMAS_PER_MEDIAN = 1.48


def changes(rows: Rows, values: Floats) -> tuple[Floats, Flags]:
    """For each row and column, the change from before it, or 0 if that is unknown; and whether it lasts."""
    weighted = np.column_stack([values * rows.usable[:, None], rows.usable])
    means = []
    for from_s, to_s in ((-BEFORE_S, -1e-6), (0.0, AFTER_S), (AFTER_S, 2.0 * AFTER_S)):
        sums = window_means(rows.times_s, weighted, from_s, to_s)
        means.append(sums[:, :-1] / np.where(sums[:, -1:] > MIN_COVER, sums[:, -1:], np.nan))
    first, second = np.nan_to_num(means[1] - means[0]), np.nan_to_num(means[2] - means[0])
    return first * _is_inside(rows)[:, None], first * second > LASTING_SHARE * first**2


def peaks(rows: Rows, steps: Floats, counts: Flags, least: float) -> list[int]:
    """The rows at which the changes that count peak above `least`, and far above this log's usual ones."""
    usual = SIGMAS_PER_MEDIAN * np.median(np.abs(steps[steps != 0.0])) if steps.any() else 0.0
    sizes = np.abs(steps * counts).max(axis=1)
    found: list[int] = []
    for start, stop in runs(sizes > max(least, MIN_SIGMAS * usual)):
        row = int(start + sizes[start:stop].argmax())
        if not found or rows.times_s[row] - rows.times_s[found[-1]] > BEFORE_S:
            found.append(row)
    return found


def _is_inside(rows: Rows) -> Flags:
    """Whether the windows lie within the row's own flight, and the log has no hole in them."""
    own = np.arange(len(rows.times_s))
    earliest = np.searchsorted(rows.times_s, rows.times_s - BEFORE_S)
    latest = np.searchsorted(rows.times_s, rows.times_s + 2.0 * AFTER_S) - 1
    shares = np.minimum((own - earliest) / BEFORE_S, (latest + 1 - own) / (2.0 * AFTER_S)) * rows.interval_s
    return (rows.flights[earliest] == rows.flights[latest]) & (shares > MIN_FILLED)
