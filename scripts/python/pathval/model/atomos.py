# SPDX-License-Identifier: BSD-3-Clause
"""Models Atomos as published, and its variant with a sequential aggregate signature.

The names follow docs/reference/atomos.md.
"""

import hashlib
from abc import abstractmethod
from typing import NamedTuple

from .crypto import be, number, sha256, xor
from .family import Accept, Arrival, Family, Forward, Outcome, Sent
from .primes import RSA_EXPONENT, group_prime, secret_prime
from .session import Grant, Leg
from .wire import Cursor, Kind, require

FIXED_LEN = 48
SIGNATURE_LEN = 64


def _public_keys(leg: Leg, count: int) -> list[bytes]:
    """Returns the public keys of the first count hops, without their signatures."""
    return [grant.public[:-SIGNATURE_LEN] for grant in leg.grants[:count]]


class _Base(Family):
    """What both Atomos protocols share: the header, and all checks but that of the proof."""

    routers_hold_sessions = True

    @abstractmethod
    def public_key(self, leg: Leg) -> bytes:
        """Returns this node's public key for the leg's option and epoch."""

    @abstractmethod
    def empty_proof(self, leg: Leg) -> bytes:
        """Returns the proof that the sender starts from, which has the final length."""

    @abstractmethod
    def extend(self, leg: Leg, i: int, m: bytes, proof: bytes) -> bytes:
        """Returns the proof over the header m after this node, as hop i, has added its part."""

    @abstractmethod
    def verify(self, leg: Leg, i: int, m: bytes, proof: bytes) -> None:
        """Raises Drop unless hops 0 to i-1 have made the proof over the header m."""

    def grant(self, leg: Leg, i: int, until: int) -> Grant:
        if i == leg.n:
            return Grant()
        key = self.public_key(leg)
        text = b"pathval 1 public key" + be(self.protocol.number, 1) + be(leg.epoch, 8) + key
        return Grant(key + self.config.keys.sign(text))

    def header_len(self, leg: Leg) -> int:
        return FIXED_LEN + 16 * leg.path.full + len(self.empty_proof(leg))

    def originate(self, leg: Leg, kind: Kind, payloads: list[bytes], now: int) -> list[Sent]:
        sent = []
        for payload in payloads:
            common = self.common(leg, kind, payload)
            digest = sha256(payload)[: 32 if common.full else 16]
            fields = self.new_stamp(now) + digest[:16] + leg.session_id + digest[16:]
            proof = self.extend(leg, 0, common.at_hop(0) + fields, self.empty_proof(leg))
            sent.append(Sent(common.at_hop(1) + fields + proof + payload))
        return sent

    def receive(self, arrival: Arrival) -> list[Outcome]:
        take, common, i = Cursor(arrival.body).take, arrival.common, arrival.common.hop
        stamp, data_hash, session_id = take(8), take(16), take(16)
        tail = take(16 * common.full)
        self.check_stamp(stamp, arrival.now)
        leg = self.leg_with_id(arrival, session_id)
        require(common.full == leg.path.full, "bad_path")
        proof, payload = take(len(self.empty_proof(leg))), take(common.payload_len)
        self.check_place(arrival, leg)
        fields = stamp + data_hash + session_id + tail
        m = common.at_hop(0) + fields
        self.verify(leg, i, m, proof)
        if self.checks_payload(common):
            require(sha256(payload).startswith(data_hash + tail), "bad_payload")
        self.check_new(sha256(m)[:8])
        if i == leg.n:
            return [Accept(leg, common.kind, payload, mark=arrival.mark)]
        packet = common.at_hop(i + 1) + fields + self.extend(leg, i, m, proof) + payload
        return [Forward(packet, leg.hops[i].egress, arrival.flow, arrival.mark)]


