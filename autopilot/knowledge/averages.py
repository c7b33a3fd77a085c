"""Running means that start as plain means and go on as exponential ones."""

from kernels.jit import kernel
from kernels.records import Record

SCATTER_MEMORY = 50  # rows
OUTLIER_SIGMAS = 3.0
EARLY_ROWS = 10  # so few may be small by chance, and one row with a huge weight would pin the fit


class Scatter(Record):
    """The variance of a fit's errors on data that it had not yet seen."""

    count: int
    variance: float


@kernel
def gain_of(count: int, memory: float) -> float:
    """The share of a mean that its newest value gets, when it has `count` and remembers `memory`."""
    return 1.0 / max(min(count, memory), 1.0)


@kernel
def note(scatter: Scatter, error: float, memory: float) -> None:
    scatter.count += 1
    scatter.variance += (error * error - scatter.variance) * gain_of(scatter.count, memory)


@kernel
def weigh(scatter: Scatter, error: float, white_variance: float, overlap: float, floor: float) -> float:
    """Note a row's error, and return its weight: one over its variance, less for an outlier.

    Vibration is new in each row. The rest of the error, such as a gust, is shared by `overlap` rows,
    which together count as one.
    """
    note(scatter, error, SCATTER_MEMORY)
    variance = max(scatter.variance, (error / OUTLIER_SIGMAS) ** 2)
    floor *= max(EARLY_ROWS / scatter.count, 1.0)
    return 1.0 / (white_variance + overlap * (max(variance - white_variance, 0.0) + floor * floor))
