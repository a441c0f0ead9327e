# SPDX-License-Identifier: BSD-3-Clause
"""Tests a live network's in-band set-up, epochs, reloads, restarts, failover and audits."""

import hashlib
import json
import os
import re
import signal
import sys
from pathlib import Path

import pytest
from harness import Network, consent, edit, run
from namespaces import (
    LAB,
    RIGHT,
    SOCKET_ON,
    inject_copies,
    kill_in_netlab,
    netlab_files,
    ping,
    read_line,
    start_node,
    stop_node,
    wait_until,
)

CPUS = sorted(os.sched_getaffinity(0))

# Echoes numbered datagrams, and at the end tells how many came more than once.
ECHO = """
import socket, sys
server, seen, copies = socket.socket(socket.AF_INET, socket.SOCK_DGRAM), set(), 0
server.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 20)
server.bind((sys.argv[1], 5004))
print("ready", flush=True)
while True:
    data, peer = server.recvfrom(99)
    if data == b"end":
        break
    copies += data in seen
    seen.add(data)
    server.sendto(data, peer)
print(copies)
"""
# Sends a burst about every 10 ms until SIGTERM, and lists the bursts that are not echoed whole.
# Given a window, it waits while that many packets are under way, so no stall can overflow a queue.
STREAM = """
import json, signal, socket, sys, time
target, size, window, stop = (sys.argv[1], 5004), int(sys.argv[2]), float(sys.argv[3]), []
signal.signal(signal.SIGTERM, lambda *_: stop.append(True))
flows = [socket.socket(socket.AF_INET, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK) for _ in range(4)]
missing, burst, copies = set(), 0, 0
def collect():
    global copies
    time.sleep(0.01)
    for flow in flows:
        try:
            while data := flow.recv(99):
                copies += int(data) not in missing
                missing.discard(int(data))
        except OSError:
            pass
def collect_while(condition, turns=3000):
    while condition() and (turns := turns - 1):
        collect()
while not stop:
    collect_while(lambda: len(missing) > window and not stop)
    for number in range(burst * size, (burst + 1) * size):
        missing.add(number)
        flows[burst % 4].sendto(b"%d" % number, target)
    burst += 1
    collect()
    if burst == 10:
        print("flowing", flush=True)
collect_while(lambda: burst * size - 1 in missing)
collect_while(lambda: missing, 100 if window == float("inf") else 3000)
for _ in range(20):
    flows[0].sendto(b"end", target)
    time.sleep(0.005)
print(json.dumps({"bursts": burst, "copies": copies, "lost": sorted({n // size for n in missing})}))
"""
# Sends each frame that reaches dst again, half a second and two seconds later.
PARROT = """
import heapq, time
tap, wire, due, seen = socket_on("pv-dst", "pv-west"), socket_on("pv-r1", "pv-east"), [], set()
tap.settimeout(0.01)
print("ready", flush=True)
while True:
    try:
        if (frame := tap.recv(2000)) not in seen:
            seen.add(frame)
            for delay in (0.5, 2):
                heapq.heappush(due, (time.monotonic() + delay, frame))
    except TimeoutError:
        pass
    while due and due[0][0] < time.monotonic():
        wire.send(heapq.heappop(due)[1])
"""


class Stream:
    """Steady echoed traffic. Unless outages are expected, it limits the packets under way."""

    def __init__(self, sandbox, address=RIGHT[0], size=1, outages=False):
        self.echo = sandbox.start(sys.executable, "-c", ECHO, address, netns="pv-right")
        assert self.echo.stdout.readline() == "ready\n"
        arguments = [address, size, "inf" if outages else 64]
        self.sender = sandbox.start(sys.executable, "-c", STREAM, *arguments, netns="pv-left")
        assert self.sender.stdout.readline() == "flowing\n"

    def outages(self):
        """Stops the traffic, asserts that nothing came twice, and counts the outages."""
        self.sender.terminate()
        result = json.loads(self.sender.stdout.readline())
        assert (result["copies"], self.echo.communicate(timeout=60)[0]) == (0, "0\n")
        lost = set(result["lost"])
        assert result["bursts"] - 1 not in lost
        return sum(burst - 1 not in lost for burst in lost)


def log_of(sandbox, name):
    return sandbox.shell(f"cat {LAB}/../{name}.log")


def good_until(sandbox):
    return sandbox.ask("status", "src")["paths"][0]["good_until"]


