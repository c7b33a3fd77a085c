"""Firmware parameters from what a log determined, each in its firmware's own formula."""

import math
from typing import NamedTuple

import numpy as np

from autopilot.firmware.px4 import USUAL_MIN_THROTTLE, Px4
from autopilot.knowledge.estimate import Estimates
from autopilot.knowledge.hindsight.drag import DragFit, fit_drag
from autopilot.knowledge.hindsight.findings import Findings, drag_estimates
from autopilot.knowledge.hindsight.study import Fits
from autopilot.telemetry.logs.curves import signal_for, thrust_at
from autopilot.telemetry.logs.log import SEA_LEVEL_KG_PER_M3, Log

FULL_SET = 200  # a log with this many parameters has them all, so one that it lacks does not exist
MIN_LOW_SHARE = 0.4  # of the quadratic drag, that its interval has to stay above

# PX4's least throttle means more thrust under a new curve. Too near the hover's, it could not come down.
DESCENT_ROOM = 1.5


class Dialect(NamedTuple):
    hover: str
    hover_range: tuple[float, float]
    curve: str
    curve_range: tuple[float, float]
    momentum: str
    density_power: float  # of the momentum drag
    ballistic: str  # before the axis's letter
    usual_ballistic: float  # kg/m2; off at 1 or below
    max_ballistic: float


PX4 = Dialect(
    hover="MPC_THR_HOVER",
    hover_range=(0.1, 0.8),
    curve="THR_MDL_FAC",
    curve_range=(0.0, 1.0),
    momentum="EKF2_MCOEF",
    density_power=0.5,
    ballistic="EKF2_BCOEF_",
    usual_ballistic=100.0,
    max_ballistic=200.0,
)
ARDUCOPTER = Dialect(
    hover="MOT_THST_HOVER",
    hover_range=(0.125, 0.6875),
    curve="MOT_THST_EXPO",
    curve_range=(-1.0, 1.0),
    momentum="EK3_DRAG_MCOEF",
    density_power=1.0,
    ballistic="EK3_DRAG_BCOEF_",
    usual_ballistic=0.0,
    max_ballistic=1000.0,
)
OLD_HOVER, OLD_HOVER_RANGE = "THR_MID", (300, 700)  # ArduCopter's until 3.4, in thousandths


class Advice(NamedTuple):
    """Each set is whole in itself. `with_curve` is empty unless the log determines the curve."""

    present: dict[str, float | None]  # of all that is in either; None if the log does not have it
    plain: dict[str, float]
    with_curve: dict[str, float]


def advise(log: Log, fits: Fits, findings: Findings) -> Advice:
    have, estimates = log.vehicle.firmware.parameters, findings.estimates
    dialect = PX4 if isinstance(log.vehicle.firmware, Px4) else ARDUCOPTER
    hover, plain, with_curve = estimates["hover_throttle"], dict[str, float](), dict[str, float]()
    if OLD_HOVER in have:
        plain = {OLD_HOVER: int(np.clip(round(1000 * hover.value), *OLD_HOVER_RANGE))} if hover else {}
    else:
        if hover:
            plain[dialect.hover] = _within(hover.value, dialect.hover_range)
        if fits.drag and estimates["drag_per_s"] and (dialect.momentum in have or len(have) < FULL_SET):
            plain |= _drag(log, dialect, fits.drag if dialect is PX4 else fit_drag(fits.rows, per_axis=True))
        if curve := _curve(log, dialect, fits, findings):
            with_curve = plain | curve
    # The firmware keeps 32 bits.
    present = {name: float(f"{have[name]:.6g}") if name in have else None for name in plain | with_curve}
    return Advice(present, plain, with_curve)


def _within(value: float, limits: tuple[float, float]) -> float:
    return float(np.clip(round(value, 3), *limits))


def _drag(log: Log, dialect: Dialect, fit: DragFit) -> dict[str, float]:
    """A ballistic coefficient that is not determined stays, and the momentum drag makes up the rest."""
    have, half_density = log.vehicle.firmware.parameters, 0.5 * SEA_LEVEL_KG_PER_M3 * log.density_ratio
    advice, linears_per_s = {}, {}
    for axis, side in (("X", -1.0), ("Y", 1.0)):
        found: Estimates = drag_estimates(fit, side)
        total, quadratic, name = found["drag_per_s"], found["quadratic_drag_per_m"], dialect.ballistic + axis
        if quadratic and quadratic.low > MIN_LOW_SHARE * quadratic.value:
            advice[name] = round(min(half_density / quadratic.value, dialect.max_ballistic), 1)
        ballistic = advice.get(name, have.get(name, dialect.usual_ballistic))
        if total:
            linears_per_s[name] = total.value - (
                half_density / ballistic * fit.airspeed_mps if ballistic > 1.0 else 0.0
            )
    if not linears_per_s:
        return {}
    momentum = (
        float(np.mean([linears_per_s[name] for name in advice or linears_per_s]))
        / log.density_ratio**dialect.density_power
    )
    return {dialect.momentum: _within(momentum, (0.0, 1.0))} | advice


def _curve(log: Log, dialect: Dialect, fits: Fits, findings: Findings) -> dict[str, float]:
    """With the hover throttle that gives the motors the same signal under it."""
    have = log.vehicle.firmware.parameters
    hover, curve = findings.estimates["hover_throttle"], findings.estimates["thrust_curve"]
    if not (hover and curve and fits.signals):
        return {}
    signal, factor, density_ratio = float(fits.signals.hover[0][findings.stretch]), curve.value, 1.0
    if dialect is ARDUCOPTER:
        density_ratio, most_v = log.density_ratio, have.get("MOT_BAT_VOLT_MAX", 0.0)
        if fits.voltage_v is not None and most_v > have.get("MOT_BAT_VOLT_MIN", math.inf):
            # Its curve is then one of the signal times the voltage's share.
            share = min(float(fits.voltage_v[findings.stretch]) / most_v, 1.0)
            factor /= factor + share * (1.0 - factor)
    old = have.get(dialect.curve)
    if old is not None:
        signal = signal_for(hover.value / density_ratio, old)
    factor = _within(factor, dialect.curve_range)
    throttle = density_ratio * thrust_at(signal, factor)
    # Outside its range the firmware could not hold a hover's throttle.
    least, most = dialect.hover_range
    if dialect is PX4:
        least = max(least, DESCENT_ROOM * have.get("MPC_THR_MIN", USUAL_MIN_THROTTLE))
    if not least <= throttle <= most:
        return {}
    return {dialect.curve: factor, dialect.hover: round(throttle, 3)}
