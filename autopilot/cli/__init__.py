"""The `autopilot` command. Each subcommand imports what it needs when it runs, so that `--help` is quick."""

import json
import sys

import click

from autopilot.cli.board import bundle, selftest, serve
from autopilot.cli.fit import fit
from autopilot.cli.learn import learn
from autopilot.cli.offline import replay
from autopilot.cli.simulated import demo, sim, trial
from autopilot.cli.vehicle import check, fly, watch
from autopilot.errors import BadInput, FlightFailed

FAILED, BAD_INPUT = 1, 2


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        """In the order in which a newcomer needs them."""
        return list(self.commands)


@click.group(
    cls=Commands,
    commands=[demo, sim, trial, check, watch, fly, learn, replay, fit, bundle, selftest, serve],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="autopilot-learner")
def autopilot() -> None:
    """Learns a multirotor from its MAVLink telemetry, and flies it on what it learned.

    Exit status: 0 success; 1 the flight or check failed, or no vehicle answered; 2 bad input.
    """


def main(arguments: list[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    try:
        return autopilot.main(arguments or ["--help"], "autopilot", standalone_mode=False) or 0
    except click.ClickException as error:
        reason, status = error.format_message(), BAD_INPUT
    except BadInput as error:
        reason, status = str(error), BAD_INPUT
    except FlightFailed as error:
        reason, status = str(error), FAILED
    except click.Abort:
        reason, status = "interrupted", FAILED
    click.echo(f"autopilot: {' '.join(reason.splitlines())}", err=True)
    if "--json" in arguments:
        click.echo(json.dumps({"error": reason}))
    return status
