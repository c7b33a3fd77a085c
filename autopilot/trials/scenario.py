"""A scenario: the simulator's world, and the mission and site that are all the autopilot is told."""

import os
from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from autopilot.errors import BadInput
from autopilot.mission.files import Table, checked, read_toml
from autopilot.mission.paths import DEFAULT_DURATION_S, MAX_DURATION_S, MIN_DURATION_S, NAMED_PATHS, load_path
from autopilot.mission.plan import plan_flight
from autopilot.mission.requests import Height, Request, TakeOff
from autopilot.mission.site import Fence, Landing, Point, Site, refuse_slips
from autopilot.trials import hazards
from autopilot.trials.motor_faults import weak_motor_world
from sim import World, random_world

# With a new airframe, link and wind for each seed.
DRAWN: dict[str, Callable[[int], dict[str, Any]]] = {
    "random": lambda seed: random_world(seed).model_dump(),
    "ram": hazards.ram,
    "hit": hazards.hit,
    "landing": hazards.landing,
    "weak-motor": weak_motor_world,
}
_BREEZE = {"speed_mps": 6.0, "from_deg": 270.0, "gust_fraction": 0.15}
BUILT_IN: dict[str, dict[str, Any]] = {
    "calm": {"mission": {"path": "figure8-slow"}, "wind": {"speed_mps": 0.0}},
    **{name: {"mission": {"path": name}, "wind": _BREEZE} for name in NAMED_PATHS},
    "demo": {
        "vehicle": {"thrust_to_weight": 3.0},
        "mission": {"path": "figure8-fast", "height_m": 6.0, "duration_s": 31.4},
        "wind": _BREEZE | {"speed_mps": 4.0},
        "event": [
            {"t_s": 22.0, "kind": "hit", "delta_v_mps": [1.5, 1.0, -0.5], "delta_rate_dps": [400, 0, 0]}
        ],
    },
    "playground": {
        "vehicle": {"thrust_to_weight": 3.0, "endurance_s": 3600.0},
        "wind": _BREEZE | {"speed_mps": 2.0},
        "fence": {
            "polygon": [[-50, -70], [-50, 70], [110, 70], [110, -70]],
            "ceiling_m": 40.0,
            "max_speed_mps": 10.0,
        },
        "obstacle": [
            {"box_min": low, "box_max": high}
            for low, high in (
                ([36, -11, 0], [37, 11, 8]),  # a wall straight ahead
                ([14, -42, 0], [32, -28, 9]),
                ([58, 22, 0], [68, 32, 32]),
                ([62, -40, 0], [64, -38, 16]),  # a gate
                ([62, -20, 0], [64, -18, 16]),
                ([62, -40, 16], [64, -18, 18]),
                *(([north, 36, 0], [north + 1, 37, 14]) for north in (-10, 10, 30)),
            )
        ],
    },
    "bad-link": {
        "mission": {"path": "figure8-slow"},
        "wind": _BREEZE,
        "link": {"loss": 0.2, "jitter_ms": 100.0, "duplicate": 0.05, "reorder": 0.05, "corrupt": 0.02},
    },
}


class Aim(Table):
    t_s: float = Field(default=0.0, ge=0.0)
    point_m: Point


class Mission(Table):
    path: str = "figure8-fast"
    pilot: Literal["ram"] | None = None  # in place of the path
    aim: list[Aim] = Field(default=[], max_length=1000)
    speed_mps: float | None = Field(default=None, gt=0.0, le=50.0)
    failure: Literal["step-down", "dead-loop", "silence"] | None = None  # of the companion computer
    failure_s: float = Field(default=5.0, ge=0.0)
    height_m: Height = 10.0
    duration_s: float = Field(default=DEFAULT_DURATION_S, ge=MIN_DURATION_S, le=MAX_DURATION_S)

    @model_validator(mode="after")
    def _has_a_pilot(self) -> Self:
        if (self.aim or self.speed_mps) and not self.pilot:
            raise ValueError('aim and speed_mps need pilot = "ram"')
        return self


class Scenario(World):
    seed: int | None = Field(default=None, ge=0, lt=2**64)  # of the simulator, in place of the trial's
    mission: Mission = Mission()
    fence: Fence = Fence()
    landing: Landing = Landing()

    def site(self) -> Site:
        mapped = [
            obstacle.model_dump(exclude={"box_min", "box_max"} if obstacle.corners_deg else None)
            for obstacle in self.obstacle
            if obstacle.mapped
        ]
        return checked(
            Site, {"fence": self.fence, "obstacle": mapped, "landing": self.landing}, "the scenario"
        )

    def plan(self) -> list[Request]:
        if self.mission.pilot:
            return [TakeOff(height_m=self.mission.height_m, arm=True)]
        path = load_path(self.mission.path, (0.0, 0.0, self.mission.height_m), self.mission.duration_s)
        return plan_flight(path, self.site(), arm=True)


def load_scenario(source: str | PathLike[str], seed: int = 0, **changes: Any) -> Scenario:
    """A built-in scenario or a TOML file, with any top-level keys changed."""
    if source in DRAWN:
        values = DRAWN[str(source)](seed)
    elif source in BUILT_IN:
        values = BUILT_IN[str(source)]
    elif os.path.exists(source):  # noqa: PTH110 - Path's raises for a name that is too long
        if Path(source).is_fifo():  # it would be empty, and so all defaults, the second time
            raise BadInput(f"{source}: a pipe, but a scenario is read again for each seed")
        values = read_toml(Path(source), may_be_empty=True)
        mission = values.get("mission")
        if (
            isinstance(mission, dict)
            and isinstance(path := mission.get("path"), str)
            and path not in NAMED_PATHS
        ):
            mission["path"] = str(Path(source).parent / path)
    else:
        raise BadInput(f"{source}: no such file, nor one of the scenarios {', '.join([*BUILT_IN, *DRAWN])}")
    scenario = checked(Scenario, values | changes, source)
    refuse_slips(scenario.site(), source)
    return scenario
