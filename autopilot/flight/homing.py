"""Keeps in mind what the way home would cost, so as to turn back in time."""

import math

from autopilot.flight import moves
from autopilot.flight.helm import Steps, pause
from autopilot.flight.landing import landing_s
from autopilot.flight.procedures import CRUISE_MPS, Procedures
from autopilot.flight.travel import ROUTE_ROOM_M, flipped
from autopilot.knowledge.energy import Energy
from autopilot.knowledge.model import drag_per_s
from autopilot.mission.routes import search_route
from autopilot.telemetry.state import GRAVITY_MPS2

RESERVE = 0.15  # of the battery, to land with: where PX4 warns by default
LAST_RESERVE = 0.08  # where the voltage falls away, just before PX4's own failsafe
CHECK_BELOW = 0.7
DRAIN_MARGIN = 1.25
REVIEW_EVERY_S = 2.0
LEG_S = 5.0  # to speed up, slow down and turn


def watch_battery(flight: Procedures, energy: Energy) -> Steps:
    """Ends when it is time to turn back."""
    while True:
        yield from pause(REVIEW_EVERY_S)
        if energy.charge is None:
            continue
        if energy.charge <= RESERVE:
            return
        if drain_per_s := energy.drain_per_s:
            space, here_m = flight.guard.space, flipped(flight.state.position_m)
            home_m, margin_m = (*space.landing_m, here_m[2]), flight.guard.margin_m + ROUTE_ROOM_M
            route = (yield from search_route(space, here_m, home_m, margin_m)) or [home_m]
            speed_mps = min(CRUISE_MPS, space.max_speed_mps)
            way_s = sum(
                LEG_S + max(math.dist(a, b) / speed_mps, abs(a[2] - b[2]) / moves.DESCENT_MPS)
                for a, b in zip([here_m, *route], route)
            )
            stop_s = math.hypot(*flight.state.velocity_mps) * (1.0 + 2.0 / speed_mps)  # and back again
            cost_s = (way_s + stop_s) * _headwind_factor(flight, speed_mps) + landing_s(flight)
            if energy.charge - DRAIN_MARGIN * drain_per_s * (cost_s + REVIEW_EVERY_S) <= RESERVE:
                return


def must_land(flight: Procedures, energy: Energy) -> bool:
    """Whether the way home has cost so much more than foreseen that only a landing is left."""
    if energy.charge is None or energy.charge > CHECK_BELOW:
        return False
    return (
        energy.charge - DRAIN_MARGIN * (energy.drain_per_s or 0.0) * (landing_s(flight) + LEG_S)
        <= LAST_RESERVE
    )


def _headwind_factor(flight: Procedures, speed_mps: float) -> float:
    """Power goes with thrust to the 1.5, and the way home may be straight into the wind."""
    model = flight.learner.memory.model
    air_mps = speed_mps + math.hypot(*model.mean_wind_mps)
    drag_mps2 = drag_per_s(model, air_mps) * air_mps
    return math.hypot(1.0, drag_mps2 / GRAVITY_MPS2) ** 1.5
