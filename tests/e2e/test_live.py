# SPDX-License-Identifier: BSD-3-Clause
"""The programs on live ports.

    pv-left --- pv-src === pv-r1 === pv-r2 === pv-dst --- pv-right

Each test has its own network and mount namespaces, so it sees no interface of the machine and
meets no other lab. Without root it has a user namespace too.
"""

import json
import os
import signal
import subprocess
import sys
import time

import pytest
from harness import BUILD, PROTOCOLS, ROOT, SLOW, Lab, consent, edit, refused

EAL = ["--", "--no-pci", "--no-huge", "-m", "384", "--no-shconf", "--no-telemetry"]
RIGHT = ["198.51.100.2", "2001:db8:2::2"]

RECEIVER = """
import hashlib, socket
server = socket.create_server(("", 5001))
print("ready", flush=True)
peer, digest, size = server.accept()[0], hashlib.sha256(), 0
while chunk := peer.recv(1 << 20):
    digest.update(chunk)
    size += len(chunk)
print(size, digest.hexdigest())
"""
SENDER = """
import hashlib, os, socket, sys
peer, digest = socket.create_connection(("198.51.100.2", 5001), 60), hashlib.sha256()
for _ in range(int(sys.argv[1])):
    chunk = os.urandom(10**6)
    digest.update(chunk)
    peer.sendall(chunk)
print(int(sys.argv[1]) * 10**6, digest.hexdigest())
"""


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


