"""Flies the loop against the simulator as fast as they go. Only MAVLink bytes pass between them."""

import math
from dataclasses import replace
from os import PathLike
from typing import Literal

from autopilot.drivers.trace import Trace
from autopilot.events import Event
from autopilot.flight.controller import Controller
from autopilot.link.watchdog import Watchdog
from autopilot.link.wire import Wire
from autopilot.loop import Loop
from autopilot.mavlink import Message, mavlink
from autopilot.mission.files import checked
from autopilot.mission.knowledge import Knowledge
from autopilot.mission.requests import Request, Settings
from autopilot.status import TICK_S, Outcome, Phase
from autopilot.trials.judging import Trial, judge
from autopilot.trials.pilot import Rammer
from autopilot.trials.scenario import Scenario, load_scenario
from sim import Simulator
from sim.engine import Physics

AFTERMATH_S = 30.0  # simulated after the autopilot has let go in the air, to see what comes of it
STARVED_S = 0.4  # without a position, which makes the learned loop step down


class Lockstep:
    def __init__(
        self,
        scenario: Scenario,
        seed: int,
        settings: Settings,
        controller: Controller | None = None,
        physics: Physics | None = None,
    ) -> None:
        self.simulator = Simulator(
            scenario, seed if scenario.seed is None else scenario.seed, physics=physics
        )
        self.loop = Loop(settings, controller)
        self.wire = Wire(settings)
        self.trace = Trace()
        self.requests: list[Request] = []
        self.mission_s = -math.inf  # since it began
        self.brief(scenario)
        self._pilot: Rammer | None = None
        self._watchdog: Watchdog | None = None
        self._ticks = 0
        self._uplink = b""

    def brief(self, scenario: Scenario) -> None:
        """Take the pilot, the failure and the events from this scenario. Only before the mission."""
        self._scenario, self._mission = scenario, scenario.mission

    @property
    def is_dead(self) -> bool:
        """Whether the scenario has ended the flight loop."""
        return self._mission.failure in ("dead-loop", "silence") and self.mission_s >= self._mission.failure_s

    @property
    def is_over(self) -> bool:
        """Whether nothing is left for the companion computer to do."""
        is_watched = self._mission.failure == "dead-loop" and (self._watchdog is None or self._watchdog.busy)
        return bool(self.loop.outcome or self.simulator.crashed or (self.is_dead and not is_watched))

    def step(self) -> list[Event]:
        """One tick. Returns the new events."""
        downlink = self.simulator.step(self._uplink, TICK_S)
        self._watch_ground()
        self._ticks += 1
        self.mission_s += TICK_S
        self._uplink = self.answer(downlink)
        events = self.trace.follow(self.loop)
        if events and any(event.kind == "path_start" for event in events):
            self._start_mission()
        return events

    def answer(self, downlink: bytes) -> bytes:
        """The companion computer's part of a tick."""
        received, requests, self.requests = self.wire.receive(downlink), self.requests, []
        if self._mission.pilot and not self.is_dead:
            requests += self._ask_pilot()
        if self._mission.failure and self.mission_s >= self._mission.failure_s:
            outgoing = self._tick_in_trouble(received, requests)
        else:
            outgoing = self.loop.tick(self._ticks * TICK_S, received, requests)
        return b"".join(self.wire.send(outgoing))

    def finish(self) -> None:
        """Fly to the end. After that the link is silent, as it is when the program has exited."""
        while not self.is_over:
            self.step()
        self.coast(AFTERMATH_S)

    def coast(self, duration_s: float) -> None:
        """Leave the vehicle to its firmware for so long, or until it is down."""
        for _ in range(round(duration_s)):
            if self.simulator.crashed or not self.simulator.verdict().armed:
                break
            self.simulator.step(b"", 1.0)
            self._watch_ground()

    def judged(self, seed: int) -> Trial:
        status = self.loop.status()
        if self.is_dead:
            status = replace(
                status, outcome=Outcome.ABORTED, failure=f"a {self._mission.failure}, as scripted"
            )
        return judge(self.simulator, status, self.trace, seed, self.loop.learner, self._pilot)

    def _start_mission(self) -> None:
        if self.mission_s < 0.0:
            self.mission_s = 0.0
        self.simulator.start_mission(self._scenario.event)

    def _ask_pilot(self) -> list[Request]:
        decider = self.loop.decider
        if self.mission_s < 0.0 and decider and decider.procedures.phase == Phase.HOLDING:
            self._pilot = Rammer(self._scenario, self.simulator, decider.guard.space)
            self._start_mission()
        return self._pilot.requests(self.mission_s) if self._pilot else []

    def _watch_ground(self) -> None:
        if self._pilot and (decider := self.loop.decider):
            is_ours = decider.helm.streaming and not self.is_dead
            self._pilot.watch(may_land=bool(decider.procedures.unguarded) or not is_ours)

    def _tick_in_trouble(self, received: list[Message], requests: list[Request]) -> list[Message]:
        """A dead loop leaves the supervisor's watchdog, which takes as long as for one that has frozen."""
        now_s, failure = self._ticks * TICK_S, self._mission.failure
        if failure == "step-down":
            if self.mission_s < self._mission.failure_s + STARVED_S:
                received = [
                    m for m in received if not isinstance(m, mavlink.MAVLink_local_position_ned_message)
                ]
            return self.loop.tick(now_s, received, requests)
        if failure == "silence":
            return []
        if self._watchdog is None:
            assert self.loop.decoder.vehicle is not None
            self._watchdog = Watchdog(self.loop.decoder.vehicle)
            self._watchdog.feed(now_s - TICK_S, self.loop.in_control)
        for message in received:
            self._watchdog.hear(message)
        return self._watchdog.review(now_s)


def run_trial(
    scenario: str | PathLike[str] | Scenario,
    seed: int = 0,
    controller: Literal["learned", "firmware"] | Controller = "learned",
    excitation: bool = True,
    knowledge: Knowledge | None = None,
    guard: bool = True,
) -> Trial:
    """Fly a built-in scenario or a TOML file. A function as `controller` takes the learned loop's place."""
    if not isinstance(scenario, Scenario):
        scenario = load_scenario(scenario, seed)
    values = {
        "controller": "learned" if callable(controller) else controller,
        "excitation": excitation,
        "guard": guard,
        "site": scenario.site(),
    }
    flight = Lockstep(
        scenario, seed, checked(Settings, values, "run_trial"), controller if callable(controller) else None
    )
    flight.requests = [knowledge, *scenario.plan()] if knowledge else scenario.plan()
    flight.finish()
    return flight.judged(seed)
