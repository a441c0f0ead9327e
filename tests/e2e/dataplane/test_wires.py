# SPDX-License-Identifier: BSD-3-Clause
"""Tests that nodes work with Linux hosts and routers: ARP, neighbor discovery, ICMP and MTUs.

pv-left --- pv-src === pv-r1 === pv-dst --- pv-right
"""

import json
import os
import sys

import pytest
from harness import Lab, edit, refused
from namespaces import (
    EAL,
    LAB,
    RIGHT,
    lab_down,
    netlab_files,
    ping,
    set_devices,
    start_node,
    stop_node,
    transfer,
    wait_until,
)

GATEWAYS = ["192.0.2.1", "2001:db8:1::1", "198.51.100.1", "2001:db8:2::1"]

MSS = """
import socket, sys
print(socket.create_connection((sys.argv[1], 5002), 30).getsockopt(6, socket.TCP_MAXSEG))
"""
LISTENER = """
import socket, time
server = socket.create_server(("", 5002), family=socket.AF_INET6, dualstack_ipv6=True)
print("ready", flush=True)
time.sleep(600)
"""
QUERIER = """
import socket, subprocess
from scapy.layers.inet6 import *
GROUP = "ff02::1:ff00:1"
wire = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, 0)
wire.bind(("eth0", 0x86DD))
wire.settimeout(30)
def report():
    while not (ICMPv6MLReport in (frame := Ether(wire.recv(2000))) and frame.mladdr == GROUP):
        pass
    ip = IPv6(src="::", dst=GROUP, hlim=1) / IPv6ExtHdrHopByHop(options=RouterAlert())
    assert frame.dst == "33:33:ff:00:00:01"
    assert bytes(frame.payload) == bytes(ip / ICMPv6MLReport(mladdr=GROUP))
subprocess.run('''ip link set eth0 down
    until pvctl status --socket /run/pathval/src.sock | grep -q "west: down"; do sleep .05; done
    ip link set eth0 up''', shell=True, check=True, timeout=60)
wire.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)
report(), report()  # unasked, when the port comes up
for query in ICMPv6MLQuery(mrd=500), ICMPv6MLQuery2(mrd=0, mladdr=GROUP):
    ip = IPv6(src="fe80::9", dst="ff02::1", hlim=1) / IPv6ExtHdrHopByHop(options=RouterAlert())
    wire.send(bytes(Ether(src="02:00:00:00:00:09", dst="33:33:00:00:00:01") / ip / query))
    report()
"""


def lab_up(sandbox, *options):
    """Starts a netlab of two hops, and returns the MTU of its path."""
    output = sandbox.netlab("up", "--protocol", "opt", "--hops", 2, "--mtu", 1500, *options)
    return int(output.split("up to ")[1].split()[0])


def ping_once(sandbox, address, *options, status=0, netns="pv-left"):
    """Waits for one answer, which is an ICMP error if status is 1, and returns ping's output."""
    return sandbox.run("ping", "-c", 1, "-W", 30, *options, address, netns=netns, status=status)


def ping_unanswered(sandbox, address):
    """Sends a ping that is to get no reply, so it waits only briefly. Returns ping's output."""
    return sandbox.run("ping", "-c", 1, "-W", 2, address, netns="pv-left", status=1)


@pytest.mark.parametrize(
    "options",
    [
        "--ipv6",
        "--vlan 9",
        "--encapsulation ip",
        "--encapsulation ip --ipv6 --vlan 9",
        "--encapsulation ethernet",
        "--encapsulation ethernet --vlan 9",
    ],
)
def test_each_kind_of_link_carries_ping_and_tcp(sandbox, options):
    mtu = lab_up(sandbox, *options.split())
    ping(sandbox, "pv-left", RIGHT[1], mtu - 48)
    transfer(sandbox, 2)


def test_gateways_answer_from_near_and_far(sandbox, tmp_path):
    lab_up(sandbox)
    for address in GATEWAYS:
        ping(sandbox, "pv-left", address, 57)
    assert lab_down(sandbox, tmp_path)["src"]["host"]["received"] >= 10


def test_hosts_learn_the_paths_mtu_and_ipv4_is_fragmented(sandbox, tmp_path):
    mtu = lab_up(sandbox)
    ping_once(sandbox, RIGHT[0], "-M", "dont", "-s", 1472)
    error = ping_once(sandbox, RIGHT[0], "-M", "do", "-s", mtu - 27, status=1)
    assert f"From 192.0.2.1 icmp_seq=1 Frag needed and DF set (mtu = {mtu})" in error
    error = ping_once(sandbox, RIGHT[1], "-M", "do", "-s", mtu - 47, status=1)
    assert f"From 2001:db8:1::1 icmp_seq=1 Packet too big: mtu={mtu}" in error
    stats = lab_down(sandbox, tmp_path)
    assert (stats["src"]["fragmented"], stats["dst"]["fragmented"]) == (1, 1)
    assert stats["src"]["dropped"]["too_big"] == 2


