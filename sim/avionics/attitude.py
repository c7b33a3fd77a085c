"""The attitude and rate loops, and the mixer."""

import math

from kernels.geometry import (
    Quaternion,
    Vector,
    add,
    clamp,
    conjugate,
    multiply,
    normalized,
    quaternion,
    scale,
    store,
    subtract,
    to_body,
    to_world,
    turn,
    vector,
    z_axis,
)
from kernels.jit import kernel
from sim.avionics.control import RATE, THRUST, Control, Setpoint, Tuning
from sim.avionics.estimator import Estimate
from sim.avionics.sensors import Imu
from sim.clock import ATTITUDE_STEP_S, TICK_S
from sim.maths import braking_gain, inverse_curve, times

FEED_FORWARD_TILT_RAD = math.radians(30)  # past this error the feed-forward fades, and at twice it is gone
YAW_RESERVE = 0.15  # of the motors' range, which yaw may take from the throttle


@kernel
def _attitude_error(attitude: Quaternion, goal: Quaternion) -> Vector:
    """The shortest tilt onto the goal's thrust axis, and the turn about that axis which is left."""
    error = multiply(conjugate(attitude), goal)
    forward, right, down = z_axis(error)
    sine = math.sqrt(forward * forward + right * right)
    yaw_rad = 2.0 * math.atan(error[3] / error[0]) if error[0] != 0.0 else 0.0
    if sine < 1e-9:
        return 0.0 if down > 0.0 else math.pi, 0.0, yaw_rad
    tilt_rad = math.atan2(sine, down)
    return -right / sine * tilt_rad, forward / sine * tilt_rad, yaw_rad


@kernel
def _shape_target(control: Control, tuning: Tuning, setpoint: Setpoint, feed_forward_rps: Vector) -> None:
    """Turn the target towards the setpoint, within the limits on angular acceleration."""
    target = turn(
        quaternion(control.target_attitude), scale(vector(control.target_rate_rps), ATTITUDE_STEP_S)
    )
    store(control.target_attitude, target)
    if setpoint.horizontal == RATE:
        store(setpoint.attitude, target)
    error_rad = _attitude_error(target, quaternion(setpoint.attitude))
    for axis in range(3):
        max_rps2, max_rps = tuning.max_angular_acceleration_rps2[axis], tuning.max_rate_rps[axis]
        gain_per_s = braking_gain(abs(error_rad[axis]), 1.0 / tuning.shaping_s, max_rps2)
        wanted_rps = clamp(feed_forward_rps[axis] + gain_per_s * error_rad[axis], -max_rps, max_rps)
        most_rps = max_rps2 * ATTITUDE_STEP_S
        control.target_rate_rps[axis] += clamp(
            wanted_rps - control.target_rate_rps[axis], -most_rps, most_rps
        )
    store(
        setpoint.attitude,
        turn(quaternion(setpoint.attitude), scale(vector(setpoint.rate_rps), ATTITUDE_STEP_S)),
    )


@kernel
def control_attitude(control: Control, tuning: Tuning, setpoint: Setpoint, estimate: Estimate) -> None:
    """Advance by one attitude step, giving the rate setpoint."""
    goal = normalized(quaternion(setpoint.attitude))
    feed_forward_rps = add(vector(setpoint.rate_rps), to_body(goal, (0.0, 0.0, setpoint.yaw_rate_rps)))
    if tuning.shaping_s > 0.0:
        _shape_target(control, tuning, setpoint, feed_forward_rps)
    elif setpoint.horizontal == RATE:
        store(control.rate_setpoint_rps, vector(setpoint.rate_rps))
        return
    else:
        store(control.target_attitude, goal)
        store(control.target_rate_rps, feed_forward_rps)

    attitude, target = quaternion(estimate.attitude), quaternion(control.target_attitude)
    error_rad = _attitude_error(attitude, target)
    control.tilt_error_rad = math.sqrt(error_rad[0] ** 2 + error_rad[1] ** 2)
    fade = clamp(2.0 - control.tilt_error_rad / FEED_FORWARD_TILT_RAD, 0.0, 1.0)
    feed_forward_rps = to_body(attitude, to_world(target, vector(control.target_rate_rps)))
    for axis in range(3):
        braking_rps2, max_rps = 0.5 * tuning.max_angular_acceleration_rps2[axis], tuning.max_rate_rps[axis]
        gain_per_s = braking_gain(abs(error_rad[axis]), tuning.attitude_p[axis], braking_rps2)
        wanted_rps = (
            gain_per_s * error_rad[axis] * (fade if axis == 2 else 1.0) + fade * feed_forward_rps[axis]
        )
        control.rate_setpoint_rps[axis] = clamp(wanted_rps, -max_rps, max_rps)


