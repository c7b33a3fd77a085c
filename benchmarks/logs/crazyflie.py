"""The research flights, which are tables, as logs."""

import numpy as np

from autopilot.mavlink import mavlink
from autopilot.telemetry.logs.log import Log, Motors, logged_vehicle, with_rates
from autopilot.telemetry.logs.series import Series, tidy
from autopilot.telemetry.readings import ATTITUDE, IMU, POSITION, THROTTLE
from autopilot.telemetry.state import GRAVITY_MPS2
from benchmarks.logs import DATA

FLIP = np.array([1.0, -1.0, -1.0])  # from forward, left, up
FULL_COMMAND = 65535
# The parts that the data's authors fit, by the timestamp column.
ARPL_SPANS_S = {"log10": [(35, 65)], "log15": [(55, 90)], "log16": [(32, 38), (45, 49)]}
LIFT_M = 3.0  # for those without a height


def _columns(path, *groups):
    with path.open() as file:
        names = file.readline().strip().split(",")
    table = np.loadtxt(
        path, delimiter=",", skiprows=1, usecols=[names.index(n) for group in groups for n in group.split()]
    )
    return np.split(table, np.cumsum([len(group.split()) for group in groups])[:-1], axis=1)


def _log(times_s, force_g, rates_rps, commands, quaternions, motion, has_velocity):
    imu = tidy(times_s, np.column_stack([force_g * FLIP * GRAVITY_MPS2, rates_rps * FLIP]))
    signals = tidy(times_s, commands / FULL_COMMAND)
    step = max(round(0.01 / imu.interval_s), 1)
    streams = {
        IMU: imu,
        ATTITUDE: with_rates(tidy(times_s[::step], quaternions[::step]), imu),
        POSITION: tidy(times_s[::step], motion[::step]),
        THROTTLE: Series(signals.times_s, signals.values.mean(axis=1)),
    }
    vehicle = logged_vehicle(mavlink.MAV_AUTOPILOT_PX4, {}, 1)
    return Log(
        vehicle,
        4,
        streams,
        has_velocity=Series(times_s[:1], np.array([has_velocity])),
        motors=Motors(signals, (0.0, 1.0)),
    )


def arpl(names=tuple(ARPL_SPANS_S)):
    """Those parts, one after the other. They have no attitude or position: it is level, with no velocity."""
    parts, start_s = [], 0.0
    for name in names:
        groups = (
            "timestamp_us",
            "acc.x acc.y acc.z",
            "gyro.x gyro.y gyro.z",
            "motor.m1 motor.m2 motor.m3 motor.m4",
        )
        table = np.hstack(_columns(DATA / f"crazyflie-arpl/{name}.csv", *groups))
        table[:, 0] /= 1e6
        for from_s, to_s in ARPL_SPANS_S[name]:
            parts.append(table[(table[:, 0] >= from_s) & (table[:, 0] < to_s)])
            parts[-1][:, 0] += start_s - from_s
            start_s += to_s - from_s + 10.0
    times_s, force_g, rates_dps, commands = np.split(np.vstack(parts), [1, 4, 7], axis=1)
    level, aloft = (np.tile(row, (len(times_s), 1)) for row in ((1.0, 0, 0, 0), (0, 0, -LIFT_M, 0, 0, 0)))
    return _log(times_s[:, 0], force_g, np.radians(rates_dps), commands, level, aloft, False)


def nanobench(name):
    groups = (
        "t",
        "imu_acc_x imu_acc_y imu_acc_z",
        "imu_gyro_x imu_gyro_y imu_gyro_z",
        "qw qx qy qz",
        "px py pz vx vy vz",
    )
    motors = " ".join(f"motor_motor_m{motor}" for motor in range(1, 5))
    times_s, force_g, rates, turns, motion, commands, volts = _columns(
        DATA / f"crazyflie-nanobench/{name}.csv", *groups, motors, "pwr_pm_vbat"
    )
    times_s = times_s[:, 0] - times_s[0, 0]
    log = _log(times_s, force_g, rates, commands, turns * (1.0, *FLIP), motion * np.tile(FLIP, 2), True)
    log.voltage_v = tidy(times_s, volts[:, 0])
    return log
