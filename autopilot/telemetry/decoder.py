"""Picks one vehicle out of a stream of MAVLink messages and turns its telemetry into readings."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable

import numpy as np

from autopilot.mavlink import ATTITUDE_MASK, Message, mavlink
from autopilot.telemetry.clock import VehicleClock
from autopilot.telemetry.motor_outputs import MotorOutputs
from autopilot.telemetry.readings import (
    ATTITUDE,
    CLIPPING,
    IMU,
    POSITION,
    READING_WIDTH,
    STATUS,
    THROTTLE,
    TILT_COMMAND,
)
from autopilot.telemetry.vehicle import Vehicle, is_flight_controller
from kernels.geometry import from_euler
from kernels.records import Floats

MPS2_PER_MILLI_G = 9.80665e-3
METRES_PER_DEGREE_E7 = 111_195e-7
COMMAND_HOLD_S = 0.02  # a companion's usual interval between setpoints
COMMAND_LIFE_S = 0.08  # for so long after an attitude setpoint, the firmware's target is that setpoint
RANGES = (mavlink.MAVLink_obstacle_distance_message, mavlink.MAVLink_distance_sensor_message)


class Decoder:
    """Where several messages carry one quantity, it keeps to the best that it has seen."""

    def __init__(self, system_id: int | None = None) -> None:
        self.vehicle: Vehicle | None = None
        self.clock = VehicleClock()
        self.counts: dict[type, int] = defaultdict(int)  # of the vehicle's messages
        self.other_senders: set[tuple[int, int]] = set()
        self.other_vehicles: set[int] = set()
        self.has_local_position = False
        self._system_id = system_id
        self._address = (-1, -1)
        self._rows: list[float] = []
        self._has_precise_imu = False
        self._accelerometer_lag_s = 0.0
        self._has_precise_throttle = False
        self._first_fix: tuple[int, int] | None = None
        self._commanded_s = -math.inf
        self._clips = math.inf
        self._motors, self._has_new_parameters = MotorOutputs(), False
        self._early_versions: dict[tuple[int, int], Message] = {}  # a log may have one before any heartbeat
        self.handlers: dict[type, Callable[[Message], None]] = {
            mavlink.MAVLink_highres_imu_message: self._on_highres_imu,
            mavlink.MAVLink_scaled_imu_message: lambda m: self._on_coarse_imu(m, m.time_boot_ms * 1e-3),
            mavlink.MAVLink_raw_imu_message: lambda m: self._on_coarse_imu(m, m.time_usec * 1e-6),
            mavlink.MAVLink_attitude_quaternion_message: self._on_quaternion,
            mavlink.MAVLink_attitude_message: self._on_euler,
            mavlink.MAVLink_local_position_ned_message: self._on_local_position,
            mavlink.MAVLink_global_position_int_message: self._on_global_position,
            mavlink.MAVLink_attitude_target_message: self._on_target,
            mavlink.MAVLink_vfr_hud_message: self._on_hud,
            mavlink.MAVLink_vibration_message: self._on_vibration,
            mavlink.MAVLink_servo_output_raw_message: self._on_outputs,
            mavlink.MAVLink_param_value_message: self._on_parameter,
        }
        self._status: tuple[bool, bool, bool] | None = None

    def decode(self, local_s: float, messages: Iterable[Message]) -> Floats:
        """Readings, shape (n, READING_WIDTH), from messages that arrived at this time here."""
        self.clock.advance(local_s)
        counts, handlers = self.counts, self.handlers
        for message in messages:
            header, kind = message.get_header(), type(message)
            if (header.srcSystem, header.srcComponent) != self._address:
                self._on_stranger(message)
                continue
            counts[kind] += 1
            if handler := handlers.get(kind):
                handler(message)
        if self._has_new_parameters:
            self._review_layout()
        if vehicle := self.vehicle:
            status = (vehicle.airborne, not vehicle.armed, vehicle.has_position is not False)
            if status != self._status:
                self._status = status
                self._rows += (STATUS, 0.0, *status, 0.0, 0.0, 0.0, 0.0)
        rows, self._rows = self._rows, []
        return np.fromiter(rows, np.float64, len(rows)).reshape(-1, READING_WIDTH)

    def note_own_setpoint(self, arrival_s: float, m: Message) -> None:
        """Tell of our SET_ATTITUDE_TARGET. Its echo comes later and coarser, and is dropped as overtaken."""
        assert self.vehicle is not None
        self._commanded_s, boost = arrival_s, self.vehicle.firmware.boosts_throttle
        self._rows += (TILT_COMMAND, arrival_s, *m.q, 1.0, 0.0, 0.0)
        self._rows += (THROTTLE, arrival_s, m.thrust, 1.0, boost, 0.0, 0.0, 0.0, 0.0)

    def _on_stranger(self, message: Message) -> None:
        if isinstance(message, RANGES):
            # A depth camera or a lidar is often a component of its own.
            if message.get_srcSystem() == self._address[0] and type(message) in self.handlers:
                self.handlers[type(message)](message)
        elif isinstance(message, mavlink.MAVLink_set_attitude_target_message):
            # A companion's setpoints in a log. Their thrust may mean a climb rate, so the echo gives that.
            if self.vehicle and message.target_system == self._address[0] and self.clock.running:
                self._commanded_s = self.clock.prompt_s
                if message.type_mask == ATTITUDE_MASK and not self.vehicle.firmware.reports_raw_target:
                    self._rows += (TILT_COMMAND, self._commanded_s, *message.q, 1.0, 0.0, 0.0)
        elif is_flight_controller(message):
            if self.vehicle is None and self._system_id in (None, message.get_srcSystem()):
                self.vehicle = Vehicle(message)
                self._address = self.vehicle.address
                self._accelerometer_lag_s = self.vehicle.firmware.accelerometer_lag_s
                self.handlers |= self.vehicle.handlers
                if version := self._early_versions.get(self._address):
                    self.handlers[type(version)](version)
            else:
                self.other_vehicles.add(message.get_srcSystem())
        elif isinstance(message, mavlink.MAVLink_autopilot_version_message):
            self._early_versions[message.get_srcSystem(), message.get_srcComponent()] = message
        elif isinstance(message, mavlink.MAVLink_heartbeat_message):
            self.other_senders.add((message.get_srcSystem(), message.get_srcComponent()))

    def _on_highres_imu(self, m: Message) -> None:
        if m.id == 0:  # the number of the sensor
            self._has_precise_imu = True
            time_s = self.clock.stamp(m.time_usec * 1e-6) - self._accelerometer_lag_s
            self._rows += (IMU, time_s, m.xacc, m.yacc, m.zacc, m.xgyro, m.ygyro, m.zgyro, 0.0)

    def _on_coarse_imu(self, m: Message, raw_s: float) -> None:
        if not self._has_precise_imu:
            force = (m.xacc * MPS2_PER_MILLI_G, m.yacc * MPS2_PER_MILLI_G, m.zacc * MPS2_PER_MILLI_G)
            time_s = self.clock.stamp(raw_s) - self._accelerometer_lag_s
            self._rows += (IMU, time_s, *force, m.xgyro / 1e3, m.ygyro / 1e3, m.zgyro / 1e3, 0.0)

    def _on_vibration(self, m: Message) -> None:
        # A running count, of the first accelerometer, which is the one that both firmwares prefer.
        if m.clipping_0 > self._clips:
            self._rows += (CLIPPING, self.clock.newest_s, 0, 0, 0, 0, 0, 0, 0)
        self._clips = m.clipping_0

    def _on_parameter(self, m: Message) -> None:
        assert self.vehicle is not None
        self.vehicle.firmware.store_parameter(m)
        self._has_new_parameters = True

    def _review_layout(self) -> None:
        """Once for a burst of parameters, such as a ground station's download of them all."""
        assert self.vehicle is not None
        self._has_new_parameters = False
        self._rows += self._motors.lay_out(self.vehicle.firmware.motor_layout())

    def _on_outputs(self, m: Message) -> None:
        if self._has_new_parameters:
            self._review_layout()
        if self.clock.running:
            self._rows += self._motors.read(self.clock.unwrap(m.time_usec * 1e-6), m)

    def _on_quaternion(self, m: Message) -> None:
        time_s = self.clock.stamp(m.time_boot_ms * 1e-3)
        self._rows += (ATTITUDE, time_s, m.q1, m.q2, m.q3, m.q4, m.rollspeed, m.pitchspeed, m.yawspeed)

    def _on_euler(self, m: Message) -> None:
        time_s = self.clock.stamp(m.time_boot_ms * 1e-3)
        attitude = from_euler(m.roll, m.pitch, m.yaw)
        self._rows += (ATTITUDE, time_s, *attitude, m.rollspeed, m.pitchspeed, m.yawspeed)

    def _on_local_position(self, m: Message) -> None:
        self.has_local_position = True
        time_s = self.clock.stamp(m.time_boot_ms * 1e-3)
        self._rows += (POSITION, time_s, m.x, m.y, m.z, m.vx, m.vy, m.vz, 0.0)

    def _on_global_position(self, m: Message) -> None:
        if self.has_local_position or not (m.lat or m.lon):
            return
        latitude, longitude = self._first_fix = self._first_fix or (m.lat, m.lon)
        north = (m.lat - latitude) * METRES_PER_DEGREE_E7
        east = (m.lon - longitude) * METRES_PER_DEGREE_E7 * math.cos(math.radians(latitude * 1e-7))
        time_s = self.clock.stamp(m.time_boot_ms * 1e-3)
        velocity_mps = m.vx / 100, m.vy / 100, m.vz / 100
        self._rows += (POSITION, time_s, north, east, -m.relative_alt / 1e3, *velocity_mps, 1)

    def _on_target(self, m: Message) -> None:
        assert self.vehicle is not None
        firmware = self.vehicle.firmware
        if firmware.reports_raw_target:
            # Stamped when it last changed, which may be long ago: no measure of the present time.
            time_s = self.clock.unwrap(m.time_boot_ms * 1e-3)
        else:
            time_s = self.clock.stamp(m.time_boot_ms * 1e-3)
        commanded = time_s - self._commanded_s < COMMAND_LIFE_S
        if firmware.reports_raw_target:
            time_s += COMMAND_HOLD_S / 2 if commanded else 0.0  # the middle of the time that it is in force
            self._rows += (TILT_COMMAND, time_s, *m.q, 0.0, 0.0, 0.0)
        if m.thrust > 0.0 or self._has_precise_throttle:
            self._has_precise_throttle = True
            direct = commanded or self.vehicle.mode in firmware.direct_throttle_modes
            filter_s = 0.0 if direct else firmware.throttle_filter_s
            boost = firmware.boosts_throttle
            self._rows += (THROTTLE, time_s, m.thrust, 0.0, boost, filter_s, 0.0, 0.0, 0.0)

    def _on_hud(self, m: Message) -> None:
        if not self._has_precise_throttle:
            # It has no timestamp, and is cut down to a whole percentage.
            self._rows += (THROTTLE, self.clock.newest_s, (m.throttle + 0.5) / 100, 0, 0, 0, 0, 0, 0)
