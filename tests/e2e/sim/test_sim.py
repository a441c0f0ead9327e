# SPDX-License-Identifier: BSD-3-Clause
"""Tests pv-sim's links, its tables, and that a seed repeats a run."""

import json
import os
import pty
import signal
import subprocess
from pathlib import Path

import manual
import pytest
from harness import BUILD, PROTOCOLS, ROOT, SLOW, refused, run
from namespaces import wait_until
from sim_harness import simulate, table, two_routes

SITES = ROOT / "configs/topologies/three-sites.yaml"
FILES = {"run.json", "packets.csv", "paths.csv", "nodes.csv", "faults.csv", "log.csv"}
STEADY = "--hops 2 --seconds 1 --arrivals constant"
EVERYTHING = (
    "--seconds 3 --sizes imix --link loss=1%,jitter=1ms,reorder=1%,rate=10M "
    "--fault alter,node=r2,share=10% --fault replay,node=r1,share=10% --fault skip,share=10%"
)


def order_of_arrival(folder):
    return [int(row["packet"]) for row in table(folder, "packets")]


def test_a_packet_takes_its_links_delay_and_its_own_length_at_their_rate():
    summary = simulate(f"{STEADY} --rate 100 --link delay=7ms,rate=8M --set probe_interval=off")
    # IPv4 and UDP add 28 bytes, and Ethernet 38. A byte takes a microsecond.
    on_wire_ms = (1000 + summary["header_bytes"] + 28 + 38) / 1000
    assert summary["latency_ms"]["max"] == pytest.approx(2 * (7 + on_wire_ms))
    assert summary["delivered"] == 100 and summary["goodput_bps"] == 800_000
    assert summary["overhead"] == pytest.approx(summary["header_bytes"] / 1000)


def test_a_full_link_queues_and_then_drops():
    summary = simulate(f"{STEADY} --rate 2000 --link rate=8M,queue=20ms")
    assert set(summary["dropped"]) == {"link_queue"}
    assert 0.8 * 8e6 < summary["goodput_bps"] < 8e6
    assert 20 < summary["latency_ms"]["max"] < 20 + 2 * 3


def test_a_slow_link_has_room_for_probes_and_bounds_the_goodput():
    assert not simulate("--hops 2 --seconds 10 --rate 5 --sizes 100 --link rate=64k")["dropped"]
    assert 0.7e6 < simulate(f"{STEADY} --link rate=1M,queue=3s")["goodput_bps"] < 1e6


def test_every_packet_of_a_long_path_is_confirmed(tmp_path):
    options = "--hops 2 --seconds 3 --link delay=700ms --set probe_interval=off --out"
    summary = simulate(f"--set lifetime=3s {options}", tmp_path, protocol="epic-l3")
    assert int(table(tmp_path, "paths")[0]["confirmed"]) == summary["sent"]


def test_an_edited_file_makes_another_run(tmp_path):
    file = two_routes(tmp_path)
    first = simulate("--seconds 0.01 --topology", file)
    file.write_text(file.read_text().replace("to: b,", "to: b, protocol: icing,"))
    second = simulate("--seconds 0.01 --topology", file)
    assert second["settings"] == first["settings"] and second["run"] != first["run"]
    assert "--protocol has no effect" in second["notes"][0]


def test_a_lossy_link_raises_false_alarms_and_a_sound_one_none():
    lossy = simulate("--hops 2 --seconds 3 --link between=r1/dst,loss=20%")
    assert lossy["dropped"]["link_loss"] == pytest.approx(0.2 * lossy["sent"], rel=0.15)
    assert lossy["false_alarms"] == lossy["alarms"] > 0
    assert simulate("--hops 2 --seconds 3")["alarms"] == 0


def test_jitter_keeps_the_order_and_reordering_does_not(tmp_path):
    jittery = simulate(f"{STEADY} --link jitter=5ms --out", tmp_path)
    assert jittery["latency_ms"]["max"] - jittery["latency_ms"]["p50"] > 1
    assert order_of_arrival(tmp_path) == list(range(1, 1001))
    simulate(f"{STEADY} --link delay=5ms,reorder=5% --out", tmp_path)
    arrived = order_of_arrival(tmp_path)
    assert arrived != sorted(arrived) == list(range(1, 1001))


def test_symphonys_header_follows_the_pace():
    slow = simulate(f"{STEADY} --rate 100", protocol="symphony")
    fast = simulate(f"{STEADY} --rate 200000 --seconds 0.02", protocol="symphony")
    assert fast["header_bytes"] < slow["header_bytes"] / 2


def test_a_seed_gives_the_same_bytes_again_and_faults_leave_the_traffic_alone(tmp_path):
    def files(name, options):
        simulate(options, "--topology", SITES, "--out", tmp_path / name)
        return {file.name: file.read_bytes() for file in (tmp_path / name).iterdir()}

    def traffic(name):
        rows = table(tmp_path / name, "packets")
        return {(row["packet"], row["sent_s"], row["bytes"], row["path"]) for row in rows}

    first = files("first", f"{EVERYTHING} --seed 5")
    assert set(first) == FILES
    assert files("again", f"{EVERYTHING} --seed 5") == first
    files("other", f"{EVERYTHING} --seed 6")
    files("calm", "--seconds 3 --sizes imix --seed 5")
    assert traffic("calm") == traffic("first") != traffic("other")
    # A set-up that must be repeated waits for as long as the nodes' own generator says.
    lossy = "--seconds 0.1 --link loss=60% --set probe_interval=off"
    assert files("lossy", lossy) == files("lossy-again", lossy)