@pytest.mark.parametrize(
    "protocol, size, more",
    [
        ("epic-l3", 8, []),
        ("symphony", 21, ["--set", "reassembly_timeout=1s", "--encapsulation", "ip"]),
        ("icing", 8, []),
        ("atomos", 1, ["--set", "group_bits=768"]),
    ],
)
def test_ten_epochs_and_ten_reloads_lose_no_packet(sandbox, protocol, size, more):
    cores = ["--set", f"cores={CPUS[0]},{CPUS[-1]}"] * (protocol == "symphony")
    options = ["--hops", 2, "--mtu", 1500, "--set", "epoch_length=1s", *consent(protocol)]
    options += ["--set", "lifetime=5s"]  # a packet outlives any stall that the renewals do
    sandbox.netlab("up", "--protocol", protocol, *options, *more, *cores)
    files, stream = netlab_files(sandbox), Stream(sandbox, size=size)
    for turn in range(10):
        before = good_until(sandbox)
        # Each reload has something to do: other prefixes, and another node in the network.
        prefixes = ["0.0.0.0/0", f"10.{turn}.0.0/16"]
        edit(files.file("src"), lambda c, p=prefixes: c["paths"][0].update(prefixes=p))
        node = {"name": f"n{turn}", "id": 100 + turn, "public_key": f"{turn}{'A' * 85}=="}
        edit(files.file("network"), lambda c, n=node: c["nodes"].append(n))
        for name in ("src", "r1"):
            sandbox.run("pvctl", "reload", f"{LAB}/{name}.yaml")
        sandbox.shell(f"kill -HUP $(cat {LAB}/../dst.pid)")
        wait_until(lambda n=turn + 1: sandbox.ask("stats", "dst")["setup"]["reloads"] == n)
        wait_until(lambda before=before: good_until(sandbox) > before)
    assert stream.outages() == 0
    assert log_of(sandbox, "r1").count("reloaded") == 10


def test_a_bad_file_leaves_the_old_configuration_running(sandbox):
    sandbox.netlab("up", "--protocol", "opt", "--hops", 2, "--mtu", 1500)
    files, stream = netlab_files(sandbox), Stream(sandbox)
    mistakes = [
        ("r1", "sources: [src]", "sources: [src", "r1.yaml:"),
        ("r1", "sources: [src]", "sources: [nobody]", "there is no node 'nobody'"),
        ("r1", "key_file: r1.key", "key_file: dst.key", "is not the key"),
        ("r1", "replay_rate: 1000000", "replay_rate: 5000", "replay_rate: a reload cannot"),
        ("r1", "iface=pv-west", "iface=other", "ports: a reload cannot"),
        ("r1", "[opt]", "[opt, symphony]", "than the node has buffers for; restart"),
        ("r1", "  - {peer: dst, port: east}", "", "the link to dst has no port"),
        ("network", "version: 1", "version: 1\nskew: 2s", "network.yaml: skew: a reload cannot"),
        ("network", "mtu: 1500", "mtu: 9000", "a higher MTU only at a restart"),
    ]
    for name, old, new, words in mistakes:
        good = files.file(name).read_text()
        assert old in good
        files.file(name).write_text(good.replace(old, new))
        logged = len(log_of(sandbox, "r1"))
        assert words in sandbox.run("pvctl", "reload", "--socket", "/run/pathval/r1.sock", status=1)
        assert words in log_of(sandbox, "r1")[logged:]
        files.file(name).write_text(good)
    assert sandbox.ask("stats", "r1")["setup"]["failed_reloads"] == len(mistakes)
    assert stream.outages() == 0


@pytest.mark.parametrize("protocol", ["epic-l3", "symphony"])
def test_traffic_is_back_after_each_node_is_killed_and_nothing_comes_twice(sandbox, protocol):
    sandbox.netlab("up", "--protocol", protocol, "--hops", 2, "--mtu", 1500)
    assert sandbox.start(sys.executable, "-c", SOCKET_ON + PARROT).stdout.readline() == "ready\n"
    stream = Stream(sandbox, outages=True)
    lab = Network(Path(LAB))
    for role, name in [("source", "src"), ("router", "r1"), ("destination", "dst")]:
        kill_in_netlab(sandbox, name)
        start_node(sandbox, lab, role, name, netns=f"pv-{name}")
        wait_until(lambda: sandbox.answers("pv-left", RIGHT[0]))
        ping(sandbox, "pv-left", RIGHT[0], 56)
        # The stream too must be back, or two outages would count as one.
        echoes = sandbox.ask("stats", "src")["forwarded_to_lan"] + 10
        wait_until(lambda n=echoes: sandbox.ask("stats", "src")["forwarded_to_lan"] > n)
    wait_until(lambda: sandbox.ask("stats", "dst")["dropped"].get("replayed", 0) > 10)
    assert stream.outages() >= 3  # test_setup.c bounds their length, on a clock of its own


