"""The drift's filter and smoother, against the dense algebra that they stand for."""

import numpy as np
import pytest

from autopilot.knowledge.hindsight.drift import drift_filter, smooth, whiten


def test_they_agree_with_conditioning_a_gaussian():
    chance, rows, memory_s, ratio = np.random.default_rng(0), 60, 0.7, 3.0
    times_s, stretches = np.cumsum(chance.uniform(0.05, 0.3, rows)), np.arange(rows) // 25
    known, loading = chance.random(rows) < 0.8, chance.uniform(0.5, 2, rows)
    values = np.where(known[:, None], chance.normal(size=(rows, 2)), np.nan)
    drift = ratio * np.exp(-abs(times_s - times_s[:, None]) / memory_s) * (stretches == stretches[:, None])
    seen = np.diag(loading)[known]
    covariance = seen @ drift @ seen.T + np.eye(known.sum())
    gain = drift @ seen.T @ np.linalg.inv(covariance)

    kalman = drift_filter(times_s, stretches, known, loading, memory_s, ratio)
    surprises, smoothed = values[..., None].copy(), values.copy()
    assert whiten(kalman, surprises) == pytest.approx(np.linalg.slogdet(covariance)[1])
    assert surprises[known, :, 0] == pytest.approx(
        np.linalg.solve(np.linalg.cholesky(covariance), values[known])
    )
    assert smooth(kalman, smoothed) == pytest.approx(np.diag(drift - gain @ seen @ drift))
    assert smoothed == pytest.approx(gain @ values[known])
