"""Fills in a template, and writes it as a report."""

from os import PathLike
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from autopilot.errors import BadInput
from autopilot.report.drawing import COLOURS


def write_page(path: str | PathLike[str], template: str, **values: Any) -> None:
    templates = Environment(
        loader=PackageLoader("autopilot.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = templates.get_template(template).render(colours=COLOURS, **values)
    try:
        # A log's file name need not be valid Unicode.
        Path(path).write_text(page, encoding="utf-8", errors="replace")
    except OSError as error:
        raise BadInput(f"{path}: cannot write the report: {error.strerror}") from error
