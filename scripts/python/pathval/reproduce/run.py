# SPDX-License-Identifier: BSD-3-Clause
"""Plans what a run is to measure, and holds all that the run has found."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from ..replay.errors import Misuse
from . import catalogue, published
from .arguments import Options
from .experiment import Experiment
from .point import Outcomes, Point
from .published import Figure


@dataclass(frozen=True)
class Plan:
    experiments: Sequence[Experiment]
    figures: Sequence[Figure]

    def figures_of(self, experiment: Experiment) -> list[Figure]:
        return [figure for figure in self.figures if figure.experiment == experiment.name]

    def points(self) -> list[Point]:
        swept = [point for experiment in self.experiments for point in experiment.points()]
        return [*swept, *(figure.point for figure in self.figures)]


def plan(options: Options) -> Plan:
    def wanted(point: Point) -> bool:
        return point.protocol in options.protocols and point.cores <= catalogue.usable_cores()

    narrowed = (
        experiment.only(wanted)
        for name, experiment in catalogue.experiments(options.quick).items()
        if name in options.experiments
    )
    experiments = [experiment for experiment in narrowed if experiment.panels]
    if not experiments:
        raise Misuse(
            f"{', '.join(options.experiments)} does not measure {', '.join(options.protocols)}; "
            "leave out --protocol"
        )
    swept = {experiment.name: experiment.points() for experiment in experiments}
    figures = [
        figure
        for figure in published.load()
        if figure.experiment in swept and wanted(figure.point)
        if not options.quick or figure.point in swept[figure.experiment]
    ]
    return Plan(experiments, figures)


@dataclass(frozen=True)
class Run:
    options: Options
    command: str
    version: str
    started: datetime
    seconds_taken: float
    plan: Plan
    outcomes: Outcomes

    def failures(self) -> dict[Point, str]:
        return {point: outcome.error for point, outcome in self.outcomes.items() if outcome.error}

    def reported(self, field: str) -> str:
        """Returns what the benchmark's answers say of the machine in this field."""
        answers = (answer for outcome in self.outcomes.values() for answer in outcome.answers)
        return ", ".join(sorted({str(a[field]) for a in answers if field in a})) or "unknown"
