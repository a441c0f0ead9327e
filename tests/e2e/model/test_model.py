# SPDX-License-Identifier: BSD-3-Clause
"""Tests the programs against the Python model, which follows the manual and not their code.

Whole frames are compared. What a sender may choose (stamps, flows, the sizes and tags of groups,
and Atomos's one-time secrets) is read from the program's frames and given to the model.
"""

import json
import random
import re
import subprocess
import sys
import time
from collections import Counter
from dataclasses import replace
from itertools import pairwise

import pytest
import vectors
from following import Follower, atomos_name, groups, pathval, payload_of
from harness import (
    CONFIRMING,
    OUTER_LEN,
    PROTOCOLS,
    ROOT,
    SLOW,
    Lab,
    Network,
    Record,
    as_if_from,
    edit,
    inner,
    pcap_bytes,
    run,
    udp_frames,
    with_class,
)
from pathval.layers import Probe
from pathval.model import Choices, ConfigError, Node, audit, provision
from pathval.model.config import Config
from scapy.layers.inet import IP
from scapy.layers.inet6 import IPv6
from vectors import Vector, member, write_network

pytestmark = pytest.mark.tools

DATA, CONTROL, CONFIRMATION, ERROR, PROBE = range(5)
NOON = 1_700_049_600 * 10**9
PACKETS = inner(udp_frames(32))
ANYWHERE = ["0.0.0.0/0", "::/0"]
ROUTERS = [f"r{i}" for i in range(1, 32)]
VARIANTS = {
    "epic-l3": [{"mode": "hard"}],
    "epic-l4": [{"mode": "hard"}],
    "opt-ext": [{"binding": "full"}],
    "opt-origin": [{"ov_bytes": 2}, {"ov_bytes": 11}],
    "symphony": [{"group_size": size} for size in (1, 2, 4, 8)],
    "symphony-pr": [{"group_size": size} for size in (1, 2, 4, 8)],
    "atomos": [{"group_bits": bits} for bits in (500, 600, 768, 1024, 3072)],
    "atomos-sas": [{"binding": "full"}],
}
FULL = ["opt-ext-full", "atomos-sas-full"]  # the names of the vectors with the full binding


def data(records):
    return [record.data for record in records]


