# SPDX-License-Identifier: BSD-3-Clause
"""Models Symphony, with and without regrouping. The names follow docs/reference/symphony.md.

The model has room for any number of incomplete groups, and it never waits to fill a group. The
packets of one call, or those left of one group, are sent at once.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from .config import duration
from .crypto import be, decrypt_block, encrypt_block, mac, sha256
from .family import Accept, Arrival, Family, Forward, Outcome, Sent
from .session import Grant, Leg
from .wire import Common, Cursor, Drop, Kind, require

SIZES = (16, 8, 4, 2, 1)
LEAST_PROOF_LEN = 4
LEAST_SAVED_LEN = 6


class Cargo(NamedTuple):
    """What survives regrouping. Only symphony-pr has original_stamp and epsilon."""

    common: Common
    payload: bytes
    original_stamp: bytes
    epsilon: bytes
    mark: int = 0

    def accepted(self, leg: Leg) -> Accept:
        return Accept(leg, self.common.kind, self.payload, mark=self.mark)


@dataclass
class Packet:
    cargo: Cargo
    session_id: bytes
    group_tag: bytes
    size: int
    order: int
    former: bytes  # empty in symphony
    stamp: bytes
    data_hash: bytes
    sigma: bytes
    v: list[bytes]

    @property
    def f(self) -> int:
        """The hop that formed this packet's group, which is 0 for the sender."""
        return self.former[0] if self.former else 0

    def at_hop(self, hop: int) -> bytes:
        common, payload, original_stamp, epsilon, _ = self.cargo
        tags = self.session_id + self.group_tag + bytes([self.size, self.order]) + self.former
        proof = self.stamp + self.data_hash + self.sigma + b"".join(self.v)
        return common.at_hop(hop) + tags + proof + original_stamp + epsilon + payload

    def share(self, whole: bytes) -> bytes:
        """Returns this packet's slice of a value that is spread over its group."""
        size = len(whole) // self.size
        return whole[self.order * size :][:size]

    def h(self, stamp: bytes, data_hash: bytes) -> bytes:
        tags = bytes([self.f, self.size, 0]) + self.group_tag + bytes(8)
        common = self.cargo.common.at_hop(0)[:6] + bytes(2)
        return tags + common + stamp + self.session_id + data_hash


@dataclass
class Row:
    """The packets of one group that have arrived so far, by their OrderTag."""

    leg: Leg
    first: Arrival
    packets: dict[int, Packet] = field(default_factory=dict)


def _data_hash(cargo: list[Cargo]) -> bytes:
    return sha256(*(sha256(each.payload) for each in cargo))


def _next_sigma(key: bytes, sigma: bytes) -> bytes:
    return mac(key, b"\x43", sigma)


def _delta(k_0n: bytes, leg: Leg, cargo: Cargo) -> bytes:
    p = cargo.common.at_hop(0) + cargo.original_stamp
    return mac(k_0n, b"\x45", p, leg.session_id, sha256(cargo.payload))


def _groups(leg: Leg, cargo: list[Cargo]) -> Iterator[list[Cargo]]:
    """Splits packets into full groups, and the rest into descending powers of two."""
    while cargo:
        size = next(m for m in SIZES if m <= min(len(cargo), int(leg.path.option)))
        yield cargo[:size]
        cargo = cargo[size:]


