# SPDX-License-Identifier: BSD-3-Clause
"""Tests nodes with two workers, and a router with two replicas."""

import json
import shutil
import sys

import pytest
from harness import CONFIRMING, Lab, edit, refused
from namespaces import (
    CPUS,
    EAL,
    LAB,
    RIGHT,
    inject_copies,
    kill_in_netlab,
    lab_down,
    netlab_files,
    set_devices,
    start_node,
    stop_node,
    transfer,
    wait_until,
)

TWO_CORES = ["--set", f"cores={CPUS[0]},{CPUS[-1]}"]

ECHO = """
import socket
server = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
server.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 20)
server.bind(("", 5003))
print("ready", flush=True)
while True:
    server.sendto(*server.recvfrom(2000))
"""
# Each flow gets back what it sent, once and in order.
FLOWS = """
import socket
flows = [socket.socket(socket.AF_INET, socket.SOCK_DGRAM) for _ in range(60)]
for turn in range(10):
    for first in range(0, len(flows), 4):
        for flow in flows[first : first + 4]:
            for i in range(5):
                flow.sendto(b"%d %d" % (turn, i), ("198.51.100.2", 5003))
        for flow in flows[first : first + 4]:
            flow.settimeout(30)
            assert [flow.recv(99) for _ in range(5)] == [b"%d %d" % (turn, i) for i in range(5)]
"""
SPRAY = """
import socket
for port in range(60):
    socket.socket(socket.AF_INET, socket.SOCK_DGRAM).sendto(b"x", ("198.51.100.2", 6000 + port))
"""


def echo_many_flows(sandbox):
    assert sandbox.start(sys.executable, "-c", ECHO, netns="pv-right").stdout.readline()
    sandbox.python(FLOWS, netns="pv-left")


@pytest.mark.parametrize(
    "protocol, encapsulation",
    [("epic-l3", "udp"), ("icing", "udp"), ("symphony", "udp"), ("opt", "ip"), ("symphony", "ip")],
)
def test_two_workers_deliver_everything_once(sandbox, tmp_path, protocol, encapsulation):
    options = ["--hops", 2, "--mtu", 1500, "--encapsulation", encapsulation, *TWO_CORES]
    options += ["--set", "reassembly_timeout=1s"] * (protocol == "symphony")
    sandbox.netlab("up", "--protocol", protocol, *options)
    port = sandbox.ask("status", "r1")["ports"][0]
    assert (port["queues"], port["hands_off"]) == (2, encapsulation == "ip")
    echo_many_flows(sandbox)
    if protocol in CONFIRMING:
        wait_until(lambda: sandbox.ask("stats", "src")["paths"][0]["pending"] == 0)
        path = sandbox.ask("stats", "src")["paths"][0]
        assert path["confirmed"] >= 3000 and path["unmatched_receipts"] == 0
    transfer(sandbox, 2)

    stats = lab_down(sandbox, tmp_path)
    for counts in stats.values():
        assert min(worker["forwarded"] for worker in counts["workers"]) > 500
    assert any(worker["handed_off"] for worker in stats["r1"]["workers"]) == (encapsulation == "ip")


def test_a_replay_by_another_udp_port_is_caught_on_either_core(sandbox):
    sandbox.netlab("up", "--protocol", "epic-l3", "--hops", 2, "--mtu", 1500, *TWO_CORES)
    before = sandbox.ask("stats", "r1")["workers"]
    inject_copies(sandbox, 60, "copy[35] = i")
    wait_until(lambda: sandbox.ask("stats", "r1")["dropped"].get("replayed") == 60)
    after = sandbox.ask("stats", "r1")["workers"]
    assert len(after) == 2
    assert all(new["frames"] > old["frames"] + 10 for old, new in zip(before, after, strict=True))


def test_ports_with_one_queue_are_spread_in_software(sandbox, tmp_path):
    sandbox.netlab(
        "up", "--protocol", "symphony", "--hops", 2, "--mtu", 1500, "--set", "reassembly_timeout=1s"
    )
    kill_in_netlab(sandbox, "r1")
    sandbox.shell(f"echo 'cores: [{CPUS[0]}, {CPUS[-1]}]' >>{LAB}/r1.yaml")
    sandbox.shell(f"sed -i -E 's/iface=pv-(west|east)/&,qpairs=1/' {LAB}/r1.yaml")
    node = sandbox.start("pv-router", "-c", f"{LAB}/r1.yaml", *EAL, netns="pv-r1")
    assert "2 ports and 2 cores" in node.stderr.readline()
    wait_until(lambda: sandbox.answers("pv-left", RIGHT[0]))
    echo_many_flows(sandbox)
    first, second = sandbox.ask("stats", "r1")["workers"]
    for worker in (first, second):
        assert worker["handed_off"] > 500 and worker["forwarded"] > 500
    stop_node(node)


