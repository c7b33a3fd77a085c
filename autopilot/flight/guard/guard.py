"""Lets the intent through while there is room to stop, and flies a detour of its own while there is not."""

import math
from typing import TypeAlias

import numpy as np

from autopilot.flight.guard import detour
from autopilot.flight.guard.envelope import HEIGHT_SIGMAS, Conditions
from autopilot.flight.guard.ranges import Ranges
from autopilot.flight.guard.room import FLOOR_SHARE, MIN_HEADROOM_M, Cause
from autopilot.flight.guard.shapes import ANY_HEIGHT_M, COLUMNS, shapes_of
from autopilot.flight.reference import Reference, Target
from autopilot.knowledge.learner import Learner
from autopilot.link.session import Session
from autopilot.mission.space import Space
from autopilot.status import GuardState, GuardStatus
from autopilot.telemetry.accuracy import Accuracy
from autopilot.telemetry.decoder import Decoder
from autopilot.telemetry.state import State
from kernels.geometry import Vector

Wish: TypeAlias = tuple[float, float, float, float]  # north, east, down in m/s, and yaw in rad/s

STOP: Wish = (0.0, 0.0, 0.0, 0.0)
MERGED_M, MERGED_MPS = 0.05, 0.05
# A firmware that cannot keep up would chase the reference in a straight line, through anything.
LEASH_M, LEASH_MPS = 2.5, 2.0
CALM_S = 0.6  # without a change to the command, before it says that it is clear again
PARAMETERS_S = 1.0
MAX_AGE_S = 0.6  # of telemetry, with the link's delay

REASONS = {
    Cause.OBSTACLE: "an obstacle",
    Cause.FENCE: "the fence",
    Cause.GROUND: "the ground",
    Cause.CEILING: "the ceiling",
    Cause.EDGE_OF_VIEW: "the range sensor sees no further",
    Cause.UNSEEN: "no range sensor has seen that way",
}


