"""Ties the estimator's local frame to the earth, from positions that the vehicle reports in both."""

from collections.abc import Callable, Sequence
from functools import partial

from autopilot.mavlink import Message, mavlink
from autopilot.mission.plane import Anchor
from autopilot.telemetry.decoder import Decoder
from autopilot.telemetry.vehicle import Vehicle

MAX_SKEW_MS = 250  # between the two reports of a pair
MAX_AGE_MS = 3000


class Whereabouts:
    """Pairs are taken only on the ground, where it does not matter that their times differ."""

    def __init__(self, vehicle: Vehicle, decoder: Decoder) -> None:
        self._vehicle = vehicle
        self._local: Message | None = None
        self._pair: tuple[Message, Message] | None = None
        for kind, listener in (
            (mavlink.MAVLink_local_position_ned_message, self._on_local),
            (mavlink.MAVLink_global_position_int_message, self._on_global),
        ):
            decoder.handlers[kind] = partial(_both, decoder.handlers[kind], listener)

    @property
    def is_fresh(self) -> bool:
        """Whether the anchor is recent, and so from since any reboot."""
        if self._pair is None or self._local is None:
            return False
        return 0 <= self._local.time_boot_ms - self._pair[0].time_boot_ms < MAX_AGE_MS

    def here_m(self, origin_m: Sequence[float]) -> tuple[float, float]:
        """The vehicle, north and east of a point in the local frame."""
        return _offset_m(self._local, origin_m) if self._local else (0.0, 0.0)

    def anchor(self, origin_m: Sequence[float]) -> Anchor | None:
        """For the plane around a point in the local frame."""
        if self._pair is None:
            return None
        local, place = self._pair
        return Anchor((place.lat * 1e-7, place.lon * 1e-7), _offset_m(local, origin_m))

    def _on_local(self, message: Message) -> None:
        self._local = message

    def _on_global(self, message: Message) -> None:
        local, vehicle = self._local, self._vehicle
        if local is None or vehicle.airborne or not vehicle.has_position or not (message.lat or message.lon):
            return
        if abs(message.time_boot_ms - local.time_boot_ms) < MAX_SKEW_MS:
            self._pair = local, message


def _both(first: Callable[[Message], None], second: Callable[[Message], None], message: Message) -> None:
    first(message)
    second(message)


def _offset_m(local: Message, origin_m: Sequence[float]) -> tuple[float, float]:
    return local.x - float(origin_m[0]), local.y - float(origin_m[1])