@kernel
def _torque(control: Control, tuning: Tuning, imu: Imu) -> Vector:
    error_rps = subtract(vector(control.rate_setpoint_rps), vector(imu.rate_rps))
    integral = control.rate_integral
    for axis in range(3):
        if not control.mixer_saturated or error_rps[axis] * integral[axis] < 0.0:
            grown = integral[axis] + tuning.rate_i[axis] * error_rps[axis] * TICK_S
            integral[axis] = clamp(grown, -tuning.max_rate_integral, tuning.max_rate_integral)
    damping = times(vector(tuning.rate_d), vector(imu.angular_acceleration_rps2))
    return subtract(add(times(vector(tuning.rate_p), error_rps), vector(integral)), damping)


@kernel
def _heed(control: Control, rotor: int) -> float:
    """How far this motor's limit holds the others back."""
    return 1.0 - control.thrust_loss.boost * (rotor == control.thrust_loss.rotor)


@kernel
def _mix(
    control: Control, tuning: Tuning, rotors: int, torque: Vector, throttle: float, ceiling: float
) -> None:
    """Share out the motors' range: tilt first, then throttle, then yaw. Throttle may rise to `ceiling`."""
    demands, wanted = control.demands, throttle
    low = high = 0.0
    for i in range(rotors):
        demands[i] = torque[0] * tuning.roll_mix[i] + torque[1] * tuning.pitch_mix[i]
        low, high = min(low, demands[i]), max(high, _heed(control, i) * demands[i])
    kept = 1.0 if low == 0.0 else min(1.0, min(1.0 / (high - low), ceiling / -low))
    control.mixer_saturated = kept < 1.0
    throttle = clamp(throttle, -low * kept, 1.0 - high * kept)

    yaw = torque[2]
    for i in range(rotors):
        demands[i] = throttle + demands[i] * kept
        headroom = 1.0 + YAW_RESERVE - _heed(control, i) * demands[i]
        room = headroom if yaw * tuning.yaw_mix[i] > 0.0 else demands[i]
        most = max(room, 0.0) / abs(tuning.yaw_mix[i])
        yaw = clamp(yaw, -most, most)
    excess = 0.0
    for i in range(rotors):
        demands[i] += yaw * tuning.yaw_mix[i]
        excess = max(excess, _heed(control, i) * demands[i] - 1.0)
    control.throttle_is_cut = throttle - excess < wanted

    control.collective = 0.0
    for i in range(rotors):
        demands[i] -= excess
        demand = min(demands[i], 1.0) if demands[i] > 0.0 else 0.0  # also catches NaN
        control.collective += demand / rotors
        signal = inverse_curve(demand, tuning.thrust_curve)
        control.signals[i] = tuning.min_signal + (tuning.max_signal - tuning.min_signal) * signal


@kernel
def control_rate(
    control: Control, tuning: Tuning, setpoint: Setpoint, estimate: Estimate, imu: Imu, rotors: int
) -> None:
    """Advance by one tick, giving the motor signals."""
    throttle = clamp(setpoint.throttle, 0.0, 1.0)
    mix = 0.0 if control.settled_s > 0.0 else tuning.throttle_mix
    ceiling = throttle + mix * max(control.hover_throttle - throttle, 0.0)
    if tuning.angle_boost:
        upright = z_axis(quaternion(estimate.attitude))[2]
        throttle *= clamp(10.0 * upright, 0.0, 1.0) / clamp(upright, 0.1, 1.0)
    if setpoint.vertical != THRUST:  # a commanded thrust is not filtered
        throttle += (control.throttle - throttle) * tuning.throttle_lag_s / (tuning.throttle_lag_s + TICK_S)
    control.throttle = throttle if throttle > 0.0 else 0.0  # a NaN must not stay in the filter
    _mix(control, tuning, rotors, _torque(control, tuning, imu), throttle, max(ceiling, throttle))
