# SPDX-License-Identifier: BSD-3-Clause
"""Tests faults on a link through the real programs. test_replay_table.py covers the whole table."""

import random
from dataclasses import replace

import pytest
from harness import PROTOCOLS, Lab, as_if_from, inner, udp_frames
from scapy.layers.inet import IP
from scapy.layers.l2 import Ether


def test_each_packet_gets_its_own_verdict(lab):
    good, late, early, altered, twice, astray, stranger = lab.through("src", udp_frames(7))
    wrong_way = Ether(astray.data)
    wrong_way[IP].src, wrong_way[IP].dst = "198.18.2.2", "198.18.2.1"
    del wrong_way[IP].chksum
    records = [
        twice,
        late.later(3.01),
        good,
        early.later(-1.01),
        altered.flipped(-1),
        replace(astray, data=bytes(wrong_way)),
        as_if_from(stranger, 9, hop=1),
        twice.later(0.5).with_byte(34, 0xFF),  # by another UDP port
    ]
    sent = udp_frames(7)
    assert inner(lab.along(["r1", "dst"], records)) == inner([sent[4], sent[0]])
    assert lab.dropped() == {
        "r1": {"too_old": 1, "too_new": 1, "wrong_ingress": 1, "unknown_link": 1, "replayed": 1},
        "dst": {"bad_end_proof": 1},
    }


def test_replay_suppression_can_be_turned_off(tmp_path):
    lab = Lab(tmp_path, "epic-l3", 2, "--set", "replay=off")
    assert len(lab.along(["r1", "dst"], lab.through("src", udp_frames(1)) * 2)) == 2


def test_another_networks_packets_are_refused(lab, tmp_path):
    assert lab.through("r1", Lab(tmp_path / "other").through("src", udp_frames(3))) == []
    assert sum(lab.dropped()["r1"].values()) == 3


def test_plain_traffic_on_a_link_is_counted(lab):
    assert lab.through("dst", udp_frames(3)) == []
    assert lab.dropped() == {"dst": {"unknown_link": 3}}


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_truncated_and_garbled_frames_are_dropped_by_name(tmp_path, protocol):
    lab = Lab(tmp_path, protocol, 2)
    generator = random.Random(1)
    (valid,) = lab.through("src", udp_frames(1))
    for name in ("r1", "dst"):
        cut = [replace(valid, data=valid.data[:size]) for size in range(len(valid.data))]
        assert lab.through(name, cut) == []
        assert lab.stats[name]["dropped"] == {"truncated": len(cut)}

        garbled = [
            valid.with_byte(generator.randrange(len(valid.data)), generator.randrange(256))
            for _ in range(3000)
        ]
        lab.through(name, garbled)
        assert {"bad_checksum", "bad_version", "bad_hop"} <= set(lab.stats[name]["dropped"])
        (valid,) = lab.through(name, [valid])
