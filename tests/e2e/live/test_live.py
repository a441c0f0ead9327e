# SPDX-License-Identifier: BSD-3-Clause
"""Tests the programs on live ports.

pv-left --- pv-src === pv-r1 === pv-r2 === pv-dst --- pv-right
"""

import json
import os
import signal
import time

import pytest
from harness import CONFIRMING, PROTOCOLS, SLOW, Lab, consent, edit, refused
from namespaces import (
    EAL,
    LAB,
    RIGHT,
    lab_down,
    ping,
    read_line,
    set_devices,
    start_node,
    stop_node,
    transfer,
    wait_until,
)


@pytest.mark.sweep
@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_ping_and_tcp_cross_three_hops(sandbox, tmp_path, protocol):
    sandbox.netlab("up", "--protocol", protocol, "--hops", 3, "--mtu", 1500, *consent(protocol))
    assert "sessions" not in sandbox.shell(f"ls {LAB}")
    (path,) = sandbox.ask("status", "src")["paths"]
    assert (path["set_up"], path["in_use"]) == ("in band", True)
    for address in RIGHT:
        ping(sandbox, "pv-left", address, path["mtu"] - 48)
    ping(sandbox, "pv-right", "192.0.2.2", path["mtu"] - 28)

    megabytes = 100 if protocol == "epic-l3" else 1 if protocol in SLOW else 10
    transfer(sandbox, megabytes)
    transfer(sandbox, 1, back=True)

    stats = lab_down(sandbox, tmp_path)
    assert sandbox.run("ip", "netns", "list") == ""
    assert set(stats) == {"src", "r1", "r2", "dst"}
    for counts in stats.values():
        # Under load a queue can fill, and a packet can wait in one for too long.
        excused = {"starting", "no_session", "tx_full", "too_old", "replayed"}
        excused |= {"other_mac"}  # the hosts' own multicast
        excused |= {"queue_full"} if protocol in SLOW else set()
        excused |= {"group_incomplete", "group_evicted"} if "symphony" in protocol else set()
        assert set(counts["dropped"]) <= excused
        # In symphony-pr, so does the part of a group that comes after the rest has timed out.
        assert counts["dropped"].get("replayed", 0) <= 2 or protocol == "symphony-pr"
    paths = [stats[end]["paths"][0] for end in ("src", "dst")]
    for path in paths if protocol in CONFIRMING else ():
        assert path["mismatched"] == 0
        assert path["confirmed"] > 0.8 * path["sent"]
    assert stats["src"]["paths"][0]["sent"] > megabytes * 10**6 / 1500


def test_a_provisioned_lab_carries_jumbo_frames_and_fragments(sandbox):
    sandbox.netlab("up", "--protocol", "symphony", "--hops", 3, "--provisioned")
    for address in RIGHT:
        ping(sandbox, "pv-left", address, 1452)
        sandbox.run("ping", "-c", 1, "-w", 30, "-s", 4000, address, netns="pv-left")
    assert sandbox.ask("status", "r1")["paths"][0]["set_up"] == "provisioned"
    assert sandbox.ask("stats", "r1")["control"] == {"received": 0, "sent": 0, "unsent": 0}


def test_icing_makes_its_keys_on_another_thread_and_its_errors_reach_the_source(sandbox, tmp_path):
    sandbox.netlab("up", "--protocol", "icing", "--hops", 3)
    # A second r2 takes the place of the first. Its link onward is narrower than the source thinks.
    sandbox.shell(
        f"kill $(cat {LAB}/../r2.pid); until [ -s {LAB}/../r2.status ]; do sleep .1; done"
    )
    sandbox.shell(f"sed -i 's/mtu: 9000/mtu: 1000/' {LAB}/network.yaml")
    stats = tmp_path / "new.stats"
    node = sandbox.start("pv-router", "-c", f"{LAB}/r2.yaml", "--stats", stats, *EAL, netns="pv-r2")
    assert "is running on" in node.stderr.readline()
    ping(sandbox, "pv-left", RIGHT[0], 56)
    sandbox.run(
        "ping", "-c", 3, "-i", 0.1, "-W", 1, "-s", 1200, RIGHT[0], netns="pv-left", status=1
    )
    wait_until(lambda: sandbox.ask("stats", "src")["paths"][0]["errors_by_hop"][1] >= 3)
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


