# SPDX-License-Identifier: BSD-3-Clause
"""Tests how a node starts DPDK: its arguments, its CPUs, and how long its workers sleep."""

import os
from pathlib import Path

import pytest
from harness import edit, pcap_bytes, preloading, refused, run, udp_frames
from kept import Clock
from namespaces import EAL, set_devices, start_node, stop_node, wait_until

CPUS = sorted(os.sched_getaffinity(0))


@pytest.fixture
def rings(lab):
    set_devices(lab, "r1", "net_ring0", "net_ring1")
    return lab


@pytest.mark.parametrize(
    "given",
    [
        "--no-pci --no-huge -m 600 --no-shconf --no-telemetry --file-prefix mine",
        f"-m600 --file-prefix=mine -l {CPUS[0]} --log-level=info",
    ],
)
def test_options_that_pathval_also_sets_may_be_given_on_captures(lab, given):
    capture = lab.folder / "in.pcap"
    capture.write_bytes(pcap_bytes(udp_frames(3)))
    files = ["-c", lab.file("src"), "--read", capture, "--write", lab.folder / "out.pcap"]
    output = run("pv-source", *files, "--", *given.split()).stdout
    assert output.startswith("src: received 3, forwarded 3,")


def test_the_users_file_prefix_wins(sandbox, rings):
    eal = ["--", "--no-pci", "--no-huge", "-m", 512, "--file-prefix", "mine"]
    node = start_node(sandbox, rings, "router", "r1", eal=eal, env={"RUNTIME_DIRECTORY": "/run"})
    assert sandbox.shell("ls /run/dpdk") == "mine\n"
    stop_node(node)


def test_a_wrong_argument_gets_one_message_and_leaves_no_file(sandbox, rings):
    stats = rings.folder / "stats" / "r1.json"
    stats.parent.mkdir()
    arguments = ["-c", rings.file("r1"), "--stats", stats, *EAL, "--nonsense"]
    message = refused("pv-router", *arguments, prefix=sandbox.prefix)
    assert "check the arguments after --" in message
    assert list(stats.parent.iterdir()) == []


@pytest.mark.skipif(len(CPUS) < 2, reason="it needs a CPU outside the process's affinity")
def test_a_worker_takes_a_cpu_outside_the_inherited_affinity(sandbox, rings):
    """With isolcpus, the workers' CPUs are outside the affinity that a process inherits."""
    edit(rings.file("r1"), lambda contents: contents.update(cores=CPUS[-1]))
    node = sandbox.start("taskset", "-c", CPUS[0], "pv-router", "-c", rings.file("r1"), *EAL)
    assert "is running on" in node.stderr.readline()
    sandbox.run("pvctl", "status", rings.file("r1"))  # the controller has started once it answers
    threads = {
        (task / "comm").read_text().strip(): int(task.name)
        for task in Path(f"/proc/{node.pid}/task").iterdir()
    }
    assert os.sched_getaffinity(threads["pv-controller"]) == {CPUS[0]}
    wait_until(lambda: os.sched_getaffinity(node.pid) == {CPUS[-1]})
    stop_node(node)


@pytest.mark.parametrize(
    "east, longest_ns",
    [("net_af_packet1,iface=two,framecnt=64", 1_000_000), ("net_ring1", 2048 * 25)],
)
def test_a_worker_sleeps_no_longer_than_its_fastest_port_allows(sandbox, lab, east, longest_ns):
    sandbox.shell("ip link add name one mtu 9000 type veth peer name two mtu 9000")
    set_devices(lab, "r1", "net_af_packet0,iface=one,framecnt=64", east)
    sleeps = lab.folder / "sleeps"
    sleeps.write_text("0\n")
    env = preloading(Clock(lab.folder).library, CLOCK_SLEEPS=sleeps)
    node = start_node(sandbox, lab, "router", "r1", env=env)
    wait_until(lambda: int(sleeps.read_text().split()[-1]) >= longest_ns)
    stop_node(node)
    assert int(sleeps.read_text().split()[-1]) == longest_ns