def test_one_worker_reads_all_queues_that_the_kernel_fills(sandbox):
    sandbox.netlab("up", "--protocol", "epic-l3", "--hops", 2, "--mtu", 1500)
    kill_in_netlab(sandbox, "r1")
    devices = [f"net_af_packet{s},iface=pv-{s},qpairs=3,framecnt=256" for s in ("west", "east")]
    set_devices(netlab_files(sandbox), "r1", *devices)
    node = start_node(sandbox, netlab_files(sandbox), "router", "r1", netns="pv-r1")
    assert [port["queues"] for port in sandbox.ask("status", "r1")["ports"]] == [3, 3]
    wait_until(lambda: sandbox.answers("pv-left", RIGHT[0]))
    echo_many_flows(sandbox)
    stop_node(node)


def test_every_worker_forgets_a_next_hop_that_keeps_silent(sandbox):
    sandbox.netlab("up", "--protocol", "epic-l1", "--hops", 2, "--mtu", 1500, *TWO_CORES)
    kill_in_netlab(sandbox, "dst")
    # A link that comes up asks at once, and not only after 30 seconds.
    for state, up in [("down", False), ("up", True)]:
        sandbox.shell(f"ip -n pv-dst link set pv-west {state}")
        wait_until(lambda up=up: sandbox.ask("status", "r1")["ports"][1]["up"] == up)
    wait_until(lambda: sandbox.ask("status", "r1")["links"][0]["next_hop_mac"] is None)
    before = sandbox.ask("stats", "r1")
    sandbox.python(SPRAY, netns="pv-left")
    lost = before["dropped"].get("no_neighbor", 0) + 60
    wait_until(lambda: sandbox.ask("stats", "r1")["dropped"].get("no_neighbor", 0) >= lost)
    assert sandbox.ask("stats", "r1")["forwarded"] == before["forwarded"]


def test_two_replicas_behind_ecmp_share_the_flows(sandbox, tmp_path):
    """pv-left --- src === wan === dst --- pv-right, and wan reaches r1 by two wires."""
    lab = Lab(tmp_path, "epic-l3", 2, "--mtu", 1500, "--in-band")
    shutil.copy(lab.file("r1"), lab.file("r1b"))
    for number, name in enumerate(["src", "r1", "r1b", "dst"], 1):

        def change(contents, number=number, name=name):
            contents["control_socket"] = f"/run/{name}.sock"
            lan = [] if name.startswith("r1") else [contents["lan"]["port"]]
            devices = {"wan": f"to{number}", **dict.fromkeys(lan, f"lan{number}")}
            contents["ports"] = [
                {"name": port, "device": f"net_af_packet{port},iface={interface}"}
                for port, interface in devices.items()
            ]
            for link in contents["links"]:
                link.update(port="wan", next_hop=f"10.0.{number}.9")

        edit(lab.file(name), change)
    sandbox.shell("""set -e
        for name in pv-left wan pv-right; do ip netns add $name; done
        wire() { ip link add $1 up type veth peer name $3 netns $2; ip -n $2 link set $3 up; }
        for i in 1 2 3 4; do wire to$i wan w$i; ip -n wan address add 10.0.$i.9/24 dev w$i; done
        host() {
            wire $1 $2 eth0
            ip -n $2 address add $3.2/24 dev eth0; ip -n $2 route add default via $3.1
        }
        host lan1 pv-left 192.0.2; host lan4 pv-right 198.51.100
        ip netns exec wan sh -c 'cd /proc/sys/net/ipv4
            echo 1 >ip_forward; echo 1 >fib_multipath_hash_policy
            for each in conf/*/rp_filter conf/*/send_redirects; do echo 0 >$each; done'
        ip -n wan route add 198.18.1.1 dev w1; ip -n wan route add 198.18.2.2 dev w4
        for address in 198.18.1.2 198.18.2.1; do
            ip -n wan route add $address nexthop dev w2 nexthop dev w3
        done""")
    roles = {"src": "source", "r1": "router", "r1b": "router", "dst": "destination"}
    nodes = [start_node(sandbox, lab, role, name) for name, role in roles.items()]
    wait_until(lambda: sandbox.answers("pv-left", RIGHT[0]))
    echo_many_flows(sandbox)
    for name in ("r1", "r1b"):
        stats = json.loads(sandbox.run("pvctl", "stats", lab.file(name), "--json"))
        assert stats["forwarded"] > 1000 and stats["invalid_by_previous_hop"] == {
            "src": 0,
            "dst": 0,
        }
    for node in nodes:
        stop_node(node)


def test_too_few_cores(sandbox, lab):
    def message(*arguments):
        return refused("pv-router", "-c", lab.file("r1"), *EAL, *arguments, prefix=sandbox.prefix)

    set_devices(lab, "r1", "net_ring0", "net_ring1")
    edit(lab.file("r1"), lambda contents: contents.update(cores=[CPUS[0], 1023]))
    assert f"cores: CPU 1023 is not among the {len(CPUS)} that this process may use" in message()
    assert "it lists 2, and the arguments after -- give DPDK only 1" in message("-l", CPUS[0])
