# SPDX-License-Identifier: BSD-3-Clause
"""Replays a capture on an interface, into a lab whose nodes are running."""

import select
import time
from collections import Counter
from contextlib import suppress
from typing import Any

from . import framing, programs, progress
from .capture import Frame
from .errors import Failure, log
from .interface import Interface
from .lab import Lab, Node
from .output import Output
from .pacing import Pace
from .report import Audit, Comparison, Report
from .traffic import Traffic

POLL_S = 0.05
# The wait for stragglers. It is longer than a node holds a packet for a silent neighbor.
QUIET_S = 2.0

ICMPV6, NEIGHBOR_DISCOVERY = 58, range(133, 138)


def _lan_mac(gateway: Node) -> bytes:
    ports = programs.ask("status", gateway.file)["ports"]
    for port in ports:
        if port["name"] == gateway.settings.get("lan", {}).get("port"):
            return bytes.fromhex(port["mac"].replace(":", ""))
    raise Failure(f"{gateway.file}: lan.port: the running node has no such port; restart it")


def _lowers_ttl(gateway: Node) -> bool:
    return str(gateway.settings["lan"].get("decrement_ttl")).lower() in ("on", "true", "yes")


def _losses(counters: Any) -> Counter[str]:
    losses = Counter(counters["dropped"], missed_by_ports=counters["missed_by_ports"])
    del losses["other_mac"]  # the hosts' own multicast; no frame of a replay is among it
    return losses


def is_gateways_own(frame: bytes, packet: bytes) -> bool:
    """Tells whether the gateway made this frame itself, for neighbor discovery or MLD.

    A gateway delivers no carried packet to a group's address.
    """
    to_group = frame[0] & 1 == 1
    is_icmpv6 = packet[0] >> 4 == 6 and packet[6] == ICMPV6 and len(packet) > framing.IPV6_LEN
    return to_group or (is_icmpv6 and packet[framing.IPV6_LEN] in NEIGHBOR_DISCOVERY)


class LiveReplay:
    def __init__(
        self,
        lab: Lab,
        report: Report,
        traffic: Traffic,
        output: Output,
        near: Interface,
        far: Interface | None,
    ) -> None:
        self._lab, self._report, self._traffic, self._output = lab, report, traffic, output
        self._near, self._far = near, far
        self._source_mac, self._destination_mac = _lan_mac(lab.nodes[0]), _lan_mac(lab.nodes[-1])
        report.comparison = Comparison() if far else None

    def run(self, pace: Pace) -> None:
        total = self._traffic.total()
        if self._far:
            for _ in self._far.incoming():  # from before the replay
                pass
        before = self._counters()
        try:
            self._send(pace, total)
        except KeyboardInterrupt:
            log("stopped before the end of the capture")
        after = self._await_outcomes(before)
        if self._far and (missed := self._far.missed()):
            log(f"warning: --watch: {missed} frames came too fast to be seen; lower --pace")
        if self._lab.audited:
            self._report.audit = self._audit(before[-1], after[-1])

    def _counters(self) -> list[Any]:
        return [programs.ask("stats", node.file) for node in self._lab.nodes]

    def _send(self, pace: Pace, total: int | None) -> None:
        source = self._lab.nodes[0]
        vlan = int(source.settings["lan"].get("vlan", 0))
        ip_hops = _lowers_ttl(source) + _lowers_ttl(self._lab.nodes[-1])
        start = None
        with progress.track(self._traffic.packets(ip_hops), source.name, total) as packets:
            for due, packet in pace.schedule(packets):
                start = start or time.monotonic()
                self._watch_until(start + due)
                ether_type = framing.type_of(packet)
                head = framing.ethernet_header(self._source_mac, self._near.mac, vlan, ether_type)
                if reason := self._near.send(head + packet):
                    self._report.unsent[reason] += 1

    def _watch_until(self, deadline: float) -> None:
        """Takes in the frames from the watched interface until the monotonic deadline."""
        while True:
            for frame in self._far.incoming() if self._far else ():
                with suppress(framing.Unusable):
                    self._see(frame)
            left = deadline - time.monotonic()
            if left <= 0:
                return
            select.select([self._far] if self._far else [], [], [], min(left, QUIET_S))

    def _see(self, frame: bytes) -> None:
        """Counts and saves a frame if it is one that the destination has delivered."""
        if frame[6:12] != self._destination_mac or not self._report.comparison:
            return
        packet = framing.ip_packet(*framing.strip_link(framing.ETHERNET, frame))
        if self._traffic.was_sent(packet) or not is_gateways_own(frame, packet):
            self._traffic.arrive(packet, self._report.comparison)
            self._output.write(Frame(time.time_ns(), frame))

    def _count(self, before: list[Any], after: list[Any]) -> None:
        report = self._report
        report.dropped.clear()
        report.feedback.clear()
        report.protocol_counters.clear()
        report.findings.clear()
        for node, old, new in zip(self._lab.nodes, before, after, strict=True):
            if new["received"] < old["received"]:
                raise Failure(f"{node.file}: {node.name} restarted meanwhile; replay it again")
            feedback = new["feedback"]["made"] - old["feedback"]["made"]
            report.add_counters(node.name, _losses(new) - _losses(old), feedback)
            report.add_protocol_data(node.name, new, old)
        if not self._far:
            report.arrived = after[-1]["forwarded_to_lan"] - before[-1]["forwarded_to_lan"]

    def _await_outcomes(self, before: list[Any]) -> list[Any]:
        """Waits until every packet is accounted for or nothing changes. Returns the counters."""
        missing, last_change = None, time.monotonic()
        while True:
            self._watch_until(time.monotonic() + POLL_S)
            after = self._counters()
            self._count(before, after)
            if missing is not None and missing <= 0:  # one more look, for what was on its way
                return after
            if self._report.unaccounted != missing:
                missing, last_change = self._report.unaccounted, time.monotonic()
            elif time.monotonic() - last_change > QUIET_S:
                return after

    def _audit(self, before: Any, after: Any) -> Audit:
        """Audits the packets of this replay, and leaves out the log's older records."""
        old, new = before["audit_log"]["records"], after["audit_log"]["records"]
        if new == old:
            return Audit()
        found = programs.ask("audit", self._lab.nodes[-1].file)
        off_path = sum(old < stray["record"] <= new for stray in found["strays"])
        return Audit(min(new - old, found["checked"]), off_path)