def test_tcp_needs_no_icmp(sandbox, tmp_path):
    mtu = lab_up(sandbox)
    assert sandbox.start(sys.executable, "-c", LISTENER, netns="pv-right").stdout.readline()
    for address, headers in zip(RIGHT, [40, 60], strict=True):
        mss = sandbox.run(sys.executable, "-c", MSS, address, netns="pv-left")
        assert int(mss) == mtu - headers - 12  # less the timestamps
    transfer(sandbox, 2)
    assert all("too_big" not in each["dropped"] for each in lab_down(sandbox, tmp_path).values())


def test_frames_for_others_and_hosts_that_are_not_there(sandbox, tmp_path):
    lab_up(sandbox)
    sandbox.shell("ip -n pv-left neighbor add 192.0.2.9 lladdr 02:00:00:00:00:09 dev eth0")
    sandbox.shell(f"ip -n pv-left route add {RIGHT[0]} via 192.0.2.9")
    ping_unanswered(sandbox, RIGHT[0])
    for absent, gateway in zip(["198.51.100.77", "2001:db8:2::77"], GATEWAYS[2:], strict=True):
        error = ping_once(sandbox, absent, status=1)
        assert f"From {gateway} icmp_seq=1 Destination" in error and "nreachable" in error
    assert "From" not in ping_unanswered(sandbox, "198.51.100.255")  # the LAN's broadcast
    ping_unanswered(sandbox, "203.0.113.1")  # on neither LAN
    # A host that appears is found, and its first packet waits for that.
    sandbox.shell("ip -n pv-right address add 198.51.100.78/24 dev eth0")
    ping_once(sandbox, "198.51.100.78")
    stats = lab_down(sandbox, tmp_path)
    assert stats["src"]["dropped"]["other_mac"] >= 1
    assert stats["dst"]["dropped"]["no_neighbor"] == 4


def test_gateways_are_ip_hops_and_report_a_missing_route(sandbox, tmp_path):
    lab_up(sandbox)
    for i, address in enumerate(RIGHT):
        assert "ttl=62" in ping_once(sandbox, address, "-t", 3)
        for ttl, gateway in enumerate(GATEWAYS[i::2], 1):
            error = ping_once(sandbox, address, "-t", ttl, status=1)
            assert f"From {gateway} icmp_seq=1 Time" in error

    files = netlab_files(sandbox)
    edit(files.file("src"), lambda src: src["paths"][0].update(prefixes=["198.51.100.0/24"]))
    sandbox.run("pvctl", "reload", f"{LAB}/src.yaml")
    assert "Net Unreachable" in ping_once(sandbox, "203.0.113.9", status=1)
    assert "No route" in ping_once(sandbox, RIGHT[1], status=1)
    assert lab_down(sandbox, tmp_path)["src"]["dropped"]["no_route"] == 2


def test_a_reload_takes_the_most_prefixes(sandbox):
    lab_up(sandbox)
    hosts = "".join(f"10.{i >> 8}.{i & 255}.1/32, " for i in range(65535))
    file = netlab_files(sandbox).file("src")
    file.write_text(file.read_text().replace('"0.0.0.0/0", "::/0"', f"{hosts}{RIGHT[0]}/32"))
    sandbox.run("pvctl", "reload", f"{LAB}/src.yaml")
    ping_once(sandbox, RIGHT[0])
    # The gateway that has no way onward is the one that says so.
    assert f"From {GATEWAYS[2]} " in ping_once(sandbox, "10.255.254.1", status=1)
    assert f"From {GATEWAYS[0]} " in ping_once(sandbox, "10.255.254.2", status=1)


def test_a_gateway_reports_its_group_to_switches(sandbox):
    lab_up(sandbox)
    sandbox.python(QUERIER, netns="pv-left")


def test_a_link_goes_down_and_comes_back(sandbox, tmp_path):
    def logged(words):
        log = sandbox.shell(f"cat {LAB}/../r1.log")
        return f"the link of the port east is {words}" in log

    lab_up(sandbox)
    sandbox.shell("ip -n pv-dst link set pv-west down")
    wait_until(lambda: logged("down"))
    ping_unanswered(sandbox, RIGHT[0])
    sandbox.shell("ip -n pv-dst link set pv-west up")
    wait_until(lambda: logged("up") and sandbox.answers("pv-left", RIGHT[0]))
    assert lab_down(sandbox, tmp_path)["r1"]["dropped"]["link_down"] >= 1


