"""Where the vehicle may fly. Positions here are north, east, up, in metres from the take-off point."""

from os import PathLike
from pathlib import Path
from typing import Annotated, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from autopilot.mission.files import Table, checked, read_toml
from autopilot.mission.space import Space, Zone, circle

CAUTIOUS_RADIUS_M = 50.0

Metres = Annotated[float, Field(ge=-1e5, le=1e5)]
Point = tuple[Metres, Metres, Metres]


class Fence(Table):
    polygon: Annotated[list[tuple[Metres, Metres]], Field(min_length=3, max_length=200)] | None = None
    ceiling_m: float = Field(default=30.0, ge=2.0, le=1000.0)
    max_speed_mps: float = Field(default=8.0, ge=0.5, le=30.0)
    clearance_m: float = Field(default=1.2, ge=0.2, le=20.0)  # the vehicle's radius and a gap


class Box(Table):
    box_min: Point
    box_max: Point
    mapped: bool = True

    @model_validator(mode="after")
    def _has_volume(self) -> Self:
        if any(low >= high for low, high in zip(self.box_min, self.box_max)):
            raise ValueError("box_min must be below box_max on every axis")
        return self


class Site(Table):
    fence: Fence = Fence()
    obstacle: list[Box] = Field(default=[], max_length=1000)

    def space(self) -> Space:
        fence = self.fence
        if fence.polygon is None:
            zone = Zone(
                circle(np.zeros(2), CAUTIOUS_RADIUS_M, True), True, cautious_radius_m=CAUTIOUS_RADIUS_M
            )
        else:
            zone = Zone(np.array(fence.polygon, float), True)
        boxes_m = np.array([(box.box_min, box.box_max) for box in self.obstacle], float).reshape(-1, 2, 3)
        return Space((zone,), boxes_m, fence.ceiling_m, fence.max_speed_mps, fence.clearance_m)

    def objection(self, route_m: NDArray[np.float64]) -> str | None:
        return self.space().objection(route_m)


def load_site(path: str | PathLike[str] | None) -> Site:
    """The site in a TOML file, or the cautious one."""
    return Site() if path is None else checked(Site, read_toml(Path(path)), path)
