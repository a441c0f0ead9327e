# SPDX-License-Identifier: BSD-3-Clause
"""Tests the behavior that all programs share, the demo, and the choice of crypto back ends."""

import json
import os
import platform
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from harness import BUILD, PROTOCOLS, Lab, Record, pcap_bytes, refused, run, udp_frames

PROGRAMS = ["pv-source", "pv-router", "pv-destination", "pv-trafficgen", "pvctl"]
PVCTL = ["audit", "check", "delegate", "demo", "keygen", "lab", "protocols", "provision"]
PVCTL += ["stats", "status", "trace"]
COMMANDS = [[p] for p in PROGRAMS] + [["pvctl", c] for c in PVCTL]
COMMANDS += [["pv-trafficgen", c] for c in ("bench", "run")]
ROUTER = "bench --protocol epic-l3 --role router --hops 8 --payload 1000 --seconds 0.02 --json"


@pytest.mark.parametrize("command", COMMANDS, ids=" ".join)
def test_help_version_and_misuse(command):
    done = run(*command, "--help")
    assert done.stdout.startswith(f"Usage: {command[0]}") and "Example" in done.stdout
    assert done.stderr == ""
    assert re.fullmatch(r"\S+ \(pathval\) \d+\.\d+\.\d+\n", run(*command, "--version").stdout)
    assert "--nonsense" in refused(*command, "--nonsense", status=2)


@pytest.mark.parametrize(
    "line, words",
    [
        ("pvctl", "name a command"),
        ("pvctl lab x --hops 2", "--protocol is missing"),
        ("pvctl lab x --protocol epic-l3 --hops", "--hops needs a value"),
        ("pvctl lab x --protocol epic --hops 2", "use one of: epic-l0"),
        ("pvctl lab x --protocol epic-l3 --hops 0", "from 1 to 32"),
        ("pvctl lab x --protocol epic-l3 --hops 33", "from 1 to 32"),
        ("pvctl lab x --protocol epic-l3 --hops 2 --set mode", "KEY=VALUE"),
        ("pvctl lab x --protocol epic-l0 --hops 2 --set mode=hard", "epic-l0 has no option"),
        ("pvctl lab x --protocol opt --hops 2 --set cores=3-1", "not a list of CPUs"),
        ("pvctl lab x --protocol opt --hops 2 --set cores=0-64", "at most 64 workers"),
        ("pvctl stats", "name either one"),
        ("pvctl trace x --count 4096", "from 1 to 4095"),
        ("pv-router", "-c FILE"),
        ("pv-router -c x --read y", "go together"),
        ("pv-router -c x --read y --read z --write w", "given twice"),
        ("pv-router -c x --read y --write z --stats ./z", "the same file"),
        ("pv-router -c x stray", "'stray'"),
        ("pvctl lab x --protocol symphony --hops 2 --set group_size=3", "one of: 16 8 4 2 1"),
        ("pvctl lab x --protocol symphony --hops 2 --set flush_after=5", "from 0us to 100ms"),
        ("pvctl lab x --protocol symphony-pr --hops 2 --set payload_check=always", "no option"),
        ("pvctl lab x --protocol atomos --hops 2 --set group_bits=7680", "one of: 2048 500"),
    ],
)
def test_wrong_usage(tmp_path, line, words):
    assert words in refused(*line.split(), status=2, cwd=tmp_path)
    assert list(tmp_path.iterdir()) == []


def demo_table(output):
    """Returns the cells in the first line of each protocol's row."""
    rows = (re.split(r"\s{2,}", line) for line in output.splitlines())
    return {row[0]: row[1:] for row in rows if row[0] in PROTOCOLS}


