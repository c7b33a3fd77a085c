"""Builds the messages that mean the same on every firmware."""

import math
from collections.abc import Sequence

from pymavlink.dialects.v20 import all as mavlink

from kernels.geometry import to_euler
from sim.engine import State
from sim.firmware.earth import ORIGIN_ALTITUDE_M, pressure_pa, to_global
from sim.firmware.equipment import Rangefinder
from sim.firmware.navigator import Navigator
from sim.firmware.port import Message, Port
from sim.maths import GRAVITY_MPS2

TEMPERATURE_C = 25.0
UNKNOWN = 0xFFFF
MAX_INT16 = 0x7FFF
RC_FIELDS = 18
SATELLITES = 14
RTK_WANDER_M = 0.1  # a source better than this reports a fixed RTK solution

SENSORS = (
    mavlink.MAV_SYS_STATUS_SENSOR_3D_GYRO
    | mavlink.MAV_SYS_STATUS_SENSOR_3D_ACCEL
    | mavlink.MAV_SYS_STATUS_SENSOR_3D_MAG
    | mavlink.MAV_SYS_STATUS_SENSOR_ABSOLUTE_PRESSURE
    | mavlink.MAV_SYS_STATUS_SENSOR_GPS
    | mavlink.MAV_SYS_STATUS_SENSOR_BATTERY
    | mavlink.MAV_SYS_STATUS_PREARM_CHECK
)


def _int16(values: Sequence[float], scale: float) -> list[int]:
    return [min(max(round(value * scale), -MAX_INT16), MAX_INT16) for value in values]


def _centidegrees(angle_rad: float) -> int:
    return round(math.degrees(angle_rad) * 100) % 36000


