# SPDX-License-Identifier: BSD-3-Clause
"""Runs a site that opens a path, accepts one and carries a third, on two cores."""

import itertools

from harness import edit
from namespaces import LAB, TWO_CPUS, lab_down, netlab_files, ping, wait_until

TOPOLOGY = """
version: 1
sites: [src, hub, far]
links: [[src, hub, far]]
paths:
  - {from: src, to: hub, protocol: opt-ext}
  - {from: hub, to: far, protocol: symphony-pr}
  - {from: src, to: far, protocol: symphony-pr}
"""
HOSTS = {"src": "10.1.0.2", "hub": "10.2.0.2", "far": "10.3.0.2"}


def test_one_process_has_every_role_until_a_reload_ends_its_transit(sandbox, tmp_path):
    (tmp_path / "t.yaml").write_text(TOPOLOGY)
    cores = f"cores={TWO_CPUS[0]},{TWO_CPUS[1]}"
    sandbox.netlab("up", "--topology", tmp_path / "t.yaml", "--set", cores)
    for source, target in itertools.permutations(HOSTS, 2):
        ping(sandbox, f"pv-{source}-host", HOSTS[target], 1400)

    status = sandbox.ask("status", "hub")
    assert (status["role"], status["workers"]) == ("source", 2)
    assert status["roles"] == ["source", "router", "destination"]
    assert sorted((p["role"], p["source"], p["name"], "state" in p) for p in status["paths"]) == [
        ("destination", "src", "hub", True),
        ("router", "src", "far", False),
        ("source", "hub", "far", True),
    ]
    text = sandbox.run("pvctl", "status", f"{LAB}/hub.yaml")
    assert "a source, router and destination" in text and "as its router" in text

    def end_transit(contents):
        contents["policy"] = [rule for rule in contents["policy"] if rule["role"] != "router"]

    edit(netlab_files(sandbox).file("hub"), end_transit)
    sandbox.run("pvctl", "reload", f"{LAB}/hub.yaml")
    wait_until(
        lambda: not sandbox.answers("pv-src-host", HOSTS["far"])
        and "bad_hop" in sandbox.ask("stats", "hub")["dropped"]
    )
    for target in ("src", "far"):
        ping(sandbox, "pv-hub-host", HOSTS[target], 56)
    paths = lab_down(sandbox, tmp_path)["hub"]["paths"]
    assert len(paths) == 2 and all(path["delivered"] >= 15 for path in paths)
