# SPDX-License-Identifier: BSD-3-Clause
"""Tests what pvctl inspect shows of whole, truncated and malformed packets."""

import json
import re
from collections import Counter

import pytest
from harness import PROTOCOLS, ROOT, Lab, Record, frame, pcap_bytes, run, udp_frames
from scapy.layers.l2 import ARP


def inspect(lab, records, *options):
    (lab.folder / "seen.pcap").write_bytes(pcap_bytes(records))
    return run("pvctl", "inspect", *options, lab.folder / "seen.pcap").stdout


def as_json(lab, records, *options):
    return [json.loads(line) for line in inspect(lab, records, "--json", *options).splitlines()]


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_every_header_is_taken_apart_and_every_cut_is_named(tmp_path, protocol):
    lab = Lab(tmp_path, protocol, 3, "--encapsulation", "ethernet")
    wrapped = lab.through("src", udp_frames(3))
    cuts = [Record(wrapped[0].data[:size]) for size in range(15, len(wrapped[0].data))]
    packets = as_json(lab, wrapped + cuts)
    page = (ROOT / "docs/how-to/inspecting.md").read_text()
    for packet, record in zip(packets, wrapped, strict=False):
        assert (packet["protocol"], packet["hop"], packet["hops"]) == (protocol, 1, 3)
        assert packet["inner"] == {"from": "192.0.2.2", "to": "198.51.100.2", "ip_protocol": 17}
        for fields in (packet["fields"], *packet["by_hop"].values()):
            for name, value in fields.items():
                assert f"`{name.removesuffix('_ns')}`" in page
                assert isinstance(value, int) or value in record.data.hex()
    # Four cuts of Atomos look like whole packets with a smaller prime.
    named = sum("malformed" in packet for packet in packets[3:])
    assert named == len(cuts) - 4 * (protocol == "atomos")
    if protocol != "epic-l0":
        assert abs(packets[0]["fields"]["stamp_ns"] - packets[0]["time_ns"]) < 10**9


def test_a_header_as_text(lab):
    (record,) = lab.through("src", udp_frames(1))
    lines = inspect(lab, [record, frame(ARP()), *udp_frames(1)]).splitlines()
    assert re.fullmatch(
        r"1  [\d-]{10}T[\d:.]{15}  198.18.1.1 > 198.18.1.2  epic-l3 data, hop 1 of 2: "
        r"192.0.2.2 > 198.51.100.2, 37 bytes",
        lines[0],
    )
    assert f"stamp={record.data[50:58].hex()}" in lines[1] and "dest_node=3" in lines[1]
    assert re.fullmatch(r"    hop 1: expiry=\d+ ingress=1 egress=2 s=\w{4} v=\w{6}", lines[2])
    assert lines[4:] == [
        "2  2023-11-14T22:13:20.000000  not pathval",
        "3  2023-11-14T22:13:20.000000  192.0.2.2 > 198.51.100.2  not pathval",
    ]


@pytest.mark.parametrize("protocol", ["opt", "symphony"])
def test_verdicts_are_the_nodes_own_and_in_the_order_of_the_capture(tmp_path, protocol):
    lab = Lab(tmp_path, protocol, 2, *["--set", "group_size=2"] * (protocol == "symphony"))
    a, b, c, d, e, f = lab.through("src", udp_frames(6))
    records = [
        a,
        Record(frame(ARP()).data, a.time_us),
        c,
        d.flipped(60),
        b,
        a.later(1),
        b.later(1),
        e.later(9),
        f.later(9),
    ]
    packets = as_json(lab, records, "-c", lab.file("r1"))
    assert [packet["number"] for packet in packets] == list(range(1, 10))
    assert [(p["verdict"], p["next"]) for p in packets[:2]] == [
        ("forwarded", "dst"),
        ("not_pathval", None),
    ]
    assert [p["verdict"] for p in packets[4:]] == ["forwarded"] + ["replayed"] * 2 + ["too_old"] * 2
    lab.through("r1", records)
    drops = Counter(packet["verdict"] for packet in packets if packet["reason"])
    assert drops == lab.stats["r1"]["dropped"]
    text = inspect(lab, records, "-c", lab.file("r1"), "--brief").splitlines()
    assert len(text) == 9 and text[0].endswith("=> forwarded to dst")
    assert text[5].endswith("=> replayed: the packet has been here before")


def test_it_leaves_the_audit_log_alone(tmp_path):
    lab = Lab(tmp_path, "opt-retro", 1)
    records = lab.through("src", udp_frames(1))
    assert as_json(lab, records, "-c", lab.file("dst"))[0]["verdict"] == "delivered"
    assert not (tmp_path / "dst.audit").exists()


def test_other_links_and_ports(tmp_path):
    lab = Lab(tmp_path / "a", "opt", 1, "--encapsulation", "ip", "--ipv6", "--vlan", 7)
    assert as_json(lab, lab.through("src", udp_frames(1)))[0]["protocol"] == "opt"
    lab = Lab(tmp_path / "b", "opt", 1)
    moved = [lab.through("src", udp_frames(1))[0].with_byte(36, 0).with_byte(37, 99)]
    assert "protocol" not in as_json(lab, moved)[0]
    assert as_json(lab, moved, "--udp-port", 99)[0]["protocol"] == "opt"


def test_a_live_capture_with_its_set_up_and_probes(sandbox, tmp_path):
    record = """
import socket, sys, time, struct
tap = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, socket.htons(3))
tap.bind(("pv-west", 0))
with open(sys.argv[1], "wb") as out:
    out.write(struct.pack("<IHHiIII", 0xA1B23C4D, 2, 4, 0, 0, 65535, 1))
    kinds = set()
    while kinds < {1, 4}:
        data, (_, kind, way, *_) = tap.recvfrom(9999)
        if kind == 0x0800 and way == socket.PACKET_HOST:
            now = divmod(time.time_ns(), 10**9)
            out.write(struct.pack("<4I", *now, len(data), len(data)) + data)
            kinds.add(data[44])
"""
    sandbox.netlab("up", "--protocol", "epic-l2", "--hops", 2, "--set", "epoch_length=1s")
    sandbox.python(record, tmp_path / "live.pcap", netns="pv-r1")
    node = "/run/pathval-netlab/lab/r1.yaml"
    output = sandbox.run("pvctl", "inspect", "--json", "-c", node, tmp_path / "live.pcap")
    packets = [json.loads(line) for line in output.splitlines()]
    assert {(p["kind"], p["verdict"]) for p in packets} == {
        ("control", "consumed"),
        ("probe", "forwarded"),
    }
    assert {p["fields"]["sender"] for p in packets if p["kind"] == "control"} == {1}
