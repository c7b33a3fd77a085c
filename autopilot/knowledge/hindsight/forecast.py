"""The strictest check on unseen data: each second's force, from its commands and velocity and the past."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np

from autopilot.knowledge.hindsight.rows import Rows
from autopilot.knowledge.hindsight.study import fit_forces, has_enough
from autopilot.telemetry.logs.log import Log, Motors
from kernels.records import Floats

MEMORY_S = 300.0  # of the past, that each fit is given
LEVEL_S = 10.0  # of which the mean force is the forecast without a model
# In a hover, commands only answer what cannot be foreseen. So the model is followed only as far as its
# earlier forecasts came true. They fade over this time, and it starts with the trust of so many good rows.
TRUST_S, TRUSTED_ROWS = 20.0, 10.0
CHECKED_S = 120.0  # at the end of a log


def forecast(
    log: Log, rows: Rows, motors: Motors | None, edges: list[int]
) -> Iterator[tuple[slice, Floats, Floats]]:
    """For the rows between each two edges: the force as foretold, and its recent mean."""
    sums, last_s = np.zeros((4, 3)), -math.inf
    for start, stop in pairwise(edges):
        now_s = rows.times_s[start]
        first, recent = np.searchsorted(rows.times_s, (now_s - MEMORY_S, now_s - LEVEL_S))
        part = rows.part(first, stop, unknown_from=start)
        if recent == start or not has_enough(part):
            continue
        # The voltage answers the load, so that of the coming second is not given either.
        past = replace(log, voltage_v=log.voltage_v.where(log.voltage_v.times_s < now_s))
        forces, level = fit_forces(past, part, motors), rows.force_mps2[recent:start].mean(axis=0)
        thrust, change = forces.by_signals or forces.by_throttle, np.zeros((stop - start, 3))
        change[:, 2] = -(thrust.thrust_mps2 + thrust.solution.drift[:, 0])[start - first :] - level[2]
        if forces.drag:
            change[:, :2] = forces.drag.force_mps2[start - first :] - level[:2]

        sums, last_s = sums * math.exp((last_s - now_s) / TRUST_S), now_s
        agreement, size, misses, count = sums
        benefit = TRUSTED_ROWS * misses / count.clip(1e-9) + 1e-9
        yield (
            slice(start, stop),
            level + change * ((agreement + benefit) / (size + benefit)).clip(0.0, 1.0),
            level,
        )
        came = rows.force_mps2[start:stop] - level
        sums += np.sum([change * came, change**2, (change - came) ** 2, np.ones_like(came)], axis=1)


def forecast_errors(log: Log, rows: Rows, motors: Motors | None) -> dict[str, list[float]] | None:
    """RMS along the body's x, y and z over the last usable rows, with the model and without."""
    checked = np.flatnonzero(rows.usable)[-math.ceil(CHECKED_S / rows.interval_s) :]
    edges = checked[np.diff(rows.times_s[checked] // 1.0, prepend=-np.inf) > 0].tolist()
    errors = [
        np.stack([foretold - rows.force_mps2[span], level - rows.force_mps2[span]])[:, rows.usable[span]]
        for span, foretold, level in forecast(log, rows, motors, edges)
    ]
    if not errors:
        return None
    return dict(
        zip(("model", "constant"), np.sqrt(np.mean(np.hstack(errors) ** 2, axis=1)).round(3).tolist())
    )
