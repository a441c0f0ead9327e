# SPDX-License-Identifier: BSD-3-Clause
"""Draws an experiment, as SVG, PNG and PDF. Only this module needs matplotlib."""

import io
import math
import re
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter, NullLocator

from . import looks, metrics
from .estimate import Estimate
from .experiment import Experiment, Panel, Series
from .looks import Look
from .metrics import Metric
from .run import Run

PANEL_INCHES = (3.6, 3.3)
CROWDED_PANEL_INCHES = (4.8, 5.6)
CROWD = 7  # series
LEGEND_INCHES, LEGEND_ROWS_PER_INCH = 2.6, 4.5
MARKER_SIZE, PUBLISHED_SIZE = 5, 11
# No file has a date, so the same run gives the same bytes.
FORMATS: Mapping[str, dict[str, Any]] = {
    "svg": {"metadata": {"Date": None}},
    "png": {"dpi": 130},
    "pdf": {"metadata": {"CreationDate": None}},
}
# Indentation, rotations by nothing and unused names, which together are a third of an SVG.
SVG_PADDING = re.compile(rb'(?m)^ +(?=<)| transform="rotate\(-0 [^"]*"| id="(text|patch)_\d+"')


@dataclass(frozen=True)
class _Drawing:
    run: Run
    experiment: Experiment
    looks: Mapping[str, Look]
    titles: bool
    published: bool

    def estimates(self, panel: Panel, series: Series) -> list[Estimate]:
        """A point with no finite figure gets NaN, which leaves a gap."""
        found = (
            self.run.estimate(self.experiment.metric_at(panel, x), point)
            for x, point in series.points.items()
        )
        return [e if e and math.isfinite(e.median) else Estimate(math.nan, None) for e in found]

    def figures(self, panel: Panel, series: Series) -> Iterator[tuple[float, float]]:
        """Yields the place and value of each published figure that belongs to a series."""
        for figure in self.run.plan.figures_of(self.experiment) if self.published else ():
            if figure.plot and figure.metric == panel.metric:
                for x, point in series.points.items():
                    if replace(figure.point, timed=point.timed) == point:
                        yield x, figure.value


def _draw_series(
    axes: Axes, places: Sequence[float], estimates: Sequence[Estimate], look: Look, across: bool
) -> tuple[Line2D, list[float]]:
    """Draws medians and intervals, upright or across. Returns the line and all values drawn."""

    def plot(at: Sequence[float], values: Sequence[float], **style: Any) -> Line2D:
        return axes.plot(*((values, at) if across else (at, values)), **style)[0]

    values = [estimate.median for estimate in estimates]
    line = plot(places, values, **look, markersize=MARKER_SIZE, zorder=3)
    for place, estimate in zip(places, estimates, strict=True):
        if estimate.interval and estimate.interval[0] < estimate.interval[1] < math.inf:
            cap = {"marker": "|" if across else "_", "markersize": 4, "markeredgewidth": 0.7}
            plot([place] * 2, estimate.interval, color=look["color"], linewidth=0.7, **cap)
            values += estimate.interval
    return line, values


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


def _value_axis(
    axes: Axes, which: str, metric: Metric, values: Sequence[float], parts: bool = False
) -> str:
    """Scales the x or y axis for these values of a metric, and returns its label."""
    if metric.unit == "ns" and not parts:
        limits = _time_range(values)
        axes.set(**{f"{which}scale": "log", f"{which}lim": limits})
        _mark_times(getattr(axes, f"{which}axis"), *limits)
        return f"{metric.label} (log scale)"
    if metric != metrics.GOODPUT:  # whose lines all lie near the top
        top = max((value for value in values if value > 0), default=1)
        axes.set(**{f"{which}lim": (0, 1.06 * top)})
    return f"{metric.label} ({metric.unit})" if metric.unit else metric.label


def _name(axes: Axes, drawing: _Drawing, panel: Panel, label: str) -> str:
    """Titles a panel, or else returns an axis label that tells it from the other panels."""
    panels = drawing.experiment.panels
    if len(panels) > 1 and drawing.titles:
        axes.set_title(panel.title)
    elif len(panels) > 1 and panel.title.lower() not in label:
        return f"{panel.title}:\n{label}"
    return label


def _short(x: float) -> str:
    return f"{x / 1e6:g}M" if x >= 1e6 else f"{x / 1e3:g}k" if x >= 1e4 else f"{x:g}"


def _spaced(xs: Sequence[float], log: bool) -> list[float]:
    """Returns the x values that are far enough apart for their labels."""
    places = [math.log(x) if log else x for x in xs]
    room = (places[-1] - places[0]) / 90
    kept = [0]
    for index, x in enumerate(xs):
        if places[index] - places[kept[-1]] > room * 3.2 * len(_short(x)):
            kept.append(index)
    return [xs[index] for index in kept]


