# SPDX-License-Identifier: BSD-3-Clause
"""Provides the primitives that all protocols share, and a node's long-lived keys."""

import hashlib
import hmac
from functools import lru_cache

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

BLOCK = 16


def be(value: int, size: int) -> bytes:
    """Encodes a number in size bytes, big-endian."""
    return value.to_bytes(size, "big")


def number(data: bytes) -> int:
    """Decodes a big-endian number."""
    return int.from_bytes(data, "big")


def xor(first: bytes, *others: bytes) -> bytes:
    for other in others:
        first = bytes(a ^ b for a, b in zip(first, other, strict=True))
    return first


def sha256(*parts: bytes) -> bytes:
    return hashlib.sha256(b"".join(parts)).digest()


@lru_cache(maxsize=4096)  # so that the families can derive their keys anew for each packet
def mac(key: bytes, *parts: bytes) -> bytes:
    """AES-128 CBC-MAC. Each part starts a block, as after a semicolon in the manual's tables."""
    message = b"".join(part + bytes(-len(part) % BLOCK) for part in parts)
    return Cipher(algorithms.AES(key), modes.CBC(bytes(BLOCK))).encryptor().update(message)[-BLOCK:]


def encrypt_block(key: bytes, block: bytes) -> bytes:
    return Cipher(algorithms.AES(key), modes.ECB()).encryptor().update(block)


def decrypt_block(key: bytes, block: bytes) -> bytes:
    return Cipher(algorithms.AES(key), modes.ECB()).decryptor().update(block)


class Keys:
    """A node's root, signing and exchange keys, all derived from the seed in its key file."""

    def __init__(self, seed: bytes) -> None:
        def derive(purpose: bytes) -> bytes:
            return hmac.digest(seed, b"pathval 1 " + purpose, "sha256")

        self._root = derive(b"root")[:BLOCK]
        self._signing = Ed25519PrivateKey.from_private_bytes(derive(b"sign"))
        self._exchange = X25519PrivateKey.from_private_bytes(derive(b"exchange"))
        self._agreed: dict[tuple[str, bytes], bytes] = {}
        self.public = b"".join(
            key.public_key().public_bytes(Encoding.Raw, PublicFormat.Raw)
            for key in (self._signing, self._exchange)
        )

    def epoch_key(self, protocol: int, purpose: int, epoch: int) -> bytes:
        return mac(self._root, bytes([0x01, protocol, purpose]) + bytes(5) + be(epoch, 8))

    def agreed_key(self, purpose: str, peer_public: bytes) -> bytes:
        """Returns the key that this node shares with a peer for one purpose, by X25519."""
        if (purpose, peer_public) not in self._agreed:
            ours, theirs = self.public[32:], peer_public[32:]
            secret = self._exchange.exchange(X25519PublicKey.from_public_bytes(theirs))
            key = sha256(purpose.encode(), *sorted([ours, theirs]), secret)[:BLOCK]
            self._agreed[purpose, peer_public] = key
        return self._agreed[purpose, peer_public]

    def sign(self, message: bytes) -> bytes:
        return self._signing.sign(message)
