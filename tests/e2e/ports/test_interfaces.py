# SPDX-License-Identifier: BSD-3-Clause
"""Tests ports on Linux interfaces, with Linux's offloads and while the host changes them.

    pv-left --- pv-src === pv-dst --- pv-right

The source's ports are given as interfaces, and the destination's as af_packet devices.
"""

import json
import os
import re
import signal

import pytest
import yaml
from harness import ROOT, edit, refused
from namespaces import (
    EAL,
    LAB,
    LEFT,
    RIGHT,
    TRAFFIC,
    TWO_CPUS,
    kill_in_netlab,
    netlab_files,
    ping,
    read_line,
    start_node,
    stop_node,
    wait_until,
)

BOTH_WAYS = ["left", RIGHT[0], "left", RIGHT[1], "right", LEFT[0], "right", LEFT[1]]

FLOOD = """
import socket
sender = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
for _ in range(3000):
    sender.sendto(b"", ("198.51.100.2", 9))
"""

# It sends one long frame of TCP whose IP header has the length 0, as in Linux's BIG TCP.
BIG_TCP = """
import socket, struct
from scapy.layers.inet6 import TCP, Ether, IPv6
SOL_PACKET, PACKET_VNET_HDR, NEEDS_CSUM, GSO_TCPV6 = 263, 15, 1, 4
wire = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, 0)
wire.setsockopt(SOL_PACKET, PACKET_VNET_HDR, 1)
wire.bind(("eth0", 0))
ether = Ether(src="02:70:76:00:00:01", dst="02:70:76:00:00:02")
frame = ether / IPv6(src="2001:db8:1::2", dst="2001:db8:2::2", plen=0) / TCP(chksum=0)
header = struct.pack("=BBHHHH", NEEDS_CSUM, GSO_TCPV6, 74, 1300, 54, 16)
wire.send(header + bytes(frame) + bytes(70000))
"""

# It sends segments while the far gateway is stopped, so that they come to that in one burst, and
# checks that the far host gets the same bytes. One segment has a wrong checksum.
SEGMENTS = """
import json, os, select, signal, subprocess, sys, time
from pathval.replay.interface import Interface
from scapy.layers.inet6 import IP, TCP, Ether, IPv6
from scapy.compat import raw
near, far, gateway, pid, lost, *addresses = sys.argv[1:]
def link_bytes():
    port = {"src": "pv-east", "dst": "pv-west"}[gateway]
    shown = subprocess.check_output(["ip", "-n", f"pv-{gateway}", "-j", "-s", "link", "show", port])
    return json.loads(shown)[0]["stats64"]["rx"]["bytes"]
def packets(ttl):
    for source, to in zip(addresses[:2], addresses[2:]):
        for i in range(11):
            ip = IPv6(hlim=ttl) if ":" in to else IP(ttl=ttl, id=(65533 + i) % 65536)
            ip.src, ip.dst = source, to
            tcp = TCP(dport=9, seq=1001 * i, flags="PA" if i == 9 else "A")
            tcp.chksum = 1 if i == 3 else None
            yield ip / tcp / (bytes([i]) * {9: 701, 10: 0}.get(i, 1001))
sender, watcher = Interface("", f"pv-{near}/eth0"), Interface("", f"pv-{far}/eth0", listen=True)
mac = {"left": "02:70:76:00:00:02", "right": "02:70:76:00:02:01"}[near]
frames = [raw(Ether(src=sender.mac.hex(":"), dst=mac) / packet) for packet in packets(64)]
before = link_bytes()
os.kill(int(pid), signal.SIGSTOP)
for frame in frames:
    sender.send(frame)
while link_bytes() < before + sum(map(len, frames)):
    time.sleep(0.01)
os.kill(int(pid), signal.SIGCONT)
expected, got = [raw(p) for p in packets(62) if lost == "no" or len(p) < 500], []
while len(got) < len(expected) and select.select([watcher], [], [], 60)[0]:
    got += [f[14:] for f in watcher.incoming() if TCP in Ether(f)]
assert sorted(got, key=lambda packet: packet[0]) == expected  # two workers may swap the flows
"""


# Prints which of two UDP ports at an address of pv-dst get a datagram from pv-src.
PORTS_REACHED = """
import ctypes, os, select, socket, sys
def socket_in(netns):
    assert ctypes.CDLL(None).setns(os.open(f"/run/netns/{netns}", os.O_RDONLY), 0) == 0
    family = socket.AF_INET6 if ":" in sys.argv[1] else socket.AF_INET
    return socket.socket(family, socket.SOCK_DGRAM)
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])  # so that datagrams stay in order
sender, link, other = map(socket_in, ["pv-src", "pv-dst", "pv-dst"])
for receiver, port in (link, 7253), (other, 7254):
    receiver.bind((sys.argv[1], port))
    sender.sendto(b"x", (sys.argv[1], port))
select.select([other], [], [], 60)
print(*(each.getsockname()[1] for each in select.select([link, other], [], [], 0)[0]))
"""


