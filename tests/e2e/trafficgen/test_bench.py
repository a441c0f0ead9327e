# SPDX-License-Identifier: BSD-3-Clause
"""Tests what pv-trafficgen bench counts and what it refuses. No test judges a time."""

import csv
import json
import os
import statistics
import subprocess

import pytest
from harness import BUILD, PROTOCOLS, SLOW, refused, run

PATH = "bench --protocol epic-l3 --hops 8 --json"
UNTIMED = f"{PATH} --role router --payload 1000"
ROUTER = f"{UNTIMED} --seconds 0.02"
SETUP = f"{PATH} --role setup --seconds 0.01"
# A count with a configured rate needs no trial run, and the filter is small.
SMALL = f"{UNTIMED} --hops 2 --payload 100 --sessions 4 --set replay_rate=100000"
BLIND = ["opt-trace", "opt-retro"]
CORES = min(2, len(os.sched_getaffinity(0)))


def measure(line, *options, **keywords):
    result = json.loads(run("pv-trafficgen", *line.split(), *options, **keywords).stdout)
    dropped = sum(result["dropped"].values())
    assert result["lost"] + result["accepted"] + dropped == result["packets"] > 0
    return result


def bench(*options, **keywords):
    return measure(ROUTER, *options, **keywords)


def small(packets, *options):
    return measure(SMALL, "--packets", packets, *options)


@pytest.mark.parametrize("role", ["source", "router", "destination"])
@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_the_benchmark_has_all_its_packets_accepted(protocol, role):
    result = bench("--protocol", protocol, "--role", role, "--hops", 3, "--set", "replay=off")
    assert result["accepted"] == result["packets"] > 0
    assert result["ns_per_packet"] >= result["best_ns_per_packet"] > 0
    assert (result["sessions"], result["replay_rate"]) == (16 if protocol in SLOW else 256, 0)
    assert ("precomputed_ns_per_packet" in result) == (protocol == "atomos")


@pytest.mark.parametrize("role", ["source", "router", "destination"])
@pytest.mark.parametrize("protocol", ["symphony", "symphony-pr", "atomos"])
def test_the_benchmark_gets_held_packets_back_on_ring_ports_too(protocol, role):
    options = ["--protocol", protocol, "--role", role, "--hops", 3, "--set", "replay=off"]
    result = bench(*options, "--io", "ring", "--interleave", 8)
    assert result["accepted"] == result["packets"] > 0


@pytest.mark.parametrize("role", ["source", "router", "destination"])
def test_the_benchmark_on_ring_ports_with_replay_suppression(role):
    result = bench("--role", role, "--io", "ring")
    assert result["packets"] - 2 <= result["accepted"] <= result["packets"]
    assert result["io"] == "ring" and result["replay_rate"] > 0


def test_a_benchmark_whose_packets_are_dropped_fails():
    line = [*ROUTER.split(), "--set", "replay_rate=1000"]
    done = run("pv-trafficgen", *line, status=1)
    assert json.loads(done.stdout)["dropped"]["replay_full"] > 0
    assert "dropped as replay_full" in done.stderr


def test_the_result_says_what_was_run():
    result = small(1500, "--hops", 8, "--burst", 7)
    expected = {"packets": 2048, "burst": 7, "cores": 1, "header_len": 140, "mean_header_len": 140}
    expected |= {"replay_rate": 100000, "loss_percent": 0, "invalid_percent": 0, "invalid": 0}
    assert {name: result[name] for name in expected} == expected
    assert result["mpps"] * result["ns_per_packet"] == pytest.approx(1000)
    assert result["cpu"] and result["sha_backend"] and result["memory_bytes"] > 1 << 20
    assert "baselines" not in result
    assert small(1, "--hops", 8, "--protocol", "symphony")["mean_header_len"] == 41.5


@pytest.mark.parametrize(
    "options", ["--role source", "--role router --io ring", "--role destination --reorder 100"]
)
def test_mixed_sizes(options):
    result = small(
        3072, "--protocol", "symphony", "--hops", 8, "--payload", "imix", *options.split()
    )
    mean = (7 * 46 + 4 * 576 + 1500) / 12
    assert (result["sizes"], result["payload"], result["accepted"]) == ("imix", 1500, 3072)
    assert result["mean_payload"] == pytest.approx(mean)
    assert result["overhead"] == pytest.approx(41.5 / mean)
    assert result["goodput_gbps"] == pytest.approx(result["mpps"] * mean * 8 / 1000)
    # A shuffle of 16 leaves the packet at place i where it is with a probability of 1 / i.
    moved = 1 - sum(1 / i for i in range(1, 17)) / 16 if "reorder" in options else 0
    assert result["reordered"] / 3072 == pytest.approx(moved, abs=0.03)


