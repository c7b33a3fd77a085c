"""From the checks on the ground to a hover, and the sway that teaches the model."""

import math
from collections.abc import Sequence

import numpy as np

from autopilot.errors import FlightFailed
from autopilot.firmware import Severity
from autopilot.flight import moves
from autopilot.flight.helm import Steps
from autopilot.flight.procedures import SUNK_M, Procedures, searched, wait
from autopilot.mavlink import mavlink
from autopilot.mission.plan import search_objection
from autopilot.mission.requests import Follow, TakeOff, Task
from autopilot.status import Phase

READY_TIMEOUT_S = 90.0  # a GPS fix can take a minute
COCKPIT_TIMEOUT_S = 5.0  # its pilot has seen the checks pass, and after this may walk over to look
LIFT_OFF_M = 1.5
LIFTED_SHARE = 0.6  # of that height, at which the firmware's take-off is over
LIFT_OFF_TIMEOUT_S = 15.0
OVERHEAD_M = 3.0  # the way home leads to where people stand

MIN_EXCITATION_HEIGHT_M = 2.0
MAX_SWAYS = 3
EXCITE_ABOVE_GAIN_DOUBT = 0.12
MAX_DRAG_SPREAD = 1.0  # the width of its interval, as a share of it


def take_off(flight: Procedures, request: TakeOff, later: Sequence[Task]) -> Steps:
    """The `later` requests are checked too: only the vehicle knows its fence, and where on earth it is."""
    vehicle, helm = flight.vehicle, flight.helm
    yield from _check(flight, request, later)
    if not request.arm and not vehicle.armed:
        flight.phase = Phase.WAITING
        while not vehicle.armed:
            yield
        yield from _check(flight, request, later)
    flight.phase = Phase.ARMING
    flight.hold_above_ground(-SUNK_M)
    yield from helm.take()
    if request.arm and not vehicle.armed:
        yield from helm.arm()

    flight.phase = Phase.TAKING_OFF
    flight.tell("take_off", f"Taking off to {request.height_m:g} m")
    north, east, _ = flight.state.position_m
    lift_m = min(request.height_m, LIFT_OFF_M)
    flight.hold_above_ground(lift_m)
    yield from helm.lift_off(request.height_m)

    def lifted() -> bool:
        return vehicle.airborne and flight.state.height_m > LIFTED_SHARE * lift_m

    if not (yield from wait(lifted, LIFT_OFF_TIMEOUT_S)):
        reason = vehicle.last_warning or "it may be too heavy, held down, or missing a propeller"
        raise FlightFailed(f"the vehicle did not lift off: {reason}")
    flight.steer_from_here()
    yield from flight.move((north, east, -request.height_m))
    yield from _excite(flight)


def _check(flight: Procedures, request: TakeOff, later: Sequence[Task]) -> Steps:
    flight.phase, session = Phase.CHECKING, flight.session

    def unready() -> str | None:
        return session.unready(flight.time_s - flight.learner.oldest_input_s) or flight.datum.objection

    timeout_s = COCKPIT_TIMEOUT_S if flight.settings.has_cockpit else READY_TIMEOUT_S
    if not (yield from wait(lambda: unready() is None, timeout_s)):
        raise FlightFailed(f"the vehicle is not ready: {unready()}")
    if flight.vehicle.airborne:
        raise FlightFailed("the vehicle is already in the air, and we take control only on the ground")
    if flight.unfit:
        raise FlightFailed(f"not safe to fly: {flight.unfit}")
    findings = session.findings()
    if findings and findings[0].severity == Severity.DANGER:
        raise FlightFailed(f"not safe to fly: {findings[0]} (see `autopilot check`)")
    space, (north, east, _) = session.space(flight.datum.origin_m), flight.state.position_m
    routes_m = {"the take-off": np.array(((north, east, 0.0), (north, east, request.height_m)))}
    routes_m |= {task.path.name: task.path.points[:, :3] for task in later if isinstance(task, Follow)}
    for name, route_m in routes_m.items():
        if objection := (yield from searched(search_objection(space, route_m))):
            raise FlightFailed(f"{name} {objection}")
    if (headroom_m := space.headroom_m(north, east)) < (least_m := flight.guard.least_headroom_m(space)):
        raise FlightFailed(
            f"there are {headroom_m:g} m of headroom, and `fence.clearance_m` and the accuracy of the height "
            f"need {least_m:.1f} m"
        )
    flight.guard.begin_flight(space)
    flight.datum.note_take_off()
    flight.least_return_m = min(request.height_m, math.inf if flight.settings.has_cockpit else OVERHEAD_M)
    if session.ban and flight.settings.controller == "learned":
        flight.tell("learned_loop_withheld", f"Flying on the firmware's loop only: {session.ban}")


def _excite(flight: Procedures) -> Steps:
    centre = flight.target()
    points = moves.sway(centre)
    if (
        not flight.settings.excitation
        or -centre.position_m[2] < MIN_EXCITATION_HEIGHT_M - 1e-3
        or flight.guard.space.objection(points[:, :3] * np.array((1.0, 1.0, -1.0)))
    ):
        return
    for _ in range(MAX_SWAYS):
        if not (lacking := _lacking(flight)):
            return
        flight.phase = Phase.EXCITING
        flight.tell("excitation", f"Swaying gently for {moves.SWAY_S:g} s to learn {lacking}")
        flight.broadcast("swaying gently to learn", mavlink.MAV_SEVERITY_NOTICE)
        yield from flight.fly(points)


def _lacking(flight: Procedures) -> str:
    estimates = flight.learner.estimates()
    drag = estimates["drag_per_s"]
    lacks = {
        "thrust": not estimates["thrust_gain_mps2"] or flight.learner.doubts()[0] > EXCITE_ABOVE_GAIN_DOUBT,
        "drag": not (drag and drag.high - drag.low < MAX_DRAG_SPREAD * drag.value),
        # Only our own commands move quickly enough to show these.
        "lags": flight.authority.learned and not (estimates["motor_lag_s"] and estimates["attitude_lag_s"]),
    }
    return " and ".join(name for name, lacking in lacks.items() if lacking)
