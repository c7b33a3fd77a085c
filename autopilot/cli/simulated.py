"""Commands that run the simulator: demo, sim and trial."""

import re
import signal
import threading
from functools import partial
from pathlib import Path
from typing import Any, Literal

import click

from autopilot.cli import cockpit, options
from autopilot.errors import BadInput

MAX_SEEDS = 1_000_000
SPEED = options.Range(0.1, 20.0)


@click.command(short_help="Fly the simulator once, and write a report. Start here.")
@click.option(
    "--out",
    type=options.FILE,
    default="demo",
    show_default=True,
    metavar="DIR",
    help="For the report and recording.",
)
@options.firmware
@click.option("--speed", type=SPEED, help="Times real time.  [default: 2, or 1 with --cockpit]")
@cockpit.options("Fly it yourself, from a web page, until Ctrl-C.")
@cockpit.pilot_timeout
@options.as_json
def demo(out: Path, firmware: str | None, speed: float | None, as_json: bool, **values: Any) -> int:
    """Fly the simulator over real UDP: take off, learn, meet wind and a hit, land, write a report."""
    from autopilot.cli import output
    from autopilot.cli.dashboard import attend, stand_by
    from autopilot.trials.demo import run_demo, run_playground

    if not (page := cockpit.take(values)):
        options.need_reports()
    output.notes.print("Starting the simulator. The first run compiles its kernels, which takes a while.")
    with cockpit.opened(page) as line:
        if line:
            result = run_playground(out, firmware or "px4", values | {"speed": speed or 1.0}, line, stand_by)
        else:
            result = run_demo(out, firmware or "px4", speed or 2.0, attend)
    return output.conclude(result, as_json, may_idle=bool(page))


@click.command(short_help="Serve the simulator over MAVLink.")
@click.argument("scenario", default="calm")
@click.option(
    "--url",
    default="udpout:127.0.0.1:14540",
    show_default=True,
    help="From the simulator's side: udpout:, udpin: or tcpin:HOST:PORT.",
)
@options.firmware
@click.option("--stock", is_flag=True, help="Factory parameters, not those that `check --fix` leaves.")
@click.option("--speed", type=SPEED, default=1.0, show_default=True, help="Times real time.")
@click.option(
    "--seed", type=click.IntRange(0, 2**31), default=0, help="Draws the gusts, the noise and a random world."
)
def sim(scenario: str, url: str, firmware: str | None, stock: bool, speed: float, seed: int) -> None:
    """Serve the simulator over MAVLink to any ground station or script, until Ctrl-C.

    SCENARIO is as for `trial`. The default, calm, has no wind.
    """
    from autopilot.trials.scenario import load_scenario
    from sim import compile_kernels
    from sim.server import Server

    world = load_scenario(scenario, seed, **_given(firmware=firmware, stock=stock))
    try:
        server = Server(world, seed, url, speed, mission_height_m=world.mission.height_m)
    except ValueError as error:
        raise BadInput(str(error)) from error
    with server:
        compile_kernels()
        stop = threading.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: stop.set())
        click.echo(
            f"Simulating {world.firmware} on a {world.vehicle.frame} at {url}. Ctrl-C stops.", err=True
        )
        server.run(stop)


@click.command(short_help="Fly a scenario for many seeds, faster than real time.")
@click.argument("scenario")
@click.option(
    "--seeds", default="0:1", show_default=True, metavar="A:B", help="Seeds A to B-1, or a single one."
)
@options.controller
@options.firmware
@options.excitation
@click.option("--guard/--no-guard", default=True, help="Without it, to see what it prevents.")
@options.report
@options.as_json
def trial(
    scenario: str,
    seeds: str,
    controller: Literal["learned", "firmware"],
    firmware: str | None,
    excitation: bool,
    guard: bool,
    report: Path | None,
    as_json: bool,
) -> int:
    """Fly a scenario in lockstep, on all cores, and judge it on the simulator's truth.

    SCENARIO is a TOML file, or calm, hover, figure8-slow, figure8-fast, wander, demo, playground or bad-link,
    or one that each seed draws anew: random, ram, hit, weak-motor or landing.
    """
    from autopilot.cli import output
    from autopilot.trials.campaign import run_seeds
    from autopilot.trials.scenario import load_scenario

    numbers, changes = _seeds(seeds), _given(firmware=firmware)
    if report and len(numbers) > 1:
        raise BadInput("--report needs a single seed")
    load_scenario(scenario, numbers[0], **changes).plan()  # refuses bad input before any worker starts
    results = run_seeds(partial(_fly_seed, scenario, changes, controller, excitation, guard, report), numbers)
    flights = list(output.progress(results, len(numbers), "Flying"))
    if as_json:
        output.print_json({"flights": flights})
    else:
        output.print_flights(flights)
    return int(any(flight["outcome"] != "landed" for flight in flights))


def _fly_seed(
    source: str,
    changes: dict[str, Any],
    controller: Literal["learned", "firmware"],
    excitation: bool,
    guard: bool,
    report: Path | None,
    seed: int,
) -> dict[str, Any]:
    from autopilot.trials.lockstep import run_trial
    from autopilot.trials.scenario import load_scenario

    flown = run_trial(load_scenario(source, seed, **changes), seed, controller, excitation, guard=guard)
    if report:
        from autopilot.report.flight_page import write_flight_report

        write_flight_report(report, flown.result, flown.series, flown.trace)
    return flown.result


def _seeds(text: str) -> range:
    if match := re.fullmatch(r"(\d{1,9})(?::(\d{1,9}))?", text):
        seeds = range(int(match[1]), int(match[2] or int(match[1]) + 1))
        if 0 < len(seeds) <= MAX_SEEDS:
            return seeds
    raise BadInput(f"--seeds {text}: expected A:B, with A below B and at most {MAX_SEEDS:,} seeds")


def _given(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value}
