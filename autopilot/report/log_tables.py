"""What logs have taught, as plain text for the terminal and the page alike."""

from typing import NamedTuple

from autopilot.drivers.fleet import History
from autopilot.drivers.learned_log import LearnedLog
from autopilot.knowledge.estimate import Estimate

MISSING = "-"


class Table(NamedTuple):
    titles: list[str]
    rows: list[list[str]]


def outline(log: LearnedLog) -> str:
    flights = f"{len(log.flights)} flights" if len(log.flights) > 1 else "1 flight"
    motors = f", {log.motor_count} motors" if log.motor_count else ""
    return f"{log.vehicle.firmware.title}{motors}, {flights}, {log.flown_s:.0f} s of it usable"


def motor_rows(log: LearnedLog) -> list[tuple[str, str, str]]:
    return [
        (f"Motor {number}, effectiveness", f"{motor.value:.2f}", f"{motor.low:.2f} to {motor.high:.2f}")
        for number, motor in enumerate(log.motors or (), 1)
    ] or [("Motors' effectiveness", MISSING, "needs the motor outputs in the log")]


def parameters(log: LearnedLog) -> Table:
    present, plain, with_curve = log.advice
    columns = [plain, with_curve] if with_curve else [plain]
    return Table(
        ["Parameter", "Present", "Recommended", "With a new thrust curve"][: 2 + len(columns)],
        [
            [
                name,
                "not logged" if value is None else f"{value:.4g}",
                *(f"{c[name]:g}" if name in c else "unchanged" for c in columns),
            ]
            for name, value in present.items()
        ],
    )


def forecast(errors_mps2: dict[str, list[float]]) -> Table:
    rows = [
        [name.capitalize(), *(f"{error:.2f}" for error in errors)] for name, errors in errors_mps2.items()
    ]
    return Table(["Error a second ahead (m/s², RMS)", "x", "y", "z"], rows)


def flights(history: History) -> Table:
    rows = [
        [
            f"{number}. {log.path.name}",
            f"{flight.start_s - log.start_s:z.0f}-{flight.end_s - log.start_s:.0f}",
            _value(flight.hover_throttle, 3),
            f"{flight.voltage_v:.1f}" if flight.voltage_v else MISSING,
            _value(flight.vibration_mps2, 1),
            " ".join(_value(motor, 2) for motor in flight.motors or ()) or MISSING,
        ]
        for number, (log, flight) in enumerate(history.flights, 1)
    ]
    return Table(["Flight", "Time (s)", "Hover", "Volts", "Vibration", "Motors"], rows)


def _value(estimate: Estimate | None, decimals: int) -> str:
    return f"{estimate.value:.{decimals}f}" if estimate else MISSING
