"""Whether the kernels give right results on this processor, and whether it keeps the loop's rate."""

import gc
import time
from typing import Any, NamedTuple

import numpy as np
from numba.core import event

import sim
from autopilot.mission.requests import Settings
from autopilot.status import TICK_S
from autopilot.trials.lockstep import Lockstep
from autopilot.trials.scenario import load_scenario
from autopilot.warmup import compile_kernels
from kernels import NeighbourRegressor, SlidingWindowRegressor

SEED, SAMPLES, FEATURES, WINDOW = 0, 700, 13, 200
# In mid-flight the millisecond stamps pass 2^31, and those in 32-bit microseconds wrap.
BOOT_TIME_S = 2**31 / 1e3 - 25.0
MAX_LOAD = 0.5  # of one core, since the supervisor and the recording cost about as much again


class Reading(NamedTuple):
    name: str
    value: float | None
    most: float

    @property
    def passed(self) -> bool:
        return self.value is not None and self.value <= self.most


class TimedFlight(Lockstep):
    """Notes how long each tick takes, from bytes to bytes."""

    def __init__(self) -> None:
        hit = {"t_s": 11.0, "kind": "hit", "delta_v_mps": [0.5, 0.0, 0.0], "delta_rate_dps": [200, 0, 0]}
        mission = {"path": "figure8-slow", "height_m": 4.0, "duration_s": 14.0}
        scenario = load_scenario("figure8-slow", boot_time_s=BOOT_TIME_S, mission=mission, event=[hit])
        super().__init__(scenario, SEED, Settings())
        self.requests = scenario.plan()
        self.ticks_s: list[float] = []

    def answer(self, downlink: bytes) -> bytes:
        start_s = time.perf_counter()
        uplink = super().answer(downlink)
        self.ticks_s.append(time.perf_counter() - start_s)
        return uplink


def run_selftest(timed: bool) -> tuple[list[Reading], dict[str, Any]]:
    """The readings, and figures by which two processors can be compared."""
    with event.install_recorder("numba:compile") as compilations:
        compile_kernels()
        sim.compile_kernels()
        readings = _regression()
        flight = TimedFlight()
        gc.freeze()  # as in a live flight
        flight.finish()
        trial = flight.judged(SEED)
        trial.knowledge()  # which a landing saves
    result, hover = trial.result, trial.result["estimates"]["hover_throttle"]
    is_sound = result["outcome"] == "landed" and result["learned_fraction"] > 0.9
    readings += [
        Reading(
            "Tracking error on the learned loop, m", result["tracking_rms_m"] if is_sound else None, 0.15
        ),
        Reading(
            "Error of the hover throttle", hover and abs(hover["value"] - result["true_hover_throttle"]), 0.02
        ),
        Reading("Touchdown, m/s", result["touchdown_mps"], 0.7),
    ]
    if timed:
        readings += [
            Reading("Share of a core that the loop takes", float(np.mean(flight.ticks_s)) / TICK_S, MAX_LOAD),
            Reading("Time of 99.9 % of ticks, s", float(np.percentile(flight.ticks_s, 99.9)), TICK_S),
        ]
    compiled = sum(each.is_start for _, each in compilations.buffer)
    return readings, {"compiled": compiled, "ticks": len(flight.ticks_s), "estimates": result["estimates"]}


def _regression() -> list[Reading]:
    """Against NumPy."""
    random = np.random.default_rng(SEED)
    inputs = random.normal(size=(SAMPLES, FEATURES))
    outputs = inputs @ random.normal(size=FEATURES) + random.normal(size=SAMPLES)
    window, neighbours = (
        SlidingWindowRegressor(FEATURES, WINDOW, ridge=0.0),
        NeighbourRegressor(FEATURES, WINDOW),
    )
    for x, y in zip(inputs, outputs.tolist()):
        window.learn_one(x, y)
        neighbours.learn_one(x, y)
    exact = np.linalg.lstsq(inputs[-WINDOW:], outputs[-WINDOW:], rcond=None)[0]
    found = neighbours.neighbours(inputs[0])[0]
    nearest = np.sort(np.linalg.norm(inputs[-WINDOW:] - inputs[0], axis=1))[: len(found)]
    return [
        Reading("Error of the sliding window's fit", float(np.abs(window.coefficients - exact).max()), 1e-9),
        Reading("Error of the nearest neighbours", float(np.abs(found - nearest).max()), 1e-5),
    ]
