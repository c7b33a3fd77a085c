"""Results on standard output, progress on standard error. Text from files and vehicles stays text."""

import json
import statistics
from collections import Counter
from collections.abc import Iterable
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any, TypeVar

import click
from rich.console import Console
from rich.progress import track
from rich.table import Table
from rich.text import Text

from autopilot.errors import NEVER_FLEW
from autopilot.firmware import Severity
from autopilot.knowledge.estimate import QUANTITIES, Estimates

if TYPE_CHECKING:
    from autopilot.drivers.check import Survey

Item = TypeVar("Item")

MAX_LISTED_FLIGHTS = 30  # beyond this, only those that did not land
SEVERITY_STYLES = {Severity.DANGER: "bold red", Severity.NO_LEARNED_LOOP: "yellow", Severity.ADVICE: "cyan"}

results = Console(markup=False, emoji=False, highlight=False)
notes = Console(stderr=True, markup=False, emoji=False, highlight=False)


def working(text: str) -> AbstractContextManager[Any]:
    return notes.status(Text(text))


def progress(items: Iterable[Item], total: int, text: str) -> Iterable[Item]:
    return track(items, text, total, console=notes, transient=True, disable=not notes.is_terminal)


def print_json(result: dict[str, Any]) -> None:
    click.echo(json.dumps(result))


def estimates_table(estimates: Estimates, needs: dict[str, str] | None = None) -> Table:
    table = Table("Learned", box=None, pad_edge=False)
    table.add_column("", justify="right")
    table.add_column("95 % interval")
    for name, estimate in estimates.items():
        quantity = QUANTITIES[name]
        if estimate is None:
            table.add_row(
                quantity.title, "-", Text(f"needs {(needs or {}).get(name, quantity.needs)}", "dim")
            )
        else:
            value, low, high = map(quantity.format, estimate)
            table.add_row(quantity.title, Text(value, "bold"), f"{low} to {high}")
    return table


def print_estimates(estimates: Estimates) -> None:
    results.print(estimates_table(estimates))


def print_files(result: dict[str, Any]) -> None:
    for name in ("recording", "report"):
        if result.get(name):
            click.echo(f"{name.capitalize()}: {result[name]}")


def conclude(result: dict[str, Any], as_json: bool, connected: bool = True, may_idle: bool = False) -> int:
    """Print one flight's result, and return the exit status. With `may_idle`, nobody need have flown."""
    if may_idle and result["failure"] == NEVER_FLEW:
        if as_json:
            print_json(result)
        return 0
    if as_json:
        print_json(result)
    elif connected:
        click.echo(f"Outcome: {result['outcome'].replace('_', ' ')}")
        if result["tracking_rms_m"] is not None:
            click.echo(
                f"Tracking error: {_centimetres(result['tracking_rms_m'])} RMS "
                f"at {result['time_scale']:.0%} speed, {result['learned_fraction']:.0%} on the learned loop"
            )
        if result.get("firmware_tracking_rms_m"):
            click.echo(f"The firmware's own loop: {_centimetres(result['firmware_tracking_rms_m'])} RMS")
        print_files(result)
    if result["outcome"] == "landed":
        return 0
    click.echo(f"autopilot: {result['failure']}", err=True)
    return 1


def print_flights(flights: list[dict[str, Any]]) -> None:
    table = Table(
        "Seed", "Outcome", "Error, RMS", "Speed", "Learned loop", "Touchdown", "", box=None, pad_edge=False
    )
    for flight in flights:
        if len(flights) <= MAX_LISTED_FLIGHTS or flight["outcome"] != "landed":
            table.add_row(
                str(flight["seed"]),
                flight["outcome"],
                _centimetres(flight["tracking_rms_m"]),
                "-" if flight["tracking_rms_m"] is None else f"{flight['time_scale']:.0%}",
                "-" if flight["tracking_rms_m"] is None else f"{flight['learned_fraction']:.0%}",
                "-" if flight["touchdown_mps"] is None else f"{flight['touchdown_mps']:.2f} m/s",
                flight["failure"],
            )
    if table.row_count:
        results.print(table)
    if len(flights) > 1:
        outcomes = ", ".join(
            f"{count} {name}" for name, count in Counter(f["outcome"] for f in flights).items()
        )
        errors_m = [flight["tracking_rms_m"] for flight in flights if flight["tracking_rms_m"] is not None]
        click.echo(
            outcomes + (f"; median error {_centimetres(statistics.median(errors_m))}" if errors_m else "")
        )


def print_survey(survey: "Survey", changes: dict[str, tuple[float, float]]) -> None:
    fastest = sorted(survey.rates_hz.items(), key=lambda item: -item[1])[:4]
    delay = f"{survey.delay_s.value * 1e3:.0f} ms round trip; " if survey.delay_s else ""
    click.echo(f"{survey.vehicle}: {delay}{', '.join(f'{name} {rate:.0f} Hz' for name, rate in fastest)}")
    for name, (old, new) in changes.items():
        click.echo(f"Changed {name} from {old:g} to {new:g}, and read it back")
    for finding in survey.findings:
        results.print(
            Text.assemble((f"{finding.severity}: ", SEVERITY_STYLES[finding.severity]), str(finding)),
            soft_wrap=True,
        )
    severities = {finding.severity for finding in survey.findings}
    verdict = "Ready to fly on the learned loop." if survey.passed else "Can fly on the firmware's loop only."
    click.echo("Not safe to fly." if Severity.DANGER in severities else verdict)
    if any(finding.parameter for finding in survey.findings):
        click.echo("`--fix` makes these changes, and `--restore` undoes them.")


def _centimetres(length_m: float | None) -> str:
    return "-" if length_m is None else f"{length_m * 100:.1f} cm"
