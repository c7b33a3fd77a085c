"""The description of a simulated world. Vectors are north, east, up, from the take-off point."""

from typing import Annotated, Literal, Self, TypeAlias

from pydantic import BaseModel, ConfigDict, Field, model_validator

from sim.firmware import FIRMWARES, FirmwareName
from sim.firmware.transmitter import PilotAction
from sim.frames import FRAMES, FrameName

Probability: TypeAlias = Annotated[float, Field(ge=0, le=1)]
Seconds: TypeAlias = Annotated[float, Field(ge=0, le=1e6)]
Metres: TypeAlias = Annotated[float, Field(ge=-1e5, le=1e5)]
Speed: TypeAlias = Annotated[float, Field(ge=-50, le=50)]
Rate: TypeAlias = Annotated[float, Field(ge=-3000, le=3000)]
WindSpeed: TypeAlias = Annotated[float, Field(ge=0, le=40)]
Degrees: TypeAlias = Annotated[float, Field(ge=-360, le=360)]
Place: TypeAlias = tuple[Annotated[float, Field(ge=-90, le=90)], Annotated[float, Field(ge=-180, le=180)]]
Arms: TypeAlias = Annotated[float, Field(ge=-2, le=2)]
ParameterValue: TypeAlias = Annotated[float, Field(gt=-(2**31), lt=2**31)]

MIN_MASS_SHARE = 0.25  # of the take-off mass, after dropping payloads


class Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Vehicle(Table):
    frame: FrameName = "quad-x"
    mass_kg: float = Field(default=1.5, ge=0.02, le=100)
    arm_m: float = Field(default=0.25, ge=0.03, le=2)
    thrust_to_weight: float = Field(default=2.5, ge=1.1, le=15)
    motor_lag_s: float = Field(default=0.04, ge=0.005, le=0.3)
    attitude_lag_s: float = Field(default=0.15, ge=0.04, le=1)
    linear_drag_per_s: float = Field(default=0.3, ge=0, le=2)
    quadratic_drag_per_m: float = Field(default=0.015, ge=0, le=0.2)
    side_drag_per_m: float = Field(default=0, ge=0, le=0.2)
    axial_drag_per_s: float = Field(default=0.4, ge=0, le=2)
    thrust_curve: float = Field(default=0.85, ge=0, le=1)
    battery_sag: float = Field(default=0.1, ge=0, le=0.3)
    endurance_s: float = Field(default=1200, ge=30, le=1e6)
    motor_scatter: float = Field(default=0.02, ge=0, le=0.1)
    off_centre: float = Field(default=0.02, ge=0, le=0.2)
    gyration: float = Field(default=0.42, ge=0.25, le=0.8)


class Link(Table):
    delay_ms: float = Field(default=26, ge=0, le=5000)
    jitter_ms: float = Field(default=0, ge=0, le=5000)
    loss: Probability = 0.0
    duplicate: Probability = 0.0
    reorder: Probability = 0.0
    corrupt: Probability = 0.0
    baud: int | None = Field(default=None, ge=1200, le=100_000_000)


class Wind(Table):
    speed_mps: WindSpeed = 6
    from_deg: Degrees = 270
    gust_fraction: Probability = 0.15


class Sensors(Table):
    navigation: Literal["mocap", "rtk", "gps"] = "rtk"
    vibration: float = Field(default=1, ge=0, le=20)
    noise: Literal["usual", "px4-sih"] = "usual"


class Obstacle(Table):
    box_min: tuple[Metres, Metres, Metres] = (30, -20, 0)
    box_max: tuple[Metres, Metres, Metres] = (31, 20, 40)
    # With a height, in place of those.
    corners_deg: Annotated[list[Place], Field(min_length=1, max_length=200)] | None = None
    height_m: Annotated[float, Field(gt=0, le=1e5)] | None = None
    mapped: bool = True

    @model_validator(mode="after")
    def _check_corners(self) -> Self:
        if any(low > high for low, high in zip(self.box_min, self.box_max)):
            raise ValueError("box_min must not exceed box_max")
        if (self.corners_deg is None) != (self.height_m is None):
            raise ValueError("corners_deg and height_m go together")
        return self


class FenceShape(Table):
    kind: Literal["inclusion", "exclusion"] = "inclusion"
    polygon: Annotated[list[tuple[Metres, Metres]], Field(min_length=3, max_length=255)] | None = None
    centre: tuple[Metres, Metres] = (0, 0)
    radius_m: Annotated[float, Field(gt=0, le=1e5)] | None = None

    @model_validator(mode="after")
    def _check_shape(self) -> Self:
        if (self.polygon is None) == (self.radius_m is None):
            raise ValueError("give either polygon or radius_m")
        return self


class Ground(Table):
    slope_deg: float = Field(default=0, ge=0, le=30)
    uphill_deg: Degrees = 0


