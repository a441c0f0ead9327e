# SPDX-License-Identifier: BSD-3-Clause
"""Tests what 'pvctl check' says of files that load: obstacles, idle settings and tight limits."""

from copy import deepcopy

import pytest
from harness import Lab, edit, run, udp_frames
from namespaces import EAL, set_devices, start_node, stop_node


@pytest.fixture(scope="module")
def shared_lab(tmp_path_factory):
    return Lab(tmp_path_factory.mktemp("lab"), "opt-ext", 2, "--in-band")


def changed(lab, name, change):
    """Returns a changed copy of a node's file, which lies beside the original."""
    copy = lab.file("changed")
    copy.write_text(lab.file(name).read_text())
    edit(copy, change)
    copy.write_text(copy.read_text().replace(": null\n", ":\n"))
    return copy


def top(**settings):
    return lambda contents: contents.update(settings)


def rule(**settings):
    return lambda contents: contents["policy"][0].update(settings)


def many_paths(count, **settings):
    def change(contents):
        first = contents["paths"][0]
        contents["paths"] = [
            deepcopy(first) | {"name": f"p{i}", "prefixes": f"10.{i >> 8}.{i & 255}.0/24"}
            for i in range(count)
        ]
        contents.update(settings)

    return change


def second_port_and_no_links(contents):
    contents["ports"].append({"name": "spare", "device": "net_null2,no-rx=1"})
    del contents["links"]


def test_a_lab_gets_no_warning(shared_lab):
    assert run("pvctl", "check", *map(shared_lab.file, shared_lab.names)).stderr == ""


def test_settings_with_one_obvious_value_may_be_left_out(shared_lab):
    def shorten(contents):
        del contents["network"], contents["key_file"], contents["links"]
        contents["ports"] = [{"interface": "eth0"}, {"interface": "eth1"}]
        contents["lan"]["port"] = "eth0"

    def without_port(contents):
        del contents["links"][0]["port"]

    assert run("pvctl", "check", changed(shared_lab, "dst", shorten)).stderr == ""
    assert run("pvctl", "check", changed(shared_lab, "dst", without_port)).stderr == ""
    refused = run("pvctl", "check", changed(shared_lab, "r1", without_port), status=1)
    assert "the setting 'port' is missing" in refused.stderr


@pytest.mark.parametrize(
    "name, change, words",
    [
        ("dst", rule(must_pass=None), "must_pass: it is empty, so every path meets it"),
        ("r1", rule(must_avoid=[]), "must_avoid: it is empty, so every path meets it"),
        ("r1", rule(neighbors=None), "neighbors: it is empty, so no path meets it"),
        ("dst", rule(neighbors=["r1", "src"]), "neighbors: src has no link to this node"),
        ("dst", rule(must_pass="r1", must_avoid="r1"), "must_avoid: a path has to pass r1"),
        ("r1", rule(until="2001-01-01"), "until: it has passed"),
        (
            "dst",
            rule(protocols=["opt-ext", "opt-retro"]),
            "refused without the setting 'audit_log'",
        ),
        (
            "r1",
            rule(protocols=["opt-ext", "atomos"]),
            "refused without the setting 'allow_forgeable'",
        ),
        ("dst", rule(sources="r1"), "peers: every path of src is refused"),
        ("dst", top(audit_log="no/such/folder"), "audit_log: it has no effect"),
        ("r1", top(revoke={"tags": "0x80010000/16"}), "revoke: it has no effect"),
        ("src", lambda c: c["paths"][0].update(backups=None), "backups: it is empty"),
        ("src", top(confirm_delay="1s", confirm_timeout="1s"), "confirm_timeout: packets time"),
        ("src", many_paths(321, probe_interval="20ms"), "each of 321 paths only every 21 ms"),
        (
            "r1",
            lambda c: c["ports"].append({"name": "spare", "device": "net_null0"}),
            "ports: no link and no LAN is on 'spare'",
        ),
    ],
)
def test_a_doubtful_setting_loads_with_one_warning(shared_lab, name, change, words):
    (warning,) = run("pvctl", "check", changed(shared_lab, name, change)).stderr.splitlines()
    assert warning.startswith("pvctl: warning: ") and words in warning


def test_a_node_warns_too_and_names_the_line(lab):
    lines = lab.file("r1").read_text().splitlines()
    at = lines.index("    sources: [src]") + 1
    lab.file("r1").write_text("\n".join([*lines[:at], "    must_pass:", *lines[at:]]))
    assert len(lab.along(["src", "r1"], udp_frames(1))) == 1
    assert f"r1.yaml:{at + 1}: must_pass: it is empty" in lab.last.stderr


