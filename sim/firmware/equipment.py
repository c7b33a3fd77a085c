"""What is wired to the flight controller or stored in it, and so outlives a reboot."""

from dataclasses import dataclass, field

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


@dataclass
class Equipment:
    rangefinders: list[Rangefinder] = field(default_factory=list)
