"""The parameters of PX4 1.16 that the simulator acts on, and how they tune the control loops."""

import math
from collections.abc import Mapping

from kernels.geometry import clamp
from sim.avionics.control import Tuning
from sim.firmware.frame_parameters import px4_frame
from sim.firmware.gains import Gains

FACTORY: dict[str, float] = {
    "BAT_CRIT_THR": 0.07,
    "BAT_EMERGEN_THR": 0.05,
    "CBRK_FLIGHTTERM": 121212,
    "COM_DISARM_LAND": 2.0,
    "COM_DISARM_PRFLT": 10.0,
    "COM_LOW_BAT_ACT": 0,
    "COM_OBC_LOSS_T": 5.0,
    "COM_OBL_RC_ACT": 0,
    "COM_OF_LOSS_T": 1.0,
    "COM_RC_OVERRIDE": 1,
    "COM_SPOOLUP_TIME": 1.0,
    "FD_FAIL_P": 60,
    "FD_FAIL_R": 60,
    "GF_ACTION": 2,
    "GF_MAX_HOR_DIST": 0.0,
    "GF_MAX_VER_DIST": 0.0,
    "LNDMC_XY_VEL_MAX": 1.5,
    "LNDMC_Z_VEL_MAX": 0.25,
    "MAV_1_RATE": 0,
    "MAV_FWDEXTSP": 1,
    "MC_AIRMODE": 0,
    "MC_PITCHRATE_D": 0.003,
    "MC_PITCHRATE_I": 0.2,
    "MC_PITCHRATE_MAX": 220.0,
    "MC_PITCHRATE_P": 0.15,
    "MC_PITCH_P": 6.5,
    "MC_ROLLRATE_D": 0.003,
    "MC_ROLLRATE_I": 0.2,
    "MC_ROLLRATE_MAX": 220.0,
    "MC_ROLLRATE_P": 0.15,
    "MC_ROLL_P": 6.5,
    "MC_YAWRATE_D": 0.0,
    "MC_YAWRATE_I": 0.1,
    "MC_YAWRATE_MAX": 200.0,
    "MC_YAWRATE_P": 0.2,
    "MC_YAW_P": 2.8,
    "MIS_TAKEOFF_ALT": 2.5,
    "MPC_ACC_HOR": 3.0,
    "MPC_ACC_UP_MAX": 4.0,
    "MPC_JERK_AUTO": 4.0,
    "MPC_LAND_SPEED": 0.7,
    "MPC_THR_HOVER": 0.5,
    "MPC_THR_MAX": 1.0,
    "MPC_THR_MIN": 0.12,
    "MPC_TILTMAX_AIR": 45.0,
    "MPC_TKO_RAMP_T": 3.0,
    "MPC_TKO_SPEED": 1.5,
    "MPC_USE_HTE": 1,
    "MPC_XY_CRUISE": 5.0,
    "MPC_XY_P": 0.95,
    "MPC_XY_VEL_D_ACC": 0.2,
    "MPC_XY_VEL_I_ACC": 0.4,
    "MPC_XY_VEL_MAX": 12.0,
    "MPC_XY_VEL_P_ACC": 1.8,
    "MPC_Z_P": 1.0,
    "MPC_Z_VEL_D_ACC": 0.0,
    "MPC_Z_VEL_I_ACC": 2.0,
    "MPC_Z_VEL_MAX_DN": 1.5,
    "MPC_Z_VEL_MAX_UP": 3.0,
    "MPC_Z_VEL_P_ACC": 4.0,
    "RC_MAP_THROTTLE": 0,
    "RTL_RETURN_ALT": 30.0,
    "THR_MDL_FAC": 0.0,
    **px4_frame("quad-x"),
}
COMPANION: dict[str, float] = {
    "COM_LOW_BAT_ACT": 2,
    "COM_OF_LOSS_T": 0.4,
    "COM_OBL_RC_ACT": 5,
    "COM_RC_OVERRIDE": 3,
}

AXES = ("ROLL", "PITCH", "YAW")
SIGNAL_RANGE = (0.1, 1.0)  # pulses of 1100 to 2000 us
HOVER_LEARNING_PER_S = 0.5
HOVER_LEARNING_CLIMB_MPS = 2.0
MAX_RATE_INTEGRAL = 0.4  # PX4's 0.3 is about this for a quad X in our mixer's units, and more for the rest
AIRMODE_THROTTLE_MIX = 10.0  # in effect, no limit
MAX_TILT_DEG = 89.0


