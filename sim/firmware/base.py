"""What every firmware does alike, and what each has to supply."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import ClassVar, Self

from pymavlink.dialects.v20 import all as mavlink

from kernels.records import Floats
from sim.clock import microseconds
from sim.engine import State
from sim.firmware.command_server import ACCEPTED, DENIED, Command, CommandServer, whole
from sim.firmware.equipment import Equipment
from sim.firmware.fence_server import FenceServer
from sim.firmware.gains import Gains
from sim.firmware.navigator import Navigator
from sim.firmware.parameter_server import ParameterServer
from sim.firmware.port import COMPONENT_ID, Message, Port, Task
from sim.firmware.telemetry import Telemetry
from sim.firmware.transmitter import PilotAction, Transmitter

SUPERVISION_US = 40_000
ALIGNMENT_S = 1.5  # from the start until the estimator has a position
DEAD_RECKONING_S = 5.0  # without a fix, until it gives the position up
FORCE = 21196  # the second parameter of an arming command that overrules the checks
MAX_INTERVAL_US = 2**31

VEHICLE_TYPES = {4: mavlink.MAV_TYPE_QUADROTOR, 6: mavlink.MAV_TYPE_HEXAROTOR, 8: mavlink.MAV_TYPE_OCTOROTOR}

# Bits that ESTIMATOR_STATUS and EKF_STATUS_REPORT share.
VERTICAL_FLAGS = mavlink.ESTIMATOR_ATTITUDE | mavlink.ESTIMATOR_VELOCITY_VERT | mavlink.ESTIMATOR_POS_VERT_ABS
HORIZONTAL_FLAGS = (
    mavlink.ESTIMATOR_VELOCITY_HORIZ
    | mavlink.ESTIMATOR_POS_HORIZ_REL
    | mavlink.ESTIMATOR_POS_HORIZ_ABS
    | mavlink.ESTIMATOR_PRED_POS_HORIZ_REL
    | mavlink.ESTIMATOR_PRED_POS_HORIZ_ABS
)


class Firmware(ABC):
    FACTORY: ClassVar[Mapping[str, float]]  # an int marks an integer parameter
    COMPANION: ClassVar[Mapping[str, float]]  # what an owner changes for companion control
    FENCE_ON: ClassVar[Mapping[str, float]] = {}  # what an owner changes after storing a fence
    FENCE_SERVER: ClassVar[type[FenceServer]] = FenceServer
    DEFAULT_RATES_HZ: ClassVar[Mapping[int, float]]
    MIN_INTERVAL_US: ClassVar[int]
    HOVER_PARAMETER: ClassVar[str]
    THROTTLE_CHANNEL_PARAMETER: ClassVar[str]
    QUICKEST_RESPONSE: ClassVar[float]  # the least that `set_response` can bear, in lags of the rate loop
    AUTOPILOT: ClassVar[int]
    VERSION: ClassVar[int]
    CAPABILITIES: ClassVar[int]
    RANGE_REPEAT_US: ClassVar[int] = 0  # for so long, a rangefinder's last reading is sent again as new
    REFUSED: ClassVar[int]  # the result of a command that the present state does not allow
    ACCEPTED_ON_RECEIPT: ClassVar[tuple[int, ...]] = ()  # commands whose true result comes in a second answer

    def __init__(self, state: State, port: Port, transmitter: Transmitter | None, serial_number: int) -> None:
        self.state, self.port = state, port
        self.control, self.setpoint, self.estimate = state.control, state.setpoint, state.estimate
        self.transmitter = transmitter
        self.equipment = Equipment()
        self.navigator = Navigator(state)
        self.telemetry = telemetry = Telemetry(state, port, self.navigator)
        self.has_position = self.has_origin = False
        self.armed_us = self.grounded_us = 0  # when it armed, and when it was last seen flying or arming
        self.has_flown = False
        self.parameters = dict(self.FACTORY)
        self.default_rates_hz = dict(self.DEFAULT_RATES_HZ)
        self.intervals_us: dict[int, int] = {}
        self._serial_number = serial_number
        self._aligned_us = 0
        self._parameter_server = ParameterServer(self, port)
        self._fence_server = self.FENCE_SERVER(self, port)
        command_server = CommandServer(self, port)

        self.messages: dict[int, Task] = {
            mavlink.MAVLINK_MSG_ID_HEARTBEAT: self.heartbeat,
            mavlink.MAVLINK_MSG_ID_AUTOPILOT_VERSION: self._version,
            mavlink.MAVLINK_MSG_ID_EXTENDED_SYS_STATE: self._extended_state,
            mavlink.MAVLINK_MSG_ID_SYS_STATUS: lambda: telemetry.sys_status(self.arming_refusal() is None),
            mavlink.MAVLINK_MSG_ID_ATTITUDE: telemetry.attitude,
            mavlink.MAVLINK_MSG_ID_ATTITUDE_QUATERNION: telemetry.attitude_quaternion,
            mavlink.MAVLINK_MSG_ID_GLOBAL_POSITION_INT: telemetry.global_position,
            mavlink.MAVLINK_MSG_ID_GPS_RAW_INT: telemetry.gps_raw,
            mavlink.MAVLINK_MSG_ID_GPS_GLOBAL_ORIGIN: telemetry.origin,
            mavlink.MAVLINK_MSG_ID_HOME_POSITION: telemetry.home,
            mavlink.MAVLINK_MSG_ID_VFR_HUD: telemetry.vfr_hud,
            mavlink.MAVLINK_MSG_ID_BATTERY_STATUS: telemetry.battery_status,
            mavlink.MAVLINK_MSG_ID_VIBRATION: telemetry.vibration,
            mavlink.MAVLINK_MSG_ID_TIMESYNC: telemetry.timesync,
            mavlink.MAVLINK_MSG_ID_RC_CHANNELS: self.rc_channels,
        }
        self.handlers: dict[int, Callable[[Message], None]] = {
            mavlink.MAVLINK_MSG_ID_HEARTBEAT: self.on_heartbeat,
            mavlink.MAVLINK_MSG_ID_SET_MODE: self.on_set_mode,
            mavlink.MAVLINK_MSG_ID_COMMAND_LONG: command_server.on_command,
            mavlink.MAVLINK_MSG_ID_COMMAND_INT: command_server.on_command,
            mavlink.MAVLINK_MSG_ID_PARAM_REQUEST_READ: self._parameter_server.on_read,
            mavlink.MAVLINK_MSG_ID_PARAM_REQUEST_LIST: self._parameter_server.on_list,
            mavlink.MAVLINK_MSG_ID_PARAM_SET: self._parameter_server.on_set,
            mavlink.MAVLINK_MSG_ID_TIMESYNC: self._on_timesync,
            **self._fence_server.handlers,
        }
        self.commands: dict[int, Callable[[Command], int]] = {
            mavlink.MAV_CMD_COMPONENT_ARM_DISARM: self._command_arming,
            mavlink.MAV_CMD_DO_SET_MODE: self.command_mode,
            mavlink.MAV_CMD_NAV_TAKEOFF: self.command_takeoff,
            mavlink.MAV_CMD_SET_MESSAGE_INTERVAL: self.command_interval,
            mavlink.MAV_CMD_REQUEST_MESSAGE: lambda command: self._send_once(whole(command.param1)),
            mavlink.MAV_CMD_REQUEST_AUTOPILOT_CAPABILITIES: lambda _: self._send_once(
                mavlink.MAVLINK_MSG_ID_AUTOPILOT_VERSION
            ),
        }
        state.tuning.horizontal.axes[:2] = state.tuning.vertical.axes[2] = 1.0
        self.configure()

    # What differs between firmwares.

    @abstractmethod
    def configure(self) -> None:
        """Write the parameters into the control loops' tuning."""

    @abstractmethod
    def adopt(self, gains: Gains) -> None:
        """Set the parameters that hold this tune."""

    @abstractmethod
    def set_response(self, time_constant_s: float) -> None:
        """Set the parameters that decide how quickly the tilt follows its setpoint."""

    @abstractmethod
    def encode_parameter(self, name: str) -> tuple[float, int]:
        """The value and the type that PARAM_VALUE carries."""

    @abstractmethod
    def decode_parameter(self, message: Message) -> float | None:
        """What PARAM_SET means, or None if it is refused."""

    @abstractmethod
    def mode_fields(self) -> tuple[int, int, bool]:
        """HEARTBEAT's mode flags and custom mode, and whether a failsafe is acting."""

    @abstractmethod
    def landed_state(self) -> int:
        """The MAV_LANDED_STATE while off the ground."""

    @abstractmethod
    def arming_refusal(self) -> str | None: ...

    @abstractmethod
    def supervise(self) -> None:
        """Run the present mode, the timeouts and the failsafes."""

    @abstractmethod
    def follow_pilot(self, action: PilotAction) -> None:
        """Any action but arming."""

    @abstractmethod
    def throttle_refusal(self) -> str | None:
        """Why the resting throttle stick forbids arming by command."""

    @abstractmethod
    def on_heartbeat(self, message: Message) -> None: ...

    @abstractmethod
    def on_set_mode(self, message: Message) -> None: ...

    @abstractmethod
    def command_mode(self, command: Command) -> int: ...

    @abstractmethod
    def command_takeoff(self, command: Command) -> int: ...

    @abstractmethod
    def command_interval(self, command: Command) -> int: ...

    @abstractmethod
    def hardware_id(self, serial_number: int) -> tuple[int, bytes]:
        """AUTOPILOT_VERSION's `uid` and `uid2`."""

    # Life cycle.

    def companion_parameters(self) -> Mapping[str, float]:
        return self.COMPANION

    def equip(self, equipment: Equipment) -> None:
        self.equipment = equipment
        if equipment.rangefinders:
            self.messages[mavlink.MAVLINK_MSG_ID_DISTANCE_SENSOR] = self._send_ranges

    def rebooted(self, delay_s: float) -> Self:
        """Its successor, which keeps nothing but the parameters and the equipment."""
        self.control.armed, self.control.landed = False, True
        self.port.restart()
        successor = type(self)(self.state, self.port, self.transmitter, self._serial_number)
        successor.set_parameters(self.parameters)
        successor.equip(self.equipment)
        successor.boot(delay_s)
        return successor

    def boot(self, delay_s: float = 0.0) -> None:
        self._aligned_us = self.port.now_us + microseconds(delay_s + ALIGNMENT_S)
        self.navigator.home_m[:] = self.estimate.position_m
        self.navigator.hold()
        for message_id in self.default_rates_hz:
            self.set_interval(message_id, 0)

    def receive(self, message: Message) -> None:
        handler = self.handlers.get(message.get_msgId())
        if (
            handler
            and getattr(message, "target_system", 0) in (0, self.port.system_id)
            and getattr(message, "target_component", 0) in (0, COMPONENT_ID)
        ):
            handler(message)

    def follow_reset(self, step_m: Floats, yaw_step_rad: float) -> None:
        self.navigator.shift(step_m, yaw_step_rad)

    def since_s(self, then_us: int) -> float:
        return (self.port.now_us - then_us) * 1e-6

    def say(self, text: str, severity: int = mavlink.MAV_SEVERITY_INFO) -> None:
        self.port.send(mavlink.MAVLink_statustext_message(severity, text.encode()))

    def _supervise(self) -> None:
        now_us = self.port.now_us
        self.has_position = now_us >= self._aligned_us and self.estimate.unaided_s < DEAD_RECKONING_S
        self.has_origin |= self.has_position
        if not self.control.landed:
            self.grounded_us, self.has_flown = now_us, True
        if self._parameter_server.unlisted:
            self._parameter_server.continue_list()
        self._fence_server.supervise()
        self.supervise()

    # Commands and arming.

    def arm(self) -> None:
        self.control.armed, self.has_flown = True, False
        self.armed_us = self.grounded_us = self.port.now_us
        self.navigator.home_m[:] = self.estimate.position_m

    def disarm(self, text: str) -> None:
        self.control.armed, self.control.landed = False, True
        self.navigator.hold()
        self.say(text)

    def obey_pilot(self, action: PilotAction) -> None:
        if action != "arm":
            self.follow_pilot(action)
        elif refusal := self.arming_refusal():  # a pilot lowers the throttle to arm
            self.say(refusal, mavlink.MAV_SEVERITY_CRITICAL)
        elif not self.control.armed:
            self.arm()
            self.say("Armed by RC")

    def accepts_command(self, message: Message) -> bool:
        return True

    def _command_arming(self, command: Command) -> int:
        if command.param1 not in (0, 1):
            return mavlink.MAV_RESULT_UNSUPPORTED
        if command.param1 == self.control.armed:
            return ACCEPTED
        if self.control.armed:
            if not self.control.landed and command.param2 != FORCE:
                self.say("Disarming denied: not landed", mavlink.MAV_SEVERITY_CRITICAL)
                return self.REFUSED
            self.disarm("Disarmed by command")
        elif (refusal := self.arming_refusal() or self.throttle_refusal()) and not self.skips_arming_checks(
            command
        ):
            self.say(refusal, mavlink.MAV_SEVERITY_CRITICAL)
            return self.REFUSED
        else:
            self.arm()
            self.say("Armed by command")
        return ACCEPTED

    def skips_arming_checks(self, command: Command) -> bool:
        return False

    # Streams.

    def set_interval(self, message_id: int, interval_us: float) -> None:
        """Zero is the default rate, and anything but a positive number stops the stream."""
        if interval_us == 0 and message_id in self.default_rates_hz:
            interval_us = 1e6 / self.default_rates_hz[message_id]
        if interval_us > 0:
            self.intervals_us[message_id] = round(
                min(max(interval_us, self.MIN_INTERVAL_US), MAX_INTERVAL_US)
            )
        else:
            self.intervals_us.pop(message_id, None)
        self.reschedule()

    def granted_intervals_us(self) -> dict[int, int]:
        return self.intervals_us

    def reschedule(self) -> None:
        streams = {self.messages[message_id]: us for message_id, us in self.granted_intervals_us().items()}
        self.port.schedule({self._supervise: SUPERVISION_US} | streams)

    def _send_once(self, message_id: int) -> int:
        if message_id not in self.messages:
            return DENIED
        if (message := self.messages[message_id]()) is not None:
            self.port.send(message)
        return ACCEPTED

    def _send_ranges(self) -> None:
        for index, finder in enumerate(self.equipment.rangefinders):
            age_us = self.port.now_us - finder.measured_us
            if not finder.reported or age_us < self.RANGE_REPEAT_US:
                finder.reported = True
                self.port.send(self.telemetry.distance(finder, index, 0 if self.RANGE_REPEAT_US else age_us))

    def _on_timesync(self, message: Message) -> None:
        if message.tc1 == 0:
            self.port.send(mavlink.MAVLink_timesync_message(self.port.uptime_us() * 1000, message.ts1))

    def heartbeat(self) -> Message:
        flags, custom_mode, failsafe = self.mode_fields()
        flags |= mavlink.MAV_MODE_FLAG_CUSTOM_MODE_ENABLED | mavlink.MAV_MODE_FLAG_STABILIZE_ENABLED
        status = mavlink.MAV_STATE_STANDBY
        if self.control.armed:
            flags |= mavlink.MAV_MODE_FLAG_SAFETY_ARMED
            status = mavlink.MAV_STATE_CRITICAL if failsafe else mavlink.MAV_STATE_ACTIVE
        vehicle_type = VEHICLE_TYPES[self.state.airframe.rotors]
        return mavlink.MAVLink_heartbeat_message(vehicle_type, self.AUTOPILOT, flags, custom_mode, status, 3)

    def rc_channels(self) -> Message | None:
        channel = int(self.parameters[self.THROTTLE_CHANNEL_PARAMETER])
        return self.telemetry.rc_channels(self.transmitter.pulses_us(channel) if self.transmitter else [])

    def estimator_flags(self) -> int:
        return VERTICAL_FLAGS | (HORIZONTAL_FLAGS if self.has_position else mavlink.ESTIMATOR_CONST_POS_MODE)

    def _extended_state(self) -> Message:
        state = mavlink.MAV_LANDED_STATE_ON_GROUND if self.control.landed else self.landed_state()
        return mavlink.MAVLink_extended_sys_state_message(mavlink.MAV_VTOL_STATE_UNDEFINED, state)

    def _version(self) -> Message:
        no_hash = bytes(8)
        return mavlink.MAVLink_autopilot_version_message(
            self.CAPABILITIES,
            self.VERSION,
            0,
            0,
            0,
            no_hash,
            no_hash,
            no_hash,
            0,
            0,
            *self.hardware_id(self._serial_number),
        )

    # Parameters.

    def set_parameters(self, values: Mapping[str, float]) -> None:
        for name, value in values.items():
            self.parameters[name] = type(self.FACTORY[name])(value)
        if self.HOVER_PARAMETER in values:
            self.control.hover_throttle = values[self.HOVER_PARAMETER]
        self.configure()

    def has_bit(self, name: str, bit: int) -> bool:
        return bool(int(self.parameters[name]) >> bit & 1)
