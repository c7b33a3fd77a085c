"""The pilot's seat: turns what one page at a time says into requests. No sockets or clocks."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

from autopilot.cockpit.checks import obstacle_to_take_off
from autopilot.cockpit.clutch import DEAD_ZONE, Clutch
from autopilot.cockpit.messages import Command, Input, Order
from autopilot.mission.requests import Hold, Land, Request, Steer, StopMotors, TakeOff
from autopilot.status import ENDING, STEERABLE, Phase, Status

CLIMB_MPS, TURN_DPS = 2.5, 70.0  # at full stick; a quicker turn is sickening in a headset
EXPO = 0.5
KEPT_S = 3.0  # after its pilot has let go, the seat is theirs alone for this long
MAX_NEWS_AGE_S = 0.6  # of the loop's last bulletin
MAX_ORDER_AGE_S = 1.0
CONFIRM_S = 6.0
TAKE_OFF_PAUSE_S = 2.0  # by when the last one shows in the status
NOTICE_S = 4.0
TAKEN = "Another pilot has control"

REQUESTS: dict[Command, Request] = {
    "hold": Hold(),
    "land": Land(interrupt="The pilot asked to land"),
    "home": Land(home=True, interrupt="The pilot asked to come home"),
    "stop": StopMotors(),
}


@dataclass(eq=False)
class Visitor:
    """One open page."""

    paired: bool = False
    clutch: Clutch = field(default_factory=Clutch)
    confirm_by_s: float = -math.inf  # a motor stop
    notice: str = ""  # why its last order was refused
    notice_until_s: float = -math.inf


class Seat:
    def __init__(self, submit: Callable[[Request], None], height_m: float) -> None:
        self.status = Status(Phase.STARTING, {})
        self.max_speed_mps = 0.0
        self._submit, self._height_m = submit, height_m
        self._pilot: Visitor | None = None
        self._news_s = self._kept_until_s = self._took_off_s = -math.inf

    def hear(self, status: Status, sent_s: float) -> None:
        self.status, self._news_s = status, sent_s

    def is_cut_off(self, now_s: float) -> bool:
        """From the loop."""
        return self.status.phase != Phase.STARTING and now_s - self._news_s > MAX_NEWS_AGE_S

    @property
    def is_flown_by_others(self) -> bool:
        """By a safety pilot or the firmware."""
        return self.status.phase == Phase.IDLE and self.status.armed

    def pilot(self, now_s: float) -> Visitor | None:
        return self._pilot if now_s < self._kept_until_s else None

    def move(self, now_s: float, visitor: Visitor, said: Input) -> None:
        if not visitor.paired:
            return
        clutch, pilot = visitor.clutch, self.pilot(now_s)
        is_steerable = self.status.phase in STEERABLE and not self.status.recovering
        was_engaged = clutch.engaged
        clutch.feel(now_s, said, is_steerable and pilot in (None, visitor) and not self.is_cut_off(now_s))
        if clutch.last is not said:
            return  # it came late
        if clutch.engaged or (pilot is visitor and said.grip and clutch.is_primed):
            self._keep(now_s, visitor)
        if clutch.engaged:
            self._submit(self._steer(said))
        elif was_engaged and pilot is visitor:
            self._submit(Steer())  # brakes now, and not only once the last wish is stale

    def order(self, now_s: float, visitor: Visitor, said: Order) -> None:
        if reason := self._refusal(now_s, visitor, said):
            visitor.notice, visitor.notice_until_s = reason, now_s + NOTICE_S
            return
        self._keep(now_s, visitor)
        visitor.confirm_by_s = now_s + CONFIRM_S if said.command == "ask_stop" else -math.inf
        if said.command == "take_off":
            self._took_off_s = now_s
            self._submit(TakeOff(height_m=self._height_m, arm=True))
        elif request := REQUESTS.get(said.command):
            self._let_go(visitor)
            self._submit(request)

    def leave(self, visitor: Visitor) -> None:
        if visitor is self._pilot:
            self._let_go(visitor)
            self._pilot = None

    def _refusal(self, now_s: float, visitor: Visitor, said: Order) -> str | None:
        if not visitor.paired:
            return "This browser is not paired"
        if self.pilot(now_s) not in (None, visitor):
            return TAKEN
        if not abs(now_s - said.sent_s) <= MAX_ORDER_AGE_S:
            return "That came too late to be obeyed"
        if self.is_cut_off(now_s) or self.status.vehicle is None:
            return "There is no link to the vehicle"
        if said.command == "stop" and now_s > visitor.confirm_by_s:
            return "A motor stop has to be asked for, and then confirmed"
        if said.command in ("hold", "land", "home") and self.is_flown_by_others:
            return "Only a safety pilot or the firmware can do that now"
        if said.command in ("hold", "home") and self.status.phase in ENDING and not self.status.can_hold:
            return "It is too late for that: it has to land"
        if said.command != "take_off":
            return None
        if self.status.phase != Phase.IDLE or now_s - self._took_off_s < TAKE_OFF_PAUSE_S:
            return "A flight is already under way"
        check = obstacle_to_take_off(self.status)
        return f"Not ready. {check.name}: {check.text}" if check else None

    def _keep(self, now_s: float, visitor: Visitor) -> None:
        self._pilot, self._kept_until_s = visitor, now_s + KEPT_S

    def _let_go(self, visitor: Visitor) -> None:
        if visitor.clutch.engaged:
            self._submit(Steer())
        visitor.clutch.release()

    def _steer(self, said: Input) -> Steer:
        forward, right, up, turn = map(_shaped, said.sticks)
        speed_mps = self.max_speed_mps / max(math.hypot(forward, right), 1.0)
        return Steer(
            forward_mps=forward * speed_mps,
            right_mps=right * speed_mps,
            up_mps=up * CLIMB_MPS,
            yaw_dps=turn * TURN_DPS,
        )


def _shaped(stick: float) -> float:
    """Gentle around the centre, and with no step at the edge of the dead zone."""
    share = max(abs(stick) - DEAD_ZONE, 0.0) / (1.0 - DEAD_ZONE)
    return math.copysign(share * (1.0 - EXPO + EXPO * share**2), stick)
