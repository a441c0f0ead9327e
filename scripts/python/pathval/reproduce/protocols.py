# SPDX-License-Identifier: BSD-3-Clause
"""Asks pvctl which protocols this build has."""

from collections.abc import Collection
from dataclasses import dataclass

from ..replay import programs
from ..replay.errors import Failure


@dataclass(frozen=True)
class Protocol:
    name: str
    family: str
    capabilities: Collection[str] = ()

    @property
    def slow(self) -> bool:
        return "slow" in self.capabilities


def offered() -> list[Protocol]:
    answer = programs.ask("protocols")
    try:
        return [
            Protocol(
                p["name"], p["family"], [name for name, has in p["capabilities"].items() if has]
            )
            for p in answer["protocols"]
        ]
    except (KeyError, TypeError):
        raise Failure("pvctl's list of protocols makes no sense; build it again") from None
