"""The whole autopilot as a function of messages, requests and time. No sockets, clocks or files.

Live flight, lockstep trials and replay all call `Loop.tick`, so equal inputs give equal decisions.
"""

import math
from collections.abc import Iterable

import numpy as np

from autopilot.errors import FlightFailed
from autopilot.events import Event
from autopilot.flight.controller import Controller
from autopilot.flight.decider import Decider
from autopilot.knowledge.estimate import Estimates
from autopilot.knowledge.learner import Learner
from autopilot.knowledge.probation import Probation
from autopilot.knowledge.recall import CORRECTIONS
from autopilot.link.gate import refusal
from autopilot.link.search import Search
from autopilot.link.session import Session
from autopilot.mavlink import Message, mavlink
from autopilot.mission.knowledge import Knowledge
from autopilot.mission.plane import Array
from autopilot.mission.requests import Land, Request, Settings, Steer, Task
from autopilot.mission.space import Space
from autopilot.status import REVIEW_S, TICK_S, LinkHealth, Outcome, Phase, Status
from autopilot.telemetry.decoder import Decoder


class Loop:
    def __init__(self, settings: Settings, controller: Controller | None = None) -> None:
        self._events: list[Event] = []
        self.decoder = Decoder(settings.vehicle_id)
        self.learner = Learner()
        self.session: Session | None = None
        self.decider: Decider | None = None
        self._settings = settings
        self._controller = controller
        self._waiting: list[Task | Knowledge] = []
        self._probation: Probation | None = None
        self._failure: str | None = None  # why there is no vehicle to fly
        self._search = Search(self.decoder, settings)
        self._review_s = -math.inf
        self._reboots = 0
        self._age_s = math.inf

    @property
    def in_control(self) -> bool:
        return self.decider is not None and self.decider.helm.in_control

    @property
    def idle(self) -> bool:
        """Whether nothing is under way or waiting."""
        return self.decider is None or not (self._waiting or self.decider.sequencer.busy)

    @property
    def outcome(self) -> Outcome | None:
        return self.decider.sequencer.outcome if self.decider else Outcome.ABORTED if self._failure else None

    def tick(
        self, now_s: float, messages: Iterable[Message], requests: Iterable[Request] = ()
    ) -> list[Message]:
        """Call every TICK_S of a monotonic clock, also in silence. Returns what to send."""
        self._events += self.learner.learn(self.decoder.decode(now_s, messages))
        decider, session, clock = self.decider, self.session, self.decoder.clock
        for request in requests:
            if not isinstance(request, Steer):
                self._waiting.append(request)
            elif decider and session and clock.running:
                decider.procedures.stick.move(clock.prompt_s + session.delay.usual_s, request)
        if decider is None or session is None:
            return self._find_vehicle(now_s)
        decider.guard.follow_heading()
        self._age_s, arrival_s = math.inf, 0.0
        if clock.running:
            prompt_s = clock.prompt_s
            self._age_s, arrival_s = prompt_s - self.learner.oldest_input_s, prompt_s + session.delay.usual_s
        if clock.reboots != self._reboots:
            self._reboots = clock.reboots
            self._events.append(Event(arrival_s, "reboot", "The flight controller restarted"))
            decider.sequencer.note_reboot()
            decider.procedures.datum.note_reboot()
            decider.vigil.note_reboot()
            session.restart()
        decider.sequencer.watch_control(clock.silent_s)
        outgoing = self._review(now_s, arrival_s, decider, session) if now_s >= self._review_s else []
        setpoints = decider.setpoints(arrival_s, self._age_s)
        for setpoint in setpoints:
            # The supervisor's gate would drop it too, but only here can something be done about it.
            if reason := refusal(setpoint, may_fly=True):
                decider.note_refusal(arrival_s, reason)
                return outgoing
        is_attitude = setpoints and isinstance(setpoints[-1], mavlink.MAVLink_set_attitude_target_message)
        if is_attitude and decider.is_obeyed(arrival_s):
            self.decoder.note_own_setpoint(arrival_s, setpoints[-1])
        return setpoints + outgoing

    def surroundings(self) -> tuple[Space | None, Array]:
        """Where it may fly, once a take-off has settled that, and the boxes that its sensors remember."""
        guard = self.decider.guard if self.decider else None
        if guard is None or not guard.has_space:
            return None, np.zeros((0, 2, 3))
        return guard.space, guard.ranges.boxes_m()

    def take_events(self) -> list[Event]:
        """Those since the last call."""
        events = self._events.copy()
        self._events.clear()
        return events

    def estimates(self) -> Estimates:
        return self.learner.estimates() | {
            "link_delay_s": self.session.delay.estimate if self.session else None
        }

    def status(self) -> Status:
        decider, session = self.decider, self.session
        if decider is None or session is None:
            return Status(Phase.CONNECTING, self.estimates(), outcome=self.outcome, failure=self._failure)
        vehicle, firmware, flying = session.vehicle, session.vehicle.firmware, decider.helm.streaming
        state = self.learner.state() if self._age_s < math.inf else None
        recall = self.learner.memory.recall
        on_firmware = "firmware" if decider.helm.our_modes else "none"
        return Status(
            phase=decider.procedures.phase,
            estimates=self.estimates(),
            authority="learned" if flying and decider.authority.learned else on_firmware,
            reason=decider.authority.reason,
            vehicle=firmware.title,
            mode=firmware.mode_name(vehicle.mode),
            armed=vehicle.armed,
            state=state,
            target_m=decider.procedures.requested_m(state.time_s) if state and flying else None,
            verdicts=self.learner.verdicts(),
            familiarity=float(recall.familiarity),
            correction=CORRECTIONS.get(recall.in_use),
            guard=decider.guard.status(decider.procedures.time_s),
            recovering=decider.procedures.recovering,
            charge=decider.vigil.energy.charge,
            motors=self.learner.motor_effectiveness(),
            link=LinkHealth(
                session.streams.rates_hz, self._age_s, session.streams.thin, session.link_objection()
            ),
            findings=session.findings() if session.parameters_read else None,
            lacking=None if vehicle.armed else decider.lacking(self._age_s),
            returns_in_s=decider.sequencer.absence.left_s,
            resumes_in_s=decider.sequencer.reprieves.left_s,
            can_hold=decider.sequencer.can_hold,
            tracking=decider.procedures.tracker.result(),
            finished_requests=decider.sequencer.finished_requests,
            outcome=self.outcome,
            failure=decider.sequencer.failure,
        )

    def _review(self, now_s: float, arrival_s: float, decider: Decider, session: Session) -> list[Message]:
        self._review_s = now_s + REVIEW_S - 0.5 * TICK_S
        vehicle, was_read = session.vehicle, session.parameters_read
        outgoing = session.review(now_s, play_dead=decider.helm.needs_failsafe)
        if session.parameters_read and not was_read:
            firmware = vehicle.firmware
            self.learner.expect_attitude(
                firmware.expected_attitude_lag_s, firmware.max_tilt_acceleration_rps2
            )
        while vehicle.texts:
            text = f"{vehicle.firmware.name}: {vehicle.texts.pop(0)}"
            self._events.append(Event(arrival_s, "vehicle_warning", text))
        if self._probation and self.decoder.clock.running:
            self._events += self._probation.review(arrival_s, decider.authority.losses > 0)
        while self._waiting:
            request = self._waiting.pop(0)
            if isinstance(request, Knowledge):
                self._probation = Probation(self.learner, request)
            elif not self._settings.watch_only:
                decider.sequencer.submit(request)
        return outgoing + decider.review(arrival_s, self._age_s)

    def _find_vehicle(self, now_s: float) -> list[Message]:
        if any(isinstance(request, Land) and request.interrupt for request in self._waiting):
            self._failure = self._failure or "stopped before a vehicle answered"
        if self._failure:
            return []
        try:
            outgoing = self._search.review(now_s)
        except FlightFailed as error:
            self._failure = str(error)
            return []
        if session := self._search.session:
            self.session, self._reboots = session, self.decoder.clock.reboots
            self.decider = Decider(
                self._settings, self.learner, session, self.decoder, self._events, self._controller
            )
        return outgoing
