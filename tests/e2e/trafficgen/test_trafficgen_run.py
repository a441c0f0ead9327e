# SPDX-License-Identifier: BSD-3-Clause
"""Tests pv-trafficgen run, against real nodes over memif and against devices that make mistakes.

pv-trafficgen ==west==> device ==east==> pv-trafficgen
"""

import csv
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from harness import (
    BUILD,
    PROTOCOLS,
    ROOT,
    SLOW,
    Lab,
    Record,
    edit,
    frame,
    pcap_bytes,
    refused,
    run,
)
from namespaces import EAL, wait_until
from scapy.layers.inet import IP
from scapy.layers.inet6 import IPv6

# A long lifetime of stamps, so that a busy machine loses no packet to their age.
PATIENT = ["--set", "lifetime=20s"]
BRIEF = ["--rate", 4000, "--seconds", 0.08]
COUNT = 320
# On one CPU the device does not poll while it is idle, which leaves room for other tests.
CPUS = sorted(os.sched_getaffinity(0))
CPU = CPUS[os.getpid() % len(CPUS)]
ONE_CPU = ["taskset", "-c", str(CPU)]


def own(protocol="epic-l3", hops=3):
    """Returns the options with which the generator starts a node of its own as the device."""
    settings = ["--set", "replay_rate=20000", "--set", "audit_records=4096", *PATIENT]
    if protocol.startswith("symphony"):
        settings += ["--set", "reassembly_timeout=1s"]
    return ["--protocol", protocol, "--hops", hops, *settings]


def looped(lab):
    """Returns the options for a port that gets back what it sends, as if through an idle device."""
    return ["--lab", lab.folder, "--port", "net_ring0"]


def generate(*options, status=0, **keywords):
    eal = EAL if "--lab" in options else []
    return run("pv-trafficgen", "run", *options, *eal, status=status, prefix=ONE_CPU, **keywords)


def result_of(*options, **keywords):
    result = json.loads(generate(*options, "--json", **keywords).stdout)
    parts = ["received", "lost", "lost_with_group", "injected_invalid"]
    assert result["sent"] == sum(result[part] for part in parts)
    return result


def mistakes(result):
    return {key: result[key] for key in ("wrong", "invalid_passed", "duplicated") if result[key]}


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    return Lab(tmp_path_factory.mktemp("lab"), "opt", 3, *PATIENT, "--mtu", 2000)


