"""What the range sensors have seen of late: how far each direction is in view, and what stands there."""

import math
from typing import Annotated

from autopilot.flight.guard.shapes import COLUMNS, COSINE, DOWN, EAST, HALF_HEIGHT, NORTH, RADIUS
from autopilot.telemetry.samples import Senses
from autopilot.telemetry.tracks import blend_quaternion, blend_vector, locate
from kernels.geometry import Quaternion, Vector, add_scaled, clamp, store, to_euler, to_world
from kernels.jit import kernel
from kernels.records import Floats, Floats3, Record

SECTORS = 72
SECTOR_RAD = math.tau / SECTORS
FRESH_S = 1.0  # for which a reading shows free space
# A thing that has left the view is remembered for a while, and for as long as it is near.
MEMORY_S, NEAR_M = 5.0, 5.0
DOUBT_S = 0.5  # for which it has to be seen through, so that one wrong reading does not erase it
# A direction counts as in view if so much to either side is. A narrow view is taken along its middle.
MAX_SIDE_SECTORS, MIDDLE_SECTORS = 6, 2
BEAM_SECTORS = 9  # a beam stands for 45 degrees, as it does in ArduCopter
POST_DEPTH_M, POST_RISE_M = 100.0, 1.0  # a thing is taken to reach down to the ground, and so far up
SAME_HEIGHT_M = 0.3  # a scan from higher than this has only passed over it
GROUND_M, GROUND_SHARE = 0.5, 0.1  # a tilted beam that ends this low, plus this share of its range
HEIGHT_GAIN, CLOSE_SHARE = 0.5, 0.7
RISE_MEMORY_M, MAX_RISE = 3.0, 0.6

PerSector = Annotated[Floats, SECTORS]
Posts = Annotated[Floats, (SECTORS, COLUMNS)]


class Plumb(Record):
    """What a beam that points up or down has seen."""

    seen_s: float
    down_m: float  # of what it hit, or of the end of its range
    place_m: Floats3  # of the last hit
    rise: float  # of what it hits, for each metre flown
    is_close: bool  # so far within its range that silence is a fault
    is_hit: bool
    is_fitted: bool


class Sight(Record):
    """Sectors run clockwise from north."""

    widest: int  # how many sectors have been in view at once; 0 without a sensor
    seen_s: PerSector
    reach_m: PerSector  # of the sensor's range, along the sector's bearing, from the take-off point
    posts: Posts  # shapes: the nearest thing in each sector, or none if the radius is 0
    post_s: PerSector
    old_posts: Posts
    old_post_s: PerSector
    below: Plumb
    above: Plumb


@kernel
def see_sectors(
    sight: Sight,
    senses: Senses,
    time_s: float,
    first_rad: float,
    step_rad: float,
    is_body_frame: bool,
    distances_m: Floats,
    range_m: float,
) -> None:
    """A level scan. A distance is NaN if unknown, and beyond the range if nothing is there."""
    position_m, attitude = _pose(senses, time_s)
    first_rad += to_euler(attitude)[2] * is_body_frame
    _sort_posts(sight, position_m, time_s)
    for i in range(len(distances_m)):
        if not math.isnan(distances_m[i]):
            _see(sight, position_m, time_s, first_rad + i * step_rad, abs(step_rad), distances_m[i], range_m)
    _finish(sight, time_s)


@kernel
def see_beam(
    sight: Sight, senses: Senses, time_s: float, facing: Vector, distance_m: float, range_m: float
) -> None:
    """Along a unit vector in body axes. The distance is as for `see_sectors`."""
    position_m, attitude = _pose(senses, time_s)
    north, east, down = to_world(attitude, facing)
    end_m = add_scaled(position_m, (north, east, down), min(distance_m, range_m))
    if abs(facing[2]) > 0.5:
        plumb = sight.below if facing[2] > 0.0 else sight.above
        plumb.is_fitted = True
        if not math.isnan(distance_m) and down * facing[2] > 0.5:
            _sound(plumb, time_s, end_m, distance_m < range_m)
            plumb.is_close = distance_m < CLOSE_SHARE * range_m
        return
    _sort_posts(sight, position_m, time_s)
    if not math.isnan(distance_m):
        if down > 0.05 and -end_m[2] < GROUND_M + GROUND_SHARE * distance_m:
            range_m = min(distance_m, range_m)
        flat, width_rad = math.hypot(north, east), BEAM_SECTORS * SECTOR_RAD
        _see(sight, position_m, time_s, math.atan2(east, north), width_rad, distance_m * flat, range_m * flat)
    _finish(sight, time_s)


