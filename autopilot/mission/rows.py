"""Splits CSV text into rows, and keeps them in blocks: an object for each cell takes 15 times the file."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, repeat
from typing import NamedTuple

MAX_LINES, MAX_LINE_CHARACTERS = 5_000_000, 1_000_000
BLOCK_CHARACTERS, BLOCK_ROWS = 1 << 16, 1000
CELL_END, ROW_END = "\0", "\r"  # `read_text` refuses the one, and `checked_lines` replaces the other

# Also $5 and 12 %, but not A1, 2024-01-05 or 5.1.2024.
NUMERIC = re.compile(r"(?!\d\d?\.\d\d?\.\d)\W*\d[\d\s.,'\u2019]*+([eE][+-]?\d+)?\W*")
_COMMENT = re.compile(r"#(\s|$)")  # not a spreadsheet's #VALUE!
_BLANK_ROW = re.compile(rf"{ROW_END}[\s{CELL_END}]*?{ROW_END}")

Row = tuple[int, tuple[str, ...]]  # the line number, and the cells


class Block(NamedTuple):
    """One or more rows."""

    lines: Sequence[int]
    text: str
    fewest_cells: int
    most_cells: int

    @classmethod
    def of_text(cls, lines: Sequence[int], text: str) -> "Block":
        counts = set(map(str.count, text.split(ROW_END), repeat(CELL_END)))
        return cls(lines, text, min(counts) + 1, max(counts) + 1)

    def rows(self) -> Iterator[Row]:
        for line, row in zip(self.lines, self.text.split(ROW_END)):
            yield line, tuple(map(str.strip, row.split(CELL_END)))


def in_blocks(rows: Iterator[Row]) -> Iterator[Block]:
    while batch := list(islice(rows, BLOCK_ROWS)):
        lines, cells = zip(*batch)
        yield Block.of_text(lines, ROW_END.join(map(CELL_END.join, cells)))


def checked_lines(text: str) -> str:
    """Within the limits, and with one kind of line end."""
    if not text or text.isspace():
        raise ValueError("empty file")
    if max(map(text.count, "\r\n")) > MAX_LINES:
        raise ValueError(f"longer than the limit of {MAX_LINES:,} lines")
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    long_pieces = (piece for piece in _pieces(text) if len(piece) > MAX_LINE_CHARACTERS)
    if any(len(line) > MAX_LINE_CHARACTERS for line in _lines(long_pieces)):
        raise ValueError(f"a line is longer than the limit of {MAX_LINE_CHARACTERS:,} characters")
    return text


def first_lines(text: str, count: int) -> list[str]:
    return list(islice(_lines(_pieces(text)), count))


def read_blocks(text: str, skipped: int, delimiter: str, width: int, numbers: int) -> Iterator[Block]:
    """What `read_rows` gives after the skipped lines. A piece that needs none of its care is kept whole."""
    pieces = _pieces(text, sum(map(len, first_lines(text, skipped))))
    for piece in pieces:
        plain = piece.removesuffix("\n").replace("\n", ROW_END).replace(delimiter, CELL_END)
        count = plain.count(ROW_END) + 1
        if '"' in piece:  # a quoted cell may run on into any later piece
            yield from in_blocks(
                read_rows(_lines(chain([piece], pieces)), skipped, delimiter, width, numbers)
            )
        elif (
            "#" in piece
            or len(piece) > csv.field_size_limit()
            or _BLANK_ROW.search(ROW_END + plain + ROW_END)
        ):
            yield from in_blocks(read_rows(_lines([piece]), skipped, delimiter, width))
        else:
            yield Block.of_text(range(skipped + 1, skipped + 1 + count), plain)
        skipped += count


def read_rows(
    lines: Iterable[str], skipped: int, delimiter: str, width: int, numbers: int | None = None
) -> Iterator[Row]:
    """Each with the line on which it starts. With the `numbers` that a row has at least, none is lost.

    Blank rows and comments are left out. A row that has all `width` columns is no comment.
    """
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    line = skipped + 1
    try:
        for record in reader:
            last = skipped + reader.line_num
            if numbers and last > line and any(_hides_row(cell, delimiter, numbers) for cell in record):
                raise ValueError(f"line {line}: a quotation mark is left open, and hides the rows after it")
            cells = tuple(map(str.strip, record))
            if (len(cells) >= width and any(cells[1:])) or (any(cells) and not _COMMENT.match(cells[0])):
                yield line, cells
            line = last + 1
    except csv.Error as error:
        raise ValueError(f"line {line}: {error}; is a quotation mark left open?") from error


def _hides_row(cell: str, delimiter: str, numbers: int) -> bool:
    """A quoted cell may have several lines, but not as many separated numbers as a row."""
    parts = cell.replace("\n", delimiter).split(delimiter) if "\n" in cell and delimiter in cell else []
    return sum(bool(NUMERIC.fullmatch(part)) for part in parts) >= numbers


def _pieces(text: str, start: int = 0) -> Iterator[str]:
    """Of whole lines."""
    while start < len(text):
        end = text.find("\n", start + BLOCK_CHARACTERS) + 1 or len(text)
        yield text[start:end]
        start = end


def _lines(pieces: Iterable[str]) -> Iterator[str]:
    """`splitlines` would also break within a remark."""
    return chain.from_iterable(map(io.StringIO, pieces))
