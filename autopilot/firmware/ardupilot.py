"""ArduCopter."""

import math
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
from autopilot.firmware.motors import FRAMES, PWM_RANGE, Layout, Unread, rotors_of, unread_of, wired
from autopilot.mavlink import Message, command, mavlink

STABILIZE, ACRO, GUIDED, LAND, BRAKE = 0, 1, 4, 9, 17

# Bits of GUID_OPTIONS and FS_OPTIONS.
THRUST_AS_THRUST = 8
NO_HORIZONTAL_CORRECTION = 16 | 32
PILOT_OUTRANKS_GCS_FAILSAFE = 16

FENCE_CEILING, FENCE_CIRCLE, FENCE_SHAPES = 1, 2, 4  # bits of FENCE_TYPE
FENCE_UNION = 2  # bit of FENCE_OPTIONS
LATER_FENCE_NAMES = {"FENCE_OPTIONS": (4, 5), "FENCE_AUTOENABLE": (4, 6)}  # and when to expect each

FRAME_CLASSES: dict[float, str] = {1: "quad", 2: "hexa", 3: "octo"}
FRAME_TYPES: dict[float, str] = {
    0: "plus",
    1: "x",
    3: "h",
    6: "reversed plus",
    12: "betaflight x",
    13: "dji x",
    14: "clockwise x",
    18: "reversed betaflight x",
}
FIRST_MOTOR = 33  # value of SERVOn_FUNCTION

WATCHED_ID_NAMES: tuple[str, ...] = ("SYSID_MYGCS", "MAV_GCS_SYSID")  # renamed in 4.7
TILT_ACCELERATION_NAMES = ("ATC_ACCEL_R_MAX", "ATC_ACCEL_P_MAX")  # centidegrees per s2; 0 is no limit
SIMULATOR_NAME = "SIM_SPEEDUP"  # a parameter that only its simulator has
GCS_FAILSAFE_LAND = 5
GCS_TIMEOUT_S = 2.0  # the shortest that it documents
GCS_CHECK_S = 0.33  # it looks for that silence three times a second
BRAKE_MODE_MPS2 = 7.5
CENTI = 0.01
# Renamed in 4.7, which has the first few in metres and degrees.
RESCALED = {
    "ANGLE_MAX": "ATC_ANGLE_MAX",
    "WPNAV_ACCEL": "WP_ACC",
    "WPNAV_ACCEL_Z": "WP_ACC_Z",
    "WPNAV_SPEED": "WP_SPD",
    "WPNAV_SPEED_UP": "WP_SPD_UP",
    "WPNAV_SPEED_DN": "WP_SPD_DN",
}
RENAMED = RESCALED | {
    "PSC_JERK_XY": "PSC_NE_JERK",
    "PSC_JERK_Z": "PSC_D_JERK",
    "PSC_POSXY_P": "PSC_NE_POS_P",
    "PSC_VELXY_P": "PSC_NE_VEL_P",
}


