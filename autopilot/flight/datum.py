"""Keeps the site where it is when the flight controller restarts, as at a change of battery.

Its estimator then counts from wherever the vehicle stands.
"""

import math

from autopilot.knowledge.learner import Learner
from autopilot.link.session import Session
from autopilot.mission.plane import Anchor

SAME_PLACE_M = 1.0


class Datum:
    def __init__(self, learner: Learner, session: Session) -> None:
        self._learner, self._session = learner, session
        self._anchor: Anchor | None = None
        self._left_m: tuple[float, float] | None = None  # where it was last armed, once it has flown for us
        self._is_adrift = self._has_moved = False

    @property
    def origin_m(self) -> list[float]:
        """The first take-off point, in the estimator's frame."""
        return self._learner.memory.senses.origin_m.tolist()

    @property
    def objection(self) -> str | None:
        if not self._is_adrift:
            return None
        if self._anchor:
            return "it has no latitude and longitude yet, to find the site again after its restart"
        return "its restart has lost the site: put it back where it landed, or start this program again"

    def note_take_off(self) -> None:
        self._anchor = self._session.whereabouts.anchor(self.origin_m) or self._anchor
        self._left_m = self._learner.state().position_m[:2]

    def note_reboot(self) -> None:
        self._is_adrift = self._left_m is not None

    def review(self, here_m: tuple[float, float], age_s: float) -> None:
        if self._left_m is None:
            return
        if not self._is_adrift:
            self._left_m = here_m if self._session.vehicle.airborne else self._left_m
        elif self._session.lacking(age_s):
            return
        elif self._has_moved:  # a review ago, so that the state has followed
            self._is_adrift = self._has_moved = False
        elif self._anchor is None:  # motion capture keeps its frame
            self._is_adrift = math.dist(here_m, self._left_m) > SAME_PLACE_M
        elif found := self._session.fresh_anchor(self.origin_m):
            self._learner.memory.senses.origin_m[:2] += (
                found.place_m - self._anchor.to_plane(found.place_deg)[0]
            )
            self._has_moved = True