@pytest.fixture
def short_folder():
    """For sockets, whose paths pytest's own folders can make too long."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        yield Path(folder)


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_node_forwards_the_valid_packets_and_no_others(protocol):
    blind = protocol in ("opt-trace", "opt-retro")  # only the destination verifies
    hops = 2 if protocol in SLOW else 4
    hop = ["--hop", hops] if blind else []
    fewer = ["--rate", 150] if protocol in SLOW else []
    result = result_of(*own(protocol, hops), *hop, *BRIEF, *fewer, "--invalid", "30%")
    assert result["device"] == ("pv-destination" if blind else "pv-router")
    assert result["sent"] == (12 if fewer else COUNT)
    assert result["verified"] == result["received"] > 0 == result["lost"] == result["reordered"]
    assert sum(result["device_dropped"].values()) == result["injected_invalid"] > 0
    assert mistakes(result) == {}


@pytest.mark.parametrize("protocol, hop", [("symphony", 0), ("epic-l3", 3), ("opt-trace", 2)])
def test_the_device_may_be_any_hop(protocol, hop):
    result = result_of(*own(protocol), "--set", "skew=200ms", "--hop", hop, "--sessions", 5, *BRIEF)
    assert result["device"] == {0: "pv-source", 2: "pv-router", 3: "pv-destination"}[hop]
    assert result["verified"] == result["received"] == COUNT


def test_injected_faults_have_their_shares_and_are_no_loss():
    faults = ["--invalid", "10%", "--loss", 0.2, "--reorder", "5%"]
    result = result_of(*own(), "--rate", "10k", "--seconds", 0.4, "--flows", 7, *faults)
    assert result["sent"] + result["injected_loss"] == 4000
    assert result["injected_loss"] == pytest.approx(4000 * 0.2, rel=0.2)
    assert result["injected_invalid"] == pytest.approx(4000 * 0.8 * 0.1, rel=0.2)
    assert result["injected_reorder"] == pytest.approx(4000 * 0.8**2 * 0.05, rel=0.3)
    assert 0.6 * result["injected_reorder"] < result["reordered"] <= result["injected_reorder"]
    assert result["device_dropped"] == {"bad_proof": result["injected_invalid"]}
    assert result["lost"] == result["lost_with_group"] == 0


def test_a_lost_packet_takes_its_group_along_unless_routers_regroup():
    options = [*BRIEF, "--set", "flush_after=4ms", "--loss", "3%"]
    whole = result_of(*own("symphony"), *options)
    assert whole["received"] % 16 == 0 == whole["lost"]
    assert whole["lost_with_group"] > whole["injected_loss"] > 0
    regrouped = result_of(*own("symphony-pr"), *options)
    assert regrouped["verified"] == regrouped["sent"] == whole["sent"]


@pytest.mark.parametrize(
    "rate, group_size, header_len", [(1000, 1, 166), (13000, 4, 64), (61000, 16, 38.5)]
)
def test_groups_are_no_larger_than_a_source_fills_at_the_rate(
    tmp_path, rate, group_size, header_len
):
    lab = Lab(tmp_path, "symphony", 5, *PATIENT, "--sessions", 3)
    options = ["--plain", "--sessions", 3, "--rate", rate, "--seconds", 0.02, "--json"]
    done = generate(*looped(lab), *options)
    result = json.loads(done.stdout)
    assert (result["group_size"], result["mean_header_len"]) == (group_size, header_len)
    assert result["verified"] == result["sent"] and result["depends_on_pace"]
    assert "depend on the pace" in done.stderr


def test_each_session_carries_its_share(tmp_path):
    lab = Lab(tmp_path, "opt", 2, *PATIENT, "--sessions", 4)
    assert "--sessions 5'" in generate(*looped(lab), "--sessions", 5, status=1).stderr
    # The destination, which checks what comes back, forgets one of the four.
    file = tmp_path / "dst.sessions"
    stored = json.loads(file.read_text())
    del stored["sessions"][-1]
    file.write_text(json.dumps(stored))
    done = generate(*looped(lab), "--plain", "--sessions", 4, *BRIEF, "--json", status=1)
    result = json.loads(done.stdout)
    assert (result["verified"], result["wrong"]) == (COUNT * 3 // 4, COUNT // 4)


def test_a_trial_that_does_not_fit_the_memory_takes_rounds_on_two_cores():
    options = ["--rate", "16k", "--seconds", 0.5, "--memory", 1, "--cores", f"{CPU},{CPU}"]
    done = generate(*own(hops=8), *options, "--payload", 8000, "--json")
    result = json.loads(done.stdout)
    assert "--memory holds" in done.stderr and "sized for" not in done.stderr
    assert result["rounds"] >= 2 and result["cores"] == 2
    assert result["received"] == result["sent"] == 8000 and result["reordered"] == 0


@pytest.mark.parametrize("protocol, hops", [("epic-l0", 3), ("atomos-sas", 2)])
def test_without_a_rate_something_is_the_bottleneck(protocol, hops):
    result = result_of(*own(protocol, hops), "--seconds", 0.02)
    assert result["rate_pps"] is None and result["bottleneck"] in ("device", "generator")
    assert result["received"] == result["sent"] > 0


def test_testpmd_takes_the_routers_place():
    result = result_of(*own(), *BRIEF, "--plain", "--payload", 3000)
    assert (result["device"], result["device_dropped"]) == ("dpdk-testpmd", None)
    assert result["verified"] == COUNT


def test_the_search_closes_in_on_what_a_small_replay_filter_holds():
    options = ["--set", "replay_rate=1000", "--rate", "11k", "--seconds", 0.25, "--search"]
    result = result_of(*own(), *options)
    first, low, high = result["trials"][0], 0, 11000
    assert first["rate_pps"] == high and first["lost"] > 0 and first["bottleneck"] == "device"
    for trial in result["trials"][1:]:
        assert trial["rate_pps"] == (low + high) // 2
        if trial["bottleneck"] == "none":
            low = trial["rate_pps"]
        else:
            high = trial["rate_pps"]
    assert result["lossless_pps"] == result["rate_pps"] == low >= 0.99 * high - 1
    assert result["lost"] == 0 and result["bottleneck"] != "none"


def test_a_rate_that_no_core_reaches_is_the_generators_fault(lab):
    options = ["--plain", "--hop", 0, "--rate", "1000M", "--seconds", 0.001]
    assert result_of(*looped(lab), *options, "--payload", 46)["bottleneck"] == "generator"


def test_sizes_come_from_imix_or_a_capture(lab, tmp_path):
    options = [*looped(lab), "--plain", "--rate", 3000, "--seconds", 0.08]
    result = result_of(*options, "--payload", "imix")
    assert result["mean_payload"] == pytest.approx((7 * 46 + 4 * 576 + 1500) / 12, rel=1e-5)
    assert result["verified"] == 240

    packets = [IP(), IP() / bytes(180), IPv6() / bytes(860), IP() / bytes(5000)]
    records = [Record(frame(packet).data[:60]) for packet in packets] + [Record(bytes(60))]
    capture = tmp_path / "in.pcap"
    capture.write_bytes(pcap_bytes(records))
    done = generate(*options, "--sizes-of", capture, "--json")
    assert json.loads(done.stdout)["mean_payload"] == (46 + 200 + 900) / 3
    assert "leaving out 1 of its sizes" in done.stderr
    capture.write_bytes(pcap_bytes(records[3:]))
    assert "has no IP packet" in generate(*options, "--sizes-of", capture, status=1).stderr


def test_the_three_forms_agree_and_are_described(lab):
    options = [*looped(lab), "--plain", *BRIEF, "--payload", 500]
    result = result_of(*options)
    assert result["version"] == 1
    assert result["mpps"] * 1e6 * result["seconds"] == pytest.approx(COUNT, rel=1e-4)
    assert result["goodput_gbps"] == pytest.approx(result["mpps"] * 500 * 8e-3, rel=1e-4)
    frame_len = 500 + 14 + 2000 - lab.mtu
    assert result["throughput_gbps"] == pytest.approx(result["mpps"] * frame_len * 8e-3, rel=1e-4)
    latencies = [value for key, value in result.items() if key.startswith("latency")]
    assert len(latencies) == 6 and latencies == sorted(latencies) and latencies[0] > 0
    page = (ROOT / "docs/how-to/trafficgen.md").read_text()
    assert [key for key in result if f"`{key}`" not in page] == []
    flags = re.findall(r"--[a-z-]+", run("pv-trafficgen", "run", "--help").stdout)
    assert flags and [flag for flag in flags if flag not in page] == []

    (row,) = csv.DictReader(generate(*options, "--csv").stdout.splitlines())
    assert [*row] == [key for key in result if key != "trials"]
    assert (row["protocol"], row["received"], row["device"]) == ("opt", str(COUNT), "")

    done = generate(*options)
    assert re.search(rf"^received .* Mpps, {COUNT} packets", done.stdout, re.MULTILINE)
    assert re.search(r" s +sent +\d+ pps +returned +\d+ pps\n", done.stderr)


def test_a_device_that_only_forwards_is_caught(lab):
    done = generate(*looped(lab), *BRIEF, "--invalid", "20%", "--json", status=1)
    result = json.loads(done.stdout)
    assert result["invalid_passed"] == result["injected_invalid"] > 0
    assert (result["wrong"], result["verified"]) == (COUNT, 0)
    assert "invalid packets pass" in done.stderr


@pytest.mark.parametrize(
    "link, right_key",
    [(["--ipv6", "--vlan", 7], True), (["--encapsulation", "ethernet"], False)],
    ids=["right key", "wrong key"],
)
def test_the_proof_of_a_router_that_the_user_started_is_checked(short_folder, link, right_key):
    lab = Lab(short_folder / "lab", "opt-trace", 2, *PATIENT, *link)
    copy = Path(shutil.copytree(lab.folder, short_folder / "device"))
    memif = f"net_memif{{0}},id={{0}},role={{1}},socket={short_folder}/memif,socket-abstract=no"

    def rewire(contents):
        contents["control_socket"] = "control"
        for i, port in enumerate(contents["ports"]):
            port["device"] = memif.format(i, "server") + f",mac=02:70:76:00:0{i + 1}:0{2 - i}"

    edit(copy / "r1.yaml", rewire)
    if not right_key:
        (copy / "r1.key").unlink()
        key = run("pvctl", "keygen", copy / "r1.key").stdout.strip()
        edit(copy / "network.yaml", lambda contents: contents["nodes"][1].update(public_key=key))
    ports = [word for i in range(2) for word in ("--port", memif.format(i, "client"))]
    command = [BUILD / "pv-router", "-c", copy / "r1.yaml", *EAL]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as router:
        try:
            assert any("is running" in line for line in router.stderr)
            done = generate("--lab", lab.folder, *ports, *BRIEF, "--json", status=1 - right_key)
        finally:
            router.kill()
    result = json.loads(done.stdout)
    assert result["received"] == result["verified" if right_key else "wrong"] == COUNT
    assert ("drops them as bad_" in done.stderr) != right_key


# Sends frames back where they came from, and mistreats every tenth of the run's packets.
FAULTY = """
import socket, sys
wire = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, 0)
wire.bind(("far", 0x0800))
print("ready", flush=True)
while frame := wire.recv(2000):
    number = int.from_bytes(frame[-14:-10], "big")
    faults = {"lost": [], "duplicated": [frame, frame], "wrong": [frame[:-1] + b"x"]}
    for out in faults[sys.argv[1]] if number % 10 == 3 else [frame]:
        wire.send(out)
