"""The configuration file: one vehicle's usual options, for the commands that talk to it."""

from pathlib import Path

import click

from autopilot.cli.options import FILE
from autopilot.errors import BadInput

# What describes a vehicle and its place. Nothing here can arm it or choose what it flies.
KEYS = (
    *("url", "timeout", "vehicle_id", "system_id", "signing_key"),
    *("site", "controller", "excitation", "out", "name", "knowledge", "remember"),
    *("cockpit", "listen", "camera", "camera_fov", "height", "pilot_timeout"),
    *("standby", "recordings_mb"),
)


def _load(context: click.Context, _option: click.Parameter, path: Path | None) -> None:
    if path is None:
        return
    from autopilot.mission.files import read_toml

    options = {option.opts[0].lstrip("-").replace("-", "_"): option for option in context.command.params}
    context.default_map = {}
    for spelling, value in read_toml(path).items():
        if (key := spelling.replace("-", "_")) not in KEYS:
            raise BadInput(f"{path}: {spelling}: unknown key; there are {', '.join(KEYS)}")
        if isinstance(value, list | dict):
            raise BadInput(f"{path}: {spelling}: expected a single value")
        if option := options.get(key):
            if option.name in context.default_map:
                raise BadInput(f"{path}: {spelling}: given twice")
            try:
                text = str(path.parent / Path(str(value)).expanduser() if option.type is FILE else value)
                context.default_map[option.name] = option.type.convert(text, None, None)
            except (click.BadParameter, RuntimeError, ValueError) as error:  # also ~nobody, and a NUL
                raise BadInput(f"{path}: {spelling}: {error}") from error


option = click.option(
    "--config",
    type=FILE,
    metavar="FILE",
    is_eager=True,
    expose_value=False,
    callback=_load,
    help="TOML with this vehicle's usual options, and its URL.",
)
