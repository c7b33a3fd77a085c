"""Fits a whole log: the forces, the motors, and the changes that part one stretch from the next."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from autopilot.events import Event
from autopilot.knowledge.estimate import Estimate
from autopilot.knowledge.hindsight import balance
from autopilot.knowledge.hindsight.commands import motor_commands, resting_voltage_v, throttle_commands
from autopilot.knowledge.hindsight.drag import DragFit, fit_drag
from autopilot.knowledge.hindsight.incidents import TUMBLE_S, first_of_each
from autopilot.knowledge.hindsight.rows import Rows
from autopilot.knowledge.hindsight.steps import LASTING_SHARE, changes, peaks
from autopilot.knowledge.hindsight.thrust import ThrustFit, fit_thrust
from autopilot.knowledge.judge import SETTLE_S
from autopilot.telemetry.logs.log import Log, Motors
from autopilot.telemetry.logs.series import Flags, Series
from autopilot.telemetry.state import GRAVITY_MPS2
from kernels.records import Floats

MIN_ROWS, MIN_USABLE_S = 12, 2.0
LEAD_S = 0.5  # before an event, which may have been seen late
MIN_STEP_SHARE, LOSS_SHARE = 0.08, 0.3  # of the weight
# Added to that least step, as the airflow changes along and across the thrust.
AIRFLOW_SHARES_SPM = (0.04, 0.015)
PAYLOAD_S = 30.0  # either side, over which it has to hold
USUAL_EXPONENT, MAX_EXPONENT_DOUBT = (1.5, 0.3), 0.15


class Forces(NamedTuple):
    by_throttle: ThrustFit
    by_signals: ThrustFit | None
    drag: DragFit | None
    signals: Floats | None  # for each sample and motor
    air_mps: Floats  # for each row, in body axes
    voltage_v: Floats | None  # by stretch


@dataclass(frozen=True)
class Fits:
    rows: Rows
    throttle: ThrustFit
    signals: ThrustFit | None
    drag: DragFit | None
    voltage_v: Floats | None  # by stretch
    motors: Sequence[list[Estimate] | None]  # by stretch; after a fault, as that left them
    events: list[Event]


def has_enough(rows: Rows, flags: Flags | bool = True) -> bool:
    usable = rows.usable & flags
    return int(usable.sum()) >= MIN_ROWS and rows.duration_s(usable) >= MIN_USABLE_S


def fit_forces(log: Log, rows: Rows, motors: Motors | None) -> Forces:
    drag_fit = fit_drag(rows) if has_enough(rows, rows.has_velocity) else None
    air_mps = rows.velocity_mps * (0.0, 0.0, 1.0)
    if drag_fit:
        air_mps = np.where(rows.has_velocity[:, None], drag_fit.air_mps, air_mps)
    mean_v, voltage = None, np.zeros_like(rows.times_s)
    if (resting_v := resting_voltage_v(rows, log.voltage_v)) is not None:
        mean_v = rows.stretch_means(resting_v)
        voltage = (resting_v / mean_v.clip(1.0)[rows.stretches] - 1.0).clip(-0.5, 0.5)
    throttle = throttle_commands(rows)
    signals = motor_commands(rows, motors, throttle) if motors else None
    by_signals = None if signals is None else fit_thrust(rows, signals, air_mps, voltage)
    return Forces(
        fit_thrust(rows, throttle, air_mps, voltage), by_signals, drag_fit, signals, air_mps, mean_v
    )


def leave_out(rows: Rows, events: list[Event]) -> Rows:
    """What an incident or an estimator's reset has disturbed."""
    for reason, kinds, after_s in (
        ("incidents", ("impact", "thrust_loss", "upset"), TUMBLE_S),
        ("estimator resets", ("estimator_reset",), SETTLE_S),
    ):
        rows = rows.without(
            reason, ((e.time_s - LEAD_S, e.time_s + after_s) for e in events if e.kind in kinds)
        )
    return rows


