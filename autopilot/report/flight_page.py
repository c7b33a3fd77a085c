"""Writes a flight as one HTML file that needs nothing else."""

from os import PathLike
from typing import Any

from autopilot.drivers.trace import Trace
from autopilot.flight.tracking import SETTLE_S
from autopilot.mission.space import Space
from autopilot.report import flight_figures, summary
from autopilot.report.convergence import convergence_panels
from autopilot.report.drawing import house_style
from autopilot.report.flight_figures import Line
from autopilot.report.page import write_page
from autopilot.report.track import baseline_track, clock_zero_s, flown_track
from kernels.records import Floats


def write_flight_report(
    path: str | PathLike[str],
    result: dict[str, Any],
    series: dict[str, Floats],
    trace: Trace,
    baseline: tuple[dict[str, Any], dict[str, Floats]] | None = None,
) -> None:
    """`baseline` is the result and series of the same flight on the firmware's loop."""
    zero_s, flown = clock_zero_s(series, trace.events), flown_track(series, trace.events)
    other = (baseline[0], baseline_track(*baseline)) if baseline else None
    lines = [Line("Autopilot Learner", "ours", flown)]
    if other and len(other[1].time_s):
        lines.append(Line("Firmware's loop", "firmware", other[1]))
    has_path = bool(flown.on_path.any())
    time_label = "Time from the start of the path (s)" if has_path else "Time (s)"
    truths = {"hover_throttle": summary.finite(result.get("true_hover_throttle"))}
    with house_style():
        figures = _flight_figures(lines, time_label, trace.space) if len(flown.time_s) else None
        panels = convergence_panels(trace.history, zero_s, truths, "flight")
    write_page(
        path,
        "flight.html",
        simulated="position_m" in series,
        seed=result.get("seed"),
        failure=result.get("failure"),
        tiles=summary.headline(result, flown, other),
        lines=lines,
        has_path=has_path,
        scored=bool(flown.scored.any()),
        settle_s=SETTLE_S,
        figures=figures,
        panels=panels,
        estimates=summary.estimate_rows(result.get("estimates") or {}),
        events=summary.event_rows(trace.events, zero_s),
    )


def _flight_figures(lines: list[Line], time_label: str, space: Space | None) -> dict[str, Any]:
    stretches = flight_figures.around_hit(lines)
    return {
        "maps": flight_figures.maps(lines, space),
        "error": flight_figures.error_plot(lines, time_label),
        "height": flight_figures.height_plot(lines, time_label),
        "hit": flight_figures.hit_plot(stretches) if stretches else None,
        "peaks": [
            (line, summary.distance(error_m[time_s >= 0.0].max()))
            for line, time_s, error_m in stretches
            if time_s[-1] >= 0.0
        ],
    }
