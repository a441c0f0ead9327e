# SPDX-License-Identifier: BSD-3-Clause
"""Tests the dissector in tshark, against the programs' packets as the manual says to read them."""

import hashlib
import re
import struct

import pytest
from harness import PROTOCOLS, Lab, edit, frame
from reading import ATOMOS, CONFIRMATION, CONTROL, DATA, PROBE, without_link
from scapy.layers.inet import IP, UDP
from scapy.layers.inet6 import IPv6
from wireshark_harness import (
    FIELDS,
    OTHERS,
    VARIANTS,
    add_paths,
    compare,
    complaints,
    info,
    on_ethernet,
    spoil,
)

pytestmark = pytest.mark.tools

DATAGRAM = UDP(sport=40000, dport=40001) / b"inner"  # on ports that Wireshark makes nothing of
PLAIN = frame(IP(src="192.0.2.2", dst="198.51.100.2") / DATAGRAM)


def lab_with_paths(folder, hops, protocols, variants, change_network=lambda contents: None):
    lab = Lab(folder, "symphony", hops, "--set", "flush_after=100ms")
    edit(lab.file("network"), change_network)
    paths = add_paths(lab, lab.names, protocols, variants)
    lab.provision("--epochs", 2)
    return lab, paths


def packets_for(paths):
    """Returns three packets for each path, which Symphony sends as groups of two and one."""
    packets = []
    for i in range(len(paths)):
        packets += [IP(src="192.0.2.2", dst=f"10.0.{i}.1")] * 2
        packets += [IPv6(src="2001:db8:1::2", dst=f"2001:db8:2:{i}::1")]
    return [frame(ip / DATAGRAM) for ip in packets]


def test_the_manual_lists_the_fields(tshark):
    defined = re.findall(r"^F\t[^\t]*\tpathval\.(\S+)", tshark.run("-G", "fields"), re.MULTILINE)
    assert sorted(defined) == sorted(FIELDS) != []


def test_every_protocol_on_every_form_of_link(tshark, tmp_path):
    def vary(network):
        links = network["links"]
        for i, form in enumerate(["udp", "udp", "ip", "ip", "ethernet", "ethernet"]):
            links[i].update(encapsulation=form, **({"vlan": 77} if i in (1, 2, 5) else {}))
            for j, end in enumerate(links[i]["ends"], 1):
                if form == "ethernet":
                    end["address"] = f"02:00:00:00:a{i}:0{j}"
                elif i % 2:
                    end["address"] = f"2001:2:{i}::{j}"

    lab, paths = lab_with_paths(tmp_path / "lab", 6, PROTOCOLS, VARIANTS, vary)
    sent = records = packets_for(paths)
    frames = []
    for name in lab.names[:-1]:
        records = lab.through(name, records)
        frames += [record.data for record in records]
    assert len(frames) == 6 * len(sent)

    links = ["ip:udp:", "vlan:ethertype:ipv6:udp:", "vlan:ethertype:ip:", "ipv6:", ""]
    links += ["vlan:ethertype:"]
    seen = set()
    for reading, row in compare(tshark, frames):
        assert reading.payload in [record.data[14:] for record in sent]
        inner = "ip" if reading.payload[0] >> 4 == 4 else "ipv6"
        layers = f"eth:ethertype:{links[reading.hop - 1]}pathval:{inner}:udp:data"
        assert row["frame.protocols"] == [layers]
        assert row["udp.payload"][-1] == b"inner".hex()
        group = r", group 0x\w{8} \(\d of \d\)" * reading.protocol.startswith("symphony")
        words = f"{reading.protocol}, hop {reading.hop} of 6{group}: 40000 . 40001 Len=5"
        assert re.fullmatch(words, info(row))
        if reading.protocol.startswith(("opt", "atomos")):
            assert row["data_hash"] == [hashlib.sha256(reading.payload).hexdigest()[:32]]
        seen.add((reading.protocol, reading.hop, inner))
    assert len(seen) == len(PROTOCOLS) * 6 * 2


