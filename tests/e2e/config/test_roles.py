# SPDX-License-Identifier: BSD-3-Clause
"""Tests the files of nodes with several roles: mistakes, provisioning, captures and audits.

tests/unit/live/test_roles.c runs such nodes in every protocol.
"""

import json

import pytest
from harness import Lab, edit, inner, pcap_bytes, read_output, refused, run, udp_frames
from pathval.model import Node, provision

NAMES = ["src", "r1", "dst"]


def mesh(folder, protocol):
    """Returns a line of three sites with a path from each to both others, not yet provisioned."""

    def change(contents):
        at = NAMES.index(contents["name"])
        others = [i for i in range(3) if i != at]
        roles = ["router", "destination"] if at == 1 else ["destination"]
        contents["role"] = ["source", *roles]
        contents["paths"] = [
            {
                "name": f"p{at + to}",
                "via": ["r1"] if at + to == 2 else [],
                "to": NAMES[to],
                "protocol": protocol,
                "prefixes": f"10.{to}.0.0/16",
            }
            for to in others
        ]
        contents["peers"] = [{"name": NAMES[i], "prefixes": f"10.{i}.0.0/16"} for i in others]
        contents["policy"] = [{"role": r, "protocols": protocol, "sources": "any"} for r in roles]
        if protocol == "opt-retro":
            contents["audit_log"] = f"{NAMES[at]}.audit"
        if at == 1:
            contents["ports"].append({"name": "lan", "device": "net_null0"})
            contents["lan"] = {"port": "lan", "addresses": "10.1.0.1/16"}

    lab = Lab(folder, protocol, 2)
    for name in NAMES:
        edit(lab.file(name), change)
    return lab


def through(lab, role, name, records):
    """Runs a node on records in one of its roles, and returns its output and its counters."""
    source, out, stats = (lab.folder / file for file in ("in.pcap", "out.pcap", "stats.json"))
    source.write_bytes(pcap_bytes(records))
    run(f"pv-{role}", "-c", lab.file(name), "--read", source, "--write", out, "--stats", stats)
    return read_output(out), json.loads(stats.read_text())


def packets(sender, receiver):
    return udp_frames(2, src=f"10.{sender}.0.2", dst=f"10.{receiver}.0.2")


@pytest.mark.parametrize("protocol", ["opt-ext", "symphony"])
def test_on_a_capture_a_node_has_the_role_of_the_program(tmp_path, protocol):
    lab = mesh(tmp_path, protocol)
    lab.provision("--epochs", 2)
    arriving, _ = through(lab, "source", "src", packets(0, 1) + packets(0, 2))

    delivered, counts = through(lab, "destination", "r1", arriving)
    assert inner(delivered) == inner(packets(0, 1)) and counts["dropped"] == {"bad_hop": 2}
    assert len(counts["paths"]) == 4  # without the two that only pass
    relayed, counts = through(lab, "router", "r1", arriving)
    assert counts["dropped"] == {"bad_hop": 2}
    sent, _ = through(lab, "source", "r1", packets(1, 2))
    delivered, _ = through(lab, "destination", "dst", relayed + sent)
    assert inner(delivered) == inner(packets(0, 2) + packets(1, 2))

    (tmp_path / "in.pcap").write_bytes(pcap_bytes(arriving))
    verdicts = run("pvctl", "inspect", "-c", lab.file("r1"), "--brief", tmp_path / "in.pcap").stdout
    assert (verdicts.count("deliver"), verdicts.count("forward")) == (2, 2)

    model = Node(lab.file("r1"))
    frames = [out for r in arriving for out in model.receive(r.data, r.time_us * 1000)]
    assert [f[14:] for f in frames] == inner(packets(0, 1) + relayed)


def test_the_model_provisions_the_same_keys(tmp_path):
    def sessions():
        return [json.loads((tmp_path / f"{name}.sessions").read_text()) for name in NAMES]

    lab = mesh(tmp_path, "opt")
    lab.provision("--epochs", 1)
    written = sessions()
    start_ns = written[0]["sessions"][0]["first_epoch"] * 86400 * 10**9
    provision(map(lab.file, NAMES), epochs=1, now_ns=start_ns)
    assert sessions() == written


def test_an_audit_covers_the_paths_that_a_node_opens_and_those_it_accepts(tmp_path):
    lab = mesh(tmp_path, "opt-retro")
    lab.provision("--epochs", 2)
    sent, _ = through(lab, "source", "src", packets(0, 2))
    through(lab, "destination", "dst", through(lab, "router", "r1", sent)[0])
    for end in ("dst", "src"):
        log = ["--log", tmp_path / "dst.audit"]
        done = run("pvctl", "audit", "--json", *log, lab.file(end), lab.file("r1"))
        counts = json.loads(done.stdout)
        assert (counts["checked"], counts["off_path"], counts["other_sessions"]) == (2, 0, 0)


def test_a_router_may_set_up_its_own_paths_in_band_while_others_are_provisioned(lab):
    def change(contents):
        path = {"name": "own", "to": "dst", "protocol": "epic-l3", "prefixes": "10.0.0.0/8"}
        contents.update(role=["source", "router"], paths=[path])
        del contents["session_file"]

    edit(lab.file("r1"), change)
    assert "'own'" not in lab.provision().stdout
    assert len(through(lab, "router", "r1", lab.through("src", udp_frames(1)))[0]) == 1
    files = ["--read", lab.folder / "in.pcap", "--write", lab.folder / "out.pcap"]
    message = refused("pv-destination", "-c", lab.file("r1"), *files)
    assert "r1 is a source and router; run it with pv-source" in message


def test_mistakes_in_roles(tmp_path):
    def check(name, change, status=1):
        lab.file("changed").write_text(lab.file(name).read_text())
        edit(lab.file("changed"), change)
        return run("pvctl", "check", "--no-secrets", lab.file("changed"), status=status)

    def rule_role(role):
        return lambda contents: contents["policy"][0].update(role=role)

    lab = mesh(tmp_path, "opt")
    done = check("r1", lambda contents: None, status=0)
    assert "the source, router and destination r1" in done.stdout and done.stderr == ""
    for name, change, words in [
        ("r1", lambda c: c["policy"][0].pop("role"), "say what this rule allows"),
        ("r1", rule_role("source"), "own paths need no rule"),
        ("dst", rule_role("router"), "this node is no router"),
        ("dst", lambda c: c.update(role=["source", "source"]), "source is listed twice"),
        ("dst", lambda c: c.update(role=[]), "role: it is empty"),
        ("dst", lambda c: c.update(role=["router", "destination"]), "destination has no such"),
        ("dst", lambda c: c.pop("peers"), "the setting 'peers' is missing"),
    ]:
        assert words in check(name, change).stderr
    assert "refuses every path as a router" in check("r1", rule_role("destination"), 0).stderr
    assert (
        "refuses every path as a destination" in check("r1", lambda c: c["policy"].pop(), 0).stderr
    )
