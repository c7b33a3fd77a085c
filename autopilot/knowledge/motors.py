"""The health of the motors, from their commands and the body rates alone."""

import math
from typing import NamedTuple

import numpy as np

from autopilot.events import Event
from autopilot.knowledge.memory import Memories
from autopilot.knowledge.motor_balance import TRIM
from autopilot.knowledge.motor_history import DEPTH, HEAVE
from autopilot.knowledge.motor_watch import HEALTHY, IMBALANCE, MIN_LESSONS, Watch, watch_motors
from kernels.records import Floats

MAX_LESSON_AGE_S = 8.0  # longer than a hit and an inquiry keep it from learning
# A slow fade becomes trim. A load or twisted arms do not set one motor so far apart from the next.
MIN_LONE_SHARE, CHECK_EVERY_S, MIN_CHECKS = 0.65, 1.0, 3


class MotorFault(NamedTuple):
    """Both are None for an imbalance that cannot yet be put down to one motor."""

    motor: int | None  # the firmware's number, from 1
    effectiveness: float | None  # the share that is left of the thrust that it gave earlier in this flight


class MotorHealth:
    def __init__(self) -> None:
        self._watches = Watch.array(1)
        self._watch: Watch = self._watches[0]
        self._finding = HEALTHY
        self._time_s = self._checked_s = -math.inf
        self._lopsided_checks = 0

    @property
    def is_watching(self) -> bool:
        watch = self._watch
        is_fresh = watch.learned_s > self._time_s - MAX_LESSON_AGE_S or self._finding != HEALTHY
        return bool(watch.in_flight and watch.balance.lessons >= MIN_LESSONS and is_fresh)

    @property
    def fault(self) -> MotorFault | None:
        if self._finding == HEALTHY:
            return None
        if self._finding == IMBALANCE:
            return MotorFault(None, None)
        return MotorFault(self._finding, round(1.0 - float(self._watch.loss), 2))

    def learn(self, memories: Memories, readings: Floats, time_s: float) -> list[Event]:
        """Call with the readings that the memory has just absorbed."""
        self._time_s = time_s
        if not 0.0 <= time_s - self._checked_s < CHECK_EVERY_S:
            self._check_trim()
        earlier, self._finding = self._finding, watch_motors(self._watches, memories, readings)
        if self._finding == earlier or (fault := self.fault) is None:
            return []
        text = "The motors are out of balance: one may be failing"
        if fault.effectiveness is not None:
            text = f"Motor {fault.motor} is failing: about {fault.effectiveness:.0%} of its thrust is left"
        history = self._watch.history
        return [
            Event(float(history.times_s[(history.count - 1) % DEPTH]), "motor_fault", text, fault._asdict())
        ]

    def effectiveness(self) -> list[float] | None:
        """By motor number, or None if it cannot tell. An off-centre load counts against nearby motors."""
        watch = self._watch
        if not self.is_watching:
            return None
        factors = watch.history.factors[: watch.history.motors]
        # Of all the differences between motors that would need this trim, the least.
        needed = np.append(watch.balance.terms[:HEAVE, TRIM], 0.0) * len(factors)
        shares = 1.0 / np.maximum(1.0 + np.linalg.lstsq(factors.T, needed, rcond=None)[0], 0.5)
        if self._finding > 0:
            shares[self._finding - 1] *= 1.0 - watch.loss
        return shares.tolist()

    def _check_trim(self) -> None:
        self._checked_s = self._time_s
        least, next_least, *_ = sorted(self.effectiveness() or (1.0, 1.0))
        self._lopsided_checks = self._lopsided_checks + 1 if least < MIN_LONE_SHARE * next_least else 0
        if self._lopsided_checks >= MIN_CHECKS and self._finding == HEALTHY:
            self._watch.finding = IMBALANCE
