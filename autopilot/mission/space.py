"""Where the vehicle may fly, from every source. Metres north, east and up from the take-off point."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from autopilot.mission.plane import Array, Indices, Mask, distances_m, grown, rays_crossing, strips

MARGIN_M = 0.5  # the least that a route keeps from zones, the ceiling and boxes
POINTS_AT_ONCE = 128  # so few neighbours on a route that most edges and boxes are far from them all


@dataclass(frozen=True, eq=False)
class Zone:
    """A polygon of any height, to stay inside or out of."""

    corners_m: Array  # (n, 2)
    stay_inside: bool
    name: str = "the fence"
    cautious_radius_m: float | None = None  # if it stands in for a fence; a path may go right up to that

    def tightened(self, by_m: float) -> list["Zone"]:
        """Zones that also forbid everything within this distance of the edge."""
        if by_m <= 0.0:
            return [self]
        if (corners_m := grown(self.corners_m, -by_m if self.stay_inside else by_m)) is not None:
            return [replace(self, corners_m=corners_m)]
        return [self, *(Zone(strip_m, False, self.name) for strip_m in strips(self.corners_m, by_m))]


class Edges(NamedTuple):
    starts_m: Array
    ends_m: Array
    zone: Indices


@dataclass(frozen=True, eq=False)
class Space:
    zones: tuple[Zone, ...]
    boxes_m: Array  # (n, 2, 3): the lowest and the highest corner
    ceiling_m: float
    max_speed_mps: float
    clearance_m: float  # from the vehicle's centre to all of these, before any error is allowed for
    landing_m: tuple[float, float] = (0.0, 0.0)

    @cached_property
    def edges(self) -> Edges:
        """Those of every zone."""
        corners_m = [np.zeros((0, 2)), *(zone.corners_m for zone in self.zones)]
        return Edges(
            np.vstack(corners_m),
            np.vstack([np.roll(corners, -1, axis=0) for corners in corners_m]),
            np.repeat(np.arange(-1, len(self.zones)), [len(corners) for corners in corners_m]),
        )

    def trespasses(self, points_m: Array) -> Mask:
        """Whether each point is on the wrong side of each zone, shape (points, zones)."""
        shape = len(points_m), len(self.zones)
        point, edge = rays_crossing(points_m[:, :2], self.edges.starts_m, self.edges.ends_m)
        crossings = np.bincount(point * shape[1] + self.edges.zone[edge], minlength=shape[0] * shape[1])
        return crossings.reshape(shape) % 2 != np.array([zone.stay_inside for zone in self.zones])

    def headroom_m(self, north_m: float, east_m: float) -> float:
        """The height of the ceiling, or of a lower box, over this place on the ground."""
        lows_m, highs_m, place_m = self.boxes_m[:, 0], self.boxes_m[:, 1], np.array((north_m, east_m))
        is_over = ((lows_m[:, :2] <= place_m) & (place_m <= highs_m[:, :2])).all(axis=1) & (
            lows_m[:, 2] > 0.0
        )
        return float(lows_m[is_over, 2].min(initial=self.ceiling_m))

    def objection(self, route_m: Array) -> str | None:
        """Why a route, shape (n, 3) with points less than a metre apart, may not be flown."""
        if (top_m := route_m[:, 2].max()) > self.ceiling_m - MARGIN_M:
            return f"climbs to {top_m:.1f} m, and the ceiling is at {self.ceiling_m:g} m"
        reach_m = np.hypot(route_m[:, 0], route_m[:, 1]).max()
        for zone in self.zones:
            if (limit_m := zone.cautious_radius_m) is not None and reach_m > limit_m:
                return f"goes {reach_m:.1f} m out, and without a fence the limit is {limit_m:g} m"
        for first in range(0, len(route_m), POINTS_AT_ONCE):
            points_m = route_m[first : first + POINTS_AT_ONCE]
            if objection := self._zone_met(points_m) or self._box_met(points_m):
                return objection
        return None

    def _zone_met(self, points_m: Array) -> str | None:
        flat_m, (starts_m, ends_m, zones) = points_m[:, :2], self.edges
        near = _near(flat_m, np.minimum(starts_m, ends_m), np.maximum(starts_m, ends_m))
        barred = self.trespasses(flat_m)
        point, edge = np.nonzero(distances_m(flat_m, starts_m[near], ends_m[near]) < MARGIN_M)
        barred[point, zones[near][edge]] = True
        point, zone = np.nonzero(barred & np.array([z.cautious_radius_m is None for z in self.zones], bool))
        return f"meets {self.zones[zone[0]].name} at {_place(points_m[point[0]])}" if len(point) else None

    def _box_met(self, points_m: Array) -> str | None:
        boxes_m = self.boxes_m[_near(points_m, self.boxes_m[:, 0], self.boxes_m[:, 1])]
        at_m = points_m[:, np.newaxis]
        met, _ = np.nonzero(
            ((at_m + MARGIN_M > boxes_m[:, 0]) & (at_m - MARGIN_M < boxes_m[:, 1])).all(axis=2)
        )
        return f"meets an obstacle at {_place(points_m[met[0]])}" if len(met) else None


def _near(points_m: Array, lows_m: Array, highs_m: Array) -> Indices:
    """The boxes that come within the margin of the one around the points."""
    overlaps = (points_m.min(axis=0) - MARGIN_M < highs_m) & (points_m.max(axis=0) + MARGIN_M > lows_m)
    return np.flatnonzero(overlaps.all(axis=1))


def _place(point_m: Array) -> str:
    return "north {:.1f}, east {:.1f}, up {:.1f}".format(*point_m)
