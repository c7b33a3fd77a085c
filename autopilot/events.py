"""Things worth telling that happened in a flight or a log."""

from dataclasses import dataclass, field
from typing import Any

ALARMS = {
    "impact",
    "motor_fault",
    "no_clear_spot",
    "failure",
    "hold_refused",
    "home_refused",
    "stop_refused",
    "crashed",
    "taken_over",
    "aborted",
    "low_stick",
    "recording_stopped",
}


@dataclass(frozen=True)
class Event:
    time_s: float  # vehicle time
    kind: str
    text: str
    details: dict[str, Any] = field(default_factory=dict)

    def as_json(self, zero_s: float) -> dict[str, Any]:
        return {"t_s": round(self.time_s - zero_s, 3), "kind": self.kind, "text": self.text, **self.details}
