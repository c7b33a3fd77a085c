"""The housekeeping with one vehicle: heartbeat, version, parameters, fence, streams and delay."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from autopilot.firmware import Finding, Severity
from autopilot.link.asker import VERSION, Asker
from autopilot.link.delay import LinkDelay
from autopilot.link.fence import FenceReader
from autopilot.link.set_up import review_set_up
from autopilot.link.streams import Streams
from autopilot.link.whereabouts import Whereabouts
from autopilot.mavlink import Message, command, mavlink
from autopilot.mission.plane import Anchor
from autopilot.mission.requests import Settings
from autopilot.mission.site import MAX_DISTANCE_M
from autopilot.mission.space import Space
from autopilot.mission.vehicle_fence import fenced
from autopilot.telemetry.decoder import Decoder
from autopilot.telemetry.vehicle import Vehicle

HEARTBEAT_S = 1.0
WATCHED_HEARTBEAT_S = 0.2  # so that a lossy link does not trip a 2 s failsafe
HEARTBEAT_FIELDS = (
    mavlink.MAV_TYPE_ONBOARD_CONTROLLER,
    mavlink.MAV_AUTOPILOT_INVALID,
    0,
    0,
    mavlink.MAV_STATE_ACTIVE,
    3,
)
FINDINGS_S = 1.0
ASK_AGAIN_S = 0.3
MAX_BURST = 6  # requests sent at once, which a small receive buffer can take
MAX_LEARNED_DELAY_S = 0.15
MAX_READY_AGE_S = 1.0


class Session:
    def __init__(self, vehicle: Vehicle, decoder: Decoder, settings: Settings) -> None:
        self.vehicle = vehicle
        self.system_id = settings.system_id or vehicle.address[0]
        self._decoder, self._site = decoder, settings.site
        self._baud, self._watch_only = settings.baud, settings.watch_only
        self._heartbeat_s = self._ask_s = self._findings_s = self._now_s = 0.0
        self._places_deg = settings.site.places_deg()
        self.whereabouts = Whereabouts(vehicle, decoder)
        self._wants_place = False
        self.restart()

    def restart(self) -> None:
        """Start afresh: a reboot voids stream requests, and may follow a change of parameters."""
        self.delay = LinkDelay(self._decoder.clock)
        self._decoder.handlers[mavlink.MAVLink_timesync_message] = self.delay.on_timesync
        self.streams = Streams(self.vehicle.firmware, self._decoder.counts, self._baud)
        self._queue: deque[Message] = deque()
        self.vehicle.firmware.parameters.clear()
        self._fence = FenceReader(self.vehicle.firmware, self._decoder, self.system_id)
        self.parameters_read, self._asker = False, Asker(self.vehicle.firmware)
        self.ban: str | None = None  # why the set-up rules out the learned loop

    def review(self, now_s: float, play_dead: bool = False) -> list[Message]:
        """The messages that are due. `play_dead` lets a failsafe that listens for us act."""
        self._now_s = now_s
        messages, watched = self.delay.ask(now_s), self.vehicle.firmware.watches_heartbeat
        # One heartbeat wakes that failsafe for good, so a mere watcher sends none.
        if now_s >= self._heartbeat_s and not (watched and (play_dead or self._watch_only)):
            self._heartbeat_s = now_s + (WATCHED_HEARTBEAT_S if watched else HEARTBEAT_S)
            messages.append(mavlink.MAVLink_heartbeat_message(*HEARTBEAT_FIELDS))
        self._queue += self.streams.review(now_s, self.delay.recent_s)
        if not self.parameters_read and not self._queue:
            self._ask_for_parameters(now_s)
        if self.parameters_read and not (self._queue or self._watch_only):
            self._ask_for_space(now_s)
        if self.parameters_read and now_s >= self._findings_s:  # a ground station may change one at any time
            self._findings_s = now_s + FINDINGS_S
            worst = next((f for f in self.findings() if f.severity != Severity.ADVICE), None)
            self.ban = f"{worst.reason} (see `autopilot check`)" if worst else None
        while self._queue and len(messages) < MAX_BURST:
            messages.append(self._queue.popleft())
        return messages

    def findings(self) -> list[Finding]:
        others = self._decoder.other_senders
        return review_set_up(self.vehicle, self.system_id, others, self._fence.shapes_unknown)

    def unready(self, age_s: float) -> str | None:
        """What a take-off still has to wait for.

        Asking is what has the vehicle's fence read again, so ask until it is None before each take-off.
        """
        if lacking := self.lacking(age_s):
            return lacking
        unread = self._fence.unready(self._now_s)  # asked in any case, since the cure may be another fence
        return self.unplaced() or unread

    def lacking(self, age_s: float) -> str | None:
        """What the vehicle has yet to tell us. `age_s` is that of the stalest telemetry in use."""
        if not self.parameters_read:
            return "its parameters have not been read"
        if self.vehicle.landed is None:
            return "it does not say whether it is on the ground"
        if not (self.vehicle.has_position and self._decoder.has_local_position):
            return "it has no position estimate"
        if not self.streams.rates_hz:
            return "its telemetry has not been measured"
        if age_s > MAX_READY_AGE_S:  # the request for one stream can be lost while the others flow
            return "its attitude, position or accelerometer is not arriving"
        return None

    def space(self, origin_m: Sequence[float]) -> Space:
        """Where it may fly, from a take-off point in the estimator's NED frame. Not while `unready`."""
        anchor, here_m = self.whereabouts.anchor(origin_m), self.whereabouts.here_m(origin_m)
        return fenced(self._site.space(anchor), self._fence.rules, self._fence.shapes, anchor, here_m)

    def link_objection(self) -> str | None:
        """Why this link cannot carry the learned loop now."""
        if self.streams.shortfall:
            return self.streams.shortfall
        if self.delay.estimate is None:
            return "the link's delay is not known"
        if self.delay.recent_s > MAX_LEARNED_DELAY_S:
            return f"the link's delay is over {MAX_LEARNED_DELAY_S * 1e3:.0f} ms"
        return None

    def fresh_anchor(self, origin_m: Sequence[float]) -> Anchor | None:
        """For the plane around this point. Without one, the vehicle is asked for its place."""
        self._wants_place = not self.whereabouts.is_fresh
        return None if self._wants_place else self.whereabouts.anchor(origin_m)

    def unplaced(self) -> str | None:
        """Why geographic coordinates cannot be used."""
        if not (len(self._places_deg) or self._fence.shapes):
            return None
        if (anchor := self.fresh_anchor((0.0, 0.0))) is None:
            return "it has no latitude and longitude, which the site or its own fence needs"
        if (far_m := np.hypot(*anchor.to_plane(self._places_deg).T).max(initial=0.0)) > MAX_DISTANCE_M:
            return f"part of the site is {far_m / 1e3:.0f} km from it: coordinates go latitude first"
        return None

    def _ask_for_space(self, now_s: float) -> None:
        patience_s = ASK_AGAIN_S + self.delay.recent_s
        self._queue += self._fence.review(now_s, patience_s)
        # Its stream is slow, and the request may have been lost.
        if self._wants_place and now_s >= self._ask_s:
            self._wants_place, self._ask_s = False, now_s + patience_s
            place = mavlink.MAVLINK_MSG_ID_GLOBAL_POSITION_INT
            self._queue.append(command(self.vehicle.address, mavlink.MAV_CMD_REQUEST_MESSAGE, place))

    def _ask_for_parameters(self, now_s: float) -> None:
        awaited = self._asker.awaited((*self.vehicle.firmware.missing_parameters(), VERSION), now_s)
        self.parameters_read = not awaited
        self._queue += self._asker.ask(awaited, now_s, ASK_AGAIN_S + self.delay.recent_s)
