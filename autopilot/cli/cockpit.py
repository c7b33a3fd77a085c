"""The options that open a cockpit, for the commands that have one."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

from autopilot.cli.options import Command, checked, given
from autopilot.errors import BadInput
from autopilot.storage import kept_folder

if TYPE_CHECKING:
    import socket

SERVER_OPTIONS = ("listen", "camera", "camera_fov_deg", "new_code")

pilot_timeout = click.option(
    "--pilot-timeout",
    "pilot_timeout_s",
    type=float,
    default=60.0,
    show_default=True,
    help="Seconds that it holds with nobody at the cockpit's sticks, before it comes home.",
)


def options(text: str) -> Callable[[Command], Command]:
    """`--cockpit`, with this help, and those that go with it."""

    def decorate(command: Command) -> Command:
        for option in (
            click.option(
                "--new-code", is_flag=True, help="Draw a new pairing code, and unpair every browser."
            ),
            click.option(
                "--camera-fov",
                "camera_fov_deg",
                type=float,
                default=90.0,
                show_default=True,
                help="Degrees from side to side.",
            ),
            click.option("--camera", metavar="URL", help="The drone's MJPEG stream."),
            click.option(
                "--listen",
                default="localhost:8420",
                show_default=True,
                metavar="HOST[:PORT]",
                help="The cockpit's address. 0.0.0.0 serves the network, over HTTPS.",
            ),
            click.option("--cockpit/--no-cockpit", help=text),
        ):
            command = option(command)
        return command

    return decorate


def take(values: dict[str, Any]) -> dict[str, Any] | None:
    """Takes the server's options out of a command's. None without `--cockpit`."""
    taken = {name: values.pop(name) for name in SERVER_OPTIONS}
    if values.pop("cockpit"):
        return taken
    if flags := given(*SERVER_OPTIONS, "pilot_timeout_s"):
        raise BadInput(f"{flags[0]} needs --cockpit")
    values.pop("pilot_timeout_s", None)
    return None


@contextmanager
def opened(values: dict[str, Any] | None, **more: Any) -> "Iterator[socket.socket | None]":
    """Serves the page, says where, and gives the line for the flight."""
    if values is None:
        yield None
        return
    from autopilot.cli.output import notes
    from autopilot.cockpit.host import Cockpit
    from autopilot.cockpit.options import Options

    new_code, folder = values.pop("new_code"), kept_folder("cockpit")
    with Cockpit(checked(Options, values | more | {"folder": folder}), new_code) as cockpit:
        for line in cockpit.directions():
            notes.print(line, style="bold", soft_wrap=True)
        yield cockpit.line
