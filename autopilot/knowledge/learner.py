"""The learner that live flight, trials and logs share: readings in, estimates and events out."""

import math
from collections import Counter

import numpy as np
from numpy.typing import ArrayLike

from autopilot.events import Event
from autopilot.knowledge import attitude, drag, thrust
from autopilot.knowledge.attitude import adopt_attitude
from autopilot.knowledge.contest import start_from
from autopilot.knowledge.drag import adopt_drag
from autopilot.knowledge.estimate import Estimate, Estimates
from autopilot.knowledge.experience import SPAN_S, WINDOW, Experience, Experiences, Verdict
from autopilot.knowledge.judge import SETTLE_S
from autopilot.knowledge.memory import Memories, Memory, Windows, absorb
from autopilot.knowledge.motors import MotorFault, MotorHealth
from autopilot.knowledge.recall import new_learners
from autopilot.knowledge.thrust import adopt_thrust
from autopilot.knowledge.uncertainty import Belief, believe, doubts
from autopilot.telemetry.samples import present_state
from autopilot.telemetry.state import GRAVITY_MPS2, State
from kernels.jit import kernel
from kernels.records import Floats

THRUST, DRAG, ATTITUDE = range(3)  # the fits, in the order of their windows

USUAL_ATTITUDE_LAG_S = 0.18
RECENT_EXPERIENCES = 30
MIN_GOOD_S = 1.0  # of flight, before anything is reported
# A quantity is withheld while its deviation exceeds this: the prior still says more than the data.
MAX_SIGMA = {
    "motor_lag_s": 0.02,
    "attitude_lag_s": 0.04,
    "linear_drag_per_s": 0.1,
    "quadratic_drag_per_m": 0.008,
}
MAX_SIGMA_SHARE = {"hover_throttle": 0.1, "thrust_gain_mps2": 0.2, "drag_per_s": 0.3}


