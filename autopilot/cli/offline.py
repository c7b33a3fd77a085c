"""The command that runs a recorded flight through the loop again."""

from pathlib import Path

import click

from autopilot.cli import options


@click.command(short_help="Run a recorded flight through the loop again.")
@click.argument("recording", type=options.FILE)
@options.report
@options.as_json
def replay(recording: Path, report: Path | None, as_json: bool) -> int:
    """Run a recorded flight through the loop again, and check that every decision is the same.

    RECORDING is a .tlog that this program wrote, with its .inputs file beside it.
    """
    from autopilot.cli import output
    from autopilot.drivers.replay import replay as run
    from autopilot.status import Outcome, flight_json

    with output.working("Replaying"):
        replayed = run(recording)
    status, difference_s = replayed.status, replayed.first_difference_s
    result = flight_json(
        status.outcome or Outcome.ABORTED,
        status.failure,
        status.tracking,
        status.estimates,
        replayed.trace.events,
    )
    if report:
        from autopilot.report.flight_page import write_flight_report

        write_flight_report(report, result, replayed.trace.series(), replayed.trace)
    if as_json:
        output.print_json(
            result
            | {"ticks": replayed.ticks, "identical": difference_s is None, "first_difference_s": difference_s}
        )
    elif difference_s is None:
        click.echo(f"All {replayed.ticks} ticks sent the same bytes as in flight.")
    else:
        click.echo(f"The decisions differ from the recorded ones, first after {difference_s:.2f} s.")
    return int(difference_s is not None)
