"""The parameters of ArduCopter 4.7.0-dev that the simulator acts on, and how they tune the control loops."""

import math
from collections.abc import Mapping

from kernels.geometry import clamp
from sim.avionics.control import Tuning
from sim.avionics.sensors import GYRO_RANGE_RPS
from sim.firmware.frame_parameters import ardupilot_frame
from sim.firmware.gains import Gains

FACTORY: dict[str, float] = {
    "ANGLE_MAX": 3000,
    "ATC_ACCEL_P_MAX": 110000.0,
    "ATC_ACCEL_R_MAX": 110000.0,
    "ATC_ACCEL_Y_MAX": 27000.0,
    "ATC_ANGLE_BOOST": 1,
    "ATC_ANG_PIT_P": 4.5,
    "ATC_ANG_RLL_P": 4.5,
    "ATC_ANG_YAW_P": 4.5,
    "ATC_INPUT_TC": 0.15,
    "ATC_RAT_PIT_D": 0.0036,
    "ATC_RAT_PIT_I": 0.135,
    "ATC_RAT_PIT_P": 0.135,
    "ATC_RAT_RLL_D": 0.0036,
    "ATC_RAT_RLL_I": 0.135,
    "ATC_RAT_RLL_P": 0.135,
    "ATC_RAT_YAW_D": 0.0,
    "ATC_RAT_YAW_I": 0.018,
    "ATC_RAT_YAW_P": 0.18,
    "ATC_THR_MIX_MAX": 0.5,
    "DISARM_DELAY": 10,
    "FENCE_ALT_MAX": 100.0,
    "FENCE_AUTOENABLE": 0,
    "FENCE_ENABLE": 0,
    "FENCE_MARGIN": 2.0,
    "FENCE_OPTIONS": 0,
    "FENCE_RADIUS": 300.0,
    "FENCE_TYPE": 7,
    "FS_CRASH_CHECK": 1,
    "FS_EKF_ACTION": 1,
    "FS_GCS_ENABLE": 0,
    "FS_GCS_TIMEOUT": 5.0,
    "FS_OPTIONS": 16,
    "GUID_OPTIONS": 0,
    "GUID_TIMEOUT": 3.0,
    "SIM_SPEEDUP": 1.0,  # does nothing, but marks it as a simulator, as in its own
    "LAND_SPEED": 50,
    "MAV_GCS_SYSID": 255,
    "MOT_HOVER_LEARN": 2,
    "MOT_SPIN_MAX": 0.95,
    "MOT_SPIN_MIN": 0.15,
    "MOT_THST_EXPO": 0.65,
    "MOT_THST_HOVER": 0.35,
    "PILOT_ACCEL_Z": 250,
    "PILOT_SPEED_UP": 250,
    "PSC_ACCZ_I": 1.0,
    "PSC_ACCZ_P": 0.5,
    "PSC_JERK_XY": 5.0,
    "PSC_JERK_Z": 5.0,
    "PSC_POSXY_P": 1.0,
    "PSC_POSZ_P": 1.0,
    "PSC_VELXY_D": 0.25,
    "PSC_VELXY_I": 1.0,
    "PSC_VELXY_P": 2.0,
    "PSC_VELZ_P": 5.0,
    "RCMAP_THROTTLE": 3,
    "RTL_ALT": 1500,
    "TKOFF_SLEW_TIME": 2.0,
    "WPNAV_ACCEL": 250.0,
    "WPNAV_ACCEL_Z": 100.0,
    "WPNAV_SPEED": 1000.0,
    "WPNAV_SPEED_DN": 150.0,
    "WPNAV_SPEED_UP": 250.0,
    **ardupilot_frame("quad-x"),
}
INTEGER_BITS = (
    {name: 8 for name, value in FACTORY.items() if isinstance(value, int)}
    | dict.fromkeys(
        ("ANGLE_MAX", "FENCE_OPTIONS", "LAND_SPEED", "MAV_GCS_SYSID", "PILOT_ACCEL_Z", "PILOT_SPEED_UP"), 16
    )
    | dict.fromkeys(("FS_OPTIONS", "GUID_OPTIONS", "RTL_ALT"), 32)
)
COMPANION: dict[str, float] = {
    "GUID_OPTIONS": 8,
    "GUID_TIMEOUT": 0.4,
    "FS_GCS_ENABLE": 5,
    "FS_GCS_TIMEOUT": 2,
    "WPNAV_ACCEL": 1000,
    "PSC_JERK_XY": 20,
    "ANGLE_MAX": 4500,
}

AXES = ("RLL", "PIT", "YAW")
CENTI = 0.01
CORRECTION_MARGIN = 1.5  # feedback may exceed the shaped speeds by this factor
ARMING_DELAY_S = 2.0
MIN_INPUT_TC_S = 0.01
MAX_TILT_DEG = 80.0
MAX_RATE_INTEGRAL = 0.5  # the default of ATC_RAT_*_IMAX
HOVER_RANGE = (0.125, 0.6875)
HOVER_LEARNING_PER_S = 0.1
THROTTLE_CUTOFF_HZ = 2.0  # POSCONTROL_THROTTLE_CUTOFF_FREQ_HZ
ANGLE_GAIN = 0.35  # over the rate loop's lag


