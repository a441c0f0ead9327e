# SPDX-License-Identifier: BSD-3-Clause
"""Models ICING, with errors, delegations and revocation. Names follow docs/reference/icing.md."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

from .config import Member, listed, reading, tag_prefix
from .crypto import be, mac, number, sha256, xor
from .family import Accept, Arrival, Family, Forward, Outcome, Reported, Sent
from .session import Grant, Leg, read_json
from .wire import Common, Cursor, Drop, Kind, pieces, require

CAUSES = ("hop_expired", "bad_proof", "unknown_link", "too_big", "unknown_session")  # from 1
ERROR_LEN = 33
ID_LEN, ENTRY_LEN, PROOF_LEN = 20, 24, 12


@dataclass
class Verifier:
    expire: bytes
    proofs: bytes
    hardener: bytes

    def __bytes__(self) -> bytes:
        return self.expire + self.proofs + self.hardener


@dataclass
class Packet:
    common: Common
    stamp: bytes
    v: list[Verifier]  # V_0 to V_n; V_0 is empty but in an error
    path: bytes
    payload: bytes

    @property
    def h(self) -> bytes:
        return sha256(self.payload, self.common.at_hop(0), self.stamp, sha256(self.path))[:31]

    def id(self, i: int) -> bytes:
        return pieces(self.path, ENTRY_LEN)[i][:ID_LEN]

    def tag(self, i: int) -> int:
        return number(pieces(self.path, ENTRY_LEN)[i][ID_LEN:])

    def at_hop(self, hop: int) -> bytes:
        verifiers = b"".join(map(bytes, [*self.v[1:], self.v[0]]))
        return self.common.at_hop(hop) + self.stamp + verifiers + self.path + self.payload


def _id(node: Member) -> bytes:
    return sha256(node.public_key[32:])[:ID_LEN]


def _tag(leg: Leg, i: int) -> int:
    """Returns the tag of hop i: its block and egress, or for the sender the path's number."""
    return leg.hops[i].tag_block << 16 | leg.hops[i].egress if i else leg.path.number


def _path(leg: Leg) -> bytes:
    """Returns the path as a header has it: the ID and the tag of each hop."""
    return b"".join(_id(hop.node) + be(_tag(leg, i), 4) for i, hop in enumerate(leg.hops))


def _prefix(tag: int, bits: int) -> int:
    return tag >> 32 - bits << 32 - bits


def _descend(key: bytes, tag: int, bits: int) -> bytes:
    """Takes one step down the tag tree, to the key of the tag's prefix of that many bits."""
    return mac(key, bytes([0x31, bits, 0, 0]) + be(_prefix(tag, bits), 4))


def _authenticator(poc: bytes, h: bytes, stamp: bytes) -> bytes:
    return mac(poc, b"\xff" + h, stamp)[:PROOF_LEN]


def _hardener(poc: bytes, h: bytes, stamp: bytes) -> bytes:
    return mac(poc, b"\x00" + h, stamp)[-4:]


