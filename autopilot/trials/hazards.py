"""Scenarios that are drawn from a seed, each in a random world: a hostile pilot, a hit, a hard landing."""

import cmath
import math
from random import Random
from typing import Any, TypeAlias

from sim import random_world
from sim.frames import FRAMES

Keys: TypeAlias = dict[str, Any]

SEEDS_PER_WORLD = 10  # whose flights are the same up to the mission, so that a campaign can share that part
TARGETS = ("wall", "corner", "pole", "fence", "ground", "wall", "corner", "pole", "fence", "wall")
FAILURES = (None, None, None, None, "step-down", "dead-loop", "silence")
RACER_WORLD, UNMAPPED_WORLDS = 9, (3, 6)  # of every ten
STOCK_SHARE, PAYLOAD_SHARE, FEINT_SHARE = 0.08, 0.3, 0.3
MAX_RAM_MPS, RACER_MPS, RACER_FIELD_M, CEILING_M = 15.0, 30.0, 350.0, 60.0
RACER = {
    "frame": "quad-x",
    "mass_kg": 0.7,
    "arm_m": 0.12,
    "thrust_to_weight": 7.0,
    "motor_lag_s": 0.025,
    "attitude_lag_s": 0.11,
    "linear_drag_per_s": 0.08,
    "quadratic_drag_per_m": 0.004,
    "axial_drag_per_s": 0.25,
}

MIN_HIT_THRUST_TO_WEIGHT = 2.0
MAX_HIT_MPS, MAX_HIT_DPS = 5.0, 1000.0
HIT_HEIGHT_M, SLUGGISH_HIT_HEIGHT_M = 15.0, 30.0
SLUGGISH_RPS2, SLUGGISH_S = 50.0, 0.06
MAX_SLOPE_DEG, THRUST_MARGIN = 10.0, 0.15


def ram(seed: int) -> Keys:
    """Full stick at one thing, and in some flights a failure or a change of payload on the way there."""
    number, random = seed // SEEDS_PER_WORLD, Random(f"ram {seed}")
    keys, places = _arena(number)
    uniform, is_racer = random.uniform, number % 10 == RACER_WORLD
    target = "fence" if is_racer else TARGETS[seed % SEEDS_PER_WORLD]
    speed_mps = RACER_MPS if is_racer else min(uniform(4.0, 26.0), MAX_RAM_MPS)
    spot, up_m = random.choice(places[target]), keys["mission"]["height_m"]
    slant = 0.0 if target in ("pole", "corner") else math.radians(uniform(-50.0, 50.0)) / (1 + 2 * is_racer)
    aim = spot * cmath.rect(1.0 if target in ("pole", "corner") else 20.0, slant)
    distance_m = abs(spot) / math.cos(slant)
    if target == "ground":
        aim, up_m, distance_m = cmath.rect(uniform(0.0, 1000.0), uniform(0.0, math.tau)), -400.0, 0.0
    aims, turn_s = [{"t_s": 0.0, "point_m": (aim.real, aim.imag, up_m)}], 0.0
    if random.random() < FEINT_SHARE:  # past it at first, and then at it with no warning
        turn_s = uniform(1.0, 3.0)
        feint, level_m = aim * cmath.rect(1.0, uniform(-1.6, 1.6)), keys["mission"]["height_m"]
        aims = [
            {"t_s": 0.0, "point_m": (feint.real, feint.imag, level_m)},
            aims[0] | {"t_s": turn_s},
        ]
    duration_s = turn_s + 6.0 + 0.25 * speed_mps + min(distance_m / speed_mps, 14.0)
    keys["mission"] |= {"pilot": "ram", "aim": aims, "speed_mps": speed_mps, "duration_s": duration_s}
    keys["mission"] |= {"failure": random.choice(FAILURES), "failure_s": uniform(0.1, 0.8) * duration_s}
    if random.random() < PAYLOAD_SHARE:
        vehicle = keys["vehicle"]
        delta_kg = vehicle["mass_kg"] * uniform(-0.25, 0.15 if vehicle["thrust_to_weight"] > 2.0 else 0.0)
        keys["event"] = [{"kind": "payload", "t_s": uniform(0.0, duration_s), "delta_kg": delta_kg}]
    return keys


