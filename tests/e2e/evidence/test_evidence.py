# SPDX-License-Identifier: BSD-3-Clause
"""Tests the records of live nodes, and 'pvctl report' on them as they are and tampered with.

pv-left --- pv-src === pv-r1 === pv-dst --- pv-right
                        | |
                    pv-firewall

tests/unit/evidence has the days, the clock and the claims that fail.
"""

import csv
import hashlib
import json
import re
import shutil
import subprocess
import sys
import time
from collections import Counter

import manual
import pytest
import yaml
from harness import ROOT, Lab, edit, refused, run, udp_frames
from namespaces import (
    LAB,
    RIGHT,
    TWO_CPUS,
    Sandbox,
    kill_in_netlab,
    netlab_files,
    start_node,
    stop_node,
    wait_until,
)

DROP_SSH = "add table inet t; add chain inet t c { type filter hook forward priority 0; };"
DROP_SSH += "add rule inet t c udp dport 22 drop"
THREE_TO_SSH = f"""
import socket
for _ in range(3):
    socket.socket(type=socket.SOCK_DGRAM).sendto(bytes(72), ("{RIGHT[0]}", 22))
"""


def report(folder, *arguments, status=0):
    given = ["--network", folder / "network.yaml", folder / "evidence", "--json", *arguments]
    return json.loads(run("pvctl", "report", *given, status=status).stdout)


def files_of(folder, name):
    return sorted((folder / "evidence" / name).iterdir())


def records_of(folder, name):
    return [json.loads(line) for file in files_of(folder, name) for line in file.open()]


def verify_as_the_manual_does(folder, name):
    nodes = yaml.safe_load((folder / "network.yaml").read_text())["nodes"]
    (key,) = (node["public_key"] for node in nodes if node["name"] == name)
    command = [sys.executable, "-c", *manual.blocks("evidence.md", "python"), key]
    return subprocess.run([*command, *files_of(folder, name)], capture_output=True, text=True)


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """The manual's lab after more pings, three drops by the firewall, and a reload of dst."""
    folder, box = tmp_path_factory.mktemp("recorded"), Sandbox()
    up, ping, copy, _, ask = manual.commands("auditing.md")
    try:
        box.shell(f"cd {folder}; {ROOT}/{up}; {copy}")
        # The lab's own first pings may be lost, so the test's begin in a second of their own.
        time.sleep(1 - time.time() % 1)
        (folder / "since").write_text(time.strftime("%FT%TZ", time.gmtime(time.time())))
        box.shell(ping.replace("-c 3", "-c 100 -i 0.02"))
        box.run("nft", DROP_SSH, netns="pv-firewall")
        box.python(THREE_TO_SSH, netns="pv-left")
        files = netlab_files(box)
        shutil.copy(files.file("dst"), folder / "before.yaml")
        edit(
            files.file("dst"), lambda c: c.update(require=[dict(prefixes="::/0", must_avoid="r1")])
        )
        shutil.copy(files.file("dst"), folder / "after.yaml")
        box.run("pvctl", "reload", f"{LAB}/dst.yaml")
        assert not box.answers("pv-left", RIGHT[1])
        wait_until(lambda: box.ask("stats", "r1")["dropped"].get("service_dropped", 0) >= 3)
        box.netlab("down", "--stats", folder)
        assert "the claim holds" in box.shell(f"cd {folder}; {ask}")
    finally:
        box.close()
    return folder


@pytest.fixture
def copy(recorded, tmp_path):
    return shutil.copytree(recorded, tmp_path / "copy")


