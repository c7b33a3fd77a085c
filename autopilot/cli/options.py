"""Options that several commands share."""

import math
from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click
from click.core import ParameterSource

from autopilot.errors import BadInput

if TYPE_CHECKING:
    from autopilot.drivers.shelf import Shelf
    from autopilot.mission.files import Checked

Command = TypeVar("Command", bound=Callable[..., Any])

URL_FORMS = "URL is udpin:HOST:PORT, udpout:HOST:PORT, tcp:HOST:PORT or /dev/NAME,BAUD."


class File(click.Path):
    """Click's lets a path through that cannot even be looked for, as in a folder of another user."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            with suppress(FileNotFoundError):
                Path(value).stat()
        except OSError as error:
            self.fail(f"{value}: {error.strerror}", param, ctx)
        return super().convert(value, param, ctx)


FILE = File(path_type=Path)


class Range(click.FloatRange):
    """Click's lets NaN through."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if math.isnan(number := super().convert(value, param, ctx)):
            self.fail(f"{value} is not a number.", param, ctx)
        return number


def need_folder(path: Path) -> None:
    if not path.parent.is_dir():
        raise BadInput(f"cannot write {path}: there is no folder {path.parent}")


def need_reports() -> None:
    if not find_spec("matplotlib"):
        raise BadInput("a board's bundle cannot draw reports: run this on a computer with a full install")


def _writable_report(_context: click.Context, _option: click.Parameter, path: Path | None) -> Path | None:
    """Refused before any work is done, and never at the cost of a log."""
    if path and path.exists() and path.suffix.lower() not in (".html", ".htm"):
        raise BadInput(f"{path} exists and is not an HTML file, so a report will not replace it")
    if path:
        need_folder(path)
        need_reports()
    return path


def given(*names: str) -> list[str]:
    """The flags of those of these options that are on the command line."""
    context = click.get_current_context()
    return [
        option.opts[0]
        for option in context.command.params
        if option.name in names and context.get_parameter_source(option.name) == ParameterSource.COMMANDLINE
    ]


def checked(model: "type[Checked]", values: dict[str, Any]) -> "Checked":
    """A wrong value is named by its flag."""
    from autopilot.mission import files

    try:
        return files.checked(model, values, "")
    except BadInput as error:
        key, colon, reason = str(error).partition(": ")
        flags = {option.name: option.opts[0] for option in click.get_current_context().command.params}
        raise BadInput(flags.get(key, key) + colon + reason) from error


as_json = click.option("--json", "as_json", is_flag=True, help="Print the result as one JSON object.")
controller = click.option(
    "--controller",
    type=click.Choice(["learned", "firmware"]),
    default="learned",
    show_default=True,
    help="The best loop that may be used.",
)
excitation = click.option(
    "--excitation/--no-excitation", default=True, help="Whether to sway gently after take-off, to learn."
)
firmware = click.option(
    "--firmware", type=click.Choice(["px4", "px4-legacy", "ardupilot"]), help="The simulator's personality."
)
report = click.option(
    "--report",
    type=FILE,
    metavar="FILE",
    callback=_writable_report,
    help="Write a self-contained HTML report.",
)
site = click.option("--site", type=FILE, metavar="FILE", help="TOML with the fence, ceiling and obstacles.")
recordings = click.option(
    "--out", type=FILE, default="flights", show_default=True, metavar="DIR", help="Where to record."
)
name = click.option("--name", help="The vehicle's, for its saved knowledge.  [default: its hardware id]")
knowledge = click.option(
    "--knowledge",
    type=FILE,
    metavar="DIR",
    help="Where knowledge is saved.  [default: ~/.config/autopilot-learner/knowledge]",
)
remember = click.option(
    "--remember/--no-remember", default=True, help="Whether to start from saved knowledge, and add to it."
)


def height(text: str) -> Callable[[Command], Command]:
    return click.option(
        "--height", "height_m", type=float, default=5.0, show_default=True, help=f"{text}, in metres."
    )


def keeping(command: Command) -> Command:
    """Where a live flight's recording and knowledge go."""
    return recordings(name(knowledge(remember(command))))


def take_shelf(values: dict[str, Any]) -> "Shelf | None":
    """Takes the options for saved knowledge out of a command's. None with `--no-remember`."""
    from autopilot.drivers.shelf import Shelf

    folder, vehicle_name = values.pop("knowledge"), values.pop("name")
    return Shelf.open(folder, vehicle_name) if values.pop("remember") else None


def link(command: Command) -> Command:
    """The vehicle's URL, and how to reach it."""
    for option in (
        click.option(
            "--speed",
            type=float,
            default=1.0,
            help="For a simulator that runs this much faster than real time.",
        ),
        click.option(
            "--signing-key",
            type=FILE,
            metavar="FILE",
            help="Holds the passphrase, or the key in hexadecimal.",
        ),
        click.option("--system-id", type=int, help="Our MAVLink system id.  [default: the vehicle's]"),
        click.option("--vehicle-id", type=int, help="The vehicle's system id, if the link has several."),
        click.option(
            "--timeout",
            "timeout_s",
            type=float,
            default=10.0,
            show_default=True,
            help="Seconds to wait for a heartbeat.",
        ),
        click.argument("url"),
    ):
        command = option(command)
    return command