class Ranger(Table):
    range_m: float = Field(default=20, ge=1, le=600)
    noise_m: float = Field(default=0.03, ge=0, le=10)
    dropout: Probability = 0.0
    rate_hz: float = Field(default=10, ge=0.5, le=100)


class Scanner(Ranger):
    kind: Literal["scanner"] = "scanner"
    facing: Literal["forward", "right", "back", "left"] = "forward"
    fov_deg: float = Field(default=360, ge=5, le=360)


class Beam(Ranger):
    kind: Literal["beam"] = "beam"
    facing: Literal["forward", "right", "back", "left", "up", "down"] = "forward"


RangeSensor: TypeAlias = Annotated[Scanner | Beam, Field(discriminator="kind")]


class Timed(Table):
    t_s: Seconds = 0
    since: Literal["mission", "start"] = "mission"  # "start" is that of the simulation, on the ground


class Hit(Timed):
    kind: Literal["hit"] = "hit"
    delta_v_mps: tuple[Speed, Speed, Speed] = (0, 0, 0)
    delta_rate_dps: tuple[Rate, Rate, Rate] = (0, 0, 0)


class MotorFault(Timed):
    kind: Literal["motor"] = "motor"
    motor: int = Field(default=1, ge=1)
    efficiency: Probability = 0.7


class Payload(Timed):
    kind: Literal["payload"] = "payload"
    delta_kg: float = Field(default=0.3, ge=-100, le=100)
    offset_arms: tuple[Arms, Arms] = (0, 0)  # forward and right of the centre of mass at take-off


class WindChange(Timed):
    kind: Literal["wind"] = "wind"
    speed_mps: WindSpeed | None = None
    from_deg: Degrees | None = None


class EstimatorReset(Timed):
    kind: Literal["estimator_reset"] = "estimator_reset"
    delta_position_m: tuple[Metres, Metres, Metres] = (0, 0, 0)
    delta_yaw_deg: float = Field(default=0, ge=-180, le=180)


class PositionLoss(Timed):
    kind: Literal["position_loss"] = "position_loss"
    duration_s: Seconds = 1e6


class LinkLoss(Timed):
    kind: Literal["link_loss"] = "link_loss"
    duration_s: Seconds = 1e6


class RangeLoss(Timed):
    kind: Literal["range_loss"] = "range_loss"
    duration_s: Seconds = 1e6


class Pilot(Timed):
    kind: Literal["pilot"] = "pilot"
    mode: PilotAction = "position"


class Reboot(Timed):
    kind: Literal["reboot"] = "reboot"


Event: TypeAlias = Annotated[
    Hit
    | MotorFault
    | Payload
    | WindChange
    | EstimatorReset
    | PositionLoss
    | LinkLoss
    | RangeLoss
    | Pilot
    | Reboot,
    Field(discriminator="kind"),
]


class World(Table):
    firmware: FirmwareName = "px4"
    stock: bool = False
    system_id: int = Field(default=1, ge=1, le=255)
    signing_key: str | None = Field(default=None, min_length=1)
    boot_time_s: float | None = Field(default=None, ge=0, le=1e8)
    transmitter: bool = False
    throttle_stick: Probability = 0.5
    parameters: dict[str, ParameterValue] = {}
    vehicle: Vehicle = Vehicle()
    link: Link = Link()
    wind: Wind = Wind()
    sensors: Sensors = Sensors()
    ground: Ground = Ground()
    obstacle: list[Obstacle] = Field(default=[], max_length=2000)
    vehicle_fence: list[FenceShape] = Field(default=[], max_length=100)
    range_sensor: list[RangeSensor] = Field(default=[], max_length=10)
    event: list[Event] = Field(default=[], max_length=2000)

    @model_validator(mode="after")
    def _check_signing(self) -> Self:
        if self.signing_key and self.firmware == "px4-legacy":
            raise ValueError("px4-legacy cannot sign")
        return self

    @model_validator(mode="after")
    def _check_parameters(self) -> Self:
        factory = FIRMWARES[self.firmware].FACTORY
        for name, value in self.parameters.items():
            if name not in factory:
                raise ValueError(f"the simulated {self.firmware} has no parameter {name}")
            if isinstance(factory[name], int) and value != int(value):
                raise ValueError(f"{name} must be a whole number")
        return self

    @model_validator(mode="after")
    def _check_events(self) -> Self:
        mass_kg = self.vehicle.mass_kg
        for event in sorted(self.event, key=lambda event: event.t_s):
            if isinstance(event, MotorFault) and event.motor > len(FRAMES[self.vehicle.frame].spins):
                raise ValueError(f"a {self.vehicle.frame} has no motor {event.motor}")
            if isinstance(event, Payload):
                mass_kg += event.delta_kg
                if mass_kg < MIN_MASS_SHARE * self.vehicle.mass_kg:
                    raise ValueError(f"the payload at {event.t_s:g} s drops nearly all of the vehicle's mass")
        return self
