# SPDX-License-Identifier: BSD-3-Clause
"""Tests that no configuration lets a packet get the proof of a service without passing it."""

import pytest
from harness import PROTOCOLS, Network, edit, pcap_bytes, refused, run, udp_frames

BINDING = ["opt", "opt-ext", "icing", "atomos-sas"]


@pytest.fixture
def lab(tmp_path):
    run("pvctl", "lab", tmp_path, "--protocol", "opt-ext", "--hops", 2, "--firewall", "r1")
    return Network(tmp_path)


def test_only_protocols_that_bind_the_payload_may_cross(lab):
    def use(contents):
        contents["paths"][0].update(protocol=name, options={})
        contents.pop("session_file")

    def allow(contents):
        contents["policy"][0].update(protocols=[name])

    source = lab.file("src").read_text()
    for name in PROTOCOLS:
        lab.file("src").write_text(source)
        edit(lab.file("src"), use)
        edit(lab.file("r1"), allow)
        for node in "src", "r1":
            if name in BINDING:
                run("pvctl", "check", lab.file(node))
            else:
                message = refused("pvctl", "check", lab.file(node))
                assert f"{name} cannot prove" in message and ", ".join(BINDING) in message


@pytest.mark.parametrize(
    "name, old, new, words",
    [
        ("network", "service: true", "service: false", "add 'service: true' to r1"),
        ("r1", "binding: full", "payload_check: adaptive", "checks every payload"),
        ("r1", "role: router", "role: destination", "has no such setting"),
        ("r1", "port: outside\n", "port: inside\n", "its own port or vlan"),
        ("r1", "port: outside\n", "port: east\n", "this port is the service's"),
        ("r1", "      neighbors: [src]\n", "", "only one side can take all other neighbors"),
        ("r1", "port: outside\n", "port: outside\n      neighbors: []\n", "dst is on none"),
        ("r1", "neighbors: [src]", "neighbors: [src, src]", "listed twice"),
        ("r1", "      next_hop: 10.255.2.2\n", "", "next_hop"),
        ("r1", "10.255.2.2", "10.255.3.2", "in the network of one of this side's"),
        ("r1", "10.255.2.2", "'fd00:ff:2::2'", "give all the same"),
        ("r1", "service:\n", "service:\n  timeout: 3s\n", "timeout"),
    ],
)
def test_a_mistake_is_refused_with_its_cure(lab, name, old, new, words):
    text = lab.file(name).read_text()
    assert old in text
    lab.file(name).write_text(text.replace(old, new))
    message = refused("pvctl", "check", lab.file("r1"))
    assert words in message and "r1.yaml:" in message


def test_the_router_does_not_run_without_its_appliance(lab, tmp_path):
    captures = ["--read", tmp_path / "in.pcap", "--write", tmp_path / "out.pcap"]
    assert "only on live ports" in refused("pv-router", "-c", lab.file("r1"), *captures)
    (tmp_path / "in.pcap").write_bytes(pcap_bytes(lab.through("src", udp_frames(1))))
    assert "forwarded" in run("pvctl", "inspect", captures[1], "-c", lab.file("r1")).stdout
    edit(lab.file("r1"), lambda contents: contents.pop("service"))
    assert "says that this node has a service" in refused("pvctl", "check", lab.file("r1"))
