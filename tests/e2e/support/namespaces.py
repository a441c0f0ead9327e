# SPDX-License-Identifier: BSD-3-Clause
"""Runs live programs in sandboxes, and sends traffic through them.

Each sandbox has its own network and mount namespaces, so it sees no interface of the machine and
meets no other lab. Without root it has a user namespace too.
"""

import json
import os
import select
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from harness import BUILD, ROOT, Network, edit

EAL = ["--", "--no-pci", "--no-huge", "-m", "512", "--no-shconf", "--no-telemetry"]
LEFT = ["192.0.2.2", "2001:db8:1::2"]
RIGHT = ["198.51.100.2", "2001:db8:2::2"]

CPUS = sorted(os.sched_getaffinity(0))
TWO_CPUS = [CPUS[0], CPUS[-1]]

LAB = "/run/pathval-netlab/lab"

# It stands in for pvctl while a netlab starts, since a lab has no setting for metrics.
PVCTL_WITH_METRICS = f"""#!/bin/sh
{BUILD}/pvctl "$@" || exit
[ "$1" != lab ] || grep -l ^role: "$2"/*.yaml | xargs sed -i '$a metrics: "0.0.0.0:9253"'
"""
FETCH = """
import sys, urllib.error, urllib.request
try:
    print(urllib.request.build_opener(urllib.request.ProxyHandler({})).open(sys.argv[1]).read().decode())
except urllib.error.HTTPError as error:
    print(error.code)
"""
CONTROL_CLIENT = """
import socket, sys
client = socket.socket(socket.AF_UNIX)
client.connect(f"/run/pathval/{sys.argv[1]}.sock")
client.send(sys.argv[2].encode())
client.shutdown(socket.SHUT_WR)
print(client.makefile().read())
"""
# The start of a script that listens or sends on the wires of a netlab.
SOCKET_ON = """
import ctypes, os, socket
def socket_on(netns, interface):
    assert ctypes.CDLL(None).setns(os.open(f"/run/netns/{netns}", os.O_RDONLY), 0) == 0
    made = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, 0)
    made.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 22)
    made.bind((interface, 0x0800))
    return made
"""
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
peer, digest = socket.create_connection((sys.argv[2], 5001), 60), hashlib.sha256()
for _ in range(int(sys.argv[1])):
    chunk = os.urandom(10**6)
    digest.update(chunk)
    peer.sendall(chunk)
print(int(sys.argv[1]) * 10**6, digest.hexdigest())
"""
# Its arguments are tcp or udp, and then pairs of a sender's side and a receiver's address.
TRAFFIC = """
import ctypes, os, socket, sys, threading
UDP_SEGMENT = 103
def pair(side, address, kind):
    for each in side, {"left": "right", "right": "left"}[side]:
        assert ctypes.CDLL(None).setns(os.open(f"/run/netns/pv-{each}", os.O_RDONLY), 0) == 0
        made = socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET, kind)
        made.settimeout(60)
        if each != side:
            made.bind((address, 0))
        yield made
def tcp(side, address):
    client, server = pair(side, address, socket.SOCK_STREAM)
    server.listen()
    client.connect(server.getsockname())
    data = os.urandom(2_000_000)
    threading.Thread(target=client.sendall, args=[data], daemon=True).start()
    peer = server.accept()[0]
    peer.settimeout(60)
    assert peer.makefile("rb").read(len(data)) == data
def udp(side, address):
    client, server = pair(side, address, socket.SOCK_DGRAM)
    for size, step in (1, 0), (1201, 0), (4000, 0), (20000, 0), (20500, 1000):
        data = os.urandom(size)
        client.setsockopt(socket.SOL_UDP, UDP_SEGMENT, step)
        client.sendto(data, server.getsockname())
        for at in range(0, size, step or size):
            assert server.recv(size) == data[at : at + (step or size)], (size, at)
for side, address in zip(sys.argv[2::2], sys.argv[3::2]):
    globals()[sys.argv[1]](side, address)