def at(now_ns, frames):
    return [Record(frame, now_ns // 1000) for frame in frames]


def sessions(files):
    return [json.loads(file.with_suffix(".sessions").read_text()) for file in files]


def provision_both_ways(files):
    """Asserts that pvctl and the model write the same session files.

    It provisions two epochs, since one may end during the test.
    """
    run("pvctl", "provision", "--epochs", 2, *files)
    theirs = sessions(files)
    first_epoch = theirs[0]["sessions"][0]["first_epoch"]
    provision(files, epochs=2, now_ns=first_epoch * 86400 * 10**9)
    assert sessions(files) == theirs


def agree(network, name, records):
    """Asserts that a node and its model send and drop the same.

    Returns the frames and the model.
    """
    made = network.through(name, records)
    follower = Follower(network.file(name))
    modelled = follower.run(records, data(made))
    assert dict(follower.node.dropped) == network.stats[name]["dropped"], name
    # The programs sort a burst by protocol.
    for ours, theirs in zip(sorted(modelled), sorted(data(made)), strict=True):
        assert ours.hex() == theirs.hex(), name
    return made, follower.node


def random_link(rng, number, ends, interfaces):
    # Ethernet links are rare, since no flow outlives one.
    encapsulation = rng.choices(["udp", "ip", "ethernet"], [5, 3, 1])[0]
    forms = [f"10.{number // 256}.{number % 256}.%d", f"2001:2:{number:x}::%d"]
    if encapsulation == "ethernet":
        forms = [f"02:00:0a:{number // 256:02x}:{number % 256:02x}:0%d"]
    form = rng.choice(forms)
    link = {"encapsulation": encapsulation, "mtu": 9000}
    link |= {"vlan": rng.randint(1, 4094)} if rng.random() < 0.3 else {}
    link |= {"dscp": number % 64} if number % 3 == 0 and encapsulation != "ethernet" else {}
    link["ends"] = [
        {"node": name, "interface": interfaces[name].pop(), "address": form % side}
        for side, name in enumerate(ends, 1)
    ]
    return link


def random_network(rng, folder):
    """Writes paths of each protocol and option through some of 31 routers, in rising order."""
    paths = []

    def add_path(protocol, options, via):
        number = len(paths)
        prefixes = [f"100.64.{number}.0/24", f"2001:db8:{number:x}::/48"]
        path = {"name": f"path-{number}", "via": via, "to": "dst", "protocol": protocol}
        paths.append(path | {"options": options, "prefixes": prefixes})

    for protocol in PROTOCOLS:
        # Python is slow to find a node's RSA key, and to work in Atomos's large groups.
        routers = ROUTERS[:3] if protocol in SLOW else ROUTERS
        add_path(protocol, {}, [])
        add_path(protocol, {}, routers)
        for options in [{}, *VARIANTS.get(protocol, ())]:
            some = rng.sample(routers, rng.randint(1, min(8, len(routers))))
            add_path(protocol, options, sorted(some, key=ROUTERS.index))
    add_path("atomos", {"group_bits": 500}, ROUTERS)

    names = ["src", *ROUTERS, "dst"]
    interfaces = {name: rng.sample(range(1, 65536), len(names)) for name in names}
    pairs = sorted({pair for path in paths for pair in pairwise(["src", *path["via"], "dst"])})
    network = {
        "lifetime": "1m",
        "nodes": list(map(member, names, rng.sample(range(1, 2**32), len(names)))),
        "links": [random_link(rng, number, ends, interfaces) for number, ends in enumerate(pairs)],
    }
    policy = [{"protocols": PROTOCOLS, "sources": "src"}]
    options = {"ov_bytes": 2, "key_cache": 1024, "pool_pairs": 0, "reassembly_packets": 256}
    nodes = {"src": {"role": "source", "paths": paths, "options": {"flush_after": "100ms"}}}
    for name in ROUTERS:
        checking = {"payload_check": rng.choice(["off", "always"])}
        nodes[name] = {"role": "router", "policy": policy, "options": options | checking}
    peers = [{"name": "src", "prefixes": ANYWHERE, "return_path": "path-0"}]
    nodes["dst"] = {"role": "destination", "policy": policy, "peers": peers, "options": options}
    return write_network(folder, network, nodes), paths


def random_packets(rng, number, path):
    count = 1 if len(path["via"]) > 8 or path["protocol"] in SLOW else 2
    if path["protocol"].startswith("symphony"):
        count = 23 if len(path["via"]) <= 8 and not path["options"] else 9 if path["options"] else 3
    heads = [IP(src="192.0.2.2", dst=f"100.64.{number}.9", proto=254, tos=number * 37 % 256)]
    heads.append(
        IPv6(src="2001:db8:ffff::2", dst=f"2001:db8:{number:x}::9", nh=254, tc=number * 41 % 256)
    )
    sizes = [rng.randrange(rng.choice([40, 200, 1500])) for _ in range(count)]
    return [bytes(rng.choice(heads) / rng.randbytes(size)) for size in sizes]


@pytest.mark.parametrize("protocol", ["epic-l3", "opt-ext", "icing", "symphony-pr"])
def test_both_pass_on_the_same_congestion_marks(tmp_path, protocol):
    lab = Lab(tmp_path, protocol, 2, "--set", "replay_rate=100000")
    ip = [IP(src="192.0.2.2", dst="198.51.100.2", tos=0xB8 | i // 4) for i in range(16)]
    records = lab.through("src", [Record(bytes(12) + b"\x08\0" + bytes(packet)) for packet in ip])
    for name in ("r1", "dst"):
        marked = [with_class(record, i % 4) for i, record in enumerate(records)]
        agree(lab, name, marked)
        assert lab.stats[name]["dropped"] == {"congested": 1}
        records = lab.through(name, records)


@pytest.mark.parametrize("leader, seed", [("programs", 1), ("model", 2)])
def test_both_make_the_same_frames_at_every_hop(tmp_path, leader, seed):
    """The leader's frames travel on, so each side has to accept the other's at every hop."""
    rng = random.Random(seed)
    files, paths = random_network(rng, tmp_path)
    network = Network(tmp_path)
    packets = [p for number, path in enumerate(paths) for p in random_packets(rng, number, path)]

    if leader == "programs":
        provision_both_ways(files)
        lan = [
            Record(bytes(12) + (b"\x08\0" if p[0] == 0x45 else b"\x86\xdd") + p) for p in packets
        ]
        records, source = network.through("src", lan), Follower(network.file("src"))
        for group in groups(data(records)):
            now_ns = next(r.time_us for r in records if r.data == group[0]) * 1000
            payloads = [payload_of(frame) for frame in group]
            assert source.make(lambda n, p=payloads, t=now_ns: n.send(p, t), group) == group
    else:
        provision(files, epochs=1, now_ns=NOON)
        records = at(NOON, Node(network.file("src")).send(packets, NOON))
    assert {pathval(record.data).protocol for record in records} == set(range(1, 16))

    # Each frame waits for the node that its outer addresses lead to.
    links = Config(network.file("src")).network.links.values()
    nodes_by_mac = {b"\x02\0" + link.node.id.to_bytes(4, "big"): link.node.name for link in links}
    nodes_by_mac |= {link.address: link.node.name for link in links}
    for name in [*ROUTERS, "dst"]:
        arriving = [r for r in records if nodes_by_mac[r.data[:6]] == name]
        records = [r for r in records if nodes_by_mac[r.data[:6]] != name]
        latest = max(record.time_us for record in arriving)
        arriving = [replace(record, time_us=latest) for record in arriving]
        made, _ = agree(network, name, arriving)
        if leader == "model" and name != "dst":
            # Only in Atomos does a router choose anything, so the rest is already the model's.
            node, atomos = Node(network.file(name)), [r for r in arriving if atomos_name(r.data)]
            made = [r for r in made if not atomos_name(r.data)]
            made += at(NOON, [node.receive(r.data, NOON)[0] for r in atomos])
        records += made
    assert network.dropped() == {}
    assert sorted(inner(records)) == sorted(packets)


def line(folder, protocol, options=None, **settings):
    """Writes src, r1, r2 and dst with fixed keys and a lab's addresses, but does not provision."""
    names = ["src", "r1", "r2", "dst"]
    links = [
        {
            "ends": [
                {"node": west, "interface": 2, "address": f"198.18.{i}.1"},
                {"node": east, "interface": 1, "address": f"198.18.{i}.2"},
            ]
        }
        for i, (west, east) in enumerate(pairwise(names), 1)
    ]
    path = {"name": "main", "via": ["r1", "r2"], "to": "dst", "protocol": protocol}
    path |= {"options": options or {}, "prefixes": ANYWHERE}
    granting = {"policy": [{"protocols": protocol, "sources": "src"}], **settings}
    peers = [{"name": "src", "prefixes": "192.0.2.0/24"}]
    nodes = {name: {"role": "router", **granting} for name in ("r1", "r2")}
    nodes = {"src": {"role": "source", "paths": [path]}, **nodes}
    nodes["dst"] = {"role": "destination", "peers": peers, **granting}
    network = Network(folder)
    members = [member(name, node_id) for node_id, name in enumerate(names, 1)]
    network.files = write_network(folder, {"nodes": members, "links": links}, nodes)
    return network


def carried(network, names, packets, now_ns=NOON):
    """Returns the frames that the model has after the source and the named routers."""
    frames = Node(network.file("src")).send(packets, now_ns)
    for name in names:
        node = Node(network.file(name))
        frames = [sent for frame in frames for sent in node.receive(frame, now_ns)]
    return frames


def spoil(rng, frame, how):
    """Returns the frame with a bit flipped at offset how, or with the fault that how names."""
    packet = bytearray(frame[OUTER_LEN:])
    if how == "cut":
        del packet[rng.randrange(len(packet)) :]
    elif how == "trailer":
        packet += rng.randbytes(3)
    elif how == "anywhere" or isinstance(how, int):
        packet[rng.randrange(len(packet)) if how == "anywhere" else how] ^= 1 << rng.randrange(8)
    outer = IP(frame[14:OUTER_LEN], len=None, chksum=None)
    outer.len = outer.chksum = outer.payload.len = None
    return frame[:14] + bytes(outer / bytes(packet))


@pytest.mark.parametrize("form", PROTOCOLS + FULL)
def test_both_drop_spoilt_packets_for_the_same_reasons(tmp_path, form):
    rng, protocol = random.Random(form), form.removesuffix("-full")
    binding = {"binding": "full"} if form in FULL else {}
    network = line(tmp_path, protocol, {"group_bits": 500} if protocol == "atomos" else binding)
    edit(network.file("r2"), lambda c: c.update(options={"payload_check": "always", **binding}))
    provision(network.files, epochs=1, now_ns=NOON)
    faults = [*range(8), *["anywhere"] * 12, "cut", "trailer", "copy", "late", "early"]
    if protocol != "atomos-sas":
        faults += [*range(8), *range(8), *["anywhere"] * 40, *["cut"] * 4]
    size = 4 if protocol.startswith("symphony") else 1
    source, r1, r2 = (Node(network.file(name)) for name in ("src", "r1", "r2"))

    captures = {"r2": [], "dst": []}
    for turn, how in enumerate(faults):
        now_ns = NOON + turn * 10**10
        frames = source.send(PACKETS[:size], now_ns)
        for node, receiver in ((r1, "r2"), (r2, "dst")):
            frames = [sent for frame in frames for sent in node.receive(frame, now_ns)]
            victim, spoilt = rng.randrange(size), list(frames)
            spoilt[victim] = spoil(rng, frames[victim], how)
            shift = {"late": 31 * 10**8, "early": -11 * 10**8}.get(how, 0)
            captures[receiver] += at(now_ns + shift, spoilt * (2 if how == "copy" else 1))
            # Something on the link a moment later, so that timers run while stamps are current.
            captures[receiver] += at(now_ns + shift + 10**8, [frames[0][:OUTER_LEN]])
    for name, records in captures.items():
        if protocol == "symphony-pr" and name == "r2":
            # How a router regroups is its choice, so only the drops are compared here.
            network.through(name, records)
            node = Node(network.file(name))
            for record in records:
                node.receive(record.data, record.time_us * 1000)
            assert dict(node.dropped) == network.stats[name]["dropped"]
        else:
            agree(network, name, records)
        assert len(network.stats[name]["dropped"]) >= 4


def test_both_drop_spoilt_frames_for_the_same_reasons(tmp_path):
    vector = Vector("opt-trace")
    vector.write(tmp_path)
    for name in ("r1", "r2", "dst"):  # UDP over IPv4, UDP over IPv6, and bare IPv4
        frame = next(each for each in vector.on_links if each.receiver == name)
        record = Record(frame.data, frame.time_us)
        outer_len = len(frame.data) - len(pathval(frame.data))
        spoilt = [record.flipped(offset) for offset in range(12, outer_len)]
        spoilt += [replace(record, data=frame.data[:size]) for size in range(1, outer_len + 9)]
        agree(Network(tmp_path), name, spoilt)


@pytest.mark.parametrize("left", [3, 4, 7, 15])
def test_both_regroup_what_is_left(tmp_path, left):
    network = line(tmp_path, "symphony-pr")
    provision(network.files, epochs=1, now_ns=NOON)
    kept = sorted(random.Random(left).sample(range(16), left))
    records = at(NOON, [carried(network, [], PACKETS[:16])[k] for k in kept])
    made = network.through("r1", records)
    follower = Follower(network.file("r1"))
    follower.choices.read(data(made), regrouped=True)
    assert follower.run(records, []) == data(made)
    assert dict(follower.node.dropped) == network.stats["r1"]["dropped"]
    if left < 4:
        assert network.dropped() == {"r1": {"group_incomplete": left}}
    else:
        delivered, _ = agree(network, "dst", agree(network, "r2", made)[0])
        assert inner(delivered) == [PACKETS[k] for k in kept]


def test_both_reassemble_by_the_same_rules(tmp_path):
    network = line(tmp_path, "symphony", {"group_size": 2})
    provision(network.files, epochs=1, now_ns=NOON)
    r = at(NOON, carried(network, [], PACKETS[:8]))
    records = [r[0], r[0], r[1].with_byte(OUTER_LEN + 2, PROBE), r[1], r[3], r[2]]
    records = [record.later(i * 1e-6 - 1e-3) for i, record in enumerate(records)]  # not one burst
    records += [r[4], r[5].later(0.02), r[6].later(1), r[7].later(1.021)]
    made, node = agree(network, "r1", records)
    assert [payload_of(frame) for frame in data(made)] == PACKETS[:6]
    assert node.dropped == {"group_duplicate": 1, "group_mismatch": 1, "group_incomplete": 2}


@pytest.mark.parametrize("protocol", ["epic-l2", "icing"])
def test_consent_ends_at_the_same_moment(tmp_path, protocol):
    network = line(tmp_path, protocol)
    until = time.time() // 86400 * 86400 + 86400 + 4001
    text = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(until))
    edit(network.file("r1"), lambda c: c["policy"][0].update(until=text))
    provision_both_ways(network.files)
    times = [int(until) * 10**9 + step * 25 * 10**7 for step in range(-10, 3)]
    agree(network, "r1", [r for t in times for r in at(t, carried(network, [], PACKETS[:1], t))])
    assert 3 <= network.stats["r1"]["dropped"]["hop_expired"] <= 11


def test_both_take_an_epoch_for_the_same_time(tmp_path):
    network = line(tmp_path, "epic-l0")
    provision(network.files, epochs=1, now_ns=NOON)
    (frame,) = carried(network, [], PACKETS[:1])
    first, last = NOON - 43201 * 10**9, NOON + 43203 * 10**9 - 1000
    times = [first - 1000, first, last, last + 1000]
    made, _ = agree(network, "r1", [r for t in times for r in at(t, [frame])])
    assert [record.time_us * 1000 for record in made] == [first, last]


def test_icings_delegations_and_revocations(tmp_path):
    revoked = [{"tags": "0x80000000/4"}, {"tags": "0x00010000/16", "generation": 3}]
    network = line(tmp_path, "icing", revoke=revoked)
    edit(network.file("r1"), lambda c: c.pop("session_file"))
    run("pvctl", "delegate", "-c", network.file("r1"), "--tags", "0x80000000/8", tmp_path / "held")

    def use_it(contents):
        contents["delegations"] = ["held"]
        contents["paths"][0]["tags"] = {"r1": "0x80010000"}

    edit(network.file("src"), use_it)
    provision_both_ways([network.file(name) for name in ("src", "r2", "dst")])
    now_ns = time.time_ns()
    records = at(now_ns, carried(network, [], PACKETS[:1], now_ns))
    assert len(agree(network, "r2", agree(network, "r1", records)[0])[0]) == 1
    edit(network.file("r1"), lambda c: c["revoke"][0].update(generation=2))
    assert agree(network, "r1", records)[1].dropped == {"bad_hardener": 1}


def test_both_carry_and_drop_the_same_errors(tmp_path):
    network = line(tmp_path, "icing")
    provision(network.files, epochs=1, now_ns=NOON)
    edit(network.file("network"), lambda c: c["links"][2].update(mtu=576))
    r2, rng = Node(network.file("r2")), random.Random(0)
    edit(network.file("network"), lambda c: c["links"][2].update(mtu=1500))
    big = [packet + bytes(600) for packet in PACKETS] * 3
    big = [bytes(IP(src="192.0.2.2", dst="10.0.0.1", proto=254) / packet) for packet in big]
    assert [f for frame in carried(network, ["r1"], big) for f in r2.receive(frame, NOON)] == []
    good, *others = r2.feedback(NOON)
    assert r2.dropped == {"too_big": 96}

    faults = [*range(8), *range(8), -33, -33, -32, -32, *["anywhere"] * 70, *["cut"] * 5]
    spoilt = [spoil(rng, frame, how) for frame, how in zip(others, faults, strict=True)]
    made, _ = agree(network, "r1", at(NOON, [good, good, *spoilt]))
    source = Node(network.file("src"))
    assert source.receive(made[0].data, NOON) == []
    assert source.reports == {"errors": 1}

    edit(network.file("r1"), lambda c: c.update(options={"errors": "off"}))
    assert agree(network, "r1", at(NOON, [good]))[0] == []


def test_an_error_needs_consent_that_has_not_expired(tmp_path):
    network, sent_ns = line(tmp_path, "icing"), NOON + 8 * 10**9
    edit(network.file("r1"), lambda c: c["policy"][0].update(until="2023-11-15T12:00:10Z"))
    provision(network.files, epochs=1, now_ns=NOON)
    (record,) = at(sent_ns, carried(network, ["r1"], PACKETS[:1], sent_ns))
    r2 = Node(network.file("r2"))
    r2.receive(record.flipped(OUTER_LEN + 16 + 18 + 2).data, sent_ns)  # the proofs of V_2
    (error,) = at(sent_ns, r2.feedback(sent_ns))
    made, node = agree(network, "r1", [error, error.later(2.9)])
    assert (len(made), node.dropped) == (1, {"hop_expired": 1})


def test_a_destination_checks_what_it_delivers(tmp_path):
    network = line(tmp_path, "epic-l1")
    provision(network.files, epochs=1, now_ns=NOON)
    strange = inner(udp_frames(1, src="203.0.113.1"))
    frames = carried(network, ["r1", "r2"], strange + PACKETS[:3])
    records, start = at(NOON, frames), -len(PACKETS[0])
    records[1:3] = records[1].with_byte(start, 0x55), records[2].with_byte(start, 0x44)
    _, node = agree(network, "dst", records)
    assert node.dropped == {"bad_source": 1, "not_ip": 1}


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_the_model_carries_what_pvctl_says_that_a_path_does(tmp_path, protocol):
    network = line(tmp_path, protocol)
    provision(network.files, epochs=1, now_ns=NOON)
    said = run("pvctl", "check", network.file("src")).stdout
    mtu = int(re.search(r"(\d+) bytes", said)[1])
    source = Node(network.file("src"))
    packets = [bytes(IP(dst="10.0.0.1", src="192.0.2.2") / bytes(n - 20)) for n in (mtu, mtu + 1)]
    assert [len(frame) for frame in source.send(packets, NOON)] == [1514]
    assert source.send(packets[:1], NOON + 86400 * 10**9) == []
    assert source.dropped == {"too_big": 1, "session_expired": 1}


def test_both_audits_name_the_same_packets(tmp_path):
    network = line(tmp_path, "opt-retro")
    now_ns = time.time_ns()
    provision(network.files, epochs=1, now_ns=now_ns)
    before = at(now_ns, carried(network, ["r1"], PACKETS[:6], now_ns))
    after = at(now_ns, carried(network, ["r1", "r2"], PACKETS[:6], now_ns))
    network.through(
        "dst", [as_if_from(before[i], 3) if i in (1, 4) else after[i] for i in range(6)]
    )
    routers = [network.file("r1"), network.file("r2")]
    theirs = run("pvctl", "audit", "--json", network.file("dst"), *routers, status=1).stdout
    assert [stray["record"] for stray in json.loads(theirs)["strays"]] == [2, 5]
    for end, log in (("dst", None), ("src", tmp_path / "dst.audit")):
        result = audit(network.file(end), routers, log=log)
        assert (result.checked, result.other_sessions, result.strays) == (6, 0, [2, 5])
    with pytest.raises(ConfigError, match="needs the file of r2"):
        audit(network.file("dst"), routers[:1])
    with pytest.raises(ConfigError, match="not an audit log"):
        audit(network.file("dst"), routers, log=network.file("dst"))


def test_the_model_says_what_is_wrong_with_its_files(tmp_path):
    network = line(tmp_path, "opt")
    with pytest.raises(ConfigError, match="src.sessions.*No such file"):
        Node(network.file("src"))
    with pytest.raises(ConfigError, match="needs the file of r2"):
        provision(network.file(name) for name in ("src", "r1", "dst"))
    provision(network.files)
    edit(network.file("r1"), lambda c: c["policy"][0].update(must_avoid="r2"))
    with pytest.raises(ConfigError, match="r1.yaml: no rule allows the path 'main'"):
        provision(network.files)
    edit(network.file("network"), lambda c: c.update(skew="2s"))
    with pytest.raises(ConfigError, match="the network has changed"):
        Node(network.file("src"))
    edit(network.file("r2"), lambda c: c.update(key_file="r1.key"))
    with pytest.raises(ConfigError, match="another key"):
        Node(network.file("r2"))


def test_stamps_only_go_up():
    choices = Choices()
    stamps = [choices.stamp(now_ns) for now_ns in (NOON, NOON, NOON - 10**9)]
    assert stamps == [(NOON // 10**9 << 32) + step for step in (0, 64, 128)]


def test_every_protocol_has_a_vector():
    assert sorted(PROTOCOLS + FULL) == vectors.NAMES


def without_set_up(frames):
    """Leaves out the frames of set-up, since the model takes its sessions from files."""

    def sets_up(frame):
        common = pathval(frame.data)
        return common.kind == CONTROL or (Probe in common and common[Probe].type > 2)

    return [f for f in frames if "lan" in (f.sender, f.receiver) or not sets_up(f)]


def heard_and_said(vector, name):
    frames = [f for f in vector.frames if "lan" in f[1:3] or pathval(f.data).kind != CONTROL]
    heard = [Record(f.data, f.time_us) for f in frames if f.receiver == name and f.sender != "lan"]
    return heard, [f for f in frames if f.sender == name]


@pytest.mark.parametrize("protocol", vectors.NAMES)
def test_the_model_makes_every_frame_of_a_vector(tmp_path, protocol):
    vector = Vector(protocol)
    vector.write(tmp_path)
    for name in ("r1", "r2"):
        heard, said = heard_and_said(vector, name)
        assert Follower(tmp_path / f"{name}.yaml").run(heard, data(said)) == data(said) != []

    kinds, reports = Counter(), Counter()
    for name in ("src", "dst"):
        gateway, delivered, group = Follower(tmp_path / f"{name}.yaml"), [], []
        for frame in without_set_up(vector.frames):
            now_ns = frame.time_us * 1000
            if frame.receiver == name and frame.sender != "lan":
                delivered += gateway.receive(frame.data, now_ns, {})
            elif frame.sender == name and frame.receiver != "lan":
                group.append(frame.data)
                if len(group) < pathval(group[0]).payload.fields.get("group_size", 1):
                    continue
                kind = pathval(group[0]).kind

                def action(node, kind=kind, group=group, now_ns=now_ns, name=name):
                    if kind == DATA:
                        return node.send(map(payload_of, group), now_ns)
                    asks = (kind, name) == (PROBE, "src")
                    return node.probe("main", now_ns) if asks else node.feedback(now_ns)

                assert gateway.make(action, group) == group
                kinds[kind] += len(group)
                group = []
        assert delivered == [f.data for f in vector.frames if f[1:3] == (name, "lan")] != []
        reports += gateway.node.reports

    confirms = vector.protocol in CONFIRMING
    assert (kinds[DATA], kinds[ERROR]) == (4, protocol == "icing")
    assert kinds[PROBE] >= 2 and (kinds[CONFIRMATION] >= 2) == confirms
    expected = Counter(confirmed=4 * confirms, errors=int(protocol == "icing"))
    assert reports == expected + Counter(unmatched_receipts=int(protocol == "epic-l3"))


@pytest.mark.parametrize("protocol", vectors.NAMES)
def test_the_programs_still_make_a_vectors_frames(tmp_path, protocol):
    """A source cannot be set back to a vector's time. It is held to the model, which can."""
    vector, network = Vector(protocol), Network(tmp_path)
    vector.write(tmp_path)
    heard, said = heard_and_said(vector, "r2")
    assert data(said)
    if protocol == "atomos":  # whose one-time pairs differ in each run
        assert len(agree(network, "r2", heard)[0]) == len(said)
    else:
        assert sorted(data(network.through("r2", heard))) == sorted(data(said))
    heard, said = heard_and_said(vector, "dst")
    delivered = [f.data for f in said if f.receiver == "lan"]
    assert data(network.through("dst", heard)) == delivered != []


def test_the_manuals_examples(tmp_path):
    lab = Lab(tmp_path / "lab", "epic-l3", 2)
    (tmp_path / "0.pcap").write_bytes(pcap_bytes(lab.through("src", udp_frames(1))))
    page = (ROOT / "docs/how-to/python.md").read_text()
    examples = re.findall(r"```python\n(.*?)```\n\n```text\n(.*?)```", page, re.DOTALL)
    assert len(examples) == page.count("```python") > 0
    script = f"import sys; sys.path.insert(0, {str(ROOT / 'scripts/python')!r})\n"
    script += "".join(code for code, _ in examples)
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout == "".join(output for _, output in examples)
