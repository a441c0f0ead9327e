# SPDX-License-Identifier: BSD-3-Clause
"""Tests the Scapy layers on the frames that the programs sent for the test vectors.

This file needs no program, so that its last test can run the others under another Scapy.
"""

import base64
import hashlib
import os
import random
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import tomllib
import vectors
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from pathval import layers
from pathval.layers import (
    EPICL0,
    ICING,
    Atomos,
    AtomosSAS,
    Charter,
    Confirmation,
    Control,
    Entry,
    EPICL0Hop,
    ICINGError,
    Message,
    OPTOrigin,
    PathVal,
    Probe,
    Receipt,
    Refusal,
    Symphony,
)
from scapy.config import conf
from scapy.layers.inet import IP, UDP
from scapy.layers.inet6 import IPv6
from scapy.layers.l2 import CookedLinux, Dot1AD, Dot1Q, Ether
from scapy.packet import Packet, Padding, Raw
from vectors import Vector

pytestmark = pytest.mark.tools

ROOT = Path(__file__).resolve().parents[3]
ETHERNET = Ether(src="02:00:00:00:00:01", dst="02:00:00:00:00:02")
IPV4, IPV6 = IP(src="198.18.1.1", dst="198.18.1.2"), IPv6(src="2001:2::1", dst="2001:2::2")


@pytest.fixture(autouse=True)
def no_swallowed_errors(monkeypatch):
    """Makes Scapy raise a layer's exception, which it would otherwise hide behind Raw."""
    monkeypatch.setattr(conf, "debug_dissector", True)


def from_fields(value):
    """Rebuilds a packet from the values of its fields alone."""
    if isinstance(value, list):
        return [from_fields(each) for each in value]
    if not isinstance(value, Packet):
        return value
    layer = type(value)(**{name: from_fields(each) for name, each in value.fields.items()})
    return layer / from_fields(value.payload) if value.payload else layer


def packets(protocol, layer=PathVal):
    found = (Ether(frame.data) for frame in Vector(protocol).on_links)
    return [packet[PathVal] for packet in found if layer in packet]


@pytest.mark.parametrize("name", vectors.NAMES)
def test_frames_are_dissected_and_rebuilt_from_their_fields(name):
    vector = Vector(name)
    protocol = vector.protocol
    assert vector.on_links
    for frame in vector.on_links:
        packet = Ether(frame.data + bytes(5))
        common = packet[PathVal]
        header = common.payload
        assert bytes(from_fields(packet)) == frame.data + bytes(5)
        assert packet[Padding].load == bytes(5)
        if common.kind == 1:
            assert type(header) is Control
            assert (Message in header) == (header.pieces == 1)
        else:
            assert common.sprintf("%protocol%") == protocol
            assert header.name.lower().replace(" ", "-") == protocol
            inside = {0: (IP, IPv6), 2: (Confirmation,), 3: (ICINGError,), 4: (Probe,)}
            assert type(header.payload) in inside[common.kind]
            assert common.kind == 0 or type(header.payload.payload) is Padding

        common.kind = common.payload_len = None
        if not protocol.startswith("atomos"):  # whose header does not show the path
            common.n = None
        assert bytes(common) == frame.data[-len(common) + 5 :] + bytes(5)
    assert header.name in packet.show(dump=True)
    assert f"pathval {protocol}" in Ether(frame.data)[PathVal].mysummary()


