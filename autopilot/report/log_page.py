"""What logs have taught, as one HTML file."""

from collections.abc import Sequence
from os import PathLike
from typing import Any

import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes

from autopilot.drivers.fleet import History
from autopilot.drivers.learned_log import LearnedLog
from autopilot.report import log_tables, summary
from autopilot.report.convergence import Panel, convergence_panels
from autopilot.report.drawing import (
    COLOURS,
    DASHES,
    MAX_LINE_POINTS,
    canvas,
    every_nth,
    house_style,
    inline_svg,
)
from autopilot.report.page import write_page
from autopilot.status import estimates_json
from autopilot.telemetry.logs.series import Series
from kernels.records import Floats

MAX_DETAILED_LOGS = 5  # with more, the learner's course through each would take longer to draw than to learn
MAX_GAP_S = 5.0  # a line is not drawn across a longer one
FAULTS = ("impact", "thrust_loss", "motor_fault", "upset", "payload_change")
WIDTH_PX, HEIGHT_PX = 560, 200


def write_log_report(
    path: str | PathLike[str],
    logs: Sequence[LearnedLog],
    histories: Sequence[History] = (),
    refusals: Sequence[str] = (),
) -> None:
    with house_style():
        sections = [
            _section(log, f"log{number}", len(logs) <= MAX_DETAILED_LOGS) for number, log in enumerate(logs)
        ]
        vehicles = [
            {
                "history": history,
                "table": log_tables.flights(history),
                "panels": _trends(history, f"vehicle{number}"),
            }
            for number, history in enumerate(histories)
        ]
    write_page(path, "logs.html", sections=sections, vehicles=vehicles, refusals=refusals)


def _section(log: LearnedLog, name: str, is_detailed: bool) -> dict[str, Any]:
    course = log.course
    plots = [
        Panel(
            "Height from the start of the flight (m)",
            _over_time(log, f"{name}-height", course.times_s, course.height_m),
            None,
        ),
        Panel("Throttle", _over_time(log, f"{name}-throttle", course.times_s, course.throttle), None),
    ]
    if wind := log.wind:
        some = every_nth(len(wind.times_s), MAX_LINE_POINTS)
        plots += [
            Panel(
                f"Wind towards {way} (m/s)",
                _over_time(log, f"{name}-{way}", wind.times_s[some], *bounds),
                None,
            )
            for way, bounds in zip(("north", "east"), wind.bounds_mps[:, some].transpose(2, 0, 1))
        ]
    return {
        "log": log,
        "outline": log_tables.outline(log),
        "estimates": summary.estimate_rows(estimates_json(log.estimates), log.needs)
        + [summary.EstimateRow(*row) for row in log_tables.motor_rows(log)],
        "events": summary.event_rows(log.events, log.start_s),
        "parameters": log_tables.parameters(log),
        "forecast": log.forecast_rms_mps2 and log_tables.forecast(log.forecast_rms_mps2),
        "plots": plots,
        "panels": convergence_panels(log.history, log.start_s, {}, name) if is_detailed else [],
    }


def _over_time(log: LearnedLog, name: str, times_s: Floats, *lines: Floats) -> Markup:
    """A line, or a line and its interval, with the flights shaded and the faults marked."""
    figure, axes = canvas(WIDTH_PX, HEIGHT_PX, "Time (s)")
    steps_s = np.diff(times_s)
    gaps = np.flatnonzero(steps_s > max(MAX_GAP_S, 3.0 * Series(times_s, times_s).interval_s)) + 1
    _draw(axes, *(np.insert(values, gaps, np.nan) for values in (times_s - log.start_s, *lines)))
    spans_s = [(flight.start_s - log.start_s, flight.end_s - flight.start_s) for flight in log.flights]
    across = axes.get_xaxis_transform()
    axes.broken_barh(spans_s, (0, 1), transform=across, color=COLOURS["shade"], zorder=0)
    faults_s = [event.time_s - log.start_s for event in log.events if event.kind in FAULTS][
        : summary.MAX_EVENTS
    ]
    axes.vlines(faults_s, 0, 1, transform=across, color=COLOURS["ink"], lw=0.9, linestyles=DASHES)
    axes.set_xlim(*log.course.times_s[[0, -1]] - log.start_s)
    return inline_svg(figure, name, f"{name.partition('-')[2]} over time")


def _trends(history: History, name: str) -> list[Panel]:
    panels = []
    for number, (title, known) in enumerate(history.series().items()):
        figure, axes = canvas(260, 170, "Flight")
        flights, estimates = zip(*known)
        _draw(axes, np.array(flights), *np.transpose(estimates), marker="o")
        axes.set_xlim(0.7, len(history.flights) + 0.3)
        axes.locator_params(axis="x", integer=True)
        panels.append(Panel(title, inline_svg(figure, f"{name}-{number}", f"{title} by flight"), None))
    return panels


def _draw(axes: Axes, x: Floats, values: Floats, *bounds: Floats, marker: str = "") -> None:
    if bounds:
        axes.fill_between(x, bounds[0], bounds[1], color=COLOURS["ours"], alpha=0.16, lw=0)
    axes.plot(x, values, color=COLOURS["ours"], lw=1.3, marker=marker, ms=4)
