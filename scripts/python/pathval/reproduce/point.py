# SPDX-License-Identifier: BSD-3-Clause
"""Defines a point, which is one setting of the benchmark, and the outcome of running it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

Answer = Mapping[str, Any]  # what 'pv-trafficgen bench --json' prints


@dataclass(frozen=True)
class Point:
    protocol: str
    role: str = "router"
    hops: int = 8
    payload: int = 1000
    settings: tuple[str, ...] = ()  # each KEY=VALUE, sorted so that equal points are equal
    io: str = "memory"
    loss_percent: float = 0
    cores: int = 1
    timed: bool = True  # False for a point that is run only for its sizes

    def with_settings(self, *settings: str) -> Self:
        return replace(self, settings=tuple(sorted({*self.settings, *settings})))

    def flags(self) -> list[str]:
        flags = ["--protocol", self.protocol, "--role", self.role, "--hops", str(self.hops)]
        if self.role != "setup":
            flags += ["--payload", str(self.payload)]
        for setting in self.settings:
            flags += ["--set", setting]
        if self.io != "memory":
            flags += ["--io", self.io]
        if self.loss_percent:
            flags += ["--loss", f"{self.loss_percent:g}"]
        if self.cores != 1:
            flags += ["--cores", str(self.cores)]
        return flags

    def __str__(self) -> str:
        return " ".join(self.flags())


def bare(protocol: str, *settings: str, **fields: Any) -> Point:
    """Returns a point without replay suppression, which runs only the paper's algorithm."""
    return Point(protocol, **fields).with_settings("replay=off", *settings)


def untimed(protocol: str, *settings: str, hops: int) -> Point:
    """Returns the cheapest point that tells a header's size."""
    return bare(protocol, *settings, role="source", hops=hops, timed=False)


@dataclass
class Outcome:
    answers: list[Answer] = field(default_factory=list)
    error: str = ""  # one failed repeat voids the others


Outcomes = Mapping[Point, Outcome]
