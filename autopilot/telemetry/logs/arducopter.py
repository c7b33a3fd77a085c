"""ArduCopter's on-board log, from the names of 3.1 to those of today."""

import math
import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from autopilot.errors import BadInput
from autopilot.mavlink import mavlink
from autopilot.telemetry.logs.dataflash import PLACE, Table
from autopilot.telemetry.logs.log import Log, count_motors, density_ratio_at, logged_vehicle, with_rates
from autopilot.telemetry.logs.series import NOTHING, Series, strays, tidy
from autopilot.telemetry.readings import ATTITUDE, CLIPPING, IMU, POSITION, THROTTLE
from autopilot.telemetry.vehicle import Vehicle, is_position_good
from kernels.geometry import from_euler
from kernels.jit import kernel
from kernels.records import Floats

ESTIMATORS = {3: "XKF", 2: "NKF", 1: "EKF"}  # by AHRS_EKF_TYPE
MESSAGES = (
    *("ATT", "BAT", "CTUN", "CURR", "EV", "GPS", "IMU", "MSG", "PARM", "RATE", "RCOU", "VIBE"),
    *(f"{name}{part}" for name in ESTIMATORS.values() for part in (1, 4)),
)
INSTANCE_COLUMNS = {"IMU": ("I",), "BAT": ("Inst", "Instance"), "VIBE": ("IMU",), "GPS": ("I",)}
ARMED, DISARMED, LANDED, NOT_LANDED = 10, 11, 18, 28  # of EV.Id
# A parameter that only such a vehicle has, for a log that does not name its firmware.
OTHER_VEHICLES = {
    "TECS_TIME_CONST": mavlink.MAV_TYPE_FIXED_WING,
    "ArduPlane": mavlink.MAV_TYPE_FIXED_WING,
    "CRUISE_SPEED": mavlink.MAV_TYPE_GROUND_ROVER,
    "ArduRover": mavlink.MAV_TYPE_GROUND_ROVER,
    "SURFACE_DEPTH": mavlink.MAV_TYPE_SUBMARINE,
    "H_RSC_MODE": mavlink.MAV_TYPE_HELICOPTER,
}
# By FRAME_CLASS. Before that parameter, a message named the frame.
FRAME_CLASSES = {
    1: ("QUAD", mavlink.MAV_TYPE_QUADROTOR),
    2: ("HEXA", mavlink.MAV_TYPE_HEXAROTOR),
    3: ("OCTA", mavlink.MAV_TYPE_OCTOROTOR),
    4: ("OCTA_QUAD", mavlink.MAV_TYPE_OCTOROTOR),
    5: ("Y6", mavlink.MAV_TYPE_HEXAROTOR),
    6: ("HELI", mavlink.MAV_TYPE_HELICOPTER),
    7: ("TRI", mavlink.MAV_TYPE_TRICOPTER),
    8: ("SINGLE", mavlink.MAV_TYPE_COAXIAL),
    9: ("COAX", mavlink.MAV_TYPE_COAXIAL),
    12: ("DODECA_HEXA", mavlink.MAV_TYPE_DODECAROTOR),
    14: ("DECA", mavlink.MAV_TYPE_DECAROTOR),
}
MAX_PINS = 14
MIN_FIX = 3
REBOOT_GAP_S = 10.0  # left between the last row of one boot and the first of the next
MAX_SKEW_S = 2.0  # between a row's stamp and those of the accelerometer's rows around it


