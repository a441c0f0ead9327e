# SPDX-License-Identifier: BSD-3-Clause
"""Forges packets as an attacker would who has no keys or grants.

The forger is the real source of a twin lab in which every key is new, so all its secrets are wrong.
Into each of its packets it copies what anyone on the link can read in a genuine one. A node then
refuses the packet for its proof, and not for naming an unknown session or path.
"""

import json
from pathlib import Path

from . import framing, programs, wire
from .capture import Frame, PcapWriter
from .errors import Failure
from .lab import Lab, Node, as_list, read_settings, write_settings

Fields = list[tuple[int, int]]  # the offset and the size of each


def make_source(lab: Lab, folder: Path) -> Node:
    """Provisions a twin of the lab with new keys in the folder, and returns its source."""
    folder.mkdir()
    network_file = folder / "network"
    network = read_settings(lab.nodes[0].path_of("network"))
    entries = {entry["name"]: entry for entry in as_list(network["nodes"])}
    twins = []
    for hop, node in enumerate(lab.nodes):
        key_file = folder / f"{hop}.key"
        entries[node.name]["public_key"] = programs.pvctl("keygen", key_file).strip()
        twin = node.variant(
            folder,
            network=network_file,
            key_file=key_file,
            session_file=folder / f"{hop}.sessions",
            audit_log=folder / f"{hop}.audit" if "audit_log" in node.settings else None,
        )
        twins.append(twin)
    write_settings(network_file, network)
    try:
        programs.pvctl("provision", *(twin.file for twin in twins))
    except Failure:
        for node in lab.nodes:
            node.check()
        raise
    return twins[0]


def _session_id(packet: bytes, scratch: Path) -> Fields:
    """Returns the field that the protocol's own dissector calls session_id, if it has one."""
    with open(scratch / "genuine.pcap", "wb") as stream:
        head = framing.ethernet_header(bytes(6), bytes(6), 0, wire.ETHER_TYPE)
        PcapWriter(stream).write(Frame(0, head + packet))
    shown = json.loads(programs.pvctl("inspect", "--json", stream.name).splitlines()[0])
    value = bytes.fromhex(shown["fields"].get("session_id", ""))
    return [(packet.find(value), len(value))]


def public_fields(lab: Lab, genuine: bytes, scratch: Path) -> Fields:
    """Returns the fields that are fixed in a session, but differ in a twin.

    EPIC and ICING spell out the path, as their pages in docs/reference/ show. Any other protocol
    is taken to name it by a SessionID.
    """
    protocol, hops, header_len = lab.protocol, lab.hops, wire.header_len(genuine)
    family = protocol.partition("-")[0]
    if protocol == "epic-l0":  # even the proofs
        return [(wire.HEADER_LEN, header_len - wire.HEADER_LEN)]
    if family == "epic":  # TS_path, and each hop's HI and S_i
        first = header_len - 11 * hops
        return [(first - 4, 4), *((first + 11 * hop, 8) for hop in range(hops))]
    if family == "icing":  # each hop's expiry, and the path
        path = 16 + 18 * hops
        return [*((16 + 18 * hop, 2) for hop in range(hops)), (path, header_len - path)]
    return _session_id(genuine, scratch)


def disguise(forged: bytes, genuine: bytes, public: Fields) -> bytes:
    """Returns the forged packet with the epoch and the public fields of the genuine one."""
    packet = bytearray(forged)
    packet[wire.EPOCH_AT] = genuine[wire.EPOCH_AT]
    for at, size in public:
        packet[at : at + size] = genuine[at : at + size]
    return bytes(packet)