class Learner:
    def __init__(self) -> None:
        self.memories: Memories = Memory.array(1)
        self.memory: Memory = self.memories[0]
        self.experiences = Experience.array(WINDOW)
        self.oldest_input_s = -math.inf
        self.hit_s = -math.inf
        self._counts = (0, 0)
        self._motors = MotorHealth()
        self._expected_lag_s = USUAL_ATTITUDE_LAG_S
        self.memory.model.max_tilt_acceleration_rps2 = math.inf
        self.forget()

    def forget(self) -> None:
        """Back to the factory's priors."""
        self.windows = (thrust.new_thrust_window(), drag.new_drag_window(), attitude.new_attitude_window())
        self.learners = new_learners()
        self.earlier_s = 0.0  # of good flight that its saved knowledge rests on
        for part in ("thrust", "drag", "recall", "good_run"):
            self.memories[part] = 0
        model, self.memory.judge.good = self.memory.model, 0
        self.experiences[self.memory.closed % WINDOW].verdict = Verdict.STALE  # begun in the old terms
        model.base_throttle, model.base_thrust_mps2, self.memory.thrust.scale = 0.0, GRAVITY_MPS2, 1.0
        self.set_prior(THRUST, thrust.PRIOR, thrust.PRIOR_SIGMA)
        self.set_prior(DRAG, drag.PRIOR, drag.PRIOR_SIGMA)
        self.set_prior(ATTITUDE, attitude.usual_lags(self._expected_lag_s), attitude.PRIOR_SIGMA)

    def set_prior(self, fit: int, values: ArrayLike, sigmas: ArrayLike) -> None:
        _set_prior(self.memories, self.windows, fit, np.array(values, float), np.array(sigmas, float))

    def expect_attitude(self, lag_s: float, max_tilt_acceleration_rps2: float = math.inf) -> None:
        """What the firmware's parameters say of its attitude loop."""
        self._expected_lag_s, self.memory.model.max_tilt_acceleration_rps2 = lag_s, max_tilt_acceleration_rps2
        if not self.earlier_s:
            self.set_prior(ATTITUDE, attitude.usual_lags(lag_s), attitude.PRIOR_SIGMA)

    def learn(self, readings: Floats) -> list[Event]:
        """Returns what happened in these readings, at most one event of a kind."""
        self.oldest_input_s, hits, resets = absorb(
            self.memories, self.experiences, self.windows, self.learners, readings
        )
        was_limping = self.motor_fault is not None
        events = self._motors.learn(self.memories, readings, self.oldest_input_s)
        if was_limping or events:
            self.memory.observer.is_limping = self.motor_fault is not None
        if (hits, resets) == self._counts:
            return events
        judge = self.memory.judge
        if hits > self._counts[0]:
            self.hit_s = float(judge.hit_s)
            size = round(float(judge.hit_mps2), 1)
            events.append(
                Event(self.hit_s, "impact", f"Hit: {size:g} m/s² unexplained", {"force_mps2": size})
            )
        if resets > self._counts[1]:
            time_s = float(self.memory.senses.reset_s)
            events.append(Event(time_s, "estimator_reset", "The estimate stepped; the target moved with it"))
        self._counts = (hits, resets)
        return events

    @property
    def motor_fault(self) -> MotorFault | None:
        """Stays until the vehicle has disarmed."""
        return self._motors.fault

    @property
    def watches_motors(self) -> bool:
        return self._motors.is_watching

    def motor_effectiveness(self) -> list[float] | None:
        """By motor number, about 1 when healthy. None without the motors' layout, a fast link or a flight."""
        return self._motors.effectiveness()

    def recent(self, count: int) -> Experiences:
        return self.experiences[np.arange(-count, 0) + self.memory.closed % WINDOW]

    def state(self) -> State:
        return _state(self.memories)

    def score(self) -> tuple[float, float]:
        """Seconds of good flight, and the RMS error in m/s2 on the latest few, before learning from them."""
        return _score(self.memories)

    def fresh_s(self) -> float:
        """How long the flight has been good to learn from, without a break."""
        return SPAN_S * self.memory.good_run

    def hit_lasted_s(self, time_s: float) -> float:
        """Of a hit that has not yet settled, with those that led up to it. Otherwise 0."""
        judge = self.memory.judge
        return (judge.hit_s - judge.first_hit_s) * (time_s - judge.hit_s < SETTLE_S)

    def doubts(self) -> tuple[float, float]:
        """The standard deviations of the thrust gain and of the attitude lag, each as a share of it."""
        return doubts(self.memories, self.windows)

    def belief(self) -> Belief | None:
        return believe(self.memories, self.windows) if self.score()[0] >= MIN_GOOD_S else None

    def estimates(self) -> Estimates:
        estimates: Estimates = dict.fromkeys(Belief._fields)
        for name, (value, sigma) in zip(Belief._fields, self.belief() or ()):
            if name.startswith("wind"):
                estimates[name] = estimates["drag_per_s"] and Estimate.around(value, sigma)
            elif sigma < (MAX_SIGMA.get(name) or MAX_SIGMA_SHARE[name] * value):
                estimates[name] = Estimate.around(value, sigma, floor=0.0)
        return estimates

    def saturated_share(self) -> float:
        """How much of the last few seconds was flown at the throttle's upper limit."""
        recent = self.recent(RECENT_EXPERIENCES)
        return float(
            np.mean((recent["verdict"] == Verdict.SATURATED) & (recent["throttle_terms"][:, 0] > 0.0))
        )

    def verdicts(self) -> dict[str, int]:
        """How the experiences in the window were judged."""
        held = self.experiences["verdict"][self.experiences["samples"] > 0]
        return {Verdict(verdict).name.lower(): count for verdict, count in Counter(held.tolist()).items()}


@kernel
def _set_prior(memories: Memories, windows: Windows, fit: int, values: Floats, sigmas: Floats) -> None:
    memory: Memory = memories[0]
    start_from(
        (memory.thrust.contest, memory.drag.contest, memory.attitude.contest)[fit],
        windows[fit],
        values,
        sigmas,
    )
    if fit == THRUST:
        adopt_thrust(memory.thrust, memory.model)
    elif fit == DRAG:
        adopt_drag(memory.drag, memory.model)
    else:
        adopt_attitude(memory.attitude, memory.model)


@kernel
def _state(memories: Memories) -> State:
    return present_state(memories[0].senses)


@kernel
def _score(memories: Memories) -> tuple[float, float]:
    return memories[0].good_s, math.sqrt(memories[0].judge.surprise_m2ps4)
