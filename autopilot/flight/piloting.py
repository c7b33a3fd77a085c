"""What a pilot can have the vehicle do: follow their sticks, hold, and come home without them."""

import math
from collections.abc import Callable

from autopilot.flight.helm import Grip, Steps
from autopilot.flight.landing import has_touched
from autopilot.flight.procedures import Procedures
from autopilot.flight.tracking import Tracker
from autopilot.status import Phase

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


def reprieve(flight: Procedures) -> Steps:
    """Hold, and obey the sticks, for a moment only."""
    end_s = flight.time_s + REPRIEVE_S
    flight.tell("reprieve", f"The landing goes on in {REPRIEVE_S:g} s")
    yield from hold(flight)
    while flight.time_s < end_s:
        if flight.is_steered():
            yield from follow_pilot(flight, until=lambda: flight.time_s >= end_s)
        yield