class Icing(Family):
    @cached_property
    def members(self) -> dict[bytes, Member]:
        return {_id(member): member for member in self.network.members.values()}

    @property
    def expire_unit(self) -> int:
        return -(-self.network.epoch_span // 0xFFFF)

    @property
    def has_errors(self) -> bool:
        return self.config.options.get("errors") != "off"

    def has_kind(self, kind: int) -> bool:
        return kind == Kind.ERROR or super().has_kind(kind)

    def tag_key(self, epoch: int, tag: int) -> bytes:
        """Returns this node's key for a tag, masked at each revoked prefix on the way down."""
        key = self.epoch_key(0, epoch)
        for bits in range(33):
            key = _descend(key, tag, bits)
            if generation := self.config.revoked.get((_prefix(tag, bits), bits)):
                text = bytes([0x30, bits, 0, 0]) + be(_prefix(tag, bits), 4) + be(generation, 4)
                key = xor(key, mac(self.epoch_key(1, epoch), text))
        return key

    def poc(self, tag_key: bytes, expire: bytes, path: bytes) -> bytes:
        """Returns the proof of consent to a path."""
        return mac(tag_key, bytes([0x32, self.protocol.number]) + expire, sha256(path))

    def pop(self, packet: Packet, peer: int, prover: int, h: bytes) -> bytes:
        """Returns the proof of provenance between this node and hop peer. One of them is prover."""
        key = self.config.keys.agreed_key(
            "pathval 1 icing", self.members[packet.id(peer)].public_key
        )
        return mac(key, be(prover, 1) + h)[:PROOF_LEN]

    def prove(self, packet: Packet, i: int, verifiers: Iterable[int]) -> None:
        """Adds this node's proofs of provenance, as hop i, to the verifiers of the given hops."""
        h = packet.h
        for j in verifiers:
            packet.v[j].proofs = xor(packet.v[j].proofs, self.pop(packet, j, i, h))

    def grant(self, leg: Leg, i: int, until: int) -> Grant:
        if i == 0:
            return Grant()
        units = (until - leg.epoch * self.network.epoch_length) // self.expire_unit
        expire = be(max(0, min(units, 0xFFFF)), 2)
        return Grant(expire, self.poc(self.tag_key(leg.epoch, _tag(leg, i)), expire, _path(leg)))

    def mint(self, leg: Leg, i: int) -> Grant | None:
        """Returns the grant of hop i if one of this node's delegations covers it, or else None."""
        for name in listed(self.config.settings.get("delegations")):
            with reading(file := self.config.file.parent / name):
                held = read_json(file, "pathval-delegation")
                prefix, bits = tag_prefix(held["tags"])
                keys = dict(enumerate(map(bytes.fromhex, held["keys"]), held["first_epoch"]))
                covers = held["node"] == leg.hops[i].node.name and leg.epoch in keys
            if covers and _prefix(_tag(leg, i), bits) == prefix:
                key = keys[leg.epoch]
                for longer in range(bits + 1, 33):
                    key = _descend(key, _tag(leg, i), longer)
                return Grant(b"\xff\xff", self.poc(key, b"\xff\xff", _path(leg)))
        return None

    def header_len(self, leg: Leg) -> int:
        return 40 + 42 * leg.n

    def originate(self, leg: Leg, kind: Kind, payloads: list[bytes], now: int) -> list[Sent]:
        return [self.wrap(leg, kind, payload, now) for payload in payloads]

    def wrap(self, leg: Leg, kind: Kind, payload: bytes, now: int) -> Sent:
        common, stamp = self.common(leg, kind, payload), self.new_stamp(now)
        packet = Packet(common, stamp, [Verifier(b"", b"", b"")], _path(leg), payload)
        h = packet.h
        for expire, poc, _ in leg.grants[1:]:
            packet.v.append(
                Verifier(expire, _authenticator(poc, h, stamp), _hardener(poc, h, stamp))
            )
        self.prove(packet, 0, range(1, leg.n + 1))
        return Sent(packet.at_hop(1))

    def parse(self, arrival: Arrival) -> Packet:
        take, common = Cursor(arrival.body).take, arrival.common
        stamp = take(8)
        v = [Verifier(take(2), take(PROOF_LEN), take(4)) for _ in range(common.n)]
        v_0 = Verifier(b"", take(PROOF_LEN if common.kind == Kind.ERROR else 0), b"")
        path = take(ENTRY_LEN * (common.n + 1))
        return Packet(common, stamp, [v_0, *v], path, take(common.payload_len))

    def check_consent(self, packet: Packet, epoch: int, h: bytes) -> bytes:
        """Makes the checks that need no PoP key, and returns the authenticator A_i."""
        i = packet.common.hop
        poc = self.poc(self.tag_key(epoch, packet.tag(i)), packet.v[i].expire, packet.path)
        require(packet.v[i].hardener == _hardener(poc, h, packet.stamp), "bad_hardener")
        ids = map(packet.id, range(packet.common.n + 1))
        require(all(each in self.members for each in ids), "unknown_node")
        return _authenticator(poc, h, packet.stamp)

    def check_expiry(self, verifier: Verifier, epoch: int, now: int) -> None:
        age = now - epoch * self.network.epoch_length
        require(age < number(verifier.expire) * self.expire_unit, "hop_expired")

    def send_back(self, error: Packet, i: int, flow: int) -> Forward:
        """Proves an error packet to the earlier hops, and forwards it toward the sender."""
        self.prove(error, i, range(i))
        link = self.network.links.get((self.config.me.name, self.members[error.id(i - 1)].name))
        return Forward(error.at_hop(i - 1), link.interface if link else 0, flow)

    def make_error(self, packet: Packet, reason: str, flow: int) -> Forward:
        i = packet.common.hop
        error = replace(
            packet,
            common=replace(packet.common, kind=Kind.ERROR, payload_len=ERROR_LEN),
            v=[Verifier(b"", bytes(PROOF_LEN), b""), *packet.v[1:]],
            payload=bytes([i, CAUSES.index(reason) + 1]) + packet.h,
        )
        return self.send_back(error, i, flow)

    def receive_data(self, arrival: Arrival, packet: Packet, epoch: int) -> Outcome:
        i, n, h = packet.common.hop, packet.common.n, packet.h
        egress = packet.tag(i) & 0xFFFF
        require(i == n or egress != arrival.link.interface, "refused")
        authenticator = self.check_consent(packet, epoch, h)
        try:
            self.check_expiry(packet.v[i], epoch, arrival.now)
            expected = xor(authenticator, *(self.pop(packet, j, j, h) for j in range(i)))
            require(packet.v[i].proofs == expected, "bad_proof")
            if i < n:
                self.check_egress(egress, len(packet.at_hop(i)))
            else:
                leg = self.find_leg(epoch, lambda leg: _path(leg) == packet.path)
        except Drop as drop:
            if not self.has_errors:
                raise
            raise Reported(
                drop.reason, self.make_error(packet, drop.reason, arrival.flow)
            ) from None
        self.check_new((h, packet.common.kind))
        if i == n:
            return Accept(leg, packet.common.kind, packet.payload, mark=arrival.mark)
        self.prove(packet, i, range(i, n + 1))
        return Forward(packet.at_hop(i + 1), egress, arrival.flow, arrival.mark)

    def receive_error(self, arrival: Arrival, error: Packet, epoch: int) -> Outcome:
        i, e, h = error.common.hop, error.payload[0], error.payload[2:]
        if i == 0:
            ours = (leg for leg in self.legs if leg.epoch == epoch and _path(leg) == error.path)
            if (leg := next(ours, None)) is None:
                raise Drop("unknown_session")
            expected = bytes(PROOF_LEN)
        else:
            authenticator = self.check_consent(error, epoch, h)
            self.check_expiry(error.v[i], epoch, arrival.now)
            expected = xor(authenticator, *(self.pop(error, j, j, h) for j in range(i + 1)))
        expected = xor(expected, *(self.pop(error, j, j, error.h) for j in range(i + 1, e + 1)))
        require(error.v[i].proofs == expected, "bad_proof")
        self.check_new((h, Kind.ERROR))
        if i == 0 and leg:
            return Accept(leg, Kind.ERROR, error.payload)
        return self.send_back(error, i, arrival.flow)

    def receive(self, arrival: Arrival) -> list[Outcome]:
        packet, common = self.parse(arrival), arrival.common
        is_error = common.kind == Kind.ERROR
        if is_error:
            require(self.has_errors or common.hop == 0, "refused")
            require(len(packet.payload) == ERROR_LEN, "bad_feedback")
            require(common.hop < packet.payload[0] <= common.n, "bad_hop")
        self.check_stamp(packet.stamp, arrival.now)
        epoch = self.epoch_of(arrival)
        require(packet.id(common.hop) == _id(self.config.me), "bad_path")
        return [(self.receive_error if is_error else self.receive_data)(arrival, packet, epoch)]
