"""Turns a `World` into a vehicle standing on the ground. Proportions are guessed from common frames."""

import math

import numpy as np
from numpy.random import Generator

from kernels.geometry import from_euler, from_rotation_vector, multiply, z_axis
from sim.avionics.sensors import ACCEL_BIAS_MPS2, GYRO_BIAS_RPS, WHITE_NOISE
from sim.clock import SLOW_STEP_S, TICK_S
from sim.engine import State
from sim.frames import FRAMES
from sim.maths import GRAVITY_MPS2
from sim.trim import full_speed, hover_speeds
from sim.world import Ground, Sensors, Vehicle, World

# Lengths, in arms.
LEG = 0.45
FOOT = 0.55
ROTOR_HEIGHT = 0.65
FLAPPING_LEVER = 0.25
TORQUE_PER_THRUST = 0.065
GROUND_EFFECT_RADIUS = 0.8
ROTOR_RADIUS = {4: 0.5, 6: 0.42, 8: 0.33}

INERTIA_SHARES = (0.95, 1.05, 1.8)
BODY_DRAG_SHARES = (0.85, 1.15, 1.8)
SPIN_UP_LAG, SPIN_DOWN_LAG = 0.85, 1.15  # in motor lags

AIR_DENSITY_KG_PER_M3 = 1.2
THRUST_COEFFICIENT = 0.11  # thrust over density, squared revolutions a second and diameter to the fourth
POWER_EFFICIENCY = 0.45  # ideal induced power over electrical power
CELL_V = 4.2

BOOT_S = (20.0, 200.0)  # the vehicle's clock when the simulation starts
MAX_ORIGIN_OFFSET_M = (1.5, 1.5, 0.4)

# Seconds between fixes, observer bandwidth (1/s), then the deviations of position noise (m),
# velocity noise (m/s), position wander (m) and tilt error (deg).
NAVIGATION_GRADES = {
    "mocap": (0.02, 4.0, 0.001, 0.02, 0.002, 0.15),
    "rtk": (0.1, 1.5, 0.01, 0.03, 0.02, 0.3),
    "gps": (0.2, 0.8, 0.1, 0.07, 0.5, 0.5),
}


def assemble(state: State, world: World, random: Generator) -> None:
    """Needs the firmware's range of motor signals to be in `state.tuning` already."""
    boot_s = random.uniform(*BOOT_S)  # always drawn, so that the rest of the vehicle stays the same
    state.tick = int((boot_s if world.boot_time_s is None else world.boot_time_s) / TICK_S)
    state.body.charge = state.body.voltage = 1.0
    _build_frame(state, world.vehicle, random)
    _fit_drive(state, world.vehicle, random)
    _fit_sensors(state, world.sensors, random)
    _place(state, world.ground, random)


def _build_frame(state: State, vehicle: Vehicle, random: Generator) -> None:
    airframe, tuning, frame = state.airframe, state.tuning, FRAMES[vehicle.frame]
    mass_kg, arm_m = vehicle.mass_kg, vehicle.arm_m
    rotors = airframe.rotors = len(frame.spins)
    airframe.mass_kg = mass_kg
    airframe.inertia_kgm2[:] = np.multiply(INERTIA_SHARES, mass_kg * (vehicle.gyration * arm_m) ** 2)

    forward, right = np.cos(np.radians(frame.bearings_deg)), np.sin(np.radians(frame.bearings_deg))
    heavy_side_rad = random.uniform(0.0, math.tau)
    airframe.forward_m[:rotors] = arm_m * (forward - vehicle.off_centre * math.cos(heavy_side_rad))
    airframe.right_m[:rotors] = arm_m * (right - vehicle.off_centre * math.sin(heavy_side_rad))
    airframe.spin[:rotors] = frame.spins
    tuning.roll_mix[:rotors] = -0.5 * right / right.max()
    tuning.pitch_mix[:rotors] = 0.5 * forward / forward.max()
    tuning.yaw_mix[:] = 0.5 * airframe.spin

    airframe.leg_m, airframe.foot_m = LEG * arm_m, FOOT * arm_m
    airframe.reach_m = (1.0 + ROTOR_RADIUS[rotors]) * arm_m
    airframe.rotor_height_m = ROTOR_HEIGHT * arm_m
    airframe.ground_effect_radius_m = GROUND_EFFECT_RADIUS * arm_m
    airframe.flapping_lever_m = FLAPPING_LEVER * arm_m
    airframe.torque_per_thrust_m = TORQUE_PER_THRUST * arm_m
    airframe.rotor_drag_kg_per_s = vehicle.linear_drag_per_s * mass_kg
    airframe.axial_drag_kg_per_s = vehicle.axial_drag_per_s * mass_kg
    airframe.body_drag_kg_per_m[:] = np.multiply(BODY_DRAG_SHARES, vehicle.quadratic_drag_per_m * mass_kg)
    airframe.body_drag_kg_per_m[1] += vehicle.side_drag_per_m * mass_kg