def test_ipv6_keeps_its_1280_bytes_on_narrow_links(sandbox, tmp_path):
    output = sandbox.netlab("up", "--protocol", "atomos-sas", "--hops", 2, "--mtu", 700)
    assert "up to 332 bytes" in output
    ping(sandbox, "pv-left", RIGHT[0], 332 - 28)
    ping(sandbox, "pv-left", RIGHT[1], 1280 - 48)
    too_big = ["-c", 1, "-W", 30, "-M", "do", "-s", 1281 - 48, RIGHT[1]]
    assert "mtu=1280" in sandbox.run("ping", *too_big, netns="pv-left", status=1)
    ping_in_fragments = ["-c", 1, "-w", 30, "-s", 4000, RIGHT[1]]
    sandbox.shell("ip -n pv-right -6 route replace 2001:db8:1::/64 via 2001:db8:2::1 mtu 1280")
    sandbox.run("ping", *ping_in_fragments, netns="pv-left")
    assert lab_down(sandbox, tmp_path)["dst"]["fragmented"] >= 8


def test_a_lab_that_cannot_come_up_leaves_nothing(sandbox):
    assert "no protocol" in sandbox.netlab("up", "--protocol", "x", "--hops", 1, status=2)
    sandbox.run("ip", "netns", "add", "pv-dst")
    assert "pv-dst" in sandbox.netlab("up", "--protocol", "epic-l0", "--hops", 1, status=1)
    assert sandbox.run("ip", "netns", "list").split()[:1] == ["pv-dst"]
    assert "no lab is up" in sandbox.netlab("down")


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
    set_devices(lab, "src", "net_tap0,iface=lan", link.format("server"))
    set_devices(lab, "dst", link.format("client"), "net_tap0,iface=lan")
    for name, port in [("src", "west"), ("dst", "east")]:
        edit(lab.file(name), lambda contents, port=port: contents.update(lan={"port": port}))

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
    """Returns how often the process's main thread has given up its CPU."""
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
        ("net_af_packet0,iface=absent", "there is no interface 'absent'"),
        ("net_memif0,role=boss", "check its arguments"),
        ("net_nonsense0", "check the driver's name"),
        ("0000:ff:1f.7", "this machine has no PCI device 0000:ff:1f.7"),
        ("net_af_packet0,iface=narrow,framecnt=64", "its MTU is 1500, and its link has mtu 9000"),
        ("net_af_packet0,iface=narrow,frames=64", "takes only iface, qpairs"),
        ("net_af_packet0,iface=narrow,qpairs=0", "qpairs must be from 1 to 16"),
        ("net_af_packet0,framesz=2048", "would cut frames"),
    ],
)
def test_a_port_that_cannot_serve_gets_one_message(sandbox, lab, device, words):
    sandbox.shell("ip link add narrow up type veth peer name other")
    set_devices(lab, "r1", device, "net_ring0")
    message = refused("pv-router", "-c", lab.file("r1"), *EAL, prefix=sandbox.prefix)
    assert f"{lab.file('r1')}:" in message and "ports: west: " in message and words in message


def test_an_interface_needs_no_locked_memory(sandbox, lab):
    sandbox.shell("ip link add wide mtu 9000 up type veth peer name other")
    set_devices(lab, "r1", "net_af_packet0,iface=wide", "net_ring0")
    limited = ["setpriv", "--bounding-set=-ipc_lock", "prlimit", "--memlock=65536"]
    node = sandbox.start(*limited, "pv-router", "-c", lab.file("r1"), *EAL)
    assert "is running on" in read_line(node.stderr)
    stop_node(node)


def test_no_hugepages(sandbox, lab):
    set_devices(lab, "r1", "net_ring0", "net_ring1")
    arguments = ["--", "--no-pci", "--no-telemetry", "--huge-dir", lab.folder]  # it has none
    message = refused("pv-router", "-c", lab.file("r1"), *arguments, prefix=sandbox.prefix)
    assert "hugepage" in message and "--no-huge" in message


def test_a_port_that_the_user_may_not_open(sandbox, lab):
    sandbox.shell("ip link add wide mtu 9000 up type veth peer name other")
    set_devices(lab, "r1", "net_af_packet0,iface=wide", "net_ring0")
    limited = [*sandbox.prefix, "setpriv", "--bounding-set=-net_raw"]
    message = refused("pv-router", "-c", lab.file("r1"), *EAL, prefix=limited)
    assert "cannot open a packet socket" in message and "run it as root" in message


def test_a_link_without_a_port(lab):
    edit(lab.file("r1"), lambda contents: (contents.pop("links"), contents.pop("ports")))
    assert "the link to dst has no port" in refused("pv-router", "-c", lab.file("r1"), *EAL)
