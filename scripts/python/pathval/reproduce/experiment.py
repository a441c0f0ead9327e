# SPDX-License-Identifier: BSD-3-Clause
"""Defines the shape of an experiment: it has panels, a panel has series, and a series points."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

from .metrics import Metric
from .point import Point


@dataclass(frozen=True)
class Series:
    label: str
    points: Mapping[float, Point]  # by their place on the x axis


@dataclass(frozen=True)
class Panel:
    title: str
    metric: Metric
    series: Sequence[Series]

    def xs(self) -> list[float]:
        return sorted({x for series in self.series for x in series.points})

    def only(self, keep: Callable[[Point], bool]) -> Self:
        """Returns a copy with only the points that keep() accepts, and no empty series."""
        kept = (
            Series(series.label, {x: point for x, point in series.points.items() if keep(point)})
            for series in self.series
        )
        return replace(self, series=[series for series in kept if series.points])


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

    def labelled_points(self) -> Iterator[tuple[str, Point]]:
        for panel in self.panels:
            for series in panel.series:
                for point in series.points.values():
                    yield series.label, point

    def points(self) -> list[Point]:
        return list(dict.fromkeys(point for _, point in self.labelled_points()))

    def only(self, keep: Callable[[Point], bool]) -> Self:
        """Returns a copy with only the points that keep() accepts, and no empty panels."""
        kept = (panel.only(keep) for panel in self.panels)
        return replace(self, panels=[panel for panel in kept if panel.series])

    def show_x(self, x: float) -> str:
        return self.x_names[int(x)] if self.x_names else f"{x:g}"
