# SPDX-License-Identifier: BSD-3-Clause
"""Tests keys, configuration and provisioning, and the message that each mistake gets."""

import json
import stat
import time

import pytest
import yaml
from harness import ROOT, Lab, edit, frame, inner, refused, run, udp_frames
from scapy.layers.inet import IP, UDP
from scapy.layers.inet6 import IPv6
from scapy.layers.l2 import Ether


def replace_text(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new, 1))


def test_the_examples_load_as_they_are():
    files = sorted((ROOT / "configs").glob("*.yaml"))
    done = run("pvctl", "check", "--no-secrets", *files)
    assert done.stdout.count(".yaml: ") == len(files) == 5
    assert done.stdout.count("set up in band") == 3
    assert done.stderr == ""


def test_the_examples_route_by_longest_prefix_and_check_sources(example):
    run("pvctl", "provision", *example.files)
    inspected = [*udp_frames(1), frame(IPv6(src="2001:db8:1::2", dst="2001:db8:2::2") / UDP())]
    bulk = udp_frames(1, dst="198.51.100.128")
    spoofed = [
        *udp_frames(1, src="203.0.113.1"),
        frame(IPv6(src="2001:db8:9::2", dst="2001:db8:2::2") / UDP()),
    ]
    nowhere = [*udp_frames(1, dst="198.51.101.1"), frame(IPv6(src="::1", dst="2001:db8:3::1"))]
    wrapped = example.through("office", inspected + bulk + spoofed + nowhere)

    to_firewall = [r for r in wrapped if Ether(r.data)[IP].dst == "198.18.1.2"]
    to_transit = [r for r in wrapped if Ether(r.data)[IP].dst == "198.18.4.2"]
    mixed = example.through("firewall", to_firewall) + to_transit
    assert inner(example.along(["transit", "datacenter"], mixed)) == inner(inspected + bulk)
    assert example.dropped() == {"office": {"no_route": 2}, "datacenter": {"bad_source": 2}}
    sent = {path["name"]: path["sent"] for path in example.stats["office"]["paths"]}
    assert sent == {"inspected": 4, "bulk": 1, "detour": 0}


def test_the_examples_firewall_is_not_fooled_by_a_decoy(example):
    run("pvctl", "provision", *example.files)
    (record,) = example.through("office", udp_frames(1))
    assert example.through("firewall", [record.flipped(-1)]) == []
    assert example.dropped() == {"firewall": {"bad_payload": 1}}


def test_host_routes_of_both_families(lab):
    prefixes = [f"10.0.{i}.1/32" for i in range(50)] + [f"2001:db8:{i}::1/128" for i in range(50)]
    edit(lab.file("src"), lambda c: c["paths"][0].update(prefixes=prefixes))
    hits = [*udp_frames(1, dst="10.0.49.1"), frame(IPv6(src="::1", dst="2001:db8:49::1"))]
    misses = [*udp_frames(1, dst="10.0.49.2"), frame(IPv6(src="::1", dst="2001:db8:49::2"))]
    assert inner(lab.carry(hits + misses)) == inner(hits)


