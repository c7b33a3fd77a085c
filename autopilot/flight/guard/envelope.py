"""What the vehicle may do now and how it would stop, from the learned model and the firmware's limits."""

import math
from typing import NamedTuple

from autopilot.firmware.base import OwnLoop
from autopilot.flight.dynamics import tilting_s
from autopilot.flight.pace import MAX_CLIMB_MPS, MAX_DESCENT_MPS, MAX_THROTTLE, MAX_TILT_RAD
from autopilot.knowledge.model import Model, drag_per_s, thrust_mps2
from autopilot.status import REVIEW_S
from autopilot.telemetry.state import GRAVITY_MPS2
from kernels.geometry import Vector, clamp, norm, scale, store, vector
from kernels.jit import kernel
from kernels.records import Floats3, Record

MAX_ACCELERATION_MPS2, MAX_VERTICAL_MPS2 = 7.0, 3.0
UNFAMILIAR_SHARE = 0.75  # of that acceleration, in a state like none that has been flown
MAX_JERK_MPS3, MAX_LEAD_RAD = 15.0, 0.2  # the attitude command leads the attitude by at most this
FIRMWARE_ACCELERATION_MPS2, FIRMWARE_JERK_MPS3 = 3.0, 5.0  # that its loop follows closely
FIRMWARE_SHARE = 0.85  # of its limits, to leave it some for feedback
MIN_THRUST_MPS2, UNKNOWN_THRUST_MPS2 = 1.1 * GRAVITY_MPS2, 1.4 * GRAVITY_MPS2
STRAIN_S, RELIEF_S = 2.0, 6.0
LIMP_MPS, LIMP_MPS2 = 2.0, 1.5  # with a failing motor
MIN_TURN_SHARE = 0.25

RAMP_SHARE = 0.8  # of the time that the firmware takes to build up its braking: as PX4 itself allows
GIVE_SHARE = 0.8  # of the offset that a steady force would cause, before the integrator takes it out
INTEGRATOR_S = 3.0  # to answer a force: from the factory, 2 s on ArduCopter and 4.5 s on PX4
MIN_GUST_SHARE = 0.15  # of the wind's force: gusts take longer to learn than wind
GUST_SIGMAS = 3.0
POSITION_SIGMAS, HEIGHT_SIGMAS = 4.5, 4.0
MIN_ERROR_M = 0.3
SAG_S = 0.15  # the height that a change of loop can cost, for each unit of speed


class Conditions(NamedTuple):
    learned: bool  # or the firmware's loop flies
    limping: bool
    delay_s: float  # of the link, there and back
    familiarity: float
    max_speed_mps: float
    clearance_m: float
    position_sigma_m: float
    height_sigma_m: float


class Envelope(Record):
    strain: float  # how much of the recent flight took all of the throttle, whatever the model says
    max_speed_mps: float
    max_climb_mps: float
    max_sink_mps: float
    max_acceleration_mps2: float
    max_vertical_mps2: float
    max_lean_mps2: float  # the level part of the thrust, which has to overcome the drag too
    max_jerk_mps3: float
    turn_share: float  # of the usual limits on yaw, whose torque comes out of the spare thrust
    # If we fall silent, our last command stays in force, then it may drift level, and then it brakes.
    stale_s: float
    vertical_stale_s: float
    drift_s: float
    ramp_s: float
    vertical_ramp_s: float
    braking_mps2: float
    vertical_braking_mps2: float
    firmware_lean_mps2: float
    give_m: Floats3  # to a force that its integrator does not match
    recent_mps: Floats3  # the velocity whose drag that integrator has taken up
    sag_s: float
    # To be kept clear around that way.
    clearance_m: float
    position_error_m: float
    height_error_m: float
    drift_gust_m: float
    hold_gust_m: float


@kernel
def renew(
    envelope: Envelope,
    model: Model,
    own: OwnLoop,
    conditions: Conditions,
    throttle: float,
    velocity_mps: Vector,
) -> None:
    """Once in each review."""
    for axis in range(2):
        envelope.recent_mps[axis] += (
            (velocity_mps[axis] - envelope.recent_mps[axis]) * REVIEW_S / INTEGRATOR_S
        )
    is_out = throttle > MAX_THROTTLE
    envelope.strain += (is_out - envelope.strain) * REVIEW_S / (STRAIN_S if is_out else RELIEF_S)
    most_mps2 = UNKNOWN_THRUST_MPS2
    if model.base_throttle > 0.0:
        most_mps2 = max(thrust_mps2(model, MAX_THROTTLE, (0.0, 0.0, 0.0)), MIN_THRUST_MPS2)
    most_mps2 += (MIN_THRUST_MPS2 - most_mps2) * envelope.strain
    lean_mps2, spare_mps2 = math.sqrt(most_mps2**2 - GRAVITY_MPS2**2), most_mps2 - GRAVITY_MPS2
    envelope.firmware_lean_mps2 = FIRMWARE_SHARE * min(lean_mps2, GRAVITY_MPS2 * math.tan(own.max_tilt_rad))
    envelope.vertical_braking_mps2 = min(own.vertical_braking_mps2, 0.5 * spare_mps2)
    envelope.max_lean_mps2 = min(FIRMWARE_SHARE * lean_mps2, GRAVITY_MPS2 * math.tan(MAX_TILT_RAD))
    envelope.max_vertical_mps2 = min(MAX_VERTICAL_MPS2, 0.5 * spare_mps2)
    envelope.turn_share = clamp(spare_mps2 / GRAVITY_MPS2, MIN_TURN_SHARE, 1.0)
    _limit_motion(envelope, model, own, conditions)
    _foresee_stop(envelope, model, own, conditions)


