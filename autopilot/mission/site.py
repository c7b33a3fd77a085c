"""The site file. Positions are metres north, east and up from the take-off point, or degrees."""

from collections.abc import Iterator
from os import PathLike
from pathlib import Path
from typing import Annotated, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, model_validator

from autopilot.errors import BadInput
from autopilot.mission.files import Table, checked, read_toml
from autopilot.mission.plane import Anchor, Array, circle, crossing_edges
from autopilot.mission.space import Space, Zone

CAUTIOUS_RADIUS_M = 50.0
MAX_DISTANCE_M = 1e5
MAX_CORNERS = 200
# Of a shape whose degrees were taken for metres: 0.1 m to 1 km on the earth, and no size for a real thing.
DEGREES_EXTENT = (1e-6, 0.01)

Metres = Annotated[float, Field(ge=-MAX_DISTANCE_M, le=MAX_DISTANCE_M)]
Point = tuple[Metres, Metres, Metres]
Place = tuple[Annotated[float, Field(ge=-90, le=90)], Annotated[float, Field(ge=-180, le=180)]]


class Fence(Table):
    polygon: Annotated[list[tuple[Metres, Metres]], Field(min_length=3, max_length=MAX_CORNERS)] | None = None
    polygon_deg: Annotated[list[Place], Field(min_length=3, max_length=MAX_CORNERS)] | None = None
    ceiling_m: float = Field(default=30.0, ge=2.0, le=1000.0)
    max_speed_mps: float = Field(default=8.0, ge=0.5, le=30.0)
    clearance_m: float = Field(default=1.2, ge=0.2, le=20.0)  # the vehicle's radius and a gap

    @model_validator(mode="after")
    def _has_one_polygon(self) -> Self:
        if self.polygon and self.polygon_deg:
            raise ValueError("give polygon or polygon_deg, not both")
        return self


class Box(Table):
    box_min: Point | None = None
    box_max: Point | None = None
    corners_deg: Annotated[list[Place], Field(min_length=1, max_length=MAX_CORNERS)] | None = None
    height_m: Annotated[float, Field(gt=0.0, le=MAX_DISTANCE_M)] | None = None
    mapped: bool = True

    @model_validator(mode="after")
    def _is_a_box(self) -> Self:
        local, geographic = (self.box_min, self.box_max), (self.corners_deg, self.height_m)
        if not ((all(local) and not any(geographic)) or (all(geographic) and not any(local))):
            raise ValueError("give either box_min and box_max, or corners_deg and height_m")
        if any(low >= high for low, high in zip(self.box_min or (), self.box_max or ())):
            raise ValueError("box_min must be below box_max on every axis")
        return self


class Landing(Table):
    spot: tuple[Metres, Metres] | None = None
    spot_deg: Place | None = None

    @model_validator(mode="after")
    def _has_one_spot(self) -> Self:
        if self.spot and self.spot_deg:
            raise ValueError("give spot or spot_deg, not both")
        return self


class Site(Table):
    fence: Fence = Fence()
    obstacle: list[Box] = Field(default=[], max_length=1000)
    landing: Landing = Landing()

    def places_deg(self) -> Array:
        """Every geographic coordinate, shape (n, 2)."""
        places = [place for box in self.obstacle for place in box.corners_deg or ()]
        places += self.fence.polygon_deg or []
        return np.reshape([*places, self.landing.spot_deg] if self.landing.spot_deg else places, (-1, 2))

    def space(self, anchor: Anchor | None = None) -> Space:
        """Without an anchor, whatever is given in degrees is left out."""
        fence, landing_m = self.fence, self.landing.spot or (0.0, 0.0)
        if anchor and self.landing.spot_deg:
            landing_m = tuple(anchor.to_plane(self.landing.spot_deg)[0].tolist())
        boxes_m = self._boxes_m(anchor)
        return Space(
            self._zones(anchor), boxes_m, fence.ceiling_m, fence.max_speed_mps, fence.clearance_m, landing_m
        )

    def _zones(self, anchor: Anchor | None) -> tuple[Zone, ...]:
        if self.fence.polygon:
            return (Zone(np.array(self.fence.polygon, float), stay_inside=True),)
        if self.fence.polygon_deg:
            return (Zone(anchor.to_plane(self.fence.polygon_deg), stay_inside=True),) if anchor else ()
        corners_m = circle((0.0, 0.0), CAUTIOUS_RADIUS_M, inscribed=True)
        return (Zone(corners_m, stay_inside=True, cautious_radius_m=CAUTIOUS_RADIUS_M),)

    def _boxes_m(self, anchor: Anchor | None) -> Array:
        local_m = np.reshape([(box.box_min, box.box_max) for box in self.obstacle if box.box_min], (-1, 2, 3))
        placed = [(box.corners_deg, box.height_m) for box in self.obstacle if box.corners_deg]
        if not (anchor and placed):
            return local_m.astype(float)
        # In one pass, since this runs in the flight loop.
        corners_m = anchor.to_plane([place for corners_deg, _ in placed for place in corners_deg])
        firsts = np.cumsum([0] + [len(corners_deg) for corners_deg, _ in placed[:-1]])
        placed_m = np.zeros((len(placed), 2, 3))
        placed_m[:, 0, :2] = np.minimum.reduceat(corners_m, firsts)
        placed_m[:, 1, :2] = np.maximum.reduceat(corners_m, firsts)
        placed_m[:, 1, 2] = [height_m for _, height_m in placed]
        return np.vstack((local_m, placed_m))


def load_site(path: str | PathLike[str] | None) -> Site:
    """The site in a TOML file, or the cautious one."""
    if path is None:
        return Site()
    site = checked(Site, read_toml(Path(path)), path)
    refuse_slips(site, path)
    return site


def refuse_slips(site: Site, source: object) -> None:
    """What could be flown, but is not what its writer meant."""
    if slip := next(_slips(site), None):
        raise BadInput(f"{source}: {slip}")


def looks_like_degrees(points: ArrayLike) -> bool:
    """Given north and east, shape (n, 2)."""
    reach = np.abs(points).max(axis=0)
    is_a_place = reach.max() > 1.0 and reach[0] <= 90.0 and reach[1] <= 180.0
    return bool(
        is_a_place and DEGREES_EXTENT[0] < np.ptp(np.asarray(points), axis=0).max() < DEGREES_EXTENT[1]
    )


def _slips(site: Site) -> Iterator[str]:
    fence = site.fence
    if fence.polygon and looks_like_degrees(fence.polygon):
        yield "fence.polygon: these look like degrees; call it polygon_deg"
    for number, box in enumerate(site.obstacle, 1):
        if box.box_min and box.box_max and looks_like_degrees((box.box_min[:2], box.box_max[:2])):
            yield f"obstacle.{number}: under 1 cm wide, so these look like degrees; use corners_deg"
    anchor = Anchor(fence.polygon_deg[0], (0.0, 0.0)) if fence.polygon_deg else None
    if edges := crossing_edges(site.space(anchor).zones[0].corners_m):
        first, second = (edge + 1 for edge in edges)
        yield f"fence: the sides after corners {first} and {second} cross; list the corners in order round it"