def test_the_demo_shows_who_catches_what_without_root():
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        program = shutil.copy(BUILD / "pvctl", folder)
        user = {"user": 65534, "group": 65534} if os.geteuid() == 0 else {}
        done = run(Path(program), "demo", cwd=folder, **user)
    no, whole = "not caught", "1000 of 1000"
    assert done.stderr == ""
    assert demo_table(done.stdout) == {
        "epic-l0": [whole, no, no, no, no, no],
        "epic-l1": [whole, no, no, no, "r1", "r2"],
        "epic-l2": [whole, "dst", no, no, "r1", "r2"],
        "epic-l3": [whole, "dst and src", "dst and src", no, "r1", "r2"],
        "epic-l4": [whole, "dst and src", "r3", "r3", "r1", "r2"],
        "opt": [whole, "dst", "r3", "r3", "r1", "r2"],
        "opt-ext": [whole, "dst", "r3", "r3", "r1", "r2"],
        "opt-origin": [whole, "dst", no, no, "r1", "r2"],
        "opt-trace": [whole, "dst", "dst", "dst", "dst", "dst"],
        "opt-retro": [whole, "dst", "an audit", "an audit", "dst", "dst"],
        "icing": [whole, "r2", "r3", "r3", "r1", "r2"],
        "symphony": [whole, "dst", "r3", "r3", "r1", "r2"],
        "symphony-pr": [whole, "dst", "r3", "r3", "r1", "r2"],
        "atomos": ["64 of 64", "dst", "r3", "r3", "r1", "r2"],
        "atomos-sas": ["64 of 64", "dst", "r3", "r3", "r1", "r2"],
    }
    assert "anyone can forge" in done.stdout
    assert done.stdout.count("1000 confirmed") == 5


def test_the_demo_takes_a_capture(tmp_path):
    capture = tmp_path / "in.pcap"
    capture.write_bytes(pcap_bytes([Record(bytes(60)), *udp_frames(40)]))
    output = run("pvctl", "demo", "--protocol", "EPIC-L4", capture).stdout
    assert [row[0] for row in demo_table(output).values()] == ["40 of 40"]
    assert "leaves out 1 as not_ip" in output
    capture.write_bytes(pcap_bytes([Record(bytes(60))]))
    assert "no IP packet" in refused("pvctl", "demo", capture)


def bench(*options, **keywords):
    return json.loads(run("pv-trafficgen", *ROUTER.split(), *options, **keywords).stdout)


def test_the_back_end_can_be_chosen_and_all_speak_one_wire_format(tmp_path):
    lab = Lab(tmp_path, "icing")
    portable = {**os.environ, "PATHVAL_AES": "portable", "PATHVAL_SHA": "portable"}
    records = lab.through("r1", lab.through("src", udp_frames(40)), env=portable)
    assert lab.stats["r1"]["backend"] == "portable"
    assert len(lab.through("dst", records, env=portable)) == 40
    wrong = {**os.environ, "PATHVAL_AES": "rot13"}
    assert "no back end 'rot13'" in refused("pv-trafficgen", *ROUTER.split(), env=wrong)


@pytest.mark.emulated
@pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86-64 has back ends to choose")
@pytest.mark.parametrize(
    "cpu, backend", [("Nehalem", "portable"), ("Westmere", "aesni"), ("Haswell", "aesni")]
)
def test_an_older_cpu_gets_a_back_end_that_it_runs(tmp_path, cpu, backend):
    qemu = ["qemu-x86_64", "-cpu", cpu]
    result = bench("--role", "source", "--sessions", 4, "--set", "replay=off", prefix=qemu)
    assert result["backend"] == backend and result["accepted"] == result["packets"] > 0

    lab = Lab(tmp_path, "opt")  # which needs SHA-256 too
    wrapped = lab.through("r1", lab.through("src", udp_frames(40)))
    assert len(lab.through("dst", wrapped, prefix=qemu)) == 40
    assert lab.stats["dst"]["backend"] == backend

    forced = {**os.environ, "PATHVAL_AES": "vaes"}
    command = [*qemu, BUILD / "pv-trafficgen", *ROUTER.split()]
    done = subprocess.run(command, env=forced, capture_output=True, text=True)
    assert done.returncode == 1 and "this CPU cannot run 'vaes'" in done.stderr
