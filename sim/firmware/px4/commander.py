"""PX4's mode changes, failsafes and streams."""

import math
import struct
from functools import partial
from typing import ClassVar

from pymavlink.dialects.v20 import all as mavlink

from kernels.geometry import to_euler
from sim.avionics.control import POSITION
from sim.clock import NEVER_US
from sim.engine import State
from sim.firmware.base import Firmware
from sim.firmware.command_server import ACCEPTED, DENIED, FAILED, Command, whole
from sim.firmware.earth import ORIGIN_ALTITUDE_M, to_local
from sim.firmware.equipment import Equipment
from sim.firmware.fence_server import OrderlyFenceServer
from sim.firmware.gains import Gains
from sim.firmware.port import Message, Port
from sim.firmware.px4 import parameters
from sim.firmware.px4.modes import (
    AUTO,
    LOW_BATTERY_ACTIONS,
    NEEDS_POSITION,
    OFFBOARD_LOSS_ACTIONS,
    PILOTED,
    SELECTABLE,
    SWITCH,
    Mode,
    custom_mode,
)
from sim.firmware.px4.offboard import Offboard
from sim.firmware.transmitter import PilotAction, Transmitter

DEFAULT_TAKEOFF = Command(*[math.nan] * 7)
UPSET_S = 0.3
UPSET_DISARM_S = 4.0  # after arming
TERMINATION_BREAKER = 121212
CALIBRATED_THROTTLE_CHANNEL = 3
MAX_ARMING_STICK, MAX_MANUAL_ARMING_STICK = 0.6, 0.1  # in modes that hold height, and that do not
MIN_STREAM_SHARE = 0.05
FRAME_OVERHEAD_BYTES = 12

# Streams that the real one has and the simulator lacks. Requests for them are accepted.
ESC_STATUS = 291
SILENT_STREAMS = {
    ESC_STATUS,
    mavlink.MAVLINK_MSG_ID_ACTUATOR_OUTPUT_STATUS,
    mavlink.MAVLINK_MSG_ID_ALTITUDE,
    mavlink.MAVLINK_MSG_ID_DISTANCE_SENSOR,
    mavlink.MAVLINK_MSG_ID_POSITION_TARGET_GLOBAL_INT,
    mavlink.MAVLINK_MSG_ID_POSITION_TARGET_LOCAL_NED,
}
STATUS_US = 500_000
SITL_UID = 0x4954414C_44494E4F  # by which PX4's own simulator is known


