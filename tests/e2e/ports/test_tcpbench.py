# SPDX-License-Identifier: BSD-3-Clause
"""Tests scripts/tcpbench as far as that goes without wireguard-go, which takes long to build."""

import os

import pytest
from harness import ROOT
from pathval import tcpbench

SCRIPT = ROOT / "scripts/tcpbench"


def test_a_ratio_is_that_of_one_round():
    report = tcpbench.results([100, 300, 900], [200, 100, 600])
    assert report["ratio"] == {"median": 1.5, "min": 0.5, "max": 3, "runs": [0.5, 3, 1.5]}
    assert report["pathval_mbps"]["median"] == 300
    assert report["wireguard_go_mbps"]["median"] == 200


def test_the_version_is_that_of_the_go_module(tmp_path):
    program = tmp_path / "wireguard"
    program.write_bytes(b"\0\nmod\tgolang.zx2c4.com/wireguard\tv0.0.0-2026-b3bc\th1:x=\n\0")
    assert tcpbench.wireguard_version(str(program)) == "v0.0.0-2026-b3bc"


@pytest.mark.sweep
def test_what_is_wrong_is_named_and_no_namespace_is_left(sandbox):
    assert "give a whole number" in sandbox.run(SCRIPT, "--runs", 0, status=2)
    assert "/nowhere is not a program" in sandbox.run(SCRIPT, "--wireguard", "/nowhere", status=1)
    if not os.path.exists("/dev/net/tun"):
        expected = "wireguard-go needs /dev/net/tun"
    else:
        expected = "tcpbench: wireguard-go exited with 0"  # after pathval's stream
    assert expected in sandbox.run(SCRIPT, "--wireguard", "true", "--seconds", 1, status=1)
    assert sandbox.shell("ip netns list") == ""
