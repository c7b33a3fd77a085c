"""Learns thrust: its shape from changes between experiences, its level from a slow mean.

A sagging battery or a payload moves the level and cancels in the changes. A long hover has no
changes worth fitting, so it leaves the shape as manoeuvres taught it.
"""

import math
from typing import Annotated

from autopilot.knowledge.averages import Scatter, note, weigh
from autopilot.knowledge.contest import Contest, learn_row
from autopilot.knowledge.experience import WINDOW, Experience
from autopilot.knowledge.model import (
    CURVATURE,
    INFLOW,
    LIFT,
    SLOPE,
    THRUST_TERMS,
    Model,
    ThrustTerms,
    airflow_terms,
    throttle_terms,
)
from autopilot.knowledge.observer import Lesson
from autopilot.telemetry.state import GRAVITY_MPS2
from kernels.geometry import Vector, clamp, norm, vector
from kernels.jit import kernel
from kernels.records import Floats, Floats2, Record
from kernels.window import new_window

# The model's terms, then one whose coefficient is the slope times the motor lag.
LAG = THRUST_TERMS
PRIOR_LAG_S = 0.05
# Thrust goes as throttle to a power between 1 (a linearised curve) and 2 (a raw motor signal).
# Lift is hard to tell from inflow in a short flight, so its prior is firm. It is a guess: 3 % of the
# weight at 7 m/s, and levelling off as momentum theory has it.
PRIOR = (1.35 * GRAVITY_MPS2, 1.5, 0.3, 0.005, 0.008, -0.00025, 1.35 * GRAVITY_MPS2 * PRIOR_LAG_S)
PRIOR_SIGMA = (4.5, 2.0, 0.4, 0.015, 0.003, 0.0002, 0.7)
MIN_SLOPE_MPS2, MAX_SLOPE_MPS2 = 0.6 * GRAVITY_MPS2, 3.0 * GRAVITY_MPS2
MIN_CURVATURE_SHARE, MAX_CURVATURE_SHARE = -0.12, 0.55  # of the slope: thrust always rises with throttle
MIN_LAG_S, MAX_LAG_S = 0.005, 0.25
MAX_LAGGED_INTERVAL_S = 0.15  # samples further apart than this show no lag

QUICK_RECALL = 2  # experiences between the two that show the throttle's effect
QUICK_OVERLAP, SLOW_OVERLAP = 2.0, 20.0  # rows that share a gust, when fitting throttle and airflow
NOISE_FLOOR_MPS2 = 0.05
# Feedback that merely cancels gusts moves the throttle less than this, and would teach too low a slope.
MIN_ACTIVITY_MPS2 = 0.5
ACTIVITY_MEMORY = 10  # experiences
MIN_CHANGE_MPS = 1.0  # of the airflow
# Likewise, feedback that merely answers vibration misleads. The bar rises once there is something to lose.
MIN_NEWS_MPS2, KNOWN_ROWS, NEWS_MEMORY = (0.2, 0.4), 400, 25
LESSON_OVERLAP, MIN_LESSON_SIGMAS = 2.0, 0.5
MIN_QUICK_ROWS = 20  # before the throttle's effect counts as known

LEVEL_MEMORY = 120
CALM_MPS = 2.0  # faster air counts for less: the shape's errors grow with it
CALM_RATIO, MIN_FADING = 1.5, 0.25
DRIFT_MEMORY = 10
# A second that is off by more than both of these is a new payload, not a gust: the level starts again.
MIN_STEP_MPS2, DRIFT_SIGMAS = 1.0, 2.5
# A dash into the wind blows through the rotors, and what the fit misses of that is no payload.
USUAL_INFLOW_MPS, INFLOW_DOUBT_PER_S = 1.0, 1.0
USUAL_ERROR_MEMORY = 400
MAX_SCALE = 4.0


class ThrustFit(Record):
    contest: Contest
    scale: float  # of the shape, by what payloads and batteries have done to the level
    lagged: Floats2  # throttle after the motor lag, and after it twice
    quick_rows: int
    quick: Scatter
    slow: Scatter
    lessons: Scatter
    activity: float  # mean square of the quick changes in d
    news: float  # likewise, of the part of d that the observer had not absorbed
    level: Scatter
    level_weight: float
    mean_terms: ThrustTerms
    mean_thrust_mps2: float
    drift_mps2: float
    inflow_drift_mps: float  # from the mean, over the same second
    # When the level last started again.
    earlier_scale: float
    earlier_base_mps2: float
    row: Annotated[Floats, LAG + 1]


def new_thrust_window() -> Floats:
    return new_window(LAG + 1, 4 * WINDOW)


