"""Where the vehicle may fly, from every source. Metres north, east and up from the take-off point."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

MARGIN_M = 0.5  # the least that a route keeps from zones, the ceiling and boxes
CIRCLE_ERROR_M = 0.25  # how far a polygon may stray from the circle that it stands for
MIN_CIRCLE_CORNERS, MAX_CIRCLE_CORNERS = 12, 96


@dataclass(frozen=True, eq=False)
class Zone:
    """A polygon of any height, to stay inside or out of."""

    corners_m: NDArray[np.float64]  # (n, 2)
    stay_inside: bool
    name: str = "the fence"
    cautious_radius_m: float | None = None  # if it stands in for a fence; a path may go right up to that


def circle(centre_m: NDArray[np.float64], radius_m: float, stay_inside: bool) -> NDArray[np.float64]:
    """The corners of a polygon that allows nothing which the circle forbids."""
    count = math.ceil(math.pi * math.sqrt(radius_m / (2.0 * CIRCLE_ERROR_M)))
    count = min(max(count, MIN_CIRCLE_CORNERS), MAX_CIRCLE_CORNERS)
    angles_rad = np.arange(count) * math.tau / count
    out_m = radius_m if stay_inside else radius_m / math.cos(math.pi / count)
    return centre_m + out_m * np.column_stack((np.cos(angles_rad), np.sin(angles_rad)))


@dataclass(frozen=True, eq=False)
class Space:
    zones: tuple[Zone, ...]
    boxes_m: NDArray[np.float64]  # (n, 2, 3): the lowest and the highest corner
    ceiling_m: float
    max_speed_mps: float
    clearance_m: float  # from the vehicle's centre to all of these, before any error is allowed for
    landing_m: tuple[float, float] = (0.0, 0.0)

    def objection(self, route_m: NDArray[np.float64]) -> str | None:
        """Why a route, shape (n, 3) with points less than a metre apart, may not be flown."""
        if (top_m := route_m[:, 2].max()) > self.ceiling_m - MARGIN_M:
            return f"climbs to {top_m:.1f} m, and the ceiling is at {self.ceiling_m:g} m"
        for zone in self.zones:
            if (limit_m := zone.cautious_radius_m) is not None:
                if (reach_m := np.hypot(route_m[:, 0], route_m[:, 1]).max()) > limit_m:
                    return f"goes {reach_m:.1f} m out, and without a fence the limit is {limit_m:g} m"
            elif (barred := _barred(zone, route_m[:, :2])).any():
                return f"meets {zone.name} at {_place(route_m[barred.argmax()])}"
        low_m, high_m = route_m.min(axis=0) - MARGIN_M, route_m.max(axis=0) + MARGIN_M
        near = ((low_m < self.boxes_m[:, 1]) & (high_m > self.boxes_m[:, 0])).all(axis=1)
        for box_min, box_max in self.boxes_m[near]:
            inside = ((route_m + MARGIN_M > box_min) & (route_m - MARGIN_M < box_max)).all(axis=1)
            if inside.any():
                return f"meets an obstacle at {_place(route_m[inside.argmax()])}"
        return None


def _barred(zone: Zone, points: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Which points lie on the wrong side of the zone's edge, or within the margin of it."""
    inside, near = np.zeros(len(points), bool), np.zeros(len(points), bool)
    for start, end in zip(zone.corners_m, np.roll(zone.corners_m, 1, axis=0)):
        edge, offsets = end - start, points - start
        if edge.any():
            along = np.clip(offsets @ edge / (edge @ edge), 0.0, 1.0)
            near |= np.hypot(*(offsets - along[:, np.newaxis] * edge).T) < MARGIN_M
            spans = (start[1] > points[:, 1]) != (end[1] > points[:, 1])
            inside ^= spans & ((offsets[:, 0] * edge[1] < offsets[:, 1] * edge[0]) == (edge[1] > 0))
    return near | (inside != zone.stay_inside)


def _place(point_m: NDArray[np.float64]) -> str:
    return "north {:.1f}, east {:.1f}, up {:.1f}".format(*point_m)
