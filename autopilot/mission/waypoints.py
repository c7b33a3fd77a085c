"""Reads a path file."""

import re
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from autopilot.mission.sheet import Sheet, open_sheet
from autopilot.mission.site import looks_like_degrees

COLUMNS = ("t", "north", "east", "up")
YAW_COLUMN = "yaw_deg"
MAX_BYTES = 50 << 20
MIN_HEIGHT_M = 1.0
MAX_NUMBER = 1e10  # lets a Unix time through
MIN_STEP_S = 1e-9  # between two rows: no slope overflows

_COMMENT = re.compile(r"#(?![^\W\d]|#)")  # not a spreadsheet's #VALUE! or ####


def read_waypoints(path: Path) -> NDArray[np.float64]:
    """Rows of t, north, east, up and, if the file has it, yaw_deg."""
    with open_sheet(path, COLUMNS, MAX_BYTES) as sheet:
        columns = _columns(sheet)
        sheet = _without_comments(sheet, starts_with_number=0 in columns)
        waypoints = sheet.numbers(columns, MAX_NUMBER)
        if len(waypoints) < 2:
            raise ValueError("a path needs at least two rows")
        if (stalled := np.diff(waypoints[:, 0]) < MIN_STEP_S).any():
            line = sheet.row(int(stalled.argmax()) + 1)[0]
            raise ValueError(f"line {line}: t must be later than in the row before")
        if (low := waypoints[:, 3] < MIN_HEIGHT_M).any():
            raise ValueError(
                f"line {sheet.row(int(low.argmax()))[0]}: up must be at least {MIN_HEIGHT_M:g} m; "
                "take-off and landing are added for you"
            )
        if looks_like_degrees(waypoints[:, 1:3]):
            raise ValueError("north and east look like degrees; give metres from the take-off point")
    return waypoints


def _without_comments(sheet: Sheet, starts_with_number: bool) -> Sheet:
    """Those that have all the columns, as a waypoint has that is commented out."""
    if starts_with_number:
        return sheet.without(_COMMENT)
    for line, cells in sheet.rows("#"):
        if cells[0].startswith("#"):
            raise ValueError(f"line {line}: this may be a waypoint or a comment; remove the # or the row")
    return sheet


def _columns(sheet: Sheet) -> list[int]:
    names = [name.lower() for name in sheet.names]
    wanted = COLUMNS + (YAW_COLUMN,) * (YAW_COLUMN in names)
    for name in names:
        if name in wanted and names.count(name) > 1:  # even if their case differs: a vehicle will fly this
            raise ValueError(f"line {sheet.header_line}: there are two columns {name!r}")
        if name not in wanted and name.startswith(("yaw", "heading")):  # other columns are remarks
            raise ValueError(f"line {sheet.header_line}: the column {name!r} must be called {YAW_COLUMN}")
    return [names.index(name) for name in wanted]
