"""A flight's series on the page's clock, which starts with the path."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from autopilot.events import Event
from autopilot.flight.tracking import SETTLE_S
from kernels.records import Floats

Mask = NDArray[np.bool_]

LIFTED_FRACTION = 0.9  # of the height asked for, at which lift-off is over


@dataclass(frozen=True)
class Track:
    """Positions are (rows, 3): north, east, down from the take-off point."""

    time_s: Floats
    position_m: Floats
    target_m: Floats
    learned: Mask
    on_path: Mask  # the latest path only, as in the score
    hit_s: float | None

    @classmethod
    def of(cls, series: dict[str, Floats], zero_s: float, hit_s: float | None) -> "Track":
        time_s = series["time_s"] - zero_s
        position_m = series["position_m" if "position_m" in series else "estimate_m"]
        on_path = series["on_path"].astype(bool) & (time_s >= 0.0)
        return cls(time_s, position_m, series["target_m"], series["learned"].astype(bool), on_path, hit_s)

    @cached_property
    def error_m(self) -> Floats:
        return np.linalg.norm(self.position_m - self.target_m, axis=1)

    @property
    def scored(self) -> Mask:
        return self.on_path & (self.time_s >= SETTLE_S)

    @property
    def aloft(self) -> slice:
        """Without lift-off and touchdown, where the reference leads the vehicle on purpose."""
        height_m, asked_m = -self.position_m[:, 2], -self.target_m[:, 2]
        lifted = np.flatnonzero(self.on_path | ((asked_m > 0.0) & (height_m >= LIFTED_FRACTION * asked_m)))
        if not len(lifted):
            return slice(None)
        return slice(lifted[0], np.flatnonzero(self.on_path | (asked_m > 0.0))[-1] + 1)

    def between(self, start_s: float, end_s: float) -> Mask:
        return (self.time_s >= start_s) & (self.time_s <= end_s)

    def rms_before_hit_m(self) -> float | None:
        """None unless the hit fell inside the scored part."""
        if self.hit_s is None:
            return None
        before = self.scored & (self.time_s < self.hit_s)
        if not before.any() or not (self.scored & ~before).any():
            return None
        return float(np.sqrt(np.mean(self.error_m[before] ** 2)))


def clock_zero_s(series: dict[str, Floats], events: list[Event]) -> float:
    """The vehicle time that `flight_json` counts from."""
    if starts_s := [event.time_s for event in events if event.kind == "path_start"]:
        return starts_s[-1]
    if starts_s := [event.time_s for event in events if event.kind == "pilot_start"]:
        return starts_s[0]
    return events[0].time_s if events else _series_zero_s(series)


def flown_track(series: dict[str, Floats], events: list[Event]) -> Track:
    zero_s = clock_zero_s(series, events)
    hit_s = next((event.time_s - zero_s for event in events if event.kind == "impact"), None)
    return Track.of(series, zero_s, hit_s)


def baseline_track(result: dict[str, Any], series: dict[str, Floats]) -> Track:
    hit_s = next((event["t_s"] for event in result.get("events") or [] if event["kind"] == "impact"), None)
    return Track.of(series, _series_zero_s(series), hit_s)


def _series_zero_s(series: dict[str, Floats]) -> float:
    """Where the latest path starts, to within a row; with no path, the first row."""
    time_s = series["time_s"]
    starts = np.flatnonzero(np.diff(series["on_path"].astype(int), prepend=0) > 0)
    if len(starts):
        return float(time_s[starts[-1]])
    return float(time_s[0]) if len(time_s) else 0.0
