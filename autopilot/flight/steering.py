"""Each tick's setpoint, from the loop that has authority, and the change from one loop to the other."""

import math

from autopilot.firmware import Firmware
from autopilot.flight.controller import AttitudeCommand, Controller, Situation
from autopilot.flight.foresight import anticipate
from autopilot.flight.guard.guard import Guard
from autopilot.flight.learned_loop import blind_command, learned_command
from autopilot.flight.reference import Target
from autopilot.flight.righting import righting_command
from autopilot.flight.stiffness import MIN_STIFFNESS
from autopilot.knowledge.judge import BLOW_S
from autopilot.knowledge.learner import Learner
from autopilot.knowledge.memory import Memories
from autopilot.knowledge.model import drag_per_s
from autopilot.link.setpoints import attitude_setpoint, position_setpoint
from autopilot.mavlink import Message
from autopilot.telemetry.state import GRAVITY_MPS2, State
from kernels.geometry import Vector, add_scaled, norm, vector
from kernels.jit import kernel

NO_TRIM: Vector = (0.0, 0.0, 0.0)
TRIM_GAIN = 0.3  # in each review
DITHER_MPS2, DITHER_RPS = 0.8, math.tau * 3.0  # shows the motor lag, and moves the vehicle by 2 mm


class ControllerFailed(Exception):
    """A user's controller raised, or returned no command."""


class Steering:
    def __init__(
        self, firmware: Firmware, learner: Learner, guard: Guard, controller: Controller | None
    ) -> None:
        self.dithering = False
        self.trim = NO_TRIM  # by which a weak motor tilts it, as last seen by the learned loop
        self._firmware = firmware
        self._learner = learner
        self._guard = guard
        self._controller = controller
        self._situation = Situation(learner, guard)
        self._changed_s, self._stepped_down = -math.inf, False

    def change_authority(self, state: State, learned: bool, effect_s: float) -> None:
        self._guard.restart(state, effect_s, briskly=learned)
        self._changed_s = effect_s
        if not learned:
            self._stepped_down = True

    def changing_over(self, time_s: float) -> bool:
        """Whether the firmware may still be flying the other kind of setpoint."""
        return time_s - self._changed_s < self._firmware.changeover_s

    def review(self, time_s: float, learned: bool) -> None:
        learner, reference = self._learner, self._guard.reference
        familiarity = anticipate(
            learner.memories, learner.learners, reference.courses, reference.points, time_s
        )
        if learned and learner.motor_fault:
            north, east, _ = learner.memory.observer.motion.trim.tolist()
            north, east = (old + TRIM_GAIN * (new - old) for old, new in zip(self.trim, (north, east)))
            self.trim = (north, east, 0.0)
        unsure = self.changing_over(time_s) or learner.hit_lasted_s(time_s) > BLOW_S
        doubt = math.inf if unsure else max(learner.doubts())
        self._situation.stiffness.review(doubt, familiarity, math.hypot(*learner.memory.model.mean_wind_mps))

    def learned(self, effect_s: float) -> list[Message]:
        situation = self._situation
        situation.effect_s = effect_s
        situation.dither_mps2 = DITHER_MPS2 * math.sin(DITHER_RPS * effect_s) if self.dithering else 0.0
        if self._controller is None:
            return [self._setpoint(effect_s, situation.learned_command())]
        try:
            return [self._setpoint(effect_s, _as_floats(self._controller(situation)))]
        except Exception as error:
            raise ControllerFailed(f"the controller raised {type(error).__name__}: {error}") from error

    def righting(self, effect_s: float) -> list[Message]:
        command = righting_command(self._learner.memories, effect_s)
        return [self._setpoint(effect_s, AttitudeCommand(*command))]

    def firmware(self, effect_s: float, fresh: bool) -> list[Message]:
        reference = self._guard.reference
        target = reference.at(effect_s)
        if self._stepped_down and not self._firmware.keeps_trim:
            # Its integrator starts again from nothing, so go on leaning into the wind for it.
            lean_mps2 = _against_wind(self._learner.memories, target.acceleration_mps2, self.trim)
            target = Target(target.position_m, target.velocity_mps, lean_mps2, target.yaw_rad)
        messages = [self._setpoint(effect_s, target)]
        if self.changing_over(effect_s):
            # Until its position loop starts it flies our last attitude, so keep that one right.
            inputs = self._learner.memories, reference.courses, reference.points, effect_s
            command = learned_command(*inputs, MIN_STIFFNESS, 0.0)[:2] if fresh else blind_command(*inputs)
            messages.insert(0, self._setpoint(effect_s, AttitudeCommand(*command)))
        return messages

    def forget_flight(self) -> None:
        """On the ground there is no wind to lean into."""
        self._changed_s, self._stepped_down, self.trim = -math.inf, False, NO_TRIM

    def _setpoint(self, effect_s: float, command: AttitudeCommand | Target) -> Message:
        if isinstance(command, AttitudeCommand):
            return attitude_setpoint(self._firmware, self._learner.memories, effect_s, *command)
        return position_setpoint(self._firmware, self._learner.memories, effect_s, *command)


def _as_floats(command: object) -> AttitudeCommand | Target:
    """Plain tuples of floats: anything else would compile a kernel in flight."""
    if isinstance(command, AttitudeCommand):
        w, x, y, z = map(float, command.attitude)
        return AttitudeCommand((w, x, y, z), float(command.throttle))
    if isinstance(command, Target):
        position, velocity, acceleration = ((float(a), float(b), float(c)) for a, b, c in command[:3])
        return Target(position, velocity, acceleration, float(command.yaw_rad))
    raise TypeError(f"a controller returns an AttitudeCommand or a Target, not {type(command).__name__}")


@kernel
def _against_wind(memories: Memories, acceleration_mps2: Vector, trim: Vector) -> Vector:
    model = memories[0].model
    wind_mps = vector(model.wind_mps)
    acceleration_mps2 = add_scaled(acceleration_mps2, trim, GRAVITY_MPS2)
    return add_scaled(acceleration_mps2, wind_mps, -drag_per_s(model, norm(wind_mps)))