def test_a_refusal_reaches_the_source_and_a_reload_mends_it(sandbox):
    sandbox.netlab("up", "--protocol", "symphony", "--hops", 3, "--mtu", 1500)
    file = netlab_files(sandbox).file("r2")
    edit(file, lambda contents: contents["policy"][0].update(must_avoid=["r1"]))
    sandbox.run("pvctl", "reload", f"{LAB}/r2.yaml")
    words = "r2 refuses: policy: no rule allows the path 'main' of src; the rule on line"
    wait_until(lambda: words in sandbox.run("pvctl", "status", f"{LAB}/src.yaml"))
    assert words in log_of(sandbox, "src") and "wants it to avoid r1" in log_of(sandbox, "r2")
    assert not sandbox.answers("pv-left", RIGHT[0])
    edit(file, lambda contents: contents["policy"][0].pop("must_avoid"))
    sandbox.run("pvctl", "reload", f"{LAB}/r2.yaml")
    wait_until(lambda: sandbox.answers("pv-left", RIGHT[0]))


def test_no_packet_runs_ahead_of_the_destinations_consent(sandbox):
    """A source of opt-retro has its session before it asks, and only then hears an answer."""
    sandbox.netlab("up", "--protocol", "opt-retro", "--hops", 2, "--mtu", 1500)
    file = netlab_files(sandbox).file("dst")
    kill_in_netlab(sandbox, "src")
    edit(file, lambda contents: contents["policy"][0].update(must_avoid=["r1"]))
    sandbox.run("pvctl", "reload", f"{LAB}/dst.yaml")
    start_node(sandbox, Network(Path(LAB)), "source", "src", netns="pv-src")
    wait_until(lambda: sandbox.ask("status", "src")["paths"][0]["trouble"])
    sandbox.run("ping", "-c", 5, "-i", 0.01, "-W", 0.1, RIGHT[0], netns="pv-left", status=1)
    wait_until(lambda: sandbox.ask("stats", "src")["dropped"].get("no_session") == 5)

    edit(file, lambda contents: contents["policy"][0].pop("must_avoid"))
    for name in ("dst", "src"):
        sandbox.run("pvctl", "reload", f"{LAB}/{name}.yaml")
    wait_until(lambda: sandbox.answers("pv-left", RIGHT[0]))
    assert "unknown_session" not in sandbox.ask("stats", "dst")["dropped"]


def test_a_flood_of_requests_and_garbage_grows_no_memory_and_stops_nothing(sandbox):
    def memory():
        status = sandbox.shell(f"cat /proc/$(cat {LAB}/../r1.pid)/status")
        return int(re.search(r"RssAnon:\s+(\d+)", status)[1])

    def flood():
        limited = sandbox.ask("stats", "r1")["setup"]["limited"]
        inject_copies(sandbox, 10000, "copy[43:48] = 0, 1, 0, 0, 0; copy[48:50] = 0, i % 200")
        wait_until(lambda: sandbox.ask("stats", "r1")["setup"]["limited"] > limited + 2000)

    def add_paths(contents):
        unwanted = {"via": "r1", "to": "dst", "protocol": "opt"}
        contents["paths"] += [
            {"name": f"p{i}", "prefixes": f"10.{i >> 8}.{i & 255}.0/24", **unwanted}
            for i in range(2000)
        ]
        contents["setup_rate"] = 10000

    sandbox.keep_asans_memory_flat()
    sandbox.netlab("up", "--protocol", "epic-l3", "--hops", 2, "--mtu", 1500)
    edit(netlab_files(sandbox).file("src"), add_paths)
    sandbox.run("pvctl", "reload", f"{LAB}/src.yaml")
    flood()
    before = memory()
    flood()
    assert memory() - before < 256
    stream = Stream(sandbox)
    limited = sandbox.ask("stats", "r1")["setup"]["limited"]
    wait_until(lambda: sandbox.ask("stats", "r1")["setup"]["limited"] > limited + 1000)
    assert stream.outages() == 0
    stats = sandbox.ask("stats", "r1")
    assert stats["dropped"]["bad_proof"] > 1000 and stats["setup"]["refused"] > 50
    assert log_of(sandbox, "r1").count("refused a request") < 20


