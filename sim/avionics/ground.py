"""Leaving the ground, learning the hover throttle, and noticing a landing."""

import math

from kernels.geometry import norm, quaternion, store, to_euler, vector, z_axis
from kernels.jit import kernel
from sim.avionics.control import THRUST, VELOCITY, Control, Setpoint, Tuning
from sim.avionics.estimator import Estimate
from sim.avionics.position import restart
from sim.avionics.sensors import Imu
from sim.clock import SLOW_STEP_S
from sim.maths import GRAVITY_MPS2, ZERO

LANDED_S = 1.0
LANDED_ACCELERATION_MPS2 = 1.0  # tells rest from the top of a free fall
HOVER_THROTTLE_RANGE = (0.1, 0.9)
HOVER_FORCE_RANGE_G = (0.5, 1.5)  # outside this, a sample says little about hovering


@kernel
def wait_on_ground(
    control: Control, tuning: Tuning, setpoint: Setpoint, estimate: Estimate, rotors: int
) -> None:
    """One slow step of idling, with every loop relaxed, until a setpoint lifts the vehicle."""
    restart(control.horizontal, tuning.horizontal, estimate, ZERO)
    restart(control.vertical, tuning.vertical, estimate, ZERO)
    store(control.target_attitude, quaternion(estimate.attitude))
    store(control.target_rate_rps, ZERO)
    store(control.rate_setpoint_rps, ZERO)
    store(control.rate_integral, ZERO)
    control.tilt_error_rad = control.throttle = control.collective = control.settled_s = 0.0
    control.thrust_loss.is_declared, control.thrust_loss.boost = False, 0.0
    for i in range(rotors):
        control.signals[i] = tuning.min_signal if control.armed else 0.0
    if setpoint.vertical != THRUST:
        setpoint.throttle = 0.0
    setpoint.yaw_rad = to_euler(quaternion(estimate.attitude))[2]

    control.armed_s = control.armed_s + SLOW_STEP_S if control.armed else 0.0
    if control.armed and setpoint.may_lift and control.armed_s >= tuning.spool_s:
        control.landed = False
        control.flying_s = tuning.takeoff_ramp_s if setpoint.vertical == THRUST else 0.0


@kernel
def detect_landing(control: Control, tuning: Tuning, setpoint: Setpoint, estimate: Estimate) -> None:
    """Advance by one slow step."""
    control.flying_s += SLOW_STEP_S
    direct = setpoint.vertical == THRUST
    share = tuning.landed_direct_throttle if direct else tuning.landed_throttle
    descent_mps = setpoint.velocity_mps[2] if setpoint.vertical >= VELOCITY else 0.0
    north_mps, east_mps, down_mps = vector(estimate.velocity_mps)
    idle = setpoint.throttle <= tuning.min_throttle + share * (control.hover_throttle - tuning.min_throttle)
    settled = (
        not setpoint.may_lift
        and (idle or descent_mps >= tuning.landed_push_mps)
        and (direct or descent_mps >= tuning.landed_descent_mps)
        and abs(down_mps) < tuning.landed_climb_mps
        and norm((north_mps, east_mps, 0.0)) < tuning.landed_speed_mps
        and norm(vector(estimate.acceleration_mps2)) < LANDED_ACCELERATION_MPS2
        and z_axis(quaternion(control.target_attitude))[2] >= math.cos(tuning.landed_tilt_rad)
    )
    control.settled_s = control.settled_s + SLOW_STEP_S if settled else 0.0
    control.landed = control.settled_s >= LANDED_S


@kernel
def learn_hover_throttle(control: Control, tuning: Tuning, estimate: Estimate, imu: Imu) -> None:
    """Advance by one slow step, taking thrust as proportional to throttle."""
    force_g = -imu.smooth_accel_mps2[2] / GRAVITY_MPS2
    if not (
        control.flying_s > tuning.takeoff_ramp_s
        and HOVER_FORCE_RANGE_G[0] < force_g < HOVER_FORCE_RANGE_G[1]
        and estimate.tilt_rad < tuning.hover_learning_tilt_rad
        and abs(estimate.velocity_mps[2]) < tuning.hover_learning_climb_mps
        and control.collective > HOVER_FORCE_RANGE_G[0] * control.hover_throttle
    ):
        return
    old = control.hover_throttle
    new = old + (control.collective - old * force_g) * tuning.hover_learning_per_s * SLOW_STEP_S
    if HOVER_THROTTLE_RANGE[0] < new < HOVER_THROTTLE_RANGE[1]:
        control.hover_throttle = new
        # The integrator gives up what the new value takes over, so that the throttle does not move.
        integral_mps2 = control.vertical.integral_mps2
        integral_mps2[2] = GRAVITY_MPS2 - (GRAVITY_MPS2 - integral_mps2[2]) * old / new
