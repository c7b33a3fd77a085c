"""Figures of where the vehicle flew, against where it was asked to."""

from typing import NamedTuple

import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.patches import Polygon, Rectangle

from autopilot.mission.plane import distances_m
from autopilot.mission.space import Space
from autopilot.report.drawing import COLOURS, DASHES, MAX_LINE_POINTS, canvas, envelope, every_nth, inline_svg
from autopilot.report.track import Mask, Track
from kernels.records import Floats

MAX_MAP_POINTS = 12_000  # laps overlap, so a map needs far more than a time plot
MIN_MAP_SPAN_M = 1.0  # or a hover's noise would fill the map
BEFORE_HIT_S, AFTER_HIT_S = 1.5, 5.0
NEIGHBOURHOOD_M = 8.0
WIDE_PX, NARROW_PX = 620, 340  # text in a wide figure would shrink to nothing on a phone


class Line(NamedTuple):
    label: str
    role: str  # a key of COLOURS, and a class in the page's style sheet
    track: Track


class Plot(NamedTuple):
    wide: Markup
    narrow: Markup


def maps(lines: list[Line], space: Space | None) -> list[tuple[Line, Markup]]:
    """One map for each flight, all to the same scale."""
    shown = [(line, _mapped_rows(line.track)) for line in lines]
    points_m = np.vstack(
        [each[rows, :2] for line, rows in shown for each in (line.track.position_m, line.track.target_m)]
    )
    points_m = points_m[np.isfinite(points_m).all(axis=1)]
    drawn = []
    for line, rows in shown:
        figure, axes = canvas(300 if len(lines) > 1 else 440, 440, "East (m)", "North (m)")
        track, kept = line.track, np.flatnonzero(rows)
        kept = kept[every_nth(len(kept), MAX_MAP_POINTS)]
        # A band, not dashes: laps would fill in each other's gaps.
        axes.plot(track.target_m[kept, 1], track.target_m[kept, 0], color=COLOURS["reference"], lw=7)
        axes.plot(track.position_m[kept, 1], track.position_m[kept, 0], color=COLOURS[line.role], lw=1.5)
        if track.hit_s is not None and track.time_s[kept[0]] <= track.hit_s <= track.time_s[kept[-1]]:
            north_m, east_m, _ = track.position_m[np.searchsorted(track.time_s, track.hit_s)]
            axes.plot(east_m, north_m, "o", color=COLOURS["ink"], mfc="none", ms=11, mew=1.5)
        if len(points_m):
            _frame_to_scale(axes, _with_neighbours(points_m, space) if space else points_m)
        if space:
            _draw_space(axes, space)
        drawn.append((line, inline_svg(figure, f"map-{line.role}", f"{line.label}: the flight from above")))
    return drawn


def error_plot(lines: list[Line], time_label: str) -> Plot:
    def draw(width_px: int, height_px: int) -> Markup:
        figure, axes = canvas(width_px, height_px, time_label, "Error (m)")
        for line in reversed(lines):
            track, rows = line.track, line.track.aloft
            axes.plot(*envelope(track.time_s[rows], track.error_m[rows]), color=COLOURS[line.role])
        top_m = axes.get_ylim()[1]
        # Room below zero for the authority strip.
        axes.set_yticks([tick for tick in axes.get_yticks() if 0.0 <= tick <= top_m])
        axes.set_ylim(-0.1 * top_m, top_m)
        flown = lines[0].track
        if len(scored_s := flown.time_s[flown.scored]):
            axes.axvspan(scored_s[0], scored_s[-1], ymin=1 / 11, color=COLOURS["shade"], lw=0, zorder=0)
        _mark_authority(axes, flown, -0.085 * top_m, -0.03 * top_m)
        _mark_hit(axes, flown.hit_s)
        return inline_svg(figure, f"error-{width_px}", "Distance from the reference over time")

    return Plot(draw(WIDE_PX, 460), draw(NARROW_PX, 280))


def height_plot(lines: list[Line], time_label: str) -> Plot:
    def draw(width_px: int) -> Markup:
        figure, axes = canvas(width_px, 260, time_label, "Height (m)")
        for line in reversed(lines):
            axes.plot(*envelope(line.track.time_s, -line.track.position_m[:, 2]), color=COLOURS[line.role])
        flown = lines[0].track
        axes.plot(*envelope(flown.time_s, -flown.target_m[:, 2]), color=COLOURS["ink"], lw=0.9, ls=DASHES)
        axes.margins(y=0.12)
        _mark_hit(axes, flown.hit_s)
        return inline_svg(figure, f"height-{width_px}", "Height over time")

    return Plot(draw(WIDE_PX), draw(NARROW_PX))