class Symphony(Family):
    routers_hold_sessions = True

    @cached_property
    def regroups(self) -> bool:
        return self.protocol.name == "symphony-pr"

    @cached_property
    def rows(self) -> dict[tuple[object, ...], Row]:
        return {}

    def key(self, leg: Leg, former: int, i: int) -> bytes:
        """Returns K_fi, the key between the hop that formed a group and hop i, at either node."""
        at_former = leg.hops[former].node == self.config.me
        if former == 0 and at_former:
            return leg.grants[i].for_sender
        if former == 0:
            secret = self.epoch_key(0, leg.epoch)
        else:
            peer = leg.hops[i if at_former else former].node
            secret = self.config.keys.agreed_key("pathval 1 symphony-pr", peer.public_key)
        return mac(secret, b"\x40", leg.session_id)

    def layer_key(self, leg: Leg, i: int) -> bytes:
        return mac(self.key(leg, 0, i), b"\x44")

    def grant(self, leg: Leg, i: int, until: int) -> Grant:
        return Grant(for_sender=self.key(leg, 0, i)) if i else Grant()

    def header_len(self, leg: Leg) -> int:
        return (111 if self.regroups else 86) + 16 * leg.n

    def carried(self, packet: Packet, whole: bytes) -> bytes:
        """Returns what a packet carries of DataHash or sigma: all in symphony-pr, else a share."""
        return whole if self.regroups else packet.share(whole)

    def form(self, leg: Leg, f: int, group: list[Cargo], now: int) -> list[bytes]:
        """Forms a group at hop f, and returns its packets."""
        tag, stamp = be(self.choices.group_tag(), 4), self.new_stamp(now)
        former, data_hash = be(f, 1) if self.regroups else b"", _data_hash(group)
        packets = [
            Packet(cargo, leg.session_id, tag, len(group), order, former, b"", b"", b"", [])
            for order, cargo in enumerate(group)
        ]
        h = packets[0].h(stamp, data_hash)
        sigma = first_sigma = mac(self.key(leg, f, leg.n), b"\x41" + h)
        v = [bytes(16)] * f
        for i in range(f + 1, leg.n + 1):
            key = self.key(leg, f, i)
            v.append(mac(key, b"\x42" + h, sigma))
            sigma = _next_sigma(key, sigma)
        for packet in packets:
            packet.stamp = stamp if self.regroups or packet.order == 0 else b""
            packet.data_hash = self.carried(packet, data_hash)
            packet.sigma = self.carried(packet, first_sigma)
            packet.v = [packet.share(each) for each in v]
        return [packet.at_hop(f + 1) for packet in packets]

    def seal(self, leg: Leg, cargo: Cargo, now: int) -> Cargo:
        """Gives a packet of symphony-pr its original stamp, and epsilon with a layer per hop."""
        cargo = cargo._replace(original_stamp=self.new_stamp(now))
        epsilon = _delta(self.key(leg, 0, leg.n), leg, cargo)
        for i in range(leg.n, 0, -1):
            epsilon = encrypt_block(self.layer_key(leg, i), epsilon)
        return cargo._replace(epsilon=epsilon)

    def originate(self, leg: Leg, kind: Kind, payloads: list[bytes], now: int) -> list[Sent]:
        sent: list[Sent] = []
        for group in _groups(
            leg, [Cargo(self.common(leg, kind, p), p, b"", b"") for p in payloads]
        ):
            if self.regroups:
                group = [self.seal(leg, cargo, now) for cargo in group]
            sent += map(Sent, self.form(leg, 0, group, now))
        return sent

    def parse(self, arrival: Arrival) -> Packet:
        cursor, common, pr = Cursor(arrival.body), arrival.common, self.regroups
        take = cursor.take
        session_id, tag, size, order = take(16), take(4), cursor.number(1), cursor.number(1)
        former = take(1 if pr else 0)
        require(size in SIZES and order < size and former < be(common.hop, 1), "bad_group_tag")
        stamp = take(8 if pr or order == 0 else 0)
        data_hash, sigma = take(32 if pr else 32 // size), take(16 if pr else 16 // size)
        v = [take(16 // size) for _ in range(common.n)]
        original_stamp, epsilon = take(8 if pr else 0), take(16 if pr else 0)
        cargo = Cargo(common, take(common.payload_len), original_stamp, epsilon, arrival.mark)
        return Packet(cargo, session_id, tag, size, order, former, stamp, data_hash, sigma, v)

    def receive(self, arrival: Arrival) -> list[Outcome]:
        packet = self.parse(arrival)
        leg = self.leg_with_id(arrival, packet.session_id)
        self.check_place(arrival, leg)
        require(packet.size <= int(leg.path.option), "bad_group_tag")
        name = (
            packet.session_id,
            packet.group_tag,
            packet.f,
            self.regroups and self.agreement(packet),
        )
        row = self.rows.setdefault(name, Row(leg, arrival))
        if other := next(iter(row.packets.values()), None):
            require(self.agreement(other) == self.agreement(packet), "group_mismatch")
        require(packet.order not in row.packets, "group_duplicate")
        row.packets[packet.order] = packet
        if len(row.packets) < packet.size:
            return []
        return self.close(self.rows.pop(name), arrival.now)

    def agreement(self, packet: Packet) -> tuple[object, ...]:
        """Returns the fields on which all packets of a row must agree."""
        whole = (packet.stamp, packet.data_hash, packet.sigma) if self.regroups else ()
        return packet.size, packet.cargo.common.kind, *whole

    def poll(self, now: int, *, ending: bool) -> list[Outcome]:
        timeout = duration(self.config.options.get("reassembly_timeout", "20ms"))
        due = [name for name, row in self.rows.items() if ending or now - row.first.now > timeout]
        return [outcome for name in due for outcome in self.close(self.rows.pop(name), now)]

    def close(self, row: Row, now: int) -> list[Outcome]:
        """Decides all packets of a row that is complete or has timed out."""
        packets = [row.packets[order] for order in sorted(row.packets)]
        invalid: list[Outcome] = []
        try:
            packets, sigma = self.validate(row, packets, now)
            invalid = [Drop("bad_proof")] * (len(row.packets) - len(packets))
            if row.first.common.hop < row.leg.n:
                return invalid + self.update(row, packets, sigma, now)
            if self.regroups:
                return invalid + self.accept_each(row, packets, now)
            self.check_group(row, packets)
            return [p.cargo.accepted(row.leg) for p in packets]
        except Drop as drop:
            return [*invalid, *[drop] * len(packets)]

    def whole(self, shares: list[bytes]) -> bytes:
        """Recovers DataHash or sigma from what the packets of a group carry of it."""
        return shares[0] if self.regroups else b"".join(shares)

    def validate(self, row: Row, packets: list[Packet], now: int) -> tuple[list[Packet], bytes]:
        """Verifies this hop's proof. Returns the valid packets, and the next sigma."""
        i, first = row.first.common.hop, packets[0]
        shown = b"".join(packet.v[i - 1] for packet in packets)
        require(len(shown) >= (LEAST_PROOF_LEN if self.regroups else 16), "group_incomplete")
        self.check_stamp(first.stamp, now)
        h = first.h(first.stamp, self.whole([packet.data_hash for packet in packets]))
        key, sigma = self.key(row.leg, first.f, i), self.whole([p.sigma for p in packets])
        v = mac(key, b"\x42" + h, sigma)
        valid = [packet for packet in packets if packet.v[i - 1] == packet.share(v)]
        saved = self.regroups and len(valid) * 16 // first.size >= LEAST_SAVED_LEN
        require(valid == packets or saved, "bad_proof")
        return valid, _next_sigma(key, sigma)

    def has_data_hash(self, packets: list[Packet]) -> bool:
        claimed = self.whole([packet.data_hash for packet in packets])
        return claimed == _data_hash([packet.cargo for packet in packets])

    def check_group(self, row: Row, packets: list[Packet]) -> None:
        if not self.regroups and self.checks_payload(row.first.common):
            require(self.has_data_hash(packets), "bad_payload")
        self.check_new((packets[0].session_id, packets[0].f, packets[0].stamp))

    def peel(self, row: Row, cargo: Cargo) -> Cargo:
        """Removes this hop's layer of encryption from epsilon."""
        key = self.layer_key(row.leg, row.first.common.hop)
        return cargo._replace(epsilon=decrypt_block(key, cargo.epsilon))

    def update(self, row: Row, packets: list[Packet], sigma: bytes, now: int) -> list[Outcome]:
        """Forwards a whole group with the next sigma, or regroups what is left of one."""
        self.check_group(row, packets)
        i, flow = row.first.common.hop, row.first.flow
        if self.regroups:
            packets = [replace(packet, cargo=self.peel(row, packet.cargo)) for packet in packets]
        if len(packets) == packets[0].size:
            leaving = [replace(p, sigma=self.carried(p, sigma)).at_hop(i + 1) for p in packets]
        else:
            groups = _groups(row.leg, [packet.cargo for packet in packets])
            leaving = [packet for group in groups for packet in self.form(row.leg, i, group, now)]
            flow = self.choices.flow(row.leg.path.name)
        return [
            Forward(packet, row.leg.hops[i].egress, flow, came.cargo.mark)
            for packet, came in zip(leaving, packets, strict=True)
        ]

    def accept_each(self, row: Row, packets: list[Packet], now: int) -> list[Outcome]:
        """Decides each packet on its own, as the receiver of symphony-pr does."""
        outcomes: list[Outcome] = []
        authentic = []
        for packet in packets:
            delta = _delta(self.key(row.leg, 0, row.leg.n), row.leg, packet.cargo)
            try:
                require(self.peel(row, packet.cargo).epsilon == delta, "bad_end_proof")
                self.check_stamp(packet.cargo.original_stamp, now)
                authentic.append((packet.cargo, delta))
            except Drop as drop:
                outcomes.append(drop)
        if len(authentic) == packets[0].size:
            require(self.has_data_hash(packets), "bad_payload")
        for cargo, delta in authentic:
            try:
                self.check_new(delta)
                outcomes.append(cargo.accepted(row.leg))
            except Drop as drop:
                outcomes.append(drop)
        return outcomes
