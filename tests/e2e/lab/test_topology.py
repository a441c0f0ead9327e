# SPDX-License-Identifier: BSD-3-Clause
"""The files that 'pvctl lab' derives from a topology, and the topologies that it refuses."""

import pytest
import yaml
from harness import refused, run

# a - r1 - r2 - b - c, and the longer way a - r3 - r4 - r5 - b
GRAPH = """version: 1
sites: [a, b, c]
routers: [r1, r2, r3, r4, r5]
links:
  - [a, r3, r4, r5, b]
  - [a, r1, r2, b]
  - {ends: [b, c], mtu: 1400}
"""


def make(tmp_path, text, *options):
    """Writes a lab, checks all its nodes' files, and returns them and the network's by name."""
    (tmp_path / "t.yaml").write_text(text)
    run("pvctl", "lab", tmp_path / "lab", "--topology", tmp_path / "t.yaml", *options)
    files = {file.stem: file for file in (tmp_path / "lab").glob("*.yaml")}
    run("pvctl", "check", "--no-secrets", *files.values())
    return {name: yaml.safe_load(file.read_text()) for name, file in files.items()}


def routes(node):
    paths = [each for path in node["paths"] for each in (path, *path.get("backups", []))]
    return {path["name"]: " ".join([*path["via"], path["to"]]) for path in paths}


def test_a_mesh_takes_shortest_routes_and_gives_each_node_only_what_it_needs(tmp_path):
    lab = make(tmp_path, GRAPH)
    assert routes(lab["a"]) == {"b": "r1 r2 b", "c": "r1 r2 b c"}
    assert routes(lab["b"]) == {"c": "c"}
    roles = [lab[name]["role"] for name in ("a", "b", "c", "r3")]
    assert roles == ["source", ["source", "router", "destination"], "destination", "router"]
    assert lab["c"]["policy"] == [{"protocols": ["opt-ext"], "sources": ["a", "b"]}]
    assert lab["c"]["peers"][1] == {"name": "b", "prefixes": ["10.2.0.0/24", "2001:db8:2::/64"]}
    assert "policy" not in lab["r3"]
    assert [link["mtu"] for link in lab["network"]["links"]] == [9000] * 7 + [1400]
    sessions = yaml.safe_load((tmp_path / "lab/b.sessions").read_text())["sessions"]
    assert sorted(session["name"] for session in sessions) == ["b", "c"]


def test_exceptions_backups_firewalls_and_the_command_line(tmp_path):
    text = """
protocol: epic-l3
options: {mode: hard}
settings: {skew: 2s, replay: off}
firewalls: [{router: r4, inside: r5}]
paths:
  - {from: all, to: c, avoid: r2}
  - {from: a, to: b, via: r4, backups: [{avoid: r4, protocol: icing}]}
  - {from: c, to: b, protocol: epic-l3, options: {mode: soft}}
"""
    given = ["--protocol", "opt-ext", "--set", "skew=3s", "--firewall", "r1", "--mtu", 1500]
    lab = make(tmp_path, GRAPH + text, *given, "--in-band")
    assert routes(lab["a"]) == {"b": "r3 r4 r5 b", "b-backup1": "r1 r2 b", "c": "r3 r4 r5 b c"}
    assert routes(lab["c"]) == {"b": "b"} and "paths" not in lab["b"]
    assert lab["a"]["paths"][0]["options"]["binding"] == lab["r4"]["options"]["binding"] == "full"
    assert lab["c"]["paths"][0]["options"]["mode"] == "soft"
    assert lab["r1"]["policy"] == [{"protocols": ["icing"], "sources": ["a"]}]
    inside = [lab[name]["service"]["sides"][0]["neighbors"] for name in ("r4", "r1")]
    assert inside == [["r5"], ["a"]]
    assert (lab["network"]["skew"], lab["r2"]["replay"]) == ("3s", False)
    assert [link["mtu"] for link in lab["network"]["links"]] == [1500] * 7 + [1400]
    wiring = (tmp_path / "lab/wiring.txt").read_text().splitlines()
    assert {"firewall pv-firewall r4", "route pv-firewall2 10.1.0.0/24 10.255.1.1"} < set(wiring)


def test_a_subnet_with_a_path_of_its_own_and_a_requirement(tmp_path):
    text = GRAPH.replace("[a, b,", "[{name: a, prefixes: [10.1.9.0/24, 10.1.0.0/24]}, b,") + (
        "require: {prefixes: 10.1.9.0/24, must_pass: r4}\n"
        "paths: [{from: a, to: b, via: r4, source_prefixes: 10.1.9.0/24}, mesh]\n"
    )
    lab = make(tmp_path, text)
    assert routes(lab["a"]) == {"b-1": "r3 r4 r5 b", "b": "r1 r2 b", "c": "r1 r2 b c"}
    first = lab["a"]["paths"][0]
    assert (first["source_prefixes"], first["prefixes"]) == (["10.1.9.0/24"], ["10.2.0.0/24"])
    assert lab["b"]["peers"][0]["return_path"] == "b"
    required = [{"prefixes": ["10.1.9.0/24"], "must_pass": ["r4"]}]
    assert [lab[site]["require"] for site in "abc"] == [required] * 3
    wiring = (tmp_path / "lab/wiring.txt").read_text().splitlines()
    pings = [line.split(" ", 2)[2] for line in wiring if line.startswith("ping pv-a-host")]
    assert pings == ["10.1.9.2 10.2.0.2", "10.1.0.2 10.2.0.2", "10.1.0.2 10.3.0.2"]


