"""Whether one page's sticks are to be believed: alive, tracked, seen at rest, and then gripped on purpose."""

import math

from autopilot.cockpit.messages import Input

DEAD_ZONE = 0.12
MAX_LATE_S = 0.2  # there and back
MAX_READING_AGE_S = 0.2
MAX_VIDEO_AGE_S = 0.35  # enough for a camera at 10 frames a second
MAX_PICTURE_AGE_S = 0.6  # news comes every 0.1 s, and is moved on in between
MAX_GAP_S = 0.5  # the vehicle brakes sooner, but after a shorter gap the pilot need not grip again
JUMP_M, MAX_HAND_MPS = 0.15, 6.0
GAP, FROZEN_VIDEO = "The connection faltered", "The video has frozen"


class Clutch:
    def __init__(self) -> None:
        self.engaged = False
        self.is_primed = False  # the grip has been seen open, with the sticks at rest
        self.fault: str | None = None  # what stands in the way now
        self.dropped: str | None = None  # what last took control away, until it is taken again
        self.last: Input | None = None
        self.heard_s = -math.inf

    @property
    def is_centred(self) -> bool:
        return self.last is not None and max(map(abs, self.last.sticks)) <= DEAD_ZONE

    def feel(self, now_s: float, said: Input, may_engage: bool) -> None:
        if not abs(now_s - said.sent_s) <= MAX_LATE_S:
            self.fault = "The connection is too slow"
            return
        self.review(now_s)
        before, self.last, self.heard_s = self.last, said, now_s
        self.fault = _fault(said)
        if reason := self.fault or (before and _break(before, said)):
            self.release(reason)
        elif not said.grip:
            self.engaged, self.is_primed = False, self.is_primed or self.is_centred
        else:
            self.engaged = may_engage and (self.engaged or (self.is_primed and self.is_centred))
            self.dropped = None if self.engaged else self.dropped

    def review(self, now_s: float) -> None:
        if now_s - self.heard_s > MAX_GAP_S:
            self.release(GAP)

    def release(self, reason: str | None = None) -> None:
        """Until the grip has been opened and closed again."""
        if self.engaged:
            self.dropped = reason
        self.engaged = self.is_primed = False


def _fault(said: Input) -> str | None:
    if not said.tracked:
        return "Tracking is lost"
    if said.sent_s - said.read_s > MAX_READING_AGE_S:
        return "The controls have stopped reporting"
    if said.video_s is not None and said.sent_s - said.video_s > MAX_VIDEO_AGE_S:
        return FROZEN_VIDEO
    if said.sent_s - said.seen_s > MAX_PICTURE_AGE_S:
        return "The picture has frozen"
    return None


def _break(before: Input, after: Input) -> str | None:
    """Why the one does not follow on from the other."""
    if (before.device, before.plugged, len(before.poses_m)) != (
        after.device,
        after.plugged,
        len(after.poses_m),
    ):
        return "The controller has changed"
    reach_m = JUMP_M + MAX_HAND_MPS * max(after.read_s - before.read_s, 0.0)
    if any(math.dist(*poses_m) > reach_m for poses_m in zip(before.poses_m, after.poses_m)):
        return "The tracking jumped"
    return None
