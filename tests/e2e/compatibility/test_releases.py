# SPDX-License-Identifier: BSD-3-Clause
"""Tests live paths on which nodes of release 0.1, built from git history, meet current nodes.

The files come from the old pvctl, and both releases run under them unchanged.

    pv-left --- src ===== r1 ===== r2 ===== dst --- pv-right
"""

import json

import pytest
from harness import BUILD
from kept import PROGRAMS
from namespaces import LAB, RIGHT, lab_down, netlab_files, ping, wait_until

pytestmark = pytest.mark.releases

NODES = ["src", "r1", "r2", "dst"]

# This script stands in for each program. It runs the old release's program to write the lab and for
# the nodes in $OLD_NODES, and otherwise the current one. The old nodes lock their rings in memory,
# and small rings fit the limit of a user who is not root. Only the current pvctl lists the wires.
DISPATCHER = """#!/bin/sh
program=${{0##*/}} node=${{2##*/}}
case "$program $1: $OLD_NODES " in
"pvctl lab:"*)
    {old}/pvctl "$@" && echo "metrics: 9253" | tee -a "$2/src.yaml" >>"$2/dst.yaml" &&
        sed -i -E 's/iface=pv-(west|east)/&,framecnt=128/' "$2"/*.yaml &&
        lab=$2 && shift 2 && {new}/pvctl lab "$lab.new" "$@" >/dev/null &&
        cp "$lab.new/wiring.txt" "$lab"
    exit ;;
pv-*" ${{node%.yaml}} "*) exec {old}/$program "$@" ;;
esac
exec {new}/$program "$@"
"""


def start(sandbox, old_build, tmp_path, protocol, old_nodes, *options):
    for program in PROGRAMS:
        (tmp_path / program).write_text(DISPATCHER.format(old=old_build, new=BUILD))
        (tmp_path / program).chmod(0o755)
    sandbox.env |= {"PATH": f"{tmp_path}:{sandbox.env['PATH']}", "OLD_NODES": " ".join(old_nodes)}
    sandbox.netlab("up", "--protocol", protocol, "--hops", 3, *options)
    for name in NODES:
        program = sandbox.shell(f"readlink /proc/$(cat {LAB}/../{name}.pid)/exe")
        assert program.startswith(str(old_build.resolve())) == (name in old_nodes)


def path_at(sandbox, name):
    [path] = sandbox.ask("status", name)["paths"]
    return path


def log_of(sandbox, name):
    return sandbox.shell(f"cat {LAB}/../{name}.log")


@pytest.mark.parametrize("old_nodes", [["src", "r2"], ["r1", "dst"]], ids="+".join)
@pytest.mark.parametrize("protocol", ["epic-l1", "opt-ext", "icing", "symphony-pr", "atomos-sas"])
def test_a_path_of_both_releases_carries_traffic(sandbox, old_build, tmp_path, protocol, old_nodes):
    start(sandbox, old_build, tmp_path, protocol, old_nodes)
    ping(sandbox, "pv-left", RIGHT[0], 1000)
    ping(sandbox, "pv-right", "192.0.2.2", 1000)
    wait_until(lambda: path_at(sandbox, "src")["state"] == "up")

    end, culprit = ("dst", "src") if "src" in old_nodes else ("src", "r1")
    wait_until(lambda: f"since {culprit} has no later one" in log_of(sandbox, end))
    assert path_at(sandbox, end)["setup_version"] == 1
    assert path_at(sandbox, end)["fallback"] == culprit
    assert f"because of {culprit}" in sandbox.run("pvctl", "status", f"{LAB}/{end}.yaml")
    for counts in lab_down(sandbox, tmp_path / "stats").values():
        assert counts["setup"]["invalid"] == 0


@pytest.mark.parametrize("old_nodes", [["src", "r2"], ["r1", "dst"]], ids="+".join)
def test_provisioned_ends_of_both_releases_take_each_others_probes(
    sandbox, old_build, tmp_path, old_nodes
):
    start(sandbox, old_build, tmp_path, "epic-l0", old_nodes, "--provisioned")
    wait_until(lambda: path_at(sandbox, "src")["state"] == "up")
    for counts in lab_down(sandbox, tmp_path / "stats").values():
        assert counts["setup"]["invalid"] == 0


@pytest.mark.parametrize("old_nodes", [["src", "r2"], ["r1", "dst"]], ids="+".join)
def test_an_audit_crosses_both_releases(sandbox, old_build, tmp_path, old_nodes):
    start(sandbox, old_build, tmp_path, "opt-retro", old_nodes)
    pvctl = old_build / "pvctl" if "dst" in old_nodes else "pvctl"
    sandbox.run(pvctl, "audit", f"{LAB}/dst.yaml")
    sandbox.run("pvctl", "audit", "--log", f"{LAB}/dst.audit", f"{LAB}/src.yaml")
    assert "falls back to version 1" in log_of(sandbox, "dst" if "src" in old_nodes else "src")


def test_a_fallback_is_a_metric_and_the_network_file_can_forbid_it(sandbox, old_build, tmp_path):
    start(sandbox, old_build, tmp_path, "symphony", ["r2"])
    line = 'pathval_setup_fallback{source="src",path="main",node="r2"} 1'
    for end in "src", "dst":
        wait_until(
            lambda end=end: line in sandbox.fetch("http://127.0.0.1:9253/metrics", f"pv-{end}")
        )
    wait_until(
        lambda: not {link["peer"]: link for link in sandbox.ask("status", "r1")["links"]}["r2"][
            "ecn"
        ]
    )
    assert "the link to r2: it runs release 0.1" in log_of(sandbox, "r1")
    wait_until(lambda: "the link to r2: it runs release 0.1" in log_of(sandbox, "dst"))
    report = json.loads(
        sandbox.run("pvctl", "locate", f"{LAB}/src.yaml", "main", "--seconds", 1, "--json")
    )
    assert [hop["reason"] for hop in report["hops"]] == [None, None, "silent", None]
    assert report["suspects"] == [] and report["hops"][3]["forward"]["in"] > 0
    assert sandbox.ask("stats", "r2")["setup"]["invalid"] == 0
    assert "set 'min_setup_version: 2'" in sandbox.run("pvctl", "check", f"{LAB}/src.yaml")

    network = netlab_files(sandbox).file("network")
    network.write_text(network.read_text() + "min_setup_version: 2\n")
    assert "min_setup_version" not in sandbox.run("pvctl", "check", f"{LAB}/src.yaml")
    sandbox.run("pvctl", "reload", f"{LAB}/src.yaml")
    wait_until(lambda: "r2 refuses: its release" in (path_at(sandbox, "src")["trouble"] or ""))
    assert not sandbox.answers("pv-left", RIGHT[0])
