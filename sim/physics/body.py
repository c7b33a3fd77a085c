"""A rigid body, its rotors and its battery."""

import math

from kernels.geometry import (
    Vector,
    add,
    add_scaled,
    cross,
    dot,
    norm,
    quaternion,
    scale,
    store,
    subtract,
    to_body,
    to_world,
    turn,
    vector,
)
from kernels.jit import kernel
from kernels.records import Floats, Floats3, Floats4, Record
from sim.clock import TICK_S
from sim.frames import PerRotor
from sim.maths import DOWN, GRAVITY_MPS2, accumulate, curve, times

# Edgewise flow adds thrust. It starts as 0.009 v^2 m/s^2 and levels off (both guessed).
MAX_EDGEWISE_LIFT = 0.135
HALF_LIFT_SPEED_MPS = 12.0

# A lithium-polymer cell's resting voltage, as a share of 4.2 V: a slope, then a knee (guessed).
DISCHARGE_SLOPE = 0.14
KNEE_CHARGE = 0.08
KNEE_SLOPE = 2.0


class Airframe(Record):
    """Rotor speeds are 1 at full signal on a full battery that does not sag."""

    mass_kg: float
    inertia_kgm2: Floats3
    rotors: int
    forward_m: PerRotor  # from the centre of mass
    right_m: PerRotor
    spin: PerRotor
    thrust_n: PerRotor  # at speed 1
    efficiency: PerRotor  # the share of thrust and torque that a fault leaves
    thrust_curve: float
    spin_up_fraction: float  # of the speed error, per tick
    spin_down_fraction: float
    hover_speed: float
    hover_hz: float
    torque_per_thrust_m: float
    rotor_drag_kg_per_s: float  # at hover speed, like the next
    axial_drag_kg_per_s: float
    body_drag_kg_per_m: Floats3
    flapping_lever_m: float
    rotor_height_m: float  # above the ground, at rest
    ground_effect_radius_m: float
    leg_m: float  # from the centre of mass down to the feet
    foot_m: float  # from the centre to a foot, along x and along y
    reach_m: float  # from the centre to the rotor tips
    battery_sag: float  # the share of voltage lost at load 1
    battery_s: float  # how long it lasts at load 1
    full_voltage_v: float
    full_current_a: float  # at load 1


class Body(Record):
    position_m: Floats3
    velocity_mps: Floats3
    attitude: Floats4
    rate_rps: Floats3
    specific_force_mps2: Floats3  # what a perfect accelerometer reads
    drag_mps2: Floats3  # the part of that which comes from moving through the air
    rotor_speed: PerRotor
    load: float  # electrical power: the mean cube of the rotor speeds
    charge: float
    voltage: float  # as a share of the full battery's


class Surroundings(Record):
    """What acts on the body during one tick."""

    wind_mps: Floats3
    into_ground: Floats3  # the ground's unit normal, pointing down
    push_mps2: Floats3  # from the ground and from hits, in world axes
    twist_nm: Floats3  # likewise, in body axes


@kernel
def ground_height_m(body: Body, surroundings: Surroundings) -> float:
    """Along the ground's normal, and zero when standing on it."""
    return -dot(vector(body.position_m), vector(surroundings.into_ground))


@kernel
def battery_voltage(charge: float, sag: float) -> float:
    resting = 1.0 - DISCHARGE_SLOPE * (1.0 - charge) - KNEE_SLOPE * max(KNEE_CHARGE - charge, 0.0)
    return max(resting - sag, 0.0)


