"""Tables of points for the reference: stops, straight moves, paths, and the sway that excites."""

import math

import numpy as np

from autopilot.flight.reference import Target, ramp
from autopilot.mission.paths import STEP_S, FlightPath
from kernels.geometry import Vector, add_scaled, norm, subtract, wrap_angle
from kernels.jit import kernel
from kernels.records import Floats

BRAKING_MPS2 = 3.0
MIN_STOP_S = 1.0
RELAX_S = 0.6  # to let go of the acceleration that a stop starts with
ACCELERATION_MPS2 = 1.5
VERTICAL_ACCELERATION_MPS2 = 0.8  # within ArduCopter's default limit
MIN_EASE_S = 1.0
CLIMB_MPS, DESCENT_MPS = 1.5, 1.2  # within both firmwares' default limits
TURN_RATE_RPS = math.radians(40.0)
MIN_FACED_MPS = 0.2

SWAY_S = 6.0
# Amplitude in m and rate in rad/s of each sine: a slow circle for drag, quicker ones for thrust and lag.
SWAY = (((0.7, 1.4), (0.03, 4.3)), ((0.3, 2.1), (0.018, 5.3)), ((0.06, 3.7), (0.016, 9.0)))


def stopping_point(start: Target) -> Vector:
    return _braking(start.position_m, start.velocity_mps, start.acceleration_mps2, math.inf)


def move(start: Target, end_m: Vector, speed_mps: float, yaw_rad: float | None = None) -> Floats:
    """A stop from the starting motion, laid over a straight move from rest to rest."""
    line_m = subtract(end_m, stopping_point(start))
    turn_rad = 0.0 if yaw_rad is None else wrap_angle(yaw_rad - start.yaw_rad)
    down_m, length_m = line_m[2], norm(line_m)
    cruise_s = max(length_m / speed_mps, down_m / DESCENT_MPS, -down_m / CLIMB_MPS)
    # The peak acceleration is 1.5 length / (cruise ease), and the easing may not outlast the cruise.
    area_s2 = 1.5 * max(length_m / ACCELERATION_MPS2, abs(down_m) / VERTICAL_ACCELERATION_MPS2)
    cruise_s = max(cruise_s, math.sqrt(area_s2), abs(turn_rad) / TURN_RATE_RPS, MIN_EASE_S)
    return _move(start, line_m, turn_rad, cruise_s, max(area_s2 / cruise_s, MIN_EASE_S))


def path_points(path: FlightPath, heading_rad: float) -> Floats:
    points = np.pad(path.points * (1.0, 1.0, -1.0, 1.0), ((1, 1), (0, 0)), "reflect", reflect_type="odd")
    if not path.has_yaw:
        points[:, 3] = heading_rad
    return points


def face_ahead(points: Floats) -> None:
    """Turn a path's yaw to the way that it goes, wherever it goes anywhere."""
    steps_m = np.diff(points[:, :2], axis=0)
    if (rows := np.flatnonzero(np.hypot(*steps_m.T) > MIN_FACED_MPS * STEP_S)).size:
        headings_rad = np.unwrap(np.arctan2(steps_m[rows, 1], steps_m[rows, 0]))
        points[:, 3] = np.interp(np.arange(len(points)), rows, headings_rad)


def sway(centre: Target) -> Floats:
    """Within a metre of the centre and 20 degrees of tilt, starting and ending there at rest."""
    times_s = np.arange(-1, round(SWAY_S / STEP_S) + 2) * STEP_S
    envelope = np.sin(0.5 * np.pi * np.clip(np.minimum(times_s, SWAY_S - times_s) / 2.0, 0.0, 1.0)) ** 2
    points = np.tile((*centre.position_m, centre.yaw_rad), (len(times_s), 1))
    for axis, sines in enumerate(SWAY):
        for amplitude_m, rate_rps in sines:
            points[:, axis] += envelope * amplitude_m * np.sin(rate_rps * (times_s - 0.5 * SWAY_S))
    return points


@kernel
def _stop_s(velocity_mps: Vector) -> float:
    return max(1.5 * norm(velocity_mps) / BRAKING_MPS2, MIN_STOP_S)


@kernel
def _braking(position_m: Vector, velocity_mps: Vector, acceleration_mps2: Vector, time_s: float) -> Vector:
    stop_s = _stop_s(velocity_mps)
    time_s = min(time_s, stop_s)
    x = min(time_s / RELAX_S, 1.0)
    coasted = add_scaled(position_m, velocity_mps, time_s - ramp(time_s, stop_s)[0])
    return add_scaled(coasted, acceleration_mps2, (RELAX_S * x) ** 2 * (0.5 - x * (2.0 / 3.0 - 0.25 * x)))


@kernel
def _move(start: Target, line_m: Vector, turn_rad: float, cruise_s: float, ease_s: float) -> Floats:
    rows = math.ceil(max(cruise_s + ease_s, _stop_s(start.velocity_mps)) / STEP_S) + 4
    points = np.empty((rows, 4))
    for row in range(rows):
        time_s = (row - 1) * STEP_S
        share = (ramp(time_s, ease_s)[0] - ramp(time_s - cruise_s, ease_s)[0]) / cruise_s
        braking_m = _braking(start.position_m, start.velocity_mps, start.acceleration_mps2, time_s)
        points[row, 0], points[row, 1], points[row, 2] = add_scaled(braking_m, line_m, share)
        points[row, 3] = start.yaw_rad + turn_rad * share
    return points
