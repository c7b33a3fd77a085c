"""What the fits determine, with intervals, and what it would take to determine the rest.

An interval holds what a fit says of its own scatter, and a share for what the model's form gets wrong.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from autopilot.knowledge.estimate import QUANTITIES, SIGMAS_FOR_95_PERCENT, Estimate, Estimates
from autopilot.knowledge.hindsight import drag
from autopilot.knowledge.hindsight.drag import DragFit
from autopilot.knowledge.hindsight.study import Fits
from autopilot.knowledge.hindsight.thrust import ThrustFit
from autopilot.knowledge.learner import MAX_SIGMA, MAX_SIGMA_SHARE
from autopilot.knowledge.thrust import MAX_LAGGED_INTERVAL_S
from autopilot.telemetry.state import GRAVITY_MPS2
from kernels.records import Floats

MIN_DRIVEN_S = 8.0
MIN_CURVE_SPREAD = 0.06  # a curve says something of throttles far from the hover's
MAX_CURVE_SIGMA, MAX_BATTERY_SIGMA = 0.1, 0.3
MIN_STRETCH_S = 10.0  # for its hover to be the vehicle's, if there are several
WIND_S = 5.0  # at the end of the flight, over which the wind is given
WIND_STEP_S = 1.0

# Deviations for the model's form.
HOVER_SHARE, GROUND_EFFECT_SHARE = 0.012, 0.03
LAG_S, LAG_SHARE, UNSEEN_DELAY_S = 0.004, 0.1, 0.01  # the last is between the throttle and the outputs
DRAG_SHARE, SPLIT_SHARE = 0.04, 0.08  # of the total; and of that, between linear and quadratic
BATTERY_SHARE, WIND_MPS = 0.1, 0.1

NO_VELOCITY = "a valid velocity estimate"
NO_OUTPUTS = "the motor outputs in the log"
NO_VOLTAGE = "the battery voltage in the log"
NO_SCALE = "the motors' parameters in the log"
TOO_SLOW = "a log at 10 Hz or more"
DRAG_NAMES = ("drag_per_s", "linear_drag_per_s", "quadratic_drag_per_m", "wind_north_mps", "wind_east_mps")


class Wind(NamedTuple):
    """About once a second in flight. Columns are towards north and east."""

    times_s: Floats
    values_mps: Floats
    sigmas_mps: Floats

    @property
    def bounds_mps(self) -> Floats:
        """The values, the lows and the highs, shape (3, n, 2)."""
        return self.values_mps + np.multiply.outer(
            (0.0, -SIGMAS_FOR_95_PERCENT, SIGMAS_FOR_95_PERCENT), self.sigmas_mps
        )


@dataclass(frozen=True)
class Findings:
    estimates: Estimates
    needs: dict[str, str]  # for each estimate that is None
    hovers: list[Estimate | None]  # by stretch
    stretch: int  # the one that `estimates` speak of
    wind: Wind | None


def conclude(fits: Fits, has_scale: bool) -> Findings:
    rows = fits.rows
    durations_s = np.bincount(rows.stretches, rows.usable) * rows.interval_s
    stretch = int(np.flatnonzero(durations_s >= min(MIN_STRETCH_S, durations_s.max()))[-1])
    values, sigmas = fits.throttle.hover
    sigmas = np.hypot(
        sigmas, values * np.hypot(HOVER_SHARE, GROUND_EFFECT_SHARE * rows.stretch_means(rows.is_low))
    )
    hovers = [_estimate("hover_throttle", *pair) if pair[0] < 1.0 else None for pair in zip(values, sigmas)]
    is_quick = rows.sample_interval_s < MAX_LAGGED_INTERVAL_S

    gain = (GRAVITY_MPS2 / values[stretch] * part[stretch] for part in fits.throttle.exponent)
    estimates: Estimates = {
        "hover_throttle": hovers[stretch],
        "thrust_gain_mps2": _estimate("thrust_gain_mps2", *gain) if _is_believed(fits.throttle) else None,
        "thrust_curve": _curve(fits.signals, stretch) if fits.signals and has_scale and is_quick else None,
        "battery_effect": _battery(fits.signals) if fits.signals and fits.voltage_v is not None else None,
        "motor_lag_s": _lag(fits) if is_quick else None,
    } | dict.fromkeys(DRAG_NAMES)
    wind = None
    if fits.drag and (found := drag_estimates(fits.drag))["drag_per_s"]:
        estimates |= found
        wind = _wind(fits, fits.drag)
        last = wind.times_s > wind.times_s[-1] - WIND_S
        for name, values_mps, sigmas_mps in zip(
            DRAG_NAMES[-2:], wind.values_mps[last].T, wind.sigmas_mps[last].T
        ):
            estimates[name] = Estimate.around(float(values_mps.mean()), float(sigmas_mps.mean()))

    lacks = _lacks(fits, has_scale, is_quick)
    needs = {name: lacks.get(name, QUANTITIES[name].needs) for name, value in estimates.items() if not value}
    return Findings(estimates, needs, hovers, stretch, wind)


def drag_estimates(fit: DragFit, side: float = 0.0) -> Estimates:
    """`side` is -1 for the body's x axis, 1 for y, and 0 for their mean."""
    gradients = np.zeros((3, len(drag.PRIOR_MEANS)))
    gradients[1, drag.LINEAR], gradients[2, drag.QUADRATIC], gradients[2, drag.UNEVEN] = 1.0, 1.0, side
    gradients[0] = gradients[1] + fit.airspeed_mps * gradients[2]
    values = gradients @ fit.solution.coefficients
    # The less it explains, the more of the motion is the gusts' own doing.
    share = DRAG_SHARE / math.sqrt(max(fit.solution.skill, 0.01))
    forms = values[0] * np.array([share, SPLIT_SHARE, SPLIT_SHARE / max(fit.airspeed_mps, 1.0)])
    found = map(_estimate, DRAG_NAMES, values, np.hypot(fit.solution.sigma(gradients), forms))
    estimates = dict(zip(DRAG_NAMES, found))
    return estimates if estimates["drag_per_s"] and fit.solution.skill > 0.0 else dict.fromkeys(estimates)


