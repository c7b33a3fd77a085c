"""The command that fits a table."""

from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from autopilot.cli import options
from autopilot.errors import BadInput

METHOD_OPTIONS = {
    "exact": (),
    "ridge": ("ridge",),
    "descent": ("rate", "steps", "standardise"),
    "grid": ("grid",),
}
MAX_STEPS = 10**9
PLOT_SUFFIXES = (".png", ".svg", ".pdf")


@click.command(short_help="Fit a line or a polynomial to a CSV table.")
@click.argument("table", type=options.FILE)
@click.option("--target", required=True, metavar="COLUMN", help="The column to predict.")
@click.option(
    "--feature",
    "features",
    multiple=True,
    metavar="COLUMN",
    help="A column to predict from; may be repeated.  [default: all others that hold numbers]",
)
@click.option("--degree", type=int, metavar="N", help="1 to 20.  [default: chosen on held-out rows]")
@click.option(
    "--method",
    type=click.Choice(list(METHOD_OPTIONS)),
    default="exact",
    show_default=True,
    help="exact is least squares.",
)
@click.option("--ridge", type=float, default=1.0, show_default=True, help="ridge: the penalty.")
@click.option("--rate", type=float, help="descent: the learning rate.  [default: one that cannot diverge]")
@click.option(
    "--steps",
    type=click.IntRange(1, MAX_STEPS),
    default=100_000,
    show_default=True,
    help="descent: the most steps.",
)
@click.option("--standardise/--no-standardise", default=True, help="descent: whether to scale the columns.")
@click.option(
    "--grid",
    type=(float, float, int),
    default=(-1000.0, 0.2, 10_000),
    show_default=True,
    metavar="START STEP COUNT",
    help="grid: the values of every parameter.",
)
@click.option(
    "--decimal", type=click.Choice(["point", "comma"]), help="The decimal mark, if thousands are grouped."
)
@click.option("--plot", type=options.FILE, metavar="FILE", help="Draw the fit, as .png, .svg or .pdf.")
@options.as_json
def fit(
    table: Path,
    target: str,
    features: tuple[str, ...],
    decimal: str | None,
    plot: Path | None,
    as_json: bool,
    **settings: Any,
) -> None:
    """Fit a line or a polynomial to a CSV table of up to 20 MB, and judge its degree."""
    given = click.get_current_context().get_parameter_source
    for method, names in METHOD_OPTIONS.items():
        for name in names:
            if method != settings["method"] and given(name) == ParameterSource.COMMANDLINE:
                raise BadInput(f"--{name} is for --method {method}")
    if plot and plot.suffix.lower() not in PLOT_SUFFIXES:
        raise BadInput(f"--plot {plot}: the name must end in one of {', '.join(PLOT_SUFFIXES)}")

    from autopilot.cli import output
    from autopilot.mission.samples import read_samples
    from autopilot.report.table_fit import Method, fit_table

    samples = read_samples(table, target, features, {"point": ".", "comma": ","}.get(decimal or ""))
    with output.working("Fitting"):
        fitted = fit_table(samples, Method(**settings))
    if plot:
        from autopilot.report.fit_plot import write_fit_plot

        write_fit_plot(plot, fitted)
    for warning in fitted.warnings():
        click.echo(f"autopilot: {warning}", err=True)
    if as_json:
        output.print_json(fitted.as_json())
    else:
        click.echo(fitted.as_text())
