# SPDX-License-Identifier: BSD-3-Clause
"""Replays a capture through nodes in capture mode, one after another, with an optional fault."""

import heapq
import itertools
import operator
from collections.abc import Iterable, Iterator
from pathlib import Path

from . import forger, framing, programs, wire
from .capture import Frame
from .capture_node import NO_RUN, Run, run_node
from .errors import log
from .faults import ROUTERS_NEEDED, Fault
from .lab import Lab
from .output import Output
from .report import Audit, Comparison, Report
from .traffic import Traffic

MIN_AUDIT_RECORDS, MAX_AUDIT_RECORDS = 64, 1 << 26


def _merged(*streams: Iterable[Frame]) -> Iterator[Frame]:
    """Merges frames by time, which is a node's clock. On a tie, the earlier stream goes first."""
    return heapq.merge(*streams, key=operator.attrgetter("time_ns"))


def _later(frames: Iterable[Frame], delay_ns: int) -> Iterator[Frame]:
    return (Frame(frame.time_ns + delay_ns, frame.data) for frame in frames)


class CaptureReplay:
    def __init__(self, lab: Lab, report: Report, scratch: Path) -> None:
        self._lab, self._report, self._scratch = lab, report, scratch
        self._nodes = list(lab.nodes)
        self._udp_ports = lab.udp_ports
        self._warnings: dict[str, str] = {}

    def run(self, traffic: Traffic, output: Output) -> None:
        report, fault = self._report, self._report.fault
        report.comparison = comparison = Comparison()
        # The source takes no notice of the capture's times.
        sent = (Frame(0, framing.lan_frame(packet)) for _, packet in traffic.packets())
        last, hop = self._through(0, sent, traffic.total()), 1
        while hop <= self._lab.hops:
            frames: Iterable[Frame] = last
            count = len(last)
            if fault and fault.hop == hop:
                frames, count = self._make_fault(fault, last)
                hop += ROUTERS_NEEDED.get(fault.kind, 0)
            before, last = last, self._through(hop, frames, count)
            before.discard()
            hop += 1
        for frame in last:
            traffic.arrive(framing.strip_link(frame.link_type, frame.data)[1], comparison)
            output.write(frame)
        if self._lab.audited:
            report.audit = self._audit() if report.arrived else Audit()
        for warning in self._warnings.values():
            log(warning)

    def _through(self, hop: int, frames: Iterable[Frame], count: int | None) -> Run:
        """Runs the node of one hop on the frames, and adds its counters to the report."""
        if count == 0 and hop > 0:
            return NO_RUN
        node = self._nodes[hop]
        if "audit_log" in node.settings:
            # The node gets a new log that holds all of this run, so the lab's log is untouched.
            node.check()
            folder = self._scratch / f"audit-{hop}"
            folder.mkdir()
            records = min(max(count or 0, MIN_AUDIT_RECORDS), MAX_AUDIT_RECORDS)
            node = node.variant(folder, audit_log=folder / "log", audit_records=str(records))
            self._nodes[hop] = node
        run = run_node(node, frames, count, self._scratch)
        counters = run.counters
        self._report.add_counters(node.name, counters["dropped"], counters["feedback"]["made"])
        self._report.add_protocol_data(node.name, counters)
        for warning in run.warnings:  # shown once, though each node names its own file
            self._warnings.setdefault(warning.replace(str(node.file), ""), warning)
        return run

    def _audit(self) -> Audit:
        _, *routers, destination = (node.file for node in self._nodes)
        found = programs.ask("audit", destination, *routers)
        return Audit(found["checked"], found["off_path"])

    def _packet(self, frame: Frame) -> bytes:
        return wire.unwrap(frame, self._udp_ports)

    def _on_link(self, hop: int, time_ns: int, packet: bytes) -> Frame:
        """Frames a packet as if it came to hop on its usual link, as anyone there can."""
        return Frame(time_ns, self._lab.links[hop].wrap(wire.with_hop(packet, hop)))

    def _diverted(self, hop: int, frames: Iterable[Frame]) -> Iterator[Frame]:
        """Moves frames from another link onto the link that leads to hop."""
        return (self._on_link(hop, frame.time_ns, self._packet(frame)) for frame in frames)

    def _altered(self, hop: int, frame: Frame) -> Frame:
        packet = self._packet(frame)
        return self._on_link(hop, frame.time_ns, packet[:-1] + bytes([packet[-1] ^ 1]))

    def _forged(self, hop: int, frames: Iterable[Frame], count: int) -> Iterator[Frame]:
        """Has a forger resend the payloads. It copies from the last genuine packet."""
        genuine = b""

        def payloads() -> Iterator[Frame]:
            nonlocal genuine
            for frame in frames:
                genuine = self._packet(frame)
                yield Frame(0, framing.lan_frame(genuine[wire.header_len(genuine) :]))

        source = forger.make_source(self._lab, self._scratch / "forger")
        run = run_node(source, payloads(), count, self._scratch)
        self._report.add_counters(source.name, run.counters["dropped"], 0)
        public = forger.public_fields(self._lab, genuine, self._scratch)
        return (
            self._on_link(hop, f.time_ns, forger.disguise(self._packet(f), genuine, public))
            for f in run
        )

    def _make_fault(self, fault: Fault, link: Run) -> tuple[Iterable[Frame], int]:
        """Makes the fault. Returns the frames for the next node, and their number."""
        hop, total = fault.hop, len(link)
        hits = self._report.faulted = sum(itertools.islice(fault.choices(), total))
        chosen = itertools.compress(link, fault.choices())
        spared = itertools.compress(link, map(operator.not_, fault.choices()))
        match fault.kind:
            case "alter":
                pairs = zip(link, fault.choices(), strict=False)
                return (self._altered(hop, f) if hit else f for f, hit in pairs), total
            case "drop":
                return spared, total - hits
            case "delay":
                return _merged(spared, _later(chosen, fault.delay_ns)), total
            case "replay":
                return _merged(link, _later(chosen, fault.delay_ns)), total + hits
            case "forge":
                return _merged(spared, self._forged(hop, chosen, hits) if hits else ()), total
            case "skip":
                regular = self._through(hop, spared, total - hits)
                return _merged(regular, self._diverted(hop + 1, chosen)), len(regular) + hits
            case _:
                # Each of the swapped routers feeds the other, so each runs once for each route.
                regular = self._through(hop, spared, total - hits)
                regular = self._through(hop + 1, regular, len(regular))
                swapped = self._through(hop + 1, self._diverted(hop + 1, chosen), hits)
                swapped = self._through(hop, self._diverted(hop, swapped), len(swapped))
                frames = _merged(regular, self._diverted(hop + 2, swapped))
                return frames, len(regular) + len(swapped)
