"""ArduCopter's answer to a lost motor: once the vehicle has sunk for a while, the mixer stops sparing it."""

import math

from kernels.geometry import clamp, quaternion, z_axis
from kernels.jit import kernel
from sim.avionics.control import Control, Setpoint
from sim.avionics.estimator import Estimate
from sim.clock import SLOW_STEP_S

# For so long, it has to sink while it asks for much thrust and little tilt, and is near that tilt.
SINKING_S = 1.0
FULL_THROTTLE, MIN_THROTTLE = 0.9, 0.25
MIN_UPRIGHT, MAX_TILT_ERROR_RAD = math.cos(math.radians(15)), math.radians(30)

SMOOTHING_S, RAMP_S = 0.5, 0.5
MIN_ROTORS = 6
LOPSIDED, EVEN = 1.5, 1.25  # the highest demand over the mean
RELIEVED_DEMAND = 0.9


@kernel
def watch_thrust(control: Control, setpoint: Setpoint, estimate: Estimate, rotors: int) -> None:
    """Advance by one slow step."""
    loss, demands = control.thrust_loss, control.thrust_loss.smooth_demands[:rotors]
    for i in range(rotors):
        demands[i] += (control.demands[i] - demands[i]) * SLOW_STEP_S / (SLOW_STEP_S + SMOOTHING_S)
    highest, mean = float(demands.max()), float(demands.mean())
    loss.is_lopsided = rotors >= MIN_ROTORS and highest > (EVEN if loss.is_lopsided else LOPSIDED) * mean
    if loss.is_declared:
        loss.is_declared = loss.is_lopsided or highest >= RELIEVED_DEMAND
    else:
        loss.rotor = int(demands.argmax())
        loss.sinking_s = loss.sinking_s + SLOW_STEP_S if _is_sinking(control, setpoint, estimate) else 0.0
        if loss.sinking_s >= SINKING_S:
            loss.is_declared, loss.sinking_s = True, 0.0
    step = SLOW_STEP_S / RAMP_S
    loss.boost = clamp(loss.boost + (step if loss.is_declared and loss.is_lopsided else -step), 0.0, 1.0)


@kernel
def _is_sinking(control: Control, setpoint: Setpoint, estimate: Estimate) -> bool:
    return (
        estimate.velocity_mps[2] > 0.0
        and setpoint.throttle >= (MIN_THROTTLE if control.throttle_is_cut else FULL_THROTTLE)
        and z_axis(quaternion(control.target_attitude))[2] >= MIN_UPRIGHT
        and control.tilt_error_rad < MAX_TILT_ERROR_RAD
    )
