# SPDX-License-Identifier: BSD-3-Clause
"""Builds and parses the frames that carry packets on links and on a LAN."""

import struct
from collections.abc import Iterable
from typing import NamedTuple

from .config import Link, Member
from .crypto import be, number
from .wire import Cursor, Drop, Kind, require

IPV4, IPV6, PATHVAL = 0x0800, 0x86DD, 0x88B5
VLAN_TYPES = (0x8100, 0x88A8)
UDP, EXPERIMENT = 17, 253
TTL = 64
FIRST_FLOW = 0xC000
NOT_ECT, ECT_1, ECT_0, CE = range(4)


class Unwrapped(NamedTuple):
    link: Link
    flow: int
    packet: bytes
    mark: int = NOT_ECT  # the ECN field of the outer header


def _checksum(data: bytes) -> int:
    """Returns the Internet checksum, which is 0 over data that includes a correct checksum."""
    return -number(data + bytes(len(data) % 2)) % 0xFFFF


def _udp_checksum(addresses: bytes, datagram: bytes) -> int:
    return _checksum(addresses + be(UDP, 2) + be(len(datagram), 2) + datagram)


def _mac_address(node: Member) -> bytes:
    """Returns the address that a node has in capture mode, where it has no ports."""
    return b"\x02\x00" + be(node.id, 4)


def _roams(link: Link) -> bool:
    """Tells whether an end of the link has no fixed address."""
    return not (any(link.address) and any(link.peer_address))


def _fits(own: bytes, seen: bytes) -> bool:
    """Tells whether an end may have sent or got a frame. One that roams may have any address."""
    return own == seen or (len(own) == len(seen) and not any(own))


def room(link: Link) -> int:
    """Returns the length of the longest pathval packet that the link carries."""
    if link.encapsulation == "ethernet":
        return link.mtu
    return link.mtu - (20 if len(link.address) == 4 else 40) - 8 * (link.encapsulation == "udp")


def _traffic_class(packet: bytes) -> int:
    """Returns the DSCP and ECN field of an IP packet, or 0 for other bytes."""
    start = number(packet[:2])
    return {4: start & 0xFF, 6: start >> 4 & 0xFF}.get(start >> 12, 0)


def _merge(inner: int, mark: int) -> int:
    """Returns the inner traffic class with the outer header's mark, as in RFC 6040."""
    require(inner & 3 != NOT_ECT or mark != CE, "congested")
    return inner & ~3 | mark if inner & 3 in (ECT_0, ECT_1) and mark in (ECT_1, CE) else inner


def marked(packet: bytes, mark: int) -> bytes:
    """Returns an IP packet as a gateway delivers it, given the mark on its last outer header."""
    before = _traffic_class(packet)
    after = _merge(before, mark)
    if packet[0] >> 4 == 6:
        return be(number(packet[:2]) ^ (before ^ after) << 4, 2) + packet[2:]
    if after == before:
        return packet
    checksum = (number(packet[10:12]) + before - after) % 0xFFFF
    return bytes([packet[0], after]) + packet[2:10] + be(checksum, 2) + packet[12:]


def _outer_class(link: Link, packet: bytes, mark: int) -> int:
    """Returns the traffic class with which a pathval packet leaves on the link."""
    outer = 0
    if packet[2] == Kind.DATA:
        inner = _traffic_class(packet[len(packet) - number(packet[6:8]) :])
        outer = _merge(inner, mark)
        require(link.encapsulation != "ethernet" or mark != CE or outer == inner, "congested")
    return outer if link.dscp is None else link.dscp << 2 | outer & 3


def wrap(link: Link, flow: int, packet: bytes, mark: int = NOT_ECT) -> bytes:
    """Returns the frame that carries a pathval packet, which came with that mark, on the link."""
    traffic_class = _outer_class(link, packet, mark)
    vlan = be(VLAN_TYPES[0], 2) + be(link.vlan, 2) if link.vlan else b""
    if link.encapsulation == "ethernet":
        return link.peer_address + link.address + vlan + be(PATHVAL, 2) + packet

    flow = link.udp_port if _roams(link) else flow | FIRST_FLOW
    ethernet = _mac_address(link.peer) + _mac_address(link.node) + vlan
    addresses, ipv6, protocol = (
        link.address + link.peer_address,
        len(link.address) == 16,
        EXPERIMENT,
    )
    if link.encapsulation == "udp":
        udp = struct.pack("!3H", flow, link.udp_port, 8 + len(packet))
        checksum = (_udp_checksum(addresses, udp + bytes(2) + packet) or 0xFFFF) if ipv6 else 0
        packet, protocol, flow = udp + be(checksum, 2) + packet, UDP, 0
    if ipv6:
        header = struct.pack(
            "!IHBB", 6 << 28 | traffic_class << 20 | flow, len(packet), protocol, TTL
        )
        return ethernet + be(IPV6, 2) + header + addresses + packet
    header = struct.pack(
        "!4H2B", 0x4500 | traffic_class, 20 + len(packet), flow, 0x4000, TTL, protocol
    )
    header += be(_checksum(header + addresses), 2)
    return ethernet + be(IPV4, 2) + header + addresses + packet