class Sandbox:
    def __init__(self):
        root = os.geteuid() == 0
        script = "mount -t tmpfs tmpfs /run && echo ready && exec cat"
        self.holder = subprocess.Popen(
            ["unshare", "-mn", *([] if root else ["-Ur"]), "sh", "-c", script],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        assert self.holder.stdout.readline() == b"ready\n"
        user = [] if root else ["-U", "--preserve-credentials"]
        self.prefix = ["nsenter", "-t", str(self.holder.pid), "-m", "-n", "-r", "-w", *user]
        self.env = {**os.environ, "PATH": f"{BUILD}:{os.environ['PATH']}:/usr/sbin:/sbin"}
        self.children = []

    def start(self, *command, netns=None):
        inside = ["ip", "netns", "exec", netns] if netns else []
        child = subprocess.Popen(
            [*self.prefix, *inside, *map(str, command)],
            env=self.env,
            text=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )
        self.children.append(child)
        return child

    def run(self, *command, netns=None, status=0):
        child = self.start(*command, netns=netns)
        output = "".join(child.communicate(timeout=180))
        assert child.returncode == status, output
        return output

    def shell(self, line):
        return self.run("sh", "-c", line)

    def netlab(self, *arguments, **options):
        return self.run(ROOT / "scripts/netlab", *arguments, **options)

    def answers(self, netns, address):
        ping = self.start("ping", "-c", 1, "-W", 0.3, address, netns=netns)
        ping.communicate()
        return ping.returncode == 0

    def close(self):
        for child in self.children:
            child.kill()
            child.communicate()
        try:
            print(self.netlab("down"))  # the counters, for a test that has failed
        finally:
            self.holder.communicate()


@pytest.fixture
def sandbox():
    box = Sandbox()
    yield box
    box.close()


def ping(sandbox, netns, address, size):
    arguments = ["-c", 5, "-i", 0.01, "-w", 30, "-M", "do", "-s", size, address]
    output = sandbox.run("ping", *arguments, netns=netns)
    assert "DUP" not in output and "wrong data" not in output


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_ping_and_tcp_cross_three_hops(sandbox, tmp_path, protocol):
    sandbox.netlab("up", "--protocol", protocol, "--hops", 3, *consent(protocol))
    for address in RIGHT:
        ping(sandbox, "pv-left", address, 1452)
    ping(sandbox, "pv-right", "192.0.2.2", 1472)
    for address in RIGHT:  # in fragments
        sandbox.run("ping", "-c", 1, "-w", 30, "-s", 4000, address, netns="pv-left")

    megabytes = 100 if protocol == "epic-l3" else 1 if protocol in SLOW else 10
    receiver = sandbox.start(sys.executable, "-c", RECEIVER, netns="pv-right")
    assert receiver.stdout.readline() == "ready\n"
    sent = sandbox.run(sys.executable, "-c", SENDER, megabytes, netns="pv-left")
    assert receiver.communicate(timeout=120)[0] == sent

    assert "src: received" in sandbox.netlab("down", "--stats", tmp_path)
    assert sandbox.run("ip", "netns", "list") == ""
    stats = {path.stem: json.loads(path.read_text()) for path in tmp_path.glob("*.json")}
    assert set(stats) == {"src", "r1", "r2", "dst"}
    for counts in stats.values():
        assert counts["received"] == counts["forwarded"] + sum(counts["dropped"].values())
        # Under load a queue can fill, and a packet can wait in one for too long.
        excused = {"starting", "tx_full", "too_old", "replayed"}
        excused |= {"queue_full"} if protocol in SLOW else set()
        excused |= {"group_incomplete", "group_evicted"} if "symphony" in protocol else set()
        assert set(counts["dropped"]) <= excused
        # In symphony-pr, so does the part of a group that comes after the rest has timed out.
        assert counts["dropped"].get("replayed", 0) <= 2 or protocol == "symphony-pr"
    paths = [stats[end]["paths"][0] for end in ("src", "dst")]
    assert protocol != "epic-l3" or "confirmed" in paths[0]
    for path in paths if "confirmed" in paths[0] else ():
        assert path["mismatched"] == 0
        assert path["confirmed"] > 0.8 * path["sent"]
    assert stats["src"]["paths"][0]["sent"] > megabytes * 10**6 / 1500


def test_icing_makes_its_keys_on_another_thread_and_its_errors_reach_the_source(sandbox, tmp_path):
    sandbox.netlab("up", "--protocol", "icing", "--hops", 3)
    # A second r2 takes the place of the first. Its link onward is narrower than the source thinks.
    lab = "/run/pathval-netlab/lab"
    sandbox.shell(
        f"kill $(cat {lab}/../r2.pid); until [ -s {lab}/../r2.status ]; do sleep .1; done"
    )
    sandbox.shell(f"sed -i 's/mtu: 9000/mtu: 1000/' {lab}/network.yaml")
    stats = tmp_path / "new.stats"
    node = sandbox.start("pv-router", "-c", f"{lab}/r2.yaml", "--stats", stats, *EAL, netns="pv-r2")
    assert "is running on" in node.stderr.readline()
    ping(sandbox, "pv-left", RIGHT[0], 56)
    sandbox.run(
        "ping", "-c", 3, "-i", 0.1, "-W", 1, "-s", 1200, RIGHT[0], netns="pv-left", status=1
    )
    stop_node(node)
    sandbox.netlab("down", "--stats", tmp_path)

    counters = json.loads(stats.read_text())["protocols"]["icing"]
    assert counters["pop_keys_made"] == 4 and counters["packets_held"] >= 1
    path = json.loads((tmp_path / "src.json").read_text())["paths"][0]
    assert (path["errors_by_hop"], path["last_error"]) == ([0, 3, 0], "too_big")


def test_a_long_header_on_narrow_links_and_a_second_lab(sandbox):
    sandbox.netlab("up", "--protocol", "epic-l4", "--hops", 8, "--mtu", 1500)
    ping(sandbox, "pv-left", RIGHT[0], 1500 - 28 - 140 - 28)
    assert "up already" in sandbox.netlab("up", "--protocol", "epic-l0", "--hops", 1, status=1)
    ping(sandbox, "pv-left", RIGHT[1], 56)


def test_a_lab_that_cannot_come_up_leaves_nothing(sandbox):
    assert "no protocol" in sandbox.netlab("up", "--protocol", "x", "--hops", 1, status=2)
    sandbox.run("ip", "netns", "add", "pv-dst")
    assert "pv-dst" in sandbox.netlab("up", "--protocol", "epic-l0", "--hops", 1, status=1)
    assert sandbox.run("ip", "netns", "list").split()[:1] == ["pv-dst"]
    assert "no lab is up" in sandbox.netlab("down")


def start_node(sandbox, lab, role, name, *options, netns=None):
    node = sandbox.start(f"pv-{role}", "-c", lab.file(name), *options, *EAL, netns=netns)
    lines = []
    while line := node.stderr.readline():
        if "is running on" in line:
            return node
        lines.append(line)
    pytest.fail("".join(lines))


def stop_node(node, how=signal.SIGTERM):
    node.send_signal(how)
    output, errors = node.communicate(timeout=60)
    assert node.returncode == 0, errors
    return output


def set_devices(lab, name, west, east):
    def change(contents):
        contents["ports"][0]["device"], contents["ports"][1]["device"] = west, east

    edit(lab.file(name), change)


@pytest.mark.parametrize("driver", ["memif", "af_xdp"])
def test_gateways_on_tap_with_a_link_on_another_driver(sandbox, tmp_path, driver):
    if os.geteuid() != 0 and (driver == "af_xdp" or not os.access("/dev/net/tun", os.W_OK)):
        pytest.skip("AF_XDP needs real root, and TAP needs /dev/net/tun")
    lab = Lab(tmp_path, "epic-l3", 1, "--mtu", 1500)
    sandbox.shell("ip netns add src && ip netns add dst")
    if driver == "memif":
        link = "net_memif0,role={},socket=/run/memif,socket-abstract=no"
    else:
        link = "net_af_xdp0,iface=wire"
        sandbox.shell("ip -n src link add wire up type veth peer name wire netns dst")
        sandbox.shell("ip -n dst link set wire up")
    tap = "net_tap0,iface=lan,mac=02:70:76:00:{}"
    set_devices(lab, "src", tap.format("00:01"), link.format("server"))
    set_devices(lab, "dst", link.format("client"), tap.format("02:02"))

    nodes = []
    for role, name, own, far in [
        ("source", "src", "192.0.2.2", RIGHT[0]),
        ("destination", "dst", RIGHT[0], "192.0.2.2"),
    ]:
        nodes.append(start_node(sandbox, lab, role, name, netns=name))
        sandbox.run("ip", "-n", name, "link", "set", "lan", "arp", "off", "up")
        sandbox.run("ip", "-n", name, "address", "add", own, "peer", far, "dev", "lan")
    wait_until(lambda: sandbox.answers("src", RIGHT[0]))
    ping(sandbox, "src", RIGHT[0], lab.mtu - 28)
    for node in nodes:
        assert "mismatched 0" in stop_node(node)


def sleeps(pid):
    with open(f"/proc/{pid}/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith("voluntary_ctxt"))


@pytest.mark.parametrize(
    "options, how", [([], signal.SIGINT), (["--busy-poll"], signal.SIGTERM)], ids=["idle", "busy"]
)
def test_an_idle_node_sleeps_unless_told_and_a_signal_ends_it(sandbox, lab, options, how):
    set_devices(lab, "r1", "net_ring0", "net_ring1")
    stats = lab.folder / "stats.json"
    node = start_node(sandbox, lab, "router", "r1", "--stats", stats, *options)
    before = sleeps(node.pid)
    if options:
        time.sleep(0.5)
        assert sleeps(node.pid) < before + 10
    else:
        wait_until(lambda: sleeps(node.pid) > before + 100)
    assert stop_node(node, how) == "r1: received 0, forwarded 0, dropped 0\n"
    assert json.loads(stats.read_text())["received"] == 0


@pytest.mark.parametrize(
    "device, words",
    [
        ("net_af_packet0,iface=absent", "that the interface or socket exists"),
        ("net_nonsense0", "check the driver's name"),
        ("0000:ff:1f.7", "bound to vfio-pci"),
        ("net_af_packet0,iface=narrow,framecnt=64", "its MTU is 1500, and its link has mtu 9000"),
        ("net_af_packet0,iface=narrow,framesz=2048", "would cut frames"),
    ],
)
def test_a_port_that_cannot_serve_gets_one_message(sandbox, lab, device, words):
    sandbox.shell("ip link add narrow up type veth peer name other")
    set_devices(lab, "r1", device, "net_ring0")
    message = refused("pv-router", "-c", lab.file("r1"), *EAL, prefix=sandbox.prefix)
    assert f"{lab.file('r1')}:" in message and "ports: west: " in message and words in message


def test_a_ring_that_may_not_be_locked_names_the_limit(sandbox, lab):
    sandbox.shell("ip link add wide mtu 9000 up type veth peer name other")
    set_devices(lab, "r1", "net_af_packet0,iface=wide", "net_ring0")
    limited = [*sandbox.prefix, "setpriv", "--bounding-set=-ipc_lock", "prlimit", "--memlock=65536"]
    message = refused("pv-router", "-c", lab.file("r1"), *EAL, prefix=limited)
    assert "mmap failed on AF_PACKET" in message and "raise 'ulimit -l'" in message


def test_a_link_without_a_port(lab):
    edit(lab.file("r1"), lambda contents: contents["links"].pop())
    assert "the link to dst has no port" in refused("pv-router", "-c", lab.file("r1"), *EAL)
