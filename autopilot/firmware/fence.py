"""What each firmware's parameters say about its fence."""

import math
from dataclasses import dataclass

from autopilot.firmware.base import Firmware
from autopilot.firmware.px4 import Px4

PX4_NAMES = ("GF_ACTION", "GF_MAX_HOR_DIST", "GF_MAX_VER_DIST")
ARDUCOPTER_NAMES = ("FENCE_ENABLE", "FENCE_TYPE", "FENCE_RADIUS", "FENCE_ALT_MAX", "FENCE_MARGIN")
ARDUCOPTER_LATER_NAMES = {"FENCE_OPTIONS": (4, 5), "FENCE_AUTOENABLE": (4, 6)}  # and when to expect each
CEILING, CIRCLE, SHAPES = 1, 2, 4  # bits of FENCE_TYPE
UNION = 2  # bit of FENCE_OPTIONS


@dataclass(frozen=True)
class FenceRules:
    """The default is no fence. Distances are from where the vehicle arms."""

    uses_shapes: bool = False  # the stored polygons and circles
    expects_shapes: bool = False  # the owner has switched them on, so there are likely to be some
    radius_m: float = math.inf
    ceiling_m: float = math.inf
    margin_m: float = 0.0  # to keep from all of it
    union: bool = False  # it is enough to be inside one of the inclusion shapes


def needed_parameters(firmware: Firmware) -> tuple[str, ...]:
    return PX4_NAMES if isinstance(firmware, Px4) else ARDUCOPTER_NAMES


def optional_parameters(firmware: Firmware) -> tuple[str, ...]:
    later = {} if isinstance(firmware, Px4) else ARDUCOPTER_LATER_NAMES
    return tuple(name for name, since in later.items() if (firmware.version or since) >= since)


def fence_rules(firmware: Firmware) -> FenceRules:
    """A parameter that has not been reported counts as switched off."""
    have = firmware.parameters
    if have.get("GF_ACTION"):
        radius_m, ceiling_m = (have.get(name, 0.0) for name in ("GF_MAX_HOR_DIST", "GF_MAX_VER_DIST"))
        return FenceRules(
            uses_shapes=True,
            radius_m=radius_m if radius_m > 0 else math.inf,
            ceiling_m=ceiling_m if ceiling_m > 0 else math.inf,
        )
    if not (have.get("FENCE_ENABLE") or have.get("FENCE_AUTOENABLE")):
        return FenceRules()
    kinds = int(have.get("FENCE_TYPE", 0))
    return FenceRules(
        uses_shapes=bool(kinds & SHAPES),
        expects_shapes=bool(kinds & SHAPES),
        radius_m=have.get("FENCE_RADIUS", math.inf) if kinds & CIRCLE else math.inf,
        ceiling_m=have.get("FENCE_ALT_MAX", math.inf) if kinds & CEILING else math.inf,
        margin_m=max(have.get("FENCE_MARGIN", 0.0), 0.0),
        union=bool(int(have.get("FENCE_OPTIONS", 0)) & UNION),
    )