def _fit_drive(state: State, vehicle: Vehicle, random: Generator) -> None:
    airframe, rotors = state.airframe, state.airframe.rotors
    airframe.thrust_curve, airframe.battery_sag = vehicle.thrust_curve, vehicle.battery_sag
    airframe.spin_up_fraction = -math.expm1(-TICK_S / (SPIN_UP_LAG * vehicle.motor_lag_s))
    airframe.spin_down_fraction = -math.expm1(-TICK_S / (SPIN_DOWN_LAG * vehicle.motor_lag_s))
    airframe.efficiency[:] = 1.0

    hover_n = vehicle.mass_kg * GRAVITY_MPS2 / rotors
    strengths = 1.0 + vehicle.motor_scatter * random.uniform(-math.sqrt(3), math.sqrt(3), rotors)
    airframe.thrust_n[:rotors] = (
        strengths / strengths.mean() * hover_n * vehicle.thrust_to_weight / full_speed(state) ** 2
    )
    airframe.hover_speed = float(hover_speeds(state).mean())

    diameter_m = 2.0 * ROTOR_RADIUS[rotors] * vehicle.arm_m
    airframe.hover_hz = math.sqrt(hover_n / (THRUST_COEFFICIENT * AIR_DENSITY_KG_PER_M3)) / diameter_m**2
    induced_mps = math.sqrt(2.0 * hover_n / (AIR_DENSITY_KG_PER_M3 * math.pi)) / diameter_m
    hover_w = rotors * hover_n * induced_mps / POWER_EFFICIENCY
    cells = min(max(round(3.4 * math.sqrt(vehicle.mass_kg)), 1), 12)
    airframe.full_voltage_v = cells * CELL_V
    airframe.full_current_a = hover_w / airframe.full_voltage_v / airframe.hover_speed**3
    airframe.battery_s = vehicle.endurance_s * airframe.hover_speed**3


def _fit_sensors(state: State, sensors: Sensors, random: Generator) -> None:
    imu, estimator, navigation = state.imu, state.estimator, state.estimator.navigation
    imu.vibration = sensors.vibration
    imu.accel_noise_mps2[:], imu.gyro_noise_rps[:] = WHITE_NOISE[sensors.noise]
    imu.accel_bias_mps2[:] = random.normal(0.0, ACCEL_BIAS_MPS2, 3)
    imu.gyro_bias_rps[:] = random.normal(0.0, GYRO_BIAS_RPS, 3)
    imu.noise.state, estimator.noise.state = random.integers(2**63, size=2).tolist()
    (
        interval_s,
        navigation.bandwidth_per_s,
        navigation.position_noise_m,
        navigation.velocity_noise_mps,
        navigation.wander_m,
        tilt_error_deg,
    ) = NAVIGATION_GRADES[sensors.navigation]
    navigation.interval_steps = round(interval_s / SLOW_STEP_S)
    navigation.attitude_error_rad = math.radians(tilt_error_deg)
    estimator.attitude_error[0] = 1.0
    estimator.aided = True


def _place(state: State, ground: Ground, random: Generator) -> None:
    point_m = random.uniform(-1.0, 1.0, 3) * MAX_ORIGIN_OFFSET_M
    state.takeoff_point_m[:] = state.estimator.offset_m[:] = state.estimate.position_m[:] = point_m
    slope_rad, uphill_rad = math.radians(ground.slope_deg), math.radians(ground.uphill_deg)
    slope = from_rotation_vector((-slope_rad * math.sin(uphill_rad), slope_rad * math.cos(uphill_rad), 0.0))
    state.surroundings.into_ground[:] = z_axis(slope)
    attitude = multiply(slope, from_euler(0.0, 0.0, random.uniform(-math.pi, math.pi)))
    state.body.attitude[:] = state.estimate.attitude[:] = attitude
    state.setpoint.attitude[:] = state.control.target_attitude[:] = attitude
    state.contact.clearance_m = math.inf
    state.control.landed = True