def study(log: Log, rows: Rows, motors: Motors | None, flights_s: Floats, events: list[Event]) -> Fits:
    """`rows` must have enough that are usable. `events` are those known so far."""
    by_throttle, by_signals, drag_fit, signals, air_mps, voltage_v = fit_forces(log, rows, motors)
    exponent, doubt = _exponent(by_signals)
    faults = [event for event in events if event.kind == "motor_fault"]
    if by_signals and signals is not None:
        excess = balance.find_excess(rows, signals, exponent)
        found = balance.weakened_motors(rows, excess.values, _lifts(rows, by_signals)) + balance.dead_motors(
            Series(rows.sample_times_s, signals), events
        )
        # The watch that flies knows the frame, so its word stands.
        named_s = [fault.time_s for fault in faults if fault.details["motor"]]
        faults += [
            new for new in found if all(abs(new.time_s - then_s) > 2.0 * TUMBLE_S for then_s in named_s)
        ]
    steps = [
        step
        for step in _thrust_steps(rows, by_throttle, air_mps)
        if all(abs(step.time_s - f.time_s) > TUMBLE_S for f in faults)
    ]

    whole = rows = rows.split(event.time_s for event in steps + faults).without(
        "changes of payload or thrust", ((e.time_s - SETTLE_S, e.time_s + SETTLE_S) for e in steps + faults)
    )
    harmed_s = [event.time_s for event in faults + steps if event.kind != "payload_change"]
    ends_s = flights_s[np.searchsorted(flights_s[:, 0], harmed_s, "right") - 1, 1]
    healthy = rows.without("after a fault", zip(harmed_s, ends_s))
    rows = healthy if has_enough(healthy) else rows
    if steps or faults:
        by_throttle, by_signals, drag_fit, _, _, voltage_v = fit_forces(log, rows, motors)
    shares = (
        [None] * (rows.stretches[-1] + 1) if signals is None else balance.effectiveness(whole, excess, doubt)
    )
    others = [event for event in events if event.kind != "motor_fault"]
    return Fits(
        rows, by_throttle, by_signals, drag_fit, voltage_v, shares, first_of_each(others + faults + steps)
    )


def _exponent(fit: ThrustFit | None) -> tuple[float, float]:
    """Of thrust in the motors' signal, with its relative deviation."""
    value, sigma = map(float, np.median(fit.exponent, axis=1)) if fit else USUAL_EXPONENT
    value, sigma = (value, sigma) if sigma < MAX_EXPONENT_DOUBT * value else USUAL_EXPONENT
    return value, sigma / value


def _lifts(rows: Rows, fit: ThrustFit) -> Floats:
    """What the fit does not explain, as a share of the weight."""
    return (-rows.force_mps2[:, 2] - fit.thrust_mps2) / GRAVITY_MPS2


def _thrust_steps(rows: Rows, fit: ThrustFit, air_mps: Floats) -> list[Event]:
    """Lasting changes in what the throttle does."""
    rows = replace(rows, usable=rows.usable & ~rows.is_low)  # there, the ground may bear some of the weight
    lifts, events = _lifts(rows, fit), []
    steps, lasts = changes(rows, np.column_stack([lifts, air_mps[:, 2], np.hypot(*air_mps[:, :2].T)]))
    least = MIN_STEP_SHARE + np.abs(steps[:, 1:]) @ AIRFLOW_SHARES_SPM
    for row in peaks(
        rows, steps[:, :1], lasts[:, :1] & (np.abs(steps[:, :1]) > least[:, None]), MIN_STEP_SHARE
    ):
        time_s, is_own = float(rows.times_s[row]), rows.usable & (rows.flights == rows.flights[row])
        start, stop = np.searchsorted(rows.times_s, (time_s - PAYLOAD_S, time_s + PAYLOAD_S))
        before, after = (
            np.median(lifts[part][is_own[part]]) for part in (slice(start, row), slice(row, stop))
        )
        if (after - before) / steps[row, 0] < LASTING_SHARE:
            continue
        share = round(float(after - before), 2)
        kind, text = "payload_change", f"The throttle gives {share:.0%} more lift: a payload was dropped"
        if share < 0.0:
            kind = "thrust_loss" if share < -LOSS_SHARE else kind
            text = f"The throttle gives {-share:.0%} less lift: a payload was added, or thrust was lost"
        events.append(Event(time_s, kind, text, {"lift_change": share}))
    return events
