"""What a controller is given and what it returns. Yours may replace the learned one."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

from autopilot.flight.guard.guard import Guard
from autopilot.flight.learned_loop import learned_command
from autopilot.flight.reference import Reference, Target
from autopilot.flight.stiffness import Stiffness
from autopilot.knowledge.learner import Learner
from autopilot.knowledge.model import Model
from autopilot.telemetry.state import State
from kernels.geometry import Quaternion


class AttitudeCommand(NamedTuple):
    attitude: Quaternion
    throttle: float  # 0 to 1, as the mixer gets it: any angle boost is undone for you


class Situation:
    """A view of the loop's present knowledge. It is good for one call."""

    def __init__(self, learner: Learner, guard: Guard) -> None:
        self._learner = learner
        self._guard = guard
        self.effect_s = 0.0  # the vehicle time around which this command will be in force
        self.dither_mps2 = 0.0  # thrust that the learner asks to have added, to learn from
        self.stiffness = Stiffness()

    @property
    def state(self) -> State:
        return self._learner.state()

    @property
    def model(self) -> Model:
        """A copy."""
        models = Model.array(1)
        models[0] = self._learner.memory.model
        return models[0]

    @property
    def _reference(self) -> Reference:
        return self._guard.reference

    def target(self, time_s: float) -> Target:
        """The reference at any vehicle time, such as `state.time_s` or `effect_s` plus a lag."""
        return self._reference.at(time_s)

    def learned_command(self) -> AttitudeCommand:
        """What the learned controller would do."""
        attitude, throttle, effort = learned_command(
            self._learner.memories,
            self._reference.courses,
            self._reference.points,
            self.effect_s,
            self.stiffness.value,
            self.dither_mps2,
        )
        self.stiffness.note(self.effect_s, *effort)
        return AttitudeCommand(attitude, throttle)


Command: TypeAlias = AttitudeCommand | Target
Controller: TypeAlias = Callable[[Situation], Command]
