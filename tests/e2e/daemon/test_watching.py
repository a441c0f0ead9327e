# SPDX-License-Identifier: BSD-3-Clause
"""Tests what a running node reports through pvctl, Prometheus, telemetry and its log."""

import json
import re
import signal

import pytest
from harness import edit, refused
from namespaces import (
    EAL,
    LAB,
    RIGHT,
    inject_copies,
    ping,
    set_devices,
    start_node,
    stop_node,
    wait_until,
)

TELEMETRY = """
import socket
client = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
client.connect("/var/run/dpdk/pathval-r1/dpdk_telemetry.v2")
client.recv(65536)
client.send(b"/pathval/stats")
print(client.recv(65536).decode())
"""


@pytest.fixture
def netlab(sandbox):
    sandbox.netlab("up", "--protocol", "opt", "--hops", 2, "--mtu", 1500)
    return sandbox


@pytest.fixture
def router(lab):
    """A router that needs no wires."""
    set_devices(lab, "r1", "net_null0,no-rx=1", "net_null1,no-rx=1")
    return lab


def test_status_and_stats(netlab):
    status = netlab.run("pvctl", "status", f"{LAB}/src.yaml")
    assert "src: a source, up for" in status and "port east: up, 02:70:76:00:01:01" in status
    assert "link to r1: udp on east, next hop 02:70:76:00:01:02" in status
    assert "path 'main' of src: opt, hops 2, mtu 1374, good until" in status

    before = netlab.ask("stats", "dst")["forwarded_to_lan"]
    ping(netlab, "pv-left", RIGHT[0], 56)
    wait_until(lambda: netlab.ask("stats", "dst")["forwarded_to_lan"] >= before + 5)
    for options, wanted in [([], "each second: received"), (["--json"], '{"version": 1,')]:
        watch = netlab.start(
            "pvctl", "stats", "--socket", "/run/pathval/r1.sock", "--watch", *options
        )
        assert any(wanted in watch.stdout.readline() for _ in range(12))
        watch.send_signal(signal.SIGINT)
        assert watch.wait(60) == 0


def test_a_trace_is_bounded_and_names_each_verdict(netlab):
    def traced(options, cause):
        trace = netlab.start("pvctl", "trace", f"{LAB}/r1.yaml", "--count", 3, *options)
        wait_until(lambda: cause() or trace.poll() is not None)
        assert trace.returncode == 0
        return trace.stdout.read().splitlines()

    lines = traced([], lambda: ping(netlab, "pv-left", RIGHT[0], 56))
    assert len(lines) == 3
    assert all(
        re.fullmatch(r"[\d:.]{15}  worker 0  forwarded +opt +\d+ bytes  to \w+", x) for x in lines
    )
    drops = traced(["--drops", "--json"], lambda: inject_copies(netlab, 100, "copy[60] ^= 1"))
    packets = [json.loads(line) for line in drops]
    assert len(packets) == 3 and {(p["verdict"], p["from"]) for p in packets} >= {
        ("bad_proof", "src")
    }
    assert (
        netlab.run("pvctl", "trace", f"{LAB}/dst.yaml", "--drops", "--seconds", 1).count("\n") < 20
    )


def test_stopping_a_trace_gives_its_last_packets_with_those_for_a_dead_port(netlab):
    def ask(**request):
        return netlab.request("r1", json.dumps({"version": 1, **request}))

    netlab.shell("ip -n pv-dst link set pv-west down")
    wait_until(lambda: not netlab.ask("status", "r1")["ports"][1]["up"])
    links = netlab.ask("stats", "r1")["links"]
    trace = ask(command="start_trace", count=100, drops=True)["trace"]
    wait_until(
        lambda: netlab.answers("pv-left", RIGHT[0])
        or netlab.ask("stats", "r1")["dropped"].get("link_down", 0) > 2
    )
    packets = ask(command="stop_trace", trace=trace)["packets"]
    assert ("link_down", "dst") in {(packet["verdict"], packet["to"]) for packet in packets}
    # What the port has refused does not count as sent.
    [before, after] = [
        [(link["sent"], link["bytes"]["sent"]) for link in each if link["peer"] == "dst"]
        for each in (links, netlab.ask("stats", "r1")["links"])
    ]
    assert before == after != [(0, 0)]


def test_the_log_names_each_cause_once(netlab):
    def log():
        return netlab.shell(f"cat {LAB}/../r1.log")

    for _ in range(2):
        # The copies spoil the stamp, the DataHash and the protocol in turn.
        inject_copies(netlab, 300, "copy[[50, 60, 43][i % 3]] ^= 0x40")
    causes = [
        "too_old",
        "is skewed",
        "bad_proof",
        "a wrong key",
        "bad_protocol",
        "refuses their path",
    ]
    wait_until(lambda: all(words in log() for words in causes))
    assert log().count("from src dropped") == 3


