"""The room that is left: a plane between the stopping way and each thing near it."""

import math
from enum import IntEnum
from typing import Annotated

from autopilot.flight.guard.envelope import MIN_ERROR_M, Envelope
from autopilot.flight.guard.shapes import RADIUS, ZONE, breached_wall, closest_share, towards
from autopilot.flight.guard.sight import FRESH_S, Sight, view_m
from autopilot.flight.guard.stopping import DRIFTED, HELD, HERE, STALE, STOPPED, Way, level, spread_m
from kernels.geometry import Vector, add_scaled, dot, limited, norm, scale, store, subtract, unit, vector
from kernels.jit import kernel
from kernels.records import Floats, Floats3, Record

MAX_PLANES = 16
LOOK_M, LOOK_SHARE = 8.0, 0.6  # beyond the way and its margin, and as a share of its length
TOUCHING_M = 0.1
SAME_PLANE = 0.999  # the cosine between two that the nearer stands in for
# The way settles in height before it ends, so it lies between the last two of these.
LEGS = ((HERE, STALE), (STALE, DRIFTED), (DRIFTED, STOPPED), (STALE, HELD))
STOPPING, HOLDING = 2, 3
FLOOR_SHARE = 0.5  # of the clearance: its legs are shorter than its arms
FLOOR_SLACK_M, MIN_HEADROOM_M = 0.6, 0.5
MAX_SUNK_M = 2.0  # a vehicle so far below its reference cannot climb, and to raise that would not help
MIN_RISE, MIN_RISING_MPS, MAX_UNSEEN_RISE_M = 0.02, 0.5, 30.0
MIN_VIEW_SHARE, MIN_VIEW_M = 0.3, 0.6  # left to brake in, whatever the margins: enough to back away


class Cause(IntEnum):
    NONE = 0
    OBSTACLE = 1
    FENCE = 2
    GROUND = 3
    CEILING = 4
    EDGE_OF_VIEW = 5
    UNSEEN = 6


class Room(Record):
    # Each plane limits how far one point of the way may go along its normal.
    count: int
    normal: Annotated[Floats, (MAX_PLANES, 3)]
    limit_m: Annotated[Floats, MAX_PLANES]
    left_m: Annotated[Floats, MAX_PLANES]  # when it was found
    leg: Annotated[Floats, MAX_PLANES]
    share: Annotated[Floats, MAX_PLANES]  # of that leg
    cause: Annotated[Floats, MAX_PLANES]
    error_m: Annotated[Floats, (5, 3)]  # the vehicle's own way, less that of its reference
    rest_m: Floats3  # from a hover to where it would be stopped
    ceiling_m: float
    climbed_m: float  # the greatest height above the ground in this flight
    is_wary: bool  # of the ground, and of space that no sensor has seen


@kernel
def point_on(way: Way, leg: int, share: float) -> Vector:
    start, end = LEGS[leg]
    return add_scaled(way[start], subtract(way[end], way[start]), share)


@kernel
def ground_down_m(sight: Sight, envelope: Envelope, time_s: float) -> tuple[float, float, bool]:
    """Where the ground is taken to be, by how much that may be wrong, and whether a sensor says so."""
    below = sight.below
    is_known = below.is_hit or below.down_m > -envelope.height_error_m
    is_raised = below.is_hit and below.down_m < MIN_ERROR_M - envelope.height_error_m  # even if seen long ago
    if below.is_fitted and (is_raised or (is_known and time_s - below.seen_s < FRESH_S)):
        return below.down_m, MIN_ERROR_M, True
    return 0.0, envelope.height_error_m, False


