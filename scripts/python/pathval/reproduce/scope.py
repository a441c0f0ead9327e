# SPDX-License-Identifier: BSD-3-Clause
"""Holds what the experiments depend on: the protocols, the machine and the user's inputs."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from . import published
from .protocols import Protocol

Value = TypeVar("Value")


def usable_cores() -> int:
    return len(os.sched_getaffinity(0))


@dataclass(frozen=True)
class Scope:
    quick: bool
    protocols: Sequence[Protocol]
    named: bool = False  # the user has named these protocols
    cores: int = field(default_factory=usable_cores)
    capture: Path | None = None
    topology: Path | None = None

    def values(self, full: Sequence[Value], quick: Sequence[Value]) -> Sequence[Value]:
        return quick if self.quick else full

    def names(self) -> list[str]:
        return [protocol.name for protocol in self.protocols]

    def compared(self, slow: bool = True) -> list[Protocol]:
        """Returns the protocols for a plot that has no room for all of them.

        Unless the user has named some, those are the ones that the papers measure, less the slow
        ones if slow is false, and all those whose family has no paper here.
        """
        measured = published.measured()
        families = {p.family for p in self.protocols if p.name in measured}
        return [
            p
            for p in self.protocols
            if self.named or p.family not in families or p.name in measured and (slow or not p.slow)
        ]
