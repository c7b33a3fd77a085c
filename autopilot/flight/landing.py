"""Coming down: on a clear spot, slowly wherever the ground may be, until the firmware disarms."""

import math

from autopilot.errors import FlightFailed
from autopilot.flight import moves
from autopilot.flight.helm import Steps
from autopilot.flight.procedures import CRUISE_MPS, SUNK_M, Procedures, searched
from autopilot.flight.travel import flipped, go_to, known_space
from autopilot.mission.routes import search_spot
from autopilot.status import Phase
from kernels.geometry import Vector, subtract, z_axis

MIN_FLARE_M, FLARE_GAP_M = 2.5, 0.7  # above the ground, and above the highest that it may be
UNKNOWN_SLOPE, MAX_RISE_M = 0.1, 3.0  # of ground away from the take-off point, that no sensor sees
SAME_SPOT_M, NEAR_HOME_M = 0.3, 1.5
TOUCHDOWN_MPS = 0.3  # PX4 does not look for the ground below 0.275
MAX_DROP_M = 60.0  # how far below the take-off point we feel for the ground
# The reference sinks on when the ground has stopped the vehicle.
TOUCH_GAP_M, CONTACT_GAP_M, CONTACT_MPS = 0.15, 0.6, 0.15
# ArduCopter never sees the ground while it asks for over 15 degrees of tilt, as it goes on doing against a
# wind. A target downwind, by this much for each unit of lean, takes that tilt out.
MAX_LANDED_LEAN, UNWIND_M = math.sin(math.radians(8.0)), 3.0


def fly_home(flight: Procedures) -> Steps:
    """To above the landing spot."""
    flight.phase = Phase.RETURNING
    yield from flight.stop()
    north, east, down = flight.target().position_m
    if -down < flight.least_return_m and math.dist((north, east), flight.guard.space.landing_m) > NEAR_HOME_M:
        yield from flight.move(
            (north, east, -flight.least_return_m)
        )  # the pilot stands at the end of the way
    try:
        yield from go_to(flight, (*flight.guard.space.landing_m, flight.target().position_m[2]))
    except FlightFailed as error:
        raise FlightFailed(f"it could not come home: {error}") from error


def land(flight: Procedures) -> Steps:
    lifting, flight.phase = flight.phase == Phase.TAKING_OFF, Phase.LANDING
    if flight.vehicle.airborne and flight.helm.in_control:
        flight.tell("landing", "Landing")
        if lifting:
            flight.steer_from_here()
        yield from flight.stop(until=lambda: _on_ground(flight))
        yield from _find_clear_spot(flight)
        north, east, down = flight.target().position_m
        if -down > (flare_m := flare_height_m(flight)):
            yield from flight.fly(
                moves.move(flight.target(), (north, east, -flare_m), CRUISE_MPS), lambda: _on_ground(flight)
            )
            yield from flight.wait_for_guard((north, east, -flare_m))
        yield from _touch_down(flight)
    elif lifting:
        flight.hold_above_ground(-SUNK_M)
    yield from flight.helm.land_and_disarm()


def landing_s(flight: Procedures) -> float:
    """About how long it takes from this height."""
    flare_m = min(flare_height_m(flight), flight.state.height_m)
    return (flight.state.height_m - flare_m) / moves.MAX_DESCENT_MPS + flare_m / TOUCHDOWN_MPS


def flare_height_m(flight: Procedures) -> float:
    ground_m, error_m, is_seen = flight.guard.ground(flight.time_s)
    if not is_seen:
        error_m += min(UNKNOWN_SLOPE * math.hypot(*flight.state.position_m[:2]), MAX_RISE_M)
    return ground_m + max(MIN_FLARE_M, error_m + FLARE_GAP_M)


def has_touched(flight: Procedures) -> bool:
    return _is_stopped(flight, TOUCH_GAP_M)


def _find_clear_spot(flight: Procedures) -> Steps:
    here_m = flight.target().position_m
    if _on_ground(flight):
        return
    spot_m = yield from searched(search_spot(known_space(flight), flipped(here_m), flight.guard.margin_m))
    try:
        if spot_m is None:
            raise FlightFailed("there is no clear spot")
        if (away_m := math.dist(spot_m, here_m[:2])) > SAME_SPOT_M:
            flight.tell("clear_spot", f"Moving {away_m:.1f} m, to a clear spot")
            yield from go_to(flight, (*spot_m, here_m[2]))
    except FlightFailed as error:
        flight.tell("no_clear_spot", f"Landing on whatever is below: {error}")


def _touch_down(flight: Procedures) -> Steps:
    north, east, _ = moves.stopping_point(flight.target())
    lean, descent = z_axis(flight.state.attitude), _sink_to(flight, (north, east, MAX_DROP_M))
    flight.unguarded, flight.learner.memory.expects_ground = "touching down", True
    for _ in descent:
        if flight.state.velocity_mps[2] > 0.8 * TOUCHDOWN_MPS:
            lean = z_axis(flight.state.attitude)
        if has_touched(flight):
            # The estimate drifts on while the feet stand still. Leaning after it would tip the vehicle.
            north, east, _ = flight.state.position_m
            flight.reference.points[:, :2] = north, east
        yield
    lean = subtract(lean, flight.trim)
    if flight.vehicle.firmware.keeps_trim and math.hypot(*lean[:2]) > MAX_LANDED_LEAN:
        down = flight.target().position_m[2] + CONTACT_GAP_M
        downwind_m = (north + UNWIND_M * lean[0], east + UNWIND_M * lean[1], down)
        yield from flight.fly(
            moves.move(flight.target(), downwind_m, CRUISE_MPS), until=lambda: not flight.vehicle.airborne
        )


def _sink_to(flight: Procedures, end_m: Vector) -> Steps:
    return flight.fly(moves.move(flight.target(), end_m, TOUCHDOWN_MPS), until=lambda: _on_ground(flight))


def _on_ground(flight: Procedures) -> bool:
    return not flight.vehicle.airborne or _is_stopped(flight, CONTACT_GAP_M)


def _is_stopped(flight: Procedures, least_gap_m: float) -> bool:
    gap_m = flight.guard.reference.at(flight.state.time_s).position_m[2] - flight.state.position_m[2]
    return gap_m > least_gap_m and abs(flight.state.velocity_mps[2]) < CONTACT_MPS
