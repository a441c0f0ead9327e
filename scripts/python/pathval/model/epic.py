# SPDX-License-Identifier: BSD-3-Clause
"""Models EPIC, levels 0 to 4. The names follow docs/reference/epic.md."""

from dataclasses import dataclass, replace
from functools import cached_property

from .crypto import be, mac, number, xor
from .family import Accept, Arrival, Family, Forward, Outcome, Reported, Sent
from .session import Grant, Leg
from .wire import COMMON_LEN, SECOND, Cursor, Kind, require

EXPIRY_UNIT = 2 * SECOND
DISTANCES = (1, 2, 4, 8, 16)


@dataclass
class HopField:
    hi: bytes  # expiry, ingress and egress
    s: bytes
    v: bytes


@dataclass
class Header:
    """What follows the common header. A field that the level lacks is empty."""

    stamp: bytes
    v_sd: bytes
    src: bytes
    dest: bytes
    ts_path: bytes
    hops: list[HopField]  # of A_1 to A_n

    def from_src_on(self) -> bytes:
        """Returns the header's bytes from SRC to the end."""
        return self.src + self.dest + self.ts_path + b"".join(h.hi + h.s + h.v for h in self.hops)

    def __bytes__(self) -> bytes:
        return self.stamp + self.v_sd + self.from_src_on()


def _ends(leg: Leg) -> tuple[bytes, bytes]:
    """Returns the fields SRC and DEST for a leg."""
    source = be(leg.path.hops[0].node.id, 4) + be(leg.path.number, 4)
    destination = be(leg.path.hops[-1].node.id, 4) + bytes(4)
    return (destination, source) if leg.reverse else (source, destination)


def _granted_hi(leg: Leg, i: int) -> bytes:
    """Returns the HI that hop i has granted: its expiry, ingress and egress."""
    return leg.grants[i].public[4:6] + be(leg.hops[i].ingress, 2) + be(leg.hops[i].egress, 2)


def _v_sd(k_sd: bytes, p: bytes, final: Header, payload: bytes) -> bytes:
    """Returns the end-to-end proof, over the header as it reaches the receiver and the payload."""
    lengths = be(COMMON_LEN + len(bytes(final)), 2) + be(len(payload), 2)
    return mac(k_sd, b"\x16" + lengths, p, final.from_src_on(), payload)


