# SPDX-License-Identifier: BSD-3-Clause
"""Makes the CSV files of a run. docs/how-to/reproduce.md fixes their columns."""

import csv
import io
import math
import shlex
from collections.abc import Iterable, Mapping, Sequence

from .experiment import Experiment
from .metrics import Metric, cost
from .point import AnyPoint, Outcome, Point
from .run import Run

POINT_COLUMNS = ("protocol", "role", "hops", "payload", "settings", "io", "loss_percent", "cores")
ESTIMATES = ("median", "low", "high")

Row = Mapping[str, object]


def _text(heading: Sequence[str], rows: Iterable[Row]) -> str:
    """Returns the cells of the rows that the heading names."""
    stream = io.StringIO()
    writer = csv.DictWriter(stream, heading, extrasaction="ignore", lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return stream.getvalue()


def _number(value: float | None) -> str:
    if value is None:
        return ""
    return "inf" if math.isinf(value) else f"{value:.6f}".rstrip("0").rstrip(".")


def _spread(outcome: Outcome) -> str:
    """Returns by how many percent the slowest repeat was slower than the fastest."""
    costs = [cost(answer) for answer in outcome.answers]
    if outcome.error or len(costs) < 2:
        return ""
    return f"{100 * (max(costs) / min(costs) - 1):.1f}"


def _point_cells(run: Run, point: AnyPoint) -> Row:
    outcome = run.outcomes[point]
    cells = {
        **vars(point),
        "flags": shlex.join(point.more),
        "repeats": len(outcome.answers),
        "error": outcome.error,
    }
    if isinstance(point, Point):
        cells |= {"settings": " ".join(point.settings), "spread_percent": _spread(outcome)}
        if "--payload" not in point.flags():
            del cells["payload"]
    return cells


def _estimates(name: str) -> list[str]:
    return [f"{name}_{estimate}" for estimate in ESTIMATES]


def _figure_cells(run: Run, name: str, metric: Metric, point: AnyPoint) -> Row:
    cells = {}
    if found := run.estimate(metric, point):
        values = map(_number, [found.median, *(found.interval or ())])
        cells = dict(zip(_estimates(name), values, strict=False))
        if isinstance(point, Point):
            cells[name] = _number(metric.of(run.outcomes[point]))
    return cells


def of_experiment(run: Run, experiment: Experiment) -> str:
    def row(label: str, x: str, point: AnyPoint) -> Row:
        cells: dict[str, object] = {}
        for metric in experiment.columns:
            cells |= _figure_cells(run, metric.column, metric, point)
        return {**cells, **_point_cells(run, point), "series": label, "x": x}

    names = [metric.column for metric in experiment.columns]
    first = ["protocol"] if experiment.simulated else [*POINT_COLUMNS, *names, "spread_percent"]
    estimates = [column for name in names for column in _estimates(name)]
    heading = dict.fromkeys(["series", *first, "error", "x", "flags", "repeats", *estimates])
    placed = dict.fromkeys(
        (label, "" if experiment.parts else experiment.show_x(x), point)
        for label, x, point in experiment.placed_points()
    )
    return _text([*heading], (row(*each) for each in placed))


def of_published(run: Run) -> str:
    return _text(
        ["experiment", "paper", "where", "what", "stated", "metric", "published", "ours"]
        + [*POINT_COLUMNS, "unlike", "error", "flags", "repeats", *_estimates("ours")],
        (
            {
                **vars(figure),
                "paper": figure.paper.name,
                "stated": figure.text,
                "metric": figure.metric.column,
                "published": _number(figure.value),
                **_figure_cells(run, "ours", figure.metric, figure.point),
                **_point_cells(run, figure.point),
            }
            for figure in run.plan.figures
        ),
    )