class Guard:
    """Procedures write the `intent`, or pass a wish to `steer`. The controller flies `reference`."""

    def __init__(self, learner: Learner, session: Session, decoder: Decoder, enabled: bool) -> None:
        self.intent = Reference()
        self.reference = self.intent
        self.plans = detour.Plan.array(1)
        self.plan: detour.Plan = self.plans[0]
        self.ranges = Ranges(self.plans, learner, decoder if enabled else Decoder())  # which hears nothing
        self._detour = Reference()
        self._detour.points = np.zeros((detour.ROWS, 4))
        self._learner, self._session, self._enabled = learner, session, enabled
        self._accuracy = Accuracy(decoder)
        self._shapes = np.zeros((0, COLUMNS))
        self._space: Space | None = None
        self._own, self._own_s = session.vehicle.firmware.own_loop(), -math.inf
        self._powerless: str | None = "not flying"
        self._cause, self._cause_s = Cause.OBSTACLE.value, -math.inf
        self._has_wish = self._is_wary = False
        self._senses, self._yaw_shift_rad = learner.memory.senses, 0.0

    @property
    def has_space(self) -> bool:
        return self._space is not None

    @property
    def space(self) -> Space:
        assert self._space is not None
        return self._space

    @property
    def is_steering(self) -> bool:
        return self.reference is self._detour

    @property
    def drifts(self) -> bool:
        """Whether it keeps room for a drift in the wind, which the firmware's loop would not need."""
        return bool(self.plan.envelope.drift_s)

    @property
    def strain(self) -> float:
        return float(self.plan.envelope.strain)

    @property
    def last_reason(self) -> str:
        return REASONS[Cause(self._cause)]

    @property
    def margin_m(self) -> float:
        """From the centre of a vehicle that hovers in still air."""
        return self.space.clearance_m + float(self.plan.envelope.position_error_m)

    @property
    def standoff_m(self) -> float:
        """The same in this wind, on the side that it blows towards."""
        gust_m = math.hypot(self.plan.envelope.drift_gust_m, self.plan.envelope.hold_gust_m)
        return self.margin_m + math.hypot(*self.plan.room.rest_m) + gust_m

    def ground(self, time_s: float) -> tuple[float, float, bool]:
        """Its height, by how much that may be wrong, and whether a sensor sees it."""
        down_m, error_m, is_seen = detour.ground_below(self.plans, time_s)
        return -down_m, error_m, is_seen

    def least_headroom_m(self, space: Space) -> float:
        """Between the ground and a roof or ceiling, in which half of the usual error in height fits."""
        band_m = max(HEIGHT_SIGMAS * self._accuracy.sigmas_m[1], MIN_HEADROOM_M)
        return ((1.0 + FLOOR_SHARE) * space.clearance_m + band_m) * self._enabled

    def follow_heading(self) -> None:
        """Turn the references with each reset of the estimator's yaw, so that the vehicle stays as it is."""
        if (shift_rad := self._senses.yaw_shift_rad) != self._yaw_shift_rad:
            for reference in (self.intent, self._detour):
                reference.points[:, 3] += shift_rad - self._yaw_shift_rad
            self._yaw_shift_rad = shift_rad

    def begin_flight(self, space: Space) -> None:
        self._space = space
        self._shapes = shapes_of(space) if self._enabled else self._shapes
        self.plan.room.ceiling_m = space.ceiling_m if self._enabled else ANY_HEIGHT_M
        self.plan.room.climbed_m, self.plan.envelope.strain = -math.inf, 0.0

    def raise_floor(self) -> None:
        """To its full height, even if this flight has not been so high yet."""
        self.plan.room.climbed_m = math.inf

    def is_intervening(self, time_s: float) -> bool:
        return time_s - self._cause_s <= CALM_S

    def stand_down(self, reason: str) -> None:
        """Until the next `review`, the intent is flown as it is."""
        self._powerless, self.reference = reason, self.intent

    def review(self, state: State, time_s: float, learned: bool, is_exempt: bool) -> None:
        """An exempt motion, such as the sway, needs no sensor's word and keeps its own height."""
        if self._is_wary != (is_wary := self._enabled and not is_exempt):
            self.plan.room.is_wary = self._is_wary = is_wary
        if not 0.0 <= time_s - self._own_s < PARAMETERS_S:
            self._own, self._own_s = self._session.vehicle.firmware.own_loop(), time_s
        space, intent, self._powerless = self.space, self.intent, None
        conditions = Conditions(
            learned,
            self._learner.motor_fault is not None,
            self._session.delay.recent_s,
            float(self._learner.memory.recall.familiarity),
            space.max_speed_mps,
            space.clearance_m,
            *self._accuracy.sigmas_m,
        )
        inputs = self.plans, self._learner.memories, self._shapes, self._own, conditions
        is_short = detour.review_intent(*inputs, intent.courses, intent.points, time_s)
        if not self.is_steering:
            if is_short:
                self.take_over(time_s)
        elif not learned and _runs_ahead(self._detour.at(state.time_s), state):
            self.catch(time_s)
        elif not (is_short or self._has_wish):
            self._merge(state, time_s)

    def steer(self, time_s: float, wish: Wish | None) -> None:
        """Call before each setpoint, with the time at which it will be in force."""
        self._has_wish = wish is not None
        if self._has_wish and not self._powerless:
            self.take_over(time_s)
        if self.is_steering and not self._powerless:
            mine, intent = self._detour, self.intent
            inputs = self.plans, self._learner.memories, self._shapes, mine.courses, mine.points
            cause = detour.plan_detour(
                *inputs, intent.courses, intent.points, time_s, wish or STOP, self._has_wish
            )
            if cause:
                self._cause, self._cause_s = cause, time_s

    def catch(self, time_s: float, powerless: str | None = None) -> None:
        """Start a detour from the vehicle's own motion, wherever that has left the reference."""
        mine, memories = self._detour, self._learner.memories
        acceleration_mps2 = (
            STOP[:3] if self._powerless else self.reference.requested(time_s).acceleration_mps2
        )
        detour.start_from_vehicle(mine.courses, mine.points, memories, acceleration_mps2, time_s)
        self.reference, self._powerless = mine, powerless

    def restart(self, state: State, time_s: float, briskly: bool) -> None:
        """So that a new controller finds no error."""
        if self.is_steering:
            self.catch(time_s, self._powerless)
        else:
            self.intent.blend_from(state, briskly)

    def take_over(self, time_s: float) -> None:
        """Start a detour from the intent, unless one is under way."""
        if not self.is_steering:
            mine, intent = self._detour, self.intent
            detour.start_from_reference(mine.courses, mine.points, intent.courses, intent.points, time_s)
            self.reference = mine

    def verdict(self, time_s: float) -> tuple[GuardState, str]:
        if self._powerless or not self._enabled:
            return GuardState.NO_AUTHORITY, self._powerless or "it is switched off"
        if time_s - self._learner.oldest_input_s > MAX_AGE_S:
            return GuardState.BLIND, "telemetry is late"
        if silent := self.ranges.silent(time_s):
            return GuardState.BLIND, silent
        if not self.is_intervening(time_s):
            return GuardState.CLEAR, ""
        state = GuardState.BLIND if self._cause == Cause.UNSEEN else GuardState.INTERVENING
        return state, self.last_reason

    def status(self, time_s: float) -> GuardStatus:
        way: tuple[Vector, ...] = ()
        if not self._powerless:
            reference = self.reference
            way = detour.vehicles_way(self.plans, self._learner.memories, reference.courses, reference.points)
        return GuardStatus(*self.verdict(time_s), self.ranges.fitted, way)

    def _merge(self, state: State, time_s: float) -> None:
        mine, theirs = self._detour.at(time_s), self.intent.requested(time_s)
        if (
            math.dist(mine.position_m, theirs.position_m) < MERGED_M
            and math.dist(mine.velocity_mps, theirs.velocity_mps) < MERGED_MPS
            and abs(math.remainder(mine.yaw_rad - theirs.yaw_rad, math.tau)) < MERGED_M
        ):
            here = state._replace(time_s=time_s, position_m=mine.position_m, velocity_mps=mine.velocity_mps)
            self.intent.blend_from(here, briskly=False)
            self.reference = self.intent


def _runs_ahead(target: Target, state: State) -> bool:
    speed_mps = math.hypot(*target.velocity_mps)
    lead = sum((t - p) * v for t, p, v in zip(target.position_m, state.position_m, target.velocity_mps))
    return speed_mps > LEASH_MPS and lead > LEASH_M * speed_mps
