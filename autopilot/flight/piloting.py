"""For a pilot, the vehicle can follow the sticks, hold, stop its motors, or come home without them."""

import math
from collections.abc import Callable

from autopilot.errors import FlightFailed
from autopilot.flight.helm import COMMAND_TIMEOUT_S, Grip, Steps, reviews
from autopilot.flight.landing import has_touched
from autopilot.flight.procedures import Procedures
from autopilot.flight.tracking import Tracker
from autopilot.status import STEERABLE, Phase

REPRIEVE_S = 10.0  # from a landing that cannot wait: enough to get out from above someone


class Absence:
    """How long the vehicle has been holding with nobody at the sticks."""

    def __init__(self, flight: Procedures) -> None:
        self._flight = flight
        self._since_s = math.inf

    @property
    def left_s(self) -> float | None:
        """Until it comes home. None while it is not waiting for a pilot."""
        timeout_s = self._flight.settings.pilot_timeout_s
        if timeout_s is None or self._since_s == math.inf:
            return None
        return max(self._since_s + timeout_s - self._flight.time_s, 0.0)

    def review(self) -> None:
        is_waiting = self._flight.phase == Phase.HOLDING
        self._since_s = min(self._since_s, self._flight.time_s) if is_waiting else math.inf

    def forget(self) -> None:
        self._since_s = math.inf


def follow_pilot(flight: Procedures, until: Callable[[], bool] = lambda: False) -> Steps:
    """Until they let go and it has stopped. Each tick reads the stick for itself."""
    flight.phase, flight.cramped = Phase.PILOTED, False
    flight.guard.raise_floor()
    if flight.tracker.start_s is None:
        flight.tracker = Tracker(flight.time_s)  # so that the times of events count from here
    flight.tell("pilot_start", "The pilot has control")
    while flight.is_steered() or not flight.is_resting():
        if until():
            return
        yield
    yield from flight.stop()
    flight.phase = Phase.HOLDING
    flight.tell("pilot_end", "The pilot has let go: holding")


def can_hold(flight: Procedures) -> bool:
    """Whether it is in the air and in our hands, and will stay so."""
    helm = flight.helm
    if not (helm.grip is Grip.STEERING and flight.vehicle.airborne) or helm.is_finishing:
        return False
    return not flight.unguarded or (flight.phase == Phase.LANDING and not has_touched(flight))


def hold(flight: Procedures) -> Steps:
    """Come to rest, whatever was under way."""
    flight.phase = Phase.HOLDING
    if flight.unguarded:
        flight.learner.memory.expects_ground = False
        flight.steer_from_here()
    flight.tell("hold", "Holding")
    yield from flight.stop(until=flight.is_steered)


class Reprieves:
    """A flight that has to end can be held once on its way home, and once on its way down."""

    def __init__(self, flight: Procedures) -> None:
        self._flight = flight
        self._spent: set[Phase] = set()
        self._end_s = -math.inf

    @property
    def left_s(self) -> float | None:
        """Of the one under way."""
        is_running = self._flight.phase in STEERABLE and self._flight.time_s < self._end_s
        return self._end_s - self._flight.time_s if is_running else None

    @property
    def has_one(self) -> bool:
        return self._flight.phase not in self._spent

    def take(self) -> Steps:
        """Hold, and obey the sticks, for a moment only."""
        self._spent.add(self._flight.phase)
        self._end_s = self._flight.time_s + REPRIEVE_S
        self._flight.tell("reprieve", f"The landing goes on in {REPRIEVE_S:g} s")
        return self._wait()

    def _wait(self) -> Steps:
        flight = self._flight
        yield from hold(flight)
        while self.left_s:
            if flight.is_steered():
                yield from follow_pilot(flight, until=lambda: not self.left_s)
            yield


class MotorStop:
    """Ours to give from a take-off until the vehicle disarms, or is in a mode that someone else chose."""

    def __init__(self, flight: Procedures) -> None:
        self._flight, self._vehicle = flight, flight.vehicle
        self._modes: tuple[int, ...] = ()  # in which it may be, after our flight has ended in the air
        self._is_heard = True

    @property
    def is_ours(self) -> bool:
        """After our flight has ended."""
        return self._is_heard and self._vehicle.armed and self._vehicle.mode in self._modes

    def note_end(self, was_ours: bool) -> None:
        firmware = self._vehicle.firmware
        ours = self._vehicle.mode, firmware.companion_mode, firmware.hold_mode, firmware.land_mode
        self._modes = ours if was_ours else ()

    def review(self, is_heard: bool) -> None:
        self._is_heard = is_heard
        if not (self._vehicle.armed and self._vehicle.mode in self._modes):
            self._modes = ()

    def insist(self) -> Steps:
        """In a silence only once, since it may by now have found a safety pilot."""
        for _ in reviews(COMMAND_TIMEOUT_S):
            self._flight.helm.outbox.append(self._vehicle.firmware.stop_motors())
            yield
            if not self.is_ours:
                return
        raise FlightFailed("the vehicle did not stop its motors")
