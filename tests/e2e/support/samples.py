# SPDX-License-Identifier: BSD-3-Clause
"""Sample traffic for the tests of captures: unusual IP packets, and the user's own captures."""

import os
from pathlib import Path

from scapy.layers.inet import ICMP, IP, TCP, UDP, IPOption_RR
from scapy.layers.inet6 import IPv6

V4 = {"src": "192.0.2.2", "dst": "198.51.100.2"}
V6 = {"src": "2001:db8:1::2", "dst": "2001:db8:2::2"}

# A gateway must carry each of these unchanged, although a router might refuse it.
ODD_PACKETS = [
    IP(**V4) / TCP(),
    IP(**V4, ttl=0) / ICMP(),
    IP(**V4, ttl=1, chksum=0xDEAD) / UDP(),
    IP(**V4, options=[IPOption_RR()]) / UDP(),
    IP(**V4, flags="MF", frag=100) / bytes(64),
    IP(**V4),
    IP(src="0.0.0.0", dst="255.255.255.255") / UDP(),
    IP(src="127.0.0.1", dst="224.0.0.1") / UDP(),
    IP(**V4) / UDP() / bytes(range(256)) / bytes(6000),
    IP(**V4) / UDP() / bytes(20000),
    IPv6(**V6, hlim=0) / UDP(),
    IPv6(src="::", dst="ff02::1") / UDP() / bytes(1400),
    IPv6(**V6),
]


def extra_captures():
    """Returns the captures in the folder that PATHVAL_TEST_CAPTURES names, if it is set."""
    folder = os.environ.get("PATHVAL_TEST_CAPTURES")
    found = sorted(Path(folder).glob("*.pcap*")) if folder else []
    assert found or not folder, f"there are no captures in {folder}"
    return found
