"""The next second's specific force from its commands and velocity, fitted on the past only.

python -m benchmarks.logs.forecast

Over the second half of each clean window, every second is predicted by fits that have not been given its
accelerometer. The baseline is a least-squares refit on the last 20 s, or 60 s of a telemetry log: along z a
constant and the mean lagged squared motor command, and along x a constant, the body's velocity and two terms
for the wind, with a ridge of 1. It has the best of several lags, chosen afterwards.
"""

from itertools import pairwise

import numpy as np

from autopilot.drivers.logs import prepare, rows_in
from autopilot.knowledge.hindsight.forecast import forecast
from autopilot.telemetry.logs.feed import align
from autopilot.telemetry.logs.files import open_log
from autopilot.telemetry.logs.series import Series
from autopilot.telemetry.readings import IMU, POSITION
from benchmarks.logs import DATA, crazyflie, need_data

# The clean window, the baseline's memory, and its figures for z and x in ../shared/data/README.md.
CASES = {
    "ulg/px4_v1.15b_fast_quad_cut.ulg": ((4, 66), 20, (1.77, 0.65)),
    "ulg/px4_v1.16_hover.ulg": ((8, 58), 20, (0.09, 0.10)),
    "bin/copter3.3_log171_crash.bin": ((76, 224), 20, (0.66, 0.32)),
    "tlog/dronekit_flight.tlog": ((600, 720), 60, (0.67, 0.30)),
    "tlog/copter4_20211202.tlog": ((40, 455), 60, (0.49, 0.32)),
    "B3_figure8_fast_rep2": (None, 20, (0.14, 0.03)),
}
LAGS_S = (0.001, 0.03, 0.06, 0.1)
WARM_UP_S = 10.0  # of forecasts before those that are scored
AXES = [2, 0]


def baseline_terms(flown, rows, lag_s, is_held):
    """For z and for x. Inputs are held since their last reading, or else interpolated."""
    times_s = rows.sample_times_s

    def at_samples(series):
        last = np.searchsorted(series.times_s, times_s, "right") - 1
        return series.values[last.clip(0)] if is_held else series.linear(times_s)

    lagged = at_samples(flown.motors.commands).copy()
    for i, kept in enumerate(np.exp(-np.diff(times_s) / lag_s), 1):
        lagged[i] += (lagged[i - 1] - lagged[i]) * kept
    position, forward, ones = flown.log.streams[POSITION], rows.axes[:, 0], np.ones(len(rows.times_s))
    velocity_mps = rows.mean(at_samples(Series(position.times_s, position.values[:, 3:6])))
    return np.column_stack([ones, rows.mean(np.mean(lagged**2, axis=1))]), np.column_stack(
        [ones, (forward * velocity_mps).sum(axis=1), forward[:, :2]]
    )


def refit(terms, targets, past, future, ridge):
    return terms[future] @ np.linalg.solve(
        terms[past].T @ terms[past] + ridge * np.diag([0.0, *[1.0] * (terms.shape[1] - 1)]),
        terms[past].T @ targets[past],
    )


def compare(name):
    """RMS errors along z and x: ours, and the baseline's with held and with interpolated inputs."""
    window_s, memory_s, _ = CASES[name]
    flown = prepare(open_log(DATA / name) if window_s else crazyflie.nanobench(name))
    rows = rows_in(flown, align(flown.readings))
    zero_s = flown.log.streams[IMU].times_s[0]
    from_s, to_s = np.add(window_s, zero_s) if window_s else flown.flights_s[0] + (5.0, -5.0)
    first, edges = (
        np.searchsorted(rows.times_s, from_s),
        np.unique(np.searchsorted(rows.times_s, np.arange((from_s + to_s) / 2, to_s))),
    )
    seconds, actual = list(pairwise(edges)), rows.force_mps2[:, AXES]

    def rms(parts):
        return np.sqrt(np.mean((np.concatenate(parts) - actual[edges[0] : edges[-1]]) ** 2, axis=0))

    def baseline(lag_s, is_held):
        terms, parts = baseline_terms(flown, rows, lag_s, is_held), []
        for start, stop in seconds:
            past = slice(max(first, np.searchsorted(rows.times_s, rows.times_s[start] - memory_s)), start)
            parts.append(
                np.column_stack(
                    [
                        refit(terms[i], actual[:, i], past, slice(start, stop), ridge)
                        for i, ridge in enumerate((1e-9, 1.0))
                    ]
                )
            )
        return rms(parts)

    baselines = [np.min([baseline(lag_s, is_held) for lag_s in LAGS_S], axis=0) for is_held in (True, False)]
    warm_up = np.unique(np.searchsorted(rows.times_s, rows.times_s[edges[0]] - np.arange(1.0, WARM_UP_S)))
    ours = forecast(flown.log, rows, flown.motors, np.union1d(warm_up, edges).tolist())
    return rms([force_mps2[:, AXES] for span, force_mps2, _ in ours if span.start >= edges[0]]), *baselines


def main():
    need_data()
    print(f"{'RMS error, m/s2':42} ours   held  interpolated  published")
    ratios = []
    for name, (*_, published) in CASES.items():
        for axis, (our, *theirs) in zip("zx", np.column_stack([*compare(name), published])):
            ratios.append(our / np.array([*theirs, min(theirs[:2])]))
            print(
                f"{name:38} {axis} {our:6.3f} {theirs[0]:6.3f} {theirs[1]:13.3f} {theirs[2]:10.2f}",
                flush=True,
            )
    for title, column in zip(("held", "interpolated", "published", "the better rerun"), np.transpose(ratios)):
        print(f"Over {title}: geometric mean {np.exp(np.log(column).mean()):.3f}, worst {column.max():.3f}")


if __name__ == "__main__":
    main()
