"""A flight as time series, taken from the loop while a trial or a replay runs it."""

from dataclasses import dataclass, field

import numpy as np

from autopilot.events import Event
from autopilot.knowledge.estimate import Estimates
from autopilot.loop import Loop
from autopilot.mission.space import Space
from autopilot.status import Phase
from kernels.records import Floats

HISTORY_STEP_S = 1.0


@dataclass
class Trace:
    events: list[Event] = field(default_factory=list)
    history: list[tuple[float, Estimates]] = field(default_factory=list)
    space: Space | None = None  # of the latest flight
    _rows: list[tuple[float, ...]] = field(default_factory=list)

    def follow(self, loop: Loop) -> list[Event]:
        """Call after each tick. Returns the new events."""
        events = loop.take_events()
        self.events += events
        if (decider := loop.decider) and decider.helm.our_modes:
            state, self.space = decider.procedures.state, decider.guard.space
            if not self._rows or state.time_s > self._rows[-1][0]:
                target_m = decider.procedures.requested_m(state.time_s)
                on_path = decider.procedures.phase == Phase.ON_PATH
                self._rows.append(
                    (state.time_s, *state.position_m, *target_m, decider.authority.learned, on_path)
                )
                if not self.history or state.time_s >= self.history[-1][0] + HISTORY_STEP_S:
                    self.history.append((state.time_s, loop.estimates()))
        return events

    def series(self) -> dict[str, Floats]:
        """At 10 Hz while we had control. Vehicle time; north, east, down from the take-off point."""
        rows = np.array(self._rows, np.float64).reshape(-1, 9)
        return {
            "time_s": rows[:, 0],
            "estimate_m": rows[:, 1:4],
            "target_m": rows[:, 4:7],
            "learned": rows[:, 7].astype(bool),
            "on_path": rows[:, 8].astype(bool),
        }