# file, old text, new text, the setting, and words of the message
MISTAKES = [
    ("r1", "version: 1", "version: 2", "version", "reads version 1"),
    ("r1", "key_file:", "keyfile:", "keyfile", "did you mean 'key_file'?"),
    ("r1", "role: router", "role: switch", "role", "use one of: source router destination"),
    ("r1", "role: router", "role: router\nrole: router", "role", "on line 3 already"),
    ("r1", "name: r1", "name: r9", "name", "there is no node 'r9'"),
    ("r1", "name: r1", "name: [r1]", "name", "expected a single value"),
    ("r1", "name: r1", "name:", "name", "it is empty"),
    ("r1", "replay_rate: 1000000", "replay_rate: lots", "replay_rate", "not a whole number"),
    ("r1", "replay_rate: 1000000", "confirm_delay: 5", "confirm_delay", "not a duration"),
    ("r1", "replay_rate: 1000000", "paths: []", "paths", "a router has no such setting"),
    ("r1", "replay_rate: 1000000", "cores: [0, all]", "cores", "not a list of CPUs"),
    ("r1", "replay_rate: 1000000", "cores: 2 3", "cores", "not a list of CPUs"),
    ("r1", "replay_rate: 1000000", "cores: 2 - 5", "cores", "not a list of CPUs"),
    ("r1", "replay_rate: 1000000", "metrics: localhost", "metrics", "not a port like 9253"),
    ("r1", "replay_rate: 1000000", "control_socket: " + "x" * 108, "control_socket", "too long"),
    ("r1", "[epic-l3]", "[epic-l9]", "protocols", "did you mean 'epic-l0'?"),
    ("r1", "[epic-l3]", "[bgpsec]", "protocols", "use one of: epic-l0 epic-l1"),
    ("r1", "[epic-l3]", "[Sympohny]", "protocols", "did you mean 'symphony'?"),
    ("r1", "role: router", "role: ruoter", "role", "did you mean 'router'?"),
    ("r1", "[src]", "[SRC]", "sources", "did you mean 'src'?"),
    ("r1", "port: west", "port: wets", "port", "did you mean 'west'?"),
    ("r1", "role:", "options: {payloadcheck: always}\nrole:", "payloadcheck", "'payload_check'?"),
    ("r1", "[src]", '["\\e[2J\\n"]', "sources", "no node '?[2J?'"),
    ("src", "name: main", "name: -main", "name", "start with a letter or a digit"),
    ("src", "name: main", "name: 'a\",b'", "name", "is not a name"),
    ("src", "mode: soft", "mode: hart", "mode", "did you mean 'hard'?"),
    ("r1", "[src]", "*anchor", "sources", "aliases are not read"),
    ("r1", "[src]", "[" * 40 + "]" * 40, "sources", "nested more than"),
    ("r1", "port: west", "port: north", "port", "there is no port 'north'"),
    ("r1", "peer: src", "peer: src, next_hop_mac: router", "next_hop_mac", "not a MAC address"),
    ("r1", "peer: src", "peer: src, next_hop: '2001:2::9'", "next_hop", "not the kind of address"),
    ("r1", "peer: src", "peer: src, next_hop: 224.0.0.1", "next_hop", "take a unicast address"),
    ("r1", "peer: src", "peer: src, next_hop: [1.1.1.1, 2.2.2.2]", "next_hop", "at most one IPv4"),
    ("src", "192.0.2.1/24", "192.0.2.1", "addresses", "as in 192.0.2.1/24"),
    ("src", "lan: {", "lan: {next_hop: 10.0.0.1, ", "next_hop", "none of the LAN's addresses"),
    ("src", "lan: {", "lan: {port: west}\n#", "lan", "cannot find its hosts"),
    ("r1", "peer: dst", "peer: src", "links", "listed twice"),
    ("r1", "net_af_packet1", "net_af_packet0", "device", "give each its own"),
    ("r1", "east, device", "east, interface: eth0, device", "ports", "remove one of them"),
    ("r1", "east, device", "east, interface", "interface", "belong under device"),
    ("r1", "east, device", "east}\n#", "ports", "add it, or 'interface'"),
    ("r1", "east, device", "east, interface: a}\n  - {name: b, interface: a}\n#", None, "on a too"),
    ("src", "via: [r1]", "via: [r1, r1]", "via", "on the path twice"),
    ("src", "to: dst", "to: src", "to", "on the path twice"),
    ("src", "mode: soft", "mode: firm", "mode", "use one of: soft hard"),
    ("src", "mode: soft", "mood: soft", "mood", "no option 'mood'; did you mean 'mode'?"),
    ("src", '"::/0"', '"0.0.0.0/0"', None, "listed twice"),
    ("src", '"::/0"', "10.1.2.3/8", "prefixes", "did you mean 10.0.0.0/8?"),
    (
        "src",
        "to: dst",
        "to: dst\n    backups: {name: main, via: r1}",
        None,
        "this path has the name",
    ),
    ("src", "to: dst", "to: dst\n    backups: {name: b}", "to", "no link between src and dst"),
    ("src", "replay_rate: 1000000", "probe_interval: 1s", "probe_interval", "at least twice"),
    ("src", "replay_rate: 1000000", "probe_interval: on", "probe_interval", "or off"),
    ("network", "id: 2", "id: 1", None, "has the id of the one on line 5"),
    ("network", "mtu: 9000", "mtu: 100", "mtu", "from 576 to 65000"),
    ("network", "198.18.1.1", "198.18.1", "address", "not an IP address"),
    ("network", "198.18.1.1", "'2001:2::1'", "ends", "one end has IPv4 and the other IPv6"),
    ("network", "encapsulation: udp", "encapsulation: gre", "encapsulation", "udp ip ethernet"),
    ("network", "encapsulation: udp", "vlan: 4095", "vlan", "from 1 to 4094"),
    ("network", "encapsulation: udp", "encapsulation: ip\n    udp_port: 1", "udp_port", "has none"),
    ("network", "r1, interface: 2", "r1, interface: 1", None, "the same interface"),
    ("network", "public_key: ", "public_key: AAAA", "public_key", "not a public key"),
    ("network", "version: 1", "epoch_length: 2d\nversion: 1", "epoch_length", "from 1s to 1d"),
    ("network", "version: 1", "epoch_length: 1s\nskew: 9s\nversion: 1", "epoch_length", "longer"),
    ("network", "    id: 1", "\tid: 1", None, "spaces, not tabs"),
]


