"""What the rest of the program needs to know about a firmware."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import ClassVar, NamedTuple

from autopilot.firmware.fence import FenceRules
from autopilot.firmware.motors import Layout, Unread
from autopilot.mavlink import Address, Message, command, mavlink

MAX_STALE_ATTITUDE_S = 0.5  # the longest a firmware may go on flying our last attitude
SETPOINT_TIMEOUT_S = 0.4  # what we ask for: within that limit, and longer than our own watchdog
BY_FORCE = 21196.0  # with this as its second parameter, a command to disarm is obeyed in the air


class Severity(StrEnum):
    DANGER = "danger"  # we do not fly
    NO_LEARNED_LOOP = "no learned loop"  # we fly on the firmware's loop only
    ADVICE = "advice"


@dataclass(frozen=True)
class Finding:
    """Something unsafe, with the parameter change that cures it if there is one."""

    severity: Severity
    reason: str
    parameter: str | None = None
    present: float | None = None
    wanted: float | None = None

    def __str__(self) -> str:
        if self.wanted is None:
            return self.reason
        return f"{self.reason}: set {self.parameter} from {self.present:g} to {self.wanted:g}"


class OwnLoop(NamedTuple):
    """What the firmware's position loop can do, and how it stops when we fall silent."""

    stale_s: float  # for which our last setpoint stays in force
    drift_s: float  # for which it then drifts level, if that was an attitude
    braking_mps2: float
    jerk_mps3: float
    vertical_braking_mps2: float
    vertical_jerk_mps3: float
    give_s2: float  # how far a force moves it, for each m/s2, until its integrator answers
    max_tilt_rad: float
    max_speed_mps: float
    max_climb_mps: float
    max_sink_mps: float


