"""The two lines that tell one page who has control, and what to do next."""

from typing import NamedTuple

from autopilot.cockpit.checks import Tone, obstacle_to_take_off
from autopilot.cockpit.clutch import FROZEN_VIDEO
from autopilot.cockpit.seat import TAKEN, Seat, Visitor
from autopilot.status import ENDING, STEERABLE, Outcome, Phase, Status

SOON_S = 15.0  # a return that is this near is a warning
MAX_TELEMETRY_AGE_S = 1.0
DOING = {
    Phase.CHECKING: "About to arm: stand clear",
    Phase.ARMING: "Arming: stand clear",
    Phase.TAKING_OFF: "Taking off",
    Phase.EXCITING: "Swaying gently, to learn the vehicle",
    Phase.RETURNING: "Flying home",
    Phase.LANDING: "Landing",
}


class Banner(NamedTuple):
    tone: Tone
    title: str
    detail: str = ""  # may be the vehicle's own text
    prompt: str = ""  # the page puts the names of its own controls in the braces


def banner(now_s: float, seat: Seat, visitor: Visitor, read_only: bool) -> Banner:
    status = seat.status
    if seat.is_cut_off(now_s):
        return Banner("bad", "The flight loop is silent", "The watchdog and the firmware have the vehicle")
    if status.vehicle is None:
        return Banner("idle", status.phase.capitalize(), status.failure or "")
    if status.state and status.link and status.link.age_s > MAX_TELEMETRY_AGE_S:
        return Banner("bad", "The vehicle is silent", "If it is flying, its own failsafe has it")
    if read_only:
        return Banner("idle", "Watching", f"{'Armed' if status.armed else 'Disarmed'}. Mode: {status.mode}")
    shown = _on_the_ground(status) if status.phase == Phase.IDLE else _in_flight(now_s, seat, visitor)
    return shown if visitor.paired else shown._replace(prompt="")


def _on_the_ground(status: Status) -> Banner:
    why = _sentence(status.failure)
    if status.armed:
        who = "The safety pilot" if status.outcome == Outcome.TAKEN_OVER else "The firmware or a safety pilot"
        return Banner("warn", f"{who} has control", f"Mode: {status.mode}")
    is_ready = obstacle_to_take_off(status) is None
    prompt = "Stand clear, and hold {take_off} to take off" if is_ready else ""
    if status.outcome is None:
        return Banner("good", "Ready", prompt=prompt) if is_ready else Banner("idle", "Not ready yet")
    if status.outcome == Outcome.LANDED:
        return Banner("good", "Landed and disarmed", prompt=prompt)
    if status.outcome == Outcome.CRASHED:
        return Banner("bad", "Down, and disarmed", why, "Look the vehicle over before it flies again")
    return Banner("warn", "Disarmed", why, prompt)


def _in_flight(now_s: float, seat: Seat, visitor: Visitor) -> Banner:
    status, clutch, pilot = seat.status, visitor.clutch, seat.pilot(now_s)
    if status.recovering:
        return Banner("bad", "Recovering from a hit", prompt="Centre the sticks")
    why = _sentence(status.failure)
    if status.phase not in STEERABLE:
        prompt = "{hold} stops it in the air" if status.phase in ENDING and status.can_hold else ""
        return Banner("bad" if why else "idle", DOING.get(status.phase, status.phase), why, prompt)
    if status.resumes_in_s is not None:
        why = ". ".join(filter(None, (why, f"The landing goes on in {status.resumes_in_s:.0f} s")))
    if clutch.engaged:
        return (
            Banner("warn", "You have control, for a moment", why)
            if why
            else Banner("good", "You have control")
        )
    if pilot and pilot is not visitor and pilot.clutch.engaged:
        return Banner("idle", TAKEN if visitor.paired else "The pilot has control")
    left_s = status.returns_in_s
    returning = f"Flying home in {left_s:.0f} s" if left_s is not None and not why else why
    trouble = clutch.fault or clutch.dropped
    return Banner(
        "warn" if trouble or why or (left_s is not None and left_s < SOON_S) else "idle",
        "The autopilot is " + ("braking" if status.phase == Phase.PILOTED else "holding"),
        ". ".join(filter(None, (trouble, returning))),
        _next_step(visitor),
    )


def _next_step(visitor: Visitor) -> str:
    clutch = visitor.clutch
    if clutch.fault or clutch.last is None:
        return "{view} flies without the camera" if clutch.fault == FROZEN_VIDEO else ""
    if not clutch.is_centred:
        return "Centre the sticks"
    return (
        "Let go of {grip}, and hold it again"
        if clutch.last.grip and not clutch.is_primed
        else "Hold {grip} to fly"
    )


def _sentence(text: str | None) -> str:
    return text[0].upper() + text[1:] if text else ""
