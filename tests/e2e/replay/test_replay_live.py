# SPDX-License-Identifier: BSD-3-Clause
"""Tests pv-replay on a running lab.

pv-left --- pv-src === pv-r1 === pv-dst --- pv-right
"""

import json
import re
import shlex

import pytest
from harness import ROOT, Record, frame, inner, pcap_bytes, read_output, udp_frames
from namespaces import LAB, widen_lan
from pathval.replay.arguments import parse
from pathval.replay.live import is_gateways_own
from replay_harness import ENV, PROGRAM, adds_up
from scapy.layers.inet import IP, UDP
from scapy.layers.inet6 import (
    ICMPv6EchoRequest,
    ICMPv6MLReport,
    ICMPv6ND_NA,
    IPv6,
    IPv6ExtHdrHopByHop,
)

pytestmark = pytest.mark.tools


@pytest.mark.parametrize(
    "pace, due",
    [
        ("capture", [0, 2, 2, 6]),
        ("4x", [0, 0.5, 0.5, 1.5]),
        (".5x", [0, 4, 4, 12]),
        ("4pps", [0, 0.25, 0.5, 0.75]),
        ("none", [0, 0, 0, 0]),
    ],
)
def test_when_packets_are_due(pace, due):
    options = parse(["in.pcap", "--lab", "lab", "--interface", "eth0", "--pace", pace])
    packets = [(seconds * 10**9, b"") for seconds in (100, 102, 101, 106)]
    assert [seconds for seconds, _ in options.pace.schedule(packets)] == due


@pytest.mark.parametrize(
    "times_ms, due_ms",
    [
        pytest.param([0, 200, 400, 0, 200, 400], [0, 200, 400, 400, 600, 800], id="joined"),
        pytest.param(
            [0, 1000, 2000, 0, 1000, 2000, 3000],
            [0, 1000, 2000, 2000, 3000, 4000, 5000],
            id="joined, with long gaps",
        ),
        pytest.param([0, 10, 5, 20, 15, 30], [0, 10, 10, 20, 20, 30], id="disorder"),
        pytest.param([9000, 9010, 0, 9020], [0, 10, 10, 20], id="one without a time"),
        pytest.param([9000, 0, 9010, 10, 9020, 20], [0, 0, 10, 10, 20, 20], id="two clocks"),
    ],
)
def test_gaps_are_kept_when_the_time_steps_back(times_ms, due_ms):
    pace = parse(["in.pcap", "--lab", "lab", "--interface", "eth0", "--pace", "capture"]).pace
    packets = [(ms * 10**6, b"") for ms in times_ms]
    assert [round(seconds * 1000) for seconds, _ in pace.schedule(packets)] == due_ms


@pytest.mark.parametrize(
    "to, packet, own",
    [
        ("33:33:ff:00:00:01", IPv6() / IPv6ExtHdrHopByHop() / ICMPv6MLReport(), True),
        ("02:00:00:00:00:02", IPv6() / ICMPv6ND_NA(), True),
        ("02:00:00:00:00:02", IPv6() / ICMPv6EchoRequest(), False),
        ("02:00:00:00:00:02", IP() / UDP(), False),
    ],
)
def test_what_a_gateway_says_of_itself_has_not_arrived(to, packet, own):
    assert is_gateways_own(bytes.fromhex(to.replace(":", "")) + bytes(8), bytes(packet)) == own


def test_a_capture_crosses_a_running_lab(sandbox, tmp_path):
    page = (ROOT / "docs/how-to/replay.md").read_text()
    up, command, _ = (shlex.split(line) for line in re.findall(r"^sudo \S+ (.*)", page, re.M))
    sandbox.env["PYTHONPATH"] = ENV["PYTHONPATH"]
    sandbox.netlab(*up)
    widen_lan(sandbox, "left", 9000)

    def replay(records, *arguments, **options):
        (tmp_path / "in.pcap").write_bytes(pcap_bytes(records))
        return sandbox.run(*PROGRAM, tmp_path / "in.pcap", *arguments, **options)

    def to_right(size, address="198.51.100.2"):
        return frame(IP(src="192.0.2.2", dst=address, flags="DF") / UDP() / bytes(size - 28))

    odd = [Record(bytes(60)), to_right(9001), to_right(9000), to_right(50, "203.0.113.1")]
    out = tmp_path / "out.pcap"
    report = json.loads(replay(odd + udp_frames(10), *command[1:], "--json", "--write", out))
    assert adds_up(report)["unsent"] == {"not_ip": 1, "too_big": 1}
    assert report["dropped"] == {"src": {"too_big": 1}, "dst": {"no_neighbor": 1}}
    assert (report["unchanged"], report["unaccounted"]) == (10, 0)
    assert inner(read_output(out)) == inner(udp_frames(10, ttl=62))  # each gateway is a hop
    assert report["audit"] == {"checked": 11, "off_path": 0}

    # From inside the namespace, and with only the counters to go by.
    arguments = ["--lab", LAB, "--json", "--interface"]
    report = json.loads(replay(udp_frames(5), *arguments, "eth0", netns="pv-left"))
    assert (adds_up(report)["arrived"], report["unchanged"], report["dropped"]) == (5, None, {})

    assert "no such namespace" in replay([], *arguments, "pv-none/eth0", status=1)
    assert "no such interface" in replay([], *arguments, "pv-left/eth9", status=1)
