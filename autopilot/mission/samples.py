"""Reads the table that `autopilot fit` is given."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from autopilot.mission.files import DAMAGED
from autopilot.mission.sheet import AmbiguousNumber, Sheet, open_sheet

MAX_BYTES = 20 << 20
MAX_NUMBER = 1e100
MIN_SUMMED, MIN_SUMMED_LABELLED = 5, 3  # rows: fewer may add up to the next by chance
FLOAT_ERROR = 1e-12  # of a sum of magnitudes
MAX_ROUNDED_SHARE = 0.03  # of a total: among small whole numbers, rounding alone could explain any row
SUMMARY_LABELS = {"total", "totals", "subtotal", "grand total", "sum", "average", "mean"}


class Samples(NamedTuple):
    columns: list[str]
    target: str
    x: NDArray[np.float64]  # (rows, columns)
    y: NDArray[np.float64]
    ignored: list[str]  # columns without a name or without numbers


def read_samples(path: Path, target: str, features: Sequence[str], decimal: str | None) -> Samples:
    """Without `features`, every other named column that holds numbers is one."""
    with open_sheet(path, [target.strip()], MAX_BYTES) as sheet:
        if len(sheet) < 2:
            raise ValueError("a fit needs at least two rows")
        _refuse_summary(sheet)
        output, ignored = sheet.column(target.strip()), list[str]()
        inputs = [sheet.column(name.strip()) for name in features]
        if not features:
            with_numbers, counts = sheet.columns_with_numbers(), Counter(sheet.names)
            for i, name in enumerate(sheet.names):
                numeric = i in with_numbers
                if name and numeric and i != output:
                    # `column` refuses a name that is repeated or damaged, but goes through them all.
                    inputs.append(i if counts[name] == 1 and DAMAGED not in name else sheet.column(name))
                elif (name or numeric) and i != output:
                    ignored.append(name or f"column {i + 1}")
        if not inputs:
            raise ValueError(f"no column of numbers to predict {target!r} from")
        if len({output, *inputs}) <= len(inputs):
            raise ValueError("each --feature must differ from the target and from the others")
        try:
            table = sheet.numbers([*inputs, output], MAX_NUMBER, decimal)
        except AmbiguousNumber as error:
            raise ValueError(f"{error}, or give --decimal") from error
        roundings = (sheet.rounding(column, decimal) for column in (*inputs, output))
        if _ends_in_sums(table, roundings, MIN_SUMMED_LABELLED if ignored else MIN_SUMMED):
            raise ValueError(
                f"line {sheet.row(len(sheet) - 1)[0]}: this is the total of the other rows; remove that row"
            )
    return Samples(
        [sheet.names[i] for i in inputs], sheet.names[output], table[:, :-1], table[:, -1], ignored
    )


def _refuse_summary(sheet: Sheet) -> None:
    """Its label would be ignored with the other text, and its sums would pass for a sample."""
    line, cells = sheet.row(len(sheet) - 1)
    labels = {(i, cell) for i, cell in enumerate(cells) if cell.lower().rstrip(":") in SUMMARY_LABELS}
    for _, others in islice(sheet.rows(), len(sheet) - 1):
        if not labels:
            return
        labels.difference_update(enumerate(others))
    if labels:
        raise ValueError(
            f"line {line}: {min(labels)[1]!r} looks like a summary of the other rows; remove that row"
        )


def _ends_in_sums(table: NDArray[np.float64], roundings: Iterable[float], min_rows: int) -> bool:
    """Sums that do not stand out, such as the zeros of symmetric data, may well be a sample.

    `roundings` has a value for each column. It is slow, so it is read only for a likely total.
    """
    others, last = table[:-1], table[-1]
    gaps = np.abs(others.sum(axis=0) - last) - FLOAT_ERROR * np.abs(others).sum(axis=0)
    telling = (np.abs(last) > np.abs(others).max(axis=0)) & (gaps <= MAX_ROUNDED_SHARE * np.abs(last))
    if len(others) < min_rows or not telling.any():
        return False
    # Each term of 1, 2, 4, 8 is nearly the sum of those before it.
    doubles = (table[-3:] == 2.0 * table[-4:-1]).all(axis=0)
    if (doubles & telling).any():
        return bool((gaps <= 0.0).all())
    return all(gap <= rounding for gap, rounding in zip(gaps, roundings))
