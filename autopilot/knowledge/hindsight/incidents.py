"""Impacts, lost thrust and upsets, also where the learner does not look: near the ground, and after a cut."""

import math
from bisect import bisect
from typing import NamedTuple

import numpy as np

from autopilot.events import Event
from autopilot.knowledge.judge import BLOW_S, MAX_THROTTLE
from autopilot.telemetry.logs.feed import Samples
from autopilot.telemetry.logs.series import Flags, lasting, window_means
from autopilot.telemetry.state import GRAVITY_MPS2
from kernels.geometry import quaternion, z_axis
from kernels.records import Floats

AFTERMATH_S = 20.0  # after a flight, for a fall to end in
# Beyond what the rotors can give, and the vibration before it.
IMPACT_G, IMPACT_SIGMAS, NOISE_S = 2.5, 5.0, 2.0
SPIN_S, MAX_EXPONENT = 0.5, 1.7  # for so long after a high throttle, thrust may be up to this power of it
MIN_PUSH_MPS = 0.7
TUMBLE_S = 3.0  # what follows an impact so soon is part of it
FALL_G, FALL_S, FALL_SIGMAS, SMOOTHING_S = 0.5, 0.4, 3.0, 0.1
WANTED_SHARE = 0.85  # of the usual throttle, at which a fall is not what the pilot asked for
CUT_SHARE = 0.5  # of it. With more, the log has merely ended in a dive
INFLOW_SHARE_SPM = 0.08  # of the weight, that the rotors may lose for each m/s along their axis
SINKING_G, SINKING_S, SINKING_MPS = 0.9, 1.0, 0.5  # at full throttle
UPSET_DEG, UPSET_S = 70.0, 5.0  # a flip that ends well is no incident


def find_incidents(samples: Samples, flights_s: Floats) -> list[Event]:
    events = []
    limits_s = np.minimum(flights_s[:, 1] + AFTERMATH_S, np.append(flights_s[1:, 0], np.inf))
    edges = np.searchsorted(samples["time_s"].copy(), np.column_stack([flights_s, limits_s]))
    for end_s, (start, landing, stop) in zip(flights_s[:, 1], edges):
        if landing - start > 2:
            events += _in_flight(samples[start:stop], landing - start, end_s)
    return events


def stands_out(samples: Samples, hit: Event) -> bool:
    """Whether a hit that the learner felt has pushed the vehicle. A burst of vibration does not."""
    before, start, stop, after = (
        bisect(samples["time_s"], hit.time_s + s) for s in (-TUMBLE_S / 2, -BLOW_S, BLOW_S, TUMBLE_S / 2)
    )
    usual_mps2, blow = np.median(samples["force_mps2"][before:after], axis=0), samples[start:stop]
    return bool(np.linalg.norm(blow["interval_s"] @ (blow["force_mps2"] - usual_mps2)) > MIN_PUSH_MPS)


def first_of_each(events: list[Event]) -> list[Event]:
    """In order, without those that follow one like them within a tumble."""
    kept, last_s = [], dict[tuple[str, object], float]()
    for event in sorted(events, key=lambda event: event.time_s):
        like = event.kind, event.details.get("motor")
        if event.time_s - last_s.get(like, -math.inf) > TUMBLE_S:
            kept.append(event)
        last_s[like] = event.time_s
    return kept


class _Flight(NamedTuple):
    """By sample, with its aftermath."""

    samples: Samples
    times_s: Floats
    force_g: Floats
    noise_g: Floats
    throttle: Floats  # as a share of the usual
    end_s: float


def _in_flight(samples: Samples, landing: int, end_s: float) -> list[Event]:
    times_s, force_g = samples["time_s"].copy(), samples["force_mps2"] / GRAVITY_MPS2
    throttle = samples["throttle"] / max(np.median(samples["throttle"][:landing]), 0.01)
    jitters = np.diff(force_g, axis=0, prepend=force_g[:1])
    variances = window_means(times_s, np.einsum("ni,ni->n", jitters, jitters) / 2.0, -NOISE_S, -0.1)
    noise_g = np.sqrt(np.nan_to_num(variances).clip(0.0))
    noise_g = noise_g.clip(np.median(noise_g[:landing]))  # a log may begin in the air
    flight = _Flight(samples, times_s, force_g, noise_g, throttle, end_s)

    losses, watched_s = _thrust_losses(flight)
    impacts = _impacts(flight, watched_s)
    losses = [
        loss for loss in losses if not any(0.0 < loss.time_s - hit.time_s < TUMBLE_S for hit in impacts)
    ]
    return losses + impacts + _upsets(flight, impacts)


