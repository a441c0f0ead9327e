# SPDX-License-Identifier: BSD-3-Clause
"""Writes and reads run.json, which holds all that it takes to draw a run again."""

import json
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

from ..replay.errors import Failure
from . import arguments, catalogue, metrics, runner
from .experiment import NAME, Experiment, Panel, Series
from .point import AnyPoint, Outcome, Outcomes, Point, Simulation
from .protocols import Protocol
from .run import Plan, Run
from .scope import Scope

FILE = "run.json"
FORMAT_VERSION = 1

Json = Mapping[str, Any]

# What a run without a list of its experiments measured, unless its command names some.
FIRST_EXPERIMENTS = (
    *("headline", "header", "hops", "payload", "symphony-groups", "symphony-loss"),
    *("atomos-groups", "setup", "cores"),
)
SLOW_SESSIONS = 16  # by which such a run's answers tell a slow protocol


def _experiment_json(experiment: Experiment, indexes: Mapping[AnyPoint, int]) -> Json:
    def series_json(series: Series) -> Json:
        return {
            "label": series.label,
            "points": [[x, indexes[point]] for x, point in series.points.items()],
        }

    return {
        **vars(experiment),
        "columns": [metric.column for metric in experiment.columns],
        "panels": [
            {"title": p.title, "metric": p.metric.column, "series": [*map(series_json, p.series)]}
            for p in experiment.panels
        ],
    }


def text(run: Run) -> str:
    indexes = {point: index for index, point in enumerate(run.outcomes)}
    record = {
        "version": FORMAT_VERSION,
        "command": run.command,
        "program": run.version,
        "started": f"{run.started:%Y-%m-%dT%H:%M:%SZ}",
        "usable_cores": run.usable_cores,
        "seconds": run.seconds,
        "repeats": run.repeats,
        "quick": run.quick,
        "seconds_taken": run.seconds_taken,
        "finished": run.finished,
        "protocols": [{"name": p.name, "family": p.family} for p in run.protocols],
        "experiments": [_experiment_json(e, indexes) for e in run.plan.experiments],
        "points": [
            {
                "program": point.program,
                "flags": point.flags(),
                "timed": point.timed,
                "answers": outcome.answers,
                "error": outcome.error or None,
            }
            for point, outcome in run.outcomes.items()
        ],
    }
    return json.dumps(record) + "\n"


def _point(entry: Json) -> AnyPoint:
    flags = [str(flag) for flag in entry["flags"]]
    if entry.get("program") == Simulation.program:
        return Simulation.from_flags(flags)
    # Before entries said so, only an untimed point had a single session.
    untimed = any(answer.get("sessions") == 1 for answer in entry["answers"])
    return replace(Point.from_flags(flags), timed=bool(entry.get("timed", not untimed)))


def _experiment(fields: Json, points: Sequence[AnyPoint]) -> Experiment:
    _, first = fields["panels"][0]["series"][0]["points"][0]

    def metric(column: str) -> metrics.Metric:
        return metrics.named(column, points[first])

    def series(s: Json) -> Series:
        placed = {float(x): points[index] for x, index in s["points"]}
        return Series(str(s["label"]), placed)

    if not NAME.fullmatch(fields["name"]):
        raise ValueError(f"an experiment cannot be called {fields['name']!r}")
    experiment = Experiment(
        fields["name"],
        str(fields["title"]),
        str(fields["about"]),
        str(fields["x_label"]),
        [
            Panel(str(p["title"]), metric(p["metric"]), [*map(series, p["series"])])
            for p in fields["panels"]
        ],
        [*map(metric, fields["columns"])],
        bool(fields["log_x"]),
        [*map(str, fields["x_names"])],
        bool(fields["parts"]),
        bool(fields["grid"]),
    )
    for _, x, _ in experiment.placed_points():
        experiment.show_x(x)  # these fail if x is out of range
        experiment.metric_at(experiment.panels[0], x)
    return experiment


def _implied(record: Json, outcomes: Outcomes) -> tuple[bool, list[Protocol], list[Experiment]]:
    """Works out from its command what the first runs did not record.

    That is whether it was quick, its protocols, and its experiments.
    """
    options = arguments.parse(shlex.split(record["command"])[1:])
    slow = {
        point.protocol
        for point, outcome in outcomes.items()
        if any(answer.get("sessions") == SLOW_SESSIONS for answer in outcome.answers)
    }
    protocols = [
        Protocol(name, name.partition("-")[0], ["slow"] * (name in slow))
        for name in dict.fromkeys(point.protocol for point in outcomes)
    ]
    scope = Scope(options.quick, protocols, bool(options.protocols), record["usable_cores"])
    names = options.experiments or FIRST_EXPERIMENTS
    return options.quick, protocols, [e for e in catalogue.within(scope) if e.name in names]


def _run(record: Json) -> Run:
    points = [*map(_point, record["points"])]
    outcomes = {}
    for point, entry in zip(points, record["points"], strict=True):
        outcomes[point] = Outcome(list(entry["answers"]), str(entry["error"] or ""))
        for answer in entry["answers"]:
            runner.check(answer, point)
        if "timed" not in entry and not entry["answers"] and isinstance(point, Point):
            outcomes.setdefault(replace(point, timed=False), outcomes[point])  # it may be either
    if "experiments" in record:
        quick = bool(record["quick"])
        protocols = [Protocol(str(p["name"]), str(p["family"])) for p in record["protocols"]]
        experiments = [_experiment(fields, points) for fields in record["experiments"]]
    else:
        quick, protocols, experiments = _implied(record, outcomes)
    taken = record.get("seconds_taken")
    return Run(
        str(record["command"]),
        str(record["program"]),
        datetime.fromisoformat(record["started"]),
        int(record["usable_cores"]),
        float(record["seconds"]),
        int(record["repeats"]),
        quick,
        protocols,
        Plan.of(experiments, outcomes.__contains__, quick),
        outcomes,
        None if taken is None else float(taken),
        bool(record.get("finished", True)),
    )


def load(path: Path) -> tuple[Run, bytes]:
    """Reads a record, or the one in a folder, and returns the file's contents too."""
    file = path / FILE if path.is_dir() else path
    cure = f"give the {FILE} of a run of scripts/reproduce"
    try:
        contents = file.read_bytes()
    except OSError as error:
        raise Failure(f"{file}: --redraw: {error.strerror}; {cure}") from None
    try:
        record = json.loads(contents)
        if record["version"] > FORMAT_VERSION:
            raise Failure(f"it has version {record['version']}; upgrade pathval to read it")
        return _run(record), contents
    except Failure as error:
        raise Failure(f"{file}: {error}") from None
    except KeyError as error:
        raise Failure(f"{file}: it has no {error}; {cure}") from None
    except (ValueError, TypeError, IndexError, AttributeError, ArithmeticError) as error:
        raise Failure(f"{file}: it is damaged ({error}); {cure}") from None
