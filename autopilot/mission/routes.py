"""Routes and landing spots in a space. Points are north, east, up.

The searches are generators that pause after about a millisecond of work, for the flight loop to
`yield from`. They count work instead of reading a clock, so a replay pauses at the same places.
"""

import math
from collections.abc import Generator, Iterator
from itertools import count
from typing import TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from autopilot.mission.plane import ROUNDING_M, Array, Mask
from autopilot.mission.site import Point
from autopilot.mission.slabs import BOX, CEILING, CORNERS, Passes, Slabs, slabs_of
from autopilot.mission.space import MARGIN_M, Space

Result = TypeVar("Result")
Search: TypeAlias = Generator[None, None, Result]

# What work costs on a desktop, in microseconds: a batch, a pair that is glanced at, and one that is tested.
BATCH_US, GLANCE_US, TEST_US = 120.0, 0.02, 0.2
PAUSE_US = 1000.0
PAIRS_AT_ONCE = 8000
MAX_PAUSES = 500  # for one margin, after which it counts as too wide

SLACK_M = 0.01  # that corners lie beyond the margin, so that legs between them clear it
NARROWINGS = 4  # halvings, in the search for the most margin that a gap leaves
CORNER_COST_M = 1.0
TIGHT_COST = 10.0  # of a metre flown with no margin left, in metres
GREED = 1.2  # a route may be this much longer than the graph's shortest, which saves most of the search
GREED_GROWTH = 1.15
LOOK_ASIDE_M = 1.0
AROUND = np.array([(north, east, 0.0) for north in (-1, 0, 1) for east in (-1, 0, 1) if north or east])


def find_route(space: Space, start_m: ArrayLike, end_m: ArrayLike, margin_m: float) -> list[Point] | None:
    """`search_route`, all at once."""
    return finished(search_route(space, start_m, end_m, margin_m))


def finished(search: Search[Result]) -> Result:
    while True:
        try:
            next(search)
        except StopIteration as stop:
            return stop.value


def search_route(
    space: Space, start_m: ArrayLike, end_m: ArrayLike, margin_m: float
) -> Search[list[Point] | None]:
    """The corners of a short route after its start, the end included.

    It keeps the margin where it can, and otherwise as much as it can. It comes within `MARGIN_M` of
    something only to leave a start that is already that near, and it does not dive under boxes.
    None if the start is inside a box or across a zone's edge, or if no route is found.
    """
    ends_m, margin_m = np.array((start_m, end_m), float), max(margin_m, MARGIN_M)
    if not np.isfinite(ends_m).all() or space.trespasses(ends_m).any():
        return None
    enter, leave = slabs_of(space).passes(ends_m[:1], ends_m[1:], margin_m).span(margin_m)
    route_m: Array | None = ends_m
    if (enter < leave).any():
        if space.objection(ends_m[1:]):
            return None
        route_m = yield from _Router(space, ends_m).widest(margin_m)
    return None if route_m is None else [(north, east, up) for north, east, up in route_m[1:].tolist()]


def search_spot(space: Space, near_m: ArrayLike, margin_m: float) -> Search[tuple[float, float] | None]:
    """The nearest place where a descent from this height keeps the margin from boxes and zones.

    Whether a route leads there is another question.
    """
    point_m, slabs = np.array(near_m, float), slabs_of(space)
    if not np.isfinite(point_m).all():
        return None
    in_the_way = (slabs.centre_m[2] - slabs.half_m[2] < point_m[2] + MARGIN_M) & (slabs.top_m > -margin_m)
    slabs = slabs.only(in_the_way & (slabs.zone != CEILING))
    slabs.centre_m[2], slabs.half_m[2], point_m[2] = 0.0, 0.0, 0.0  # the rest is in the plane
    bounds_m = slabs.gaps_m(point_m[np.newaxis])[0] - margin_m
    if (bounds_m >= 0.0).all() and not space.trespasses(point_m[np.newaxis]).any():
        return point_m[0].item(), point_m[1].item()

    effort, best, best_m = _Effort(space), None, math.inf
    for slab in np.argsort(bounds_m, kind="stable"):
        if bounds_m[slab] >= best_m or effort.exhausted:
            break
        spots_m = _outline_points(slabs, slab, point_m, margin_m + SLACK_M)
        yield from effort.spend(3 * BATCH_US + 4 * len(slabs) * GLANCE_US)
        spots_m = spots_m[np.linalg.norm(spots_m - point_m, axis=1) < best_m]
        spots_m = yield from effort.free(spots_m, slabs, margin_m)
        if len(spots_m):
            north, east, _ = spots_m[np.linalg.norm(spots_m - point_m, axis=1).argmin()].tolist()
            best, best_m = (north, east), math.dist((north, east), point_m[:2])
    return best