def test_the_counts_are_the_traffic_and_line_up(recorded):
    def columns(path):
        return [(c["node"], c["packets"], c["refused_packets"]) for c in path["counts"]]

    def total(*roles):
        return sum(c["packets"] for p in whole["paths"] for c in p["counts"] if c["role"] in roles)

    stats = [json.loads((recorded / f"{name}.json").read_text()) for name in ("src", "dst")]
    whole = report(recorded, "--must-pass", "r1")
    assert total("sender", "receiver") == sum(each["forwarded"] for each in stats)
    assert whole["claim"]["holds"] and whole["gaps"] == whole["absent"] == []

    since = ["--from", (recorded / "since").read_text()]
    own = report(recorded, *since, "--prefix", "192.0.2.0/24")
    forward, reverse = own["paths"]
    assert (own["packets"], own["bytes"], own["refused_packets"]) == (200, 200 * 84, 3)
    assert columns(forward) == [("src", 103, 0), ("r1", 100, 3), ("dst", 100, 0)]
    assert columns(reverse) == [("dst", 100, 0), ("r1", 100, 0), ("src", 100, 0)]
    assert forward["counts"][1]["refused_bytes"] == 300
    assert (forward["protocol"], forward["options"]) == ("opt-ext", {"binding": "full"})
    assert columns(report(recorded, *since, "--prefix", "::/0")["paths"][0])[2][2] == 1

    # Each record has the digest of the file under which its packets were judged.
    def refusals_under(name):
        digest = hashlib.sha256((recorded / name).read_bytes()).hexdigest()
        own = [r for r in records_of(recorded, "dst") if r["policy_digest"] == digest]
        return sum(
            c["refused"][0]
            for r in own
            for p in r["paths"]
            for c in p["counts"]
            if c["to"] == "2001:db8:2::/64"
        )

    assert (refusals_under("before.yaml"), refusals_under("after.yaml")) == (0, 1)
    assert (
        verify_as_the_manual_does(recorded, "r1").stdout
        == f"{total('service')} packets validated\n"
    )


