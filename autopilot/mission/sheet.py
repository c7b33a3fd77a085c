"""Reads a table of numbers from CSV, as people and spreadsheets save it."""

import csv
import io
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice, product
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from autopilot.errors import BadInput
from autopilot.mission.files import DAMAGED, read_text

DELIMITERS = ",;\t|"
MAX_TITLE_LINES = 50
MAX_LINES, MAX_LINE_CHARACTERS = 5_000_000, 1_000_000
GLANCE_CHARACTERS = 1000  # of a line, to tell whether it has numbers

_COMMENT = re.compile(r"#(\s|$)")  # not a spreadsheet's #VALUE!
# Also $5 and 12 %, but not A1, 2024-01-05 or 5.1.2024.
_NUMERIC = re.compile(r"(?!\d\d?\.\d\d?\.\d)\W*\d[\d\s.,'\u2019]*+([eE][+-]?\d+)?\W*")
_MAYBE_THOUSANDS = re.compile(r"[+\-\u2212]?[1-9]\d{0,2}[.,]\d{3}")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([.,\s'\u2019])\d{3}(\1\d{3})*(?!\d)")

Row = tuple[int, tuple[str, ...]]  # the line number, and the cells


@dataclass(frozen=True)
class Sheet:
    """Faults are ValueErrors that name their line."""

    header_line: int
    delimiter: str
    names: list[str]
    rows: list[Row]

    def column(self, name: str) -> int:
        """Case counts only where it tells two columns apart."""
        found = [i for i, own in enumerate(self.names) if own.lower() == name.lower()]
        found = [i for i in found if self.names[i] == name] or found
        _refuse_damaged([name], [self.names[i] for i in found] or self.names)
        if len(found) > 1:
            raise ValueError(f"line {self.header_line}: there are two columns {name!r}")
        if not found:
            raise ValueError(f"no column {name!r}; the columns are {_listed(self.names)}")
        return found[0]

    def columns_with_numbers(self) -> set[int]:
        found = set[int]()
        for _, cells in self.rows:
            for i, cell in enumerate(cells):
                if i not in found and _NUMERIC.fullmatch(cell):
                    found.add(i)
        return found

    def numbers(
        self, columns: Sequence[int], limit: float, decimal: str | None = None
    ) -> NDArray[np.float64]:
        """(rows, columns), all below `limit`. Thousands may be grouped only if the decimal mark is given."""
        width, last = _width(self.names), max(columns)
        for line, cells in self.rows:
            if len(cells) <= last or any(cells[width:]):
                raise ValueError(f"line {line}: expected {width} values, found {sum(map(bool, cells))}")
        if self.delimiter == "," and decimal != ".":
            self._refuse_split_number(last + 1)
        if decimal is None:
            self._check_decimal_mark(columns)
        values = (_number(cells[i], line, limit, decimal) for line, cells in self.rows for i in columns)
        return np.fromiter(values, np.float64).reshape(-1, len(columns))

    def rounding(self, column: int, decimal: str | None = None) -> float:
        """The most that rounding to the digits written can have moved the sum of a column of `numbers`."""
        return sum(_half_unit(_plain(cells[column], decimal)) for _, cells in self.rows)

    def _refuse_split_number(self, spare: int) -> None:
        """A bare decimal comma moves the rest of its row on, unnoticed if there is a column to spare."""
        shortest = min((len(cells) for _, cells in self.rows), default=0)
        for line, cells in self.rows:
            if len(cells) > shortest and _NUMERIC.fullmatch(cells[spare]):
                raise AmbiguousNumber(
                    f"line {line}: a decimal comma may have split a number, since this row has more values "
                    "than others; use decimal points, and as many commas in every row"
                )

    def _check_decimal_mark(self, columns: Sequence[int]) -> None:
        """A comma or a point counts as a decimal mark, unless it might group thousands."""

        def marked(mark: str) -> Iterator[tuple[int, str]]:
            return ((line, cells[i]) for line, cells in self.rows for i in columns if mark in cells[i])

        comma, point = (next(marked(mark), None) for mark in ",.")
        # Semicolons come from the countries that group thousands with a point.
        doubtful = comma or (point if self.delimiter == ";" else None)
        if doubtful and (
            (comma and point) or all(_MAYBE_THOUSANDS.fullmatch(c) for _, c in marked("," if comma else "."))
        ):
            line, cell = doubtful
            raise AmbiguousNumber(
                f"line {line}: {cell[:40]!r} is ambiguous; use one decimal mark and no thousands separators"
            )


class AmbiguousNumber(ValueError):
    """Only the decimal mark would tell what it means."""


@contextmanager
def open_sheet(path: Path, required: Sequence[str], max_bytes: int) -> Iterator[Sheet]:
    """The table under the row that names the required columns. A ValueError within becomes BadInput."""
    text = read_text(path, max_bytes)
    try:
        yield _parse(text, required)
    except (ValueError, csv.Error) as error:
        raise BadInput(f"{path}: {error}") from error


def _parse(text: str, required: Sequence[str]) -> Sheet:
    if not text.strip():
        raise ValueError("empty file")
    if max(map(text.count, "\r\n")) > MAX_LINES:
        raise ValueError(f"longer than the limit of {MAX_LINES:,} lines")
    lines = io.StringIO(text, newline=None).readlines()  # `splitlines` would also break within a remark
    if max(map(len, lines)) > MAX_LINE_CHARACTERS:
        raise ValueError(f"a line is longer than the limit of {MAX_LINE_CHARACTERS:,} characters")
    header_line, delimiter, names = _header(lines, required)
    records = _records(lines, header_line, delimiter, numbers=max(len(required), 2))
    return Sheet(header_line, delimiter, names, list(_rows(records, _width(names))))


def _width(names: list[str]) -> int:
    return max((i + 1 for i, name in enumerate(names) if name), default=0)


def _records(lines: list[str], skipped: int, delimiter: str, numbers: int | None = None) -> Iterator[Row]:
    """Each with the line on which it starts. With the `numbers` that a row has at least, none is lost."""
    reader = csv.reader(islice(lines, skipped, None), delimiter=delimiter, skipinitialspace=True)
    line = skipped + 1
    try:
        for record in reader:
            last = skipped + reader.line_num
            if numbers and last > line and any(_hides_row(cell, delimiter, numbers) for cell in record):
                raise ValueError(f"line {line}: a quotation mark is left open, and hides the rows after it")
            yield line, tuple(map(str.strip, record))
            line = last + 1
    except csv.Error as error:
        raise ValueError(f"line {line}: {error}; is a quotation mark left open?") from error


def _hides_row(cell: str, delimiter: str, numbers: int) -> bool:
    """A quoted cell may have several lines, but not as many separated numbers as a row."""
    parts = cell.replace("\n", delimiter).split(delimiter) if "\n" in cell and delimiter in cell else []
    return sum(bool(_NUMERIC.fullmatch(part)) for part in parts) >= numbers


def _rows(records: Iterable[Row], width: int) -> Iterator[Row]:
    """Without blank rows and comments. A row that has all `width` columns is no comment."""
    for line, cells in records:
        full = len(cells) >= width and any(cells[1:])
        if full or (any(cells) and not _COMMENT.match(cells[0])):
            yield line, cells


def _header(lines: list[str], required: Sequence[str]) -> tuple[int, str, list[str]]:
    """A title may mention the columns too, so a row with numbers under it is preferred."""
    top, wanted = lines[: 2 * MAX_TITLE_LINES], {name.lower() for name in required}
    matches, hint, glances = [], "", [line[:GLANCE_CHARACTERS] for line in top]
    for (index, line), delimiter in product(enumerate(top[:MAX_TITLE_LINES]), DELIMITERS):
        row = next(csv.reader([line.lstrip("#")], delimiter=delimiter, skipinitialspace=True), [])
        names = [cell.strip() for cell in row]
        _, below = next(_rows(_records(glances, index + 1, delimiter), _width(names)), (0, ()))
        heads_numbers = sum(map(bool, names)) > 1 and any(map(_NUMERIC.fullmatch, below))
        if wanted <= {name.lower() for name in names}:
            matches.append((index + 1, delimiter, names))
            if heads_numbers:
                return matches[-1]
        elif heads_numbers and not hint:
            hint = f"; line {index + 1} has {_listed(names)}"
    if not matches:
        _refuse_damaged(required, top)
        raise ValueError(
            f"no header row with the column{'s' * (len(required) > 1)} {','.join(required)}{hint}"
        )
    return max(matches, key=lambda match: sum(map(bool, match[2])))


def _refuse_damaged(wanted: Sequence[str], texts: Sequence[str]) -> None:
    """Another encoding spoils only the letters beyond ASCII."""
    if not all(map(str.isascii, wanted)) and any(DAMAGED in text for text in texts):
        raise ValueError("a column's name is not UTF-8 text; save it as UTF-8")


def _plain(cell: str, decimal: str | None) -> str:
    """As Python would write it; empty if it has the wrong decimal mark."""
    text = cell.replace("\N{MINUS SIGN}", "-")
    if decimal and (grouped := _GROUPED.match(text)) and grouped[1] != decimal:
        text = grouped[0].replace(grouped[1], "") + text[grouped.end() :]
    foreign_mark = decimal and ("," if decimal == "." else ".") in text
    return "" if foreign_mark else text.replace(",", ".")


def _half_unit(number: str) -> float:
    """Of the last digit: 0.005 for 1.50, and 50 for 1.2e3."""
    digits, _, exponent = number.lower().partition("e")
    return float(f"0.{'0' * len(digits.partition('.')[2])}5e{exponent or 0}")


def _number(cell: str, line: int, limit: float, decimal: str | None) -> float:
    try:
        value = float(_plain(cell, decimal))
    except ValueError:
        value = math.nan
    if not abs(value) < limit:
        raise ValueError(f"line {line}: {cell[:40]!r} is not a usable number")
    return value


def _listed(names: list[str]) -> str:
    return ", ".join(repr(name[:40]) for name in names[:20] if name)