def _lacks(fits: Fits, has_scale: bool, is_quick: bool) -> dict[str, str]:
    """What the log itself lacks for each estimate. Of several things, the last here is named."""
    lacks = {} if fits.drag else dict.fromkeys(DRAG_NAMES, NO_VELOCITY)
    if not has_scale:
        lacks["thrust_curve"] = NO_SCALE
    if not is_quick:
        lacks["thrust_curve"] = lacks["motor_lag_s"] = TOO_SLOW
    if fits.voltage_v is None:
        lacks["battery_effect"] = NO_VOLTAGE
    if not fits.signals:
        lacks["thrust_curve"] = lacks["battery_effect"] = NO_OUTPUTS
    return lacks


def _estimate(name: str, value: float, sigma: float) -> Estimate | None:
    """Withheld on the same terms as in flight."""
    is_known = sigma < (MAX_SIGMA.get(name) or MAX_SIGMA_SHARE[name] * value)
    return Estimate.around(max(float(value), 0.0), float(sigma), floor=0.0) if is_known else None


def _is_believed(fit: ThrustFit) -> bool:
    return fit.solution.skill > 0.0 and fit.driven_s >= MIN_DRIVEN_S


def _lag(fits: Fits) -> Estimate | None:
    for fit, delay_s in ((fits.signals, 0.0), (fits.throttle, UNSEEN_DELAY_S)):
        if fit and _is_believed(fit):
            lag_s, sigma_s = fit.lag_s
            if found := _estimate(
                "motor_lag_s", lag_s, math.hypot(sigma_s, LAG_S, LAG_SHARE * lag_s, delay_s)
            ):
                return found
    return None


def _curve(fit: ThrustFit, stretch: int) -> Estimate | None:
    """The factor whose curve has the same slope at the hover."""
    signal, (exponent, sigma) = float(fit.hover[0][stretch]), (float(part[stretch]) for part in fit.exponent)
    bent = exponent - 1.0
    divisor = bent + signal * (1.0 - bent)
    if not (_is_believed(fit) and fit.spread > MIN_CURVE_SPREAD and divisor > 0.0):
        return None
    sigma *= signal / divisor**2
    return Estimate.around(bent / divisor, sigma) if sigma < MAX_CURVE_SIGMA else None


def _battery(fit: ThrustFit) -> Estimate | None:
    value, sigma = fit.battery
    return (
        Estimate.around(value, math.hypot(sigma, BATTERY_SHARE * value))
        if sigma < MAX_BATTERY_SIGMA
        else None
    )


def _wind(fits: Fits, fit: DragFit) -> Wind:
    known = np.flatnonzero(fits.rows.usable & fits.rows.has_velocity)
    known = known[np.diff(fits.rows.times_s[known] // WIND_STEP_S, append=np.inf) > 0]
    form_mps = np.hypot(WIND_MPS, DRAG_SHARE * np.linalg.norm(fit.air_mps[known], axis=1, keepdims=True))
    return Wind(fits.rows.times_s[known], fit.wind_mps[known], np.hypot(fit.wind_sigma_mps[known], form_mps))