def test_each_mistake_is_named_with_file_line_and_setting(lab):
    for name, old, new, setting, words in MISTAKES:
        path = lab.file(name)
        original = path.read_text()
        replace_text(path, old, new)
        message = refused("pvctl", "check", path)
        assert words in message
        line = int(message.removeprefix(f"pvctl: {path}:").split(":")[0])
        assert setting is None or f":{line}: {setting}: " in message
        assert abs(line - 1 - original[: original.index(old)].count("\n")) <= 1, message
        path.write_text(original)


def test_a_no_break_space_is_pointed_out_unless_it_is_in_a_comment(lab):
    replace_text(lab.file("r1"), "role: router", "# \xa0\nrole:\xa0router")
    assert "line 4 has a no-break space" in refused("pvctl", "check", lab.file("r1"))


def test_what_needs_probes_or_provisioning_says_so(tmp_path):
    lab = Lab(tmp_path, "icing", 2, "--in-band")
    arguments = ["-c", lab.file("src"), "--read", "/dev/null", "--write", tmp_path / "out"]
    assert "only on live ports can a gateway set up" in refused("pv-source", *arguments)
    assert "needs the setting 'session_file'" in refused(
        "pvctl", "provision", *map(lab.file, lab.names)
    )
    edit(lab.file("src"), lambda contents: contents.update(delegations="r1.delegation"))
    assert "only pvctl provision uses them" in refused("pvctl", "check", lab.file("src"))
    edit(lab.file("src"), lambda c: c["paths"][0].update(backups={"name": "b", "via": "r1"}))
    edit(lab.file("src"), lambda contents: contents.update(probe_interval="off"))
    assert "only probes can tell" in refused("pvctl", "check", lab.file("src"))


def test_any_setting_can_be_missing_or_of_the_wrong_shape_without_a_crash(lab):
    def places(node):
        for key in range(len(node)) if isinstance(node, list) else list(node):
            yield node, key
            if isinstance(node[key], dict | list):
                yield from places(node[key])

    files = []
    for name in ("src", "r1", "dst", "network"):
        contents = yaml.safe_load(lab.file(name).read_text())
        for parent, key in list(places(contents)):
            value = parent[key]
            for wrong in ("", "x", [], [[]], {}, {"x": "y"}, "delete"):
                parent[key] = wrong
                if wrong == "delete" and isinstance(parent, dict):
                    del parent[key]
                files.append(lab.folder / f"{len(files)}.yaml")
                files[-1].write_text(yaml.safe_dump(contents))
            parent[key] = value
    done = run("pvctl", "check", *files, status=1)
    assert all(f"{path}:" in done.stdout + done.stderr for path in files)


def start(lab, role="router", name="r1"):
    return refused(f"pv-{role}", "-c", lab.file(name), "--read", "none", "--write", "none2")


def test_a_missing_key(lab):
    (lab.folder / "r1.key").unlink()
    assert f"key_file: {lab.folder}/r1.key: cannot read it" in start(lab)
    assert "pvctl keygen" in start(lab)


@pytest.mark.parametrize("mode", [0o640, 0o604, 0o620])
@pytest.mark.parametrize("secret", ["src.key", "src.sessions"])
def test_a_secret_that_others_can_reach(lab, secret, mode):
    (lab.folder / secret).chmod(mode)
    assert f"chmod 600 {lab.folder / secret}" in start(lab, "source", "src")


def test_another_nodes_key(lab):
    replace_text(lab.file("r1"), "r1.key", "dst.key")
    assert "dst.key is not the key that" in start(lab)


def test_the_wrong_program_or_file(lab):
    assert "src is a source; run it with pv-source" in start(lab, "router", "src")
    assert "this is a network file" in start(lab, "router", "network")


def test_secrets_are_never_quoted(lab):
    key = (lab.folder / "src.key").read_text().split()[-1]
    assert key[:8] not in refused("pvctl", "check", lab.folder / "src.key")
    sessions = lab.folder / "src.sessions"
    text = sessions.read_text()
    secret = json.loads(text)["sessions"][0]["forward"][0][1][1]
    sessions.write_text(text[: text.index(secret) + 10])
    message = start(lab, "source", "src")
    assert "not a whole session file" in message and secret[:8] not in message