@kernel
def survey(
    room: Room, envelope: Envelope, sight: Sight, shapes: Floats, way: Way, velocity: Vector, time_s: float
) -> None:
    room.count = 0
    length_m = max(norm(subtract(way[STOPPED], way[HERE])), norm(subtract(way[HELD], way[HERE])))
    reach_m = (1.0 + LOOK_SHARE) * length_m + spread_m(envelope, way, STOPPED) + LOOK_M
    reach_m += envelope.clearance_m + envelope.position_error_m + norm(vector(room.error_m[STOPPED]))
    row, roof_m = 0, math.inf
    while row < len(shapes):
        end, breached = breached_wall(shapes, row, way[HERE]) if shapes[row, ZONE] else (row + 1, -1)
        if breached >= 0:
            back_m = towards(shapes, breached, way[HERE])
            outward = scale(back_m, -1.0 / (norm(back_m) + 1e-9))
            limit_m = dot(outward, way[HERE]) - norm(back_m) - envelope.clearance_m
            _bound_ends(room, way, outward, limit_m - envelope.position_error_m, Cause.FENCE.value)
        for i in range(row, end if breached < 0 else row):
            gap_m = towards(shapes, i, way[HERE])
            if norm(level(gap_m)) < min(envelope.clearance_m, -gap_m[2]):
                roof_m = min(roof_m, -gap_m[2] - way[HERE][2])
            elif norm(gap_m) < reach_m:
                _keep_off(room, envelope, shapes, i, way, True)
        row = end
    _keep_between(room, envelope, sight, way, velocity, roof_m, time_s)
    if sight.widest:
        for i in range(len(sight.posts)):
            if sight.posts[i, RADIUS] and norm(towards(sight.posts, i, way[HERE])) < reach_m:
                _keep_off(room, envelope, sight.posts, i, way, False)
        if room.is_wary:
            _keep_in_view(room, envelope, sight, way, velocity, time_s)


@kernel
def _keep_between(
    room: Room, envelope: Envelope, sight: Sight, way: Way, velocity_mps: Vector, roof_m: float, time_s: float
) -> None:
    """The floor and the top. Where there is no room for the errors of both, it keeps to the middle."""
    clearance_m, sag_m = FLOOR_SHARE * envelope.clearance_m, envelope.sag_s * norm(velocity_mps)
    ground_m, error_m, is_seen = ground_down_m(sight, envelope, time_s)
    # A vehicle that was sent no higher than this is left to fly there.
    room.climbed_m = max(room.climbed_m, ground_m - way[HERE][2] - room.error_m[HERE, 2])
    floor_m = min(clearance_m + math.hypot(error_m, sag_m), room.climbed_m - FLOOR_SLACK_M) - ground_m
    top_m, errorless_m, cause = _top_m(room, envelope, sight, roof_m, sag_m, time_s)
    middle_m = 0.5 * (clearance_m - ground_m + errorless_m)
    floor_m = min(floor_m, max(top_m - MIN_HEADROOM_M, middle_m - 0.5 * MIN_HEADROOM_M))
    floor_m = max(floor_m, 0.5 * clearance_m + sag_m - ground_m)
    if sight.above.is_fitted and time_s - sight.above.seen_s > FRESH_S and room.is_wary:
        top_m, cause = min(top_m, -way[HERE][2]), Cause.UNSEEN.value
    _add(room, way, (0.0, 0.0, -1.0), max(top_m, floor_m + MIN_HEADROOM_M), HOLDING, 1.0, cause)
    if room.is_wary:
        floor_m -= max(room.error_m[HERE, 2] - MAX_SUNK_M, 0.0)
        _add(room, way, (0.0, 0.0, 1.0), -floor_m, HOLDING, 1.0, Cause.GROUND.value)
    if room.is_wary and is_seen and sight.below.rise > MIN_RISE:
        # Ground that has been rising is taken to go on doing so, from where it was last seen.
        north, east, _ = limited(scale(level(velocity_mps), 1.0 / MIN_RISING_MPS), 1.0)
        normal = unit((sight.below.rise * north, sight.below.rise * east, 1.0))
        behind_m = limited(level(subtract(vector(sight.below.place_m), way[HERE])), MAX_UNSEEN_RISE_M)
        seen_m = add_scaled((way[HERE][0], way[HERE][1], -floor_m), behind_m, 1.0)
        _add(room, way, normal, dot(normal, seen_m), HOLDING, 1.0, Cause.GROUND.value)


@kernel
def _top_m(
    room: Room, envelope: Envelope, sight: Sight, roof_m: float, sag_m: float, time_s: float
) -> tuple[float, float, int]:
    """The greatest height; the same if the height had no error; and its `Cause`."""
    errorless_m = min(room.ceiling_m, roof_m) - envelope.clearance_m
    top_m = errorless_m - math.hypot(envelope.height_error_m, sag_m)
    if sight.above.is_fitted and time_s - sight.above.seen_s <= FRESH_S:
        seen_m = -sight.above.down_m - envelope.clearance_m
        top_m, errorless_m = min(top_m, seen_m - math.hypot(MIN_ERROR_M, sag_m)), min(errorless_m, seen_m)
    return top_m, errorless_m, Cause.OBSTACLE.value if roof_m < room.ceiling_m else Cause.CEILING.value


