# SPDX-License-Identifier: BSD-3-Clause
"""Models OPT and its four variants. The names follow docs/reference/opt.md."""

from dataclasses import dataclass
from functools import cached_property

from .crypto import be, mac, sha256
from .family import Accept, Arrival, Family, Forward, Outcome, Sent
from .session import Grant, Leg
from .wire import COMMON_LEN, Common, Cursor, Drop, Kind, require


@dataclass
class Header:
    """The header of any variant of OPT. A field that the variant lacks is empty."""

    common: Common
    stamp: bytes
    data_hash: bytes
    session_id: bytes
    ov_len: bytes
    pvf: bytes
    pvf_d: bytes
    data_hash_tail: bytes
    receiver: bytes
    route: list[int]  # the routers' egress interfaces
    proofs: list[bytes]  # the OPVs or OVs of nodes 1 to n

    @property
    def p(self) -> bytes:
        return self.common.at_hop(0) + self.stamp

    def at_hop(self, hop: int) -> bytes:
        fixed = self.stamp + self.data_hash + self.session_id + self.ov_len + self.pvf + self.pvf_d
        fixed += self.data_hash_tail + self.receiver
        entries = zip(self.route, self.proofs[:-1], strict=True)
        route = b"".join(be(egress, 2) + proof for egress, proof in entries)
        return self.common.at_hop(hop) + fixed + route + self.proofs[-1]


def drkey(secret: bytes, session_id: bytes) -> bytes:
    return mac(secret, b"\x20", session_id)


def first_pvf(k_d: bytes, p: bytes, data_hash: bytes) -> bytes:
    return mac(k_d, b"\x23", p, data_hash)


def step(key: bytes, egress: int, p: bytes, data_hash: bytes, pvf: bytes) -> bytes:
    """Returns the next PVF. In opt, and for the PVF^S of opt-ext, data_hash is empty."""
    label = b"\x25" if data_hash else b"\x24"
    return mac(key, label + bytes(3) + be(egress, 2) + bytes(2) + p[:COMMON_LEN], data_hash, pvf)


def full_step(key: bytes, ingress: int, egress: int, header: Header, pvf_d: bytes) -> bytes:
    """Returns the next PVF^D with the full binding."""
    first = b"\x27\x00" + be(ingress, 2) + be(egress, 2)
    return mac(key, first, header.p, header.data_hash, header.data_hash_tail, pvf_d)


def _receiver(leg: Leg) -> bytes:
    return be(leg.hops[-1].node.id, 4) if leg.path.full else b""


def _route(leg: Leg) -> list[int]:
    return [hop.egress for hop in leg.hops[1:-1]]


