"""Where the vehicle may fly, from every source. Metres north, east and up from the take-off point."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Zone:
    """A polygon of any height, to stay inside or out of."""

    corners_m: NDArray[np.float64]  # (n, 2)
    stay_inside: bool


@dataclass(frozen=True, eq=False)
class Space:
    zones: tuple[Zone, ...]
    boxes_m: NDArray[np.float64]  # (n, 2, 3): the lowest and the highest corner
    ceiling_m: float
    max_speed_mps: float
    clearance_m: float  # from the vehicle's centre to all of these, before any error is allowed for
    landing_m: tuple[float, float] = (0.0, 0.0)
