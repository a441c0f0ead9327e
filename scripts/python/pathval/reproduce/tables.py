# SPDX-License-Identifier: BSD-3-Clause
"""Writes the CSV and JSON files of a run. docs/how-to/reproduce.md fixes their columns."""

import csv
import json
from collections.abc import Iterable, Sequence
from pathlib import Path

from . import catalogue
from .experiment import Experiment
from .metrics import Metric, cost
from .point import Outcome, Point
from .run import Run

FORMAT_VERSION = 1
POINT_COLUMNS = ("protocol", "role", "hops", "payload", "settings", "io", "loss_percent", "cores")


def _write(path: Path, heading: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream, lineterminator="\n").writerows([heading, *rows])


def _point_cells(point: Point) -> list[object]:
    cells = {**vars(point), "settings": " ".join(point.settings)}
    if point.role == "setup":
        cells["payload"] = ""
    return [cells[column] for column in POINT_COLUMNS]


def _number(value: float | None) -> str:
    return "" if value is None else f"{value:.6f}".rstrip("0").rstrip(".")


def _cell(metric: Metric, outcome: Outcome) -> str:
    return _number(metric.of(outcome))


def _spread(outcome: Outcome) -> str:
    """Returns by how many percent the slowest repeat was slower than the fastest."""
    costs = [cost(answer) for answer in outcome.answers]
    if outcome.error or len(costs) < 2:
        return ""
    return f"{100 * (max(costs) / min(costs) - 1):.1f}"


def write_experiment(run: Run, experiment: Experiment, path: Path) -> None:
    def row(label: str, point: Point) -> list[object]:
        outcome = run.outcomes[point]
        figures = [_cell(metric, outcome) for metric in experiment.columns]
        return [label, *_point_cells(point), *figures, _spread(outcome), outcome.error]

    columns = [metric.column for metric in experiment.columns]
    _write(
        path,
        ["series", *POINT_COLUMNS, *columns, "spread_percent", "error"],
        (row(*labelled) for labelled in dict.fromkeys(experiment.labelled_points())),
    )


def write_published(run: Run, path: Path) -> None:
    _write(
        path,
        ["experiment", "paper", "where", "what", "stated", "metric", "published", "ours"]
        + [*POINT_COLUMNS, "unlike", "error"],
        (
            [f.experiment, f.paper.name, f.where, f.what, f.text, f.metric.column]
            + [_number(f.value), _cell(f.metric, run.outcomes[f.point]), *_point_cells(f.point)]
            + [f.unlike, run.outcomes[f.point].error]
            for f in run.plan.figures
        ),
    )


def write_record(run: Run, path: Path) -> None:
    record = {
        "version": FORMAT_VERSION,
        "command": run.command,
        "program": run.version,
        "started": f"{run.started:%Y-%m-%dT%H:%M:%SZ}",
        "usable_cores": catalogue.usable_cores(),
        "seconds": run.options.seconds,
        "repeats": run.options.repeats,
        "points": [
            {"flags": point.flags(), "answers": outcome.answers, "error": outcome.error or None}
            for point, outcome in run.outcomes.items()
        ],
    }
    path.write_text(json.dumps(record) + "\n", encoding="utf-8")
