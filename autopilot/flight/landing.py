"""Coming down: on a clear spot, slowly wherever the ground may be, until the firmware disarms."""

import math

from autopilot.errors import FlightFailed
from autopilot.flight import moves
from autopilot.flight.helm import Steps
from autopilot.flight.procedures import CRUISE_MPS, SUNK_M, Procedures, searched
from autopilot.flight.travel import go_to, known_space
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
STILL_S = 0.35  # for longer than at the top of a bounce
HOMEWARD_SHARES = (0.0, 0.25, 0.5, 1.0)
# ArduCopter never sees the ground while it asks for over 15 degrees of tilt, as it goes on doing against a
# wind. A target downwind, by this much for each unit of lean, takes that tilt out.
MAX_LANDED_LEAN, UNWIND_M = math.sin(math.radians(8.0)), 3.0


def fly_home(flight: Procedures) -> Steps:
    """To above the landing spot."""
    flight.phase = Phase.RETURNING
    yield from flight.stop()
    north, east, down = flight.target().position_m
    if -down < flight.least_return_m and math.dist((north, east), flight.guard.space.landing_m) > NEAR_HOME_M:
        yield from flight.move((north, east, -flight.least_return_m))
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
        yield from _unless_down(flight, _descend(flight))
        yield from _touch_down(flight)
    elif lifting:
        flight.hold_above_ground(-SUNK_M)
    yield from flight.helm.land_and_disarm()


def landing_s(flight: Procedures) -> float:
    """About how long it takes from this height."""
    flare_m = min(flare_height_m(flight), flight.state.height_m)
    return (flight.state.height_m - flare_m) / moves.DESCENT_MPS + flare_m / TOUCHDOWN_MPS


def flare_height_m(flight: Procedures) -> float:
    ground_m, error_m, is_seen = flight.guard.ground(flight.time_s)
    if not is_seen:
        error_m += min(UNKNOWN_SLOPE * math.hypot(*flight.state.position_m[:2]), MAX_RISE_M)
    return ground_m + max(MIN_FLARE_M, error_m + FLARE_GAP_M)


def has_touched(flight: Procedures) -> bool:
    return _is_stopped(flight, TOUCH_GAP_M)


def _descend(flight: Procedures) -> Steps:
    """As far as the guard goes with it."""
    yield from flight.stop()
    yield from _find_clear_spot(flight)
    north, east, down = flight.target().position_m
    if -down > (flare_m := flare_height_m(flight)):
        yield from flight.fly(moves.move(flight.target(), (north, east, -flare_m), CRUISE_MPS))
        yield from flight.wait_for_guard((north, east, -flare_m))


def _unless_down(flight: Procedures, steps: Steps) -> Steps:
    """Cut short if the ground is higher than it was taken to be, or the vehicle has sunk to it."""
    moved_s = flight.time_s
    for _ in steps:
        state = flight.state
        has_sunk = _gap_m(flight) < -CONTACT_GAP_M and state.height_m < flare_height_m(flight)
        if abs(state.velocity_mps[2]) >= CONTACT_MPS or not (has_sunk or _gap_m(flight) > CONTACT_GAP_M):
            moved_s = flight.time_s
        if not flight.vehicle.airborne or flight.time_s - moved_s > STILL_S:
            if has_sunk:
                flight.hold_above_ground(state.height_m)
                flight.guard.stand_down("on the ground")
            return
        yield


def _find_clear_spot(flight: Procedures) -> Steps:
    """The nearest, or if that cannot be reached, one that lies further along the way home."""
    start_m, home_m = flight.target().position_m, flight.guard.space.landing_m
    reason, tried_m = "there is no clear spot", None
    for share in HOMEWARD_SHARES:
        north, east = (start + share * (home - start) for start, home in zip(start_m, home_m))
        search = search_spot(known_space(flight), (north, east, -start_m[2]), flight.guard.margin_m)
        spot_m = yield from searched(search)
        if spot_m is None or (tried_m and math.dist(spot_m, tried_m) < SAME_SPOT_M):
            continue
        try:
            yield from _move_to_spot(flight, tried_m := spot_m)
            return
        except FlightFailed as error:
            reason = str(error)
    flight.tell("no_clear_spot", f"Landing on whatever is below: {reason}")
    yield from flight.stop()


def _move_to_spot(flight: Procedures, spot_m: tuple[float, float]) -> Steps:
    """With a dead range sensor it creeps by the map, which is better than to descend on what that shows."""
    here_m = flight.target().position_m
    if (away_m := math.dist(spot_m, here_m[:2])) > SAME_SPOT_M:
        flight.creeping = bool(flight.guard.ranges.silent(flight.time_s))
        flight.tell(
            "clear_spot", f"{'Creeping' if flight.creeping else 'Moving'} {away_m:.1f} m, to a clear spot"
        )
        try:
            yield from go_to(flight, (*spot_m, here_m[2]))
        finally:
            flight.creeping = False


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
    return _gap_m(flight) > least_gap_m and abs(flight.state.velocity_mps[2]) < CONTACT_MPS


def _gap_m(flight: Procedures) -> float:
    """How far the reference is below the vehicle."""
    return flight.guard.reference.at(flight.state.time_s).position_m[2] - flight.state.position_m[2]
