"""ArduPilot's DataFlash format, binary and text, as tables of columns.

pymavlink says what a format's letters mean. Its own readers stop for good at the first damaged message,
or end the process, so the messages are found here.
"""

import csv
import math
from array import array
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from pymavlink.DFReader import FORMAT_TO_STRUCT

from kernels.jit import kernel

HEAD_1, HEAD_2, FMT = 0xA3, 0x95, 0x80
HEADER_BYTES, FMT_BYTES = 3, 89
BINARY_MAGIC, TEXT_MAGIC = bytes((HEAD_1, HEAD_2, FMT)), b"FMT,"
TEXT_LETTERS = "nNZM"  # a mode is a name in a text log
PLACE = "#"  # the column that says where in the file each row was
MAX_LINE_CHARACTERS = 4096
MAX_LAYOUTS = 8  # of one message in one file. Joined logs of different versions have several

Table: TypeAlias = dict[str, NDArray[Any]]
Bytes: TypeAlias = NDArray[np.uint8]

_FMT_ROW = np.dtype([("id", "u1"), ("length", "u1"), ("name", "S4"), ("letters", "S16"), ("columns", "S64")])


class Layout(NamedTuple):
    name: str
    letters: str
    columns: tuple[str, ...]


def read_binary(path: Path, names: Collection[str]) -> dict[str, Table]:
    """The messages with these names. Text is bytes, and numbers are scaled as their letters say."""
    data = np.asarray(np.memmap(path, np.uint8, "r"))
    wanted = np.frombuffer(b"".join(name.encode().ljust(4, b"\0") for name in names), np.uint8).reshape(-1, 4)
    places = np.empty((_index(data, wanted, np.empty((0, 2), np.int64)), 2), np.int64)
    _index(data, wanted, places)
    definitions, owners = np.unique(places[:, 1], return_inverse=True)
    distinct, same = np.unique(_rows(data, definitions, _FMT_ROW), return_inverse=True)
    owners, parts = same[owners], defaultdict[str, list[Table]](list)
    for number in np.argsort(-np.bincount(owners)):
        _, length, *texts = distinct[number].item()
        name, letters, columns = (text.partition(b"\0")[0].decode("ascii", "replace") for text in texts)
        layout = Layout(name, letters, tuple(columns.split(",")))
        if len(parts[name]) < MAX_LAYOUTS and _is_sound(layout):
            codes = [FORMAT_TO_STRUCT[letter][0] for letter in letters]
            row = np.dtype(
                [(c, f"S{k[:-1]}" if k[-1] == "s" else f"<{k}") for c, k in zip(layout.columns, codes)]
            )
            if row.itemsize == length - HEADER_BYTES:
                starts = places[owners == number, 0]
                rows, scales = _rows(data, starts, row), [FORMAT_TO_STRUCT[letter][1] for letter in letters]
                table = {c: rows[c] * scale if scale else rows[c] for c, scale in zip(layout.columns, scales)}
                parts[name].append(table | {PLACE: starts})
    return {name: _joined(tables) for name, tables in parts.items() if tables}


def read_text(path: Path, names: Collection[str]) -> dict[str, Table]:
    """As `read_binary`. A line that is damaged or cut off is left out."""
    layouts: dict[str, Layout] = {}
    numbers: dict[Layout, array[float]] = defaultdict(lambda: array("d"))
    texts: dict[Layout, list[list[str]]] = defaultdict(list)
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        lines = iter(lambda: file.readline(MAX_LINE_CHARACTERS), "")
        starts = tuple(f"{name}," for name in (*names, "FMT"))
        kept = (line for line in lines if line.startswith(starts) and line.endswith("\n"))
        for place, (name, *fields) in enumerate(
            csv.reader(kept, skipinitialspace=True, quoting=csv.QUOTE_NONE)
        ):
            if name == "FMT":
                if len(fields) > 4 and _is_sound(new := Layout(fields[2], fields[3], tuple(fields[4:]))):
                    layouts[new.name] = new
            elif (layout := layouts.get(name)) and len(fields) >= len(layout.columns):
                if set(layout.letters).isdisjoint(TEXT_LETTERS):
                    numbers[layout].extend([*map(_number, fields[: len(layout.columns)]), place])
                else:
                    texts[layout].append([*fields[: len(layout.columns)], str(place)])
    parts = defaultdict[str, list[Table]](list)
    for layout, values in numbers.items():
        columns = (*layout.columns, PLACE)
        parts[layout.name].append(dict(zip(columns, np.frombuffer(values).reshape(-1, len(columns)).T)))
    for layout, rows in texts.items():
        parts[layout.name].append(
            {
                column: np.array(
                    [text.encode()[:64] for text in cells]
                    if letter in TEXT_LETTERS
                    else [*map(_number, cells)]
                )
                for column, letter, cells in zip((*layout.columns, PLACE), layout.letters + "d", zip(*rows))
            }
        )
    return {name: _joined(sorted(tables, key=lambda t: -len(t[PLACE]))) for name, tables in parts.items()}


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


def _is_sound(layout: Layout) -> bool:
    is_known = set(layout.letters) <= FORMAT_TO_STRUCT.keys()
    return (
        is_known
        and all(layout.columns)
        and len(layout.letters) == len(layout.columns) == len(set(layout.columns))
    )


def _joined(tables: list[Table]) -> Table:
    """The first, with the rows of those others that have its columns."""
    first = tables[0]
    alike = [t for t in tables if all(c in t and t[c].dtype.kind == first[c].dtype.kind for c in first)]
    if len(alike) == 1:
        return first
    order = np.argsort(np.concatenate([table[PLACE] for table in alike]))
    return {column: np.concatenate([table[column] for table in alike])[order] for column in first}


def _rows(data: Bytes, starts: NDArray[np.int64], row: np.dtype[Any]) -> NDArray[Any]:
    if not len(starts):
        return np.empty(0, row)
    return sliding_window_view(data, row.itemsize)[starts + HEADER_BYTES].view(row)[:, 0]


@kernel
def _index(data: Bytes, names: Bytes, places: NDArray[np.int64]) -> int:
    """Count the wanted messages. As far as there is room, note where each starts, and where its FMT does."""
    lengths, definitions = np.zeros(256, np.int64), np.full(256, -1, np.int64)
    lengths[FMT], start, count = FMT_BYTES, np.int64(0), 0
    while start + HEADER_BYTES <= len(data):
        kind = data[start + 2]
        end = start + lengths[kind]
        # There is no checksum, so a message is believed only if another follows, or the padding of a page.
        if not (
            data[start] == HEAD_1
            and data[start + 1] == HEAD_2
            and start + HEADER_BYTES < end <= len(data)
            and (end == len(data) or data[end] in (HEAD_1, 0x00, 0xFF))
        ):
            start += 1
            continue
        if kind == FMT and data[start + 3] != FMT:
            defined = data[start + 3]
            lengths[defined], definitions[defined] = data[start + 4], -1
            for name in names:
                if (name == data[start + 5 : start + 9]).all():
                    definitions[defined] = start
        elif definitions[kind] >= 0:
            if count < len(places):
                places[count, 0], places[count, 1] = start, definitions[kind]
            count += 1
        start = end
    return count
