# SPDX-License-Identifier: BSD-3-Clause
"""Tests the Atomos protocols through the real programs. The unit tests cover the details."""

import time

import pytest
from harness import OUTER_LEN, Lab, edit, inner, refused, udp_frames


def test_a_lab_of_atomos_must_be_asked_for_twice(tmp_path):
    message = refused("pvctl", "lab", tmp_path, "--protocol", "atomos", "--hops", 2)
    assert "anyone can forge" in message and "--set allow_forgeable=true" in message
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("name", ["src", "r1", "dst"])
def test_every_node_warns_of_atomos_or_refuses_it(tmp_path, name):
    lab = Lab(tmp_path, "atomos", 2)
    lab.through(name, [])
    assert f"warning: {lab.file(name)}: atomos is for study only" in lab.last.stderr
    edit(lab.file(name), lambda contents: contents.pop("allow_forgeable"))
    for command in (["check", lab.file(name)], ["provision", *map(lab.file, lab.names)]):
        message = refused("pvctl", *command)
        assert str(lab.file(name)) in message and "set allow_forgeable to true" in message


@pytest.mark.parametrize(
    "protocol, option, header_len",
    [
        ("atomos", "group_bits=600", 168),
        ("atomos", "group_bits=3072", 493),
        ("atomos-sas", "modulus_bits=3072", 468),
    ],
)
def test_other_sizes(tmp_path, protocol, option, header_len):
    lab = Lab(tmp_path, protocol, 2, "--set", option)
    sent = udp_frames(3)
    wrapped = lab.through("src", sent)
    assert len(wrapped[0].data) == OUTER_LEN + header_len + len(inner(sent)[0])
    assert inner(lab.along(["r1", "dst"], wrapped)) == inner(sent)
    assert ("warning" in lab.last.stderr) == (protocol == "atomos")


def test_the_header_is_as_long_at_32_hops_as_at_1(tmp_path):
    labs = [Lab(tmp_path / str(n), "atomos", n, "--set", "group_bits=500") for n in (1, 32)]
    assert labs[0].mtu == labs[1].mtu
    assert len({len(lab.through("src", udp_frames(1))[0].data) for lab in labs}) == 1


def test_a_recording_across_a_rekey_comes_through(tmp_path):
    lab = Lab(tmp_path, "atomos", 2, "--set", "group_bits=500")
    edit(lab.file("network"), lambda contents: contents.update(epoch_length="1s"))
    lab.provision("--epochs", 200)
    wrapped = lab.through("src", udp_frames(2))
    time.sleep(1)
    wrapped += lab.through("src", udp_frames(2))
    assert wrapped[0].data[OUTER_LEN + 3] != wrapped[-1].data[OUTER_LEN + 3]
    assert inner(lab.along(["r1", "dst"], wrapped)) == inner(udp_frames(2)) * 2