def test_the_nodes_agree_on_each_second(recorded):
    def replies(name, outcome):
        seconds = Counter()
        for record in records_of(recorded, name):
            for count in (count for path in record["paths"] for count in path["counts"]):
                if count["to"] == "192.0.2.0/24":
                    seconds[record["from_ms"] // 1000] += count[outcome][0]
        return seconds

    sent = replies("dst", "sent")
    assert len(sent) >= 2
    for name in ("r1", "src"):
        late = sum(record["late"] for record in records_of(recorded, name))
        assert (sent - replies(name, "validated")).total() <= late


def test_the_manual_names_every_field(recorded):
    def keys(value):
        if isinstance(value, list):
            return set().union(*map(keys, value))
        return {*value, *keys([*value.values()])} if isinstance(value, dict) else set()

    for heading, value in {
        "A record": records_of(recorded, "src"),
        "The report": report(recorded, "--must-pass", "r1", "--to", "2100-01-01", status=1),
    }.items():
        told = re.findall(r"\w+", " ".join(manual.spans(manual.section("evidence.md", heading))))
        assert keys(value) - {*told} == {"binding"}


def relink(lines):
    """Edits a count, and mends every link after it."""
    lines[1] = lines[1].replace(b'"uncounted":0', b'"uncounted":1')
    for i in range(2, len(lines)):
        link = hashlib.sha256(lines[i - 1]).hexdigest().encode()
        lines[i] = re.sub(rb'(?<="previous":")\w+', link, lines[i])
    return lines


TAMPERINGS = {
    "edit": ("edited", lambda a, _: [a[0], a[1].replace(b'"late":', b'"late":1'), *a[2:]]),
    "edit the last": ("edited", lambda a, _: [*a[:-1], a[-1].replace(b":true", b":false")]),
    "edit and relink": ("edited", lambda a, _: relink(a)),
    "remove": ("missing", lambda a, _: [a[0], *a[2:]]),
    "remove the first": ("missing", lambda a, _: a[1:]),
    "swap": ("out_of_order", lambda a, _: [a[0], a[2], a[1], *a[3:]]),
    "repeat": ("out_of_order", lambda a, _: [*a, a[-1]]),
    "mix": ("foreign", lambda a, other: [a[0], other[0], *a[1:]]),
    "garble": ("malformed", lambda a, _: [a[0], a[1][:-9], *a[2:]]),
}


@pytest.mark.parametrize("name", TAMPERINGS)
def test_tampering_shows(copy, name):
    kind, change = TAMPERINGS[name]
    lines = {
        n: [a for f in files_of(copy, n) for a in f.read_bytes().split()] for n in ("dst", "r1")
    }
    for file in files_of(copy, "dst"):  # two, if the lab ran at midnight
        file.unlink()
    file.write_bytes(b"\n".join([*change(lines["dst"], lines["r1"]), b""]))
    assert kind in [problem["kind"] for problem in report(copy, status=1)["problems"]]
    assert verify_as_the_manual_does(copy, "dst").returncode == 1


def test_harmless_changes_pass_and_a_cut_tail_is_a_gap(copy):
    total, file = report(copy)["packets"], files_of(copy, "dst")[-1]
    text = file.read_bytes()
    file.write_bytes(b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n").rstrip())
    assert report(copy, copy / "evidence/dst", "--must-pass", "r1")["packets"] == total
    file.write_bytes(text[: text.index(b"\n") + 100])
    cut = report(copy, "--must-pass", "r1", status=1)
    assert [(gap["node"], gap["reason"]) for gap in cut["gaps"]] == [("dst", "no_records")]
    assert (len(cut["torn"]), cut["problems"]) == (1, [])
    file.write_bytes(text[:-1] + b"x")
    assert [problem["kind"] for problem in report(copy, status=1)["problems"]] == ["malformed"]
    file.write_bytes(text.replace(b'"version":1', b'"version":2'))
    assert "upgrade" in refused("pvctl", "report", "--network", copy / "network.yaml", file)


def test_records_outlive_their_key_but_never_vouch_for_it(recorded, copy):
    key = run("pvctl", "keygen", copy / "new.key").stdout.strip()

    def replace(network):
        old = network["nodes"][1]
        network["nodes"].append({**old, "id": 9, "public_key": key})
        old.update(name="r1-stolen", revoked=True)

    edit(copy / "network.yaml", replace)
    nodes = report(copy, "--must-pass", "r1")["nodes"]
    assert [node["name"] for node in nodes if node["revoked"]] == ["r1"]
    edit(copy / "network.yaml", lambda network: network["nodes"].pop(1))
    assert {problem["kind"] for problem in report(copy, status=1)["problems"]} == {"unknown_key"}
    assert report(copy, "--network", recorded / "network.yaml", "--must-pass", "r1")["ok"]


def test_csv_keeps_text_and_nothing_passes_silently(copy):
    given = ["pvctl", "report", "--network", copy / "network.yaml"]
    (copy / "empty").mkdir()
    assert "no record" in run(*given, copy / "empty", status=1).stderr
    assert "no record" in run(*given, copy, "--to", "2020-01-01T01:00:00+01:00", status=1).stderr
    assert "not exact" in run(*given, copy, "--prefix", "192.0.2.0/25", status=1).stderr
    assert "No such file" in refused(*given, copy / "absent")
    assert "no node 'r2'" in refused(*given, copy, "--must-pass", "r2")
    assert "not a time" in run(*given, copy, "--from", "Tuesday", status=2).stderr

    (copy / '=1,"é".jsonl').write_text("text\n")
    output = run(*given, "evidence", '=1,"é".jsonl', "--csv", cwd=copy, status=1).stdout
    lines = {line["type"]: line for line in csv.DictReader(output.splitlines())}
    assert lines["total"]["packets"] == str(report(copy)["packets"])
    assert (lines["count"]["path"], lines["problem"]["file"]) == ("main", '\'=1,"é".jsonl')


def test_the_settings_are_checked(tmp_path):
    lab = Lab(tmp_path / "lab", "opt")
    edit(lab.file("r1"), lambda contents: contents.update(evidence="records"))
    assert "a router with a service" in refused("pvctl", "check", lab.file("r1"))
    edit(lab.file("src"), lambda contents: contents.update(evidence_interval="0.9s"))
    assert "from 1s" in refused("pvctl", "check", lab.file("src"))
    edit(lab.file("src"), lambda contents: contents.update(evidence_interval="1s"))
    assert "'evidence' is missing" in run("pvctl", "check", lab.file("src")).stderr
    edit(lab.file("src"), lambda contents: contents.update(evidence="src.key/records"))
    assert "Not a directory" in run("pvctl", "check", lab.file("src")).stderr
    lab.through("src", udp_frames(1))


@pytest.mark.twice
def test_two_workers_go_on_through_a_full_disk_and_a_kill(sandbox, tmp_path):
    """It runs ICING on provisioned sessions, and r1 learns of evidence by a reload."""

    def written(more_than):
        return (sandbox.ask("status", "r1")["evidence"]["written_until"] or "") > more_than

    def burst():
        sandbox.run("ping", "-c", 20, "-i", 0.002, "-w", 30, RIGHT[0], netns="pv-left")

    def now():
        return sandbox.run("date", "-u", "+%FT%TZ").strip()

    sandbox.shell("mkdir /run/small; mount -t tmpfs -o size=64k tmpfs /run/small")
    settings = ["--set", f"evidence={tmp_path}/evidence", "--set", "evidence_interval=1s"]
    sandbox.netlab(
        "up", "--protocol", "icing", "--hops", 2, "--firewall", "r1", "--provisioned", *settings
    )
    files = netlab_files(sandbox)
    shutil.copy(files.file("network"), tmp_path)
    kill_in_netlab(sandbox, "r1")
    shutil.rmtree(tmp_path / "evidence/r1")
    edit(files.file("r1"), lambda c: (c.pop("evidence"), c.update(cores=TWO_CPUS, metrics=9253)))
    lab = type(files)(type(tmp_path)(LAB))
    sandbox.shell("ip -n pv-r1 link set lo up")
    router = start_node(sandbox, lab, "router", "r1", netns="pv-r1")
    sandbox.run("dd", "if=/dev/zero", "of=/run/small/ballast", status=1)
    edit(files.file("r1"), lambda contents: contents.update(evidence="/run/small/r1"))
    sandbox.run("pvctl", "reload", f"{LAB}/r1.yaml")
    wait_until(lambda: sandbox.ask("status", "r1")["evidence"]["lost_records"] > 0)
    assert "pathval_evidence_up 0" in sandbox.fetch("http://127.0.0.1:9253/metrics", "pv-r1")
    assert "make room on its disk" in sandbox.run("pvctl", "status", f"{LAB}/r1.yaml")
    wait_until(lambda: sandbox.answers("pv-left", RIGHT[0]))
    sandbox.shell("rm /run/small/ballast")
    since = now()
    wait_until(lambda: written(since))
    router.kill()
    assert "evidence is being written again" in router.communicate()[1]

    router = start_node(sandbox, lab, "router", "r1", netns="pv-r1")
    wait_until(lambda: sandbox.answers("pv-left", RIGHT[0]))
    since = now()
    wait_until(lambda: written(since))
    since = sandbox.ask("status", "r1")["evidence"]["written_until"]
    burst()
    stop_node(router)
    sandbox.shell(f"cp -r /run/small/r1 {tmp_path}/evidence")
    sandbox.netlab("down")
    assert ("r1", "killed") in [(gap["node"], gap["reason"]) for gap in report(tmp_path)["gaps"]]
    assert not report(tmp_path, "--must-pass", "r1", status=1)["claim"]["holds"]
    counts = [c["packets"] for p in report(tmp_path, "--from", since)["paths"] for c in p["counts"]]
    assert len(counts) == 6 and min(counts) >= 20
