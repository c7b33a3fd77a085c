"""Which vehicle we talk to, and its slow state: mode, arming, estimator, parameters."""

from collections.abc import Callable
from typing import Any

from autopilot.firmware import FIRMWARES, Firmware
from autopilot.mavlink import Message, mavlink

MULTIROTORS = {
    mavlink.MAV_TYPE_QUADROTOR,
    mavlink.MAV_TYPE_HEXAROTOR,
    mavlink.MAV_TYPE_OCTOROTOR,
    mavlink.MAV_TYPE_TRICOPTER,
}
STICK_RANGE_US = range(800, 2200)
# ESTIMATOR_STATUS and EKF_STATUS_REPORT share these bits.
NEEDED_ESTIMATES = (
    mavlink.ESTIMATOR_ATTITUDE | mavlink.ESTIMATOR_VELOCITY_HORIZ | mavlink.ESTIMATOR_VELOCITY_VERT
)
POSITION_ESTIMATES = mavlink.ESTIMATOR_POS_HORIZ_REL | mavlink.ESTIMATOR_POS_HORIZ_ABS

SIMULATOR_MESSAGES = (
    mavlink.MAVLink_simstate_message,
    mavlink.MAVLink_sim_state_message,
    mavlink.MAVLink_hil_state_quaternion_message,
)


def is_flight_controller(message: Message) -> bool:
    """Whether this is the heartbeat of a firmware that we know, rather than a ground station or camera."""
    return (
        isinstance(message, mavlink.MAVLink_heartbeat_message)
        and message.autopilot in FIRMWARES
        and message.type != mavlink.MAV_TYPE_GCS
        and message.get_srcComponent() == mavlink.MAV_COMP_ID_AUTOPILOT1
    )


def is_position_good(flags: Any, airborne: bool) -> Any:
    """For an estimator's flags, or an array of them."""
    # PX4 holds a constant position at rest, with every estimate valid.
    bad = mavlink.ESTIMATOR_CONST_POS_MODE * airborne
    return (flags & (NEEDED_ESTIMATES | bad) == NEEDED_ESTIMATES) & (flags & POSITION_ESTIMATES > 0)


