"""A scenario in which the simulator flies like the vehicle of a log."""

import json
import math
from typing import Any

import numpy as np

from autopilot.drivers.learned_log import LearnedLog
from autopilot.errors import BadInput
from autopilot.firmware.motors import Layout
from autopilot.firmware.px4 import Px4, min_throttle_for
from autopilot.telemetry.state import GRAVITY_MPS2
from sim import Simulator, World, trim
from sim.world import Table, Vehicle, Wind

FRAMES = {4: "quad-x", 6: "hexa-x", 8: "octo-x"}
LEARNED = ("motor_lag_s", "attitude_lag_s", "linear_drag_per_s", "quadratic_drag_per_m")
GAIN_ROUNDS, MATCHING_ROUNDS, MAX_HOVER_MISS = 6, 14, 0.02  # the later rounds match only the hover
STEP = 0.02  # of the thrust, over which the simulator's gain is measured


def scenario_lines(log: LearnedLog) -> list[str]:
    """TOML. What the log does not determine is left to the simulator's defaults."""
    known = {name: estimate.value for name, estimate in log.estimates.items() if estimate}
    if "hover_throttle" not in known:
        raise BadInput(
            f"{log.path}: a scenario needs the hover throttle, and that needs {log.needs['hover_throttle']}"
        )
    firmware = log.vehicle.firmware
    vehicle: dict[str, Any] = {name: known[name] for name in LEARNED if name in known}
    if "drag_per_s" in known and "quadratic_drag_per_m" not in known:
        vehicle |= {"linear_drag_per_s": known["drag_per_s"], "quadratic_drag_per_m": 0.0}
    if "thrust_gain_mps2" in known:
        vehicle["axial_drag_per_s"] = log.axial_drag_per_s
    vehicle = {"frame": _frame(log)} | _allowed(Vehicle, vehicle)
    world: dict[str, Any] = {
        "firmware": "px4" if isinstance(firmware, Px4) else "ardupilot",
        "parameters": {
            name: round(firmware.parameters[name], 4)
            for name in firmware.curve_parameters
            if name in firmware.parameters
        },
        "vehicle": vehicle,
    }
    if isinstance(firmware, Px4):
        world["parameters"]["MPC_THR_MIN"] = min_throttle_for(known["hover_throttle"])
    hover = _match_thrust(world, known["hover_throttle"], known.get("thrust_gain_mps2"))
    if log.wind:
        north_mps, east_mps = log.wind.values_mps.mean(axis=0)
        speed_mps, gust_mps = (
            math.hypot(north_mps, east_mps),
            math.sqrt(log.wind.values_mps.var(axis=0).mean()),
        )
        from_deg = math.degrees(math.atan2(-east_mps, -north_mps)) % 360.0
        world["wind"] = _allowed(
            Wind,
            {"speed_mps": speed_mps, "from_deg": from_deg, "gust_fraction": gust_mps / max(speed_mps, 0.1)},
        )

    lines = ["# A log shows accelerations, so mass_kg and arm_m are the defaults. Set them if you know them."]
    if abs(hover - known["hover_throttle"]) > MAX_HOVER_MISS:
        lines.append(f"# The simulator's limits allow no nearer hover throttle than {hover:.3f}.")
    lines.append(f"firmware = {json.dumps(world.pop('firmware'))}")
    for table, values in world.items():
        lines += (
            ["", f"[{table}]", *(f"{key} = {json.dumps(value)}" for key, value in values.items())]
            if values
            else []
        )
    return lines


def _frame(log: LearnedLog) -> str:
    """The nearest that the simulator has."""
    motors = min(FRAMES, key=lambda count: abs(count - (log.motor_count or 4)))
    layout = log.vehicle.firmware.motor_layout()
    is_plus = isinstance(layout, Layout) and any(abs(rotor.right) < 0.1 for rotor in layout.rotors)
    return "quad-plus" if motors == 4 and is_plus else FRAMES[motors]


def _allowed(table: type[Table], values: dict[str, float]) -> dict[str, float]:
    limits = table.model_json_schema()["properties"]
    return {
        key: round(float(np.clip(value, limits[key]["minimum"], limits[key]["maximum"])), 4)
        for key, value in values.items()
    }


def _match_thrust(world: dict[str, Any], hover: float, gain_mps2: float | None) -> float:
    """Set the motors' strength and curve so that the throttle does what it did. Returns the hover's."""
    vehicle, usual = world["vehicle"], Vehicle()
    vehicle |= _allowed(Vehicle, {"thrust_to_weight": 1.0 / hover})
    bend = usual.thrust_curve  # beyond 1, the battery sags less
    for round_ in range(MATCHING_ROUNDS):
        state = Simulator(World(**world), 0, history_s=0.0).state
        speeds = trim.hover_speeds(state)
        its_hover, higher = (trim.throttle_for(state, speeds * share**0.5) for share in (1.0, 1.0 + STEP))
        exponent = STEP * its_hover / (higher - its_hover)
        strength = vehicle["thrust_to_weight"] * (max(its_hover, 0.01) / hover) ** min(exponent, 1.5)
        vehicle |= _allowed(Vehicle, {"thrust_to_weight": strength})
        if gain_mps2 and round_ < GAIN_ROUNDS:
            bend += 0.6 * (gain_mps2 * hover / GRAVITY_MPS2 - exponent)
        else:  # what strength is beyond the limit, a straighter curve makes up for
            bend -= 0.3 * (strength / vehicle["thrust_to_weight"] - 1.0)
        bend = float(np.clip(bend, 0.0, 1.0 + usual.battery_sag))
        sag = usual.battery_sag - max(bend - 1.0, 0.0)
        vehicle |= _allowed(Vehicle, {"thrust_curve": bend, "battery_sag": sag})
    return Simulator(World(**world), 0, history_s=0.0).hover_throttle()
