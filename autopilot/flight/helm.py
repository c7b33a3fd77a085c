"""Takes and gives up control through the firmware's modes. The reported mode alone says who has it."""

from collections.abc import Callable, Iterator
from enum import Enum, auto
from typing import TypeAlias

from autopilot.errors import FlightFailed
from autopilot.mavlink import Message
from autopilot.status import REVIEW_S
from autopilot.telemetry.vehicle import Vehicle

Steps: TypeAlias = Iterator[None]  # a procedure that yields until the next review

RETRY_S = 0.5
COMMAND_TIMEOUT_S = 6.0  # short, so that a refused vehicle cannot arm while someone is seeing to it
SETTLE_S = 0.4  # for messages from before a change to have arrived, on a link that reorders
MAX_DISARM_COMMANDS = 40


class Grip(Enum):
    NONE = auto()
    ASKING = auto()  # for the mode that obeys setpoints, which PX4 wants to see first
    STEERING = auto()
    LIFTING = auto()  # the firmware's own take-off is running, and a setpoint would cancel it
    HANDED_OVER = auto()  # the firmware lands, and we only see to it that it does


def reviews(duration_s: float) -> range:
    return range(round(duration_s / REVIEW_S))


def pause(duration_s: float) -> Steps:
    for _ in reviews(duration_s):
        yield


class Helm:
    """Only its own methods change `grip` and what follows from it."""

    def __init__(self, vehicle: Vehicle) -> None:
        self.outbox: list[Message] = []
        self._vehicle = vehicle
        self._firmware = vehicle.firmware
        self._asked_to_arm = False
        self._left_in_our_mode = False
        self.grip = Grip.NONE
        self.streaming = False  # whether setpoints go out
        self.our_modes: tuple[int, ...] = ()  # any other means that someone else has control

    @property
    def in_control(self) -> bool:
        """Whether the vehicle depends on our next setpoint."""
        return (
            self.grip in (Grip.STEERING, Grip.LIFTING) and self._vehicle.mode == self._firmware.companion_mode
        )

    @property
    def is_finishing(self) -> bool:
        """Whether the rest of the flight is up to the firmware's landing."""
        return self._firmware.land_mode in self.our_modes

    @property
    def needs_failsafe(self) -> bool:
        """Whether we have stopped steering a vehicle that, for all we know, still waits for us."""
        vehicle = self._vehicle
        self._left_in_our_mode &= vehicle.armed and vehicle.mode == self._firmware.companion_mode
        return self._left_in_our_mode

    def take(self) -> Steps:
        """Enter the mode that obeys setpoints, unless the pilot does anything first."""
        vehicle, mode, before = self._vehicle, self._firmware.companion_mode, self._vehicle.mode

        def entered() -> bool:
            if vehicle.mode not in (before, mode):
                raise FlightFailed(f"someone else chose {self._firmware.mode_name(vehicle.mode)}")
            if vehicle.mode != mode and vehicle.airborne:
                raise FlightFailed("someone else took off")
            return vehicle.mode == mode

        self._set(Grip.ASKING)
        yield from pause(SETTLE_S)
        yield from self._insist(
            self._firmware.select_mode(mode), entered, f"enter {self._firmware.mode_name(mode)}"
        )
        if not entered():
            raise FlightFailed(f"the vehicle went back to {self._firmware.mode_name(before)}")
        self.steer()

    def arm(self) -> Steps:
        self._asked_to_arm = True
        yield from self._insist(self._firmware.arm(True), lambda: self._vehicle.armed, "arm")

    def lift_off(self, height_m: float) -> Steps:
        """Start the climb, on a firmware that needs a command for it."""
        if message := self._firmware.lift_off(height_m):
            self._set(Grip.LIFTING, *self.our_modes)
            yield from pause(SETTLE_S)  # so that no setpoint arrives after the command
            vehicle = self._vehicle
            yield from self._insist(
                message, lambda: vehicle.accepted(message) or vehicle.airborne, "take off"
            )

    def steer(self) -> None:
        self._set(Grip.STEERING, self._firmware.companion_mode)

    def hand_over(self) -> None:
        """Stop the setpoints. `land_and_disarm` follows."""
        self._set(Grip.HANDED_OVER, *self.our_modes, self._vehicle.mode, self._firmware.land_mode)

    def land_and_disarm(self) -> Steps:
        """Leave the rest to the firmware's own landing, which knows how to meet the ground.

        Each command rests on a fresh report: in a silence it may have left the ground, or found a pilot.
        """
        vehicle, land_mode = self._vehicle, self._firmware.land_mode
        if not self.our_modes:
            return
        self._set(self.grip, vehicle.mode, land_mode)
        if self._asked_to_arm and not (vehicle.armed or vehicle.has_flown):
            yield from pause(2.0 * RETRY_S)  # the arming command may still be on its way
        disarm_commands = 0
        while vehicle.armed:
            mode_reports, landed_reports = vehicle.mode_reports, vehicle.landed_reports
            was_landing = vehicle.mode == land_mode
            yield from pause(RETRY_S)
            on_ground = vehicle.landed and vehicle.landed_reports > landed_reports
            if vehicle.mode == land_mode:
                # By the second time, no older report of the mode can still arrive.
                self._set(Grip.HANDED_OVER, *((land_mode,) if was_landing else self.our_modes))
            elif vehicle.mode in self.our_modes and vehicle.mode_reports > mode_reports and not on_ground:
                self.outbox.append(self._firmware.select_mode(land_mode))
            if vehicle.armed and on_ground:
                self.outbox.append(self._firmware.arm(False))
                if (disarm_commands := disarm_commands + 1) > MAX_DISARM_COMMANDS:
                    raise FlightFailed("the vehicle is on the ground, but would not disarm")

    def let_go(self) -> None:
        self._set(Grip.NONE)
        self._asked_to_arm = False
        self.outbox.clear()

    def _set(self, grip: Grip, *our_modes: int) -> None:
        self._left_in_our_mode = grip in (Grip.NONE, Grip.HANDED_OVER) and bool(self.our_modes)
        self.grip, self.our_modes = grip, our_modes
        self.streaming = grip in (Grip.ASKING, Grip.STEERING)

    def _insist(self, message: Message, done: Callable[[], bool], action: str) -> Steps:
        vehicle = self._vehicle
        vehicle.results.pop(message.command, None)
        vehicle.last_warning = None
        for review in reviews(COMMAND_TIMEOUT_S):
            if done():
                yield from pause(SETTLE_S)
                return
            if review % len(reviews(RETRY_S)) == 0:
                self.outbox.append(message)
            yield
        refused = message.command in vehicle.results and not vehicle.accepted(message)
        reason = f": {vehicle.last_warning}" if vehicle.last_warning else ""
        raise FlightFailed(f"the vehicle {'refused to' if refused else 'did not'} {action}{reason}")