class Firmware(ABC):
    """One vehicle's firmware, with the version and parameters that it has reported."""

    name: ClassVar[str]
    rate_advice: ClassVar[str]  # how to get more telemetry
    mode_names: ClassVar[dict[int, str]]  # by HEARTBEAT.custom_mode, as all modes here
    companion_mode: ClassVar[int]  # obeys our setpoints
    hold_mode: ClassVar[int]  # stops and holds position, wherever the sticks lie
    land_mode: ClassVar[int]
    direct_throttle_modes: ClassVar[frozenset[int]]  # the stick sets thrust, not climb rate
    parameter_names: ClassVar[tuple[str, ...]]  # those to read
    optional_parameters: ClassVar[tuple[str, ...]]  # those of them that safety does not rest on
    curve_parameters: ClassVar[tuple[str, ...]]  # those that decide what a throttle does
    loop_defaults: ClassVar[dict[str, float]]  # those behind `own_loop`, at the factory's values
    throttle_channel_parameter: ClassVar[str]
    fence_parameters: ClassVar[tuple[str, ...]]  # that any version with a fence has
    busy_streams: ClassVar[tuple[int, ...]] = ()  # that it sends often by default, and we do not need
    sent_on_change: ClassVar[tuple[int, ...]] = ()  # streams that come slower than asked when nothing changes
    # ATTITUDE_TARGET is the attitude loop's raw input, stamped when it changed.
    reports_raw_target: ClassVar[bool]
    # The lag that it puts on its own height loop's throttle, after ATTITUDE_TARGET has reported it.
    throttle_filter_s: ClassVar[float] = 0.0
    # The lag of the filter on the accelerometer that it reports.
    accelerometer_lag_s: ClassVar[float] = 0.0
    # Its position loop starts from the present tilt and thrust when it takes over from ours.
    keeps_trim: ClassVar[bool]
    watches_heartbeat: ClassVar[bool]  # its failsafe depends on hearing our system id

    def __init__(self, address: Address) -> None:
        self.address = address
        self.version: tuple[int, int, int] | None = None
        self.version_report: Message | None = None  # AUTOPILOT_VERSION
        self.parameters: dict[str, float] = {}
        self._parameter_types: dict[str, int] = {}

    @property
    def title(self) -> str:
        return f"{self.name} {'.'.join(map(str, self.version or ()))}".strip()

    def mode_name(self, mode: int) -> str:
        return self.mode_names.get(mode, f"mode {mode}")

    def arm(self, armed: bool) -> Message:
        return command(self.address, mavlink.MAV_CMD_COMPONENT_ARM_DISARM, float(armed))

    def stop_motors(self) -> Message:
        return command(self.address, mavlink.MAV_CMD_COMPONENT_ARM_DISARM, 0.0, BY_FORCE)

    def missing_parameters(self) -> list[str]:
        """Those that this version should have, and has not yet reported."""
        return [name for name in self.parameter_names if name not in self.parameters]

    def store_parameter(self, message: Message) -> None:
        self.parameters[message.param_id] = self._parameter_value(message)
        self._parameter_types[message.param_id] = message.param_type

    def set_parameter(self, name: str, value: float) -> Message:
        """The PARAM_SET for a parameter that the vehicle has reported."""
        return mavlink.MAVLink_param_set_message(
            *self.address, name.encode(), value, self._parameter_types[name]
        )

    @property
    def throttle_channel(self) -> int:
        """The transmitter channel of the throttle stick, from 1."""
        return int(self.parameters.get(self.throttle_channel_parameter, 3))

    @property
    def changeover_s(self) -> float:
        """How long it may go on obeying the old kind of setpoint after the first of a new kind."""
        return 0.0

    @property
    def takes_acceleration(self) -> bool:
        """Whether a position setpoint may carry one."""
        return True

    @property
    def position_lead_s(self) -> float:
        """How far ahead a position has to be, to make up for a velocity that is ignored."""
        return 0.0

    @property
    def boosts_throttle(self) -> bool:
        """Whether it divides the thrust field by the cosine of the tilt."""
        return False

    @property
    def expected_attitude_lag_s(self) -> float:
        """Where learning starts: a typical tune."""
        return 0.18

    @property
    def max_tilt_acceleration_rps2(self) -> float:
        """A limit that slows large changes of attitude more than the small ones that we learn from."""
        return math.inf

    @property
    def later_fence_parameters(self) -> tuple[str, ...]:
        """Further ones, that this version may have."""
        return ()

    @property
    def layout_refinements(self) -> tuple[str, ...]:
        """Parameters that refine the motors' layout, where the vehicle has them."""
        return ()

    @abstractmethod
    def motor_layout(self) -> Layout | Unread: ...

    @abstractmethod
    def fence_rules(self) -> FenceRules:
        """A parameter that has not been reported counts as switched off."""

    @property
    @abstractmethod
    def is_simulated(self) -> bool:
        """Whether it shows the marks of its own simulator."""

    @abstractmethod
    def own_loop(self) -> OwnLoop: ...

    @abstractmethod
    def select_mode(self, mode: int) -> Message: ...

    @abstractmethod
    def lift_off(self, height_m: float) -> Message | None:
        """The command that leaves the ground, or None if a setpoint above the vehicle does."""

    @abstractmethod
    def streams_hz(self) -> dict[int, float]:
        """Message rates that this firmware needs besides, or in place of, the common ones."""

    @abstractmethod
    def review(self, system_id: int) -> Iterator[Finding]:
        """What is unsafe in the parameters, for a companion that sends with this system id."""

    def _loop_values(self) -> dict[str, float]:
        """A value that is missing, or that cannot be meant, is taken to be the factory's."""
        have = self.parameters
        return {
            name: float(have[name]) if 0.0 < have.get(name, 0.0) < math.inf else default
            for name, default in self.loop_defaults.items()
        }

    def _parameter_value(self, message: Message) -> float:
        return message.param_value

    def _change(self, severity: Severity, reason: str, name: str, wanted: float) -> Finding:
        return Finding(severity, reason, name, self.parameters[name], wanted)