class Tables:
    """Gives columns as series. The accelerometer's rows are the clock."""

    def __init__(self, tables: dict[str, Table]) -> None:
        self._tables = tables
        stamps_s, places = self._stamps_s("IMU"), self.column("IMU", PLACE)
        if stamps_s is None or not np.isfinite(stamps_s).any():
            raise BadInput("no accelerometer in this log: switch on IMU in LOG_BITMASK")
        stamps_s, places = (values[np.isfinite(stamps_s)] for values in (stamps_s, places))
        is_kept = ~strays(stamps_s)
        stamps_s, self._places = stamps_s[is_kept], places[is_kept]
        steps_s = np.diff(stamps_s, prepend=stamps_s[0])
        is_reboot = steps_s < -MAX_SKEW_S
        self._epochs_s = np.cumsum(np.where(is_reboot, REBOOT_GAP_S - steps_s, 0.0))
        self._times_s = stamps_s + self._epochs_s
        self.reboots_s: list[float] = self._times_s[is_reboot].tolist()

    def column(self, name: str, *aliases: str) -> NDArray[Any]:
        """The first of these that the message has, or an empty one."""
        table = self._tables.get(name, {})
        return next(
            (table[alias] for alias in aliases if alias in table and table[alias].dtype.kind != "S"),
            np.empty(0),
        )

    def series(self, name: str, *columns: str) -> Series:
        """Of the first sensor or core. A column may have aliases, as in "C1|Ch1". Empty if one is missing."""
        values = [self.column(name, *column.split("|")) for column in columns]
        if not all(map(len, values)):
            return NOTHING
        instances = self.column(name, *INSTANCE_COLUMNS.get(name, ("C",)))
        rows = instances == 0 if len(instances) else slice(None)
        return tidy(self._row_times_s(name)[rows], *(column[rows] for column in values))

    def _stamps_s(self, name: str) -> Floats | None:
        # An old GPS message has the time of week as TimeMS.
        for column, scale in (("TimeUS", 1e-6), ("T" if name == "GPS" else "TimeMS", 1e-3)):
            if len(stamps := self.column(name, column)):
                return stamps * scale
        return None

    def _row_times_s(self, name: str) -> Floats:
        after = np.searchsorted(self._places, self.column(name, PLACE), "right")
        before_s, after_s = (self._times_s.take(row, mode="clip") for row in (after - 1, after))
        if (stamps_s := self._stamps_s(name)) is None:
            return before_s
        times_s = stamps_s + self._epochs_s.take(after - 1, mode="clip")
        return np.where((times_s > before_s - MAX_SKEW_S) & (times_s < after_s + MAX_SKEW_S), times_s, np.nan)


def read_arducopter(found: dict[str, Table]) -> Log:
    names, values = (found.get("PARM", {}).get(column, np.empty(0)).tolist() for column in ("Name", "Value"))
    parameters = {
        _text(name): value
        for name, value in zip(names, values)
        if isinstance(value, float) and math.isfinite(value)
    }
    texts = "\n".join(map(_text, found.get("MSG", {}).get("Message", np.empty(0)).tolist()))
    motor_count = count_motors(_vehicle_type(parameters, texts))
    vehicle, tables = _vehicle(parameters, texts), Tables(found)

    imu = tables.series("IMU", "AccX", "AccY", "AccZ", "GyrX", "GyrY", "GyrZ")
    angles = tables.series("ATT", "Roll", "Pitch", "Yaw")
    attitude = Series(
        angles.times_s, _quaternions(np.ascontiguousarray(np.radians(angles.values).reshape(-1, 3)))
    )
    position, has_velocity = _position(tables, parameters)
    clips = tables.series("VIBE", "Clip|Clip0")
    pins = [f"C{pin}|Ch{pin}|Chan{pin}" for pin in range(1, MAX_PINS + 1)]
    pins = [pin for pin in pins if len(tables.column("RCOU", *pin.split("|")))]
    shake, fixes = (
        tables.series("VIBE", "VibeX", "VibeY", "VibeZ"),
        tables.series("GPS", "Status", "Alt").values.reshape(-1, 2),
    )
    return Log(
        vehicle,
        motor_count,
        streams={
            IMU: Series(imu.times_s - vehicle.firmware.accelerometer_lag_s, imu.values),
            ATTITUDE: with_rates(attitude, imu),
            POSITION: position,
            THROTTLE: _throttle(tables),
            CLIPPING: clips.where(np.diff(clips.values, prepend=np.inf) > 0),
        },
        may_fly=_may_fly(tables.series("EV", "Id")),
        has_velocity=has_velocity,
        outputs=[tables.series("RCOU", *pins)] if len(pins) > 1 else [],
        voltage_v=_voltage(tables),
        vibration_mps2=Series(shake.times_s, np.linalg.norm(shake.values.reshape(-1, 3), axis=1)),
        density_ratio=density_ratio_at(fixes[fixes[:, 0] >= MIN_FIX, 1]),
        reboots_s=tables.reboots_s,
    )