class Px4(Firmware):
    FACTORY = parameters.FACTORY
    COMPANION = parameters.COMPANION
    FENCE_SERVER = OrderlyFenceServer
    DEFAULT_RATES_HZ: ClassVar = {
        mavlink.MAVLINK_MSG_ID_HEARTBEAT: 1,
        mavlink.MAVLINK_MSG_ID_HIGHRES_IMU: 50,
        mavlink.MAVLINK_MSG_ID_ATTITUDE: 100,
        mavlink.MAVLINK_MSG_ID_ATTITUDE_QUATERNION: 50,
        mavlink.MAVLINK_MSG_ID_ATTITUDE_TARGET: 10,
        mavlink.MAVLINK_MSG_ID_LOCAL_POSITION_NED: 30,
        mavlink.MAVLINK_MSG_ID_ODOMETRY: 30,
        mavlink.MAVLINK_MSG_ID_GLOBAL_POSITION_INT: 50,
        mavlink.MAVLINK_MSG_ID_GPS_RAW_INT: 10,
        mavlink.MAVLINK_MSG_ID_GPS_GLOBAL_ORIGIN: 1,
        mavlink.MAVLINK_MSG_ID_HOME_POSITION: 0.5,
        mavlink.MAVLINK_MSG_ID_VFR_HUD: 10,
        mavlink.MAVLINK_MSG_ID_SERVO_OUTPUT_RAW: 10,
        mavlink.MAVLINK_MSG_ID_BATTERY_STATUS: 0.5,
        mavlink.MAVLINK_MSG_ID_SYS_STATUS: 5,
        mavlink.MAVLINK_MSG_ID_EXTENDED_SYS_STATE: 5,
        mavlink.MAVLINK_MSG_ID_ESTIMATOR_STATUS: 1,
        mavlink.MAVLINK_MSG_ID_CURRENT_MODE: 0.5,
        mavlink.MAVLINK_MSG_ID_TIMESYNC: 10,
        mavlink.MAVLINK_MSG_ID_RC_CHANNELS: 20,
    }
    MIN_INTERVAL_US = 8000
    _published: tuple[int, ...] = ()
    HOVER_PARAMETER = "MPC_THR_HOVER"
    THROTTLE_CHANNEL_PARAMETER = "RC_MAP_THROTTLE"
    QUICKEST_RESPONSE = 1.6
    AUTOPILOT = mavlink.MAV_AUTOPILOT_PX4
    VERSION = 0x011000FF
    CAPABILITIES = 59647
    REFUSED = mavlink.MAV_RESULT_TEMPORARILY_REJECTED
    ACCEPTED_ON_RECEIPT: ClassVar[tuple[int, ...]] = (mavlink.MAV_CMD_DO_SET_MODE,)
    OFFBOARD: ClassVar[type[Offboard]] = Offboard

    def __init__(self, state: State, port: Port, transmitter: Transmitter | None, serial_number: int) -> None:
        super().__init__(state, port, transmitter, serial_number)
        if transmitter:
            self.parameters["RC_MAP_THROTTLE"] = CALIBRATED_THROTTLE_CHANNEL
        self.intended = self.mode = Mode.HOLD  # they differ during a failsafe
        self._after_disarming = self.intended
        self._offboard = self.OFFBOARD(self)
        self._battery_level = 0  # how many thresholds it has passed
        self._battery_mode: Mode | None = None  # its failsafe, until someone chooses a mode
        self._had_position = False
        self._takeoff = DEFAULT_TAKEOFF
        self._companion_us = self._upset_us = NEVER_US

        telemetry, imu = self.telemetry, state.imu
        self.messages |= {
            mavlink.MAVLINK_MSG_ID_HIGHRES_IMU: lambda: telemetry.highres_imu(
                imu.mean_accel_mps2.tolist(), imu.mean_gyro_rps.tolist(), pressure_unit_pa=1.0, updated=0x3F
            ),
            mavlink.MAVLINK_MSG_ID_SCALED_IMU: lambda: mavlink.MAVLink_scaled_imu_message(
                port.uptime_ms(),
                *telemetry.scaled_imu_fields(imu.mean_accel_mps2.tolist(), imu.mean_gyro_rps.tolist()),
            ),
            mavlink.MAVLINK_MSG_ID_CURRENT_MODE: self._current_mode,
            mavlink.MAVLINK_MSG_ID_LOCAL_POSITION_NED: telemetry.local_position,
            mavlink.MAVLINK_MSG_ID_SERVO_OUTPUT_RAW: partial(
                telemetry.servo_output, disarmed_us=900, unused_us=900
            ),
            mavlink.MAVLINK_MSG_ID_ATTITUDE_TARGET: self._offboard.attitude_target,
            mavlink.MAVLINK_MSG_ID_ESTIMATOR_STATUS: lambda: telemetry.estimator_status(
                self.estimator_flags()
            ),
            mavlink.MAVLINK_MSG_ID_ODOMETRY: telemetry.odometry,
        }
        self.handlers |= {
            mavlink.MAVLINK_MSG_ID_SET_ATTITUDE_TARGET: self._offboard.on_attitude_target,
            mavlink.MAVLINK_MSG_ID_SET_POSITION_TARGET_LOCAL_NED: self._offboard.on_position_target,
        }
        self.commands |= {
            mavlink.MAV_CMD_NAV_LAND: lambda _: self._select(Mode.LAND),
            mavlink.MAV_CMD_NAV_RETURN_TO_LAUNCH: lambda _: self._select(Mode.RETURN),
        }

    def equip(self, equipment: Equipment) -> None:
        super().equip(equipment)
        if equipment.rangefinders:
            self.default_rates_hz[mavlink.MAVLINK_MSG_ID_DISTANCE_SENSOR] = 10

    # Parameters. An integer travels as its four bytes, not as its value.

    def configure(self) -> None:
        self.settings = self.parameters  # an older release translates its own into these
        parameters.configure(self.state.tuning, self.parameters)

    def adopt(self, gains: Gains) -> None:
        self.set_parameters(parameters.from_gains(gains))

    def set_response(self, time_constant_s: float) -> None:
        self.set_parameters(dict.fromkeys(("MC_ROLL_P", "MC_PITCH_P"), 1.0 / time_constant_s))

    def encode_parameter(self, name: str) -> tuple[float, int]:
        if isinstance(value := self.parameters[name], int):
            return struct.unpack("<f", struct.pack("<i", value))[0], mavlink.MAV_PARAM_TYPE_INT32
        return value, mavlink.MAV_PARAM_TYPE_REAL32

    def decode_parameter(self, message: Message) -> float | None:
        if message.param_type != self.encode_parameter(message.param_id)[1]:
            return None
        if message.param_type == mavlink.MAV_PARAM_TYPE_INT32:
            return struct.unpack("<i", struct.pack("<f", message.param_value))[0]
        return message.param_value

    # Modes and failsafes.

    def accepts_command(self, message: Message) -> bool:
        return message.target_system == self.port.system_id

    def on_set_mode(self, message: Message) -> None:
        if message.custom_mode in SELECTABLE:
            self._select(SELECTABLE[message.custom_mode])

    def command_mode(self, command: Command) -> int:
        main = whole(command.param2)
        mode = SELECTABLE.get(custom_mode(main, whole(command.param3) if main == AUTO else 0))
        if not whole(command.param1) & mavlink.MAV_MODE_FLAG_CUSTOM_MODE_ENABLED:
            return DENIED
        if mode is None:
            return self.REFUSED if main == AUTO else ACCEPTED
        return self._select(mode)

    def command_takeoff(self, command: Command) -> int:
        self._takeoff = command
        return self._select(Mode.TAKEOFF)

    def follow_pilot(self, action: PilotAction) -> None:
        if action != "sticks":
            self._select(SWITCH[action])
        elif self.control.armed and self.mode not in PILOTED and self._sticks_take_over():
            self.say("Pilot took over using sticks")
            self._select(Mode.POSITION if self.has_position else Mode.ALTITUDE)

    def _sticks_take_over(self) -> bool:
        return self.has_bit("COM_RC_OVERRIDE", self.mode == Mode.OFFBOARD)

    def throttle_refusal(self) -> str | None:
        most = MAX_ARMING_STICK if self.mode in (Mode.ALTITUDE, Mode.POSITION) else MAX_MANUAL_ARMING_STICK
        too_high = self.transmitter and self.mode in PILOTED and self.transmitter.throttle > most
        return "Arming denied: high throttle" if too_high else None

    def arming_refusal(self) -> str | None:
        if self._battery_level:
            return "Arming denied: low battery"
        if self.intended in (Mode.LAND, Mode.RETURN) or self.mode == Mode.TERMINATION:
            return "Arming denied: mode does not allow it"
        lack = self._lack(self.intended)
        return lack and f"Arming denied: {lack}"

    def arm(self) -> None:
        super().arm()
        self._enter(self.intended)

    def on_heartbeat(self, message: Message) -> None:
        if message.type == mavlink.MAV_TYPE_ONBOARD_CONTROLLER:
            self._companion_us = self.port.now_us

    def _current_mode(self) -> Message | None:
        """Whatever the stream's rate, it goes only when the commander publishes: on a change, and at 2 Hz."""
        published = (self.mode, self.intended, self.control.armed, self.port.now_us // STATUS_US)
        if published == self._published:
            return None
        self._published = published
        return mavlink.MAVLink_current_mode_message(0, self.mode, self.intended)

    def supervise(self) -> None:
        if self.since_s(self._companion_us) > self.settings["COM_OBC_LOSS_T"]:
            self._companion_us = NEVER_US
            self.say("Connection to mission computer lost", mavlink.MAV_SEVERITY_CRITICAL)
        if not self.control.armed:
            return
        self._offboard.select_loops()
        if self.mode == Mode.TERMINATION:
            return
        self._check_battery()
        mode = self._fallback() if self._lack(self.intended) else self.intended
        mode = self._battery_mode or mode
        if mode != self.mode or (self.has_position != self._had_position and mode != Mode.OFFBOARD):
            if mode not in (self.intended, self._battery_mode):
                self.say(f"Failsafe activated: {self._lack(self.intended)}", mavlink.MAV_SEVERITY_CRITICAL)
            self._enter(mode)
        elif mode == Mode.TAKEOFF and self.navigator.advance_route():
            self.intended = self.mode = Mode.HOLD
        elif mode == Mode.RETURN and self.setpoint.vertical == POSITION and self.navigator.advance_route():
            self.navigator.descend(self.parameters["MPC_LAND_SPEED"])
        self._check_upset()
        self._check_idle()

    def _lack(self, mode: Mode) -> str | None:
        """What keeps a mode from running."""
        if mode == Mode.OFFBOARD:
            return self._offboard.lack()
        if mode in NEEDS_POSITION and not self.has_position:
            return "no position"
        return "no manual control" if mode in PILOTED and not self.transmitter else None

    def _fallback(self) -> Mode:
        mode = self.intended
        if mode == Mode.OFFBOARD:
            mode = OFFBOARD_LOSS_ACTIONS.get(int(self.parameters["COM_OBL_RC_ACT"]), Mode.POSITION)
        if mode in NEEDS_POSITION and not self.has_position:
            return Mode.ALTITUDE if mode == Mode.POSITION and self.transmitter else Mode.LAND
        return mode

    def _select(self, mode: Mode) -> int:
        if self.mode == Mode.TERMINATION:
            return DENIED
        if self.control.armed and (lack := self._lack(mode)):
            self.say(f"Cannot switch mode: {lack}", mavlink.MAV_SEVERITY_CRITICAL)
            return self.REFUSED
        self.intended, self._battery_mode = mode, None
        if mode not in (Mode.LAND, Mode.RETURN):
            self._after_disarming = mode
        if mode != self.mode or mode == Mode.TAKEOFF:
            self._enter(mode)
        return ACCEPTED

    def _enter(self, mode: Mode) -> None:
        self.mode, self._had_position = mode, self.has_position
        self._offboard.restart(active=mode == Mode.OFFBOARD)
        navigator, land_mps = self.navigator, self.parameters["MPC_LAND_SPEED"]
        if mode == Mode.TERMINATION:
            self.disarm("Flight terminated")
        elif mode == Mode.TAKEOFF and self.control.armed:
            self._start_takeoff()
        elif mode == Mode.RETURN and not self.control.landed:
            navigator.return_home(self.parameters["RTL_RETURN_ALT"])
        elif mode == Mode.LAND or (mode in PILOTED and not self.transmitter):
            navigator.stay(self.has_position, land_mps)  # a piloted mode with no sticks to obey sinks
        elif mode in PILOTED and self.transmitter:
            limits_mps = self.parameters["MPC_Z_VEL_MAX_UP"], self.parameters["MPC_Z_VEL_MAX_DN"]
            navigator.stay(mode == Mode.POSITION, self.transmitter.sink_mps(*limits_mps))
            if mode in (Mode.MANUAL, Mode.STABILIZED):
                navigator.set_throttle(
                    self.transmitter.thrust(self.parameters["MPC_THR_HOVER"]), may_lift=False
                )
        else:
            navigator.stay(self.has_position)

    def _start_takeoff(self) -> None:
        command, self._takeoff = self._takeoff, DEFAULT_TAKEOFF
        north_m, east_m, down_m = self.estimate.position_m.tolist()
        goal_m = ORIGIN_ALTITUDE_M - command.altitude_m
        if not math.isfinite(goal_m):
            goal_m = down_m - self.parameters["MIS_TAKEOFF_ALT"]
        if goal_m >= down_m:
            self.say("Already higher than takeoff altitude", mavlink.MAV_SEVERITY_WARNING)
            self.intended = self.mode = Mode.HOLD
            self.navigator.hold()
            return
        if math.isfinite(command.latitude_deg + command.longitude_deg):
            north_m, east_m = to_local(command.latitude_deg, command.longitude_deg, self.telemetry.origin_m)
        self.navigator.climb_to(goal_m, (north_m, east_m, goal_m))

    def _check_battery(self) -> None:
        charge = self.state.body.charge
        level = (charge < self.parameters["BAT_CRIT_THR"]) + (charge < self.parameters["BAT_EMERGEN_THR"])
        if level > self._battery_level:
            self._battery_level = level
            self.say("Battery level critical", mavlink.MAV_SEVERITY_CRITICAL)
            actions = LOW_BATTERY_ACTIONS.get(int(self.parameters["COM_LOW_BAT_ACT"]))
            if actions:
                self._battery_mode = Mode.LAND if self._lack(actions[level - 1]) else actions[level - 1]

    def _check_upset(self) -> None:
        limits_deg = self.settings["FD_FAIL_R"], self.settings["FD_FAIL_P"]
        upset = math.degrees(self.estimate.tilt_rad) > min(limits_deg) and any(
            0 < limit_deg < abs(math.degrees(angle_rad))
            for limit_deg, angle_rad in zip(limits_deg, to_euler(tuple(self.estimate.attitude.tolist())))
        )
        self._upset_us = min(self._upset_us, self.port.now_us) if upset else NEVER_US
        if upset and self.since_s(self._upset_us) >= UPSET_S:
            self._upset_us = NEVER_US
            self.say("Attitude failure detected", mavlink.MAV_SEVERITY_CRITICAL)
            if self.since_s(self.armed_us) < UPSET_DISARM_S:
                self.disarm("Disarmed by failure detector")
            elif self.parameters["CBRK_FLIGHTTERM"] != TERMINATION_BREAKER:
                self._enter(Mode.TERMINATION)

    def disarm(self, text: str) -> None:
        """It goes back to the last mode chosen in which it could arm."""
        super().disarm(text)
        if self.mode != Mode.TERMINATION:
            self.intended = self._after_disarming
            self._enter(self.intended)

    def _check_idle(self) -> None:
        if self.control.landed and self.control.armed:
            delay_s = self.settings["COM_DISARM_LAND" if self.has_flown else "COM_DISARM_PRFLT"]
            if 0 < delay_s <= self.since_s(self.grounded_us):
                self.disarm(
                    "Disarmed by landing" if self.has_flown else "Disarmed by auto preflight disarming"
                )

    # Telemetry.

    def command_interval(self, command: Command) -> int:
        message_id = whole(command.param1)
        reserved = command.param3, command.param4, command.altitude_m
        if message_id == mavlink.MAVLINK_MSG_ID_HEARTBEAT or any(abs(value) > 0 for value in reserved):
            return FAILED
        if message_id in self.messages:
            self.set_interval(message_id, command.param2)
        return ACCEPTED if message_id in self.messages or message_id in SILENT_STREAMS else FAILED

    def granted_intervals_us(self) -> dict[int, int]:
        """Every stream but the heartbeat is slowed alike, to fit the link's budget."""
        intervals_us = self.intervals_us.copy()
        if not self.transmitter:
            intervals_us.pop(mavlink.MAVLINK_MSG_ID_RC_CHANNELS, None)
        budget = self.settings["MAV_1_RATE"] or (self.port.baud / 20 if self.port.baud else math.inf)
        wanted = sum(
            (mavlink.mavlink_map[message_id].unpacker.size + FRAME_OVERHEAD_BYTES) * 1e6 / interval_us
            for message_id, interval_us in intervals_us.items()
        )
        share = min(max(budget / wanted, MIN_STREAM_SHARE), 1.0)
        return {
            message_id: interval_us
            if message_id == mavlink.MAVLINK_MSG_ID_HEARTBEAT
            else round(interval_us / share)
            for message_id, interval_us in intervals_us.items()
        }

    def rc_channels(self) -> Message | None:
        return super().rc_channels() if self.transmitter else None

    def mode_fields(self) -> tuple[int, int, bool]:
        flags = mavlink.MAV_MODE_FLAG_MANUAL_INPUT_ENABLED if self.mode in PILOTED else 0
        if self.mode >> 16 & 0xFF == AUTO:
            flags = mavlink.MAV_MODE_FLAG_AUTO_ENABLED | mavlink.MAV_MODE_FLAG_GUIDED_ENABLED
        return flags, self.mode, self.mode != self.intended

    def landed_state(self) -> int:
        if self.mode == Mode.TAKEOFF:
            return mavlink.MAV_LANDED_STATE_TAKEOFF
        return mavlink.MAV_LANDED_STATE_LANDING if self.mode == Mode.LAND else mavlink.MAV_LANDED_STATE_IN_AIR

    def hardware_id(self, serial_number: int) -> tuple[int, bytes]:
        return SITL_UID, serial_number.to_bytes(18, "little")