"""


def wait_until(condition):
    """Polls until the condition holds, and fails after a minute."""
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


class Sandbox:
    """A network and a mount namespace with an empty /run, and the processes started in them."""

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

    def keep_asans_memory_flat(self):
        """Stops ASan from keeping freed memory and old stack frames, which looks like growth."""
        options = ["quarantine_size_mb=0", "thread_local_quarantine_size_kb=0"]
        options += ["detect_stack_use_after_return=0"]
        self.env["ASAN_OPTIONS"] = ":".join([self.env.get("ASAN_OPTIONS", ""), *options])

    def start(self, *command, netns=None, env=None):
        """Starts a command in the sandbox, or in its named netns, and returns the process."""
        inside = ["ip", "netns", "exec", netns] if netns else []
        with_env = ["env", *map("=".join, env.items())] if env else []
        child = subprocess.Popen(
            [*self.prefix, *inside, *with_env, *map(str, command)],
            env=self.env,
            text=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )
        self.children.append(child)
        return child

    def run(self, *command, status=0, **options):
        """Runs a command to its end, asserts its exit status, and returns all its output."""
        child = self.start(*command, **options)
        output = "".join(child.communicate(timeout=180))
        assert child.returncode == status, output
        return output

    def shell(self, line):
        return self.run("sh", "-ec", line)

    def netlab(self, *arguments, **options):
        return self.run(ROOT / "scripts/netlab", *arguments, **options)

    def serve_metrics_in_netlab(self, folder):
        """Has each node of a later netlab serve its metrics. It writes a script to the folder."""
        (folder / "pvctl").write_text(PVCTL_WITH_METRICS)
        (folder / "pvctl").chmod(0o755)
        self.env["PATH"] = f"{folder}:{self.env['PATH']}"

    def python(self, script, *arguments, netns):
        return self.run(sys.executable, "-c", script, *arguments, netns=netns)

    def fetch(self, url, netns=None):
        """Returns the page at the URL, or the HTTP status if that is an error."""
        return self.python(FETCH, url, netns=netns)

    def ask(self, command, name):
        """Returns the JSON of 'pvctl status' or 'pvctl stats' for a node of the netlab."""
        return json.loads(self.run("pvctl", command, f"{LAB}/{name}.yaml", "--json"))

    def request(self, name, text):
        """Sends text to the control socket of the named node, and returns the parsed answer."""
        return json.loads(self.python(CONTROL_CLIENT, name, text, netns=None))

    def answers(self, netns, address):
        """Tells whether one ping is answered within 0.3 seconds."""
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


def ping(sandbox, netns, address, size):
    """Asserts that five pings of this size come back intact and unfragmented."""
    arguments = ["-c", 5, "-i", 0.01, "-w", 30, "-M", "do", "-s", size, address]
    output = sandbox.run("ping", *arguments, netns=netns)
    assert "DUP" not in output and "wrong data" not in output


def transfer(sandbox, megabytes, back=False):
    """Sends random data by TCP from pv-left to pv-right, or back, and compares its hash."""
    near, far, address = ("right", "left", "192.0.2.2") if back else ("left", "right", RIGHT[0])
    receiver = sandbox.start(sys.executable, "-c", RECEIVER, netns=f"pv-{far}")
    assert receiver.stdout.readline() == "ready\n"
    sent = sandbox.python(SENDER, megabytes, address, netns=f"pv-{near}")
    assert receiver.communicate(timeout=120)[0] == sent


def read_line(pipe):
    """Returns the next line from a child, or "" at the end. Fails after two silent minutes.

    It reads byte by byte. readline() would also take the following lines into a buffer that
    communicate() ignores, so a test would lose them whenever the child was ahead of it.
    """
    line = b""
    while not line.endswith(b"\n"):
        assert select.select([pipe], [], [], 120)[0], f"the child is silent after {line!r}"
        if not (byte := os.read(pipe.fileno(), 1)):
            break
        line += byte
    return line.decode()


def start_node(sandbox, lab, role, name, *options, eal=EAL, **place):
    """Starts a node, and returns its process once the node logs that it is running.

    The workers may not have started by then. The process's first_lines has the earlier warnings.
    """
    node = sandbox.start(f"pv-{role}", "-c", lab.file(name), *options, *eal, **place)
    lines = node.first_lines = []
    while line := read_line(node.stderr):
        if "is running on" in line:
            return node
        lines.append(line)
    pytest.fail("".join(lines))


def kill_in_netlab(sandbox, name):
    """Kills a node of the netlab, and records a clean exit so that 'netlab down' passes."""
    place = f"{LAB}/../{name}"
    sandbox.shell(
        f"kill -9 $(cat {place}.pid); until [ -s {place}.status ]; do sleep .01; done;"
        f"echo 0 >{place}.status"
    )


def netlab_files(sandbox):
    """Returns the netlab's files, by a path that works from outside the sandbox."""
    return Network(Path(f"/proc/{sandbox.holder.pid}/root{LAB}"))


