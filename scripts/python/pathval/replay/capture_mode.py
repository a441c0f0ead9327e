# SPDX-License-Identifier: BSD-3-Clause
"""Replays a capture through nodes in capture mode, one after another, with an optional fault."""

import heapq
import itertools
import operator
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

from . import forger, framing, programs, wire
from .capture import NS_PER_S, Capture, Frame, PcapWriter
from .capture_node import NO_RUN, Run, run_node
from .errors import Failure, log
from .faults import ROUTERS_NEEDED, Fault
from .lab import Lab, Node
from .output import Output
from .pacing import Pace
from .report import Audit, Comparison, Report
from .traffic import Traffic

MIN_AUDIT_RECORDS, MAX_AUDIT_RECORDS = 64, 1 << 26
MAX_EPOCHS = 100000  # that pvctl provisions
MAX_TIME_NS = (1 << 32) * NS_PER_S - 1  # that pcap can hold


def _merged(*streams: Iterable[Frame]) -> Iterator[Frame]:
    """Merges frames by time, which is a node's clock. On a tie, the earlier stream goes first."""
    return heapq.merge(*streams, key=operator.attrgetter("time_ns"))


def _later(frames: Iterable[Frame], delay_ns: int) -> Iterator[Frame]:
    return (Frame(frame.time_ns + delay_ns, frame.data) for frame in frames)


class CaptureReplay:
    def __init__(self, lab: Lab, report: Report, scratch: Path, pace: Pace | None) -> None:
        self._lab, self._report, self._scratch = lab, report, scratch
        self._pace = pace
        self._nodes = list(lab.nodes)
        self._udp_ports = lab.udp_ports
        self._warnings: dict[str, str] = {}

    def run(self, traffic: Traffic, output: Output) -> None:
        report, fault = self._report, self._report.fault
        report.comparison = comparison = Comparison()
        sent = (
            Frame(min(max(time_ns, 0), MAX_TIME_NS), framing.lan_frame(packet))
            for time_ns, packet in traffic.packets()
        )
        last, hop = self._through(0, sent, traffic.total()), 1
        self._note_source(last)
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

    def _note_source(self, run: Run) -> None:
        """Adds the pace, and the headers that the source made at it, to the report."""
        counters, report = run.counters, self._report
        report.pace, report.depends_on_pace = counters["pace"], counters["depends_on_pace"]
        if len(run):
            framed = sum(link["bytes"]["sent"] for link in counters["links"])
            carried = sum(path["bytes"]["sent"] for path in counters["paths"])
            outer_len = len(self._lab.links[1].wrap(b""))
            report.mean_header_len = (framed - carried) / len(run) - outer_len

    def _run_node(self, node: Node, frames: Iterable[Frame], count: int | None) -> Run:
        """Runs a node of the lab at the pace, which only the source can change."""
        pace, is_source = self._pace, node.role == "source"
        if pace is None or not (pace.is_set or is_source):
            return run_node(node, frames, count, self._scratch)
        flags = ["--pace", pace.name if is_source else "capture"]
        if is_source and pace.is_set and self._lab.is_own:
            return self._run_own_source(node, frames, count, flags)
        return run_node(node, frames, count, self._scratch, flags)

    def _run_own_source(
        self, node: Node, frames: Iterable[Frame], count: int | None, flags: list[str]
    ) -> Run:
        """Runs the source, and again with longer sessions if the capture has outlasted them."""
        copy = self._scratch / "in.pcap"
        with copy.open("wb") as stream:
            writer = PcapWriter(stream)

            def copied() -> Iterator[Frame]:
                for frame in frames:
                    writer.write(frame)
                    yield frame

            run = run_node(node, copied(), count, self._scratch, flags)
        if "session_expired" in run.counters["dropped"]:
            run.discard()
            self._provision(run.counters["paced_seconds"])
            run = run_node(node, Capture(str(copy)), count, self._scratch, flags)
        copy.unlink()
        return run

    def _provision(self, seconds: float) -> None:
        """Makes the lab's sessions last that long, and for the time that making them takes."""
        began, spare_s = time.monotonic(), 0.0
        while time.monotonic() - began >= spare_s:
            began, spare_s = time.monotonic(), max(4 * (time.monotonic() - began), 5)
            epochs = int((seconds + 2 * spare_s) / self._lab.epoch_s) + 2
            if epochs > MAX_EPOCHS:
                raise Failure(
                    f"--pace: the capture would last for {epochs} epochs, and sessions for at most "
                    f"{MAX_EPOCHS}; give a faster pace, or raise epoch_length"
                )
            programs.pvctl("provision", f"--epochs={epochs}", *(n.file for n in self._lab.nodes))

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
        run = self._run_node(node, frames, count)
        counters = run.counters
        self._report.add_counters(node.name, counters["dropped"], counters["feedback"]["made"])
        self._report.add_protocol_data(node.name, counters)
        for warning in run.warnings:  # shown once, though each node names its own file
            self._warnings.setdefault(warning.replace(str(node.file), ""), warning)
        return run

    def _audit(self) -> Audit:
        _, *routers, destination = (node.file for node in self._nodes)
        found = programs.ask("audit", destination, *routers)
        if found["unanswered"] and self._pace and self._pace.is_set:
            log(
                f"warning: the audit left out {found['unanswered']} packets, which the pace put "
                "into epochs that routers do not answer for yet; give a faster --pace"
            )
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
        """Has a forger resend the payloads. It copies from a genuine packet.

        The forger sends now, whatever the pace, so it takes the last packet that is not later.
        """
        genuine = b""

        def payloads() -> Iterator[Frame]:
            nonlocal genuine
            for frame in frames:
                packet = self._packet(frame)
                if not genuine or frame.time_ns <= time.time_ns():
                    genuine = packet
                yield Frame(0, framing.lan_frame(packet[wire.header_len(packet) :]))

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
