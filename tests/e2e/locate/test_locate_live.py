# SPDX-License-Identifier: BSD-3-Clause
"""Tests pvctl locate on live nodes, with a firewall at r1 and a bridge that harms one link.

pv-left --- src === r1 === [bridge] === r2 === dst --- pv-right
                    | |
                pv-firewall
"""

import json

from harness import edit
from namespaces import LAB, RIGHT, TWO_CPUS, kill_in_netlab, netlab_files, start_node, wait_until

BRIDGE = """
mac=$(ip netns exec pv-r2 cat /sys/class/net/pv-west/address)
mtu=$(ip netns exec pv-r2 cat /sys/class/net/pv-west/mtu)
ip netns add bridge
ip netns exec bridge sysctl -q net.ipv6.conf.default.disable_ipv6=1
ip -n pv-r2 link set pv-west down name west address 02:00:00:00:ff:01 netns bridge
ip -n pv-r2 link add pv-west address $mac mtu $mtu type veth peer name east mtu $mtu netns bridge
ip -n bridge link add br0 up type bridge
ip -n bridge link set west master br0 up
ip -n bridge link set east master br0 up
ip -n pv-r2 link set pv-west addrgenmode none up
"""

# The rules spare short frames, so that the path stays up and the answers come at once.
HARM = """
table netdev harm {
    chain forward {
        type filter hook ingress device west priority 0
        meta length 1000-1399 numgen inc mod 50 0 @ll,7200,8 set 0x55
    }
    chain backward {
        type filter hook ingress device east priority 0
        meta length 1000-1399 numgen inc mod 50 0 drop
    }
}
"""
FIREWALL = """
table inet filter {
    chain forward {
        type filter hook forward priority 0
        icmp type echo-request icmp sequence & 7 == 0 drop
    }
}
"""


def test_locate_names_the_faulty_link_and_not_the_firewall(sandbox):
    sandbox.netlab("up", "--protocol", "opt", "--hops", 3, "--firewall", "r1")
    kill_in_netlab(sandbox, "r2")
    sandbox.shell(BRIDGE)
    files = netlab_files(sandbox)
    edit(files.file("r2"), lambda contents: contents.update(cores=TWO_CPUS))
    start_node(sandbox, files, "router", "r2", netns="pv-r2")
    wait_until(lambda: sandbox.answers("pv-left", RIGHT[0]))
    wait_until(lambda: sandbox.ask("status", "src")["paths"][0]["state"] == "up")
    sandbox.run("nft", FIREWALL, netns="pv-firewall")
    sandbox.start("ping", "-q", "-i", 0.002, "-s", 1000, "-p", "00", RIGHT[0], netns="pv-left")

    def locate(*arguments, **options):
        return sandbox.run("pvctl", "locate", f"{LAB}/src.yaml", *arguments, **options)

    report = json.loads(locate("main", "--seconds", 2, "--json"))
    assert (report["version"], report["suspects"]) == (1, []), report
    src, r1, r2, dst = (hop["forward"] for hop in report["hops"])
    assert src["out"] == r1["in"] == r1["out"] + r1["drops"]["service_dropped"]
    assert r1["out"] == r2["in"] == r2["out"] == dst["in"] == dst["out"] > 0

    sandbox.run("nft", HARM, netns="bridge")
    text = locate("main", "--seconds", 4)
    print(text)
    forward, backward = (line for line in text.splitlines() if line.startswith("suspect"))
    assert "the link from r1 to r2" in forward and forward.endswith("are changed")
    assert "the link from r2 to r1" in backward and backward.endswith("are lost")
    assert "(by its firewall)" in text and "bad_payload" in text

    assert "has no path 'other'; its paths are 'main'" in locate("other", status=1)
    assert "--seconds" in locate("main", "--seconds", 61, status=2)
    assert "source of no path" in sandbox.run("pvctl", "locate", f"{LAB}/r1.yaml", "main", status=1)
