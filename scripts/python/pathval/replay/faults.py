# SPDX-License-Identifier: BSD-3-Clause
"""Describes which fault a replay makes, on which link, and on which packets."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from .errors import Misuse

# {0} is the node that the fault is at, and {1} the one after it.
KINDS = {
    "alter": "payload altered before {0}",
    "skip": "{0} skipped",
    "swap": "{0} and {1} swapped",
    "replay": "replayed before {0}",
    "drop": "dropped before {0}",
    "delay": "delayed before {0}",
    "forge": "source forged before {0}",
}
# How many routers a fault goes around. The others leave the route alone.
ROUTERS_NEEDED = {"skip": 1, "swap": 2}
# The faults that take a delay, and its default.
DELAYS_NS = {"replay": 0, "delay": 5 * 10**9}


@dataclass(frozen=True)
class Fault:
    kind: str
    hop: int  # it is made on the link that leads to this hop
    share: float
    seed: int
    delay_ns: int

    def choices(self) -> Iterator[bool]:
        """Yields whether each packet on the link is hit. Every call gives the same answers."""
        generator = random.Random(self.seed)
        while True:
            yield generator.random() < self.share

    def describe(self, path: Sequence[str]) -> str:
        return KINDS[self.kind].format(*path[self.hop :])


def find_hop(kind: str, at: str | None, path: Sequence[str]) -> int:
    """Returns the hop that --at names, or raises Misuse if the fault cannot be made there."""
    routers = ROUTERS_NEEDED.get(kind, 0)
    possible = range(1, len(path) - routers)
    if not possible:
        raise Misuse(f"--fault: {kind} needs a path of {routers + 1} hops or more")
    if at is None:
        return possible[0]
    hops = {str(hop): hop for hop in possible} | {path[hop]: hop for hop in possible}
    if at not in hops:
        names = ", ".join(path[hop] for hop in possible)
        raise Misuse(f"--at: cannot {kind} at '{at}'; choose from {names}")
    return hops[at]
