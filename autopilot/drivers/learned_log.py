"""What one log has taught."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from autopilot.events import Event
from autopilot.knowledge.estimate import Estimate, Estimates
from autopilot.knowledge.hindsight.advice import Advice
from autopilot.knowledge.hindsight.findings import Wind
from autopilot.knowledge.learner import Learner
from autopilot.status import estimates_json
from autopilot.telemetry.logs.log import Log
from autopilot.telemetry.logs.series import Series
from autopilot.telemetry.readings import POSITION, THROTTLE
from autopilot.telemetry.vehicle import Vehicle
from kernels.records import Floats

MAX_COURSE_POINTS, MARGIN_S = 2000, 5.0


class Course(NamedTuple):
    """Enough of the flights to draw them."""

    times_s: Floats
    height_m: Floats
    throttle: Floats

    @classmethod
    def of(cls, log: Log, flights_s: Floats) -> Self:
        position, (times_s, throttle) = log.streams[POSITION], log.streams[THROTTLE]
        start, stop = np.searchsorted(times_s, (flights_s[0, 0] - MARGIN_S, flights_s[-1, 1] + MARGIN_S))
        some = slice(start, stop, (stop - start) // MAX_COURSE_POINTS + 1)
        down = Series(position.times_s, position.values[:, 2])
        grounds = Series(flights_s[:, 0] - MARGIN_S, down.linear(flights_s[:, 0]))
        height_m = grounds.held(times_s[some], grounds.values[0]) - down.linear(times_s[some])
        return cls(times_s[some].copy(), height_m, throttle.reshape(len(times_s), -1)[some, 0].copy())


@dataclass
class Flight:
    start_s: float
    end_s: float
    hover_throttle: Estimate | None = None
    voltage_v: float | None = None  # the mean, under load
    vibration_mps2: Estimate | None = None
    motors: list[Estimate] | None = None  # the effectiveness of each, by number

    def as_json(self, zero_s: float) -> dict[str, Any]:
        return {
            "start_s": round(self.start_s - zero_s, 1),
            "end_s": round(self.end_s - zero_s, 1),
            **estimates_json({"hover_throttle": self.hover_throttle, "vibration_mps2": self.vibration_mps2}),
            "voltage_v": self.voltage_v and round(self.voltage_v, 2),
            "motor_effectiveness": _motors_json(self.motors),
        }


@dataclass(frozen=True)
class LearnedLog:
    """Times are vehicle times; `start_s` is that of the first accelerometer sample."""

    path: Path
    vehicle: Vehicle
    motor_count: int | None
    start_s: float
    flown_s: float  # that was good enough to learn from
    left_out_s: dict[str, float]  # the rest of the flights, by reason
    estimates: Estimates
    needs: dict[str, str]  # what would determine each estimate that is None
    skills: dict[
        str, float
    ]  # the share of the changes in force that each fit explains, on rows left out of it
    forecast_rms_mps2: dict[str, list[float]] | None  # on request: of the model and of a constant, by axis
    axial_drag_per_s: float  # too rough to report, but better than a default in a scenario
    wind: Wind | None
    flights: list[Flight]
    events: list[Event]
    advice: Advice
    course: Course
    history: list[tuple[float, Estimates]]  # of the learner that flies
    learner: Learner

    @property
    def firmware(self) -> str:
        return self.vehicle.firmware.name

    @property
    def motors(self) -> list[Estimate] | None:
        """The effectiveness of each, in the last flight that shows it."""
        return next((flight.motors for flight in reversed(self.flights) if flight.motors), None)

    def recommended(self, thrust_curve: bool = False) -> dict[str, float]:
        return (thrust_curve and self.advice.with_curve) or self.advice.plain

    def as_json(self, thrust_curve: bool = False) -> dict[str, Any]:
        return {
            "log": str(self.path),
            "firmware": self.firmware,
            "vehicle": self.vehicle.identity,
            "motor_count": self.motor_count,
            "flown_s": round(self.flown_s, 1),
            "left_out_s": {reason: round(time_s, 1) for reason, time_s in self.left_out_s.items()},
            "estimates": estimates_json(self.estimates),
            "needs": self.needs,
            "explained_unseen": {name: round(max(skill, 0.0), 3) for name, skill in self.skills.items()},
            "forecast_rms_mps2": self.forecast_rms_mps2,
            "motor_effectiveness": _motors_json(self.motors),
            "events": [event.as_json(self.start_s) for event in self.events],
            "recommended": self.recommended(thrust_curve),
            "recommended_with_thrust_curve": self.advice.with_curve or None,
            "present": self.advice.present,
            "flights": [flight.as_json(self.start_s) for flight in self.flights],
            "wind": self.wind and _wind_json(self.wind, self.start_s),
        }


def _motors_json(motors: list[Estimate] | None) -> list[dict[str, float]] | None:
    return [motor._asdict() for motor in motors] if motors else None


def _wind_json(wind: Wind, zero_s: float) -> dict[str, Any]:
    north, east = (
        dict(zip(Estimate._fields, np.round(bounds, 2).tolist()))
        for bounds in np.transpose(wind.bounds_mps, (2, 0, 1))
    )
    return {"t_s": np.round(wind.times_s - zero_s, 2).tolist(), "north_mps": north, "east_mps": east}