class ArduCopter(Firmware):
    name = "ArduCopter"
    rate_advice = "use a wire of 230400 baud or more, on which no ground station sets the rates"
    mode_names: ClassVar = {
        number: entry.name.removeprefix("COPTER_MODE_").title()
        for number, entry in mavlink.enums["COPTER_MODE"].items()
    }
    companion_mode = GUIDED
    hold_mode = BRAKE  # Loiter would obey a throttle stick that rests at the bottom
    land_mode = LAND
    direct_throttle_modes = frozenset({STABILIZE, ACRO})
    throttle_channel_parameter = "RCMAP_THROTTLE"
    fence_parameters = ("FENCE_ENABLE", "FENCE_TYPE", "FENCE_RADIUS", "FENCE_ALT_MAX", "FENCE_MARGIN")
    loop_defaults: ClassVar = {
        "ANGLE_MAX": 3000.0,
        "WPNAV_ACCEL": 250.0,
        "WPNAV_ACCEL_Z": 100.0,
        "WPNAV_SPEED": 1000.0,
        "WPNAV_SPEED_UP": 250.0,
        "WPNAV_SPEED_DN": 150.0,
        "PSC_JERK_XY": 5.0,
        "PSC_JERK_Z": 5.0,
        "PSC_POSXY_P": 1.0,
        "PSC_VELXY_P": 2.0,
    }
    curve_parameters = ("MOT_THST_EXPO", "MOT_SPIN_MIN", "MOT_SPIN_MAX")
    optional_parameters = (
        throttle_channel_parameter,
        *loop_defaults,
        *RENAMED.values(),
        "ATC_INPUT_TC",
        *TILT_ACCELERATION_NAMES,
        SIMULATOR_NAME,
        *curve_parameters,
    )
    parameter_names = (
        "GUID_OPTIONS",
        "GUID_TIMEOUT",
        "FS_GCS_ENABLE",
        "FS_GCS_TIMEOUT",
        "FS_OPTIONS",
        "FS_EKF_ACTION",
        *WATCHED_ID_NAMES,
        "ATC_ANGLE_BOOST",
        *optional_parameters,
    )
    reports_raw_target = False  # it reports the target after its input shaping
    throttle_filter_s = 1.0 / (math.tau * 2.0)  # POSCONTROL_THROTTLE_CUTOFF_FREQ_HZ
    accelerometer_lag_s = math.sqrt(2.0) / (math.tau * 20.0)  # a Butterworth at INS_ACCEL_FILTER's default
    keeps_trim = True
    watches_heartbeat = True

    @property
    def boosts_throttle(self) -> bool:
        return self.parameters.get("ATC_ANGLE_BOOST", 1) != 0

    @property
    def expected_attitude_lag_s(self) -> float:
        """Its loop follows the shaped target with no mean lag."""
        return self.parameters.get("ATC_INPUT_TC", 0.15)

    @property
    def max_tilt_acceleration_rps2(self) -> float:
        return min(
            math.radians((self.parameters.get(name) or math.inf) / 100) for name in TILT_ACCELERATION_NAMES
        )

    @property
    def is_simulated(self) -> bool:
        return SIMULATOR_NAME in self.parameters

    def select_mode(self, mode: int) -> Message:
        custom = mavlink.MAV_MODE_FLAG_CUSTOM_MODE_ENABLED
        return command(self.address, mavlink.MAV_CMD_DO_SET_MODE, custom, mode)

    def lift_off(self, height_m: float) -> Message:
        # Position setpoints do nothing on the ground, and would cancel this.
        return command(self.address, mavlink.MAV_CMD_NAV_TAKEOFF, 0, 0, 0, 0, 0, 0, height_m)

    def streams_hz(self) -> dict[int, float]:
        return {mavlink.MAVLINK_MSG_ID_HEARTBEAT: 10.0, mavlink.MAVLINK_MSG_ID_EKF_STATUS_REPORT: 2.0}

    def missing_parameters(self) -> list[str]:
        pairs = (WATCHED_ID_NAMES, *RENAMED.items())
        spared = tuple(name for pair in pairs if not self.parameters.keys().isdisjoint(pair) for name in pair)
        if self.version_report and self.version_report.board_version:  # 0 on Linux, simulated or not
            spared += (SIMULATOR_NAME,)
        return [name for name in super().missing_parameters() if name not in spared]

    @property
    def later_fence_parameters(self) -> tuple[str, ...]:
        return tuple(name for name, since in LATER_FENCE_NAMES.items() if (self.version or since) >= since)

    def motor_layout(self) -> Layout | Unread:
        have = self.parameters
        if unread := unread_of(have, ("FRAME_CLASS", "FRAME_TYPE")):
            return unread
        frame = FRAME_CLASSES.get(have["FRAME_CLASS"], ""), FRAME_TYPES.get(have["FRAME_TYPE"], "")
        if frame not in FRAMES:
            return Unread()
        return wired(have, rotors_of(frame), "SERVO{}_FUNCTION", FIRST_MOTOR, PWM_RANGE)

    def fence_rules(self) -> FenceRules:
        have = self.parameters
        if not (have.get("FENCE_ENABLE") or have.get("FENCE_AUTOENABLE")):
            return FenceRules()
        kinds = int(have.get("FENCE_TYPE", 0))
        return FenceRules(
            uses_shapes=bool(kinds & FENCE_SHAPES),
            expects_shapes=bool(kinds & FENCE_SHAPES),
            radius_m=have.get("FENCE_RADIUS", math.inf) if kinds & FENCE_CIRCLE else math.inf,
            ceiling_m=have.get("FENCE_ALT_MAX", math.inf) if kinds & FENCE_CEILING else math.inf,
            margin_m=max(have.get("FENCE_MARGIN", 0.0), 0.0),
            union=bool(int(have.get("FENCE_OPTIONS", 0)) & FENCE_UNION),
        )

    def own_loop(self) -> OwnLoop:
        """After a silence it stops in Land, on the WPNAV limits. The watchdog's Brake has its own."""
        have = self._loop_values()
        for old, new in RENAMED.items():
            if 0.0 < self.parameters.get(new, 0.0) < math.inf:
                have[old] = self.parameters[new] / (CENTI if old in RESCALED else 1.0)
        stale_s = max(float(self.parameters.get("GUID_TIMEOUT", 3.0)), 0.1)
        return OwnLoop(
            stale_s=stale_s,
            drift_s=max(self.parameters.get("FS_GCS_TIMEOUT", 5.0) + GCS_CHECK_S - stale_s, 0.0),
            braking_mps2=min(have["WPNAV_ACCEL"] * CENTI, BRAKE_MODE_MPS2),
            jerk_mps3=have["PSC_JERK_XY"],
            vertical_braking_mps2=min(have["WPNAV_ACCEL_Z"] * CENTI, BRAKE_MODE_MPS2),
            vertical_jerk_mps3=have["PSC_JERK_Z"],
            give_s2=1.0 / (have["PSC_POSXY_P"] * have["PSC_VELXY_P"]),
            max_tilt_rad=math.radians(min(have["ANGLE_MAX"] * CENTI, 80.0)),
            max_speed_mps=have["WPNAV_SPEED"] * CENTI,
            max_climb_mps=have["WPNAV_SPEED_UP"] * CENTI,
            max_sink_mps=have["WPNAV_SPEED_DN"] * CENTI,
        )

    def review(self, system_id: int) -> Iterator[Finding]:
        yield from self._review_guided()
        yield from self._review_failsafe(system_id)

    def _review_guided(self) -> Iterator[Finding]:
        options = int(self.parameters.get("GUID_OPTIONS", THRUST_AS_THRUST))
        wanted = options & ~NO_HORIZONTAL_CORRECTION | THRUST_AS_THRUST
        if options & NO_HORIZONTAL_CORRECTION:
            yield self._change(Severity.DANGER, "Guided would not hold its position", "GUID_OPTIONS", wanted)
        elif options != wanted:
            reason = "thrust would be read as a climb rate"
            yield self._change(Severity.NO_LEARNED_LOOP, reason, "GUID_OPTIONS", wanted)
        if (stale_s := self.parameters.get("GUID_TIMEOUT", 0.0)) > MAX_STALE_ATTITUDE_S:
            reason = f"if setpoints stop, the last one stays in force for {stale_s:g} s"
            yield self._change(Severity.NO_LEARNED_LOOP, reason, "GUID_TIMEOUT", SETPOINT_TIMEOUT_S)

    def _review_failsafe(self, system_id: int) -> Iterator[Finding]:
        """After its setpoint timeout it levels and drifts. Only the ground station failsafe ends that."""
        have = self.parameters
        if have.get("FS_GCS_ENABLE") == 0:
            reason = "if this computer goes silent, it drifts with the wind for good"
            yield self._change(Severity.NO_LEARNED_LOOP, reason, "FS_GCS_ENABLE", GCS_FAILSAFE_LAND)
        watched = next((name for name in WATCHED_ID_NAMES if name in have), WATCHED_ID_NAMES[-1])
        if have.get(watched, system_id) != system_id:
            reason = (
                "its failsafe listens for a ground station, not for this computer "
                "(after the change it ignores the ground station's silence, and its joystick)"
            )
            yield self._change(Severity.NO_LEARNED_LOOP, reason, watched, system_id)
        if (silent_s := have.get("FS_GCS_TIMEOUT", 0.0)) > GCS_TIMEOUT_S:
            reason = f"if this computer goes silent, it drifts for {silent_s:g} s"
            yield self._change(Severity.NO_LEARNED_LOOP, reason, "FS_GCS_TIMEOUT", GCS_TIMEOUT_S)
        options = int(have.get("FS_OPTIONS", PILOT_OUTRANKS_GCS_FAILSAFE))
        if not options & PILOT_OUTRANKS_GCS_FAILSAFE:
            reason = "this program's exit would take the vehicle from a safety pilot"
            yield self._change(
                Severity.NO_LEARNED_LOOP, reason, "FS_OPTIONS", options | PILOT_OUTRANKS_GCS_FAILSAFE
            )
        if have.get("FS_EKF_ACTION") == 0:
            reason = "it would do nothing about a lost position estimate"
            yield self._change(Severity.DANGER, reason, "FS_EKF_ACTION", 1)
