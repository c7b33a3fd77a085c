"""What every reader makes of its file."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from autopilot.errors import BadInput
from autopilot.mavlink import mavlink
from autopilot.telemetry.logs.series import NOTHING, Series
from autopilot.telemetry.readings import READING_WIDTH
from autopilot.telemetry.vehicle import Vehicle
from kernels.records import Floats

MOTOR_COUNTS: dict[int, int | None] = {
    mavlink.MAV_TYPE_TRICOPTER: 3,
    mavlink.MAV_TYPE_QUADROTOR: 4,
    mavlink.MAV_TYPE_HEXAROTOR: 6,
    mavlink.MAV_TYPE_OCTOROTOR: 8,
    mavlink.MAV_TYPE_DECAROTOR: 10,
    mavlink.MAV_TYPE_DODECAROTOR: 12,
    mavlink.MAV_TYPE_GENERIC_MULTIROTOR: None,
}
SEA_LEVEL_KG_PER_M3 = 1.225
SAMPLE_S = 0.02  # the interval of a live link's accelerometer. A quicker one is averaged down to it
MAX_FILLED_GAP_S = 0.25  # between two rows of a slow stream


class Motors(NamedTuple):
    """Commands by motor number, from 0 to 1 over the outputs' range."""

    commands: Series
    # The commands at which the firmware's thrust curve starts and ends. None if the log does not show that.
    curve_range: tuple[float, float] | None


@dataclass
class Log:
    """Times are vehicle times, which go on rising through a reboot."""

    vehicle: Vehicle
    motor_count: int | None
    # By kind of reading, each with that kind's values. Those of IMU may come at any rate.
    streams: dict[int, Series]
    may_fly: Series = NOTHING  # whether it is armed and not landed, by the firmware
    has_velocity: Series = NOTHING  # whether the horizontal velocity is valid; the height always is
    outputs: list[Series] = field(default_factory=list)  # groups of pins, in their drivers' units
    motors: Motors | None = None  # if the log has them by number
    voltage_v: Series = NOTHING
    vibration_mps2: Series = NOTHING  # by the firmware, which sees every sample
    density_ratio: float = 1.0  # of the air, to that at sea level
    reboots_s: list[float] = field(default_factory=list)


def count_motors(mav_type: int) -> int | None:
    """None for a multirotor of unstated size. Any other vehicle is refused."""
    if mav_type not in MOTOR_COUNTS:
        entry = mavlink.enums["MAV_TYPE"].get(mav_type)
        name = entry.name.removeprefix("MAV_TYPE_").replace("_", " ").lower() if entry else f"type {mav_type}"
        raise BadInput(f"the vehicle is not a multirotor ({name})")
    return MOTOR_COUNTS[mav_type]


def logged_vehicle(autopilot: int, parameters: dict[str, float], system_id: float) -> Vehicle:
    """The vehicle of an on-board log, as its heartbeat and parameters would have shown it."""
    heartbeat = mavlink.MAVLink_heartbeat_message(mavlink.MAV_TYPE_QUADROTOR, autopilot, 0, 0, 0, 3)
    header = heartbeat.get_header()
    header.srcSystem, header.srcComponent = int(np.clip(system_id, 1, 255)), mavlink.MAV_COMP_ID_AUTOPILOT1
    vehicle = Vehicle(heartbeat)
    vehicle.firmware.parameters = parameters
    return vehicle


def density_ratio_at(altitudes_m: Floats) -> float:
    """In the standard atmosphere, at the median of these heights above the sea."""
    altitude_m = np.clip(np.median(altitudes_m), -500.0, 9000.0) if len(altitudes_m) else 0.0
    return float((1.0 - 2.2558e-5 * altitude_m) ** 4.2559)


def readings_of(kind: int, times_s: Floats, values: ArrayLike) -> Floats:
    """Values that a kind has beyond these are 0."""
    values = np.atleast_2d(np.transpose(values)).T
    rows = np.zeros((len(times_s), READING_WIDTH))
    rows[:, 0], rows[:, 1], rows[:, 2 : 2 + values.shape[1]] = kind, times_s, values
    return rows


def with_rates(attitude: Series, imu: Series) -> Series:
    """The values of ATTITUDE readings, from quaternions and the gyro."""
    if not len(imu.times_s):
        return NOTHING
    rates_rps = Series(imu.times_s, imu.values[:, 3:]).linear(attitude.times_s)
    return Series(attitude.times_s, np.column_stack([attitude.values, rates_rps]))
