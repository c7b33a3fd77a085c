"""Reads the files that users write, and turns every fault in them into one line."""

import os
import re
import stat
import tomllib
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from autopilot.errors import BadInput

MAX_TOML_BYTES = 1 << 20
MAX_KEY_PARTS = 32  # tomllib's time and memory grow with their square
DAMAGED = "\N{REPLACEMENT CHARACTER}"  # what `read_text` makes of a letter in another encoding

_LONG_KEY = re.compile(rf"""(?:\.[ \t]*(?:[\w-]+|'[^'\n]*'|"(?:[^"\\\n]|\\.)*")[ \t]*){{{MAX_KEY_PARTS}}}""")
_PLACE = re.compile(r"at line (\d+), column (\d+)\)$")

Checked = TypeVar("Checked", bound=BaseModel)


class Table(BaseModel):
    """Checked, unchangeable settings."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, ser_json_bytes="base64", val_json_bytes="base64"
    )


def read_text(path: Path, max_bytes: int) -> str:
    """Of a file or a pipe. Whoever uses a letter beyond ASCII has to refuse DAMAGED."""
    try:
        if stat.S_ISCHR(path.stat().st_mode):  # even opening a serial port can reset what is on it
            raise BadInput(f"{path}: a device, not a file")
        # So a pipe that nobody writes to is empty, and not a wait without end.
        with open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK)) as file:
            os.set_blocking(file.fileno(), True)
            data = file.read(max_bytes + 1)
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from error
    if len(data) > max_bytes:
        raise BadInput(f"{path}: larger than the limit of {max_bytes >> 20} MB")
    if b"\0" in data:
        raise BadInput(f"{path}: not UTF-8 text; save it as UTF-8")
    return data.decode("utf-8-sig", errors="replace")


def read_toml(path: Path, may_be_empty: bool = False) -> dict[str, Any]:
    """An empty file is what a failed copy leaves, and every default would then apply unnoticed."""
    text = read_text(path, MAX_TOML_BYTES)
    if not (may_be_empty or text.strip()):
        raise BadInput(f"{path}: empty file")
    if _LONG_KEY.search(text):
        raise BadInput(f"{path}: a key has more than the limit of {MAX_KEY_PARTS} parts")
    try:
        values = tomllib.loads(text)
        is_damaged = DAMAGED in repr(values)  # in a comment it does no harm
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{path}: not valid TOML: {error}{_culprit(text, str(error))}") from error
    if is_damaged:
        raise BadInput(f"{path}: not UTF-8 text; save it as UTF-8")
    return values


def _culprit(text: str, complaint: str) -> str:
    """A no-break space or a curly quote looks right in an editor. The whole line might hold a password."""
    if not (place := _PLACE.search(complaint)):
        return ""
    letter = text.split("\n")[int(place[1]) - 1][int(place[2]) - 1 :][:1]
    return f", at {letter!r}" if letter else ""


def checked(model: type[Checked], values: dict[str, Any], source: object) -> Checked:
    """The values as a model, or BadInput that names the source and the first wrong key."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        fault = error.errors()[0]
        key = ".".join(str(part + 1 if isinstance(part, int) else part) for part in fault["loc"])
        reason = (
            "unknown key"
            if fault["type"] == "extra_forbidden"
            else fault["msg"].removeprefix("Value error, ")
        )
        raise BadInput(": ".join(filter(None, (str(source), key, reason)))) from error