def use_interfaces(contents):
    contents["ports"] = [{"name": side, "interface": f"pv-{side}"} for side in ("west", "east")]


class Source:
    """The netlab's source, started anew on interfaces and with two workers."""

    def __init__(self, sandbox):
        self.sandbox = sandbox
        sandbox.netlab("up", "--protocol", "epic-l3", "--hops", 1, "--mtu", 1500)
        kill_in_netlab(sandbox, "src")
        files = netlab_files(sandbox)
        edit(files.file("src"), use_interfaces)
        edit(files.file("src"), lambda contents: contents.update(cores=TWO_CPUS))
        self.node = start_node(sandbox, files, "source", "src", netns="pv-src")
        self.await_traffic()

    def await_traffic(self, netns="pv-left", addresses=RIGHT):
        for address in addresses:
            wait_until(lambda address=address: self.sandbox.answers(netns, address))

    def await_log(self, words):
        """Waits for a line with these words, and returns the lines before it."""
        before = ""
        while words not in (line := read_line(self.node.stderr)):
            assert line, before
            before += line
        return before

    def port(self, index):
        return self.sandbox.ask("status", "src")["ports"][index]


@pytest.fixture
def source(sandbox):
    source = Source(sandbox)
    yield source
    stop_node(source.node)


def frames_sent(sandbox, side):
    (link,) = json.loads(sandbox.shell(f"ip -n pv-{side} -j -s link show eth0"))
    return link["stats64"]["tx"]["packets"]


def test_tcp_udp_and_fragments_pass_with_linuxs_offloads(sandbox, source):
    # The hosts learn the path's MTU first, since they would lose a datagram in learning it.
    for side, address in zip(BOTH_WAYS[::2], BOTH_WAYS[1::2], strict=True):
        too_big = ["-c", 1, "-W", 30, "-M", "do", "-s", 1450, address]
        assert "mtu" in sandbox.run("ping", *too_big, netns=f"pv-{side}", status=1)
    sandbox.python(TRAFFIC, "udp", *BOTH_WAYS, netns=None)
    for side, (ipv4, ipv6) in ("left", RIGHT), ("right", LEFT):
        before = frames_sent(sandbox, side)
        sandbox.python(TRAFFIC, "tcp", side, ipv4, side, ipv6, netns=None)
        assert frames_sent(sandbox, side) - before < 4_000_000 / 1500  # so the frames were long

    # A tunnel between the hosts has long frames too.
    for side, other, number in ("left", RIGHT[0], 1), ("right", LEFT[0], 2):
        sandbox.shell(f"""
            ip -n pv-{side} link add tunnel up mtu 1300 type vxlan id 1 remote {other} dstport 4789
            ip -n pv-{side} address add 10.0.0.{number}/24 dev tunnel""")
    sandbox.python(TRAFFIC, "tcp", "left", "10.0.0.2", netns=None)

    # A veth joins the frames that it receives, as a NIC does, if its peer has no TSO.
    for netns in ("pv-src", "pv-dst"):
        for interface in ("pv-west", "pv-east"):
            features = ["tso", "off", "gro", "on", "rx-udp-gro-forwarding", "on"]
            sandbox.run("ethtool", "-K", interface, *features, netns=netns)
    for host in ("pv-left", "pv-right"):
        sandbox.run("ethtool", "-K", "eth0", "tso", "off", netns=host)
    source.await_traffic()
    sandbox.python(TRAFFIC, "tcp", *BOTH_WAYS, netns=None)
    for name in ("src", "dst"):
        dropped = sandbox.ask("stats", name)["dropped"]
        assert not {"bad_checksum", "truncated", "bad_end_proof"} & set(dropped), dropped


