"""The parameters of PX4 1.8.2, and what they amount to in the terms of 1.16."""

import math
from collections.abc import Mapping

from kernels.geometry import clamp
from sim.avionics.control import Tuning
from sim.firmware.gains import Gains
from sim.firmware.px4 import parameters
from sim.maths import GRAVITY_MPS2

SIGNAL_TIMEOUT_S = 0.5
PREFLIGHT_DISARM_FACTOR = 5  # times COM_DISARM_LAND
GROUND_PUSH_SHARE = 0.9  # of MPC_LAND_SPEED: a commanded descent that does not happen means the ground

# Parameters that came later, at the values that behave as 1.8.2 does.
FIXED: dict[str, float] = {
    "COM_OBC_LOSS_T": math.inf,
    "COM_SPOOLUP_TIME": 0.0,
    "FD_FAIL_P": 0,
    "FD_FAIL_R": 0,
    "MAV_1_RATE": 0,
    "MPC_JERK_AUTO": 20.0,
    "MPC_USE_HTE": 0,
}
# In throttle, where their successors, which end in _ACC, are in acceleration.
VELOCITY_GAINS = {
    "MPC_XY_VEL_D": 0.01,
    "MPC_XY_VEL_I": 0.02,
    "MPC_XY_VEL_P": 0.09,
    "MPC_Z_VEL_D": 0.0,
    "MPC_Z_VEL_I": 0.02,
    "MPC_Z_VEL_P": 0.2,
}
FACTORY: dict[str, float] = {
    name: value
    for name, value in parameters.FACTORY.items()
    if name not in FIXED
    and name != "COM_DISARM_PRFLT"
    and not name.endswith("_ACC")
    and not name.startswith(("CA_", "PWM_MAIN_"))
}
FACTORY |= VELOCITY_GAINS | {
    "COM_DISARM_LAND": 0,
    "COM_OBL_ACT": 0,
    "COM_OF_LOSS_T": 0.0,
    "COM_RC_OVERRIDE": 0,
    "LNDMC_Z_VEL_MAX": 0.5,
    "MPC_ACC_HOR": 5.0,
    "MPC_ACC_UP_MAX": 10.0,
    "MPC_TKO_RAMP_T": 0.4,
    "MPC_Z_VEL_MAX_DN": 1.0,
    "RTL_RETURN_ALT": 60.0,
}
COMPANION: dict[str, float] = {
    "COM_LOW_BAT_ACT": 2,
    "COM_OBL_ACT": 1,
    "COM_OBL_RC_ACT": 5,
    "COM_RC_OVERRIDE": 1,
}


def configure(tuning: Tuning, values: Mapping[str, float]) -> dict[str, float]:
    """Returns the equivalent parameters of 1.16."""
    mps2_per_throttle = GRAVITY_MPS2 / clamp(values["MPC_THR_HOVER"], 0.1, 0.9)
    settings = {**values, **FIXED, "COM_DISARM_PRFLT": PREFLIGHT_DISARM_FACTOR * values["COM_DISARM_LAND"]}
    settings |= {f"{name}_ACC": values[name] * mps2_per_throttle for name in VELOCITY_GAINS}
    parameters.configure(tuning, settings)
    tuning.landed_descent_mps = -math.inf
    tuning.landed_push_mps = GROUND_PUSH_SHARE * max(values["MPC_LAND_SPEED"], 0.1)
    tuning.landed_climb_mps = min(values["LNDMC_Z_VEL_MAX"], 0.5 * tuning.landed_push_mps)
    return settings


def from_gains(gains: Gains) -> dict[str, float]:
    modern = parameters.FACTORY | parameters.from_gains(gains)
    values = {name: value for name, value in parameters.from_gains(gains).items() if name in FACTORY}
    values |= {name: modern[f"{name}_ACC"] * gains.hover_throttle / GRAVITY_MPS2 for name in VELOCITY_GAINS}
    values["MPC_Z_VEL_I"] = VELOCITY_GAINS["MPC_Z_VEL_I"]  # slow, and with no hover estimator to help it
    return values