class Opt(Family):
    @cached_property
    def variant(self) -> str:
        return self.protocol.name.partition("-")[2] or "plain"

    @property
    def routers_verify(self) -> bool:
        return self.variant not in ("trace", "retro")

    def router_key(self, epoch: int, session_id: bytes, purpose: int = 0) -> bytes:
        return drkey(self.epoch_key(purpose, epoch), session_id)

    def receivers_key(self, epoch: int, session_id: bytes, receiver: bytes) -> bytes:
        """Returns K_Di of opt-ext. With the paper's binding, receiver is empty."""
        if not receiver:
            return self.router_key(epoch, session_id, purpose=1)
        return mac(self.epoch_key(1, epoch), b"\x28" + bytes(7) + receiver, session_id)

    def retro_key(self, leg: Leg) -> bytes:
        """Returns K_D of opt-retro, which either end can derive without the other."""
        (peer,) = {leg.hops[0].node, leg.hops[-1].node} - {self.config.me}
        secret = self.config.keys.agreed_key("pathval 1 opt-retro", peer.public_key)
        return drkey(secret, leg.session_id)

    def grant(self, leg: Leg, i: int, until: int) -> Grant:
        if i == 0 or self.variant == "retro":
            return Grant()
        key = self.router_key(leg.epoch, leg.session_id)
        if i == leg.n and self.config.has_transit:
            key = mac(self.epoch_key(0, leg.epoch), b"\x29", leg.session_id)
        if i < leg.n and self.variant == "ext":
            return Grant(b"", key, self.receivers_key(leg.epoch, leg.session_id, _receiver(leg)))
        return Grant(b"", key, b"" if i < leg.n and self.variant == "origin" else key)

    def proof_sizes(self, n: int, ov_len: bytes) -> list[int]:
        """Returns the length of the OPV or OV of each of the hops 1 to n."""
        of_router = ov_len[0] if ov_len else 16 if self.routers_verify else 0
        return [of_router] * (n - 1) + [0 if self.variant == "trace" else 16]

    def ov_len(self, leg: Leg) -> bytes:
        return be(int(leg.path.option), 1) if self.variant == "origin" else b""

    def header_len(self, leg: Leg) -> int:
        fixed = {"origin": 49, "ext": 80}.get(self.variant, 64) + 20 * leg.path.full
        return fixed + 2 * (leg.n - 1) + sum(self.proof_sizes(leg.n, self.ov_len(leg)))

    def proof_len(self, leg: Leg) -> int:
        return 16

    def proof(self, key: bytes, header: Header, ingress: int, egress: int, size: int) -> bytes:
        """Returns the whole MAC whose first bytes are a node's OPV or OV."""
        if header.common.full:
            first = b"\x26\x00" + be(ingress, 2) + be(egress, 2) + bytes(2) + header.receiver
            return mac(key, first, header.p, header.data_hash, header.data_hash_tail, header.pvf)
        if self.variant in ("plain", "ext"):
            first = b"\x21\x00" + be(ingress, 2) + be(egress, 2)
            return mac(key, first, header.p, header.data_hash, header.pvf)
        return mac(key, bytes([0x22, size, 0, 0]) + be(egress, 2), header.p, header.data_hash)

    def next_pvf(self, key: bytes, header: Header, egress: int, pvf: bytes) -> bytes:
        return step(key, egress, header.p, b"" if self.routers_verify else header.data_hash, pvf)

    def originate(self, leg: Leg, kind: Kind, payloads: list[bytes], now: int) -> list[Sent]:
        return [self.wrap(leg, kind, payload, now) for payload in payloads]

    def wrap(self, leg: Leg, kind: Kind, payload: bytes, now: int) -> Sent:
        keys = [grant.for_sender for grant in leg.grants[1:]]
        if self.variant == "retro":
            keys[-1] = self.retro_key(leg)
        common, stamp = self.common(leg, kind, payload), self.new_stamp(now)
        data_hash, ov_len = sha256(payload)[:16], self.ov_len(leg)
        pvf = b"" if ov_len else first_pvf(keys[-1], common.at_hop(0) + stamp, data_hash)
        pvf_d = pvf if self.variant == "ext" else b""
        tail = sha256(payload)[16:] if common.full else b""
        fields = stamp, data_hash, leg.session_id, ov_len, pvf, pvf_d, tail, _receiver(leg)
        header = Header(common, *fields, _route(leg), [])

        # The sender walks the path, since each OPV covers the PVF that its node will see.
        for key, hop, size in zip(keys, leg.hops[1:], self.proof_sizes(leg.n, ov_len), strict=True):
            proof = self.proof(key, header, hop.ingress, hop.egress, size)[:size] if size else b""
            header.proofs.append(proof)
            if hop.egress and self.protocol.confirms:
                header.pvf = self.next_pvf(key, header, hop.egress, header.pvf)
        expected, header.pvf = header.pvf, pvf
        return Sent(header.at_hop(1) + payload, stamp, expected)

    def parse(self, arrival: Arrival) -> tuple[Header, bytes]:
        cursor, common = Cursor(arrival.body), arrival.common
        header = Header(
            common,
            stamp=cursor.take(8),
            data_hash=cursor.take(16),
            session_id=cursor.take(16),
            ov_len=cursor.take(1 if self.variant == "origin" else 0),
            pvf=cursor.take(0 if self.variant == "origin" else 16),
            pvf_d=cursor.take(16 if self.variant == "ext" else 0),
            data_hash_tail=cursor.take(16 * common.full),
            receiver=cursor.take(4 * common.full),
            route=[],
            proofs=[],
        )
        for i, size in enumerate(self.proof_sizes(common.n, header.ov_len), 1):
            if i < common.n:
                header.route.append(cursor.number(2))
            header.proofs.append(cursor.take(size))
        return header, cursor.take(common.payload_len)

    def check_proof(self, key: bytes, arrival: Arrival, header: Header, egress: int) -> bytes:
        """Verifies this node's OPV or OV, and returns the whole MAC for the duplicate filter."""
        shown = header.proofs[header.common.hop - 1]
        right = self.proof(key, header, arrival.link.interface, egress, len(shown))
        require(shown == right[: len(shown)], "bad_proof")
        return right

    def check_payload(self, header: Header, payload: bytes) -> None:
        if self.checks_payload(header.common):
            require(
                sha256(payload).startswith(header.data_hash + header.data_hash_tail), "bad_payload"
            )

    def check_neighbors(self, arrival: Arrival, egress: int) -> None:
        """Applies the policy to the packet's two links, at a router that verifies no proof."""
        if egress not in self.config.links:
            raise Drop("refused")
        neighbors = [arrival.link.peer.name, self.config.links[egress].peer.name]
        require(
            any(r.carries(self.protocol.name, neighbors) for r in self.config.policy), "refused"
        )

    def route(self, arrival: Arrival, epoch: int, header: Header, payload: bytes) -> Forward:
        """Validates and updates a packet at a router."""
        i = header.common.hop
        key, egress = self.router_key(epoch, header.session_id), header.route[i - 1]
        if header.ov_len:
            shortest = int(self.config.options.get("ov_bytes", 16))
            require(shortest <= header.ov_len[0] <= 16, "bad_proof")
        require(egress != arrival.link.interface, "refused")
        if self.routers_verify:
            compared = self.check_proof(key, arrival, header, egress)
            self.check_payload(header, payload)
            self.check_new(compared[8:])
        else:
            self.check_neighbors(arrival, egress)

        if header.pvf:
            header.pvf = self.next_pvf(key, header, egress, header.pvf)
        if header.pvf_d:
            key = self.receivers_key(epoch, header.session_id, header.receiver)
            if header.common.full:
                header.pvf_d = full_step(key, arrival.link.interface, egress, header, header.pvf_d)
            else:
                header.pvf_d = step(key, egress, header.p, header.data_hash, header.pvf_d)
        return Forward(header.at_hop(i + 1) + payload, egress, arrival.flow, arrival.mark)

    def accept(self, arrival: Arrival, epoch: int, header: Header, payload: bytes) -> Accept:
        """Validates a packet at its receiver."""
        leg = self.find_leg(epoch, lambda leg: leg.session_id == header.session_id)
        require((header.route, header.ov_len) == (_route(leg), self.ov_len(leg)), "bad_path")
        require(header.receiver == _receiver(leg), "bad_path")
        k_d = self.retro_key(leg) if self.variant == "retro" else leg.grants[-1].for_receiver
        if self.variant != "trace":
            compared = self.check_proof(k_d, arrival, header, 0)
        if self.protocol.confirms:
            compared = first_pvf(k_d, header.p, header.data_hash)
            covered = b"" if self.variant == "plain" else header.data_hash
            for grant, hop in zip(leg.grants[1:-1], leg.hops[1:-1], strict=True):
                key = grant.for_receiver
                if leg.path.full:
                    compared = full_step(key, hop.ingress, hop.egress, header, compared)
                else:
                    compared = step(key, hop.egress, header.p, covered, compared)
            require(compared == (header.pvf_d or header.pvf), "bad_end_proof")
        self.check_payload(header, payload)
        self.check_new(compared[8:])
        return Accept(leg, header.common.kind, payload, header.stamp, header.pvf, arrival.mark)

    def receive(self, arrival: Arrival) -> list[Outcome]:
        header, payload = self.parse(arrival)
        self.check_stamp(header.stamp, arrival.now)
        handle = self.accept if arrival.common.hop == arrival.common.n else self.route
        return [handle(arrival, self.epoch_of(arrival), header, payload)]