@pytest.mark.parametrize("ipv6", [False, True], ids=["ipv4", "ipv6"])
def test_a_link_across_a_router_and_a_lan_behind_one(sandbox, tmp_path, ipv6):
    """pv-left --- src === wan === dst --- lan --- pv-right, where wan and lan are Linux routers.

    The link's ports are TAP devices of wan, which offer checksum offload. dst's LAN is narrow.
    """
    if not os.access("/dev/net/tun", os.W_OK):
        pytest.skip("TAP needs /dev/net/tun")
    own, router, bits = ("2001:2:0:{}::1", "2001:2:0:{}::9", 64)
    if not ipv6:
        own, router, bits = ("198.18.{}.1", "198.18.{}.9", 24)
    lab = Lab(tmp_path, "epic-l3", 1, "--mtu", 1500)

    def set_ends(network):
        for number, end in enumerate(network["links"][0]["ends"], 1):
            end["address"] = own.format(number)

    edit(lab.file("network"), set_ends)
    edit(lab.file("src"), lambda c: c["links"][0].update(next_hop=router.format(1)))
    edit(lab.file("src"), lambda c: c["lan"].update(clamp_mss=False))
    edit(lab.file("dst"), lambda c: c["links"][0].update(next_hop=router.format(2)))
    lan = {"addresses": "10.0.0.1/30", "next_hop": "10.0.0.2", "mtu": 600, "clamp_mss": False}
    edit(lab.file("dst"), lambda c: c["lan"].update(lan))
    set_devices(lab, "src", "net_af_packet0,iface=west", "net_tap0,iface=tap1")
    set_devices(lab, "dst", "net_tap0,iface=tap2", "net_af_packet0,iface=east")
    sandbox.shell("""set -e
        for name in pv-left wan lan pv-right; do ip netns add $name; done
        wire() {
            ip -n $1 link add $2 up type veth peer name $4 netns $3
            ip -n $3 link set $4 up
        }
        wire pv-left eth0 wan west; wire wan east lan eth0; wire lan eth1 pv-right eth0
        host() { ip -n $1 address add $2 dev eth0; ip -n $1 route add default via $3; }
        host pv-left 192.0.2.2/24 192.0.2.1; host pv-right 198.51.100.2/24 198.51.100.9
        host lan 10.0.0.2/30 10.0.0.1; ip -n lan address add 198.51.100.9/24 dev eth1
        for name in wan lan; do ip netns exec $name sh -c '
            echo 1 >/proc/sys/net/ipv4/ip_forward; echo 1 >/proc/sys/net/ipv6/conf/all/forwarding'
        done""")
    nodes = []
    for number, (role, name) in enumerate([("source", "src"), ("destination", "dst")], 1):
        stats = ["--stats", tmp_path / f"{name}.json"]
        nodes.append(start_node(sandbox, lab, role, name, *stats, netns="wan"))
        address = f"{router.format(number)}/{bits} dev tap{number}" + " nodad" * ipv6
        sandbox.shell(f"ip -n wan link set tap{number} up && ip -n wan address add {address}")

    wait_until(lambda: sandbox.answers("pv-left", RIGHT[0]))
    ping_once(sandbox, own.format(1), netns="wan")
    ping_once(sandbox, RIGHT[0], "-M", "dont", "-s", 1200)
    assert "(mtu = 600)" in ping_once(sandbox, RIGHT[0], "-M", "do", "-s", 573, status=1)
    sandbox.shell("ip -n pv-left route flush cache")
    transfer(sandbox, 1)  # by path MTU discovery alone
    for node in nodes:
        stop_node(node)
    dst = json.loads((tmp_path / "dst.json").read_text())
    assert dst["fragmented"] == 1 and dst["dropped"]["too_big"] > 1
    assert "bad_checksum" not in dst["dropped"]


def test_a_link_in_ethernet_needs_its_ports_address(sandbox, tmp_path):
    lab = Lab(tmp_path, "epic-l3", 2, "--encapsulation", "ethernet", "--mtu", 1500)
    sandbox.shell("ip link add wire address 02:00:00:00:00:77 up type veth peer name other")
    set_devices(lab, "r1", "net_af_packet0,iface=wire", "net_ring0")
    message = refused("pv-router", "-c", lab.file("r1"), *EAL, prefix=sandbox.prefix)
    assert "is 02:00:00:00:00:77, and its link to src has 02:70:76:00:01:02" in message
