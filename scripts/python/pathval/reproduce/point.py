# SPDX-License-Identifier: BSD-3-Clause
"""Defines a point, which is one setting of the benchmark or the simulator, and its outcome."""

import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

Answer = Mapping[str, Any]  # what a program prints with --json

BASELINE = "no-validation"  # the benchmark takes it for a protocol

# The flags of the benchmark that a point has a field for.
FIELDS: Mapping[str, tuple[str, Callable[[str], object]]] = {
    "--protocol": ("protocol", str),
    "--role": ("role", str),
    "--hops": ("hops", int),
    "--payload": ("payload", lambda text: int(text) if text.isdecimal() else text),
    "--io": ("io", str),
    "--loss": ("loss_percent", float),
    "--cores": ("cores", int),
}


@dataclass(frozen=True)
class Point:
    """One setting of 'pv-trafficgen bench'."""

    program: ClassVar[str] = "pv-trafficgen"

    protocol: str
    role: str = "router"
    hops: int = 8
    payload: int | str = 1000  # or a mix of sizes
    settings: tuple[str, ...] = ()  # each KEY=VALUE, sorted so that equal points are equal
    io: str = "memory"
    loss_percent: float = 0
    cores: int = 1
    timed: bool = True  # False for a point that is run once, only for its sizes
    more: tuple[str, ...] = ()  # any other flags

    @classmethod
    def from_flags(cls, flags: Sequence[str]) -> Self:
        """Undoes flags(). Raises ValueError for a value that is missing or is no number."""
        fields: dict[str, Any] = {}
        settings: dict[str, str] = {}
        more: list[str] = []
        words = iter(flags)
        for flag in words:
            if flag != "--set" and flag not in FIELDS:
                more.append(flag)
            elif (value := next(words, None)) is None:
                raise ValueError(f"{flag} needs a value")
            elif flag == "--set":
                settings[value.partition("=")[0]] = value
            else:
                name, parse = FIELDS[flag]
                try:
                    fields[name] = parse(value)
                except ValueError:
                    kind = "whole number" if parse is int else "number"
                    raise ValueError(f"{flag}: '{value}' is not a {kind}") from None
        return cls(**fields, more=tuple(more)).with_settings(*settings.values())

    def with_settings(self, *settings: str) -> Self:
        return replace(self, settings=tuple(sorted({*self.settings, *settings})))

    def flags(self) -> list[str]:
        flags = ["--protocol", self.protocol, "--role", self.role, "--hops", str(self.hops)]
        if self.role != "setup" and "--sizes-of" not in self.more:
            flags += ["--payload", str(self.payload)]
        for setting in self.settings:
            flags += ["--set", setting]
        if self.io != "memory":
            flags += ["--io", self.io]
        if self.loss_percent:
            flags += ["--loss", plain(self.loss_percent)]
        if self.cores != 1:
            flags += ["--cores", str(self.cores)]
        return [*flags, *self.more]

    def __str__(self) -> str:
        return shlex.join(self.flags())


@dataclass(frozen=True)
class Simulation:
    """One setting of pv-sim. Its repeats differ in their seeds."""

    program: ClassVar[str] = "pv-sim"
    timed: ClassVar[bool] = True

    protocol: str
    more: tuple[str, ...]

    @classmethod
    def from_flags(cls, flags: Sequence[str]) -> Self:
        _, protocol, *more = flags
        return cls(protocol, tuple(more))

    def flags(self) -> list[str]:
        return ["--protocol", self.protocol, *self.more]

    def __str__(self) -> str:
        return shlex.join(self.flags())


AnyPoint = Point | Simulation


def plain(number: float) -> str:
    """Formats a number with no exponent and no needless zeros."""
    return f"{number:.9f}".rstrip("0").rstrip(".")


def bare(protocol: str, *settings: str, **fields: Any) -> Point:
    """Returns a point without replay suppression, which runs only the paper's algorithm."""
    return Point(protocol, **fields).with_settings("replay=off", *settings)


def untimed(protocol: str, *settings: str, **fields: Any) -> Point:
    """Returns the cheapest point that tells a header's size."""
    return bare(protocol, *settings, role="source", timed=False, **fields)


@dataclass
class Outcome:
    answers: list[Answer] = field(default_factory=list)
    error: str = ""  # one failed repeat voids the others


Outcomes = Mapping[AnyPoint, Outcome]
