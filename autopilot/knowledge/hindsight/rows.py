"""A log's samples in flight, averaged over a tenth of a second as the learner's experiences are."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from autopilot.knowledge.judge import (
    MAX_RATE_RPS,
    MAX_THROTTLE,
    MIN_HEIGHT_M,
    MIN_THROTTLE,
    MIN_THROTTLE_SHARE,
    MIN_UPRIGHT,
)
from autopilot.telemetry.logs.feed import Samples
from autopilot.telemetry.logs.flights import flight_at
from autopilot.telemetry.logs.series import Flags, Indices, Series, window_means
from kernels.geometry import quaternion, to_world
from kernels.jit import kernel
from kernels.records import Floats

ROW_S = 0.1
ALIKE_S, MIN_SPANS, SLOWER_PART = (
    2.0,
    2.5,
    2.0,
)  # either side; a variance is raised for what is slower than that
EDGE_S = 1.5  # at each end of a flight, in which the ground may bear some of the weight
LOW_SHARE = 0.5  # of its usual height, from which a flight that is mostly near the ground is learned
MAX_CLIPPED_SHARE = 0.3  # an accelerometer that clips more often than this is all that there is


@dataclass(frozen=True)
class Rows:
    sample_times_s: Floats
    sample_throttle: Floats
    starts: Indices  # the first sample of each row
    times_s: Floats
    flights: Indices
    stretches: Indices  # a flight, or its part between two changes of payload
    force_mps2: Floats  # in body axes
    axes: Floats  # (n, 3, 3): the body's x, y and z in world axes
    velocity_mps: Floats  # without what is not valid
    sink_rate_mps2: Floats
    throttle: Floats
    has_velocity: Flags
    is_low: Flags
    left_out: dict[str, Flags]  # by reason
    usable: Flags

    def mean(self, values: Floats) -> Floats:
        """From a value for each sample."""
        return _means(values, self.starts)

    def stretch_means(self, values: Floats | Flags) -> Floats:
        """Over the usable rows of each stretch. 0 for a stretch without any."""
        sums = np.bincount(self.stretches, np.where(self.usable, values, 0.0))
        return sums / np.maximum(np.bincount(self.stretches, self.usable), 1.0)

    def stretch_errors(self, values: Floats) -> Floats:
        """The standard errors of those means, for values that are alike for a few seconds."""
        about = np.where(self.usable, values - self.stretch_means(values)[self.stretches], 0.0)
        smooth = window_means(self.times_s, about, -ALIKE_S, ALIKE_S)
        spans = np.bincount(self.stretches, self.usable) * self.interval_s / (2.0 * ALIKE_S)
        # Too short a stretch shows nothing of how its mean scatters.
        variances = np.where(spans > MIN_SPANS, self.stretch_means(smooth**2), self.stretch_means(about**2))
        return np.sqrt(SLOWER_PART * variances / np.maximum(spans - 1.0, 1.0))

    @cached_property
    def interval_s(self) -> float:
        return Series(self.times_s, self.times_s).interval_s

    @cached_property
    def sample_interval_s(self) -> float:
        return Series(self.sample_times_s, self.sample_times_s).interval_s

    def duration_s(self, flags: Flags) -> float:
        """Of the rows with this flag."""
        return float(flags.sum() * self.interval_s)

    def without(self, reason: str, spans_s: Iterable[tuple[float, float]]) -> Self:
        flags = np.zeros_like(self.usable)
        for span_s in spans_s:
            flags[slice(*np.searchsorted(self.times_s, span_s))] = True
        flags &= self.usable
        return replace(self, left_out=self.left_out | {reason: flags}, usable=self.usable & ~flags)

    def part(self, first: int, stop: int, unknown_from: int) -> Self:
        """Some of the rows, of which the last have lost their force."""
        samples = slice(self.starts[first], self.starts[stop] if stop < len(self.starts) else None)
        fields: dict[str, Any] = {
            name: value[samples if name.startswith("sample_") else slice(first, stop)].copy()
            for name, value in vars(self).items()
            if isinstance(value, np.ndarray)
        }
        for name in ("starts", "stretches"):
            fields[name] -= fields[name][0]
        for name in ("force_mps2", "usable"):
            fields[name][unknown_from - first :] = 0
        return replace(self, left_out={}, **fields)

    def split(self, times_s: Iterable[float]) -> Self:
        """With a new stretch from each of these times."""
        numbers = self.stretches + np.searchsorted(sorted(times_s), self.times_s, "right")
        return replace(self, stretches=np.unique(numbers, return_inverse=True)[1])


def gather(samples: Samples, flights_s: Floats, has_velocity: Flags) -> Rows:
    """From the samples within the flights, of which there must be two. `has_velocity` is for each."""
    sample_times_s = samples["time_s"].copy()
    starts = np.flatnonzero(np.diff(np.floor(sample_times_s / ROW_S), prepend=-np.inf))

    def mean(field: str) -> Floats:
        return _means(samples[field], starts)

    times_s, throttle, velocity_mps = mean("time_s"), mean("throttle"), mean("velocity_mps")
    flights = flight_at(flights_s, sample_times_s[starts])
    axes = _axes(samples["attitude"], starts)
    has_velocity = np.logical_and.reduceat(has_velocity, starts)
    velocity_mps[~has_velocity, :2] = 0.0

    since_s, until_s = np.abs(times_s[:, None] - flights_s[flights]).T
    height_m, floor_m = np.abs(mean("height_m")), np.full(len(flights_s), MIN_HEIGHT_M)
    for number, heights_m in zip(
        np.unique(flights), np.split(height_m, np.flatnonzero(np.diff(flights)) + 1)
    ):
        if (usual_m := np.median(heights_m)) < MIN_HEIGHT_M:
            floor_m[number] = LOW_SHARE * usual_m
    is_clipped = mean("clipped") > 0.0
    reasons = {
        "near the ground": (height_m < floor_m[flights]) | (np.minimum(since_s, until_s) < EDGE_S),
        "gaps": mean("complete") < 1.0,
        "upset": (axes[:, 2, 2] < MIN_UPRIGHT) | (np.linalg.norm(mean("rate_rps"), axis=1) > MAX_RATE_RPS),
        "throttle at a limit": (throttle > MAX_THROTTLE)
        | (throttle < max(MIN_THROTTLE, MIN_THROTTLE_SHARE * np.median(throttle))),
        "clipping": is_clipped & (is_clipped.mean() < MAX_CLIPPED_SHARE),
    }
    usable = np.ones(len(starts), bool)
    for flags in reasons.values():
        flags &= usable
        usable &= ~flags
    return Rows(
        sample_times_s,
        samples["throttle"].copy(),
        starts,
        times_s,
        flights,
        np.unique(flights, return_inverse=True)[1],
        mean("force_mps2"),
        axes,
        velocity_mps,
        _means(np.gradient(samples["velocity_mps"][:, 2], sample_times_s), starts),
        throttle,
        has_velocity,
        height_m < MIN_HEIGHT_M,
        reasons,
        usable,
    )


def _means(values: Floats, starts: Indices) -> Floats:
    return (np.add.reduceat(values, starts, dtype=np.float64).T / np.diff(starts, append=len(values))).T


@kernel
def _axes(attitudes: Floats, starts: Indices) -> Floats:
    axes = np.zeros((len(starts), 3, 3))
    for row, start in enumerate(starts):
        stop = starts[row + 1] if row + 1 < len(starts) else len(attitudes)
        for attitude in attitudes[start:stop]:
            for i, unit in enumerate(((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0))):
                for j, value in enumerate(to_world(quaternion(attitude), unit)):
                    axes[row, i, j] += value / (stop - start)
    return axes
