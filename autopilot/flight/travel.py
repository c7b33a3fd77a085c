"""Getting somewhere: by a route around what is known, one straight leg at a time."""

import math
from dataclasses import replace

import numpy as np

from autopilot.errors import FlightFailed
from autopilot.flight import moves
from autopilot.flight.helm import Steps, pause
from autopilot.flight.pace import MIN_GUST_PACE, feasible_pace
from autopilot.flight.procedures import ARRIVED_M, CRUISE_MPS, Procedures, searched
from autopilot.mission.routes import Search, search_route
from autopilot.mission.site import Point
from autopilot.mission.space import Space
from autopilot.status import REVIEW_S
from kernels.geometry import Vector

ROUTE_ROOM_M = 1.0  # beyond the guard's margin, so that it seldom has to act
MIN_FACED_M = 0.5  # a shorter leg may be flown sideways
MAX_TRIES = 4  # each knows more of what is in the way
FRESH_START_M = 10.0  # so much nearer, the tries count from one again


def flipped(point_m: Vector) -> Vector:
    """Between north, east, down and north, east, up."""
    return float(point_m[0]), float(point_m[1]), -float(point_m[2])


def known_space(flight: Procedures, towering: bool = False) -> Space:
    """The site, and what the range sensors remember: as high as it was seen, or right up to the ceiling."""
    space = flight.guard.space
    seen_m = flight.guard.ranges.boxes_m()
    if towering:
        seen_m[:, 1, 2] = space.ceiling_m
    return replace(space, boxes_m=np.concatenate((space.boxes_m, seen_m))) if len(seen_m) else space


def go_to(flight: Procedures, end_m: Vector, yaw_rad: float | None = None) -> Steps:
    """An end that lies within the guard's margin is approached as nearly as that allows."""
    guard, flight.cramped = flight.guard, False
    tries, nearest_m = 0, math.inf
    while (tries := tries + 1) <= MAX_TRIES:
        route = yield from searched(_search_way(flight, end_m))
        if route is None and nearest_m == math.inf:
            raise FlightFailed("no way leads to north {:.1f}, east {:.1f}, up {:.1f}".format(*flipped(end_m)))
        if route and len(route) > 1:
            flight.tell("route", f"Going round what is in the way, in {len(route)} legs")
        for corner_m in map(flipped, route or ()):
            yield from _leg(flight, corner_m, yaw_rad)
            if math.dist(flight.target().position_m, corner_m) > guard.standoff_m + ROUTE_ROOM_M:
                break
        if (short_m := math.dist(flight.target().position_m, end_m)) < ARRIVED_M:
            return
        if short_m < nearest_m - FRESH_START_M:
            tries, nearest_m = 1, short_m
        if flight.authority.learned and guard.drifts:
            flight.cramped = True
            yield from pause(2.0 * REVIEW_S)
        elif short_m < guard.standoff_m + ROUTE_ROOM_M:
            text = f"Stopped {short_m:.1f} m short, for {guard.last_reason}"
            flight.tell("stopped_short", text, short_m=round(short_m, 1))
            return
    raise FlightFailed(f"the way is blocked: {guard.last_reason}")


def _search_way(flight: Procedures, end_m: Vector) -> Search[list[Point] | None]:
    """Round what a level scan has seen if it can, since that shows no top."""
    ends_m, margin_m = (
        (flipped(flight.target().position_m), flipped(end_m)),
        flight.guard.margin_m + ROUTE_ROOM_M,
    )
    route = yield from search_route(known_space(flight, towering=True), *ends_m, margin_m)
    if route is None and flight.guard.ranges.fitted:
        route = yield from search_route(known_space(flight), *ends_m, margin_m)
    return route


def _leg(flight: Procedures, end_m: Vector, yaw_rad: float | None) -> Steps:
    start = flight.target()
    north_m, east_m = end_m[0] - start.position_m[0], end_m[1] - start.position_m[1]
    must_face = flight.guard.ranges.must_face_ahead and math.hypot(north_m, east_m) > MIN_FACED_M
    if must_face:
        yield from flight.move(start.position_m, math.atan2(east_m, north_m))
    points = moves.move(flight.target(), end_m, CRUISE_MPS)
    pace = max(feasible_pace(flight.learner.memories, points, math.inf, 0.0), MIN_GUST_PACE)
    yield from flight.move(end_m, None if must_face else yaw_rad, pace * CRUISE_MPS)
    if must_face and yaw_rad is not None:
        yield from flight.move(flight.target().position_m, yaw_rad)
