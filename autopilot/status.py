"""What the loop tells the outside: plain data, which needs no kernel to read."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from autopilot.events import Event
from autopilot.firmware import Finding
from autopilot.knowledge.estimate import Estimates
from autopilot.telemetry.state import State

TICK_S = 0.02
REVIEW_S = 0.1  # phases and authority are reviewed this often


class Phase(StrEnum):
    STARTING = "compiling kernels"
    CONNECTING = "connecting"
    IDLE = "idle"
    CHECKING = "checking the vehicle"
    WAITING = "waiting for the pilot to arm"
    ARMING = "arming"
    TAKING_OFF = "taking off"
    EXCITING = "swaying to learn"
    HOLDING = "holding"
    MOVING = "moving"
    ON_PATH = "flying the path"
    PILOTED = "following the pilot"
    RETURNING = "flying home"
    LANDING = "landing"


STEERABLE = (Phase.HOLDING, Phase.PILOTED)
ENDING = (Phase.RETURNING, Phase.LANDING)


class Outcome(StrEnum):
    LANDED = "landed"
    CRASHED = "crashed"
    ABORTED = "aborted"
    TAKEN_OVER = "taken_over"


class GuardState(StrEnum):
    CLEAR = "clear"
    INTERVENING = "intervening"
    BLIND = "blind"
    NO_AUTHORITY = "no authority"


@dataclass(frozen=True)
class GuardStatus:
    state: GuardState = GuardState.NO_AUTHORITY
    reason: str = "not flying"
    has_range_sensor: bool = False  # without one, clear means clear of what is mapped
    # Where the vehicle would go if we fell silent now: north, east, down, from here to its stop.
    stopping_way_m: tuple[tuple[float, float, float], ...] = ()


@dataclass(frozen=True)
class Tracking:
    """Of the latest path, from 10 s after its start. None until there is something to measure."""

    start_s: float | None = None  # vehicle time
    time_scale: float = 1.0
    rms_m: float | None = None
    learned_fraction: float | None = None


@dataclass(frozen=True)
class LinkHealth:
    rates_hz: dict[str, float]
    age_s: float  # of the stalest telemetry in use, beyond the link's own delay
    slow: bool  # it carries only the thin set of streams
    objection: str | None  # why it cannot carry the learned loop


@dataclass(frozen=True)
class Status:
    phase: Phase
    estimates: Estimates
    authority: str = "none"  # or "firmware" or "learned"
    reason: str = ""  # why not the learned loop
    vehicle: str | None = None  # firmware and version
    mode: str | None = None
    armed: bool = False
    state: State | None = None
    target_m: tuple[float, float, float] | None = None  # requested at the state's time
    verdicts: dict[str, int] = field(default_factory=dict)
    familiarity: float = 0.0  # of the state ahead: 1 if it has been flown, 0 if nothing like it has
    correction: str | None = None  # "recall" or "network", while one beats the physical model alone
    guard: GuardStatus = GuardStatus()
    recovering: bool = False  # from a hit
    charge: float | None = None  # of the battery, from 0 to 1
    motors: list[float] | None = None  # the effectiveness of each, by number: about 1 if healthy
    link: LinkHealth | None = None
    findings: list[Finding] | None = None  # None until the parameters have been read
    lacking: str | None = None  # what the vehicle has yet to tell us before a take-off
    returns_in_s: float | None = None  # while it holds for a pilot
    resumes_in_s: float | None = None  # while a landing that cannot wait is put off
    can_hold: bool = False  # whether a Hold would stop what is under way
    tracking: Tracking = Tracking()
    finished_requests: int = 0
    outcome: Outcome | None = None  # None until a flight has ended
    failure: str | None = None


def flight_json(
    outcome: Outcome, failure: str | None, tracking: Tracking, estimates: Estimates, events: list[Event]
) -> dict[str, Any]:
    """A flight's result. Event times count from the start of the path, as a scenario's do."""
    zero_s = tracking.start_s if tracking.start_s is not None else events[0].time_s if events else 0.0
    return {
        "outcome": outcome.value,
        "failure": failure,
        "tracking_rms_m": tracking.rms_m,
        "time_scale": tracking.time_scale,
        "learned_fraction": tracking.learned_fraction or 0.0,
        "estimates": estimates_json(estimates),
        "events": [event.as_json(zero_s) for event in events],
    }


def estimates_json(estimates: Estimates) -> dict[str, dict[str, float] | None]:
    return {name: None if estimate is None else estimate._asdict() for name, estimate in estimates.items()}
