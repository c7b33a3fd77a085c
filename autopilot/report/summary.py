"""The page's numbers as words: headline tiles and table rows. Plain text, which the template escapes."""

import math
from typing import Any, NamedTuple

from autopilot.events import Event
from autopilot.knowledge.estimate import QUANTITIES, Quantity
from autopilot.report.track import Track

MISSING = "—"
MAX_EVENTS = 400
NEAR_M = 10.0


class Tile(NamedTuple):
    label: str
    value: str
    note: str = ""
    role: str = ""  # a class in the page's style sheet


class EstimateRow(NamedTuple):
    title: str
    value: str
    interval: str


class EventRow(NamedTuple):
    time: str
    kind: str
    text: str


def finite(value: float | None) -> float | None:
    return value if value is not None and math.isfinite(value) else None


def distance(length_m: float | None) -> str:
    if (length_m := finite(length_m)) is None:
        return MISSING
    return f"{100 * length_m:.1f} cm" if length_m < 1.0 else f"{length_m:.2f} m"


def headline(
    result: dict[str, Any], flown: Track, baseline: tuple[dict[str, Any], Track] | None
) -> list[Tile]:
    outcome = result.get("outcome") or "unknown"
    rms_m, before_m = finite(result.get("tracking_rms_m")), flown.rms_before_hit_m()
    duration = f"{flown.time_s[-1] - flown.time_s[0]:.0f} s in control" if len(flown.time_s) else ""
    tiles = [
        Tile("Outcome", _sentence(outcome), duration, "" if outcome == "landed" else "bad"),
        Tile("RMS error", distance(rms_m), _rms_note(rms_m, before_m), "ours"),
    ]
    if baseline:
        other, track = baseline
        other_m, other_before_m = finite(other.get("tracking_rms_m")), track.rms_before_hit_m()
        note = _rms_note(other_m, other_before_m)
        if (ending := other.get("outcome")) and ending != "landed":
            note = f"{_sentence(ending)}; {note}"
        tiles.append(Tile("On the firmware's loop", distance(other_m), note, "firmware"))
        if rms_m and other_m:
            note = (
                f"{_times(other_before_m / before_m)} before the hit" if before_m and other_before_m else ""
            )
            tiles.append(Tile("Ratio of the two", _times(other_m / rms_m), note))
    if rms_m is not None and (share := finite(result.get("learned_fraction"))) is not None:
        tiles.append(Tile("On the learned loop", f"{100 * share:.0f} %", "of the scored path"))
    if (touchdown_mps := finite(result.get("touchdown_mps"))) is not None:
        tiles.append(Tile("Touchdown", f"{touchdown_mps:.2f} m/s", "on meeting the ground"))
    if (gap_m := finite(result.get("min_clearance_m"))) is not None and gap_m < NEAR_M:
        tiles.append(Tile("Closest approach", distance(gap_m), "to an obstacle, fence or ceiling"))
    if (pace := finite(result.get("time_scale"))) is not None and pace < 1.0:
        tiles.append(Tile("Path slowed to", f"{100 * pace:.0f} %", "of the speed asked for"))
    return tiles


def estimate_rows(
    estimates: dict[str, dict[str, float] | None], needs: dict[str, str] | None = None
) -> list[EstimateRow]:
    rows = []
    for name, estimate in estimates.items():
        quantity = QUANTITIES.get(name, Quantity(name, "", 3, "more flight"))
        if estimate is None or finite(estimate["value"]) is None:
            rows.append(
                EstimateRow(quantity.title, MISSING, f"needs {(needs or {}).get(name, quantity.needs)}")
            )
        else:
            value, low, high = (
                MISSING if finite(estimate[key]) is None else quantity.format(estimate[key])
                for key in ("value", "low", "high")
            )
            rows.append(EstimateRow(quantity.title, value, f"{low} to {high}"))
    return rows


def event_rows(events: list[Event], zero_s: float) -> list[EventRow]:
    """Of a very long list, the start and the end."""
    rows = [EventRow(f"{event.time_s - zero_s:z.1f}", event.kind, event.text) for event in events]
    if len(rows) > MAX_EVENTS:
        gap = EventRow("…", "gap", f"{len(rows) - MAX_EVENTS:,} more left out; --json lists them all")
        rows[MAX_EVENTS // 2 : -MAX_EVENTS // 2] = [gap]
    return rows


def _rms_note(rms_m: float | None, before_hit_m: float | None) -> str:
    if rms_m is None:
        return "no path was scored"
    return "over the scored path" if before_hit_m is None else f"{distance(before_hit_m)} before the hit"


def _times(ratio: float) -> str:
    return f"{ratio:.1f}\N{MULTIPLICATION SIGN}"


def _sentence(word: str) -> str:
    return word.replace("_", " ").capitalize()
