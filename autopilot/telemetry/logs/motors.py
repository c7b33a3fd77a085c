"""Which outputs drive the motors, and on what scale: by the parameters, or else by how they move."""

from collections.abc import Mapping

import numpy as np

from autopilot.firmware import ardupilot, px4_motors
from autopilot.firmware.motors import MIN_MOTORS, PWM_RANGE
from autopilot.firmware.px4 import Px4
from autopilot.telemetry.logs.curves import signal_for, thrust_at
from autopilot.telemetry.logs.flights import flight_at
from autopilot.telemetry.logs.log import Log, Motors
from autopilot.telemetry.logs.series import Series
from autopilot.telemetry.readings import THROTTLE
from kernels.records import Floats

ARDUCOPTER_FUNCTIONS = (*range(ardupilot.FIRST_MOTOR, ardupilot.FIRST_MOTOR + 8), *range(82, 86))
PX4_FUNCTIONS = tuple(range(px4_motors.FIRST_MOTOR, px4_motors.FIRST_MOTOR + 12))
SPIN_RANGE, USUAL_EXPO = (0.15, 0.95), 0.65  # ArduCopter's defaults
MAX_COMMAND = 1.2  # a range that is only estimated may be a little short
MIN_ROWS, MAX_ROWS = 10, 50_000
MIN_PIN_CORRELATION, MIN_MEAN_CORRELATION = 0.5, 0.6  # with the throttle
MAX_FOLLOWED_THROTTLE = 0.9  # above it, as in a tumble, the mixer gives up thrust to hold the attitude
MIN_SCALE_CORRELATION, TRIMMINGS = 0.95, 3
MAX_MISMATCH = 0.1  # between the throttle and what the defaults make of the outputs
MAX_RANGE_MISS_US = 25.0  # of a range that is fitted without PX4's curve, from the factory's


def find_motors(log: Log, flights_s: Floats) -> Motors | None:
    if log.motors and (flight_at(flights_s, log.motors.commands.times_s) >= 0).sum() >= MIN_ROWS:
        return log.motors
    times_s, values = log.streams[THROTTLE]
    throttle = Series(times_s, values.reshape(len(times_s), -1)[:, 0].clip(0.0, 1.0))
    found = [_pick(log, group, throttle, flights_s) for group in log.outputs]
    correlation, outputs = max(found, key=lambda pick: pick[0], default=(0.0, throttle))
    if correlation < MIN_MEAN_CORRELATION:
        return None
    flown = outputs.where(flight_at(flights_s, outputs.times_s) >= 0)
    have, demanded = log.vehicle.firmware.parameters, throttle.linear(flown.times_s)
    if isinstance(log.vehicle.firmware, Px4):
        (low, high), curve_range = _px4_scale(flown.values.mean(axis=1), demanded, have)
    else:
        (low, high), curve_range = _arducopter_scale(
            flown.values.mean(axis=1), demanded / log.density_ratio, have
        )
    return Motors(
        Series(outputs.times_s, ((outputs.values - low) / (high - low)).clip(0.0, MAX_COMMAND)), curve_range
    )


