"""Learns from a recorded flight: the learner that flies goes through it, and then it is fitted as a whole."""

import math
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np

from autopilot.drivers.learned_log import Course, Flight, LearnedLog
from autopilot.errors import BadInput, about
from autopilot.events import Event
from autopilot.knowledge.estimate import QUANTITIES, SIGMAS_FOR_95_PERCENT, Estimate, Estimates
from autopilot.knowledge.hindsight.advice import advise
from autopilot.knowledge.hindsight.findings import Findings, conclude
from autopilot.knowledge.hindsight.forecast import forecast_errors
from autopilot.knowledge.hindsight.incidents import find_incidents, first_of_each, stands_out
from autopilot.knowledge.hindsight.rows import Rows, gather
from autopilot.knowledge.hindsight.study import MIN_ROWS, MIN_USABLE_S, Fits, has_enough, leave_out, study
from autopilot.knowledge.hindsight.thrust import INFLOW
from autopilot.knowledge.hindsight.vibration import vibration_mps2
from autopilot.knowledge.learner import Learner
from autopilot.knowledge.probation import Probation
from autopilot.mission.knowledge import Knowledge
from autopilot.status import TICK_S
from autopilot.telemetry.logs.feed import Samples, align, feed, watched_layout
from autopilot.telemetry.logs.files import open_log
from autopilot.telemetry.logs.flights import find_flights, flight_at
from autopilot.telemetry.logs.log import Log, Motors
from autopilot.telemetry.logs.motors import find_motors
from autopilot.telemetry.readings import ATTITUDE, IMU, POSITION, THROTTLE
from kernels.records import Floats

SIGNALS = {IMU: "accelerometer", ATTITUDE: "attitude", POSITION: "velocity or height", THROTTLE: "throttle"}
BATCH_S = 1.0  # of readings, unless something has to look in as often as in flight
MAX_TOLD_EVENTS = 3  # of a flight that is too short for anything else
HISTORY_STEP_S, MAX_HISTORY = 1.0, 1000
ATTITUDE_LAG_SHARE = 0.13  # its deviation for the model's form: a large step is slower than a small one


class Flown(NamedTuple):
    """A log, with what was found in it before anything is learned."""

    log: Log
    flights_s: Floats
    motors: Motors | None
    readings: Floats
    due_s: Floats


class Lessons(NamedTuple):
    learner: Learner
    history: list[tuple[float, Estimates]]
    events: list[Event]


def read_log(
    path: str | PathLike[str], knowledge: Knowledge | None = None, forecast: bool = False
) -> LearnedLog:
    """Learn from a `.ulg`, `.bin`, `.log` or `.tlog`.

    The learner that flies starts from `knowledge`. `forecast` adds a check that takes a few seconds.
    """
    with about(path):
        return learn_log(open_log(Path(path)), Path(path), knowledge, forecast)


def prepare(log: Log) -> Flown:
    if missing := [name for kind, name in SIGNALS.items() if len(log.streams[kind].times_s) < 2]:
        raise BadInput(f"no {', no '.join(missing)} in this log")
    if not len(flights_s := find_flights(log)):
        raise BadInput("no flight in this log")
    motors = find_motors(log, flights_s)
    return Flown(log, flights_s, motors, *feed(log, flights_s, motors))


def teach(flown: Flown, knowledge: Knowledge | None = None) -> Lessons:
    """Run the learner that flies."""
    learner, due_s = Learner(), flown.due_s
    learner.memory.is_reading_log = True
    learner.expect_attitude(flown.log.vehicle.firmware.expected_attitude_lag_s)
    probation = knowledge and Probation(learner, knowledge)
    batch_s = TICK_S if probation or watched_layout(flown.log, flown.motors) else BATCH_S
    stops = np.flatnonzero(np.diff(np.floor(due_s.clip(0.0) / batch_s), append=np.inf)) + 1
    step_s = max(HISTORY_STEP_S, float(np.diff(flown.flights_s).sum()) / MAX_HISTORY)
    lessons, start, next_s, good_s = Lessons(learner, [], []), 0, -math.inf, 0.0
    for stop, time_s in zip(stops.tolist(), due_s[stops - 1].tolist()):
        lessons.events.extend(learner.learn(flown.readings[start:stop]))
        start = stop
        if probation:
            lessons.events.extend(probation.review(max(time_s, 0.0)))
        if time_s >= next_s:
            next_s, earlier_s, good_s = time_s + step_s - 0.5 * batch_s, good_s, learner.score()[0]
            if good_s > earlier_s:
                lessons.history.append((time_s, learner.estimates()))
    return lessons