def _outline_points(slabs: Slabs, slab: int, point_m: Array, margin_m: float) -> Array:
    """Where on a slab's outline the nearest free place can be: facing the point, or meeting another's."""
    starts_m = np.pad(slabs.only(np.array([slab])).corners_m(margin_m)[0], ((0, 0), (0, 1)))
    steps_m = np.roll(starts_m, 1, axis=0) - starts_m
    facing = ((point_m - starts_m) * steps_m).sum(axis=1) / (steps_m**2).sum(axis=1)
    passes = slabs.passes(starts_m, starts_m + steps_m, margin_m)
    enter, leave = passes.span(margin_m - SLACK_M / 2)
    met = enter < leave
    side = np.concatenate((np.arange(len(CORNERS)), passes.leg[met], passes.leg[met]))
    shares = np.concatenate((np.clip(facing, 0.0, 1.0), enter[met], leave[met]))
    return starts_m[side] + shares[:, np.newaxis] * steps_m[side]


class _Effort:
    """Does work in batches, and pauses between them."""

    def __init__(self, space: Space) -> None:
        self._space = space
        self._spent_us, self._pauses = PAUSE_US / 2, 0  # the checks before a search

    @property
    def exhausted(self) -> bool:
        return self._pauses > MAX_PAUSES

    def renew(self) -> None:
        self._pauses = 0

    def spend(self, work_us: float) -> Search[None]:
        self._spent_us += work_us
        if self._spent_us >= PAUSE_US:
            self._spent_us, self._pauses = 0.0, self._pauses + 1
            yield

    def free(self, points_m: Array, slabs: Slabs, margin_m: float) -> Search[Array]:
        """The points that keep the margin, on the right side of every zone."""
        free, width = np.zeros(len(points_m), bool), len(slabs) + len(self._space.edges.zone)
        for batch in _batches(len(points_m), width):
            clear = (slabs.gaps_m(points_m[batch]) >= margin_m).all(axis=1)
            free[batch] = clear & ~self._space.trespasses(points_m[batch]).any(axis=1)
            yield from self.spend(BATCH_US + len(free[batch]) * width * GLANCE_US)
        return points_m[free]

    def passes(self, slabs: Slabs, starts_m: Array, ends_m: Array, margin_m: float) -> Search[Passes]:
        passes = slabs.passes(starts_m, ends_m, margin_m)
        yield from self.spend(BATCH_US + len(starts_m) * len(slabs) * GLANCE_US + len(passes.leg) * TEST_US)
        return passes