def test_repetitions_give_a_median_with_its_interval():
    result = small(1, "--repeat", 9, "--loss", 20, "--payload", "480,1400")
    samples = result["samples"]
    times = sorted(sample["ns_per_packet"] for sample in samples)
    assert result["median_ns_per_packet"] == statistics.median(times)
    assert result["median_interval_ns"] == [times[1], times[7]]
    assert result["lost"] == sum(sample["lost"] for sample in samples)
    assert len({sample["lost"] for sample in samples}) > 1
    assert (result["packets"], result["mean_payload"]) == (9 * 1024, 940)
    assert small(1, "--repeat", 5)["median_interval_ns"] is None


def test_the_table_has_each_sample_and_the_subtasks_that_the_manual_names():
    line = [*SMALL.replace("--json", "--csv").split(), "--packets", 1, "--hops", 5, "--hop", 4]
    done = run("pv-trafficgen", *line, "--repeat", 2, "--invalid", 50, "--subtasks")
    rows = list(csv.DictReader(done.stdout.splitlines()))
    assert {(row["hop"], row["set"]) for row in rows} == {("4", "replay_rate=100000")}
    assert [row["row"] for row in rows[:3]] == ["sample", "sample", "subtask"]
    assert all(row["dropped_bad_proof"] == row["invalid"] != "" for row in rows[:2])
    steps = ["other", "aes-prf-1", "aes-prf-2", "aes-mac-1", "aes-mac-2"]
    assert [(row["stage"], row["name"]) for row in rows[2:]] == [
        ("pipeline", "other"),
        *(("validate", step) for step in steps),
        ("replay-filter", "other"),
        ("update", "other"),
    ]


@pytest.mark.parametrize("cold", [[], ["--cold"]])
def test_only_a_cold_node_hashes_a_known_path_again(cold):
    result = small(2, "--protocol", "icing", "--sessions", 1, "--subtasks", *cold)
    hashes = [row["name"] for row in result["subtasks"] if row["name"].startswith("sha256")]
    assert hashes == ["sha256-1", "sha256-2"][: 1 + len(cold)]


def test_no_validation_carries_the_same_traffic_with_only_the_common_header():
    result = small(1, "--protocol", "no-validation")
    assert result["replay_rate"] == 0
    assert (result["mean_header_len"], result["accepted"]) == (8, 1024)


@pytest.mark.parametrize("io", ["memory", "ring"])
def test_groups_form_across_short_bursts(io):
    result = small(1, "--protocol", "symphony", "--burst", 3, "--io", io)
    assert result["accepted"] == result["packets"]


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_just_the_packets_with_broken_proofs_are_dropped(protocol):
    role = "destination" if protocol in BLIND else "router"
    result = small(1, "--protocol", protocol, "--role", role, "--invalid", 50)
    reason = {"epic-l0": "bad_path", "opt-trace": "bad_end_proof"}.get(protocol, "bad_proof")
    assert result["dropped"] == {reason: result["invalid"]}
    assert 0.2 < result["invalid"] / result["packets"] < 0.8


def test_no_packet_gets_through_if_all_are_invalid():
    result = small(1, "--protocol", "icing", "--io", "ring", "--invalid", 100)
    assert result["dropped"] == {"bad_proof": result["packets"]}


@pytest.mark.parametrize(
    "options, survive",
    [
        ("--protocol opt", 0.95),
        ("--protocol symphony", 0.95**16),
        ("--protocol symphony --io ring --interleave 8", 0.95**16),
        ("--protocol symphony --set group_size=4", 0.95**4),
        ("--protocol symphony-pr", 0.95),
        ("--protocol symphony-pr --io ring", 0.95),
        ("--protocol symphony-pr --role destination", 0.95),
    ],
)
def test_what_survives_loss(options, survive):
    result = small(16000, "--loss", "5%", *options.split())
    assert result["lost"] / result["packets"] == pytest.approx(0.05, abs=0.01)
    assert result["accepted"] / result["packets"] == pytest.approx(survive, abs=0.04)
    assert set(result["dropped"]) - {"replayed"} <= {"group_incomplete"}


def test_a_count_of_packets_runs_at_the_configured_rate_across_epochs():
    """A faster clock would fill the filter, and a slower one outlast the sessions' keys."""
    result = small(100000, "--set", "replay_rate=10000", "--set", "epoch_length=1s")
    assert result["packets"] == 98 * 1024 and result["accepted"] >= result["packets"] - 2


@pytest.mark.parametrize(
    "options", ["--role router", "--role source", "--io ring", "--protocol symphony-pr --loss 5"]
)
def test_cores_share_a_node_and_send_no_packet_twice(options):
    result = small(8192, "--cores", CORES, *options.split())
    assert (result["cores"], result["packets"]) == (CORES, 8192)
    assert result["accepted"] + result["lost"] >= 8192 - 16


