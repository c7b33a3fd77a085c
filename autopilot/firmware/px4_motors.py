"""PX4's motors: a mixer file of the airframe's before 1.14, and the control allocator's parameters since."""

import math
from collections.abc import Mapping

from autopilot.firmware.motors import (
    DSHOT_RANGE,
    MAX_MOTORS,
    MIN_MOTORS,
    PWM_RANGE,
    Frame,
    Layout,
    Rotor,
    Unread,
    rotors_of,
    unread_of,
    wired,
)

# The generic ones, by SYS_AUTOSTART.
AIRFRAMES: dict[float, Frame] = {
    4001: ("quad", "x"),
    5001: ("quad", "plus"),
    6001: ("hexa", "x"),
    7001: ("hexa", "plus"),
    8001: ("octo", "x"),
    9001: ("octo", "plus"),
}
FIRST_MOTOR = 101  # value of PWM_MAIN_FUNCn
MULTIROTOR = 0  # CA_AIRFRAME
ONESHOT = -1  # PWM_MAIN_TIM0; the kinds of DShot are below it


def mixed_layout(have: Mapping[str, float]) -> Layout | Unread:
    if unread := unread_of(have, ("SYS_AUTOSTART",)):
        return unread
    if have["SYS_AUTOSTART"] not in AIRFRAMES:
        return Unread()
    rotors = rotors_of(AIRFRAMES[have["SYS_AUTOSTART"]])
    return Layout(rotors, tuple(range(1, len(rotors) + 1)))


def allocated_layout(have: Mapping[str, float]) -> Layout | Unread:
    if unread := unread_of(have, ("CA_AIRFRAME", "CA_ROTOR_COUNT")):
        return unread
    if have["CA_AIRFRAME"] != MULTIROTOR or not MIN_MOTORS <= have["CA_ROTOR_COUNT"] <= MAX_MOTORS:
        return Unread()
    names = [[f"CA_ROTOR{i}_{end}" for i in range(int(have["CA_ROTOR_COUNT"]))] for end in ("PX", "PY", "KM")]
    if unread := unread_of(have, (name for column in names for name in column)):
        return unread
    forward, right, moments = ([have[name] for name in column] for column in names)
    middle = sum(forward) / len(forward), sum(right) / len(right)
    places = [(x - middle[0], y - middle[1]) for x, y in zip(forward, right)]
    arm = sum(math.hypot(*place) for place in places) / len(places)
    if not (0.0 < arm < math.inf and all(abs(moment) > 0.0 for moment in moments)):
        return Unread()
    rotors = tuple(Rotor(x / arm, y / arm, math.copysign(1.0, km)) for (x, y), km in zip(places, moments))
    # A request for outputs reaches only the first group, which is MAIN.
    is_dshot = have.get("PWM_MAIN_TIM0", 0) < ONESHOT
    return wired(have, rotors, "PWM_MAIN_FUNC{}", FIRST_MOTOR, DSHOT_RANGE if is_dshot else PWM_RANGE)