def rows_in(flown: Flown, samples: Samples) -> Rows:
    inside = samples[flight_at(flown.flights_s, samples["time_s"]) >= 0]
    if len(inside) < MIN_ROWS:
        raise BadInput("the accelerometer or the attitude is missing during the flight")
    return gather(inside, flown.flights_s, flown.log.has_velocity.held(inside["time_s"], True) > 0)


def learn_log(log: Log, path: Path, knowledge: Knowledge | None = None, forecast: bool = False) -> LearnedLog:
    flown = prepare(log)
    lessons, samples, flights_s = teach(flown, knowledge), align(flown.readings), flown.flights_s
    flown = flown._replace(readings=np.empty(0), due_s=np.empty(0))  # a third of the memory
    events = _events(flown, samples, lessons.events)
    rows, course = (
        leave_out(rows_in(flown, samples), events),
        Course.of(log, flights_s),
    )
    del samples
    if not has_enough(rows):
        reason = max(rows.left_out, key=lambda reason: rows.left_out[reason].sum())
        text = f"less than {MIN_USABLE_S:g} s of the flight can be learned from (most left out: {reason})"
        zero_s, first = log.streams[IMU].times_s[0], first_of_each(events)[:MAX_TOLD_EVENTS]
        raise BadInput("; ".join([text, *(f"{e.kind} at {e.time_s - zero_s:.1f} s" for e in first)]))
    fits = study(log, rows, flown.motors, flights_s, events)
    findings = conclude(fits, has_scale=bool(flown.motors and flown.motors.curve_range))
    flights = _flights(log, flights_s, fits, findings)
    estimates = findings.estimates | {
        "attitude_lag_s": _widened(lessons.learner.estimates()["attitude_lag_s"]),
        "vibration_mps2": flights[
            fits.rows.flights[np.searchsorted(fits.rows.stretches, findings.stretch)]
        ].vibration_mps2,
    }
    estimates = {name: estimates[name] for name in QUANTITIES if name in estimates}
    return LearnedLog(
        path=path,
        vehicle=log.vehicle,
        motor_count=flown.motors.commands.values.shape[1] if flown.motors else log.motor_count,
        start_s=float(log.streams[IMU].times_s[0]),
        flown_s=fits.rows.duration_s(fits.rows.usable),
        left_out_s={
            reason: fits.rows.duration_s(flags) for reason, flags in fits.rows.left_out.items() if flags.any()
        },
        estimates=estimates,
        needs={
            name: findings.needs.get(name, QUANTITIES[name].needs)
            for name, value in estimates.items()
            if not value
        },
        skills={
            "thrust": (fits.signals or fits.throttle).solution.skill,
            "drag": fits.drag.solution.skill if fits.drag else 0.0,
        },
        forecast_rms_mps2=forecast_errors(log, fits.rows, flown.motors) if forecast else None,
        axial_drag_per_s=float(fits.throttle.solution.coefficients[INFLOW]),
        wind=findings.wind,
        flights=flights,
        events=fits.events,
        advice=advise(log, fits, findings),
        course=course,
        history=lessons.history,
        learner=lessons.learner,
    )


def _events(flown: Flown, samples: Samples, learners: list[Event]) -> list[Event]:
    """Those that are found before the whole log is fitted."""
    events = find_incidents(samples, flown.flights_s)
    events += [Event(time_s, "reboot", "The flight controller restarted") for time_s in flown.log.reboots_s]
    for event in learners:
        if event.kind == "estimator_reset":
            time_s = np.array(event.time_s)
            if flight_at(flown.flights_s, time_s) >= 0 and flown.log.has_velocity.held(time_s, True):
                events.append(replace(event, text="The estimate stepped"))
        elif event.kind != "impact" or stands_out(samples, event):
            events.append(event)
    return events


def _flights(log: Log, flights_s: Floats, fits: Fits, findings: Findings) -> list[Flight]:
    """Each as it was in the last of its stretches that shows it."""
    flights = [
        Flight(float(span_s[0]), float(span_s[1]), vibration_mps2=vibration_mps2(log, span_s))
        for span_s in flights_s
    ]
    rows = fits.rows
    for stretch, number in enumerate(rows.flights[np.flatnonzero(np.diff(rows.stretches, prepend=-1))]):
        flight = flights[number]
        flight.motors = fits.motors[stretch] or flight.motors
        if hover := findings.hovers[stretch]:
            flight.hover_throttle = hover
            flight.voltage_v = None if fits.voltage_v is None else float(fits.voltage_v[stretch])
    return flights


def _widened(lag_s: Estimate | None) -> Estimate | None:
    if lag_s is None:
        return None
    sigma_s = math.hypot((lag_s.high - lag_s.value) / SIGMAS_FOR_95_PERCENT, ATTITUDE_LAG_SHARE * lag_s.value)
    return Estimate.around(lag_s.value, sigma_s, floor=0.0)
