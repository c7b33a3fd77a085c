"""The flights that controllers are compared on. Results are compared across versions, so these are fixed."""

import math
from contextlib import contextmanager
from typing import NamedTuple
from unittest import mock

import numpy as np

from autopilot.flight.pace import Pacer
from autopilot.mission.requests import Settings
from autopilot.status import Phase
from autopilot.trials.judging import judge
from autopilot.trials.lockstep import Lockstep
from autopilot.trials.scenario import Scenario

REPORTED_SEEDS = range(12)
FIRST_TUNING_SEED = 1000

AIRFRAMES = {
    "small": {
        "firmware": "px4",
        "vehicle": {
            "mass_kg": 0.5,
            "arm_m": 0.15,
            "thrust_to_weight": 4.0,
            "motor_lag_s": 0.03,
            "attitude_lag_s": 0.12,
            "linear_drag_per_s": 0.35,
            "quadratic_drag_per_m": 0.015,
        },
    },
    "medium": {"firmware": "ardupilot", "vehicle": {"thrust_to_weight": 3.0}},
    "large": {
        "firmware": "px4",
        "vehicle": {
            "frame": "hexa-x",
            "mass_kg": 6.0,
            "arm_m": 0.47,
            "thrust_to_weight": 2.4,
            "motor_lag_s": 0.06,
            "attitude_lag_s": 0.22,
            "linear_drag_per_s": 0.2,
            "quadratic_drag_per_m": 0.01,
        },
    },
}


class Case(NamedTuple):
    path: str
    wind_mps: float

    def __str__(self):
        return f"{self.path}, {self.wind_mps:g} m/s"

    def scenario(self, airframe, duration_s=40.0, **changes):
        """With motion capture: a coarser estimate would hide every difference behind its own error."""
        keys = {
            "mission": {"path": self.path, "duration_s": duration_s},
            "wind": {"speed_mps": self.wind_mps},
            "sensors": {"navigation": "mocap"},
            "fence": {
                "polygon": [(-300, -300), (-300, 300), (300, 300), (300, -300)]
            },  # out of the guard's way
        }
        return Scenario(**AIRFRAMES[airframe] | keys | changes)


MOVING = [
    *(Case("figure8-slow", wind_mps) for wind_mps in (0, 6, 12)),
    *(Case(path, wind_mps) for path in ("figure8-fast", "wander") for wind_mps in (0, 6)),
]
HOVERING = [Case("hover", 0), Case("hover", 6)]


@contextmanager
def full_speed():
    """No path is slowed, so that every controller flies the same one."""
    with mock.patch.object(Pacer, "_feasible", return_value=1.0), mock.patch.object(Pacer, "review"):
        yield


class Run(Lockstep):
    """Our loop takes off and sways. A `rival` flies from the start of the path, with all that was learned."""

    def __init__(self, scenario, seed, controller="learned", knowledge=None, **options):
        self.rival, self.seed = None, seed
        settings = Settings(site=scenario.site(), controller=controller)
        super().__init__(scenario, seed, settings, self._command, **options)
        self.requests = [knowledge] * bool(knowledge) + scenario.plan()

    def _command(self, situation):
        return self.rival(situation) if self.rival else situation.learned_command()

    @property
    def on_path(self):
        return self.loop.decider is not None and self.loop.decider.procedures.phase == Phase.ON_PATH

    def to_path(self):
        with full_speed():
            while not (self.on_path or self.loop.outcome or self.simulator.crashed):
                self.step()
        return self

    def fly_path(self, rival=None):
        """The trial as it stands at the end of the path, or None if the path was not finished."""
        self.to_path().rival = rival
        with full_speed():
            while self.on_path and not self.simulator.crashed:
                self.step()
        if not any(event.kind == "path_end" for event in self.trace.events):
            return None
        return judge(self.simulator, self.loop.status(), self.trace, self.seed, self.loop.learner)

    def error_m(self, rival=None):
        trial = self.fly_path(rival)
        return trial.result["tracking_rms_m"] if trial else math.inf


def on_path(trial):
    """The simulator's truth."""
    times_s = trial.series["time_s"][trial.series["on_path"]]
    return trial.truth[(trial.truth.time_s > times_s[0]) & (trial.truth.time_s < times_s[-1])]


def geometric_mean(values):
    return float(np.exp(np.mean(np.log(list(values)))))
