"""A flight with planted physics, worked out backwards from its path."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from autopilot.telemetry.state import GRAVITY_MPS2

STEP_S, BOOT_S, GROUND_S, CLIMB_S = 0.005, 30.0, 3.0, 4.0


def ease(share):
    share = np.clip(share, 0.0, 1.0)
    return share**3 * (10.0 - 15.0 * share + 6.0 * share**2)


def rate(values):
    return np.gradient(values, STEP_S, axis=0)


@dataclass(frozen=True)
class MadeUp:
    """`signals` are from 0 to 1 along the firmware's curve, and `throttle` is what it makes of them."""

    duration_s: float = 50.0
    sway: float = 1.0  # 0 is a hover
    height_m: float = 8.0
    hover_signal: float = 0.5
    curve: float = 0.7
    firmware_curve: float = 0.3
    lag_s: float = 0.06
    linear_per_s: float = 0.3
    quadratic_per_m: float = 0.03
    wind_mps: tuple = (2.0, -3.0)
    effectiveness: tuple = (1.0, 1.0, 1.0, 1.0)
    fault: tuple = (np.inf, 1, 1.0)  # time, motor and what is left of it
    payload: tuple = (np.inf, 1.0)  # time, and the mass after it as a share
    voltage_drop: float = 0.0  # over the flight, as a share
    vibration_mps2: float = 0.1  # on each axis

    @cached_property
    def t(self):
        return np.arange(0.0, self.duration_s, STEP_S)

    @cached_property
    def flying(self):
        return np.abs(self.t - self.duration_s / 2) < self.duration_s / 2 - GROUND_S

    @cached_property
    def position(self):
        t, inside_s = self.t, self.duration_s / 2 - GROUND_S - np.abs(self.t - self.duration_s / 2)
        sway = self.sway * ease(inside_s / CLIMB_S - 0.5)
        bob = 0.6 * np.sin(1.3 * t) + 0.08 * np.sin(4.1 * t) + 0.01 * np.sin(9.0 * t)
        north, east = 9.0 * np.sin(0.55 * t), 6.0 * np.sin(0.8 * t)
        return np.column_stack(
            [sway * north, sway * east, -self.height_m * ease(inside_s / CLIMB_S) - sway * bob]
        )

    @cached_property
    def velocity(self):
        return rate(self.position)

    @cached_property
    def _motion(self):
        force = rate(self.velocity) - (0.0, 0.0, GRAVITY_MPS2)
        air = (self.velocity - (*self.wind_mps, 0.0)) * self.flying[:, None]
        z = -force - (self.linear_per_s + self.quadratic_per_m * np.linalg.norm(air, axis=1))[:, None] * air
        z /= np.linalg.norm(z, axis=1, keepdims=True)
        yaw = 0.2 * self.sway * self.t
        y = np.cross(z, np.column_stack([np.cos(yaw), np.sin(yaw), 0.0 * yaw]))
        y /= np.linalg.norm(y, axis=1, keepdims=True)
        x = np.cross(y, z)
        angles = np.column_stack(
            [np.arctan2(y[:, 2], z[:, 2]), -np.arcsin(x[:, 2]), np.arctan2(x[:, 1], x[:, 0])]
        )
        rates = np.column_stack([(rate(a) * b).sum(axis=1) for a, b in ((y, z), (z, x), (x, y))])
        return np.column_stack([(force * axis).sum(axis=1) for axis in (x, y, z)]), angles, rates.clip(-3, 3)

    @cached_property
    def force(self):
        return self._motion[0] + np.random.default_rng(0).normal(0.0, self.vibration_mps2, (len(self.t), 3))

    @property
    def angles(self):
        return self._motion[1]

    @property
    def rates(self):
        return self._motion[2]

    @property
    def quaternions(self):
        (cr, cp, cy), (sr, sp, sy) = np.cos(self.angles.T / 2), np.sin(self.angles.T / 2)
        return np.column_stack(
            [
                cr * cp * cy + sr * sp * sy,
                sr * cp * cy - cr * sp * sy,
                cr * sp * cy + sr * cp * sy,
                cr * cp * sy - sr * sp * cy,
            ]
        )

    @property
    def voltage(self):
        return 16.0 * (1.0 - self.voltage_drop * (self.t / self.duration_s - 0.5))

    @cached_property
    def signals(self):
        left = np.tile(self.effectiveness, (len(self.t), 1))
        left[:, self.fault[1] - 1] *= 1.0 + (self.fault[2] - 1.0) * ease((self.t - self.fault[0]) / 0.3)
        mass = 1.0 + (self.payload[1] - 1.0) * ease((self.t - self.payload[0]) / 0.3)
        thrusts = (
            (-self._motion[0][:, 2] * mass / GRAVITY_MPS2)[:, None]
            * on_curve(self.hover_signal, self.curve)
            / left
        )
        linear = 1.0 - self.curve
        lagged = (
            (np.sqrt(linear**2 + 4.0 * self.curve * thrusts) - linear)
            / (2.0 * self.curve)
            * 16.0
            / self.voltage[:, None]
        )
        return (lagged + self.lag_s * rate(lagged)).clip(0.0, 1.0) * self.flying[:, None]

    @cached_property
    def throttle(self):
        return on_curve(self.signals, self.firmware_curve).mean(axis=1)

    @property
    def hover_throttle(self):
        return on_curve(self.hover_signal, self.firmware_curve)


def on_curve(signal, factor):
    return factor * signal**2 + (1.0 - factor) * signal
