"""What a firmware's parameters say about its fence."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class FenceRules:
    """The default is no fence. Distances are from where the vehicle arms."""

    uses_shapes: bool = False  # the stored polygons and circles
    expects_shapes: bool = False  # the owner has switched them on, so there are likely to be some
    radius_m: float = math.inf
    ceiling_m: float = math.inf
    margin_m: float = 0.0  # to keep from all of it
    union: bool = False  # it is enough to be inside one of the inclusion shapes
