# SPDX-License-Identifier: BSD-3-Clause
"""Tests a node on NICs that misbehave. support/faulty_nic.c explains how they do."""

import json
from pathlib import Path

import pytest
from harness import BUILD, Network, edit, preloading
from namespaces import (
    LAB,
    RIGHT,
    kill_in_netlab,
    lab_down,
    netlab_files,
    ping,
    start_node,
    stop_node,
    transfer,
    use_dpdks_driver,
    wait_until,
)


class Nic:
    def __init__(self, sandbox, folder):
        self.sandbox, self.folder = sandbox, folder

    def give_to(self, role, name, *options):
        """Restarts one of the netlab's nodes on faulty NICs, and returns its process."""
        kill_in_netlab(self.sandbox, name)
        eal = use_dpdks_driver(self.sandbox, name)
        env = preloading(BUILD / "tests/e2e/support/libfaulty_nic.so", FAULTY_NIC=self.folder)
        lab = Network(Path(LAB))
        place = {"netns": f"pv-{name}", "env": env, "eal": eal}
        return start_node(self.sandbox, lab, role, name, *options, **place)

    def order(self, name, text):
        """Writes an order for faulty_nic.c atomically, and returns its file."""
        (self.folder / "next").write_text(str(text))
        return (self.folder / "next").rename(self.folder / name)


@pytest.fixture
def nic(sandbox, tmp_path):
    options = ["--protocol", "epic-l3", "--hops", 2, "--mtu", 1500, "--ipv6"]
    sandbox.netlab("up", *options)
    return Nic(sandbox, tmp_path)


def test_checksums_that_the_nic_refuses_are_made_in_software(sandbox, nic, tmp_path):
    node = nic.give_to("router", "r1", "--stats", tmp_path / "r1.stats")
    wait_until(lambda: sandbox.answers("pv-left", RIGHT[0]))
    for size in (0, 1, 1000):
        ping(sandbox, "pv-left", RIGHT[0], size)
    transfer(sandbox, 1)
    stop_node(node)
    assert json.loads((tmp_path / "r1.stats").read_text())["forwarded"] > 700
    for counts in lab_down(sandbox, tmp_path / "stats").values():
        assert "bad_checksum" not in counts["dropped"]


def test_neighbors_find_a_node_whose_nic_passes_only_listed_groups(sandbox, nic):
    def is_found(address):
        sandbox.shell("ip -n pv-left neighbor flush all")
        return sandbox.answers("pv-left", address)

    def find(address):
        for _ in range(5):  # more often than the node announces it unasked
            wait_until(lambda: is_found(address))

    node = nic.give_to("source", "src")
    assert node.first_lines == []
    find("2001:db8:1::1")
    edit(netlab_files(sandbox).file("src"), lambda c: c["lan"].update(addresses="2001:db8:1::7/64"))
    sandbox.run("pvctl", "reload", f"{LAB}/src.yaml")
    find("2001:db8:1::7")
    stop_node(node)


def test_a_refused_list_of_groups_gets_a_warning(nic):
    nic.order("no-list", "")
    node = nic.give_to("router", "r1")
    west, east = node.first_lines
    assert "ports: west: the NIC refuses a list of 2 multicast groups" in west
    assert "ports: east: " in east and "trust on" in east
    stop_node(node)


@pytest.mark.parametrize(
    "event, words", [("reset", "was reset"), ("removed", "was removed"), ("failed", "has failed")]
)
def test_a_node_ends_when_its_nic_has_died(sandbox, nic, tmp_path, event, words):
    node = nic.give_to("router", "r1", "--stats", tmp_path / "r1.stats")
    wait_until(lambda: sandbox.answers("pv-left", RIGHT[0]))
    nic.order("event", event)
    errors = node.communicate(timeout=60)[1]
    assert node.returncode == 1
    assert "the device net_af_packet" in errors and words in errors
    assert json.loads((tmp_path / "r1.stats").read_text())["forwarded"] > 0


def test_the_count_of_missed_frames_never_goes_down(sandbox, nic):
    node = nic.give_to("router", "r1")
    for reading, total in [(70, 70), ("error", 70), (75, 75), (3, 78)]:
        # The second reading begins only after the first has been counted.
        for _ in range(2):
            order = nic.order("missed", reading)
            wait_until(lambda order=order: not order.exists())
        assert sandbox.ask("stats", "r1")["missed_by_ports"] == total
    stop_node(node)
