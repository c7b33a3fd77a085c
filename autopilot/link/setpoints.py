"""Commands, as this firmware's setpoint messages."""

from autopilot.firmware import Firmware
from autopilot.knowledge.memory import Memories
from autopilot.link.gate import MIN_THRUST, NO_ACCELERATION_MASK, POSITION_MASK
from autopilot.mavlink import ATTITUDE_MASK, Message, mavlink
from autopilot.telemetry.samples import angle_boost, present_state
from kernels.geometry import (
    Quaternion,
    Vector,
    add,
    add_scaled,
    clamp,
    scale,
    turn,
    vector,
    wrap_angle,
    z_axis,
)
from kernels.jit import kernel

MAX_BOOST = 2.0  # undone; beyond it the tilt is an upset, and will be less when this arrives


def attitude_setpoint(
    firmware: Firmware, memories: Memories, effect_s: float, attitude: Quaternion, throttle: float
) -> Message:
    if firmware.boosts_throttle and throttle >= MIN_THRUST:
        throttle = max(throttle / _boost(memories, effect_s), MIN_THRUST)
    return mavlink.MAVLink_set_attitude_target_message(
        _stamp(effect_s), *firmware.address, ATTITUDE_MASK, attitude, 0.0, 0.0, 0.0, throttle
    )


def position_setpoint(
    firmware: Firmware,
    memories: Memories,
    effect_s: float,
    position_m: Vector,
    velocity_mps: Vector,
    acceleration_mps2: Vector,
    yaw_rad: float,
) -> Message:
    """From the take-off point's frame into the estimator's."""
    position_m, yaw_rad = _as_estimated(memories, position_m, velocity_mps, firmware.position_lead_s, yaw_rad)
    return mavlink.MAVLink_set_position_target_local_ned_message(
        _stamp(effect_s),
        *firmware.address,
        mavlink.MAV_FRAME_LOCAL_NED,
        POSITION_MASK if firmware.takes_acceleration else NO_ACCELERATION_MASK,
        *position_m,
        *velocity_mps,
        *acceleration_mps2,
        yaw_rad,
        0.0,
    )


def _stamp(time_s: float) -> int:
    return int(time_s * 1e3) & 0xFFFFFFFF


@kernel
def _boost(memories: Memories, effect_s: float) -> float:
    state = present_state(memories[0].senses)
    coming = turn(state.attitude, scale(state.rate_rps, min(effect_s - state.time_s, 0.2)))
    return clamp(angle_boost(z_axis(coming)), 1.0, MAX_BOOST)


@kernel
def _as_estimated(
    memories: Memories, position_m: Vector, velocity_mps: Vector, lead_s: float, yaw_rad: float
) -> tuple[Vector, float]:
    senses = memories[0].senses
    position_m = add_scaled(position_m, velocity_mps, lead_s)
    return add(position_m, vector(senses.origin_m)), wrap_angle(yaw_rad)
