"""Works through the requests, and ends the flight safely when anything goes wrong."""

import math
from collections import deque
from itertools import chain

from autopilot.errors import NEVER_FLEW, FlightFailed
from autopilot.firmware.base import SETPOINT_TIMEOUT_S
from autopilot.flight import landing, piloting
from autopilot.flight.following import follow_path
from autopilot.flight.helm import Grip, Steps
from autopilot.flight.procedures import Procedures
from autopilot.flight.take_off import take_off
from autopilot.flight.travel import go_to
from autopilot.mission.requests import Follow, GoTo, Hold, Land, StopMotors, TakeOff, Task
from autopilot.status import ENDING, REVIEW_S, STEERABLE, Outcome, Phase
from autopilot.telemetry.state import State
from kernels.geometry import z_axis

MAX_BLIND_S = 2.0  # without fresh telemetry, before we ask the firmware to land
MAX_LOST_S = 1.2  # ArduCopter disowns its position for a moment before it resets it
MAX_SILENCE_S = 10.0  # before we give up on the vehicle altogether
WRECK_UPRIGHT = math.cos(math.radians(65.0))
WRECK_S = 3.0  # tilted further than that for this long, it is not coming back
MIN_FALL_M = 1.5  # disarmed above this height, it falls
STALL_M, STALL_S = 1.0, 30.0  # a landing that sinks less than this in that time is not ending
LOW_STICK_US = 1300
FLYING = (
    Phase.TAKING_OFF,
    Phase.EXCITING,
    Phase.HOLDING,
    Phase.MOVING,
    Phase.ON_PATH,
    Phase.PILOTED,
    Phase.RETURNING,
)


