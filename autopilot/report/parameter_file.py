"""Recommended parameters, as the ground stations load them."""

from autopilot.drivers.learned_log import LearnedLog
from autopilot.errors import BadInput
from autopilot.firmware.px4 import Px4
from autopilot.mavlink import mavlink


def parameter_lines(log: LearnedLog, suffix: str, thrust_curve: bool) -> list[str]:
    """QGroundControl's format for `.params` and for PX4, and otherwise Mission Planner's."""
    if thrust_curve and not log.advice.with_curve:
        need = log.needs.get("thrust_curve")
        cause = f"it needs {need}" if need else "the firmware cannot hold it, or its hover throttle"
        raise BadInput(f"{log.path}: no thrust curve to recommend: {cause}")
    if not (values := log.recommended(thrust_curve)):
        raise BadInput(f"{log.path}: it determines no parameter")
    if suffix.lower() != ".params" and not isinstance(log.vehicle.firmware, Px4):
        return [f"{name},{value:g}" for name, value in values.items()]
    system, component = log.vehicle.address
    types = {int: mavlink.MAV_PARAM_TYPE_INT16, float: mavlink.MAV_PARAM_TYPE_REAL32}
    rows = [
        f"{system}\t{component}\t{name}\t{value:g}\t{types[type(value)]}" for name, value in values.items()
    ]
    return ["# Vehicle-Id Component-Id Name Value Type", *rows]
