"""PX4, from the 1.7 of the original Snapdragon Flight onwards."""

import math
import struct
from collections.abc import Iterator
from typing import ClassVar

from autopilot.firmware.base import (
    MAX_STALE_ATTITUDE_S,
    SETPOINT_TIMEOUT_S,
    Finding,
    Firmware,
    OwnLoop,
    Severity,
)
from autopilot.firmware.fence import FenceRules
from autopilot.firmware.motors import Layout, Unread
from autopilot.firmware.px4_motors import allocated_layout, mixed_layout
from autopilot.mavlink import Message, command, mavlink


def _mode(main: int, sub: int = 0) -> int:
    return main << 16 | sub << 24


MANUAL, ACRO, OFFBOARD, STABILIZED = _mode(1), _mode(5), _mode(6), _mode(7)
HOLD, LAND = _mode(4, 3), _mode(4, 6)

# Values of COM_OBL_RC_ACT.
FALL_BACK_TO_STICKS = (0, 1)
FALL_BACK_TO_AUTOMATIC = (3, 4, 5)
FALL_BACK_TO_HOLD = 5
STICKS_OVERRIDE_OFFBOARD = 2  # bit of COM_RC_OVERRIDE
COMMANDER_S = 0.1  # from the timeout until Hold has the vehicle
MAX_VERTICAL_BRAKING_MPS2 = 3.0  # MPC_ACC_DOWN_MAX's default, with which a climb ends
USUAL_MIN_THROTTLE, LEAST_MIN_THROTTLE = 0.12, 0.05  # MPC_THR_MIN's default and limit
MIN_HOVER_RATIO = 1.25  # to MPC_THR_MIN
SIMULATOR_UID = 0x4954414C_44494E4F  # from the middle of "SIMULATIONID0000"; each further instance adds 1


def min_throttle_for(hover: float) -> float:
    """An MPC_THR_MIN that leaves room to come down."""
    return min(max(round(0.5 * hover, 2), LEAST_MIN_THROTTLE), USUAL_MIN_THROTTLE)


class _IntegerParamSet(mavlink.MAVLink_param_set_message):  # type: ignore[misc]
    """Carries an integer's four bytes as they are: passing them as a float would alter some."""

    unpacker = struct.Struct("<iBB16sB")


