# SPDX-License-Identifier: BSD-3-Clause
"""Works out when each packet is due to be sent on an interface."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from .capture import NS_PER_S


@dataclass(frozen=True)
class Pace:
    """A multiple of the capture's own speed, or a rate in packets a second.

    Neither means no wait.
    """

    speed: float | None = None
    rate: float | None = None

    def schedule(self, packets: Iterable[tuple[int, bytes]]) -> Iterator[tuple[float, bytes]]:
        """Replaces each packet's capture time with its seconds from the start of sending."""
        elapsed_ns, last_ns = 0, None
        for number, (time_ns, packet) in enumerate(packets):
            # Time steps back in a capture of several interfaces. That must not add to the waits.
            if last_ns is None or time_ns > last_ns:
                elapsed_ns += 0 if last_ns is None else time_ns - last_ns
                last_ns = time_ns
            if self.rate:
                yield number / self.rate, packet
            else:
                yield elapsed_ns / NS_PER_S / self.speed if self.speed else 0.0, packet
