# SPDX-License-Identifier: BSD-3-Clause
"""Wraps and unwraps pathval packets on links, as docs/reference/wire-format.md describes."""

import struct
from collections.abc import Container
from dataclasses import dataclass

from . import framing
from .capture import Frame
from .framing import IPV4, IPV4_LEN, IPV6, IPV6_LEN, UDP, Unusable, be16

ETHER_TYPE = b"\x88\xb5"
IP_PROTOCOL = 253
UDP_PORT = 7253
UDP_LEN = 8
FLOW = 49152
TTL = 64
DONT_FRAGMENT = 0x4000
FRAGMENT_BITS = 0x3FFF

HEADER_LEN = 8
VERSION_AT, KIND_AT, EPOCH_AT, HOP_AT, HOPS_AT, PAYLOAD_LEN_AT = 0, 2, 3, 4, 5, 6
VERSION, DATA_KIND = 1, 0


@dataclass(frozen=True)
class Link:
    """One direction of a link, as its receiver expects it."""

    encapsulation: str
    sender: bytes
    receiver: bytes
    udp_port: int
    vlan: int

    def wrap(self, packet: bytes) -> bytes:
        if self.encapsulation == "ethernet":
            head = framing.ethernet_header(self.receiver, self.sender, self.vlan, ETHER_TYPE)
            return head + packet
        protocol, addresses = IP_PROTOCOL, self.sender + self.receiver
        if self.encapsulation == "udp":
            # Nodes take a checksum of 0, over IPv6 too.
            udp = struct.pack(">4H", FLOW, self.udp_port, UDP_LEN + len(packet), 0)
            protocol, packet = UDP, udp + packet
        if len(self.sender) == 4:
            fields = 0x45, IPV4_LEN + len(packet), FLOW, DONT_FRAGMENT, TTL, protocol
            ip = framing.with_checksum(struct.pack(">Bx3H2B2x", *fields) + addresses)
        else:
            ip = struct.pack(">3H2B", 6 << 12, FLOW, len(packet), protocol, TTL) + addresses
        head = framing.ethernet_header(bytes(6), bytes(6), self.vlan, framing.type_of(ip))
        return head + ip + packet


def unwrap(frame: Frame, udp_ports: Container[int]) -> bytes:
    """Returns the pathval packet in a frame from a link of any encapsulation."""
    ether_type, data = framing.strip_link(frame.link_type, frame.data)
    if ether_type == ETHER_TYPE:
        if frame.cut:
            raise Unusable("truncated")
        return data
    if ether_type not in (IPV4, IPV6):
        raise Unusable("not_pathval")
    ip = framing.ip_packet(ether_type, data, frame.cut)
    if ether_type == IPV6:
        protocol, data = ip[6], ip[IPV6_LEN:]
    elif be16(ip, 6) & FRAGMENT_BITS:
        raise Unusable("not_pathval")
    else:
        protocol, data = ip[9], ip[(ip[0] & 0x0F) * 4 :]
    if protocol == IP_PROTOCOL:
        return data
    if protocol == UDP and len(data) >= UDP_LEN and be16(data, 2) in udp_ports:
        return data[UDP_LEN:]
    raise Unusable("not_pathval")


def header_len(packet: bytes) -> int:
    """Returns the length of all that precedes the payload, whatever the protocol."""
    return len(packet) - be16(packet, PAYLOAD_LEN_AT)


def payload(packet: bytes) -> bytes:
    """Returns the IP packet that a data packet carries. Nothing is verified."""
    if len(packet) < HEADER_LEN:
        raise Unusable("truncated")
    if packet[VERSION_AT] != VERSION:
        raise Unusable("bad_version")
    if packet[KIND_AT] != DATA_KIND:
        raise Unusable("bad_kind")
    if not HEADER_LEN <= header_len(packet) < len(packet):
        raise Unusable("truncated")
    data = packet[header_len(packet) :]
    return framing.ip_packet(framing.TYPE_OF_VERSION.get(data[0] >> 4, b""), data)


def with_hop(packet: bytes, hop: int) -> bytes:
    return packet[:HOP_AT] + bytes([hop]) + packet[HOP_AT + 1 :]
