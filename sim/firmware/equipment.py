"""What is wired to the flight controller or stored in it, and so outlives a reboot."""

from dataclasses import dataclass, field
from typing import NamedTuple

from sim.clock import NEVER_US


@dataclass
class Rangefinder:
    orientation: int
    min_cm: int
    max_cm: int
    distance_cm: int = 0
    measured_us: int = -NEVER_US
    reported: bool = True

    def note(self, distance_cm: int, now_us: int) -> None:
        self.distance_cm, self.measured_us, self.reported = distance_cm, now_us, False


class FenceItem(NamedTuple):
    command: int
    size: float  # a polygon's number of corners, or a circle's radius in metres
    latitude_e7: int
    longitude_e7: int


@dataclass
class Equipment:
    fence: list[FenceItem] = field(default_factory=list)
    rangefinders: list[Rangefinder] = field(default_factory=list)
