"""What every page is shown, as plain data. Places are north, east and up from the take-off point."""

import math
from typing import Any

import numpy as np

from autopilot.cockpit.banner import MAX_TELEMETRY_AGE_S
from autopilot.cockpit.checks import Tone, preflight
from autopilot.drivers.cockpit_line import Bulletin
from autopilot.events import ALARMS
from autopilot.knowledge.estimate import QUANTITIES, Estimate
from autopilot.mission.space import Space
from autopilot.status import GuardState, Phase, Status

GUARD_TONES: dict[GuardState, Tone] = {
    GuardState.CLEAR: "good",
    GuardState.INTERVENING: "warn",
    GuardState.BLIND: "bad",
    GuardState.NO_AUTHORITY: "idle",
}
LOW_CHARGE, EMPTY_CHARGE = 0.3, 0.2
LATE_S = 0.2
GROUND_PHASES = (Phase.STARTING, Phase.CONNECTING, Phase.IDLE)
ROUTINE = {"guard", "pilot_start", "pilot_end", "hold"}  # events that the banner and the gauges show already
SHOWN = ("hover_throttle", "thrust_gain_mps2", "motor_lag_s", "attitude_lag_s", "drag_per_s")


def world(space: Space, is_guarded: bool) -> dict[str, Any]:
    """A fence that nothing keeps to is not drawn."""
    zones = space.zones if is_guarded else ()
    return {
        "zones": [
            {"corners": zone.corners_m.round(2).tolist(), "inside": zone.stay_inside} for zone in zones
        ],
        "boxes": space.boxes_m.round(2).tolist(),
        "ceiling": space.ceiling_m if is_guarded else None,
        "landing": space.landing_m,
    }


def flight(bulletin: Bulletin) -> dict[str, Any]:
    status = bulletin.status
    guard = status.guard
    clear = "in sight" if guard.has_range_sensor else "of what is mapped"
    return {
        "phase": status.phase.name.lower(),
        "armed": status.armed,
        "pose": _pose(status),
        "guard": {"state": guard.state, "tone": GUARD_TONES[guard.state], "reason": guard.reason or clear},
        "way": _upwards(guard.stopping_way_m),
        "seen": bulletin.seen_m.round(1).tolist(),
        "gauges": _gauges(status),
        "checks": [check._asdict() for check in preflight(status)] if status.phase in GROUND_PHASES else [],
        "faults": _faults(status),
        "trust": _trust(status),
        "learned": [_learned(name, status.estimates.get(name)) for name in SHOWN] + [_wind(status)],
        "events": [
            {"text": event.text, "tone": "bad" if event.kind in ALARMS else "idle"}
            for event in bulletin.events
            if event.kind not in ROUTINE
        ],
    }


def _upwards(points_m: Any) -> list[list[float]]:
    """JSON has no NaN, and a vehicle may send one."""
    return (
        np.nan_to_num(np.reshape(points_m, (-1, 3)) * (1.0, 1.0, -1.0), posinf=0.0, neginf=0.0)
        .round(3)
        .tolist()
    )


def _pose(status: Status) -> dict[str, Any] | None:
    state = status.state
    if state is None or not math.isfinite(sum((*state.attitude, *state.rate_rps, state.yaw_rad))):
        return None
    position, velocity = _upwards((state.position_m, state.velocity_mps))
    return {
        "time": state.time_s,
        "position": position,
        "velocity": velocity,
        "attitude": [round(part, 4) for part in state.attitude],
        "yaw": round(state.yaw_rad, 4),
        "turn": round(state.rate_rps[2], 3),
    }


def _gauge(name: str, value: float | None, decimals: int, unit: str, tone: Tone = "idle") -> dict[str, str]:
    is_known = value is not None and math.isfinite(value)
    return {"name": name, "value": f"{value:z.{decimals}f}" if is_known else "-", "unit": unit, "tone": tone}


def _gauges(status: Status) -> list[dict[str, str]]:
    state, charge = status.state, status.charge
    age_s = max(status.link.age_s, 0.0) if status.link else math.inf
    charge_tone: Tone = (
        "idle" if charge is None or charge > LOW_CHARGE else "warn" if charge > EMPTY_CHARGE else "bad"
    )
    return [
        _gauge("Height", state.height_m if state else None, 1, "m"),
        _gauge("Speed", math.hypot(*state.velocity_mps) if state else None, 1, "m/s"),
        _gauge("Battery", None if charge is None else 100.0 * charge, 0, "%", charge_tone),
        _gauge(
            "Link age",
            1e3 * age_s,
            0,
            "ms",
            "idle" if age_s < LATE_S else "warn" if age_s < MAX_TELEMETRY_AGE_S else "bad",
        ),
    ]


def _faults(status: Status) -> list[str]:
    if not status.armed:
        return []
    faults = [status.failure, status.link.objection if status.link else None]
    if status.guard.state == GuardState.BLIND:
        faults.append(status.guard.reason)
    return [fault for fault in faults if fault]


def _trust(status: Status) -> dict[str, str]:
    if status.authority == "learned":
        text = f"In use; {status.familiarity:.0%} familiar here"
        return {"tone": "good", "title": "Model trusted", "text": text}
    if status.authority == "firmware":
        return {"tone": "warn", "title": "Firmware's loop", "text": f"Model not in use: {status.reason}"}
    return {"tone": "idle", "title": "Model", "text": "Not in use"}


def _learned(name: str, estimate: Estimate | None) -> dict[str, str]:
    quantity = QUANTITIES[name]
    label = quantity.label.removesuffix(" at the speeds flown")
    if estimate is None:
        return {"name": label, "value": "-", "spread": ""}
    spread = quantity.format(0.5 * (estimate.high - estimate.low))
    return {"name": label, "value": quantity.format(estimate.value), "spread": f"± {spread} {quantity.unit}"}


def _wind(status: Status) -> dict[str, str]:
    north, east = status.estimates.get("wind_north_mps"), status.estimates.get("wind_east_mps")
    if north is None or east is None:
        return {"name": "Wind", "value": "-", "spread": ""}
    from_deg = math.degrees(math.atan2(-east.value, -north.value)) % 360.0
    speed_mps = math.hypot(north.value, east.value)
    return {"name": "Wind", "value": f"{speed_mps:.1f}", "spread": f"m/s from {from_deg:.0f}°"}
