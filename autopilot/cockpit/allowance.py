"""A limit on how often something may happen."""

import math


class Allowance:
    def __init__(self, burst: float, per_s: float) -> None:
        self._burst, self._per_s = burst, per_s
        self._left, self._last_s = burst, -math.inf

    def spend(self, now_s: float) -> bool:
        """False, and nothing is spent, if there is none left."""
        self._left = min(self._left + (now_s - self._last_s) * self._per_s, self._burst)
        self._last_s, has_one = now_s, self._left >= 1.0
        self._left -= has_one
        return has_one
