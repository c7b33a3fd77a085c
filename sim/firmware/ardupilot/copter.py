"""ArduCopter's mode changes, failsafes and streams."""

import math
from collections.abc import Mapping
from functools import partial
from typing import ClassVar

from pymavlink.dialects.v20 import all as mavlink

from kernels.records import Floats
from sim.clock import NEVER_US, microseconds
from sim.engine import State
from sim.firmware.ardupilot import parameters
from sim.firmware.ardupilot.guided import Guided
from sim.firmware.ardupilot.modes import (
    EKF_FAILURE_ACTIONS,
    GCS_LOSS_ACTIONS,
    GUIDED,
    MODES,
    NEEDS_POSITION,
    NOT_AUTOMATIC,
    PILOTED,
    SWITCH,
    Mode,
)
from sim.firmware.ardupilot.parameters import CENTI, HOVER_RANGE
from sim.firmware.base import FORCE, Firmware
from sim.firmware.command_server import ACCEPTED, DENIED, FAILED, Command, whole
from sim.firmware.gains import Gains
from sim.firmware.port import Message, Port
from sim.firmware.transmitter import PilotAction, Transmitter

SKIP_CHECKS = 2989
DENIED_INTERVAL_US = 3000
FAST_LANDING_HEIGHT_M = 10.0
FAILSAFE_PAUSE_S = 4.0  # before a failsafe's landing starts to descend
BRAKE_LIMITS = {"WPNAV_ACCEL": 750.0, "WPNAV_ACCEL_Z": 750.0}
PILOT_OUTRANKS_GCS_FAILSAFE = 4  # bit of FS_OPTIONS
CONTINUE_IF_LANDING = 3  # likewise
LAND_IN_ANY_MODE = 3  # value of FS_EKF_ACTION

CRASH_S = 2.0
CRASH_ERROR_RAD = math.radians(30)
CRASH_TILT_RAD = math.radians(15)
CRASH_ACCELERATION_MPS2 = 3.0
CRASH_SPEED_MPS = 10.0

INTEGER_TYPES = {
    8: mavlink.MAV_PARAM_TYPE_INT8,
    16: mavlink.MAV_PARAM_TYPE_INT16,
    32: mavlink.MAV_PARAM_TYPE_INT32,
}

DATA_STREAMS = {
    mavlink.MAV_DATA_STREAM_RAW_SENSORS: (mavlink.MAVLINK_MSG_ID_RAW_IMU,),
    mavlink.MAV_DATA_STREAM_EXTENDED_STATUS: (
        mavlink.MAVLINK_MSG_ID_SYS_STATUS,
        mavlink.MAVLINK_MSG_ID_GPS_RAW_INT,
    ),
    mavlink.MAV_DATA_STREAM_RC_CHANNELS: (
        mavlink.MAVLINK_MSG_ID_SERVO_OUTPUT_RAW,
        mavlink.MAVLINK_MSG_ID_RC_CHANNELS,
    ),
    mavlink.MAV_DATA_STREAM_POSITION: (
        mavlink.MAVLINK_MSG_ID_GLOBAL_POSITION_INT,
        mavlink.MAVLINK_MSG_ID_LOCAL_POSITION_NED,
    ),
    mavlink.MAV_DATA_STREAM_EXTRA1: (mavlink.MAVLINK_MSG_ID_ATTITUDE,),
    mavlink.MAV_DATA_STREAM_EXTRA2: (mavlink.MAVLINK_MSG_ID_VFR_HUD,),
    mavlink.MAV_DATA_STREAM_EXTRA3: (
        mavlink.MAVLINK_MSG_ID_BATTERY_STATUS,
        mavlink.MAVLINK_MSG_ID_EKF_STATUS_REPORT,
    ),
}


