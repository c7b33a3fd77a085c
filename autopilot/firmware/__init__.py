"""Everything that differs between firmwares. `Firmware` is all that the rest needs to know."""

from autopilot.firmware.ardupilot import ArduCopter
from autopilot.firmware.base import Finding, Firmware, Severity
from autopilot.firmware.px4 import Px4
from autopilot.mavlink import mavlink

__all__ = ["FIRMWARES", "Finding", "Firmware", "Severity"]

FIRMWARES: dict[int, type[Firmware]] = {
    mavlink.MAV_AUTOPILOT_PX4: Px4,
    mavlink.MAV_AUTOPILOT_ARDUPILOTMEGA: ArduCopter,
}
