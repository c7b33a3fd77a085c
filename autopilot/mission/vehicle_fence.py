"""The fence that a vehicle stores: its mission items as shapes, and those as part of a space."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from numpy.typing import ArrayLike

from autopilot.firmware.fence import FenceRules
from autopilot.mavlink import Message, mavlink
from autopilot.mission.plane import Anchor, area_m2, circle, contains
from autopilot.mission.space import Space, Zone

NAME = "the vehicle's fence"
MIN_RADIUS_M = 0.01  # of a circle that its margin has used up
MAX_RADIUS_M = 1e7

# Whether to stay inside.
POLYGONS = {
    mavlink.MAV_CMD_NAV_FENCE_POLYGON_VERTEX_INCLUSION: True,
    mavlink.MAV_CMD_NAV_FENCE_POLYGON_VERTEX_EXCLUSION: False,
}
CIRCLES = {
    mavlink.MAV_CMD_NAV_FENCE_CIRCLE_INCLUSION: True,
    mavlink.MAV_CMD_NAV_FENCE_CIRCLE_EXCLUSION: False,
}


@dataclass(frozen=True)
class Shape:
    places_deg: list[tuple[float, float]]  # a polygon's corners, or a circle's centre
    stay_inside: bool
    radius_m: float | None = None


def read_shapes(items: Sequence[Message]) -> list[Shape]:
    """From MISSION_ITEM_INT. Raises ValueError for what is not a fence."""
    shapes, index = [], 0
    while index < len(items):
        first = items[index]
        count = first.param1 if first.command in POLYGONS else 1
        group = items[index : index + int(count)] if 1 <= count <= len(items) else []
        places_deg = [(item.x * 1e-7, item.y * 1e-7) for item in group]
        if first.command in POLYGONS:
            alike = all((item.command, item.param1) == (first.command, count) for item in group)
            if not (len(group) == count >= 3 and alike):
                raise ValueError(f"the polygon at item {index + 1} lacks corners")
            shapes.append(Shape(places_deg, POLYGONS[first.command]))
        elif first.command in CIRCLES:
            if not 0 < first.param1 < MAX_RADIUS_M:
                raise ValueError(f"the circle at item {index + 1} has a radius of {first.param1:g} m")
            shapes.append(Shape(places_deg, CIRCLES[first.command], first.param1))
        elif first.command != mavlink.MAV_CMD_NAV_FENCE_RETURN_POINT:
            raise ValueError(f"item {index + 1} is of the unknown kind {first.command}")
        index += len(group)
    return shapes


def fenced(
    space: Space, rules: FenceRules, shapes: list[Shape], anchor: Anchor | None, home_m: tuple[float, float]
) -> Space:
    """The part of a space that the vehicle's fence allows too. Shapes need the anchor."""
    groups = []
    for shape in shapes:
        assert anchor is not None
        places_m = anchor.to_plane(shape.places_deg)
        if shape.radius_m is None:
            groups.append(Zone(places_m, shape.stay_inside, NAME).tightened(rules.margin_m))
        else:
            groups.append([_disc(places_m[0], shape.radius_m, shape.stay_inside, rules.margin_m)])
    around_home = [group for group in groups if group[0].stay_inside and contains(group[0].corners_m, home_m)]
    if rules.union and around_home:  # a space cannot hold a union, but one part of it is safe
        largest = max(around_home, key=lambda group: abs(area_m2(group[0].corners_m)))
        groups = [group for group in groups if group is largest or not group[0].stay_inside]
    if math.isfinite(rules.radius_m):
        groups.append([_disc(home_m, rules.radius_m, True, rules.margin_m)])
    zones = (*space.zones, *(zone for group in groups for zone in group))
    return replace(space, zones=zones, ceiling_m=min(space.ceiling_m, rules.ceiling_m - rules.margin_m))


def _disc(centre_m: ArrayLike, radius_m: float, stay_inside: bool, margin_m: float) -> Zone:
    radius_m = max(radius_m - margin_m, MIN_RADIUS_M) if stay_inside else radius_m + margin_m
    return Zone(circle(centre_m, radius_m, inscribed=stay_inside), stay_inside, NAME)