@pytest.mark.tools
def test_pandas_reads_the_tables_and_they_agree_with_the_summary(tmp_path):
    import pandas  # it is slow to load, and no other test needs it

    summary = simulate(EVERYTHING, "--topology", SITES, "--seed", 9, "--out", tmp_path)
    assert json.loads((tmp_path / "run.json").read_text()) == summary
    assert summary["settings"]["link"] == ["loss=1%,jitter=1ms,reorder=1%,rate=10M"]
    tables = {file.stem: pandas.read_csv(file) for file in tmp_path.glob("*.csv")}
    for rows in tables.values():
        assert set(zip(rows.run, rows.seed, strict=True)) == {(summary["run"], 9)}
    packets, paths, nodes, faults = (tables[n] for n in ("packets", "paths", "nodes", "faults"))
    own = packets[~packets["copy"]]
    assert own.outcome.value_counts().to_dict() == {
        "delivered": summary["delivered"],
        **summary["dropped"],
    }
    assert own.groupby("path").size().tolist() == paths.sent.tolist()
    assert own.header_bytes.mean() == pytest.approx(summary["header_bytes"])
    delivered = own[own.outcome == "delivered"]
    assert delivered.latency_ms.mean() == pytest.approx(summary["latency_ms"]["mean"])
    assert delivered.latency_ms.median() == pytest.approx(summary["latency_ms"]["p50"], rel=0.01)
    assert nodes.delivered.sum() == (packets.outcome == "delivered").sum()
    for fault in faults.itertuples():
        assert fault.attacked == (packets.faults & (1 << fault.fault - 1) != 0).sum() > 0
    assert faults.detection_rate.tolist() == [1, 1, 1]

    # The manual describes every field and column.
    described = set(manual.spans(manual.text_of("simulator-results.md")))
    columns = {name for rows in tables.values() for name in rows if "." not in name}
    assert {name for name in columns | set(summary) if not name.startswith("dropped_")} <= described


@pytest.mark.sweep
def test_every_protocol_delivers_everything_across_a_change_of_keys():
    for protocol in PROTOCOLS:
        options = "--hops 2 --seconds 11 --set epoch_length=10s --set probe_timeout=3s"
        options += " --set probe_interval=1s --rate"
        summary = simulate(options, 1 if protocol in SLOW else 50, protocol=protocol)
        assert summary["delivered"] == summary["sent"] > 0, protocol
        assert summary["alarms"] == 0, protocol


@pytest.mark.sweep
def test_published_topologies_need_no_further_options():
    folder = os.environ.get("PATHVAL_TEST_TOPOLOGIES")
    for file in [SITES, *(Path(folder).glob("*ml") if folder else [])]:
        summary = simulate("--seconds 1 --seed 1 --topology", file, protocol="epic-l3")
        assert summary["nodes"] > 4 and summary["delivered"] == summary["sent"] > 0, file


def test_a_terminal_shows_progress_and_an_interrupt_leaves_earlier_results(tmp_path):
    simulate(f"{STEADY} --out", tmp_path)
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    terminal, inner = pty.openpty()
    command = f"{BUILD}/pv-sim --hops 2 --protocol opt --seconds 100000 --out".split()
    child = subprocess.Popen([*command, tmp_path], stderr=inner)
    os.close(inner)
    wait_until(lambda: b"sending    [" in os.read(terminal, 4096))
    child.send_signal(signal.SIGINT)
    assert child.wait(60) == -signal.SIGINT
    os.close(terminal)
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


def test_what_would_mislead_is_said():
    done = run("pv-sim", *f"{STEADY} --protocol opt --mtu 1000 --fault drop".split())
    assert "Some packets have 1000 bytes, but a path carries only" in done.stderr
    assert "a larger --mtu lets them pass" in done.stderr
    assert "fault 1, drop, has met no packet" in done.stderr
    done = run("pv-sim", "--hops", 2, "--protocol", "opt", "--seconds", 0.01, "--sizes", 65535)
    assert "no --mtu is large enough" in done.stderr
    message = refused("pv-sim", *f"{STEADY} --protocol opt --link loss=100%".split())
    assert "no path has come up; the path 'main' of src" in message


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ("--protocol opt", 2, "either --topology, or --hops"),
        ("--hops 2 --protocol opt --seconds nan", 2, "--seconds: 'nan' is not a number"),
        ("--hops 2 --protocol opt --out /dev/null/x", 1, "--out: /dev/null/x: cannot make"),
    ],
)
def test_bad_options_are_refused(options, status, message):
    assert message in refused("pv-sim", *options.split(), status=status)