def _draw_lines(axes: Axes, drawing: _Drawing, panel: Panel) -> dict[str, Line2D]:
    """Draws a panel's lines and published figures, and returns the legend's entries."""
    experiment, legend, heights = drawing.experiment, {}, []
    for series in panel.series:
        look = drawing.looks[series.label]
        estimates = drawing.estimates(panel, series)
        legend[series.label], values = _draw_series(axes, [*series.points], estimates, look, False)
        heights += values
        for x, value in drawing.figures(panel, series):
            hollow = {**look, "linestyle": "", "fillstyle": "none", "markeredgewidth": 0.8}
            name = f"{series.label}, published"
            (legend[name],) = axes.plot(x, value, **hollow, markersize=PUBLISHED_SIZE)
            heights.append(value)
    if experiment.log_x:
        axes.set_xscale("log")
    axes.xaxis.set_minor_locator(NullLocator())
    xs = _spaced(panel.xs(), experiment.log_x)
    axes.set_xticks(xs, [*map(_short, xs)])
    axes.set_xlabel(experiment.x_label)
    axes.set_ylabel(_name(axes, drawing, panel, _value_axis(axes, "y", panel.metric, heights)))
    axes.grid(color="0.9")
    return legend


def _lines(drawing: _Drawing) -> Figure:
    """Draws an experiment whose x axis is a quantity, with a plot for each panel."""
    panels = drawing.experiment.panels
    columns = 2 if len(panels) == 4 else min(len(panels), 3)
    rows = math.ceil(len(panels) / columns)
    crowded = any(len(panel.series) > CROWD for panel in panels)
    width, height = CROWDED_PANEL_INCHES if crowded else PANEL_INCHES
    figure = Figure(figsize=(width * columns, height * rows + 0.6), layout="constrained")
    legend: dict[str, Line2D] = {}
    for index, panel in enumerate(panels, 1):
        legend |= _draw_lines(figure.add_subplot(rows, columns, index), drawing, panel)
    names = sorted(legend, key=lambda name: name not in drawing.looks)
    legend_columns = math.ceil(len(names) / (LEGEND_ROWS_PER_INCH * height))
    figure.set_figwidth(width * columns + LEGEND_INCHES * legend_columns)
    figure.axes[columns - 1].legend(
        [legend[name] for name in names],
        names,
        loc="upper left",
        bbox_to_anchor=(1.02, 1),
        frameon=False,
        handlelength=3.5,
        fontsize=9,
        ncol=legend_columns,
    )
    return figure


