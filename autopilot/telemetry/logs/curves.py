"""The thrust curve of both firmwares: thrust = factor signal^2 + (1 - factor) signal, all from 0 to 1."""

from typing import TypeVar

from kernels.records import Floats

Share = TypeVar("Share", float, Floats)


def thrust_at(signal: Share, factor: float) -> Share:
    return signal * (1.0 - factor + factor * signal)


def signal_for(thrust: Share, factor: float) -> Share:
    return 2.0 * thrust / (1.0 - factor + 1e-12 + abs((1.0 - factor) ** 2 + 4.0 * factor * thrust) ** 0.5)
