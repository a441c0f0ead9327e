# SPDX-License-Identifier: BSD-3-Clause
"""Tests a router's service with Linux as the firewall, as a router and as a bridge.

pv-left --- pv-src === pv-r1 === pv-dst --- pv-right
                  inside | | outside
                     pv-firewall
"""

import json

from harness import edit
from namespaces import (
    LAB,
    LEFT,
    RIGHT,
    TRAFFIC,
    TWO_CPUS,
    kill_in_netlab,
    netlab_files,
    read_line,
    start_node,
    stop_node,
    wait_until,
)

ROUTER_RULES = """
table inet filter {
    counter coalesced { }
    chain forward {
        type filter hook forward priority 0; policy drop
        meta l4proto tcp meta length > 1500 counter name coalesced
        ip daddr 10.255.0.0/16 udp dport 7253 accept
        ct state established,related accept
        iifname inside udp dport 22 drop
        iifname inside accept
    }
}
"""
# The second table acts where the kernel has br_netfilter, and then makes it join fragments.
BRIDGE_RULES = """
table bridge filter {
    chain forward {
        type filter hook forward priority 0
        iifname inside udp dport 22 drop
        iifname outside icmp type echo-request drop
        iifname outside icmpv6 type echo-request drop
    }
}
table inet state {
    chain forward {
        type filter hook forward priority 0
        ct state invalid drop
    }
}
"""

# It sends equal datagrams to two ports, and prints how many arrive at each.
TWO_PORTS = """
import ctypes, os, socket, sys
def socket_in(side):
    assert ctypes.CDLL(None).setns(os.open(f"/run/netns/pv-{side}", os.O_RDONLY), 0) == 0
    return socket.socket(socket.AF_INET6, socket.SOCK_DGRAM)
client, blocked, allowed = socket_in("left"), socket_in("right"), socket_in("right")
blocked.bind(("", 22))
allowed.bind(("", 23))
allowed.settimeout(60)
for _ in range(5):
    for port in [22] * 20 + [23] * 20:
        client.sendto(b"the same", (sys.argv[1], port))
    for _ in range(20):
        assert allowed.recv(100) == b"the same"
try:
    print(blocked.recv(100, socket.MSG_DONTWAIT))
except BlockingIOError:
    print("nothing")
"""


class Router:
    """The netlab's r1, started anew with two workers and a changed service."""

    def __init__(self, sandbox, protocol, change):
        self.sandbox = sandbox
        sandbox.netlab("up", "--protocol", protocol, "--hops", 2, "--firewall", "r1")
        kill_in_netlab(sandbox, "r1")
        self.files = netlab_files(sandbox)
        edit(self.files.file("r1"), lambda contents: contents.update(cores=TWO_CPUS, metrics=9253))
        edit(self.files.file("r1"), lambda contents: change(contents["service"]))
        self.node = start_node(sandbox, self.files, "router", "r1", "--stats", "-", netns="pv-r1")

    def await_traffic(self):
        for address in RIGHT:
            wait_until(lambda address=address: self.sandbox.answers("pv-left", address))

    def in_firewall(self, *command):
        return self.sandbox.run(*command, netns="pv-firewall")

    def dropped(self, reason):
        return self.sandbox.ask("stats", "r1")["dropped"].get(reason, 0)

    def await_state(self, state):
        wait_until(lambda: self.sandbox.ask("status", "src")["paths"][0]["state"] == state)

    def check_filtering(self):
        """Asserts that TCP, fragments and equal packets pass, unless the rules stop them."""
        for kind in "tcp", "udp":
            self.sandbox.python(TRAFFIC, kind, "left", RIGHT[0], "left", RIGHT[1], netns=None)
        before = self.dropped("service_dropped")
        assert self.sandbox.python(TWO_PORTS, RIGHT[1], netns=None) == "nothing\n"
        wait_until(lambda: self.dropped("service_dropped") >= before + 100)
        assert not any(self.sandbox.answers("pv-right", address) for address in LEFT)

    def stop(self):
        """Stops the node, checks that its counts add up, and returns them."""
        stats = json.loads(stop_node(self.node))
        assert stats["received"] == stats["forwarded"] + sum(stats["dropped"].values())
        assert all(worker["handed_off"] > 0 for worker in stats["workers"])
        return stats


