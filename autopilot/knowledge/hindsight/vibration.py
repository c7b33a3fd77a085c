"""How much the accelerometer is shaken in flight."""

import math

import numpy as np

from autopilot.knowledge.estimate import Estimate
from autopilot.knowledge.hindsight.regression import BLOCKS, SMALL_SAMPLE
from autopilot.knowledge.thrust import MAX_LAGGED_INTERVAL_S
from autopilot.telemetry.logs.log import Log
from autopilot.telemetry.logs.series import Series
from autopilot.telemetry.readings import IMU
from kernels.records import Floats


def vibration_mps2(log: Log, flight_s: Floats) -> Estimate | None:
    """RMS of all three axes together: ArduCopter's own measure, or else the jitter of the logged samples."""
    squares = _during(log.vibration_mps2, flight_s).values ** 2
    if not squares.any():
        imu = _during(log.streams[IMU], flight_s)
        if imu.interval_s > MAX_LAGGED_INTERVAL_S:
            return None  # manoeuvres would pass for it
        bends = np.diff(imu.values[:, :3], 2, axis=0)
        squares = np.einsum("ni,ni->n", bends, bends) / 6.0
    if len(squares) < BLOCKS:
        return None
    # Medians, so that a crash is not vibration.
    levels = np.sqrt([block.mean() for block in np.array_split(squares, BLOCKS)])
    middle = float(np.median(levels))
    sigma = (
        math.sqrt(math.pi / 2.0 / BLOCKS) * SMALL_SAMPLE * float(levels.clip(max=2.0 * middle).std(ddof=1))
    )
    return Estimate.around(middle, sigma, floor=0.0)


def _during(series: Series, flight_s: Floats) -> Series:
    return series.where(slice(*np.searchsorted(series.times_s, flight_s)))
