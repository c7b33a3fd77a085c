"""The ground, obstacles and hits, and whether the vehicle survived them."""

import math
from typing import Annotated

from kernels.geometry import (
    across,
    add,
    add_scaled,
    cross,
    dot,
    limited,
    norm,
    quaternion,
    scale,
    store,
    subtract,
    to_body,
    to_world,
    vector,
    z_axis,
)
from kernels.jit import kernel
from kernels.records import Floats, Floats3, Record
from sim.maths import GRAVITY_MPS2, ZERO, accumulate
from sim.physics.body import Airframe, Body, Surroundings, ground_height_m

# Four sprung feet. Stiffness and damping are per foot and per unit of the vehicle's mass (all guessed).
FEET = ((1.0, 1.0), (1.0, -1.0), (-1.0, 1.0), (-1.0, -1.0))
STIFFNESS_PER_S2 = 900.0
DAMPING_PER_S = 20.0
FRICTION = 0.8
RESTING_DEPTH_M = GRAVITY_MPS2 / (len(FEET) * STIFFNESS_PER_S2)

AIRBORNE_HEIGHT_M = 0.1  # scraping along below this is still part of the take-off
MAX_CONTACT_MPS = 2.5  # landing gear breaks (guessed)

INTACT, HARD_CONTACT, TIPPED_OVER, HIT_OBSTACLE = range(4)
CAUSES = (None, "hard ground contact", "tipped over", "hit an obstacle")


class Contact(Record):
    grip_m: Annotated[Floats, (len(FEET), 3)]  # where each foot sticks to the ground
    touching: bool
    airborne: bool
    touchdowns: int
    touchdown_mps: float
    clearance_m: float
    damage: int
    hit_ticks: int  # left of the present hit
    hit_mps2: Floats3
    hit_nm: Floats3


@kernel
def _touch_down(contact: Contact, body: Body) -> None:
    if contact.airborne:
        contact.airborne = False
        contact.touchdowns += 1
        contact.touchdown_mps = max(contact.touchdown_mps, norm(vector(body.velocity_mps)))


@kernel
def press(contact: Contact, airframe: Airframe, body: Body, surroundings: Surroundings) -> None:
    """Work out this tick's push and twist."""
    hit = 1.0 if contact.hit_ticks > 0 else 0.0
    contact.hit_ticks = max(contact.hit_ticks - 1, 0)
    store(surroundings.push_mps2, scale(vector(contact.hit_mps2), hit))
    store(surroundings.twist_nm, scale(vector(contact.hit_nm), hit))
    contact.touching = False
    if ground_height_m(body, surroundings) > airframe.reach_m:
        return

    attitude, normal = quaternion(body.attitude), vector(surroundings.into_ground)
    rate_rps = to_world(attitude, vector(body.rate_rps))
    for i in range(len(FEET)):
        lever_m = to_world(
            attitude, (FEET[i][0] * airframe.foot_m, FEET[i][1] * airframe.foot_m, airframe.leg_m)
        )
        foot_m = add(vector(body.position_m), lever_m)
        depth_m = dot(foot_m, normal) - airframe.leg_m + RESTING_DEPTH_M
        stretch_m = ZERO
        if depth_m > 0.0:
            contact.touching = True
            foot_mps = add(vector(body.velocity_mps), cross(rate_rps, lever_m))
            support = max(STIFFNESS_PER_S2 * depth_m + DAMPING_PER_S * dot(foot_mps, normal), 0.0)
            stretch_m = across(subtract(foot_m, vector(contact.grip_m[i])), normal)
            stretch_m = limited(stretch_m, FRICTION * support / STIFFNESS_PER_S2)
            grip = add_scaled(scale(stretch_m, -STIFFNESS_PER_S2), across(foot_mps, normal), -DAMPING_PER_S)
            push_mps2 = add_scaled(limited(grip, FRICTION * support), normal, -support)
            accumulate(surroundings.push_mps2, push_mps2, 1.0)
            accumulate(surroundings.twist_nm, to_body(attitude, cross(lever_m, push_mps2)), airframe.mass_kg)
        store(contact.grip_m[i], subtract(foot_m, stretch_m))
    if contact.touching:
        _touch_down(contact, body)


@kernel
def judge(
    contact: Contact, airframe: Airframe, body: Body, surroundings: Surroundings, boxes_m: Floats
) -> None:
    """Look for a crash, and leave a wreck where it happened. Boxes have shape (n, 2 corners, 3)."""
    height_m = ground_height_m(body, surroundings)
    if height_m > AIRBORNE_HEIGHT_M and not contact.touching:
        contact.airborne = True

    for box in range(len(boxes_m)):
        squared_m2 = 0.0
        for axis in range(3):
            at_m = body.position_m[axis]
            squared_m2 += max(max(boxes_m[box, 0, axis] - at_m, at_m - boxes_m[box, 1, axis]), 0.0) ** 2
        contact.clearance_m = min(contact.clearance_m, max(math.sqrt(squared_m2) - airframe.reach_m, 0.0))

    thrust_axis, normal = z_axis(quaternion(body.attitude)), vector(surroundings.into_ground)
    upright = dot(thrust_axis, normal)
    rotors_m = height_m + airframe.leg_m + (airframe.rotor_height_m - airframe.leg_m) * upright
    rotor_strike = rotors_m < airframe.reach_m * norm(across(thrust_axis, normal))
    if rotor_strike:
        _touch_down(contact, body)

    if contact.clearance_m == 0.0:
        contact.damage = HIT_OBSTACLE
    elif contact.touchdown_mps > MAX_CONTACT_MPS:
        contact.damage = HARD_CONTACT
    elif rotor_strike:
        contact.damage = TIPPED_OVER
    else:
        return
    store(body.velocity_mps, ZERO)
    store(body.rate_rps, ZERO)
    store(body.drag_mps2, ZERO)
    store(body.specific_force_mps2, to_body(quaternion(body.attitude), (0.0, 0.0, -GRAVITY_MPS2)))
    for i in range(airframe.rotors):
        body.rotor_speed[i] = 0.0
