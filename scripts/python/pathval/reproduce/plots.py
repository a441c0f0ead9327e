# SPDX-License-Identifier: BSD-3-Clause
"""Draws an experiment, as SVG and PNG. Only this module needs matplotlib."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter, NullLocator

from . import catalogue, metrics
from .experiment import Experiment, Panel, Series
from .point import Point
from .run import Run

# Okabe and Ito's colours, which the colour-blind can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
MARKERS = "osD^v"
FAMILIES = ("epic", "opt", "icing", "symphony", "atomos")
DASHES = ("-", "--", ":", "-.")
PANEL_INCHES = (3.6, 3.3)
CROWDED_PANEL_INCHES = (4.8, 5.6)
PNG_DPI = 130


def _values(run: Run, panel: Panel, series: Series) -> list[float]:
    """Returns the heights of a series. A failed point is NaN, which leaves a gap in the line."""
    values = (panel.metric.of(run.outcomes[point]) for point in series.points.values())
    return [math.nan if value is None else value for value in values]


def _time_range(values: Sequence[float]) -> tuple[float, float]:
    """Returns axis limits at least a factor of ten apart, so that noise shows no trend."""
    known = [value for value in values if value > 0] or [100]
    low, high = min(known) / 1.3, max(known) * 1.3
    widening = math.sqrt(max(10 * low / high, 1))
    return low / widening, high * widening


def _mark_times(axis: Axis, low: float, high: float) -> None:
    steps = (1, 2, 5) if high / low < 1000 else (1,)
    axis.set_major_locator(LogLocator(subs=steps, numticks=20))
    axis.set_major_formatter(FuncFormatter(lambda ns, _: metrics.show_time(ns)))
    axis.set_minor_locator(LogLocator(subs=range(2, 10), numticks=20))
    axis.set_minor_formatter(NullFormatter())


def _look(label: str, index: int) -> tuple[str, str, str]:
    """Returns colour, marker and dashes.

    A protocol keeps them in all plots, in its family's colour.
    """
    if label not in catalogue.PROTOCOLS:
        return COLOURS[index % len(COLOURS)], MARKERS[index % len(MARKERS)], "-"
    family = label.split("-")[0]
    kin = [protocol for protocol in catalogue.PROTOCOLS if protocol.startswith(family)]
    rank = sorted(kin, key=lambda protocol: protocol not in catalogue.SYMMETRIC).index(label)
    return COLOURS[FAMILIES.index(family)], MARKERS[rank], DASHES[rank % len(DASHES)]


def _published(run: Run, experiment: Experiment, panel: Panel, point: Point) -> list[float]:
    return [
        figure.value
        for figure in run.plan.figures_of(experiment)
        if figure.plot and figure.metric == panel.metric
        if replace(figure.point, timed=point.timed) == point
    ]


def _draw_panel(axes: Axes, run: Run, experiment: Experiment, panel: Panel) -> dict[str, Line2D]:
    """Draws a panel's lines and published figures, and returns the legend's entries."""
    legend, heights = {}, []
    for index, series in enumerate(panel.series):
        colour, marker, dashes = _look(series.label, index)
        values = _values(run, panel, series)
        (legend[series.label],) = axes.plot(
            list(series.points), values, color=colour, marker=marker, linestyle=dashes, markersize=4
        )
        heights += values
        for x, point in series.points.items():
            for value in _published(run, experiment, panel, point):
                axes.plot(x, value, "*", color=colour, markersize=10, markerfacecolor="none")
                heights.append(value)

    axes.set_title(panel.title)
    axes.set_xlabel(experiment.x_label)
    if experiment.log_x:
        axes.set_xscale("log")
    axes.xaxis.set_minor_locator(NullLocator())
    xs = _spaced(panel.xs(), experiment.log_x)
    axes.set_xticks(xs, [experiment.show_x(x) for x in xs])
    if panel.metric.unit == "ns":
        axes.set_yscale("log")
        axes.set_ylim(*_time_range(heights))
        _mark_times(axes.yaxis, *axes.get_ylim())
        axes.set_ylabel("time (log scale)")
    else:
        if panel.metric != metrics.GOODPUT:  # whose lines all lie near the top
            axes.set_ylim(bottom=0)
        axes.set_ylabel(f"{panel.metric.label} ({panel.metric.unit})")
    axes.grid(color="0.9")
    return legend


def _spaced(xs: Sequence[float], log: bool) -> list[float]:
    """Returns the x values that are far enough apart for their labels."""
    places = [math.log(x) if log else x for x in xs]
    room = (places[-1] - places[0]) / 90
    kept = [0]
    for index, x in enumerate(xs):
        if places[index] - places[kept[-1]] > room * 3.2 * len(f"{x:g}"):
            kept.append(index)
    return [xs[index] for index in kept]


def _sweeps(run: Run, experiment: Experiment) -> Figure:
    """Draws an experiment whose x axis is a quantity, with a plot for each panel."""
    count = len(experiment.panels)
    columns = 2 if count == 4 else min(count, 3)
    rows = math.ceil(count / columns)
    crowded = any(len(panel.series) > len(COLOURS) for panel in experiment.panels)
    width, height = CROWDED_PANEL_INCHES if crowded else PANEL_INCHES
    figure = Figure(figsize=(width * columns + 2.2, height * rows + 0.6), layout="constrained")
    legend: dict[str, Line2D] = {}
    for index, panel in enumerate(experiment.panels, 1):
        axes = figure.add_subplot(rows, columns, index)
        legend |= _draw_panel(axes, run, experiment, panel)
    if any(line.get_marker() == "*" for axes in figure.axes for line in axes.lines):
        legend["published, in the colour\nof its line; report.md\nsays how it differs"] = Line2D(
            [], [], color="0.3", marker="*", markersize=10, markerfacecolor="none", linestyle=""
        )
    figure.axes[columns - 1].legend(
        legend.values(), legend, loc="upper left", bbox_to_anchor=(1.02, 1), frameon=False
    )
    figure.suptitle(_title(run, experiment))
    return figure


def _dots(run: Run, experiment: Experiment) -> Figure:
    """Draws a row of dots for each name. Bars would mislead, since the scale is logarithmic."""
    (panel,) = experiment.panels
    xs = panel.xs()
    figure = Figure(figsize=(7.6, 1.5 + 0.3 * len(xs)), layout="constrained")
    axes = figure.add_subplot()
    times = []
    for index, series in enumerate(panel.series):
        colour, marker, _ = _look(series.label, index)
        shift = 0.16 * (index - (len(panel.series) - 1) / 2)  # so that equal times both show
        rows = [xs.index(x) + shift for x in series.points]
        values = _values(run, panel, series)
        axes.plot(values, rows, marker, color=colour, markersize=5, label=series.label)
        times += values
    for row in range(0, len(xs), 2):
        axes.axhspan(row - 0.5, row + 0.5, color="0.95", linewidth=0, zorder=0)
    axes.set_yticks(range(len(xs)), [experiment.show_x(x) for x in xs])
    axes.set_ylim(len(xs) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
    axes.set_xscale("log")
    low, high = _time_range(times)
    # Out to the next power of ten if that is near, so that the outermost dots have a label.
    decade_below, decade_above = (
        10 ** math.floor(math.log10(low)),
        10 ** math.ceil(math.log10(high)),
    )
    axes.set_xlim(max(decade_below, low / 2), min(decade_above, high * 2))
    _mark_times(axes.xaxis, *axes.get_xlim())
    axes.set_xlabel(f"{panel.metric.label} on one core (log scale; left is faster)")
    axes.grid(axis="x", color="0.85")
    axes.legend(
        loc="lower center",
        bbox_to_anchor=(0.5, 1),
        ncol=len(panel.series),
        frameon=False,
        handletextpad=0,
        columnspacing=1,
    )
    figure.suptitle(_title(run, experiment))
    return figure


def _title(run: Run, experiment: Experiment) -> str:
    cpu, aes, sha = map(run.reported, ("cpu", "backend", "sha_backend"))
    failed = len(run.failures().keys() & experiment.points())
    missing = f" (failed points: {failed})" if failed else ""
    return f"{experiment.title}{missing}\n{cpu}, {aes} and {sha}, no NIC"


def draw(run: Run, experiment: Experiment, folder: Path) -> None:
    # Text stays text, which keeps an SVG small.
    with matplotlib.rc_context():
        matplotlib.rcdefaults()
        matplotlib.rc("svg", fonttype="none", hashsalt="pathval")
        matplotlib.rc("figure", titlesize=11)
        matplotlib.rc("axes", titlesize=10)
        figure = (_dots if experiment.x_names else _sweeps)(run, experiment)
        figure.savefig(folder / f"{experiment.name}.svg", metadata={"Date": None})
        figure.savefig(folder / f"{experiment.name}.png", dpi=PNG_DPI)
