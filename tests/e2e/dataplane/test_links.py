# SPDX-License-Identifier: BSD-3-Clause
"""Tests each encapsulation of a link in capture mode, against frames that Scapy builds."""

import itertools
import json
from dataclasses import replace

import pytest
from harness import (
    Lab,
    Record,
    edit,
    frame,
    inner,
    pcap_bytes,
    refused,
    run,
    udp_frames,
    with_class,
)
from pathval.layers import Control, Hello, PathVal
from pathval.model import Node
from scapy.layers.inet import IP, TCP, UDP
from scapy.layers.inet6 import IPv6
from scapy.layers.l2 import Dot1Q, Ether

FORMS = [
    (encapsulation, ipv6, vlan)
    for encapsulation, ipv6, vlan in itertools.product(["udp", "ip", "ethernet"], [0, 1], [0, 77])
    if not (ipv6 and encapsulation == "ethernet")
]


def lab_in(folder, encapsulation, ipv6, vlan, protocol="epic-l3"):
    options = ["--mtu", 1500, "--encapsulation", encapsulation]
    options += ["--ipv6"] * ipv6 + ["--vlan", vlan] * bool(vlan)
    return Lab(folder, protocol, 2, *options)


def outer_headers(encapsulation, ipv6, vlan, flow):
    """Returns the headers that the first link of a lab should have."""
    if encapsulation == "ethernet":
        headers = Ether(src="02:70:76:00:01:01", dst="02:70:76:00:01:02")
        headers = headers / Dot1Q(vlan=vlan) if vlan else headers
        headers.lastlayer().type = 0x88B5
        return headers
    headers = Ether(src="02:00:00:00:00:01", dst="02:00:00:00:00:02")
    headers = headers / Dot1Q(vlan=vlan) if vlan else headers
    if ipv6:
        ip = IPv6(src="2001:2:0:1::1", dst="2001:2:0:1::2", hlim=64)
        bare = {"nh": 253, "fl": flow}
    else:
        ip = IP(src="198.18.1.1", dst="198.18.1.2", flags="DF", id=0)
        bare = {"proto": 253, "id": flow}
    if encapsulation == "udp":
        return headers / ip / UDP(sport=flow, dport=7253, chksum=None if ipv6 else 0)
    for name, value in bare.items():
        setattr(ip, name, value)
    return headers / ip


@pytest.mark.parametrize("encapsulation, ipv6, vlan", FORMS)
def test_each_form_is_as_documented_and_carries_up_to_its_mtu(tmp_path, encapsulation, ipv6, vlan):
    lab = lab_in(tmp_path / "lab", encapsulation, ipv6, vlan)
    sizes = [20, 21, lab.mtu, lab.mtu + 1]
    sent = [frame(IP(src="192.0.2.2", dst="198.51.100.2") / bytes(n - 20)) for n in sizes]
    wrapped = lab.through("src", sent)
    assert len(wrapped[-1].data) == 14 + 4 * bool(vlan) + 1500

    # All forms but Ethernet carry the same flow.
    (plain,) = Lab(tmp_path / "plain").through("src", sent[:1])
    headers = outer_headers(encapsulation, ipv6, vlan, Ether(plain.data)[UDP].sport)
    for record in wrapped:
        assert record.data == bytes(headers / record.data[len(headers) :])

    padded = [replace(record, data=record.data + bytes(5)) for record in wrapped]
    assert inner(lab.along(["r1", "dst"], padded)) == inner(sent[:3])
    assert lab.dropped() == {"src": {"too_big": 1}}


def test_one_path_mixes_forms_and_keeps_its_flows(tmp_path):
    lab = Lab(tmp_path, "symphony-pr", 4, "--mtu", 1500, "--set", "flush_after=100ms")

    def change(network):
        links = network["links"]
        links[1].update(encapsulation="ip", vlan=5)
        links[2]["ends"][0].update(address="2001:2::1", vlan=6)
        links[2]["ends"][1].update(address="2001:2::2", vlan=6)
        links[3].update(encapsulation="ethernet")
        links[3]["ends"][0].update(address="02:00:00:00:aa:01")
        links[3]["ends"][1].update(address="02:00:00:00:aa:02")

    edit(lab.file("network"), change)
    largest = frame(IP(src="192.0.2.2", dst="198.51.100.2") / bytes(lab.mtu - 20 - 20))
    first = lab.through("src", [largest] * 16)
    third = lab.along(["r1", "r2"], first[:13])  # so that headers grow on the way
    assert Ether(third[0].data)[UDP].sport == Ether(first[0].data)[UDP].sport
    assert inner(lab.along(["r3", "dst"], third)) == inner([largest] * 13)


