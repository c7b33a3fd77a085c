"""Puts the vehicle in a holding mode when the loop dies or freezes while it has control."""

import math

from autopilot.mavlink import Message, command, mavlink
from autopilot.telemetry.vehicle import Vehicle

# Together with the link's delay, these keep within half a second.
SILENCE_S = 0.2
ASK_S = 0.1  # how long we wait to hear whether a pilot has just taken over
RETRY_S = 0.1
GIVE_UP_S = 3.0
STOP_S = 12.0  # for the firmware to come to rest, before it is asked to land

MODE_REPORTS = (mavlink.MAVLink_heartbeat_message, mavlink.MAVLink_current_mode_message)


class Watchdog:
    def __init__(self, vehicle: Vehicle, must_land: bool = False) -> None:
        """`must_land` where nobody has a transmitter to bring down a vehicle that holds."""
        self.tripped = False  # for good: the loop may not command this vehicle again
        self.asked_to_hold = False
        self._vehicle = vehicle
        self._mode = vehicle.firmware.hold_mode
        self._guarding, self._must_land = False, must_land
        self._fed_s = self._tripped_s = self._act_s = self._land_s = -math.inf

    @property
    def busy(self) -> bool:
        """Whether the vehicle still depends on it."""
        return self._guarding

    def feed(self, now_s: float, in_control: bool) -> None:
        if not self.tripped:
            self._fed_s, self._guarding = now_s, in_control

    def starve(self) -> None:
        """The loop is known to be gone."""
        self._fed_s = -math.inf

    def hear(self, message: Message) -> None:
        vehicle = self._vehicle
        if (message.get_srcSystem(), message.get_srcComponent()) != vehicle.address:
            return
        if isinstance(message, MODE_REPORTS):
            vehicle.handlers[type(message)](message)
            if not self.asked_to_hold:
                self._act_s = -math.inf
        elif self.asked_to_hold and isinstance(message, mavlink.MAVLink_command_ack_message):
            if message.command != mavlink.MAV_CMD_DO_SET_MODE:
                return
            if message.result == mavlink.MAV_RESULT_ACCEPTED:
                # Asking again could overrule a pilot whom a slow heartbeat has yet to show.
                self._act_s = math.inf
            elif self._mode != vehicle.firmware.land_mode:
                # PX4 first accepts, and then refuses Hold if it has no global position.
                self._mode, self._act_s = vehicle.firmware.land_mode, -math.inf

    def review(self, now_s: float) -> list[Message]:
        """The messages to send."""
        vehicle, firmware = self._vehicle, self._vehicle.firmware
        if not self._guarding or now_s - self._fed_s < SILENCE_S:
            return []
        if not self.tripped:
            self.tripped, self._tripped_s, self._act_s = True, now_s, now_s + ASK_S
            return [
                command(vehicle.address, mavlink.MAV_CMD_REQUEST_MESSAGE, mavlink.MAVLINK_MSG_ID_HEARTBEAT)
            ]
        since_s = now_s - self._tripped_s
        if self._must_land and self.asked_to_hold and vehicle.mode == firmware.hold_mode:
            self._guarding = since_s < STOP_S + GIVE_UP_S
            if since_s >= STOP_S and now_s >= self._land_s:
                self._land_s = now_s + RETRY_S
                return [firmware.select_mode(firmware.land_mode)]
        elif vehicle.mode != firmware.companion_mode or since_s > GIVE_UP_S:
            self._guarding = False
        elif now_s >= self._act_s:
            self.asked_to_hold, self._act_s = True, now_s + RETRY_S
            return [firmware.select_mode(self._mode)]
        return []