def _batches(rows: int, width: int) -> Iterator[slice]:
    size = max(PAIRS_AT_ONCE // max(width, 1), 1)
    return (slice(first, first + size) for first in range(0, rows, size))


class _Router:
    """A* between the corners of slabs. It heeds only those that an earlier attempt has run into."""

    def __init__(self, space: Space, ends_m: Array) -> None:
        self._ends_m, self._ceiling_m = ends_m, space.ceiling_m
        self._slabs, self._effort = slabs_of(space), _Effort(space)
        self._end_gaps_m = self._slabs.gaps_m(ends_m)
        self._margin_m, self._heeded = MARGIN_M, np.zeros(len(self._slabs), bool)  # of the present attempt

    def widest(self, margin_m: float) -> Search[Array | None]:
        if self._end_gaps_m.min() <= 0.0:
            return None
        route_m = yield from self._route(margin_m, margin_m)
        if route_m is not None or margin_m == MARGIN_M:
            return route_m
        fits_m, too_wide_m = MARGIN_M, margin_m
        if (route_m := (yield from self._route(fits_m, fits_m))) is None:
            return None
        for _ in range(NARROWINGS):
            tried_m = (fits_m + too_wide_m) / 2
            if (wider_m := (yield from self._route(tried_m, tried_m))) is None:
                too_wide_m = tried_m
            else:
                route_m, fits_m = wider_m, tried_m
        tight_only_in_gaps_m = yield from self._route(fits_m, margin_m)
        return route_m if tight_only_in_gaps_m is None else tight_only_in_gaps_m

    def _route(self, least_m: float, margin_m: float) -> Search[Array | None]:
        """One that prefers the margin and keeps the least, except from what its ends are nearer to."""
        self._effort.renew()
        self._margin_m = margin_m
        self._heeded = self._slabs.zone == CEILING
        route_m: Array | None = self._ends_m
        met = yield from self._met(self._ends_m, self._margin_m)
        # Each failure means more clutter, so the next attempt looks further aside and is content with less.
        for failures in count():
            self._heeded |= met
            slabs = self._slabs.only(self._heeded)
            nodes_m = yield from self._effort.free(self._candidates(slabs, least_m), slabs, least_m)
            nodes_m = np.vstack((self._ends_m, nodes_m))
            route_m = yield from self._shortest(nodes_m, slabs, least_m, GREED * GREED_GROWTH**failures)
            if route_m is None or not ((yield from self._met(route_m, self._margin_m)) & ~self._heeded).any():
                break
            met = yield from self._met(route_m, self._margin_m + failures * LOOK_ASIDE_M)
        return route_m

    def _met(self, route_m: Array, margin_m: float) -> Search[Mask]:
        """The slabs within this margin of a route, and the rest of any zone among them."""
        slabs = self._slabs
        met, zones_met = np.zeros(len(slabs), bool), np.zeros(len(slabs), bool)
        for batch in _batches(len(route_m) - 1, len(slabs)):
            passes = yield from self._effort.passes(slabs, route_m[:-1][batch], route_m[1:][batch], margin_m)
            enter, leave = passes.span(margin_m)
            met[passes.slab[enter < leave]] = True
        is_edge = slabs.zone >= 0
        zones_met[slabs.zone[met & is_edge]] = True
        met[is_edge] = zones_met[slabs.zone[is_edge]]
        return met

    def _candidates(self, slabs: Slabs, least_m: float) -> Array:
        """Corners at the ends' heights and above every box, ways straight over, and out of a tight end."""
        ends_m, margin_m = self._ends_m, self._margin_m + SLACK_M
        lowest_m = ends_m[:, 2].min()  # a ceiling may not press it down to the ground
        over_m = np.minimum(slabs.top_m + margin_m, (slabs.top_m + self._ceiling_m) / 2)
        low = (slabs.zone == BOX) & (over_m >= slabs.top_m + least_m) & (over_m > lowest_m)
        heights_m = {min(up_m, max(self._ceiling_m - least_m - SLACK_M, lowest_m)) for up_m in ends_m[:, 2]}
        if low.any():
            heights_m.add(over_m[low].max())
        walls = slabs.only(slabs.zone != CEILING)
        corners_m = [walls.corners_m(out_m).reshape(-1, 2) for out_m in sorted({least_m + SLACK_M, margin_m})]
        places_m = np.vstack((ends_m[:, :2], *corners_m))
        nodes_m = [np.column_stack((places_m, np.full(len(places_m), up_m))) for up_m in sorted(heights_m)]

        passes = slabs.passes(ends_m[:1], ends_m[1:], margin_m)
        enter, leave = passes.span(np.array([[margin_m], [margin_m], [math.inf]]))
        crossed = low[passes.slab] & (enter < leave)
        for share in (enter[crossed], leave[crossed]):
            nodes_m.append(ends_m[0] + share[:, np.newaxis] * (ends_m[1] - ends_m[0]))
            nodes_m[-1][:, 2] = over_m[passes.slab[crossed]]

        for end_m, lack_m in zip(ends_m, margin_m - self._end_gaps_m.min(axis=1)):
            if lack_m > SLACK_M:
                nodes_m += [end_m + lack_m * AROUND, end_m + 2 * lack_m * AROUND]
                nodes_m.append(end_m + np.array([(0.0, 0.0, lack_m)]))
        return np.vstack(nodes_m)

    def _shortest(self, nodes_m: Array, slabs: Slabs, least_m: float, greed: float) -> Search[Array | None]:
        """From the first node to the second."""
        cost_m, came_from = np.full(len(nodes_m), math.inf), np.zeros(len(nodes_m), np.intp)
        to_go_m = np.linalg.norm(nodes_m - nodes_m[1], axis=1)
        unvisited, cost_m[0], node = np.ones(len(nodes_m), bool), 0.0, 0
        end_least_m = np.minimum(self._end_gaps_m[:, self._heeded] - ROUNDING_M, least_m)
        while node != 1:
            unvisited[node] = False
            lengths_m = np.linalg.norm(nodes_m - nodes_m[node], axis=1)
            hopes_m = cost_m[node] + CORNER_COST_M + lengths_m
            hopeful = np.flatnonzero(unvisited & (hopes_m < cost_m) & (hopes_m + to_go_m < cost_m[1]))
            for batch in _batches(len(hopeful), len(slabs)):
                others = hopeful[batch]
                starts_m = np.broadcast_to(nodes_m[node], (len(others), 3))
                passes = yield from self._effort.passes(slabs, starts_m, nodes_m[others], self._margin_m)
                needed_m = np.where(others[passes.leg] == 1, end_least_m[1, passes.slab], least_m)
                if node == 0:
                    needed_m = np.minimum(needed_m, end_least_m[0, passes.slab])
                tightness = np.bincount(passes.leg, self._tightness(passes, needed_m), len(others))
                costs_m = hopes_m[others] + TIGHT_COST * tightness * np.maximum(lengths_m[others], SLACK_M)
                better = costs_m < cost_m[others]
                cost_m[others[better]], came_from[others[better]] = costs_m[better], node
            yield from self._effort.spend(BATCH_US + len(nodes_m) * TEST_US / 2)
            ranks_m = np.where(unvisited, cost_m + greed * to_go_m, math.inf)
            node = int(ranks_m.argmin())
            if ranks_m[node] == math.inf or self._effort.exhausted:
                return None
        order = [1]
        while order[-1] != 0:
            order.append(came_from[order[-1]])
        return nodes_m[order[::-1]]

    def _tightness(self, passes: Passes, needed_m: Array) -> Array:
        """The share of a leg within the margin, times how far within. Infinite if it lacks what is needed."""
        enter, leave = passes.span(self._margin_m)
        depth = np.maximum(1.0 - passes.gap_m((enter + leave) / 2) / self._margin_m, 0.0)
        tightness = np.maximum(leave - enter, 0.0) * depth
        enter, leave = passes.span(needed_m)
        return np.where(enter < leave, math.inf, tightness)