@kernel
def lag_throttle(fit: ThrustFit, model: Model, throttle: float, interval_s: float) -> Vector:
    """Pass the throttle through the motor lag. Returns an experience's `throttle_terms`."""
    once, twice = fit.lagged[0], fit.lagged[1]
    ratio = interval_s / model.motor_lag_s
    kept = math.exp(-ratio) if interval_s < MAX_LAGGED_INTERVAL_S else 0.0
    fit.lagged[0] = throttle + (once - throttle) * kept
    fit.lagged[1] = throttle + (twice - throttle + (once - throttle) * ratio) * kept
    return throttle_terms(model, fit.lagged[0], fit.lagged[1]) if model.base_throttle else (0.0, 0.0, 0.0)


@kernel
def fit_lesson(fit: ThrustFit, window: Floats, model: Model, lesson: Lesson, time_s: float) -> None:
    """Under our own commands, the observer shows the throttle's effect."""
    if lesson.is_force:
        fit.news += (lesson.terms[0] ** 2 - fit.news) / NEWS_MEMORY
    sigmas = lesson.surprise / math.sqrt(lesson.variance)
    weight = weigh(fit.lessons, sigmas, 0.0, LESSON_OVERLAP, MIN_LESSON_SIGMAS) / lesson.variance
    if math.sqrt(fit.news) * model.thrust[SLOPE] > MIN_NEWS_MPS2[int(fit.quick_rows > KNOWN_ROWS)]:
        fit.row[:] = 0.0
        fit.row[SLOPE], fit.row[CURVATURE], fit.row[LAG] = vector(lesson.terms)
        _fit_quick_row(fit, window, model, lesson.surprise, weight, time_s)


@kernel
def fit_throttle(fit: ThrustFit, window: Floats, model: Model, now: Experience, then: Experience) -> None:
    """Under any others a quick change does, before the firmware's feedback can answer a gust."""
    terms, terms_then = _terms(now), _terms(then)
    for i in range(THRUST_TERMS):
        fit.row[i] = terms[i] - terms_then[i]
    fit.activity += (fit.row[SLOPE] ** 2 - fit.activity) / ACTIVITY_MEMORY
    if math.sqrt(fit.activity) * model.thrust[SLOPE] < MIN_ACTIVITY_MPS2:
        return
    fit.row[LAG] = now.throttle_terms[2] - then.throttle_terms[2]
    error = then.force_mps2[2] - now.force_mps2[2] - _explained(model, fit.row, THRUST_TERMS)
    weight = weigh(fit.quick, error, 0.0, QUICK_OVERLAP, NOISE_FLOOR_MPS2)
    _fit_quick_row(fit, window, model, error, weight, now.time_s)


@kernel
def _fit_quick_row(
    fit: ThrustFit, window: Floats, model: Model, error: float, weight: float, time_s: float
) -> None:
    target = error + _explained(model, fit.row, THRUST_TERMS)
    # One Gauss-Newton step about the lag in use makes the true lag a linear unknown.
    fit.row[SLOPE] -= model.motor_lag_s * fit.row[LAG]
    fit.quick_rows += 1
    _fit_row(fit, window, model, target, weight, time_s)


@kernel
def fit_airflow(fit: ThrustFit, window: Floats, model: Model, now: Experience, noise_mps2: float) -> None:
    """The change from the slow mean shows the airflow's effect.

    Over that time the throttle has answered the gusts, so its own effect is taken as known.
    """
    terms = _terms(now)
    for i in range(THRUST_TERMS):
        fit.row[i] = terms[i] - fit.mean_terms[i]
    speed_change_mps = math.sqrt(terms[LIFT]) - math.sqrt(fit.mean_terms[LIFT])
    if fit.quick_rows < MIN_QUICK_ROWS or math.hypot(speed_change_mps, fit.row[INFLOW]) < MIN_CHANGE_MPS:
        return
    change_mps2 = -now.force_mps2[2] - fit.mean_thrust_mps2
    error = change_mps2 - _explained(model, fit.row, THRUST_TERMS)
    target = change_mps2 - _explained(model, fit.row, INFLOW)
    fit.row[SLOPE] = fit.row[CURVATURE] = fit.row[LAG] = 0.0
    weight = weigh(fit.slow, error, noise_mps2**2 / now.samples, SLOW_OVERLAP, NOISE_FLOOR_MPS2)
    _fit_row(fit, window, model, target, weight, now.time_s)


@kernel
def _explained(model: Model, terms: Floats, count: int) -> float:
    """The thrust that the first few terms give."""
    total_mps2 = 0.0
    for i in range(count):
        total_mps2 += model.thrust[i] * terms[i]
    return total_mps2


@kernel
def _fit_row(
    fit: ThrustFit, window: Floats, model: Model, target: float, weight: float, time_s: float
) -> None:
    if learn_row(fit.contest, window, fit.row, target / fit.scale, weight * fit.scale**2, time_s):
        adopt_thrust(fit, model)