class Px4(Firmware):
    name = "PX4"
    rate_advice = "use a wire of 460800 baud or more, with that port's MAV_n_RATE at 0"
    mode_names: ClassVar = {
        MANUAL: "Manual",
        _mode(2): "Altitude",
        _mode(3): "Position",
        _mode(4, 2): "Takeoff",
        HOLD: "Hold",
        _mode(4, 4): "Mission",
        _mode(4, 5): "Return",
        LAND: "Land",
        ACRO: "Acro",
        OFFBOARD: "Offboard",
        STABILIZED: "Stabilized",
    }
    companion_mode = OFFBOARD
    hold_mode = HOLD
    land_mode = LAND
    direct_throttle_modes = frozenset({MANUAL, ACRO, STABILIZED})
    throttle_channel_parameter = "RC_MAP_THROTTLE"
    fence_parameters = ("GF_ACTION", "GF_MAX_HOR_DIST", "GF_MAX_VER_DIST")
    loop_defaults: ClassVar = {
        "MPC_ACC_HOR": 3.0,
        "MPC_ACC_UP_MAX": 4.0,
        "MPC_JERK_AUTO": 4.0,
        "MPC_TILTMAX_AIR": 45.0,
        "MPC_XY_P": 0.95,
        "MPC_XY_VEL_P_ACC": 1.8,
        "MPC_XY_VEL_MAX": 12.0,
        "MPC_Z_VEL_MAX_UP": 3.0,
        "MPC_Z_VEL_MAX_DN": 1.5,
    }
    curve_parameters = ("THR_MDL_FAC",)
    optional_parameters = (
        throttle_channel_parameter,
        "COM_RC_OVERRIDE",
        "COM_LOW_BAT_ACT",
        "MPC_THR_HOVER",
        "MPC_THR_MIN",
        *loop_defaults,
        *curve_parameters,
    )
    parameter_names = ("COM_OF_LOSS_T", "COM_OBL_RC_ACT", "COM_OBL_ACT", "MAV_FWDEXTSP", *optional_parameters)
    busy_streams = (
        mavlink.MAVLINK_MSG_ID_ATTITUDE,
        mavlink.MAVLINK_MSG_ID_ODOMETRY,
        mavlink.MAVLINK_MSG_ID_TIMESYNC,  # its own questions; it still answers ours
        mavlink.MAVLINK_MSG_ID_ALTITUDE,
        mavlink.MAVLINK_MSG_ID_VFR_HUD,
        mavlink.MAVLINK_MSG_ID_SYS_STATUS,
        mavlink.MAVLINK_MSG_ID_POSITION_TARGET_LOCAL_NED,
    )
    reports_raw_target = True
    keeps_trim = False
    watches_heartbeat = False
    sent_on_change = (mavlink.MAVLINK_MSG_ID_CURRENT_MODE,)

    @property
    def changeover_s(self) -> float:
        """The commander republishes the control mode this often."""
        return 1.0 if self._older_than(1, 12) else 0.5

    @property
    def takes_acceleration(self) -> bool:
        return not self._older_than(1, 12)  # those read it as thrust, in place of the position

    @property
    def position_lead_s(self) -> float:
        return 1.0 if self._older_than(1, 9) else 0.0  # one over its default position gains

    @property
    def is_simulated(self) -> bool:
        return self.version_report is not None and 0 <= self.version_report.uid - SIMULATOR_UID < 256

    def select_mode(self, mode: int) -> Message:
        custom = mavlink.MAV_MODE_FLAG_CUSTOM_MODE_ENABLED
        return command(self.address, mavlink.MAV_CMD_DO_SET_MODE, custom, mode >> 16 & 0xFF, mode >> 24)

    def lift_off(self, height_m: float) -> None:
        return None  # its take-off command would leave Offboard

    def streams_hz(self) -> dict[int, float]:
        streams = {mavlink.MAVLINK_MSG_ID_ESTIMATOR_STATUS: 2.0}
        if not self._older_than(1, 15):
            # Its heartbeat is fixed at 1 Hz. This comes at 2 Hz, and within the interval on a change.
            streams[mavlink.MAVLINK_MSG_ID_CURRENT_MODE] = 20.0
        if self._older_than(1, 12):
            streams[mavlink.MAVLINK_MSG_ID_VFR_HUD] = 25.0  # ATTITUDE_TARGET's thrust may be always 0
        return streams

    def missing_parameters(self) -> list[str]:
        absent: tuple[str, ...] = () if self._older_than(1, 14) else ("COM_OBL_ACT",)
        absent += ("MPC_JERK_AUTO", "MPC_XY_VEL_P_ACC") if self._older_than(1, 11) else ()
        return [name for name in super().missing_parameters() if name not in absent]

    @property
    def layout_refinements(self) -> tuple[str, ...]:
        return ("PWM_MAIN_TIM0",) if "CA_AIRFRAME" in self.parameters else ()

    def motor_layout(self) -> Layout | Unread:
        # Earlier releases may have the allocator's parameters, and yet fly on a mixer file.
        return mixed_layout(self.parameters) if self._older_than(1, 14) else allocated_layout(self.parameters)

    def fence_rules(self) -> FenceRules:
        action, radius_m, ceiling_m = (self.parameters.get(name, 0.0) for name in self.fence_parameters)
        if not action:
            return FenceRules()
        return FenceRules(
            uses_shapes=True,
            radius_m=radius_m if radius_m > 0 else math.inf,
            ceiling_m=ceiling_m if ceiling_m > 0 else math.inf,
        )

    def own_loop(self) -> OwnLoop:
        have = self._loop_values()
        return OwnLoop(
            stale_s=self._stale_s(self.parameters.get("COM_OF_LOSS_T", 1.0)) + COMMANDER_S,
            drift_s=0.0,
            braking_mps2=have["MPC_ACC_HOR"],
            jerk_mps3=have["MPC_JERK_AUTO"],
            vertical_braking_mps2=min(have["MPC_ACC_UP_MAX"], MAX_VERTICAL_BRAKING_MPS2),
            vertical_jerk_mps3=have["MPC_JERK_AUTO"],
            give_s2=1.0 / (have["MPC_XY_P"] * have["MPC_XY_VEL_P_ACC"]),
            max_tilt_rad=math.radians(min(have["MPC_TILTMAX_AIR"], 80.0)),
            max_speed_mps=have["MPC_XY_VEL_MAX"],
            max_climb_mps=have["MPC_Z_VEL_MAX_UP"],
            max_sink_mps=have["MPC_Z_VEL_MAX_DN"],
        )

    def set_parameter(self, name: str, value: float) -> Message:
        if self._parameter_types[name] == mavlink.MAV_PARAM_TYPE_INT32:
            return _IntegerParamSet(*self.address, name.encode(), int(value), mavlink.MAV_PARAM_TYPE_INT32)
        return super().set_parameter(name, value)

    def review(self, system_id: int) -> Iterator[Finding]:
        if self.version is None:
            yield Finding(
                Severity.DANGER, "the vehicle did not report its version, on which setpoints depend"
            )
        yield from self._review_timeout()
        yield from self._review_fallback()
        have = self.parameters
        if have.get("MAV_FWDEXTSP") == 0:
            yield self._change(Severity.DANGER, "setpoints would be ignored", "MAV_FWDEXTSP", 1)
        if (hover := have.get("MPC_THR_HOVER", 1.0)) < MIN_HOVER_RATIO * have.get("MPC_THR_MIN", 0.0):
            reason = "its least throttle is so near the hover's that it could not stop a climb"
            yield self._change(Severity.DANGER, reason, "MPC_THR_MIN", min_throttle_for(hover))
        if have.get("COM_LOW_BAT_ACT") == 0:
            reason = "left holding position, it would hover until the battery is empty"
            yield self._change(Severity.ADVICE, reason, "COM_LOW_BAT_ACT", 2)
        override = int(have.get("COM_RC_OVERRIDE", STICKS_OVERRIDE_OFFBOARD))
        if not override & STICKS_OVERRIDE_OFFBOARD and not self._older_than(1, 11):
            reason = "a safety pilot could not take over by moving the sticks"
            yield self._change(
                Severity.ADVICE, reason, "COM_RC_OVERRIDE", override | STICKS_OVERRIDE_OFFBOARD
            )

    def _review_timeout(self) -> Iterator[Finding]:
        stale_s = self._stale_s(self.parameters.get("COM_OF_LOSS_T", 0.0))
        if stale_s > MAX_STALE_ATTITUDE_S:
            reason = f"if setpoints stop, the last one stays in force for {stale_s:g} s"
            wanted_s = max(SETPOINT_TIMEOUT_S - self._stale_s(0.0), 0.0)
            yield self._change(Severity.NO_LEARNED_LOOP, reason, "COM_OF_LOSS_T", wanted_s)

    def _stale_s(self, timeout_s: float) -> float:
        """Older releases wait half a second before COM_OF_LOSS_T starts to count."""
        return timeout_s + (0.5 if self._older_than(1, 11) else 0.0)

    def _review_fallback(self) -> Iterator[Finding]:
        action = self.parameters.get("COM_OBL_RC_ACT", FALL_BACK_TO_HOLD)
        if action in FALL_BACK_TO_STICKS:
            reason = "if setpoints stop, it obeys the sticks as they lie, and sinks if there are none"
            yield self._change(Severity.NO_LEARNED_LOOP, reason, "COM_OBL_RC_ACT", FALL_BACK_TO_HOLD)
        elif action not in FALL_BACK_TO_AUTOMATIC:
            reason = "if setpoints stop, nothing holds it in the air"
            yield self._change(Severity.DANGER, reason, "COM_OBL_RC_ACT", FALL_BACK_TO_HOLD)
        # Before 1.14 this one applied when there was no transmitter: 0 Land, 1 Hold, 2 Return.
        if self.parameters.get("COM_OBL_ACT", 0) not in (0, 1, 2):
            reason = "if setpoints stop with no transmitter, nothing holds it in the air"
            yield self._change(Severity.DANGER, reason, "COM_OBL_ACT", 0)

    def _older_than(self, major: int, minor: int) -> bool:
        return self.version is not None and self.version[:2] < (major, minor)

    def _parameter_value(self, message: Message) -> float:
        if message.param_type != mavlink.MAV_PARAM_TYPE_INT32:
            return message.param_value
        frame = message.get_msgbuf()
        start = mavlink.HEADER_LEN_V1 if frame[0] == mavlink.PROTOCOL_MARKER_V1 else mavlink.HEADER_LEN_V2
        return struct.unpack_from("<i", frame, start)[0]