def _thrust_losses(flight: _Flight) -> tuple[list[Event], float]:
    """Also until when an impact counts: on the ground, it may be picked up or knocked over."""
    samples, times_s, force_g, noise_g, throttle, end_s = flight
    lifts_g = window_means(times_s, -force_g[:, 2], -SMOOTHING_S, SMOOTHING_S)
    events, watched_s = [], end_s + 1.0
    for start, stop in lasting(times_s, np.abs(lifts_g) < FALL_G, FALL_S):
        start_s, lift_g = float(times_s[start]), lifts_g[start:stop].mean()
        is_clear = lift_g + FALL_SIGMAS * noise_g[start] / math.sqrt(stop - start) < FALL_G
        if not (is_clear and start_s < watched_s):
            continue
        watched_s = max(watched_s, times_s[stop - 1] + TUMBLE_S)
        asked, middle = throttle[start:stop].mean(), samples[(start + stop) // 2]
        climb_mps = -middle["velocity_mps"] @ z_axis(quaternion(middle["attitude"]))
        inflow_g = INFLOW_SHARE_SPM * max(climb_mps, 0.0)
        if asked > WANTED_SHARE and asked - inflow_g - lift_g > WANTED_SHARE - FALL_G:
            events.append(Event(start_s, "thrust_loss", "Thrust was lost although the throttle asked for it"))
        elif times_s[stop - 1] > end_s and throttle[start:stop].min() < CUT_SHARE:
            events.append(Event(start_s, "thrust_loss", "The motors were cut in the air"))
    is_sinking = (
        (samples["throttle"] > MAX_THROTTLE)
        & (lifts_g < SINKING_G)
        & (samples["velocity_mps"][:, 2] > SINKING_MPS)
    )
    events += _starts(times_s, is_sinking, SINKING_S, "thrust_loss", "Full throttle did not carry the weight")
    return events, watched_s


def _impacts(flight: _Flight, watched_s: float) -> list[Event]:
    _, times_s, force_g, noise_g, throttle, _ = flight
    thrust_g, events = -force_g[:, 2], []
    most_g = np.maximum(throttle, window_means(times_s, throttle, -SPIN_S, 0.0)).clip(1.0) ** MAX_EXPONENT
    beyond_g = np.sqrt(force_g[:, 0] ** 2 + force_g[:, 1] ** 2 + (thrust_g - thrust_g.clip(0.0, most_g)) ** 2)
    for row in np.flatnonzero((beyond_g > IMPACT_G + IMPACT_SIGMAS * noise_g) & (times_s < watched_s)):
        peak_g = float(beyond_g[row : np.searchsorted(times_s, times_s[row] + 0.5, "right")].max())
        size_mps2 = round(GRAVITY_MPS2 * peak_g, 1)
        text = f"Impact: {size_mps2:g} m/s² unexplained"
        events.append(Event(float(times_s[row]), "impact", text, {"force_mps2": size_mps2}))
    return events


def _upsets(flight: _Flight, impacts: list[Event]) -> list[Event]:
    """Those that end in an impact, or that end the flight."""
    cos_tilts = 1.0 - 2.0 * (flight.samples["attitude"][:, 1:3] ** 2).sum(axis=1)
    is_upset = (cos_tilts < math.cos(math.radians(UPSET_DEG))) & (flight.times_s < flight.end_s)
    upsets = _starts(flight.times_s, is_upset, 0.0, "upset", f"Tilted past {UPSET_DEG:g}°")
    ends_s = [*(impact.time_s for impact in impacts), flight.end_s]
    return [upset for upset in upsets if any(-0.5 < end_s - upset.time_s < UPSET_S for end_s in ends_s)]


def _starts(times_s: Floats, flags: Flags, duration_s: float, kind: str, text: str) -> list[Event]:
    return [Event(float(times_s[start]), kind, text) for start, _ in lasting(times_s, flags, duration_s)]
