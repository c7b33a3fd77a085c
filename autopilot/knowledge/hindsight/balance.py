"""Each motor's effectiveness, and faults, from what the firmware had to command.

It needs neither the frame nor quick outputs, which most logs lack.
"""

import math
from typing import NamedTuple

import numpy as np

from autopilot.events import Event
from autopilot.knowledge.estimate import Estimate
from autopilot.knowledge.hindsight.regression import Problem, Solution, regress
from autopilot.knowledge.hindsight.rows import Rows
from autopilot.knowledge.hindsight.steps import changes, peaks
from autopilot.telemetry.logs.series import Series, lasting, window_means
from kernels.records import Floats

LEVER_SIGMA_S2PM = 0.04  # drag acts above or below the centre of mass: the share of thrust for each m/s2
MIN_SIGNAL, TURN_S = 0.02, 1.0
MIN_SIGMA, MIN_EXPONENT_DOUBT = 0.004, 0.1
MIN_ROWS = 10

MIN_RISE = 0.1  # of one motor's excess
MIN_FELT_SHARE = 0.4  # of the thrust that it would then have lost, which the accelerometer has to miss
# A dead motor is commanded to the limit while the others are held back, and the vehicle is upset soon after.
PINNED, PINNED_S, MAX_OTHERS_SHARE, UPSET_S, PINNED_MARGIN = 0.95, 0.25, 0.75, 2.5, 0.05
TUMBLING_S = 0.6  # after an upset, the commands soon answer the tumble instead


class Excess(NamedTuple):
    """The share by which each motor's thrust command is above the mean, less what the drag's torque takes."""

    values: Floats  # for each row and motor
    levers: list[Solution]  # by motor


def find_excess(rows: Rows, signals: Floats, exponent: float) -> Excess:
    thrusts = rows.mean(signals).clip(MIN_SIGNAL) ** exponent
    shares, across = thrusts / thrusts.mean(axis=1, keepdims=True) - 1.0, rows.force_mps2[:, :2]
    # Over a second, the torques that start and stop a turn cancel.
    some = slice(None, None, max(round(TURN_S / rows.interval_s), 1))
    means = window_means(rows.times_s, np.column_stack([across, shares]), -TURN_S / 2, TURN_S / 2)[some]
    stretches, usable = np.unique(rows.stretches[some], return_inverse=True)[1], rows.usable[some]
    usable = usable if usable.any() else ~usable
    prior = np.zeros(2), np.full(2, LEVER_SIGMA_S2PM)
    levers = [
        regress(
            Problem(
                rows.times_s[some].copy(),
                stretches,
                usable.copy(),
                means[:, None, :2],
                column[:, None],
                np.ones(len(means)),
                *prior,
                usable.copy(),
                0,
            ),
            prior[0],
        )
        for column in means.T[2:]
    ]
    return Excess(shares - across @ np.array([lever.coefficients for lever in levers]).T, levers)


def effectiveness(rows: Rows, excess: Excess, doubt: float) -> list[list[Estimate] | None]:
    """By stretch and motor, in still air. `doubt` is the exponent's relative deviation."""
    across = np.column_stack([rows.stretch_means(force_mps2) for force_mps2 in rows.force_mps2.T[:2]])
    motors = []
    for values, lever in zip(excess.values.T, excess.levers):
        demands = (1.0 + rows.stretch_means(values)).clip(MIN_SIGNAL)
        levels = np.log(demands)
        variances = (lever.sigma(across) ** 2 + rows.stretch_errors(values) ** 2 + MIN_SIGMA**2) / demands**2
        sigmas = np.sqrt(variances + (max(doubt, MIN_EXPONENT_DOUBT) * levels) ** 2).clip(max=1.0)
        motors.append(
            [Estimate(*map(math.exp, Estimate.around(-level, s))) for level, s in zip(levels, sigmas)]
        )
    is_enough = np.bincount(rows.stretches, rows.usable) >= MIN_ROWS
    return [list(stretch) if enough else None for stretch, enough in zip(zip(*motors), is_enough)]


def weakened_motors(rows: Rows, excess: Floats, lifts: Floats) -> list[Event]:
    """A weak motor's command rises alone. Under a load its neighbours' rise too, and for yaw every other one.

    `lifts` is the thrust beyond what the commands explain, as a share of the weight.
    """
    motors, (rises, lasts), events = excess.shape[1], changes(rows, excess), []
    felt = -changes(rows, lifts[:, None])[0][:, 0]
    for row in peaks(rows, rises, lasts & (rises > 0.0), MIN_RISE):
        second, first = np.sort(rises[row])[-2:]
        # In a regular frame, the mixer gives the weak motor 4 / motors of what is missing.
        left = round(float(np.clip(1.0 - first * motors / (3.0 * (1.0 + first)), 0.0, 1.0)), 2)
        # Half-way between the two patterns, for a regular frame of this many motors.
        if second < 0.17 * (motors - 4.7) * first and felt[row] > MIN_FELT_SHARE * (1.0 - left) / motors:
            motor = int(rises[row].argmax()) + 1
            text = f"Motor {motor} weakened: about {left:.0%} of its thrust is left"
            events.append(
                Event(float(rows.times_s[row]), "motor_fault", text, {"motor": motor, "effectiveness": left})
            )
    return events


def dead_motors(signals: Series, incidents: list[Event]) -> list[Event]:
    """Before an upset or a loss of thrust that no impact caused."""
    events = []
    for upset in (event for event in incidents if event.kind in ("upset", "thrust_loss")):
        times_s, values = signals.where(
            slice(*np.searchsorted(signals.times_s, (upset.time_s - UPSET_S, upset.time_s + TUMBLING_S)))
        )
        highest = values.max(axis=1)
        others = (values.sum(axis=1) - highest) / (values.shape[1] - 1)
        for start, stop in lasting(
            times_s, (highest > PINNED) & (others < MAX_OTHERS_SHARE * highest), PINNED_S
        )[:1]:
            time_s, means = float(times_s[start]), values[start:stop].mean(axis=0)
            if not any(
                event.kind == "impact" and -UPSET_S < event.time_s - time_s < PINNED_S for event in incidents
            ):
                second, first = np.sort(means)[-2:]
                motor = int(means.argmax()) + 1 if first > max(second + PINNED_MARGIN, PINNED) else None
                subject = f"Motor {motor}" if motor else "A motor"
                text = f"{subject} was at full command and could not hold its side up"
                events.append(Event(time_s, "motor_fault", text, {"motor": motor, "effectiveness": None}))
    return events
