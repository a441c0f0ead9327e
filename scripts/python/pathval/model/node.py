# SPDX-License-Identifier: BSD-3-Clause
"""Models all that a source, router or destination does apart from the protocols' own work."""

import struct
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from ipaddress import ip_address
from itertools import groupby

from . import families, links
from .choices import Choices
from .config import Config, FileName, Prefix, Settings, listed, prefixes, reading
from .crypto import be, mac
from .family import Accept, Arrival, Family, Forward, Outcome, Reported
from .protocols import PROTOCOLS
from .session import Leg, Path, read_sessions
from .wire import COMMON_LEN, MAX_HOPS, Common, Cursor, Drop, Kind, pieces, require

MAX_CONFIRMATION_LEN = 1280
FAILED = 1
QUESTION, SIZE_QUESTION = 1, 6  # the types of probes whose answer has the next number
PROBE_LEN, PROBE_LEN_AT, COUNTS_AT, TAG_AT = 9, 21, 31, 50


class Node:
    """The node that a configuration file describes, with the sessions of its session file.

    It takes and gives Ethernet frames as the programs do on captures. Times are in nanoseconds
    since 1970. It does no set-up in band.

    dropped counts packets by drop reason. reports counts what came back for the packets that this
    gateway sent: 'confirmed', 'mismatched', 'unmatched_receipts' and 'errors'.
    """

    def __init__(self, file: FileName, choices: Choices | None = None) -> None:
        self.dropped: Counter[str] = Counter()
        self._sent: Counter[bytes] = Counter()  # data packets, by the path's digest
        self._delivered: Counter[bytes] = Counter()
        self.reports: Counter[str] = Counter()
        self._config = config = Config(file)
        self._choices = choices or Choices()
        self._legs = read_sessions(config)
        with reading(file):
            served = {name for rule in config.policy for name in rule.protocols}
            for path in config.paths:
                served |= {each.get("protocol") for each in [path, *listed(path.get("backups"))]}
            self._families = {
                protocol.number: families.start(protocol, config, self._legs, self._choices)
                for protocol in PROTOCOLS.values()
                if protocol.name in served
            }
            self._routes: list[tuple[Prefix, Settings]] = [
                (prefix, each) for each in config.paths + config.peers for prefix in prefixes(each)
            ]
        self._expected: dict[tuple[bytes, bytes], bytes] = {}
        self._owed: dict[tuple[bytes, Kind], tuple[Path, list[bytes]]] = {}
        self._errors: list[bytes] = []

    def send(self, packets: Iterable[bytes], now_ns: int) -> list[bytes]:
        """Wraps IP packets from a gateway's LAN, and returns the frames for its links.

        Consecutive packets for one path share Symphony's groups.
        """
        routed = []
        for data in packets:
            try:
                packet = links.ip_packet(data)
                leg = self._sending_leg(self._path_to(links.ip_addresses(packet)[1]), now_ns)
                require(len(packet) <= self._mtu(leg), "too_big")
                routed.append((leg, packet))
            except Drop as drop:
                self.dropped[drop.reason] += 1
        return [
            frame
            for leg, run in groupby(routed, key=lambda each: each[0])
            for frame in self._originate(leg, Kind.DATA, [packet for _, packet in run], now_ns)
        ]

    def receive(self, frame: bytes, now_ns: int) -> list[bytes]:
        """Takes a frame from a link. Returns the frames that the node now forwards or delivers."""
        outcomes = self._poll(now_ns, ending=False)
        try:
            link, flow, packet, mark = links.unwrap(self._config.links.values(), frame)
            family, common = self._classify(packet)
            outcomes += family.receive(
                Arrival(common, packet[COMMON_LEN:], link, flow, now_ns, mark)
            )
        except Drop as drop:
            outcomes.append(drop)
        return self._carry_out(outcomes)

    def flush(self, now_ns: int) -> list[bytes]:
        """Stops waiting for incomplete groups, as at the end of a capture."""
        return self._carry_out(self._poll(now_ns, ending=True))

    def feedback(self, now_ns: int) -> list[bytes]:
        """Returns the errors, probe answers and confirmations that are due since the last call."""
        frames, owed = self._errors, self._owed
        self._errors, self._owed = [], {}
        for (_, kind), (path, items) in owed.items():
            with suppress(Drop):  # the session has run out
                leg = self._sending_leg(path, now_ns)
                if kind == Kind.CONFIRMATION:
                    room = min(MAX_CONFIRMATION_LEN, self._mtu(leg))
                    items = pieces(b"".join(items), room - room % len(items[0]))
                frames += self._originate(leg, kind, items, now_ns)
        return frames

    def probe(self, path_name: str, now_ns: int) -> list[bytes]:
        """Returns the frames of a probe that a source sends down the named path."""
        try:
            path = self._find_path(self._config.me.name, path_name)
            question = bytes([QUESTION]) + be(0 if path.backup else path.number, 8)
            return self._originate(self._sending_leg(path, now_ns), Kind.PROBE, [question], now_ns)
        except Drop as drop:
            self.dropped[drop.reason] += 1
            return []

    def _family(self, path: Path) -> Family:
        require(path.protocol.number in self._families, "bad_protocol")
        return self._families[path.protocol.number]

    def _poll(self, now: int, *, ending: bool) -> list[Outcome]:
        return [each for f in self._families.values() for each in f.poll(now, ending=ending)]

    def _classify(self, packet: bytes) -> tuple[Family, Common]:
        """Checks a packet's common header, and returns it with the protocol instance."""
        version, *fields = struct.unpack("!6BH", Cursor(packet).take(COMMON_LEN))
        common = Common(*fields)
        require(version == 1, "bad_version")
        require(common.protocol in self._families, "bad_protocol")
        family = self._families[common.protocol]
        require(family.has_kind(common.kind), "bad_kind")
        require(common.flags < (16 if family.protocol.binding_place is None else 32), "bad_flags")
        require(common.full or not family.demands_full, "refused")
        require(1 <= common.n <= MAX_HOPS, "bad_hop")
        if 0 < common.hop < common.n:
            require(self._config.relays(family.protocol.name), "bad_hop")
        else:
            require(self._config.roles != ["router"], "bad_hop")
            require(common.hop == (0 if common.kind == Kind.ERROR else common.n), "bad_hop")
        return family, common

    def _route(self, address: bytes, among: list[Settings] | None = None) -> Settings | None:
        """Returns the settings of the path or peer with the longest matching prefix."""
        matches = [route for route in self._routes if ip_address(address) in route[0]]
        matches = [route for route in matches if among is None or route[1] in among]
        return max(matches, key=lambda route: route[0].prefixlen)[1] if matches else None

    def _path_to(self, address: bytes) -> Path:
        if not (route := self._route(address)):
            raise Drop("no_route")
        if "to" in route:
            return self._find_path(self._config.me.name, route["name"])
        return self._find_path(route["name"], route.get("return_path"))

    def _find_path(self, source: str, name: str | None) -> Path:
        for path in (leg.path for leg in self._legs):
            if path.names[0] == source and (path.name == name if name else not path.backup):
                return path
        raise Drop("no_session")

    def _sending_leg(self, path: Path, now: int) -> Leg:
        epoch = now // self._config.network.epoch_length
        for leg in self._family(path).legs:
            if leg.path is path and leg.epoch == epoch and leg.hops[0].node == self._config.me:
                return leg
        raise Drop("session_expired")

    def _mtu(self, leg: Leg) -> int:
        names, network = leg.path.names, self._config.network
        room = min(links.room(network.links[pair]) for pair in zip(names, names[1:], strict=False))
        return room - self._family(leg.path).header_len(leg)

    def _originate(self, leg: Leg, kind: Kind, payloads: list[bytes], now: int) -> list[bytes]:
        link, flow = self._config.links[leg.hops[0].egress], self._choices.flow(leg.path.name)
        sent = self._family(leg.path).originate(leg, kind, payloads, now)
        self._sent[leg.path.digest] += len(sent) if kind == Kind.DATA else 0
        if kind == Kind.DATA and leg.path.protocol.confirms:
            self._expected |= {(leg.path.digest, each.stamp): each.proof for each in sent}
        return [links.wrap(link, flow, each.packet) for each in sent]

    def _owe(self, path: Path, kind: Kind, item: bytes) -> None:
        """Queues a receipt or a probe's answer for the next call of feedback()."""
        self._owed.setdefault((path.digest, kind), (path, []))[1].append(item)

    def _carry_out(self, outcomes: list[Outcome]) -> list[bytes]:
        """Carries out the outcomes: counts the drops, and returns the frames to send."""
        frames = []
        for outcome in outcomes:
            try:
                if isinstance(outcome, Drop):
                    raise outcome
                if isinstance(outcome, Forward):
                    frames.append(self._forward(outcome))
                else:
                    frames += self._accept(outcome)
            except Drop as drop:
                self.dropped[drop.reason] += 1
                if isinstance(drop, Reported):
                    self._report(drop.report)
        return frames

    def _forward(self, outcome: Forward) -> bytes:
        require(outcome.egress in self._config.links, "unknown_link")
        link = self._config.links[outcome.egress]
        require(len(outcome.packet) <= links.room(link), "too_big")
        return links.wrap(link, outcome.flow, outcome.packet, outcome.mark)

    def _report(self, report: Accept | Forward) -> None:
        if isinstance(report, Accept):
            self._note_receipt(report, FAILED)
        elif link := self._config.links.get(report.egress):
            self._errors.append(links.wrap(link, report.flow, report.packet))

    def _note_receipt(self, accepted: Accept, flags: int) -> None:
        path = accepted.leg.path
        if accepted.kind == Kind.DATA and path.protocol.confirms:
            receipt = accepted.stamp + bytes([flags]) + accepted.proof
            self._owe(path, Kind.CONFIRMATION, receipt)

    def _accept(self, accepted: Accept) -> list[bytes]:
        """Handles a valid packet by its kind, and returns the frames for the LAN."""
        path, payload = accepted.leg.path, accepted.payload
        if accepted.kind == Kind.ERROR:
            self.reports["errors"] += 1
        elif accepted.kind == Kind.CONFIRMATION:
            self._take_receipts(accepted.leg, payload)
        elif accepted.kind == Kind.PROBE:
            asks = len(payload) >= PROBE_LEN and payload[0] in (QUESTION, SIZE_QUESTION)
            if asks and (answer := self._answer(path, payload)):
                self._owe(path, Kind.PROBE, answer)
        else:
            self._delivered[path.digest] += 1
            self._note_receipt(accepted, 0)
            require(links.has_ip_header(payload), "not_ip")
            sender, _ = links.ip_addresses(payload)
            if self._config.peers:
                peer = self._route(sender, self._config.peers)
                require(peer and peer["name"] == accepted.leg.hops[0].node.name, "bad_source")
            return [links.lan_frame(self._config.me, links.marked(payload, accepted.mark))]
        return []

    def _answer(self, path: Path, question: bytes) -> bytes:
        """Returns the answer to a probe. It is short, or empty, if the question's tag is wrong."""
        source = self._config.network.members[path.names[0]]
        agreed = self._config.keys.agreed_key("pathval 2 probe", source.public_key)
        key = mac(agreed, b"\x03" + bytes(15), path.digest[:16])

        def with_tag(fields: bytes) -> bytes:
            tag = mac(key, b"\x04" + fields)
            return (fields + tag).ljust(len(question), b"\0")

        answer = bytearray([question[0] + 1]) + question[1:TAG_AT]
        stated_len = question[PROBE_LEN_AT : PROBE_LEN_AT + 2]
        if question != with_tag(question[:TAG_AT]) or stated_len != be(len(question), 2):
            return bytes(answer[:PROBE_LEN]) if question[0] == QUESTION else b""
        counts = self._delivered[path.digest], self._sent[path.digest]
        answer[COUNTS_AT : COUNTS_AT + 8] = b"".join(be(count % 2**32, 4) for count in counts)
        return with_tag(bytes(answer))

    def _take_receipts(self, leg: Leg, payload: bytes) -> None:
        size = 9 + self._family(leg.path).proof_len(leg)
        require(payload and len(payload) % size == 0, "bad_feedback")
        for receipt in pieces(payload, size):
            stamp, flags, proof = receipt[:8], receipt[8], receipt[9:]
            expected = self._expected.pop((leg.path.digest, stamp), None)
            if expected is None:
                self.reports["unmatched_receipts"] += 1
            else:
                self.reports["confirmed" if (flags, proof) == (0, expected) else "mismatched"] += 1
