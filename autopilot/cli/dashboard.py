"""The live view of a flight in the terminal: who has authority, and what has been learned."""

import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Group, RenderableType
from rich.live import Live
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from autopilot.cli.output import estimates_table, notes
from autopilot.drivers.live import LiveFlight
from autopilot.events import ALARMS
from autopilot.mission.requests import Land, Request
from autopilot.status import GuardState, Phase, Status

REDRAW_S = 0.25
SLOW_START_S = 5.0
AUTHORITIES = {
    "none": Text("not us", "bold"),
    "firmware": Text("the firmware's loop", "bold yellow"),
    "learned": Text("the learned loop", "bold green"),
}
GUARD_STYLES = {
    GuardState.CLEAR: "green",
    GuardState.INTERVENING: "bold yellow",
    GuardState.BLIND: "bold red",
    GuardState.NO_AUTHORITY: "dim",
}


def attend(flight: LiveFlight, requests: list[Request], on_news: Callable[[], None] = lambda: None) -> None:
    """Fly the requests. Ctrl-C lands, and further ones do not cut the landing short."""
    with _showing(flight) as (update, interrupted):
        while flight.status.phase == Phase.STARTING and not (flight.over or interrupted.is_set()):
            update()
        if not interrupted.is_set():
            flight.submit(*requests)
        while not flight.done:
            if interrupted.is_set():
                interrupted.clear()
                landing = flight.status.phase == Phase.LANDING
                flight.submit(Land(interrupt="Interrupted: still landing" if landing else "Interrupted"))
            update()
            on_news()


def stand_by(flight: LiveFlight, on_news: Callable[[], None] = lambda: None) -> None:
    """Show whatever a pilot flies, until Ctrl-C has landed it."""
    with _showing(flight) as (update, interrupted):
        while not flight.over:
            if interrupted.is_set():
                interrupted.clear()
                flight.leave()
            update()
            on_news()


def observe(flight: LiveFlight, duration_s: float | None) -> None:
    """Show the flight until Ctrl-C, or for this long from when the vehicle is found."""
    end_s = math.inf
    with _showing(flight) as (update, interrupted):
        while not (flight.over or interrupted.is_set()) and time.monotonic() < end_s:
            update()
            if flight.status.vehicle and duration_s is not None:
                end_s = min(end_s, time.monotonic() + duration_s)


@contextmanager
def _showing(flight: LiveFlight) -> Iterator[tuple[Callable[[], None], threading.Event]]:
    """Events scroll by above a panel. Without a terminal there are only the events."""
    interrupted = threading.Event()
    handlers = {
        number: signal.signal(number, lambda *_: interrupted.set())
        for number in (signal.SIGINT, signal.SIGTERM)
    }
    told, drawn_s, zero_s, phase = 0, -math.inf, None, Phase.STARTING
    explain_s = time.monotonic() + SLOW_START_S

    def update() -> None:
        nonlocal explain_s, told, drawn_s, zero_s, phase
        flight.wait()
        for event in flight.events[told:]:
            told, zero_s = told + 1, event.time_s if zero_s is None else zero_s
            line = Text(
                f"{event.time_s - zero_s:6.1f} s  {event.text}", "bold red" if event.kind in ALARMS else ""
            )
            notes.print(line, soft_wrap=True)
        if flight.status.phase == Phase.STARTING and time.monotonic() > explain_s:
            explain_s = math.inf
            notes.print("Still starting. A first run compiles its kernels, which takes minutes.")
        if phase != (phase := flight.status.phase) and phase == Phase.WAITING:
            notes.print("Ready: waiting for the pilot to arm. It will then take off by itself.")
        if notes.is_terminal and time.monotonic() - drawn_s >= REDRAW_S:
            drawn_s = time.monotonic()
            live.update(_panel(flight.status), refresh=True)

    live = Live(console=notes, auto_refresh=False, transient=True)
    try:
        if notes.is_terminal:
            live.start()
        yield update, interrupted
        update()
    finally:
        live.stop()
        for number, handler in handlers.items():
            signal.signal(number, handler)


def _panel(status: Status) -> RenderableType:
    if status.vehicle is None:
        return Text(f"{status.phase.capitalize()}...")
    rows = Table.grid(padding=(0, 2))
    why = f" ({status.reason})" if status.authority == "firmware" else ""
    rows.add_row("Authority", AUTHORITIES[status.authority] + Text(why))
    rows.add_row("Phase", f"{status.phase}; {status.mode}, {'armed' if status.armed else 'disarmed'}")
    guard = status.guard
    why = guard.reason or ("in sight" if guard.has_range_sensor else "of what is mapped; no range sensor")
    rows.add_row("Guard", Text(guard.state, GUARD_STYLES[guard.state]) + Text(f" ({why})"))
    if status.charge is not None:
        rows.add_row("Battery", f"{status.charge:.0%}")
    if status.motors:
        rows.add_row("Motors", "  ".join(f"{n}: {share:.0%}" for n, share in enumerate(status.motors, 1)))
    if state := status.state:
        error = (
            f", {math.dist(state.position_m, status.target_m) * 100:.0f} cm off" if status.target_m else ""
        )
        rows.add_row("Motion", f"{state.height_m:.1f} m up, {math.hypot(*state.velocity_mps):.1f} m/s{error}")
    if link := status.link:
        health = (
            f"attitude at {link.rates_hz.get('ATTITUDE_QUATERNION', 0):.0f} Hz, {link.age_s * 1e3:.0f} ms old"
        )
        rows.add_row("Link", Text(link.objection, "yellow") if link.objection else health)
    verdicts = ", ".join(
        f"{count} {name.replace('_', ' ')}" for name, count in sorted(status.verdicts.items())
    )
    rows.add_row("Experiences", verdicts or "none yet")
    if status.authority == "learned":
        corrected = f", corrected by {status.correction}" if status.correction else ""
        rows.add_row("Model", f"{status.familiarity:.0%} familiar{corrected}")
    return Panel(
        Group(rows, Text(), estimates_table(status.estimates)), title=Text(status.vehicle), expand=False
    )