@pytest.mark.parametrize(
    "outer",
    [
        ETHERNET / IPV4 / UDP(sport=49152),
        ETHERNET / IPV6 / UDP(sport=49152),
        ETHERNET / Dot1Q(vlan=7) / IPV4 / UDP(sport=65535),
        ETHERNET / IPV4,
        ETHERNET / IPV6,
        ETHERNET,
        ETHERNET / Dot1Q(vlan=7),
        ETHERNET / Dot1AD(vlan=7) / Dot1Q(vlan=8),
        CookedLinux(),
    ],
    ids=lambda outer: "-".join(layer.__name__ for layer in outer.layers()),
)
def test_a_packet_is_built_in_and_found_in_each_encapsulation(outer):
    inside = IPV6 / UDP(sport=4000, dport=4001) / b"hello"
    frame = bytes(outer / PathVal() / EPICL0(hops=[EPICL0Hop(ingress=5), EPICL0Hop()]) / inside)
    assert frame[-len(inside) - 46 :][:8] == bytes([1, 1, 0, 0, 1, 2, 0, len(inside)])
    packet = type(outer)(frame + b"pad")
    assert packet.layers() == [*outer.layers(), PathVal, EPICL0, IPv6, UDP, Raw, Padding]
    assert [hop.ingress for hop in packet[EPICL0].hops] == [5, 0]
    assert bytes(from_fields(packet)) == frame + b"pad"


def test_fields_have_the_values_that_the_network_implies():
    epic = packets("epic-l3", Confirmation)[-1]
    assert (epic.src_node, epic.src_host, epic.dest_node) == (70000, 0, 0x01020304)
    assert [(hop.ingress, hop.egress) for hop in epic.hops] == [(303, 2), (302, 1), (301, 0)]
    assert (epic[Receipt].flags, len(epic[Receipt].proof)) == ("failed", 9)

    origin = packets("opt-origin", OPTOrigin)[0]
    assert [(hop.egress, len(hop.proof)) for hop in origin.hops] == [(302, 5), (303, 5)]
    error = packets("icing", ICINGError)[0]
    assert error[ICINGError].sprintf("%node% %cause%") == "3 bad_proof"
    assert [node.tag for node in error[ICING].path[1:]] == [0x0304012E, 0x0304012F, 0x03040000]
    assert len(error.v_0) == 12

    second = next(p for p in packets("symphony", Symphony) if p.order_tag == 1)
    assert (second.stamp, len(second.data_hash), [len(v) for v in second.v]) == (None, 16, [8] * 3)
    assert (packets("atomos")[0].group_bits, packets("atomos")[0].r) == (500, 0x01020304)
    assert {packet[Probe].type for packet in packets("opt-retro", Probe)} == {1, 2, 3, 4}


@pytest.mark.parametrize(
    "header, proof_len",
    [
        *zip(
            [Atomos(group_bits=bits, sigma=3) for bits in (500, 600, 768, 1024, 2048, 3072)],
            (106, 120, 142, 177, 313, 445),
            strict=True,
        ),
        (AtomosSAS(modulus_bits=2048, s=3), 292),
        (AtomosSAS(modulus_bits=3072, s=3), 420),
    ],
)
def test_the_size_of_atomoss_keys_follows_from_the_lengths(header, proof_len):
    data = bytes(PathVal() / header / bytes(300))
    assert len(data) == 48 + proof_len + 300
    found = PathVal(data + bytes(4)).payload
    assert {name: found.getfieldval(name) for name in header.fields} == header.fields


