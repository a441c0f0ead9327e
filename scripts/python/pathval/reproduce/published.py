# SPDX-License-Identifier: BSD-3-Clause
"""Loads the papers' figures from published.toml."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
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
    protocols: Sequence[str] = field(compare=False)  # those of ours that it measures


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
    rest["more"] = tuple(rest.pop("flags", "").split())
    if metric in metrics.OF_SETUP:
        return Point(protocol, "setup", **rest)
    if metric in (metrics.HEADER, metrics.GOODPUT, metrics.OVERHEAD):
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


@functools.cache
def _data() -> Mapping[str, Any]:
    data = tomllib.loads(resources.files(__package__).joinpath("published.toml").read_text("utf-8"))
    if data["version"] != FORMAT_VERSION:
        raise ValueError(f"published.toml is not of version {FORMAT_VERSION}")
    return data


def measured() -> set[str]:
    """Returns the protocols that the papers measure."""
    return {name for paper in _data()["papers"].values() for name in paper["protocols"]}


def load() -> list[Figure]:
    data = _data()
    papers = {name: Paper(name, **fields) for name, fields in data["papers"].items()}
    return [
        _figure(group, row, papers[group["paper"]])
        for group in data["figures"]
        for row in group["rows"]
    ]
