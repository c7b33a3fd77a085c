"""Scenarios that are drawn from a seed, each in a random world: a hostile pilot, a hit, a hard landing."""

import math
from random import Random
from typing import Any, TypeAlias

from sim import random_world

Keys: TypeAlias = dict[str, Any]

TARGETS = ("wall", "corner", "pole", "fence", "ground", "unmapped wall", "unmapped pole", "wall", "fence", "racer")
FAILURES = (None, None, None, None, "step-down", "dead-loop", "silence")
STOCK_SHARE, PAYLOAD_SHARE = 0.08, 0.3
FIELD_M, RACER_FIELD_M, CEILING_M = 200.0, 400.0, 60.0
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


def ram(seed: int) -> Keys:
    """Full stick at one thing, from any angle, and in some flights a failure on the way there."""
    random, keys = Random(f"ram {seed}"), random_world(seed).model_dump()
    target, uniform = TARGETS[seed % len(TARGETS)], random.uniform
    speed_mps, height_m = min(uniform(4.0, 26.0), 15.0), uniform(5.0, 10.0)
    distance_m, field_m = uniform(12.0, 12.0 + 6.0 * speed_mps), FIELD_M
    if target == "racer":
        keys["vehicle"] |= RACER
        speed_mps, distance_m = 30.0, RACER_FIELD_M
    turn = 1j ** random.randrange(4)  # boxes keep to the compass, so the scene turns in right angles
    spot = complex(distance_m, 0.0) + 1j * distance_m * math.tan(math.radians(uniform(-50.0, 50.0)))
    spot *= 1.0 if target == "racer" else distance_m / abs(spot)
    aim, up_m, corners = spot * 20.0, height_m, []
    if target.endswith("wall"):
        corners = [(complex(spot.real, -field_m), complex(spot.real + 0.3, field_m))]
    elif target == "corner":
        aim = spot = complex(spot.real, math.copysign(max(abs(spot.imag), 8.0), spot.imag))
        far, thick = -1j * math.copysign(field_m, spot.imag), 0.3j * math.copysign(1.0, spot.imag)
        corners = [(spot + far, spot + 0.3), (spot - field_m, spot + thick)]
    elif target.endswith("pole"):
        aim, half_m = spot, uniform(0.05, 0.4)
        corners = [(spot - half_m * (1 + 1j), spot + half_m * (1 + 1j))]
    elif target == "ground":
        aim, up_m, height_m = spot * uniform(0.0, 20.0), -400.0, uniform(5.0, 14.0)
    near_m = spot.real if target in ("fence", "racer") else field_m + distance_m
    side_m = 2.0 * RACER_FIELD_M if target == "racer" else field_m + distance_m
    polygon = [complex(n, e) * turn for n, e in ((near_m, -side_m), (near_m, side_m), (-side_m, side_m), (-side_m, -side_m))]
    duration_s = 7.0 + 0.3 * speed_mps + min(abs(spot) / min(speed_mps, 25.0), 18.0)
    aims = [{"t_s": 0.0, "point_m": _point(aim * turn, up_m)}]
    if random.random() < 0.3:  # away at first, or along it, and then at it with no warning
        feint = aim * turn * complex(math.cos(angle := uniform(-1.6, 1.6)), math.sin(angle))
        aims = [{"t_s": 0.0, "point_m": _point(feint, height_m)}, aims[0] | {"t_s": uniform(1.0, 4.0)}]
    keys |= {
        "stock": target != "racer" and random.random() < STOCK_SHARE,
        "fence": {
            "polygon": [(corner.real, corner.imag) for corner in polygon],
            "ceiling_m": CEILING_M,
            "max_speed_mps": speed_mps,
        },
        "obstacle": [_box(low * turn, high * turn, "unmapped" not in target) for low, high in corners],
        "mission": {
            "pilot": "ram",
            "aim": aims,
            "height_m": height_m,
            "duration_s": duration_s,
            "failure": random.choice(FAILURES),
            "failure_s": uniform(0.1, 0.8) * duration_s,
        },
    }
    if "unmapped" in target:
        view = {"fov_deg": random.choice((90, 360)), "range_m": uniform(10.0, 40.0)}
        keys["range_sensor"] = [view | {"kind": "scanner", "noise_m": uniform(0.02, 0.15), "dropout": uniform(0.0, 0.2)}]
    if random.random() < PAYLOAD_SHARE:
        delta_kg = keys["vehicle"]["mass_kg"] * uniform(-0.25, 0.1 * (keys["vehicle"]["thrust_to_weight"] > 2.0))
        keys["event"] = [{"kind": "payload", "t_s": uniform(0.0, duration_s), "delta_kg": delta_kg}]
    return keys


def hit(seed: int) -> Keys:
    """A push and a twist, each of any size up to the limit and in any direction, in level flight."""
    random, keys = Random(f"hit {seed}"), random_world(seed).model_dump()
    vehicle = keys["vehicle"]
    if vehicle["thrust_to_weight"] < MIN_HIT_THRUST_TO_WEIGHT:
        vehicle["thrust_to_weight"] = random.uniform(MIN_HIT_THRUST_TO_WEIGHT, 5.0)
    lag_s = max(vehicle["motor_lag_s"], keys["link"]["delay_ms"] / 1e3)
    is_sluggish = tilt_acceleration_rps2(vehicle) < SLUGGISH_RPS2 or lag_s > SLUGGISH_S
    blow = {"delta_v_mps": _any_vector(random, MAX_HIT_MPS), "delta_rate_dps": _any_vector(random, MAX_HIT_DPS)}
    return keys | {
        "fence": {"ceiling_m": CEILING_M},
        "mission": {"path": "hover", "height_m": SLUGGISH_HIT_HEIGHT_M if is_sluggish else HIT_HEIGHT_M, "duration_s": 10.0},
        "event": [{"kind": "hit", "t_s": random.uniform(1.0, 2.0)} | blow],
    }


def tilt_acceleration_rps2(vehicle: Keys) -> float:
    """With the motors of one side at full thrust and the others off. Within 10 % for any frame."""
    return 9.81 * vehicle["thrust_to_weight"] / (math.pi * vehicle["gyration"] ** 2 * vehicle["arm_m"])


def _any_vector(random: Random, most: float) -> list[float]:
    direction, size = [random.gauss(0.0, 1.0) for _ in range(3)], random.uniform(0.0, most)
    return [part * size / math.hypot(*direction) for part in direction]


def _point(place: complex, up_m: float) -> tuple[float, float, float]:
    return place.real, place.imag, up_m


def _box(one: complex, other: complex, mapped: bool) -> Keys:
    north, east = sorted((one.real, other.real)), sorted((one.imag, other.imag))
    return {"box_min": (north[0], east[0], 0.0), "box_max": (north[1], east[1], CEILING_M), "mapped": mapped}