@kernel
def _limit_motion(envelope: Envelope, model: Model, own: OwnLoop, conditions: Conditions) -> None:
    speed_mps, climb_mps, sink_mps = conditions.max_speed_mps, MAX_CLIMB_MPS, MAX_DESCENT_MPS
    most_mps2 = MAX_ACCELERATION_MPS2 * (UNFAMILIAR_SHARE + (1.0 - UNFAMILIAR_SHARE) * conditions.familiarity)
    jerk_mps3 = min(MAX_JERK_MPS3, GRAVITY_MPS2 * MAX_LEAD_RAD / tilting_s(model))
    if not conditions.learned:
        speed_mps = min(speed_mps, FIRMWARE_SHARE * own.max_speed_mps)
        climb_mps = min(climb_mps, FIRMWARE_SHARE * own.max_climb_mps)
        sink_mps = min(sink_mps, FIRMWARE_SHARE * own.max_sink_mps)
        most_mps2 = min(FIRMWARE_ACCELERATION_MPS2, own.braking_mps2)
        jerk_mps3 = min(jerk_mps3, FIRMWARE_JERK_MPS3)
        envelope.max_lean_mps2 = min(envelope.max_lean_mps2, envelope.firmware_lean_mps2)
        envelope.max_vertical_mps2 = envelope.vertical_braking_mps2
    climb_mps *= 1.0 - envelope.strain
    speed_mps *= 1.0 - envelope.strain**4  # the last resort before a landing
    if conditions.limping:
        speed_mps, most_mps2 = min(speed_mps, LIMP_MPS), min(most_mps2, LIMP_MPS2)
    envelope.max_speed_mps, envelope.max_acceleration_mps2 = speed_mps, most_mps2
    envelope.max_climb_mps, envelope.max_sink_mps = min(climb_mps, speed_mps), min(sink_mps, speed_mps)
    envelope.max_jerk_mps3 = jerk_mps3


@kernel
def _foresee_stop(envelope: Envelope, model: Model, own: OwnLoop, conditions: Conditions) -> None:
    envelope.vertical_stale_s = own.stale_s + conditions.delay_s + model.motor_lag_s
    envelope.stale_s = own.stale_s + conditions.delay_s + model.attitude_lag_s
    envelope.drift_s = own.drift_s * conditions.learned
    envelope.braking_mps2 = own.braking_mps2
    envelope.ramp_s = RAMP_SHARE * own.braking_mps2 / own.jerk_mps3
    envelope.vertical_ramp_s = RAMP_SHARE * clamp(
        envelope.vertical_braking_mps2 / own.vertical_jerk_mps3, 0.4, 1.0
    )
    envelope.sag_s = SAG_S * conditions.learned

    wind_mps = vector(model.mean_wind_mps)
    force_mps2 = scale(wind_mps, drag_per_s(model, norm(wind_mps)))
    # A loop that takes over knows nothing of the wind. One that has been flying still pushes against the
    # drag of a speed that is gone.
    air_mps = wind_mps if conditions.learned else vector(envelope.recent_mps)
    unmatched_mps2 = scale(air_mps, drag_per_s(model, norm(air_mps)))
    store(envelope.give_m, scale(unmatched_mps2, GIVE_SHARE * own.give_s2))
    gust_mps2 = GUST_SIGMAS * max(model.gust_mps2, MIN_GUST_SHARE * norm(force_mps2))
    free_s = envelope.drift_s + envelope.stale_s * conditions.learned  # in which nothing corrects a gust
    envelope.drift_gust_m = gust_mps2 * 0.5 * free_s**2 / (1.0 + 0.5 * free_s)  # gusts pass, and drag acts
    envelope.hold_gust_m = gust_mps2 * own.give_s2

    envelope.clearance_m = conditions.clearance_m
    envelope.position_error_m = max(POSITION_SIGMAS * conditions.position_sigma_m, MIN_ERROR_M)
    envelope.height_error_m = max(HEIGHT_SIGMAS * conditions.height_sigma_m, MIN_ERROR_M)
