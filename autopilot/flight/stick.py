"""The pilot's newest wish, for as long as it is fresh."""

import math

from autopilot.flight.guard.guard import Wish
from autopilot.mission.requests import Steer

LIFE_S = 0.16  # with a tick and a step of the reference, lost input brakes within a quarter of a second


class Stick:
    def __init__(self) -> None:
        self._steer, self._moved_s = Steer(), -math.inf

    def move(self, time_s: float, steer: Steer) -> None:
        self._steer, self._moved_s = steer, time_s

    def is_held(self, time_s: float) -> bool:
        return 0.0 <= time_s - self._moved_s < LIFE_S

    def wish(self, heading_rad: float) -> Wish:
        steer, cos, sin = self._steer, math.cos(heading_rad), math.sin(heading_rad)
        return (
            steer.north_mps + steer.forward_mps * cos - steer.right_mps * sin,
            steer.east_mps + steer.forward_mps * sin + steer.right_mps * cos,
            -steer.up_mps,
            math.radians(steer.yaw_dps),
        )
