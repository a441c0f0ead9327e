# SPDX-License-Identifier: BSD-3-Clause
"""Tests Symphony through the real programs. The unit tests cover the details."""

from dataclasses import replace

import pytest
from harness import OUTER_LEN, Lab, edit, inner, refused, run, udp_frames

GROUP_SIZE = OUTER_LEN + 28
PATIENT = ["--set", "flush_after=100ms"]  # so that a slow machine still fills its groups


@pytest.mark.parametrize("size", [1, 2, 4, 8, 16])
def test_a_path_sets_its_group_size_and_the_end_of_the_input_closes_the_last(tmp_path, size):
    lab = Lab(tmp_path, "symphony", 2, *PATIENT, "--set", f"group_size={size}")
    wrapped = lab.through("src", udp_frames(29))
    sizes = [16] * 16 + [8] * 8 + [4] * 4 + [1]
    assert [record.data[GROUP_SIZE] for record in wrapped] == [min(size, each) for each in sizes]
    assert inner(lab.along(["r1", "dst"], wrapped)) == inner(udp_frames(29))


def test_a_lost_packet_takes_its_group_with_it(tmp_path):
    lab = Lab(tmp_path, "symphony", 2, *PATIENT)
    wrapped = lab.through("src", udp_frames(32))
    assert inner(lab.along(["r1", "dst"], wrapped[1:])) == inner(udp_frames(32)[16:])
    assert lab.dropped() == {"r1": {"group_incomplete": 15}}
    assert lab.stats["r1"]["invalid_by_previous_hop"] == {"src": 0, "dst": 0}


def test_two_routers_in_turn_regroup_what_is_left(tmp_path):
    lab = Lab(tmp_path, "symphony-pr", 3, *PATIENT)
    records = lab.through("src", udp_frames(64))
    for name in ("r1", "r2", "dst"):
        records = lab.through(name, records[::2])
    assert inner(records) == inner(udp_frames(64)[::8])
    assert lab.dropped() == {}
    counts = [lab.stats[name]["protocols"]["symphony-pr"] for name in ("r1", "r2")]
    assert [each["packets_regrouped"] for each in counts] == [32, 16]


def test_timers_run_on_the_clock_of_the_capture(tmp_path):
    lab = Lab(tmp_path, "symphony", 2, *PATIENT, "--set", "reassembly_timeout=500ms")
    first, *rest = lab.through("src", udp_frames(4))
    assert len(lab.through("r1", [first, *(r.later(0.499) for r in rest)])) == 4
    assert lab.stats["r1"]["protocols"]["symphony"]["reassembled_later"] == 1
    assert lab.through("r1", [first, *(r.later(0.501) for r in rest)]) == []
    assert lab.dropped() == {"r1": {"group_incomplete": 4}}


def test_invalid_packets_are_counted_by_previous_hop(tmp_path):
    lab = Lab(tmp_path, "symphony", 3, *PATIENT)
    wrapped = lab.along(["src", "r1"], udp_frames(20))
    wrapped[0] = wrapped[0].flipped(OUTER_LEN + 38)  # its share of DataHash
    assert len(lab.through("r2", [*wrapped, wrapped[1].with_byte(GROUP_SIZE, 3)])) == 4
    assert lab.dropped() == {"r2": {"bad_proof": 16, "bad_group_tag": 1}}
    assert lab.stats["r2"]["invalid_by_previous_hop"] == {"r1": 17, "dst": 0}
    assert "invalid from r1: 17" in lab.last.stdout + lab.last.stderr


def test_a_flood_cannot_use_up_the_frames(tmp_path):
    lab = Lab(tmp_path, "symphony", 2, *PATIENT)
    group = lab.through("src", udp_frames(16))
    tag = OUTER_LEN + 24
    flood = [
        replace(r, data=r.data[:tag] + (2 * n + 1).to_bytes(4, "big") + r.data[tag + 4 :])
        for n in range(1000)
        for r in group[:15]
    ]
    assert len(lab.through("r1", flood + group)) == 16
    assert set(lab.dropped()["r1"]) == {"group_evicted", "group_incomplete"}
    assert lab.dropped()["r1"]["group_incomplete"] <= 4096 / 2


def test_a_router_holds_sessions_and_judges_them_at_each_start(tmp_path):
    lab = Lab(tmp_path, "symphony", 2)
    wrapped = lab.through("src", udp_frames(1))
    assert "symphony" in run("pvctl", "check", lab.file("r1")).stdout
    edit(lab.file("r1"), lambda c: c["policy"][0].update(must_avoid=["dst"]))
    assert "dst" in refused("pvctl", "check", lab.file("r1"))

    edit(lab.file("r1"), lambda c: (c["policy"][0].pop("must_avoid"), c.pop("session_file")))
    assert lab.through("r1", wrapped) == []
    assert lab.dropped() == {"r1": {"unknown_session": 1}}
    assert "without a session_file it drops all of symphony" in lab.last.stderr
    message = refused("pvctl", "provision", *map(lab.file, lab.names))
    assert "r1.yaml" in message and "needs the setting 'session_file'" in message


def test_an_option_that_no_protocol_of_the_node_has_gets_a_warning(tmp_path):
    lab = Lab(tmp_path, "symphony-pr", 2, *PATIENT)
    assert run("pvctl", "check", lab.file("r1")).stderr == ""
    edit(lab.file("r1"), lambda contents: contents["options"].update(payload_check="always"))
    assert "payload_check has no effect" in run("pvctl", "check", lab.file("r1")).stderr
