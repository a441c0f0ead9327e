# SPDX-License-Identifier: BSD-3-Clause
"""Tests a source whose LAN is a multi-queue interface under AF_XDP, and whose link is jumbo."""

import os
import sys
from pathlib import Path

import pytest
from harness import Network, edit
from namespaces import (
    EAL,
    LAB,
    RIGHT,
    kill_in_netlab,
    netlab_files,
    ping,
    start_node,
    stop_node,
    transfer,
    wait_until,
    widen_lan,
)

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="AF_XDP needs real root")

CPUS = sorted(os.sched_getaffinity(0))
LARGE_HEAP = [word.replace("512", "1024") for word in EAL]

ECHO = """
import socket
server = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
server.bind(("", 5004))
print("ready", flush=True)
while True:
    server.sendto(*server.recvfrom(99))
"""
FLOWS = """
import socket, sys
for port in range(20000, 20400):
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as flow:
        flow.settimeout(30)
        flow.bind(("", port))
        flow.sendto(b"%d" % port, (sys.argv[1], 5004))
        assert flow.recv(99) == b"%d" % port
"""


def rewire(sandbox, rx, tx, arguments="", mtu=1500, **settings):
    """Starts a netlab, kills its source, and gives it a LAN on AF_XDP with rx and tx queues."""

    def change(contents):
        contents["ports"][0]["device"] = f"net_af_xdp0,iface=pv-west{arguments}"
        contents.update(settings)

    sandbox.netlab("up", "--protocol", "epic-l3", "--hops", 1)
    kill_in_netlab(sandbox, "src")
    edit(netlab_files(sandbox).file("src"), change)
    sandbox.shell(f"""set -e; ip -n pv-left link delete eth0
        ip -n pv-src link add pv-west up mtu {mtu} numrxqueues {rx} numtxqueues {tx} type veth \\
            peer eth0 netns pv-left mtu {mtu} numrxqueues {max(rx, tx)} numtxqueues {rx}
        ip netns exec pv-left sh -ec 'ip link set eth0 up
            ip address add 192.0.2.2/24 dev eth0; ip route add default via 192.0.2.1'""")


def start(sandbox):
    lab = Network(Path(LAB))
    return start_node(sandbox, lab, "source", "src", eal=LARGE_HEAP, netns="pv-src")


@pytest.mark.parametrize("rx, tx, workers", [(4, 4, 1), (5, 5, 2), (4, 1, 2), (1, 1, 2)])
def test_flows_arrive_on_every_queue(sandbox, rx, tx, workers):
    rewire(sandbox, rx, tx, cores=[CPUS[0], CPUS[-1]][:workers])
    node = start(sandbox)
    lan, link = sandbox.ask("status", "src")["ports"]
    assert (lan["queues"], lan["hands_off"], link["mtu"]) == (rx, rx < workers, 9000)
    wait_until(lambda: sandbox.answers("pv-left", RIGHT[0]))
    assert sandbox.start(sys.executable, "-c", ECHO, netns="pv-right").stdout.readline()
    sandbox.python(FLOWS, RIGHT[0], netns="pv-left")
    ping(sandbox, "pv-left", RIGHT[0], 1472)
    stop_node(node)


def test_the_longest_frames_fit_its_buffers_and_tcp_gets_its_checksums(sandbox):
    rewire(sandbox, 1, 1, mtu=3302)
    widen_lan(sandbox, "right", 3302)
    node = start(sandbox)
    wait_until(lambda: sandbox.answers("pv-left", RIGHT[0]))
    ping(sandbox, "pv-left", RIGHT[0], 3302 - 28)
    transfer(sandbox, 2)
    stop_node(node)


def test_queues_that_the_user_leaves_out_get_a_warning(sandbox):
    rewire(sandbox, 4, 4, ",start_queue=2")
    words = "it hears 1 of the 4 queues of pv-west"
    assert words in sandbox.run("pvctl", "check", "--host", f"{LAB}/src.yaml", netns="pv-src")
    node = start(sandbox)
    assert f"ports: west: {words}" in "".join(node.first_lines), node.first_lines
    stop_node(node)


def test_too_many_queues_are_refused_with_the_cure(sandbox):
    rewire(sandbox, 17, 17)
    for command in ["pv-source", "-c"], ["pvctl", "check", "--host"]:
        arguments = [*command, f"{LAB}/src.yaml", *EAL * (command[0] == "pv-source")]
        assert "ethtool -L pv-west rx 16" in sandbox.run(*arguments, netns="pv-src", status=1)