def test_an_audit_needs_no_key_but_the_gateways_own(sandbox):
    def audit(name, *options, status):
        file = f"{LAB}/{name}.yaml"
        output = sandbox.run("pvctl", "audit", file, "--json", *options, status=status)
        return json.JSONDecoder().raw_decode(output)[0]  # a message may follow

    options = ["--hops", 3, "--mtu", 1500, "--set", "epoch_length=1s"]
    sandbox.netlab("up", "--protocol", "opt-retro", *options, "--set", "audit_epochs=9999")
    sandbox.shell(f"cd {LAB} && rm r1.key && mv r2.key r2.away")
    ping(sandbox, "pv-left", RIGHT[0], 56)
    assert sandbox.ask("stats", "r1")["control"]["received"] == 0
    clean = audit("dst", status=0)
    assert clean["checked"] >= 7 and clean["off_path"] == 0
    assert audit("src", status=0)["checked"] >= 7

    # The log outlasts the path. Its first record now looks as if it had missed a router.
    files = netlab_files(sandbox)
    edit(files.file("src"), lambda contents: contents["paths"][0].update(name="renamed"))
    sandbox.run("pvctl", "reload", f"{LAB}/src.yaml")
    ping(sandbox, "pv-left", RIGHT[0], 56)
    with open(files.folder / "dst.audit", "r+b") as log:
        log.seek(64 + 96 - 16)
        log.write(bytes(16))
    for result in audit("dst", status=1), audit("src", "--log", f"{LAB}/dst.audit", status=1):
        assert [(s["record"], s["path"]) for s in result["strays"]] == [(1, "main")]
        assert result["checked"] > clean["checked"] and result["other_sessions"] == 0

    # With the first record's epoch over, r2 no longer answers for it.
    edit(files.file("r2"), lambda contents: contents.update(audit_epochs=0))
    sandbox.shell(f"cd {LAB} && mv r2.away r2.key")
    sandbox.run("pvctl", "reload", f"{LAB}/r2.yaml")
    wait_until(lambda: not audit("dst", status=1)["strays"])
    result = audit("dst", status=1)
    assert result["unanswered_by"] == {"r2": result["unanswered"]}
    edit(files.file("r2"), lambda contents: contents.update(audit_epochs=9999))
    sandbox.run("pvctl", "reload", f"{LAB}/r2.yaml")

    kill_in_netlab(sandbox, "r1")
    message = sandbox.run("pvctl", "audit", f"{LAB}/dst.yaml", status=1)
    assert "r2 reports: r1 does not answer" in message


def start_example(sandbox, example):
    """Starts all nodes of the example on one switch, between pv-left and pv-right."""
    roles = {"office": "source", "firewall": "router", "transit": "router"}
    roles["datacenter"] = "destination"
    lans = {"office": ("pv-left", "192.0.2"), "datacenter": ("pv-right", "198.51.100")}
    sandbox.shell("ip link add switch up type bridge")
    for name in roles:

        def change(contents, name=name):
            contents.pop("cores", None)
            contents.update(replay_rate=100000, metrics=9253)
            contents["ports"] = [
                {"name": port, "interface": port}
                for port in (["wan", "lan"] if name in lans else ["wan"])
            ]
            for link in contents["links"]:
                link["port"] = "wan"
            if name in lans:
                contents["lan"] = {"port": "lan", "addresses": f"{lans[name][1]}.1/24"}

        edit(example.file(name), change)
        sandbox.shell(f"""set -e; ip netns add {name}
            ip link add {name} up master switch mtu 9000 type veth peer wan mtu 9000 netns {name}
            ip -n {name} link set wan up; ip -n {name} link set lo up""")
    for name, (host, net) in lans.items():
        sandbox.shell(f"""set -e; ip netns add {host}
            ip -n {name} link add lan up type veth peer eth0 netns {host}
            ip netns exec {host} sh -ec 'ip link set eth0 up
                ip address add {net}.2/24 dev eth0; ip address add {net}.130/24 dev eth0
                ip route add default via {net}.1'""")
    return [start_node(sandbox, example, role, name, netns=name) for name, role in roles.items()]


def paths_of(sandbox, example):
    status = json.loads(sandbox.run("pvctl", "status", example.file("office"), "--json"))
    return {path["name"]: (path["state"], path["in_use"]) for path in status["paths"]}


