"""After a hit: get upright, stop the fall, stop, and only then go on."""

import math
from enum import Enum, auto

from autopilot.flight.learned_loop import MAX_COMMAND_TILT_RAD
from autopilot.flight.procedures import Procedures
from autopilot.knowledge.memory import Memories
from autopilot.status import Phase
from autopilot.telemetry.samples import present_state
from kernels.geometry import z_axis
from kernels.jit import kernel

OVERSHOOT = 1.25  # of a full command, by a slow vehicle that also yaws
# No command of ours leads beyond these, and there the usual controller is out of its depth.
UPSET_UPRIGHT = math.cos(OVERSHOOT * MAX_COMMAND_TILT_RAD)
UPSET_YAW_RPS, UPSET_RPS, JOLT_RPS = 5.5, 8.0, 1.2
THROWN_MPS, THROWN_DOWN_MPS = 3.5, 1.5  # off the reference, after a hit
THROW_S = 0.5  # in which a hit may yet turn out to be a hard one
# Within these it can take over again.
RIGHTED_UPRIGHT, RIGHTED_RPS, RIGHTED_SINK_MPS, RIGHTED_S = math.cos(math.radians(45.0)), 2.5, 0.7, 0.05
MAX_RIGHTING_S = 10.0
SAME_UPSET_S = 3.0
UNEXPLAINED_TURN = "Hit: a turn that no command explains"
POWERLESS = "the vehicle is upset"
SETTLING_S, STOPPED_MPS, MAX_STOPPING_S = 1.0, 0.7, 20.0


class Stage(Enum):
    NONE = auto()
    RIGHTING = auto()
    STOPPING = auto()


class Recovery:
    def __init__(self, flight: Procedures) -> None:
        self._flight, self._learner = flight, flight.learner
        self._upset_s: float
        self.forget_flight()

    def forget_flight(self) -> None:
        self.upsets = 0
        self._enter(Stage.NONE, -math.inf)
        self._start_m = self._lowest_m = 0.0

    def watch(self, time_s: float) -> None:
        """Call every tick, as each one costs height. The firmware's loop rights the vehicle itself."""
        flight, was_hit = self._flight, time_s - self._learner.hit_s < THROW_S
        may_right = flight.authority.learned and not self._learner.motor_fault  # it knows nothing of trim
        if self.stage is Stage.RIGHTING:
            self._right(time_s, may_right)
        elif may_right and (is_upset(self._learner.memories) or (was_hit and self._is_thrown())):
            if not was_hit and self.stage is Stage.NONE:
                flight.tell("impact", UNEXPLAINED_TURN)
            self._begin(Stage.RIGHTING, time_s)
            flight.guard.catch(time_s, POWERLESS)
        elif self.stage is Stage.STOPPING:
            self._stop(time_s)
        elif was_hit and flight.phase == Phase.PILOTED:  # who may be startled too
            self._begin(Stage.STOPPING, time_s)
        elif not (may_right or self._learner.motor_fault):
            self._witness(time_s, was_hit)

    def _witness(self, time_s: float, was_hit: bool) -> None:
        """Tell of an upset that is the firmware's to right, and count it."""
        if is_upset(self._learner.memories) or (was_hit and self._is_thrown()):
            if time_s - self._upset_s > SAME_UPSET_S:
                self.upsets += 1
                self._flight.broadcast("hit")
                if not was_hit:
                    self._flight.tell("impact", UNEXPLAINED_TURN)
            self._upset_s = time_s

    def _begin(self, stage: Stage, time_s: float) -> None:
        if self.stage is Stage.NONE:
            self._start_m = self._lowest_m = self._flight.state.height_m
            self.upsets += stage is Stage.RIGHTING
            self._flight.tell("recovering", "Recovering from a hit: stopping first")
            self._flight.broadcast("hit, recovering")
        self._enter(stage, time_s)

    def _enter(self, stage: Stage, time_s: float) -> None:
        self.stage, self._since_s, self._upset_s = stage, time_s, time_s
        self._flight.recovering = stage is not Stage.NONE

    def _right(self, time_s: float, may_go_on: bool) -> None:
        state = self._learner.state()
        self._lowest_m = min(self._lowest_m, state.height_m)
        if (
            z_axis(state.attitude)[2] < RIGHTED_UPRIGHT
            or math.hypot(*state.rate_rps) > RIGHTED_RPS
            or state.velocity_mps[2] > RIGHTED_SINK_MPS
        ):
            self._upset_s = time_s
        if not may_go_on or time_s - self._upset_s > RIGHTED_S or time_s - self._since_s > MAX_RIGHTING_S:
            self._enter(Stage.STOPPING, time_s)
        self._flight.guard.catch(time_s, POWERLESS if self.stage is Stage.RIGHTING else None)

    def _stop(self, time_s: float) -> None:
        state, lasted_s = self._flight.state, time_s - self._since_s
        self._lowest_m = min(self._lowest_m, state.height_m)
        if lasted_s > MAX_STOPPING_S or (
            lasted_s > SETTLING_S and math.hypot(*state.velocity_mps) < STOPPED_MPS
        ):
            self._enter(Stage.NONE, time_s)
            lost_m = round(self._start_m - self._lowest_m, 1)
            self._flight.tell(
                "recovered", f"Recovered, after losing {lost_m:g} m of height", height_lost_m=lost_m
            )

    def _is_thrown(self) -> bool:
        state = self._learner.state()
        wanted_mps = self._flight.guard.reference.at(state.time_s).velocity_mps
        sink_mps = state.velocity_mps[2] - wanted_mps[2]
        return sink_mps > THROWN_DOWN_MPS or math.dist(state.velocity_mps, wanted_mps) > THROWN_MPS


@kernel
def is_upset(memories: Memories) -> bool:
    state = present_state(memories[0].senses)
    roll_rps, pitch_rps, yaw_rps = state.rate_rps
    return (
        z_axis(state.attitude)[2] < UPSET_UPRIGHT
        or abs(yaw_rps) > UPSET_YAW_RPS
        or (math.hypot(roll_rps, pitch_rps) > UPSET_RPS and memories[0].observer.jolt_rps > JOLT_RPS)
    )
