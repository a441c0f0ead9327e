# SPDX-License-Identifier: BSD-3-Clause
"""Tests adding-a-protocol.md, and that every tool serves its example, which none of them knows."""

import csv
import importlib
import json
import re
import shutil
import subprocess

import harness
import pytest
import replay_harness
from harness import (
    BUILD,
    OUTER_LEN,
    PROTOCOLS,
    ROOT,
    Lab,
    as_if_from,
    edit,
    frame,
    inner,
    run,
    udp_frames,
)
from namespaces import LAB, RIGHT, ping, set_devices, start_node, stop_node, wait_until
from pathval import model
from pathval.layers import PathVal, UnknownHeader
from scapy.layers.inet import IP, UDP
from scapy.layers.l2 import Ether
from wireshark_harness import complaints, info

PAGE = (ROOT / "docs/internals/adding-a-protocol.md").read_text()
EXAMPLE = ROOT / "tests/guide/ppm"
PROGRAMS = BUILD / "tests/guide"
TAG = OUTER_LEN + 41


@pytest.fixture(autouse=True)
def longer_list(monkeypatch):
    monkeypatch.setattr(harness, "BUILD", PROGRAMS)
    monkeypatch.setitem(replay_harness.ENV, "PATH", f"{PROGRAMS}:{replay_harness.ENV['PATH']}")


def excerpts(language):
    found = re.findall(rf"```{language}\n(.*?)```", PAGE, re.S)
    assert found
    return found


def test_only_these_programs_have_the_example():
    *shipped, ppm = json.loads(run("pvctl", "protocols", "--json").stdout)["protocols"]
    assert [protocol["name"] for protocol in shipped] == PROTOCOLS
    assert (ppm["name"], ppm["id"], shipped[0]["family"]) == ("ppm", 255, "epic")
    assert (ppm["counters"], ppm["session_counters"]) == (
        ["marks_made"],
        ["good_marks", "bad_marks"],
    )
    assert [(o["name"], o["default"], o["node"]) for o in ppm["options"]] == [
        ("patience", "20", True)
    ]
    assert ppm["capabilities"]["concludes"]
    told = re.search(
        r"`capabilities` \| (.*)", (ROOT / "docs/first-steps/protocols.md").read_text()
    )
    assert set(re.findall(r"`(\w+)`", told[1])) == set(ppm["capabilities"])


def test_the_excerpts_are_the_source():
    source = " ".join((EXAMPLE / "ppm.c").read_text().split())
    assert [text for text in excerpts("c") if " ".join(text.split()) not in source] == []


def test_the_page_shows_the_demos_real_output():
    def without_chance(text):
        return re.sub(r"(r[23] counts marks_made) \d+", r"\1", text)

    printed = run("pvctl", "demo", "--protocol", "ppm").stdout.replace("ppm ", "mine")
    assert without_chance(printed).endswith(without_chance(excerpts("text")[0]))


@pytest.mark.tools
def test_the_pages_commands_give_a_build_the_folder(tmp_path):
    """Builds only what differs from the usual build, whose objects the other tests link."""
    build, folder = tmp_path / "build", tmp_path / "mine"
    copying = excerpts("sh")[0].split("meson ")[0]
    subprocess.run(["bash", "-ec", copying], cwd=ROOT, env={"HOME": tmp_path}, check=True)
    setup = ["meson", "setup", build, ROOT, "-Dtests=disabled", "-Dbuildtype=plain"]
    subprocess.run([*setup, f"-Dextra_protocols={folder}"], check=True)
    commands = subprocess.check_output(["ninja", "-C", build, "-t", "commands", "pvctl"], text=True)
    assert re.search(r"--capture protocols_checked.h .*check_protocols", commands)
    objects = re.findall(r"-o (protocols/\S*(?:list|ppm)\.c\.o) ", commands)
    subprocess.run(["ninja", "-C", build, *objects], check=True)
    symbols = subprocess.check_output(["nm", *objects], cwd=build, text=True)
    assert " U pv_mine\n" in symbols and " D pv_mine\n" in symbols

    twice = [*setup, "--reconfigure", f"-Dextra_protocols={folder},{folder}/"]
    refusal = subprocess.run(twice, capture_output=True, text=True).stdout
    assert f"{folder}/: another protocol has a table called pv_mine" in refusal