def test_a_cut_link_moves_traffic_to_the_backup_and_back(sandbox, in_band_example):
    def cut(state):
        """Both ports stay up, so only the probes can tell."""
        for port in ("office", "transit"):
            sandbox.shell(f"bridge link set dev {port} isolated {state}")

    def both_ends_show(state):
        path = 'source="office",path="bulk"'
        samples = [f'state{{{path},state="{state}"}} 1', f"rtt_seconds{{{path}}} "]
        samples += [f"mtu_bytes{{{path}}} "]
        pages = [sandbox.fetch("http://127.0.0.1:9253/metrics", end) for end in ends]
        return all(f"pathval_path_{sample}" in page for sample in samples for page in pages)

    example, ends = in_band_example, ("office", "datacenter")
    edit(example.file("datacenter"), lambda c: c["peers"][0].update(return_path="bulk"))
    nodes = start_example(sandbox, example)
    usual = {"inspected": ("up", True), "bulk": ("up", True), "detour": ("up", False)}
    wait_until(lambda: paths_of(sandbox, example) == usual)
    ping(sandbox, "pv-left", RIGHT[0], 56)
    wait_until(lambda: both_ends_show("up"))
    stream = Stream(sandbox, "198.51.100.130", outages=True)
    cut("on")
    moved = {**usual, "bulk": ("down", False), "detour": ("up", True)}
    wait_until(lambda: paths_of(sandbox, example) == moved)
    wait_until(lambda: both_ends_show("down"))
    ping(sandbox, "pv-left", "198.51.100.130", 56)
    cut("off")
    wait_until(lambda: paths_of(sandbox, example) == usual)
    assert stream.outages() == 1  # test_updates.c bounds its length, on a clock of its own
    nodes[0].send_signal(signal.SIGTERM)
    assert "the path 'bulk' now takes 'detour'" in nodes[0].communicate(timeout=60)[1]
    for node in nodes[1:]:
        stop_node(node)


