"""How far off the vehicle's position may be, by its satellite receiver's own word."""

from autopilot.mavlink import Message, mavlink
from autopilot.telemetry.decoder import Decoder

# Standard deviations, sideways and in height.
INDOORS_M = (0.05, 0.05)  # a position without satellites comes from cameras
UNSTATED_M = (0.7, 0.75)
WORST_M = (1.5, 0.75)  # a barometer holds the height to this, however poor the fix


class Accuracy:
    def __init__(self, decoder: Decoder) -> None:
        self.sigmas_m = INDOORS_M
        decoder.handlers[mavlink.MAVLink_gps_raw_int_message] = self._on_fix

    def _on_fix(self, m: Message) -> None:
        """A fix that is lost leaves the last word standing."""
        if m.fix_type >= mavlink.GPS_FIX_TYPE_3D_FIX:
            self.sigmas_m = (
                min(m.h_acc / 1e3 or UNSTATED_M[0], WORST_M[0]),
                min(m.v_acc / 1e3 or UNSTATED_M[1], WORST_M[1]),
            )
