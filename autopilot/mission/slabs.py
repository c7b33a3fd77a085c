"""Boxes, the edges of zones and the ceiling in one form, so that one test serves them all.

A slab is a box with level faces, turned about the vertical. A margin grows it on every side.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from autopilot.mission.plane import ROUNDING_M, Array, Indices, Mask
from autopilot.mission.space import Space

FAR_M = 1e8
BOX, CEILING = -1, -2  # in place of a zone's number
CORNERS = np.array([(-1.0, -1.0), (-1.0, 1.0), (1.0, 1.0), (1.0, -1.0)])


class Passes(NamedTuple):
    """Pairs of a leg and a slab, with the leg in that slab's axes."""

    leg: Indices
    slab: Indices
    start_m: Array
    step_m: Array
    half_m: Array

    def span(self, margin_m: float | Array) -> tuple[Array, Array]:
        """The shares of each leg at which it enters and leaves. It misses if the first is not the smaller."""
        step_m = np.where(np.abs(self.step_m) < ROUNDING_M**2, ROUNDING_M**2, self.step_m)
        middle, reach = -self.start_m / step_m, (self.half_m + margin_m) / np.abs(step_m)
        return np.maximum((middle - reach).max(axis=0), 0.0), np.minimum((middle + reach).min(axis=0), 1.0)

    def gap_m(self, share: Array) -> Array:
        return (np.abs(self.start_m + share * self.step_m) - self.half_m).max(axis=0)


@dataclass(frozen=True, eq=False)
class Slabs:
    """Vectors have shape (3, n) here, which NumPy reduces faster. Points are given as (n, 3)."""

    centre_m: Array
    half_m: Array
    heading: Array  # (2, n): the first axis
    zone: Indices

    def __len__(self) -> int:
        return len(self.zone)

    def only(self, chosen: Mask | Indices) -> "Slabs":
        return Slabs(
            self.centre_m[:, chosen], self.half_m[:, chosen], self.heading[:, chosen], self.zone[chosen]
        )

    @cached_property
    def top_m(self) -> Array:
        return self.centre_m[2] + self.half_m[2]

    @cached_property
    def _radius_m(self) -> Array:
        return np.hypot(self.half_m[0], self.half_m[1])

    def gaps_m(self, points_m: Array) -> Array:
        """The margin that each point keeps from each slab, shape (points, slabs). Negative inside."""
        offsets_m = points_m.T[:, :, np.newaxis] - self.centre_m[:, np.newaxis]
        return (np.abs(_turned(offsets_m, self.heading)) - self.half_m[:, np.newaxis]).max(axis=0)

    def corners_m(self, margin_m: float) -> Array:
        """North and east, shape (slabs, 4, 2), in order round each."""
        along_m, across_m = (self.half_m[:2, :, np.newaxis] + margin_m) * CORNERS.T[:, np.newaxis]
        cos, sin = self.heading[:, :, np.newaxis]
        offsets_m = np.stack((along_m * cos - across_m * sin, along_m * sin + across_m * cos), axis=2)
        return self.centre_m[:2].T[:, np.newaxis] + offsets_m

    def passes(self, starts_m: Array, ends_m: Array, margin_m: float) -> Passes:
        """The pairs that may come within the margin, judged by the circles around legs and slabs."""
        steps_m = ends_m - starts_m
        north_m, east_m = (self.centre_m[axis] - starts_m[:, axis, np.newaxis] for axis in range(2))
        step_north_m, step_east_m = steps_m[:, :1], steps_m[:, 1:2]
        squared_m2 = np.maximum(step_north_m**2 + step_east_m**2, ROUNDING_M**2)
        share = np.clip((north_m * step_north_m + east_m * step_east_m) / squared_m2, 0.0, 1.0)
        off_m2 = (north_m - share * step_north_m) ** 2 + (east_m - share * step_east_m) ** 2
        leg, slab = np.nonzero(off_m2 < (self._radius_m + 1.5 * margin_m) ** 2)
        heading = np.take(self.heading, slab, axis=1)
        start_m = _turned(np.take(starts_m.T, leg, axis=1) - np.take(self.centre_m, slab, axis=1), heading)
        step_m = _turned(np.take(steps_m.T, leg, axis=1), heading)
        return Passes(leg, slab, start_m, step_m, np.take(self.half_m, slab, axis=1))


@lru_cache(maxsize=2)
def slabs_of(space: Space) -> Slabs:
    """The ceiling comes last."""
    starts_m, ends_m, zone = space.edges
    edges, boxes = slice(0, len(zone)), slice(len(zone), -1)
    count = len(zone) + len(space.boxes_m) + 1
    centre_m, half_m, heading = np.zeros((3, count)), np.zeros((3, count)), np.zeros((2, count))
    along_m = (ends_m - starts_m).T
    angles_rad = np.arctan2(along_m[1], along_m[0])
    heading[0] = 1.0
    heading[:, edges] = np.cos(angles_rad), np.sin(angles_rad)
    centre_m[:2, edges] = (starts_m + ends_m).T / 2
    half_m[0, edges], half_m[2, edges] = np.hypot(*along_m) / 2, FAR_M
    centre_m[:, boxes] = (space.boxes_m[:, 1] + space.boxes_m[:, 0]).T / 2
    half_m[:, boxes] = (space.boxes_m[:, 1] - space.boxes_m[:, 0]).T / 2
    centre_m[2, -1], half_m[:, -1] = space.ceiling_m + FAR_M, FAR_M
    return Slabs(
        centre_m, half_m, heading, np.concatenate((zone, np.full(len(space.boxes_m), BOX), [CEILING]))
    )


def _turned(vectors: Array, heading: Array) -> Array:
    cos, sin = heading
    return np.array((vectors[0] * cos + vectors[1] * sin, vectors[1] * cos - vectors[0] * sin, vectors[2]))