def test_a_frame_must_have_its_links_vlan_encapsulation_and_checksum(tmp_path):
    lab = lab_in(tmp_path, "udp", 1, 77)
    good, other_vlan, untagged, in_ip, altered, unsummed = lab.through("src", udp_frames(6))
    records = [
        other_vlan.with_byte(15, 78),
        replace(untagged, data=untagged.data[:12] + untagged.data[16:]),
        in_ip.with_byte(24, 253),
        altered.flipped(-1),
        good.with_byte(14, 0xE0),  # a priority
        unsummed.with_byte(64, 0).with_byte(65, 0),
    ]
    assert len(lab.through("r1", records)) == 2
    assert lab.dropped() == {"r1": {"unknown_link": 2, "not_pathval": 1, "bad_checksum": 1}}


def test_capture_mode_neither_clamps_nor_fragments(tmp_path):
    lab = lab_in(tmp_path, "udp", 0, 0)
    ip = IP(src="192.0.2.2", dst="198.51.100.2")
    syn = frame(ip / TCP(flags="S", options=[("MSS", 9000)]))
    assert inner(lab.carry([syn, frame(ip / bytes(2000))])) == inner([syn])
    assert lab.dropped() == {"src": {"too_big": 1}}


NOT_ECT, ECT_1, ECT_0, CE = range(4)
EF = 46 << 2
# What leaves a tunnel (RFC 6040, figure 4), by inner and then outer ECN field. None is a drop.
LEAVING = [
    [NOT_ECT, NOT_ECT, NOT_ECT, None],
    [ECT_1, ECT_1, ECT_1, CE],
    [ECT_0, ECT_1, ECT_0, CE],
    [CE, CE, CE, CE],
]


def classed(traffic_class, ipv6=False):
    if ipv6:
        return frame(IPv6(src="2001:db8:1::2", dst="2001:db8:2::2", tc=traffic_class, fl=0xABCDE))
    return frame(IP(src="192.0.2.2", dst="198.51.100.2", tos=traffic_class))


def classes(records):
    """Returns the DSCP and ECN field of each frame's first IP header."""
    headers = [Ether(record.data).payload for record in records]
    return [ip.tos if ip.version == 4 else ip.tc for ip in headers]


@pytest.mark.parametrize("encapsulation, ipv6", [("udp", 0), ("udp", 1), ("ip", 0)])
def test_marks_on_any_link_reach_the_host_as_rfc_6040_says(tmp_path, encapsulation, ipv6):
    lab = lab_in(tmp_path, encapsulation, ipv6, 0)
    cases = list(itertools.product([False, True], range(4), range(4)))
    first = lab.through("src", [classed(EF | own, v6) for v6, own, _ in cases])
    assert classes(first) == [EF | own for _, own, _ in cases]
    passing = [(v6, LEAVING[own][mark]) for v6, own, mark in cases if (own, mark) != (NOT_ECT, CE)]
    expected = inner([classed(EF | ecn, v6) for v6, ecn in passing])

    def marked(records):
        """Sets each case's mark, and clears the DSCP as a provider might."""
        return [with_class(record, case[2]) for record, case in zip(records, cases, strict=True)]

    assert inner(lab.through("dst", marked(lab.through("r1", first)))) == expected
    assert lab.dropped() == {"dst": {"congested": 2}}
    second = lab.through("r1", marked(first))
    assert classes(second) == [EF | ecn for _, ecn in passing]
    assert inner(lab.through("dst", second)) == expected
    assert lab.dropped() == {"r1": {"congested": 2}}
    assert lab.stats["r1"]["invalid_by_previous_hop"] == {"src": 0, "dst": 0}


def test_a_mark_counts_only_on_a_valid_packet(lab):
    (sent,) = lab.through("src", [classed(NOT_ECT)])
    assert lab.through("r1", [with_class(sent, CE).flipped(42 + 15)]) == []
    assert lab.dropped() == {"r1": {"bad_proof": 1}}


