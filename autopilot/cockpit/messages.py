"""All that a page may say. Its times are on the server's clock, as the page reckons that from our stamps."""

from typing import Annotated, Literal, TypeAlias

from pydantic import ConfigDict, Field, TypeAdapter

from autopilot.mission.files import Table

MAX_BYTES = 1024

Axis = Annotated[float, Field(ge=-1.0, le=1.0)]
Metres = Annotated[float, Field(ge=-1e4, le=1e4)]
Secret = Annotated[str, Field(max_length=64)]
Command: TypeAlias = Literal["take_off", "hold", "land", "home", "ask_stop", "cancel_stop", "stop"]


class Said(Table):
    model_config = ConfigDict(strict=True)

    sequence: int = Field(ge=0)  # rises with every message of a connection


class Pair(Said):
    kind: Literal["pair"]
    code: Secret = ""
    token: Secret = ""  # from an earlier pairing


class Input(Said):
    kind: Literal["input"]
    sent_s: float
    device: Literal["keyboard", "touch", "gamepad", "headset"]
    plugged: int  # changes whenever a device comes or goes
    read_s: float  # when the device was last read
    seen_s: float  # the stamp of the newest news that has been drawn
    video_s: float | None  # that of the camera's frame on show; None in a view without the camera
    grip: bool
    sticks: tuple[Axis, Axis, Axis, Axis]  # forward, right, up, turn right
    tracked: bool = True  # the headset is worn, and no pose is a guess
    poses_m: list[tuple[Metres, Metres, Metres]] = Field(default=[], max_length=3)  # head and hands


class Order(Said):
    kind: Literal["order"]
    sent_s: float
    command: Command


SAID: TypeAdapter[Pair | Input | Order] = TypeAdapter(
    Annotated[Pair | Input | Order, Field(discriminator="kind")]
)
