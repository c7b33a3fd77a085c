"""Polygons in the horizontal plane. Points have shape (n, 2), in metres north and east."""

import math
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array: TypeAlias = NDArray[np.float64]
Mask: TypeAlias = NDArray[np.bool_]
Indices: TypeAlias = NDArray[np.intp]

METRES_PER_DEGREE = math.radians(6_371_000)  # PX4's sphere; ArduCopter's is 0.1 % larger
CIRCLE_ERROR_M = 0.25  # how far a polygon should stray from the circle that it stands for
MIN_CIRCLE_CORNERS, MAX_CIRCLE_CORNERS = 12, 96
ROUNDING_M = 1e-6


@dataclass(frozen=True)
class Anchor:
    """A place that is known both on the earth and in the plane."""

    place_deg: tuple[float, float]  # latitude and longitude
    place_m: tuple[float, float]

    def to_plane(self, points_deg: ArrayLike) -> Array:
        north_deg, east_deg = (np.reshape(points_deg, (-1, 2)) - np.array(self.place_deg)).T
        east_deg = ((east_deg + 180.0) % 360.0 - 180.0) * np.cos(
            np.radians(self.place_deg[0] + north_deg / 2)
        )
        return np.column_stack((north_deg, east_deg)) * METRES_PER_DEGREE + self.place_m


def circle(centre_m: ArrayLike, radius_m: float, inscribed: bool) -> Array:
    """The corners of a polygon just inside or just outside the circle."""
    count = math.ceil(math.pi * math.sqrt(radius_m / (2.0 * CIRCLE_ERROR_M)))
    count = min(max(count, MIN_CIRCLE_CORNERS), MAX_CIRCLE_CORNERS)
    angles_rad = np.arange(count) * math.tau / count
    out_m = radius_m if inscribed else radius_m / math.cos(math.pi / count)
    return np.add(centre_m, out_m * np.column_stack((np.cos(angles_rad), np.sin(angles_rad))))


def area_m2(corners: Array) -> float:
    """Positive if the corners go round from north to east."""
    return float(_cross(corners, _following(corners)).sum()) / 2


def rays_crossing(points: Array, starts: Array, ends: Array) -> tuple[Indices, Indices]:
    """Each point and edge where the edge passes north of the point."""
    east = points[:, 1, np.newaxis]
    point, edge = np.nonzero((starts[:, 1] > east) != (ends[:, 1] > east))
    along = ends[edge] - starts[edge]
    north = (_cross(points[point] - starts[edge], along) < 0) == (along[:, 1] > 0)
    return point[north], edge[north]


def contains(corners: Array, point: ArrayLike) -> bool:
    return len(rays_crossing(np.reshape(point, (1, 2)), corners, _following(corners))[0]) % 2 == 1


def distances_m(points: Array, starts: Array, ends: Array) -> Array:
    """From each point to each edge."""
    north, east = points[:, 0, np.newaxis] - starts[:, 0], points[:, 1, np.newaxis] - starts[:, 1]
    along_north, along_east = (ends - starts).T
    squared_m2 = np.maximum(along_north**2 + along_east**2, ROUNDING_M**2)
    share = np.clip((north * along_north + east * along_east) / squared_m2, 0.0, 1.0)
    return np.sqrt((north - share * along_north) ** 2 + (east - share * along_east) ** 2)


def crossing_edges(corners: Array) -> tuple[int, ...]:
    """The first two that pass through each other, or none. They may touch."""
    sides_m2 = _cross(corners[:, np.newaxis] - corners, _following(corners) - corners)
    sides = np.sign(sides_m2) * (np.abs(sides_m2) > ROUNDING_M)
    straddles = sides * _following(sides) < 0
    return tuple(np.argwhere(straddles & straddles.T)[:1].ravel().tolist())


def grown(corners: Array, by_m: float) -> Array | None:
    """The polygon with its edges moved out, or in if negative. None if some part is too narrow for that."""
    corners, along = _edges(corners)
    if len(corners) < 3:
        return None
    right_m = -by_m * math.copysign(1.0, area_m2(corners))
    moved = []
    for corner, before, after in zip(corners, np.roll(along, 1, axis=0), along):
        turn_rad = math.atan2(_cross(before, after), before @ after)
        # Round the outside of a sharp corner, two points stay nearer to it than one would.
        blunt = turn_rad * right_m < 0 and abs(turn_rad) > math.pi / 2 + ROUNDING_M
        past_m = -right_m * math.tan(turn_rad / (4 if blunt else 2))
        moved.append(corner + right_m * _right_of(before) + past_m * before)
        if blunt:
            moved.append(corner + right_m * _right_of(after) - past_m * after)
    result = np.array(moved)
    outer, inner = (result, corners) if by_m > 0 else (corners, result)
    return result if contains(outer, inner[0]) and _gap_m(outer, inner) > abs(by_m) - ROUNDING_M else None


def strips(corners: Array, half_width_m: float) -> list[Array]:
    """A rectangle around each edge."""
    kept, along = _edges(corners)
    return [
        np.array((start - ahead - side, end + ahead - side, end + ahead + side, start - ahead + side))
        for start, end, ahead in zip(kept, _following(kept), half_width_m * along)
        for side in [_right_of(ahead)]
    ]


def _edges(corners: Array) -> tuple[Array, Array]:
    """The corners without repeats, and the unit vector from each to the next."""
    along = _following(corners) - corners
    lengths_m = np.hypot(*along.T)
    kept = lengths_m > ROUNDING_M
    return corners[kept], along[kept] / lengths_m[kept, np.newaxis]


def _gap_m(first: Array, second: Array) -> float:
    """The least distance between two outlines."""
    straddles, gap_m = [], math.inf
    for points, corners in ((first, second), (second, first)):
        sides = _cross(points[:, np.newaxis] - corners, _following(corners) - corners) > 0
        straddles.append(sides != _following(sides))
        gap_m = min(gap_m, distances_m(points, corners, _following(corners)).min())
    return 0.0 if (straddles[0] & straddles[1].T).any() else gap_m


def _following(rows: NDArray[Any]) -> NDArray[Any]:
    return np.roll(rows, -1, axis=0)


def _right_of(direction: Array) -> Array:
    return np.array((-direction[1], direction[0]))


def _cross(a: Array, b: Array) -> Array:
    return a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]