class Epic(Family):
    @cached_property
    def level(self) -> int:
        return int(self.protocol.name[-1])

    def sigma(self, epoch: int, hi: bytes, ts_path: bytes, following: bytes) -> bytes:
        """Returns this node's hop authenticator, chained to what the following hop shows."""
        return mac(
            self.epoch_key(0, epoch), bytes([0x10, self.protocol.number]) + hi + ts_path + following
        )

    def shown(self, sigma: bytes) -> bytes:
        """Returns the bytes of a hop authenticator that appear in its hop field."""
        return sigma[:2] if self.level else sigma[:3]

    def node_key(self, epoch: int, src: bytes) -> bytes:
        return mac(self.epoch_key(1, epoch), b"\x11" + bytes(7) + src[:4])

    def host_key(self, epoch: int, src: bytes) -> bytes:
        return mac(self.node_key(epoch, src), b"\x12" + bytes(11) + src[4:])

    def c(self, sigma: bytes, host_key: bytes, src: bytes, p: bytes) -> bytes:
        """Returns C_i, the per-packet MAC from which a hop's proof and masks are cut."""
        if self.level == 1:
            return mac(sigma, b"\x14" + bytes(7) + src, p)
        return mac(host_key, b"\x15" + bytes(7) + src, sigma, p)

    def grant(self, leg: Leg, i: int, until: int) -> Grant:
        if i == 0:
            return Grant()
        start = leg.epoch * self.network.epoch_length
        ts_path = start // SECOND
        whole_epoch = -((ts_path * SECOND - start - self.network.epoch_span) // EXPIRY_UNIT)
        expiry = be(max(0, min(whole_epoch, (until - ts_path * SECOND) // EXPIRY_UNIT)), 2)
        hi = expiry + be(leg.hops[i].ingress, 2) + be(leg.hops[i].egress, 2)
        following = leg.grants[i + 1].public[6:] if i < leg.n else b""
        sigma = self.sigma(leg.epoch, hi, be(ts_path, 4), following)

        src, dest = _ends(leg)
        secrets, k_sd = sigma if self.level else b"", b""
        if self.level >= 2:
            secrets += self.host_key(leg.epoch, src)
            if i == leg.n:
                k_sd = mac(self.node_key(leg.epoch, src), b"\x13" + bytes(7) + dest[4:] + src[4:])
        public = be(ts_path, 4) + expiry + self.shown(sigma).ljust(3, b"\0")
        return Grant(public, secrets + k_sd, k_sd)

    def header_len(self, leg: Leg) -> int:
        return (28 + 9 * leg.n, 36 + 11 * leg.n, 52 + 11 * leg.n)[min(self.level, 2)]

    def proof_len(self, leg: Leg) -> int:
        return 3 * leg.n

    def originate(self, leg: Leg, kind: Kind, payloads: list[bytes], now: int) -> list[Sent]:
        return [self.wrap(leg, kind, payload, now) for payload in payloads]

    def wrap(self, leg: Leg, kind: Kind, payload: bytes, now: int) -> Sent:
        common, grants = self.common(leg, kind, payload), leg.grants[1:]
        his = [_granted_hi(leg, i) for i in range(1, leg.n + 1)]
        header = Header(b"", b"", *_ends(leg), grants[0].public[:4], [])
        if self.level == 0:
            header.hops = [
                HopField(hi, b"", g.public[6:]) for hi, g in zip(his, grants, strict=True)
            ]
            return Sent(common.at_hop(1) + bytes(header) + payload)

        header.stamp = self.new_stamp(now)
        p = common.at_hop(0) + header.stamp
        c = [self.c(g.for_sender[:16], g.for_sender[16:32], header.src, p) for g in grants]
        final = []
        for i, (hi, grant) in enumerate(zip(his, grants, strict=True)):
            v = c[i][:3]
            if self.level == 4:
                v = xor(v, *(c[i - d][6:9] for d in DISTANCES if d <= i))
            header.hops.append(HopField(hi, grant.public[6:8], v))
            final.append(HopField(hi, grant.public[6:8], c[i][3:6] if self.level >= 3 else v))
        if self.level >= 2:
            arriving = replace(header, v_sd=bytes(16), hops=final)
            header.v_sd = _v_sd(grants[-1].for_sender[32:], p, arriving, payload)
        proof = b"".join(hop.v for hop in final)
        return Sent(common.at_hop(1) + bytes(header) + payload, header.stamp, proof)

    def parse(self, arrival: Arrival) -> tuple[Header, bytes]:
        take = Cursor(arrival.body).take
        header = Header(
            stamp=take(8 if self.level else 0),
            v_sd=take(16 if self.level >= 2 else 0),
            src=take(8),
            dest=take(8),
            ts_path=take(4),
            hops=[
                HopField(take(6), take(2 if self.level else 0), take(3))
                for _ in range(arrival.common.n)
            ],
        )
        return header, take(arrival.common.payload_len)

    def validate(self, arrival: Arrival, header: Header) -> bytes:
        """Makes the checks of every node, and returns C_i. Raises Drop if one fails."""
        if self.level:
            self.check_stamp(header.stamp, arrival.now)
        epoch = self.epoch_of(arrival)
        mine, *later = header.hops[arrival.common.hop - 1 :]
        require(number(mine.hi[2:4]) == arrival.link.interface, "wrong_ingress")
        require(number(mine.hi[4:]) != arrival.link.interface, "refused")
        end = number(header.ts_path) * SECOND + number(mine.hi[:2]) * EXPIRY_UNIT
        require(arrival.now < end, "hop_expired")
        following = (later[0].s or later[0].v) if later else b""
        sigma = self.sigma(epoch, mine.hi, header.ts_path, following)
        require((mine.s or mine.v) == self.shown(sigma), "bad_path")
        if self.level == 0:
            return b""
        p = arrival.common.at_hop(0) + header.stamp
        c = self.c(sigma, self.host_key(epoch, header.src), header.src, p)
        require(mine.v == c[:3], "bad_proof")
        return c

    def update(self, header: Header, i: int, c: bytes) -> None:
        """Marks the packet as having passed hop i, and in L4 unmasks the later hops' proofs."""
        if self.level >= 3:
            header.hops[i - 1].v = c[3:6]
        if self.level == 4:
            for later in (header.hops[i - 1 + d] for d in DISTANCES if i + d <= len(header.hops)):
                later.v = xor(later.v, c[6:9])

    def accept(self, arrival: Arrival, header: Header, payload: bytes) -> Accept:
        """Makes the receiver's further checks: the granted path and the end-to-end proof."""
        ends = header.src, header.dest
        leg = self.find_leg(self.epoch_of(arrival), lambda leg: _ends(leg) == ends)
        granted = [_granted_hi(leg, i) for i in range(1, leg.n + 1)]
        require([hop.hi for hop in header.hops] == granted, "bad_path")
        proof = b"".join(hop.v for hop in header.hops)
        accepted = Accept(leg, arrival.common.kind, payload, header.stamp, proof, arrival.mark)
        if self.level >= 2:
            p = arrival.common.at_hop(0) + header.stamp
            right = header.v_sd == _v_sd(leg.grants[-1].for_receiver, p, header, payload)
            if not right and leg.path.option == "soft":
                raise Reported("bad_end_proof", accepted)
            require(right, "bad_end_proof")
        return accepted

    def receive(self, arrival: Arrival) -> list[Outcome]:
        i = arrival.common.hop
        header, payload = self.parse(arrival)
        c = self.validate(arrival, header)
        self.update(header, i, c)
        outcome: Outcome
        if i == arrival.common.n:
            outcome = self.accept(arrival, header, payload)
        else:
            packet = arrival.common.at_hop(i + 1) + bytes(header) + payload
            outcome = Forward(packet, number(header.hops[i - 1].hi[4:]), arrival.flow, arrival.mark)
        if self.level:
            self.check_new(c[8:])
        return [outcome]
