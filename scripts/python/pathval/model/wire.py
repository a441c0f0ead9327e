# SPDX-License-Identifier: BSD-3-Clause
"""Defines the common header and stamps, and the exception that drops a packet."""

import struct
from dataclasses import dataclass
from enum import IntEnum

SECOND = 10**9
MAX_HOPS = 32
COMMON_LEN = 8
FULL_BINDING = 0x10  # a flag of the common header


class Drop(Exception):
    """Raised to drop a packet. The reason is one of the drop reasons in the manual."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason


def require(condition: object, reason: str) -> None:
    """Drops the packet for this reason unless the condition holds."""
    if not condition:
        raise Drop(reason)


class Kind(IntEnum):
    DATA = 0
    CONTROL = 1
    CONFIRMATION = 2
    ERROR = 3
    PROBE = 4


@dataclass(frozen=True)
class Common:
    """The header with which every pathval packet starts."""

    protocol: int
    kind: int
    flags: int  # the whole byte, with the low bits of the epoch
    hop: int
    n: int
    payload_len: int

    @property
    def full(self) -> bool:
        return bool(self.flags & FULL_BINDING)

    def at_hop(self, hop: int) -> bytes:
        """Returns the header's bytes with this hop index. MACs use hop 0, which is constant."""
        fields = self.protocol, self.kind, self.flags, hop, self.n, self.payload_len
        return struct.pack("!6BH", 1, *fields)


class Cursor:
    """Reads the fields of a packet in turn."""

    def __init__(self, data: bytes) -> None:
        self.rest = data

    def take(self, size: int) -> bytes:
        require(size <= len(self.rest), "truncated")
        field, self.rest = self.rest[:size], self.rest[size:]
        return field

    def number(self, size: int) -> int:
        return int.from_bytes(self.take(size), "big")


def pieces(data: bytes, size: int) -> list[bytes]:
    """Splits data into parts of this size, of which the last may be shorter."""
    return [data[at : at + size] for at in range(0, len(data), size)]


def stamp_time(stamp: bytes) -> int:
    """Returns the time of a stamp, in nanoseconds since 1970."""
    return int.from_bytes(stamp, "big") * SECOND >> 32