def _draw_dots(axes: Axes, drawing: _Drawing, panel: Panel, legend: bool) -> None:
    """Draws a row of dots for each name. Bars would mislead on a logarithmic scale."""
    xs, lines, widths = panel.xs(), [], []
    for index, series in enumerate(panel.series):
        shift = 0.9 * ((index + 0.5) / len(panel.series) - 0.5)  # so that equal values both show
        rows = [xs.index(x) + shift for x in series.points]
        look = {**drawing.looks[series.label], "linestyle": ""}
        line, values = _draw_series(axes, rows, drawing.estimates(panel, series), look, True)
        lines.append(line)
        widths += values
    for row in range(0, len(xs), 2):
        axes.axhspan(row - 0.5, row + 0.5, color="0.95", linewidth=0, zorder=0)
    axes.set_yticks(range(len(xs)), [drawing.experiment.show_x(x) for x in xs])
    axes.set_ylim(len(xs) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
    label = _value_axis(axes, "x", panel.metric, widths, drawing.experiment.parts)
    axes.set_xlabel(_name(axes, drawing, panel, label))
    axes.grid(axis="x", color="0.85")
    if legend:
        labels = [series.label for series in panel.series]
        axes.legend(lines, labels, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)


def _dots(drawing: _Drawing) -> Figure:
    """Draws an experiment whose x axis has names, with its panels one below the other."""
    panels = drawing.experiment.panels
    heights = [0.9 + max(len(p.xs()), 3) * max(0.075 * len(p.series), 0.3) for p in panels]
    figure = Figure(figsize=(8.6, 0.6 + sum(heights)), layout="constrained")
    places = figure.add_gridspec(len(panels), height_ratios=heights)
    named: list[str] = []
    for index, panel in enumerate(panels):
        labels = [series.label for series in panel.series]
        _draw_dots(figure.add_subplot(places[index]), drawing, panel, labels != named)
        named = labels
    return figure


def _shade(metric: Metric, value: float, values: Sequence[float]) -> float:
    """Returns how dark a cell is, from 0 to 1: the higher a percentage or the shorter a time."""
    if metric.unit != "ns":
        return value / 100
    low, high = _time_range(values)
    return 0 if math.isinf(value) else math.log(high / max(value, low)) / math.log(high / low)


def _draw_cells(axes: Axes, drawing: _Drawing, panel: Panel) -> None:
    """Writes each median into a shaded cell. A dash stands for no figure."""
    xs, metric, medians = panel.xs(), panel.metric, {}
    alike = (other for other in drawing.experiment.panels if other.metric.unit == metric.unit)
    scale = [e.median for p in alike for s in p.series for e in drawing.estimates(p, s)]
    for row, series in enumerate(panel.series):
        for x, point in series.points.items():
            if found := drawing.run.estimate(metric, point):
                medians[xs.index(x), row] = found.median
            else:
                word = "failed" if drawing.run.outcomes[point].error else "\N{EN DASH}"
                axes.text(xs.index(x), row, word, ha="center", va="center", size=8)
    for (column, row), median in medians.items():
        shade = _shade(metric, median, scale)
        if shade > 0:
            corner = (column - 0.47, row - 0.45)
            grey = str(0.9 - 0.65 * shade)
            axes.add_artist(Rectangle(corner, 0.94, 0.9, facecolor=grey, clip_on=False))
        color = "white" if shade > 0.6 else "black" if shade > 0 else "0.4"
        text = metric.show(float(f"{median:.2g}") if metric.unit == "ns" else median)
        axes.text(column, row, text, ha="center", va="center", size=8, color=color)
    axes.set(xlim=(-0.5, len(xs) - 0.5), ylim=(len(panel.series) - 0.5, -0.5), frame_on=False)
    axes.set_xticks(range(len(xs)), [drawing.experiment.show_x(x) for x in xs], size=8.5)
    axes.set_yticks(range(len(panel.series)), [series.label for series in panel.series], size=9)
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    axes.set_xlabel(panel.title.lower())


def _grids(drawing: _Drawing) -> Figure:
    """Draws each panel as a shaded table, side by side."""
    panels = drawing.experiment.panels
    width, rows = sum(0.55 * len(panel.xs()) for panel in panels), len(panels[0].series)
    figure = Figure(figsize=(1.5 + width, 1.1 + 0.25 * rows), layout="constrained")
    places = figure.add_gridspec(1, len(panels), wspace=0.06)
    for index, panel in enumerate(panels):
        axes = figure.add_subplot(places[index])
        _draw_cells(axes, drawing, panel)
        axes.tick_params(labelleft=index == 0)
    return figure


def _title(run: Run, experiment: Experiment, inches: float) -> str:
    failed = len(run.failures().keys() & experiment.points())
    missing = f" (failed points: {failed})" if failed else ""
    cpu, aes, sha = map(run.reported, ("cpu", "backend", "sha_backend"))
    where = "simulated" if experiment.simulated else f"{cpu}, {aes} and {sha}, no NIC"
    method = run.method(experiment.points(), "seed" if experiment.simulated else "run")
    if experiment.grid and "intervals" in method:
        method += " in the report"
    lines = [f"{experiment.title}{missing}", "; ".join(filter(None, [where, method]))]
    return "\n".join(textwrap.fill(line, int(12.5 * inches)) for line in lines)


def draw(run: Run, experiment: Experiment, titles: bool, published: bool) -> dict[str, bytes]:
    """Returns the contents of the plot's files, by their extensions."""
    drawing = _Drawing(run, experiment, looks.choose(experiment, run.protocols), titles, published)
    files = {}
    with matplotlib.rc_context():
        matplotlib.rcdefaults()
        matplotlib.rc("svg", fonttype="none", hashsalt="pathval")  # text stays text, and is small
        matplotlib.rc("pdf", fonttype=42)  # publishers refuse Type 3 fonts
        matplotlib.rcParams["font.sans-serif"] = ["DejaVu Sans"]  # an SVG repeats this list
        matplotlib.rc("text", parse_math=False)
        matplotlib.rc("figure", titlesize=10)
        matplotlib.rc("axes", titlesize=10)
        figure = (_grids if experiment.grid else _dots if experiment.x_names else _lines)(drawing)
        if titles:
            figure.suptitle(_title(run, experiment, figure.get_figwidth()))
        for kind, options in FORMATS.items():
            stream = io.BytesIO()
            figure.savefig(stream, format=kind, **options)
            figure.set_layout_engine("none")  # the first file's layout does for the others
            files[kind] = stream.getvalue()
    files["svg"] = SVG_PADDING.sub(b"", files["svg"])
    return files
