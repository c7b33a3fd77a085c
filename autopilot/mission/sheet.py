"""Reads a table of numbers from CSV, as people and spreadsheets save it."""

import csv
import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import islice, product
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from autopilot.errors import BadInput
from autopilot.mission.files import DAMAGED, read_text
from autopilot.mission.rows import (
    CELL_END,
    NUMERIC,
    ROW_END,
    Block,
    Row,
    checked_lines,
    first_lines,
    in_blocks,
    read_blocks,
    read_rows,
)

DELIMITERS = ",;\t|"
MAX_TITLE_LINES = 50
GLANCE_CHARACTERS = 1000  # of a line, to tell whether it has numbers

_MAYBE_THOUSANDS = re.compile(r"[+\-\u2212]?[1-9]\d{0,2}[.,]\d{3}")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([.,\s'\u2019])\d{3}(\1\d{3})*(?!\d)")


@dataclass(frozen=True)
class Sheet:
    """Faults are ValueErrors that name their line."""

    header_line: int
    delimiter: str
    names: list[str]
    blocks: list[Block]

    def __len__(self) -> int:
        return sum(len(block.lines) for block in self.blocks)

    def row(self, index: int) -> Row:
        for block in self.blocks:
            if index < len(block.lines):
                return next(islice(block.rows(), index, None))
            index -= len(block.lines)
        raise IndexError("no such row")

    def rows(self, mentioning: str = "") -> Iterator[Row]:
        """All that have this text in a cell, and perhaps others."""
        return (row for block in self.blocks if mentioning in block.text for row in block.rows())

    def without(self, comment: re.Pattern[str]) -> "Sheet":
        """Drops the rows whose first cell starts with this pattern, which has a # in it."""
        blocks = list[Block]()
        for block in self.blocks:
            kept = (row for row in block.rows() if not comment.match(row[1][0]))
            blocks += in_blocks(kept) if "#" in block.text else [block]
        return replace(self, blocks=blocks)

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
        for block in self.blocks:
            if not found.issuperset(range(block.most_cells)):
                for _, cells in block.rows():
                    found.update(
                        i for i, cell in enumerate(cells) if i not in found and NUMERIC.fullmatch(cell)
                    )
        return found

    def numbers(
        self, columns: Sequence[int], limit: float, decimal: str | None = None
    ) -> NDArray[np.float64]:
        """(rows, columns), all below `limit`. Thousands may be grouped only if the decimal mark is given."""
        width, last = _width(self.names), max(columns)
        uneven = (block for block in self.blocks if block.fewest_cells <= last or block.most_cells > width)
        for line, cells in (row for block in uneven for row in block.rows()):
            if len(cells) <= last or any(cells[width:]):
                raise ValueError(f"line {line}: expected {width} values, found {sum(map(bool, cells))}")
        if self.delimiter == "," and decimal != ".":
            self._refuse_split_number(last + 1)
        if decimal is None:
            self._check_decimal_mark(columns)
        table, start = np.empty((len(self), len(columns))), 0
        for block in self.blocks:
            table[start : start + len(block.lines)] = _numbers(block, columns, limit, decimal)
            start += len(block.lines)
        return table

    def rounding(self, column: int, decimal: str | None = None) -> float:
        """The most that rounding to the digits written can have moved the sum of a column of `numbers`."""
        return sum(_half_unit(_plain(cells[column], decimal)) for _, cells in self.rows())

    def _refuse_split_number(self, spare: int) -> None:
        """A bare decimal comma moves the rest of its row on, unnoticed if there is a column to spare."""
        shortest = min((block.fewest_cells for block in self.blocks), default=0)
        for line, cells in (
            row for block in self.blocks if block.most_cells > shortest for row in block.rows()
        ):
            if len(cells) > shortest and NUMERIC.fullmatch(cells[spare]):
                raise AmbiguousNumber(
                    f"line {line}: a decimal comma may have split a number, since this row has more values "
                    "than others; use decimal points, and as many commas in every row"
                )

    def _check_decimal_mark(self, columns: Sequence[int]) -> None:
        """A comma or a point counts as a decimal mark, unless it might group thousands."""

        def marked(mark: str) -> Iterator[tuple[int, str]]:
            return ((line, cells[i]) for line, cells in self.rows(mark) for i in columns if mark in cells[i])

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
        sheet = _parse(checked_lines(text), required)
        del text  # as large as the sheet
        yield sheet
    except (ValueError, csv.Error) as error:
        raise BadInput(f"{path}: {error}") from error


def _parse(text: str, required: Sequence[str]) -> Sheet:
    header_line, delimiter, names = _header(first_lines(text, 2 * MAX_TITLE_LINES), required)
    blocks = read_blocks(text, header_line, delimiter, _width(names), numbers=max(len(required), 2))
    return Sheet(header_line, delimiter, names, list(blocks))


def _width(names: list[str]) -> int:
    return max((i + 1 for i, name in enumerate(names) if name), default=0)


def _header(top: list[str], required: Sequence[str]) -> tuple[int, str, list[str]]:
    """A title may mention the columns too, so a row with numbers under it is preferred."""
    wanted = {name.lower() for name in required}
    matches, hint, glances = [], "", [line[:GLANCE_CHARACTERS] for line in top]
    for (index, line), delimiter in product(enumerate(top[:MAX_TITLE_LINES]), DELIMITERS):
        row = next(csv.reader([line.lstrip("#")], delimiter=delimiter, skipinitialspace=True), [])
        names = [cell.strip() for cell in row]
        _, below = next(read_rows(glances[index + 1 :], index + 1, delimiter, _width(names)), (0, ()))
        heads_numbers = sum(map(bool, names)) > 1 and any(map(NUMERIC.fullmatch, below))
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


def _numbers(block: Block, columns: Sequence[int], limit: float, decimal: str | None) -> NDArray[np.float64]:
    """NumPy reads a part of what `_number` does, to the same bits. That gets the rest, and any fault."""
    if decimal is None:
        with suppress(ValueError):
            rows = _plain(block.text, None).split(ROW_END)
            table = np.loadtxt(rows, delimiter=CELL_END, comments=None, usecols=columns, ndmin=2)
            if np.abs(table).max() < limit:
                return table
    return np.array(
        [[_number(cells[i], line, limit, decimal) for i in columns] for line, cells in block.rows()]
    )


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
