"""The pilot's newest wish, for as long as it is fresh."""

import math

from autopilot.flight.guard.guard import STOP, Wish
from autopilot.mission.requests import Steer

LIFE_S = 0.2  # so that lost input starts to brake within a quarter of a second


class Stick:
    def __init__(self) -> None:
        self._wish, self._moved_s = STOP, -math.inf

    def move(self, time_s: float, steer: Steer) -> None:
        self._wish = steer.north_mps, steer.east_mps, -steer.up_mps, math.radians(steer.yaw_dps)
        self._moved_s = time_s

    def wish(self, time_s: float) -> Wish | None:
        return self._wish if 0.0 <= time_s - self._moved_s < LIFE_S else None