def stop_node(node, how=signal.SIGTERM):
    """Signals a node, asserts that it exits cleanly, and returns its standard output."""
    node.send_signal(how)
    output, errors = node.communicate(timeout=60)
    assert node.returncode == 0, errors
    return output


def set_devices(lab, name, west, east):
    def change(contents):
        contents["ports"][0]["device"], contents["ports"][1]["device"] = west, east

    edit(lab.file(name), change)


def use_dpdks_driver(sandbox, name, queues=1):
    """Puts a netlab's node on DPDK's own af_packet driver, whose calls a test can intercept.

    Returns the EAL's arguments, since a node uses that driver only for devices that --vdev makes.
    """
    set_devices(netlab_files(sandbox), name, "net_af_packet_west", "net_af_packet_east")
    device = "--vdev=net_af_packet_{0},iface=pv-{0},qpairs={1},framecnt=256"
    return [*EAL, *(device.format(side, queues) for side in ("west", "east"))]


def widen_lan(sandbox, side, mtu):
    """Sets the MTU of the wire to pv-left or pv-right, and waits until its gateway has followed."""
    name, index, interface = ("src", 0, "pv-west") if side == "left" else ("dst", 1, "pv-east")
    sandbox.shell(f"ip -n pv-{side} link set eth0 mtu {mtu}")
    sandbox.shell(f"ip -n pv-{name} link set {interface} mtu {mtu}")
    wait_until(lambda: sandbox.ask("status", name)["ports"][index]["mtu"] == mtu)
    sandbox.run("pvctl", "reload", f"{LAB}/{name}.yaml")  # it returns once the workers have the MTU


def lab_down(sandbox, folder):
    """Stops the netlab, checks that each node accounts for every packet, and returns the stats."""
    assert "src: received" in sandbox.netlab("down", "--stats", folder)
    stats = {path.stem: json.loads(path.read_text()) for path in folder.glob("*.json")}
    assert "src" in stats
    for counts in stats.values():
        assert counts["received"] == counts["forwarded"] + sum(counts["dropped"].values())
    return stats


INJECTOR = """
import subprocess, sys, time
tap, wire = socket_on("pv-r1", "pv-west"), socket_on("pv-src", "pv-east")
tap.settimeout(30)
ping = "ip netns exec pv-left ping -q -c 1 -W 30 -s 900 198.51.100.2"
subprocess.run(ping.split(), check=True, stdout=subprocess.DEVNULL)
while len(frame := tap.recv(10000)) < 900:
    pass
for i in range(int(sys.argv[1])):
    copy = bytearray(frame)
    exec(sys.argv[2])
    wire.send(copy)
    if i % 50 == 0:
        time.sleep(0.001)
"""


def inject_copies(sandbox, count, change):
    """Captures a real frame on its way to r1, and sends r1 count copies of it.

    change is a Python statement that may alter the bytearray 'copy', whose number is 'i'.
    """
    sandbox.python(SOCKET_ON + INJECTOR, count, change, netns=None)
