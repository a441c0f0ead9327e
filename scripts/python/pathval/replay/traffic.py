# SPDX-License-Identifier: BSD-3-Clause
"""Extracts the IP packets to send from a capture, and compares what arrives with them."""

import os
from collections import Counter
from collections.abc import Container, Iterator

from . import framing, progress, wire
from .capture import Capture, Frame
from .errors import log
from .report import Comparison, Report


class Traffic:
    """A capture's packets, which are counted into the report as they are read.

    If udp_ports is given, the capture is from a pathval link, and the packets are the payloads in
    it.
    """

    def __init__(self, capture: Capture, report: Report, udp_ports: Container[int] | None) -> None:
        self._capture, self._report, self._udp_ports = capture, report, udp_ports
        # Sent packets are counted by a 64-bit hash, so that their bytes need not be kept.
        self._awaited: Counter[int] = Counter()
        self._unread_framing: str | None = None

    def total(self) -> int | None:
        """Returns the number of packets, if a progress bar needs it and the input is a file."""
        if not progress.is_shown() or self._capture.path == "-":
            return None
        if not os.path.isfile(self._capture.path):
            return None
        return sum(not isinstance(self._packet_in(frame), str) for frame in self._capture)

    def _packet_in(self, frame: Frame) -> bytes | str:
        """Returns a frame's IP packet, or the reason why it has none."""
        try:
            if self._udp_ports is not None:
                return wire.payload(wire.unwrap(frame, self._udp_ports))
            ether_type, data = framing.strip_link(frame.link_type, frame.data)
            self._unread_framing = self._unread_framing or framing.UNREAD_FRAMINGS.get(ether_type)
            return framing.ip_packet(ether_type, data, frame.cut)
        except framing.Unusable as reason:
            return str(reason)

    def packets(self, ip_hops: int = 0) -> Iterator[tuple[int, bytes]]:
        """Yields the time and bytes of each packet, and counts it once the next is asked for.

        Each is awaited with a TTL that is lower by ip_hops.
        """
        for frame in self._capture:
            packet = self._packet_in(frame)
            if isinstance(packet, str):
                self._report.unsent[packet] += 1
            else:
                if self._report.comparison:
                    self._awaited[hash(framing.after_hops(packet, ip_hops))] += 1
                yield frame.time_ns, packet
            self._report.packets += 1

    def warn_of_unread(self) -> None:
        name = self._capture.name
        if inside := self._unread_framing:
            log(f"warning: {name}: packets inside {inside} are not read; capture them without it")
        if self._capture.cut_short:
            log(f"warning: {name}: the file ends inside a packet; those before it were read")

    def was_sent(self, packet: bytes) -> bool:
        return hash(packet) in self._awaited

    def arrive(self, packet: bytes, comparison: Comparison) -> None:
        """Counts a packet that has arrived as unchanged, changed or a duplicate."""
        key = hash(packet)
        self._report.arrived += 1
        if key not in self._awaited:
            comparison.changed += 1
        elif self._awaited[key] == 0:
            comparison.duplicates += 1
        else:
            self._awaited[key] -= 1
            comparison.unchanged += 1
