# SPDX-License-Identifier: BSD-3-Clause
"""Reads pcap and pcapng as streams, and writes pcap.

Scapy's readers do not serve here. They cut long frames, cannot tell a file that is cut short from
a whole one, and in 2.5 carry one section's interfaces over into the next.
"""

import gzip
import io
import struct
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from typing import IO, Any, NamedTuple

from .errors import Failure
from .framing import ETHERNET, LINK_TYPES

NS_PER_S = 10**9

# This limit is far above any frame. It keeps a damaged length from taking all memory.
MAX_RECORD_LEN = 1 << 24

GZIP_MAGIC = b"\x1f\x8b"
# The byte order, and the nanoseconds in a unit of the time's fraction.
PCAP_MAGICS = {
    b"\xd4\xc3\xb2\xa1": ("<", 1000),
    b"\xa1\xb2\xc3\xd4": (">", 1000),
    b"\x4d\x3c\xb2\xa1": ("<", 1),
    b"\xa1\xb2\x3c\x4d": (">", 1),
}
PCAP_HEADER = struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 262144, ETHERNET)

SECTION_MAGIC = b"\x0a\x0d\x0d\x0a"
SECTION_ORDERS = {b"\x4d\x3c\x2b\x1a": "<", b"\x1a\x2b\x3c\x4d": ">"}
INTERFACE_BLOCK, OLD_PACKET_BLOCK, SIMPLE_PACKET_BLOCK, PACKET_BLOCK = 1, 2, 3, 6
END_OPTION, RESOLUTION_OPTION, OFFSET_OPTION = 0, 9, 14


class Frame(NamedTuple):
    time_ns: int
    data: bytes
    link_type: int = ETHERNET
    cut: bool = False  # by the snap length


class _Interface(NamedTuple):
    link_type: int
    snap_len: int
    ticks_per_s: int
    offset_s: int


class _Damaged(Exception):
    pass


class _Rewound(io.RawIOBase):
    """A stream with its first bytes put back, since a pipe cannot seek."""

    def __init__(self, first: bytes, rest: io.BufferedIOBase) -> None:
        self._first, self._rest = first, rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._first[: len(buffer)] or self._rest.read1(len(buffer))
        self._first = self._first[len(data) :]
        buffer[: len(data)] = data
        return len(data)


def _take(stream: io.BufferedIOBase, size: int, may_end: bool = False) -> bytes:
    """Reads exactly size bytes or raises EOFError. With may_end, it may also return none."""
    data = stream.read(size)
    if len(data) < size and (data or not may_end):
        raise EOFError
    return data


def _blocks(stream: io.BufferedIOBase) -> Iterator[tuple[str, int | None, bytes]]:
    """Yields the byte order, type and body of each pcapng block.

    A section header's type is None.
    """
    order = "<"
    head = SECTION_MAGIC + _take(stream, 8)
    while head:
        starts_section = head.startswith(SECTION_MAGIC)
        if starts_section:
            if head[8:] not in SECTION_ORDERS:
                raise _Damaged("a section has no byte order")
            order = SECTION_ORDERS[head[8:]]
        kind, size = struct.unpack_from(order + "II", head)
        if size % 4 or not len(head) <= size <= MAX_RECORD_LEN:
            raise _Damaged(f"a block claims {size} bytes")
        rest = head[8:] + _take(stream, size - len(head))
        if rest[-4:] != head[4:8]:
            raise _Damaged("a block's two lengths differ")
        yield order, None if starts_section else kind, rest[:-4]
        head = _take(stream, 12, may_end=True)


def _interface(order: str, body: bytes) -> _Interface:
    link_type, snap_len = struct.unpack_from(order + "H2xI", body)
    ticks_per_s, offset_s, at = 10**6, 0, 8
    while at < len(body):
        code, size = struct.unpack_from(order + "HH", body, at)
        if code == END_OPTION:
            break
        if code == RESOLUTION_OPTION:
            (power,) = struct.unpack_from("B", body, at + 4)
            ticks_per_s = 2 ** (power & 0x7F) if power & 0x80 else 10**power
        elif code == OFFSET_OPTION:
            (offset_s,) = struct.unpack_from(order + "q", body, at + 4)
        at += 4 + size + -size % 4
    return _Interface(link_type, snap_len, ticks_per_s, offset_s)


