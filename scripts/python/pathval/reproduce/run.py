# SPDX-License-Identifier: BSD-3-Clause
"""Holds what a run is to measure, and all that it has found."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Self

from . import estimate, published
from .estimate import Estimate
from .experiment import Experiment
from .metrics import Metric
from .point import AnyPoint, Outcomes
from .protocols import Protocol
from .published import Figure


@dataclass(frozen=True)
class Plan:
    experiments: Sequence[Experiment]
    figures: Sequence[Figure]

    @classmethod
    def of(
        cls, experiments: Iterable[Experiment], keep: Callable[[AnyPoint], bool], quick: bool
    ) -> Self:
        """Takes the points that keep() accepts, of the experiments and of their papers' figures."""
        narrowed = (experiment.only(keep) for experiment in experiments)
        kept = [experiment for experiment in narrowed if experiment.panels]
        swept = {experiment.name: set(experiment.points()) for experiment in kept}
        figures = [
            figure
            for figure in published.load()
            if figure.experiment in swept and keep(figure.point)
            if not quick or figure.point in swept[figure.experiment]
        ]
        return cls(kept, figures)

    def figures_of(self, experiment: Experiment) -> list[Figure]:
        return [figure for figure in self.figures if figure.experiment == experiment.name]

    def points(self) -> list[AnyPoint]:
        swept = [point for experiment in self.experiments for point in experiment.points()]
        return list(dict.fromkeys([*swept, *(figure.point for figure in self.figures)]))


@dataclass
class Run:
    command: str
    version: str
    started: datetime
    usable_cores: int
    seconds: float
    repeats: int
    quick: bool
    protocols: Sequence[Protocol]  # all that the build had
    plan: Plan
    outcomes: Outcomes
    seconds_taken: float | None = None
    finished: bool = False

    def failures(self) -> dict[AnyPoint, str]:
        errors = ((point, self.outcomes[point].error) for point in self.plan.points())
        return {point: error for point, error in errors if error}

    def reported(self, field: str) -> str:
        """Returns what the benchmark's answers say of the machine in this field."""
        answers = (answer for outcome in self.outcomes.values() for answer in outcome.answers)
        return ", ".join(sorted({str(a[field]) for a in answers if field in a})) or "unknown"

    def estimate(self, metric: Metric, point: AnyPoint) -> Estimate | None:
        """Returns None if the point failed, was not reached, or has no such figure."""
        samples = metric.samples(self.outcomes[point])
        return estimate.estimate(samples) if samples else None

    def method(self, points: Iterable[AnyPoint], run: str = "run") -> str:
        """Says how the figures of these points were estimated; nothing, if they are all exact."""
        outcomes = (self.outcomes[point] for point in points if point.timed)
        counts = sorted({len(outcome.answers) for outcome in outcomes if not outcome.error})
        if not counts:
            return ""
        count = " to ".join(map(str, sorted({counts[0], counts[-1]})))
        medians = f"a single {run}" if count == "1" else f"medians of {count} {run}s"
        if counts[-1] < estimate.FEWEST_SAMPLES:
            return f"{medians}; a confidence interval takes {estimate.FEWEST_SAMPLES}"
        some = f" from {estimate.FEWEST_SAMPLES} on" if counts[0] < estimate.FEWEST_SAMPLES else ""
        return f"{medians}, with {estimate.CONFIDENCE_PERCENT}% confidence intervals{some}"
