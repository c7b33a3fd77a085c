"""Following a path."""

import math

from autopilot.errors import FlightFailed
from autopilot.flight import moves
from autopilot.flight.helm import Steps
from autopilot.flight.pace import Pacer
from autopilot.flight.procedures import Procedures, wait
from autopilot.flight.tracking import Tracker
from autopilot.flight.travel import ROUTE_ROOM_M, go_to
from autopilot.mission.paths import FlightPath
from autopilot.status import Phase

PREVIEW_EVERY_S = 1.0
MAX_KEPT_OFF_S = 8.0  # further from the path than a mere margin explains


def follow_path(flight: Procedures, path: FlightPath) -> Steps:
    points = moves.path_points(path, flight.target().yaw_rad)
    if flight.guard.ranges.must_face_ahead and not path.has_yaw:
        moves.face_ahead(points)
    north, east, down, yaw_rad = points[1].tolist()
    flight.phase = Phase.MOVING
    yield from go_to(flight, (north, east, down), yaw_rad)
    pacer = Pacer(flight.learner, flight.reference, points, flight.guard.space.max_speed_mps)
    if math.dist(flight.target().position_m, points[1, :3]) > 1e-2:
        flight.guard.take_over(flight.time_s)  # it came only as near as the guard allowed
    pacer.start(flight.time_s)
    flight.phase, flight.tracker = Phase.ON_PATH, Tracker(flight.time_s)
    flight.tell("path_start", f"Flying {path.name}")
    if flight.settings.controller == "learned" and not (flight.authority.learned or flight.session.ban):
        flight.tell("learned_loop_withheld", f"On the firmware's loop for now: {flight.authority.reason}")
    told_pace, near_s, flight.cramped = 1.0, flight.time_s, False
    while flight.time_s < flight.reference.end_s:
        if pacer.pace != told_pace:
            told_pace, flight.tracker.time_scale = pacer.pace, min(pacer.pace, flight.tracker.time_scale)
            flight.tell("path_slowed", f"Flying {path.name} at {pacer.pace:.0%} of its speed: {pacer.reason}")
        if not (yield from wait(lambda: flight.time_s >= flight.reference.end_s, PREVIEW_EVERY_S)):
            pacer.review(flight.time_s)
        if not _is_kept_off(flight):
            near_s = flight.time_s
        elif flight.time_s - near_s > MAX_KEPT_OFF_S:
            break
    else:
        yield from flight.wait_for_guard(flight.reference.requested(flight.time_s).position_m)
    if _is_kept_off(flight):
        raise FlightFailed(f"{path.name} is blocked: {flight.guard.last_reason}")
    flight.tell("path_end", f"Finished {path.name}")


def _is_kept_off(flight: Procedures) -> bool:
    off_m = math.dist(flight.target().position_m, flight.reference.requested(flight.time_s).position_m)
    return flight.guard.is_intervening(flight.time_s) and off_m > flight.guard.standoff_m + ROUTE_ROOM_M
