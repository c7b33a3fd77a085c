"""PX4's on-board log."""

import contextlib
import io
import math
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from pyulog import ULog

from autopilot.errors import BadInput
from autopilot.mavlink import mavlink
from autopilot.telemetry.logs.curves import signal_for
from autopilot.telemetry.logs.log import (
    SEA_LEVEL_KG_PER_M3,
    Log,
    Motors,
    count_motors,
    logged_vehicle,
    with_rates,
)
from autopilot.telemetry.logs.series import NOTHING, Series, tidy
from autopilot.telemetry.readings import ATTITUDE, CLIPPING, IMU, POSITION, THROTTLE, TILT_COMMAND
from autopilot.telemetry.vehicle import Vehicle

MAGIC = b"ULog\x01\x12\x35"
TOPICS = [
    "actuator_controls_0",
    "actuator_motors",
    "actuator_outputs",
    "battery_status",
    "sensor_combined",
    "vehicle_acceleration",
    "vehicle_air_data",
    "vehicle_angular_velocity",
    "vehicle_attitude",
    "vehicle_attitude_setpoint",
    "vehicle_land_detected",
    "vehicle_local_position",
    "vehicle_status",
    "vehicle_thrust_setpoint",
]
ARMED = 2  # of vehicle_status.arming_state
MAX_MOTORS, MAX_PINS = 12, 16
# The mixer's throttle, then what the position loop asks for; each newest first. With the sign of a climb.
THROTTLES = (
    ("vehicle_thrust_setpoint", "xyz[2]", -1.0),
    ("actuator_controls_0", "control[3]", 1.0),
    ("vehicle_attitude_setpoint", "thrust_body[2]", -1.0),
    ("vehicle_attitude_setpoint", "thrust", 1.0),
)
MAX_RETURNS_FROM_END = 10

Topic: TypeAlias = dict[str, NDArray[Any]]


class _File(io.BufferedReader):
    """In damaged definitions, pyulog steps back from the end by more than it read, and circles for ever."""

    def __init__(self, path: Path) -> None:
        super().__init__(io.FileIO(path))
        self._size, self._returns = path.stat().st_size, 0

    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        place = super().seek(offset, whence)
        if whence == io.SEEK_CUR and place - offset == self._size:
            self._returns += 1
            if self._returns > MAX_RETURNS_FROM_END:
                raise EOFError("its definitions have no end")
        return place


def read_ulog(path: Path) -> Log:
    try:
        # pyulog prints its warnings, and what it raises for a damaged header depends on the damage.
        with _File(path) as file, contextlib.redirect_stdout(io.StringIO()):
            ulog = ULog(file, TOPICS)
    except Exception as error:
        raise BadInput(f"the ULog is damaged: {error!r}") from error
    changes = {name: value for _, name, value in ulog.changed_parameters}
    parameters = {
        name: value
        for name, value in (ulog.initial_parameters | changes).items()
        if isinstance(value, int | float) and math.isfinite(value)
    }
    topics: dict[str, Topic] = {name: {} for name in TOPICS}
    topics |= {data.name: data.data for data in reversed(ulog.data_list)}  # the first instance of each
    reported = topics["vehicle_status"].get("system_type", [mavlink.MAV_TYPE_GENERIC_MULTIROTOR])
    motor_count = count_motors(int(parameters.get("MAV_TYPE", reported[-1])))

    imu, (position, has_velocity) = _imu(topics), _position(topics["vehicle_local_position"])
    clipping = _series(topics["sensor_combined"], "accelerometer_clipping")
    densities = _series(topics["vehicle_air_data"], "rho").values / SEA_LEVEL_KG_PER_M3
    return Log(
        _vehicle(ulog, parameters),
        motor_count,
        streams={
            IMU: imu,
            ATTITUDE: with_rates(_series(topics["vehicle_attitude"], *_array("q", 4)), imu),
            POSITION: position,
            THROTTLE: _throttle(topics, bool(parameters.get("MC_BAT_SCALE_EN"))),
            TILT_COMMAND: _series(topics["vehicle_attitude_setpoint"], *_array("q_d", 4)),
            CLIPPING: clipping.where(clipping.values > 0),
        },
        may_fly=_may_fly(topics),
        has_velocity=has_velocity,
        outputs=[
            _filled(data.data, "output", MAX_PINS)
            for data in ulog.data_list
            if data.name == "actuator_outputs"
        ],
        motors=_motors(topics["actuator_motors"], parameters.get("THR_MDL_FAC", 0.0)),
        voltage_v=_series(topics["battery_status"], "voltage_v"),
        density_ratio=float(np.clip(np.median(densities), 0.3, 1.3)) if len(densities) else 1.0,
    )


