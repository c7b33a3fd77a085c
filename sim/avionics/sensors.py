"""An inertial sensor on a vibrating frame. Magnitudes are guessed, to match PX4's 0.4-1.2 m/s^2 in hover."""

import math

from kernels.geometry import add, add_scaled, clamp, scale, store, subtract, vector
from kernels.jit import kernel
from kernels.records import Floats2, Floats3, Record
from sim.clock import TICK_S
from sim.maths import GRAVITY_MPS2, ZERO, approach, filter_fraction, times
from sim.noise import Noise, normal_vector
from sim.physics.body import Airframe, Body

ACCEL_RANGE_MPS2 = 16 * GRAVITY_MPS2
GYRO_RANGE_RPS = math.radians(2000)
ACCEL_BIAS_MPS2 = 0.06
GYRO_BIAS_RPS = 0.002
UNLEARNED_BIAS = 0.25  # the share of a bias that the estimator has not found
# Of one sample on each axis: the accelerometer in m/s2, then the gyro in rad/s. The second grade gives
# messages at least the noise that they have from PX4's own simulator in flight.
WHITE_NOISE = {"usual": ((0.04,) * 3, (0.002,) * 3), "px4-sih": ((0.5, 1.75, 1.45), (0.2, 0.1, 0.043))}

# In hover, at a vibration level of 1: a tone from each of two unbalanced rotors, and a broad band.
TONE_MPS2 = 0.6
BROADBAND_MPS2 = 0.4
GYRO_SHAKE_RPS_PER_MPS2 = 0.02

SMOOTH_ACCEL_FRACTION = filter_fraction(28.0, TICK_S)  # twice over, this lags as a 20 Hz Butterworth does
GYRO_FRACTION = filter_fraction(50.0, TICK_S)
ANGULAR_ACCELERATION_FRACTION = filter_fraction(30.0, TICK_S)


class Imu(Record):
    vibration: float
    clips: int  # samples so far that met the end of the accelerometer's range, on each axis
    accel_noise_mps2: Floats3
    gyro_noise_rps: Floats3
    accel_bias_mps2: Floats3
    gyro_bias_rps: Floats3
    phase_rad: Floats2
    noise: Noise
    accel_mps2: Floats3  # the newest sample, less the bias that the estimator knows
    gyro_rps: Floats3
    mean_accel_mps2: Floats3  # over the newest two samples, as PX4 reports it
    mean_gyro_rps: Floats3
    half_smooth_accel_mps2: Floats3
    smooth_accel_mps2: Floats3  # low-passed with all its bias, as ArduCopter reports it
    rate_rps: Floats3  # low-passed, for the rate loop
    angular_acceleration_rps2: Floats3


@kernel
def sample(imu: Imu, airframe: Airframe, body: Body) -> None:
    tone = ZERO
    level = 0.0
    for i in range(len(imu.phase_rad)):
        ratio = body.rotor_speed[i] / airframe.hover_speed
        phase_rad = imu.phase_rad[i] + math.tau * airframe.hover_hz * ratio * TICK_S
        imu.phase_rad[i] = phase_rad - math.tau if phase_rad > math.pi else phase_rad
        cosine, sine = math.cos(phase_rad), math.sin(phase_rad)
        tone = add_scaled(tone, (cosine, sine, cosine + sine), TONE_MPS2 * ratio * ratio)
        level += ratio / len(imu.phase_rad)
    shake = scale(add(tone, normal_vector(imu.noise, BROADBAND_MPS2 * level)), imu.vibration)

    accel = add(
        add(vector(body.specific_force_mps2), shake),
        times(normal_vector(imu.noise, 1.0), vector(imu.accel_noise_mps2)),
    )
    gyro = add(vector(body.rate_rps), times(normal_vector(imu.noise, 1.0), vector(imu.gyro_noise_rps)))
    gyro = add_scaled(gyro, (shake[1], shake[2], shake[0]), GYRO_SHAKE_RPS_PER_MPS2)
    for axis in range(3):
        accel_mps2 = clamp(accel[axis], -ACCEL_RANGE_MPS2, ACCEL_RANGE_MPS2)
        imu.clips += accel_mps2 != accel[axis]
        accel_mps2 += UNLEARNED_BIAS * imu.accel_bias_mps2[axis]
        gyro_rps = (
            clamp(gyro[axis], -GYRO_RANGE_RPS, GYRO_RANGE_RPS) + UNLEARNED_BIAS * imu.gyro_bias_rps[axis]
        )
        imu.mean_accel_mps2[axis] = 0.5 * (imu.accel_mps2[axis] + accel_mps2)
        imu.mean_gyro_rps[axis] = 0.5 * (imu.gyro_rps[axis] + gyro_rps)
        imu.accel_mps2[axis], imu.gyro_rps[axis] = accel_mps2, gyro_rps

    biased = add_scaled(vector(imu.accel_mps2), vector(imu.accel_bias_mps2), 1.0 - UNLEARNED_BIAS)
    approach(imu.half_smooth_accel_mps2, biased, SMOOTH_ACCEL_FRACTION)
    approach(imu.smooth_accel_mps2, vector(imu.half_smooth_accel_mps2), SMOOTH_ACCEL_FRACTION)
    change_rps = scale(subtract(vector(imu.gyro_rps), vector(imu.rate_rps)), GYRO_FRACTION)
    store(imu.rate_rps, add(vector(imu.rate_rps), change_rps))
    approach(imu.angular_acceleration_rps2, scale(change_rps, 1.0 / TICK_S), ANGULAR_ACCELERATION_FRACTION)