@kernel
def _keep_off(room: Room, envelope: Envelope, shapes: Floats, i: int, way: Way, is_mapped: bool) -> None:
    """What a sensor sees moves with any error in the position, and so needs no room for it."""
    cause = Cause.FENCE.value if shapes[i, ZONE] else Cause.OBSTACLE.value
    ahead_m = towards(shapes, i, way[HERE])
    least_m = TOUCHING_M if is_mapped else shapes[i, RADIUS] + 0.5 * envelope.clearance_m
    for leg in range(len(LEGS)):
        start, end = LEGS[leg]
        width_m = spread_m(envelope, way, start)
        widening_m = spread_m(envelope, way, end) - width_m
        share = closest_share(shapes, i, way[start], way[end], widening_m)
        if share == 0.0 and leg:
            continue  # the end of another leg
        point_m = point_on(way, leg, share)
        gap_m = towards(shapes, i, point_m)
        # A wall that a sensor sees is a row of posts, and a way that slips between them is through it too.
        is_beyond = (
            dot(gap_m, ahead_m) < 0.0 and norm(gap_m) < least_m + envelope.clearance_m + width_m + widening_m
        )
        is_through = norm(gap_m) < least_m or (is_beyond and not is_mapped)
        if is_through:  # no plane parts the two, so the whole way has to come back
            point_m, gap_m = way[HERE], ahead_m
            if norm(gap_m) == 0.0:
                return
        normal = unit(gap_m)
        flat = norm(level(normal))
        error_m = math.hypot(envelope.position_error_m * flat, envelope.height_error_m * normal[2])
        error_m = math.hypot(error_m if is_mapped else MIN_ERROR_M, (width_m + widening_m * share) * flat)
        margin_m = envelope.clearance_m + error_m + shapes[i, RADIUS]
        limit_m = dot(normal, point_m) + norm(gap_m) - margin_m
        if is_through:
            _bound_ends(room, way, normal, limit_m, cause)
            return
        # Nothing that we command moves the start of the way at once.
        _add(room, way, normal, limit_m, leg, share if leg else 1.0, cause)


@kernel
def _keep_in_view(
    room: Room, envelope: Envelope, sight: Sight, way: Way, velocity_mps: Vector, time_s: float
) -> None:
    if norm(level(velocity_mps)) < 1e-3:
        return
    heading = unit(level(velocity_mps))
    seen_m, rest_m = view_m(sight, time_s, way[HERE], heading), dot(heading, vector(room.rest_m))
    margin_m = envelope.clearance_m + math.hypot(MIN_ERROR_M, spread_m(envelope, way, STOPPED))
    ahead_m = max(seen_m - margin_m, max(rest_m, 0.0) + max(MIN_VIEW_SHARE * seen_m, MIN_VIEW_M))
    cause = Cause.EDGE_OF_VIEW.value if seen_m else Cause.UNSEEN.value
    _bound_ends(room, way, heading, dot(heading, way[HERE]) + ahead_m, cause)


@kernel
def _bound_ends(room: Room, way: Way, normal: Vector, limit_m: float, cause: int) -> None:
    _add(room, way, normal, limit_m, STOPPING, 1.0, cause)
    _add(room, way, normal, limit_m, HOLDING, 1.0, cause)


@kernel
def _add(room: Room, way: Way, normal: Vector, limit_m: float, leg: int, share: float, cause: int) -> None:
    """A vehicle that is off its reference towards the plane takes that much from the room."""
    start, end = LEGS[leg]
    error_m = add_scaled(scale(vector(room.error_m[start]), 1.0 - share), vector(room.error_m[end]), share)
    limit_m -= max(dot(normal, error_m), 0.0)
    left_m, slot = limit_m - dot(normal, point_on(way, leg, share)), room.count
    for i in range(room.count):
        is_alike = room.leg[i] == leg and abs(room.share[i] - share) < 0.2
        if is_alike and dot(normal, vector(room.normal[i])) > SAME_PLANE:
            slot = i
            break
        if room.count == MAX_PLANES and (slot == MAX_PLANES or room.left_m[i] > room.left_m[slot]):
            slot = i
    if slot == room.count:
        room.count += 1
    elif left_m >= room.left_m[slot]:
        return
    store(room.normal[slot], normal)
    room.limit_m[slot], room.left_m[slot], room.cause[slot] = limit_m, left_m, cause
    room.leg[slot], room.share[slot] = leg, share