def test_a_fixed_dscp_holds_for_its_link_alone(lab):
    edit(lab.file("network"), lambda network: network["links"][0].update(dscp=10))
    first = lab.through("src", [classed(EF | ECT_0)])
    assert classes(first) == [10 << 2 | ECT_0]
    assert classes(lab.through("r1", first)) == [EF | ECT_0]
    edit(lab.file("network"), lambda network: network["links"][0].update(dscp=64))
    assert "dscp" in refused("pvctl", "check", lab.file("r1"))


def test_a_mark_that_an_ethernet_link_cannot_carry_becomes_a_drop(lab):
    def change(network):
        network["links"][1].update(encapsulation="ethernet")
        for number, end in enumerate(network["links"][1]["ends"], 1):
            end.update(address=f"02:00:00:00:aa:0{number}")

    edit(lab.file("network"), change)
    sent = [classed(ECT_0), classed(ECT_0), classed(CE)]
    first = lab.through("src", sent)
    first[0] = with_class(first[0], CE)
    assert inner(lab.along(["r1", "dst"], first)) == inner(sent[1:])
    assert lab.dropped() == {"r1": {"congested": 1}}
    edit(lab.file("network"), lambda network: network["links"][1].update(dscp=0))
    assert "has no IP header for it" in refused("pvctl", "check", lab.file("r1"))


def let_src_roam(lab):
    edit(lab.file("network"), lambda network: network["links"][0]["ends"][0].update(address="any"))
    edit(lab.file("src"), lambda node: node["links"][0].update(address="10.0.0.2"))


def test_in_a_capture_a_roaming_end_may_have_any_address(lab):
    let_src_roam(lab)
    first = lab.through("src", udp_frames(2))
    outer = [Ether(record.data) for record in first]
    assert {(p[IP].src, p[UDP].sport, p[UDP].dport) for p in outer} == {("10.0.0.2", 7253, 7253)}
    second = lab.through("r1", first)
    assert Node(lab.file("r1")).receive(first[0].data, first[0].time_us * 1000) == [second[0].data]
    assert inner(lab.through("dst", second)) == inner(udp_frames(2))


@pytest.mark.parametrize(
    "file, change, complaint",
    [
        ("network", lambda link: link["ends"][1].update(address="any"), "give one a fixed address"),
        ("network", lambda link: link.update(encapsulation="ip"), "only a link in udp"),
        ("network", lambda link: link["ends"][0].update(address="10.0.0.2"), "a fixed one"),
        ("src", lambda link: link.pop("address"), "add the address that it has here"),
        ("src", lambda link: link.update(address="2001:db8::1"), "give both the same"),
    ],
)
def test_a_roaming_end_needs_udp_a_fixed_peer_and_an_address(lab, file, change, complaint):
    let_src_roam(lab)
    edit(lab.file(file), lambda contents: change(contents["links"][0]))
    assert complaint in refused("pvctl", "check", lab.file("src"))


def test_roaming_neighbors_may_share_an_address(lab):
    def change(network):
        for link in network["links"]:
            for end in link["ends"]:
                end["address"] = "203.0.113.2" if end["node"] == "r1" else "any"

    edit(lab.file("network"), change)
    run("pvctl", "check", lab.file("r1"))


def test_inspect_and_scapy_agree_on_a_hello(tmp_path):
    hello = PathVal() / Control(piece=2, pieces=0) / Hello(received=5 << 32, cookie=0x1234)
    record = Record(bytes(outer_headers("udp", 0, 0, 7253) / hello))
    assert Ether(record.data)[Hello].cookie == 0x1234
    (tmp_path / "in.pcap").write_bytes(pcap_bytes([record]))
    shown = json.loads(run("pvctl", "inspect", "--json", tmp_path / "in.pcap").stdout)
    assert (shown["hello"], shown["fields"]["received_ns"]) == ("answer", 5 * 10**9)
    assert shown["fields"]["cookie"] == "0000000000001234"


def test_ethernet_needs_mac_addresses(lab):
    edit(lab.file("network"), lambda network: network["links"][0].update(encapsulation="ethernet"))
    assert "in ethernet an end has its port's" in refused("pvctl", "check", lab.file("r1"))
