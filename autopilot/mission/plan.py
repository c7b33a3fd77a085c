"""Turns a path into a whole flight, and checks every leg of it against the site."""

import math

import numpy as np

from autopilot.errors import BadInput
from autopilot.mission.paths import Array, FlightPath
from autopilot.mission.requests import Follow, GoTo, Land, Request, TakeOff
from autopilot.mission.site import Point, Site
from autopilot.mission.space import MARGIN_M
from autopilot.mission.waypoints import MIN_HEIGHT_M

MAX_ROUTE_M = 500e3
TAKE_OFF_POINT = (0.0, 0.0, 0.0)


def plan_flight(path: FlightPath, site: Site, arm: bool) -> list[Request]:
    """Take off, fly the path, come back if the straight way is clear, and land."""
    start_m, end_m = path.points[0, :3], path.points[-1, :3]
    up_m, back_up_m = max(float(start_m[2]), MIN_HEIGHT_M), max(float(end_m[2]), MIN_HEIGHT_M)
    check_route(site, "the take-off", TAKE_OFF_POINT, (0.0, 0.0, up_m))
    check_route(site, path.name, (0.0, 0.0, up_m), path.points[:, :3])
    requests: list[Request] = [TakeOff(height_m=up_m, arm=arm), Follow(path=path)]
    try:
        check_route(site, "the way back", end_m, (0.0, 0.0, back_up_m), TAKE_OFF_POINT)
        requests.append(GoTo(north=0.0, east=0.0, up=back_up_m))
    except BadInput:
        check_route(site, f"the landing at the end of {path.name}", end_m, end_m * (1.0, 1.0, 0.0))
    return [*requests, Land()]


def check_route(site: Site, name: str, *corners_m: Point | Array) -> None:
    """Refuse a route of straight legs through these points, or rows of points, if the site forbids it."""
    corners = np.vstack(corners_m)
    along_m = np.concatenate(([0.0], np.linalg.norm(np.diff(corners, axis=0), axis=1).cumsum()))
    if not along_m[-1] < MAX_ROUTE_M:
        raise BadInput(f"{name} is longer than {MAX_ROUTE_M / 1e3:g} km")
    marks_m = np.linspace(0.0, along_m[-1], math.ceil(along_m[-1] / MARGIN_M) + 1)
    between = np.column_stack([np.interp(marks_m, along_m, axis) for axis in corners.T])
    if objection := site.objection(np.vstack((between, corners))):
        raise BadInput(f"{name} {objection}")
