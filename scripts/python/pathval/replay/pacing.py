# SPDX-License-Identifier: BSD-3-Clause
"""Works out when each packet is due to be sent on an interface.

In capture mode the source does that itself, by the same rules, in src/capture/pace.c.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from .capture import NS_PER_S

# A step back up to this long is disorder among queues or interfaces. A longer one is another clock.
DISORDER_NS = NS_PER_S // 4
MAX_CLOCKS = 16


@dataclass
class _Clock:
    """A run of capture times that belong together: the latest, and when that packet is due."""

    latest_ns: int
    due_ns: int
    gap_ns: int = 0  # between its last two packets

    def is_continued_by(self, time_ns: int) -> bool:
        return 0 <= time_ns - self.latest_ns <= max(DISORDER_NS, 2 * self.gap_ns)


class _Timeline:
    """Turns capture times, which may step back, into times from the start, which never do.

    Joined recordings follow each other, and interfaces with different clocks take turns. Each gets
    a clock of its own, so that its gaps are kept and a change of clock adds no wait.
    """

    def __init__(self) -> None:
        self._clocks: list[_Clock] = []  # the last is that of the previous packet
        self._elapsed_ns = 0

    def _take_clock(self, time_ns: int) -> _Clock:
        """Takes the clock that time_ns continues out of the list, or returns a new one."""
        if self._clocks and self._clocks[-1].is_continued_by(time_ns):
            return self._clocks.pop()
        near = [clock for clock in self._clocks if clock.latest_ns - time_ns <= DISORDER_NS]
        if not near:
            return _Clock(time_ns, self._elapsed_ns)
        nearest = min(near, key=lambda clock: abs(time_ns - clock.latest_ns))
        self._clocks.remove(nearest)
        return nearest

    def advance(self, time_ns: int) -> int:
        """Returns the nanoseconds from the start at which the next packet is due."""
        clock = self._take_clock(time_ns)
        if time_ns > clock.latest_ns:
            clock.gap_ns = time_ns - clock.latest_ns
            self._elapsed_ns = max(self._elapsed_ns, clock.due_ns + clock.gap_ns)
            clock.latest_ns, clock.due_ns = time_ns, self._elapsed_ns
        self._clocks.append(clock)
        del self._clocks[:-MAX_CLOCKS]
        return self._elapsed_ns


@dataclass(frozen=True)
class Pace:
    """A multiple of the capture's own speed, or a rate in packets a second.

    Neither means no wait.
    """

    name: str  # as --pace takes it
    speed: float | None = None
    rate: float | None = None

    @property
    def is_set(self) -> bool:
        return bool(self.speed or self.rate)

    def schedule(self, packets: Iterable[tuple[int, bytes]]) -> Iterator[tuple[float, bytes]]:
        """Replaces each packet's capture time with its seconds from the start of sending."""
        timeline = _Timeline()
        for number, (time_ns, packet) in enumerate(packets):
            if self.rate:
                yield number / self.rate, packet
            elif self.speed:
                yield timeline.advance(time_ns) / NS_PER_S / self.speed, packet
            else:
                yield 0.0, packet