def unwrap(links: Iterable[Link], frame: bytes) -> Unwrapped:
    """Finds the link that a frame came on, and its flow and packet. Raises Drop if it cannot."""
    cursor, vlan = Cursor(frame), 0
    destination, source, ether_type = cursor.take(6), cursor.take(6), cursor.number(2)
    if ether_type in VLAN_TYPES:
        vlan, ether_type = cursor.number(2) & 0xFFF, cursor.number(2)

    def link_between(source: bytes, destination: bytes) -> Link:
        for link in sorted(links, key=_roams):
            ends_fit = _fits(link.peer_address, source) and _fits(link.address, destination)
            if ends_fit and link.vlan == vlan:
                return link
        raise Drop("unknown_link")

    if ether_type == PATHVAL:
        return Unwrapped(link_between(source, destination), 0, cursor.rest)
    require(ether_type in (IPV4, IPV6), "not_pathval")
    header = cursor.take(20 if ether_type == IPV4 else 40)
    require(header[0] >> 4 == (4 if ether_type == IPV4 else 6), "bad_ip")
    if ether_type == IPV4:
        flow, protocol, length = number(header[4:6]), header[9], number(header[2:4]) - 20
        require(header[0] >= 0x45, "bad_ip")
        is_whole = header[0] == 0x45 and number(header[6:8]) & 0x3FFF == 0
        require(is_whole and protocol in (UDP, EXPERIMENT), "not_pathval")
        require(_checksum(header) == 0, "bad_checksum")
        require(length >= 0, "bad_ip")
    else:
        flow, protocol, length = number(header[2:4]), header[6], number(header[4:6])
        require(protocol in (UDP, EXPERIMENT), "not_pathval")
    body = cursor.take(length)
    source, destination = ip_addresses(header)
    link = link_between(source, destination)
    require(protocol == (UDP if link.encapsulation == "udp" else EXPERIMENT), "not_pathval")
    if protocol == EXPERIMENT:
        return Unwrapped(link, flow, body, _traffic_class(header) & 3)

    flow, port, length, checksum = struct.unpack("!4H", Cursor(body).take(8))
    require(port == link.udp_port, "not_pathval")
    require(length == len(body), "bad_ip")
    require(checksum == 0 or _udp_checksum(source + destination, body) == 0, "bad_checksum")
    return Unwrapped(link, 0 if _roams(link) else flow, body[8:], _traffic_class(header) & 3)


def has_ip_header(data: bytes) -> bool:
    return len(data) >= 20 and (data[0] >> 4 == 4 or (data[0] >> 4 == 6 and len(data) >= 40))


def ip_addresses(packet: bytes) -> tuple[bytes, bytes]:
    """Returns the source and the destination address of an IP packet."""
    require(packet and packet[0] >> 4 in (4, 6), "not_ip")
    cursor = Cursor(packet)
    before, size = (12, 4) if packet[0] >> 4 == 4 else (8, 16)
    cursor.take(before)
    return cursor.take(size), cursor.take(size)


def ip_packet(data: bytes) -> bytes:
    """Returns the IP packet at the start of data, without any padding."""
    if len(ip_addresses(data)[0]) == 16:
        return Cursor(data).take(40 + number(data[4:6]))
    length = number(data[2:4])
    require(20 <= (data[0] & 0xF) * 4 <= length, "bad_ip")
    return Cursor(data).take(length)


def lan_frame(gateway: Member, packet: bytes) -> bytes:
    """Returns the frame in which a gateway in capture mode delivers an IP packet."""
    ether_type = IPV4 if packet[0] >> 4 == 4 else IPV6
    return b"\x02" + bytes(5) + _mac_address(gateway) + be(ether_type, 2) + packet
