"""Following a path, or a pilot."""

import math

from autopilot.flight import moves
from autopilot.flight.guard.guard import STOP, Wish
from autopilot.flight.helm import Steps
from autopilot.flight.pace import Pacer
from autopilot.flight.procedures import Procedures, wait
from autopilot.flight.tracking import Tracker
from autopilot.flight.travel import go_to
from autopilot.mission.paths import FlightPath
from autopilot.mission.requests import Steer
from autopilot.status import Phase

PREVIEW_EVERY_S = 1.0
STICK_LIFE_S = 0.2  # so that lost input starts to brake within a quarter of a second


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
    told_pace = 1.0
    while True:
        if pacer.pace != told_pace:
            told_pace, flight.tracker.time_scale = pacer.pace, min(pacer.pace, flight.tracker.time_scale)
            flight.tell("path_slowed", f"Flying {path.name} at {pacer.pace:.0%} of its speed: {pacer.reason}")
        if (yield from wait(lambda: flight.time_s >= flight.reference.end_s, PREVIEW_EVERY_S)):
            break
        pacer.review(flight.time_s)
    flight.tell("path_end", f"Finished {path.name}")


class Stick:
    """The pilot's newest wish, for as long as it is fresh."""

    def __init__(self) -> None:
        self._wish, self._moved_s = STOP, -math.inf

    def move(self, time_s: float, steer: Steer) -> None:
        self._wish = steer.north_mps, steer.east_mps, -steer.up_mps, math.radians(steer.yaw_dps)
        self._moved_s = time_s

    def wish(self, time_s: float) -> Wish | None:
        return self._wish if 0.0 <= time_s - self._moved_s < STICK_LIFE_S else None


def follow_pilot(flight: Procedures, stick: Stick) -> Steps:
    """Until they let go and it has stopped. Each tick reads the stick for itself."""
    flight.phase, flight.wish = Phase.PILOTED, STOP
    if flight.tracker.start_s is None:
        flight.tracker = Tracker(flight.time_s)  # so that the times of events count from here
    flight.tell("pilot_start", "The pilot has control")
    while stick.wish(flight.time_s) or not flight.is_resting():
        yield
    yield from flight.stop()
    flight.phase = Phase.HOLDING
    flight.tell("pilot_end", "The pilot has let go: holding")