class Vehicle:
    """Fields that the vehicle has not reported are None."""

    def __init__(self, heartbeat: Message) -> None:
        self.address = (heartbeat.get_srcSystem(), heartbeat.get_srcComponent())
        self.firmware: Firmware = FIRMWARES[heartbeat.autopilot](self.address)
        self.mav_type: int = heartbeat.type
        self.is_multirotor = heartbeat.type in MULTIROTORS
        self.signs = bool(heartbeat.get_header().incompat_flags & mavlink.MAVLINK_IFLAG_SIGNED)
        self.mode = self.mode_reports = self.landed_reports = 0
        self.intended_mode: int | None = None  # differs from the mode during a failsafe
        self.intention_pending = False  # the mode has changed, and word of who chose it has yet to come
        self.armed = False
        self.in_failsafe = self.seen_simulated = False
        self.landed: bool | None = None
        self.has_flown = False  # since it armed
        self.has_position: bool | None = None
        self.position_sigmas_m = (0.0, 0.0)  # by its estimator, sideways and in height
        self.identity = f"{self.firmware.name}-system-{self.address[0]}"  # until it gives a hardware id
        self.has_hardware_id = False
        self.throttle_stick_us: int | None = None  # None also without a transmitter
        self.results: dict[int, int] = {}  # the last MAV_RESULT of each command
        self.texts: list[str] = []  # warnings that nobody has collected yet
        self.last_warning: str | None = None
        self.handlers: dict[type, Callable[[Message], None]] = {
            mavlink.MAVLink_heartbeat_message: self._on_heartbeat,
            mavlink.MAVLink_current_mode_message: self._on_current_mode,
            mavlink.MAVLink_extended_sys_state_message: self._on_landed_state,
            mavlink.MAVLink_estimator_status_message: self._on_estimator,
            mavlink.MAVLink_ekf_status_report_message: self._on_estimator,
            mavlink.MAVLink_rc_channels_message: self._on_sticks,
            mavlink.MAVLink_autopilot_version_message: self._on_version,
            mavlink.MAVLink_command_ack_message: self._on_result,
            mavlink.MAVLink_statustext_message: self._on_text,
        } | dict.fromkeys(SIMULATOR_MESSAGES, self._on_simulator)
        self._on_heartbeat(heartbeat)

    @property
    def airborne(self) -> bool:
        return self.armed and not self.landed

    @property
    def is_simulated(self) -> bool:
        return self.seen_simulated or self.firmware.is_simulated

    def accepted(self, command: Message) -> bool:
        return self.results.get(command.command) == mavlink.MAV_RESULT_ACCEPTED

    def identify(self, long_id: bytes, short_id: int = 0) -> None:
        """Take the hardware id, unless both are zero."""
        if hardware_id := long_id.strip(b"\0") or short_id.to_bytes(8, "big").lstrip(b"\0"):
            self.identity, self.has_hardware_id = f"{self.firmware.name}-{hardware_id.hex()}", True

    def _on_heartbeat(self, message: Message) -> None:
        if message.custom_mode != self.mode and self.intended_mode is not None:
            self.intended_mode, self.intention_pending = None, True
        self.mode, self.mode_reports = message.custom_mode, self.mode_reports + 1
        self.armed = bool(message.base_mode & mavlink.MAV_MODE_FLAG_SAFETY_ARMED)
        self.seen_simulated |= bool(message.base_mode & mavlink.MAV_MODE_FLAG_HIL_ENABLED)
        self.in_failsafe = message.system_status in (mavlink.MAV_STATE_CRITICAL, mavlink.MAV_STATE_EMERGENCY)
        self.has_flown = self.armed and (self.has_flown or self.airborne)

    def _on_current_mode(self, message: Message) -> None:
        self.mode, self.mode_reports = message.custom_mode, self.mode_reports + 1
        self.intended_mode, self.intention_pending = message.intended_custom_mode, False

    def _on_landed_state(self, message: Message) -> None:
        if message.landed_state != mavlink.MAV_LANDED_STATE_UNDEFINED:
            first, self.landed_reports = self.landed is None, self.landed_reports + 1
            self.landed = message.landed_state == mavlink.MAV_LANDED_STATE_ON_GROUND
            self.has_flown = self.airborne or (self.has_flown and not first)

    def _on_estimator(self, message: Message) -> None:
        if isinstance(message, mavlink.MAVLink_estimator_status_message):  # ArduCopter's has only ratios
            self.position_sigmas_m = message.pos_horiz_accuracy, message.pos_vert_accuracy
        self.has_position = is_position_good(message.flags, self.airborne)

    def _on_sticks(self, message: Message) -> None:
        channel = self.firmware.throttle_channel
        pulse_us = getattr(message, f"chan{channel}_raw", 0) if channel <= message.chancount else 0
        self.throttle_stick_us = pulse_us if pulse_us in STICK_RANGE_US else None

    def _on_simulator(self, _: Message) -> None:
        """That it was sent is all that is read of it."""
        self.seen_simulated = True

    def _on_version(self, message: Message) -> None:
        major, minor, patch, _ = message.flight_sw_version.to_bytes(4, "big")
        self.firmware.version, self.firmware.version_report = (major, minor, patch), message
        self.identify(bytes(message.uid2), message.uid)

    def _on_result(self, message: Message) -> None:
        self.results[message.command] = message.result

    def _on_text(self, message: Message) -> None:
        text = "".join(filter(str.isprintable, message.text)).strip()
        if message.severity <= mavlink.MAV_SEVERITY_WARNING and text != self.last_warning:
            self.texts.append(text)
            self.last_warning = text