@kernel
def view_m(sight: Sight, time_s: float, position_m: Vector, direction: Vector) -> float:
    """How far the sensors see that way from here, things in the way aside. Endless without a sensor."""
    if not sight.widest:
        return math.inf
    middle = round(math.atan2(direction[1], direction[0]) / SECTOR_RAD)
    side, least_m = int(clamp(sight.widest // 2 - MIDDLE_SECTORS, 0, MAX_SIDE_SECTORS)), math.inf
    for number in range(middle - side, middle + side + 1):
        sector = number % SECTORS
        if time_s - sight.seen_s[sector] > FRESH_S:
            return 0.0
        least_m = min(least_m, sight.reach_m[sector] - _along(position_m, sector))
    return max(least_m, 0.0)


@kernel
def sectors_in_view(sight: Sight, time_s: float, within_s: float) -> int:
    count = 0
    for sector in range(SECTORS):
        count += time_s - sight.seen_s[sector] <= within_s
    return count


@kernel
def _pose(senses: Senses, time_s: float) -> tuple[Vector, Quaternion]:
    before, after, share, _ = locate(senses.position, time_s)
    position_m = blend_vector(senses.position, before, after, share, 0)
    before, after, share, _ = locate(senses.attitude, time_s)
    return position_m, blend_quaternion(senses.attitude, before, after, share)


@kernel
def _sound(plumb: Plumb, time_s: float, end_m: Vector, is_hit: bool) -> None:
    if is_hit and plumb.is_hit and time_s - plumb.seen_s < FRESH_S:
        rise_m = (plumb.down_m - end_m[2]) * HEIGHT_GAIN
        moved_m = math.hypot(end_m[0] - plumb.place_m[0], end_m[1] - plumb.place_m[1])
        plumb.down_m -= rise_m
        plumb.rise = clamp(plumb.rise + (rise_m - plumb.rise * moved_m) / RISE_MEMORY_M, -MAX_RISE, MAX_RISE)
    else:
        plumb.down_m, plumb.rise = end_m[2], 0.0
    store(plumb.place_m, end_m)
    plumb.seen_s, plumb.is_hit = time_s, is_hit


@kernel
def _along(position_m: Vector, sector: int) -> float:
    return position_m[0] * math.cos(sector * SECTOR_RAD) + position_m[1] * math.sin(sector * SECTOR_RAD)


@kernel
def _post_m(posts: Floats, sector: int, position_m: Vector) -> float:
    if posts[sector, RADIUS] == 0.0:
        return math.inf
    return math.hypot(posts[sector, NORTH] - position_m[0], posts[sector, EAST] - position_m[1])


@kernel
def _sort_posts(sight: Sight, position_m: Vector, time_s: float) -> None:
    """Into the sectors in which they stand from here, forgetting those that are old and far."""
    old, posts = sight.old_posts, sight.posts
    for i in range(SECTORS):
        sight.old_post_s[i] = sight.post_s[i]
        for column in range(COLUMNS):
            old[i, column], posts[i, column] = posts[i, column], 0.0
    for i in range(SECTORS):
        distance_m = _post_m(old, i, position_m)
        if distance_m < (math.inf if time_s - sight.old_post_s[i] < MEMORY_S else NEAR_M):
            bearing_rad = math.atan2(old[i, EAST] - position_m[1], old[i, NORTH] - position_m[0])
            sector = round(bearing_rad / SECTOR_RAD) % SECTORS
            if distance_m < _post_m(posts, sector, position_m):
                sight.post_s[sector] = sight.old_post_s[i]
                for column in range(COLUMNS):
                    posts[sector, column] = old[i, column]


@kernel
def _see(
    sight: Sight,
    position_m: Vector,
    time_s: float,
    bearing_rad: float,
    width_rad: float,
    distance_m: float,
    range_m: float,
) -> None:
    posts, parts = sight.posts, max(round(width_rad / SECTOR_RAD), 1)
    for part in range(parts):
        part_rad = bearing_rad + (part - 0.5 * (parts - 1)) * SECTOR_RAD
        sector = round(part_rad / SECTOR_RAD) % SECTORS
        reach_m = range_m + _along(position_m, sector)
        if time_s - sight.seen_s[sector] < DOUBT_S:  # another sensor may see further
            reach_m = max(reach_m, sight.reach_m[sector])
        sight.seen_s[sector], sight.reach_m[sector] = time_s, reach_m
        known_m = _post_m(posts, sector, position_m)
        is_level = position_m[2] > posts[sector, DOWN] - POST_DEPTH_M + POST_RISE_M - SAME_HEIGHT_M
        if known_m < range_m and is_level and time_s - sight.post_s[sector] > DOUBT_S:
            posts[sector, RADIUS], known_m = 0.0, math.inf
        if distance_m < min(range_m, known_m):
            sight.post_s[sector] = time_s
            posts[sector, NORTH] = position_m[0] + distance_m * math.cos(part_rad)
            posts[sector, EAST] = position_m[1] + distance_m * math.sin(part_rad)
            posts[sector, DOWN] = position_m[2] - POST_RISE_M + POST_DEPTH_M
            posts[sector, HALF_HEIGHT], posts[sector, COSINE] = POST_DEPTH_M, 1.0
            posts[sector, RADIUS] = max(0.5 * SECTOR_RAD * distance_m, 1e-3)


@kernel
def _finish(sight: Sight, time_s: float) -> None:
    # Counted over an instant, as a turn sweeps a narrow view over many sectors.
    sight.widest = max(sight.widest, sectors_in_view(sight, time_s, 0.0), 1)