class ArduCopter(Firmware):
    FACTORY = parameters.FACTORY
    COMPANION = parameters.COMPANION
    FENCE_ON: ClassVar = {"FENCE_ENABLE": 1}
    DEFAULT_RATES_HZ: ClassVar = {mavlink.MAVLINK_MSG_ID_HEARTBEAT: 1, mavlink.MAVLINK_MSG_ID_TIMESYNC: 0.1}
    MIN_INTERVAL_US = 5000
    HOVER_PARAMETER = "MOT_THST_HOVER"
    THROTTLE_CHANNEL_PARAMETER = "RCMAP_THROTTLE"
    QUICKEST_RESPONSE = 0.4
    AUTOPILOT = mavlink.MAV_AUTOPILOT_ARDUPILOTMEGA
    VERSION = 0x04070000
    CAPABILITIES = 64495
    RANGE_REPEAT_US = 200_000  # the time-out of its serial drivers
    REFUSED = FAILED

    def __init__(self, state: State, port: Port, transmitter: Transmitter | None, serial_number: int) -> None:
        self.mode = Mode.STABILIZE
        super().__init__(state, port, transmitter, serial_number)
        self._paused_until_us = 0
        self._guided = Guided(self)
        self._landing = self._gcs_lost = self._ekf_failed = self._thrust_lost = False
        self._gcs_us = self._upset_us = NEVER_US

        telemetry, imu = self.telemetry, state.imu

        def scaled_fields() -> list[int]:
            return telemetry.scaled_imu_fields(imu.smooth_accel_mps2.tolist(), imu.rate_rps.tolist())

        self.messages |= {
            mavlink.MAVLINK_MSG_ID_HIGHRES_IMU: lambda: telemetry.highres_imu(
                imu.smooth_accel_mps2.tolist(), imu.rate_rps.tolist(), pressure_unit_pa=100.0, updated=0x1FFF
            ),
            mavlink.MAVLINK_MSG_ID_RAW_IMU: lambda: mavlink.MAVLink_raw_imu_message(
                port.uptime_us(), *scaled_fields()
            ),
            mavlink.MAVLINK_MSG_ID_SCALED_IMU: lambda: mavlink.MAVLink_scaled_imu_message(
                port.uptime_ms(), *scaled_fields()
            ),
            mavlink.MAVLINK_MSG_ID_LOCAL_POSITION_NED: lambda: (
                telemetry.local_position() if self.has_origin else None
            ),
            mavlink.MAVLINK_MSG_ID_SERVO_OUTPUT_RAW: partial(
                telemetry.servo_output, disarmed_us=1000, unused_us=0
            ),
            mavlink.MAVLINK_MSG_ID_ATTITUDE_TARGET: self._attitude_target,
            mavlink.MAVLINK_MSG_ID_EKF_STATUS_REPORT: self._ekf_status,
        }
        self.handlers |= {
            mavlink.MAVLINK_MSG_ID_SET_ATTITUDE_TARGET: self._guided.on_attitude_target,
            mavlink.MAVLINK_MSG_ID_SET_POSITION_TARGET_LOCAL_NED: self._guided.on_position_target,
            mavlink.MAVLINK_MSG_ID_REQUEST_DATA_STREAM: self._on_data_stream,
        }
        self.commands |= {
            mavlink.MAV_CMD_NAV_LAND: lambda _: self._select(Mode.LAND),
            mavlink.MAV_CMD_NAV_RETURN_TO_LAUNCH: lambda _: self._select(Mode.RTL),
            mavlink.MAV_CMD_NAV_LOITER_UNLIM: lambda _: self._select(Mode.LOITER),
        }

    # Parameters. An integer travels as its value.

    def configure(self) -> None:
        """Outside Guided and the automatic modes, other limits take the place of the WPNAV ones."""
        limits = BRAKE_LIMITS if self.mode == Mode.BRAKE else {}
        if self.mode in PILOTED:
            limits = dict.fromkeys(("WPNAV_SPEED_UP", "WPNAV_SPEED_DN"), self.parameters["PILOT_SPEED_UP"])
            limits["WPNAV_ACCEL_Z"] = self.parameters["PILOT_ACCEL_Z"]
        parameters.configure(self.state.tuning, self.parameters | limits)

    def companion_parameters(self) -> Mapping[str, float]:
        return {**self.COMPANION, "MAV_GCS_SYSID": self.port.system_id}

    def adopt(self, gains: Gains) -> None:
        self.set_parameters(parameters.from_gains(gains))

    def set_response(self, time_constant_s: float) -> None:
        self.set_parameters({"ATC_INPUT_TC": time_constant_s})

    def encode_parameter(self, name: str) -> tuple[float, int]:
        kind = INTEGER_TYPES.get(parameters.INTEGER_BITS.get(name, 0), mavlink.MAV_PARAM_TYPE_REAL32)
        return float(self.parameters[name]), kind

    def decode_parameter(self, message: Message) -> float | None:
        return message.param_value

    # Modes and failsafes.

    def on_set_mode(self, message: Message) -> None:
        self._select(MODES.get(message.custom_mode))

    def command_mode(self, command: Command) -> int:
        if not whole(command.param1) & mavlink.MAV_MODE_FLAG_CUSTOM_MODE_ENABLED:
            return DENIED
        return self._select(MODES.get(whole(command.param2)))

    def command_takeoff(self, command: Command) -> int:
        return ACCEPTED if self._guided.take_off(command.altitude_m) else FAILED

    def follow_pilot(self, action: PilotAction) -> None:
        if action != "sticks":
            self._select(SWITCH[action])

    def throttle_refusal(self) -> str | None:
        if not self.transmitter or self.mode in GUIDED:
            return None
        climbs = self.transmitter.sink_mps(1.0, 1.0) < 0.0
        too_high = self.transmitter.throttle > 0.0 if self.mode == Mode.STABILIZE else climbs
        return "Arm: Throttle too high" if too_high else None

    def arming_refusal(self) -> str | None:
        if self.mode in (Mode.LAND, Mode.RTL, Mode.BRAKE):
            return f"Arm: {self.mode.name} mode not armable"
        if self._gcs_lost:
            return "PreArm: GCS failsafe on"
        return (
            "PreArm: Need Position Estimate"
            if self.mode in NEEDS_POSITION and not self.has_position
            else None
        )

    def skips_arming_checks(self, command: Command) -> bool:
        return command.param2 in (FORCE, SKIP_CHECKS)

    def arm(self) -> None:
        super().arm()
        self._start_mode()

    def disarm(self, text: str) -> None:
        super().disarm(text)
        if self.parameters["MOT_HOVER_LEARN"] == 2:
            learned = min(max(self.control.hover_throttle, HOVER_RANGE[0]), HOVER_RANGE[1])
            self.set_parameters({"MOT_THST_HOVER": learned})

    def follow_reset(self, step_m: Floats, yaw_step_rad: float) -> None:
        super().follow_reset(step_m, yaw_step_rad)
        if yaw_step_rad:  # a step in position alone is not announced
            self.say("EKF3 IMU0 in-flight yaw alignment complete")

    def on_heartbeat(self, message: Message) -> None:
        if message.get_srcSystem() == self.parameters["MAV_GCS_SYSID"]:
            self._gcs_us = self.port.now_us

    def supervise(self) -> None:
        self._check_gcs()
        if not self.control.armed:
            return
        self._check_ekf()
        if self._landing:
            self._descend()
        elif self.mode in GUIDED:
            self._guided.supervise()
        elif self.mode == Mode.RTL:
            self._landing = self.control.landed or self.navigator.advance_route()

        if not self.control.landed:
            self._check_crash()
            self._tell_thrust_loss()
        elif self._landing or 0 < self.parameters["DISARM_DELAY"] <= self.since_s(self.grounded_us):
            self.disarm("Disarming motors")

    def _select(self, mode: Mode | None) -> int:
        if mode is None:
            self.say("No such mode", mavlink.MAV_SEVERITY_WARNING)
            return FAILED
        if mode == self.mode:
            return ACCEPTED
        if self.control.armed and mode in NEEDS_POSITION and not self.has_position:
            self.say(f"Mode change to {mode.name} failed: needs position", mavlink.MAV_SEVERITY_WARNING)
            return FAILED
        self.mode = mode
        self._start_mode()
        self.port.send(self.heartbeat())
        return ACCEPTED

    def _start_mode(self) -> None:
        mode, navigator = self.mode, self.navigator
        self._landing, self._paused_until_us = mode == Mode.LAND, 0
        self.configure()
        self._guided.restart(active=mode in GUIDED, navigates=mode == Mode.GUIDED)
        if mode == Mode.RTL:
            navigator.return_home(self.parameters["RTL_ALT"] * CENTI)
        elif mode in PILOTED and self.transmitter:
            most_mps = self.parameters["PILOT_SPEED_UP"] * CENTI
            navigator.stay(mode in NEEDS_POSITION, self.transmitter.sink_mps(most_mps, most_mps))
        else:
            navigator.stay(mode in NEEDS_POSITION or (mode == Mode.LAND and self.has_position))
        if mode == Mode.STABILIZE:
            throttle = self.transmitter.thrust(self.control.hover_throttle) if self.transmitter else 0.0
            navigator.set_throttle(throttle, may_lift=False)

    def _fail_safe(self, mode: Mode) -> None:
        """Into this mode if it can run, and otherwise Land."""
        if mode == Mode.LAND or self._select(mode) != ACCEPTED:
            self._select(Mode.LAND)
            self._paused_until_us = self.port.now_us + microseconds(FAILSAFE_PAUSE_S)

    def _descend(self) -> None:
        is_high = self.navigator.home_m[2] - self.estimate.position_m[2] > FAST_LANDING_HEIGHT_M
        sink_mps = self.parameters["WPNAV_SPEED_DN" if is_high else "LAND_SPEED"] * CENTI
        if not self.has_position:
            self.navigator.drift()
        self.navigator.descend(0.0 if self.port.now_us < self._paused_until_us else sink_mps)

    def _check_gcs(self) -> None:
        action = int(self.parameters["FS_GCS_ENABLE"])
        lost = action != 0 and self.since_s(self._gcs_us) > self.parameters["FS_GCS_TIMEOUT"]
        if lost == self._gcs_lost:
            return
        self._gcs_lost = lost
        self.say("GCS Failsafe" if lost else "GCS Failsafe Cleared", mavlink.MAV_SEVERITY_WARNING)
        if not (lost and self.control.armed):
            return
        if self.control.landed:
            self.disarm("Disarming motors")
        elif self._landing and self.has_bit("FS_OPTIONS", CONTINUE_IF_LANDING):
            self._select(Mode.LAND)
        elif not (self.mode in NOT_AUTOMATIC and self.has_bit("FS_OPTIONS", PILOT_OUTRANKS_GCS_FAILSAFE)):
            self._fail_safe(GCS_LOSS_ACTIONS.get(action, Mode.RTL))

    def _check_ekf(self) -> None:
        action = int(self.parameters["FS_EKF_ACTION"])
        failed = not self.has_position and (self.mode in NEEDS_POSITION or action == LAND_IN_ANY_MODE)
        is_new = failed and not self._ekf_failed
        self._ekf_failed = not self.has_position and (
            failed or self._ekf_failed
        )  # before the mode's heartbeat
        if is_new:
            self.say("EKF variance", mavlink.MAV_SEVERITY_CRITICAL)
            if action:
                self._fail_safe(EKF_FAILURE_ACTIONS.get(action, Mode.LAND))

    def _check_crash(self) -> None:
        upset = (
            self.control.tilt_error_rad > CRASH_ERROR_RAD
            and self.estimate.tilt_rad > CRASH_TILT_RAD
            and math.hypot(*self.estimate.acceleration_mps2) < CRASH_ACCELERATION_MPS2
            and math.hypot(*self.estimate.velocity_mps) < CRASH_SPEED_MPS
            and self.parameters["FS_CRASH_CHECK"]
        )
        self._upset_us = min(self._upset_us, self.port.now_us) if upset else NEVER_US
        if upset and self.since_s(self._upset_us) >= CRASH_S:
            self.disarm("Crash: Disarming")

    def _tell_thrust_loss(self) -> None:
        loss, was_lost = self.control.thrust_loss, self._thrust_lost
        self._thrust_lost = loss.is_declared
        if self._thrust_lost and not was_lost:
            self.say(f"Potential Thrust Loss ({loss.rotor + 1})", mavlink.MAV_SEVERITY_EMERGENCY)

    # Telemetry.

    def command_interval(self, command: Command) -> int:
        message_id, interval_us = whole(command.param1), whole(command.param2)
        if message_id not in self.messages or 0 < interval_us < DENIED_INTERVAL_US:
            return DENIED
        self.set_interval(message_id, interval_us // 1000 * 1000)
        return ACCEPTED

    def _on_data_stream(self, message: Message) -> None:
        rate_hz = message.req_message_rate if message.start_stop else 0
        for stream, message_ids in DATA_STREAMS.items():
            if message.req_stream_id in (stream, mavlink.MAV_DATA_STREAM_ALL):
                for message_id in message_ids:
                    self.set_interval(message_id, max(1000 // rate_hz, 1) * 1000 if rate_hz else -1)

    def mode_fields(self) -> tuple[int, int, bool]:
        flags = mavlink.MAV_MODE_FLAG_MANUAL_INPUT_ENABLED
        if self.mode in NEEDS_POSITION:
            flags |= mavlink.MAV_MODE_FLAG_GUIDED_ENABLED
        return flags, self.mode, self._gcs_lost or self._ekf_failed

    def landed_state(self) -> int:
        if self._guided.taking_off:
            return mavlink.MAV_LANDED_STATE_TAKEOFF
        return mavlink.MAV_LANDED_STATE_LANDING if self._landing else mavlink.MAV_LANDED_STATE_IN_AIR

    def hardware_id(self, serial_number: int) -> tuple[int, bytes]:
        return 0, serial_number.to_bytes(18, "little")

    def _attitude_target(self) -> Message:
        """The target after shaping, with the throttle before angle boost."""
        control = self.control
        return mavlink.MAVLink_attitude_target_message(
            self.port.uptime_ms(),
            0,
            control.target_attitude.tolist(),
            *control.target_rate_rps.tolist(),
            self.setpoint.throttle,
        )

    def _ekf_status(self) -> Message:
        variance = 0.05 + self.estimate.unaided_s / 5
        return mavlink.MAVLink_ekf_status_report_message(
            self.estimator_flags(), variance, variance, 0.05, 0.05, 0.0
        )
