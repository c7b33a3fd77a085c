"""Turns a path into a whole flight, and checks every leg of it against the space."""

import math

import numpy as np

from autopilot.errors import BadInput
from autopilot.mission.paths import FlightPath
from autopilot.mission.plane import Array
from autopilot.mission.requests import Follow, Land, Request, TakeOff
from autopilot.mission.routes import Search, find_route, finished
from autopilot.mission.site import Point, Site
from autopilot.mission.space import MARGIN_M, Space
from autopilot.mission.waypoints import MIN_HEIGHT_M

MAX_ROUTE_M = 500e3
TAKE_OFF_POINT = (0.0, 0.0, 0.0)
POINTS_PER_STEP = 256


def plan_flight(path: FlightPath, site: Site, arm: bool) -> list[Request]:
    """Take off, fly the path, come back and land. Only the site's local coordinates can be checked yet."""
    space, points_m = site.space(), path.points[:, :3]
    top_m = (0.0, 0.0, max(float(points_m[0, 2]), MIN_HEIGHT_M))
    check_take_off(space, top_m[2])
    check_route(space, path.name, points_m)
    check_way(space, f"the way to the start of {path.name}", top_m, points_m[0])
    above_spot_m = (*space.landing_m, MIN_HEIGHT_M)
    check_route(space, "the landing", above_spot_m, (*space.landing_m, 0.0))
    if _without_detour(space, points_m[-1], (*space.landing_m, points_m[-1, 2]), above_spot_m):
        check_route(space, f"the landing at the end of {path.name}", points_m[-1], points_m[-1] * (1, 1, 0))
    return [TakeOff(height_m=top_m[2], arm=arm), Follow(path=path), Land(home=True)]


def check_take_off(where: Site | Space, height_m: float) -> None:
    check_route(where, "the take-off", TAKE_OFF_POINT, (0.0, 0.0, height_m))


def check_way(where: Site | Space, name: str, start_m: Point | Array, end_m: Point | Array) -> None:
    """Refuse to go somewhere that no route leads to."""
    if objection := _without_detour(where.space() if isinstance(where, Site) else where, start_m, end_m):
        raise BadInput(f"{name} {objection}, and no detour was found")


def _without_detour(space: Space, *corners_m: Point | Array) -> str | None:
    """The objection to these straight legs, unless another route joins their ends."""
    objection = finished(search_objection(space, *corners_m))
    return None if objection and find_route(space, corners_m[0], corners_m[-1], MARGIN_M) else objection


def check_route(where: Site | Space, name: str, *corners_m: Point | Array) -> None:
    """Refuse a route of straight legs through these points, or rows of points, if it is forbidden."""
    space = where.space() if isinstance(where, Site) else where
    if objection := finished(search_objection(space, *corners_m)):
        raise BadInput(f"{name} {objection}")


def search_objection(space: Space, *corners_m: Point | Array) -> Search[str | None]:
    """Why such a route may not be flown, found in steps short enough for the flight loop."""
    corners = np.vstack(corners_m)
    along_m = np.concatenate(([0.0], np.linalg.norm(np.diff(corners, axis=0), axis=1).cumsum()))
    if not along_m[-1] < MAX_ROUTE_M:
        return f"is longer than {MAX_ROUTE_M / 1e3:g} km"
    axes_m = np.ascontiguousarray(corners.T)
    marks = math.ceil(along_m[-1] / MARGIN_M) + 1
    for first in range(0, marks + len(corners), POINTS_PER_STEP):
        if first:
            yield
        last = first + POINTS_PER_STEP
        marks_m = np.arange(first, min(last, marks)) * (along_m[-1] / max(marks - 1, 1))
        between_m = np.column_stack([np.interp(marks_m, along_m, axis) for axis in axes_m])
        points_m = np.vstack((between_m, corners[max(first - marks, 0) : max(last - marks, 0)]))
        if objection := space.objection(points_m):
            return objection
    return None