class Group(NamedTuple):
    """A group of Atomos: the size of its prime p, the offset j that gives p, and a generator."""

    bits: int
    j: int
    g: int
    key_bits: int

    @property
    def p(self) -> int:
        return group_prime(self.bits, self.j)

    @property
    def sigma_bits(self) -> int:
        return self.key_bits + 165

    def element(self, value: int) -> bytes:
        return be(value, -(-self.bits // 8))

    def pack(self, r: int, sigma: int, u: int) -> bytes:
        return be(r, 8) + be(sigma, -(-self.sigma_bits // 8)) + self.element(u)

    def unpack(self, proof: bytes) -> tuple[int, int, int]:
        u_at = len(proof) - len(self.element(0))
        return number(proof[:8]), number(proof[8:u_at]), number(proof[u_at:])


# The order is that of the option's words, because a group's index is the purpose of its keys.
GROUPS = {
    "2048": Group(2048, 124476, 11, 224),
    "500": Group(500, 10400, 5, 112),
    "600": Group(600, 97882, 5, 124),
    "768": Group(768, 149686, 7, 132),
    "1024": Group(1024, 129093, 5, 160),
    "3072": Group(3072, 1690314, 5, 256),
}


def header_hash(m: bytes) -> int:
    return number(sha256(m)[:20]) & ~1


class Atomos(_Base):
    """Atomos as published. Its proof is (r, sigma, u)."""

    def secret_key(self, leg: Leg) -> int:
        epoch_key = self.epoch_key(list(GROUPS).index(leg.path.option), leg.epoch)
        return secret_prime(epoch_key, GROUPS[leg.path.option].key_bits)

    def public_key(self, leg: Leg) -> bytes:
        group = GROUPS[leg.path.option]
        return group.element(pow(group.g, self.secret_key(leg), group.p))

    def empty_proof(self, leg: Leg) -> bytes:
        return GROUPS[leg.path.option].pack(0, 0, 1)

    def extend(self, leg: Leg, i: int, m: bytes, proof: bytes) -> bytes:
        group = GROUPS[leg.path.option]
        r, sigma, u = group.unpack(proof)
        c = self.choices.one_time_secret(group.key_bits)
        return group.pack(
            r + self.config.me.id,
            r + sigma + self.secret_key(leg) + c * header_hash(m),
            u * pow(group.g, c, group.p) % group.p,
        )

    def verify(self, leg: Leg, i: int, m: bytes, proof: bytes) -> None:
        group = GROUPS[leg.path.option]
        g, p = group.g, group.p
        r, sigma, u = group.unpack(proof)
        require(0 < u < p and sigma.bit_length() <= group.sigma_bits, "out_of_range")
        x, ids = 1, 0
        for hop, key in zip(leg.hops[:i], _public_keys(leg, i), strict=True):
            x = x * number(key) * pow(g, ids, p) % p
            ids += hop.node.id
        require(r == ids and pow(g, sigma, p) == x * pow(u, header_hash(m), p) % p, "bad_proof")


def _step_hash(leg: Leg, i: int, m: bytes, s: bytes) -> bytes:
    """Returns the hash that hop i mixes into t, over the keys so far, the header and s."""
    return sha256(bytes([0x50, i]), sha256(*_public_keys(leg, i + 1)), m, s)


def _masked(s: int, t: bytes, bits: int) -> int:
    """Masks s with a stream from t, and clears the top bit so that it is below any modulus."""
    return (s ^ number(hashlib.shake_256(t).digest(bits // 8))) % (1 << bits - 1)


def _unpack(proof: bytes) -> tuple[int, bytes, int]:
    return number(proof[:-36]), proof[-36:-4], number(proof[-4:])


class AtomosSas(_Base):
    """Atomos with a sequential aggregate RSA signature. Its proof is (s, t, b)."""

    def factors(self, leg: Leg) -> tuple[int, int]:
        bits = int(leg.path.option) // 2
        return secret_prime(self.epoch_key(0, 0), bits), secret_prime(self.epoch_key(1, 0), bits)

    def public_key(self, leg: Leg) -> bytes:
        p, q = self.factors(leg)
        return be(p * q, int(leg.path.option) // 8)

    def empty_proof(self, leg: Leg) -> bytes:
        return bytes(int(leg.path.option) // 8 + 36)

    def root(self, leg: Leg, value: int) -> int:
        """Applies this node's private RSA operation, by the Chinese remainder theorem."""
        p, q = self.factors(leg)
        mod_p, mod_q = (pow(value, pow(RSA_EXPONENT, -1, f - 1), f) for f in (p, q))
        return mod_q + q * ((mod_p - mod_q) * pow(q, -1, p) % p)

    def extend(self, leg: Leg, i: int, m: bytes, proof: bytes) -> bytes:
        bits = int(leg.path.option)
        s, t, b = _unpack(proof)
        t = xor(t, _step_hash(leg, i, m, be(s, bits // 8)))
        b |= s >> bits - 1 << i
        return be(self.root(leg, _masked(s, t, bits)), bits // 8) + t + be(b, 4)

    def verify(self, leg: Leg, i: int, m: bytes, proof: bytes) -> None:
        bits, moduli = int(leg.path.option), list(map(number, _public_keys(leg, i)))
        s, t, b = _unpack(proof)
        require(s < moduli[-1] and b >> i == 0, "out_of_range")
        for j in reversed(range(i)):
            power = pow(s, RSA_EXPONENT, moduli[j])
            require(s < moduli[j] and power >> bits - 1 == 0, "bad_proof")
            s = _masked(power, t, bits) | (b >> j & 1) << bits - 1
            t = xor(t, _step_hash(leg, j, m, be(s, bits // 8)))
        require(s == 0 and not any(t), "bad_proof")
