"""Learned quantities, as people and scripts see them."""

from typing import NamedTuple, TypeAlias

SIGMAS_FOR_95_PERCENT = 1.96


class Estimate(NamedTuple):
    """A value and its nominal 95 % interval."""

    value: float
    low: float
    high: float

    @classmethod
    def around(cls, value: float, sigma: float, floor: float = float("-inf")) -> "Estimate":
        margin = SIGMAS_FOR_95_PERCENT * sigma
        return cls(value, max(value - margin, floor), value + margin)


# None where the data so far cannot determine the quantity.
Estimates: TypeAlias = dict[str, Estimate | None]


class Quantity(NamedTuple):
    label: str
    unit: str
    decimals: int
    needs: str  # what would determine it

    @property
    def title(self) -> str:
        return f"{self.label} ({self.unit})" if self.unit else self.label

    def format(self, value: float) -> str:
        return f"{value:z.{self.decimals}f}"


QUANTITIES = {
    "hover_throttle": Quantity("Hover throttle", "", 3, "steadier flight"),
    "thrust_gain_mps2": Quantity("Thrust gain", "m/s²", 1, "climbs and descents"),
    "thrust_curve": Quantity("Thrust curve factor", "", 2, "more brisk climbs and descents"),
    "battery_effect": Quantity("Battery effect", "", 2, "minutes of flight on one battery"),
    "motor_lag_s": Quantity("Motor lag", "s", 3, "quick throttle changes at 20 Hz"),
    "attitude_lag_s": Quantity("Attitude lag", "s", 3, "tilt commands at 20 Hz"),
    "drag_per_s": Quantity("Drag at the speeds flown", "1/s", 3, "changes of speed"),
    "linear_drag_per_s": Quantity("Linear drag", "1/s", 3, "changes of speed"),
    "quadratic_drag_per_m": Quantity("Quadratic drag", "1/m", 4, "both slow and fast flight"),
    "wind_north_mps": Quantity("Wind towards north", "m/s", 1, "changes of speed"),
    "wind_east_mps": Quantity("Wind towards east", "m/s", 1, "changes of speed"),
    "vibration_mps2": Quantity("Vibration", "m/s²", 2, "a log at 10 Hz or more"),
    "link_delay_s": Quantity("Link delay, round trip", "s", 3, "a live link"),
}
