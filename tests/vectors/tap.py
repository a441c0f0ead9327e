# SPDX-License-Identifier: BSD-3-Clause
"""Runs beside the nodes for make.py: sends a vector's traffic, and prints all frames as JSON."""

import json
import socket
import sys
import time

from pathval.layers import ICING, Control, PathVal, Probe
from scapy.layers.inet import IP, UDP
from scapy.layers.inet6 import IPv6
from scapy.layers.l2 import Ether

ETH_P_ALL = 3
tap = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, socket.htons(ETH_P_ALL))
wire = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
frames = []  # each with the interface at which it arrived


def listen(seconds):
    """Collects frames until the wires have been quiet for that long, but for hellos."""
    deadline = time.monotonic() + seconds
    try:
        while (left := deadline - time.monotonic()) > 0:
            tap.settimeout(left)
            data, (interface, _, direction, *_) = tap.recvfrom(2048)
            packet = Ether(data)
            if Control in packet and packet[Control].message_len == 0:
                continue
            deadline = time.monotonic() + seconds
            if direction != socket.PACKET_OUTGOING and (PathVal in packet or UDP in packet):
                frames.append((time.time_ns() // 1000, interface, packet))
    except TimeoutError:
        pass


def send(interface, *packets):
    for data in [bytes(packet) for packet in packets]:
        wire.sendto(data, (interface, 0))
    listen(0.2)


def main(src_mac, dst_mac):
    print("ready", flush=True)
    while not any(Probe in packet and packet[Probe].type in (2, 4) for *_, packet in frames):
        listen(0.3)
    listen(0.5)

    to_src, to_dst = (Ether(src="02:00:00:00:00:00", dst=mac) for mac in (src_mac, dst_mac))
    ipv4 = to_src / IP(src="192.0.2.2", dst="198.51.100.2") / UDP(sport=4000, dport=4001)
    send("west0", *(ipv4 / payload for payload in (b"one", b"two, which is longer", b"three")))
    ipv6 = IPv6(src="2001:db8:2::2", dst="2001:db8:1::2") / UDP(sport=4001, dport=4000)
    send("east4", to_dst / ipv6 / b"back")

    # A spoilt copy on the last link brings ICING's error, and EPIC's report of a failed packet.
    sent = (packet for _, interface, packet in frames if interface == "east3")
    spoilt = [packet for packet in sent if packet[PathVal].kind == 0][-1].copy()
    if ICING in spoilt:
        spoilt[ICING].verifiers[-1].proofs = bytes(12)
    elif spoilt[PathVal].protocol in (4, 5):
        spoilt.lastlayer().load = b"THREE"
    if ICING in spoilt or spoilt[PathVal].protocol in (4, 5):
        first = len(frames)
        send("west3", spoilt)
        frames[first] = (frames[first][0], "stranger", spoilt)

    rows = [(t, at, PathVal in p and p[PathVal].kind == 1, bytes(p).hex()) for t, at, p in frames]
    json.dump(rows, sys.stdout)


if __name__ == "__main__":
    main(*sys.argv[1:])