def test_the_signatures_of_set_up_hold_over_the_dissected_parts():
    vector = Vector("atomos-sas")
    keys = {node["id"]: base64.b64decode(node["public_key"]) for node in vector.network["nodes"]}

    def verify(node, purpose, part, charter=None):
        before = hashlib.sha256(bytes(charter)).digest() if charter else b""
        text = f"pathval 1 {purpose}".encode() + before + bytes(from_fields(part))[:-64]
        key = Ed25519PublicKey.from_public_bytes(keys[node][:32])
        key.verify(part.signature, hashlib.sha256(text).digest())

    pieces = {}
    for packet in packets("atomos-sas", Control):
        if packet.pieces > 1:
            pieces.setdefault(packet.message_id, {})[packet.piece] = bytes(packet[Control].payload)
    joined = [Message(b"".join(p[i] for i in range(len(p)))) for p in pieces.values()]
    whole = [p[Message] for name in ("icing", "opt-origin") for p in packets(name, Message)]
    assert joined and {message.step for message in whole} == {1, 2}
    for message in joined + whole:
        charter = message[Charter]
        assert (charter.path_name, charter.nodes) == (b"main", list(keys))
        assert charter.tag_blocks == ([0x0304] * 4 if charter.protocol == 11 else [])
        assert [(o.place, o.value) for o in charter.options] == [(1, 5)] * (charter.protocol == 8)
        verify(charter.nodes[0], "charter", charter)
        purpose, signers = ("request", 1) if message.step == 1 else ("answer", -1)
        assert [type(entry) for entry in message.entries] == [Entry] * 2
        for node, entry in zip(charter.nodes[::signers], message.entries, strict=False):
            verify(node, purpose, entry, charter)

    refused = packets("epic-l3", Refusal)[0]
    assert b"no rule allows" in refused[Refusal].reason
    verify(refused[Refusal].node, "refusal", refused[Refusal], refused[Charter])


@pytest.mark.parametrize("protocol", vectors.NAMES)
def test_bad_bytes_never_raise_and_are_kept(monkeypatch, protocol):
    rng = random.Random(protocol)
    one_of_each = {(p.kind, Refusal in p, Entry in p): p for p in packets(protocol)}
    assert one_of_each
    # A shifted payload may look like IP, and Scapy may raise on what it finds in that.
    for layer in IP, IPv6:
        monkeypatch.setattr(layer, "guess_payload_class", lambda *_: Raw)
    for packet in one_of_each.values():
        data = bytes(packet)
        ours = len(data) - packet.payload_len if packet.kind == 0 else len(data)
        spoilt = [data[:size] for size in [1, 7, 8, *rng.sample(range(1, ours + 1), 10)]]
        for offset in [*range(6), 28, *rng.sample(range(8, ours), 10)]:
            spoilt.append(data[:offset] + rng.randbytes(1) + data[offset + 1 :])
        for each in spoilt:
            found = PathVal(each)
            assert bytes(found) == each
            assert found.show(dump=True) and found.summary()


@pytest.mark.parametrize("name", layers.__all__)
def test_each_layer_takes_any_bytes_by_itself(monkeypatch, name):
    monkeypatch.setattr(conf, "debug_dissector", False)  # Scapy's own IP would raise
    layer, rng = getattr(layers, name), random.Random(name)
    assert bytes(layer()) or layer is Confirmation
    for size in range(1, 400, 13):
        data = rng.randbytes(size)
        assert bytes(layer(data)) == data


def test_the_package_has_the_projects_version():
    project = tomllib.loads((ROOT / "scripts/python/pyproject.toml").read_text())["project"]
    assert f" version: '{project['version']}'," in (ROOT / "meson.build").read_text()


@pytest.mark.installed
def test_the_installed_package_with_the_current_scapy(tmp_path):
    def run(*command):
        env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    # pip builds in the folder that it is given, so it gets a copy.
    shutil.copytree(ROOT / "scripts/python", tmp_path / "source")
    python = tmp_path / "venv/bin/python"
    run(sys.executable, "-m", "venv", "venv")
    run(python, "-m", "pip", "install", "-q", "--no-compile", "./source", "pytest")
    asking = "import pathval, scapy; print(pathval.__path__[0], scapy.VERSION)"
    folder, version = run(python, "-c", asking).rsplit(maxsplit=1)
    assert Path(folder).is_relative_to(tmp_path / "venv") and (Path(folder) / "py.typed").exists()
    assert [int(part) for part in re.findall(r"\d+", version)[:2]] > [2, 5]
    options = ["-q", "--noconftest", "-o", "pythonpath=e2e/support", "-m", "not installed"]
    assert re.search(r"\d+ passed", run(python, "-m", "pytest", *options, __file__))
