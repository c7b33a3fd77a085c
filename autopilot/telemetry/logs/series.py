"""Whole-log time series, and the ways to move them from one clock's ticks to another's."""

import math
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from kernels.jit import kernel
from kernels.records import Floats

Flags: TypeAlias = NDArray[np.bool_]
Indices: TypeAlias = NDArray[np.intp]

MAX_VALUE = 1e9
MAX_STRAY_S = 1.5  # of one timestamp from both of its neighbours'. Less than what passes for a reboot


class Series(NamedTuple):
    """Times rise. `values` has a row for each."""

    times_s: Floats
    values: NDArray[Any]

    @property
    def interval_s(self) -> float:
        """The usual one."""
        return float(np.median(np.diff(self.times_s[:100_000]))) if len(self.times_s) > 1 else np.inf

    def where(self, kept: Flags | Indices | slice) -> "Series":
        return Series(self.times_s[kept], self.values[kept])

    def within(self, limits: float | tuple[float, ...]) -> "Series":
        """Without the rows that have a NaN, or a value beyond its column's limit."""
        if not self.values.size:
            return self
        columns = self.values.reshape(len(self.values), -1)
        bounds = np.resize(limits, columns.shape[1])
        if max(columns.max(), -columns.min()) <= bounds.min():
            return self
        return self.where((np.abs(columns) <= bounds).all(axis=1))

    def held(self, times_s: Floats, before: float) -> NDArray[Any]:
        """The last value at each time, or `before` until the first."""
        return np.append(before, self.values)[np.searchsorted(self.times_s, times_s, "right")]

    def linear(self, times_s: Floats) -> Floats:
        if self.values.ndim == 1:
            return np.interp(times_s, self.times_s, self.values)
        return np.column_stack([np.interp(times_s, self.times_s, column) for column in self.values.T])

    def cubic(self, times_s: Floats) -> Floats:
        """Straight lines between samples at 10 Hz would take an eighth off a wave of 2 Hz."""
        place = np.interp(times_s, self.times_s, np.arange(len(self.times_s)))
        first = place.astype(np.intp)
        share = (place - first).reshape(-1, *(1,) * (self.values.ndim - 1))
        a, b, c, d = (self.values.take(first + step, axis=0, mode="clip") for step in range(-1, 3))
        return b + share * (
            c
            - b
            + (share - 1.0) * ((2.0 - share) * (a - 2.0 * b + c) + (1.0 + share) * (b - 2.0 * c + d)) / 6.0
        )


NOTHING = Series(np.empty(0), np.empty(0))


def tidy(times_s: Floats, *columns: NDArray[Any]) -> Series:
    """Without the rows that are not finite, or whose time is corrupt or overtaken."""
    with np.errstate(invalid="ignore"):  # damage can leave signalling NaNs
        values = np.asarray(columns[0], np.float64) if len(columns) == 1 else np.array(columns, np.float64).T
    series = Series(times_s, values).within(MAX_VALUE)
    if not np.isfinite(series.times_s).all():
        series = series.where(np.isfinite(series.times_s))
    if (np.diff(series.times_s) > 0.0).all():
        return series
    series = series.where(~strays(series.times_s))
    return series.where(series.times_s > np.append(-np.inf, np.maximum.accumulate(series.times_s)[:-1]))


def strays(times_s: Floats) -> Flags:
    """Timestamps that are far from the median of the five around them."""
    found = np.zeros(len(times_s), bool)
    jumps = np.flatnonzero(np.abs(np.diff(times_s)) > MAX_STRAY_S)
    if len(jumps):
        suspects = np.union1d(jumps, jumps + 1)
        usual_s = np.median(sliding_window_view(np.pad(times_s, 2, "edge"), 5)[suspects], axis=1)
        found[suspects] = np.abs(times_s[suspects] - usual_s) > MAX_STRAY_S
    return found


def runs(flags: Flags) -> Indices:
    """The start and stop of each run of True, shape (n, 2)."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)


def lasting(times_s: Floats, flags: Flags, duration_s: float) -> Indices:
    """The runs of at least this long."""
    found = runs(flags)
    return found[times_s[found[:, 1] - 1] - times_s[found[:, 0]] >= duration_s]


def window_means(times_s: Floats, values: Floats, from_s: float, to_s: float) -> Floats:
    """For each row, the mean of the rows from `from_s` to `to_s` after it. NaN where there are none."""
    columns = np.array(values, np.float64, order="C").reshape(len(values), -1)
    return _window_means(np.ascontiguousarray(times_s), columns, from_s, to_s).reshape(values.shape)


@kernel
def _window_means(times_s: Floats, values: Floats, from_s: float, to_s: float) -> Floats:
    means, sums, start, stop = np.empty_like(values), np.zeros(values.shape[1]), 0, 0
    for row, time_s in enumerate(times_s):
        while stop < len(times_s) and times_s[stop] <= time_s + to_s:
            for i in range(len(sums)):
                sums[i] += values[stop, i]
            stop += 1
        while start < stop and times_s[start] < time_s + from_s:
            for i in range(len(sums)):
                sums[i] -= values[start, i]
            start += 1
        for i in range(len(sums)):
            means[row, i] = sums[i] / (stop - start) if stop > start else math.nan
    return means
