# SPDX-License-Identifier: BSD-3-Clause
"""Scapy layers for pathval's packets. Importing this binds them to their encapsulations.

A packet is PathVal, then its protocol's header, then an IP packet or another kind of payload.
Bytes that do not hold a whole layer are left as Raw. Only the names below are stable.
"""

from scapy.layers.inet import IP, UDP
from scapy.layers.inet6 import IPv6
from scapy.layers.l2 import CookedLinux, Dot1Q, Ether
from scapy.packet import bind_layers

from .common import PathVal, UnknownHeader
from .control import Charter, CharterOption, Control, DrainNotice, Entry, Hello, Message, Refusal
from .headers import (
    EPICL0,
    EPICL1,
    EPICL2,
    EPICL3,
    EPICL4,
    ICING,
    OPT,
    Atomos,
    AtomosSAS,
    EPICHop,
    EPICL0Hop,
    ICINGNode,
    ICINGVerifier,
    OPTExt,
    OPTHop,
    OPTOrigin,
    OPTRetro,
    OPTTrace,
    Symphony,
    SymphonyPR,
)
from .payloads import Confirmation, ICINGError, Probe, ProbeTag, Receipt

__all__ = [
    "EPICL0",
    "EPICL1",
    "EPICL2",
    "EPICL3",
    "EPICL4",
    "ICING",
    "OPT",
    "Atomos",
    "AtomosSAS",
    "Charter",
    "CharterOption",
    "Confirmation",
    "Control",
    "EPICHop",
    "EPICL0Hop",
    "DrainNotice",
    "Entry",
    "Hello",
    "ICINGError",
    "ICINGNode",
    "ICINGVerifier",
    "Message",
    "OPTExt",
    "OPTHop",
    "OPTOrigin",
    "OPTRetro",
    "OPTTrace",
    "PathVal",
    "Probe",
    "ProbeTag",
    "Receipt",
    "Refusal",
    "Symphony",
    "SymphonyPR",
    "UnknownHeader",
]


def _bind() -> None:
    bind_layers(UDP, PathVal, dport=7253)
    bind_layers(IP, PathVal, frag=0, proto=253)
    bind_layers(IPv6, PathVal, nh=253)
    bind_layers(Ether, PathVal, type=0x88B5)
    bind_layers(Dot1Q, PathVal, type=0x88B5)
    bind_layers(CookedLinux, PathVal, proto=0x88B5)

    bind_layers(PathVal, Control, protocol=0)
    by_number = [EPICL0, EPICL1, EPICL2, EPICL3, EPICL4, OPT, OPTExt, OPTOrigin, OPTTrace, OPTRetro]
    for number, header in enumerate(
        [*by_number, ICING, Symphony, SymphonyPR, Atomos, AtomosSAS], 1
    ):
        bind_layers(PathVal, header, protocol=number)


_bind()