@kernel
def adopt_thrust(fit: ThrustFit, model: Model) -> None:
    """The new shape goes through the same mean, so the level stays."""
    before_mps2 = _explained(model, fit.mean_terms, THRUST_TERMS)
    for i in range(THRUST_TERMS):
        model.thrust[i] = fit.scale * fit.contest.champion[i]
    slope = model.thrust[SLOPE] = clamp(
        model.thrust[SLOPE], MIN_SLOPE_MPS2 * fit.scale, MAX_SLOPE_MPS2 * fit.scale
    )
    model.thrust[CURVATURE] = clamp(
        model.thrust[CURVATURE], MIN_CURVATURE_SHARE * slope, MAX_CURVATURE_SHARE * slope
    )
    model.motor_lag_s = clamp(fit.scale * fit.contest.champion[LAG] / slope, MIN_LAG_S, MAX_LAG_S)
    model.base_thrust_mps2 += before_mps2 - _explained(model, fit.mean_terms, THRUST_TERMS)


@kernel
def track_level(fit: ThrustFit, model: Model, now: Experience) -> None:
    """Average the terms and the thrust apart, so that the present shape applies to all of the past."""
    terms, measured = _terms(now), -now.force_mps2[2]
    error = measured - model.base_thrust_mps2
    for i in range(THRUST_TERMS):
        error -= model.thrust[i] * terms[i]
    fit.drift_mps2 += (error - fit.drift_mps2) / DRIFT_MEMORY
    fit.inflow_drift_mps += (terms[INFLOW] - fit.mean_terms[INFLOW] - fit.inflow_drift_mps) / DRIFT_MEMORY
    step_mps2 = max(MIN_STEP_MPS2, DRIFT_SIGMAS * math.sqrt(fit.level.variance))
    step_mps2 += INFLOW_DOUBT_PER_S * max(abs(fit.inflow_drift_mps) - USUAL_INFLOW_MPS, 0.0)
    if fit.level.count > 3 * DRIFT_MEMORY and abs(fit.drift_mps2) > step_mps2:
        restart_level(fit, model)
    note(fit.level, error, USUAL_ERROR_MEMORY)
    weight = 1.0 / (1.0 + (norm(vector(now.air_mps)) / CALM_MPS) ** 2)
    # The past fades as fast as the present can replace it, so a windy spell does not push out a calm one.
    fading = fit.level_weight / LEVEL_MEMORY
    fit.level_weight += weight - clamp(CALM_RATIO * weight, MIN_FADING * fading, fading)
    gain = weight / fit.level_weight
    fit.mean_thrust_mps2 += (measured - fit.mean_thrust_mps2) * gain
    model.mean_offset_down_mps2 += (now.unexplained_mps2[2] - model.mean_offset_down_mps2) * gain
    for i in range(THRUST_TERMS):
        fit.mean_terms[i] += (terms[i] - fit.mean_terms[i]) * gain
    if fit.earlier_scale and fit.level.count <= DRIFT_MEMORY:
        shape_mps2 = _explained(model, fit.mean_terms, THRUST_TERMS) * fit.earlier_scale / fit.scale
        ratio = fit.mean_thrust_mps2 / max(fit.earlier_base_mps2 + shape_mps2, 1.0)
        ratio = 1.0 + (ratio - 1.0) * fit.level.count / DRIFT_MEMORY  # the first few may be one gust
        fit.scale = clamp(fit.earlier_scale * ratio, 1.0 / MAX_SCALE, MAX_SCALE)
        adopt_thrust(fit, model)
    model.base_thrust_mps2 = fit.mean_thrust_mps2 - _explained(model, fit.mean_terms, THRUST_TERMS)


@kernel
def rescale(fit: ThrustFit, model: Model, ratio: float) -> None:
    """All thrust, at once."""
    scale = clamp(fit.scale * ratio, 1.0 / MAX_SCALE, MAX_SCALE)
    base_mps2, fit.scale = model.base_thrust_mps2 * scale / fit.scale, scale
    adopt_thrust(fit, model)
    model.base_thrust_mps2 = base_mps2
    restart_level(fit, model)


@kernel
def restart_level(fit: ThrustFit, model: Model) -> None:
    """The mass or the battery may have changed, and either scales the whole curve."""
    fit.level.count, fit.level_weight, fit.drift_mps2 = 0, 0.0, 0.0
    fit.earlier_scale, fit.earlier_base_mps2 = fit.scale, model.base_thrust_mps2


@kernel
def _terms(experience: Experience) -> tuple[float, ...]:
    return (experience.throttle_terms[0], experience.throttle_terms[1]) + airflow_terms(
        vector(experience.air_mps)
    )
