"""What every procedure is made of. A procedure is a generator: steps in time, one for each review."""

import math
from collections.abc import Callable, Generator
from typing import TypeVar

from autopilot.events import Event
from autopilot.flight import moves
from autopilot.flight.authority import Authority
from autopilot.flight.datum import Datum
from autopilot.flight.guard.envelope import LIMP_MPS
from autopilot.flight.guard.guard import STOP, Guard, Wish
from autopilot.flight.helm import Helm, Steps, reviews
from autopilot.flight.reference import Target
from autopilot.flight.stick import Stick
from autopilot.flight.tracking import Tracker
from autopilot.knowledge.learner import Learner
from autopilot.link.session import Session
from autopilot.mavlink import mavlink
from autopilot.mission.requests import Settings
from autopilot.mission.routes import Search
from autopilot.status import Phase
from kernels.geometry import Vector
from kernels.records import Floats

SUNK_M = 0.5  # on the ground the target is this far below it, so that no noise reads as a take-off
CRUISE_MPS, CREEP_MPS = 3.0, 1.0
ARRIVED_M, ARRIVAL_TIMEOUT_S = 0.5, 4.0
PROGRESS_M, STALL_S = 0.3, 2.0  # a detour that gains less than this in that time is as near as it gets
BLOCKED_S = 5.0  # likewise in the middle of a move, where a sensor may be out for a moment
RESTING_MPS, MAX_STOP_S = 0.3, 30.0
MAX_TEXT_BYTES = 50
SEARCH_STEPS = 3

Result = TypeVar("Result")