@pytest.mark.parametrize(
    "given, backup, protocols, binding, pinged",
    [
        ("", "icing", ["opt-ext", "icing"], "full", True),
        (", binding: paper", "opt-ext", ["opt-ext"], None, True),
        (", protocols: [icing, opt]", "icing", ["opt", "icing"], "full", False),
    ],
)
def test_a_required_firewall_implies_the_protocols_and_the_binding_of_its_paths(
    tmp_path, given, backup, protocols, binding, pinged
):
    text = (
        "version: 1\nsites: [a, b]\nrouters: [r1, r2]\nlinks: [[a, r1, b], [r1, r2, b]]\n"
        f"firewalls: r1\nrequire: {{prefixes: 10.1.0.0/24, must_pass: r1{given}}}\n"
        f"paths: {{from: a, to: b, backups: {{via: r2, protocol: {backup}}}}}\n"
    )
    (rule,) = make(tmp_path, text)["b"]["require"]
    assert (rule["protocols"], rule.get("binding")) == (protocols, binding)
    assert ("ping pv-a-host 10.1.0.2" in (tmp_path / "lab/wiring.txt").read_text()) == pinged


@pytest.mark.parametrize("form", [[], ["--encapsulation", "ethernet"]])
def test_more_links_than_a_node_has_ports_or_a_byte_can_number(tmp_path, form):
    sites = [f"a-site-with-a-long-name-{i}" for i in range(24)]
    links = [[a, b] for i, a in enumerate(sites) for b in sites[:i]]
    routers = [f"r{i}" for i in range(10)]
    links += [[sites[0], router] for router in routers]
    text = yaml.safe_dump({"version": 1, "sites": sites, "routers": routers, "links": links})
    lab = make(tmp_path, text, "--in-band", *form)
    assert [len(lab[site]["ports"]) for site in sites[:2]] == [2, 24]
    addresses = {end["address"] for link in lab["network"]["links"] for end in link["ends"]}
    assert len(addresses) == 2 * len(links) - (32 if form else 0)  # a port has one MAC address


@pytest.mark.parametrize(
    "old, new, message",
    [
        ("version: 1", "version: 2", "upgrade"),
        ("routers", "ruoters", ":3: ruoters: no such setting here; did you mean 'routers'"),
        ("[r1,", "[a,", ":3: two nodes are called 'a'"),
        ("[r1,", "[network,", ":3: routers: 'network' has another meaning"),
        ("r5]", "r5, r6]", ":3: r6 has no link"),
        ("[a, r1,", "[a, r11,", ":6: links: there is no node 'r11'; did you mean 'r1'"),
        ("[a, r1,", "[a, a,", ":6: links: this links a to itself"),
        ("[b, c]", "[c, b, r2]", ":7: links: b and r2 have a link already"),
        ("[b, c]", "b", ":7: links: write each link as"),
        ("c]", "{name: c, prefixes: 10.0.0.0/8}]", "10.0.0.0/8 of c overlaps 10.1.0.0/24 of a"),
        ("c]", "{name: c, prefixes: 10.9.0.0/31}]", ":2: prefixes: a site needs room"),
        (
            "",
            "protocol: atomos-sas\nmtu: 576",
            "the path from a to b: atomos-sas over 3 hops needs",
        ),
        ("", "firewalls: c", ":8: firewalls: a firewall stands beside a router"),
        ("", "firewalls: r3", "no path crosses r3"),
        ("", "firewalls: {router: r1, inside: b}", ":8: inside: r1 has no link to b"),
        ("", "firewalls: r1\nprotocol: epic-l3", "from a to b: epic-l3 cannot cross the firewall"),
        ("", "options: {mode: hard}", ":8: mode: opt-ext has no option 'mode'"),
        ("", "settings: {skew: 2}", ":8: skew: "),
        ("", "paths: {from: a, to: b}", ":2: sites: no path starts or ends at c"),
        ("", "paths: {from: a, to: r1}", ":8: to: r1 is a router"),
        ("", "paths: {from: a, to: c, avoid: b}", ":8: paths: the path from a to c: no links lead"),
        ("", "paths: {from: a, to: c, via: [r1, r1]}", "r1 is in via twice"),
        ("", "paths: {from: a, to: c, backups: {via: r2}}", "it is the same as the path 'c'"),
        ("", "paths: [mesh, mesh]", ":8: paths: this adds no path"),
        ("", "paths:\n- {from: a, to: b}\n- {from: a, to: b}", ":10: paths: this one is for the"),
        ("", "paths: {from: a, to: all, name: x}", "the same source and name"),
        ("", "paths: {from: a, to: b, prefixes: 10.3.0.0/24}", "not within the prefixes of the"),
    ],
)
def test_a_mistake_is_named_with_its_line_and_leaves_no_files(tmp_path, old, new, message):
    (tmp_path / "t.yaml").write_text(GRAPH.replace(old, new, 1) if old else GRAPH + new)
    error = refused("pvctl", "lab", tmp_path / "lab", "--topology", tmp_path / "t.yaml")
    assert error.startswith(f"pvctl: {tmp_path}/t.yaml:") and message in error
    assert not (tmp_path / "lab").exists()


def test_a_firewall_in_a_line(tmp_path):
    def lab(protocol, router, *options):
        line = ["--protocol", protocol, "--hops", 2, "--firewall", router]
        return ["pvctl", "lab", tmp_path / "lab", *line, *options]

    assert "epic-l3 cannot cross the firewall of r1" in refused(*lab("epic-l3", "r1"))
    assert "there is no router 'dst'" in refused(*lab("opt", "dst"))
    assert "up to 1500 bytes" in run(*lab("opt-ext", "r1", "--set", "binding=paper")).stdout
    assert "binding" not in (tmp_path / "lab/src.yaml").read_text()
    assert "service:" in (tmp_path / "lab/r1.yaml").read_text()
