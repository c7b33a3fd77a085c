"""Drag and the wind over time, from the force across the thrust."""

from dataclasses import dataclass

import numpy as np

from autopilot.knowledge.drag import MAX_WIND_MPS, MIN_LINEAR_PER_S, PRIOR, PRIOR_SIGMA
from autopilot.knowledge.hindsight.regression import TUNING_ROUNDS, Problem, Solution, regress
from autopilot.knowledge.hindsight.rows import Rows
from autopilot.telemetry.logs.series import window_means
from kernels.records import Floats

# The quadratic drag is QUADRATIC - UNEVEN along x, and QUADRATIC + UNEVEN along y. LOADED is the part of the
# linear drag that goes with the rotors' speed. A bias is the accelerometer's, or its tilt from the thrust.
LINEAR, QUADRATIC, UNEVEN, LOADED, BIAS_X, BIAS_Y = range(6)
PRIOR_MEANS, PRIOR_SIGMAS = np.transpose(
    [(PRIOR[0], 2.0 * PRIOR_SIGMA[0]), (0.01, 0.015), (0.0, 0.005), (0.15, 0.2), (0.0, 0.15), (0.0, 0.15)]
)
ROUNDS = 4
SWELL_S = 4.0  # either side: a change of the wind that is slower than this is no gust
MIN_SWAY_MPS, SWAY_S = 0.35, 2.0  # RMS of the velocity about its mean over twice this. Gusts alone cause less
MIN_AXIS = 0.3  # the z axis's downward part, as far as it is divided by
# Of the quadratic term over the airspeed, as a mean of all directions.
SLOPE, PER_AXIS_SLOPE = 1.5, 4.0 / np.pi


@dataclass(frozen=True)
class DragFit:
    solution: Solution
    airspeed_mps: float  # the mean, by distance flown through the air
    wind_mps: Floats  # (n, 2)
    wind_sigma_mps: Floats
    air_mps: Floats  # (n, 3), in body axes
    force_mps2: Floats  # (n, 2), as modelled


def fit_drag(rows: Rows, per_axis: bool = False) -> DragFit:
    """With `per_axis`, the quadratic drag goes with the speed along its own axis, as ArduCopter's does."""
    # Slid along the thrust until they are level, x and y say nothing of the tilt, which answers gusts.
    axes = rows.axes
    level = axes[:, :2, :2] - axes[:, :2, 2:] * axes[:, 2:, :2] / np.maximum(axes[:, 2:, 2:], MIN_AXIS)
    targets = np.einsum("nij,ni->nj", level, rows.force_mps2[:, :2])
    hover = rows.stretch_means(rows.throttle * axes[:, 2, 2]).clip(0.01)
    rotors = np.sqrt(rows.throttle.clip(0.0) / hover[rows.stretches]) - 1.0
    yaw_rad = np.arctan2(axes[:, 0, 1] - axes[:, 1, 0], axes[:, 0, 0] + axes[:, 1, 1])
    headings = np.stack(
        [np.cos(yaw_rad), -np.sin(yaw_rad), np.sin(yaw_rad), np.cos(yaw_rad)], axis=1
    ).reshape(-1, 2, 2)
    is_known = rows.usable & rows.has_velocity
    sway_mps = rows.velocity_mps[:, :2] - window_means(
        rows.times_s, rows.velocity_mps[:, :2], -SWAY_S, SWAY_S
    )
    is_driven = window_means(rows.times_s, (sway_mps**2).sum(axis=1), -SWAY_S, SWAY_S) > MIN_SWAY_MPS**2

    def terms_in(wind_mps: Floats) -> tuple[Floats, Floats, Floats]:
        air_mps = np.einsum("nij,nj->ni", axes, rows.velocity_mps - np.pad(wind_mps, ((0, 0), (0, 1))))
        across, speed_mps = -air_mps[:, :2], np.sqrt(np.einsum("ni,ni->n", air_mps, air_mps))
        squared = across * (np.abs(across) if per_axis else speed_mps[:, None])
        terms = np.zeros((len(across), 2, len(PRIOR_MEANS)))
        terms[..., LINEAR], terms[..., QUADRATIC], terms[..., UNEVEN] = across, squared, squared * (-1.0, 1.0)
        terms[..., LOADED], terms[:, 0, BIAS_X], terms[:, 1, BIAS_Y] = across * rotors[:, None], 1.0, 1.0
        return air_mps, speed_mps, terms

    coefficients, means_mps, swell_mps = PRIOR_MEANS, np.zeros_like(targets), np.zeros_like(targets)
    noise = None
    for round_ in range(1, ROUNDS + 1):
        # The gusts were found from the targets, so the terms must not know of them.
        _, speed_mps, terms = terms_in(means_mps + swell_mps)
        terms = level.transpose(0, 2, 1) @ terms
        slopes = np.column_stack(
            [np.ones_like(speed_mps), (PER_AXIS_SLOPE if per_axis else SLOPE) * speed_mps, rotors]
        )
        loading = (slopes @ coefficients[[LINEAR, QUADRATIC, LOADED]].clip(0.0)).clip(MIN_LINEAR_PER_S)
        # Only turning tells a bias from the wind. Any other difference between them is the model's own error.
        terms[..., BIAS_X:] = headings * (loading / loading.mean())[:, None, None]
        free = terms.copy()
        free[..., [LINEAR, QUADRATIC, LOADED]] -= swell_mps[..., None] * slopes[:, None]
        problem = Problem(
            rows.times_s,
            rows.stretches,
            is_known,
            free,
            targets,
            loading,
            PRIOR_MEANS,
            PRIOR_SIGMAS,
            is_driven,
            BIAS_X,
        )
        solution = regress(problem, coefficients, noise, never_negative=QUADRATIC)
        noise = solution.noise if round_ >= TUNING_ROUNDS else None
        coefficients = solution.coefficients
        means_mps = (means_mps + solution.levels[rows.stretches]).clip(-MAX_WIND_MPS, MAX_WIND_MPS)
        swell_mps = window_means(rows.times_s, solution.drift, -SWELL_S, SWELL_S)

    variance = (solution.sigma(terms) / loading[:, None]) ** 2 + solution.drift_variance[:, None]
    wind_mps = means_mps + solution.drift
    air_mps, speed_mps, terms = terms_in(wind_mps)
    across_mps = np.hypot(*air_mps[is_known, :2].T)
    airspeed_mps = float(across_mps @ speed_mps[is_known] / max(across_mps.sum(), 1e-9))
    return DragFit(solution, airspeed_mps, wind_mps, np.sqrt(variance), air_mps, terms @ coefficients)