def _vehicle(ulog: ULog, parameters: dict[str, float]) -> Vehicle:
    vehicle = logged_vehicle(mavlink.MAV_AUTOPILOT_PX4, parameters, parameters.get("MAV_SYS_ID", 1))
    about = ulog.msg_info_dict
    if isinstance(about.get("ver_sw_release"), int):
        vehicle.firmware.version = ulog.get_version_info()[:3]
    with contextlib.suppress(ValueError):
        vehicle.identify(bytes.fromhex(str(about.get("sys_uuid", ""))))
    vehicle.seen_simulated = "SITL" in str(about.get("ver_hw")) or parameters.get("SYS_HITL", 0) > 0
    return vehicle


def _imu(topics: dict[str, Topic]) -> Series:
    """As sampled, or else after the firmware's filters."""
    imu = _series(topics["sensor_combined"], *_array("accelerometer_m_s2", 3), *_array("gyro_rad", 3))
    if len(imu.times_s):
        return imu
    force, rates = (
        _series(topics[f"vehicle_{name}"], *_array("xyz", 3)) for name in ("acceleration", "angular_velocity")
    )
    if not (len(force.times_s) and len(rates.times_s)):
        return NOTHING
    return Series(force.times_s, np.column_stack([force.values, rates.linear(force.times_s)]))


def _position(topic: Topic) -> tuple[Series, Series]:
    """With whether its velocity is valid. An estimator that has only the height may leave the rest NaN."""
    level: Topic = {field: np.nan_to_num(topic[field]) for field in ("x", "y", "vx", "vy") if field in topic}
    if topic.keys() >= {"vx", "v_xy_valid"}:
        level["v_xy_valid"] = (topic["v_xy_valid"] > 0) & np.isfinite(topic["vx"])
    return _series(topic | level, "x", "y", "z", "vx", "vy", "vz"), _series(topic | level, "v_xy_valid")


def _throttle(topics: dict[str, Topic], is_scaled: bool) -> Series:
    for rank, (topic, field, sign) in enumerate(THROTTLES):
        times_s, values = _series(topics[topic], field)
        if len(times_s):
            scale = _series(topics["battery_status"], "scale")
            if is_scaled and rank < 2 and len(scale.times_s):  # the rate loop has made up for the battery
                values = values / np.maximum(scale.linear(times_s), 1.0)
            return Series(times_s, sign * values)
    return NOTHING


def _may_fly(topics: dict[str, Topic]) -> Series:
    arming, landed = (
        _series(topics["vehicle_status"], "arming_state"),
        _series(topics["vehicle_land_detected"], "landed"),
    )
    times_s = np.union1d(arming.times_s, landed.times_s)
    return Series(times_s, (arming.held(times_s, ARMED) == ARMED) & (landed.held(times_s, 0) == 0))


def _motors(topic: Topic, curve: float) -> Motors | None:
    """The topic has each motor's thrust, before the firmware's curve, and NaN for one that is stopped."""
    times_s, thrusts = _filled(topic, "control", MAX_MOTORS)
    if not thrusts.any():
        return None
    thrusts = thrusts[
        :, : np.flatnonzero((thrusts > 0.0).mean(axis=0) >= 0.1 * (thrusts > 0.0).mean())[-1] + 1
    ]
    return Motors(Series(times_s, signal_for(np.clip(thrusts, 0.0, 1.0), curve)), (0.0, 1.0))


def _filled(topic: Topic, name: str, most: int) -> Series:
    """As much of an array as there is, with 0 for NaN."""
    columns = {field: np.nan_to_num(topic[field]) for field in _array(name, most) if field in topic}
    return _series(topic | columns, *columns) if len(columns) > 1 else NOTHING


def _array(name: str, length: int) -> list[str]:
    return [f"{name}[{index}]" for index in range(length)]


def _series(topic: Topic, *fields: str) -> Series:
    """Empty unless the topic has all of these."""
    if not topic.keys() >= {"timestamp", *fields}:
        return NOTHING
    return tidy(topic["timestamp"] * 1e-6, *(topic[field] for field in fields))