@pytest.mark.parametrize(
    "damage, words",
    [
        (lambda s: s.update(version=2), "upgrade pathval"),
        (lambda s: s.update(node="dst"), "belongs to dst"),
        (lambda s: s["sessions"][0].pop("nodes"), "damaged"),
        (lambda s: s["sessions"][0].update(first_epoch=-1), "damaged"),
        (lambda s: s["sessions"][0]["reverse"].pop(), "damaged"),
        (lambda s: s["sessions"][0]["forward"][0][1].__setitem__(1, "00"), "malformed"),
        (lambda s: s["sessions"][0]["forward"][0][1].__setitem__(0, "00" * 999), "damaged"),
        (lambda s: s["sessions"].append(s["sessions"][0]), "twice"),
        (lambda s: s["sessions"].clear(), "run pvctl provision"),
    ],
)
def test_a_damaged_session_file(lab, damage, words):
    path = lab.folder / "src.sessions"
    contents = json.loads(path.read_text())
    damage(contents)
    path.write_text(json.dumps(contents))
    assert words in start(lab, "source", "src")


@pytest.mark.parametrize(
    "name, old, new",
    [("network", "id: 2", "id: 20"), ("src", "mode: soft", "mode: hard")],
)
def test_sessions_must_follow_the_configuration(lab, name, old, new):
    replace_text(lab.file(name), old, new)
    assert "run pvctl provision" in start(lab, "source", "src")
    lab.provision()
    assert len(lab.carry(udp_frames(1))) == 1


def test_keygen_makes_a_private_file_and_never_replaces_one(tmp_path):
    path = tmp_path / "node.key"
    public = run("pvctl", "keygen", path, umask=0).stdout
    secret = path.read_text()
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert secret.split()[-1] not in public
    assert "exists already" in refused("pvctl", "keygen", path)
    assert path.read_text() == secret
    assert run("pvctl", "keygen", "--show", path).stdout == public
    assert run("pvctl", "keygen", tmp_path / "other.key").stdout != public
    assert sorted(p.name for p in tmp_path.iterdir()) == ["node.key", "other.key"]


def test_a_lab_replaces_nothing(lab):
    before = {path: path.read_bytes() for path in lab.folder.iterdir()}
    message = refused("pvctl", "lab", lab.folder, "--protocol", "epic-l0", "--hops", 5)
    assert "exists already" in message
    assert {path: path.read_bytes() for path in lab.folder.iterdir()} == before


def test_a_path_that_leaves_too_little_of_the_mtu(tmp_path):
    arguments = ["--protocol", "epic-l4", "--hops", 32, "--mtu", 600]
    assert "needs 404 bytes of header" in refused("pvctl", "lab", tmp_path / "lab", *arguments)
    assert not (tmp_path / "lab").exists()


def test_each_end_gets_only_its_own_secrets(lab):
    source, router, destination = (
        json.loads((lab.folder / f"{name}.sessions").read_text())["sessions"] for name in lab.names
    )
    assert router == []
    for sessions, sends in ((source, "forward"), (destination, "reverse")):
        for direction in ("forward", "reverse"):
            grants = sessions[0][direction][0]
            assert any(for_sender for _, for_sender, _ in grants) == (direction == sends)
            assert any(for_receiver for _, _, for_receiver in grants) == (direction != sends)


@pytest.mark.parametrize(
    "name, old, new, words",
    [
        ("firewall", "[opt-ext, icing]", "[icing]", "does not list the protocol opt-ext"),
        ("firewall", "sources: [office]", "sources: transit", "does not list the source office"),
        ("transit", "[office, firewall,", "[firewall,", "does not list the neighbor office"),
        ("transit", ", datacenter]", "]", "does not list the neighbor datacenter"),
        ("transit", "2099-12-31", "2001-01-01", "ended at 2001-01-01"),
        ("office", "[firewall, transit]", "[transit]", "wants it to pass firewall"),
        ("datacenter", "must_avoid: [firewall]", "must_avoid: [transit]", "to avoid transit"),
        ("datacenter", "- name: office", "- name: transit", "office has a path that ends here"),
    ],
)
def test_a_refusal_says_who_and_why_and_writes_nothing(example, name, old, new, words):
    replace_text(example.file(name), old, new)
    assert words in refused("pvctl", "provision", *example.files)
    assert list(example.folder.glob("*.sessions")) == []