@pytest.mark.parametrize("protocol", ["epic-l3", "opt-retro", "icing", "symphony-pr", "atomos"])
def test_set_up_in_band(tmp_path, protocol):
    env = {**os.environ, "TMPDIR": str(tmp_path)}
    line = [*SETUP.split(), "--protocol", protocol, "--hops", 3]
    result = json.loads(run("pv-trafficgen", *line, env=env).stdout)
    parts = result["source_ns"] + 2 * result["router_ns"] + result["destination_ns"]
    assert result["setups"] > 0 and result["ns_per_setup"] == pytest.approx(parts)
    assert result["request_bytes"] > 64 and result["reply_bytes"] > 64
    assert list(tmp_path.iterdir()) == []


def runs(variable, backend):
    command = [BUILD / "pv-trafficgen", *SMALL.split(), "--packets", "1"]
    env = {**os.environ, variable: backend}
    return subprocess.run(command, env=env, capture_output=True).returncode == 0


@pytest.mark.parametrize(
    "options, hashes",
    [
        ("--protocol opt --io ring --payload 1000", False),
        ("--protocol opt --role source --payload 64", True),
        ("--protocol epic-l2 --role destination --payload 0", False),
    ],
)
def test_baselines(options, hashes):
    line = [*SMALL.split(), *options.split(), "--set", "replay=off", "--seconds", "0.004"]
    done = run("pv-trafficgen", *line, "--baselines")
    nodes = ["no-validation", "burst-1"]
    nodes += [
        f"aes-{name}"
        for name in ["vaes512", "vaes", "aesni", "armv8", "portable"]
        if runs("PATHVAL_AES", name)
    ]
    for name in ["mixed", "shani", "avx512", "avx2", "armv8", "portable"] if hashes else []:
        nodes += [f"sha-{name}"] if runs("PATHVAL_SHA", name) else []
    libraries = ["pathval", "openssl"]
    libraries += [] if "ipsec-mb is left out" in done.stderr else ["ipsec-mb"]
    expected = [("node", name) for name in nodes]
    for kind in ["mac-short", "mac-payload", "hash-payload"]:
        expected += [(kind, name) for name in libraries]
    assert [(row["kind"], row["name"]) for row in json.loads(done.stdout)["baselines"]] == expected


def test_the_results_for_people():
    line = [*SMALL.replace("--json", "").split(), "--set", "replay=off", "--seconds", "0.004"]
    text = run("pv-trafficgen", *line, "--loss", 10, "--invalid", 10, "--baselines").stdout
    for words in ["Mpps on one core", "lost on the link", "dropped as bad_proof", "no-validation"]:
        assert words in text
    assert "at each router" in run("pv-trafficgen", *SETUP.replace("--json", "").split()).stdout


@pytest.mark.parametrize(
    "line, words",
    [
        (f"{PATH} --role router", "--payload is missing"),
        (f"{ROUTER} --role judge", "destination and setup"),
        (f"{ROUTER} --hops 1", "has no router"),
        (f"{ROUTER} --payload 8833", "at most 8832 bytes"),
        (f"{ROUTER} --payload 100,,200", "a list of those"),
        (f"{ROUTER} --hop 8", "at hops 1 to 7"),
        (f"{ROUTER} --cold --io ring", "leave out --io ring"),
        (f"{ROUTER} --seconds 0", "--seconds"),
        (f"{ROUTER} --io tape", "neither ring nor memory"),
        (f"{ROUTER} --interleave 65", "from 1 to 64"),
        (f"{ROUTER} --burst 33", "from 1 to 32"),
        (f"{ROUTER} --loss 100", "from 0 to 99"),
        (f"{ROUTER} --loss nan", "from 0 to 99"),
        (f"{ROUTER} --loss 5%%", "from 0 to 99"),
        (f"{ROUTER} --invalid 100.5", "from 0 to 100"),
        (f"{ROUTER} --role source --loss 1", "--loss: no link leads to a source"),
        (f"{ROUTER} --protocol opt-trace --invalid 1", "give --role destination"),
        (f"{ROUTER} --packets 5", "give only one"),
        (f"{SMALL} --packets 1000000000000 --set epoch_length=1s", "raise epoch_length"),
        (f"{SETUP} --burst 1", "--burst: --role setup sends no traffic"),
    ],
)
def test_wrong_usage(line, words):
    assert words in refused("pv-trafficgen", *line.split(), status=2)


def test_more_cores_than_the_process_may_use_are_refused():
    one = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
    line = [*ROUTER.split(), "--cores", 2]
    assert "may use only 1" in refused("pv-trafficgen", *line, status=2, prefix=one)
