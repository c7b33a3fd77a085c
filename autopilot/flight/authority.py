"""Whether the learned loop has earned control, and why not."""

import math

from autopilot.flight.reference import Target
from autopilot.knowledge.learner import Learner
from autopilot.status import REVIEW_S
from autopilot.telemetry.state import State

# Each pair is the limit to earn authority and the looser one to keep it.
MIN_HEIGHT_M = (1.8, 1.3)
MAX_MISS_MPS2 = (1.5, 2.5)  # of the change in acceleration over a tenth of a second; gusts count too
MAX_GAIN_DOUBT = (0.17, 0.3)  # deviation of the thrust gain, as a share of it

MIN_FRESH_S = 0.9
MAX_HIT_S = 1.0  # nothing is scored during a hit, so one that goes on is the model's fault
MAX_STRAIN_M = 1.5
STRAIN_MEMORY_S = 2.0
STRAIN_LOOKAHEAD_S = 0.7  # a velocity error counts as the distance it makes in this time
MAX_CLIMB_ERROR_MPS = 2.0  # acts on the second review, by when a hit would be known
RECOVERY_S, MAX_THROW_M = 4.0, 6.0  # after a hit, errors up to this are not the controller's fault
MAX_LOSSES = 3  # then it is out for the rest of the flight
LOST_TRACK = "it could not follow the reference"
FIRST_PAUSE_S, MAX_PAUSE_S = 2.0, 60.0  # before trying again; it doubles each time


class Authority:
    def __init__(self, learner: Learner) -> None:
        self._learner = learner
        self.forget_flight()

    def forget_flight(self) -> None:
        self.learned = False
        self.reason = "not flying"  # why the learned loop does not have it
        self.losses = 0  # of the reference
        self._strain_m2, self._is_sinking = 0.0, False
        self._pause_s = FIRST_PAUSE_S
        self._barred_until_s = self._recovered_s = -math.inf

    def review(self, state: State, target: Target, objection: str | None, recovering: bool) -> bool:
        """Step up or down, given any objection from outside. True if authority changed."""
        if recovering and not objection:
            self._recovered_s = state.time_s
            return False  # a change of loop now would cost height
        objection = objection or self._doubt(state) or self._strain(state, target)
        if objection:
            return self.withhold(state.time_s, objection)
        if self.learned or state.time_s < self._barred_until_s:
            return False
        self.learned, self.reason, self._strain_m2 = True, "", 0.0
        return True

    def withhold(self, time_s: float, reason: str) -> bool:
        """True if the learned loop had authority until now."""
        had, self.learned, self.reason = self.learned, False, reason
        if had:
            self._barred_until_s, self._pause_s = (
                time_s + self._pause_s,
                min(2.0 * self._pause_s, MAX_PAUSE_S),
            )
        return had

    def _doubt(self, state: State) -> str | None:
        if state.height_m < MIN_HEIGHT_M[self.learned]:
            return "near the ground"
        if not (self.learned or self._learner.fresh_s() >= MIN_FRESH_S):
            return "too little fresh flight to judge the model on"
        unending = self._learner.hit_lasted_s(state.time_s) > MAX_HIT_S
        if unending or not self._learner.score()[1] <= MAX_MISS_MPS2[self.learned]:
            return "the model mispredicts fresh data"
        if not self._learner.doubts()[0] <= MAX_GAIN_DOUBT[self.learned]:
            return "the thrust gain is not known well enough"
        return None

    def _strain(self, state: State, target: Target) -> str | None:
        """Catches divergence and oscillation alike, whatever the controller."""
        if not self.learned:
            return LOST_TRACK if self.losses >= MAX_LOSSES else None
        off_m = math.dist(state.position_m, target.position_m)
        if state.time_s - max(self._learner.hit_s, self._recovered_s) < RECOVERY_S:
            lost = not off_m < MAX_THROW_M
        else:
            drift_m = math.dist(state.velocity_mps, target.velocity_mps) * STRAIN_LOOKAHEAD_S
            self._strain_m2 += (off_m**2 + drift_m**2 - self._strain_m2) * REVIEW_S / STRAIN_MEMORY_S
            was_sinking = self._is_sinking
            self._is_sinking = not abs(state.velocity_mps[2] - target.velocity_mps[2]) < MAX_CLIMB_ERROR_MPS
            lost = not self._strain_m2 < MAX_STRAIN_M**2 or (was_sinking and self._is_sinking)
        self.losses += lost
        return LOST_TRACK if lost else None