def configure(tuning: Tuning, values: Mapping[str, float]) -> None:
    horizontal, vertical = tuning.horizontal, tuning.vertical
    horizontal.position_p, vertical.position_p = values["PSC_POSXY_P"], values["PSC_POSZ_P"]
    horizontal.velocity_p, horizontal.velocity_i, horizontal.velocity_d = (
        values[f"PSC_VELXY_{term}"] for term in "PID"
    )
    vertical.velocity_p = values["PSC_VELZ_P"]
    hover = clamp(values["MOT_THST_HOVER"], *HOVER_RANGE)
    vertical.acceleration_p, vertical.acceleration_i = (values[f"PSC_ACCZ_{term}"] / hover for term in "PI")
    horizontal.shaped_speed_mps = values["WPNAV_SPEED"] * CENTI
    horizontal.shaped_acceleration_mps2 = values["WPNAV_ACCEL"] * CENTI
    vertical.shaped_speed_mps = values["WPNAV_SPEED_DN"] * CENTI
    vertical.shaped_climb_mps = values["WPNAV_SPEED_UP"] * CENTI
    vertical.shaped_acceleration_mps2 = values["WPNAV_ACCEL_Z"] * CENTI
    horizontal.shaped_jerk_mps3, vertical.shaped_jerk_mps3 = values["PSC_JERK_XY"], values["PSC_JERK_Z"]
    for loop in (horizontal, vertical):
        loop.max_speed_mps = CORRECTION_MARGIN * loop.shaped_speed_mps
        loop.max_climb_mps = CORRECTION_MARGIN * loop.shaped_climb_mps
    tuning.max_tilt_rad = math.radians(clamp(values["ANGLE_MAX"] * CENTI, 0.0, MAX_TILT_DEG))
    tuning.min_throttle, tuning.max_throttle = 0.0, 1.0
    tuning.throttle_lag_s = 1.0 / (math.tau * THROTTLE_CUTOFF_HZ)
    tuning.angle_boost, tuning.inherits_lean = bool(values["ATC_ANGLE_BOOST"]), True

    for i, axis in enumerate(AXES):
        tuning.attitude_p[i] = values[f"ATC_ANG_{axis}_P"]
        tuning.max_angular_acceleration_rps2[i] = (
            math.radians(values[f"ATC_ACCEL_{axis[0]}_MAX"] * CENTI) or math.inf
        )
        tuning.rate_p[i], tuning.rate_i[i], tuning.rate_d[i] = (
            values[f"ATC_RAT_{axis}_{term}"] for term in "PID"
        )
    tuning.max_rate_rps[:] = GYRO_RANGE_RPS
    tuning.shaping_s = max(values["ATC_INPUT_TC"], MIN_INPUT_TC_S)
    tuning.max_rate_integral = MAX_RATE_INTEGRAL
    tuning.throttle_mix, tuning.watches_thrust = values["ATC_THR_MIX_MAX"], True
    tuning.thrust_curve = clamp(values["MOT_THST_EXPO"], -1.0, 1.0)
    tuning.min_signal = clamp(values["MOT_SPIN_MIN"], 0.0, 0.3)
    tuning.max_signal = clamp(values["MOT_SPIN_MAX"], 0.5, 1.0)

    tuning.spool_s, tuning.takeoff_ramp_s = ARMING_DELAY_S, values["TKOFF_SLEW_TIME"]
    tuning.hover_learning_per_s = HOVER_LEARNING_PER_S if values["MOT_HOVER_LEARN"] else 0.0
    tuning.hover_learning_tilt_rad, tuning.hover_learning_climb_mps = math.radians(5), 0.6
    tuning.landed_throttle = tuning.landed_direct_throttle = 0.0
    tuning.landed_climb_mps, tuning.landed_speed_mps, tuning.landed_descent_mps = 1.0, math.inf, -math.inf
    tuning.landed_tilt_rad, tuning.landed_push_mps = math.radians(15), math.inf


def from_gains(gains: Gains) -> dict[str, float]:
    hover = clamp(round(gains.hover_throttle, 3), *HOVER_RANGE)
    values = {
        "MOT_THST_HOVER": hover,
        "PSC_ACCZ_P": 0.5 * hover,
        "PSC_ACCZ_I": 2.0 * hover * min(gains.pace, 1.0),
        "PSC_VELZ_P": FACTORY["PSC_VELZ_P"] * min(gains.pace, 1.0),
        "PSC_POSXY_P": FACTORY["PSC_POSXY_P"] * gains.pace,
        "PSC_VELXY_P": FACTORY["PSC_VELXY_P"] * gains.pace,
        "PSC_VELXY_I": FACTORY["PSC_VELXY_I"] * gains.pace**2,
        "ATC_ANG_RLL_P": ANGLE_GAIN / gains.rate_lag_s,
        "ATC_ANG_PIT_P": ANGLE_GAIN / gains.rate_lag_s,
        "ATC_ANG_YAW_P": gains.yaw_p,
    }
    for axis, *terms in zip(AXES, gains.rate_p, gains.rate_i, gains.rate_d):
        values |= {f"ATC_RAT_{axis}_{term}": gain for term, gain in zip("PID", terms)}
        limit = f"ATC_ACCEL_{axis[0]}_MAX"
        values[limit] = round(FACTORY[limit] * gains.agility, -2)
    return values