def test_a_folder_without_a_protocol_is_refused(tmp_path):
    def refusal(folder):
        done = subprocess.run([ROOT / "protocols/scan", folder], capture_output=True, text=True)
        assert done.returncode == 1 and done.stderr.startswith(f"{folder}: ")
        return done.stderr

    assert "relative" in refusal("mine")
    assert "no such folder" in refusal(tmp_path / "mine")
    assert "no .c file" in refusal(tmp_path)
    shutil.copy(ROOT / "protocols/list.c", tmp_path)
    assert "defines no protocol" in refusal(tmp_path)


def test_capture_mode_reports_the_counters_and_the_finding(tmp_path):
    lab, frames = Lab(tmp_path, "ppm", 3), udp_frames(100)
    marked = lab.along(["src", "r1"], frames)
    assert "  ppm: marks_made 100\n" in lab.last.stdout
    assert lab.stats["r1"]["paths"] == []
    first, second, *rest = [as_if_from(record, 3) for record in marked]
    assert inner(lab.through("dst", [first.flipped(TAG), second, second, *rest])) == inner(
        frames[1:]
    )
    assert lab.dropped() == {"dst": {"bad_end_proof": 1, "replayed": 1}}
    (path,) = lab.stats["dst"]["paths"]
    assert path["counters"] == {"good_marks": 99, "bad_marks": 0}
    assert path["finding"].pop("since_ns") // 1000 in {record.time_us for record in rest}
    assert path["finding"] == {"conclusion": "off_path", "suspect_hop": 2, "suspect": "r2"}
    assert re.search(r"good_marks 99\n +finding: off_path since .*hop 2, r2\n", lab.last.stdout)


def test_live_nodes_report_them(sandbox, tmp_path):
    sandbox.env["PATH"] = f"{PROGRAMS}:{sandbox.env['PATH']}"
    sandbox.netlab("up", "--protocol", "ppm", "--hops", 2, "--mtu", 1500)
    ping(sandbox, "pv-left", RIGHT[0], 56)
    for name in ("src", "dst"):
        wait_until(
            lambda name=name: sandbox.ask("status", name)["paths"][0]["counters"]["good_marks"]
        )
        for command in ("status", "stats"):
            assert "finding: on_path since" in sandbox.run("pvctl", command, f"{LAB}/{name}.yaml")

    lab = Lab(tmp_path, "ppm")
    set_devices(lab, "dst", "net_null0,no-rx=1", "net_null1,no-rx=1")
    edit(lab.file("dst"), lambda node: node.update(metrics=9253, control_socket="/run/lone.sock"))
    sandbox.shell("ip link set lo up")
    node = start_node(sandbox, lab, "destination", "dst")
    page = sandbox.fetch("http://127.0.0.1:9253/metrics")
    stop_node(node)
    assert 'pathval_path_events_total{source="src",path="main",event="bad_marks"} 0\n' in page
    assert 'path_finding{source="src",path="main",conclusion="undecided",node=""} 1\n' in page
    assert 'pathval_protocol_events_total{protocol="ppm",event="marks_made"} 0\n' in page


@pytest.mark.tools
def test_pv_replay_reports_them_and_forges_its_packets(tmp_path):
    lab = replay_harness.small_lab(tmp_path / "lab", "ppm", 3)
    capture = replay_harness.capture_of(tmp_path, 100)
    table, _ = replay_harness.call(capture, "--lab", lab.folder, "--fault", "skip", "--at", "r2")
    assert table.endswith(excerpts("text")[1])
    report = replay_harness.replay(capture, lab, "--fault", "forge")
    assert report["dropped"] == {"dst": {"bad_end_proof": 100}}
    assert report["protocol_counters"]["r1"] == {"marks_made": 100} and report["findings"] == []


@pytest.mark.tools
def test_tools_that_do_not_know_it_show_what_they_can(tmp_path, tshark):
    lab = Lab(tmp_path / "lab", "ppm")
    frames = [frame(IP(src="192.0.2.2", dst="198.51.100.2") / UDP(sport=9, dport=9) / b"hello")]
    (sent,) = lab.through("src", frames)
    own = sent.data[OUTER_LEN + 8 : TAG + 8]
    assert f"tag={own[-8:].hex()}" in run("pvctl", "inspect", lab.folder / "out.pcap").stdout

    (row,) = tshark.read([sent.data])
    assert info(row).startswith("protocol 255, hop 1 of 2: ") and complaints(row) == {"unknown"}
    assert ":pathval:ip:udp" in row["frame.protocols"][0]
    assert [row["unknown_header"][0].replace(":", ""), row["header_len"]] == [own.hex(), ["49"]]

    header = Ether(sent.data)[PathVal].payload
    assert isinstance(header, UnknownHeader) and header.data == own
    assert header.payload.dst == "198.51.100.2" and [bytes(header.payload)] == inner(frames)
    with pytest.raises(model.ConfigError, match="the model has no protocol 'ppm'"):
        model.Node(lab.file("src"))


