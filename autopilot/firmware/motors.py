"""Where each motor sits, which way it spins and which output drives it, from the firmware's parameters."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from autopilot.firmware.base import Firmware
from autopilot.firmware.px4 import Px4

MIN_MOTORS, MAX_MOTORS = 4, 8
PWM_RANGE, DSHOT_RANGE = (1000.0, 2000.0), (0.0, 2000.0)

# Each motor's bearing in degrees, clockwise from the nose; then its spin seen from above, as L
# (anticlockwise) or R. The keys are ArduCopter's FRAME_CLASS and FRAME_TYPE.
QUAD, HEXA, OCTO = 1, 2, 3
PLUS, X, H, REVERSED_PLUS, BETAFLIGHT_X, DJI_X, CLOCKWISE_X, REVERSED_BETAFLIGHT_X = (
    0,
    1,
    3,
    6,
    12,
    13,
    14,
    18,
)
FRAMES: dict[tuple[float, float], tuple[Sequence[float], str]] = {
    (QUAD, PLUS): ((90, -90, 0, 180), "LLRR"),
    (QUAD, X): ((45, -135, -45, 135), "LLRR"),
    (QUAD, H): ((45, -135, -45, 135), "RRLL"),
    (QUAD, REVERSED_PLUS): ((90, -90, 0, 180), "RRLL"),
    (QUAD, BETAFLIGHT_X): ((135, 45, -135, -45), "RLLR"),
    (QUAD, DJI_X): ((45, -45, -135, 135), "LRLR"),
    (QUAD, CLOCKWISE_X): ((45, 135, -135, -45), "LRLR"),
    (QUAD, REVERSED_BETAFLIGHT_X): ((135, 45, -135, -45), "LRRL"),
    (HEXA, PLUS): ((0, 180, -120, 60, -60, 120), "RLRLLR"),
    (HEXA, X): ((90, -90, -30, 150, 30, -150), "RLRLLR"),
    (HEXA, DJI_X): ((30, -30, -90, -150, 150, 90), "LRLRLR"),
    (HEXA, CLOCKWISE_X): ((30, 90, 150, -150, -90, -30), "LRLRLR"),
    (OCTO, PLUS): ((0, 180, 45, 135, -45, -135, -90, 90), "RRLLLLRR"),
    (OCTO, X): ((22.5, -157.5, 67.5, 157.5, -22.5, -112.5, -67.5, 112.5), "RRLLLLRR"),
    (OCTO, DJI_X): ((22.5, -22.5, -67.5, -112.5, -157.5, 157.5, 112.5, 67.5), "LRLRLRLR"),
    (OCTO, CLOCKWISE_X): ((22.5, 67.5, 112.5, 157.5, -157.5, -112.5, -67.5, -22.5), "LRLRLRLR"),
}
# PX4's generic airframes, by SYS_AUTOSTART, have the same motors in the same order.
AIRFRAMES: dict[float, tuple[float, float]] = {
    4001: (QUAD, X),
    5001: (QUAD, PLUS),
    6001: (HEXA, X),
    7001: (HEXA, PLUS),
    8001: (OCTO, X),
    9001: (OCTO, PLUS),
}
PX4_FIRST_MOTOR, ARDUCOPTER_FIRST_MOTOR = 101, 33  # output functions
PX4_ALLOCATES_FROM = (1, 14)  # earlier releases may have the CA_ parameters, and fly on a mixer file
PX4_MULTIROTOR = 0  # CA_AIRFRAME
PX4_ONESHOT = -1  # PWM_MAIN_TIM0; the kinds of DShot are below it
PINS = 16  # in SERVO_OUTPUT_RAW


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


def motor_layout(firmware: Firmware) -> Layout | Unread:
    have = firmware.parameters
    if not isinstance(firmware, Px4):
        return _arducopter(have)
    return _old_px4(have) if firmware.version and firmware.version < PX4_ALLOCATES_FROM else _px4(have)


def _arducopter(have: Mapping[str, float]) -> Layout | Unread:
    if unread := _unread(have, ("FRAME_CLASS", "FRAME_TYPE")):
        return unread
    if (frame := (have["FRAME_CLASS"], have["FRAME_TYPE"])) not in FRAMES:
        return Unread()
    return _wired(have, _rotors_of(frame), "SERVO{}_FUNCTION", ARDUCOPTER_FIRST_MOTOR, PWM_RANGE)


def _old_px4(have: Mapping[str, float]) -> Layout | Unread:
    if unread := _unread(have, ("SYS_AUTOSTART",)):
        return unread
    if have["SYS_AUTOSTART"] not in AIRFRAMES:
        return Unread()
    rotors = _rotors_of(AIRFRAMES[have["SYS_AUTOSTART"]])
    return Layout(rotors, tuple(range(1, len(rotors) + 1)))


def _px4(have: Mapping[str, float]) -> Layout | Unread:
    if unread := _unread(have, ("CA_AIRFRAME", "CA_ROTOR_COUNT")):
        return unread
    if have["CA_AIRFRAME"] != PX4_MULTIROTOR or not MIN_MOTORS <= have["CA_ROTOR_COUNT"] <= MAX_MOTORS:
        return Unread()
    names = [[f"CA_ROTOR{i}_{end}" for i in range(int(have["CA_ROTOR_COUNT"]))] for end in ("PX", "PY", "KM")]
    if unread := _unread(have, (name for column in names for name in column)):
        return unread
    forward, right, moments = ([have[name] for name in column] for column in names)
    middle = sum(forward) / len(forward), sum(right) / len(right)
    places = [(x - middle[0], y - middle[1]) for x, y in zip(forward, right)]
    arm = sum(math.hypot(*place) for place in places) / len(places)
    if not (0.0 < arm < math.inf and all(abs(moment) > 0.0 for moment in moments)):
        return Unread()
    rotors = tuple(Rotor(x / arm, y / arm, math.copysign(1.0, km)) for (x, y), km in zip(places, moments))
    # A request for outputs reaches only the first group, which is MAIN.
    is_dshot = have.get("PWM_MAIN_TIM0", 0) < PX4_ONESHOT
    return _wired(have, rotors, "PWM_MAIN_FUNC{}", PX4_FIRST_MOTOR, DSHOT_RANGE if is_dshot else PWM_RANGE)


def optional_parameters(firmware: Firmware) -> tuple[str, ...]:
    """Those that refine a layout, where the vehicle has them."""
    return ("PWM_MAIN_TIM0",) * ("CA_AIRFRAME" in firmware.parameters)


def _rotors_of(frame: tuple[float, float]) -> tuple[Rotor, ...]:
    return tuple(
        Rotor(math.cos(math.radians(bearing)), math.sin(math.radians(bearing)), 1.0 if spin == "L" else -1.0)
        for bearing, spin in zip(*FRAMES[frame])
    )


def _wired(
    have: Mapping[str, float],
    rotors: tuple[Rotor, ...],
    pattern: str,
    first_function: int,
    output_range: tuple[float, float],
) -> Layout | Unread:
    names = [pattern.format(pin) for pin in range(1, PINS + 1)]
    pin_of = {have[name] - first_function: pin for pin, name in enumerate(names, 1) if name in have}
    if lacking := sum(motor not in pin_of for motor in range(len(rotors))):
        # Motors are mostly on the first pins, and a board may not have the last.
        return Unread(tuple(name for name in names if name not in have)[:lacking])
    return Layout(rotors, tuple(pin_of[motor] for motor in range(len(rotors))), output_range)


def _unread(have: Mapping[str, float], names: Iterable[str]) -> Unread | None:
    lacking = tuple(name for name in names if name not in have)
    return Unread(lacking) if lacking else None