"""


@pytest.mark.parametrize("fault", ["lost", "duplicated", "wrong"])
def test_loss_duplicates_and_altered_payloads_are_counted(sandbox, tmp_path, fault):
    lab = Lab(tmp_path, "epic-l0", 2, *PATIENT, "--mtu", 1500)
    sandbox.shell("ip link add near up type veth peer name far && ip link set far up")
    assert sandbox.start(sys.executable, "-c", FAULTY, fault).stdout.readline() == "ready\n"
    options = ["--plain", "--rate", 1000, "--seconds", 0.05, "--payload", 46, "--json"]
    ports = ["--lab", lab.folder, "--port", "net_af_packet0,iface=near"]
    status = 0 if fault == "lost" else 1
    output = sandbox.run(*ONE_CPU, "pv-trafficgen", "run", *ports, *options, *EAL, status=status)
    result = json.loads(output.splitlines()[0])
    if fault == "duplicated":
        assert [*mistakes(result)] == [fault]
    elif fault == "wrong":
        assert mistakes(result) == {fault: 5} and result["verified"] == 45
    else:
        assert (result["lost"], result["loss"], result["bottleneck"]) == (5, 0.1, "device")


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] == "Z"
    except (FileNotFoundError, ProcessLookupError):
        return True


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL], ids=lambda number: number.name)
def test_nothing_is_left_behind(short_folder, ending):
    options = [*own(), "--rate", 100, "--seconds", 50, "--json"]
    generator = subprocess.Popen(
        [*ONE_CPU, BUILD / "pv-trafficgen", "run", *map(str, options)],
        env={**os.environ, "TMPDIR": str(short_folder)},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )
    assert any("returned" in line for line in generator.stderr)
    children = Path(f"/proc/{generator.pid}/task/{generator.pid}/children").read_text().split()
    assert len(children) == 2 and len(list(short_folder.iterdir())) == 1
    generator.send_signal(ending)
    output = generator.communicate(timeout=60)[0]
    wait_until(lambda: all(map(has_ended, children)))
    assert list(short_folder.iterdir()) == []
    if ending == signal.SIGINT:
        result = json.loads(output)
        assert generator.returncode == 0 and 0 < result["received"] == result["sent"] < 5000


def test_a_device_that_does_not_start_is_explained():
    assert "cores: CPU 1023" in generate(*own(), "--set", "cores=1023", status=1).stderr
    command = ["run", *own(), "--plain"]
    done = run("pv-trafficgen", *command, env={**os.environ, "PATH": "/nowhere"}, status=1)
    assert "cannot run dpdk-testpmd" in done.stderr


@pytest.mark.parametrize(
    "line, words",
    [
        ("--rate 0", "--rate: '0' is not from 1 to 1000M"),
        ("--rate 5G", "write it like 200k"),
        ("--seconds 0", "--seconds"),
        ("--payload 45", "from 46 to"),
        ("--payload 8833", "--payload: this path carries at most 8832 bytes"),
        ("--payload imix --mtu 1500", "raise the lab's --mtu"),
        ("--payload 100 --sizes-of x", "leave one out"),
        ("--loss 5", "write it like 1% or 0.01"),
        ("--reorder 51%", "from 0 to 50%"),
        ("--flows 0", "from 1 to 16384"),
        (f"--flows 1 --cores {CPUS[0]},{CPUS[0]}", "give at least 2"),
        ("--cores 1023", "CPU 1023 is not among"),
        ("--hop 9", "give 0 to 8"),
        ("--hop 0 --invalid 1%", "choose another --hop"),
        ("--protocol opt-trace --invalid 1%", "with --hop 8"),
        ("--plain --invalid 1%", "checks nothing"),
        ("--json --csv", "leave one out"),
        ("--port net_ring0", "--lab and --port go together"),
        ("--lab x --port net_ring0", "--lab has its own path"),
        ("-- --no-huge", "add --lab and --port"),
    ],
)
def test_impossible_options_are_refused(line, words):
    path = ["--protocol", "epic-l3", "--hops", 8]
    assert words in refused("pv-trafficgen", "run", *path, *line.split(), status=2)
