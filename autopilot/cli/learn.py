"""The command that learns from flight logs."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from autopilot.cli import options
from autopilot.errors import BadInput

if TYPE_CHECKING:
    from autopilot.drivers.learned_log import LearnedLog

SIGNATURE = "# Written by `autopilot learn`"


def _ours_or_new(_context: click.Context, _option: click.Parameter, path: Path | None) -> Path | None:
    """Refused before any work is done. A file of that name may be the only copy of a vehicle's settings."""
    if path:
        options.need_folder(path)
    if path and path.exists():
        try:
            if is_ours := path.is_file():  # opening a pipe would wait
                with path.open("rb") as file:
                    is_ours = file.read(len(SIGNATURE)) == SIGNATURE.encode()
        except OSError as error:
            raise BadInput(f"cannot write {path}: {error.strerror}") from error
        if not is_ours:
            raise BadInput(f"{path} exists and was not written by this command, so it will not be replaced")
    return path


written = partial(click.option, type=options.FILE, metavar="FILE", callback=_ours_or_new)


@click.command(short_help="Learn from flight logs.")
@click.argument("logs", nargs=-1, required=True, type=options.FILE, metavar="LOG...")
@written(
    "--params",
    help="Write the recommended parameters: FILE.params for QGroundControl, FILE.param for Mission Planner.",
)
@click.option("--thrust-curve", is_flag=True, help="Recommend a new thrust curve too. It changes the tuning.")
@written("--scenario", help="Write a scenario in which the simulator flies like this vehicle.")
@click.option("--forecast", is_flag=True, help="Check the model: foretell each second from the past only.")
@click.option("--save", is_flag=True, help="Add each log to its vehicle's knowledge, for the next flight.")
@options.name
@options.knowledge
@options.report
@options.as_json
def learn(
    logs: tuple[Path, ...],
    params: Path | None,
    thrust_curve: bool,
    scenario: Path | None,
    forecast: bool,
    save: bool,
    name: str | None,
    knowledge: Path | None,
    report: Path | None,
    as_json: bool,
) -> int:
    """Learn from flight logs (.ulg, .bin, .log, .tlog), or from folders of them."""
    from autopilot.cli import log_output, output
    from autopilot.drivers.fleet import compare_flights
    from autopilot.drivers.log_batch import read_logs
    from autopilot.drivers.log_saving import save_log
    from autopilot.drivers.shelf import Shelf
    from autopilot.telemetry.logs.files import find_logs

    if knowledge and not save:
        raise BadInput("--knowledge is for --save")
    if len(outputs := [path.resolve() for path in (params, scenario, report) if path]) > len(set(outputs)):
        raise BadInput("--params, --scenario and --report each need a file of their own")
    shelf, paths, note = Shelf.open(knowledge, name), find_logs(logs), log_output.note
    is_one = paths == list(logs[:1])
    learned, results, refusals = list["LearnedLog"](), list[dict[str, Any]](), list[str]()
    for path, log in zip(paths, output.progress(read_logs(paths, forecast), len(paths), "Learning")):
        results.append(result := {"log": str(path)})
        try:
            if isinstance(log, BadInput):
                raise log
            learned.append(log)
            result |= log.as_json(thrust_curve)
            if save:
                result["knowledge"] = str(save_log(log, shelf, note))
        except BadInput as error:
            if is_one:
                raise
            note(f"autopilot: {error}")
            result["error"] = str(error)
            refusals.append(str(error))

    histories, files = compare_flights(learned, name), dict[str, str]()
    if not as_json:
        for log in learned:
            log_output.print_log(log, thrust_curve)
        for history in histories:
            log_output.print_history(history)
    if report and learned:
        from autopilot.report.log_page import write_log_report

        write_log_report(report, learned, histories, refusals)
        files["report"] = str(report)
    if learned and (params or scenario):
        files |= _write_files(learned, name, params, scenario, thrust_curve)
    if as_json:
        vehicles = {"vehicles": [history.as_json() for history in histories]}
        output.print_json((results[0] if is_one else {"logs": results}) | vehicles | files)
    else:
        for kind, file in files.items():
            click.echo(f"{kind.capitalize()}: {file}")
    return 2 if refusals else 0


def _write_files(
    logs: list["LearnedLog"], name: str | None, params: Path | None, scenario: Path | None, thrust_curve: bool
) -> dict[str, str]:
    """From the last log, which is the vehicle as it is now."""
    from autopilot.drivers.fleet import vehicle_of
    from autopilot.report.parameter_file import parameter_lines

    if len({vehicle_of(log, name) for log in logs}) > 1:
        raise BadInput("these logs are of several vehicles, and --params and --scenario are for one")
    log, texts = logs[-1], {}
    if params:
        texts["params"] = params, parameter_lines(log, params.suffix, thrust_curve)
    if scenario:
        from autopilot.trials.likeness import scenario_lines

        texts["scenario"] = scenario, scenario_lines(log)
    for path, lines in texts.values():
        try:
            path.write_text("\n".join([f"{SIGNATURE} from {log.path.name!a}", *lines, ""]))
        except OSError as error:
            raise BadInput(f"cannot write {path}: {error.strerror}") from error
    return {kind: str(path) for kind, (path, _) in texts.items()}
