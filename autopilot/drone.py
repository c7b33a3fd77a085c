"""Fly from a Python script, through the same processes, checks and gate as `autopilot fly`."""

import time
from os import PathLike
from pathlib import Path
from typing import Any, Literal, Self

from autopilot.drivers.live import LiveFlight
from autopilot.drivers.shelf import Shelf
from autopilot.errors import BadInput, FlightFailed
from autopilot.events import Event
from autopilot.knowledge.estimate import Estimates
from autopilot.link.signing_key import read_signing_key
from autopilot.link.transport import Endpoint
from autopilot.mission.files import checked
from autopilot.mission.paths import DEFAULT_DURATION_S, DEFAULT_HEIGHT_M, load_path
from autopilot.mission.plan import TAKE_OFF_POINT, check_route, check_way
from autopilot.mission.requests import Follow, GoTo, Land, Request, Settings, Steer, TakeOff
from autopilot.mission.site import Point, load_site
from autopilot.mission.waypoints import MIN_HEIGHT_M
from autopilot.status import Status, Tracking
from autopilot.telemetry.state import State

STEER_EVERY_S = 0.05
MAX_STEER_S = 3600.0


def connect(
    url: str,
    *,
    site: str | PathLike[str] | None = None,
    controller: Literal["learned", "firmware"] = "learned",
    excitation: bool = True,
    out: str | PathLike[str] = "flights",
    timeout_s: float = 10.0,
    vehicle_id: int | None = None,
    system_id: int | None = None,
    signing_key: str | PathLike[str] | None = None,
    speed: float = 1.0,
    name: str | None = None,
    knowledge: str | PathLike[str] | None = None,
    remember: bool = True,
) -> "Drone":
    """Connect, and return once telemetry flows. The options are those of `autopilot fly`."""
    endpoint = Endpoint.parse(url)
    values = {
        "baud": endpoint.baud,
        "site": load_site(site),
        "controller": controller,
        "excitation": excitation,
        "timeout_s": timeout_s,
        "vehicle_id": vehicle_id,
        "system_id": system_id,
        "speed": speed,
    }
    settings = checked(Settings, values, "connect")
    shelf = Shelf.open(knowledge, name) if remember else None
    flight = LiveFlight(endpoint, settings, Path(out), read_signing_key(signing_key), shelf)
    try:
        while flight.status.findings is None:
            flight.wait()
            if flight.over:
                raise FlightFailed(flight.failure)
    except BaseException:
        flight.close()
        raise
    return Drone(flight, settings)


class Drone:
    """Each command returns when it is done, and the vehicle holds its position in between.

    A command raises BadInput before anything moves, or FlightFailed once the vehicle has landed or been
    taken over. Leaving the `with` block for any reason means hold, then land.
    """

    def __init__(self, flight: LiveFlight, settings: Settings) -> None:
        self._flight = flight
        self._site, self._speed = settings.site, settings.speed
        self._target_m: Point | None = None  # north, east, up; None on the ground

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def state(self) -> State | None:
        """At most a tenth of a second old. None while the vehicle has no position."""
        return self._flight.status.state

    @property
    def model(self) -> Estimates:
        return self._flight.status.estimates

    @property
    def status(self) -> Status:
        return self._flight.status

    @property
    def events(self) -> list[Event]:
        return list(self._flight.events)

    def takeoff(self, height_m: float = DEFAULT_HEIGHT_M, arm: bool = False) -> None:
        """Without `arm`, waits for the pilot to arm. Includes any swaying to learn."""
        request = checked(TakeOff, {"height_m": height_m, "arm": arm}, "takeoff")
        if self._target_m is not None and self.status.outcome is None:
            raise BadInput("takeoff: the vehicle is already flying")
        north, east, _ = self.state.position_m if self.state else TAKE_OFF_POINT
        end_m = (north, east, request.height_m)
        check_route(self._site, "the take-off", (north, east, 0.0), end_m)
        self._carry_out(request, end_m)

    def goto(self, north: float, east: float, up: float) -> None:
        """Around what is mapped, to a point in metres from the first take-off point."""
        request = checked(GoTo, {"north": north, "east": east, "up": up}, "goto")
        end_m = (request.north, request.east, request.up)
        check_way(self._site, "the way there", self._flying_at(), end_m)
        self._carry_out(request, end_m)

    def follow(self, path: str | PathLike[str], duration_s: float = DEFAULT_DURATION_S) -> Tracking:
        """A named path, for this long and starting from here, or the path in a CSV file."""
        loaded = load_path(path, self._flying_at(), duration_s)
        check_route(self._site, loaded.name, loaded.points[:, :3])
        check_way(self._site, f"the way to {loaded.name}", self._flying_at(), loaded.points[0, :3])
        north, east, up, _ = loaded.points[-1].tolist()
        self._carry_out(Follow(path=loaded), (north, east, up))
        return self.status.tracking

    def steer(
        self,
        north: float = 0.0,
        east: float = 0.0,
        up: float = 0.0,
        yaw_dps: float = 0.0,
        duration_s: float = 1.0,
    ) -> None:
        """Fly as a pilot would, at this velocity in m/s, as far as the guard allows. It then brakes."""
        request = checked(
            Steer, {"north_mps": north, "east_mps": east, "up_mps": up, "yaw_dps": yaw_dps}, "steer"
        )
        if not 0.0 < duration_s <= MAX_STEER_S:
            raise BadInput(f"steer: duration_s must be above 0 and at most {MAX_STEER_S:g}")
        end_s = time.monotonic() + duration_s / self._speed
        while self._flying_at() and (left_s := end_s - time.monotonic()) > 0.0:
            self._flight.submit(request)
            time.sleep(min(STEER_EVERY_S / self._speed, left_s))
        if state := self.state:
            self._target_m = (*state.position_m[:2], max(state.height_m, MIN_HEIGHT_M))

    def land(self, home: bool = False) -> None:
        """On the nearest clear spot, or back on the site's landing spot, and disarm."""
        self._flying_at()
        self._carry_out(Land(home=home), None)

    def result(self) -> dict[str, Any]:
        """What `autopilot fly --json` prints."""
        return self._flight.result()

    def close(self) -> None:
        self._flight.close()

    def _flying_at(self) -> Point:
        if self._target_m is None or self.status.outcome or self._flight.over:
            raise FlightFailed(self._flight.failure or "the vehicle is not flying: call takeoff() first")
        return self._target_m

    def _carry_out(self, request: Request, end_m: Point | None) -> None:
        flight = self._flight
        flight.submit(request)
        self._target_m = end_m
        while not flight.done:
            flight.wait()
        if flight.failure or flight.over:
            raise FlightFailed(flight.failure or "the connection is closed")
