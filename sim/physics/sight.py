"""True distances from the vehicle's centre. Boxes are NED, with shape (n, 2 corners, 3)."""

import math
from typing import Any

from numpy.typing import NDArray

from kernels.geometry import Vector, clamp, dot, quaternion, to_euler, to_world, vector
from kernels.jit import kernel
from kernels.records import Floats
from sim.physics.body import ground_height_m


@kernel
def _ray_to_box_m(start_m: Vector, direction: Vector, box_m: Floats, axes: int) -> float:
    """Infinite for a miss. With two axes, the box has any height."""
    enter_m, leave_m = 0.0, math.inf
    for axis in range(axes):
        low_m, high_m = box_m[0, axis] - start_m[axis], box_m[1, axis] - start_m[axis]
        if direction[axis] != 0.0:
            low_m, high_m = low_m / direction[axis], high_m / direction[axis]
            enter_m, leave_m = max(enter_m, min(low_m, high_m)), min(leave_m, max(low_m, high_m))
        elif low_m > 0.0 or high_m < 0.0:
            return math.inf
    return enter_m if enter_m <= leave_m else math.inf


@kernel
def beam_m(states: NDArray[Any], boxes_m: Floats, body_direction: Vector) -> float:
    """To the first box or the ground along a body-fixed unit vector."""
    state = states[0]
    direction = to_world(quaternion(state.body.attitude), body_direction)
    descent = dot(direction, vector(state.surroundings.into_ground))
    height_m = max(ground_height_m(state.body, state.surroundings) + state.airframe.leg_m, 0.0)
    nearest_m = height_m / descent if descent > 0.0 else math.inf
    for box in range(len(boxes_m)):
        nearest_m = min(nearest_m, _ray_to_box_m(vector(state.body.position_m), direction, boxes_m[box], 3))
    return nearest_m


@kernel
def scan(states: NDArray[Any], boxes_m: Floats, range_m: float, sectors_m: Floats) -> None:
    """The nearest box within range in each level sector. The first is centred on the nose."""
    state = states[0]
    at_m, reach_m, count = vector(state.body.position_m), state.airframe.reach_m, len(sectors_m)
    width_rad = math.tau / count
    first_edge_rad = to_euler(quaternion(state.body.attitude))[2] - 0.5 * width_rad
    for i in range(count):
        sectors_m[i] = math.inf
    for box in range(len(boxes_m)):
        box_m = boxes_m[box]
        north_m = clamp(at_m[0], box_m[0, 0], box_m[1, 0]) - at_m[0]
        east_m = clamp(at_m[1], box_m[0, 1], box_m[1, 1]) - at_m[1]
        nearest_m = math.hypot(north_m, east_m)
        if nearest_m > range_m or not box_m[0, 2] - reach_m <= at_m[2] <= box_m[1, 2] + reach_m:
            continue
        # A box is convex, so in every sector but that of its nearest point it is nearest along an edge.
        i = int((math.atan2(east_m, north_m) - first_edge_rad) % math.tau / width_rad) % count
        sectors_m[i] = min(sectors_m[i], nearest_m)
        for i in range(count):
            edge_rad = first_edge_rad + i * width_rad
            edge_m = _ray_to_box_m(at_m, (math.cos(edge_rad), math.sin(edge_rad), 0.0), box_m, 2)
            sectors_m[i], sectors_m[i - 1] = min(sectors_m[i], edge_m), min(sectors_m[i - 1], edge_m)