def test_data_of_every_size_whole_padded_cut_and_garbled(tshark, tmp_path):
    variants = [("atomos", "group_bits", bits) for bits in ATOMOS if bits != 2048]
    variants += [("atomos-sas", "modulus_bits", 3072), ("opt-origin", "ov_bytes", 2)]
    lab, paths = lab_with_paths(tmp_path / "lab", 1, PROTOCOLS, variants)
    records = lab.through("src", packets_for(paths) + [PLAIN] * 31)
    records += Lab(tmp_path / "long", "epic-l4", 32).through("src", [PLAIN])
    packets = [without_link(record.data) for record in records]
    both = compare(tshark, [record.data for record in records])
    for name, values in [("atomos.group_bits", ATOMOS), ("symphony.group_size", [1, 2, 4, 8, 16])]:
        assert {int(row[name][0]) for _, row in both if name in row} == set(values)

    # 14 bytes are enough to make one size of an Atomos proof look like the next.
    padded = tshark.read([on_ethernet(p + bytes(size)) for size in (4, 14) for p in packets])
    for i, row in enumerate(padded):
        reading, plain = both[i % len(both)]
        assert row.pop("trailer") == ["00" * (4 if i < len(both) else 14)]
        assert {name: row[name] for name in row.keys() - {*OTHERS}} == reading.fields
        assert info(row) == info(plain)

    firsts = {
        reading.protocol: p for (reading, _), p in zip(both[::-1], packets[::-1], strict=True)
    }
    del firsts["epic-l4"]
    spoil(tshark, [*firsts.values(), packets[3 * PROTOCOLS.index("epic-l4")]], 150)


def test_other_ports_by_preference_and_by_decode_as(tshark, tmp_path):
    (record,) = Lab(tmp_path / "lab").through("src", [PLAIN])
    ports = [7253, 9000, 9001, 9100]
    frames = [record.data[:36] + port.to_bytes(2, "big") + record.data[38:] for port in ports]
    for options, taken in [
        (["-d", "udp.port==9100,pathval"], [7253, 9100]),
        (["-o", "pathval.udp_ports:9000-9001"], [9000, 9001]),
    ]:
        rows = tshark.read(frames, *options)
        assert [port for port, row in zip(ports, rows, strict=True) if "hop" in row] == taken


def test_each_fault_has_its_expert_info(tshark):
    def packet(protocol, body, payload=b"", kind=DATA, hop=1, hops=1, version=1, flags=0):
        common = struct.pack(">6BH", version, protocol, kind, flags, hop, hops, len(payload))
        return common + body + payload

    def piece(payload, length, index=0, count=1):
        body = struct.pack(">20xHBB32x", length, index, count)
        return packet(0, body, payload, CONTROL, 0, 0)

    def message(step, body):
        charter = bytes(18) + b"\1\1" + bytes(32) + b"\0\2\n\xff" + bytes(9 + 64)
        whole = struct.pack(">BH", step, len(charter)) + charter + body
        return piece(whole, len(whole))

    ip, l0 = bytes(IP(src="192.0.2.2", dst="198.51.100.2")), bytes(29)
    nested = ip
    for _ in range(300):
        nested = bytes(IP(src="192.0.2.2", dst="198.51.100.2", proto=253) / packet(1, l0, nested))
    cases = [
        (packet(1, l0, ip), None),
        (packet(1, l0, ip, version=2), "unknown"),
        (packet(16, l0, ip), "unknown"),
        (packet(1, l0, ip, kind=5), "unknown"),
        (packet(1, l0, ip, flags=0x10), "invalid"),
        (packet(1, l0, ip, hop=2), "invalid"),
        (packet(1, l0, ip, hops=33), "invalid"),
        (packet(1, l0, ip, kind=CONFIRMATION), "invalid"),
        (packet(1, l0, b"1234"), "invalid"),
        (packet(1, l0, nested), "undecoded"),
        (packet(1, l0, b"\x20" + bytes(8), PROBE), "unknown"),
        (packet(1, l0, b"\1" + bytes(9), PROBE), "invalid"),
        (packet(1, l0, b"\1" + bytes(7), PROBE), "truncated"),
        (packet(8, bytes(40) + b"\1" + bytes(16), ip), "invalid"),
        (packet(12, bytes(20) + b"\3" + bytes(99), ip), "invalid"),
        (packet(14, bytes(40 + 106), b"\1" + bytes(8), PROBE) + bytes(4), "guessed"),
        (piece(b"ab", 4, 2, 2), "invalid"),
        (piece(b"abc", 4, 0, 2), "invalid"),
        (message(4, b""), None),
        (message(5, b""), None),
        (message(6, b""), "unknown"),
        (message(1, bytes(2 * 70)), None),
        (message(1, bytes(3 * 70)), "invalid"),
        (message(3, bytes(5) + b"\1\0" + bytes(64)), "truncated"),
        (message(3, bytes(5) + b"\0\3%s\x1b" + bytes(64)), None),
        (packet(4, bytes(55), bytes(8) + b"\1abc" + bytes(12), CONFIRMATION), None),
    ]
    rows = tshark.read([on_ethernet(data) for data, _ in cases])
    assert [complaints(row) for row in rows] == [{name} - {None} for _, name in cases]
    assert info(rows[-2]) == "control from node 0: refusal for '??' (epic-l0) by node 0: %s?"
    assert info(rows[-1]) == "epic-l3, hop 1 of 1: confirmation of 2 packets, 1 failed"
    assert rows[-1]["receipt.failed"] == ["1", "0"] and "expert.failure" in rows[-1]
