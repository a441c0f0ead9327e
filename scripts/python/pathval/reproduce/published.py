# SPDX-License-Identifier: BSD-3-Clause
"""Loads the papers' figures from published.toml."""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib import resources
from typing import Any

import tomllib

from . import metrics
from .point import Point, bare, untimed

FORMAT_VERSION = 1

# For each unit that a paper uses, the unit of ours and how many of those it is.
UNITS = {
    **{unit: ("ns", size) for unit, size in metrics.TIME_UNITS.items()},
    **{unit: (unit, 1.0) for unit in ("bytes", "%", "Mpps", "Gbit/s")},
    "bits": ("bytes", 1 / 8),
}


@dataclass(frozen=True)
class Paper:
    name: str
    authors: str
    title: str
    hardware: str
    includes: str


@dataclass(frozen=True)
class Figure:
    experiment: str
    paper: Paper
    where: str
    unlike: str  # how our measurement differs, beyond what holds for the whole paper
    what: str
    text: str  # the figure as the paper has it
    value: float  # in the metric's unit
    metric: metrics.Metric
    point: Point
    plot: bool


def _point(fields: Mapping[str, Any], metric: metrics.Metric) -> Point:
    rest = dict(fields)
    protocol, settings = rest.pop("protocol"), rest.pop("set", ())
    if metric in metrics.OF_SETUP:
        return Point(protocol, "setup", **rest)
    if metric in (metrics.HEADER, metrics.GOODPUT):
        return untimed(protocol, *settings, **rest)
    return bare(protocol, *settings, **rest)


def _figure(group: Mapping[str, Any], row: Mapping[str, Any], paper: Paper) -> Figure:
    metric = metrics.BY_COLUMN[group["metric"]]
    unit, size = UNITS[group["unit"]]
    if unit != metric.unit:
        raise ValueError(f"published.toml: {group['metric']} is not in {group['unit']}")
    return Figure(
        group["experiment"],
        paper,
        group["where"],
        group.get("unlike", ""),
        row["what"],
        f"{row.get('stated', row['value'])} {group['unit']}",
        row["value"] * size,
        metric,
        _point(row["ours"], metric),
        group.get("plot", True),
    )


def load() -> list[Figure]:
    data = tomllib.loads(resources.files(__package__).joinpath("published.toml").read_text("utf-8"))
    if data["version"] != FORMAT_VERSION:
        raise ValueError(f"published.toml is not of version {FORMAT_VERSION}")
    papers = {name: Paper(name, **fields) for name, fields in data["papers"].items()}
    return [
        _figure(group, row, papers[group["paper"]])
        for group in data["figures"]
        for row in group["rows"]
    ]
