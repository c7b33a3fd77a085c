"""Everything solid as one kind of shape: an upright box, turned and rounded. North, east, down."""

import math

import numpy as np

from autopilot.mission.space import Space
from kernels.geometry import Vector, add_scaled, clamp, dot, norm, subtract
from kernels.jit import kernel
from kernels.records import Floats

# The columns of a shape. A fence is a row of boxes without thickness, which share a ZONE number from 1.
NORTH, EAST, DOWN, HALF_LENGTH, HALF_WIDTH, HALF_HEIGHT, COSINE, SINE, RADIUS, ZONE, STAY_INSIDE = range(11)
COLUMNS = 11
ANY_HEIGHT_M = 1e6
BISECTIONS = 10


def shapes_of(space: Space) -> Floats:
    boxes = np.zeros((len(space.boxes_m), COLUMNS))
    boxes[:, :HALF_LENGTH] = space.boxes_m.mean(axis=1) * (1.0, 1.0, -1.0)
    boxes[:, HALF_LENGTH:COSINE] = 0.5 * (space.boxes_m[:, 1] - space.boxes_m[:, 0])
    boxes[:, COSINE] = 1.0
    parts = [boxes]
    for number, zone in enumerate(space.zones, 1):
        edges_m = np.roll(zone.corners_m, -1, axis=0) - zone.corners_m
        walls, heading_rad = np.zeros((len(edges_m), COLUMNS)), np.arctan2(edges_m[:, 1], edges_m[:, 0])
        walls[:, :DOWN], walls[:, HALF_LENGTH] = zone.corners_m + 0.5 * edges_m, 0.5 * np.hypot(*edges_m.T)
        walls[:, COSINE], walls[:, SINE] = np.cos(heading_rad), np.sin(heading_rad)
        walls[:, (HALF_HEIGHT, ZONE, STAY_INSIDE)] = ANY_HEIGHT_M, number, zone.stay_inside
        parts.append(walls)
    return np.vstack(parts)


@kernel
def towards(shapes: Floats, i: int, point_m: Vector) -> Vector:
    """From a point to the nearest one of a shape, before its rounding. Zero inside it."""
    north, east = shapes[i, NORTH] - point_m[0], shapes[i, EAST] - point_m[1]
    cosine, sine, down = shapes[i, COSINE], shapes[i, SINE], shapes[i, DOWN] - point_m[2]
    along, across = cosine * north + sine * east, cosine * east - sine * north
    along -= clamp(along, -shapes[i, HALF_LENGTH], shapes[i, HALF_LENGTH])
    across -= clamp(across, -shapes[i, HALF_WIDTH], shapes[i, HALF_WIDTH])
    down -= clamp(down, -shapes[i, HALF_HEIGHT], shapes[i, HALF_HEIGHT])
    return cosine * along - sine * across, sine * along + cosine * across, down


@kernel
def closest_share(shapes: Floats, i: int, start_m: Vector, end_m: Vector, widening_m: float) -> float:
    """How far along a line it comes closest to a shape, for a line that gets wider by so much."""
    line_m, low, high = subtract(end_m, start_m), 0.0, 1.0
    if _is_closing(towards(shapes, i, end_m), line_m, widening_m):
        return 1.0
    if not _is_closing(towards(shapes, i, start_m), line_m, widening_m):
        return 0.0
    for _ in range(BISECTIONS):
        share = 0.5 * (low + high)
        if _is_closing(towards(shapes, i, add_scaled(start_m, line_m, share)), line_m, widening_m):
            low = share
        else:
            high = share
    return high


@kernel
def breached_wall(shapes: Floats, first: int, point_m: Vector) -> tuple[int, int]:
    """For the fence that starts at this row: the row after it, and if the point is on its wrong side,
    its nearest wall. Otherwise -1."""
    end, nearest, nearest_m, is_inside = first, -1, math.inf, False
    while end < len(shapes) and shapes[end, ZONE] == shapes[first, ZONE]:
        north, east = shapes[end, NORTH] - point_m[0], shapes[end, EAST] - point_m[1]
        half_east = shapes[end, HALF_LENGTH] * shapes[end, SINE]
        # A ray to the north, nudged so that it meets no corner.
        if abs(east + 1e-7) < abs(half_east) and north > east * shapes[end, COSINE] / shapes[end, SINE]:
            is_inside = not is_inside
        end += 1
    if is_inside != (shapes[first, STAY_INSIDE] > 0.0):
        for i in range(first, end):
            distance_m = norm(towards(shapes, i, point_m))
            if distance_m < nearest_m:
                nearest, nearest_m = i, distance_m
    return end, nearest


@kernel
def _is_closing(gap_m: Vector, line_m: Vector, widening_m: float) -> bool:
    return dot(gap_m, line_m) + widening_m * norm(gap_m) > 0.0