def _pcapng_frames(stream: io.BufferedIOBase) -> Iterator[Frame]:
    interfaces: list[_Interface] = []
    time_ns = 0

    def described(number: int) -> _Interface:
        if number >= len(interfaces):
            raise _Damaged(f"a packet is from interface {number}, which is not described")
        return interfaces[number]

    for order, kind, body in _blocks(stream):
        if kind in (PACKET_BLOCK, OLD_PACKET_BLOCK):
            layout = order + ("5I" if kind == PACKET_BLOCK else "H2x4I")
            number, high, low, size, full_size = struct.unpack_from(layout, body)
            interface, at = described(number), 20
            time_ns = (high << 32 | low) * NS_PER_S // interface.ticks_per_s
            time_ns += interface.offset_s * NS_PER_S
        elif kind == SIMPLE_PACKET_BLOCK:  # it has no time, so it keeps the last one
            (full_size,) = struct.unpack_from(order + "I", body)
            interface, at = described(0), 4
            size = min(full_size, interface.snap_len or full_size)
        else:
            if kind == INTERFACE_BLOCK:
                interfaces.append(_interface(order, body))
            elif kind is None:
                interfaces.clear()
            continue
        if at + size > len(body):
            raise _Damaged("a packet is longer than its block")
        yield Frame(time_ns, body[at : at + size], interface.link_type, size < full_size)


class Capture:
    """A file, or standard input for '-'. Each iteration reads it from the start."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.name = "standard input" if path == "-" else path
        self.cut_short = False

    def __iter__(self) -> Iterator[Frame]:
        try:
            with ExitStack() as stack:
                yield from self._frames(self._open(stack))
        except EOFError:
            self.cut_short = True
        except struct.error:
            raise self._damaged("a block is too short for its type") from None
        except (_Damaged, gzip.BadGzipFile, zlib.error) as error:
            raise self._damaged(str(error)) from None
        except OSError as error:
            raise Failure(f"{self.name}: cannot read it: {error.strerror}") from None

    def _damaged(self, how: str) -> Failure:
        return Failure(f"{self.name}: it is damaged: {how}; save or copy it again")

    def _open(self, stack: ExitStack) -> io.BufferedIOBase:
        piped = self.path == "-"
        source = sys.stdin.fileno() if piped else self.path
        file = stack.enter_context(open(source, "rb", closefd=not piped))  # noqa: SIM115
        first = file.read(len(GZIP_MAGIC))
        stream = io.BufferedReader(_Rewound(first, file), 1 << 16)
        return gzip.GzipFile(fileobj=stream) if first == GZIP_MAGIC else stream

    def _frames(self, stream: io.BufferedIOBase) -> Iterator[Frame]:
        magic = stream.read(4)
        if magic in PCAP_MAGICS:
            return self._pcap_frames(stream, *PCAP_MAGICS[magic])
        if magic == SECTION_MAGIC:
            return _pcapng_frames(stream)
        if magic:
            raise Failure(f"{self.name}: this is not a pcap or pcapng file; save it as one")
        return iter(())

    def _pcap_frames(self, stream: io.BufferedIOBase, order: str, unit_ns: int) -> Iterator[Frame]:
        # The high bits tell of a frame check sequence, which is cut off like any padding.
        link_type = struct.unpack(order + "16xI", _take(stream, 20))[0] & 0xFFFF
        if link_type not in LINK_TYPES:
            raise Failure(
                f"{self.name}: cannot read the link type {link_type}; "
                "capture Ethernet, Linux cooked, raw IP or loopback"
            )
        record = struct.Struct(order + "4I")
        while head := _take(stream, record.size, may_end=True):
            seconds, fraction, size, full_size = record.unpack(head)
            if size > MAX_RECORD_LEN:
                raise _Damaged(f"a packet claims {size} bytes")
            time_ns = seconds * NS_PER_S + fraction * unit_ns
            yield Frame(time_ns, _take(stream, size), link_type, size < full_size)


class PcapWriter:
    """Writes Ethernet frames in the format that the nodes write."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        stream.write(PCAP_HEADER)

    def write(self, frame: Frame) -> None:
        seconds, micro = divmod(frame.time_ns // 1000, 10**6)
        size = len(frame.data)
        self._stream.write(struct.pack("<4I", seconds, micro, size, size) + frame.data)
