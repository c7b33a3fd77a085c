"""Finds the flights in a log. A land detector may be absent, late, or wrong after a crash."""

import numpy as np

from autopilot.telemetry.logs.log import Log
from autopilot.telemetry.logs.series import Indices, Series, lasting, runs
from autopilot.telemetry.readings import IMU, POSITION, THROTTLE
from autopilot.telemetry.state import GRAVITY_MPS2
from kernels.records import Floats

MIN_FLYING_THROTTLE = 0.03
CLIMBING_MPS = 0.5  # a vehicle that moves up or down as fast as this is not on the ground
# On the ground it weighs what it should, on too little throttle, and does not sink.
IDLE_SHARE, MAX_RESTING_MPS, WEIGHT_TOLERANCE, MIN_REST_S = 0.6, 1.0, 0.2, 1.0
ON_ITS_BACK_G = 0.5  # no rotor pushes that way
MIN_FLIGHT_S, MIN_RISE_M = 3.0, 0.3
MIN_PEAK_SHARE = 1.01  # of the usual throttle. At a steady idle, what rises is only the estimate
ALOFT_M = 2.0  # a log that begins at this height, under power, begins in flight


def find_flights(log: Log) -> Floats:
    """The start and end of each, shape (n, 2)."""
    imu, position, (times_s, throttle) = log.streams[IMU], log.streams[POSITION], log.streams[THROTTLE]
    throttle = throttle.reshape(len(times_s), -1)[:, 0]
    down_m, sink_mps = Series(position.times_s, position.values[:, [2, 5]]).linear(times_s).T
    may_fly = log.may_fly.held(times_s, True) > 0
    if not (is_powered := may_fly & (throttle > MIN_FLYING_THROTTLE)).any():
        return np.empty((0, 2))
    is_climbing = is_powered & (np.abs(sink_mps) > CLIMBING_MPS)
    is_idle = throttle < IDLE_SHARE * np.median(throttle[is_climbing if is_climbing.any() else is_powered])
    force_g = Series(imu.times_s, imu.values[:, :3]).linear(times_s) / GRAVITY_MPS2
    is_resting = is_idle & (np.abs(sink_mps) < MAX_RESTING_MPS)
    is_resting &= np.abs(np.linalg.norm(force_g, axis=1) - 1.0) < WEIGHT_TOLERANCE
    is_resting |= force_g[:, 2] > ON_ITS_BACK_G
    for start, stop in lasting(times_s, is_resting, MIN_REST_S):
        may_fly[start:stop] = False
    may_fly[np.searchsorted(times_s, log.reboots_s).clip(max=len(times_s) - 1)] = False

    flights = []
    for start, stop in runs(may_fly):
        lifting = start + np.flatnonzero(~is_idle[start:stop])
        if len(lifting) and times_s[lifting[-1]] - times_s[lifting[0]] >= MIN_FLIGHT_S:
            was_aloft = lifting[0] == 0 and (-down_m[0] > ALOFT_M or np.ptp(down_m[lifting]) >= MIN_RISE_M)
            has_risen = was_aloft or down_m[lifting[0]] - down_m[lifting].min() >= MIN_RISE_M
            if has_risen and throttle[lifting].max() > MIN_PEAK_SHARE * np.median(throttle[lifting]):
                flights.append((times_s[lifting[0]], times_s[lifting[-1]]))
    return np.array(flights).reshape(-1, 2)


def flight_at(flights_s: Floats, times_s: Floats) -> Indices:
    """The number of the flight at each time, from 0, or -1 outside them."""
    edges = np.searchsorted(flights_s.ravel(), times_s, "right")
    return np.where(edges % 2, edges // 2, -1)