def _pick(log: Log, group: Series, throttle: Series, flights_s: Floats) -> tuple[float, Series]:
    """The likeliest pins of a group, and how well their mean follows the throttle."""
    some = group.where(slice(None, None, len(group.times_s) // MAX_ROWS + 1))
    some = some.where(throttle.linear(some.times_s) < MAX_FOLLOWED_THROTTLE)
    flown = some.values[flight_at(flights_s, some.times_s) >= 0]
    if len(flown) < MIN_ROWS:
        return 0.0, group
    demanded, moves = throttle.linear(some.times_s), (np.diff(flown, axis=0) != 0.0).mean(axis=0) > 0.1
    pins = _wired_pins(log.vehicle.firmware.parameters)
    if len(pins) < MIN_MOTORS - 1 or max(pins) >= len(moves) or not moves[pins].all():
        scores = np.array(
            [move and _correlation(pin, demanded) for pin, move in zip(some.values.T, moves)], float
        )
        count = log.motor_count or int((scores > MIN_PIN_CORRELATION).sum())
        pins = sorted(np.argsort(-scores)[:count].tolist())
        if count < MIN_MOTORS - 1 or not moves[pins].all():
            return 0.0, group
    return _correlation(some.values[:, pins].mean(axis=1), demanded), Series(
        group.times_s, group.values[:, pins]
    )


def _correlation(a: Floats, b: Floats) -> float:
    return float(np.cov(a, b, ddof=0)[0, 1] / max(a.std() * b.std(), 1e-12))


def _wired_pins(have: Mapping[str, float]) -> list[int]:
    """From 0, by motor number."""
    for pattern, functions in (
        ("SERVO{}_FUNCTION", ARDUCOPTER_FUNCTIONS),
        ("PWM_MAIN_FUNC{}", PX4_FUNCTIONS),
    ):
        pin_of = {have.get(pattern.format(pin + 1)): pin for pin in range(16)}
        if pins := [pin_of[function] for function in functions if function in pin_of]:
            # A tricopter's yaw servo is its seventh motor.
            return pins[:3] if have.get("FRAME_CLASS") == 7 else pins
    return []


def _px4_scale(
    outputs: Floats, throttle: Floats, have: Mapping[str, float]
) -> tuple[tuple[float, float], tuple[float, float] | None]:
    """Each driver has its own units, but is linear in the signal."""
    signal = signal_for(throttle, have.get("THR_MDL_FAC", 0.0))
    for _ in range(TRIMMINGS):  # of rows in which the throttle was stale, or the mixer saturated
        slope = outputs.std() / max(signal.std(), 1e-12)
        misses = np.abs(outputs - outputs.mean() - slope * (signal - signal.mean()))
        signal, outputs = (values[misses <= np.quantile(misses, 0.9)] for values in (signal, outputs))
    if _correlation(signal, outputs) < MIN_SCALE_CORRELATION:
        # Only their sizes beside each other are known, and those roughly.
        low = PWM_RANGE[0] if PWM_RANGE[0] < np.median(outputs) < PWM_RANGE[1] else 0.0
        return (low, low + float((outputs.mean() - low) / signal.mean())), None
    span = float(outputs.std() / signal.std())
    low = float(outputs.mean() - span * signal.mean())
    # Under an unknown curve the outputs follow the throttle too, but over a range that is not theirs.
    is_known = "THR_MDL_FAC" in have or np.allclose((low, low + span), PWM_RANGE, atol=MAX_RANGE_MISS_US)
    return (low, low + span), (0.0, 1.0) if is_known else None


def _arducopter_scale(
    outputs: Floats, throttle: Floats, have: Mapping[str, float]
) -> tuple[tuple[float, float], tuple[float, float] | None]:
    # Zeros stand for the throttle stick's range.
    ranges = [(have.get(f"{name}_MIN", 0.0), have.get(f"{name}_MAX", 0.0)) for name in ("MOT_PWM", "RC3")]
    low, high = next((pair for pair in ranges if 0.0 < pair[0] < pair[1]), PWM_RANGE)
    if have.get("MOT_PWM_TYPE", 0) > 3:  # DShot
        low, high = PWM_RANGE
    start = have.get("MOT_SPIN_MIN", have.get("THR_MIN", 1000 * SPIN_RANGE[0]) / 1000)
    end = have.get("MOT_SPIN_MAX", have.get("MOT_THST_MAX", SPIN_RANGE[1]))
    if not 0.0 <= start < end <= 1.0:
        return (low, high), None
    signal = ((outputs - low) / (high - low) - start) / (end - start)
    mismatch = np.median(thrust_at(signal, have.get("MOT_THST_EXPO", USUAL_EXPO))) / np.median(throttle) - 1.0
    is_known = "MOT_SPIN_MIN" in have or "THR_MIN" in have or abs(mismatch) < MAX_MISMATCH
    return (low, high), (start, end) if is_known else None