def _arena(number: int) -> tuple[Keys, dict[str, list[complex]]]:
    """Two walls and two sides of a fence around some poles, and where to aim for each: north + 1j east."""
    random, keys = Random(f"arena {number}"), _world(number)
    uniform, is_racer, is_mapped = (
        random.uniform,
        number % 10 == RACER_WORLD,
        number % 10 not in UNMAPPED_WORLDS,
    )
    turn = 1j ** random.randrange(4)  # boxes keep to the compass, so the scene turns in right angles
    north, west, south, east = (RACER_FIELD_M if is_racer else uniform(12.0, 110.0) for _ in range(4))
    corner, fence_corner, thick = complex(north, -west), complex(-south, east), 0.3 - 0.3j
    poles = [
        complex(uniform(0.5, 0.8) * up, uniform(0.5, 0.8) * across)
        for up, across in ((north, east), (-south, east), (-south, -west))
    ]
    boxes = [(complex(north, east), corner + thick), (complex(-south, -west), corner + thick)]
    boxes += [(pole - half, pole + half) for pole in poles for half in [uniform(0.05, 0.4) * (1 + 1j)]]
    far = corner if is_racer else corner + 50.0 - 50.0j
    polygon = [far, complex(far.real, east), fence_corner, complex(-south, far.imag)]
    keys |= {
        "stock": not is_racer and random.random() < STOCK_SHARE,
        "fence": {
            "polygon": [((point * turn).real, (point * turn).imag) for point in polygon],
            "ceiling_m": CEILING_M,
            "max_speed_mps": RACER_MPS if is_racer else MAX_RAM_MPS,
        },
        "obstacle": [] if is_racer else [_box(one * turn, other * turn, is_mapped) for one, other in boxes],
        "mission": {"height_m": uniform(5.0, 12.0)},
    }
    keys["vehicle"] |= RACER if is_racer else {}
    if not is_mapped:
        view = {"kind": "scanner", "fov_deg": random.choice((90, 360)), "range_m": uniform(10.0, 40.0)}
        keys["range_sensor"] = [view | {"noise_m": uniform(0.02, 0.15), "dropout": uniform(0.0, 0.2)}]
    places = {"wall": [north + 0j, -west * 1j], "fence": [-south + 0j, east * 1j], "pole": poles}
    places |= {"corner": [corner, fence_corner], "ground": [0j]}
    return keys, {name: [spot * turn for spot in spots] for name, spots in places.items()}


def hit(seed: int) -> Keys:
    """A push and a twist, each of any size up to the limit and in any direction, in level flight."""
    number, random = seed // SEEDS_PER_WORLD, Random(f"hit {seed}")
    keys = _world(number)
    vehicle = keys["vehicle"]
    if vehicle["thrust_to_weight"] < MIN_HIT_THRUST_TO_WEIGHT:
        vehicle["thrust_to_weight"] = Random(f"thrust {number}").uniform(MIN_HIT_THRUST_TO_WEIGHT, 5.0)
    lag_s = max(vehicle["motor_lag_s"], keys["link"]["delay_ms"] / 1e3)
    is_sluggish = tilt_acceleration_rps2(vehicle) < SLUGGISH_RPS2 or lag_s > SLUGGISH_S
    blow = {
        "delta_v_mps": any_vector(random, MAX_HIT_MPS),
        "delta_rate_dps": any_vector(random, MAX_HIT_DPS),
    }
    path, height_m = (
        ("hover", "figure8-slow")[number % 2],
        SLUGGISH_HIT_HEIGHT_M if is_sluggish else HIT_HEIGHT_M,
    )
    return keys | {
        "fence": {"polygon": [(-200, -200), (-200, 200), (200, 200), (200, -200)], "ceiling_m": CEILING_M},
        "mission": {"path": path, "height_m": height_m, "duration_s": 14.0},
        "event": [{"kind": "hit", "t_s": random.uniform(1.0, 3.0)} | blow],
    }


def landing(seed: int) -> Keys:
    """On a slope in wind. Every second vehicle has a motor that leaves it 15 % more thrust than it needs."""
    random, keys = Random(f"landing {seed}"), random_world(seed).model_dump()
    keys["ground"] = {
        "slope_deg": random.uniform(0.0, MAX_SLOPE_DEG),
        "uphill_deg": random.uniform(0.0, 360.0),
    }
    keys["mission"] = {"path": "figure8-slow", "height_m": 6.0, "duration_s": 6.0}
    if seed % 2:
        vehicle = keys["vehicle"]
        motor = random.randint(1, len(FRAMES[vehicle["frame"]].spins))
        efficiency = (1.0 + THRUST_MARGIN) / vehicle["thrust_to_weight"]  # in its own share of the weight
        keys["event"] = [
            {"kind": "motor", "t_s": random.uniform(1.0, 5.0), "motor": motor, "efficiency": efficiency}
        ]
    return keys


def _world(number: int) -> Keys:
    return random_world(number).model_dump() | {"seed": number}


def tilt_acceleration_rps2(vehicle: Keys) -> float:
    """With the motors of one side at full thrust and the others off. Within 10 % for any frame."""
    return 9.81 * vehicle["thrust_to_weight"] / (math.pi * vehicle["gyration"] ** 2 * vehicle["arm_m"])


def any_vector(random: Random, most: float) -> list[float]:
    direction, size = [random.gauss(0.0, 1.0) for _ in range(3)], random.uniform(0.0, most)
    return [part * size / math.hypot(*direction) for part in direction]


def _box(one: complex, other: complex, mapped: bool) -> Keys:
    north, east = sorted((one.real, other.real)), sorted((one.imag, other.imag))
    return {"box_min": (north[0], east[0], 0.0), "box_max": (north[1], east[1], CEILING_M), "mapped": mapped}
