"""Flies one vehicle: joins the sequence of requests, the earned authority and each tick's command."""

import math

from autopilot.events import Event
from autopilot.flight.authority import Authority
from autopilot.flight.controller import Controller
from autopilot.flight.guard.guard import Guard
from autopilot.flight.procedures import Procedures
from autopilot.flight.recovery import Recovery, Stage
from autopilot.flight.sequencer import Sequencer
from autopilot.flight.steering import ControllerFailed, Steering
from autopilot.flight.vigil import Vigil
from autopilot.knowledge.learner import Learner
from autopilot.link.session import Session
from autopilot.mavlink import Message
from autopilot.mission.requests import Settings
from autopilot.status import TICK_S, Phase
from autopilot.telemetry.decoder import Decoder

MAX_AGE_S = 0.2  # of the state that the learned loop flies on
THIN_SETPOINT_S = 0.06  # on a slow link
QUICK_PHASES = (Phase.EXCITING, Phase.ON_PATH, Phase.PILOTED)
FIRMWARE_PHASES = {Phase.ARMING: "on the ground", Phase.LANDING: "landing"}


class Decider:
    def __init__(
        self,
        settings: Settings,
        learner: Learner,
        session: Session,
        decoder: Decoder,
        events: list[Event],
        controller: Controller | None,
    ) -> None:
        self.authority = Authority(learner)
        self.guard = Guard(learner, session, decoder, settings.guard)
        self.procedures = Procedures(settings, learner, self.authority, session, self.guard, events)
        self.sequencer = Sequencer(self.procedures)
        self.recovery = Recovery(self.procedures)
        self.vigil = Vigil(self.procedures, self.sequencer, self.recovery, decoder)
        self.helm = self.procedures.helm
        self._steering = Steering(session.vehicle.firmware, learner, self.guard, controller)
        self._settings = settings
        self._learner = learner
        self._session = session
        self._controller_failure: str | None = None
        self._has_own_controller = controller is not None
        self._sent_s = -math.inf

    def review(self, arrival_s: float, age_s: float) -> list[Message]:
        """The slow decisions. `arrival_s` is the vehicle time at which what we send now arrives."""
        procedures, authority = self.procedures, self.authority
        state = procedures.state = self._learner.state()
        procedures.time_s = arrival_s
        procedures.datum.review(state.position_m[:2], age_s)
        self.vigil.review()
        self.sequencer.review(age_s)
        if self.helm.streaming:
            objection, target = self._objection(age_s), self.guard.reference.at(state.time_s)
            if authority.review(state, target, objection, procedures.recovering or self._is_limping):
                self._announce_authority(arrival_s)
                if self._has_own_controller and authority.losses:
                    self._fail_controller(arrival_s, "the controller could not follow the reference")
            if procedures.unguarded:
                self.guard.stand_down(procedures.unguarded)
            elif self.recovery.stage is not Stage.RIGHTING:
                is_exempt = procedures.phase == Phase.EXCITING or procedures.creeping
                self.guard.review(state, arrival_s, authority.learned, is_exempt)
            self._steering.review(arrival_s, authority.learned)
            procedures.trim = self._steering.trim
            self._steering.dithering = procedures.phase == Phase.EXCITING
        else:
            authority.forget_flight()
            self._steering.forget_flight()
            self.recovery.forget_flight()
            self.guard.stand_down(
                "the firmware has the vehicle" if procedures.vehicle.airborne else "not flying"
            )
            self._controller_failure = None
        if procedures.phase == Phase.ON_PATH:
            requested_m = procedures.reference.requested(state.time_s).position_m
            procedures.tracker.add(state.time_s, state.position_m, requested_m, authority.learned)
        messages, self.helm.outbox = self.helm.outbox, []
        return messages

    def setpoints(self, arrival_s: float, age_s: float) -> list[Message]:
        if not self.helm.streaming:
            return []
        self._guide(arrival_s)
        if self.authority.learned:
            try:
                if age_s <= MAX_AGE_S and self.recovery.stage is Stage.RIGHTING:
                    return self._steering.righting(arrival_s + 0.5 * TICK_S)
                if age_s <= MAX_AGE_S:
                    return self._steering.learned(arrival_s + 0.5 * TICK_S)
            except ControllerFailed as error:
                self._fail_controller(arrival_s, str(error))
            self._step_down(arrival_s, "telemetry is late")
            self._guide(arrival_s)
        # The firmware's loop needs every tick's setpoint only to follow something quick.
        thin, quick = self._session.streams.thin, self.procedures.phase in QUICK_PHASES
        interval_s = THIN_SETPOINT_S if thin else TICK_S if quick else 2.0 * TICK_S
        if interval_s > TICK_S and 0.0 <= arrival_s - self._sent_s < interval_s - 0.5 * TICK_S:
            return []
        self._sent_s = arrival_s
        return self._steering.firmware(arrival_s + 0.5 * interval_s, fresh=age_s <= MAX_AGE_S)

    def lacking(self, age_s: float) -> str | None:
        """What a take-off would have to wait for, but for the vehicle's fence, which is read only then."""
        session, procedures = self._session, self.procedures
        return session.lacking(age_s) or session.unplaced() or procedures.datum.objection or procedures.unfit

    def is_obeyed(self, arrival_s: float) -> bool:
        """Whether an attitude setpoint that arrives then is sure to be flown."""
        return self.authority.learned and not self._steering.changing_over(arrival_s)

    def note_refusal(self, arrival_s: float, reason: str) -> None:
        """The gate has stopped a setpoint, so whatever made it cannot be trusted."""
        if self.authority.learned:
            self._fail_controller(arrival_s, f"the controller's command was refused: {reason}")
        elif self.helm.streaming:
            self.sequencer.hand_over(f"a setpoint was refused: {reason}")

    def _guide(self, arrival_s: float) -> None:
        """Pass this tick's intent through the guard."""
        if not self.procedures.unguarded:
            self.recovery.watch(arrival_s)
            self.guard.steer(arrival_s + 0.5 * TICK_S, self.procedures.wish(arrival_s))

    def _fail_controller(self, arrival_s: float, reason: str) -> None:
        self._controller_failure = reason
        self.sequencer.fail(reason)
        self._step_down(arrival_s, reason)

    def _step_down(self, arrival_s: float, reason: str) -> None:
        if self.authority.withhold(arrival_s, reason):
            self._announce_authority(arrival_s)

    @property
    def _is_limping(self) -> bool:
        """On the learned loop, which can lean on a weak motor harder than the firmware's does."""
        return self.authority.learned and self._learner.motor_fault is not None

    def _objection(self, age_s: float) -> str | None:
        if self._settings.controller == "firmware":
            return "the firmware's loop was asked for"
        return (
            self._controller_failure
            or self._session.ban
            or (self.procedures.unguarded if self._is_limping else FIRMWARE_PHASES.get(self.procedures.phase))
            or ("there is no room to drift, were we to fall silent" if self.procedures.cramped else None)
            or ("telemetry is late" if age_s > MAX_AGE_S else None)
            or self._session.link_objection()
        )

    def _announce_authority(self, arrival_s: float) -> None:
        authority = self.authority
        self._steering.change_authority(self._learner.state(), authority.learned, arrival_s)
        if authority.learned:
            self.procedures.tell("authority", "The learned loop has earned control", loop="learned")
        else:
            self.procedures.tell(
                "authority", f"Back on the firmware's loop: {authority.reason}", loop="firmware"
            )
