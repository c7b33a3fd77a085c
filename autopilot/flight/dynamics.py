"""The learned model run backwards: the thrust axis and throttle that give an acceleration."""

import math

from autopilot.knowledge.model import Model, drag_per_s, throttle_for
from autopilot.telemetry.state import GRAVITY_MPS2
from kernels.geometry import Vector, add_scaled, dot, norm, subtract
from kernels.jit import kernel

USUAL_TURN_RAD = 0.45  # the time that the firmware's torque limit needs for this counts as a lag


@kernel
def needed_push(model: Model, acceleration_mps2: Vector, air_mps: Vector) -> Vector:
    """A vector along the body's z axis, which points away from the thrust. World axes.

    Drag acts across that axis. Taking it as acting along the whole airflow instead changes only this
    vector's length, which `throttle_along` makes good.
    """
    push = subtract((0.0, 0.0, GRAVITY_MPS2), acceleration_mps2)
    return add_scaled(push, air_mps, -drag_per_s(model, norm(air_mps)))


@kernel
def throttle_along(model: Model, axis: Vector, push_mps2: float, air_mps: Vector) -> float:
    """The throttle for a push of this length along a unit axis."""
    axial_mps = dot(air_mps, axis)
    thrust_mps2 = push_mps2 + drag_per_s(model, norm(air_mps)) * axial_mps
    across_mps = norm(add_scaled(air_mps, axis, -axial_mps))
    return throttle_for(model, thrust_mps2, (across_mps, 0.0, axial_mps))


@kernel
def tilting_s(model: Model) -> float:
    """How long a change of tilt takes, by whatever holds it up most."""
    limited_s = math.sqrt(USUAL_TURN_RAD / model.max_tilt_acceleration_rps2)
    return max(model.attitude_lag_s, 1.4 * math.sqrt(model.attitude_inertia_s2), limited_s)
