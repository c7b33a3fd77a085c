"""Plays a world's scripted events."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from kernels.geometry import Vector
from kernels.records import Floats
from sim.clock import NEVER_US, TICK_S, microseconds
from sim.engine import State
from sim.firmware.base import Firmware
from sim.link import Channel
from sim.physics.load import Load
from sim.ranging import Ranging
from sim.world import (
    EstimatorReset,
    Event,
    Hit,
    LinkLoss,
    MotorFault,
    Payload,
    Pilot,
    PositionLoss,
    RangeLoss,
    Reboot,
    WindChange,
    World,
)

HIT_S = 0.04  # a hit is a push that lasts this long (guessed)
REBOOT_S = 3.0  # of silence (guessed)


def ned(north_east_up: Vector) -> Floats:
    return np.multiply(north_east_up, (1.0, 1.0, -1.0))


class Script:
    def __init__(
        self, world: World, state: State, firmware: Firmware, channels: list[Channel[Any]], ranging: Ranging
    ) -> None:
        self.due_us = NEVER_US
        self._wind = world.wind
        self.firmware = firmware  # a reboot replaces it
        self._state, self._channels = state, channels
        self._pending: list[tuple[int, Callable[[], None]]] = []
        self._ranging, self._load = ranging, Load(state.airframe)
        self._arm_m = world.vehicle.arm_m
        self._position_losses = 0
        self._set_wind(WindChange())
        state.air.mean_mps[:] = state.air.scripted_mps
        state.air.gust_fraction = world.wind.gust_fraction

    def start(self, events: list[Event], clock: str, now_us: int) -> None:
        """Start those that are timed `since` this."""
        for event in events:
            if event.since == clock:
                at_us = now_us + microseconds(event.t_s)
                self._schedule(at_us, partial(self._play, event, at_us))

    def run(self, now_us: int) -> None:
        while self.due_us <= now_us:
            _, action = self._pending.pop(0)
            self.due_us = self._pending[0][0] if self._pending else NEVER_US
            action()

    def _schedule(self, at_us: int, action: Callable[[], None]) -> None:
        self._pending.append((at_us, action))
        self._pending.sort(key=lambda entry: entry[0])
        self.due_us = self._pending[0][0]

    def _play(self, event: Event, at_us: int) -> None:
        state = self._state
        match event:
            case Hit():
                state.contact.hit_ticks = round(HIT_S / TICK_S)
                state.contact.hit_mps2[:] = ned(event.delta_v_mps) / HIT_S
                state.contact.hit_nm[:] = (
                    state.airframe.inertia_kgm2 * np.radians(event.delta_rate_dps) / HIT_S
                )
            case MotorFault():
                state.airframe.efficiency[event.motor - 1] = event.efficiency
            case Payload():
                self._load.add(event.delta_kg, np.multiply(event.offset_arms, self._arm_m))
            case WindChange():
                self._set_wind(event)
            case EstimatorReset():
                state.estimator.offset_m[:] += ned(event.delta_position_m)
                self._reset_estimate(ned(event.delta_position_m), math.radians(event.delta_yaw_deg))
            case PositionLoss():
                self._position_losses += 1
                state.estimator.aided = False
                self._schedule(at_us + microseconds(event.duration_s), self._regain_position)
            case LinkLoss():
                self._silence(at_us + microseconds(event.duration_s))
            case RangeLoss():
                self._ranging.blind(at_us + microseconds(event.duration_s))
            case Pilot():
                self.firmware.obey_pilot(event.mode)
            case Reboot():
                self._reboot(at_us)

    def _silence(self, until_us: int) -> None:
        for channel in self._channels:
            channel.silent_until_us = max(channel.silent_until_us, until_us)

    def _reboot(self, at_us: int) -> None:
        """The motors stop, and the estimator starts again with its origin where the vehicle is."""
        state = self._state
        self._silence(at_us + microseconds(REBOOT_S))
        north_m, east_m = (state.estimate.position_m[:2] + self.firmware.telemetry.origin_m).tolist()
        state.estimator.offset_m[:] -= state.estimate.position_m
        state.estimate.position_m[:] = state.estimate.resets = 0
        self.firmware = self.firmware.rebooted(REBOOT_S)
        self.firmware.telemetry.origin_m = north_m, east_m

    def _set_wind(self, change: WindChange) -> None:
        self._wind = self._wind.model_copy(
            update=change.model_dump(include={"speed_mps", "from_deg"}, exclude_none=True)
        )
        from_rad, speed_mps = math.radians(self._wind.from_deg), self._wind.speed_mps
        self._state.air.scripted_mps[:2] = -speed_mps * math.cos(from_rad), -speed_mps * math.sin(from_rad)

    def _regain_position(self) -> None:
        self._position_losses -= 1
        if self._position_losses:
            return
        state = self._state
        state.estimator.aided = True
        if not self.firmware.has_position:  # too far gone to blend back in
            fix_m = state.body.position_m + state.estimator.offset_m + state.estimator.wander_m
            state.estimate.velocity_mps[:2] = state.body.velocity_mps[:2]
            self._reset_estimate((fix_m - state.estimate.position_m) * (1.0, 1.0, 0.0), 0.0)

    def _reset_estimate(self, step_m: Floats, yaw_step_rad: float) -> None:
        state = self._state
        state.estimate.position_m[:] += step_m
        state.estimator.attitude_error_rad[2] += yaw_step_rad
        state.estimate.resets += 1
        self.firmware.follow_reset(step_m, yaw_step_rad)