def configure(tuning: Tuning, values: Mapping[str, float]) -> None:
    horizontal, vertical = tuning.horizontal, tuning.vertical
    for loop, name in ((horizontal, "XY"), (vertical, "Z")):
        loop.position_p = values[f"MPC_{name}_P"]
        loop.velocity_p, loop.velocity_i, loop.velocity_d = (
            values[f"MPC_{name}_VEL_{term}_ACC"] for term in "PID"
        )
        loop.shaped_jerk_mps3 = values["MPC_JERK_AUTO"]
    horizontal.max_speed_mps = values["MPC_XY_VEL_MAX"]
    horizontal.shaped_speed_mps = values["MPC_XY_CRUISE"]
    horizontal.shaped_acceleration_mps2 = values["MPC_ACC_HOR"]
    vertical.max_speed_mps = vertical.shaped_speed_mps = values["MPC_Z_VEL_MAX_DN"]
    vertical.max_climb_mps = values["MPC_Z_VEL_MAX_UP"]
    vertical.shaped_climb_mps = values["MPC_TKO_SPEED"]
    vertical.shaped_acceleration_mps2 = values["MPC_ACC_UP_MAX"]
    tuning.max_tilt_rad = math.radians(clamp(values["MPC_TILTMAX_AIR"], 0.0, MAX_TILT_DEG))
    tuning.min_throttle, tuning.max_throttle = values["MPC_THR_MIN"], clamp(values["MPC_THR_MAX"], 0.0, 1.0)
    tuning.leans_on_throttle = True

    for i, axis in enumerate(AXES):
        tuning.attitude_p[i] = values[f"MC_{axis}_P"]
        tuning.max_rate_rps[i] = math.radians(values[f"MC_{axis}RATE_MAX"])
        tuning.rate_p[i], tuning.rate_i[i], tuning.rate_d[i] = (
            values[f"MC_{axis}RATE_{term}"] for term in "PID"
        )
    tuning.max_angular_acceleration_rps2[:], tuning.max_rate_integral = math.inf, MAX_RATE_INTEGRAL
    tuning.throttle_mix = AIRMODE_THROTTLE_MIX if values["MC_AIRMODE"] else 0.0
    tuning.thrust_curve = clamp(values["THR_MDL_FAC"], 0.0, 1.0)
    tuning.min_signal, tuning.max_signal = SIGNAL_RANGE

    tuning.spool_s, tuning.takeoff_ramp_s = values["COM_SPOOLUP_TIME"], values["MPC_TKO_RAMP_T"]
    tuning.hover_learning_per_s = HOVER_LEARNING_PER_S if values["MPC_USE_HTE"] else 0.0
    tuning.hover_learning_tilt_rad, tuning.hover_learning_climb_mps = math.pi / 2, HOVER_LEARNING_CLIMB_MPS
    tuning.landed_throttle, tuning.landed_direct_throttle = 0.3, 0.0
    tuning.landed_climb_mps, tuning.landed_speed_mps = values["LNDMC_Z_VEL_MAX"], values["LNDMC_XY_VEL_MAX"]
    tuning.landed_descent_mps = 1.1 * values["LNDMC_Z_VEL_MAX"]
    tuning.landed_tilt_rad, tuning.landed_push_mps = math.pi, math.inf


def from_gains(gains: Gains) -> dict[str, float]:
    values = {
        "MPC_THR_HOVER": round(gains.hover_throttle, 2),
        "MC_YAW_P": gains.yaw_p,
        "MPC_XY_P": FACTORY["MPC_XY_P"] * gains.pace,
        "MPC_XY_VEL_P_ACC": FACTORY["MPC_XY_VEL_P_ACC"] * gains.pace,
        # The factory's is slow in wind.
        "MPC_XY_VEL_I_ACC": 2.0 * FACTORY["MPC_XY_VEL_I_ACC"] * gains.pace**2,
        "MPC_Z_VEL_P_ACC": FACTORY["MPC_Z_VEL_P_ACC"] * min(gains.pace, 1.0),
    }
    for axis, *terms in zip(AXES, gains.rate_p, gains.rate_i, gains.rate_d):
        values |= {f"MC_{axis}RATE_{term}": gain for term, gain in zip("PID", terms)}
    return values