def _text(field: object) -> str:
    return field.partition(b"\0")[0].decode("ascii", "replace") if isinstance(field, bytes) else ""


def _vehicle_type(parameters: dict[str, float], texts: str) -> int:
    for mark, mav_type in OTHER_VEHICLES.items():
        if mark in parameters or f"{mark} V" in texts:
            return mav_type
    named = re.search(r"Frame: (\w+)", texts)
    for number, (name, mav_type) in FRAME_CLASSES.items():
        if parameters.get("FRAME_CLASS") == number or (named and named[1] == name):
            return mav_type
    return mavlink.MAV_TYPE_GENERIC_MULTIROTOR


def _vehicle(parameters: dict[str, float], texts: str) -> Vehicle:
    system_id = parameters.get("SYSID_THISMAV", parameters.get("MAV_SYSID", 1))
    vehicle = logged_vehicle(mavlink.MAV_AUTOPILOT_ARDUPILOTMEGA, parameters, system_id)
    if version := re.search(r"Copter V(\d+)\.(\d+)\.?(\d*)", texts):
        vehicle.firmware.version = int(version[1]), int(version[2]), int(version[3] or 0)
    if serial := re.search(r" ([0-9A-F]{8})" * 3 + "$", texts, re.MULTILINE):
        # The processor's id, as three words. AUTOPILOT_VERSION gives their bytes in memory's order.
        vehicle.identify(b"".join(bytes.fromhex(word)[::-1] for word in serial.groups()))
    elif machine := re.search("^[0-9a-f]{32}$", texts, re.MULTILINE):  # on Linux, of which it gives the start
        vehicle.identify(machine[0][:17].encode())
    return vehicle


def _may_fly(events: Series) -> Series:
    """From the take-off, or from arming if that was not logged."""
    times_s, ids = events.where(np.isin(events.values, (ARMED, DISARMED, LANDED, NOT_LANDED)))
    awaits_take_off = np.append(ids, 0)[1:] == NOT_LANDED
    return Series(times_s, (ids == NOT_LANDED) | ((ids == ARMED) & ~awaits_take_off))


def _position(tables: Tables, parameters: dict[str, float]) -> tuple[Series, Series]:
    """With whether its velocity is valid. Without an estimator there is still the height."""
    for name in (ESTIMATORS.get(int(parameters.get("AHRS_EKF_TYPE", 3)), "XKF"), *ESTIMATORS.values()):
        position = tables.series(f"{name}1", "PN", "PE", "PD", "VN", "VE", "VD")
        if len(position.times_s):
            times_s, flags = tables.series(f"{name}4", "SS")
            if len(times_s):
                return position, Series(times_s, is_position_good(flags.astype(np.int64), True))
            times_s, fixes = tables.series("GPS", "Status")
            return position, Series(times_s, fixes >= MIN_FIX)
    times_s, values = tables.series("CTUN", "Alt|BarAlt", "CRt|CRate")
    height_m, climb_cmps = values.reshape(-1, 2).T
    zeros = np.zeros_like(times_s)
    position = Series(times_s, np.column_stack([zeros, zeros, -height_m, zeros, zeros, -climb_cmps / 100]))
    return position, Series(times_s, zeros)


def _throttle(tables: Tables) -> Series:
    """What the mixer got. Until 3.4 it ran to 1000."""
    times_s, values = max(
        tables.series("RATE", "AOut"), tables.series("CTUN", "ThO|ThrOut"), key=lambda s: len(s.times_s)
    )
    return Series(
        times_s, values / 1000 if (values > 2.0).sum() > 0.01 * np.count_nonzero(values) else values
    )


def _voltage(tables: Tables) -> Series:
    if len((battery := tables.series("BAT", "Volt")).times_s):
        return battery
    times_s, values = tables.series("CURR", "Volt")  # at first in hundredths
    return Series(times_s, values / 100 if len(values) and np.median(values) > 200.0 else values)


@kernel
def _quaternions(angles_rad: Floats) -> Floats:
    rows = np.empty((len(angles_rad), 4))
    for i in range(len(rows)):
        rows[i] = from_euler(angles_rad[i, 0], angles_rad[i, 1], angles_rad[i, 2])
    return rows
