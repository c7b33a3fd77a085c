"""All that goes into the loop besides telemetry and time: its settings, and requests."""

from typing import Annotated, Literal, TypeAlias

from pydantic import Field, TypeAdapter

from autopilot.mission.files import Table
from autopilot.mission.knowledge import Knowledge
from autopilot.mission.paths import FlightPath
from autopilot.mission.site import Metres, Site
from autopilot.mission.waypoints import MIN_HEIGHT_M

Height = Annotated[float, Field(ge=MIN_HEIGHT_M, le=1000.0)]
Speed = Annotated[float, Field(ge=-50.0, le=50.0)]
SystemId = Annotated[int, Field(ge=1, le=255)]


class Settings(Table):
    controller: Literal["learned", "firmware"] = "learned"
    excitation: bool = True
    guard: bool = True  # off only in trials, to show what it prevents
    watch_only: bool = False
    # Only for a pilot with no transmitter: how long it holds for them before it comes home.
    pilot_timeout_s: float | None = Field(default=None, ge=1.0, le=3600.0)
    site: Site = Site()
    vehicle_id: SystemId | None = None  # by default, the only vehicle on the link
    system_id: SystemId | None = None  # ours; by default, the vehicle's
    baud: int | None = None  # of a serial link
    timeout_s: float = Field(default=10.0, gt=0.0)  # for the first heartbeat
    speed: float = Field(
        default=1.0, ge=0.1, le=20.0
    )  # of the vehicle's clock against ours: 1 unless it is simulated

    @property
    def has_cockpit(self) -> bool:
        """Whether a pilot relies on us for what a transmitter would do."""
        return self.pilot_timeout_s is not None


class TakeOff(Table):
    kind: Literal["take_off"] = "take_off"
    height_m: Height
    arm: bool  # otherwise wait for the pilot to


class GoTo(Table):
    kind: Literal["go_to"] = "go_to"
    north: Metres
    east: Metres
    up: Height


class Follow(Table):
    kind: Literal["follow"] = "follow"
    path: FlightPath


class Land(Table):
    """Stop, and land on the nearest clear spot."""

    kind: Literal["land"] = "land"
    home: bool = False  # first fly back to the site's landing spot
    interrupt: str | None = None  # why it may not wait for the requests before it
    final: bool = False  # a Hold only puts it off


class Steer(Table):
    """A pilot's wish, which holds for a moment. It is obeyed while there is nothing else to do."""

    kind: Literal["steer"] = "steer"
    north_mps: Speed = 0.0
    east_mps: Speed = 0.0
    forward_mps: Speed = 0.0  # these two turn with the nose, and add to those above
    right_mps: Speed = 0.0
    up_mps: Speed = 0.0
    yaw_dps: float = Field(default=0.0, ge=-360.0, le=360.0)


class Hold(Table):
    """Give up whatever is under way, and stay in the air."""

    kind: Literal["hold"] = "hold"


class StopMotors(Table):
    """At once, even in the air."""

    kind: Literal["stop_motors"] = "stop_motors"


Task: TypeAlias = TakeOff | GoTo | Follow | Land | Hold | StopMotors
Request: TypeAlias = Task | Steer | Knowledge
REQUEST: TypeAdapter[Request] = TypeAdapter(Annotated[Request, Field(discriminator="kind")])