def test_a_flood_of_garbage_grows_no_memory_and_stops_nothing(sandbox, request):
    def memory():
        status = netlab.shell(f"cat /proc/$(cat {LAB}/../r1.pid)/status")
        return int(re.search(r"RssAnon:\s+(\d+)", status)[1])

    sandbox.keep_asans_memory_flat()
    netlab = request.getfixturevalue("netlab")
    garble = "copy[42 + i % 90] = i * 7919 // 90 % 256"
    inject_copies(netlab, 20000, garble)
    before = memory()
    inject_copies(netlab, 100000, garble)
    assert memory() - before < 256
    assert sum(netlab.ask("stats", "r1")["dropped"].values()) > 10000
    ping(netlab, "pv-left", RIGHT[0], 56)


def test_prometheus_is_off_unless_asked_for_and_then_on_loopback(sandbox, router):
    def listening():
        return re.findall(r"\S+:\d+", sandbox.shell("ss -Hltn"))

    sandbox.shell("ip link set lo up")
    node = start_node(sandbox, router, "router", "r1")
    assert listening() == []
    stop_node(node)

    for setting, address in [(9253, "127.0.0.1:9253"), ("[::1]:9254", "[::1]:9254")]:
        edit(router.file("r1"), lambda contents, setting=setting: contents.update(metrics=setting))
        node = start_node(sandbox, router, "router", "r1")
        assert listening() == [address]
        page = sandbox.fetch(f"http://{address}/metrics").strip()
        assert sandbox.fetch(f"http://{address}/") == "404\n"
        stop_node(node)
        samples = [line for line in page.splitlines() if not line.startswith("#")]
        assert {
            'pathval_dropped_total{reason="replayed"} 0',
            'pathval_port_up{port="west"} 1',
        } < set(samples)
        for line in samples:
            name = re.fullmatch(r'(\w+)(\{(\w+="[\w.-]+",?)+\})? \d+', line)[1]
            assert page.count(f"# TYPE {name} ") == 1

    edit(router.file("r1"), lambda contents: contents.update(metrics="[::]:9253"))
    node = start_node(sandbox, router, "router", "r1")
    assert "pathval_port_up" in sandbox.fetch("http://127.0.0.1:9253/metrics")
    stop_node(node)

    edit(router.file("r1"), lambda contents: contents.update(metrics="192.0.2.99:9253"))
    message = refused("pv-router", "-c", router.file("r1"), *EAL, prefix=sandbox.prefix)
    assert "metrics: cannot listen on port 9253 of 192.0.2.99" in message


def test_telemetry(sandbox, router):
    def stats():
        return json.loads(sandbox.python(TELEMETRY, netns=None))["/pathval/stats"]

    eal = [word for word in EAL if word != "--no-telemetry"]
    node = start_node(sandbox, router, "router", "r1", eal=eal)
    wait_until(lambda: stats()["host_sent"] >= 2)
    assert stats()["received"] == 0
    stop_node(node)


def test_the_socket_is_its_owners_and_one_nodes(sandbox, router):
    def pvctl(*arguments):
        return refused("pvctl", *arguments, prefix=sandbox.prefix)

    assert "no node is running there" in pvctl("status", router.file("r1"))
    node = start_node(sandbox, router, "router", "r1")
    assert sandbox.shell("stat -c %a /run/pathval /run/pathval/r1.sock") == "700\n600\n"
    second = refused("pv-router", "-c", router.file("r1"), *EAL, prefix=sandbox.prefix)
    assert "control_socket: a node is running on /run/pathval/r1.sock already" in second

    requests = ["", "{", "[]", '{"version": 2}', '{"version": 1, "command": 5}']
    requests += ['{"version": 1, "command": "start_trace", "count": 99999}']
    requests += ['{"version": 1, "command": "read_trace", "trace": 7}']
    for request in requests:
        assert set(sandbox.request("r1", request)) == {"error"}

    # A file with a mistake still leads to the node, and a killed node's socket is taken over.
    original = router.file("r1").read_text()
    router.file("r1").write_text(original + "nonsense: 1\n")
    assert "r1: a router" in sandbox.run("pvctl", "status", router.file("r1"))
    router.file("r1").write_text(original)
    node.kill()
    node.wait()
    stop_node(start_node(sandbox, router, "router", "r1"))
    assert sandbox.shell("ls /run/pathval") == ""


@pytest.mark.sweep  # a sanitizer has memory of its own
@pytest.mark.parametrize("protocol", ["epic-l3", "opt-retro", "symphony-pr"])
def test_an_idle_node_has_under_150_mb_resident(sandbox, protocol):
    def resident_mb():
        pids = " ".join(f"/proc/$(cat {LAB}/../{name}.pid)/status" for name in ("src", "r1", "dst"))
        return [int(kb) >> 10 for kb in re.findall(r"VmRSS:\s+(\d+)", sandbox.shell(f"cat {pids}"))]

    # The lab would lower replay_rate. Each probe would touch another page of a full filter.
    settings = ["--set", "replay_rate=10000000", "--set", "probe_interval=20ms"]
    sandbox.netlab("up", "--protocol", protocol, "--hops", 2, *settings)
    sandbox.run("pvctl", "reload", f"{LAB}/r1.yaml")
    wait_until(lambda: sandbox.ask("stats", "r1")["forwarded"] > 60)
    assert max(resident_mb()) < 150
