"""Commands that talk to a vehicle: check, watch and fly."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from autopilot.cli import cockpit, configuration, options
from autopilot.errors import BadInput, FlightFailed
from autopilot.storage import kept_folder

if TYPE_CHECKING:
    from autopilot.link.transport import Endpoint
    from autopilot.mission.requests import Settings


@click.command(short_help="Say whether a vehicle and its link are safe to fly.", epilog=options.URL_FORMS)
@options.link
@configuration.option
@click.option("--fix", is_flag=True, help="Make the changes, while disarmed, and keep the old values.")
@click.option("--restore", is_flag=True, help="Put back the values from before --fix.")
@options.as_json
def check(fix: bool, restore: bool, as_json: bool, **link: Any) -> int:
    """Say whether this vehicle and link are safe to fly, and what to change."""
    from autopilot.cli import output
    from autopilot.drivers.check import Bench
    from autopilot.link.connection import Connection

    if fix and restore:
        raise BadInput("give --fix or --restore, not both")
    endpoint, settings, key = link_settings(watch_only=True, **link)
    with Connection(endpoint, settings, key) as connection, output.working(f"Checking {endpoint}"):
        bench = Bench(connection, settings, kept_folder("parameters"))
        changes = bench.fix() if fix else bench.restore() if restore else {}
        survey = bench.survey()
    if as_json:
        changed = {name: {"from": old, "to": new} for name, (old, new) in changes.items()}
        delay = survey.delay_s and survey.delay_s._asdict()
        output.print_json(asdict(survey) | {"delay_s": delay, "passed": survey.passed, "changed": changed})
    else:
        output.print_survey(survey, changes)
    return int(not (survey.passed or restore))


@click.command(short_help="Learn while someone else flies.", epilog=options.URL_FORMS)
@options.link
@configuration.option
@click.option(
    "--duration",
    "duration_s",
    type=options.Range(min=0),
    help="Stop after this many seconds.  [default: at Ctrl-C]",
)
@cockpit.options("Serve the cockpit's page, read-only.")
@options.keeping
@options.as_json
def watch(duration_s: float | None, out: Path, as_json: bool, **link: Any) -> None:
    """Learn and report live, while someone else flies. Sends no setpoints."""
    from autopilot.cli import output
    from autopilot.cli.dashboard import observe
    from autopilot.drivers.live import LiveFlight

    page, shelf = cockpit.take(link), options.take_shelf(link)
    endpoint, settings, key = link_settings(watch_only=True, **link)
    with (
        cockpit.opened(page, read_only=True) as line,
        LiveFlight(endpoint, settings, out, key, shelf, line) as flight,
    ):
        observe(flight, duration_s)
    if flight.failure:
        raise FlightFailed(flight.failure)
    result = {name: flight.result()[name] for name in ("estimates", "events", "recording")}
    if as_json:
        output.print_json(result)
    else:
        output.print_estimates(flight.status.estimates)
        output.print_files(result)


@click.command(short_help="Take off, fly a path or hand over to a pilot, and land.", epilog=options.URL_FORMS)
@options.link
@configuration.option
@click.option("--arm", is_flag=True, help="Arm the vehicle. Without this, wait for the pilot to.")
@click.option(
    "--path",
    "source",
    default="hover",
    show_default=True,
    metavar="FILE_OR_NAME",
    help="hover, figure8-slow, figure8-fast, wander, or a CSV file.",
)
@options.height("Of a named path or a cockpit's take-off")
@click.option(
    "--duration",
    "duration_s",
    type=float,
    default=40.0,
    show_default=True,
    help="Of a named path, in seconds.",
)
@options.site
@cockpit.options("Let a pilot fly from a web page, in place of a path, until Ctrl-C.")
@cockpit.pilot_timeout
@options.controller
@options.excitation
@options.keeping
@options.as_json
def fly(
    arm: bool,
    source: str,
    height_m: float,
    duration_s: float,
    site: Path | None,
    out: Path,
    as_json: bool,
    **link: Any,
) -> int:
    """Take off, learn, fly a path or hand over to a pilot, come back and land.

    Ctrl-C lands on the nearest clear spot.
    """
    from autopilot.cli import output
    from autopilot.cli.dashboard import attend, stand_by
    from autopilot.drivers.live import LiveFlight
    from autopilot.mission.paths import NAMED_PATHS, load_path
    from autopilot.mission.plan import check_take_off, plan_flight
    from autopilot.mission.site import load_site

    page, shelf = cockpit.take(link), options.take_shelf(link)
    if page and (flags := options.given("source", "duration_s")):
        raise BadInput(f"{flags[0]} does not go with --cockpit, where the pilot flies")
    if source not in NAMED_PATHS and options.given("height_m", "duration_s"):
        raise BadInput("--height and --duration are for named paths; a path file gives its own")
    endpoint, settings, key = link_settings(site=load_site(site), **link)
    if page:
        check_take_off(settings.site, height_m)
    else:
        requests = plan_flight(load_path(source, (0.0, 0.0, height_m), duration_s), settings.site, arm)
    with (
        cockpit.opened(page, height_m=height_m) as line,
        LiveFlight(endpoint, settings, out, key, shelf, line) as flight,
    ):
        if page:
            stand_by(flight)
        else:
            attend(flight, requests)
    return output.conclude(flight.result(), as_json, flight.status.vehicle is not None, may_idle=bool(page))


def link_settings(
    url: str, signing_key: Path | None, **values: Any
) -> "tuple[Endpoint, Settings, bytes | None]":
    from autopilot.link.signing_key import read_signing_key
    from autopilot.link.transport import Endpoint
    from autopilot.mission.requests import Settings

    endpoint = Endpoint.parse(url)
    return (
        endpoint,
        options.checked(Settings, values | {"baud": endpoint.baud}),
        read_signing_key(signing_key),
    )
