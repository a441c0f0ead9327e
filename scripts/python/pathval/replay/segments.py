# SPDX-License-Identifier: BSD-3-Clause
"""Cuts a long TCP frame, as a gateway or GRO joins it, into the frames that a wire would carry."""

from collections.abc import Iterator

from . import framing

ETHERNET_LEN, TCP_LEN = 14, 20
FIN_PSH = 0x09


def _put(data: bytearray, at: int, size: int, value: int) -> None:
    data[at : at + size] = (value % 256**size).to_bytes(size, "big")


def cut(frame: bytes, segment_len: int) -> Iterator[bytes]:
    """Yields the segments of a frame, or the frame itself unless TCP directly follows IP in it."""
    ether, packet = frame[:ETHERNET_LEN], frame[ETHERNET_LEN:]
    ipv6 = ether.endswith(framing.IPV6)
    ip_len = framing.IPV6_LEN if ipv6 else framing.IPV4_LEN
    if (
        len(packet) <= ip_len + TCP_LEN + segment_len
        or not (ipv6 or (ether.endswith(framing.IPV4) and packet[0] == 0x45))
        or packet[6 if ipv6 else 9] != framing.TCP
    ):
        yield frame
        return
    end = ip_len + max(packet[ip_len + 12] >> 4 << 2, TCP_LEN)
    addresses = packet[8 if ipv6 else 12 : ip_len]
    for index, at in enumerate(range(end, len(packet), segment_len)):
        ip = bytearray(packet[:ip_len])
        tcp = bytearray(packet[ip_len:end] + packet[at : at + segment_len])
        _put(tcp, 4, 4, int.from_bytes(tcp[4:8], "big") + at - end)
        if at + segment_len < len(packet):
            tcp[13] &= ~FIN_PSH
        _put(tcp, 16, 2, 0)
        words = int.from_bytes(addresses + tcp + bytes(len(tcp) % 2), "big")
        _put(tcp, 16, 2, -(words + framing.TCP + len(tcp)) % 0xFFFF)
        if ipv6:
            _put(ip, 4, 2, len(tcp))
        else:
            _put(ip, 2, 2, ip_len + len(tcp))
            _put(ip, 4, 2, framing.be16(packet, 4) + index)
        yield ether + (bytes(ip) if ipv6 else framing.with_checksum(bytes(ip))) + tcp