@kernel
def _run_rotors(
    airframe: Airframe, body: Body, signals: Floats, air_mps: Vector, above_ground_m: float
) -> tuple[float, Vector]:
    """Advance the motors and add their drag. Returns their thrust in still air, and their torque."""
    height_m = airframe.rotor_height_m + max(above_ground_m, 0.0)
    # Cheeseman and Bennett's formula for one rotor, with a guessed radius for all of them together.
    ground_effect = 1.0 / (1.0 - (0.25 * airframe.ground_effect_radius_m / height_m) ** 2)
    edgewise = air_mps[0] ** 2 + air_mps[1] ** 2
    lift = MAX_EDGEWISE_LIFT * edgewise / (edgewise + HALF_LIFT_SPEED_MPS**2) * airframe.hover_speed
    share = 1.0 / (airframe.rotors * airframe.hover_speed)

    thrust_n = aerodynamic_n = roll_nm = pitch_nm = yaw_nm = speed_ratio = load = 0.0
    for i in range(airframe.rotors):
        speed = body.rotor_speed[i]
        error = math.sqrt(curve(signals[i] * body.voltage, airframe.thrust_curve)) - speed
        speed += error * (airframe.spin_up_fraction if error > 0.0 else airframe.spin_down_fraction)
        body.rotor_speed[i] = speed
        load += speed**3

        working = speed * airframe.efficiency[i]
        forward_m, right_m = airframe.forward_m[i], airframe.right_m[i]
        sink_mps = air_mps[2] + body.rate_rps[0] * right_m - body.rate_rps[1] * forward_m
        static_n = airframe.thrust_n[i] * working * speed * ground_effect
        moving_n = working * (airframe.axial_drag_kg_per_s * share * sink_mps + airframe.thrust_n[i] * lift)
        thrust_n += static_n
        aerodynamic_n += moving_n
        roll_nm -= (static_n + moving_n) * right_m
        pitch_nm += (static_n + moving_n) * forward_m
        # The error term is the reaction to speeding the rotor up.
        yaw_nm += airframe.spin[i] * airframe.thrust_n[i] * working * (speed + error)
        speed_ratio += working * share
    body.load = load / airframe.rotors

    drag_n = scale(air_mps, -airframe.rotor_drag_kg_per_s * speed_ratio)
    accumulate(body.drag_mps2, (drag_n[0], drag_n[1], -aerodynamic_n), 1.0 / airframe.mass_kg)
    # Flapping blades tilt the vehicle away from the oncoming air, like drag acting above it.
    flapping_nm = cross((0.0, 0.0, -airframe.flapping_lever_m), drag_n)
    return thrust_n, add(flapping_nm, (roll_nm, pitch_nm, yaw_nm * airframe.torque_per_thrust_m))


@kernel
def move(airframe: Airframe, body: Body, signals: Floats, surroundings: Surroundings) -> None:
    """Advance by one tick, with motor signals from 0 to 1."""
    attitude, rate_rps = quaternion(body.attitude), vector(body.rate_rps)
    air_mps = to_body(attitude, subtract(vector(body.velocity_mps), vector(surroundings.wind_mps)))
    body_drag = times(vector(airframe.body_drag_kg_per_m), air_mps)
    store(body.drag_mps2, scale(body_drag, -norm(air_mps) / airframe.mass_kg))
    thrust_n, torque_nm = _run_rotors(airframe, body, signals, air_mps, ground_height_m(body, surroundings))
    body.charge -= body.load * TICK_S / airframe.battery_s
    body.voltage = battery_voltage(body.charge, airframe.battery_sag * body.load)

    force_mps2 = add_scaled(vector(body.drag_mps2), DOWN, -thrust_n / airframe.mass_kg)
    force_mps2 = add(force_mps2, to_body(attitude, vector(surroundings.push_mps2)))
    store(body.specific_force_mps2, force_mps2)
    acceleration_mps2 = add_scaled(to_world(attitude, force_mps2), DOWN, GRAVITY_MPS2)
    accumulate(body.velocity_mps, acceleration_mps2, TICK_S)
    accumulate(body.position_m, vector(body.velocity_mps), TICK_S)

    gyroscopic_nm = cross(rate_rps, times(vector(airframe.inertia_kgm2), rate_rps))
    torque_nm = subtract(add(torque_nm, vector(surroundings.twist_nm)), gyroscopic_nm)
    for axis in range(3):
        body.rate_rps[axis] += torque_nm[axis] / airframe.inertia_kgm2[axis] * TICK_S
    store(body.attitude, turn(attitude, scale(vector(body.rate_rps), TICK_S)))