def test_joined_segments_reach_a_host_as_they_were_sent_and_count_as_packets(sandbox, source):
    def send(gateway, lost="no"):
        """Returns by how much the far host's frames and the gateway's counters have grown."""

        def counts():
            (link,) = json.loads(sandbox.shell(f"ip -n pv-{ends[1]} -j -s link show eth0"))
            stats = sandbox.ask("stats", gateway)
            refused = stats["dropped"].get("tx_full", 0)
            return link["stats64"]["rx"]["packets"], stats["forwarded_to_lan"], refused

        def growth():
            return [new - old for old, new in zip(before, counts(), strict=True)]

        if gateway == "src":
            ends, pid, addresses = ["right", "left"], source.node.pid, [*RIGHT, *LEFT]
        else:
            pid = sandbox.shell("cat /run/pathval-netlab/dst.pid").strip()
            ends, addresses = ["left", "right"], [*LEFT, *RIGHT]
        before = counts()
        sandbox.python(SEGMENTS, *ends, gateway, pid, lost, *addresses, netns=None)
        wait_until(lambda: sum(growth()[1:]) >= 22)
        return growth()

    sandbox.env["PYTHONPATH"] = str(ROOT / "scripts/python")
    # The hosts' resets would be delivered and counted too.
    for host in "pv-left", "pv-right":
        rules = "add table inet t; add chain inet t c { type filter hook input priority 0; }"
        sandbox.run("nft", f"{rules}; add rule inet t c tcp dport 9 drop", netns=host)
    frames, *counted = send("dst")
    assert frames < 22
    assert counted == [22, 0]

    # Without TSO, Linux cuts a long frame behind the qdisc, and refuses one that bypasses it.
    for gateway, lan in ("src", "pv-west"), ("dst", "pv-east"):
        sandbox.run("ethtool", "-K", lan, "tx", "off", netns=f"pv-{gateway}")
        frames, *counted = send(gateway)
        assert frames >= 22
        assert counted == [22, 0]

    # This qdisc refuses every frame but the two without a payload.
    sandbox.shell("tc -n pv-src qdisc add dev pv-west root tbf rate 1gbit burst 500 limit 9000")
    assert send("src", lost="yes")[1:] == [2, 20]


def test_a_port_follows_an_interface_that_is_made_anew(sandbox, source):
    sandbox.shell("ip -n pv-left link delete eth0")
    source.await_log("warning: the port west: there is no interface 'pv-west'; make it")
    port = source.port(0)
    assert (port["device"], port["up"]) == ("pv-west", False)
    assert f"    {port['trouble']}\n" in sandbox.run("pvctl", "status", f"{LAB}/src.yaml")
    sandbox.shell("ip -n pv-src link add pv-west type veth peer name eth0 netns pv-left")
    source.await_log("pv-west is down; run: ip link set pv-west up")
    sandbox.shell("""ip -n pv-src link set pv-west up; ip -n pv-left link set eth0 up
        ip -n pv-left address add 192.0.2.2/24 dev eth0
        ip -n pv-left route add default via 192.0.2.1""")
    # Both ends have new MAC addresses, and the host has not yet said anything.
    source.await_traffic("pv-right", LEFT[:1])
    assert source.port(0)["trouble"] is None

    sandbox.shell("""ip -n pv-src link delete pv-east
        ip -n pv-src link add pv-east up type veth peer name pv-west netns pv-dst
        ip -n pv-dst link set pv-west up""")
    source.await_traffic(addresses=RIGHT[:1])
    sandbox.python(TRAFFIC, "tcp", "left", RIGHT[0], netns=None)


@pytest.mark.skipif(
    os.geteuid() != 0 or tuple(map(int, re.findall(r"\d+", os.uname().release)[:2])) < (6, 6),
    reason="an ingress filter needs root and Linux 6.6",
)
@pytest.mark.parametrize("form", [[], ["--ipv6"]], ids=["ipv4", "ipv6"])
def test_linux_ignores_the_frames_of_a_link_and_no_others_while_the_node_runs(sandbox, form):
    def share_the_addresses():
        for (name, side), end in zip([("src", "east"), ("dst", "west")], ends, strict=True):
            address = f"{end['address']}/64 nodad" if form else f"{end['address']}/24"
            sandbox.shell(f"ip -n pv-{name} link set pv-{side} up")
            sandbox.shell(f"ip netns exec pv-{name} sysctl net.ipv6.conf.pv-{side}.disable_ipv6=0")
            sandbox.shell(f"ip -n pv-{name} address add {address} dev pv-{side}")

    def ports_reached():
        return sandbox.python(PORTS_REACHED, ends[1]["address"], netns=None).split()

    sandbox.netlab("up", "--protocol", "epic-l3", "--hops", 1, *form)
    ends = yaml.safe_load(netlab_files(sandbox).file("network").read_text())["links"][0]["ends"]
    share_the_addresses()
    assert ports_reached() == ["7254"]

    sandbox.shell("""ip -n pv-src link delete pv-east
        ip -n pv-src link add pv-east mtu 9000 type veth peer name pv-west mtu 9000 netns pv-dst""")
    share_the_addresses()
    wait_until(lambda: ports_reached() == ["7254"])
    wait_until(lambda: sandbox.answers("pv-left", RIGHT[0]))

    kill_in_netlab(sandbox, "dst")
    wait_until(lambda: ports_reached() == ["7253", "7254"])
    assert "ingress filter" not in sandbox.shell(f"cat {LAB}/../dst.log")


