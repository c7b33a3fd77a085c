"""How far off the vehicle's position may be, by the word of its satellite receiver and its estimator."""

from autopilot.mavlink import Message, mavlink
from autopilot.telemetry.decoder import Decoder

# Standard deviations, sideways and in height.
INDOORS_M = (0.05, 0.05)  # a position without satellites comes from cameras
UNSTATED_M = (0.7, 0.75)
WORST_M = (1.5, 0.75)  # a barometer holds the height to this, however poor the fix


class Accuracy:
    def __init__(self, decoder: Decoder) -> None:
        self._decoder, self._fix_m = decoder, INDOORS_M
        decoder.handlers[mavlink.MAVLink_gps_raw_int_message] = self._on_fix

    @property
    def sigmas_m(self) -> tuple[float, float]:
        vehicle = self._decoder.vehicle
        sideways_m, height_m = vehicle.position_sigmas_m if vehicle else INDOORS_M
        # In this order, max() passes over a NaN.
        sideways_m, height_m = max(self._fix_m[0], sideways_m), max(self._fix_m[1], height_m)
        return min(sideways_m, WORST_M[0]), min(height_m, WORST_M[1])

    def _on_fix(self, m: Message) -> None:
        """A fix that is lost leaves the last word standing."""
        if m.fix_type >= mavlink.GPS_FIX_TYPE_3D_FIX:
            self._fix_m = m.h_acc / 1e3 or UNSTATED_M[0], m.v_acc / 1e3 or UNSTATED_M[1]
