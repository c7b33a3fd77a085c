"""A finished flight, measured against what really happened in the simulator."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from autopilot.drivers.trace import Trace
from autopilot.errors import FlightFailed
from autopilot.flight.tracking import Tracker
from autopilot.knowledge.handover import take_snapshot
from autopilot.knowledge.learner import Learner
from autopilot.mission.knowledge import Knowledge
from autopilot.mission.plane import distances_m
from autopilot.mission.space import Space
from autopilot.status import Outcome, Status, flight_json
from autopilot.trials.pilot import Rammer
from kernels.records import Floats
from sim import Simulator

POINTS_AT_ONCE = 5000


@dataclass(frozen=True)
class Trial:
    """`result` is what `autopilot trial --json` prints for a flight.

    `series` is at 10 Hz while the autopilot had control: `time_s`; `position_m` (the truth), `estimate_m`
    and `target_m`, north, east, down from the take-off point; `learned` and `on_path`.
    `truth` is the simulator's own log, at 50 Hz.
    """

    result: dict[str, Any]
    series: dict[str, Floats]
    truth: Any
    trace: Trace
    learner: Learner | None = None

    def knowledge(self) -> Knowledge:
        """What this flight taught, for `run_trial` to start another from."""
        if self.learner is None or self.learner.belief() is None:
            raise FlightFailed("this flight taught nothing")
        return take_snapshot(self.learner).knowledge()


def judge(
    simulator: Simulator,
    status: Status,
    trace: Trace,
    seed: int,
    learner: Learner | None = None,
    pilot: Rammer | None = None,
) -> Trial:
    verdict, truth, series = simulator.verdict(), simulator.truth(), trace.series()
    moved_m = truth["position_m"] - truth["position_m"][0]
    series["position_m"] = np.column_stack(
        [np.interp(series["time_s"], truth["time_s"], axis) for axis in moved_m.T]
    )
    tracker = Tracker(status.tracking.start_s, status.tracking.time_scale)
    for row in np.flatnonzero(series["on_path"]):
        tracker.add(
            series["time_s"][row],
            series["position_m"][row],
            series["target_m"][row],
            bool(series["learned"][row]),
        )
    fence_m = None
    if trace.space:
        fence_m = _fence_gap_m(trace.space, moved_m) - simulator.reach_m
        trace = replace(trace, space=replace(trace.space, boxes_m=simulator.boxes_m))  # unmapped ones too
    cause = verdict.cause
    if pilot and not cause:  # whose flight has failed if it touches anything, even what breaks nothing
        is_out = fence_m is not None and fence_m <= 0.0
        cause = (
            "crossed the fence or the ceiling" if is_out else "touched the ground" if pilot.touched else None
        )
    if cause:
        status = replace(status, outcome=Outcome.CRASHED, failure=cause)
    gaps_m = [max(gap_m, 0.0) for gap_m in (verdict.min_clearance_m, fence_m) if gap_m is not None]
    result = flight_json(
        status.outcome or Outcome.ABORTED, status.failure, tracker.result(), status.estimates, trace.events
    )
    result |= {
        "seed": seed,
        "touchdown_mps": verdict.touchdown_mps,
        "min_clearance_m": min(gaps_m, default=None),
        "upright": verdict.upright,
        "armed": verdict.armed,
        "true_hover_throttle": simulator.hover_throttle(),
    }
    return Trial(result, series, truth, trace, learner)


def _fence_gap_m(space: Space, moved_m: Floats) -> float:
    """The least from the vehicle's centre to a fence or the ceiling. 0 or less if it crossed one."""
    gap_m = float(space.ceiling_m + moved_m[:, 2].min())
    for points_m in np.array_split(moved_m, len(moved_m) // POINTS_AT_ONCE + 1):
        if space.trespasses(points_m).any():
            return 0.0
        gap_m = distances_m(points_m, space.edges.starts_m, space.edges.ends_m).min(initial=gap_m)
    return float(gap_m)