def around_hit(lines: list[Line]) -> list[tuple[Line, Floats, Floats]]:
    """Each flight's time from its own hit, and its error. Empty if ours has nothing to show."""
    stretches = []
    for line in lines:
        track = line.track
        hit_s = lines[0].track.hit_s if track.hit_s is None else track.hit_s
        if hit_s is not None and (rows := track.between(hit_s - BEFORE_HIT_S, hit_s + AFTER_HIT_S)).any():
            stretches.append((line, track.time_s[rows] - hit_s, track.error_m[rows]))
        elif line is lines[0]:
            break
    return stretches


def hit_plot(stretches: list[tuple[Line, Floats, Floats]]) -> Plot:
    def draw(width_px: int) -> Markup:
        figure, axes = canvas(width_px, 260, "Time from the hit (s)", "Error (m)")
        for line, time_s, error_m in reversed(stretches):
            axes.plot(time_s, error_m, color=COLOURS[line.role], lw=2.2)
        axes.set_ylim(bottom=0.0)
        _mark_hit(axes, 0.0)
        return inline_svg(figure, f"hit-{width_px}", "Distance from the reference around the hit")

    return Plot(draw(WIDE_PX), draw(NARROW_PX))


def _mapped_rows(track: Track) -> Mask:
    return track.on_path if track.on_path.any() else np.ones_like(track.on_path)


def _with_neighbours(points_m: Floats, space: Space) -> Floats:
    """With room around them, if that brings a fence or an obstacle into view."""
    low_m, high_m = points_m.min(axis=0) - NEIGHBOURHOOD_M, points_m.max(axis=0) + NEIGHBOURHOOD_M
    boxes_m, edges = space.boxes_m[:, :, :2], space.edges
    has_box = ((boxes_m[:, 0] < high_m) & (boxes_m[:, 1] > low_m)).all(axis=1).any()
    some_m = points_m[every_nth(len(points_m), MAX_LINE_POINTS)]
    has_fence = (distances_m(some_m, edges.starts_m, edges.ends_m) < NEIGHBOURHOOD_M).any()
    return np.vstack((low_m, high_m)) if has_box or has_fence else points_m


def _draw_space(axes: Axes, space: Space) -> None:
    for zone in space.zones:
        axes.add_patch(Polygon(zone.corners_m[:, ::-1], fill=False, color=COLOURS["ink"], lw=1, ls="--"))
    for (south_m, west_m, _), (north_m, east_m, _) in space.boxes_m:
        axes.add_patch(
            Rectangle((west_m, south_m), east_m - west_m, north_m - south_m, color=COLOURS["ink"], alpha=0.6)
        )


def _frame_to_scale(axes: Axes, points_m: Floats) -> None:
    """Fills the axes, with a metre as long to the north as to the east."""
    low_m, high_m = points_m.min(axis=0), points_m.max(axis=0)
    size_px = np.array([axes.bbox.height, axes.bbox.width])
    half_m = 0.54 * size_px * (np.maximum(high_m - low_m, MIN_MAP_SPAN_M) / size_px).max()
    middle_m = (low_m + high_m) / 2
    axes.set_ylim(middle_m[0] - half_m[0], middle_m[0] + half_m[0])
    axes.set_xlim(middle_m[1] - half_m[1], middle_m[1] + half_m[1])


def _mark_authority(axes: Axes, track: Track, bottom: float, top: float) -> None:
    rows = every_nth(len(track.time_s), MAX_LINE_POINTS)
    time_s, learned = track.time_s[rows], track.learned[rows]
    starts = np.union1d([0], np.flatnonzero(learned[1:] != learned[:-1]) + 1)
    widths_s = np.diff(time_s[starts], append=time_s[-1])
    axes.broken_barh(
        list(zip(time_s[starts], widths_s)),
        (bottom, top - bottom),
        facecolors=[COLOURS["ours" if learned[row] else "firmware"] for row in starts],
        lw=0,
    )


def _mark_hit(axes: Axes, hit_s: float | None) -> None:
    start_s, end_s = axes.get_xlim()
    if hit_s is not None and start_s <= hit_s <= end_s:
        axes.axvline(hit_s, color=COLOURS["ink"], lw=0.8, ls=":")
        axes.annotate(
            "hit",
            (hit_s, 1.0),
            xycoords=("data", "axes fraction"),
            xytext=(-5, -11),
            textcoords="offset points",
            ha="right",
        )