@pytest.mark.parametrize("role", ["source", "router", "destination"])
def test_the_benchmark_reports_them(role):
    options = f"--protocol ppm --role {role} --hops 3 --payload 100 --seconds 0.01 --sessions 2"
    options += " --invalid 50" * (role == "destination")
    result = json.loads(run("pv-trafficgen", "bench", "--json", *options.split()).stdout)
    counted = {"router": "marks_made", "destination": "good_marks"}.get(role)
    assert result["accepted"] > 0
    assert {name: n for name, n in result["protocol_counters"].items() if n} == (
        {counted: result["accepted"]} if counted else {}
    )
    if role == "destination":
        assert result["dropped"]["bad_end_proof"] == result["invalid"] > 0
        assert result["findings"] == {"undecided": 0, "on_path": 2, "off_path": 0}


@pytest.mark.sweep
@pytest.mark.parametrize(("hop", "counter"), [(1, "marks_made"), (2, "good_marks")])
def test_the_generator_reports_them(hop, counter):
    options = f"--protocol ppm --hops 2 --hop {hop} --rate 4000 --seconds 0.05 --json"
    options += " --set lifetime=20s --set replay_rate=20000"
    result = json.loads(run("pv-trafficgen", "run", *options.split()).stdout)
    assert result["protocol_counters"][counter] >= result["received"] > 0
    assert result["findings"] == {"undecided": 0, "on_path": 1, "off_path": 0}


def test_the_simulator_detects_a_skip_by_its_finding(tmp_path):
    def simulate(*options, seed=1):
        options = ["--protocol", "ppm", "--hops", 5, "--seconds", 0.5, "--seed", seed, *options]
        return run("pv-sim", *options).stdout

    def table(name):
        return list(csv.DictReader((tmp_path / "out" / f"{name}.csv").open()))

    skip = ["--fault", "skip,node=r2,from=0.2s", "--json"]
    result = json.loads(simulate(*skip, "--out", tmp_path / "out"))
    (fault,), (path,) = result["faults"], table("paths")
    assert (fault["stopped"], fault["blamed"], fault["false_blames"]) == (0, "r2/r3", 0)
    assert 0 < fault["succeeded"] <= 80 < fault["audited"] and fault["time_to_detection_s"] > 0
    assert (result["alarms"], result["false_alarms"]) == (1, 0)
    assert (path["finding"], path["suspect"]) == ("off_path", "r3")
    assert path["ppm.good_marks"] == path["delivered"]
    assert [row["ppm.off_path"] for row in table("nodes")] == [*"000001"]

    # The marks follow the seed, and too little patience raises false alarms.
    hasty = ["--set", "patience=1", "--arrivals", "constant", "--json"]
    assert simulate(*hasty) == simulate(*hasty)
    alarms = [json.loads(simulate(*hasty, seed=seed))["false_alarms"] for seed in (1, 2)]
    assert 0 < min(alarms) < max(alarms)


@pytest.mark.tools
def test_the_pages_simulation_and_sweep_give_rows_and_a_plot(tmp_path, monkeypatch):
    simulate, sweep = (block.splitlines()[0].replace("mine", "ppm") for block in excerpts("sh")[1:])
    run("pv-sim", *simulate.split()[1:], cwd=tmp_path)
    assert (tmp_path / "skip/paths.csv").read_text().endswith(',"off_path","r3"\n')

    (tmp_path / "patience.toml").write_text(excerpts("toml")[0].replace("mine", "ppm"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", replay_harness.ENV["PATH"])
    reproduce = importlib.import_module("pathval.reproduce.cli")  # matplotlib is slow to load
    assert reproduce.main([*sweep.split()[1:], "--repeats", "1"]) == 0
    assert (tmp_path / "results/latest/patience.pdf").stat().st_size > 0
    assert "false_alarms" in (tmp_path / "results/latest/patience.csv").read_text()