def test_one_line_and_a_reload_shut_a_stolen_router_out(sandbox, in_band_example):
    def pvctl(command, name, *options, **expected):
        return sandbox.run("pvctl", command, example.file(name), *options, **expected)

    def ask(command, name):
        return json.loads(pvctl(command, name, "--json"))

    def shows(name, digest, failed):
        page = sandbox.fetch("http://127.0.0.1:9253/metrics", name)
        status, text = ask("status", name), pvctl("status", name)
        assert f'pathval_network_info{{digest="{digest}"}} 1\n' in page
        assert f"pathval_reload_failed {failed:d}\n" in page
        assert status["network_digest"] == digest and f"network digest {digest}" in text
        assert (status["reload_error"] is not None) == ("last reload FAILED" in text) == failed
        stale = digest != hashlib.sha256(network.read_bytes()).hexdigest()
        assert ("network.yaml has changed since the node loaded it" in text) == stale

    def publish(change):
        network.write_bytes(original)
        edit(network, lambda contents: change(contents["nodes"]))
        return hashlib.sha256(network.read_bytes()).hexdigest()

    def prefer_the_firewall(contents):
        bulk = contents["paths"][1]
        bulk.update(via=["firewall", "transit"], protocol="opt-ext", options={"binding": "full"})
        bulk["backups"] = [{"name": "detour", "via": ["transit"], "protocol": "epic-l3"}]

    example, honest = in_band_example, ("office", "transit", "datacenter")
    network, bulk_host = example.file("network"), "198.51.100.130"
    original = network.read_bytes()
    old = hashlib.sha256(original).hexdigest()
    edit(example.file("office"), prefer_the_firewall)
    edit(example.file("firewall"), lambda c: c.pop("network"))  # it has the default name
    edit(example.file("datacenter"), lambda c: c["peers"][0].update(return_path="bulk"))
    nodes = start_example(sandbox, example)
    usual = {"inspected": ("up", True), "bulk": ("up", True), "detour": ("up", False)}
    wait_until(lambda: paths_of(sandbox, example) == usual)

    # Renaming the entry fails, visibly and with the cure.
    publish(lambda entries: entries[1].update(name="stolen"))
    message = pvctl("reload", "office", status=1)
    assert "old network and settings are still live" in message and "did you mean" not in message
    assert "firewall is NOT shut out" in message and "add 'revoked: true'" in message
    shows("office", old, failed=True)

    # Deleting it shuts it out of a running node, whether or not its links are deleted too.
    for links in slice(0, 0), slice(0, 2):
        publish(lambda entries: entries.pop(1))
        edit(network, lambda contents, links=links: contents["links"].__delitem__(links))
        pvctl("reload", "office")
        assert ask("status", "office")["revoked_nodes"] == ["firewall"]
        assert paths_of(sandbox, example)["inspected"] == ("down", False)
    while "cannot START" not in (line := read_line(nodes[0].stderr)):
        assert line

    # The firewall is stolen, so it never reloads.
    new = publish(lambda entries: entries[1].update(revoked=True))
    for name in honest:
        pvctl("reload", name)
        shows(name, new, failed=False)
    shows("firewall", old, failed=False)
    paths = paths_of(sandbox, example)
    assert paths["inspected"] == paths["bulk"] == ("down", False) and paths["detour"][1]
    assert "firewall is revoked in the network file" in pvctl("status", "office")
    assert ask("status", "transit")["revoked_nodes"] == ["firewall"]
    wait_until(lambda: sandbox.answers("pv-left", bulk_host))
    assert not sandbox.answers("pv-left", RIGHT[0])  # its only path had to cross the firewall

    # Its hellos are dropped, and nothing goes back.
    heard, before = ask("stats", "firewall")["hellos"]["received"], ask("stats", "transit")
    dropped = before["dropped"].get("revoked", 0)
    wait_until(lambda: ask("stats", "transit")["dropped"].get("revoked", 0) >= dropped + 2)
    assert ask("stats", "firewall")["hellos"]["received"] == heard
    assert ask("stats", "transit")["hellos"]["unsent"] == before["hellos"]["unsent"]

    publish(lambda entries: entries[1].update(name="stolen"))
    assert "it is revoked, and other files still name it" in pvctl("reload", "transit", status=1)

    def rename(entries):
        entries[1]["name"] = "innocent"
        key = run("pvctl", "keygen", example.folder / "new.key").stdout.strip()
        entries.append({"name": "firewall", "id": 9, "public_key": key})

    # Its key cannot return under another name, but a new key can take its place.
    publish(rename)
    assert "innocent has the key of firewall, which is" in pvctl("reload", "transit", status=1)
    edit(network, lambda contents: contents["nodes"][1].update(revoked=True))
    edit(example.file("firewall"), lambda contents: contents.update(key_file="new.key"))
    stop_node(nodes[1])
    nodes[1] = start_node(sandbox, example, "router", "firewall", netns="firewall")
    for name in honest:
        pvctl("reload", name)
    wait_until(lambda: sandbox.answers("pv-left", RIGHT[0]))

    edit(network, lambda contents: contents["nodes"][1].pop("revoked"))
    pvctl("reload", "office")
    nodes[0].send_signal(signal.SIGTERM)
    log = nodes[0].communicate(timeout=60)[1]
    assert log.count(": firewall is revoked\n") == 1 and "innocent is no longer revoked" in log
    for node in nodes[1:]:
        stop_node(node)


def test_a_reload_adds_a_link_and_a_path_over_it(sandbox, in_band_example):
    example, saved = in_band_example, {}
    edit(example.file("network"), lambda c: saved.update(link=c["links"].pop()))
    edit(example.file("office"), lambda c: saved.update(path=c["paths"].pop()))
    for name, peer in [("office", "transit"), ("transit", "office")]:
        edit(
            example.file(name),
            lambda c, peer=peer: c.update(links=[x for x in c["links"] if x["peer"] != peer]),
        )
    nodes = start_example(sandbox, example)
    wait_until(lambda: sandbox.answers("pv-left", RIGHT[0]))
    stream = Stream(sandbox)

    edit(example.file("network"), lambda c: c["links"].append(saved["link"]))
    edit(example.file("office"), lambda c: c["paths"].append(saved["path"]))
    for name, peer in [("office", "transit"), ("transit", "office")]:
        link = {"peer": peer, "port": "wan"}
        edit(example.file(name), lambda c, link=link: c["links"].append(link))
    for file in reversed(example.files):
        sandbox.run("pvctl", "reload", file)
    wait_until(lambda: paths_of(sandbox, example)["bulk"] == ("up", True))
    ping(sandbox, "pv-left", "198.51.100.130", 56)
    assert stream.outages() == 0
    assert "path 'bulk' of office: sent" in stop_node(nodes[0])
    for node in nodes[1:]:
        stop_node(node)
