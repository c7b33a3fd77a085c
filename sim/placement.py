"""Puts a world's obstacles and fence around the take-off point, which is given in the estimator's frame."""

import numpy as np
from pymavlink.dialects.v20 import all as mavlink

from kernels.records import Floats
from sim.events import ned
from sim.firmware.earth import to_global, to_local
from sim.firmware.equipment import FenceItem
from sim.world import FenceShape, Obstacle

POLYGON_COMMANDS = {
    "inclusion": mavlink.MAV_CMD_NAV_FENCE_POLYGON_VERTEX_INCLUSION,
    "exclusion": mavlink.MAV_CMD_NAV_FENCE_POLYGON_VERTEX_EXCLUSION,
}
CIRCLE_COMMANDS = {
    "inclusion": mavlink.MAV_CMD_NAV_FENCE_CIRCLE_INCLUSION,
    "exclusion": mavlink.MAV_CMD_NAV_FENCE_CIRCLE_EXCLUSION,
}


def place_boxes(obstacles: list[Obstacle], takeoff_point_m: Floats) -> Floats:
    """NED from the take-off point, shape (n, 2 corners, 3)."""
    corners_m = []
    for obstacle in obstacles:
        low_m, high_m = obstacle.box_min, obstacle.box_max
        if obstacle.corners_deg and obstacle.height_m:
            north_m, east_m = ([to_local(*place) for place in obstacle.corners_deg] - takeoff_point_m[:2]).T
            low_m, high_m = (
                (north_m.min(), east_m.min(), 0.0),
                (north_m.max(), east_m.max(), obstacle.height_m),
            )
        corners_m.append((ned(low_m), ned(high_m)))
    return np.sort(np.reshape(corners_m, (-1, 2, 3)), axis=1)


def place_fence(shapes: list[FenceShape], takeoff_point_m: Floats) -> list[FenceItem]:
    items = []
    for shape in shapes:
        command = (POLYGON_COMMANDS if shape.polygon else CIRCLE_COMMANDS)[shape.kind]
        points_m = shape.polygon or [shape.centre]
        for north_m, east_m in (points_m + takeoff_point_m[:2]).tolist():
            items.append(
                FenceItem(command, shape.radius_m or len(points_m), *to_global(north_m, east_m, 0.0)[:2])
            )
    return items
