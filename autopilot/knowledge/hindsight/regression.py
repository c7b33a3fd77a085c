"""Linear regression in which the error wanders, as gusts make it, and has its own level in each stretch.

    target = terms . coefficients + loading (level + drift) + white noise

The drift is a first-order Markov process. A Kalman filter turns every column into its surprises. They are
independent, and news that no earlier command can have answered, so feedback does not mislead their fit.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from autopilot.knowledge.hindsight.drift import drift_filter, smooth, whiten
from autopilot.telemetry.logs.series import Flags, Indices
from kernels.jit import kernel
from kernels.records import Floats

# Tried for the noise.
MEMORIES_S = np.array([0.3, 1.0, 3.0, 10.0, 30.0])
RATIO_STEP = 3.0
RATIOS = RATIO_STEP ** np.arange(-3, 9)
WANDER_S = 0.1
TUNING_ROUNDS = 2  # of a fit that is linearised again and again. After them its noise hardly changes
TUNING_ROWS = 3000
DEGREES_OF_FREEDOM, REWEIGHTINGS = 5.0, 1  # of Student's t, for outliers
BLOCKS = 12  # that are left out in turn
SMALL_SAMPLE = 1.12  # Student's 95 % point over the normal's, for so many blocks
MIN_NOISE = 2e-3
MIN_SKILL = 0.1  # below this, the driven terms keep their priors


class Noise(NamedTuple):
    memory_s: float  # of the drift
    ratio: float  # of the variance that it adds, to that of the white noise


class Problem(NamedTuple):
    """There are n rows, c channels, which drift apart but share the coefficients, and p terms."""

    times_s: Floats
    stretches: Indices  # rise from 0 in steps of 1
    is_known: Flags  # the targets of the other rows are not read
    terms: Floats  # (n, c, p)
    targets: Floats  # (n, c)
    loading: Floats  # (n,)
    prior: Floats
    prior_sigma: Floats
    # The first `driven` terms are learned only from these rows. In the others, only feedback moves them.
    is_driven: Flags
    driven: int
    # The most variance that the drift may gain in WANDER_S, over that of the white noise.
    max_wander: float = math.inf


@dataclass(frozen=True)
class Solution:
    coefficients: Floats
    covariances: Floats  # by the model of the noise, and by leaving out each block
    levels: Floats  # (stretches, c)
    drift: Floats  # (n, c), from all the known rows, before and after
    drift_variance: Floats  # (n,)
    # The share of the driven rows' surprises that the driven terms explain, fitted without their block.
    skill: float
    noise: Noise

    def sigma(self, gradient: ArrayLike) -> Floats:
        """Of a quantity with this gradient in the coefficients, or of each along the first axes."""
        gradient = np.asarray(gradient)
        variances = [((gradient @ covariance) * gradient).sum(axis=-1) for covariance in self.covariances]
        return np.sqrt(np.maximum(np.maximum(*variances), 0.0))


def regress(
    problem: Problem, guess: Floats, noise: Noise | None = None, never_negative: int | None = None
) -> Solution:
    """Unless `noise` is given, the errors of the coefficients in `guess` show it."""
    times_s, stretches, is_known, terms, targets, loading, prior, prior_sigma, is_driven, driven, _ = problem
    rows, channels, width = terms.shape
    columns = np.empty((rows, channels, width + 2))
    columns[..., :width], columns[..., width], columns[..., -1] = terms, targets, loading[:, None]
    noise = noise or _find_noise(problem, guess)
    memory_s, ratio = noise.memory_s, noise.ratio / np.mean(loading**2)
    kalman = drift_filter(times_s, stretches, is_known, loading, memory_s, ratio)
    whiten(kalman, columns)

    known = np.flatnonzero(is_known)
    edges = np.append(0, known[np.arange(1, BLOCKS) * len(known) // BLOCKS])
    weights, coefficients = np.ones((rows, channels)), guess
    for _ in range(1 + REWEIGHTINGS):
        centres = _centres(stretches, columns, weights)[0]
        variance = _reweigh(stretches, columns, centres, coefficients, weights) / (channels * len(known))
        variance = max(variance, MIN_NOISE**2)
        grams = _grams(stretches, columns, centres, weights, edges, is_driven) / variance
        # Instruments: in the quiet rows, the driven terms explain but are not fitted.
        blocks = grams[:, 1, :width].copy()
        blocks[:, driven:] += grams[:, 0, driven:width]
        total, precision = blocks.sum(axis=0), np.diag(prior_sigma**-2.0)
        sums = np.column_stack([precision, prior / prior_sigma**2]) + total
        inverse = np.linalg.inv(sums[:, :width])
        coefficients = inverse @ sums[:, width]
        if never_negative is not None and coefficients[never_negative] < 0.0:
            push = inverse[:, never_negative]  # what a firmer prior on it would do to each
            coefficients -= push * coefficients[never_negative] / push[never_negative]

    others = sums - blocks
    left_out = np.linalg.solve(others[..., :width], others[..., width:])[..., 0]
    spread = (BLOCKS - 1) * SMALL_SAMPLE**2 * np.cov(left_out.T, ddof=0).reshape(width, width)
    instruments = total[:, :width].copy()
    instruments[driven:, :driven] = instruments[:driven, driven:].T
    covariances = [inverse @ (instruments + precision) @ inverse.T, spread + inverse @ precision @ inverse.T]
    # Against the best that the other terms can do without the driven ones.
    rest = grams[:, 1, driven:, driven:].sum(axis=0)
    untaught = rest[-1, -1] - rest[-1, :-1] @ np.linalg.solve(
        rest[:-1, :-1] + precision[driven:, driven:], rest[:-1, -1]
    )
    misses = np.column_stack([left_out, -np.ones(BLOCKS)])
    skill = float(1.0 - np.einsum("bi,bij,bj", misses, grams[:, 1], misses) / untaught) if untaught else 0.0
    if driven and untaught and skill < MIN_SKILL:
        return regress(problem._replace(is_driven=np.zeros_like(is_driven)), prior, None, never_negative)

    levels = centres[..., width] - centres[..., :width] @ coefficients
    drift = targets - terms @ coefficients - loading[:, None] * levels[stretches]
    drift_variance = smooth(kalman, drift)
    return Solution(
        coefficients, np.array(covariances), levels, drift, variance * drift_variance, skill, noise
    )


def _find_noise(problem: Problem, guess: Floats) -> Noise:
    some = slice(start := int(problem.is_known.argmax()), start + TUNING_ROWS)
    terms, targets, loading = problem.terms[some], problem.targets[some], problem.loading[some]
    loading = loading / np.sqrt(np.mean(problem.loading**2))
    parts = targets - terms @ guess, terms[..., 0] * problem.is_driven[some].any(), loading[:, None]
    errors = np.stack(np.broadcast_arrays(*parts), axis=-1)
    rows = problem.times_s[some], problem.stretches[some], problem.is_known[some]
    return Noise(*_tune(*rows, loading, errors, problem.max_wander))


@kernel
def _tune(
    times_s: Floats, stretches: Indices, is_known: Flags, loading: Floats, errors: Floats, max_wander: float
) -> tuple[float, float]:
    """The likeliest memory and ratio. The columns are errors, a term that is fitted anew, and the loading."""
    best, least, count = (0.0, 0.0), math.inf, is_known.sum()
    weights, one_block = np.ones(errors.shape[:2]), np.zeros(1, np.intp)
    for memory_s in MEMORIES_S:
        most = -max_wander / math.expm1(-2.0 * WANDER_S / memory_s)
        for ratio in np.minimum(RATIOS[RATIO_STEP * most > RATIOS], most):
            columns = errors.copy()
            cost = whiten(drift_filter(times_s, stretches, is_known, loading, memory_s, ratio), columns)
            centres, information = _centres(stretches, columns, weights)
            gram = _grams(stretches, columns, centres, weights, one_block, is_known)[0, 1]
            squares = gram[0, 0] - gram[0, 1] ** 2 / max(gram[1, 1], 1e-12)
            cost += count * math.log(max(squares, 1e-12)) + np.sum(
                np.log(information[:, 0][information[:, 0] > 0.0])
            )
            if not cost >= least:
                best, least = (memory_s, ratio), cost
    return best


@kernel
def _centres(stretches: Indices, columns: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """How much of the last column each of the others holds, by stretch and channel, and how firmly."""
    centres = np.zeros((stretches[-1] + 1, columns.shape[1], columns.shape[2]))
    for row in range(len(columns)):
        for channel in range(columns.shape[1]):
            weighted = weights[row, channel] * columns[row, channel, -1]
            for i in range(columns.shape[2]):
                centres[stretches[row], channel, i] += weighted * columns[row, channel, i]
    information = centres[:, :, -1].copy()
    return centres[:, :, :-1] / np.expand_dims(np.maximum(information, 1e-12), 2), information


@kernel
def _reweigh(
    stretches: Indices, columns: Floats, centres: Floats, coefficients: Floats, weights: Floats
) -> float:
    """Renew the weights. Returns the sum of the squared errors by the old ones."""
    width, total, count = len(coefficients), 0.0, 0
    squares = np.empty(weights.shape)
    for row in range(len(columns)):
        for channel in range(columns.shape[1]):
            level, error = columns[row, channel, -1], 0.0
            for i in range(width + 1):
                value = columns[row, channel, i] - level * centres[stretches[row], channel, i]
                error += value if i == width else -coefficients[i] * value
            squares[row, channel] = error * error
            total, count = total + weights[row, channel] * error * error, count + (level != 0.0)
    weights[:] = (DEGREES_OF_FREEDOM + 1.0) / (DEGREES_OF_FREEDOM + squares * count / max(total, 1e-12))
    return total


@kernel
def _grams(
    stretches: Indices, columns: Floats, centres: Floats, weights: Floats, edges: Indices, is_driven: Flags
) -> Floats:
    """The weighted products of terms and target about their centres, by block and by whether driven."""
    width = centres.shape[2]
    grams, values, block = np.zeros((len(edges), 2, width, width)), np.empty(width), 0
    for row in range(len(columns)):
        while block + 1 < len(edges) and row >= edges[block + 1]:
            block += 1
        gram = grams[block, int(is_driven[row])]
        for channel in range(columns.shape[1]):
            for i in range(width):
                values[i] = (
                    columns[row, channel, i] - columns[row, channel, -1] * centres[stretches[row], channel, i]
                )
            for i in range(width):
                weighted = weights[row, channel] * values[i]
                for j in range(width):
                    gram[i, j] += weighted * values[j]
    return grams
