# SPDX-License-Identifier: BSD-3-Clause
"""Finds the IP packet in a captured frame, by the same rules as the nodes."""

ETHERNET = 1

# For each link type: the length of its header, and where that has an EtherType. Without one, the
# IP version tells.
LINK_TYPES: dict[int, tuple[int, int | None]] = {
    ETHERNET: (14, 12),
    113: (16, 14),  # Linux cooked
    276: (20, 0),  # Linux cooked, second form
    **dict.fromkeys((12, 14, 101, 228, 229), (0, None)),  # raw IP
    **dict.fromkeys((0, 108), (4, None)),  # BSD loopback
}

IPV4, IPV6, VLAN = b"\x08\x00", b"\x86\xdd", b"\x81\x00"
VLAN_TYPES = (VLAN, b"\x88\xa8", b"\x91\x00")
TYPE_OF_VERSION = {4: IPV4, 6: IPV6}
PPPOE_SESSION, MPLS, MPLS_MULTICAST = b"\x88\x64", b"\x88\x47", b"\x88\x48"
TYPE_OF_PPP_PROTOCOL = {0x21: IPV4, 0x57: IPV6, 0x281: MPLS, 0x283: MPLS}
PPPOE_LEN, LABEL_LEN, SNAP_LEN = 6, 4, 8
SNAP_START, MAX_802_3_LENGTH = b"\xaa\xaa\x03\0\0\0", 1500
# The framings that may hold IP, but that strip_link() leaves on.
UNREAD_FRAMINGS = {
    MPLS: "an MPLS pseudowire",
    MPLS_MULTICAST: "an MPLS pseudowire",
    b"\x22\xf3": "TRILL",
    b"\x88\xe5": "MACsec",
    b"\x88\xe7": "a provider backbone bridge's header",
    b"\x89\x3f": "an E-tag",
    b"\x89\x26": "a VN-tag",
    b"\x89\x4f": "a network service header",
}

IPV4_LEN, IPV6_LEN = 20, 40
TCP, UDP = 6, 17
MAX_LENGTH_FIELD = 0xFFFF
# The shortest payload of an Ethernet frame. Bytes past a packet may be padding up to here.
PADDED_LEN = 46


class Unusable(Exception):
    """A frame holds nothing to send. The message is the drop reason that a node would give."""


def be16(data: bytes, at: int) -> int:
    return data[at] << 8 | data[at + 1]


def _strip_pppoe(data: bytes) -> tuple[bytes, bytes]:
    """Returns the EtherType and the bytes of what a PPPoE session carries (RFC 2516)."""
    if len(data) < PPPOE_LEN + 2:
        raise Unusable("truncated")
    # A protocol field that starts with an odd byte is compressed to that byte (RFC 1661, 6.5).
    end = PPPOE_LEN + (1 if data[PPPOE_LEN] % 2 else 2)
    protocol = int.from_bytes(data[PPPOE_LEN:end], "big")
    return TYPE_OF_PPP_PROTOCOL.get(protocol, PPPOE_SESSION), data[end:]


def _strip_labels(data: bytes) -> tuple[bytes, bytes]:
    """Returns the EtherType, by the IP version, and the bytes behind a stack of MPLS labels."""
    for end in range(LABEL_LEN, len(data), LABEL_LEN):
        if data[end - 2] & 1:  # the bottom of the stack
            return TYPE_OF_VERSION.get(data[end] >> 4, MPLS), data[end:]
    raise Unusable("truncated")


