"""Turns a log into one stream of readings, at a live link's rates, and that into samples."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from autopilot.firmware.motors import MAX_MOTORS, Layout
from autopilot.telemetry.logs.flights import ALOFT_M, flight_at
from autopilot.telemetry.logs.log import MAX_FILLED_GAP_S, SAMPLE_S, Log, Motors, readings_of
from autopilot.telemetry.logs.series import Series
from autopilot.telemetry.readings import (
    ATTITUDE,
    CLIPPING,
    IMU,
    MORE_OUTPUTS,
    OUTPUTS,
    OUTPUTS_PER_READING,
    POSITION,
    ROTOR,
    STATUS,
    THROTTLE,
)
from autopilot.telemetry.samples import CLIPPING_S, MAX_INTERVAL_S, Sample, Senses, sense
from kernels.jit import kernel
from kernels.records import Floats

Samples: TypeAlias = NDArray[Any]

MAX_WATCHED_INTERVAL_S = 0.025  # of the outputs and the attitude, for the watch on the motors to see anything
CLIPPED_S = 0.1  # a log says when, where a live link says only that it happened


def watched_layout(log: Log, motors: Motors | None) -> Layout | None:
    """The layout, if the log is quick enough for the watch that looks after the motors in flight."""
    if (
        not motors
        or max(motors.commands.interval_s, log.streams[ATTITUDE].interval_s) > MAX_WATCHED_INTERVAL_S
    ):
        return None
    layout = log.vehicle.firmware.motor_layout()
    return (
        layout
        if isinstance(layout, Layout) and len(layout.rotors) == motors.commands.values.shape[1]
        else None
    )


def feed(log: Log, flights_s: Floats, motors: Motors | None) -> tuple[Floats, Floats]:
    """The readings, and the time at which each is due."""
    imu = _averaged(log.streams[IMU])
    parts = [(imu.times_s, readings_of(IMU, *imu)), _statuses(log, flights_s)]
    for kind, series in log.streams.items():
        if kind == CLIPPING:
            times_s = series.times_s[np.diff(series.times_s // SAMPLE_S, prepend=-1) > 0]
            parts.append((times_s - CLIPPED_S, readings_of(kind, times_s + CLIPPED_S - CLIPPING_S, 0.0)))
        elif kind != IMU and len(series.times_s):
            if kind == THROTTLE and series.values.ndim == 1:
                series = _filled(_averaged(series), imu.times_s)
            # Each comes as soon as the one before it is past, so that samples lie between two.
            due_s = np.maximum(np.append(-np.inf, series.times_s[:-1]), series.times_s - MAX_INTERVAL_S)
            parts.append((due_s, readings_of(kind, *series)))
    if motors and (layout := watched_layout(log, motors)):
        rotors = [(len(layout.rotors), index, *rotor) for index, rotor in enumerate(layout.rotors)]
        parts.append((np.full(len(rotors), -np.inf), readings_of(ROTOR, np.zeros(len(rotors)), rotors)))
        times_s, commands = motors.commands
        if len(rotors) == MAX_MOTORS:
            parts.append((times_s, readings_of(MORE_OUTPUTS, times_s, commands[:, OUTPUTS_PER_READING:])))
        parts.append((times_s, readings_of(OUTPUTS, times_s, commands[:, :OUTPUTS_PER_READING])))
    due_s, readings = map(np.concatenate, zip(*parts))
    parts.clear()
    order = np.argsort(due_s, kind="stable")
    return readings.take(order, axis=0), due_s[order]


def align(readings: Floats) -> Samples:
    """The samples that the learner makes of these readings."""
    samples = Sample.array(int(np.count_nonzero(readings[:, 0] == IMU)))
    return samples[: _align(Senses.array(1), readings, samples)]


@kernel
def _align(senses: NDArray[Any], readings: Floats, samples: Samples) -> int:
    count = 0
    for row in range(len(readings)):
        if sense(senses[0], readings[row])[1]:
            samples[count] = senses[0].sample
            count += 1
    return count


def _averaged(series: Series) -> Series:
    """Picking every nth would fold vibration down into the band that is learned from."""
    if series.interval_s > 0.75 * SAMPLE_S:
        return series
    starts = np.flatnonzero(np.diff(np.floor(series.times_s / SAMPLE_S), prepend=-np.inf))
    counts = np.diff(starts, append=len(series.times_s))
    return Series(*((np.add.reduceat(part, starts).T / counts).T for part in series))


def _filled(series: Series, times_s: Floats) -> Series:
    """A slow stream, at those of these times that lie close between two of its rows."""
    if series.interval_s < 2.0 * SAMPLE_S or series.interval_s > MAX_FILLED_GAP_S:
        return series
    gaps_s = np.diff(series.times_s, prepend=-np.inf, append=np.inf)[np.searchsorted(series.times_s, times_s)]
    times_s = times_s[gaps_s < MAX_FILLED_GAP_S]
    return Series(times_s, series.cubic(times_s))


def _statuses(log: Log, flights_s: Floats) -> tuple[Floats, Floats]:
    """Between flights it counts as disarmed, so that each has its own ground."""
    changes = log.has_velocity.where(np.diff(log.has_velocity.values > 0, prepend=True))
    edges_s, position = flights_s.copy(), log.streams[POSITION]
    begins_aloft = edges_s[0, 0] <= log.streams[THROTTLE].times_s[0] and -position.values[0, 2] > ALOFT_M
    if begins_aloft:
        edges_s[0, 0] = -np.inf
    times_s = np.union1d(np.append(edges_s, -np.inf), changes.times_s)
    airborne = flight_at(edges_s, times_s) >= 0
    values = np.column_stack([airborne, ~airborne, changes.held(times_s, True) > 0])
    return times_s, readings_of(STATUS, np.zeros(len(times_s)), values)
