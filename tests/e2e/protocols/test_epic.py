# SPDX-License-Identifier: BSD-3-Clause
"""Tests what the programs tell users about EPIC's confirmations."""

from fake_node import fake_node
from harness import Lab, run, udp_frames


def test_a_wrong_mark_is_reported_as_a_suspicion(tmp_path):
    lab = Lab(tmp_path, "epic-l3", 3)
    lab.through("src", udp_frames(5))
    lab.stats["src"]["paths"][0].update(mismatched=5, missing_hop=[0, 5, 0])
    with fake_node(lab.file("src"), lambda request: lab.stats["src"]):
        lines = run("pvctl", "stats", lab.file("src")).stdout.splitlines()
    assert "hop 2" not in lines[-2]
    assert lines[-1].strip() == (
        "suspected of missing hop 2: 5 (not proven: a later node or link can spoil its mark)"
    )