def strip_link(link_type: int, frame: bytes) -> tuple[bytes, bytes]:
    """Returns the EtherType, and the bytes after the link layer, tags, SNAP, PPPoE and MPLS."""
    if link_type not in LINK_TYPES:
        raise Unusable("not_ip")
    at, type_at = LINK_TYPES[link_type]
    if len(frame) <= at:
        raise Unusable("truncated")
    if type_at is None:
        return TYPE_OF_VERSION.get(frame[at] >> 4, b""), frame[at:]
    ether_type = frame[type_at : type_at + 2]
    while ether_type in VLAN_TYPES:
        if len(frame) < at + 4:
            raise Unusable("truncated")
        ether_type, at = frame[at + 2 : at + 4], at + 4
    data = frame[at:]
    is_802_3 = type_at is not None and be16(ether_type, 0) <= MAX_802_3_LENGTH
    if is_802_3 and data.startswith(SNAP_START) and len(data) >= SNAP_LEN:
        ether_type, data = data[len(SNAP_START) : SNAP_LEN], data[SNAP_LEN:]
    if ether_type == PPPOE_SESSION:
        ether_type, data = _strip_pppoe(data)
    if ether_type in (MPLS, MPLS_MULTICAST):
        ether_type, data = _strip_labels(data)
    return ether_type, data


def ethernet_header(to: bytes, sender: bytes, vlan: int, ether_type: bytes) -> bytes:
    return to + sender + (VLAN + vlan.to_bytes(2, "big") if vlan else b"") + ether_type


def type_of(packet: bytes) -> bytes:
    return TYPE_OF_VERSION[packet[0] >> 4]


def with_checksum(header: bytes) -> bytes:
    """Returns an IPv4 header with its checksum set."""
    # 2^16 is 1 modulo 0xffff, so this is the complement of the one's complement sum of the words.
    checksum = -int.from_bytes(header[:10] + header[12:], "big") % 0xFFFF
    return header[:10] + checksum.to_bytes(2, "big") + header[12:]


def after_hops(packet: bytes, hops: int) -> bytes:
    """Returns a packet as that many IP hops leave it, with a lower TTL or hop limit."""
    at = 7 if packet[0] >> 4 == 6 else 8
    if hops == 0 or packet[at] <= hops:
        return packet
    packet = packet[:at] + bytes([packet[at] - hops]) + packet[at + 1 :]
    if packet[0] >> 4 == 6:
        return packet
    header_len = 4 * (packet[0] & 0x0F)
    return with_checksum(packet[:header_len]) + packet[header_len:]


def _offloaded_length(length: int, cut: bool) -> bytes:
    """Returns the length field that segmentation offload left for the NIC to fill in."""
    if cut:
        raise Unusable("truncated")
    if length > MAX_LENGTH_FIELD:
        raise Unusable("too_big")
    return length.to_bytes(2, "big")


def _ipv4_packet(data: bytes, cut: bool) -> bytes:
    if len(data) < IPV4_LEN:
        raise Unusable("truncated")
    header_len, length = (data[0] & 0x0F) * 4, be16(data, 2)
    if data[0] >> 4 != 4 or header_len < IPV4_LEN or 0 < length < header_len:
        raise Unusable("bad_ip")
    if len(data) < max(length, header_len):
        raise Unusable("truncated")
    if length != 0:
        return data[:length]
    header = data[:2] + _offloaded_length(len(data), cut) + data[4:header_len]
    return with_checksum(header) + data[header_len:]


def _ipv6_packet(data: bytes, cut: bool) -> bytes:
    if len(data) < IPV6_LEN:
        raise Unusable("truncated")
    if data[0] >> 4 != 6:
        raise Unusable("bad_ip")
    length, more_than_padding = IPV6_LEN + be16(data, 4), len(data) > PADDED_LEN
    if length == IPV6_LEN and data[6] in (TCP, UDP) and (cut or more_than_padding):
        return data[:4] + _offloaded_length(len(data) - IPV6_LEN, cut) + data[6:]
    if length == IPV6_LEN and more_than_padding:
        raise Unusable("bad_ip")  # a jumbogram
    if len(data) < length:
        raise Unusable("truncated")
    return data[:length]


def ip_packet(ether_type: bytes, data: bytes, cut: bool = False) -> bytes:
    """Returns the whole IP packet at the start of data, without padding."""
    if ether_type == IPV4:
        return _ipv4_packet(data, cut)
    if ether_type == IPV6:
        return _ipv6_packet(data, cut)
    raise Unusable("not_ip")


def lan_frame(packet: bytes) -> bytes:
    """Frames an IP packet for a source in capture mode, which ignores MAC addresses."""
    return bytes(12) + type_of(packet) + packet