def test_a_node_says_once_that_linux_refuses_its_ingress_filter(sandbox):
    sandbox.netlab("up", "--protocol", "epic-l3", "--hops", 1)
    kill_in_netlab(sandbox, "src")
    limited = ["setpriv", "--bounding-set=-bpf,-sys_admin"]
    node = sandbox.start(*limited, "pv-source", "-c", f"{LAB}/src.yaml", *EAL, netns="pv-src")
    log = iter(lambda: read_line(node.stderr), "")
    assert "is running on" in next(log)
    line = next(line for line in log if "ingress filter" in line)
    assert "the port east: " in line and "(Operation not permitted)" in line and "CAP_BPF" in line
    wait_until(lambda: sandbox.answers("pv-left", RIGHT[0]))

    sandbox.run("pvctl", "reload", f"{LAB}/src.yaml")
    for state in "down", "up":
        sandbox.shell(f"ip -n pv-src link set pv-east {state}")
        while f"the port east is {state}" not in (line := next(log)):
            assert "ingress filter" not in line
    stop_node(node)


def test_a_port_follows_a_new_address_mtu_and_name(sandbox, source):
    for index, interface in enumerate(["pv-west", "pv-east"]):
        mac = f"02:00:00:00:77:0{index}"
        sandbox.shell(f"ip -n pv-src link set {interface} address {mac}")
        source.await_log(f"its MAC address is now {mac}")
        assert source.port(index)["mac"] == mac
    wait_until(lambda: sandbox.ask("status", "dst")["links"][0]["next_hop_mac"] == mac)
    wait_until(lambda: sandbox.shell("ip -n pv-left neighbor").count("02:00:00:00:77:00") == 2)
    source.await_traffic()

    sandbox.shell("ip -n pv-src link set pv-west mtu 1300")
    source.await_log("pv-west now has MTU 1300")
    sandbox.run("pvctl", "reload", f"{LAB}/src.yaml")  # it returns once the workers have the MTU
    too_big = ["-c", 1, "-W", 30, "-M", "do", "-s", 1300, LEFT[0]]
    assert "(mtu = 1300)" in sandbox.run("ping", *too_big, netns="pv-right", status=1)

    sandbox.shell("ip -n pv-src link set pv-east mtu 1400")
    source.await_log("warning: the port east: its MTU is 1400, and its link has mtu 1500")
    sandbox.shell("ip -n pv-src link set pv-east mtu 1500")
    wait_until(lambda: source.port(1)["trouble"] is None)

    sandbox.shell("ip -n pv-src link set pv-east down name wan; ip -n pv-src link set wan up")
    source.await_log("pv-east is now called wan; the port stays on it")
    source.await_traffic()
    ping(sandbox, "pv-left", RIGHT[0], 1000)


def test_lost_frames_are_counted_and_those_that_cannot_be_cut_get_a_warning(sandbox, source):
    def missed():
        return sandbox.ask("stats", "src")["missed_by_ports"]

    source.node.send_signal(signal.SIGSTOP)
    sandbox.python(FLOOD, netns="pv-left")
    source.node.send_signal(signal.SIGCONT)
    wait_until(lambda: missed() > 0)
    sandbox.shell("ip -n pv-src link set pv-west mtu 1499")
    assert "long frames" not in source.await_log("now has MTU 1499")

    before = missed()
    sandbox.shell("ip -n pv-left link set eth0 gso_max_size 200000")
    sandbox.python(BIG_TCP, netns="pv-left")
    source.await_log("it loses long frames that it cannot cut into segments")
    assert missed() == before + 1


def test_an_interface_that_cannot_serve_is_named(sandbox, lab):
    edit(lab.file("r1"), use_interfaces)

    def assert_refused(words):
        message = refused("pv-router", "-c", lab.file("r1"), *EAL, prefix=sandbox.prefix)
        assert f"ports: west: {words}" in message
        assert words in sandbox.run("pvctl", "check", "--host", lab.file("r1"), status=1)

    assert_refused("there is no interface 'pv-west'")
    sandbox.shell("ip tuntap add pv-west mode tun")
    assert_refused("pv-west is not an Ethernet interface")
