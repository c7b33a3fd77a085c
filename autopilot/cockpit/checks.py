"""What the pilot sees pass before a take-off. The loop checks again, and reads the vehicle's fence."""

from typing import Literal, NamedTuple, TypeAlias

from autopilot.firmware import Severity
from autopilot.status import Status

MIN_CHARGE = 0.3  # with less, it would turn back almost at once

Tone: TypeAlias = Literal["good", "warn", "bad", "idle"]


class Check(NamedTuple):
    name: str
    tone: Tone  # "idle" while it is not known; that and "bad" forbid a take-off
    text: str


def preflight(status: Status) -> list[Check]:
    if status.vehicle is None:
        return [Check("Vehicle", "bad" if status.failure else "idle", status.failure or status.phase)]
    vehicle = f"{status.vehicle}, {'already armed' if status.armed else 'disarmed'}"
    objection = status.link and status.link.objection
    return [
        Check("Vehicle", "bad" if status.armed else "good", vehicle),
        _failsafes(status),
        Check("Position", "idle" if status.lacking else "good", status.lacking or "known, and on the ground"),
        Check("Link", "warn" if objection else "good", objection or "fast enough to learn on"),
        _battery(status.charge),
    ]


def obstacle_to_take_off(status: Status) -> Check | None:
    return next((check for check in preflight(status) if check.tone in ("bad", "idle")), None)


def _failsafes(status: Status) -> Check:
    if status.findings is None:
        return Check("Failsafes", "idle", "reading the parameters")
    worst = next((finding for finding in status.findings if finding.severity != Severity.ADVICE), None)
    if worst is None:
        return Check("Failsafes", "good", "set up")
    tone: Tone = "bad" if worst.severity == Severity.DANGER else "warn"
    return Check("Failsafes", tone, f"{worst.reason} (see autopilot check)")


def _battery(charge: float | None) -> Check:
    if charge is None:
        return Check("Battery", "warn", "not reported, so it will not turn back by itself")
    if charge < MIN_CHARGE:
        return Check("Battery", "bad", f"{charge:.0%}; a take-off needs {MIN_CHARGE:.0%}")
    return Check("Battery", "good", f"{charge:.0%}")
