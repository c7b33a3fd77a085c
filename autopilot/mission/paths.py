"""Paths to fly, named or from a file, as evenly timed points."""

import os
from collections.abc import Callable
from os import PathLike
from pathlib import Path

import numpy as np
from pydantic import field_validator

from autopilot.errors import BadInput
from autopilot.mission.files import Table
from autopilot.mission.plane import Array
from autopilot.mission.site import Point
from autopilot.mission.waypoints import MIN_HEIGHT_M, read_waypoints

STEP_S = 0.05  # between points
MIN_DURATION_S, MAX_DURATION_S = 0.5, 7200.0
DEFAULT_DURATION_S = 40.0
DEFAULT_HEIGHT_M = 5.0
SMOOTHING_S = 0.12  # rounds off what no multirotor could follow, such as a file's last decimal


def _figure8(rate_rps: float) -> Callable[[Array], tuple[Array, Array, Array]]:
    return lambda t: (6.0 * np.sin(rate_rps * t), 2.0 * np.sin(2.0 * rate_rps * t), 0.0 * t)


def _wander(t: Array) -> tuple[Array, Array, Array]:
    return (
        5.0 * np.sin(0.31 * t) + 1.5 * np.sin(0.83 * t) + 0.3 * np.sin(1.9 * t),
        4.0 * np.sin(0.43 * t) - 1.5 * np.sin(0.97 * t) + 0.3 * np.sin(1.7 * t),
        0.8 * (1.0 - np.cos(0.37 * t)) + 0.2 * (1.0 - np.cos(1.3 * t)),
    )


# North, east and up from where the path starts, against time.
NAMED_PATHS: dict[str, Callable[[Array], tuple[Array, Array, Array]]] = {
    "hover": lambda t: (0.0 * t, 0.0 * t, 0.0 * t),
    "figure8-slow": _figure8(0.4),
    "figure8-fast": _figure8(0.8),
    "wander": _wander,
}


class FlightPath(Table):
    name: str
    has_yaw: bool  # without it the vehicle keeps its heading
    packed: bytes  # of `points`, so that they reach the loop and the recording bit for bit

    @field_validator("packed")
    @classmethod
    def _has_points(cls, packed: bytes) -> bytes:
        if len(np.frombuffer(packed, "<f8").reshape(-1, 4)) < 2:
            raise ValueError("a path needs at least two points")
        return packed

    @property
    def points(self) -> Array:
        """North, east, up in metres and yaw in radians, one row every STEP_S."""
        return np.frombuffer(self.packed, "<f8").reshape(-1, 4)


def load_path(
    source: str | PathLike[str],
    start_m: Point = (0.0, 0.0, DEFAULT_HEIGHT_M),
    duration_s: float = DEFAULT_DURATION_S,
) -> FlightPath:
    """A named path, from this start and of this duration, or the path in a CSV file."""
    if shape := NAMED_PATHS.get(str(source)):
        if not start_m[2] >= MIN_HEIGHT_M:
            raise BadInput(f"{source}: the height must be at least {MIN_HEIGHT_M:g} m")
        times_s = _times(source, duration_s)
        points = np.column_stack((*shape(times_s), 0.0 * times_s)) + np.array((*start_m, 0.0))
        return FlightPath(name=str(source), has_yaw=False, packed=points.astype("<f8").tobytes())
    if not os.path.exists(source):  # noqa: PTH110 - Path's raises for a name that is too long
        raise BadInput(f"{source}: no such file, nor one of the named paths {', '.join(NAMED_PATHS)}")
    waypoints = read_waypoints(Path(source))
    knots_s = waypoints[:, 0] - waypoints[0, 0]
    times_s = _times(source, knots_s[-1])
    has_yaw = waypoints.shape[1] > 4
    yaw_rad = np.unwrap(np.radians(waypoints[:, 4])) if has_yaw else 0.0 * knots_s
    columns = [_smooth(_interpolate(knots_s, values, times_s)) for values in (*waypoints[:, 1:4].T, yaw_rad)]
    return FlightPath(
        name=Path(source).name, has_yaw=has_yaw, packed=np.column_stack(columns).astype("<f8").tobytes()
    )


def _times(source: object, duration_s: float) -> Array:
    if not MIN_DURATION_S <= duration_s <= MAX_DURATION_S:
        raise BadInput(
            f"{source}: lasts {duration_s:g} s; a path takes {MIN_DURATION_S:g} to {MAX_DURATION_S:g} s"
        )
    return np.arange(round(duration_s / STEP_S) + 1, dtype=np.float64) * STEP_S


def _interpolate(knots_s: Array, values: Array, times_s: Array) -> Array:
    """Monotone cubic interpolation, which never swings beyond the waypoints on either side."""
    spans_s = np.diff(knots_s)
    chords = np.diff(values) / spans_s
    before, after = chords[:-1], chords[1:]
    parabola = (before * spans_s[1:] + after * spans_s[:-1]) / (spans_s[1:] + spans_s[:-1])
    limit = 3.0 * np.minimum(np.abs(before), np.abs(after)) * (before * after > 0.0)
    slopes = np.concatenate((chords[:1], np.clip(parabola, -limit, limit), chords[-1:]))
    i = np.clip(np.searchsorted(knots_s, times_s, side="right") - 1, 0, len(spans_s) - 1)
    x = np.clip((times_s - knots_s[i]) / spans_s[i], 0.0, 1.0)
    bend = (1.0 - x) * (slopes[i] - chords[i]) - x * (slopes[i + 1] - chords[i])
    return values[i] + spans_s[i] * x * (chords[i] + (1.0 - x) * bend)


def _smooth(values: Array) -> Array:
    """A Gaussian with its second moment removed, so that curves keep their size."""
    reach = round(4.0 * SMOOTHING_S / STEP_S)
    z = np.arange(-reach, reach + 1) * STEP_S / SMOOTHING_S
    weights = (3.0 - z**2) * np.exp(-0.5 * z**2)
    return np.convolve(np.pad(values, reach, "reflect", reflect_type="odd"), weights / weights.sum(), "valid")