class Telemetry:
    def __init__(self, state: State, port: Port, navigator: Navigator) -> None:
        self.origin_m = (0.0, 0.0)  # the estimator's, north and east of where it was at the first boot
        self._state, self._port, self._navigator = state, port, navigator
        self._estimate, self._imu = state.estimate, state.imu

    def highres_imu(
        self, accel_mps2: list[float], gyro_rps: list[float], pressure_unit_pa: float, updated: int
    ) -> Message:
        altitude_m = ORIGIN_ALTITUDE_M - self._estimate.position_m.item(2)
        return mavlink.MAVLink_highres_imu_message(
            self._port.uptime_us(),
            *accel_mps2,
            *gyro_rps,
            *self._estimate.field_gauss.tolist(),
            pressure_pa(altitude_m) / pressure_unit_pa,
            0.0,
            altitude_m,
            TEMPERATURE_C,
            updated,
        )

    def scaled_imu_fields(self, accel_mps2: list[float], gyro_rps: list[float]) -> list[int]:
        """In milli-g, milliradians a second and milligauss."""
        field_gauss = self._estimate.field_gauss.tolist()
        return _int16(accel_mps2, 1000 / GRAVITY_MPS2) + _int16(gyro_rps + field_gauss, 1000)

    def attitude(self) -> Message:
        angles_rad = to_euler(tuple(self._estimate.attitude.tolist()))
        return mavlink.MAVLink_attitude_message(
            self._port.uptime_ms(), *angles_rad, *self._imu.rate_rps.tolist()
        )

    def attitude_quaternion(self) -> Message:
        return mavlink.MAVLink_attitude_quaternion_message(
            self._port.uptime_ms(), *self._estimate.attitude.tolist(), *self._imu.rate_rps.tolist()
        )

    def local_position(self) -> Message:
        return mavlink.MAVLink_local_position_ned_message(
            self._port.uptime_ms(), *self._estimate.position_m.tolist(), *self._estimate.velocity_mps.tolist()
        )

    def global_position(self) -> Message:
        position_m = self._estimate.position_m.tolist()
        return mavlink.MAVLink_global_position_int_message(
            self._port.uptime_ms(),
            *self._to_global(*position_m),
            round((self._navigator.home_m.item(2) - position_m[2]) * 1000),
            *_int16(self._estimate.velocity_mps.tolist(), 100),
            _centidegrees(self._navigator.yaw_rad),
        )

    def gps_raw(self) -> Message:
        estimator, now_us = self._state.estimator, self._port.uptime_us()
        if not estimator.aided:
            return mavlink.MAVLink_gps_raw_int_message(
                now_us, mavlink.GPS_FIX_TYPE_NO_FIX, 0, 0, 0, *[UNKNOWN] * 4, 0
            )
        north_mps, east_mps, _ = self._estimate.velocity_mps.tolist()
        wander_m = estimator.navigation.wander_m
        return mavlink.MAVLink_gps_raw_int_message(
            now_us,
            mavlink.GPS_FIX_TYPE_RTK_FIXED if wander_m < RTK_WANDER_M else mavlink.GPS_FIX_TYPE_3D_FIX,
            *self._to_global(*estimator.fix_m.tolist()),
            eph=70,
            epv=110,
            vel=min(round(math.hypot(north_mps, east_mps) * 100), UNKNOWN),
            cog=_centidegrees(math.atan2(east_mps, north_mps)),
            satellites_visible=SATELLITES,
            h_acc=round(wander_m * 1000),
            v_acc=round(wander_m * 1500),
        )

    def origin(self) -> Message:
        return mavlink.MAVLink_gps_global_origin_message(
            *self._to_global(0.0, 0.0, 0.0), self._port.uptime_us()
        )

    def home(self) -> Message:
        home_m = self._navigator.home_m.tolist()
        return mavlink.MAVLink_home_position_message(
            *self._to_global(*home_m), *home_m, (1, 0, 0, 0), 0, 0, 0, self._port.uptime_us()
        )

    def vfr_hud(self) -> Message:
        north_mps, east_mps, down_mps = self._estimate.velocity_mps.tolist()
        return mavlink.MAVLink_vfr_hud_message(
            airspeed=0.0,
            groundspeed=math.hypot(north_mps, east_mps),
            heading=_centidegrees(self._navigator.yaw_rad) // 100,
            throttle=round(self._state.control.collective * 100),
            alt=ORIGIN_ALTITUDE_M - self._estimate.position_m.item(2),
            climb=-down_mps,
        )

    def servo_output(self, disarmed_us: int, unused_us: int) -> Message:
        control = self._state.control
        signals = control.signals[: self._state.airframe.rotors].tolist()
        pulses_us = [round(1000 + 1000 * signal) if control.armed else disarmed_us for signal in signals]
        pulses_us += [unused_us] * (16 - len(pulses_us))
        return mavlink.MAVLink_servo_output_raw_message(self._port.uptime_us() & 0xFFFFFFFF, 0, *pulses_us)

    def battery_status(self) -> Message:
        airframe = self._state.airframe
        millivolts, centiamps, percent = self._battery()
        capacity_mah = airframe.full_current_a * airframe.battery_s / 3.6
        return mavlink.MAVLink_battery_status_message(
            id=0,
            battery_function=mavlink.MAV_BATTERY_FUNCTION_ALL,
            type=mavlink.MAV_BATTERY_TYPE_LIPO,
            temperature=MAX_INT16,
            voltages=[millivolts] + [UNKNOWN] * 9,
            current_battery=centiamps,
            current_consumed=round((1.0 - self._state.body.charge) * capacity_mah),
            energy_consumed=-1,
            battery_remaining=percent,
        )

    def sys_status(self, ready_to_arm: bool) -> Message:
        healthy = SENSORS
        if not self._state.estimator.aided:
            healthy ^= mavlink.MAV_SYS_STATUS_SENSOR_GPS
        if not ready_to_arm:
            healthy ^= mavlink.MAV_SYS_STATUS_PREARM_CHECK
        return mavlink.MAVLink_sys_status_message(SENSORS, SENSORS, healthy, 300, *self._battery(), *[0] * 6)

    def estimator_status(self, flags: int) -> Message:
        wander_m = self._state.estimator.navigation.wander_m
        ratios = 0.1, 0.1, 0.1, 0.1, math.nan, math.nan
        return mavlink.MAVLink_estimator_status_message(
            self._port.uptime_us(),
            flags,
            *ratios,
            wander_m + self._estimate.unaided_s**2 / 20,
            1.5 * wander_m,
        )

    def odometry(self) -> Message:
        estimate, navigation = self._estimate, self._state.estimator.navigation
        pose, twist = [math.nan] * 21, [math.nan] * 21
        pose[0] = pose[6] = pose[11] = navigation.wander_m**2
        pose[15] = pose[18] = pose[20] = navigation.attitude_error_rad**2
        twist[0] = twist[6] = twist[11] = navigation.velocity_noise_mps**2
        return mavlink.MAVLink_odometry_message(
            self._port.uptime_us(),
            mavlink.MAV_FRAME_LOCAL_NED,
            mavlink.MAV_FRAME_LOCAL_NED,
            *estimate.position_m.tolist(),
            estimate.attitude.tolist(),
            *estimate.velocity_mps.tolist(),
            *self._state.imu.rate_rps.tolist(),
            pose,
            twist,
            estimate.resets & 0xFF,
            mavlink.MAV_ESTIMATOR_TYPE_AUTOPILOT,
        )

    def rc_channels(self, pulses_us: list[int]) -> Message:
        unused_us = [0] * (RC_FIELDS - len(pulses_us))
        return mavlink.MAVLink_rc_channels_message(
            self._port.uptime_ms(), len(pulses_us), *pulses_us, *unused_us, rssi=0xFF
        )

    def vibration(self) -> Message:
        """Only the count of clipping is modelled."""
        return mavlink.MAVLink_vibration_message(self._port.uptime_us(), 0, 0, 0, self._imu.clips, 0, 0)

    def distance(self, finder: Rangefinder, index: int, age_us: int) -> Message:
        return mavlink.MAVLink_distance_sensor_message(
            (self._port.uptime_us() - age_us) // 1000 & 0xFFFFFFFF,
            finder.min_cm,
            finder.max_cm,
            finder.distance_cm,
            mavlink.MAV_DISTANCE_SENSOR_LASER,
            index,
            finder.orientation,
            0,
        )

    def timesync(self) -> Message:
        return mavlink.MAVLink_timesync_message(0, self._port.uptime_us() * 1000)

    def _battery(self) -> tuple[int, int, int]:
        """Millivolts, centiamps and per cent."""
        airframe, body = self._state.airframe, self._state.body
        return (
            round(body.voltage * airframe.full_voltage_v * 1000),
            min(round(body.load * airframe.full_current_a * 100), MAX_INT16),
            max(round(body.charge * 100), 0),
        )

    def _to_global(self, north_m: float, east_m: float, down_m: float) -> tuple[int, int, int]:
        return to_global(north_m + self.origin_m[0], east_m + self.origin_m[1], down_m)
