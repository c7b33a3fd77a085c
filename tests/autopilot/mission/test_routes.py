"""Routes and landing spots, against brute force: points along the legs, and a flood over a grid."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from matplotlib.path import Path as Polygon

from autopilot.mission.plan import check_route
from autopilot.mission.routes import find_route, finished, search_route, search_spot
from autopilot.mission.space import Space, Zone

SQUARE = [(-20, -20), (-20, 20), (20, 20), (20, -20)]


def space_of(boxes=(), fence=SQUARE, keep_out=(), ceiling_m=15.0):
    zones = (Zone(np.array(fence, float), True), *(Zone(np.array(c, float), False) for c in keep_out))
    return Space(zones, np.array(boxes, float).reshape(-1, 2, 3), ceiling_m, 8.0, 1.2)


def star(random, centre, radii_m, corners):
    angles = (np.arange(corners) + random.uniform(0, 0.8, corners)) * 2 * np.pi / corners
    return centre + random.uniform(*radii_m, (corners, 1)) * np.column_stack((np.cos(angles), np.sin(angles)))


def random_space(random):
    lows = np.column_stack((random.uniform(-20, 15, (12, 2)), np.zeros(12)))
    boxes = np.stack((lows, lows + random.uniform((0.1, 0.1, 2), (9, 9, 25), (12, 3))), axis=1)
    return space_of(
        boxes, star(random, 0, (12, 28), 14), [star(random, random.uniform(-10, 10, 2), (2, 6), 5)]
    )


def room_m(space, points):
    """The margin that each point keeps. Negative where it may not be."""
    room = space.ceiling_m - points[:, 2]
    for low, high in space.boxes_m:
        room = np.minimum(room, np.maximum(low - points, points - high).max(axis=1))
    flat = points[:, 0] + 1j * points[:, 1]
    for zone in space.zones:
        corners = zone.corners_m @ (1, 1j)
        for a, b in zip(corners, np.roll(corners, 1)):
            room = np.minimum(room, abs(flat - a - ((flat - a) / (b - a)).real.clip(0, 1) * (b - a)))
        room[Polygon(zone.corners_m).contains_points(points[:, :2]) != zone.stay_inside] = -1
    return room


def along(start, route):
    corners = np.array([start, *route])
    return np.vstack([np.linspace(a, b, 300) for a, b in pairwise(corners)])


def length_m(start, route):
    return np.linalg.norm(np.diff([start, *route], axis=0), axis=1).sum()


def grid(step_m, up_m):
    north, east = np.meshgrid(*[np.arange(-28, 28, step_m)] * 2, indexing="ij")
    return np.column_stack((north.ravel(), east.ravel(), np.full(north.size, up_m)))


def steps_between(free, start, end):
    reached, steps = np.arange(free.size).reshape(free.shape) == start, 0
    while not reached.flat[end]:
        grown = free & np.any(
            [reached, *(np.roll(reached, by, axis) for by in (1, -1) for axis in (0, 1))], 0
        )
        if (grown == reached).all():
            return None
        reached, steps = grown, steps + 1
    return steps


@pytest.mark.parametrize("seed", range(10))
def test_a_route_is_safe_and_no_worse_than_a_flood(seed):
    random, margin_m, points = np.random.default_rng(seed), 1.0, grid(0.5, 4.0)
    space = random_space(random)
    room = room_m(space, points)
    free = room > 1.5 * margin_m + 0.25  # corners are cut square, and the grid is coarse
    for _ in range(3):
        start, end = random.choice(np.flatnonzero(free), 2)
        route = find_route(space, points[start], points[end], margin_m)
        if (steps := steps_between(free.reshape(112, 112), start, end)) is not None:
            assert room_m(space, along(points[start], route)).min() > margin_m - 1e-6
            assert length_m(points[start], route) <= 1.2 * 0.5 * steps + 1e-6
        start, end = random.permutation(points[room > 0.75])[:2] + random.uniform(0, (0, 0, 9), (2, 3))
        if route := find_route(space, start, end, 2.0):
            assert route[-1] == tuple(end)
            check_route(space, "the route", start, *route)
            assert room_m(space, along(start, route)).min() > 0.5 - 1e-6


@pytest.mark.parametrize("seed", range(8))
def test_a_spot_is_clear_and_nearer_than_any_on_a_grid(seed):
    random = np.random.default_rng(seed)
    space, points = random_space(random), grid(0.4, 0.0)
    near = (*random.uniform(-25, 25, 2), 30.0)
    spot = finished(search_spot(space, near, 1.5))
    assert room_m(space, np.array([(*spot, 0.0)]))[0] > 1.5 - 1e-6
    zones = replace(space, boxes_m=space.boxes_m[:0])  # whose corners are cut square
    free = points[(room_m(space, points) > 1.52) & (room_m(zones, points) > 1.52 * 2**0.5)]
    assert np.hypot(*np.subtract(spot, near[:2])) <= np.hypot(*(free[:, :2] - near[:2]).T).min()


def test_a_roof_matters_only_to_a_descent_from_above_it():
    space = space_of([((-3, -5, 8), (4, 5, 9))])
    assert finished(search_spot(space, (0, 0, 6), 1.5)) == (0, 0)
    assert finished(search_spot(space, (0, 0, 12), 1.5)) == pytest.approx((-4.5, 0), abs=0.02)
    assert finished(search_spot(space, (0, 0, 12), 16)) is None


@pytest.mark.parametrize(("top_m", "room"), [(8, 2.0), (12.6, 1.2), (14.2, None)])
def test_over_a_wall_with_as_much_room_as_the_ceiling_leaves(top_m, room):
    space = space_of([((0, -30, 0), (1, 30, top_m))])
    route = find_route(space, (-10, 0, 5), (10, 3, 5), 2.0)
    kept_m = route and room_m(space, along((-10, 0, 5), route)).min()
    assert kept_m == pytest.approx(room, abs=0.1)


def test_only_the_gap_and_the_start_are_tight():
    walls = [((0, -30, 0), (1, 5, 20)), ((0, 7, 0), (1, 30, 20)), ((7, -5, 0), (8, 9, 20))]
    space, start = space_of(walls), (-0.3, -15, 5)
    points = along(start, find_route(space, start, (15, 0, 5), 2.0))
    room, from_start_m = room_m(space, points), np.linalg.norm(points - start, axis=1)
    assert room.min() == pytest.approx(0.3)
    assert room[from_start_m > 1.5].min() > 0.9
    assert room[(from_start_m > 3) & (np.linalg.norm(points - (0.5, 6, 5), axis=1) > 6)].min() > 1.7


@pytest.mark.parametrize(
    ("start", "end"),
    [((1, 1, 5), (9, 9, 5)), ((9, 9, 5), (2.3, 1, 5)), ((25, 0, 5), (30, 0, 5)), ((9, 9, 5), (np.nan, 0, 5))],
)
def test_there_is_no_route_from_or_to_a_forbidden_place(start, end):
    assert find_route(space_of([((0, 0, 0), (2, 2, 9))]), start, end, 1.0) is None


def test_a_forest_is_crossed_in_steps_and_a_clear_line_at_once():
    random = np.random.default_rng(0)
    lows = np.column_stack((random.uniform(-100, 100, (1000, 2)), np.zeros(1000)))
    boxes = np.stack((lows, lows + random.uniform((0.2, 0.2, 14), (3, 3, 20), (1000, 3))), axis=1)
    space, start, end = space_of(boxes, star(random, 0, (150, 170), 200)), (-110, 0, 5), (110, 0, 5)
    assert list(search_route(space, start, (-110, 50, 9), 1.0)) == []
    assert 10 < len(list(search_route(space, start, end, 1.0))) < 300
    route = find_route(space, start, end, 1.0)
    check_route(space, "the route", start, *route)
    assert length_m(start, route) < 270
