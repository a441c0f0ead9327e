# SPDX-License-Identifier: BSD-3-Clause
"""Defines the shape of an experiment: it has panels, a panel has series, and a series points."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

from .metrics import Metric
from .point import BASELINE, AnyPoint, Simulation, plain

NAME = re.compile(r"(?!published$)[a-z0-9][a-z0-9_-]{0,63}")  # it names files too


@dataclass(frozen=True)
class Series:
    label: str
    points: Mapping[float, AnyPoint]  # by their place on the x axis


@dataclass(frozen=True)
class Panel:
    title: str
    metric: Metric
    series: Sequence[Series]

    def xs(self) -> list[float]:
        return sorted({x for series in self.series for x in series.points})

    def only(self, keep: Callable[[AnyPoint], bool]) -> Self:
        """Returns a copy with only the points that keep() accepts, and no empty series."""
        kept = (
            replace(series, points={x: point for x, point in series.points.items() if keep(point)})
            for series in self.series
        )
        return replace(self, series=[series for series in kept if series.points])

    def has_a_protocol(self) -> bool:
        return any(p.protocol != BASELINE for s in self.series for p in s.points.values())


@dataclass(frozen=True)
class Experiment:
    name: str
    title: str
    about: str
    x_label: str
    panels: Sequence[Panel]
    columns: Sequence[Metric]  # of its CSV file
    log_x: bool = False
    x_names: Sequence[str] = ()  # if the x axis counts through names, and is no quantity
    parts: bool = False  # the x axis counts through the columns, which are parts of the metric
    grid: bool = False  # drawn as a shaded table, with a row for each series

    def placed_points(self) -> Iterator[tuple[str, float, AnyPoint]]:
        """Yields each point with the label of its series and its place on the x axis."""
        for panel in self.panels:
            for series in panel.series:
                for x, point in series.points.items():
                    yield series.label, x, point

    def points(self) -> list[AnyPoint]:
        return list(dict.fromkeys(point for _, _, point in self.placed_points()))

    @property
    def simulated(self) -> bool:
        return any(isinstance(point, Simulation) for _, _, point in self.placed_points())

    def only(self, keep: Callable[[AnyPoint], bool]) -> Self:
        """Returns a copy with only the points that keep() accepts, and no panel of baselines."""
        kept = (panel.only(keep) for panel in self.panels)
        return replace(self, panels=[panel for panel in kept if panel.has_a_protocol()])

    def metric_at(self, panel: Panel, x: float) -> Metric:
        return self.columns[int(x)] if self.parts else panel.metric

    def show_x(self, x: float) -> str:
        return self.x_names[int(x)] if self.x_names else plain(x)
