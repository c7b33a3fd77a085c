"""Watches for what the pilot should hear of, and for what ends a flight early: motors, hits, the battery."""

import math

from autopilot.flight.helm import Steps
from autopilot.flight.homing import must_land, watch_battery
from autopilot.flight.procedures import Procedures
from autopilot.flight.recovery import Recovery
from autopilot.flight.sequencer import Sequencer
from autopilot.knowledge.energy import Energy
from autopilot.knowledge.judge import MAX_GROUND_M
from autopilot.mavlink import mavlink
from autopilot.status import ENDING, GuardState, Phase
from autopilot.telemetry.decoder import Decoder

MAX_UPSETS = 3  # after so many, something is wrong that the next may not survive
MAX_STRAIN = 0.95  # the throttle has stayed at its limit although the envelope has shrunk
MIN_CHARGE = 0.25  # to take off with: the reserve, and enough to go up and come down
RETELL_S = 1.0  # the guard's news comes no more often than this
GUARD_NEWS = {
    GuardState.CLEAR: "The guard is clear",
    GuardState.INTERVENING: "The guard is intervening: ",
    GuardState.BLIND: "The guard is blind: ",
    GuardState.NO_AUTHORITY: "The guard has no authority: ",
}


class Vigil:
    def __init__(
        self, flight: Procedures, sequencer: Sequencer, recovery: Recovery, decoder: Decoder
    ) -> None:
        self.energy = Energy(decoder)
        self._flight, self._sequencer, self._recovery = flight, sequencer, recovery
        self._battery: Steps | None = None
        self._verdict, self._told_s = (GuardState.CLEAR, ""), -math.inf
        self._fault: str | None = None  # as last told
        self._condemnation: str | None = None
        self._watches_motors = False

    def note_reboot(self) -> None:
        """Someone has had it switched off, as they would to mend a motor."""
        self._condemnation = None

    def review(self) -> None:
        flight = self._flight
        self._watch_motors()
        if not flight.helm.streaming or flight.unguarded:
            self._battery, self._verdict, self._watches_motors = None, (GuardState.CLEAR, ""), False
            flight.unfit = self._condemnation or self._low_battery()
            return
        if (
            self._watches_motors
            and not flight.learner.watches_motors
            and flight.state.height_m > MAX_GROUND_M
        ):
            flight.tell("motors_unwatched", "The motors are not being watched: too little of their telemetry")
        self._watches_motors = flight.learner.watches_motors
        self._report_guard()
        if self._recovery.upsets >= MAX_UPSETS and not flight.recovering:
            self._recovery.upsets = 0
            self._sequencer.fail(f"the vehicle was upset {MAX_UPSETS} times")
        if flight.phase != Phase.LANDING and not flight.recovering and flight.guard.strain > MAX_STRAIN:
            flight.tell("thrust_loss", "The throttle has been at its limit for seconds")
            flight.broadcast("out of thrust, landing", mavlink.MAV_SEVERITY_CRITICAL)
            self._sequencer.fail("the vehicle has too little thrust for its load and this wind")
        self._watch_battery()

    def _low_battery(self) -> str | None:
        charge = self.energy.charge
        return f"the battery is at {charge:.0%}" if charge is not None and charge < MIN_CHARGE else None

    def _watch_battery(self) -> None:
        flight = self._flight
        self._battery = self._battery or watch_battery(flight, self.energy)
        if flight.phase == Phase.RETURNING and must_land(flight, self.energy):
            flight.broadcast("battery empty, landing here", mavlink.MAV_SEVERITY_CRITICAL)
            self._sequencer.fail(f"the battery will not last the way home: {self.energy.charge:.0%}")
        elif not self._sequencer.failure and next(self._battery, True) and flight.phase not in ENDING:
            flight.broadcast("low battery, turning back")
            self._sequencer.turn_back(
                f"the battery has just enough left to come back: {self.energy.charge:.0%}"
            )

    def _watch_motors(self) -> None:
        flight, fault = self._flight, self._flight.learner.motor_fault
        told, self._fault = self._fault, None
        if fault is not None and flight.helm.our_modes:
            self._fault = (
                f"motor {fault.motor} is failing" if fault.motor else "the motors are out of balance"
            )
            if self._fault != told:
                self._condemnation = f"{self._fault}: see to it, and restart the flight controller"
                flight.broadcast(f"{self._fault}, landing", mavlink.MAV_SEVERITY_CRITICAL)
                self._sequencer.fail(self._fault)

    def _report_guard(self) -> None:
        flight = self._flight
        verdict = state, reason = flight.guard.verdict(flight.time_s)
        if verdict != self._verdict and flight.time_s - self._told_s > RETELL_S and flight.settings.guard:
            if state is GuardState.NO_AUTHORITY and not flight.recovering:
                return  # its first review is still to come
            self._verdict, self._told_s = verdict, flight.time_s
            flight.tell("guard", GUARD_NEWS[state] + reason, state=state.value, reason=reason)