def test_a_node_with_no_policy_refuses(lab):
    wrapped = lab.through("src", udp_frames(1))
    for name in ("r1", "dst"):
        edit(lab.file(name), lambda contents: contents.pop("policy"))
    assert "no rule allows" in refused("pvctl", "provision", *map(lab.file, lab.names))
    assert "no rule allows" in start(lab, "destination", "dst")
    assert lab.through("r1", wrapped) == []
    assert lab.stats["r1"]["dropped"] == {"bad_protocol": 1}


def test_a_destination_holds_its_sessions_against_a_new_end_of_consent(lab):
    replace_text(lab.file("dst"), "sources: [src]", "sources: [src]\n    until: 2020-01-01")
    assert "past the policy's 'until'" in start(lab, "destination", "dst")


def test_two_nodes_cannot_share_a_session_file_under_two_names(example):
    replace_text(example.file("office"), "office.sessions", "./datacenter.sessions")
    assert "give each node its own" in refused("pvctl", "provision", *example.files)


def test_provisioning_needs_every_node_of_a_path(lab):
    message = refused("pvctl", "provision", lab.file("src"), lab.file("dst"))
    assert "crosses r1; name that node's file too" in message


def test_provisioning_needs_one_network(lab):
    other = lab.folder / "other.yaml"
    other.write_text(lab.file("network").read_text() + "skew: 2s\n")
    replace_text(lab.file("r1"), "network.yaml", "other.yaml")
    assert "the same network file" in refused("pvctl", "provision", *map(lab.file, lab.names))


def test_a_destination_keeps_the_sessions_of_its_other_peers(lab):
    public = run("pvctl", "keygen", lab.folder / "branch.key").stdout.strip()
    ends = [
        {"node": "branch", "interface": 1, "address": "198.18.9.1"},
        {"node": "r1", "interface": 9, "address": "198.18.9.2"},
    ]
    edit(
        lab.file("network"),
        lambda c: (
            c["nodes"].append({"name": "branch", "id": 9, "public_key": public}),
            c["links"].append({"ends": ends}),
        ),
    )
    lab.file("branch").write_text(lab.file("src").read_text().replace("src", "branch"))
    for name in ("r1", "dst"):
        edit(lab.file(name), lambda c: c["policy"][0].update(sources="any"))
    peer = {"name": "branch", "prefixes": ["10.0.0.0/8"]}
    edit(lab.file("dst"), lambda c: c["peers"].append(peer))
    run("pvctl", "provision", *map(lab.file, ["branch", "r1", "dst"]))

    both = udp_frames(1, src="10.0.0.1") + udp_frames(1, src="192.0.2.1")
    wrapped = lab.through("src", both) + lab.through("branch", both)
    assert inner(lab.along(["r1", "dst"], wrapped)) == inner(both[::-1])
    assert lab.dropped() == {"dst": {"bad_source": 2}}


@pytest.mark.parametrize(
    "setting, words",
    [("return_path: inspectd", "has no path 'inspectd'"), ("", "as in 'return_path: inspected'")],
)
def test_a_peer_with_two_paths_needs_a_return_path(example, setting, words):
    run("pvctl", "provision", *example.files)
    replace_text(example.file("datacenter"), "return_path: inspected", setting)
    message = refused("pvctl", "check", example.file("datacenter"))
    assert words in message
    for file in example.folder.glob("*.sessions"):
        file.unlink()
    assert refused("pvctl", "provision", *example.files) == message
    assert list(example.folder.glob("*.sessions")) == []


def test_consent_with_an_end_ends_the_hop(tmp_path):
    lab = Lab(tmp_path, "epic-l0")
    until = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + 600))
    replace_text(lab.file("r1"), "sources: [src]", f"sources: [src]\n    until: {until}")
    assert f"good until {until}" in lab.provision().stdout
    (record,) = lab.through("src", udp_frames(1))
    assert len(lab.through("r1", [record, record.later(601)])) == 1
    assert set(lab.stats["r1"]["dropped"]) <= {"hop_expired", "bad_epoch"}  # near midnight


def test_sessions_that_have_run_out_are_reported(lab):
    path = lab.folder / "src.sessions"
    contents = json.loads(path.read_text())
    contents["sessions"][0]["first_epoch"] -= 100
    path.write_text(json.dumps(contents))
    assert lab.through("src", udp_frames(1)) == []
    assert lab.dropped() == {"src": {"session_expired": 1}}
    assert "warning: the session of the path 'main' of src ran out" in lab.last.stderr