class Procedures:
    def __init__(
        self,
        settings: Settings,
        learner: Learner,
        authority: Authority,
        session: Session,
        guard: Guard,
        events: list[Event],
    ) -> None:
        self.phase = Phase.IDLE
        self.settings, self.learner, self.authority = settings, learner, authority
        self.session, self.vehicle, self.helm = session, session.vehicle, Helm(session.vehicle)
        self.guard = guard
        self.reference = guard.intent
        self.stick = Stick()
        self.datum = Datum(learner, session)
        self.least_return_m = 0.0  # the height below which it does not fly home
        self.unguarded: str | None = "on the ground"  # why the guard has to keep out
        self.unfit: str | None = None  # why the vehicle may not take off
        self.recovering = self._is_stopping = False
        self.creeping = False  # through space that no sensor has seen
        self.cramped = False  # there is room for the firmware's loop only
        self.trim: Vector = (0.0, 0.0, 0.0)  # of the z axis, beyond its command
        self.tracker = Tracker()
        self.state = learner.state()
        self.time_s = 0.0  # the vehicle time at which what we send now arrives
        self._events = events

    def tell(self, kind: str, text: str, **details: object) -> None:
        self._events.append(Event(self.time_s, kind, text, details))

    def broadcast(self, text: str, severity: int = mavlink.MAV_SEVERITY_WARNING) -> None:
        """To the ground station, and so to a safety pilot."""
        line = f"Learner: {text}".encode()[:MAX_TEXT_BYTES]
        self.helm.outbox.append(mavlink.MAVLink_statustext_message(severity, line))

    def target(self) -> Target:
        """What is being flown, which the next move has to start from."""
        return self.guard.reference.requested(self.time_s)

    def wish(self, time_s: float) -> Wish | None:
        """The velocity to fly in place of the reference, if any."""
        if self.recovering or self._is_stopping:
            return STOP
        if self.phase != Phase.PILOTED:
            return None
        if not self.stick.is_held(time_s):
            return STOP
        return self.stick.wish(self.guard.reference.requested(time_s).yaw_rad)

    def is_steered(self) -> bool:
        return self.stick.is_held(self.time_s)

    def requested_m(self, time_s: float) -> Vector:
        """A pilot asks for no position but the one that the guard makes of their wish."""
        is_wished = self.phase == Phase.PILOTED or self._is_stopping
        return (self.guard.reference if is_wished else self.reference).requested(time_s).position_m

    def hold_above_ground(self, height_m: float) -> None:
        north, east, _ = self.state.position_m
        self.unguarded, self._is_stopping, self.cramped = "on the ground", False, False
        self.reference.hold((north, east, -height_m), self.state.yaw_rad)

    def steer_from_here(self) -> None:
        """With a gentle stop from the vehicle's own motion."""
        start = Target(self.state.position_m, self.state.velocity_mps, (0.0, 0.0, 0.0), self.state.yaw_rad)
        self.reference.follow(moves.move(start, moves.stopping_point(start), CRUISE_MPS), self.state.time_s)
        self.unguarded = None
        self.helm.steer()

    def stop(self, until: Callable[[], bool] = lambda: False) -> Steps:
        if self.guard.is_steering:
            self._is_stopping = True
            yield from wait(lambda: self.is_resting() or until(), MAX_STOP_S)
        start, self._is_stopping = self.target(), False
        steps = self.fly(moves.move(start, moves.stopping_point(start), CRUISE_MPS), until)
        for _ in steps:
            if self.is_resting() and math.hypot(*self.target().acceleration_mps2) < RESTING_MPS:
                break
            yield

    def is_resting(self) -> bool:
        return not self.recovering and math.hypot(*self.target().velocity_mps) < RESTING_MPS

    def move(self, end_m: Vector, yaw_rad: float | None = None, speed_mps: float = CRUISE_MPS) -> Steps:
        """In a straight line, as far as the guard allows."""
        start = self.target()
        most_mps = CREEP_MPS if self.creeping else LIMP_MPS if self.learner.motor_fault else math.inf
        speed_mps = min(speed_mps, most_mps, self.guard.space.max_speed_mps)
        if math.dist(start.position_m, end_m) > 1e-3 or yaw_rad not in (None, start.yaw_rad):
            is_blocked = self._stall(end_m, BLOCKED_S)
            yield from self.fly(
                moves.move(start, end_m, speed_mps, yaw_rad),
                until=lambda: is_blocked(self.guard.is_intervening(self.time_s)),
            )
        yield from self.wait_for_guard(end_m)
        yield from wait(
            lambda: math.dist(self.state.position_m, self.target().position_m) < ARRIVED_M, ARRIVAL_TIMEOUT_S
        )

    def fly(self, points: Floats, until: Callable[[], bool] = lambda: False) -> Steps:
        self.reference.follow(points, self.time_s)
        while self.time_s < self.reference.end_s and not until():
            yield

    def wait_for_guard(self, end_m: Vector) -> Steps:
        """Until a detour has come to where the intent has ended, or comes no nearer."""
        has_stalled = self._stall(end_m, STALL_S)
        while self.recovering or (
            self.guard.is_steering and math.dist(self.target().position_m, end_m) >= PROGRESS_M
        ):
            if has_stalled(True):
                return
            yield

    def _stall(self, end_m: Vector, patience_s: float) -> Callable[[bool], bool]:
        """A test for each review, given whether it is held up: has it come no nearer for so long?"""
        nearest_m, gained_s = math.inf, self.time_s

        def has_stalled(is_held_up: bool) -> bool:
            nonlocal nearest_m, gained_s
            left_m = math.dist(self.target().position_m, end_m)
            if left_m < nearest_m - PROGRESS_M or self.recovering or not is_held_up:
                nearest_m, gained_s = left_m, self.time_s
            return self.time_s - gained_s > patience_s

        return has_stalled


def searched(search: Search[Result]) -> Generator[None, None, Result]:
    """Run a search for a route or a spot, a few milliseconds in each review."""
    while True:
        try:
            for _ in range(SEARCH_STEPS):
                next(search)
        except StopIteration as stop:
            return stop.value
        yield


def wait(condition: Callable[[], bool], timeout_s: float) -> Generator[None, None, bool]:
    for _ in reviews(timeout_s):
        if condition():
            return True
        yield
    return False
