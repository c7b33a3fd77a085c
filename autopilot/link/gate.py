"""The last check on every message that goes to the vehicle. It trusts nothing upstream."""

import math

from autopilot.mavlink import ATTITUDE_MASK, Message, mavlink

POSITION_MASK = 2048  # position, velocity, acceleration and yaw
NO_ACCELERATION_MASK = POSITION_MASK | 448

MAX_TILT_RAD = math.radians(58.0)
MAX_NORM_ERROR = 5e-4  # of the squared norm; ArduCopter stops the vehicle at twice this
MIN_THRUST, MAX_THRUST = 0.02, 1.0
MAX_POSITION_M = 1e6
MAX_SPEED_MPS = 40.0
MAX_ACCELERATION_MPS2 = 30.0

QUESTIONS = (
    mavlink.MAVLink_heartbeat_message,
    mavlink.MAVLink_timesync_message,
    mavlink.MAVLink_param_request_read_message,
)
QUESTION_COMMANDS = (
    mavlink.MAV_CMD_SET_MESSAGE_INTERVAL,
    mavlink.MAV_CMD_REQUEST_MESSAGE,
    mavlink.MAV_CMD_REQUEST_AUTOPILOT_CAPABILITIES,
)
FLIGHT_COMMANDS = (
    mavlink.MAV_CMD_DO_SET_MODE,
    mavlink.MAV_CMD_COMPONENT_ARM_DISARM,
    mavlink.MAV_CMD_NAV_TAKEOFF,
)
# Not for a watcher: while PX4 answers these, it serves no ground station.
FENCE_QUESTIONS = (
    mavlink.MAVLink_mission_request_list_message,
    mavlink.MAVLink_mission_request_int_message,
    mavlink.MAVLink_mission_ack_message,
)


def refusal(message: Message, may_fly: bool, may_stop_motors: bool = False) -> str | None:
    """Why this message must not be sent. Without `may_fly`, only questions pass."""
    if may_fly and (check := _SETPOINT_CHECKS.get(type(message))):
        return check(message)
    is_command = isinstance(message, mavlink.MAVLink_command_long_message)
    if isinstance(message, QUESTIONS) or (is_command and message.command in QUESTION_COMMANDS):
        return None
    if not may_fly:
        return "we may not fly this vehicle"
    if isinstance(message, mavlink.MAVLink_statustext_message):
        return None
    if isinstance(message, FENCE_QUESTIONS) and message.mission_type == mavlink.MAV_MISSION_TYPE_FENCE:
        return None
    if not is_command or message.command not in FLIGHT_COMMANDS:
        return "flying needs no such message"
    is_forced = message.command == mavlink.MAV_CMD_COMPONENT_ARM_DISARM and message.param2 != 0
    if is_forced and not (may_stop_motors and message.param1 == 0):
        return "arming or disarming by force"
    return None


# Every comparison below is written so that NaN fails it.
def _attitude_refusal(m: Message) -> str | None:
    w, x, y, z = m.q
    if m.type_mask != ATTITUDE_MASK or (m.body_roll_rate, m.body_pitch_rate, m.body_yaw_rate) != (0, 0, 0):
        return "a mask or body rates that the firmwares treat differently"
    if not abs(w * w + x * x + y * y + z * z - 1.0) <= MAX_NORM_ERROR:
        return "the attitude is not a unit quaternion"
    if not 1.0 - 2.0 * (x * x + y * y) >= math.cos(MAX_TILT_RAD):
        return f"a tilt of more than {math.degrees(MAX_TILT_RAD):.0f} degrees"
    if not MIN_THRUST <= m.thrust <= MAX_THRUST:
        return f"a thrust outside {MIN_THRUST:g} to {MAX_THRUST:g}"
    return None


def _position_refusal(m: Message) -> str | None:
    if (
        m.type_mask not in (POSITION_MASK, NO_ACCELERATION_MASK)
        or m.coordinate_frame != mavlink.MAV_FRAME_LOCAL_NED
        or m.yaw_rate != 0
    ):
        return "a mask or frame that the firmwares treat differently"
    if not (math.hypot(m.x, m.y, m.z) <= MAX_POSITION_M and abs(m.yaw) <= math.tau):
        return "a position or yaw out of range"
    if not math.hypot(m.vx, m.vy, m.vz) <= MAX_SPEED_MPS:
        return f"a speed of more than {MAX_SPEED_MPS:g} m/s"
    if not math.hypot(m.afx, m.afy, m.afz) <= MAX_ACCELERATION_MPS2:
        return f"an acceleration of more than {MAX_ACCELERATION_MPS2:g} m/s2"
    return None


_SETPOINT_CHECKS = {
    mavlink.MAVLink_set_attitude_target_message: _attitude_refusal,
    mavlink.MAVLink_set_position_target_local_ned_message: _position_refusal,
}
