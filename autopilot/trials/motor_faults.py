"""Random flights in which one motor weakens."""

from random import Random
from typing import Any

from autopilot.mission.paths import NAMED_PATHS
from autopilot.trials.hazards import SEEDS_PER_WORLD
from sim import random_world
from sim.frames import FRAMES

DEAD, HALF, SLIGHT, SLIGHT_ON_OCTO = 0.0, 0.5, 0.8, 0.7  # the effectiveness that is left
FAULT_S = (3.0, 12.0)  # into the path
HEIGHT_M, DURATION_S = 15.0, 20.0


def noisy_world(seed: int) -> dict[str, Any]:
    """The scenario keys of a random world, whose sensors are as noisy as those of PX4's own simulator."""
    values = random_world(seed).model_dump()
    values["sensors"]["noise"] = "px4-sih"
    return values


def weak_motor_world(seed: int) -> dict[str, Any]:
    """The scenario keys of such a world, a path and one fault. Seeds take the three sizes in turn."""
    number, random = seed // SEEDS_PER_WORLD, Random(f"motor {seed}")
    values, path = noisy_world(number), Random(f"path {number}").choice(list(NAMED_PATHS))
    frame = values["vehicle"]["frame"]
    fault = {
        "kind": "motor",
        "t_s": random.uniform(*FAULT_S),
        "motor": random.randint(1, len(FRAMES[frame].spins)),
        "efficiency": (DEAD, HALF, SLIGHT_ON_OCTO if frame == "octo-x" else SLIGHT)[seed % 3],
    }
    mission = {"path": path, "height_m": HEIGHT_M, "duration_s": DURATION_S}
    return values | {"seed": number, "mission": mission, "event": [fault]}