def test_a_stateful_firewall_that_routes_decides_what_gets_a_proof(sandbox):
    router = Router(sandbox, "opt-ext", lambda service: service.update(heartbeat="udp"))
    router.in_firewall("nft", ROUTER_RULES)
    # A veth coalesces only what comes from a peer without TSO, and only if it may wait for more.
    sandbox.run("ethtool", "-K", "inside", "tso", "off", netns="pv-r1")
    router.in_firewall("ethtool", "-K", "inside", "gro", "on")
    router.in_firewall("sh", "-c", "echo 500000 >/sys/class/net/inside/gro_flush_timeout")
    router.await_traffic()
    router.check_filtering()
    assert "packets 0 " not in router.in_firewall("nft", "list counter inet filter coalesced")

    for rule in "ip dscp set cs1", "reject":
        before = router.dropped("service_mismatch")
        router.in_firewall("nft", f"insert rule inet filter forward icmp type echo-request {rule}")
        assert not sandbox.answers("pv-left", RIGHT[0])
        wait_until(lambda before=before: router.dropped("service_mismatch") > before)

    # The firewall drops three seconds of pings, and the source does not take that for loss.
    sandbox.run("pvctl", "reload", f"{LAB}/r1.yaml")
    sandbox.run("ping", "-q", "-i", 0.02, "-w", 3, LEFT[0], netns="pv-right", status=1)
    path = sandbox.ask("status", "src")["paths"][0]
    assert (path["state"], path["loss_percent"], path["mtu"]) == ("up", 0, 1500)

    # A firewall that has stopped forwarding still answers ARP.
    router.in_firewall("sysctl", "net.ipv4.ip_forward=0")
    router.await_state("down")
    assert "appliance on inside: no sign of life" in sandbox.run(
        "pvctl", "status", f"{LAB}/r1.yaml"
    )
    router.in_firewall("sysctl", "net.ipv4.ip_forward=1")
    router.await_state("up")

    # Sides may share a port, so the log names a dead one's VLAN too.
    side = {"port": "inside", "vlan": 5, "neighbors": [], "next_hop": "10.255.3.2"}
    side["addresses"] = "10.255.3.1/24"
    edit(router.files.file("r1"), lambda contents: contents["service"]["sides"].append(side))
    sandbox.run("pvctl", "reload", f"{LAB}/r1.yaml")
    log = iter(lambda: read_line(router.node.stderr), "")
    assert any("no sign of life on inside, vlan 5," in line for line in log)
    assert router.stop()["dropped"]["service_down"] > 0


def test_a_firewall_that_bridges_does_too(sandbox):
    def bridge(service):
        for side in service["sides"]:
            del side["addresses"], side["next_hop"]

    router = Router(sandbox, "icing", bridge)
    router.in_firewall("ip", "link", "add", "br0", "up", "type", "bridge")
    for side in "inside", "outside":
        router.in_firewall("ip", "address", "flush", side)
        router.in_firewall("ip", "link", "set", side, "master", "br0")
    router.in_firewall("nft", BRIDGE_RULES)
    router.await_traffic()
    router.check_filtering()

    router.await_state("up")
    router.in_firewall("ip", "link", "set", "outside", "nomaster")
    router.await_state("down")
    dead = [{"port": port, "vlan": None, "alive": False} for port in ("inside", "outside")]
    assert sandbox.ask("status", "r1")["sides"] == dead
    page = sandbox.fetch("http://127.0.0.1:9253/metrics", "pv-r1")
    assert 'pathval_service_up{port="inside",vlan="0"} 0' in page
    counts = router.stop()["service"]
    assert f'pathval_service_total{{event="passed"}} {counts["passed"]}' in page
    assert counts["sent"] > counts["returned"] > counts["waiting"] == 0
