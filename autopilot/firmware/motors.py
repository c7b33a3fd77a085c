"""Where each motor sits, which way it spins and which output drives it."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

MIN_MOTORS, MAX_MOTORS = 4, 8
PWM_RANGE, DSHOT_RANGE = (1000.0, 2000.0), (0.0, 2000.0)
PINS = 16  # in SERVO_OUTPUT_RAW

Frame: TypeAlias = tuple[str, str]  # how many arms, and how they are arranged and numbered

# Each motor's bearing in degrees, clockwise from the nose; then its spin seen from above, as L
# (anticlockwise) or R. The firmwares agree on the order.
FRAMES: dict[Frame, tuple[Sequence[float], str]] = {
    ("quad", "plus"): ((90, -90, 0, 180), "LLRR"),
    ("quad", "x"): ((45, -135, -45, 135), "LLRR"),
    ("quad", "h"): ((45, -135, -45, 135), "RRLL"),
    ("quad", "reversed plus"): ((90, -90, 0, 180), "RRLL"),
    ("quad", "betaflight x"): ((135, 45, -135, -45), "RLLR"),
    ("quad", "dji x"): ((45, -45, -135, 135), "LRLR"),
    ("quad", "clockwise x"): ((45, 135, -135, -45), "LRLR"),
    ("quad", "reversed betaflight x"): ((135, 45, -135, -45), "LRRL"),
    ("hexa", "plus"): ((0, 180, -120, 60, -60, 120), "RLRLLR"),
    ("hexa", "x"): ((90, -90, -30, 150, 30, -150), "RLRLLR"),
    ("hexa", "dji x"): ((30, -30, -90, -150, 150, 90), "LRLRLR"),
    ("hexa", "clockwise x"): ((30, 90, 150, -150, -90, -30), "LRLRLR"),
    ("octo", "plus"): ((0, 180, 45, 135, -45, -135, -90, 90), "RRLLLLRR"),
    ("octo", "x"): ((22.5, -157.5, 67.5, 157.5, -22.5, -112.5, -67.5, 112.5), "RRLLLLRR"),
    ("octo", "dji x"): ((22.5, -22.5, -67.5, -112.5, -157.5, 157.5, 112.5, 67.5), "LRLRLRLR"),
    ("octo", "clockwise x"): ((22.5, 67.5, 112.5, 157.5, -157.5, -112.5, -67.5, -22.5), "LRLRLRLR"),
}


class Rotor(NamedTuple):
    forward: float  # in mean arm lengths, from the middle of the rotors
    right: float
    spin: float  # the sign of its yaw torque on the body: 1 if it turns anticlockwise


class Layout(NamedTuple):
    """In the order of the firmware's motor numbers."""

    rotors: tuple[Rotor, ...]
    pins: tuple[int, ...]  # from 1
    output_range: tuple[float, float] = PWM_RANGE


class Unread(NamedTuple):
    """The parameters to ask for next. None at all means a layout that we do not know."""

    names: tuple[str, ...] = ()


def rotors_of(frame: Frame) -> tuple[Rotor, ...]:
    return tuple(
        Rotor(math.cos(math.radians(bearing)), math.sin(math.radians(bearing)), 1.0 if spin == "L" else -1.0)
        for bearing, spin in zip(*FRAMES[frame])
    )


def wired(
    have: Mapping[str, float],
    rotors: tuple[Rotor, ...],
    pattern: str,
    first_function: int,
    output_range: tuple[float, float],
) -> Layout | Unread:
    """`pattern` names the parameter with a pin's function, and `first_function` is that of motor 1."""
    names = [pattern.format(pin) for pin in range(1, PINS + 1)]
    pin_of = {have[name] - first_function: pin for pin, name in enumerate(names, 1) if name in have}
    if lacking := sum(motor not in pin_of for motor in range(len(rotors))):
        # Motors are mostly on the first pins, and a board may not have the last.
        return Unread(tuple(name for name in names if name not in have)[:lacking])
    return Layout(rotors, tuple(pin_of[motor] for motor in range(len(rotors))), output_range)


def unread_of(have: Mapping[str, float], names: Iterable[str]) -> Unread | None:
    lacking = tuple(name for name in names if name not in have)
    return Unread(lacking) if lacking else None