class Sequencer:
    def __init__(self, procedures: Procedures) -> None:
        self.finished_requests = 0
        self.outcome: Outcome | None = None
        self.failure: str | None = None
        self.absence = piloting.Absence(procedures)
        self.reprieves = piloting.Reprieves(procedures)
        self._motor_stop = piloting.MotorStop(procedures)
        self._procedures = procedures
        self._helm = procedures.helm
        self._vehicle = procedures.session.vehicle
        self._requests: deque[Task] = deque()
        self._accepted = 0
        self._steps: Steps | None = None
        self._active = False  # between a take-off request and an outcome
        self._flew = False
        self._warned_of_stick = self._rebooted = self._is_final = False
        self._sank: State | None = None  # when the firmware's landing last made progress
        self._tilted_s = self._lost_s = 0.0

    @property
    def busy(self) -> bool:
        return self._active or bool(self._requests) or self._steps is not None

    @property
    def can_hold(self) -> bool:
        return (
            self._active
            and piloting.can_hold(self._procedures)
            and (not self._must_end or self.reprieves.has_one)
        )

    @property
    def _must_end(self) -> bool:
        return self._is_final or self.failure is not None

    def submit(self, request: Task) -> None:
        self._accepted += 1
        if isinstance(request, Hold):
            self._hold()
        elif isinstance(request, StopMotors):
            self._stop_motors()
        elif isinstance(request, Land) and request.interrupt and self._active:
            self._procedures.tell("interrupted", request.interrupt)
            self._is_final |= request.final
            if request.home:
                self._come_home()
            else:
                self._land_now()
        elif isinstance(request, Land) and request.interrupt:
            self._requests.clear()
            self.finished_requests = self._accepted
        else:
            self._requests.append(request)

    def watch_control(self, silent_s: float) -> None:
        """Let go if someone else has chosen a mode, or may have. Call it before every setpoint."""
        vehicle, firmware = self._vehicle, self._vehicle.firmware
        if silent_s > SETPOINT_TIMEOUT_S and self._helm.streaming:
            # Its failsafe has probably acted, and PX4 would come back to Offboard at our next setpoint.
            self.hand_over("the link went silent")
        if not self._helm.our_modes or vehicle.mode in self._helm.our_modes:
            return
        disarming = not vehicle.armed or (vehicle.landed and vehicle.mode == firmware.companion_mode)
        if disarming and self._procedures.phase == Phase.LANDING:
            return  # PX4 goes back to its earlier mode as it disarms, and reports the mode first
        if vehicle.intention_pending and vehicle.mode == firmware.hold_mode and not self._helm.streaming:
            return  # a pilot's choice or the failsafe's? We send nothing until we hear
        name = firmware.mode_name(vehicle.mode)
        nobody_chose = vehicle.intended_mode in self._helm.our_modes
        if nobody_chose and vehicle.mode == firmware.hold_mode:
            # Left so, it would hover until the battery is empty, and obey the next setpoints it hears.
            self.hand_over(f"the firmware's failsafe chose {name}")
        elif nobody_chose or vehicle.in_failsafe or self._rebooted:
            self._end(Outcome.ABORTED, self.failure or f"the firmware's failsafe chose {name}")
        else:
            direct = vehicle.mode in firmware.direct_throttle_modes
            warning = ", where the stick sets the thrust directly" if direct else ""
            self._end(Outcome.TAKEN_OVER, f"someone else chose {name}{warning}")

    def review(self, age_s: float) -> None:
        """Take one step. `age_s` is that of the telemetry."""
        if self._active and self._helm.grip is Grip.HANDED_OVER:
            self._watch_descent()
        if self._active and self._helm.our_modes:
            self._watch_vehicle(age_s)
        elif self._active and age_s > MAX_SILENCE_S and self._procedures.phase == Phase.WAITING:
            self._end(Outcome.ABORTED, "telemetry stopped")
        self.absence.review()
        self._motor_stop.review(is_heard=age_s < MAX_BLIND_S)
        self._steps = self._steps or self._next_steps()
        try:
            if self._steps is not None:
                next(self._steps)
        except StopIteration:
            self._steps = None
        except FlightFailed as error:
            self._steps = None
            self.fail(str(error))

    def fail(self, reason: str) -> None:
        """Hold, then land."""
        self._note_failure(reason)
        if self._steps is None and self._procedures.phase == Phase.LANDING:
            self._end(Outcome.ABORTED, self.failure)  # the landing itself failed
        else:
            self._land_now()

    def turn_back(self, reason: str) -> None:
        """Give up what is left, fly home and land."""
        self._note_failure(reason)
        self._land_now(home=True)

    def note_reboot(self) -> None:
        self._rebooted = True  # so the next change of mode is nobody's choice
        self.hand_over("the flight controller restarted")

    def hand_over(self, reason: str) -> None:
        """We can no longer fly it: the firmware lands, if we had it at all."""

        def steps() -> Steps:
            yield from self._helm.land_and_disarm()
            self._end(Outcome.ABORTED, self.failure)

        if self._helm.our_modes:
            self._note_failure(reason)
            self._requests.clear()
            self._helm.hand_over()
            self._procedures.phase, self._steps = Phase.LANDING, steps()
        elif self._active:
            self._end(Outcome.ABORTED, reason)

    def _next_steps(self) -> Steps | None:
        procedures = self._procedures
        if self._requests:
            return self._carry_out(self._requests.popleft())
        if procedures.phase == Phase.HOLDING and procedures.is_steered():
            return piloting.follow_pilot(procedures)
        if self.absence.left_s == 0.0:
            procedures.tell("no_pilot", "Nobody has taken control: coming home")
            return self._land(home=True)
        return None

    def _hold(self) -> None:
        procedures, phase = self._procedures, self._procedures.phase
        self.absence.forget()
        self._requests.clear()
        if not self._active or phase in STEERABLE:
            return
        if self.can_hold and self._must_end:
            self._steps = chain(self.reprieves.take(), self._land(home=phase == Phase.RETURNING))
        elif self.can_hold:
            self._steps = piloting.hold(procedures)
        elif phase in ENDING:
            procedures.tell("hold_refused", "It is too late to hold")
        else:
            self._land_now()  # it has hardly left the ground

    def _come_home(self) -> None:
        procedures = self._procedures
        if self._must_end or not piloting.can_hold(procedures):
            procedures.tell("home_refused", "It cannot turn for home now")
        else:
            self._requests.clear()
            self._steps = chain(
                piloting.hold(procedures) if procedures.unguarded else (), self._land(home=True)
            )

    def _stop_motors(self) -> None:
        """No setpoint follows, so if the command is lost the firmware's failsafe has the vehicle."""
        procedures = self._procedures
        self._requests.clear()
        if not (self._active or self._motor_stop.is_ours):
            procedures.tell("stop_refused", "The motors are not ours to stop")
            return
        falls = self._vehicle.airborne and procedures.state.height_m > MIN_FALL_M
        self._end(Outcome.CRASHED if falls else Outcome.ABORTED, "the pilot stopped the motors")
        self._steps = self._motor_stop.insist()

    def _carry_out(self, request: Task) -> Steps:
        procedures = self._procedures
        if isinstance(request, TakeOff):
            if self._active:
                raise FlightFailed("asked to take off while flying")
            self._active, self.outcome, self.failure = True, None, None
            self._flew = self._warned_of_stick = self._rebooted = self._is_final = False
            self.reprieves = piloting.Reprieves(procedures)
            yield from take_off(procedures, request, self._requests)
        elif isinstance(request, Land):
            yield from self._land(request.home)
            return
        elif self._active and isinstance(request, GoTo):
            procedures.phase = Phase.MOVING
            yield from go_to(procedures, (request.north, request.east, -request.up))
        elif self._active and isinstance(request, Follow):
            yield from follow_path(procedures, request.path)
        procedures.phase = Phase.HOLDING if self._active else Phase.IDLE
        self.finished_requests += 1

    def _land(self, home: bool = False) -> Steps:
        if not self._active:
            self.finished_requests += 1
            return
        if home:
            yield from landing.fly_home(self._procedures)
        yield from landing.land(self._procedures)
        if not self._flew:
            self._end(Outcome.ABORTED, self.failure or NEVER_FLEW)
        else:
            self._end(Outcome.ABORTED if self.failure else Outcome.LANDED, self.failure)

    def _land_now(self, home: bool = False) -> None:
        self._requests.clear()
        if (phase := self._procedures.phase) != Phase.LANDING:
            self._steps = self._land(home and phase != Phase.TAKING_OFF)

    def _watch_vehicle(self, age_s: float) -> None:
        vehicle, state, phase = self._vehicle, self._procedures.state, self._procedures.phase
        self._flew = self._flew or vehicle.has_flown
        tilted = z_axis(state.attitude)[2] < WRECK_UPRIGHT
        self._tilted_s = self._tilted_s + REVIEW_S if tilted else 0.0
        self._lost_s = self._lost_s + REVIEW_S if vehicle.has_position is False else 0.0
        if age_s > MAX_SILENCE_S:
            self._end(Outcome.ABORTED, "telemetry stopped; the firmware's failsafe has the vehicle")
        elif (
            not vehicle.armed and self._flew and (tilted or (phase in FLYING and state.height_m > MIN_FALL_M))
        ):
            self._end(Outcome.CRASHED, "the vehicle disarmed " + ("on its side" if tilted else "in the air"))
        elif not vehicle.armed and phase in FLYING:
            self._end(Outcome.ABORTED, "the vehicle disarmed by itself, or someone disarmed it")
        elif self._helm.grip is Grip.HANDED_OVER or not vehicle.armed:
            return
        elif self._tilted_s > WRECK_S:
            self.hand_over("the vehicle stays on its side")
        elif age_s > MAX_BLIND_S:
            self.hand_over("telemetry is missing or late")
        elif self._lost_s > MAX_LOST_S:
            self.hand_over("the position estimate was lost")
        elif (
            phase in FLYING
            and (vehicle.throttle_stick_us or LOW_STICK_US) < LOW_STICK_US
            and not self._warned_of_stick
        ):
            self._warned_of_stick = True
            self._procedures.tell(
                "low_stick", "The throttle stick is low: centre it, or a take-over will descend"
            )

    def _watch_descent(self) -> None:
        state = self._procedures.state
        if self._sank is None or state.height_m < self._sank.height_m - STALL_M:
            self._sank = state
        elif state.time_s - self._sank.time_s > STALL_S:
            self._end(
                Outcome.ABORTED, self.failure or "the vehicle has stopped descending, but is still armed"
            )

    def _note_failure(self, reason: str) -> None:
        self.failure = self.failure or reason
        self._procedures.tell("failure", reason[0].upper() + reason[1:])

    def _end(self, outcome: Outcome, failure: str | None) -> None:
        self._motor_stop.note_end(was_ours=bool(self._helm.our_modes) and outcome != Outcome.TAKEN_OVER)
        self._helm.let_go()
        self._requests.clear()
        self._steps, self._active, self._sank = None, False, None
        self.outcome, self.failure, self.finished_requests = outcome, failure, self._accepted
        self._procedures.phase = Phase.IDLE
        self._procedures.tell(
            outcome.value, outcome.value.replace("_", " ").capitalize() + (f": {failure}" if failure else "")
        )
