"""What logs have taught, for a terminal."""

from collections.abc import Iterable, Sequence

import click
from rich.table import Table
from rich.text import Text

from autopilot.cli.output import estimates_table, results
from autopilot.drivers.fleet import History
from autopilot.drivers.learned_log import LearnedLog
from autopilot.report import log_tables


def note(text: str) -> None:
    click.echo(_plain(text), err=True)


def print_log(log: LearnedLog, thrust_curve: bool) -> None:
    results.print(Text(_plain(f"{log.path}: {log_tables.outline(log)}"), "bold"), soft_wrap=True)
    table = estimates_table(log.estimates, log.needs)
    for title, value, interval in log_tables.motor_rows(log):
        table.add_row(title, Text(value, "bold"), interval)
    results.print(table, "")
    for event in log.events:
        click.echo(f"{event.time_s - log.start_s:8.1f} s  {event.text}")
    click.echo("" if log.events else "No impact, loss of thrust or motor fault.\n")
    if log.forecast_rms_mps2:
        _print_table(*log_tables.forecast(log.forecast_rms_mps2))
        click.echo()
    if (parameters := log_tables.parameters(log)).rows:
        _print_table(*parameters)
        if log.advice.with_curve and not thrust_curve:
            click.echo("A new thrust curve changes the tuning, so it is written only with --thrust-curve.")
        click.echo()


def print_history(history: History) -> None:
    results.print(Text(_plain(f"From flight to flight: {history.title}"), "bold"), soft_wrap=True)
    _print_table(*log_tables.flights(history))
    click.echo("\n".join(history.changes or ["Nothing has changed by more than its interval."]) + "\n")


def _print_table(titles: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    table = Table(*titles, box=None, pad_edge=False)
    table.columns[0].overflow = "fold"
    for row in rows:
        table.add_row(*map(_plain, row))
    results.print(table)


def _plain(text: str) -> str:
    """A file's name may hold anything."""
    return "".join(letter if letter.isprintable() else "?" for letter in text)
