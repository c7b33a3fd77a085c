"""Commands for a companion board: bundle, selftest and serve."""

import os
import time
from pathlib import Path
from typing import Any

import click

from autopilot.cli import cockpit, configuration, options
from autopilot.cli.vehicle import link_settings
from autopilot.errors import BadInput, FlightFailed
from deploy.boards import BOARDS

RETRY_RECORDING_S = 600.0  # the least length of a run whose recording has stopped


@click.command(short_help="Build an archive for a board with no internet.")
@click.option(
    "--board", type=click.Choice(list(BOARDS)), required=True, help="voxl2 is any 64-bit ARM board."
)
@options.as_json
def bundle(board: str, as_json: bool) -> None:
    """Build an archive, in this folder, that installs on a board with no internet."""
    from autopilot.cli import output
    from deploy.bundle import build
    from deploy.packages import BuildFailed

    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "autopilot-learner"
    try:
        archive = build(board, cache, Path.cwd(), output.notes.print)
    except (BuildFailed, OSError) as error:
        raise FlightFailed(str(error)) from error
    if as_json:
        output.print_json({"archive": str(archive), "bytes": archive.stat().st_size})
    else:
        click.echo(f"{archive}: {archive.stat().st_size / 1e6:.0f} MB")


@click.command(short_help="Check the kernels and the loop's rate on this computer.")
@click.option("--untimed", is_flag=True, help="Leave out the loop's rate, as under an emulator.")
@options.as_json
def selftest(untimed: bool, as_json: bool) -> int:
    """Check the kernels' results, and whether this computer keeps the loop's rate. It connects to nothing."""
    from autopilot.cli import output
    from autopilot.trials.selftest import run_selftest

    with output.working("Flying the simulator"):
        readings, figures = run_selftest(timed=not untimed)
    failed = [reading.name for reading in readings if not reading.passed]
    if as_json:
        output.print_json({"passed": not failed, "readings": [each._asdict() for each in readings]} | figures)
    else:
        for each in readings:
            value = "none" if each.value is None else f"{each.value:.3g}"
            click.echo(f"{'pass' if each.passed else 'FAIL'}  {each.name}: {value} (at most {each.most:g})")
        click.echo(f"Kernels that had to be compiled: {figures['compiled']}")
    if failed:
        click.echo(f"autopilot: the self-test failed: {'; '.join(failed)}", err=True)
    return int(bool(failed))


@click.command(short_help="Run as a board's service.", epilog=options.URL_FORMS)
@options.link
@configuration.option
@click.option(
    "--standby", is_flag=True, help="Let a paired pilot fly from the cockpit. Otherwise only watch."
)
@click.option(
    "--recordings-mb",
    type=click.IntRange(1, 10**9),
    default=2000,
    show_default=True,
    help="The oldest recordings are deleted to keep within this.",
)
@options.height("Of a take-off")
@options.site
@cockpit.options("Serve the cockpit's page.")
@cockpit.pilot_timeout
@options.controller
@options.excitation
@options.keeping
def serve(
    standby: bool,
    recordings_mb: int,
    height_m: float,
    site: Path | None,
    out: Path,
    **link: Any,
) -> None:
    """What a board's service runs. It never arms by itself, and never takes over a flight.

    It ends when its recording is large or has stopped, for the service to start it again. In standby that
    waits until the vehicle is disarmed.
    """
    from autopilot.cli.dashboard import stand_by
    from autopilot.drivers.archive import next_run
    from autopilot.drivers.live import LiveFlight
    from autopilot.mission.plan import check_take_off
    from autopilot.mission.site import load_site
    from autopilot.status import Phase

    page, shelf = cockpit.take(link), options.take_shelf(link)
    if standby and not page:
        raise BadInput("standby needs the cockpit")
    if not standby:
        link["pilot_timeout_s"] = None
    endpoint, settings, key = link_settings(site=load_site(site), watch_only=not standby, **link)
    if standby:
        check_take_off(settings.site, height_m)
    retry_s = time.monotonic() + RETRY_RECORDING_S

    def end_if_due() -> None:
        is_needed = standby and (flight.status.armed or flight.status.phase != Phase.IDLE)
        if not is_needed and (run.is_due or (flight.recording_stopped and time.monotonic() > retry_s)):
            flight.leave()

    # The port first: a second service has to fail before it deletes anything.
    with cockpit.opened(page, height_m=height_m, read_only=not standby) as line:
        run = next_run(out, recordings_mb * 10**6)
        with LiveFlight(
            endpoint,
            settings,
            run.folder,
            key,
            shelf,
            line,
            real_time=True,
            max_file_bytes=run.max_file_bytes,
        ) as flight:
            stand_by(flight, end_if_due)
    if flight.failure:
        raise FlightFailed(flight.failure)