def test_unused_sizes_and_the_needs_of_other_nodes_are_notes(shared_lab):
    done = run("pvctl", "check", changed(shared_lab, "r1", top(confirm_store=64)))
    assert "confirm_store: it has no effect" in done.stdout and done.stderr == ""
    done = run("pvctl", "check", changed(shared_lab, "src", many_paths(1025, setup_rate=800)))
    assert "dst holds 1025 of these paths, and so needs a max_sessions of 4100" in done.stdout
    assert "need a setup_rate of 400" in done.stdout and "r1 holds" not in done.stdout


def test_renewals_that_come_too_late_name_the_rate_that_is_enough(tmp_path):
    def warnings(count, **settings):
        return run("pvctl", "check", changed(lab, "src", many_paths(count, **settings))).stderr

    lab = Lab(tmp_path, "epic-l3", 2, "--in-band", "--set", "epoch_length=30s")
    assert warnings(118) == ""
    assert "setup_rate: 119 paths cannot all be renewed" in warnings(119)
    assert "raise it to 512" in warnings(300, setup_rate=511)
    assert warnings(300, setup_rate=512) == ""


@pytest.mark.parametrize(
    "change, words",
    [
        (second_port_and_no_links, "the link to src has no port"),
        (top(audit_log="missing/dst.audit"), "check its name, and that its folder exists"),
        (top(audit_log="dst.key"), "this is not an audit log"),
        (top(control_socket="/run/two/deep/dst.sock"), "cannot make the folder /run/two/deep"),
        (top(control_socket="/run/taken"), "/run/taken: the name is taken"),
        (top(metrics="192.0.2.99:9253"), "metrics: cannot listen on port 9253 of 192.0.2.99"),
    ],
)
def test_what_a_start_refuses_is_told_and_fails_with_host(sandbox, tmp_path, change, words):
    lab = Lab(tmp_path, "opt-retro", 1, "--in-band")
    sandbox.shell("ip link set lo up; touch /run/taken")
    set_devices(lab, "dst", "net_null0,no-rx=1", "net_null1,no-rx=1")
    edit(lab.file("dst"), change)
    files = set(tmp_path.iterdir())
    assert words in sandbox.run("pvctl", "check", lab.file("dst"))
    assert words in sandbox.run("pvctl", "check", "--host", lab.file("dst"), status=1)
    assert set(tmp_path.iterdir()) == files and sandbox.shell("ls /run") == "taken\n"
    assert words in sandbox.run("pv-destination", "-c", lab.file("dst"), *EAL, status=1)


def test_obstacles_that_need_no_start_to_show(tmp_path):
    lab = Lab(tmp_path, "opt-retro", 1, "--in-band", "--set", "lifetime=1m", "--set", "skew=1m")
    file = changed(lab, "dst", top(replay_rate=10**9))
    assert "replay_rate: the node's tables take" in run("pvctl", "check", file).stderr
    file = changed(lab, "src", lambda contents: contents.pop("audit_log"))
    assert "needs the setting 'audit_log'" in run("pvctl", "check", "--no-secrets", file).stderr
    (tmp_path / "dst.audit.paths").write_text("{")
    (tmp_path / "dst.audit.paths").chmod(0o600)
    assert "no audited path could be set up" in run("pvctl", "check", lab.file("dst")).stderr


def test_the_mac_addresses_of_links_in_ethernet(sandbox, tmp_path):
    lab = Lab(tmp_path, "epic-l3", 2, "--in-band", "--encapsulation", "ethernet")
    set_devices(lab, "r1", "net_af_packet0,iface=one", "net_null0")
    sandbox.shell("ip link add one address 02:00:00:00:00:09 mtu 9000 type veth peer name two")
    said = sandbox.run("pvctl", "check", "--host", lab.file("r1"), status=1)
    assert "its MAC address is 02:00:00:00:00:09, and its link to src has" in said
    file = changed(lab, "r1", lambda contents: contents["links"][1].update(port="west"))
    assert "share a port, but not its MAC address" in run("pvctl", "check", file).stderr


def test_a_running_node_says_whether_it_would_reload(sandbox, tmp_path):
    lab = Lab(tmp_path, "opt-retro", 1, "--in-band")
    sandbox.shell("ip link set lo up")
    set_devices(lab, "dst", "net_null0,no-rx=1", "net_null1,no-rx=1")
    edit(lab.file("dst"), top(metrics=9253))
    node = start_node(sandbox, lab, "destination", "dst")
    assert "warning" not in sandbox.shell(f"cd {tmp_path}; pvctl check ./dst.yaml")
    assert "would take these files" in sandbox.run("pvctl", "check", "--host", lab.file("dst"))

    file = changed(lab, "dst", top(max_sessions=100))
    said = sandbox.run("pvctl", "check", file)
    assert "a reload would fail" in said and "max_sessions: a reload cannot change this" in said
    assert "a reload would fail" in sandbox.run("pvctl", "check", "--host", file, status=1)
    stop_node(node)
